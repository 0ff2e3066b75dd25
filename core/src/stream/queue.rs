//! A bounded queue of bytes between sampling and a medium that stalls.

use core::fmt;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicUsize};

#[cfg(feature = "async")]
use embassy_sync::waitqueue::AtomicWaker;
use embedded_io::{ErrorKind, ErrorType, Read, ReadReady, Write};

use super::Medium;

/// Holds up to `BYTES - 1` bytes. One context fills it, such as an interrupt, and one drains it.
///
/// It works through a shared reference, so it can be a plain `static`. It needs no lock and no atomic beyond load and
/// store, so it suits a Cortex-M0. Neither end waits, since an interrupt that waited for the main loop would wait for
/// ever: through `embedded-io`, a write that does not fit whole and a read with nothing to give are a [`QueueError`].
///
/// With the feature `async`, `embedded_io_async::Read` and `Queue::wait` sleep until there are bytes. Waking takes a
/// short critical section, so the program must provide one, as every Embassy HAL does.
pub struct Queue<const BYTES: usize> {
    bytes: [AtomicU8; BYTES],
    /// The next byte to read, and the next to write.
    head: AtomicUsize,
    tail: AtomicUsize,
    #[cfg(feature = "async")]
    pub(super) reader: AtomicWaker,
}

/// Why a [`Queue`] moved no bytes. It may do so later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum QueueError {
    /// There is no room for all of the bytes, and none was taken.
    Full,
    /// There is nothing to read.
    Empty,
}

impl fmt::Display for QueueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => "the queue is full",
            Self::Empty => "the queue is empty",
        })
    }
}

impl core::error::Error for QueueError {}

impl embedded_io::Error for QueueError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Full => ErrorKind::WriteZero,
            Self::Empty => ErrorKind::TimedOut,
        }
    }
}

impl<const BYTES: usize> fmt::Debug for Queue<BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("len", &self.len()).finish_non_exhaustive()
    }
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
        Self {
            bytes: [const { AtomicU8::new(0) }; BYTES],
            head: AtomicUsize::new(0),
            tail: AtomicUsize::new(0),
            #[cfg(feature = "async")]
            reader: AtomicWaker::new(),
        }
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
        self.append(bytes.get(..count).unwrap_or_default());
        count
    }

    /// Adds bytes that there is room for.
    fn append(&self, bytes: &[u8]) {
        self.advance(&self.tail, bytes.len(), |slots, done| fill(slots, bytes.get(done..).unwrap_or_default()));
        #[cfg(feature = "async")]
        self.reader.wake();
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
        if before_end < count {
            visit(self.bytes.get(..count - before_end).unwrap_or_default(), before_end);
        }
        index.store(wrap::<BYTES>(start + count), Release);
        count
    }
}

/// Copies a byte into each slot. Atomics rule out `memcpy`, and runs of eight spare most of a loop's cost.
fn fill(slots: &[AtomicU8], bytes: &[u8]) {
    let (slot_runs, last_slots) = slots.as_chunks::<8>();
    let Some(bytes) = bytes.get(..slots.len()) else { return };
    let (byte_runs, last_bytes) = bytes.as_chunks::<8>();
    let copy = |(slot, &byte): (&AtomicU8, &u8)| slot.store(byte, Relaxed);
    for (slots, bytes) in slot_runs.iter().zip(byte_runs) {
        slots.iter().zip(bytes).for_each(copy);
    }
    last_slots.iter().zip(last_bytes).for_each(copy);
}

fn wrap<const BYTES: usize>(index: usize) -> usize {
    if index >= BYTES { index - BYTES } else { index }
}

impl<const BYTES: usize> ErrorType for &Queue<BYTES> {
    type Error = QueueError;
}

impl<const BYTES: usize> Write for &Queue<BYTES> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, QueueError> {
        self.write_all(bytes)?;
        Ok(bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> Result<(), QueueError> {
        if bytes.len() > self.room() {
            return Err(QueueError::Full);
        }
        self.append(bytes);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), QueueError> {
        Ok(())
    }
}

impl<const BYTES: usize> Read for &Queue<BYTES> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, QueueError> {
        if self.is_empty() && !buffer.is_empty() {
            return Err(QueueError::Empty);
        }
        Ok(self.pop(buffer).len())
    }
}

impl<const BYTES: usize> ReadReady for &Queue<BYTES> {
    fn read_ready(&mut self) -> Result<bool, QueueError> {
        Ok(!self.is_empty())
    }
}

impl<const BYTES: usize> Medium for &Queue<BYTES> {
    fn room(&self) -> usize {
        BYTES - 1 - self.len()
    }
}
