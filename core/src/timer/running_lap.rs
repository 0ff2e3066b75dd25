//! All that is known of the running lap or outlap, and is forgotten when it ends.

use super::last_line::LastLine;
use super::pits::Passage;
use crate::Instant;
use crate::lap::{Fault, Outcome, Splits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// No recording is running.
    Idle,
    Outlap,
    /// A lap that follows no other, so that lingering at the start line restarts it.
    FirstLap,
    FlyingLap,
}

#[derive(Clone, Debug)]
pub(super) struct RunningLap<const N: usize> {
    pub phase: Phase,
    /// When the lap's clock read zero. Pauses and penalties move it.
    pub start: Instant,
    /// What the odometer read then.
    pub start_distance: i64,
    /// Metres driven by the positions alone.
    pub way: f32,
    /// How the start gate was crossed.
    pub began: Passage,
    /// Whether the car has passed slowly beside the start gate.
    pub has_crept_past_start: bool,
    pub splits: Splits<N>,
    /// The first reason why the lap is not valid.
    pub fault: Option<Fault>,
    pub is_sector_spoiled: bool,
    pub penalties: u8,
    pub last_line: LastLine,
}

impl<const N: usize> RunningLap<N> {
    pub const IDLE: Self = Self { phase: Phase::Idle, ..Self::outlap(Instant::from_micros(0), 0) };

    /// Every lap begins as this, until a start line gives it another phase.
    const fn outlap(start: Instant, start_distance: i64) -> Self {
        Self {
            phase: Phase::Outlap,
            start,
            start_distance,
            way: 0.0,
            began: Passage::UNSEEN,
            has_crept_past_start: false,
            splits: Splits::new(),
            fault: None,
            is_sector_spoiled: false,
            penalties: 0,
            last_line: LastLine::FAR,
        }
    }

    /// Becomes an outlap in place: zeroing the splits would bring `memclr` into a small logger.
    #[inline(never)]
    pub fn become_outlap(&mut self, start: Instant, start_distance: i64) {
        *self = Self { splits: self.splits, ..Self::outlap(start, start_distance) };
        self.splits.clear();
    }

    /// Whether a start line began it.
    pub fn is_timed(&self) -> bool {
        matches!(self.phase, Phase::FirstLap | Phase::FlyingLap)
    }

    /// The sector that the car is in, from 0. The line that began it has the same number.
    pub fn sector(&self) -> usize {
        self.splits.len()
    }

    /// Whether this is a first lap that may yet turn out to be a false start.
    #[inline(never)] // One copy saves a small logger's flash.
    pub fn lingers_at_start(&self) -> bool {
        self.phase == Phase::FirstLap && self.sector() == 0 && self.last_line.lingers(self.way)
    }

    #[inline(never)] // One copy saves a small logger's flash.
    pub fn outcome_if_stopped(&self) -> Outcome {
        if self.is_timed() && !self.lingers_at_start() { Outcome::Unfinished } else { Outcome::Outlap }
    }

    /// Makes the lap invalid with its first sector, which may be over.
    pub fn void_first_sector(&mut self, fault: Fault) {
        self.splits.void(1);
        self.is_sector_spoiled |= self.splits.is_empty();
        self.fault.get_or_insert(fault);
    }

    /// Makes the lap invalid with all of its sectors so far, the running one included.
    pub fn void(&mut self, fault: Fault) {
        self.splits.void(N);
        self.is_sector_spoiled = true;
        self.fault.get_or_insert(fault);
    }
}
