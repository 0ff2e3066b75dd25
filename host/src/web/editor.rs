//! The track editor's data: the driven line, the times that an edit would give, saving it, and the track's files.

use std::sync::Mutex;

use axum::response::{IntoResponse, Response};
use axum::routing::MethodRouter;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::answer::{Pairs, posting, reading, values, with_season};
use super::data::attachment;
use crate::analysis::editor::{Edit, Editor, Target};
use crate::error::{Error, LapsError, Result};
use crate::model::{LapId, TrackId};
use crate::relay::View;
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

/// It lies beside the fields of an [`Edit`], which `flatten` could not read where `serde_json` has arbitrary precision.
#[derive(Deserialize)]
struct Request {
    track: TrackId,
    lap: LapId,
}

pub fn routes() -> Router<View> {
    Router::new()
        .route("/editor", from_editor(plan))
        .route("/editor/track.toml", from_editor(|editor| track_file(&editor?)))
        .route("/editor/TRACK.TXT", from_editor(|editor| logger_file(&editor?)))
        .route("/editor/try", posting(try_out))
        .route("/editor/save", posting(save))
}

fn target(query: &Pairs) -> Option<Target> {
    match values(query, "session").find(|session| !session.is_empty()) {
        Some(session) => session.parse().ok().map(Target::Session),
        None => values(query, "track").next()?.parse().ok().map(Target::Track),
    }
}

fn with_editor(
    view: &View,
    target: Target,
    work: impl FnOnce(Result<Editor<'_>>) -> Result<Response>,
) -> Result<Response> {
    with_season(view, |season| work(Editor::open(season, view.folder(), target)))
}

fn from_editor(answer: fn(Result<Editor<'_>>) -> Result<Response>) -> MethodRouter<View> {
    reading(move |view, query| with_editor(view, target(query).ok_or(LapsError::UnknownTrack)?, answer))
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
