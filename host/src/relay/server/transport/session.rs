//! One client's session, which outlasts its polls and their upgrade to a WebSocket, and its sockets in the namespaces.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::ws::Utf8Bytes;
use axum::http::request::Parts;
use serde_json::value::RawValue;
use tokio::sync::{Notify, watch};

use super::outbox::{Message, Outbox};
use crate::lock;
use crate::relay::packet;

pub const PING_INTERVAL: Duration = Duration::from_secs(25);
pub const PING_TIMEOUT: Duration = Duration::from_secs(20);
/// A session may be in no namespace for this long.
const TIME_TO_JOIN: Duration = Duration::from_secs(10);
/// Each unknown key costs a look at the disk, and one payload could hold a million.
const MOST_REFUSALS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Polling,
    Upgrading,
    WebSocket,
    Ended(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// By the client, or by the relay for a reason that it has.
    Closed,
    /// The connection broke, or a packet was over the limit.
    Broken,
    Malformed,
    /// The client has stopped reading.
    Stalled,
    /// The client answers no ping, or has joined no namespace.
    Silent,
}

pub struct Session {
    /// Whoever knows it can poll and speak in the client's place.
    pub secret: String,
    /// The request that opened it.
    pub request: Parts,
    pub phase: watch::Sender<Phase>,
    /// Held by the one poll that may wait.
    pub poll_turn: tokio::sync::Mutex<()>,
    outbox: Mutex<Outbox>,
    has_mail: Notify,
    state: Mutex<State>,
}

struct State {
    joined: Vec<(&'static str, SocketId)>,
    /// When it was last seen in a namespace.
    joined_at: Instant,
    pinged_at: Instant,
    awaits_pong: bool,
    refusals: u32,
}

/// Unlike the session's secret, other clients may learn it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SocketId(u64);

/// A session's place in one namespace.
#[derive(Clone)]
pub struct Socket {
    pub id: SocketId,
    pub namespace: &'static str,
    session: Arc<Session>,
}

impl Session {
    pub fn new(secret: String, request: Parts, phase: Phase, now: Instant) -> Self {
        let state = State { joined: Vec::new(), joined_at: now, pinged_at: now, awaits_pong: false, refusals: 0 };
        Self {
            secret,
            request,
            phase: watch::Sender::new(phase),
            poll_turn: tokio::sync::Mutex::default(),
            outbox: Mutex::default(),
            has_mail: Notify::new(),
            state: Mutex::new(state),
        }
    }

    /// Says whether it was in the first phase.
    pub fn advance(&self, from: Phase, to: Phase) -> bool {
        self.phase.send_if_modified(|phase| {
            let is_due = *phase == from;
            if is_due {
                *phase = to;
            }
            is_due
        })
    }

    /// The first reason stands.
    pub fn end(&self, ending: Ending) {
        if self.ending().is_none() {
            self.phase.send_replace(Phase::Ended(ending));
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        if let Phase::Ended(ending) = *self.phase.borrow() { Some(ending) } else { None }
    }

    pub async fn ended(&self) -> Ending {
        let mut phases = self.phase.subscribe();
        loop {
            if let Some(ending) = self.ending() {
                return ending;
            }
            // It cannot fail while the session holds the sender.
            let _ = phases.changed().await;
        }
    }

    /// Sends a packet for this client alone, after all that waits.
    pub fn say(&self, packet: String) {
        self.push(&[Message::new(packet)]);
        self.has_mail.notify_one();
    }

    fn push(&self, messages: &[Message]) {
        let mut outbox = lock(&self.outbox);
        messages.iter().for_each(|message| outbox.push(message.clone()));
        if outbox.is_overfull() {
            self.end(Ending::Stalled);
        }
    }

    /// Waits until the batch has some packets, and at most so many. It loses none if it is cancelled.
    pub async fn collect(&self, batch: &mut Vec<Utf8Bytes>, most: usize) {
        while lock(&self.outbox).is_empty() {
            self.has_mail.notified().await;
        }
        lock(&self.outbox).take(batch, most);
    }

    pub fn note_pong(&self) {
        lock(&self.state).awaits_pong = false;
    }

    /// Pings when it is time, and ends a session whose client has failed. Call it regularly.
    pub fn review(&self, now: Instant) {
        if !lock(&self.outbox).review(now) {
            return self.end(Ending::Stalled);
        }
        let mut state = lock(&self.state);
        if !state.joined.is_empty() {
            state.joined_at = now;
        }
        let since_ping = now - state.pinged_at;
        if now - state.joined_at > TIME_TO_JOIN || (state.awaits_pong && since_ping > PING_TIMEOUT) {
            self.end(Ending::Silent);
        } else if since_ping >= PING_INTERVAL {
            state.pinged_at = now;
            state.awaits_pong = true;
            lock(&self.outbox).push_ahead(Message::new(packet::PING));
            self.has_mail.notify_one();
        }
    }

    /// Tells the client that it is in.
    pub fn join(self: &Arc<Self>, namespace: &'static str) -> Socket {
        let id = SocketId(fastrand::u64(..));
        lock(&self.state).joined.push((namespace, id));
        self.say(packet::connect(namespace, &serde_json::json!({ "sid": id.to_string() })));
        Socket { id, namespace, session: self.clone() }
    }

    /// Tells the client why it is not in.
    pub fn refuse(&self, namespace: &str, why: &str) {
        self.say(packet::refusal(namespace, why));
        let mut state = lock(&self.state);
        state.refusals += 1;
        if state.refusals > MOST_REFUSALS {
            self.end(Ending::Closed);
        }
    }

    pub fn socket(self: &Arc<Self>, wanted: &str) -> Option<Socket> {
        let (namespace, id) = *lock(&self.state).joined.iter().find(|(namespace, _)| *namespace == wanted)?;
        Some(Socket { id, namespace, session: self.clone() })
    }

    pub fn part(self: &Arc<Self>, namespace: &str) -> Option<Socket> {
        let socket = self.socket(namespace)?;
        socket.part();
        Some(socket)
    }
}

impl Socket {
    /// They go with the next flush.
    pub fn push(&self, messages: &[Message]) {
        self.session.push(messages);
    }

