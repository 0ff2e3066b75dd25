//! Answers requests away from the relay's own thread.

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};

use crate::analysis::Season;
use crate::error::{Error, Result};
use crate::relay::View;
use crate::store::League;

/// A request's query.
pub type Pairs = [(String, String)];

pub fn values<'a>(query: &'a Pairs, wanted: &'a str) -> impl Iterator<Item = &'a str> {
    query.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value.as_str())
}

/// Does work that may wait for the disk.
pub async fn blocking<T: IntoResponse>(work: impl FnOnce() -> T + Send + 'static) -> Response {
    let answer = tokio::task::spawn_blocking(move || work().into_response()).await;
    answer.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

/// Works with the folder as it is now.
pub fn with_season<T>(view: &View, work: impl FnOnce(Season<'_>) -> Result<T>) -> Result<T> {
    work(Season { standings: &view.standings(), league: &League::load(view.folder())? })
}

/// A route that only reads.
pub fn reading(
    answer: impl Fn(&View, &Pairs) -> Result<Response> + Copy + Send + Sync + 'static,
) -> MethodRouter<View> {
    get(async move |State(view): State<View>, Query(query): Query<Vec<(String, String)>>| {
        blocking(move || answer(&view, &query).map_err(|error| refusal(StatusCode::NOT_FOUND, &error))).await
    })
}

/// The same for one that needs nothing but the season.
pub fn from_season(answer: fn(Season<'_>, &Pairs) -> Result<Response>) -> MethodRouter<View> {
    reading(move |view, query| with_season(view, |season| answer(season, query)))
}

/// A route that takes a body. Only the organiser's requests come this far.
pub fn posting(answer: impl Fn(&View, &[u8]) -> Result<Response> + Copy + Send + Sync + 'static) -> MethodRouter<View> {
    let refuse = |error: Error| match error.cause() {
        Error::Io(_) => refusal(StatusCode::INTERNAL_SERVER_ERROR, &error),
        _ => refusal(StatusCode::BAD_REQUEST, &error),
    };
    post(async move |State(view): State<View>, body: Bytes| {
        blocking(move || answer(&view, &body).map_err(refuse)).await
    })
}

/// The same for one that has nothing to answer.
pub fn changing(change: fn(&View, &[u8]) -> Result<()>) -> MethodRouter<View> {
    posting(move |view, body| change(view, body).map(|()| StatusCode::NO_CONTENT.into_response()))
}

/// Only the cause: what is around it names this machine's paths.
fn refusal(status: StatusCode, error: &Error) -> (StatusCode, String) {
    (status, error.cause().to_string())
}
