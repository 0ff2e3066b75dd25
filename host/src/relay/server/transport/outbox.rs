//! What waits to go to one client. A slow reader loses stale updates and nothing else, until it is dropped.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use axum::extract::ws::Utf8Bytes;
use xxhash_rust::xxh64::xxh64;

/// Beyond this many waiting bytes, or this long without progress, only each driver's latest update is kept.
const STALE_BYTES: usize = 4 << 20;
const STALE_TIME: Duration = Duration::from_secs(2);
/// Beyond these, the reader is dropped. There is room for one event of the largest size.
const MOST_BYTES: usize = crate::relay::MAX_EVENT + (16 << 20);
const MOST_TIME: Duration = Duration::from_secs(30);
/// What has been taken cannot be thinned any more, so a batch ends once it has this many bytes.
const BATCH_BYTES: usize = 256 << 10;
/// What a message costs beside its text.
const OVERHEAD: usize = 64;

/// One packet, encoded once and shared by all who get it.
#[derive(Clone)]
pub struct Message {
    text: Utf8Bytes,
    /// A hash of the driver whose next such message makes this one stale.
    superseded_by: Option<u64>,
}

impl Message {
    pub fn new(text: impl Into<Utf8Bytes>, superseded_by: Option<&str>) -> Self {
        Self { text: text.into(), superseded_by: superseded_by.map(|driver| xxh64(driver.as_bytes(), 0)) }
    }

    fn size(&self) -> usize {
        self.text.len() + OVERHEAD
    }
}

#[derive(Default)]
pub struct Outbox {
    waiting: VecDeque<Message>,
    bytes: usize,
    /// The size after the last thinning, or less if some has gone out since.
    thinned_bytes: usize,
    /// When a review first found messages waiting, if none has been taken since.
    stuck_since: Option<Instant>,
}

impl Outbox {
    pub fn push(&mut self, message: Message) {
        self.bytes += message.size();
        self.waiting.push_back(message);
        if self.bytes > self.thinned_bytes + STALE_BYTES {
            self.thin();
        }
    }

    /// For a ping, whose answer is timed.
    pub fn push_ahead(&mut self, message: Message) {
        self.bytes += message.size();
        self.waiting.push_front(message);
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn is_overfull(&self) -> bool {
        self.bytes > MOST_BYTES
    }

    /// Moves the oldest packets into the batch, until that has `most` of them.
    pub fn take(&mut self, batch: &mut Vec<Utf8Bytes>, most: usize) {
        let before = self.bytes;
        while batch.len() < most
            && before - self.bytes < BATCH_BYTES
            && let Some(message) = self.waiting.pop_front()
        {
            self.bytes -= message.size();
            batch.push(message.text);
        }
        self.thinned_bytes = self.thinned_bytes.min(self.bytes);
        self.stuck_since = None;
    }

    /// Says whether there is still hope for the reader. Call it regularly.
    pub fn review(&mut self, now: Instant) -> bool {
        if self.is_empty() {
            return true;
        }
        let stuck_for = now - *self.stuck_since.get_or_insert(now);
        if stuck_for >= STALE_TIME {
            self.thin();
        }
        stuck_for < MOST_TIME
    }

    fn thin(&mut self) {
        let mut drivers = HashSet::new();
        let mut kept = VecDeque::new();
        for message in self.waiting.drain(..).rev() {
            if message.superseded_by.is_none_or(|driver| drivers.insert(driver)) {
                kept.push_front(message);
            }
        }
        self.waiting = kept;
        self.bytes = self.waiting.iter().map(Message::size).sum();
        self.thinned_bytes = self.bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take(outbox: &mut Outbox, most: usize) -> Vec<Utf8Bytes> {
        let mut batch = Vec::new();
        outbox.take(&mut batch, most);
        batch
    }

    fn with_updates() -> Outbox {
        let mut outbox = Outbox::default();
        for (text, driver) in [("a1", Some("a")), ("b1", Some("b")), ("level", None), ("a2", Some("a"))] {
            outbox.push(Message::new(text, driver));
        }
        outbox
    }

    #[test]
    fn readers_share_one_copy_of_a_packet() {
        let message = Message::new(String::from("42[]"), None);
        let [first, second] = [Outbox::default(), Outbox::default()].map(|mut outbox| {
            outbox.push(message.clone());
            take(&mut outbox, 1)
        });
        assert_eq!(first[0].as_ptr(), second[0].as_ptr());
    }

    #[test]
    fn a_stuck_reader_keeps_each_drivers_latest_update_and_all_else() {
        let mut outbox = with_updates();
        let start = Instant::now();
        assert!(outbox.review(start));
        assert!(outbox.review(start + STALE_TIME));
        assert_eq!(take(&mut outbox, usize::MAX), ["b1", "level", "a2"]);
    }

    #[test]
    fn a_slow_reader_loses_nothing_and_is_dropped_only_when_stuck() {
        let mut outbox = with_updates();
        outbox.push_ahead(Message::new("ping", None));
        let start = Instant::now();
        assert!(outbox.review(start));
        assert_eq!(take(&mut outbox, 1), ["ping"]);
        assert!(outbox.review(start + MOST_TIME));
        assert_eq!(take(&mut outbox, 2), ["a1", "b1"]);
        assert!(outbox.review(start + 2 * MOST_TIME));
        assert!(!outbox.review(start + 3 * MOST_TIME));
    }
}
