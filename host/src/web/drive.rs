//! Starting and stopping a drive. That opens this machine's ports and devices, so a relay with keys refuses it.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::answer::blocking;
use crate::error::RequestError;
use crate::relay::{DriveError, Plan, View, Visitor};
use crate::source::{Source, game};

/// The scripts, by their names in `host/web`.
pub const SCRIPTS: &[(&str, &str)] = &[("drive.js", include_str!("../../web/drive.js"))];

#[derive(Deserialize)]
struct Start {
    source: Choice,
    #[serde(default)]
    driver: String,
    #[serde(default)]
    link: String,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
enum Choice {
    Mod,
    Game { scheme: String, address: String },
    Serial { port: String, baud: std::num::NonZeroU32 },
}

/// None repeats what was typed, which may be a link with its key.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("only a relay without keys records games and ports, and only for its own machine")]
    Elsewhere,
    #[error("there is no such game")]
    Game,
    #[error("the game's address is a host with its port, like 127.0.0.1:20777")]
    Address,
    #[error("there is no such serial port")]
    Port,
    #[error(transparent)]
    Link(RequestError),
    #[error(transparent)]
    Drive(#[from] DriveError),
}

pub fn routes() -> Router<View> {
    Router::new().route("/drive", get(status)).route("/drive/start", post(start)).route("/drive/stop", post(stop))
}

async fn status(State(view): State<View>, Extension(visitor): Extension<Visitor>) -> Response {
    if visitor.needs_key {
        return Json(json!(null)).into_response();
    }
    answer(&visitor, move || Ok(Json(json!({ "ports": ports(), "status": view.drive_status() })))).await
}

async fn start(State(view): State<View>, Extension(visitor): Extension<Visitor>, Json(start): Json<Start>) -> Response {
    answer(&visitor, move || Ok(view.start_drive(start.plan()?)?)).await
}

async fn stop(State(view): State<View>, Extension(visitor): Extension<Visitor>) -> Response {
    answer(&visitor, move || Ok(view.stop_drive()?)).await
}

async fn answer<T: IntoResponse>(
    visitor: &Visitor,
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Response {
    if visitor.needs_key {
        return (StatusCode::FORBIDDEN, Refusal::Elsewhere.to_string()).into_response();
    }
    blocking(move || work().map_err(|refusal| (StatusCode::BAD_REQUEST, refusal.to_string()))).await
}

impl Start {
    fn plan(self) -> Result<Plan, Refusal> {
        let source = match self.source {
            Choice::Mod => None,
            Choice::Game { scheme, address } => Some(game_at(scheme, address.trim())?),
            Choice::Serial { port, baud } if ports().contains(&port) => Some(Source::Serial { port, baud: baud.get() }),
            Choice::Serial { .. } => return Err(Refusal::Port),
        };
        let league = if self.link.trim().is_empty() { None } else { Some(self.link.parse().map_err(Refusal::Link)?) };
        Ok(Plan { source, driver: self.driver, league })
    }
}

fn game_at(scheme: String, address: &str) -> Result<Source, Refusal> {
    game::named(&scheme).map_err(|_| Refusal::Game)?;
    let is_plain = address.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-:/[]".contains(letter));
    if address.is_empty() || !is_plain {
        return Err(Refusal::Address);
    }
    Ok(Source::Game { scheme, address: address.into() })
}

#[cfg(feature = "serial")]
fn ports() -> Vec<String> {
    let mut names: Vec<_> = serialport::available_ports().into_iter().flatten().map(|port| port.port_name).collect();
    names.sort();
    names
}

#[cfg(not(feature = "serial"))]
fn ports() -> Vec<String> {
    Vec::new()
}
