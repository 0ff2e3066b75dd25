//! A line of straight steps on the ground, and the places along it.

use std::ops::Range;

use lapgate_core::Vector;

/// A step shorter than this many metres has no direction.
const LEAST_STEP: f32 = 1e-3;

/// Where a position lies beside one step.
#[derive(Clone, Copy, Debug)]
pub struct Foot {
    /// 0 at the step's beginning and 1 at its end, and beyond those where the position is.
    pub share: f32,
    /// The square of the metres to the nearest point of the step.
    pub distance_squared: f32,
}

impl Foot {
    #[inline]
    pub fn of(position: Vector, from: Vector, to: Vector) -> Self {
        let step = to - from;
        let offset = position - from;
        let share = step.dot(offset) / step.length_squared().max(LEAST_STEP * LEAST_STEP);
        Self { share, distance_squared: (offset - step * share.clamp(0.0, 1.0)).length_squared() }
    }
}

/// A place on a polyline.
#[derive(Clone, Copy, Debug)]
pub struct Station {
    /// Metres from the line's beginning.
    pub along: f32,
    pub position: Vector,
    /// A unit vector.
    pub direction: Vector,
}

impl Station {
    /// A unit vector across the line.
    pub fn right(&self) -> Vector {
        Vector::new(self.direction.z, -self.direction.x)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polyline {
    points: Vec<Vector>,
    along: Vec<f32>,
}

impl Polyline {
    /// Adds a point if it lies at least `spacing` metres from the last, and says whether it did.
    pub fn push(&mut self, point: Vector, spacing: f32) -> bool {
        let step = self.points.last().map(|&last| (point - last).length());
        let is_new = point.is_finite() && step.is_none_or(|step| step >= spacing.max(LEAST_STEP));
        if is_new {
            self.along.push(self.length() + step.unwrap_or(0.0));
            self.points.push(point);
        }
        is_new
    }

    pub fn points(&self) -> &[Vector] {
        &self.points
    }

    pub fn length(&self) -> f32 {
        self.along.last().copied().unwrap_or(0.0)
    }

    /// The place this many metres along. Beyond its ends the line runs straight on.
    pub fn at(&self, along: f32) -> Option<Station> {
        let last_step = self.points.len().checked_sub(2)?;
        let step = self.along.partition_point(|&start| start <= along).saturating_sub(1).min(last_step);
        Some(self.station(step, along - self.along[step]))
    }

    /// The place that is nearest to a position.
    #[cfg(feature = "relay")]
    pub fn nearest(&self, position: Vector) -> Option<Station> {
        self.nearest_where(position, |_| true)
    }

    /// The same among the steps that pass a test.
    pub fn nearest_where(&self, position: Vector, admits: impl Fn(Vector) -> bool) -> Option<Station> {
        self.nearest_between(position, 0.0..self.length(), admits)
    }

    /// The same among the steps that lie so many metres along.
    pub fn nearest_between(
        &self,
        position: Vector,
        along: Range<f32>,
        admits: impl Fn(Vector) -> bool,
    ) -> Option<Station> {
        let first = self.along.partition_point(|&start| start <= along.start).saturating_sub(1);
        let end = self.points.len().min(self.along.partition_point(|&start| start < along.end) + 1);
        let steps =
            (first..).zip(self.points.get(first..end)?.array_windows()).filter(|(_, [from, to])| admits(*to - *from));
        let feet = steps.map(|(step, &[from, to])| (step, Foot::of(position, from, to)));
        let (step, foot) = feet.min_by(|a, b| a.1.distance_squared.total_cmp(&b.1.distance_squared))?;
        let length = self.along[step + 1] - self.along[step];
        Some(self.station(step, foot.share.clamp(0.0, 1.0) * length))
    }

    fn station(&self, step: usize, metres: f32) -> Station {
        let chord = self.points[step + 1] - self.points[step];
        let direction = chord * (1.0 / chord.length());
        Station { along: self.along[step] + metres, position: self.points[step] + direction * metres, direction }
    }
}

impl FromIterator<Vector> for Polyline {
    fn from_iter<I: IntoIterator<Item = Vector>>(points: I) -> Self {
        let mut line = Self::default();
        for point in points {
            line.push(point, 0.0);
        }
        line
    }
}
