//! A directed line across the track, and the moment at which a car crosses it.

use crate::{Fix, Instant, Vector};

/// A start, sector or finish line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gate {
    centre: Vector,
    /// The direction of travel over half the width, so that the gate's ends lie at ±1.
    axis: Vector,
}

/// A passage over a gate's line, between its ends or beyond them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Crossing {
    pub time: Instant,
    pub forward: bool,
    /// How far to the right of the middle, with the ends at ±1.
    sideways: f32,
}

impl Crossing {
    pub fn is_within_gate(&self) -> bool {
        self.sideways.abs() <= 1.0
    }
}

impl Gate {
    /// A line that has no place: a [`Signal`](crate::Signal) says when it is passed.
    pub const SIGNALLED: Self = Self { centre: Vector::ZERO, axis: Vector::ZERO };

    /// A gate `width` metres wide, passed on `heading`: degrees clockwise from north, or from +Z towards +X.
    pub const fn new(centre: Vector, heading: f32, width: f32) -> Self {
        let Vector { x, z } = Vector::towards(heading);
        Self { centre, axis: Vector::new(x * (2.0 / width), z * (2.0 / width)) }
    }

    /// Whether this is [`Gate::SIGNALLED`].
    #[inline(never)] // One copy saves a small logger's flash.
    pub fn is_signalled(&self) -> bool {
        self.axis == Vector::ZERO
    }

    /// The middle of the line.
    pub fn centre(&self) -> Vector {
        self.centre
    }

    /// The square of the distance from a position to the nearest point of the line.
    #[inline(never)] // One copy saves a small logger's flash.
    pub fn distance_squared(&self, position: Vector) -> f32 {
        let offset = position - self.centre;
        let beyond_end = self.axis.cross(offset).abs() - 1.0;
        let beyond_end = if beyond_end > 0.0 { beyond_end } else { 0.0 };
        Vector::new(beyond_end, self.axis.dot(offset)).length_squared() / self.axis.length_squared()
    }

    /// When the path between two fixes goes through the gate in its direction, if it does.
    pub fn passed(&self, from: &Fix, to: &Fix) -> Option<Instant> {
        let crossing = self.crossing(from, to)?;
        (crossing.forward && crossing.is_within_gate()).then_some(crossing.time)
    }

    /// The metres by which a crossing lies to the right of the middle.
    pub(crate) fn aside(&self, crossing: &Crossing) -> f32 {
        crossing.sideways / self.axis.length()
    }

    /// Half the side of the largest square around a position that the line, drawn on for ever, stays out of.
    /// It is NaN for a line that has no place.
    pub(crate) fn room_around(&self, position: Vector) -> f32 {
        self.ahead(position).abs() / (self.axis.x.abs() + self.axis.z.abs())
    }

    /// How far past the line a position is, in half widths.
    fn ahead(&self, position: Vector) -> f32 {
        self.axis.dot(position - self.centre)
    }

    pub(crate) fn crossing(&self, from: &Fix, to: &Fix) -> Option<Crossing> {
        let before = self.ahead(from.position);
        let after = self.ahead(to.position);
        if (before < 0.0) == (after < 0.0) { None } else { Some(self.interpolate(from, to, before, after)) }
    }

    fn interpolate(&self, from: &Fix, to: &Fix, before: f32, after: f32) -> Crossing {
        let span = to.time - from.time;
        let chord = to.position - from.position;
        let rise = after - before;
        let mut share = -before / rise;
        let mut bulge = Vector::ZERO;

        if let (Some(first), Some(last)) = (from.velocity, to.velocity) {
            // A cubic Hermite curve is the chord plus u(1-u)((1-u)·lead - u·trail).
            let lead = first * span.step_secs() - chord;
            let trail = last * span.step_secs() - chord;
            let a = self.axis.dot(lead) / rise;
            let b = self.axis.dot(trail) / rise;
            // Outside these slopes the curve doubles back, and the velocities are not to be trusted.
            if (-1.0..=2.0).contains(&a) && (-1.0..=2.0).contains(&b) {
                share = solve_hermite(share, a, b);
                bulge = (lead * (1.0 - share) - trail * share) * (share * (1.0 - share));
            }
        }

        let sideways = self.axis.cross(from.position - self.centre + chord * share + bulge);
        Crossing { time: from.time + span.share(share), forward: before < 0.0, sideways }
    }
}

/// Finds where the rising curve `u + u(1-u)((1-u)a - ub)` reaches `target`, by Newton's method kept in a bracket.
fn solve_hermite(target: f32, a: f32, b: f32) -> f32 {
    /// A microsecond in a step of a second, and about all that an `f32` holds.
    const TOLERANCE: f32 = 1e-6;
    /// Bounds the work where the curve is nearly flat.
    const MOST_ROUNDS: u32 = 12;

    let linear = 1.0 + a;
    let square = -2.0 * a - b;
    let cube = a + b;
    let mut low = 0.0;
    let mut high = 1.0;
    let mut u = target;
    for _ in 0..MOST_ROUNDS {
        let error = ((cube * u + square) * u + linear) * u - target;
        if error.abs() < TOLERANCE {
            break;
        }
        if error < 0.0 {
            low = u;
        } else {
            high = u;
        }
        let next = u - error / ((3.0 * cube * u + 2.0 * square) * u + linear);
        u = if next > low && next < high { next } else { 0.5 * (low + high) };
    }
    u
}
