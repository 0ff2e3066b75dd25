//! Tells the pit lane from the track, by how the start line is usually crossed.

use super::{Listener, Timer};
use crate::lap::Fault;
use crate::{Instant, Kind};

/// In the pit lane a car has less than this share of its usual speed, and is more than these metres aside.
const PIT_SPEED_SHARE: f32 = 0.7;
const PIT_LANE_ASIDE: f32 = 7.0;
/// A pit lane lies within these metres of the start line's middle.
pub(super) const FURTHEST_PIT_LANE: f32 = 60.0;
/// A crossing with this share of the usual speed becomes the usual one, which so follows a receiver's drift.
const RACING_SPEED_SHARE: f32 = 0.85;

/// How a line was crossed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Passage {
    /// Metres to the right of its middle.
    pub aside: f32,
    pub speed: f32,
}

impl Passage {
    /// It is neither slower nor faster than any other.
    pub const UNSEEN: Self = Self { aside: 0.0, speed: f32::NAN };

    fn is_much_slower_than(self, usual: Self) -> bool {
        self.speed < PIT_SPEED_SHARE * usual.speed
    }

    fn is_in_pit_lane(self, usual: Self) -> bool {
        self.is_much_slower_than(usual) && (self.aside - usual.aside).abs() > PIT_LANE_ASIDE
    }
}

impl<const N: usize> Timer<N> {
    /// Passes the start gate, and names the laps on both sides if that was in the pit lane.
    pub(super) fn pass_start_gate(&mut self, time: Instant, passage: Passage, listener: Listener<'_, N>) {
        let is_usual = self.usual_start.speed.is_nan() || passage.speed > RACING_SPEED_SHARE * self.usual_start.speed;
        if is_usual && self.track.kind() == Kind::Circuit {
            self.usual_start = passage;
        }
        // Only its end shows where a first lap began.
        if self.lap.began.is_in_pit_lane(self.usual_start) {
            self.lap.void_first_sector(Fault::OutOfPits);
        }
        let is_in_pit_lane = passage.is_in_pit_lane(self.usual_start);
        self.pass_start_line(time, is_in_pit_lane.then_some(Fault::IntoPits), listener);
        self.lap.began = passage;
        if is_in_pit_lane {
            self.spoil(Fault::OutOfPits);
        }
    }

    /// Another part of the track may run there too, so this only names a fault that shows later.
    pub(super) fn pass_beside_start(&mut self, passage: Passage) {
        let is_due = Some(self.lap.sector() + 1) == self.track.sectors();
        if is_due && passage.is_much_slower_than(self.usual_start) {
            self.lap.has_crept_past_start = true;
        }
    }

    /// The fault of a lap that has missed the start line.
    pub(super) fn missed_start(&self, otherwise: Fault) -> Fault {
        if self.lap.has_crept_past_start { Fault::ThroughPits } else { otherwise }
    }
}
