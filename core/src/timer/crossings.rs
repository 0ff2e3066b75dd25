//! From a fix to the gates that were crossed on the way to it.

use super::clearing::Clearing;
use super::path::{Step, Stride, Trust};
use super::pits::{FURTHEST_PIT_LANE, Passage};
use super::{Flow, Listener, Timer};
use crate::lap::Fault;
use crate::{Fix, Gate, Instant};

/// Within these metres, a recording's first fix is on the start line.
const ON_LINE: f32 = 0.02;

/// A crossing of one of the track's lines.
#[derive(Clone, Copy, Debug)]
struct LineCrossing {
    time: Instant,
    line: usize,
    course: Course,
    /// Metres to the right of the gate's middle.
    aside: f32,
}

#[derive(Clone, Copy, Debug)]
enum Course {
    Forward,
    Backward,
    /// Forward past the end of the start gate, where a pit lane may be.
    Beside,
}

impl LineCrossing {
    #[inline(never)] // One copy saves a small logger's flash.
    fn is_before(&self, other: &Self) -> bool {
        if self.time == other.time { self.line < other.line } else { self.time < other.time }
    }
}

impl<const N: usize> Timer<N> {
    /// The last moment, on the source's clock, at which the way to this fix passes a gate. It changes nothing, so a
    /// caller that holds rows back between slow fixes can give the fix to the first row after the line.
    pub fn next_crossing(&self, fix: &Fix) -> Option<Instant> {
        let last = self.path.last()?;
        let last = Fix { time: last.time - self.clock.shift, ..*last };
        self.track.gates().filter_map(|gate| gate.passed(&last, fix)).max()
    }

    pub(super) fn take_fix(&mut self, fix: &Fix, listener: Listener<'_, N>) {
        if self.path.is_stale(fix) {
            return;
        }
        self.settle_suspect(Some(fix), listener);
        let stride = self.path.stride_to(fix.position, fix.time);
        match self.path.judge_fix(&stride) {
            Trust::Believed => self.drive_to(fix, &stride, Trust::Believed, listener),
            Trust::Suspect => self.path.hold_suspect(fix),
        }
    }

    /// Times the fix that was held back, if there is one, unless `next` shows it to be a spike.
    pub(super) fn settle_suspect(&mut self, next: Option<&Fix>, listener: Listener<'_, N>) {
        if let Some(fix) = self.path.release_suspect(next) {
            let stride = self.path.stride_to(fix.position, fix.time);
            self.drive_to(&fix, &stride, Trust::Suspect, listener);
        }
    }

    fn drive_to(&mut self, to: &Fix, stride: &Stride, trust: Trust, listener: Listener<'_, N>) {
        let step = self.path.judge_step(stride, trust);
        let is_excused = self.flow == Flow::Excused;
        self.flow = Flow::Running;
        // Where signals time the laps, a gate inside a bad step is missed, and no other sector suffers.
        let is_judged = !is_excused && step != Step::Driven && !self.is_timed_by_signals();
        if is_judged && step == Step::Hole && self.may_hide_line(to, stride) {
            self.spoil(Fault::Hole);
        }
        self.measure_way(to, stride, step);
        self.path.learn(stride, step);
        let is_clear = self.keeps_to_clearing(to);

        match step {
            Step::First => self.start_if_on_line(to, listener),
            Step::Jump if is_judged => self.spoil(Fault::Jump),
            Step::Jump => {}
            _ if is_clear => {}
            Step::Hole if is_judged => self.cross_gates(to, Some(Fault::Hole), listener),
            Step::Hole if !is_excused => {}
            Step::Lurch if is_judged => self.cross_gates(to, Some(Fault::Jump), listener),
            Step::Driven | Step::Lurch | Step::Hole => self.cross_gates(to, None, listener),
        }
        self.path.arrive(to);
        self.note_distance_from_line(to.position);
    }

