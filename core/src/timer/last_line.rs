//! What the car has done since the line that began its sector, which tells a spin or jitter from a lap.
//!
//! A `way` is the metres driven in the running lap.

/// A car this many metres from a line has left it.
const AWAY: f32 = 15.0;
/// So has one that is clear of jitter and has driven [`SHORTEST_LAP`], as on a skidpad.
const CLEAR_OF_JITTER: f32 = 7.0;
const SHORTEST_LAP: f32 = 35.0;
/// A car that backs over a line within these metres of where it crossed has turned round on the same road.
const SAME_ROAD: f32 = 8.0;
/// The most metres driven in a spin there, and in one that comes back further aside, where a straight may run.
const LONGEST_SPIN: f32 = 400.0;
const LONGEST_WIDE_SPIN: f32 = 150.0;
/// No spin takes more than this share of the track's length.
const MOST_SHARE_OF_LENGTH: f32 = 0.75;
/// One backward crossing is harmless: on kart tracks a neighbouring straight often runs through the gate.
const WRONG_WAYS_OF_A_BACKWARD_LAP: u8 = 2;

#[derive(Clone, Copy, Debug)]
pub(super) struct LastLine {
    /// The lap's way at the line, in metres.
    passed_at: f32,
    /// Up to so many metres after that, a forward crossing ends a spin. It is 0 unless the car has backed over the line.
    spin_way: f32,
    /// Where the line was crossed, in metres to the right of its middle.
    aside: f32,
    pub has_left: bool,
    /// Whether the car has stood still at the start line.
    pub has_stood: bool,
    /// Backward crossings of a one-gate track that no forward one has undone.
    pub wrong_ways: u8,
}

impl LastLine {
    pub const FAR: Self = Self { has_left: true, ..Self::just_passed(0.0, -LONGEST_SPIN) };

    pub const fn just_passed(aside: f32, way: f32) -> Self {
        Self { passed_at: way, spin_way: 0.0, aside, has_left: false, has_stood: false, wrong_ways: 0 }
    }

    /// Whether crossing the line now would belong to the same pass.
    pub fn lingers(&self, way: f32) -> bool {
        !self.has_left || way - self.passed_at < self.spin_way
    }

    pub fn has_lapped_backwards(&self) -> bool {
        self.wrong_ways >= WRONG_WAYS_OF_A_BACKWARD_LAP
    }

    /// Takes the square of the car's distance from the line, which is NaN for a line that has no place.
    pub fn note_distance(&mut self, squared: f32, way: f32) {
        let away = if way - self.passed_at < SHORTEST_LAP { AWAY } else { CLEAR_OF_JITTER };
        let is_at_line = squared <= away * away;
        self.has_left = !is_at_line;
    }

    /// The track's `length` is 0 where it is not known.
    pub fn back_over(&mut self, aside: f32, length: f32) {
        let longest = if (aside - self.aside).abs() < SAME_ROAD { LONGEST_SPIN } else { LONGEST_WIDE_SPIN };
        let share = MOST_SHARE_OF_LENGTH * length;
        self.spin_way = if share > 0.0 && share < longest { share } else { longest };
    }

    /// A forward crossing in the same pass undoes the backward one before it.
    pub fn cross_again(&mut self, way: f32) {
        if self.spin_way > 0.0 {
            self.spin_way = 0.0;
            self.passed_at = way;
            self.wrong_ways = self.wrong_ways.saturating_sub(1);
        }
    }
}
