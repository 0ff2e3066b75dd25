//! Decides which fixes are timed: spikes are dropped, and holes and jumps are named.

use crate::lap::Fault;
use crate::{Duration, Fix, Vector};

/// Up to this, a step is no hole and a clock that goes back is no restart.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);
/// A detour or a jump of fewer metres could be real.
const PLAUSIBLE: f32 = 50.0;
/// Metres a second. Real logs have short steps that are faster, which is why [`PLAUSIBLE`] is added.
const TOP_SPEED: f32 = 150.0;

#[derive(Clone, Debug)]
pub(super) struct Path {
    last: Option<Fix>,
    /// A fix far from where the car was heading, which waits for the next to show whether it is a spike.
    suspect: Option<Fix>,
    /// The velocity along the last step.
    drift: Vector,
    usual_step_micros: u32,
}

impl Path {
    pub const EMPTY: Self = Self { last: None, suspect: None, drift: Vector::ZERO, usual_step_micros: 0 };

    pub fn clear(&mut self) {
        (self.last, self.suspect, self.drift, self.usual_step_micros) = (None, None, Vector::ZERO, 0);
    }

    pub fn last(&self) -> Option<&Fix> {
        self.last.as_ref()
    }

    pub fn speed(&self) -> f32 {
        self.drift.length()
    }

    /// Whether a fix only repeats what is known. One far in the past is news: the receiver's clock was reset.
    pub fn is_stale(&self, fix: &Fix) -> bool {
        let newest = self.suspect.as_ref().or(self.last.as_ref());
        newest.is_some_and(|newest| (Duration::ZERO..=PATIENCE).contains(&(newest.time - fix.time)))
    }

    pub fn has_suspect(&self) -> bool {
        self.suspect.is_some()
    }

    /// The waiting fix, unless `next` shows it to be a spike.
    pub fn settle(&mut self, next: Option<&Fix>) -> Option<Fix> {
        self.suspect.take().filter(|suspect| !next.is_some_and(|next| self.is_spike(suspect, next)))
    }

    /// Whether a fix can be timed at once. Otherwise it waits for the next.
    #[inline]
    pub fn trusts(&mut self, fix: &Fix) -> bool {
        // A fix within half of `PLAUSIBLE` cannot make that detour, so nearly all can.
        let is_suspect = self.surprise_squared(fix) > PLAUSIBLE * PLAUSIBLE / 4.0;
        if is_suspect {
            self.suspect = Some(*fix);
        }
        !is_suspect
    }

    pub fn arrive(&mut self, fix: &Fix) {
        self.last = Some(*fix);
    }

    /// Moves the past later, so that a pause leaves no hole.
    pub fn postpone(&mut self, pause: Duration) {
        for fix in [&mut self.last, &mut self.suspect].into_iter().flatten() {
            fix.time += pause;
        }
    }

    /// The square of a fix's distance from where a steady velocity leads.
    fn surprise_squared(&self, fix: &Fix) -> f32 {
        self.last.as_ref().map_or(0.0, |last| {
            let expected = last.position + last.velocity.unwrap_or(self.drift) * (fix.time - last.time).step_secs();
            (fix.position - expected).length_squared()
        })
    }

    #[cold]
    fn is_spike(&self, suspect: &Fix, next: &Fix) -> bool {
        let Some(last) = &self.last else { return false };
        let apart = |a: &Fix, b: &Fix| (a.position - b.position).length();
        let detour = apart(last, suspect) + apart(suspect, next) - apart(last, next);
        detour > PLAUSIBLE && self.surprise_squared(suspect) > self.surprise_squared(next)
    }

    /// What is wrong with the step to a fix.
    #[inline]
    pub fn judge(&mut self, to: &Fix) -> Option<Fault> {
        let from = self.last.as_ref()?;
        let span = to.time - from.time;
        let (chord, seconds) = (to.position - from.position, span.step_secs());
        let reach = PLAUSIBLE + TOP_SPEED * seconds;
        if seconds <= 0.0 || chord.length_squared() > reach * reach {
            self.drift = Vector::ZERO;
            return Some(Fault::Jump);
        }
        self.drift = chord * (1.0 / seconds);

        // The usual step follows a change of rate within a few fixes, but one hole hardly moves it.
        let (usual, micros) = (self.usual_step_micros, (seconds * 1e6) as u32);
        self.usual_step_micros = if usual == 0 { micros } else { usual / 2 + (micros / 2).min(usual) };
        (span > PATIENCE && micros / 3 > usual).then_some(Fault::Hole)
    }
}
