//! Follows a car along a reference lap.

use super::trace::{Knot, PER_METRE, Point, Trace};
use crate::{Duration, Vector};

/// The search goes this many centimetres beyond the way that the car has moved since it was last found.
/// Being local, it is not fooled where the track passes near itself.
const SEARCH_MARGIN: f32 = 1000.0;
/// Further than this many centimetres from the reference, the car is in the pits or off the road, and has no gap.
const OFF_TRACK: f32 = 1500.0;

/// A place on a reference lap. A new one stands at the start.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    /// The step that the car was last found on, and the point before it.
    found: Option<(usize, Point)>,
    last_position: Option<Vector>,
    /// Centimetres driven since it was last found.
    driven: f32,
}

impl Cursor {
    /// A cursor at the start.
    pub const fn new() -> Self {
        Self { found: None, last_position: None, driven: 0.0 }
    }

    /// The reference's lap time where the car now is, or `None` while the car is away from it.
    pub fn follow<B>(&mut self, reference: &Trace<B>, position: Vector) -> Option<Duration>
    where
        B: AsRef<[Knot]> + AsMut<[Knot]>,
    {
        let (first, knots) = reference.knots()?;
        let moved = self.last_position.replace(position).map_or(Vector::ZERO, |last| position - last);
        self.driven += PER_METRE * city_length(moved);

        let (index, point) = self.nearest_step(knots, self.found.unwrap_or((0, first)), position)?;
        let (index, point, share) = settle(knots, index, point, position);
        self.found = Some((index, point));
        self.driven = 0.0;
        let into_step = (share * knots.get(index)?.millis() * 1000.0) as i32;
        Some(Duration::from_millis(point.millis.into()) + Duration::from_micros(into_step.into()))
    }

    fn nearest_step(
        &self,
        knots: &[Knot],
        (from, mut point): (usize, Point),
        position: Vector,
    ) -> Option<(usize, Point)> {
        let mut nearest = None;
        let mut least = OFF_TRACK * OFF_TRACK;
        let mut window = 2.0 * self.driven + SEARCH_MARGIN;
        for (index, &knot) in knots.iter().enumerate().skip(from) {
            let step = knot.step();
            let offset = point.to(position);
            let share = (step.dot(offset) / step.length_squared().max(1.0)).clamp(0.0, 1.0);
            let squared = (offset - step * share).length_squared();
            if squared < least {
                nearest = Some((index, point));
                least = squared;
            }
            if index > from {
                window -= city_length(step);
            }
            if window < 0.0 {
                break;
            }
            point = point.moved(knot, 1);
        }
        nearest
    }
}

/// Within a factor of 1.42 of the length, without a square root.
fn city_length(vector: Vector) -> f32 {
    vector.x.abs() + vector.z.abs()
}

/// Walks to the step whose two square-on lines enclose the position, and gives the share of the way between them.
///
/// The lines turn smoothly from knot to knot, so the time runs on evenly for a car that is off the reference's line.
fn settle(knots: &[Knot], mut index: usize, mut point: Point, position: Vector) -> (usize, Point, f32) {
    let past = |index: usize, point: Point| direction(knots, index).dot(point.to(position));
    let mut before = past(index, point);
    while before < 0.0
        && let Some(&knot) = knots.get(index.wrapping_sub(1))
    {
        index -= 1;
        point = point.moved(knot, -1);
        before = past(index, point);
    }
    loop {
        let next = point.moved(knots.get(index).copied().unwrap_or_default(), 1);
        let after = past(index + 1, next);
        if after < 0.0 || index + 1 >= knots.len() {
            // Both distances are measured along the step. Across a turn of over 90° only the step itself is a guide.
            let step = knots.get(index).map_or(Vector::ZERO, |knot| knot.step());
            let entry = direction(knots, index).dot(step);
            let exit = direction(knots, index + 1).dot(step);
            let behind = before * exit;
            let ahead = -after * entry;
            let plain = || step.dot(point.to(position)) / step.length_squared().max(1.0);
            let is_smooth = entry > 0.0 && exit > 0.0 && behind + ahead > 0.0;
            return (index, point, if is_smooth { behind / (behind + ahead) } else { plain() });
        }
        index += 1;
        point = next;
        before = after;
    }
}

/// The path's direction at the point before step `index`: that of the circle through it and its neighbours.
fn direction(knots: &[Knot], index: usize) -> Vector {
    let step = |index: usize| knots.get(index).map_or(Vector::ZERO, |knot| knot.step());
    let weighted = |step: Vector| step * (1.0 / step.length_squared().max(1.0));
    weighted(step(index.wrapping_sub(1))) + weighted(step(index))
}
