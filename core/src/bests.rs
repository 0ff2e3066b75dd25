//! The best lap and the best sectors.

use crate::{Duration, Summary};

/// Picks the best sectors, for the live timer and for the ideal lap alike. A tie goes to the earlier offer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bests<const N: usize> {
    // Zero stands for "none yet" in all three, as an `Option` would double their size.
    sectors: [Duration; N],
    lap: Duration,
    lap_splits: [Duration; N],
}

impl<const N: usize> Default for Bests<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> Bests<N> {
    /// No times yet.
    pub const fn new() -> Self {
        Self { sectors: [Duration::ZERO; N], lap: Duration::ZERO, lap_splits: [Duration::ZERO; N] }
    }

    /// Takes a valid sector time, and says whether it is the new best.
    pub fn offer_sector(&mut self, sector: usize, time: Duration) -> bool {
        self.sectors.get_mut(sector).is_some_and(|best| improve(best, time))
    }

    /// Takes a valid lap time, and says whether it is the new best.
    pub fn offer_lap(&mut self, time: Duration) -> bool {
        improve(&mut self.lap, time)
    }

    /// Takes whatever counts of a lap.
    #[inline(never)] // Its frame would add to the deepest stack, which is at the end of a lap.
    pub fn offer(&mut self, lap: &Summary<N>) {
        let is_best = lap.is_valid() && self.offer_lap(lap.time);
        for sector in 0..lap.splits.len() {
            self.offer_sector(sector, lap.splits.time(sector).unwrap_or_default());
            if is_best && let Some(split) = self.lap_splits.get_mut(sector) {
                *split = lap.splits.end(sector).unwrap_or_default();
            }
        }
    }

    /// The best valid lap.
    pub fn lap(&self) -> Option<Duration> {
        known(&self.lap)
    }

    /// The best lap's clock at the end of a sector.
    pub fn lap_split(&self, sector: usize) -> Option<Duration> {
        self.lap_splits.get(sector).and_then(known)
    }

    /// The best time in a sector.
    pub fn sector(&self, sector: usize) -> Option<Duration> {
        self.sectors.get(sector).and_then(known)
    }

    /// The sum of the best times in the first `sectors` sectors, once each has one.
    pub fn ideal(&self, sectors: usize) -> Option<Duration> {
        if sectors == 0 {
            return None;
        }
        self.sectors.get(..sectors)?.iter().map(known).sum()
    }
}

fn known(time: &Duration) -> Option<Duration> {
    (*time > Duration::ZERO).then_some(*time)
}

fn improve(best: &mut Duration, time: Duration) -> bool {
    let better = time > Duration::ZERO && known(best).is_none_or(|best| time < best);
    if better {
        *best = time;
    }
    better
}
