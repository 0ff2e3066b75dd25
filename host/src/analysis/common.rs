//! Puts drivers who timed one track on gates of their own onto one set of gates. No file changes.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::Standings;
use super::gather::{counterpart, on_other_gates, run_with, window};
use crate::Result;
use crate::model::{LapId, LapResult, Sector, Track};
use crate::record::unbroken_runs;
use crate::store::{self, Lap, Scratch, TrackLaps};

/// A lap and its two neighbours.
const WINDOW_LAPS: usize = 3;
/// This many laps at most lie in a temporary folder at once.
const LAPS_TOGETHER: usize = 32;

/// Remembers what it has timed, so that a new lap costs only itself and its neighbour.
#[derive(Default)]
pub struct CommonGates {
    timed: HashMap<Trial, Option<LapResult>>,
}

/// What a lap's time on other gates depends on.
#[derive(PartialEq, Eq, Hash)]
struct Trial {
    lap: LapId,
    /// The laps whose rows are read, and how many rows each has.
    window: Vec<(LapId, u64)>,
    /// The track, as JSON.
    track: String,
}

impl Trial {
    fn of(lap: &Lap, window: &[Lap], track: &Track) -> Self {
        Self {
            lap: lap.id(),
            window: window.iter().map(|lap| (lap.id(), lap.metadata.count)).collect(),
            track: serde_json::to_string(track).expect("a track is plain data"),
        }
    }
}

impl CommonGates {
    /// Gives each driven lap once, with its id, verdict and rulings, on the gates of its track's oldest valid lap.
    pub fn apply(&mut self, laps: Vec<Lap>) -> Vec<Lap> {
        let mut known = std::mem::take(&mut self.timed);
        if !may_differ(&laps) {
            return laps;
        }
        let mut moved = HashMap::new();
        for track in store::by_track(laps.iter().cloned()) {
            let Some(model) = model(&track) else { continue };
            let is_other = |set: &&Vec<Lap>| !set.contains(model) && set.iter().all(|lap| lap.metadata.is_gated());
            for set in track.gate_sets.iter().filter(is_other) {
                // An ideal lap is made of sectors that no longer show.
                let untimed = |lap: &Lap| (!lap.metadata.ideal).then(|| on_gates_of(model, lap, None));
                moved.extend(set.iter().map(|lap| (lap.path.clone(), untimed(lap))));
                for run in unbroken_runs(set) {
                    for stretch in run.chunk_by(|a, b| is_clean(a) && is_clean(b)) {
                        time_together(stretch, &model.metadata.track(), &mut known);
                    }
                    for (index, lap) in run.iter().enumerate().filter(|(_, lap)| lap.metadata.valid) {
                        let result = self.time(lap, window(&run, index, is_clean), model, &mut known);
                        moved.insert(lap.path.clone(), Some(on_gates_of(model, lap, result)));
                    }
                }
            }
        }
        laps.into_iter().filter_map(|lap| moved.remove(&lap.path).unwrap_or(Some(lap))).collect()
    }

    fn time(
        &mut self,
        lap: &Lap,
        window: &[Lap],
        model: &Lap,
        known: &mut HashMap<Trial, Option<LapResult>>,
    ) -> Option<LapResult> {
        let track = model.metadata.track();
        let trial = Trial::of(lap, window, &track);
        let outcome = known.remove(&trial).map_or_else(|| result_on(&track, lap, window), Ok);
        let result = outcome.inspect_err(|error| log::warn!("a lap keeps the time of its own gates: {error}")).ok()?;
        self.timed.insert(trial, result.clone());
        result
    }
}

