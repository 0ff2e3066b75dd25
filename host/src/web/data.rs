//! What the pages ask for. A request names a lap only by its id, and never by a path.

use std::collections::HashSet;

use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::answer::{Pairs, from_season, values};
use super::{PAGE, league};
use crate::analysis::compare::Comparison;
use crate::analysis::{Season, Standings, Winners};
use crate::error::{LapsError, Result};
use crate::model::LapId;
use crate::relay::View;
use crate::store::{self, Lap, TrackLaps, name};
use crate::text;

pub const TABLE: &str = "text/csv; charset=utf-8";
const MOST_LINE_POINTS: usize = 2000;
const CHUNK_BYTES: usize = 1 << 16;

pub fn routes() -> Router<View> {
    Router::new()
        .route("/line", get(line))
        .route("/laps", from_season(laps))
        .route("/file", from_season(download))
        .route("/compare", from_season(comparison))
}

async fn line(State(view): State<View>, Query(query): Query<Vec<(String, String)>>) -> impl IntoResponse {
    let line = values(&query, "driver").next().and_then(|driver| view.line(driver)).unwrap_or_default();
    let points = line.points().iter().step_by(line.points().len() / MOST_LINE_POINTS + 1);
    Json(points.map(|point| [point.x, point.z]).collect::<Vec<_>>())
}

fn laps(season: Season<'_>, query: &Pairs) -> Result<Response> {
    let counting =
        league::tables(season, query)?.into_iter().flat_map(|table| table.lines).filter_map(|line| line.lap).collect();
    let tracks =
        season.standings.tracks().iter().rev().map(|track| track_entry(track, &season.name_of(track), &counting));
    Ok(Json(tracks.collect::<Vec<_>>()).into_response())
}

fn track_entry(track: &TrackLaps, name: &str, counting: &HashSet<LapId>) -> Value {
    let overall = Winners::among(track.laps());
    let mut entries = Vec::new();
    for laps in &track.gate_sets {
        let winners = Winners::among(laps);
        entries.extend(laps.iter().map(|lap| (lap.metadata.order(), lap_entry(lap, &overall, &winners, counting))));
    }
    entries.sort_by(|a, b| b.0.cmp(&a.0));
    json!({ "id": track.id, "name": name, "laps": entries.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>() })
}

fn lap_entry(lap: &Lap, overall: &Winners<'_>, winners: &Winners<'_>, counting: &HashSet<LapId>) -> Value {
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
        "localTime": lap.metadata.local_time,
        "counts": counting.contains(&lap.id()),
        "penalties": result.penalties,
        "kind": result.verdict.word(),
        "reason": result.verdict.reason().map(ToString::to_string),
        "rulings": lap.rulings,
        "isBest": overall.is_best(lap),
        "hasBestSector": sectors.map(|sector| winners.has_best_sector(lap, sector)).collect::<Vec<_>>(),
    })
}

fn download(season: Season<'_>, query: &Pairs) -> Result<Response> {
    let lap = chosen(season.standings, query)?.pop().ok_or(LapsError::Unknown(String::new()))?;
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

fn comparison(Season { standings, .. }: Season<'_>, query: &Pairs) -> Result<Response> {
    let comparison = Comparison::among(standings, &chosen(standings, query)?)?;
    Ok(([(header::CONTENT_TYPE, PAGE)], comparison.to_html()).into_response())
}

fn chosen(standings: &Standings, query: &Pairs) -> Result<Vec<Lap>> {
    values(query, "lap").map(|id| store::with_id(standings.laps(), id).cloned()).collect()
}

/// Browsers take the encoded name. The plain one is for clients such as curl, which know no other.
pub fn attachment(name: &str, kind: &str) -> [(header::HeaderName, String); 2] {
    let is_unsafe = |letter: char| !letter.is_alphanumeric() && !" .-()".contains(letter);
    let name = text::inert(name).replace(is_unsafe, "_");
    let plain = name.replace(|letter: char| !letter.is_ascii(), "_");
    // A form writes a space as a plus, which a header does not.
    let encoded = url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20");
    let disposition = format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{encoded}");
    [(header::CONTENT_TYPE, kind.into()), (header::CONTENT_DISPOSITION, disposition)]
}
