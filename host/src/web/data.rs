//! What the pages ask for. A request names a lap only by its id, and never by a path.

use std::convert::Infallible;

use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::{PAGE, results};
use crate::analysis::compare::Comparison;
use crate::analysis::{Standings, Winners};
use crate::error::{LapsError, Result};
use crate::relay::View;
use crate::store::{self, Lap, TrackLaps, name};
use crate::text;

const TABLE: &str = "text/csv; charset=utf-8";
const MOST_LINE_POINTS: usize = 2000;
const CHUNK_BYTES: usize = 1 << 16;

type Pairs = [(String, String)];

pub fn routes() -> Router<View> {
    Router::new()
        .route("/live", get(live))
        .route("/line", get(line))
        .route("/laps", from_standings(laps))
        .route("/results", from_standings(|standings, _| Ok(Json(standings.results()).into_response())))
        .route("/results.csv", from_standings(results_csv))
        .route("/file", from_standings(download))
        .route("/compare", from_standings(comparison))
}

/// Answers from the folder as it is now, away from the relay's own thread.
fn from_standings(answer: fn(&Standings, &Pairs) -> Result<Response>) -> MethodRouter<View> {
    get(async move |State(view): State<View>, Query(query): Query<Vec<(String, String)>>| {
        match tokio::task::spawn_blocking(move || answer(&view.standings(), &query)).await {
            Ok(Ok(response)) => response,
            // Only the cause: what is around it names this machine's paths.
            Ok(Err(error)) => (StatusCode::NOT_FOUND, error.cause().to_string()).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    })
}

/// One line of JSON for each frame. A slow page skips frames, and one whose key is revoked gets no more.
async fn live(State(view): State<View>, Query(query): Query<Vec<(String, String)>>) -> impl IntoResponse {
    let key = values(&query, "key").find(|key| !key.is_empty()).map(String::from);
    let frames = stream::unfold((view.frames(), view, key), async |(mut frames, view, key)| {
        frames.changed().await.ok()?;
        let frame = frames.borrow_and_update().clone();
        let is_welcome = key.as_ref().is_none_or(|key| view.knows_key(key));
        is_welcome.then_some((Ok::<_, Infallible>(frame), (frames, view, key)))
    });
    ([("content-type", "application/x-ndjson"), ("x-accel-buffering", "no")], Body::from_stream(frames))
}

async fn line(State(view): State<View>, Query(query): Query<Vec<(String, String)>>) -> impl IntoResponse {
    let line = values(&query, "driver").next().and_then(|driver| view.line(driver)).unwrap_or_default();
    let points = line.points().iter().step_by(line.points().len() / MOST_LINE_POINTS + 1);
    Json(points.map(|point| [point.x, point.z]).collect::<Vec<_>>())
}

fn laps(standings: &Standings, _: &Pairs) -> Result<Response> {
    Ok(Json(standings.tracks().iter().rev().map(track_entry).collect::<Vec<_>>()).into_response())
}

fn track_entry(track: &TrackLaps) -> Value {
    let overall = Winners::among(track.laps());
    let mut entries = Vec::new();
    for laps in &track.gate_sets {
        let winners = Winners::among(laps);
        entries.extend(laps.iter().map(|lap| (lap.metadata.order(), lap_entry(lap, &overall, &winners))));
    }
    entries.sort_by(|a, b| b.0.cmp(&a.0));
    json!({ "id": track.id, "name": track.name, "laps": entries.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>() })
}

fn lap_entry(lap: &Lap, overall: &Winners<'_>, winners: &Winners<'_>) -> Value {
    let result = &lap.result;
    let sectors = 0..result.sectors.len();
    json!({
        "id": lap.id(),
        "session": lap.metadata.session,
        "driver": lap.metadata.driver,
        "number": result.number,
        "time": result.time.secs_f64(),
        "sectors": sectors.clone().map(|sector| Some(result.sector(sector)?.secs_f64())).collect::<Vec<_>>(),
        "date": lap.metadata.time_stamp,
        "penalties": result.penalties,
        "kind": result.verdict.word(),
        "reason": result.verdict.reason().map(ToString::to_string),
        "rulings": lap.rulings,
        "isBest": overall.is_best(lap),
        "hasBestSector": sectors.map(|sector| winners.has_best_sector(lap, sector)).collect::<Vec<_>>(),
    })
}

fn results_csv(standings: &Standings, _: &Pairs) -> Result<Response> {
    Ok((attachment("results.csv", TABLE), results::to_csv(&standings.results())?).into_response())
}

fn download(standings: &Standings, query: &Pairs) -> Result<Response> {
    let lap = chosen(standings, query)?.pop().ok_or(LapsError::Unknown(String::new()))?;
    let (path, kind) = match values(query, "metadata").next() {
        Some(_) => (name::sidecar(&lap.path), "application/json"),
        None => (lap.path, TABLE),
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let headers = attachment(&format!("{} {name}", lap.metadata.driver), kind);
    let chunks = stream::try_unfold(tokio::fs::File::from_std(std::fs::File::open(&path)?), async |mut file| {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let len = file.read_buf(&mut chunk).await?;
        std::io::Result::Ok((len > 0).then_some((chunk, file)))
    });
    Ok((headers, Body::from_stream(chunks)).into_response())
}

fn comparison(standings: &Standings, query: &Pairs) -> Result<Response> {
    let scratch = tempfile::tempdir()?;
    let laps = chosen(standings, query)?;
    let laps: Vec<_> = laps.iter().map(|lap| standings.with_rows(lap, scratch.path())).collect::<Result<_>>()?;
    Ok(([(header::CONTENT_TYPE, PAGE)], Comparison::of(&laps)?.to_html()).into_response())
}

fn chosen(standings: &Standings, query: &Pairs) -> Result<Vec<Lap>> {
    values(query, "lap").map(|id| store::with_id(standings.laps(), id).cloned()).collect()
}

fn values<'a>(query: &'a Pairs, wanted: &'a str) -> impl Iterator<Item = &'a str> {
    query.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value.as_str())
}

fn attachment(name: &str, kind: &str) -> [(header::HeaderName, String); 2] {
    let plain =
        text::inert(name).replace(|letter: char| !letter.is_ascii_alphanumeric() && !" .-()".contains(letter), "_");
    [(header::CONTENT_TYPE, kind.into()), (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{plain}\""))]
}
