//! Tells the time by the car's motion, where the source's clock has stepped.

use super::{GRIP, NOISE, Path};
use crate::{Duration, Fix, Instant};

/// Below this many metres a second, jitter hides the motion.
const LEAST_TELLING_SPEED: f32 = 4.0;
/// A clock that is out by less is jittering.
const LEAST_CLOCK_STEP: Duration = Duration::from_millis(400);
/// Over a step, a car keeps to its velocity within this share.
const STEADY: f32 = 0.25;
/// The motion counts lost fixes for up to this many microseconds, within which the speed hardly changes.
const LONGEST_LOSS: u32 = 250_000;
/// Lost fixes hide part of a step back, and leave at least this many microseconds of it.
const LEAST_ERROR_WITH_LOSS: u32 = LEAST_CLOCK_STEP.micros() as u32 - LONGEST_LOSS;
/// A fix counts as lost from two thirds of a step on, since noise is commoner than loss.
const ROUNDING_OF_LOSS: f32 = 1.0 / 3.0;

impl Path {
    /// How long it may take until a fix shows whether the clock has stepped, if one is likely to.
    pub fn patience(&self, now: Instant) -> Option<Duration> {
        let patience = self.usual_step() + LEAST_CLOCK_STEP;
        (now - self.last.as_ref()?.time < patience && self.is_moving()).then_some(patience)
    }

    /// The true time of a fix that lies one or a few usual steps on, although its time plus `shift` says otherwise.
    pub fn time_by_motion(&self, fix: &Fix, shift: Duration, has_just_stepped: bool) -> Option<Instant> {
        let stamped = fix.time + shift;
        let next = self.newest()?.time + self.usual_step();
        let jitter = if has_just_stepped { self.least_clock_error(true) } else { LEAST_ERROR_WITH_LOSS };
        let is_on_time = (stamped - next).step_micros().unsigned_abs() < jitter;
        if is_on_time || self.is_motion_doubtful || !self.is_moving() {
            return None;
        }
        let lost = self.micros_lost(fix, next);
        let due = next + Duration::from_micros(lost.into());
        let error = (stamped - due).step_micros();
        if lost > LONGEST_LOSS || error.unsigned_abs() < self.least_clock_error(has_just_stepped) {
            return None;
        }

        let last = self.last.as_ref()?;
        let speed = self.speed();
        let way = speed * (due - last.time).step_secs();
        let tolerance = 0.5 * NOISE + STEADY * way;
        let surprise_squared = self.surprise_squared(fix.position, due);
        let fits_motion = surprise_squared < tolerance * tolerance
            && 4.0 * surprise_squared < self.surprise_squared(fix.position, stamped);

        // A fix that is late may also be that of a car which has slowed down.
        let could_have_stopped = speed * speed < 2.0 * GRIP * (way + tolerance);
        let has_kept_speed = last.velocity.zip(fix.velocity).is_some_and(|(before, after)| {
            (after - before).length_squared() < STEADY * STEADY * before.length_squared()
        });
        (fits_motion && (error < 0 || !could_have_stopped || has_kept_speed)).then_some(due)
    }

    /// The microseconds by which a clock must be out to have stepped.
    fn least_clock_error(&self, has_just_stepped: bool) -> u32 {
        let usual = self.usual_step_micros;
        if has_just_stepped {
            // A logger that stalls stamps a fix late and the next ones early, and they must win the time back.
            return usual - usual / 2;
        }
        let three_quarters = usual - usual / 4;
        three_quarters.max(LEAST_CLOCK_STEP.micros() as u32)
    }

    /// The whole usual steps by which a fix lies ahead of where the car would be at the time `next`.
    fn micros_lost(&self, fix: &Fix, next: Instant) -> u32 {
        let surprise = self.stride_to(fix.position, next).surprise;
        let seconds_ahead = surprise.dot(self.velocity) / self.velocity.length_squared();
        let steps = seconds_ahead / self.usual_step().step_secs() + ROUNDING_OF_LOSS;
        (steps as u32).saturating_mul(self.usual_step_micros)
    }

    fn is_moving(&self) -> bool {
        self.velocity.length_squared() > LEAST_TELLING_SPEED * LEAST_TELLING_SPEED
    }
}
