//! What waits to go to one socket. A slow reader loses stale updates and nothing else, until it is dropped.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use socketioxide::extract::SocketRef;
use socketioxide::{SendError, SocketError};

use super::link::Link;
use super::polling::Payload;

/// Beyond this many waiting bytes, or this long without progress, only each driver's latest update is kept.
const STALE_BYTES: usize = 4 << 20;
const STALE_TIME: Duration = Duration::from_secs(2);
/// Beyond these, the reader is dropped. There is room for one event of the largest size.
const MOST_BYTES: usize = crate::relay::MAX_EVENT + (16 << 20);
const MOST_TIME: Duration = Duration::from_secs(30);
/// No more is handed to the library while it holds this many bytes, since it counts only packets.
const MOST_UNWRITTEN: u64 = 1 << 20;
/// What an event costs beside its data.
const OVERHEAD: usize = 64;

/// One event, shared by all who get it.
pub struct Message {
    pub name: &'static str,
    pub data: Option<Box<RawValue>>,
    /// The driver whose next such message makes this one stale.
    pub superseded_by: Option<Arc<str>>,
}

impl Message {
    fn len(&self) -> usize {
        self.data.as_ref().map_or(0, |data| data.get().len())
    }
}

pub struct Outbox {
    pub socket: SocketRef,
    /// A polling client has no connection of its own.
    pub link: Option<Link>,
    payload: Payload,
    waiting: VecDeque<Arc<Message>>,
    bytes: usize,
    /// The size at which stale updates are next sought.
    thin_at: usize,
    /// The link's count of written bytes once all that was handed over is out.
    handed_over: u64,
    stuck_since: Option<Instant>,
}

impl Outbox {
    pub fn new(socket: SocketRef, link: Option<Link>) -> Self {
        Self {
            payload: Payload::of(&socket),
            socket,
            link,
            waiting: VecDeque::new(),
            bytes: 0,
            thin_at: STALE_BYTES,
            handed_over: 0,
            stuck_since: None,
        }
    }

    #[inline]
    pub fn push(&mut self, message: &Arc<Message>) {
        self.bytes += message.len() + OVERHEAD;
        self.waiting.push_back(message.clone());
        if self.bytes > self.thin_at {
            self.thin();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Hands over what the socket takes.
    pub fn flush(&mut self) {
        let (written, before) = (self.link.as_ref().map_or(u64::MAX, Link::written), self.waiting.len());
        self.handed_over = if self.link.is_some() { self.handed_over.max(written) } else { 0 };
        while let Some(message) = self.waiting.front()
            && self.handed_over.saturating_sub(written) < MOST_UNWRITTEN
            && !self.payload.is_full(&self.socket)
        {
            let sent = match &message.data {
                Some(data) => self.socket.emit(message.name, data),
                None => self.socket.emit(message.name, &[(); 0]),
            };
            if matches!(sent, Err(SendError::Socket(SocketError::InternalChannelFull))) {
                break;
            }
            self.payload.count_event();
            self.handed_over += message.len() as u64;
            self.bytes -= message.len() + OVERHEAD;
            self.waiting.pop_front();
        }
        let is_stuck = before > 0 && self.waiting.len() == before;
        self.stuck_since = is_stuck.then(|| self.stuck_since.unwrap_or_else(Instant::now));
        if self.stuck_since.is_some_and(|since| since.elapsed() > STALE_TIME) {
            self.thin_at = self.thin_at.min(self.bytes + STALE_BYTES / 64);
        } else if self.waiting.is_empty() {
            self.thin_at = STALE_BYTES;
        }
    }

    pub fn is_hopeless(&self) -> bool {
        self.bytes > MOST_BYTES || self.stuck_since.is_some_and(|since| since.elapsed() > MOST_TIME)
    }

    /// A polling client is ended by the library, at once or when its ping finds the queue full.
    pub fn cut(self) {
        match self.link {
            Some(link) => link.cut(),
            None => drop(self.socket.disconnect()),
        }
    }

    fn thin(&mut self) {
        let (mut later, mut kept) = (HashSet::new(), VecDeque::new());
        for message in self.waiting.drain(..).rev() {
            if message.superseded_by.as_ref().is_none_or(|driver| later.insert(driver.clone())) {
                kept.push_front(message);
            }
        }
        self.bytes = kept.iter().map(|message| message.len() + OVERHEAD).sum();
        (self.waiting, self.thin_at) = (kept, self.bytes + STALE_BYTES);
    }
}
