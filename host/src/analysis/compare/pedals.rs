//! Where each lap is on the brake and on the throttle: by the pedal where every lap has it, and otherwise, for all laps
//! alike, by the change of speed.

use std::ops::Range;

use serde::Serialize;

use super::trace::Trace;
use crate::model::Role;

/// A pedal is in use beyond these shares of its range in the lap.
const BRAKING: f32 = 0.2;
const THROTTLE: f32 = 0.5;
/// Fewer seconds of throttle are a blip for a downshift.
const BLIP_SECONDS: f64 = 0.4;
/// Beyond this share of the first lap's hardest deceleration, a car is braking and not just coasting.
const SLOWING: f32 = 0.35;
/// That deceleration is the one that only this share of the stations exceed, so that one bad fix does not set it.
const HARDER: f64 = 0.02;
/// Beyond this many g, a car gains speed.
const GAINING: f32 = 0.05;
/// A change of fewer km/h may be the receiver's noise.
const LEAST_CHANGE: f64 = 3.0;

/// Whether a pedal is in use at each station. `None` off the shared road.
type Pressed = Vec<Option<bool>>;

/// Which points come from the change of speed.
#[derive(Debug, Serialize)]
pub struct Derived {
    pub braking: bool,
    pub throttle: bool,
}

impl Derived {
    pub fn among(traces: &[Trace]) -> Self {
        let can_derive = traces.iter().all(|trace| !trace.motion.longitudinal.is_empty());
        let is_derived = |role: Role| can_derive && traces.iter().any(|trace| trace.with_role(role).is_none());
        Self { braking: is_derived(Role::Brake), throttle: is_derived(Role::Throttle) }
    }
}

/// The brake and the throttle of each lap.
pub fn pressed(traces: &[Trace]) -> Vec<[Pressed; 2]> {
    let derived = Derived::among(traces);
    let limit = SLOWING * hardest_deceleration(&traces[0].motion.longitudinal);
    let both = |trace: &Trace| {
        let [mut brake, mut throttle] = by_speed(&trace.motion.longitudinal, &trace.speeds, limit);
        if !derived.braking {
            brake = by_pedal(trace, Role::Brake, BRAKING);
        }
        if !derived.throttle {
            throttle = by_pedal(trace, Role::Throttle, THROTTLE);
            release(&mut throttle, |stretch| trace.times[stretch.end - 1] - trace.times[stretch.start] < BLIP_SECONDS);
        }
        [brake, throttle]
    };
    traces.iter().map(both).collect()
}

/// The first station among some at which a pedal goes down.
pub fn onset(pressed: &[Option<bool>], from: usize, to: usize) -> Option<usize> {
    (from.max(1)..=to).find(|&station| pressed.get(station - 1..=station) == Some(&[Some(false), Some(true)]))
}

/// The same for the brake, which may have gone down before the corner's part of the lap begins.
pub fn braking_point(brake: &[Option<bool>], from: usize, to: usize) -> Option<usize> {
    let held = brake.get(..=from)?.iter().rev().take_while(|&&is_pressed| is_pressed == Some(true)).count();
    onset(brake, from, to).or_else(|| onset(brake, from - held.min(from), from))
}

fn by_pedal(trace: &Trace, role: Role, share: f32) -> Pressed {
    let Some((_, values)) = trace.with_role(role) else { return Vec::new() };
    let least = values.iter().copied().fold(f32::INFINITY, f32::min);
    let most = values.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    judged(values, |value| value > least + share * (most - least))
}

/// The brake and the throttle, where `limit` is the deceleration in g at which braking begins.
fn by_speed(accelerations: &[f32], speeds: &[f64], limit: f32) -> [Pressed; 2] {
    let is_noise = |stretch: &Range<usize>| (speeds[stretch.end - 1] - speeds[stretch.start]).abs() < LEAST_CHANGE;
    let mut brake = judged(accelerations, |value| value < -limit);
    let mut throttle = judged(accelerations, |value| value > GAINING);
    release(&mut brake, is_noise);
    release(&mut throttle, is_noise);
    // A gear change or a fast bend halts the gain without a lift, so only braking ends the throttle.
    for station in 1..throttle.len() {
        if throttle[station - 1] == Some(true) && brake[station] == Some(false) {
            throttle[station] = Some(true);
        }
    }
    [brake, throttle]
}

fn hardest_deceleration(accelerations: &[f32]) -> f32 {
    let mut sorted: Vec<_> = accelerations.iter().copied().filter(|value| value.is_finite()).collect();
    sorted.sort_by(f32::total_cmp);
    sorted.get((HARDER * sorted.len() as f64) as usize).map_or(0.0, |value| (-value).max(0.0))
}

fn judged(values: &[f32], is_pressed: impl Fn(f32) -> bool) -> Pressed {
    values.iter().map(|&value| value.is_finite().then(|| is_pressed(value))).collect()
}

/// Takes back each press whose stations are too slight to count.
fn release(pressed: &mut [Option<bool>], is_slight: impl Fn(&Range<usize>) -> bool) {
    let mut start = 0;
    for stretch in pressed.chunk_by_mut(|a, b| a == b) {
        let stations = start..start + stretch.len();
        if stretch[0] == Some(true) && is_slight(&stations) {
            stretch.fill(Some(false));
        }
        start = stations.end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The onsets of braking and of throttle, with ten stations at each acceleration and 1 km/h a station for each g.
    fn onsets(phases: &[f32]) -> [Vec<usize>; 2] {
        let accelerations: Vec<_> = phases.iter().flat_map(|&value| [value; 10]).collect();
        let mut speeds = vec![100.0];
        for value in &accelerations {
            speeds.push(speeds[speeds.len() - 1] + if value.is_nan() { 0.0 } else { f64::from(*value) });
        }
        by_speed(&accelerations, &speeds, 0.3)
            .map(|pressed| (1..pressed.len()).filter_map(|station| onset(&pressed, station, station)).collect())
    }

    #[test]
    fn coasting_is_not_braking_and_a_gear_change_is_no_return_to_throttle() {
        assert_eq!(onsets(&[0.5, -0.2, -1.0, 0.0, 0.5, -0.1, 0.5]), [[20], [40]]);
    }

    #[test]
    fn a_ripple_in_the_speed_is_neither() {
        assert_eq!(onsets(&[0.0, -0.31, 0.2, -1.0, 0.2, 0.0, 0.5]), [[30], [60]]);
    }

    #[test]
    fn braking_that_is_under_way_where_a_corner_begins_is_followed_back() {
        let brake = [false, true, false, true, true, true, false, false, true].map(Some);
        assert_eq!(braking_point(&brake, 5, 7), Some(3));
        assert_eq!(braking_point(&brake, 5, 8), Some(8));
        assert_eq!(braking_point(&brake, 6, 7), None);
    }

    #[test]
    fn joining_the_shared_road_is_no_onset() {
        assert_eq!(onsets(&[f32::NAN, -1.0, 0.5, f32::NAN, 0.5]), [vec![], vec![20]]);
    }
}
