//! Shares a whole day out among its tracks.

use std::ops::Range;

use super::path::{Path, Point};
use crate::Track;

/// A car that takes more seconds than this for a metre has stopped.
const STOPPED: f32 = 0.5;

/// A part of a log, which runs until the next begins.
pub struct Stretch {
    /// The number of its first reading.
    pub first: u64,
    pub track: Track,
}

/// The readings of a lap, and which of the tracks it was driven on.
pub struct Claim {
    pub readings: Range<u64>,
    pub track: usize,
}

/// The first stretch begins with the log. Each other begins where the car rested longest between two tracks' laps.
pub fn stretches(path: &Path, mut claims: Vec<Claim>, tracks: &[Track]) -> Vec<Stretch> {
    claims.sort_by_key(|claim| claim.readings.start);
    let first = claims.first().map(|claim| Stretch { first: 0, track: tracks[claim.track].clone() });
    let changes = claims.array_windows().filter(|[before, after]| before.track != after.track);
    let begin = |[before, after]: &[Claim; 2]| {
        let rest = longest_rest(path, before.readings.end..after.readings.start);
        Stretch { first: rest.unwrap_or(before.readings.end + 1), track: tracks[after.track].clone() }
    };
    first.into_iter().chain(changes.map(begin)).collect()
}

/// The reading that ends the longest break or the stillest moment among some.
fn longest_rest(path: &Path, readings: Range<u64>) -> Option<u64> {
    let index = |reading: u64| path.points.partition_point(|point| point.reading < reading);
    let stillness = |[from, to]: &[Point; 2]| {
        let seconds = (to.fix.time - from.fix.time).secs_f64().abs() as f32;
        let metres = to.along - from.along;
        (seconds / metres.max(0.1), to.reading)
    };
    let steps = path.points.get(index(readings.start)..index(readings.end))?.array_windows();
    let (stillest, reading) = steps.map(stillness).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (stillest > STOPPED).then_some(reading)
}
