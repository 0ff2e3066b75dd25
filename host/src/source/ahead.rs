//! Parses a source on a second thread, ahead of the one that times it and writes its laps.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::live::{SILENCE, check};
use super::{Batch, Item, Output, Stop};
use crate::model::{Timed, TimedOutput};
use crate::{Result, held, lock};

/// Large enough that the threads seldom wake each other, and small enough to stay in the cache.
const BATCH_BYTES: usize = 1 << 19;
/// A live source's parser waits while this much does. It is over a minute of a game's packets, so a slow disk loses none.
const MOST_LIVE_BYTES: usize = 4 << 20;
/// A live source's items gather for no longer than this.
const LIVE_DELAY: Duration = Duration::from_millis(10);

/// What lies between the two threads.
#[derive(Default)]
struct Exchange {
    waiting: Mutex<Waiting>,
    changed: Condvar,
}

#[derive(Default)]
struct Waiting {
    batch: Batch,
    /// One of the two threads has ended.
    is_over: bool,
}

/// Tells the other thread that this one has ended, also after a panic.
struct Farewell<'a>(&'a Exchange);

/// The parser's side.
struct Parsed<'a> {
    exchange: &'a Exchange,
    batch: Batch,
    is_live: bool,
    stop: &'a Stop,
}

/// An error in the reading comes after all the items before it. One in `out` requests the stop.
pub fn read_ahead(
    is_live: bool,
    stop: &Stop,
    read: impl FnOnce(&mut dyn Output) -> Result<()> + Send,
    out: &mut dyn Output,
) -> Result<()> {
    let exchange = Exchange::default();
    thread::scope(|scope| {
        let parser = scope.spawn(|| {
            let _farewell = Farewell(&exchange);
            let mut parsed = Parsed { exchange: &exchange, batch: Batch::default(), is_live, stop };
            // A live source may have something to say long before its next item.
            if !is_live {
                held::begin();
            }
            let outcome = read(&mut parsed);
            parsed.add_messages();
            outcome.and(parsed.hand_over())
        });
        let farewell = Farewell(&exchange);
        let taken = exchange.pass_on(is_live, out);
        stop.request();
        drop(farewell);
        taken.and(parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

impl Exchange {
    fn pass_on(&self, is_live: bool, out: &mut dyn Output) -> Result<()> {
        let mut batch = Batch::default();
        let mut heard = Instant::now();
        loop {
            let is_over = self.take(&mut batch, if is_live { LIVE_DELAY } else { SILENCE });
            if !batch.is_empty() {
                batch.drain(out)?;
                heard = Instant::now();
            } else if is_live && heard.elapsed() >= SILENCE {
                out.idle()?;
                heard = Instant::now();
            }
            if is_over {
                return Ok(());
            }
        }
    }

    /// Waits for a full batch, but no longer than `patience`. Says whether it is the last.
    fn take(&self, batch: &mut Batch, patience: Duration) -> bool {
        let is_filling = |waiting: &mut Waiting| waiting.batch.bytes() < BATCH_BYTES && !waiting.is_over;
        let waited = self.changed.wait_timeout_while(lock(&self.waiting), patience, is_filling);
        let (mut waiting, _) = waited.unwrap_or_else(PoisonError::into_inner);
        batch.append(&mut waiting.batch);
        self.changed.notify_all();
        waiting.is_over
    }
}

impl Drop for Farewell<'_> {
    fn drop(&mut self) {
        lock(&self.0.waiting).is_over = true;
        self.0.changed.notify_all();
    }
}

impl Parsed<'_> {
    /// They keep their place among the items, however far ahead the parser is.
    #[inline]
    fn add_messages(&mut self) {
        while let Some(message) = held::next() {
            self.batch.push_message(message);
        }
    }

    #[inline]
    fn hand_over_if_due(&mut self) -> Result<()> {
        if self.is_live || self.batch.bytes() >= BATCH_BYTES { self.hand_over() } else { Ok(()) }
    }

    fn hand_over(&mut self) -> Result<()> {
        // A file's parser waits for the last batch to be taken, so that batches change places and are never copied.
        let most = if self.is_live { MOST_LIVE_BYTES } else { BATCH_BYTES };
        let is_full = |waiting: &mut Waiting| waiting.batch.bytes() >= most && !waiting.is_over;
        let waited = self.exchange.changed.wait_while(lock(&self.exchange.waiting), is_full);
        let mut waiting = waited.unwrap_or_else(PoisonError::into_inner);
        if waiting.is_over {
            check(self.stop)?;
        }
        waiting.batch.append(&mut self.batch);
        if waiting.batch.bytes() >= BATCH_BYTES {
            self.exchange.changed.notify_all();
        }
        Ok(())
    }
}

impl TimedOutput for Parsed<'_> {
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()> {
        self.add_messages();
        self.batch.take_timed(timed)?;
        self.hand_over_if_due()
    }
}

impl Output for Parsed<'_> {
    fn take(&mut self, item: Item<'_>) -> Result<()> {
        self.add_messages();
        self.batch.push(item);
        self.hand_over_if_due()
    }
}
