//! Decides which fixes are timed: spikes are dropped, and holes and jumps are named.

use super::LONGEST_STEP_BACK;
use crate::{Duration, Fix, Vector};

/// A step of up to this long is no hole.
const LONGEST_STEP: Duration = Duration::from_secs(3);
/// Nor is one of up to this many usual steps, so that a slow receiver is not all holes.
const MOST_USUAL_STEPS: u32 = 3;
/// A detour or a jump of fewer metres could be real.
const PLAUSIBLE_METRES: f32 = 50.0;
/// A fix within these metres of where it was expected cannot make such a detour, there and back.
const UNSURPRISING_METRES: f32 = PLAUSIBLE_METRES / 2.0;
/// Metres a second. Real logs have short steps that are faster, which is why [`PLAUSIBLE_METRES`] is added.
const TOP_SPEED: f32 = 150.0;

/// Whether a fix can be timed at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trust {
    Believed,
    /// It lies far from where the car was heading, and only the next fix can show whether it is a spike.
    Suspect,
}

/// What the way from one timed fix to the next was like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// There is no fix before this one.
    First,
    Driven,
    /// The fixes stopped for a while.
    Hole,
    /// No car could have driven it.
    Jump,
}

#[derive(Clone, Debug)]
pub(super) struct Path {
    /// The last fix that was timed.
    last: Option<Fix>,
    /// A [`Trust::Suspect`] fix that waits for the next.
    suspect: Option<Fix>,
    /// The velocity along the last step, for fixes that report none.
    step_velocity: Vector,
    /// 0 until there has been a step.
    usual_step_micros: u32,
}

impl Path {
    pub const EMPTY: Self = Self { last: None, suspect: None, step_velocity: Vector::ZERO, usual_step_micros: 0 };

    /// Field by field: assigning [`Path::EMPTY`] would bring `memcpy`, nearly a kilobyte, into a small logger.
    pub fn clear(&mut self) {
        self.last = None;
        self.suspect = None;
        self.step_velocity = Vector::ZERO;
        self.usual_step_micros = 0;
    }

    pub fn last(&self) -> Option<&Fix> {
        self.last.as_ref()
    }

    /// Metres a second along the last step.
    pub fn speed(&self) -> f32 {
        self.step_velocity.length()
    }

    /// Whether a fix only repeats what is known. One far in the past is news: the receiver's clock was reset.
    pub fn is_stale(&self, fix: &Fix) -> bool {
        let newest = self.suspect.as_ref().or(self.last.as_ref());
        newest.is_some_and(|newest| (Duration::ZERO..=LONGEST_STEP_BACK).contains(&(newest.time - fix.time)))
    }

    pub fn judge_fix(&self, fix: &Fix) -> Trust {
        if self.surprise_squared(fix) > UNSURPRISING_METRES * UNSURPRISING_METRES {
            Trust::Suspect
        } else {
            Trust::Believed
        }
    }

    pub fn hold_suspect(&mut self, fix: &Fix) {
        self.suspect = Some(*fix);
    }

    /// Gives up the waiting fix, to be timed. If `next` shows it to be a spike, it is dropped.
    pub fn release_suspect(&mut self, next: Option<&Fix>) -> Option<Fix> {
        let suspect = self.suspect?;
        self.suspect = None;
        let is_spike = next.is_some_and(|next| self.is_spike(&suspect, next));
        if is_spike { None } else { Some(suspect) }
    }

    /// Learns the car's velocity and the receiver's rate from the step to a fix, and says what kind of step it is.
    pub fn measure_step(&mut self, to: &Fix) -> Step {
        let Some(from) = &self.last else { return Step::First };
        let span = to.time - from.time;
        let seconds = span.step_secs();
        let chord = to.position - from.position;
        let reach = PLAUSIBLE_METRES + TOP_SPEED * seconds;
        if seconds <= 0.0 || chord.length_squared() > reach * reach {
            self.step_velocity = Vector::ZERO;
            return Step::Jump;
        }
        self.step_velocity = chord * (1.0 / seconds);

        let micros = (seconds * 1e6) as u32;
        let is_hole = span > LONGEST_STEP && micros / MOST_USUAL_STEPS > self.usual_step_micros;
        self.learn_usual_step(micros);
        if is_hole { Step::Hole } else { Step::Driven }
    }

    /// Makes a fix the last one, once the gates on the way to it are timed.
    pub fn arrive(&mut self, fix: &Fix) {
        self.last = Some(*fix);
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

    /// The usual step follows a change of rate within a few fixes, but one hole hardly moves it.
    fn learn_usual_step(&mut self, micros: u32) {
        let usual = self.usual_step_micros;
        self.usual_step_micros = if usual == 0 { micros } else { usual / 2 + (micros / 2).min(usual) };
    }

    /// The square of a fix's distance from where a steady velocity leads.
    fn surprise_squared(&self, fix: &Fix) -> f32 {
        let Some(last) = &self.last else { return 0.0 };
        let velocity = last.velocity.unwrap_or(self.step_velocity);
        let expected = last.position + velocity * (fix.time - last.time).step_secs();
        (fix.position - expected).length_squared()
    }

    fn is_spike(&self, suspect: &Fix, next: &Fix) -> bool {
        let Some(last) = &self.last else { return false };
        let apart = |a: &Fix, b: &Fix| (a.position - b.position).length();
        let detour = apart(last, suspect) + apart(suspect, next) - apart(last, next);
        detour > PLAUSIBLE_METRES && self.surprise_squared(suspect) > self.surprise_squared(next)
    }
}
