//! A session over plain HTTP requests.

use std::sync::Arc;

use axum::body::{self, Body};
use axum::extract::ws::Utf8Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::session::{Ending, Phase, Session};
use super::{Fault, Transport};
use crate::relay::packet::{self, MAX_PACKET};

/// python-engineio gives up at more packets in one payload.
const MOST_PACKETS: usize = 16;
/// How the user agents of the JavaScript client begin. It has no limit, and one would only slow it.
const UNLIMITED: [&str; 2] = ["Mozilla/", "node-XMLHttpRequest"];
const SEPARATOR: &str = "\u{1e}";
/// Ends a poll that has nothing to bring.
const NOOP: &str = "6";

/// Waits until there is something for the client.
pub async fn poll(session: &Session) -> Result<Response, Fault> {
    let Ok(_turn) = session.poll_turn.try_lock() else {
        // Two polls at once could pass each other.
        session.end(Ending::Closed);
        return Err(Fault::BadRequest);
    };
    let mut phases = session.phase.subscribe();
    let mut batch = Vec::new();
    tokio::select! {
        biased;
        _ = phases.wait_for(|phase| *phase != Phase::Polling) => {}
        () = session.collect(&mut batch, most_packets(session)) => {}
    }
    if batch.is_empty() {
        return Ok(if session.ending().is_some() { packet::CLOSE } else { NOOP }.into_response());
    }
    let packets: Vec<_> = batch.iter().map(Utf8Bytes::as_str).collect();
    Ok(packets.join(SEPARATOR).into_response())
}

fn most_packets(session: &Session) -> usize {
    let agent = session.request.headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok());
    let is_unlimited = agent.is_some_and(|agent| UNLIMITED.iter().any(|name| agent.starts_with(name)));
    if is_unlimited { usize::MAX } else { MOST_PACKETS }
}

/// Takes what the client has to say.
pub async fn post(transport: &Transport, session: &Arc<Session>, body: Body) -> Result<Response, Fault> {
    // A client that vanishes halfway would leave its part here for ever.
    let read = tokio::select! {
        biased;
        read = body::to_bytes(body, MAX_PACKET) => read,
        _ = session.ended() => return Err(Fault::UnknownSession),
    };
    let Ok(bytes) = read else {
        session.end(Ending::Broken);
        return Ok(StatusCode::PAYLOAD_TOO_LARGE.into_response());
    };
    match str::from_utf8(&bytes) {
        Ok(payload) => payload.split(SEPARATOR).for_each(|packet| transport.receive(session, packet)),
        Err(_) => session.end(Ending::Malformed),
    }
    if session.ending() == Some(Ending::Malformed) { Err(Fault::BadRequest) } else { Ok("ok".into_response()) }
}
