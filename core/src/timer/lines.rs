//! Which crossings and signals count: spins, false starts, and lines passed out of turn.

use super::odometer::true_speed;

use super::{Flow, Listener, Phase, Timer};
use crate::gate::Crossing;
use crate::lap::Fault;
use crate::{Duration, Fix, Gate, Instant, Kind, Vector};

/// Within these metres of a line, crossing it again is jitter.
const AT_LINE: f32 = 15.0;
/// Within these, crossing it again after backing over it is a spin.
const NEAR_LINE: f32 = 100.0;
/// Within these, a first fix is on the start line.
const ON_LINE: f32 = 0.02;
/// A beacon repeats itself, and may stand beside a gate. Within this time they mean the same pass.
const SAME_PASS: Duration = Duration::from_secs(1);

/// How far the car has been from the line that began its sector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    At,
    Near,
    Far,
}

/// What the car has done since the line that began its sector.
#[derive(Clone, Copy, Debug)]
pub(super) struct LastLine {
    reach: Reach,
    backed_over: bool,
    stood: bool,
    /// Backward crossings of a one-gate track that no forward one has undone.
    wrong_ways: u8,
}

impl LastLine {
    pub const FAR: Self = Self { reach: Reach::Far, backed_over: false, stood: false, wrong_ways: 0 };
    const JUST_PASSED: Self = Self { reach: Reach::At, ..Self::FAR };

    fn lingers(&self) -> bool {
        self.reach == Reach::At || (self.reach == Reach::Near && self.backed_over)
    }

    /// One backward crossing is harmless: on kart tracks a neighbouring straight often runs through the gate.
    pub fn lapped_backwards(&self) -> bool {
        self.wrong_ways >= 2
    }
}

impl<const N: usize> Timer<N> {
    /// The last moment at which the way to this fix passes a gate. It changes nothing, so a caller that holds
    /// rows back between slow fixes can give the fix to the first row after the line.
    pub fn next_crossing(&self, fix: &Fix) -> Option<Instant> {
        let last = self.path.last()?;
        self.track.gates().filter_map(|gate| gate.passed(last, fix)).max()
    }

    pub(super) fn lingers_at_start(&self) -> bool {
        self.phase == Phase::FirstLap && self.splits.is_empty() && self.last_line.lingers()
    }

    /// Restarts a first lap when the car moves off after standing at the start.
    #[inline]
    pub(super) fn note_speed(&mut self, reported: Option<f32>, listener: Listener<'_, N>) {
        if self.last_line.reach == Reach::At && self.lingers_at_start() {
            self.last_line.stood |= self.odometer.speed() == Some(0.0);
            if self.last_line.stood && reported.and_then(true_speed).is_some_and(|speed| speed > 0.0) {
                self.begin(self.now, listener);
                self.last_line = LastLine::JUST_PASSED;
            }
        }
    }

    #[inline]
    pub(super) fn follow(&mut self, fix: &Fix, listener: Listener<'_, N>) {
        if self.path.has_suspect() {
            self.settle(Some(fix), listener);
        }
        if self.path.trusts(fix) {
            self.drive(fix, listener);
        }
    }

    #[cold]
    #[inline(never)]
    pub(super) fn settle(&mut self, next: Option<&Fix>, listener: Listener<'_, N>) {
        if let Some(fix) = self.path.settle(next) {
            self.drive(&fix, listener);
        }
    }

    #[inline(never)]
    fn drive(&mut self, to: &Fix, listener: Listener<'_, N>) {
        let fault = self.path.judge(to);
        let excused = core::mem::replace(&mut self.flow, Flow::Steady) == Flow::Excused;
        self.odometer.visit(to.position, fault == Some(Fault::Jump));
        match (self.path.last(), fault) {
            (None, _) => {
                let on_line = |start: &Gate| start.distance_squared(to.position) < ON_LINE * ON_LINE;
                if !self.in_lap() && self.track.gates().next().is_some_and(on_line) {
                    self.pass(0, to.time, listener);
                }
            }
            (Some(from), None) if !self.track.has_gate_between(from.position, to.position) => {}
            (_, Some(Fault::Jump)) if excused => {}
            // Where a game's clock rules, a gate inside a hole is missed and no other sector suffers.
            (_, Some(_)) if !excused && (self.track.is_clocked() || self.track.gates().all(Gate::is_signalled)) => {}
            (_, Some(Fault::Jump)) => self.spoil(Fault::Jump),
            (Some(_), hole) => self.cross_gates(to, hole.filter(|_| !excused), listener),
        }
        self.path.arrive(to);
        if self.last_line.reach != Reach::Far {
            self.note_reach(to.position);
        }
    }

