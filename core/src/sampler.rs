//! Which samples become rows.

use crate::Duration;
use crate::decimal::divide;

/// One tick, in microseconds times millihertz.
const TICK: u32 = 1_000_000_000;

/// Keeps the first sample at or after each tick of a grid that starts at the first sample and never drifts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    millihertz: u32,
    /// How far the grid has turned since its last tick.
    phase: u32,
}

impl Sampler {
    /// Keeps every sample.
    pub const EVERY_SAMPLE: Self = Self::millihertz(0);

    /// Keeps this many samples a second.
    pub const fn hertz(hertz: u32) -> Self {
        Self::millihertz(hertz.saturating_mul(1000))
    }

    /// Keeps this many samples in a thousand seconds. 0 keeps them all.
    pub const fn millihertz(millihertz: u32) -> Self {
        // The grid runs a hair early, since a 60 Hz source's times are rounded down as often as up.
        Self { millihertz, phase: TICK.saturating_add(millihertz) }
    }

    /// Whether to keep a sample that comes `step` after the one before.
    pub fn keeps(&mut self, step: Duration) -> bool {
        let micros = u32::try_from(step.micros()).unwrap_or(u32::MAX);
        let phase = u64::from(self.phase) + u64::from(micros) * u64::from(self.millihertz);
        let (ticks, remainder) = divide(phase, TICK.ilog10() as u8);
        self.phase = remainder;
        ticks > 0 || self.millihertz == 0
    }

    pub(crate) fn restart(&mut self) {
        *self = Self::millihertz(self.millihertz);
    }
}
