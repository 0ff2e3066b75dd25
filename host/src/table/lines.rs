//! Text that lines can be put back into, after a look at what follows.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

pub struct Lines<R> {
    ahead: VecDeque<u8>,
    rest: R,
    /// The number of the line that was read last, which whoever reads keeps right.
    pub number: u64,
}

impl<R> Lines<R> {
    pub fn new(rest: R) -> Self {
        Self { ahead: VecDeque::new(), rest, number: 0 }
    }

    /// Makes these bytes, whose first line has this number, the next to be read.
    pub fn put_back(&mut self, bytes: &[u8], first_line: u64) {
        self.ahead.extend(bytes);
        self.ahead.rotate_right(bytes.len());
        self.number = first_line.saturating_sub(1);
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ahead.is_empty() { self.rest.read(buffer) } else { self.ahead.read(buffer) }
    }
}

impl<R: BufRead> BufRead for Lines<R> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.ahead.is_empty() { self.rest.fill_buf() } else { self.ahead.fill_buf() }
    }

    #[inline]
    fn consume(&mut self, len: usize) {
        if self.ahead.is_empty() { self.rest.consume(len) } else { self.ahead.consume(len) }
    }
}
