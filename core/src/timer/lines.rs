//! Which crossings and signals count: spins, false starts, and lines passed out of turn.
//!
//! Lines are numbered in driving order, from 0 for the start.

use super::last_line::LastLine;
use super::pits::Passage;
use super::running_lap::Phase;
use super::{Listener, Timer};
use crate::lap::Fault;
use crate::{Duration, Gate, Instant, Kind, Vector};

/// A beacon repeats itself, and may stand beside a gate. Within this time they mean the same pass.
const SAME_PASS: Duration = Duration::from_secs(1);

/// What a forward crossing means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pass {
    /// The line that was just passed, crossed again in a spin or by jitter.
    Again,
    /// The start line, which the car had not left: the first lap begins anew.
    FalseStart,
    Start,
    Split,
    /// A stage's finish.
    Finish,
    /// A line that this lap has left behind.
    Repeated,
    Ignored,
}

impl<const N: usize> Timer<N> {
    pub(super) fn pass_line(&mut self, line: usize, time: Instant, passage: Passage, listener: Listener<'_, N>) {
        match self.judge_pass(line, time) {
            Pass::Again => self.lap.last_line.cross_again(self.lap.way),
            Pass::FalseStart => self.restart_first_lap(time, listener),
            Pass::Start => {
                self.pass_start_gate(time, passage, listener);
                self.lap.last_line = LastLine::just_passed(passage.aside, self.lap.way);
            }
            Pass::Split => {
                self.split_at(line, Some(time), listener);
                self.lap.last_line = LastLine::just_passed(passage.aside, self.lap.way);
            }
            Pass::Finish => self.finish_lap(time, listener),
            Pass::Repeated => self.spoil(self.missed_start(Fault::RepeatedGate)),
            Pass::Ignored => {}
        }
    }

    fn judge_pass(&self, line: usize, time: Instant) -> Pass {
        let lap = &self.lap;
        if lap.is_timed() && line == lap.sector() && lap.last_line.lingers(lap.way) {
            // Once the car has stood at the start, its moving off restarts the lap, and no crossing does.
            if lap.lingers_at_start() && !lap.last_line.has_stood { Pass::FalseStart } else { Pass::Again }
        } else if line == 0 {
            Pass::Start
        } else if !lap.is_timed() || time <= lap.start {
            Pass::Ignored
        } else if line <= lap.sector() {
            if self.track.is_clocked() { Pass::Ignored } else { Pass::Repeated }
        } else if Some(line) == self.track.sectors() {
            Pass::Finish
        } else {
            Pass::Split
        }
    }

    /// The `fault` is that of the lap which ends here, if one does.
    pub(super) fn pass_start_line(&mut self, time: Instant, fault: Option<Fault>, listener: Listener<'_, N>) {
        let is_lapping = self.track.kind() == Kind::Circuit && self.lap.is_timed();
        if is_lapping && time - self.lap.start < SAME_PASS {
            return;
        }
        self.spoil_if_any(fault);
        if is_lapping && !self.lap.lingers_at_start() {
            self.finish_lap(time, listener);
        } else {
            self.begin_first_lap(time, listener);
        }
    }

    fn restart_first_lap(&mut self, time: Instant, listener: Listener<'_, N>) {
        let began = self.lap.began;
        self.begin_first_lap(time, listener);
        self.lap.began = began;
        self.lap.last_line = LastLine::just_passed(began.aside, self.lap.way);
    }

    /// Restarts a first lap when the car moves off after standing at the start. The odometer has the speed before.
    pub(super) fn restart_on_moving_off(&mut self, speed: Option<f32>, listener: Listener<'_, N>) {
        if self.lap.last_line.has_left || !self.lap.lingers_at_start() {
            return;
        }
        if self.odometer.speed() == Some(0.0) {
            self.lap.last_line.has_stood = true;
        }
        if self.lap.last_line.has_stood && speed.is_some_and(|speed| speed > 0.0) {
            self.restart_first_lap(self.now, listener);
        }
    }

    pub(super) fn back_over_line(&mut self, line: usize, aside: f32) {
        if !self.lap.is_timed() || line != self.lap.sector() {
            return;
        }
        let last_line = &mut self.lap.last_line;
        last_line.back_over(aside, self.track.length());
        if self.track.kind() == Kind::Circuit && self.track.sectors() == Some(1) {
            last_line.wrong_ways = last_line.wrong_ways.saturating_add(1);
        }
    }

    /// Notes when the car leaves the line that began its sector.
    pub(super) fn note_distance_from_line(&mut self, position: Vector) {
        if !self.lap.last_line.has_left {
            let gate = self.track.sector_start(self.lap.sector());
            let squared = gate.map_or(f32::NAN, |gate| gate.distance_squared(position));
            self.lap.last_line.note_distance(squared, self.lap.way);
        }
    }

    pub(super) fn signal_start(&mut self, time: Instant, listener: Listener<'_, N>) {
        self.pass_start_line(time, None, listener);
        // If the line has a gate as well, the car is about to cross it, and that is no second lap.
        if self.lap.phase == Phase::FlyingLap {
            self.lap.last_line = LastLine::just_passed(0.0, self.lap.way);
        }
    }

    /// Passes the next line that has no gate, at a `time` if anybody saw it.
    pub(super) fn signal_split(&mut self, time: Option<Instant>, listener: Listener<'_, N>) {
        let sector = self.lap.sector();
        let sector_began = self.lap.start + self.lap.splits.start(sector).unwrap_or_default();
        if time.is_some_and(|time| time <= sector_began) {
            return;
        }
        let has_no_gate = |&line: &usize| self.track.sector_start(line).is_some_and(Gate::is_signalled);
        if let Some(line) = (sector + 1..N).find(has_no_gate) {
            self.split_at(line, time, listener);
            self.lap.last_line = LastLine::FAR;
        }
    }
}