    /// Sends all that waits in one write, and says whether there was any.
    pub fn flush(&self) -> bool {
        let has_mail = !lock(&self.session.outbox).is_empty();
        if has_mail {
            self.session.has_mail.notify_one();
        }
        has_mail
    }

    /// Sends an event for this client alone, after all that waits.
    pub fn emit(&self, name: &str, data: &RawValue) {
        self.session.say(packet::event(self.namespace, name, Some(data)));
    }

    /// By acknowledgement where the client asked for one, and otherwise as an event of this name.
    pub fn answer(&self, ack: Option<u64>, name: &str, data: &RawValue) {
        match ack {
            Some(ack) => self.session.say(packet::answer(self.namespace, ack, data)),
            None => self.emit(name, data),
        }
    }

    /// Puts the client out of the namespace. socket.io's own clients do not reconnect after that.
    pub fn dismiss(&self) {
        if self.part() {
            self.session.say(packet::disconnect(self.namespace));
        }
    }

    /// Drops the connection without a word.
    pub fn cut(&self) {
        self.session.end(Ending::Closed);
    }

    /// Says whether it was still in the namespace.
    fn part(&self) -> bool {
        lock(&self.session.state).joined.extract_if(.., |(_, id)| *id == self.id).count() > 0
    }
}

impl fmt::Display for SocketId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use axum::http::Request;
    use futures_util::FutureExt;

    use super::*;

    const MOMENT: Duration = Duration::from_secs(1);

    fn session(now: Instant) -> Arc<Session> {
        Arc::new(Session::new(String::new(), Request::new(()).into_parts().0, Phase::WebSocket, now))
    }

    fn sent(session: &Session) -> Vec<Utf8Bytes> {
        let mut batch = Vec::new();
        session.collect(&mut batch, usize::MAX).now_or_never();
        batch
    }

    #[test]
    fn a_client_stays_for_as_long_as_it_answers_pings() {
        let start = Instant::now();
        let session = session(start);
        let socket = session.join("/users");
        assert_eq!(sent(&session), [format!(r#"40/users,{{"sid":"{}"}}"#, socket.id)]);
        session.review(start + PING_INTERVAL);
        assert_eq!(sent(&session), ["2"]);
        session.note_pong();
        session.review(start + 2 * PING_INTERVAL);
        assert_eq!(sent(&session), ["2"]);
        session.review(start + 2 * PING_INTERVAL + PING_TIMEOUT);
        assert_eq!(session.ending(), None);
        session.review(start + 2 * PING_INTERVAL + PING_TIMEOUT + MOMENT);
        assert_eq!(session.ending(), Some(Ending::Silent));
    }

    #[test]
    fn a_client_that_is_refused_again_and_again_is_dropped() {
        let session = session(Instant::now());
        for _ in 0..MOST_REFUSALS {
            session.refuse("/users", "no");
            assert_eq!(sent(&session), [r#"44/users,{"message":"no"}"#]);
        }
        assert_eq!(session.ending(), None);
        session.refuse("/users", "no");
        assert_eq!(session.ending(), Some(Ending::Closed));
    }

    #[test]
    fn a_session_in_no_namespace_ends() {
        let start = Instant::now();
        let session = session(start);
        session.review(start + TIME_TO_JOIN);
        assert_eq!(session.ending(), None);
        session.review(start + TIME_TO_JOIN + MOMENT);
        assert_eq!(session.ending(), Some(Ending::Silent));
    }
}
