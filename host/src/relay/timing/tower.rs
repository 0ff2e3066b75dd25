//! The standings as the timing tower shows them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use lapgate_core::{Duration, Vector};
use serde::Serialize;

use crate::analysis::compare::has_drift;
use crate::analysis::{Classification, DriversGains, Season, Winners};
use crate::model::{LapResult, Place, TrackId};
use crate::store::{Lap, TrackLaps};

/// What a driver's `trackInfo` calls a track, where an empty name would mean that there is none.
pub fn told_name(name: &str) -> &str {
    if name.is_empty() { "Unnamed track" } else { name }
}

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
    pub venue: Arc<Venue>,
    pub position: Option<usize>,
    pub gap: Option<Duration>,
    pub own: Marks,
    /// Of all drivers.
    pub overall: Marks,
    pub last: Option<LapResult>,
    /// Where the driver's timer has other gates than the tower.
    pub elsewhere: Option<OtherGates>,
    /// When the driver's latest lap there ended, in Unix seconds.
    pub time_stamp: i64,
}

/// What heads a tower.
#[derive(Debug, Default, Serialize)]
pub struct Venue {
    pub id: TrackId,
    pub name: String,
    /// Those in first place, wherever they are now.
    pub leaders: Vec<String>,
    /// Their time in seconds.
    pub best: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct OtherGates {
    /// From the driver's X and Z to the tower's, since each counts its metres from its own start line.
    pub offset: [f32; 2],
    /// Of the latest lap that is timed on the tower's gates.
    pub sectors: Vec<Option<Duration>>,
}

#[derive(Default)]
pub struct Tower {
    /// By driver, and by what that driver calls the track.
    records: HashMap<(String, String), Record>,
    /// For a driver who has no lap there yet, by what anybody calls the track.
    blank_records: HashMap<String, Record>,
}

impl Tower {
    pub fn of(season: Season<'_>, gains: &DriversGains) -> Self {
        let mut tower = Self::default();
        for track in season.standings.tracks() {
            tower.add(track, &season.name_of(track), gains);
        }
        tower
    }

    pub fn record(&self, driver: &str, track: &str) -> Option<&Record> {
        self.records.get(&(driver.into(), track.into())).or_else(|| self.blank_records.get(track))
    }

    /// The drivers who have a place on any of these tracks, the best places first.
    pub fn placed(&self, tracks: &HashSet<TrackId>) -> Vec<(&String, &Record)> {
        let is_placed = |record: &Record| record.position.is_some() && tracks.contains(&record.venue.id);
        let records = self.records.iter().map(|((driver, _), record)| (driver, record));
        let mut placed: Vec<_> = records.filter(|(_, record)| is_placed(record)).collect();
        placed.sort_by_key(|(driver, record)| (record.position, *driver, Reverse(record.time_stamp)));
        placed
    }

    fn add(&mut self, track: &TrackLaps, name: &str, gains: &DriversGains) {
        let lines = Classification::of(track).lines;
        let best = Winners::among(track.laps()).bests.lap();
        let leaders = lines.iter().filter(|line| line.position == Some(1)).map(|line| line.driver.clone()).collect();
        let name = told_name(name).into();
        let venue = Arc::new(Venue { id: track.id, name, leaders, best: best.map(Duration::secs_f64) });
        for laps in &track.gate_sets {
            let overall = Marks { lap: best, ..marks(laps) };
            let blank = Record { venue: venue.clone(), overall, ..Record::default() };
            let mut stints = HashMap::<_, Vec<&Lap>>::new();
            for lap in laps.iter().filter(|lap| !lap.result.is_ideal()) {
                stints.entry(&lap.metadata.driver).or_default().push(lap);
            }
            for (driver, mut own) in stints {
                own.sort_by(|a, b| a.metadata.order().cmp(&b.metadata.order()));
                let line = lines.iter().find(|line| line.driver == *driver);
                let mut own_marks = Marks { lap: line.and_then(|line| line.time), ..marks(own.iter().copied()) };
                if own.iter().any(|lap| has_drift(lap)) {
                    let gain = gains.get(&(track.id, driver.clone()));
                    own_marks.ideal = own_marks.lap.zip(gain).map(|(lap, &gain)| lap - gain);
                }
                let record = Record {
                    position: line.and_then(|line| line.position),
                    gap: line.and_then(|line| line.gap),
                    own: own_marks,
                    last: own.iter().rfind(|lap| lap.result.verdict.is_finished()).map(|lap| lap.result.clone()),
                    ..blank.clone()
                };
                let latest_by_name: HashMap<_, _> =
                    own.iter().map(|lap| (told_name(&lap.as_recorded().metadata.track_name), lap)).collect();
                for (name, latest) in latest_by_name {
                    let time_stamp = latest.metadata.time_stamp;
                    let elsewhere = other_gates(latest, &own);
                    let blank = Record { time_stamp, elsewhere: other_gates(latest, &[]), ..blank.clone() };
                    keep_newer(&mut self.blank_records, name.into(), blank);
                    let record = Record { time_stamp, elsewhere, ..record.clone() };
                    keep_newer(&mut self.records, (driver.clone(), name.into()), record);
                }
            }
        }
    }
}

/// Where one name has meant two tracks or two sets of gates, a car is on those that were driven last.
fn keep_newer<K: Eq + Hash>(records: &mut HashMap<K, Record>, key: K, record: Record) {
    if records.get(&key).is_none_or(|other| other.time_stamp <= record.time_stamp) {
        records.insert(key, record);
    }
}

fn other_gates(latest: &Lap, own: &[&Lap]) -> Option<OtherGates> {
    let theirs = latest.recorded.as_ref()?.metadata.track();
    let start = theirs.gates.first()?.place;
    let offset = match start {
        Place::Globe(_) => latest.metadata.track().map()?.position(start)? - theirs.map()?.position(start)?,
        Place::Plane { .. } => Vector::ZERO,
    };
    let timed = own.iter().rfind(|lap| lap.result.sector(0).is_some());
    let sectors = timed.iter().flat_map(|lap| &lap.result.sectors).map(|sector| sector.time).collect();
    Some(OtherGates { offset: [offset.x, offset.z], sectors })
}

fn marks<'a>(laps: impl IntoIterator<Item = &'a Lap>) -> Marks {
    let winners = Winners::among(laps);
    let sectors = (0..winners.sectors.len()).map(|sector| winners.bests.sector(sector)).collect();
    let lap = winners.bests.lap();
    // The best lap may be one that has no sectors on these gates.
    let ideal = winners.ideal().map(|ideal| lap.map_or(ideal, |lap| ideal.min(lap)));
    Marks { lap, sectors, ideal }
}
