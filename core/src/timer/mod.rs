//! The lap and sector state machine. It takes samples and signals, and reports [`Event`]s.
//!
//! A sample moves the `clock` and the odometer. Its fix then goes through three stages: `path` judges whether to believe
//! it, `crossings` finds the gates on the way to it unless that lies in a `clearing`, and `lines` decides what each
//! crossing means, with `pits`. Signals join at `lines`. What comes of either is done in `laps`, which begins, splits
//! and ends the `running_lap`.

mod clearing;
mod clock;
mod crossings;
mod laps;
mod last_line;
mod lines;
mod odometer;
mod path;
mod pits;
mod running_lap;

use self::clearing::Clearing;
use self::clock::{Clock, ClockStep};
use self::odometer::Odometer;
use self::path::Path;
use self::pits::Passage;
use self::running_lap::{Phase, RunningLap};
use crate::lap::{Fault, Outcome, Splits};
use crate::{Bests, Duration, Fix, Instant, Kind, Quality, Sample, Signal, Summary, Track};

/// Something that the timer has seen.
#[derive(Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Event<'a, const N: usize> {
    /// A recording begins, in an outlap. A restart of the clock, or a break of over a minute, begins another.
    Recording(Instant),
    /// The start line begins a lap.
    Started,
    /// A sector is over. The last one's split comes just before the lap's end.
    Split(Split),
    /// A lap or an outlap is over.
    Ended(&'a mut Summary<N>),
}

/// A sector's result, against the bests as they stood when the lap began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Split {
    /// The sector that ended, from 0.
    pub sector: u8,
    /// Its time, if it counts.
    pub time: Option<Duration>,
    /// The lap's clock.
    pub elapsed: Duration,
    /// How far that is behind the best lap at this line.
    pub to_best: Option<Duration>,
    /// How far it is behind the best sectors up to this line.
    pub to_ideal: Option<Duration>,
}

/// Where a timer's events go.
pub type Listener<'a, const N: usize> = &'a mut dyn FnMut(Event<'_, N>);

/// Whether the lap's clock runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flow {
    Running,
    Paused,
    /// A pause or a penalty explains whatever the next step looks like.
    Excused,
}

/// Times laps of up to `N` sectors in constant memory.
#[derive(Clone, Debug)]
pub struct Timer<const N: usize> {
    track: Track<N>,
    bests: Bests<N>,
    path: Path,
    /// Around the last fix.
    clearing: Clearing,
    odometer: Odometer,
    lap: RunningLap<N>,
    clock: Clock,
    now: Instant,
    usual_start: Passage,
    flow: Flow,
    /// In this recording, without outlaps.
    laps_ended: u32,
    /// Counts the ends of laps and outlaps, wrapping, so that a follower can tell a false start from a penalty.
    lap_serial: u8,
    /// The most sectors seen, for a track that does not say.
    sectors_seen: u8,
}

impl<const N: usize> Timer<N> {
    /// A timer that waits for its first sample.
    pub const fn new(track: Track<N>) -> Self {
        Self {
            track,
            bests: Bests::new(),
            path: Path::EMPTY,
            clearing: Clearing::NONE,
            odometer: Odometer::ZERO,
            lap: RunningLap::IDLE,
            clock: Clock::beginning_at(Instant::from_micros(0)),
            now: Instant::from_micros(0),
            usual_start: Passage::UNSEEN,
            flow: Flow::Running,
            laps_ended: 0,
            lap_serial: 0,
            sectors_seen: 1,
        }
    }

    /// Times a sample. Returns the step since the one before, or `None` for a sample that is dropped: during a
    /// pause, or because its time repeats, goes back or is in doubt.
    pub fn sample(&mut self, sample: &Sample, listener: Listener<'_, N>) -> Option<Duration> {
        if self.flow == Flow::Paused {
            return None;
        }
        let mut fix = usable_fix(sample);
        let clock_step = self.judge_clock(sample.time, fix.as_ref());
        if clock_step == ClockStep::NewRecording {
            self.begin_recording(sample.time, listener);
        }
        let time = sample.time + self.clock.shift;
        let step = match clock_step {
            ClockStep::Forward => Some(time - self.now),
            ClockStep::NewRecording => Some(Duration::ZERO),
            // A fix can be new although its sample's time is not, where two sensors share a millisecond.
            ClockStep::Stale => None,
            ClockStep::Doubted => return None,
        };

        if let Some(step) = step {
            let reported_speed = sample.speed.or_else(|| Some(fix?.velocity?.length()));
            let speed = reported_speed.and_then(odometer::true_speed);
            self.restart_on_moving_off(speed, listener);
            self.odometer.advance(step, self.path.seconds(step), speed);
            self.now = time;
        }
        if let Some(fix) = &mut fix {
            fix.time += self.clock.shift;
            self.take_fix(fix, listener);
        } else if sample.quality != Quality::Good {
            self.path.skip_fix();
        }
        step
    }

