//! How much there is to gain on the best lap.

use std::collections::HashMap;

use lapgate_core::Duration;

use super::mended::Mended;
use crate::analysis::Winners;
use crate::model::{LapId, Place};
use crate::store::{self, Lap};

/// Each lap takes a while to align, so only the best few in each sector and over the whole lap are.
const BEST_IN_A_SECTOR: usize = 3;
const BEST_LAPS: usize = 8;

/// What there is to gain on the best of some laps that the same gates timed, or `None` where the positions are too poor to say.
pub fn gain<'a>(laps: impl IntoIterator<Item = &'a Lap>) -> Option<Duration> {
    Gains::default().of(laps)
}

/// Whether a lap's sector times hold a receiver's drift. A simulator's, a beacon's and a single sector's do not.
pub fn has_drift(lap: &Lap) -> bool {
    let is_on_globe = lap.metadata.gates.first().is_some_and(|gate| matches!(gate.place, Place::Globe(_)));
    is_on_globe && !lap.metadata.exact_positions && lap.result.sectors.len() > 1
}

type SectorTimes = (LapId, Vec<Option<Duration>>);

/// Remembers the gains that it has worked out, for a program that asks again and again.
#[derive(Default)]
pub struct Gains {
    known: HashMap<Vec<SectorTimes>, Option<Duration>>,
}

impl Gains {
    pub fn of<'a>(&mut self, laps: impl IntoIterator<Item = &'a Lap>) -> Option<Duration> {
        const MOST_KNOWN: usize = 1000;
        let laps: Vec<_> = laps.into_iter().filter(|lap| !lap.result.is_ideal()).collect();
        let winners = Winners::among(laps.iter().copied());
        let best = winners.lap?;
        let measured = (best.result.time - winners.ideal()?).max(Duration::ZERO);
        let contenders = contenders(&laps, best.result.sectors.len());
        if !has_drift(best) || contenders.len() < 2 {
            return Some(measured);
        }
        if self.known.len() > MOST_KNOWN {
            self.known.clear();
        }
        let times = |lap: &&Lap| (lap.id(), lap.result.sectors.iter().map(|sector| sector.time).collect());
        let involved = [&[best], contenders.as_slice()].concat();
        let key = involved.iter().map(times).collect();
        // A penalty that a person added lies in no sector, and is there to gain.
        let gain = |ideal: Mended<'_>| (best.result.time - ideal.time()).max(Duration::ZERO);
        *self
            .known
            .entry(key)
            .or_insert_with(|| store::remembered(&involved, || Mended::of(best, &contenders).map(gain)))
    }
}

/// The laps that may have a part in the ideal lap.
pub(super) fn contenders<'a>(laps: &[&'a Lap], sectors: usize) -> Vec<&'a Lap> {
    let best = |count: usize, time: &dyn Fn(&Lap) -> Option<Duration>| {
        let mut timed: Vec<_> = laps.iter().enumerate().filter_map(|(index, lap)| Some((time(lap)?, index))).collect();
        timed.sort_unstable();
        timed.into_iter().take(count).map(|(_, index)| index).collect::<Vec<_>>()
    };
    let mut chosen = best(BEST_LAPS, &|lap| lap.result.is_valid().then_some(lap.result.time));
    chosen.extend((0..sectors).flat_map(|sector| best(BEST_IN_A_SECTOR, &|lap| lap.result.sector(sector))));
    chosen.sort_unstable();
    chosen.dedup();
    chosen.into_iter().map(|index| laps[index]).collect()
}
