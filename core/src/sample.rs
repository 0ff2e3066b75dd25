//! What a source tells the timer.

use crate::{Duration, Instant, Vector};

/// A measured position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fix {
    /// When the car was there. A receiver's fix is often older than the sample that carries it.
    pub time: Instant,
    /// Metres from a point on the track, such as its first gate. NaN is no position.
    pub position: Vector,
    /// Metres a second. With it, crossings are interpolated along a curve and not a chord.
    pub velocity: Option<Vector>,
}

/// One step of a source. Channel values travel beside it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    /// When the step was taken.
    pub time: Instant,
    /// The source's own step number. Without one, FRAME counts samples.
    pub frame: Option<i64>,
    /// A new position, where this step has one.
    pub fix: Option<Fix>,
    /// Metres a second, where this step has a reading.
    pub speed: Option<f32>,
}

impl Sample {
    /// A step with neither position nor speed.
    pub const fn at(time: Instant) -> Self {
        Self { time, frame: None, fix: None, speed: None }
    }

    /// Adds a position that was measured at the sample's own time.
    #[must_use]
    pub const fn with_position(self, position: Vector) -> Self {
        self.with_fix(Fix { time: self.time, position, velocity: None })
    }

    /// Adds a fix.
    #[must_use]
    pub const fn with_fix(self, fix: Fix) -> Self {
        Self { fix: Some(fix), ..self }
    }

    /// Adds a speed in metres a second.
    #[must_use]
    pub const fn with_speed(self, speed: f32) -> Self {
        Self { speed: Some(speed), ..self }
    }
}

/// Word from outside the path: an infrared beacon, a game's stage clock, a steward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Signal {
    /// The start line. On a circuit it also ends the running lap.
    Start,
    /// The next sector line that has no gate.
    Split,
    /// That sector line went by at a time that nobody saw.
    MissedSplit,
    /// The finish line, which on a circuit is the start line.
    Finish,
    /// The running lap is given up.
    Restart,
    /// The lap's clock stops, and samples are ignored, until [`Signal::Resume`].
    Pause,
    /// The lap's clock runs again.
    Resume,
    /// Adds time to the lap. The car may be put back on the road in the next step.
    Penalty(Duration),
    /// The running lap and sector do not count.
    Invalidate,
    /// The running lap does not count, nor does any of its sectors so far.
    Void,
}
