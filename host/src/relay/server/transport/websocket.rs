//! A session over a WebSocket.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message as Frame, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::time::timeout;

use super::Transport;
use super::outbox::MOST_BYTES;
use super::session::{Ending, Phase, Session};
use crate::relay::packet::MAX_PACKET;
use crate::relay::wire;

/// The library clears this much before each read, and a few of the mod's updates fit in it.
const READ_BYTES: usize = 4096;
/// No batch comes near this. Without it, the library keeps an answer to each ping frame of a client that never reads.
const MOST_UNWRITTEN: usize = MOST_BYTES + (1 << 20);
/// For an upgrade's handshake, and for the answer to a close frame.
const PATIENCE: Duration = Duration::from_secs(10);

const PROBE: &str = "2probe";
const PROBE_ANSWER: &str = "3probe";
const UPGRADE: &str = "5";

/// Takes over a session that is new, or polling.
pub fn accept(upgrade: WebSocketUpgrade, transport: Arc<Transport>, session: Arc<Session>) -> Response {
    let upgrade = upgrade
        .read_buffer_size(READ_BYTES)
        .max_write_buffer_size(MOST_UNWRITTEN)
        .max_message_size(MAX_PACKET)
        .max_frame_size(MAX_PACKET);
    let is_new = *session.phase.borrow() == Phase::WebSocket;
    upgrade.on_upgrade(async move |mut socket| {
        if is_new || take_over(&mut socket, &session).await {
            serve(socket, &transport, &session).await;
        }
    })
}

/// After a failure the client goes on polling.
async fn take_over(socket: &mut WebSocket, session: &Session) -> bool {
    let is_probed = timeout(PATIENCE, hears(socket, PROBE)).await == Ok(true);
    if !is_probed || !session.advance(Phase::Polling, Phase::Upgrading) {
        return false;
    }
    let is_agreed =
        socket.send(PROBE_ANSWER.into()).await.is_ok() && timeout(PATIENCE, hears(socket, UPGRADE)).await == Ok(true);
    let next = if is_agreed { Phase::WebSocket } else { Phase::Polling };
    session.advance(Phase::Upgrading, next) && is_agreed
}

async fn hears(socket: &mut WebSocket, wanted: &str) -> bool {
    matches!(socket.recv().await, Some(Ok(Frame::Text(text))) if text == wanted)
}

/// A close frame would strand the mod until the game restarts. So the socket is simply dropped, and only a client
/// that sends a close frame of its own while it is no driver gets one back.
async fn serve(socket: WebSocket, transport: &Transport, session: &Arc<Session>) {
    let (mut sink, stream) = socket.split();
    let ending = tokio::select! {
        biased;
        _ = session.ended() => return,
        ending = write(&mut sink, session) => ending,
        ending = read(stream, transport, session) => ending,
    };
    let is_answered = ending == Ending::Closed && session.socket(wire::USERS).is_none();
    session.end(ending);
    if is_answered {
        // The client may have gone by now.
        let _ = timeout(PATIENCE, sink.close()).await;
    }
}

async fn read(mut stream: SplitStream<WebSocket>, transport: &Transport, session: &Arc<Session>) -> Ending {
    loop {
        match stream.next().await {
            Some(Ok(Frame::Text(text))) => transport.receive(session, &text),
            Some(Ok(Frame::Close(_))) => return Ending::Closed,
            Some(Ok(_)) => {}
            Some(Err(_)) | None => return Ending::Broken,
        }
    }
}

/// Each batch is one write.
async fn write(sink: &mut SplitSink<WebSocket, Frame>, session: &Session) -> Ending {
    let mut batch = Vec::new();
    loop {
        session.collect(&mut batch, usize::MAX).await;
        for text in batch.drain(..) {
            if sink.feed(Frame::Text(text)).await.is_err() {
                return Ending::Broken;
            }
        }
        if sink.flush().await.is_err() {
            return Ending::Broken;
        }
    }
}
