//! The two usual ways to align laps, to measure lapgate's against.

use super::driving::{position_at, read};
use super::receivers::Fixes;

/// The projection looks these seconds to either side of where it expects the other lap, so no hairpin misleads it.
const WINDOW: f64 = 1.5;

/// A lap as its receiver and the start line gave it.
pub struct Seen<'a> {
    pub fixes: &'a Fixes,
    pub start: f64,
    pub time: f64,
}

/// The gap at some times of the first lap, from the nearest point on the other's path.
pub fn by_projection(first: &Seen, other: &Seen, times: &[f64]) -> Vec<f64> {
    let Fixes { times: stamps, positions, .. } = other.fixes;
    let mut gaps = Vec::new();
    for time in times {
        let station = position_at(&first.fixes.times, &first.fixes.positions, first.start + time);
        let expected = other.start + time + gaps.last().unwrap_or(&0.0);
        let [from, to] = [-WINDOW, WINDOW].map(|side| stamps.partition_point(|&stamp| stamp < expected + side));
        let foot = |next: usize| {
            let step = positions[next] - positions[next - 1];
            let reach = station - positions[next - 1];
            let share = (reach.dot(step) / step.dot(step)).clamp(0.0, 1.0);
            ((reach - step * share).length(), stamps[next - 1] + f64::from(share) * (stamps[next] - stamps[next - 1]))
        };
        let (_, stamp) = (from..=to).map(foot).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        gaps.push(stamp - other.start - time);
    }
    gaps
}

/// The same from the integral of the speed, with both laps stretched to one length.
pub fn by_distance(first: &Seen, other: &Seen, times: &[f64]) -> Vec<f64> {
    let [ours, theirs] = [first, other].map(shares);
    let gap = |time: &f64| {
        let share = read(&first.fixes.times, &ours, first.start + time);
        read(&theirs, &other.fixes.times, share) - other.start - time
    };
    times.iter().map(gap).collect()
}

/// How much of the lap's distance lies behind each fix.
fn shares(lap: &Seen) -> Vec<f64> {
    let Fixes { times, speeds, .. } = lap.fixes;
    let mut driven = vec![0.0];
    for next in 1..times.len() {
        driven.push(driven[next - 1] + (times[next] - times[next - 1]) * (speeds[next] + speeds[next - 1]) / 2.0);
    }
    let [start, finish] = [lap.start, lap.start + lap.time].map(|time| read(times, &driven, time));
    driven.iter().map(|metres| (metres - start) / (finish - start)).collect()
}