    /// Takes the step's crossings in order of time. A faulty step spoils every sector that it touches.
    #[inline(always)]
    fn cross_gates(&mut self, to: &Fix, fault: Option<Fault>, listener: Listener<'_, N>) {
        let (mut taken, mut left) = (None, 1);
        loop {
            if let Some(fault) = fault {
                self.spoil(fault);
            }
            let next = if left > 0 { self.first_crossing_after(taken, to, &mut left) } else { None };
            let Some((time, line, forward)) = next else { return };
            taken = Some((time, line));
            if forward { self.pass(line, time, listener) } else { self.back_over(line) }
        }
    }

    #[inline(never)]
    fn first_crossing_after(
        &self,
        taken: Option<(Instant, usize)>,
        to: &Fix,
        others: &mut usize,
    ) -> Option<(Instant, usize, bool)> {
        let mut first: Option<(Instant, usize, bool)> = None;
        let from = self.path.last()?;
        *others = 0;
        for (line, gate) in self.track.gates().enumerate() {
            if let Some(Crossing { time, forward }) = gate.crossing(from, to)
                && Some((time, line)) > taken
            {
                *others += usize::from(first.is_some());
                first = first.filter(|&(earliest, ..)| earliest <= time).or(Some((time, line, forward)));
            }
        }
        first
    }

    fn note_reach(&mut self, position: Vector) {
        let squared =
            self.track.sector_start(self.splits.len()).map_or(f32::NAN, |gate| gate.distance_squared(position));
        let reach = match squared {
            _ if squared <= AT_LINE * AT_LINE => Reach::At,
            _ if squared <= NEAR_LINE * NEAR_LINE => Reach::Near,
            _ => Reach::Far,
        };
        self.last_line.reach = self.last_line.reach.max(reach);
    }

    fn back_over(&mut self, line: usize) {
        if self.in_lap() && line == self.splits.len() {
            self.last_line.backed_over = true;
            if self.track.kind() == Kind::Circuit && self.track.sectors() == Some(1) {
                self.last_line.wrong_ways = self.last_line.wrong_ways.saturating_add(1);
            }
        }
    }

    #[inline(never)]
    fn pass(&mut self, line: usize, time: Instant, listener: Listener<'_, N>) {
        let sector = self.splits.len();
        let again = self.in_lap() && line == sector && self.last_line.lingers();
        if again && (!self.lingers_at_start() || self.last_line.stood) {
            let undone = core::mem::take(&mut self.last_line.backed_over);
            self.last_line.wrong_ways = self.last_line.wrong_ways.saturating_sub(undone.into());
            return;
        }
        match line {
            0 if again => self.begin(time, listener),
            0 => self.start_line(time, listener),
            _ if !self.in_lap() || time <= self.start => return,
            _ if line <= sector && self.track.is_clocked() => return,
            _ if line <= sector => return self.spoil(Fault::RepeatedGate),
            _ if Some(line) == self.track.sectors() => return self.finish(time, listener),
            _ => self.split(line, Some(time), listener),
        }
        self.last_line = LastLine::JUST_PASSED;
    }

    fn start_line(&mut self, time: Instant, listener: Listener<'_, N>) {
        match self.track.kind() {
            Kind::Circuit if self.in_lap() && time - self.start < SAME_PASS => {}
            Kind::Circuit if self.in_lap() && !self.lingers_at_start() => self.finish(time, listener),
            _ => self.begin(time, listener),
        }
    }

    pub(super) fn signal_start(&mut self, time: Instant, listener: Listener<'_, N>) {
        self.start_line(time, listener);
        // If the line has a gate as well, the car is about to cross it, and that is no second lap.
        if self.phase == Phase::FlyingLap {
            self.last_line.reach = Reach::At;
        }
    }

    pub(super) fn signal_split(&mut self, time: Option<Instant>, listener: Listener<'_, N>) {
        let sector = self.splits.len();
        let began = self.start + self.splits.start(sector).unwrap_or_default();
        let line = (sector + 1..N).find(|&line| self.track.sector_start(line).is_some_and(Gate::is_signalled));
        if let Some(line) = line.filter(|_| time.is_none_or(|time| time > began)) {
            self.split(line, time, listener);
            self.last_line = LastLine::FAR;
        }
    }
}
