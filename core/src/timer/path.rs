//! Holds each fix against the car's motion: spikes are dropped, and holes, jumps and steps of the clock are named.

use super::clock::LONGEST_STEP_BACK;
use crate::{Duration, Fix, Instant, Vector};

/// A step of up to this many seconds is no hole.
const LONGEST_STEP: f32 = 3.0;
/// Nor is one of up to this many usual steps, so that a slow receiver is not all holes.
const MOST_USUAL_STEPS: u32 = 3;
/// A fast receiver has a hole sooner: after this many seconds, if they are more than so many usual steps.
/// It is a little more than the 1.5 s by which a host runs a path on, where a log is cut at the line.
const LONGEST_FAST_STEP: f32 = 1.6;
const MOST_FAST_STEPS: u32 = 10;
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
/// Below this many metres a second, jitter hides the motion.
const LEAST_TELLING_SPEED: f32 = 4.0;
/// A clock that is out by less is jittering.
const LEAST_CLOCK_STEP: Duration = Duration::from_millis(400);
const LEAST_STEP_SECONDS: f32 = LEAST_CLOCK_STEP.micros() as f32 / 1e6;
/// Over a step, a car keeps to its velocity within this share.
const STEADY: f32 = 0.25;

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

    /// How long it may take until a fix shows whether the clock has stepped, if one is likely to.
    pub fn patience(&self, now: Instant) -> Option<Duration> {
        let patience = self.usual_step() + LEAST_CLOCK_STEP;
        (now - self.last.as_ref()?.time < patience && self.is_moving()).then_some(patience)
    }

    /// The true time of a fix that lies one usual step on, although its time plus `shift` says otherwise.
    pub fn time_by_motion(&self, fix: &Fix, shift: Duration, has_just_stepped: bool) -> Option<Instant> {
        let due = self.newest()?.time + self.usual_step();
        let error = (fix.time + shift - due).step_secs();
        // A logger that stalls stamps a fix late and the next ones early, and they must win the time back.
        let usual = self.usual_step_micros as f32 / 1e6;
        let three_quarters = 0.75 * usual;
        let least = if three_quarters > LEAST_STEP_SECONDS { three_quarters } else { LEAST_STEP_SECONDS };
        let is_jitter = error.abs() < if has_just_stepped { 0.5 * usual } else { least };
        if is_jitter || self.is_motion_doubtful || !self.is_moving() {
            return None;
        }

        let last = self.last.as_ref()?;
        let speed = self.speed();
        let way = speed * (due - last.time).step_secs();
        let tolerance = 0.5 * NOISE + STEADY * way;
        let surprise_squared = self.surprise_squared(fix.position, due);
        let fits_motion = surprise_squared < tolerance * tolerance
            && 4.0 * surprise_squared < self.surprise_squared(fix.position, fix.time + shift);

        // A fix that is late may also be that of a car which has slowed down.
        let could_have_stopped = speed * speed < 2.0 * GRIP * (way + tolerance);
        let has_kept_speed = last.velocity.zip(fix.velocity).is_some_and(|(before, after)| {
            (after - before).length_squared() < STEADY * STEADY * before.length_squared()
        });
        (fits_motion && (error < 0.0 || !could_have_stopped || has_kept_speed)).then_some(due)
    }

    pub fn judge_fix(&self, fix: &Fix) -> Trust {
        if self.strays(fix, 1.0) { Trust::Suspect } else { Trust::Believed }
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

    /// Seconds from the last fix to a moment.
    pub fn seconds_to(&self, time: Instant) -> f32 {
        self.last.as_ref().map_or(0.0, |last| (time - last.time).step_secs())
    }

    /// Says what kind of step leads to a fix.
    pub fn judge_step(&self, to: &Fix, trust: Trust) -> Step {
        let Some(from) = &self.last else { return Step::First };
        let seconds = self.seconds_to(to.time);
        let reach = PLAUSIBLE_METRES + TOP_SPEED * seconds;
        let is_suspect = trust == Trust::Suspect;
        let is_hole = self.is_hole(seconds, is_suspect);
        if seconds <= 0.0
            || (to.position - from.position).length_squared() > reach * reach
            || (self.is_clock_doubtful && (is_suspect || is_hole))
        {
            Step::Jump
        } else if is_hole {
            Step::Hole
        } else if is_suspect && self.strays(to, LURCH) {
            Step::Lurch
        } else {
            Step::Driven
        }
    }

    /// Learns the car's velocity and the receiver's rate from the step to a fix.
    pub fn learn(&mut self, to: &Fix, step: Step) {
        let Some(from) = &self.last else { return };
        if step == Step::Jump {
            self.velocity = Vector::ZERO;
            return;
        }
        let seconds = self.seconds_to(to.time);
        let usual = self.usual_step_micros;
        let over = if seconds > SMOOTHING { seconds } else { SMOOTHING };
        self.velocity = self.velocity + (to.position - from.position - self.velocity * seconds) * (1.0 / over);

        // The usual step follows a change of rate within a few fixes, but one hole or dropped fix does not move it.
        let micros = (seconds * 1e6 + 0.5) as u32;
        let is_late = micros / 3 > usual / 2;
        if usual == 0 {
            self.usual_step_micros = micros;
        } else if self.was_late || !is_late {
            self.usual_step_micros = usual - usual / 2 + (micros / 2).min(usual);
        }
        self.was_late = is_late;
        self.is_motion_doubtful = usual == 0 || (is_late && seconds > SMOOTHING);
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

    fn is_hole(&self, seconds: f32, is_suspect: bool) -> bool {
        let micros = (seconds * 1e6) as u32;
        let usual = self.usual_step_micros;
        let longest_step = if self.has_skipped {
            // Fixes that are not good come where the sky is hidden, and the good ones beside them are hardly better.
            LONGEST_STEP / 3.0
        } else if (1..micros / MOST_FAST_STEPS).contains(&usual) {
            LONGEST_FAST_STEP
        } else {
            LONGEST_STEP
        };
        // A clock that steps back in a hole makes it look short, but the car then turns up in the wrong place.
        // Before the first step, there is no place where it should be.
        let is_misplaced = is_suspect && usual > 0;
        micros / MOST_USUAL_STEPS > usual && (is_misplaced || seconds > longest_step)
    }

    fn newest(&self) -> Option<&Fix> {
        self.suspect.as_ref().or(self.last.as_ref())
    }

    fn is_moving(&self) -> bool {
        self.velocity.length_squared() > LEAST_TELLING_SPEED * LEAST_TELLING_SPEED
    }

    /// Whether a fix is further from where the car was heading than so many `times` what noise and grip explain.
    fn strays(&self, fix: &Fix, times: f32) -> bool {
        let seconds = self.seconds_to(fix.time);
        let noise = if self.usual_step_micros == 0 { PLAUSIBLE_METRES } else { NOISE };
        let tolerance = times * (noise + GRIP * seconds * seconds);
        self.surprise_squared(fix.position, fix.time) > tolerance * tolerance
    }

    /// The square of a position's distance from where a steady velocity leads by a time.
    fn surprise_squared(&self, position: Vector, time: Instant) -> f32 {
        let Some(last) = &self.last else { return 0.0 };
        (position - last.position - self.velocity * self.seconds_to(time)).length_squared()
    }
}
