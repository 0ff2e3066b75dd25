//! Reads a car's motion off a row of channels that have lapgate's own names.

use lapgate_core::{Duration, Instant, Vector};

use super::quality::QualityColumns;
use crate::model::channel::metres_per_second;
use crate::model::row::PlaceColumns;
use crate::model::{Channel, Place, Reading, Role};

/// Without a speed to go by, a position that has not changed for this long is a car at rest.
const AT_REST: Duration = Duration::from_secs(2);
/// This many steps in a row must show that a speed is not in its unit.
const PROOF: u32 = 5;
/// A speed in m/s that is read as km/h claims a way 3.6 times too short. This is that ratio squared, roughly.
const KMH_FOR_MPS_SQUARED: std::ops::Range<f64> = 11.0..15.0;

pub struct Motion {
    places: PlaceColumns,
    qualities: QualityColumns,
    /// The column, and the metres a second in one of its unit.
    speed: Option<(usize, f64)>,
    heading: Option<usize>,
    velocity: Option<(usize, usize)>,
    last_fix: Option<(Instant, Place)>,
    steps_too_long: u32,
}

impl Motion {
    pub fn among(channels: &[Channel]) -> Self {
        let find = |role: Role| role.among(channels);
        let has_unit = |&(x, _): &(usize, usize)| metres_per_second(channels[x].unit()) == Some(1.0);
        Self {
            places: PlaceColumns::among(channels),
            qualities: QualityColumns::among(channels),
            speed: find(Role::Speed).and_then(|speed| Some((speed, metres_per_second(channels[speed].unit())?))),
            heading: find(Role::Heading).filter(|&heading| channels[heading].unit() != "rad"),
            velocity: find(Role::VelocityX).zip(find(Role::VelocityZ)).filter(has_unit),
            last_fix: None,
            steps_too_long: 0,
        }
    }

    /// `is_fix` is the source's word on whether the row's position is a new one, where it has a way to say.
    #[inline]
    pub fn reading<'a>(&mut self, time: Instant, values: &'a [f64], is_fix: Option<bool>) -> Reading<'a> {
        let speed = self.speed.map(|(column, unit)| values[column] * unit).filter(|speed| speed.is_finite());
        let place =
            self.places.place(values).filter(|&place| is_fix.unwrap_or_else(|| self.is_new(time, place, speed)));
        let velocity = match (place, self.velocity, self.heading.zip(speed)) {
            (Some(_), Some((x, z)), _) => Some(Vector::new(values[x] as f32, values[z] as f32)),
            (Some(Place::Globe(_)), _, Some((heading, speed))) => {
                Some(Vector::towards(values[heading] as f32) * speed as f32)
            }
            _ => None,
        };
        if let Some(place) = place {
            self.check_speed_unit(time, place, speed);
            self.last_fix = Some((time, place));
        }
        let quality = self.qualities.quality(values);
        Reading { place, quality, speed: speed.map(|speed| speed as f32), velocity, ..Reading::new(time, values) }
    }

    /// Loggers repeat the last position on rows between fixes, but a car at rest repeats it too.
    #[inline]
    fn is_new(&self, time: Instant, place: Place, speed: Option<f64>) -> bool {
        let Some((since, _)) = self.last_fix.filter(|(_, last)| *last == place) else { return true };
        speed.map_or(time - since >= AT_REST, |speed| speed.abs() < 1.0)
    }

    /// PERRINN's earliest laps hold m/s under the unit km/h. A simulator's positions are exact enough to show it.
    #[inline]
    fn check_speed_unit(&mut self, time: Instant, place: Place, speed: Option<f64>) {
        if let (Some((since, Place::Plane { x: x0, z: z0 })), Place::Plane { x, z }, Some(speed @ 1.0..)) =
            (self.last_fix, place, speed)
        {
            let claimed = speed * (time - since).secs_f64();
            let ratio_squared = ((x - x0).powi(2) + (z - z0).powi(2)) / (claimed * claimed);
            self.steps_too_long =
                if KMH_FOR_MPS_SQUARED.contains(&ratio_squared) { self.steps_too_long + 1 } else { 0 };
            if self.steps_too_long == PROOF {
                self.speed = self.speed.map(|(column, _)| (column, 1.0));
            }
        }
    }
}
