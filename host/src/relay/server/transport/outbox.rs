//! What waits to go to one client. A slow reader loses stale updates and nothing else, until it is dropped.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use axum::extract::ws::Utf8Bytes;
use serde::Serialize;
use xxhash_rust::xxh64::xxh64;

use crate::relay::{MAX_EVENT, packet, wire};

/// Beyond this many waiting bytes, or this long without progress, only each driver's latest update is kept.
const STALE_BYTES: usize = 4 << 20;
const STALE_TIME: Duration = Duration::from_secs(2);
/// Beyond these, the reader is dropped. There is room for one event of the largest size.
pub const MOST_BYTES: usize = MAX_EVENT + (16 << 20);
const MOST_TIME: Duration = Duration::from_secs(30);
/// What has been taken cannot be thinned any more, so a batch ends once it has this many bytes.
const BATCH_BYTES: usize = 256 << 10;
/// What a message costs beside its text.
const OVERHEAD: usize = 64;
/// Each of these events makes its driver's last one of the same name stale.
const UPDATES: [&str; 2] = [wire::UPDATE, wire::GHOST_RECEIVED];

/// One packet, encoded once and shared by all who get it.
#[derive(Clone)]
pub struct Message {
    text: Utf8Bytes,
    /// For an update, a hash of its name and its driver. The next of the same series makes it stale.
    series: Option<u64>,
}

impl Message {
    pub(super) fn new(text: impl Into<Utf8Bytes>) -> Self {
        Self { text: text.into(), series: None }
    }

    /// With the driver whom it is about, if there is one.
    pub fn event(namespace: &str, name: &str, data: Option<&(impl Serialize + ?Sized)>, driver: Option<&str>) -> Self {
        let update = UPDATES.iter().position(|update| *update == name);
        let series = update.zip(driver).map(|(update, driver)| xxh64(driver.as_bytes(), update as u64));
        Self { text: packet::event(namespace, name, data).into(), series }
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
        let mut seen = HashSet::new();
        let mut kept = VecDeque::new();
        for message in self.waiting.drain(..).rev() {
            if message.series.is_none_or(|series| seen.insert(series)) {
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
        for (text, series) in [("a1", Some(1)), ("b1", Some(2)), ("level", None), ("a2", Some(1))] {
            outbox.push(Message { text: text.into(), series });
        }
        outbox
    }

    #[test]
    fn readers_share_one_copy_of_a_packet() {
        let message = Message::new(String::from("42[]"));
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
    fn an_update_is_made_stale_only_by_the_same_event_of_the_same_driver() {
        let mut outbox = Outbox::default();
        for (namespace, name, data, driver) in [
            (wire::CONTROLLERS, wire::LEVEL, 1, "a"),
            (wire::CONTROLLERS, wire::LEVEL, 2, "a"),
            (wire::CONTROLLERS, wire::UPDATE, 3, "b"),
            (wire::CONTROLLERS, wire::UPDATE, 4, "a"),
            (wire::CONTROLLERS, wire::UPDATE, 5, "a"),
            (wire::USERS, wire::GHOST_RECEIVED, 6, "a"),
            (wire::USERS, wire::GHOST_RECEIVED, 7, "a"),
        ] {
            outbox.push(Message::event(namespace, name, Some(&data), Some(driver)));
        }
        outbox.thin();
        let kept = [
            r#"42/controllers,["loadLevel",1]"#,
            r#"42/controllers,["loadLevel",2]"#,
            r#"42/controllers,["stageUpdate",3]"#,
            r#"42/controllers,["stageUpdate",5]"#,
            r#"42/users,["replayReceived",7]"#,
        ];
        assert_eq!(take(&mut outbox, usize::MAX), kept);
    }

    #[test]
    fn a_slow_reader_loses_nothing_and_is_dropped_only_when_stuck() {
        let mut outbox = with_updates();
        outbox.push_ahead(Message::new("ping"));
        let start = Instant::now();
        assert!(outbox.review(start));
        assert_eq!(take(&mut outbox, 1), ["ping"]);
        assert!(outbox.review(start + MOST_TIME));
        assert_eq!(take(&mut outbox, 2), ["a1", "b1"]);
        assert!(outbox.review(start + 2 * MOST_TIME));
        assert!(!outbox.review(start + 3 * MOST_TIME));
    }
}
