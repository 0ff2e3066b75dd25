//! Tells wrecks from finishes. Both freeze a game's clock, so only the other runs show where the finish is.

use std::collections::{HashMap, HashSet};

use crate::model::{Decision, Ingredients, Reason, TrackId};
use crate::store::{Lap, Metadata};

/// Cars that cross one finish line on either side of the road differ by less than these metres along it.
const WELL_SHORT: f64 = 25.0;

/// Makes unfinished each run that stopped well short of a valid one, or whose clock ran on, unless it is ruled on.
pub(super) fn retire(laps: &mut [Lap]) {
    let resumed: HashSet<_> = laps
        .iter()
        .filter(|lap| lap.metadata.ending.resumes)
        .map(|lap| place_in_recording(&lap.metadata, lap.metadata.lap_index.saturating_sub(1)))
        .collect();
    for lap in laps.iter_mut().filter(|lap| lap.metadata.clocked && is_open(lap)) {
        if resumed.contains(&place_in_recording(&lap.metadata, lap.metadata.lap_index)) {
            lap.result.retire(Reason::RanOn);
        }
    }

    let mut finishes: HashMap<TrackId, f64> = HashMap::new();
    for lap in laps.iter().filter(|lap| lap.result.is_valid()) {
        if let Some([earliest, _]) = lap.metadata.ending.stopped_between {
            let finish = finishes.entry(stage(&lap.metadata)).or_insert(earliest);
            *finish = finish.max(earliest);
        }
    }
    for lap in laps.iter_mut().filter(|lap| is_open(lap)) {
        if let Some([_, latest]) = lap.metadata.ending.stopped_between
            && finishes.get(&stage(&lap.metadata)).is_some_and(|finish| finish - latest > WELL_SHORT)
        {
            lap.result.retire(Reason::StoppedShort);
        }
    }
}

/// Whether a lap stands as finished, and nobody has said whether it counts.
fn is_open(lap: &Lap) -> bool {
    let is_ruled = lap.rulings.iter().any(|ruling| matches!(ruling.decision, Decision::Allow | Decision::Strike));
    lap.result.verdict.is_finished() && !is_ruled
}

fn place_in_recording(lap: &Metadata, index: i64) -> (String, String, i64) {
    (lap.driver.clone(), lap.recording.clone(), index)
}

/// Metres can be compared only along the same waypoints, which give the same gates.
fn stage(lap: &Metadata) -> TrackId {
    lap.gates.iter().fold(Ingredients::new("stage"), |id, gate| id.place(Some(gate.place))).into()
}
