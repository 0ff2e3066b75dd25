//! The lap and sector state machine. It takes samples and signals, and reports [`Event`]s.

mod lines;
mod odometer;
mod path;

use self::lines::LastLine;
use self::odometer::Odometer;
use self::path::{PATIENCE, Path};
use crate::lap::{Fault, Outcome, PER_METRE, Splits};
use crate::{Bests, Duration, Fix, Instant, Kind, Sample, Signal, Summary, Track};

/// Something that the timer has seen.
#[derive(Debug, PartialEq, Eq)]
pub enum Event<'a, const N: usize> {
    /// A recording begins, in an outlap. The clock going back by more than 3 s begins another.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// No sample or signal has come.
    Idle,
    Outlap,
    /// A lap that follows no other, so that lingering at the start line restarts it.
    FirstLap,
    FlyingLap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flow {
    Steady,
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
    odometer: Odometer,
    splits: Splits<N>,
    now: Instant,
    /// When the lap's clock read zero. Pauses and penalties move it.
    start: Instant,
    start_distance: i64,
    laps_ended: u32,
    /// Counts the ends of laps and outlaps, wrapping, so that a follower can tell a false start from a penalty.
    turns: u8,
    penalties: u8,
    /// The most sectors seen, for a track that does not say.
    sectors_seen: u8,
    phase: Phase,
    fault: Option<Fault>,
    sector_spoiled: bool,
    last_line: LastLine,
    flow: Flow,
}

impl<const N: usize> Timer<N> {
    /// A timer that waits for its first sample.
    pub const fn new(track: Track<N>) -> Self {
        Self {
            track,
            bests: Bests::new(),
            path: Path::EMPTY,
            odometer: Odometer::ZERO,
            splits: Splits::new(),
            now: Instant::from_micros(0),
            start: Instant::from_micros(0),
            start_distance: 0,
            laps_ended: 0,
            turns: 0,
            penalties: 0,
            sectors_seen: 1,
            phase: Phase::Idle,
            fault: None,
            sector_spoiled: false,
            last_line: LastLine::FAR,
            flow: Flow::Steady,
        }
    }

    /// Times a sample. Returns the step since the one before, or `None` for a sample that is dropped: during a
    /// pause, or because its time repeats or goes back by up to 3 s.
    pub fn sample(&mut self, sample: &Sample, listener: Listener<'_, N>) -> Option<Duration> {
        if self.flow == Flow::Paused {
            return None;
        }
        if self.now - sample.time > PATIENCE {
            self.stop(listener);
        }
        let is_first = self.phase == Phase::Idle;
        self.wake(sample.time, listener);

        let fix = sample.fix.filter(|fix| fix.position.is_finite() && !self.path.is_stale(fix));
        let step = (sample.time > self.now).then(|| if is_first { Duration::ZERO } else { sample.time - self.now });
        if let Some(step) = step {
            let speed = sample.speed.or_else(|| Some(fix?.velocity?.length()));
            self.note_speed(speed, listener);
            self.odometer.advance(step, speed);
            self.now = sample.time;
        }
        // A fix can be new although its sample's time is not, where two sensors share a millisecond.
        if let Some(fix) = fix {
            self.follow(&Fix { velocity: fix.velocity.filter(|velocity| velocity.is_finite()), ..fix }, listener);
        }
        step
    }

    /// Takes a signal at its own time, which may be past.
    pub fn signal(&mut self, time: Instant, signal: Signal, listener: Listener<'_, N>) {
        self.wake(time, listener);
        match signal {
            Signal::Pause if self.flow != Flow::Paused => (self.flow, self.now) = (Flow::Paused, time),
            Signal::Pause => {}
            Signal::Resume => self.resume(time),
            Signal::Start => self.signal_start(time, listener),
            Signal::Finish if self.track.kind() == Kind::Circuit => self.signal_start(time, listener),
            _ if !self.in_lap() => {}
            Signal::Finish => self.finish(time, listener),
            Signal::Split => self.signal_split(Some(time), listener),
            Signal::MissedSplit => self.signal_split(None, listener),
            Signal::Restart => self.end(time, Outcome::Unfinished, listener),
            Signal::Penalty(penalty) => {
                self.start = self.start - penalty;
                self.penalties = self.penalties.saturating_add(1);
                if self.flow == Flow::Steady {
                    self.flow = Flow::Excused;
                }
            }
            Signal::Invalidate => self.spoil(Fault::Signalled),
            Signal::Void => {
                self.splits.void();
                self.spoil(Fault::Signalled);
            }
        }
    }

