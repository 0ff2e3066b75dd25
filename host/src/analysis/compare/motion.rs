//! A lap's accelerations from its course alone, for the many loggers that measure none.

use lapgate_core::Vector;

use super::align::Match;
use super::course::Course;
use super::trace::Trace;
use crate::model::Role;
use crate::model::place::turn_to_the_right;
use crate::model::smooth::{deviation, mean};
use crate::model::unit::GRAVITY;

/// No logger's channel has these names, which say wherever they show that the values are not measured.
const LATERAL: &str = "Derived lateral g";
pub const LONGITUDINAL: &str = "Derived longitudinal g";
/// The way is compared over these seconds before and after a place: less shows a receiver's noise, and more blurs a
/// braking point.
const REACH_SECONDS: f64 = 0.4;
/// A shorter chord, in metres, has no direction to speak of.
const LEAST_REACH: f64 = 2.0;
/// Turns come from the positions, so beyond these metres of noise they are taken over a longer reach, which holds the
/// error steady.
const QUIET: f64 = 0.5;
/// With more metres of noise, the result would be several g wrong, and nothing is derived.
const MOST_NOISE: f64 = 5.0;
/// A sensor that correlates less with the course shows its mounting and the vibration, and not the driving.
const LEAST_CORRELATION: f64 = 0.5;

/// In g at each station, and NaN off the shared road. Empty where the positions are too poor.
#[derive(Default)]
pub struct Motion {
    /// Positive where the car gains speed.
    pub longitudinal: Vec<f32>,
    /// Positive in a right turn. Empty where the lap has no positions.
    lateral: Vec<f32>,
}

impl Motion {
    pub fn of(course: &Course, found: &Match) -> Self {
        if course.noise > MOST_NOISE {
            return Self::default();
        }
        let turn_seconds = REACH_SECONDS * (course.noise / QUIET).max(1.0).sqrt();
        let in_g = |seconds: f64, acceleration: &dyn Fn([f64; 3]) -> f64| {
            let value = |(&metres, &is_on): (&f64, &bool)| {
                if is_on { (acceleration(around(course, metres, seconds)) / GRAVITY) as f32 } else { f32::NAN }
            };
            found.metres.iter().zip(&found.is_on_road).map(value).collect()
        };
        let times = |metres: [f64; 3]| metres.map(|at| course.time_at(at));
        let across = |metres: [f64; 3]| across(metres, times(metres), metres.map(|at| course.position_at(at)));
        Self {
            longitudinal: in_g(REACH_SECONDS, &|metres| along(metres, times(metres))),
            lateral: if course.has_positions() { in_g(turn_seconds, &across) } else { Vec::new() },
        }
    }

    /// Whether a sensor's values are at odds with the course. Either side may be the positive one.
    fn contradicts(&self, role: Role, values: &[f32]) -> bool {
        match role {
            Role::LateralG => correlation(&self.lateral, values).abs() < LEAST_CORRELATION,
            _ => correlation(&self.longitudinal, values) < LEAST_CORRELATION,
        }
    }

    /// Each with its name and unit, in hundredths, which is all that they are good for.
    pub fn channels(&self) -> impl Iterator<Item = (String, String, Vec<f32>)> {
        let both = [(LATERAL, &self.lateral), (LONGITUDINAL, &self.longitudinal)];
        both.into_iter().filter(|(_, values)| !values.is_empty()).map(|(name, values)| {
            (name.into(), "g".into(), values.iter().map(|value| (value * 100.0).round() / 100.0).collect())
        })
    }
}

