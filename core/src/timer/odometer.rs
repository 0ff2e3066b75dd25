//! Distance driven, summed in integers so that a day's running loses nothing.

use super::path::PATIENCE;
use crate::lap::PER_METRE;
use crate::{Duration, Vector};

/// Below this many metres a second, a receiver is reporting noise.
const STANDING: f32 = 0.5;
/// Without a speed, distance is measured in chords of this many metres, which jitter does not reach.
const CHORD: f32 = 10.0;
/// Over more seconds than this, the speeds at the ends say little about the way between.
const LONGEST_INTEGRAL: f32 = 10.0;

#[derive(Clone, Debug)]
pub(super) struct Odometer {
    total: i64,
    basis: Basis,
}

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

    #[inline]
    pub fn advance(&mut self, step: Duration, reported: Option<f32>) {
        let (seconds, before) = (step.step_secs(), self.speed());
        self.basis = match (reported.filter(|_| seconds <= LONGEST_INTEGRAL).and_then(true_speed), self.basis) {
            (Some(speed), _) => Basis::Speed { speed, age: 0.0 },
            (None, Basis::Speed { age, .. }) if age + seconds > PATIENCE.step_secs() => Basis::None,
            (None, Basis::Speed { speed, age }) => Basis::Speed { speed, age: age + seconds },
            (None, basis) => basis,
        };
        if let Some(now) = self.speed() {
            self.add(0.5 * (before.unwrap_or(now) + now) * seconds);
        }
    }

    #[inline]
    pub fn visit(&mut self, position: Vector, jumped: bool) {
        self.basis = match self.basis {
            Basis::Speed { .. } => return,
            Basis::Chord { anchor, counted } if !jumped => {
                let chord = Some((position - anchor).length()).filter(|&chord| chord > counted).unwrap_or(counted);
                self.add(chord - counted);
                if chord < CHORD {
                    Basis::Chord { anchor, counted: chord }
                } else {
                    Basis::Chord { anchor: position, counted: 0.0 }
                }
            }
            _ => Basis::Chord { anchor: position, counted: 0.0 },
        };
    }

    fn add(&mut self, metres: f32) {
        self.total = self.total.wrapping_add(parts(metres));
    }
}

/// A reported speed without its sign or its noise at a standstill.
pub(super) fn true_speed(reported: f32) -> Option<f32> {
    reported.is_finite().then(|| if reported.abs() < STANDING { 0.0 } else { reported.abs() })
}

/// A distance of up to 21 km in the odometer's units.
pub(super) fn parts(metres: f32) -> i64 {
    ((metres * PER_METRE as f32 + 0.5_f32.copysign(metres)) as i32).into()
}
