//! Says why a recording has no finished lap.

use lapgate_core::Vector;

use crate::model::Gate;
use crate::model::place::heading_of;
use crate::model::polyline::Foot;

/// A step of fewer metres has no direction worth telling.
const LEAST_STEP: f32 = 1.0;

/// How near the moving car has come to the start gate, whose middle is the origin, and in which direction it went there.
#[derive(Default)]
pub struct Approach {
    last: Option<Vector>,
    /// The square of the distance, and the step.
    nearest: Option<(f32, Vector)>,
}

impl Approach {
    #[inline]
    pub fn watch(&mut self, position: Vector) {
        let last = *self.last.get_or_insert(position);
        if (position - last).length_squared() > LEAST_STEP * LEAST_STEP {
            let squared = Foot::of(Vector::ZERO, last, position).distance_squared;
            if self.nearest.is_none_or(|(nearest, _)| squared <= nearest) {
                self.nearest = Some((squared, position - last));
            }
            self.last = Some(position);
        }
    }

    pub fn explain(&self, start: &Gate, has_started: bool) {
        match self.nearest {
            _ if has_started => {
                log::warn!("no lap was finished: the car crossed the start line, but never the finish after it");
            }
            Some((squared, direction)) => log::warn!(
                "no lap was found: the car came within {:.0} m of the start gate, on heading {:.0}. \
                 The gate is {} m wide, on heading {:.0}",
                squared.sqrt(),
                heading_of(direction),
                (start.width * 10.0).round() / 10.0,
                start.heading.unwrap_or_default()
            ),
            None => log::warn!("no lap was found: no moving car was recorded"),
        }
    }
}
