//! Draining a queue from an async task.

use core::future::poll_fn;
use core::task::Poll;

use super::{Queue, QueueError};

impl<const BYTES: usize> Queue<BYTES> {
    /// Sleeps until there are bytes to drain. It may be cancelled without loss.
    pub async fn wait(&self) {
        poll_fn(|context| {
            // The waker comes first, so that bytes pushed just after the test still wake it.
            self.reader.register(context.waker());
            if self.is_empty() { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
    }
}

impl<const BYTES: usize> embedded_io_async::Read for &Queue<BYTES> {
    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize, QueueError> {
        if !buffer.is_empty() {
            self.wait().await;
        }
        Ok(self.pop(buffer).len())
    }
}
