//! The standings as the timing tower shows them.

use std::collections::HashMap;

use lapgate_core::Duration;
use serde::Serialize;

use crate::analysis::{Classification, Standings, Winners};
use crate::model::LapResult;
use crate::store::{Lap, TrackLaps};

/// How a time stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Rank {
    BestOfAll,
    OwnBest,
    Slower,
}

impl Rank {
    pub fn of(time: Option<Duration>, own: Option<Duration>, overall: Option<Duration>) -> Option<Self> {
        let matches = |best: Option<Duration>| best.is_none_or(|best| time <= Some(best));
        time.map(|_| {
            if matches(overall) {
                Self::BestOfAll
            } else if matches(own) {
                Self::OwnBest
            } else {
                Self::Slower
            }
        })
    }
}

/// The best times of some laps.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub lap: Option<Duration>,
    pub sectors: Vec<Option<Duration>>,
    pub ideal: Option<Duration>,
}

/// How a driver stands on a track.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub position: Option<usize>,
    pub gap: Option<Duration>,
    pub own: Marks,
    /// Of all drivers.
    pub overall: Marks,
    pub last: Option<LapResult>,
}

#[derive(Default)]
pub struct Tower {
    /// By driver, and by the track's name in that driver's laps.
    records: HashMap<(String, String), Record>,
    /// For a driver who has no lap there yet, by the track's name.
    blank_records: HashMap<String, Record>,
}

impl Tower {
    pub fn of(standings: &Standings) -> Self {
        let mut tower = Self::default();
        for track in standings.tracks() {
            tower.add(track);
        }
        tower
    }

    pub fn record(&self, driver: &str, track: &str) -> Option<&Record> {
        self.records.get(&(driver.into(), track.into())).or_else(|| self.blank_records.get(track))
    }

    fn add(&mut self, track: &TrackLaps) {
        let classification = Classification::of(track);
        let best = Winners::among(track.laps()).bests.lap();
        for laps in &track.gate_sets {
            let overall = Marks { lap: best, ..marks(laps) };
            self.blank_records.insert(track.name.clone(), Record { overall: overall.clone(), ..Record::default() });
            for line in &classification.lines {
                let own: Vec<_> = laps.iter().filter(|lap| lap.metadata.driver == line.driver).collect();
                let Some(latest) = own.last() else { continue };
                let record = Record {
                    position: line.position,
                    gap: line.gap,
                    own: Marks { lap: line.time, ..marks(own.iter().copied()) },
                    overall: overall.clone(),
                    last: own.iter().rfind(|lap| lap.result.verdict.is_finished()).map(|lap| lap.result.clone()),
                };
                self.records.insert((line.driver.clone(), latest.metadata.track_name.clone()), record);
            }
        }
    }
}

fn marks<'a>(laps: impl IntoIterator<Item = &'a Lap>) -> Marks {
    let winners = Winners::among(laps);
    let sectors = (0..winners.sectors.len()).map(|sector| winners.bests.sector(sector)).collect();
    Marks { lap: winners.bests.lap(), sectors, ideal: winners.ideal() }
}
