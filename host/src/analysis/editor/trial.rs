//! What other gates would make of the laps, before anything changes.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::Result;
use crate::analysis::SessionLaps;
use crate::analysis::amend::{can_meet, successors};
use crate::model::{SessionId, Track};
use crate::store::{Lap, Scratch};

/// The old and the new times of some sessions.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Trial {
    /// The newest first.
    pub sessions: Vec<TriedSession>,
    /// Older sessions that were not tried, and that saving times again too.
    pub untried: usize,
    /// Laps that cannot be timed again, and stay as they are.
    pub left_out: usize,
}

/// One session on both sets of gates.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TriedSession {
    /// Its id.
    pub id: SessionId,
    /// Who drove, or nothing.
    pub driver: String,
    /// In Unix seconds.
    pub began: i64,
    /// Whether that is a wall clock's time, counted as if it were UTC.
    pub local_time: bool,
    /// In their order.
    pub laps: Vec<TriedLap>,
}

/// A lap, and the one that takes its place. Either may be missing.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TriedLap {
    /// As it stands.
    pub old: Option<Times>,
    /// As it would stand.
    pub new: Option<Times>,
}

/// A finished lap's result, in seconds.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Times {
    /// From 1.
    pub number: u32,
    /// The lap time.
    pub time: f64,
    /// `None` where one does not count.
    pub sectors: Vec<Option<f64>>,
    /// Why the lap does not count, unless it is valid.
    pub reason: Option<String>,
}

impl Times {
    fn of(lap: &Lap) -> Self {
        let result = &lap.result;
        Self {
            number: result.number,
            time: result.time.secs_f64(),
            sectors: result.sectors.iter().map(|sector| Some(sector.time?.secs_f64())).collect(),
            reason: result.verdict.reason().map(ToString::to_string),
        }
    }
}

impl TriedSession {
    /// `None` for a session that would stay as it is. Without a track, the gates stay.
    pub(super) fn of(session: &SessionLaps<'_>, track: Option<&Track>) -> Result<Option<Self>> {
        let scratch = Scratch::new()?;
        let mut old = Vec::new();
        for &lap in &session.laps {
            if track.map_or(Ok(true), |track| can_meet(lap, track))? {
                old.push(lap.clone());
            }
        }
        let mut new = match track {
            Some(track) => successors(&mut old, track, scratch.path())?,
            None => old.clone(),
        };
        let Some(local_time) = old.first().map(|lap| lap.metadata.local_time) else { return Ok(None) };
        old.retain(|lap| lap.result.verdict.is_finished());
        new.retain(|lap| lap.result.verdict.is_finished());

        let mut forebears: HashMap<_, _> = old.iter().map(|lap| (lap.id(), lap)).collect();
        let mut pairs: Vec<_> = new.iter().map(|lap| (forebears.remove(&lap.id()), Some(lap))).collect();
        let lost: HashSet<_> = forebears.into_keys().collect();
        pairs.extend(old.iter().filter(|lap| lost.contains(&lap.id())).map(|lap| (Some(lap), None)));
        pairs.sort_by_key(|(old, new)| old.or(*new).map(|lap| lap.metadata.span().middle()));
        let tried =
            |(old, new): (Option<&Lap>, Option<&Lap>)| TriedLap { old: old.map(Times::of), new: new.map(Times::of) };
        Ok(Some(Self {
            id: session.id,
            driver: session.driver.into(),
            began: session.began(),
            local_time,
            laps: pairs.into_iter().map(tried).collect(),
        }))
    }
}
