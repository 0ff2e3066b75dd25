//! The results and the season, and what the organiser and the steward change in them.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::data::{Pairs, TABLE, attachment, from_season, values};
use super::results;
use crate::analysis::{self, Classification, Order, Season};
use crate::error::{Error, Result};
use crate::model::Ruling;
use crate::relay::View;
use crate::store::{self, Event};

/// The steward's word on a lap. The relay gives it its time.
#[derive(Deserialize)]
struct Verdict {
    lap: String,
    #[serde(flatten)]
    ruling: Ruling,
}

pub fn routes() -> Router<View> {
    Router::new()
        .route("/results", from_season(|season, query| Ok(Json(tables(season, query)?).into_response())))
        .route("/results.csv", from_season(results_csv))
        .route("/league", from_season(overview))
        .route("/organise", changing(organise))
        .route("/rule", changing(rule))
}

/// Without `event`, those of the event that opened last. With an empty one, those of all laps.
pub fn tables(season: Season<'_>, query: &Pairs) -> Result<Vec<Classification>> {
    let event = match values(query, "event").next() {
        Some("") => None,
        Some(name) => Some(season.league.event(name)?),
        None => season.league.current(),
    };
    Ok(season.results(event))
}

fn results_csv(season: Season<'_>, query: &Pairs) -> Result<Response> {
    Ok((attachment("results.csv", TABLE), results::to_csv(&tables(season, query)?)?).into_response())
}

fn overview(season: Season<'_>, _: &Pairs) -> Result<Response> {
    let event = |event: &Event| {
        let Event { name, opens, closes, attempts, .. } = event;
        json!({ "name": name, "state": event.state(), "opens": opens, "closes": closes, "attempts": attempts })
    };
    let stages = season.standings.tracks().iter().map(|track| json!({ "id": track.id, "name": season.name_of(track) }));
    let overview = json!({
        "current": season.league.current().map(|event| &event.name),
        "events": season.league.events.iter().map(event).collect::<Vec<_>>(),
        "points": season.league.points,
        "season": season.scores(),
        "stages": stages.collect::<Vec<_>>(),
    });
    Ok(Json(overview).into_response())
}

/// Only the organiser's requests come this far.
pub fn changing(change: fn(&View, &[u8]) -> Result<()>) -> MethodRouter<View> {
    answering(move |view, body| change(view, body).map(|()| StatusCode::NO_CONTENT.into_response()))
}

/// The same for a request that has an answer.
pub fn answering(
    change: impl Fn(&View, &[u8]) -> Result<Response> + Copy + Send + Sync + 'static,
) -> MethodRouter<View> {
    post(async move |State(view): State<View>, body: Bytes| {
        match tokio::task::spawn_blocking(move || change(&view, &body)).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) => {
                let is_ours = matches!(error.cause(), Error::Io(_));
                let status = if is_ours { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::BAD_REQUEST };
                // Only the cause: what is around it names this machine's paths.
                (status, error.cause().to_string()).into_response()
            }
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    })
}

fn organise(view: &View, body: &[u8]) -> Result<()> {
    serde_json::from_slice::<Order>(body)?.carry_out(view.folder(), &view.standings()).map(drop)
}

fn rule(view: &View, body: &[u8]) -> Result<()> {
    let Verdict { lap, ruling } = serde_json::from_slice(body)?;
    let standings = view.standings();
    let lap = store::with_id(standings.laps(), &lap)?;
    analysis::rule(lap, ruling.decision, &ruling.reason, view.folder()).map(drop)
}
