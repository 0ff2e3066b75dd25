//! What an organiser does, on the command line or in the dashboard.

use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;

use super::season::{is_own_name, runs_in};
use super::{Season, Standings};
use crate::error::{LeagueError, Result};
use crate::store::{Event, League, StageName, TrackLaps};
use crate::text;

/// With these the file stays well within the size that can be read.
const MOST_EVENTS: usize = 100;
const MOST_STAGES: usize = 24;
const MOST_NAMED_STAGES: usize = 200;
const MOST_POSITIONS: usize = 1000;

/// A change to a league.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Order {
    /// Makes an event.
    Open {
        /// One that no event has.
        name: String,
        /// Each by its name, a part of that, or its id.
        stages: Vec<String>,
        /// Without it, now.
        from: Option<Timestamp>,
        /// Without it, the event is open until it is closed.
        until: Option<Timestamp>,
        /// The runs that a driver has on each stage.
        attempts: Option<u32>,
    },
    /// Closes an event now.
    Close(String),
    /// Takes an event out of the season. Its laps stay.
    Remove(String),
    /// Sets the points for each position, from the first.
    Points(Vec<u32>),
    /// Names a stage.
    Name {
        /// Its name so far, a part of that, or its id.
        stage: String,
        /// An empty one brings back its own.
        name: String,
    },
}

impl Order {
    /// Changes the league in a folder whose laps stand like this, and gives it as it then is.
    pub fn carry_out(self, folder: &Path, standings: &Standings) -> Result<League> {
        League::update(folder, |league| {
            settle_stages(league, standings);
            match self {
                Self::Open { name, stages, from, until, attempts } => {
                    let season = Season { standings, league };
                    let stages = stages.iter().map(|stage| pinned(season, stage)).collect::<Result<_>>()?;
                    let opens = from.unwrap_or_else(Timestamp::now);
                    add(league, Event { name: text::label(&name), stages, opens, closes: until, attempts })?;
                }
                Self::Close(name) => {
                    let place = league.place_of(&name)?;
                    let closes = &mut league.events[place].closes;
                    *closes = Some(closes.unwrap_or(Timestamp::MAX).min(Timestamp::now()));
                }
                Self::Remove(name) => {
                    let place = league.place_of(&name)?;
                    league.events.remove(place);
                }
                Self::Points(points) if points.len() > MOST_POSITIONS => {
                    return Err(LeagueError::TooMany(MOST_POSITIONS, "positions with points").into());
                }
                Self::Points(points) => league.points = points,
                Self::Name { stage, name } => rename(league, standings, &stage, text::label(&name))?,
            }
            settle_stages(league, standings);
            Ok(())
        })
    }
}

/// Ties the organiser's words for a stage to the stage that they have come to mean, so that no later name moves them.
fn settle_stages(league: &mut League, standings: &Standings) {
    let season = Season { standings, league };
    let settled = |event: &Event| {
        let lasting = |stage: &String| match season.tracks_for(event, stage)[..] {
            [track] if !runs_in(event, track).is_empty() => lasting_name(standings, track),
            _ => stage.clone(),
        };
        Event { stages: event.stages.iter().map(lasting).collect(), ..event.clone() }
    };
    league.events = league.events.iter().map(settled).collect();
}

fn add(league: &mut League, event: Event) -> Result<(), LeagueError> {
    if event.name.is_empty() || event.stages.is_empty() || event.stages.iter().any(String::is_empty) {
        return Err(LeagueError::Incomplete);
    }
    if league.place_of(&event.name).is_ok() {
        return Err(LeagueError::Taken(event.name));
    }
    if event.attempts == Some(0) || event.closes.is_some_and(|closes| closes <= event.opens) {
        return Err(LeagueError::NoRoom);
    }
    if event.stages.len() > MOST_STAGES {
        return Err(LeagueError::TooMany(MOST_STAGES, "stages in an event"));
    }
    if league.events.len() == MOST_EVENTS {
        return Err(LeagueError::TooMany(MOST_EVENTS, "events in a folder"));
    }
    league.events.push(event);
    Ok(())
}

fn rename(league: &mut League, standings: &Standings, stage: &str, name: String) -> Result<()> {
    let season = Season { standings, league: &league.clone() };
    let track = one_track(season, stage)?.ok_or_else(|| LeagueError::NoStage(text::label(stage)))?;
    let is_another =
        |other: &TrackLaps| other.id != track.id && season.name_of(other).to_lowercase() == name.to_lowercase();
    if !name.is_empty() && standings.tracks().iter().any(is_another) {
        return Err(LeagueError::Taken(name).into());
    }
    let stage = lasting_name(standings, track);
    league.stage_names.retain(|given| !is_own_name(&given.stage, track));
    if league.stage_names.len() == MOST_NAMED_STAGES {
        return Err(LeagueError::TooMany(MOST_NAMED_STAGES, "named stages").into());
    }
    if !name.is_empty() {
        league.stage_names.push(StageName { stage, name });
    }
    Ok(())
}

/// A stage by a name that no later lap or renaming takes from it. One that nobody has driven keeps the organiser's words.
fn pinned(season: Season<'_>, stage: &str) -> Result<String> {
    let stage = text::label(stage);
    let Some(track) = one_track(season, &stage)? else {
        log::warn!("nobody has driven \"{stage}\" yet: it will be the stage with that in its name");
        return Ok(stage);
    };
    Ok(lasting_name(season.standings, track))
}

pub(super) fn lasting_name(standings: &Standings, track: &TrackLaps) -> String {
    let namesakes = standings.tracks().iter().filter(|other| is_own_name(&track.name, other)).count();
    if namesakes == 1 && !track.name.is_empty() { track.name.clone() } else { track.id.to_string() }
}

fn one_track<'a>(season: Season<'a>, stage: &str) -> Result<Option<&'a TrackLaps>> {
    let tracks = if stage.is_empty() { Vec::new() } else { season.tracks_called(stage) };
    if tracks.len() > 1 {
        let choices: Vec<_> =
            tracks.iter().map(|track| format!("{} ({})", season.name_of(track), track.id.short())).collect();
        return Err(LeagueError::SeveralStages { stage: text::label(stage), choices: choices.join("; ") }.into());
    }
    Ok(tracks.first().copied())
}
