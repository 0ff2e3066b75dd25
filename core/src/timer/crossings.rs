//! From a fix to the gates that were crossed on the way to it.

use super::path::{Step, Trust};
use super::{Flow, Listener, Timer};
use crate::lap::Fault;
use crate::{Fix, Gate, Instant};

/// Within these metres, a recording's first fix is on the start line.
const ON_LINE: f32 = 0.02;

/// A crossing of one of the track's lines. They sort by time, and then by line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct LineCrossing {
    time: Instant,
    line: usize,
    forward: bool,
}

impl<const N: usize> Timer<N> {
    /// The last moment at which the way to this fix passes a gate. It changes nothing, so a caller that holds
    /// rows back between slow fixes can give the fix to the first row after the line.
    pub fn next_crossing(&self, fix: &Fix) -> Option<Instant> {
        let last = self.path.last()?;
        self.track.gates().filter_map(|gate| gate.passed(last, fix)).max()
    }

    pub(super) fn take_fix(&mut self, fix: &Fix, listener: Listener<'_, N>) {
        self.settle_suspect(Some(fix), listener);
        match self.path.judge_fix(fix) {
            Trust::Believed => self.drive_to(fix, listener),
            Trust::Suspect => self.path.hold_suspect(fix),
        }
    }

    /// Times the fix that was held back, if there is one, unless `next` shows it to be a spike.
    pub(super) fn settle_suspect(&mut self, next: Option<&Fix>, listener: Listener<'_, N>) {
        if let Some(fix) = self.path.release_suspect(next) {
            self.drive_to(&fix, listener);
        }
    }

    fn drive_to(&mut self, to: &Fix, listener: Listener<'_, N>) {
        let step = self.path.measure_step(to);
        if step == Step::Jump {
            self.odometer.jump_to(to.position);
        } else {
            self.odometer.drive_to(to.position);
        }

        let is_excused = self.flow == Flow::Excused;
        self.flow = Flow::Running;
        match step {
            Step::First => self.start_if_on_line(to, listener),
            Step::Driven if self.may_cross_gate(to) => self.cross_gates(to, None, listener),
            Step::Driven => {}
            Step::Hole if is_excused => self.cross_gates(to, None, listener),
            Step::Jump if is_excused => {}
            // A gate inside such a step is missed, and no other sector suffers.
            Step::Hole | Step::Jump if self.is_timed_by_signals() => {}
            Step::Hole => self.cross_gates(to, Some(Fault::Hole), listener),
            Step::Jump => self.spoil(Fault::Jump),
        }
        self.path.arrive(to);
        self.note_reach(to.position);
    }

    fn is_timed_by_signals(&self) -> bool {
        self.track.is_clocked() || self.track.gates().all(Gate::is_signalled)
    }

    fn start_if_on_line(&mut self, fix: &Fix, listener: Listener<'_, N>) {
        let Some(start) = self.track.gates().next() else { return };
        if !self.lap.is_timed() && start.distance_squared(fix.position) < ON_LINE * ON_LINE {
            self.pass_line(0, fix.time, listener);
        }
    }

    /// A quick test that spares nearly all steps the search for crossings.
    fn may_cross_gate(&self, to: &Fix) -> bool {
        self.path.last().is_some_and(|from| self.track.has_gate_between(from.position, to.position))
    }

    /// Takes the step's crossings in order of time. Its `fault` spoils every sector that it touches.
    fn cross_gates(&mut self, to: &Fix, fault: Option<Fault>, listener: Listener<'_, N>) {
        let mut taken = None;
        loop {
            if let Some(fault) = fault {
                self.spoil(fault);
            }
            let Some(crossing) = self.first_crossing_after(taken, to) else { return };
            if crossing.forward {
                self.pass_line(crossing.line, crossing.time, listener);
            } else {
                self.back_over_line(crossing.line);
            }
            taken = Some(crossing);
        }
    }

    /// Not inlined, so that its large frame is off the stack by the time that a lap ends.
    #[inline(never)]
    fn first_crossing_after(&self, taken: Option<LineCrossing>, to: &Fix) -> Option<LineCrossing> {
        let from = self.path.last()?;
        let mut first = None;
        for (line, gate) in self.track.gates().enumerate() {
            // A step crosses a line once at most, and interpolating is costly.
            if taken.is_some_and(|taken| taken.line == line) {
                continue;
            }
            let Some(crossing) = gate.crossing(from, to) else { continue };
            let crossing = LineCrossing { time: crossing.time, line, forward: crossing.forward };
            if taken.is_none_or(|taken| crossing > taken) && first.is_none_or(|first| crossing < first) {
                first = Some(crossing);
            }
        }
        first
    }
}
