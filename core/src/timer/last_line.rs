//! What the car has done since the line that began its sector, which tells a spin or jitter from a lap.

/// Within these metres of a line, crossing it again is jitter.
const AT_LINE: f32 = 15.0;
/// Within these, crossing it again after backing over it is a spin.
const NEAR_LINE: f32 = 100.0;
/// One backward crossing is harmless: on kart tracks a neighbouring straight often runs through the gate.
const WRONG_WAYS_OF_A_BACKWARD_LAP: u8 = 2;

/// The furthest that the car has been from the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    At,
    Near,
    Far,
}

impl Reach {
    pub fn from_distance_squared(squared: f32) -> Self {
        if squared <= AT_LINE * AT_LINE {
            Self::At
        } else if squared <= NEAR_LINE * NEAR_LINE {
            Self::Near
        } else {
            Self::Far
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LastLine {
    pub reach: Reach,
    pub has_backed_over: bool,
    /// Whether the car has stood still at the start line.
    pub has_stood: bool,
    /// Backward crossings of a one-gate track that no forward one has undone.
    pub wrong_ways: u8,
}

impl LastLine {
    pub const FAR: Self = Self { reach: Reach::Far, has_backed_over: false, has_stood: false, wrong_ways: 0 };
    pub const JUST_PASSED: Self = Self { reach: Reach::At, ..Self::FAR };

    /// Whether crossing the line now would belong to the same pass.
    pub fn lingers(&self) -> bool {
        self.reach == Reach::At || (self.reach == Reach::Near && self.has_backed_over)
    }

    pub fn has_lapped_backwards(&self) -> bool {
        self.wrong_ways >= WRONG_WAYS_OF_A_BACKWARD_LAP
    }

    /// A forward crossing in the same pass undoes the backward one before it.
    pub fn cross_again(&mut self) {
        if self.has_backed_over {
            self.has_backed_over = false;
            self.wrong_ways = self.wrong_ways.saturating_sub(1);
        }
    }
}
