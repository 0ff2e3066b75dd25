//! socket.io 4 on axum's WebSockets and requests.
//!
//! The socket.io libraries end each WebSocket with a close frame, which strands the mod. They also cannot send one
//! encoding to clients that read at their own pace, or limit the packets in a poll.

mod outbox;
mod polling;
mod session;
mod websocket;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::rejection::QueryRejection;
use axum::extract::ws::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Query, Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

pub use self::outbox::Message;
pub use self::session::{Ending, Socket, SocketId};
use self::session::{PING_INTERVAL, PING_TIMEOUT, Phase, Session};
use super::guard::{Guard, Purpose, Refusal};
use crate::lock;
use crate::relay::keys::{Holder, random_word};
use crate::relay::packet::{self, Body, MAX_PACKET, Packet};
use crate::relay::wire::{self, Event, Greeting};

pub const PATH: &str = "/socket.io";
const VERSION: &str = "4";
const REVIEW_INTERVAL: Duration = Duration::from_secs(1);

/// A socket that has been let in.
pub struct Peer {
    pub socket: Socket,
    pub pass: Option<(String, Holder)>,
}

/// What serves the namespaces. Each call returns before the next packet is read, which keeps events in order.
pub trait Handler: Send + Sync {
    fn namespaces(&self) -> &'static [&'static str];
    fn join(&self, peer: Peer, greeting: Greeting);
    fn event(&self, socket: &Socket, event: &Event<'_>, ack: Option<u64>);
    /// Without an ending, the client has said goodbye to the namespace.
    fn leave(&self, socket: &Socket, ending: Option<Ending>);
}

struct Transport {
    handler: Arc<dyn Handler>,
    guard: Arc<Guard>,
    /// By their secrets.
    sessions: Mutex<HashMap<String, Arc<Session>>>,
}

/// A request's query.
#[derive(Deserialize)]
struct Wish {
    #[serde(rename = "EIO", default)]
    version: String,
    #[serde(default)]
    transport: String,
    sid: Option<String>,
}

/// What a client is told first.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Settings<'a> {
    sid: &'a str,
    upgrades: &'a [&'a str],
    ping_interval: u128,
    ping_timeout: u128,
    max_payload: usize,
}

/// The protocol's own errors.
enum Fault {
    UnknownTransport,
    UnknownSession,
    BadRequest,
    UnsupportedVersion,
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        let (code, message) = match self {
            Self::UnknownTransport => (0, "Transport unknown"),
            Self::UnknownSession => (1, "Session ID unknown"),
            Self::BadRequest => (3, "Bad request"),
            Self::UnsupportedVersion => (5, "Unsupported protocol version"),
        };
        (StatusCode::BAD_REQUEST, Json(json!({ "code": code, "message": message }))).into_response()
    }
}

pub fn routes(handler: Arc<dyn Handler>, guard: Arc<Guard>) -> Router {
    let transport = Arc::new(Transport { handler, guard, sessions: Mutex::default() });
    Router::new().route(PATH, any(respond)).route(&format!("{PATH}/"), any(respond)).with_state(transport)
}

async fn respond(
    State(transport): State<Arc<Transport>>,
    wish: Result<Query<Wish>, QueryRejection>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
    request: Request,
) -> Result<Response, Fault> {
    let Query(wish) = wish.map_err(|_| Fault::BadRequest)?;
    if wish.version != VERSION {
        return Err(Fault::UnsupportedVersion);
    }
    let upgrade = match wish.transport.as_str() {
        "websocket" => Some(upgrade.map_err(|_| Fault::BadRequest)?),
        "polling" => None,
        _ => return Err(Fault::UnknownTransport),
    };
    let (request, body) = request.into_parts();
    let Some(secret) = wish.sid else { return transport.open(request, upgrade) };
    let session = lock(&transport.sessions).get(&secret).cloned().ok_or(Fault::UnknownSession)?;
    if *session.phase.borrow() == Phase::WebSocket {
        return Err(Fault::BadRequest);
    }
    match (upgrade, request.method) {
        (Some(upgrade), _) => Ok(websocket::accept(upgrade, transport, session)),
        (None, Method::GET) => polling::poll(&session).await,
        (None, Method::POST) => polling::post(&transport, &session, body).await,
        _ => Err(Fault::BadRequest),
    }
}

