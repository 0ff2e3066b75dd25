//! The results and the season, and what the organiser and the steward change in them.

use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::answer::{Pairs, changing, from_season, values};
use super::data::{TABLE, attachment};
use super::results;
use crate::analysis::{self, Classification, Order, Season};
use crate::error::Result;
use crate::model::Ruling;
use crate::relay::View;
use crate::store::{self, Event};

/// The steward's word on a lap. The relay gives it its time.
#[derive(Deserialize)]
struct RulingRequest {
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

fn organise(view: &View, body: &[u8]) -> Result<()> {
    serde_json::from_slice::<Order>(body)?.carry_out(view.folder(), &view.standings()).map(drop)
}

fn rule(view: &View, body: &[u8]) -> Result<()> {
    let RulingRequest { lap, ruling } = serde_json::from_slice(body)?;
    let standings = view.standings();
    let lap = store::with_id(standings.laps(), &lap)?;
    analysis::rule(lap, ruling.decision, &ruling.reason, view.folder()).map(drop)
}
