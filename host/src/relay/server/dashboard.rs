//! The dashboard's files and data over HTTP.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::body::Body;
use axum::extract::{Query, RawQuery, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use futures_util::stream;
use serde_json::json;

use super::Relay;
use crate::lap::{self, Lap, name};
use crate::relay::address::key_in;
use crate::relay::timing::Results;
use crate::{compare, text};

/// Whatever lies below this path needs a key where the relay does.
pub const DATA: &str = "/data/";

const SCRIPT: &str = "text/javascript; charset=utf-8";
const PAGE: &str = "text/html; charset=utf-8";
const TABLE: &str = "text/csv; charset=utf-8";
const FILES: [(&str, &str, &str); 8] = [
    ("/", PAGE, include_str!("../../../web/dashboard.html")),
    (
        "/dashboard.css",
        "text/css; charset=utf-8",
        concat!(include_str!("../../../web/base.css"), include_str!("../../../web/dashboard.css")),
    ),
    ("/dashboard.js", SCRIPT, include_str!("../../../web/dashboard.js")),
    ("/common.js", SCRIPT, include_str!("../../../web/common.js")),
    ("/live.js", SCRIPT, include_str!("../../../web/live.js")),
    ("/map.js", SCRIPT, include_str!("../../../web/map.js")),
    ("/records.js", SCRIPT, include_str!("../../../web/records.js")),
    ("/feed.js", SCRIPT, include_str!("../../../web/feed.js")),
];
const POLICY: &str = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'";

type Shared = State<Arc<Relay>>;
type Pairs = Query<Vec<(String, String)>>;

pub fn routes() -> Router<Arc<Relay>> {
    let file = |router: Router<_>, (path, kind, text)| {
        router.route(
            path,
            get(async move || ([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, POLICY)], text)),
        )
    };
    let data = Router::new()
        .route("/live", get(live))
        .route("/line", get(line))
        .route("/laps", get(async |relay: Shared| aside(move || Ok(laps(&relay))).await))
        .route("/results", get(async |relay: Shared| aside(move || Ok(Json(Results::of(relay.shared.laps())))).await))
        .route(
            "/results.csv",
            get(async |relay: Shared| {
                aside(move || Ok((attachment("results.csv", TABLE), Results::of(relay.shared.laps()).to_csv()?))).await
            }),
        )
        .route("/file", get(async |relay: Shared, query: Pairs| aside(move || download(&relay, &query)).await))
        .route("/compare", get(async |relay: Shared, query: Pairs| aside(move || comparison(&relay, &query)).await));
    FILES.into_iter().fold(Router::new(), file).nest(DATA.trim_end_matches('/'), data)
}

/// Runs what is slow or reads the disk away from the relay's own thread.
async fn aside<T: IntoResponse + Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await.map_err(Into::into).and_then(|outcome| outcome) {
        Ok(answer) => answer.into_response(),
        // Only the cause: what is around it names this machine's paths.
        Err(error) => (StatusCode::NOT_FOUND, error.root_cause().to_string()).into_response(),
    }
}

/// One line of JSON for each frame. A slow page skips frames, and one whose key is revoked gets no more.
async fn live(State(relay): Shared, RawQuery(query): RawQuery) -> impl IntoResponse {
    let key = query.as_deref().and_then(key_in).filter(|key| !key.is_empty());
    let frames = stream::unfold((relay.shared.frames.subscribe(), relay, key), async |(mut frames, relay, key)| {
        frames.changed().await.ok().filter(|()| key.as_ref().is_none_or(|key| relay.guard.role(key).is_some()))?;
        let frame = frames.borrow_and_update().clone();
        Some((Ok::<_, Infallible>(frame), (frames, relay, key)))
    });
    ([("content-type", "application/x-ndjson"), ("x-accel-buffering", "no")], Body::from_stream(frames))
}

async fn line(State(relay): Shared, Query(query): Pairs) -> impl IntoResponse {
    let line = values(&query, "driver").next().and_then(|driver| relay.shared.line(driver)).unwrap_or_default();
    Json(line.iter().step_by(line.len() / 2000 + 1).map(|point| [point.x, point.z]).collect::<Vec<_>>())
}

fn laps(relay: &Relay) -> Response {
    let mut laps = relay.shared.laps();
    lap::sort(&mut laps);
    let entry = |lap: &Lap| {
        let lap::Metadata { driver, lap_index, lap_time, sectors_time, time_stamp, penalties, .. } = &lap.metadata;
        json!({ "id": id(relay, lap), "driver": driver, "number": lap_index, "time": lap_time, "sectors": sectors_time,
                "date": time_stamp, "penalties": penalties, "kind": lap.metadata.word() })
    };
    let track = |laps: &Vec<Lap>| json!({ "name": laps[0].metadata.track_name, "laps": laps.iter().rev().map(entry).collect::<Vec<_>>() });
    Json(lap::by_track(laps).iter().rev().map(track).collect::<Vec<_>>()).into_response()
}

fn download(relay: &Relay, query: &[(String, String)]) -> Result<Response> {
    let lap = chosen(relay, query)?.pop().context("no lap was named")?;
    let (path, kind) = if values(query, "metadata").next().is_some() {
        (name::sidecar(&lap.path), "application/json")
    } else {
        (lap.path, TABLE)
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let headers = attachment(&format!("{} {name}", lap.metadata.driver), kind);
    let chunks = stream::try_unfold(tokio::fs::File::from_std(std::fs::File::open(&path)?), async |mut file| {
        let mut chunk = Vec::with_capacity(1 << 16);
        std::io::Result::Ok(
            (tokio::io::AsyncReadExt::read_buf(&mut file, &mut chunk).await? > 0).then_some((chunk, file)),
        )
    });
    Ok((headers, Body::from_stream(chunks)).into_response())
}

fn comparison(relay: &Relay, query: &[(String, String)]) -> Result<Response> {
    Ok(([(header::CONTENT_TYPE, PAGE)], compare::Comparison::of(&chosen(relay, query)?)?.to_html()).into_response())
}

/// A request names a lap only by the id that the relay gave it, and never by a path.
fn chosen(relay: &Relay, query: &[(String, String)]) -> Result<Vec<Lap>> {
    let laps = relay.shared.laps();
    values(query, "lap")
        .map(|wanted| laps.iter().find(|lap| id(relay, lap) == wanted).cloned().context("there is no such lap"))
        .collect()
}

fn id(relay: &Relay, lap: &Lap) -> String {
    lap.path.strip_prefix(&relay.folder).unwrap_or(&lap.path).to_string_lossy().into()
}

fn values<'a>(query: &'a [(String, String)], wanted: &'a str) -> impl Iterator<Item = &'a str> {
    query.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value.as_str())
}

fn attachment(name: &str, kind: &str) -> [(header::HeaderName, String); 2] {
    let plain =
        text::inert(name).replace(|letter: char| !letter.is_ascii_alphanumeric() && !" .-()".contains(letter), "_");
    [(header::CONTENT_TYPE, kind.into()), (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{plain}\""))]
}
