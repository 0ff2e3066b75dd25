//! Holds each fix against the car's motion: spikes are dropped, and holes and jumps are named.

mod reckoning;

use super::clock::LONGEST_STEP_BACK;
use crate::float::{self, is_smaller};
use crate::{Duration, Fix, Instant, Vector};

/// A step of up to this many microseconds is no hole.
const LONGEST_STEP: u32 = 3_000_000;
/// Nor is one of up to this many usual steps, so that a slow receiver is not all holes.
const MOST_USUAL_STEPS: u32 = 3;
/// A fast receiver has a hole sooner: after this many microseconds, if they are more than so many usual steps.
/// It is a little more than the 1.5 s by which a host runs a path on, where a log is cut at the line.
const LONGEST_FAST_STEP: u32 = 1_600_000;
const MOST_FAST_STEPS: u32 = 10;
/// Fixes that are not good come where the sky is hidden, and the good ones beside them are hardly better. So with
/// them, a hole begins after this many microseconds.
const LONGEST_STEP_PAST_POOR_FIXES: u32 = 1_000_000;
/// A jump of fewer metres could be real.
const PLAUSIBLE_METRES: f32 = 50.0;
/// Metres a second. Real logs have short steps that are faster, which is why [`PLAUSIBLE_METRES`] is added.
const TOP_SPEED: f32 = 150.0;
/// Noise puts a fix up to this many metres from where the car was heading.
const NOISE: f32 = 3.0;
/// Metres a second squared: the hardest that a car brakes or turns for long.
const GRIP: f32 = 12.0;
/// Metres a second squared that a car may be thought to gain all through a hole.
const ACCELERATION: f32 = 4.0;
/// A fix this many times further off than noise and grip explain is a lurch. Real logs have bursts of 12 m.
const LURCH: f32 = 5.0;
/// The velocity is smoothed over this many seconds, since positions and time stamps both jitter.
const SMOOTHING: f32 = 0.4;

/// Whether a fix can be timed at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trust {
    Believed,
    /// It lies off where the car was heading, and only the next fix can show whether it is a spike.
    Suspect,
}

/// What the way from one timed fix to the next was like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// There is no fix before this one.
    First,
    Driven,
    /// The position slipped, too far to time a line by.
    Lurch,
    /// The fixes stopped for a while.
    Hole,
    /// No car could have driven it.
    Jump,
}

/// The way from the last fix to a place and time. It is worked out once, since floats are dear on a small chip.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stride {
    micros: i32,
    pub seconds: f32,
    pub chord: Vector,
    /// From where a steady velocity leads, to its end.
    surprise: Vector,
}

impl Stride {
    /// Whether no car could have driven it.
    fn is_too_long(&self) -> bool {
        if self.chord.is_surely_within(PLAUSIBLE_METRES) {
            return false;
        }
        let reach = PLAUSIBLE_METRES + TOP_SPEED * self.seconds;
        self.chord.length_squared() > reach * reach
    }
}

#[derive(Clone, Debug)]
pub(super) struct Path {
    /// The last fix that was timed.
    last: Option<Fix>,
    /// A [`Trust::Suspect`] fix that waits for the next.
    suspect: Option<Fix>,
    /// From the positions alone, since a reported speed may be wrong.
    velocity: Vector,
    /// 0 until there has been a step.
    usual_step_micros: u32,
    /// The last step and the same in seconds, where floats are soft.
    step_micros: i32,
    step_seconds: f32,
    /// Whether the clock has gone back since the last fix, for no reason that the motion shows.
    is_clock_doubtful: bool,
    /// Whether a fix that is not good has come since the last.
    has_skipped: bool,
    /// Whether the last step was the first or far longer than usual, so that the rate may have changed.
    was_late: bool,
    /// Whether it also leaves the velocity in doubt, which a fast receiver's dropped fix does not.
    is_motion_doubtful: bool,
}

impl Path {
    pub const EMPTY: Self = Self {
        last: None,
        suspect: None,
        velocity: Vector::ZERO,
        usual_step_micros: 0,
        step_micros: 0,
        step_seconds: 0.0,
        is_clock_doubtful: false,
        has_skipped: false,
        was_late: false,
        is_motion_doubtful: false,
    };

    /// Field by field: assigning [`Path::EMPTY`] would bring `memcpy`, nearly a kilobyte, into a small logger.
    pub fn clear(&mut self) {
        self.last = None;
        self.suspect = None;
        self.velocity = Vector::ZERO;
        self.usual_step_micros = 0;
    }

    pub fn last(&self) -> Option<&Fix> {
        self.last.as_ref()
    }

    /// Metres a second along the last few steps.
    pub fn speed(&self) -> f32 {
        self.velocity.length()
    }

    pub fn usual_step(&self) -> Duration {
        Duration::from_micros(self.usual_step_micros.into())
    }

    pub fn distrust_clock(&mut self) {
        self.is_clock_doubtful = true;
    }

    pub fn skip_fix(&mut self) {
        self.has_skipped = true;
    }

    /// Whether a fix only repeats what is known. One far in the past is news: the receiver's clock was reset.
    pub fn is_stale(&self, fix: &Fix) -> bool {
        self.newest().is_some_and(|newest| (Duration::ZERO..=LONGEST_STEP_BACK).contains(&(newest.time - fix.time)))
    }

    pub fn judge_fix(&self, stride: &Stride) -> Trust {
        if self.strays(stride, 1.0) { Trust::Suspect } else { Trust::Believed }
    }

    pub fn hold_suspect(&mut self, fix: &Fix) {
        self.suspect = Some(*fix);
    }

