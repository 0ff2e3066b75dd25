//! Rows that were timed before, as readings to be timed again.

use lapgate_core::csv::Fixed;
use lapgate_core::{Duration, Instant};

use crate::Result;
use crate::model::{Channel, Reading};
use crate::source::motion::Motion;
use crate::source::{Boundary, Hint, Item, Output};

/// Turns rows into readings, and their laps and sectors into hints at the gates.
pub struct Player {
    motion: Motion,
    last: Option<Fixed>,
    channels: Vec<Channel>,
    /// When the first recording began, and how much later the one that is being played.
    origin: Option<Instant>,
    delay: Duration,
    /// The frames of the recordings before.
    frames: i64,
}

impl Player {
    pub fn new(channels: &[Channel]) -> Self {
        Self {
            motion: Motion::among(channels),
            last: None,
            channels: channels.into(),
            origin: None,
            delay: Duration::ZERO,
            frames: 0,
        }
    }

    /// Lets a logger's next recording go on from this one, if it has the same channels. A new track begins one.
    pub fn goes_on_with(&mut self, channels: &[Channel]) -> bool {
        self.frames += self.last.take().map_or(0, |last| last.frame + 1);
        self.channels == channels
    }

    /// Hears when the recording began, and gives the instant that the readings' times count from.
    pub fn began(&mut self, recording: Instant) -> Instant {
        let origin = *self.origin.get_or_insert(recording);
        self.delay = recording - origin;
        origin
    }

    #[inline]
    pub fn row(&mut self, fixed: &Fixed, values: &[f64], out: &mut dyn Output) -> Result<()> {
        let time = Instant::default() + self.delay + fixed.total_time;
        let last = self.last.replace(*fixed);
        if fixed.lap > 0 && last.is_none_or(|last| last.lap != fixed.lap) {
            out.take(Item::Hint(Hint::Passed(Boundary::Start, time - fixed.time)))?;
        } else if last.is_some_and(|last| fixed.sector > last.sector) {
            out.take(Item::Hint(Hint::Passed(Boundary::Split(fixed.sector.to_string()), time)))?;
        }
        out.take(Item::Reading(&Reading {
            frame: Some(self.frames + fixed.frame),
            ..self.motion.reading(time, values, None)
        }))
    }
}
