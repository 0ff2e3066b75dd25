//! Which laps were driven on the same track, in the same direction and with the same sectors.

use std::sync::Arc;

use super::infer::Outline;
use super::{Lap, Metadata};
use crate::place::turn_between;
use crate::track::Gate;

/// Gates further apart than this many metres give other sector times.
const SAME_GATE: f32 = 0.05;
/// A game's start, or the first row after a line, is only roughly at a gate.
const ROUGHLY: f32 = 40.0;

/// Sorts laps into one group for each track and sector layout, in the order in which they first appear.
pub fn by_track(laps: impl IntoIterator<Item = Lap>) -> Vec<Vec<Lap>> {
    let mut groups = Vec::new();
    // Finished laps found the groups, since only they show all of a track's sectors.
    let (finished, others): (Vec<_>, Vec<_>) =
        laps.into_iter().enumerate().partition(|(_, lap)| lap.metadata.completed);
    for (order, lap) in finished.into_iter().chain(others) {
        let found = groups.iter_mut().rev().position(|(layout, _): &mut (Layout, Vec<_>)| layout.admits(&lap));
        match found.map(|from_end| groups.len() - 1 - from_end) {
            Some(index) => groups[index].1.push((order, lap)),
            None => groups.push((Layout::of(&lap), vec![(order, lap)])),
        }
    }
    groups.iter_mut().for_each(|(_, laps)| laps.sort_by_key(|(order, _)| *order));
    groups.sort_by_key(|(_, laps)| laps[0].0);
    groups.into_iter().map(|(_, laps)| laps.into_iter().map(|(_, lap)| lap).collect()).collect()
}

/// A group's track, as its first lap shows it.
pub struct Layout {
    lap: Lap,
    /// From the rows of a lap whose metadata has no gates, once they are needed.
    seen_gates: Option<Arc<[Gate]>>,
}

impl Layout {
    pub fn of(lap: &Lap) -> Self {
        Self { lap: lap.clone(), seen_gates: None }
    }

    pub fn admits(&mut self, lap: &Lap) -> bool {
        let (ours, theirs) = (&self.lap.metadata, &lap.metadata);
        if is_gated(ours) && is_gated(theirs) {
            let agree = |(a, b): (&Gate, &Gate)| {
                is_within(a, b, SAME_GATE) && a.heading.zip(b.heading).is_some_and(|(a, b)| turn_between(a, b) < 0.5)
            };
            let same_gates = ours.gates == theirs.gates || ours.gates.iter().zip(theirs.gates.iter()).all(agree);
            // Layouts of one kart track share their gates, and differ in length.
            let same_length =
                ours.track_length.zip(theirs.track_length).is_none_or(|(a, b)| (a / b - 1.0).abs() < 0.03);
            return ours.track_kind == theirs.track_kind
                && ours.gates.len() == theirs.gates.len()
                && same_gates
                && same_length;
        }

        let fits =
            |whole: &Metadata, part: &Metadata| !part.completed && part.sectors_time.len() < whole.sectors_time.len();
        let same_sectors =
            ours.sectors_time.len() == theirs.sectors_time.len() || fits(ours, theirs) || fits(theirs, ours);
        let is_nameless = ours.track_name.is_empty() || theirs.track_name.is_empty();
        if !same_sectors || (!is_nameless && ours.track_name != theirs.track_name) {
            return false;
        }
        let (ours, theirs) = match is_nameless {
            true => (self.seen_gates.get_or_insert_with(|| gates_or_seen(&self.lap)).clone(), gates_or_seen(lap)),
            false => (ours.gates.clone(), theirs.gates.clone()),
        };
        ours.iter().zip(theirs.iter()).all(|(a, b)| is_within(a, b, ROUGHLY))
    }
}

/// Whether the lap's own gates say exactly how it was timed.
pub fn is_gated(metadata: &Metadata) -> bool {
    metadata.is_ours() && !metadata.clocked && !metadata.gates.is_empty()
}

fn is_within(a: &Gate, b: &Gate, metres: f32) -> bool {
    a.place.distance(b.place).is_some_and(|apart| apart <= metres)
}

fn gates_or_seen(lap: &Lap) -> Arc<[Gate]> {
    if !lap.metadata.gates.is_empty() || lap.metadata.is_ours() {
        return lap.metadata.gates.clone();
    }
    lap.rows().and_then(|mut rows| Outline::of(&mut rows)).map(|outline| outline.gates().into()).unwrap_or_default()
}