    /// Gives up the waiting fix, to be timed. If `next` is back where the car was heading, it was a spike.
    pub fn release_suspect(&mut self, next: Option<&Fix>) -> Option<Fix> {
        let suspect = self.suspect?;
        self.suspect = None;
        let surprise_squared = |fix: &Fix| self.surprise_squared(fix.position, fix.time);
        let is_spike = next.is_some_and(|next| 2.0 * surprise_squared(next) < surprise_squared(&suspect));
        if is_spike { None } else { Some(suspect) }
    }

    /// The furthest that the car could have driven in so many seconds after the last fix.
    pub fn reach(&self, seconds: f32) -> f32 {
        (self.speed() + 0.5 * ACCELERATION * seconds) * seconds
    }

    /// A step in seconds. Most are as long as the last, which spares a division.
    pub fn seconds(&self, step: Duration) -> f32 {
        if float::IS_SOFT && step.step_micros() == self.step_micros { self.step_seconds } else { step.step_secs() }
    }

    /// The way from the last fix. Without one, it has no length.
    pub fn stride_to(&self, position: Vector, time: Instant) -> Stride {
        let (span, chord) = match &self.last {
            Some(last) => (time - last.time, position - last.position),
            None => (Duration::ZERO, Vector::ZERO),
        };
        let micros = span.step_micros();
        let seconds = self.seconds(span);
        Stride { micros, seconds, chord, surprise: chord - self.velocity * seconds }
    }

    /// Says what kind of step leads to a fix.
    pub fn judge_step(&self, stride: &Stride, trust: Trust) -> Step {
        if self.last.is_none() {
            return Step::First;
        }
        let is_suspect = trust == Trust::Suspect;
        let is_hole = self.is_hole(stride.micros.unsigned_abs(), is_suspect);
        if stride.micros <= 0 || stride.is_too_long() || (self.is_clock_doubtful && (is_suspect || is_hole)) {
            Step::Jump
        } else if is_hole {
            Step::Hole
        } else if is_suspect && self.strays(stride, LURCH) {
            Step::Lurch
        } else {
            Step::Driven
        }
    }

    /// Learns the car's velocity and the receiver's rate from the step to a fix.
    pub fn learn(&mut self, stride: &Stride, step: Step) {
        if matches!(step, Step::First | Step::Jump) {
            self.velocity = Vector::ZERO;
            return;
        }
        if float::IS_SOFT {
            self.step_micros = stride.micros;
            self.step_seconds = stride.seconds;
        }
        let is_slow = is_smaller(SMOOTHING, stride.seconds);
        let gain = if is_slow { 1.0 / stride.seconds } else { 1.0 / SMOOTHING };
        self.velocity = self.velocity + stride.surprise * gain;

        // The usual step follows a change of rate within a few fixes, but one hole or dropped fix does not move it.
        let usual = self.usual_step_micros;
        let micros = stride.micros.unsigned_abs();
        let step_and_a_half = 3 * (usual / 2 + 1);
        let is_late = micros >= step_and_a_half;
        if usual == 0 {
            self.usual_step_micros = micros;
        } else if self.was_late || !is_late {
            self.usual_step_micros = usual - usual / 2 + (micros / 2).min(usual);
        }
        self.was_late = is_late;
        self.is_motion_doubtful = usual == 0 || (is_late && is_slow);
    }

    /// Makes a fix the last one, once the gates on the way to it are timed.
    pub fn arrive(&mut self, fix: &Fix) {
        self.last = Some(*fix);
        self.is_clock_doubtful = false;
        self.has_skipped = false;
    }

    /// Moves the past later, so that a pause leaves no hole.
    pub fn postpone(&mut self, pause: Duration) {
        if let Some(last) = &mut self.last {
            last.time += pause;
        }
        if let Some(suspect) = &mut self.suspect {
            suspect.time += pause;
        }
    }

    fn is_hole(&self, micros: u32, is_suspect: bool) -> bool {
        let usual = self.usual_step_micros;
        let is_long = if self.has_skipped {
            micros > LONGEST_STEP_PAST_POOR_FIXES
        } else {
            // The division comes last, since a Cortex-M0 does it in software.
            micros > LONGEST_STEP || (micros > LONGEST_FAST_STEP && (1..micros / MOST_FAST_STEPS).contains(&usual))
        };
        // A clock that steps back in a hole makes it look short, but the car then turns up in the wrong place.
        // Before the first step, there is no place where it should be.
        let is_misplaced = is_suspect && usual > 0;
        (is_misplaced || is_long) && micros / MOST_USUAL_STEPS > usual
    }

    fn newest(&self) -> Option<&Fix> {
        self.suspect.as_ref().or(self.last.as_ref())
    }

    /// Whether a fix is further from where the car was heading than so many `times` what noise and grip explain.
    #[inline(never)] // One copy saves a small logger's flash.
    fn strays(&self, stride: &Stride, times: f32) -> bool {
        if stride.surprise.is_surely_within(NOISE) {
            return false;
        }
        let noise = if self.usual_step_micros == 0 { PLAUSIBLE_METRES } else { NOISE };
        let tolerance = times * (noise + GRIP * stride.seconds * stride.seconds);
        stride.surprise.length_squared() > tolerance * tolerance
    }

    /// The square of a position's distance from where a steady velocity leads by a time.
    #[inline(never)] // One copy saves a small logger's flash.
    fn surprise_squared(&self, position: Vector, time: Instant) -> f32 {
        self.stride_to(position, time).surprise.length_squared()
    }
}
