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

    /// The overall standing comes first.
    fn of_event(self, event: &Event) -> Vec<Classification> {
        let mut taken = HashSet::new();
        let mut stages = Vec::new();
        let mut others = Vec::new();
        for stage in &event.stages {
            let mut tracks = self.tracks_for(event, stage).into_iter();
            match tracks.next() {
                Some(track) if taken.insert(track.id) => {
                    stages.push(Classification::among(&self.name_of(track), runs_in(event, track)));
                }
                Some(_) => {}
                None => stages.push(Classification::among(stage, [])),
            }
            others.extend(tracks);
        }

        let overall = Classification::overall(&stages);
        for track in others.into_iter().filter(|track| taken.insert(track.id)) {
            let name = format!("{} (not counted: another stage fits the event's name for it)", self.name_of(track));
            let table = Classification::among(&name, runs_in(event, track));
            if !table.lines.is_empty() {
                stages.push(table);
            }
        }
        [overall].into_iter().chain(stages).collect()
    }

    /// The tracks that an event's stage could be. A name that was entered before anybody drove may fit both directions:
    /// then the one with the most drivers is first, or else the one that was driven first.
    pub(super) fn tracks_for(self, event: &Event, stage: &str) -> Vec<&'a TrackLaps> {
        let mut tracks: Vec<_> = self.standings.tracks().iter().filter(|track| is_own_name(stage, track)).collect();
        if tracks.is_empty() {
            tracks = self.tracks_called(stage);
        }
        tracks.sort_by_cached_key(|track| {
            let runs = runs_in(event, track);
            let drivers: HashSet<_> = runs.iter().map(|lap| &lap.metadata.driver).collect();
            (Reverse(drivers.len()), runs.first().map(|lap| lap.metadata.time_stamp))
        });
        tracks
    }

    /// The leader first. An event that is open counts as it stands.
    pub fn scores(self) -> Vec<Score> {
        let events = &self.league.events;
        let mut drivers = BTreeMap::<String, Vec<Option<u32>>>::new();
        for (number, event) in events.iter().enumerate() {
            let overall = self.of_event(event).swap_remove(0);
            for line in overall.lines {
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
        let names = |track: &TrackLaps| -> HashSet<_> {
            let recorded = track.laps().map(Lap::as_recorded);
            let own = recorded.map(|lap| lap.metadata.track_name.to_lowercase());
            own.chain([self.name_of(track).to_lowercase()]).collect()
        };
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
pub(super) fn runs_in<'a>(event: &Event, track: &'a TrackLaps) -> Vec<&'a Lap> {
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
