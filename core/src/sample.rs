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

/// What a receiver says of its own fix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Quality {
    /// It is measured, or the source does not say.
    #[default]
    Good,
    /// It comes from too few satellites, or from badly placed ones.
    Poor,
    /// It is the receiver's guess.
    Estimated,
}

impl Quality {
    /// Three satellites give a position only at a height that is assumed.
    const FEWEST_SATELLITES: u32 = 4;
    /// Past this dilution a fix is tens of metres off.
    const WORST_HDOP: f32 = 10.0;
    /// In metres: about what that dilution makes of a receiver's usual error.
    const WORST_ACCURACY: f32 = 25.0;

    /// By the number of satellites and the horizontal dilution of precision, as far as they are known.
    /// Many loggers write 0 satellites for "not known".
    pub fn of(satellites: Option<u32>, hdop: Option<f32>) -> Self {
        let has_too_few = satellites.is_some_and(|count| (1..Self::FEWEST_SATELLITES).contains(&count));
        if has_too_few || hdop.is_some_and(|hdop| hdop > Self::WORST_HDOP) { Self::Poor } else { Self::Good }
    }

    /// By the receiver's own estimate of its horizontal error, in metres.
    pub fn of_accuracy(metres: f32) -> Self {
        if metres > Self::WORST_ACCURACY { Self::Poor } else { Self::Good }
    }

    /// This one, or the other where this one is good.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if self == Self::Good { other } else { self }
    }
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
    /// How good that position is. Only a good one times a line.
    pub quality: Quality,
    /// Metres a second, where this step has a reading.
    pub speed: Option<f32>,
}

impl Sample {
    /// A step with neither position nor speed.
    pub const fn at(time: Instant) -> Self {
        Self { time, frame: None, fix: None, quality: Quality::Good, speed: None }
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

    /// Says how good its fix is.
    #[must_use]
    pub const fn with_quality(self, quality: Quality) -> Self {
        Self { quality, ..self }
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