impl Transport {
    fn open(self: Arc<Self>, request: Parts, upgrade: Option<WebSocketUpgrade>) -> Result<Response, Fault> {
        if request.method != Method::GET {
            return Err(Fault::BadRequest);
        }
        let Ok(secret) = random_word() else { return Ok(StatusCode::INTERNAL_SERVER_ERROR.into_response()) };
        let phase = if upgrade.is_some() { Phase::WebSocket } else { Phase::Polling };
        let opening = packet::open(&Settings {
            sid: &secret,
            upgrades: if phase == Phase::Polling { &["websocket"] } else { &[] },
            ping_interval: PING_INTERVAL.as_millis(),
            ping_timeout: PING_TIMEOUT.as_millis(),
            max_payload: MAX_PACKET,
        });
        let session = Arc::new(Session::new(secret.clone(), request, phase, Instant::now()));
        lock(&self.sessions).insert(secret, session.clone());
        tokio::spawn(self.clone().attend(session.clone()));

        let Some(upgrade) = upgrade else { return Ok(opening.into_response()) };
        session.say(opening);
        Ok(websocket::accept(upgrade, self, session))
    }

    /// The handler hears of the end from here, since it may itself be what ends the session.
    async fn attend(self: Arc<Self>, session: Arc<Session>) {
        let ending = loop {
            match timeout(REVIEW_INTERVAL, session.ended()).await {
                Ok(ending) => break ending,
                Err(_) => session.review(Instant::now()),
            }
        };
        match ending {
            Ending::Broken => {
                log::info!("a connection has ended: it broke, or it sent an event over the limit of 32 MiB")
            }
            Ending::Stalled => log::warn!("dropped a client that has stopped reading"),
            Ending::Closed | Ending::Malformed | Ending::Silent => {}
        }
        lock(&self.sessions).remove(&session.secret);
        for socket in self.handler.namespaces().iter().filter_map(|namespace| session.part(namespace)) {
            self.handler.leave(&socket, Some(ending));
        }
    }

    fn receive(&self, session: &Arc<Session>, text: &str) {
        if session.ending().is_some() {
            return;
        }
        match Packet::parse(text) {
            Packet::Message(namespace, Body::Event(json, ack)) => {
                let Ok(event) = serde_json::from_str(json) else { return session.end(Ending::Malformed) };
                if let Some(socket) = session.socket(namespace) {
                    self.handler.event(&socket, &event, ack);
                }
            }
            Packet::Message(namespace, Body::Connect(json)) => self.connect(session, namespace, json),
            Packet::Message(namespace, Body::Disconnect) => self.disconnect(session, namespace),
            Packet::Ping | Packet::Pong => session.note_pong(),
            Packet::Close => session.end(Ending::Closed),
            Packet::Other => {}
            Packet::Open(_) | Packet::Message(_, Body::Refusal(_)) | Packet::Malformed => {
                session.end(Ending::Malformed);
            }
        }
    }

    fn connect(&self, session: &Arc<Session>, wanted: &str, json: &str) {
        let Some(&namespace) = self.handler.namespaces().iter().find(|known| **known == wanted) else {
            return session.refuse(wanted, "Invalid namespace");
        };
        // A session has one socket in a namespace.
        self.disconnect(session, namespace);
        let greeting: Greeting = serde_json::from_str(json).unwrap_or_default();
        let purpose = if namespace == wire::USERS { Purpose::Drive } else { Purpose::Observe };
        match self.guard.admit(&session.request, purpose, greeting.key.clone()) {
            Ok(pass) => self.handler.join(Peer { socket: session.join(namespace), pass }, greeting),
            Err(Refusal(_, why)) => session.refuse(namespace, why),
        }
    }

    fn disconnect(&self, session: &Arc<Session>, namespace: &str) {
        if let Some(socket) = session.part(namespace) {
            self.handler.leave(&socket, None);
        }
    }
}
