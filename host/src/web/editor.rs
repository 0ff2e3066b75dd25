//! The track editor's data: the driven line, the times that an edit would give, saving it, and the track's files.

use std::sync::Mutex;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::data::attachment;
use super::league::answering;
use crate::analysis::Season;
use crate::analysis::editor::{Edit, Editor, Target};
use crate::error::{Error, LapsError, Result};
use crate::model::{LapId, SessionId, TrackId};
use crate::relay::View;
use crate::store::League;
use crate::{lock, text};

/// The scripts, by their names in `host/web`.
pub const SCRIPTS: &[(&str, &str)] = &[
    ("editor.js", include_str!("../../web/editor.js")),
    ("editor-map.js", include_str!("../../web/editor-map.js")),
    ("editor-times.js", include_str!("../../web/editor-times.js")),
];

const TEXT: &str = "text/plain; charset=utf-8";

/// Two saves at once would each replace the same old laps.
static SAVING: Mutex<()> = Mutex::new(());

#[derive(Deserialize)]
struct Address {
    track: Option<String>,
    session: Option<String>,
}

/// It lies beside the fields of an [`Edit`], which `flatten` could not read where `serde_json` has arbitrary precision.
#[derive(Deserialize)]
struct Request {
    track: TrackId,
    lap: LapId,
}

pub fn routes() -> Router<View> {
    Router::new()
        .route("/editor", reading(plan))
        .route("/editor/track.toml", reading(|editor| track_file(&editor?)))
        .route("/editor/TRACK.TXT", reading(|editor| logger_file(&editor?)))
        .route("/editor/try", answering(try_out))
        .route("/editor/save", answering(save))
}

impl Address {
    fn target(&self) -> Option<Target> {
        match self.session.as_ref().filter(|session| !session.is_empty()) {
            Some(session) => session.parse::<SessionId>().ok().map(Target::Session),
            None => self.track.as_ref()?.parse().ok().map(Target::Track),
        }
    }
}

fn with_editor(
    view: &View,
    target: Target,
    work: impl FnOnce(Result<Editor<'_>>) -> Result<Response>,
) -> Result<Response> {
    let season = Season { standings: &view.standings(), league: &League::load(view.folder())? };
    work(Editor::open(season, view.folder(), target))
}

fn reading(answer: fn(Result<Editor<'_>>) -> Result<Response>) -> MethodRouter<View> {
    get(async move |State(view): State<View>, Query(address): Query<Address>| {
        let work = move || with_editor(&view, address.target().ok_or(LapsError::UnknownTrack)?, answer);
        match tokio::task::spawn_blocking(work).await {
            Ok(Ok(response)) => response,
            // Only the cause: what is around it names this machine's paths.
            Ok(Err(error)) => (StatusCode::NOT_FOUND, error.cause().to_string()).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    })
}

fn plan(editor: Result<Editor<'_>>) -> Result<Response> {
    match editor {
        Err(Error::Laps(LapsError::CannotRetime(reason))) => Ok(Json(json!({ "obstacle": reason })).into_response()),
        editor => Ok(Json(editor?.plan()).into_response()),
    }
}

fn track_file(editor: &Editor<'_>) -> Result<Response> {
    let track = editor.track();
    track.check()?;
    Ok((attachment(&format!("{}.toml", text::file_name(&track.name)), TEXT), track.to_toml()?).into_response())
}

fn logger_file(editor: &Editor<'_>) -> Result<Response> {
    editor.track().check()?;
    Ok((attachment("TRACK.TXT", TEXT), editor.track().logger_line()?).into_response())
}

fn try_out(view: &View, body: &[u8]) -> Result<Response> {
    let Request { track, lap } = serde_json::from_slice(body)?;
    let edit: Edit = serde_json::from_slice(body)?;
    with_editor(view, Target::Planned(track, lap), |editor| Ok(Json(editor?.try_out(&edit)?).into_response()))
}

fn save(view: &View, body: &[u8]) -> Result<Response> {
    let Request { track, lap } = serde_json::from_slice(body)?;
    let edit: Edit = serde_json::from_slice(body)?;
    let _turn = lock(&SAVING);
    with_editor(view, Target::Planned(track, lap), |editor| {
        Ok(Json(json!({ "track": editor?.save(&edit, || view.standings())? })).into_response())
    })
}
