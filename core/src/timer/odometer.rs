//! Distance driven, summed in integers so that a day's running loses nothing.

use crate::float::{half, is_smaller, round};
use crate::lap::PER_METRE;
use crate::{Duration, Vector};

/// Below this many metres a second, a receiver is reporting noise.
const STANDING_SPEED: f32 = 0.5;
/// The path is measured in chords of this many metres, which jitter does not reach.
const CHORD_METRES: f32 = 10.0;
/// Over a longer step, the speeds at the ends say little about the way between.
const LONGEST_INTEGRAL: Duration = Duration::from_secs(10);
/// A reported speed holds for this many seconds, since it may come less often than samples do.
const SPEED_LIFETIME: f32 = 3.0;

#[derive(Clone, Debug)]
pub(super) struct Odometer {
    total: i64,
    /// By the positions alone, without the running chord.
    path_total: i64,
    /// The last reported speed, which holds for a while, and the seconds since.
    speed: Option<f32>,
    speed_age: f32,
    /// Where the running chord began, and how much of it is counted already.
    anchor: Vector,
    counted: f32,
}

impl Odometer {
    pub const ZERO: Self =
        Self { total: 0, path_total: 0, speed: None, speed_age: 0.0, anchor: Vector::ZERO, counted: 0.0 };

    /// The next position must be [jumped to](Self::jump_to).
    pub fn clear(&mut self) {
        self.total = 0;
        self.path_total = 0;
        self.counted = 0.0;
        self.speed = None;
    }

    pub fn total(&self) -> i64 {
        self.total
    }

    pub fn path_total(&self) -> i64 {
        self.path_total.wrapping_add(from_metres(self.counted))
    }

    /// The reported speed while it is fresh, and exactly 0 at a standstill.
    pub fn speed(&self) -> Option<f32> {
        self.speed
    }

    /// Moves on by a step of the clock, which is so many `seconds`, given the [`true_speed`] at its end if one was reported.
    pub fn advance(&mut self, step: Duration, seconds: f32, reported: Option<f32>) {
        let speed_before = self.speed();
        if reported.is_some() && step <= LONGEST_INTEGRAL {
            self.speed = reported;
            self.speed_age = 0.0;
        } else {
            self.speed_age += seconds;
            if self.speed_age > SPEED_LIFETIME {
                self.speed = None;
            }
        }
        if let Some(speed) = self.speed() {
            let mean_speed = half(speed_before.unwrap_or(speed) + speed);
            self.total = self.total.wrapping_add(from_metres(mean_speed * seconds));
        }
    }

    /// Gives the metres that a position adds to the path. They are the distance unless a speed is reported.
    pub fn drive_to(&mut self, position: Vector) -> f32 {
        let length = (position - self.anchor).length();
        // Jitter back towards the anchor takes nothing off.
        let metres = if is_smaller(self.counted, length) { length - self.counted } else { 0.0 };
        self.counted += metres;
        if !is_smaller(self.counted, CHORD_METRES) {
            self.jump_to(position);
        }
        if self.speed.is_none() {
            self.total = self.total.wrapping_add(from_metres(metres));
        }
        metres
    }

    /// Measures on from a position, without counting the way to it.
    pub fn jump_to(&mut self, position: Vector) {
        self.path_total = self.path_total();
        self.anchor = position;
        self.counted = 0.0;
    }
}

/// A reported speed without its sign or its noise at a standstill.
pub(super) fn true_speed(reported: f32) -> Option<f32> {
    if !reported.is_finite() {
        None
    } else if is_smaller(reported, STANDING_SPEED) {
        Some(0.0)
    } else {
        Some(reported.abs())
    }
}

/// A distance of up to 21 km in the odometer's units.
#[inline(never)] // One copy saves a small logger's flash.
pub(super) fn from_metres(metres: f32) -> i64 {
    round(metres * PER_METRE as f32).into()
}

/// A distance in the odometer's units as metres, to about a centimetre.
pub(super) fn to_metres(distance: i64) -> f32 {
    /// Without these bits a lap fits 32, and a small logger has no code to turn 64 into a float.
    const DROPPED_BITS: u32 = 10;
    const METRES_PER_COUNT: f32 = (1 << DROPPED_BITS) as f32 / PER_METRE as f32;

    (distance >> DROPPED_BITS) as i32 as f32 * METRES_PER_COUNT
}