    /// Ends the recording: the running lap is unfinished. The bests stay for the next one.
    pub fn stop(&mut self, listener: Listener<'_, N>) {
        if self.phase != Phase::Idle {
            self.settle(None, listener);
            self.end(self.now, self.outcome_if_stopped(), listener);
            self.path.clear();
            (self.phase, self.odometer, self.laps_ended, self.flow) = (Phase::Idle, Odometer::ZERO, 0, Flow::Steady);
        }
    }

    /// The running lap, as it would be if the recording stopped now.
    pub fn summary(&self) -> Summary<N> {
        self.summary_at(self.now, self.outcome_if_stopped())
    }

    /// The running lap's number, or 0 outside a lap.
    pub fn lap_number(&self) -> u32 {
        if self.in_lap() { self.laps_ended.wrapping_add(1) } else { 0 }
    }

    /// When the clock of the running lap or outlap read zero.
    pub fn lap_start(&self) -> Instant {
        self.start
    }

    /// The clock of the running lap or outlap.
    pub fn lap_time(&self) -> Duration {
        self.now - self.start
    }

    /// The distance driven in it, in [`PER_METRE`]ths of a metre.
    pub fn lap_distance(&self) -> i64 {
        self.odometer.total().wrapping_sub(self.start_distance)
    }

    /// The distance driven in the recording, likewise.
    pub fn total_distance(&self) -> i64 {
        self.odometer.total()
    }

