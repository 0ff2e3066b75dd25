//! Messages that a thread holds back while it works ahead, so that they come in the order of the work.

use std::cell::RefCell;
use std::collections::VecDeque;

thread_local! {
    static HELD: RefCell<Held> = const { RefCell::new(Held { is_holding: false, entries: VecDeque::new() }) };
}

struct Held {
    is_holding: bool,
    entries: VecDeque<Entry>,
}

enum Entry {
    Message(Message),
    /// Where work was put off that may have messages of its own.
    Mark,
}

pub struct Message {
    level: log::Level,
    target: String,
    text: String,
}

impl Message {
    pub fn tell(self) {
        log::log!(target: &self.target, self.level, "{}", self.text);
    }
}

/// For a logger to call first. True if the message is early: it is logged again in its place, unless its work is undone.
pub fn hold_back(record: &log::Record<'_>) -> bool {
    let is_holding = HELD.with_borrow(|held| held.is_holding);
    if is_holding {
        let message =
            Message { level: record.level(), target: record.target().into(), text: record.args().to_string() };
        HELD.with_borrow_mut(|held| held.entries.push_back(Entry::Message(message)));
    }
    is_holding
}

/// Holds this thread's messages from now on, and forgets any that it held.
pub fn begin() {
    HELD.set(Held { is_holding: true, entries: VecDeque::new() });
}

pub fn mark() {
    HELD.with_borrow_mut(|held| held.entries.push_back(Entry::Mark));
}

/// The oldest message, unless a mark comes first.
#[inline]
pub fn next() -> Option<Message> {
    match HELD.with_borrow_mut(|held| held.entries.pop_front())? {
        Entry::Message(message) => Some(message),
        Entry::Mark => None,
    }
}

/// Tells the messages up to the next mark, and holds no new ones.
pub fn tell_to_mark() {
    HELD.with_borrow_mut(|held| held.is_holding = false);
    while let Some(message) = next() {
        message.tell();
    }
}

pub fn tell_all() {
    tell_to_mark();
    while HELD.with_borrow(|held| !held.entries.is_empty()) {
        tell_to_mark();
    }
}

/// Holds nothing any more.
pub fn forget() {
    HELD.set(Held { is_holding: false, entries: VecDeque::new() });
}

/// For work whose messages are told by whoever does it in earnest.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let before = HELD.replace(Held { is_holding: true, entries: VecDeque::new() });
    let outcome = work();
    HELD.set(before);
    outcome
}
