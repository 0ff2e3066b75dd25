//! The line that a circuit's laps agree on, so that no one lap's errors decide where a gate goes.

use std::ops::Range;

use lapgate_core::Vector;

use super::path::{Path, SURROUNDINGS};
use crate::model::Polyline;
use crate::model::polyline::Station;
use crate::model::shape::{self, Shape};
use crate::model::smooth::{Ends, median};

/// This many laps, from all over the log, are enough to agree.
const MOST_LAPS: usize = 15;
/// The most typical lap is found by comparing this many places.
const PROBES: usize = 32;
/// Two laps reach one place at shares of their lengths that differ by less than this.
const SLACK: f32 = 0.02;

pub fn shape(path: &Path, laps: &[Range<usize>], ends: Ends) -> Option<Shape> {
    let chosen = laps.iter().step_by(laps.len().div_ceil(MOST_LAPS).max(1));
    // The point after a lap closes it.
    let lines: Vec<_> = chosen.map(|lap| path.line(lap.start..path.points.len().min(lap.end + 1))).collect();
    let typical = most_typical(&lines)?;
    let agreed = |station: Station| {
        let share = station.along / typical.length();
        let aside = median(lines.iter().filter_map(|line| aside(line, share, station)));
        station.position + station.right() * aside.unwrap_or(0.0)
    };
    let mut line: Vec<Vector> = shape::stations(typical)?.into_iter().map(agreed).collect();
    if ends == Ends::Joined {
        line.push(line[0]);
    }
    Shape::of(&line.into_iter().collect(), ends)
}

fn most_typical(lines: &[Polyline]) -> Option<&Polyline> {
    let probe = |line: &Polyline, index: usize| line.at(line.length() * index as f32 / PROBES as f32);
    let apart = |a: &Polyline, b: &Polyline| -> f32 {
        let pairs = (0..PROBES).filter_map(|index| probe(a, index).zip(probe(b, index)));
        pairs.map(|(a, b)| (a.position - b.position).length()).sum()
    };
    let oddness = lines.iter().map(|line| (lines.iter().map(|other| apart(line, other)).sum::<f32>(), line));
    oddness.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, line)| line)
}

/// How far to the right of a station a lap passes, about `share` of its way along.
fn aside(line: &Polyline, share: f32, station: Station) -> Option<f32> {
    let expected = share * line.length();
    let reach = SURROUNDINGS / 2.0 + SLACK * line.length();
    let is_same_way = |step: Vector| step.dot(station.direction) > 0.0;
    let foot = line.nearest_between(station.position, expected - reach..expected + reach, is_same_way)?;
    Some(station.right().dot(foot.position - station.position))
}
