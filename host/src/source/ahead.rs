//! Parses a file on a second thread, a few batches ahead of the one that times it and writes its laps.

use std::cell::RefCell;
use std::sync::mpsc::sync_channel;
use std::thread;

use anyhow::{Result, anyhow};

use super::{Item, Output};
use crate::{Reading, Summary};

/// Large enough that the threads seldom wake each other, and small enough to stay in the cache.
const BATCH_BYTES: usize = 1 << 18;
const BATCHES: usize = 8;

/// An item with what it borrowed.
enum Kept {
    /// With the number of its values.
    Reading(Reading<'static>, usize),
    /// Its length.
    Row(usize),
    Checkpoint(Box<Summary>),
    End(Box<Summary>),
    Other(Box<Item<'static>>),
}

/// Items on their way to another thread.
#[derive(Default)]
pub struct Batch {
    items: Vec<Kept>,
    values: Vec<f64>,
    rows: Vec<u8>,
}

/// An error in the reading comes after all the items before it.
pub fn read_ahead(read: impl FnOnce(Output<'_>) -> Result<()> + Send, out: Output<'_>) -> Result<()> {
    thread::scope(|scope| {
        let ((send_full, full), (send_empty, empty)) = (sync_channel(BATCHES), sync_channel(BATCHES + 2));
        let reader = scope.spawn(move || {
            let batch = RefCell::new(Batch::default());
            let send = || {
                send_full
                    .send(batch.replace(empty.try_recv().unwrap_or_default()))
                    .map_err(|_| anyhow!("nobody reads on"))
            };
            let outcome = read(&|item| {
                batch.borrow_mut().push(item);
                if batch.borrow().bytes() < BATCH_BYTES { Ok(()) } else { send() }
            });
            send().and(outcome)
        });
        for mut batch in full {
            batch.drain(out)?;
            // Where the reader has ended or has batches enough, this one is simply freed.
            let _ = send_empty.try_send(batch);
        }
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Batch {
    #[inline]
    pub fn push(&mut self, item: Item<'_>) {
        let other = |item| Kept::Other(Box::new(item));
        self.items.push(match item {
            Item::Reading(reading) => {
                self.values.extend_from_slice(reading.values);
                Kept::Reading(Reading { values: &[], ..*reading }, reading.values.len())
            }
            Item::Row(row) => {
                self.rows.extend_from_slice(row);
                Kept::Row(row.len())
            }
            Item::Checkpoint(lap) => Kept::Checkpoint(Box::new(*lap)),
            Item::End(lap) => Kept::End(Box::new(*lap)),
            Item::Begin(description) => other(Item::Begin(description)),
            Item::Signal(time, signal) => other(Item::Signal(time, signal)),
            Item::Mark(mark) => other(Item::Mark(mark)),
            Item::Epoch(epoch) => other(Item::Epoch(epoch)),
            Item::Idle => other(Item::Idle),
            Item::Device(subject) => other(Item::Device(subject)),
        });
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.items.as_slice()) + size_of_val(self.values.as_slice()) + self.rows.len()
    }

    pub fn drain(&mut self, out: Output<'_>) -> Result<()> {
        let (mut values, mut rows) = (self.values.as_slice(), self.rows.as_slice());
        for kept in self.items.drain(..) {
            match kept {
                Kept::Reading(reading, count) => {
                    out(Item::Reading(&Reading { values: values.split_off(..count).unwrap_or_default(), ..reading }))
                }
                Kept::Row(len) => out(Item::Row(rows.split_off(..len).unwrap_or_default())),
                Kept::Checkpoint(lap) => out(Item::Checkpoint(&lap)),
                Kept::End(lap) => out(Item::End(&lap)),
                Kept::Other(item) => out(*item),
            }?;
        }
        self.values.clear();
        self.rows.clear();
        Ok(())
    }
}
