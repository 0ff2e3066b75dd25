//! The list of sessions, one session, and what is made of it to take away.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex};

use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::PAGE;
use super::answer::{Pairs, changing, from_season, values};
use super::data::attachment;
use crate::analysis::compare::{Gains, offline_page};
use crate::analysis::outing::{self, Outing};
use crate::analysis::{self, Season};
use crate::model::SessionId;
use crate::relay::View;
use crate::store::TrackLaps;
use crate::{Result, lock};

const CHARTS: &str = include_str!("../../web/sessions-charts.js");
const REPORT: &str = include_str!("../../web/sessions-report.js");
/// The scripts, by their names in `host/web`.
pub const SCRIPTS: &[(&str, &str)] = &[
    ("sessions.js", include_str!("../../web/sessions.js")),
    ("sessions-charts.js", CHARTS),
    ("sessions-report.js", REPORT),
    ("sessions-parts.js", include_str!("../../web/sessions-parts.js")),
    ("sessions-single.js", include_str!("../../web/sessions-single.js")),
];
const SAVED_HTML: &str = include_str!("../../web/sessions-saved.html");
const SAVED_STYLE: &str = concat!(include_str!("../../web/base.css"), include_str!("../../web/sessions.css"));
const SAVED_MODULES: [&str; 4] =
    [include_str!("../../web/common.js"), CHARTS, REPORT, include_str!("../../web/sessions-saved.js")];

/// The list has this many sessions unless more are asked for.
const LISTED: usize = 60;
/// One request works out no more gains than this, so that none holds the others up for long.
const MOST_GAINS: usize = 16;

/// A gain is remembered by its laps' ids and times, so it holds whatever happens to the folder.
static GAINS: LazyLock<Mutex<Gains>> = LazyLock::new(Mutex::default);

#[derive(Deserialize)]
struct Driving {
    session: SessionId,
    driver: String,
}

pub fn routes() -> Router<View> {
    let router = Router::new()
        .route("/sessions", from_season(list))
        .route("/gains", from_season(gains))
        .route("/session", from_season(single))
        .route("/session/corners", from_season(corners))
        .route("/session/page", from_season(saved_page))
        .route("/session/driver", changing(set_driver));
    #[cfg(feature = "export")]
    let router = router
        .route("/session/parquet", from_season(|season, query| export(season, query, "parquet")))
        .route("/session/ld", from_season(|season, query| export(season, query, "ld")))
        .route("/session/ldx", from_season(|season, query| export(season, query, "ldx")));
    router
}

fn list(season: Season<'_>, query: &Pairs) -> Result<Response> {
    let tracks = season.standings.tracks();
    let track = values(query, "track").next();
    let driver = values(query, "driver").next();
    let is_wanted = |outing: &Outing<'_>| {
        track.is_none_or(|id| id.parse() == Ok(outing.track.id))
            && driver.is_none_or(|driver| driver == outing.session.driver)
    };
    let most = values(query, "most").next().and_then(|most| most.parse().ok()).unwrap_or(LISTED);
    let (sessions, total) = outing::newest(season.standings, most, is_wanted);
    let driven = season.standings.laps().filter(|lap| !lap.metadata.ideal);
    let drivers: BTreeSet<_> = driven.map(|lap| &lap.metadata.driver).collect();
    let entry = |track: &TrackLaps| json!({ "id": track.id, "name": season.name_of(track) });
    let tracks: Vec<_> = tracks.iter().map(entry).collect();
    Ok(Json(json!({ "sessions": sessions, "total": total, "tracks": tracks, "drivers": drivers })).into_response())
}

/// One for each `lap`, of the session that it is in.
fn gains(season: Season<'_>, query: &Pairs) -> Result<Response> {
    let gain = |lap| Outing::find(season.standings, "", lap).ok()?.gain(&mut lock(&GAINS));
    Ok(Json(values(query, "lap").take(MOST_GAINS).map(gain).collect::<Vec<_>>()).into_response())
}

fn single(season: Season<'_>, query: &Pairs) -> Result<Response> {
    Ok(Json(report(season, &chosen(season, query)?)).into_response())
}

fn corners(season: Season<'_>, query: &Pairs) -> Result<Response> {
    Ok(Json(chosen(season, query)?.tour()?).into_response())
}

fn chosen<'a>(season: Season<'a>, query: &Pairs) -> Result<Outing<'a>> {
    let [session, lap] = ["id", "lap"].map(|name| values(query, name).next().unwrap_or_default());
    Outing::find(season.standings, session, lap)
}

fn report(season: Season<'_>, outing: &Outing<'_>) -> Value {
    let mut report = json!(outing.report());
    report["trackName"] = season.name_of(outing.track).into();
    report
}

fn saved_page(season: Season<'_>, query: &Pairs) -> Result<Response> {
    let outing = chosen(season, query)?;
    let mut report = report(season, &outing);
    // Other people's laps are no part of what is sent on.
    report["rivals"] = json!([]);
    let gain = outing.gain(&mut lock(&GAINS));
    let corners = outing.tour().map_or_else(|error| json!(error.cause().to_string()), |tour| json!(tour));
    let data = json!({ "report": report, "gain": gain, "corners": corners });
    let page = offline_page(SAVED_HTML, SAVED_STYLE, &SAVED_MODULES, &data);
    Ok((attachment(&file_name(season, &outing, "html"), PAGE), page).into_response())
}

#[cfg(feature = "export")]
fn export(season: Season<'_>, query: &Pairs, extension: &str) -> Result<Response> {
    let outing = chosen(season, query)?;
    let mut laps = outing.recorded();
    laps.retain(|lap| lap.path.exists());
    let scratch = crate::store::Scratch::new()?;
    let path = scratch.path().join("session").with_extension(extension);
    match extension {
        "parquet" => crate::export::parquet(&laps, &path)?,
        _ => crate::export::motec(&laps, &path.with_extension("ld"))?,
    }
    let headers = attachment(&file_name(season, &outing, extension), "application/octet-stream");
    Ok((headers, std::fs::read(path)?).into_response())
}

fn file_name(season: Season<'_>, outing: &Outing<'_>, extension: &str) -> String {
    let began = jiff::Timestamp::from_second(outing.session.began()).unwrap_or_default();
    let stem =
        format!("{} {} {}", began.strftime("%Y-%m-%d %H.%M"), season.name_of(outing.track), outing.session.driver);
    format!("{}.{extension}", stem.trim_end())
}

fn set_driver(view: &View, body: &[u8]) -> Result<()> {
    let Driving { session, driver } = serde_json::from_slice(body)?;
    analysis::set_driver(view.folder(), session, &driver)
}
