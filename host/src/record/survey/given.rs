//! Completes a track file from the path: the headings that it leaves out, and the order of its gates.

use lapgate_core::Kind;

use super::path::{Pass, Path};
use crate::Track;

/// Whether a track that was given needs a look at the path. A live source does not wait for the order alone.
pub fn has_doubts(given: &Track, is_live: bool) -> bool {
    let may_be_out_of_order = given.kind == Kind::Circuit && given.gates.len() > 2;
    given.gates.iter().any(|gate| gate.heading.is_none()) || (may_be_out_of_order && !is_live)
}

/// A track with all its headings and its gates in driving order, once a whole lap has shown them.
pub fn completed(path: &Path, track: Track, is_final: bool) -> Option<Track> {
    let track = with_headings(path, track, is_final)?;
    // The way out of the pits may pass a gate in any direction, but a whole lap does not.
    let has_valid_lap = |track: &Track| !path.trial(track).is_empty();
    if has_valid_lap(&track) {
        return Some(track);
    }
    in_driving_order(path, &track).filter(has_valid_lap).or(is_final.then_some(track))
}

/// Waits until the car has passed each gate that has no heading. One that it never passes may face any way.
fn with_headings(path: &Path, mut track: Track, is_final: bool) -> Option<Track> {
    for gate in track.gates.iter_mut().filter(|gate| gate.heading.is_none()) {
        let centre = path.position(gate.place);
        let is_passed = centre.is_some_and(|centre| f64::from(path.nearest(centre)) < gate.width / 2.0);
        if !is_passed && !is_final {
            return None;
        }
        gate.heading = Some(centre.and_then(|centre| path.heading_at(centre)).unwrap_or(0.0));
    }
    Some(track)
}

/// A circuit whose start line was moved past another gate has them out of order.
fn in_driving_order(path: &Path, track: &Track) -> Option<Track> {
    let (start, others) = track.gates.split_first()?;
    let passes: Vec<_> = others.iter().map(|gate| path.passes_of(gate)).collect();
    let order_in = |[began, ended]: &[Pass; 2]| {
        let is_within = |along: &f32| began.along < *along && *along < ended.along;
        let mut met = Vec::new();
        for (gate, passes) in others.iter().zip(&passes) {
            met.push((passes.iter().map(|pass| pass.along).find(is_within)?, *gate));
        }
        met.sort_by(|a, b| a.0.total_cmp(&b.0));
        Some([*start].into_iter().chain(met.into_iter().map(|(_, gate)| gate)).collect())
    };
    let laps = if track.kind == Kind::Circuit { path.passes_of(start) } else { Vec::new() };
    Some(Track { gates: laps.array_windows().find_map(order_in)?, ..track.clone() })
}
