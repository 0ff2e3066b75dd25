//! The lap stream's queue, in memory whose size the caller chooses.

use core::ffi::c_int;

use embedded_io::{ErrorKind, ErrorType, Write};
use lapgate_core::stream::{Medium, Queue};

use crate::memory::{self, lapgate_logger};
use crate::outcome::lapgate_error::LAPGATE_BAD_SIZE;
use crate::outcome::{answer, lapgate_error};
use crate::pointers;

/// What a queue's indices and alignment may take of its memory.
const OVERHEAD: usize = 32;

/// A `Queue` of any size.
trait AnyQueue: Sync {
    fn push(&self, bytes: &[u8]) -> usize;
    fn pop(&self, buffer: &mut [u8]) -> usize;
    fn room(&self) -> usize;
    fn is_empty(&self) -> bool;
}

impl<const BYTES: usize> AnyQueue for Queue<BYTES> {
    fn push(&self, bytes: &[u8]) -> usize {
        Queue::push(self, bytes)
    }

    fn pop(&self, buffer: &mut [u8]) -> usize {
        Queue::pop(self, buffer).len()
    }

    fn room(&self) -> usize {
        Medium::room(&self)
    }

    fn is_empty(&self) -> bool {
        Queue::is_empty(self)
    }
}

#[derive(Clone, Copy)]
pub struct Stream(&'static dyn AnyQueue);

impl Stream {
    /// Stands in until there is a queue.
    pub const NOWHERE: Self = {
        static LEAST: Queue<2> = Queue::new();
        Self(&LEAST)
    };

    /// The least size holds the longest header, a row and the room that is kept for laps' times.
    ///
    /// # Safety
    /// Unless it is null, `memory` is `size` bytes that nothing else uses while the result does.
    pub unsafe fn place(memory: *mut u8, size: usize) -> Result<Self, lapgate_error> {
        pointers::check(memory)?;
        let place = match size {
            4096 => Self::place_queue::<{ 4096 - OVERHEAD }>,
            8192 => Self::place_queue::<{ 8192 - OVERHEAD }>,
            16384 => Self::place_queue::<{ 16384 - OVERHEAD }>,
            32768 => Self::place_queue::<{ 32768 - OVERHEAD }>,
            65536 => Self::place_queue::<{ 65536 - OVERHEAD }>,
            _ => return Err(LAPGATE_BAD_SIZE),
        };
        // SAFETY: each arm leaves the overhead out of the size.
        Ok(unsafe { place(memory) })
    }

    /// # Safety
    /// `memory` is `BYTES + OVERHEAD` bytes that nothing else uses while the result does.
    unsafe fn place_queue<const BYTES: usize>(memory: *mut u8) -> Self {
        const { assert!(size_of::<Queue<BYTES>>() + align_of::<Queue<BYTES>>() <= BYTES + OVERHEAD) };
        let queue = memory.map_addr(|address| address.next_multiple_of(align_of::<Queue<BYTES>>()));
        let queue = queue.cast::<Queue<BYTES>>();
        // SAFETY: it is aligned, and fits as is asserted above. As a constant it takes no stack.
        unsafe {
            queue.write(const { Queue::new() });
            Self(&*queue)
        }
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }
}

impl ErrorType for Stream {
    type Error = ErrorKind;
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        if bytes.len() > self.0.room() { Err(ErrorKind::WriteZero) } else { Ok(self.0.push(bytes)) }
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

impl Medium for Stream {
    fn room(&self) -> usize {
        self.0.room()
    }
}

/// Moves the lap stream's next bytes into `buffer`, and gives their number, which is 0 when none is waiting.
/// One context may call this, with no lock, while another makes the other calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_read_stream(logger: *mut lapgate_logger, buffer: *mut u8, size: usize) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe { Ok(memory::stream(logger)?.0.pop(pointers::buffer(buffer, size)?)) })
}