    /// The running lap's sectors so far. Their count is the running sector's number.
    pub fn splits(&self) -> &Splits<N> {
        &self.splits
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

    pub(crate) fn turns(&self) -> u8 {
        self.turns
    }

    /// Starts over on another track, in place: a new timer on the stack would cost a small device too much of it.
    pub(crate) fn set_track(&mut self, track: &Track<N>) {
        self.track = *track;
        self.bests = const { Bests::new() };
        self.sectors_seen = 1;
    }

    fn in_lap(&self) -> bool {
        matches!(self.phase, Phase::FirstLap | Phase::FlyingLap)
    }

    #[inline]
    fn wake(&mut self, time: Instant, listener: Listener<'_, N>) {
        if self.phase == Phase::Idle {
            // A microsecond back, so that a sample at this very time is not a repeat.
            self.now = time - Duration::from_micros(1);
            (self.phase, self.start, self.start_distance) = (Phase::Outlap, time, 0);
            listener(Event::Recording(time));
        }
    }

    fn resume(&mut self, time: Instant) {
        if self.flow == Flow::Paused {
            let pause = (time - self.now).max(Duration::ZERO);
            self.start += pause;
            self.now += pause;
            self.path.postpone(pause);
            self.flow = Flow::Excused;
        }
    }

    #[cold]
    #[inline(never)]
    fn spoil(&mut self, fault: Fault) {
        self.sector_spoiled = true;
        // A game's clock gives the result whatever the path looks like.
        if self.in_lap() && (fault == Fault::Signalled || !self.track.is_clocked()) {
            self.fault.get_or_insert(fault);
        }
    }

    fn begin(&mut self, time: Instant, listener: Listener<'_, N>) {
        self.end(time, self.outcome_if_stopped(), listener);
        self.phase = Phase::FirstLap;
        listener(Event::Started);
    }

    /// Ends the sectors before `line`, of which only the last has a known end, and only with a `time`.
    fn split(&mut self, line: usize, time: Option<Instant>, listener: Listener<'_, N>) {
        let missed = |timer: &mut Self| {
            timer.splits.push(None, false);
            timer.spoil(Fault::MissedGate);
        };
        for _ in self.splits.len() + 1..line {
            missed(self);
        }
        self.sectors_seen = self.sectors_seen.max(line as u8);
        let Some(time) = time else { return missed(self) };

        let (sector, elapsed) = (self.splits.len(), time - self.start);
        self.splits.push(Some(elapsed), !core::mem::take(&mut self.sector_spoiled));
        listener(Event::Split(Split {
            sector: sector as u8,
            time: self.splits.time(sector),
            elapsed,
            to_best: self.bests.lap_split(sector).map(|best| elapsed - best),
            to_ideal: self.bests.ideal(line).map(|ideal| elapsed - ideal),
        }));
    }

    /// A fault that only the whole lap shows.
    #[inline(never)]
    fn lap_fault(&self, time: Instant) -> Option<Fault> {
        let distance = self.distance_at(time).wrapping_sub(self.start_distance);
        if time - self.start < self.track.min_lap() {
            Some(Fault::TooQuick)
        } else if distance < i64::from((self.track.length() * 0.9) as i32) * PER_METRE {
            Some(Fault::ShortCut)
        } else {
            self.last_line.lapped_backwards().then_some(Fault::WrongWay)
        }
    }

    fn finish(&mut self, time: Instant, listener: Listener<'_, N>) {
        // Nothing tells which sector such a fault lies in, so none may compete.
        if let Some(fault) = self.lap_fault(time) {
            self.splits.void();
            self.sector_spoiled = true;
            self.fault.get_or_insert(fault);
        }
        let sectors = self.track.sectors().unwrap_or(self.splits.len() + 1);
        self.split(sectors, Some(time), listener);
        self.end(time, Outcome::Finished, listener);
        if self.track.kind() == Kind::Circuit {
            self.phase = Phase::FlyingLap;
            listener(Event::Started);
        }
    }

    /// Reports the running lap or outlap, and starts an outlap.
    #[inline(never)]
    fn end(&mut self, time: Instant, outcome: Outcome, listener: Listener<'_, N>) {
        let time = time.max(self.start);
        let mut summary = self.summary_at(time, outcome);
        self.bests.offer(&summary);
        if outcome != Outcome::Outlap {
            self.laps_ended = self.laps_ended.wrapping_add(1);
        }
        (self.start, self.start_distance) = (time, self.start_distance.wrapping_add(summary.distance));
        (self.phase, self.fault, self.sector_spoiled, self.penalties) = (Phase::Outlap, None, false, 0);
        (self.last_line, self.turns) = (LastLine::FAR, self.turns.wrapping_add(1));
        self.splits.clear();
        listener(Event::Ended(&mut summary));
    }

    fn outcome_if_stopped(&self) -> Outcome {
        if self.in_lap() && !self.lingers_at_start() { Outcome::Unfinished } else { Outcome::Outlap }
    }

    #[inline(never)]
    fn distance_at(&self, time: Instant) -> i64 {
        let speed = self.odometer.speed().unwrap_or_else(|| self.path.speed());
        let since = odometer::parts(speed * (self.now - time).step_secs());
        self.odometer.total().wrapping_sub(since).max(self.start_distance)
    }

    #[inline(never)]
    fn summary_at(&self, time: Instant, outcome: Outcome) -> Summary<N> {
        let is_lap = outcome != Outcome::Outlap;
        let sectors = if outcome == Outcome::Finished { self.splits.len() } else { self.sectors() };
        Summary {
            number: if is_lap { self.lap_number() } else { 0 },
            outcome,
            fault: self.fault.filter(|_| is_lap),
            time: (time - self.start).max(Duration::ZERO),
            sectors: sectors.max(self.splits.len() + usize::from(outcome != Outcome::Finished)) as u8,
            splits: self.splits.copied(),
            penalties: self.penalties,
            distance: self.distance_at(time).wrapping_sub(self.start_distance),
            ended: time,
            recording: Instant::default(),
            rows: 0,
            dropped_rows: 0,
        }
    }
}
