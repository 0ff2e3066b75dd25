//! One even clock from a source's, which may repeat, step, wrap, restart or break off.

use super::{Flow, Phase, Timer};
use crate::{Duration, Fix, Instant};

/// A clock that goes back by up to this has delivered stale data. One that goes back further may have restarted.
pub(super) const LONGEST_STEP_BACK: Duration = Duration::from_secs(3);
/// A longer silence is a break between two recordings.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// How a sample's time stands to the timer's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ClockStep {
    Forward,
    /// The time repeats, or goes back a little.
    Stale,
    /// The time has leapt, and later samples must show why.
    Doubted,
    /// The sample is the first of a recording.
    NewRecording,
}

#[derive(Clone, Debug)]
pub(super) struct Clock {
    /// The timer's clock less the source's.
    pub shift: Duration,
    /// When the recording began. No stale sample is older.
    pub began: Instant,
    /// The first of the samples that have leapt away from the clock, while `is_in_doubt`.
    doubted: Instant,
    is_in_doubt: bool,
    /// Whether the last fix showed a step.
    has_stepped: bool,
}

impl Clock {
    pub const fn beginning_at(began: Instant) -> Self {
        Self { shift: Duration::ZERO, began, doubted: began, is_in_doubt: false, has_stepped: false }
    }

    /// For how long samples have kept away from the clock, with this one.
    #[inline(never)] // One copy saves a small logger's flash.
    fn doubt(&mut self, time: Instant) -> Duration {
        if !self.is_in_doubt || time < self.doubted {
            self.is_in_doubt = true;
            self.doubted = time;
        }
        time - self.doubted
    }
}

impl<const N: usize> Timer<N> {
    /// Takes a sample's time and its fix, both on the source's clock, and mends the shift if that has stepped.
    pub(super) fn judge_clock(&mut self, source_time: Instant, fix: Option<&Fix>) -> ClockStep {
        if self.lap.phase == Phase::Idle {
            return ClockStep::NewRecording;
        }
        if let Some(fix) = fix {
            self.follow_motion(source_time, fix);
        }
        let time = source_time + self.clock.shift;
        let step = time - self.now;
        if step < Duration::ZERO {
            self.path.distrust_clock();
        }

        // Only a fix can explain a leap, so samples without one wait for it.
        let patience = if fix.is_none() && self.is_motion_a_clock() { self.path.patience(self.now) } else { None };
        if step < Duration::ZERO - LONGEST_STEP_BACK {
            // One such sample may be an old one, sent again.
            let may_be_stale = time > self.clock.began || patience.is_some();
            let is_waiting = may_be_stale && self.clock.doubt(time) <= patience.unwrap_or_default();
            return if is_waiting { ClockStep::Doubted } else { ClockStep::NewRecording };
        }
        if step <= Duration::ZERO {
            return ClockStep::Stale;
        }
        if patience.is_some_and(|patience| step > patience && self.clock.doubt(time) <= patience) {
            return ClockStep::Doubted;
        }
        self.clock.is_in_doubt = false;
        if self.is_after_break(time) { ClockStep::NewRecording } else { ClockStep::Forward }
    }

    pub(super) fn is_after_break(&self, time: Instant) -> bool {
        time - self.now > LONGEST_SILENCE && self.is_motion_a_clock()
    }

    /// A game's clock is the result, and a pause or a penalty parts the clock from the motion.
    #[inline(never)] // One copy saves a small logger's flash.
    fn is_motion_a_clock(&self) -> bool {
        self.flow == Flow::Running && !self.track.is_clocked()
    }

    fn follow_motion(&mut self, source_time: Instant, fix: &Fix) {
        let has_stepped = core::mem::take(&mut self.clock.has_stepped);
        let Some(true_time) = self.path.time_by_motion(fix, self.clock.shift, has_stepped) else { return };
        let Some(last) = self.path.last() else { return };
        let shift = true_time - fix.time;
        // Where the fixes have a clock of their own, its steps are not the samples'.
        let step = source_time + shift - self.now;
        let longest_step = true_time - last.time + self.path.usual_step();
        if step > Duration::ZERO && step <= longest_step && self.is_motion_a_clock() {
            self.clock.shift = shift;
            self.clock.has_stepped = true;
        }
    }
}
