//! Distance driven, summed in integers so that a day's running loses nothing.

use crate::lap::PER_METRE;
use crate::{Duration, Vector};

/// Below this many metres a second, a receiver is reporting noise.
const STANDING_SPEED: f32 = 0.5;
/// Without a speed, distance is measured in chords of this many metres, which jitter does not reach.
const CHORD_METRES: f32 = 10.0;
/// Over more seconds than this, the speeds at the ends say little about the way between.
const LONGEST_INTEGRAL: f32 = 10.0;
/// A reported speed holds for this many seconds, since it may come less often than samples do.
const SPEED_LIFETIME: f32 = 3.0;

#[derive(Clone, Debug)]
pub(super) struct Odometer {
    total: i64,
    basis: Basis,
}

/// What the distance is measured from at present.
#[derive(Clone, Copy, Debug)]
enum Basis {
    None,
    /// The last reported speed, which holds for a while, and the seconds since.
    Speed {
        speed: f32,
        age: f32,
    },
    /// Where the running chord began, and how much of it is in the total already.
    Chord {
        anchor: Vector,
        counted: f32,
    },
}

impl Odometer {
    pub const ZERO: Self = Self { total: 0, basis: Basis::None };

    pub fn total(&self) -> i64 {
        self.total
    }

    /// The reported speed while it is fresh, and exactly 0 at a standstill.
    pub fn speed(&self) -> Option<f32> {
        if let Basis::Speed { speed, .. } = self.basis { Some(speed) } else { None }
    }

    /// Moves on by a step of the clock, given the [`true_speed`] at its end if one was reported.
    pub fn advance(&mut self, step: Duration, reported: Option<f32>) {
        let seconds = step.step_secs();
        let speed_before = self.speed();
        if let Some(speed) = reported
            && seconds <= LONGEST_INTEGRAL
        {
            self.basis = Basis::Speed { speed, age: 0.0 };
        } else if let Basis::Speed { age, .. } = &mut self.basis {
            *age += seconds;
            if *age > SPEED_LIFETIME {
                self.basis = Basis::None;
            }
        }
        if let Some(speed) = self.speed() {
            let mean_speed = 0.5 * (speed_before.unwrap_or(speed) + speed);
            self.add(mean_speed * seconds);
        }
    }

    /// Measures the way to a position, unless a reported speed does that already.
    pub fn drive_to(&mut self, position: Vector) {
        let Basis::Chord { anchor, counted } = self.basis else { return self.jump_to(position) };
        let length = (position - anchor).length();
        // Jitter back towards the anchor takes nothing off.
        let chord = if length > counted { length } else { counted };
        self.add(chord - counted);
        if chord < CHORD_METRES {
            self.basis = Basis::Chord { anchor, counted: chord };
        } else {
            self.jump_to(position);
        }
    }

    /// Measures on from a position, without counting the way to it.
    pub fn jump_to(&mut self, position: Vector) {
        if self.speed().is_none() {
            self.basis = Basis::Chord { anchor: position, counted: 0.0 };
        }
    }

    fn add(&mut self, metres: f32) {
        self.total = self.total.wrapping_add(from_metres(metres));
    }
}

/// A reported speed without its sign or its noise at a standstill.
pub(super) fn true_speed(reported: f32) -> Option<f32> {
    if !reported.is_finite() {
        None
    } else if reported.abs() < STANDING_SPEED {
        Some(0.0)
    } else {
        Some(reported.abs())
    }
}

/// A distance of up to 21 km in the odometer's units.
pub(super) fn from_metres(metres: f32) -> i64 {
    ((metres * PER_METRE as f32 + 0.5_f32.copysign(metres)) as i32).into()
}
