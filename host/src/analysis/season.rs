//! Which runs count in a league: those of an event, or all of them. And the points that the events add up to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::{Classification, Standings};
use crate::model::is_prefix;
use crate::store::{Event, Lap, League, TrackLaps};

/// A folder's laps, as its organiser has arranged them.
#[derive(Clone, Copy)]
pub struct Season<'a> {
    /// The laps.
    pub standings: &'a Standings,
    /// The events.
    pub league: &'a League,
}

/// One driver's line in the season.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Score {
    /// Equal points share one.
    pub position: usize,
    /// The driver's name.
    pub driver: String,
    /// In all.
    pub points: u64,
    /// For each of the league's events, where they were placed in it.
    pub events: Vec<Option<u32>>,
}

impl<'a> Season<'a> {
    /// The overall standing and then each stage's table: of an event, or else of all laps.
    pub fn results(self, event: Option<&Event>) -> Vec<Classification> {
        match event {
            Some(event) => self.of_event(event),
            None => self.of_all_laps(),
        }
    }

    /// A stage that few have tried is practice, and no part of the overall standing.
    fn of_all_laps(self) -> Vec<Classification> {
        let table = |track| Classification::among(&self.name_of(track), track.laps());
        let mut stages: Vec<_> = self.standings.tracks().iter().map(table).collect();
        stages.retain(|stage| !stage.lines.is_empty());
        if stages.is_empty() {
            return stages;
        }
        let drivers: HashSet<_> = stages.iter().flat_map(|stage| &stage.lines).map(|line| &line.driver).collect();
        let is_ranked = |stage: &Classification| stage.lines.iter().any(|line| line.time.is_some());
        let shared = stages.iter().filter(|stage| 2 * stage.lines.len() > drivers.len() && is_ranked(stage));
        [Classification::overall(shared)].into_iter().chain(stages).collect()
    }

    fn of_event(self, event: &Event) -> Vec<Classification> {
        let mut taken = HashSet::new();
        let mut stages = Vec::new();
        for stage in &event.stages {
            let tracks = self.tracks_called(stage).into_iter().map(|track| (track, runs_in(event, track)));
            // A name that was entered before anybody drove may have come to fit both directions.
            match tracks
                .max_by_key(|(_, runs)| runs.iter().map(|lap| &lap.metadata.driver).collect::<HashSet<_>>().len())
            {
                Some((track, runs)) if taken.insert(track.id) => {
                    stages.push(Classification::among(&self.name_of(track), runs));
                }
                Some(_) => {}
                None => stages.push(Classification::among(stage, [])),
            }
        }
        [Classification::overall(&stages)].into_iter().chain(stages).collect()
    }

    /// The leader first. An event that is open counts as it stands.
    pub fn scores(self) -> Vec<Score> {
        let events = &self.league.events;
        let mut drivers = BTreeMap::<String, Vec<Option<u32>>>::new();
        for (number, event) in events.iter().enumerate() {
            for line in self.of_event(event).swap_remove(0).lines {
                let points = line.position.map(|position| self.league.points.get(position - 1).copied().unwrap_or(0));
                drivers.entry(line.driver).or_insert_with(|| vec![None; events.len()])[number] = points;
            }
        }

        let score = |(driver, events): (String, Vec<Option<u32>>)| Score {
            position: 0,
            points: events.iter().flatten().copied().map(u64::from).sum(),
            driver,
            events,
        };
        let mut scores: Vec<_> = drivers.into_iter().map(score).collect();
        scores.sort_by_key(|score| Reverse(score.points));
        let points: Vec<_> = scores.iter().map(|score| score.points).collect();
        for score in &mut scores {
            score.position = 1 + points.partition_point(|&other| other > score.points);
        }
        scores
    }

    /// The organiser's name for a track, or else its own.
    pub fn name_of(self, track: &TrackLaps) -> String {
        let given = self.league.stage_names.iter().rfind(|given| is_own_name(&given.stage, track));
        given.map_or_else(|| track.name.clone(), |given| given.name.clone())
    }

    /// The tracks with a whole name or an id or, failing that, with a part of a name.
    pub(super) fn tracks_called(self, text: &str) -> Vec<&'a TrackLaps> {
        let wanted = text.trim().to_lowercase();
        let names = |track: &TrackLaps| [self.name_of(track), track.name.clone()].map(|name| name.to_lowercase());
        let tracks = || self.standings.tracks().iter();
        let exact: Vec<_> =
            tracks().filter(|track| is_own_name(text, track) || names(track).contains(&wanted)).collect();
        if !exact.is_empty() {
            return exact;
        }
        tracks().filter(|track| names(track).iter().any(|name| name.contains(&wanted))).collect()
    }
}

/// Whether a text is a track's id, or the name in one of its laps.
pub(super) fn is_own_name(text: &str, track: &TrackLaps) -> bool {
    is_prefix(text, track.id) || track.laps().any(|lap| lap.metadata.track_name == text)
}

/// Each driver's first runs within the event, as many as it allows.
fn runs_in<'a>(event: &Event, track: &'a TrackLaps) -> Vec<&'a Lap> {
    let is_within = |lap: &&Lap| lap.result.is_attempt() && event.holds(lap.metadata.time_stamp);
    let mut runs: Vec<_> = track.laps().filter(is_within).collect();
    runs.sort_by(|a, b| a.metadata.order().cmp(&b.metadata.order()));
    let mut used = HashMap::<&str, u32>::new();
    runs.retain(|lap| {
        let count = used.entry(&lap.metadata.driver).or_default();
        *count += 1;
        event.attempts.is_none_or(|most| *count <= most)
    });
    runs
}
