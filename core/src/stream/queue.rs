//! A bounded queue of bytes between sampling and a medium that stalls.

use core::convert::Infallible;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicUsize};

use embedded_io::{ErrorType, Read, Write};

use super::Medium;

/// Holds up to `BYTES - 1` bytes. One context fills it, such as an interrupt, and one drains it.
///
/// It works through a shared reference, so it can be a plain `static`. It needs no lock and no atomic beyond load and
/// store, so it suits a Cortex-M0. Neither end ever waits: reading an empty queue gives 0 bytes.
#[derive(Debug)]
pub struct Queue<const BYTES: usize> {
    bytes: [AtomicU8; BYTES],
    /// The next byte to read, and the next to write.
    head: AtomicUsize,
    tail: AtomicUsize,
}

impl<const BYTES: usize> Default for Queue<BYTES> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const BYTES: usize> Queue<BYTES> {
    /// An empty queue.
    pub const fn new() -> Self {
        const { assert!(BYTES > 1) };
        Self { bytes: [const { AtomicU8::new(0) }; BYTES], head: AtomicUsize::new(0), tail: AtomicUsize::new(0) }
    }

    /// How many bytes wait to be drained.
    pub fn len(&self) -> usize {
        wrap::<BYTES>(self.tail.load(Acquire) + BYTES - self.head.load(Acquire))
    }

    /// Whether all has been drained.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds as many bytes as there is room for, and says how many.
    pub fn push(&self, bytes: &[u8]) -> usize {
        let count = bytes.len().min(self.room());
        self.advance(&self.tail, count, |slots, done| {
            slots.iter().zip(bytes.iter().skip(done)).for_each(|(slot, &byte)| slot.store(byte, Relaxed));
        })
    }

    /// Moves the oldest bytes into `buffer`, and gives the part that it filled.
    pub fn pop<'a>(&self, buffer: &'a mut [u8]) -> &'a [u8] {
        let count = self.advance(&self.head, buffer.len().min(self.len()), |slots, done| {
            slots.iter().zip(buffer.iter_mut().skip(done)).for_each(|(slot, byte)| *byte = slot.load(Relaxed));
        });
        buffer.get(..count).unwrap_or_default()
    }

    /// Visits `count` slots from an index on, in two runs where they wrap, and only then moves the index.
    fn advance(&self, index: &AtomicUsize, count: usize, mut visit: impl FnMut(&[AtomicU8], usize)) -> usize {
        let start = index.load(Relaxed);
        let before_end = count.min(BYTES - start);
        visit(self.bytes.get(start..start + before_end).unwrap_or_default(), 0);
        visit(self.bytes.get(..count - before_end).unwrap_or_default(), before_end);
        index.store(wrap::<BYTES>(start + count), Release);
        count
    }
}

fn wrap<const BYTES: usize>(index: usize) -> usize {
    if index >= BYTES { index - BYTES } else { index }
}

impl<const BYTES: usize> ErrorType for &Queue<BYTES> {
    type Error = Infallible;
}

impl<const BYTES: usize> Write for &Queue<BYTES> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        Ok(self.push(bytes))
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

impl<const BYTES: usize> Read for &Queue<BYTES> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        Ok(self.pop(buffer).len())
    }
}

impl<const BYTES: usize> Medium for &Queue<BYTES> {
    fn room(&self) -> usize {
        BYTES - 1 - self.len()
    }
}