    fn measure_way(&mut self, to: &Fix, stride: &Stride, step: Step) {
        if matches!(step, Step::First | Step::Jump) {
            return self.odometer.jump_to(to.position);
        }
        let mut metres = self.odometer.drive_to(to.position);
        if step == Step::Hole {
            // The road through a hole may bend.
            let unseen = self.path.speed() * stride.seconds;
            if unseen > metres {
                metres = unseen;
            }
        }
        self.lap.way += metres;
    }

    /// Whether the car could have passed its next line in a hole, or could not have driven the way at all.
    fn may_hide_line(&self, to: &Fix, stride: &Stride) -> bool {
        let Some(from) = self.path.last() else { return false };
        let reach = self.path.reach(stride.seconds);
        let next_gate = self.track.gate(self.lap.sector() + 1).or(self.track.gate(0));
        let is_in_reach =
            |gate: &Gate| (from.position - gate.centre()).length() + (to.position - gate.centre()).length() < reach;
        stride.chord.length() > reach || next_gate.is_some_and(is_in_reach)
    }

    fn is_timed_by_signals(&self) -> bool {
        self.track.is_clocked() || self.track.gates().all(Gate::is_signalled)
    }

    fn start_if_on_line(&mut self, fix: &Fix, listener: Listener<'_, N>) {
        let Some(start) = self.track.gate(0) else { return };
        if !self.lap.is_timed() && start.distance_squared(fix.position) < ON_LINE * ON_LINE {
            self.pass_line(0, fix.time, Passage::UNSEEN, listener);
        }
    }

    /// Whether the way to a fix is clear of all lines. The clearing moves along with the car.
    fn keeps_to_clearing(&mut self, to: &Fix) -> bool {
        if self.clearing.contains(to.position) {
            return true;
        }
        self.clearing = Clearing::around(to.position, &self.track);
        self.path.last().is_some_and(|from| self.clearing.contains(from.position))
    }

    /// Takes the step's crossings in order of time. Its `fault` spoils the sectors on both sides of each.
    fn cross_gates(&mut self, to: &Fix, fault: Option<Fault>, listener: Listener<'_, N>) {
        let mut taken = None;
        while let Some(crossing) = self.first_crossing_after(taken.as_ref(), to) {
            let speed = if fault.is_none() { self.path.speed() } else { Passage::UNSEEN.speed };
            let passage = Passage { aside: crossing.aside, speed };
            match crossing.course {
                Course::Forward => {
                    self.spoil_if_any(fault);
                    self.pass_line(crossing.line, crossing.time, passage, listener);
                    self.spoil_if_any(fault);
                }
                Course::Backward => self.back_over_line(crossing.line, crossing.aside),
                Course::Beside => self.pass_beside_start(passage),
            }
            taken = Some(crossing);
        }
    }

    /// Not inlined, so that its large frame is off the stack by the time that a lap ends.
    #[inline(never)]
    fn first_crossing_after(&self, taken: Option<&LineCrossing>, to: &Fix) -> Option<LineCrossing> {
        let from = self.path.last()?;
        let mut first: Option<LineCrossing> = None;
        for (line, gate) in self.track.gates().enumerate() {
            // A step crosses a line once at most, and interpolating is costly.
            if taken.is_some_and(|taken| taken.line == line) {
                continue;
            }
            let Some(crossing) = gate.crossing(from, to) else { continue };
            let aside = gate.aside(&crossing);
            let course = match (crossing.is_within_gate(), crossing.forward) {
                (true, true) => Course::Forward,
                (true, false) => Course::Backward,
                (false, true) if line == 0 && aside.abs() < FURTHEST_PIT_LANE => Course::Beside,
                (false, _) => continue,
            };
            let crossing = LineCrossing { time: crossing.time, line, course, aside };
            let is_to_come = taken.is_none_or(|taken| taken.is_before(&crossing));
            if is_to_come && first.is_none_or(|first| crossing.is_before(&first)) {
                first = Some(crossing);
            }
        }
        first
    }
}
