//! A bounded queue between sampling and a medium that stalls.
//!
//! It needs no lock: an interrupt may fill it while the main loop drains it.

use core::convert::Infallible;

use embedded_io::{ErrorType, Read, Write};
use heapless::spsc;

use super::Medium;

/// Holds up to `BYTES - 1` bytes.
#[derive(Default)]
pub struct Queue<const BYTES: usize>(spsc::Queue<u8, BYTES>);

/// The end that a [`Writer`](super::Writer) fills.
pub struct Producer<'a>(spsc::Producer<'a, u8>);

/// The end that is drained to the medium. Reading never waits, and gives 0 bytes when the queue is empty.
pub struct Consumer<'a>(spsc::Consumer<'a, u8>);

impl<const BYTES: usize> Queue<BYTES> {
    /// An empty queue.
    pub const fn new() -> Self {
        Self(spsc::Queue::new())
    }

    /// The two ends.
    pub fn split(&mut self) -> (Producer<'_>, Consumer<'_>) {
        let (producer, consumer) = self.0.split();
        (Producer(producer), Consumer(consumer))
    }
}

impl ErrorType for Producer<'_> {
    type Error = Infallible;
}

impl Write for Producer<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        Ok(bytes.iter().take_while(|&&byte| self.0.enqueue(byte).is_ok()).count())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

impl Medium for Producer<'_> {
    fn room(&self) -> usize {
        self.0.capacity() - self.0.len()
    }
}

impl Consumer<'_> {
    /// Whether all has been drained.
    pub fn is_empty(&self) -> bool {
        !self.0.ready()
    }
}

impl ErrorType for Consumer<'_> {
    type Error = Infallible;
}

impl Read for Consumer<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        Ok(buffer.iter_mut().map_while(|slot| self.0.dequeue().map(|byte| *slot = byte)).count())
    }
}