/// The g-g plot's channels: the measured ones where every lap has sound ones, and otherwise the derived ones for all.
pub fn plotted(traces: &[Trace]) -> Option<[String; 2]> {
    let measured = |role: Role| {
        let (channel, _) = traces[0].with_role(role)?;
        let is_sound = |trace: &Trace| {
            let own = trace.channels.iter().find(|(own, _)| own.is_like(channel));
            trace.with_role(role).and(own).is_some_and(|(_, values)| !trace.motion.contradicts(role, values))
        };
        traces.iter().all(is_sound).then(|| channel.name().to_owned())
    };
    let can_derive = traces.iter().any(|trace| !trace.motion.lateral.is_empty());
    let measured = measured(Role::LateralG).zip(measured(Role::LongitudinalG)).map(Into::into);
    measured.or_else(|| can_derive.then(|| [LATERAL.into(), LONGITUDINAL.into()]))
}

/// Over the stations where both are known. NaN where there are none.
fn correlation(ours: &[f32], theirs: &[f32]) -> f64 {
    let pairs = ours.iter().zip(theirs).map(|(&a, &b)| (f64::from(a), f64::from(b)));
    let (ours, theirs): (Vec<_>, Vec<_>) = pairs.filter(|(a, b)| (a + b).is_finite()).unzip();
    let products: Vec<_> = ours.iter().zip(&theirs).map(|(a, b)| a * b).collect();
    (mean(&products) - mean(&ours) * mean(&theirs)) / (deviation(&ours) * deviation(&theirs))
}

/// Three evenly spaced distances around a place, kept within the lap since beyond it the car goes straight on.
fn around(course: &Course, metres: f64, seconds: f64) -> [f64; 3] {
    let reach = (seconds * course.speed_at(metres)).max(LEAST_REACH).min(course.length() / 2.0);
    let middle = metres.max(reach).min(course.length() - reach);
    [middle - reach, middle, middle + reach]
}

/// The change of speed, in m/s².
fn along(metres: [f64; 3], times: [f64; 3]) -> f64 {
    let [before, after] = [0, 1].map(|at| (metres[at + 1] - metres[at]) / (times[at + 1] - times[at]));
    2.0 * (after - before) / (times[2] - times[0])
}

/// The speed times the rate of turn, in m/s².
fn across(metres: [f64; 3], times: [f64; 3], positions: [Vector; 3]) -> f64 {
    let turn = turn_to_the_right(positions[1] - positions[0], positions[2] - positions[1]);
    let seconds = times[2] - times[0];
    let speed = (metres[2] - metres[0]) / seconds;
    2.0 * speed * turn / seconds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_braking_gives_its_deceleration() {
        let times = [0.0, 0.35, 0.8];
        let metres = times.map(|time| 40.0 * time - 6.0 * time * time);
        assert!((along(metres, times) + 12.0).abs() < 1e-9);
    }

    #[test]
    fn a_sensor_is_contradicted_only_by_a_course_that_it_does_not_follow() {
        let wave = vec![1.0, 0.0, -1.0, 0.0, f32::NAN];
        let motion = Motion { longitudinal: wave.clone(), lateral: wave };
        let opposed = [-9.0, 0.0, 9.0, 1.0, 5.0];
        assert!(!motion.contradicts(Role::LateralG, &opposed));
        assert!(motion.contradicts(Role::LongitudinalG, &opposed));
        assert!(motion.contradicts(Role::LateralG, &[0.0, 1.0, 0.0, -1.0, 0.0]));
        assert!(!Motion::default().contradicts(Role::LongitudinalG, &opposed));
    }

    #[test]
    fn a_circle_gives_the_speed_squared_over_the_radius_and_right_is_positive() {
        let metres = [0.0, 8.0, 16.0];
        for side in [1.0, -1.0] {
            // Northwards at 20 m/s, around a centre 50 m to the east or the west.
            let position = |angle: f32| Vector::new(side * 50.0 * (1.0 - angle.cos()), 50.0 * angle.sin());
            let positions = metres.map(|at| position(at as f32 / 50.0));
            let found = across(metres, metres.map(|at| at / 20.0), positions);
            assert!((found - f64::from(side) * 8.0).abs() < 1e-3, "{found}");
        }
    }
}
