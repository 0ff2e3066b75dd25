//! Finds the laps of a circuit in a path, before there is any gate.

use std::ops::Range;

use lapgate_core::track::DEFAULT_MIN_LAP;

use super::path::{Pass, Path, Point};
use crate::model::smooth::median;
use crate::model::track::DEFAULT_WIDTH;

/// Lines are tried at this many places along the path.
const SITES: usize = 160;
/// Its multiples spread the sites evenly round a lap of any length.
const GOLDEN_RATIO: f32 = 0.618_034;
/// Laps whose lengths differ by less than this share are laps of one circuit.
const REGULAR: f32 = 0.06;
const SHORTEST_CIRCUIT: f32 = 100.0;
/// A receiver that stands still wanders more slowly than these metres a second.
const SLOWEST_LAP: f32 = 1.5;
/// A line that the car passes twice a lap explains less than this share of what the best line does.
const FAIR_COVER: f32 = 0.7;
/// One loop that is less than this share of a drive is a block that the car went round.
const LEAST_SHARE_OF_ONE_LOOP: f32 = 0.3;

/// A stretch of the path from one pass of a line to the next.
#[derive(Clone, Debug)]
pub struct Loop {
    pub points: Range<usize>,
    pub metres: f32,
}

/// The laps of the circuit that most of a path was driven on.
pub fn find(path: &Path) -> Vec<Loop> {
    let at_site = |site: usize| {
        let along = path.points.first()?.along + (site as f32 * GOLDEN_RATIO).fract() * path.length();
        let index = path.points.partition_point(|point| point.along < along).min(path.points.len().checked_sub(1)?);
        let mut passes = path.passes(path.points[index].fix.position, path.direction(index)?);
        let half = DEFAULT_WIDTH as f32 / 2.0;
        let middle =
            median(passes.iter().filter(|pass| pass.forward && pass.aside.abs() < half).map(|pass| pass.aside))?;
        passes.retain(|pass| pass.forward && (pass.aside - middle).abs() < half);
        Some(regular(&passes))
    };
    let mut choices: Vec<_> = (0..SITES).filter_map(at_site).collect();
    let cover = |laps: &[Loop]| laps.iter().map(|lap| lap.metres).sum::<f32>();
    let best_cover = choices.iter().map(|laps| cover(laps)).fold(0.0, f32::max);
    choices.retain(|laps| cover(laps) > FAIR_COVER * best_cover);

    let mut laps = choices.into_iter().max_by_key(Vec::len).unwrap_or_default();
    laps.retain(|lap| is_driven(&path.points[lap.points.clone()]));
    if laps.len() == 1 && cover(&laps) < LEAST_SHARE_OF_ONE_LOOP * path.length() { Vec::new() } else { laps }
}

/// The loops between a line's passes that have the usual length.
pub fn regular(passes: &[Pass]) -> Vec<Loop> {
    let between = |[from, to]: &[Pass; 2]| Loop { points: from.index + 1..to.index + 1, metres: to.along - from.along };
    let takes_long = |[from, to]: &&[Pass; 2]| (to.time - from.time).micros().abs() >= DEFAULT_MIN_LAP.micros();
    let mut laps: Vec<_> = passes.array_windows().filter(takes_long).map(between).collect();
    laps.retain(|lap| lap.metres >= SHORTEST_CIRCUIT);
    let usual = usual_length(laps.iter().map(|lap| lap.metres)).unwrap_or(0.0);
    laps.retain(|lap| is_regular(lap.metres, usual));
    laps
}

pub fn is_regular(metres: f32, usual: f32) -> bool {
    (metres / usual - 1.0).abs() < REGULAR
}

/// The middle one of the largest group of like lengths. Two layouts have two groups, and nothing between them.
pub fn usual_length(lengths: impl IntoIterator<Item = f32>) -> Option<f32> {
    let mut lengths: Vec<_> = lengths.into_iter().collect();
    lengths.sort_unstable_by(f32::total_cmp);
    let group = |&shortest: &f32| {
        let first = lengths.partition_point(|&length| length < shortest);
        first..lengths.partition_point(|&length| length <= shortest * (1.0 + REGULAR))
    };
    // Of two groups as large, the longer may be laps that missed the line.
    let largest = lengths.iter().rev().map(group).max_by_key(Range::len)?;
    median(lengths[largest].iter().copied())
}

/// Whether a car drove a loop. A parked receiver's jitter turns back at every step, and its drift is slow.
fn is_driven(points: &[Point]) -> bool {
    let Some((first, last)) = points.first().zip(points.last()) else { return false };
    let agreement = |[a, b, c]: &[Point; 3]| (b.fix.position - a.fix.position).dot(c.fix.position - b.fix.position);
    let onward = points.array_windows().filter(|steps| agreement(steps) > 0.0).count();
    let seconds = |[from, to]: &[Point; 2]| (to.fix.time - from.fix.time).secs_f64().clamp(0.0, 10.0) as f32;
    let is_brisk = last.along - first.along > SLOWEST_LAP * points.array_windows().map(seconds).sum::<f32>();
    is_brisk && 3 * onward > 2 * points.len() && points[1..].iter().all(|point| !point.follows_gap)
}