/// Timed one by one, each lap's rows would be read three times. Laps that fail here are tried alone later.
fn time_together(stretch: &[Lap], track: &Track, known: &mut HashMap<Trial, Option<LapResult>>) {
    for first in (0..stretch.len()).step_by(LAPS_TOGETHER) {
        let end = stretch.len().min(first + LAPS_TOGETHER);
        let valid = (first..end).filter(|&index| stretch[index].metadata.valid);
        let mut trials: Vec<_> =
            valid.map(|index| Trial::of(&stretch[index], window(stretch, index, is_clean), track)).collect();
        trials.retain(|trial| !known.contains_key(trial));
        let with_neighbours = &stretch[first.saturating_sub(1)..stretch.len().min(end + 1)];
        if trials.len() * WINDOW_LAPS <= with_neighbours.len() {
            continue;
        }
        let Ok(scratch) = Scratch::new() else { return };
        let Ok(timed) = on_other_gates(with_neighbours, track, scratch.path()) else { continue };
        for trial in trials {
            let new = timed.iter().find(|new| new.id() == trial.lap && new.metadata.valid);
            known.insert(trial, new.map(|new| new.metadata.result()));
        }
    }
}

/// Whether there are two drivers and two sets of gates at all. Sorting the laps into tracks takes a copy of them.
fn may_differ(laps: &[Lap]) -> bool {
    let mut gates =
        laps.iter().filter(|lap| lap.metadata.is_gated()).map(|lap| (&lap.metadata.gates, lap.metadata.track_length));
    let first = gates.next();
    gates.any(|other| Some(other) != first) && laps.iter().any(|lap| lap.metadata.driver != laps[0].metadata.driver)
}

/// The lap whose gates count, on a track that drivers share.
fn model(track: &TrackLaps) -> Option<&Lap> {
    let valid = track.laps().filter(|lap| lap.metadata.valid && !lap.metadata.ideal && lap.metadata.is_gated());
    let oldest = valid.min_by(|a, b| a.metadata.order().cmp(&b.metadata.order()))?;
    track.laps().any(|lap| lap.metadata.driver != oldest.metadata.driver).then_some(oldest)
}

/// A lap that does not count lends no rows to one that does.
fn is_clean(lap: &Lap) -> bool {
    lap.result.verdict.reason().is_none()
}

fn valid_counterpart(lap: &Lap, window: &[Lap], track: &Track, scratch: &Path) -> Result<Option<Lap>> {
    Ok(counterpart(lap, window, track, scratch)?.filter(|new| new.metadata.valid))
}

fn result_on(track: &Track, lap: &Lap, window: &[Lap]) -> Result<Option<LapResult>> {
    let scratch = Scratch::new()?;
    Ok(valid_counterpart(lap, window, track, scratch.path())?.map(|new| new.metadata.result()))
}

impl Standings {
    /// One of the laps, with rows that begin and end at the gates that it is shown on, as files below `scratch`.
    /// Where there are no such rows, it is the lap as it was recorded.
    pub fn with_rows(&self, lap: &Lap, scratch: &Path) -> Result<Lap> {
        let Some(own) = lap.recorded.as_deref() else { return Ok(lap.clone()) };
        let run = run_with(own, self.laps().map(Lap::as_recorded));
        let timed = match run {
            Some((run, index)) if own.metadata.valid => {
                valid_counterpart(own, window(&run, index, is_clean), &lap.metadata.track(), scratch)?
            }
            _ => None,
        };
        let mut timed = timed.unwrap_or_else(|| own.clone());
        timed.metadata.lap_index = own.metadata.lap_index;
        Ok(timed)
    }
}

/// Without a result on those gates, a lap keeps its own time and has no sectors.
fn on_gates_of(model: &Lap, lap: &Lap, timed: Option<LapResult>) -> Lap {
    let mut result = lap.metadata.result();
    result.sectors = vec![Sector::default(); model.result.sectors.len()];
    result.sectors_passed = if lap.metadata.completed { result.sectors.len() } else { 0 };
    if let Some(timed) = timed
        && result.penalties == 0
    {
        result.time = timed.time;
        result.sectors = timed.sectors;
    }
    let mut metadata = lap.metadata.clone();
    metadata.set_result(&result);
    metadata.gates = model.metadata.gates.clone();
    metadata.track_name.clone_from(&model.metadata.track_name);
    metadata.track_length = model.metadata.track_length;
    let shown = Lap::at(lap.path.clone(), metadata).with_rulings(lap.rulings.clone());
    Lap { recorded: Some(Arc::new(lap.clone())), ..shown }
}
