//! Rows that were timed before, as readings to be timed again.

use lapgate_core::Instant;
use lapgate_core::csv::Fixed;

use crate::Result;
use crate::model::{Channel, Reading};
use crate::source::motion::Motion;
use crate::source::{Boundary, Hint, Item, Output};

/// Turns rows into readings, and their laps and sectors into hints at the gates.
pub struct Player {
    motion: Motion,
    last: Option<Fixed>,
}

impl Player {
    pub fn new(channels: &[Channel]) -> Self {
        Self { motion: Motion::among(channels), last: None }
    }

    #[inline]
    pub fn row(&mut self, fixed: &Fixed, values: &[f64], out: &mut dyn Output) -> Result<()> {
        let time = Instant::default() + fixed.total_time;
        let last = self.last.replace(*fixed);
        if fixed.lap > 0 && last.is_none_or(|last| last.lap != fixed.lap) {
            out.take(Item::Hint(Hint::Passed(Boundary::Start, time - fixed.time)))?;
        } else if last.is_some_and(|last| fixed.sector > last.sector) {
            out.take(Item::Hint(Hint::Passed(Boundary::Split(fixed.sector.to_string()), time)))?;
        }
        out.take(Item::Reading(&Reading { frame: Some(fixed.frame), ..self.motion.reading(time, values, None) }))
    }
}
