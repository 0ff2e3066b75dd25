//! Keeps a polling client's payloads short. python-engineio gives up at more than 16 packets in one, and the socket.io
//! library puts in all that it has been handed.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use axum::body;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use socketioxide::TransportType;
use socketioxide::extract::SocketRef;
use socketioxide::socket::Sid;

use super::screen::session;
use crate::lock;

/// The other four are for the library's own packets: pings, greetings and acknowledgements.
const MOST_EVENTS: usize = 12;
/// How the user agents of the JavaScript client begin. It has no limit, and one would only slow it.
const UNLIMITED: [&str; 2] = ["Mozilla/", "node-XMLHttpRequest"];
/// What parts a payload's packets, and what an event's packet begins with.
const SEPARATOR: u8 = 0x1e;
const EVENT: &[u8] = b"42";

/// For each polling session, the events that the library holds. All sockets share one thread.
#[derive(Clone, Default)]
pub struct Polls(Arc<Mutex<HashMap<Sid, Weak<AtomicUsize>>>>);

/// One session's count, if it is limited.
pub struct Payload(Option<Arc<AtomicUsize>>);

impl Payload {
    pub fn of(socket: &SocketRef) -> Self {
        let request = socket.req_parts();
        let agent = request.headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok()).unwrap_or_default();
        if socket.transport_type() == TransportType::Websocket || UNLIMITED.iter().any(|name| agent.starts_with(name)) {
            return Self(None);
        }
        Self(request.extensions.get::<Polls>().map(|polls| {
            let mut sessions = lock(&polls.0);
            sessions.retain(|_, events| events.strong_count() > 0);
            // A session may be in both namespaces.
            let events = sessions.get(&socket.id).and_then(Weak::upgrade).unwrap_or_default();
            sessions.insert(socket.id, Arc::downgrade(&events));
            events
        }))
    }

    pub fn is_full(&self, socket: &SocketRef) -> bool {
        self.0.as_ref().is_some_and(|events| {
            events.load(Relaxed) >= MOST_EVENTS && socket.transport_type() == TransportType::Polling
        })
    }

    pub fn count_event(&self) {
        if let Some(events) = &self.0 {
            events.fetch_add(1, Relaxed);
        }
    }
}

/// Counts off the events in each poll's answer. One that had to wait carries only the first of those that came.
pub async fn count(State(polls): State<Polls>, mut request: Request, next: Next) -> Response {
    let polled = if request.method() == Method::GET { session(request.uri()) } else { None };
    request.extensions_mut().insert(polls.clone());
    let response = next.run(request).await;
    let Some(events) = polled.and_then(|id| lock(&polls.0).get(&id)?.upgrade()) else { return response };
    let (head, body) = response.into_parts();
    // The library has the whole payload in memory already.
    let Ok(payload) = body::to_bytes(body, usize::MAX).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    let fetched = payload.split(|byte| *byte == SEPARATOR).filter(|packet| packet.starts_with(EVENT)).count();
    events.store(events.load(Relaxed).saturating_sub(fetched), Relaxed);
    Response::from_parts(head, payload.into())
}