    /// Takes a signal at its own time on the source's clock, which may be past.
    pub fn signal(&mut self, time: Instant, signal: Signal, listener: Listener<'_, N>) {
        // Without positions, signals may be all that a source sends.
        let is_after_break = self.path.last().is_some() && self.is_after_break(time + self.clock.shift);
        if self.lap.phase == Phase::Idle || is_after_break {
            self.begin_recording(time, listener);
        }
        let time = time + self.clock.shift;
        match signal {
            Signal::Pause => self.pause(time),
            Signal::Resume => self.resume(time),
            Signal::Start => self.signal_start(time, listener),
            Signal::Finish if self.track.kind() == Kind::Circuit => self.signal_start(time, listener),
            // The rest speak of a lap, and mean nothing outside one.
            _ if !self.lap.is_timed() => {}
            Signal::Finish => self.finish_lap(time, listener),
            Signal::Split => self.signal_split(Some(time), listener),
            Signal::MissedSplit => self.signal_split(None, listener),
            Signal::Restart => self.end_lap(time, Outcome::Unfinished, listener),
            Signal::Penalty(penalty) => self.penalise(penalty),
            Signal::Invalidate => self.spoil(Fault::Signalled),
            Signal::Void => self.lap.void(Fault::Signalled),
        }
    }

    /// Ends the recording: the running lap is unfinished. The bests stay for the next one.
    pub fn stop(&mut self, listener: Listener<'_, N>) {
        if self.lap.phase == Phase::Idle {
            return;
        }
        self.settle_suspect(None, listener);
        self.end_lap(self.now, self.lap.outcome_if_stopped(), listener);
        self.lap.phase = Phase::Idle;
        self.path.clear();
        self.odometer.clear();
        self.flow = Flow::Running;
        self.laps_ended = 0;
    }

    /// The running lap, as it would be if the recording stopped now.
    pub fn summary(&self) -> Summary<N> {
        self.summary_at(self.now, self.lap.outcome_if_stopped())
    }

    /// The running lap's number, or 0 outside a lap.
    pub fn lap_number(&self) -> u32 {
        if self.lap.is_timed() { self.laps_ended.wrapping_add(1) } else { 0 }
    }

    /// The time of the last sample on the timer's clock, which runs on evenly where the source's steps.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// The timer's clock less the source's. It is zero when a recording begins, and takes up every step after that.
    pub fn clock_shift(&self) -> Duration {
        self.clock.shift
    }

    /// When the clock of the running lap or outlap read zero.
    pub fn lap_start(&self) -> Instant {
        self.lap.start
    }

    /// The clock of the running lap or outlap.
    pub fn lap_time(&self) -> Duration {
        self.now - self.lap.start
    }

    /// The distance driven in it, in [`PER_METRE`](crate::lap::PER_METRE)ths of a metre.
    pub fn lap_distance(&self) -> i64 {
        self.odometer.total().wrapping_sub(self.lap.start_distance)
    }

    /// The distance driven in the recording, likewise.
    pub fn total_distance(&self) -> i64 {
        self.odometer.total()
    }

    /// The same by the positions alone, whatever speed is reported.
    pub fn path_distance(&self) -> i64 {
        self.odometer.path_total()
    }

    /// The running lap's sectors so far. Their count is the running sector's number.
    pub fn splits(&self) -> &Splits<N> {
        &self.lap.splits
    }

    /// The last fix that was timed.
    pub fn last_fix(&self) -> Option<&Fix> {
        self.path.last()
    }

    /// The best lap and sectors of the laps that have ended.
    pub fn bests(&self) -> &Bests<N> {
        &self.bests
    }

    /// The sum of the best sectors.
    pub fn ideal(&self) -> Option<Duration> {
        self.bests.ideal(self.sectors())
    }

    /// The number of sectors.
    pub fn sectors(&self) -> usize {
        self.track.sectors().unwrap_or(self.sectors_seen.into())
    }

    /// The track.
    pub fn track(&self) -> &Track<N> {
        &self.track
    }

    /// The time since the recording began.
    pub(crate) fn total_time(&self) -> Duration {
        self.now - self.clock.began
    }

    pub(crate) fn offer_best(&mut self, time: Duration) {
        self.bests.offer_lap(time);
    }

    pub(crate) fn lap_serial(&self) -> u8 {
        self.lap_serial
    }

    /// Starts over on another track, in place: a new timer on the stack would cost a small device too much of it.
    pub(crate) fn set_track(&mut self, track: &Track<N>) {
        self.track = *track;
        self.clearing = Clearing::NONE;
        self.bests = const { Bests::new() };
        self.sectors_seen = 1;
        self.usual_start = Passage::UNSEEN;
    }

    fn begin_recording(&mut self, time: Instant, listener: Listener<'_, N>) {
        self.stop(listener);
        self.clock = Clock::beginning_at(time);
        // A microsecond back, so that a sample at this very time is not a repeat.
        self.now = time - Duration::from_micros(1);
        self.lap.become_outlap(time, 0);
        listener(Event::Recording(time));
    }

    fn pause(&mut self, time: Instant) {
        if self.flow != Flow::Paused {
            self.flow = Flow::Paused;
            self.now = time;
        }
    }

    fn resume(&mut self, time: Instant) {
        if self.flow == Flow::Paused {
            let pause = (time - self.now).max(Duration::ZERO);
            self.lap.start += pause;
            self.now += pause;
            self.path.postpone(pause);
            self.flow = Flow::Excused;
        }
    }

    fn penalise(&mut self, penalty: Duration) {
        self.lap.start = self.lap.start - penalty;
        self.lap.penalties = self.lap.penalties.saturating_add(1);
        if self.flow == Flow::Running {
            self.flow = Flow::Excused;
        }
    }
}

/// The sample's fix if it is good and has a position, without a velocity that is no number.
fn usable_fix(sample: &Sample) -> Option<Fix> {
    let fix = sample.fix?;
    if !fix.position.is_finite() || sample.quality != Quality::Good {
        return None;
    }
    let velocity = fix.velocity.filter(|velocity| velocity.is_finite());
    Some(Fix { velocity, ..fix })
}
