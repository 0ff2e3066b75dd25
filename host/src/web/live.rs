//! What a page needs to stay connected: who it is, and the frames.

use std::convert::Infallible;
use std::pin::pin;

use axum::body::Body;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{WebSocket, WebSocketUpgrade};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use futures_util::{Stream, StreamExt, stream};
use serde_json::json;

use crate::relay::{View, Visitor};

/// A browser that offers its key as a subprotocol must have another one chosen.
const PROTOCOL: &str = "lapgate";
/// A page has nothing to say but goodbye.
const MOST_BYTES_HEARD: usize = 1024;

pub fn routes() -> Router<View> {
    Router::new().route("/live", get(live)).route("/me", get(me))
}

async fn me(Extension(visitor): Extension<Visitor>) -> impl IntoResponse {
    ([("lapgate-needs-key", visitor.needs_key.to_string())], Json(json!({ "isOrganiser": visitor.is_organiser })))
}

/// Pages take a WebSocket, since a browser has only six plain connections to a host for all of its pages.
async fn live(
    State(view): State<View>,
    Extension(visitor): Extension<Visitor>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    let frames = frames(view, visitor.key);
    let Ok(upgrade) = upgrade else {
        let headers = [("content-type", "application/x-ndjson"), ("x-accel-buffering", "no")];
        return (headers, Body::from_stream(frames.map(Ok::<_, Infallible>))).into_response();
    };
    let upgrade = upgrade.protocols([PROTOCOL]).max_message_size(MOST_BYTES_HEARD).max_frame_size(MOST_BYTES_HEARD);
    upgrade.on_upgrade(|socket| send(frames, socket))
}

/// One line of JSON for each frame. A slow page skips frames, and one whose key is withdrawn gets no more.
fn frames(view: View, key: Option<String>) -> impl Stream<Item = String> {
    stream::unfold((view.frames(), view, key), async |(mut frames, view, key)| {
        frames.changed().await.ok()?;
        let frame = frames.borrow_and_update().clone();
        let is_welcome = key.as_ref().is_none_or(|key| view.knows_key(key));
        is_welcome.then_some((frame, (frames, view, key)))
    })
}

async fn send(frames: impl Stream<Item = String>, mut socket: WebSocket) {
    let mut frames = pin!(frames);
    loop {
        let is_open = tokio::select! {
            frame = frames.next() => match frame {
                Some(frame) => socket.send(frame.into()).await.is_ok(),
                None => false,
            },
            heard = socket.recv() => matches!(heard, Some(Ok(_))),
        };
        if !is_open {
            return;
        }
    }
}
