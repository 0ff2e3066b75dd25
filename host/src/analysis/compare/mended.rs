//! The ideal lap without a receiver's drift.
//!
//! Drift moves the sector lines from lap to lap, so the best raw sectors are partly luck, and their seams skip or repeat
//! some road. Here each lap's sectors are read from its gap to the best lap, and so end at the same places.

use std::path::Path;

use lapgate_core::Duration;

use super::POOR;
use super::course::{Course, Waypoint};
use super::pair::{First, Pair};
use crate::analysis::ideal;
use crate::error::Result;
use crate::model::Sector;
use crate::model::place::Map;
use crate::store::Lap;

/// With a smaller share of the valid laps aligned well, the quickest sectors may be among the others.
const LEAST_SHARE: f64 = 0.7;

/// The truly quickest lap in each sector.
pub struct Mended<'a> {
    best: First<'a>,
    /// The best lap's stations at each line, from the start to the finish.
    lines: Vec<usize>,
    pairs: Vec<(&'a Lap, Pair)>,
    /// For each sector, which of the pairs wins it.
    winners: Vec<usize>,
}

impl<'a> Mended<'a> {
    /// `None` where the positions are too poor, or the rows cannot be read.
    pub fn of(best: &'a Lap, laps: &[&'a Lap]) -> Option<Self> {
        let best = First::coarse(best).ok()?;
        if best.reference.course.noise > POOR || !best.reference.course.has_positions() {
            return None;
        }
        let pair = |&lap: &&'a Lap| Some((lap, best.pair_with(lap, lap.result.is_valid()).ok()?));
        let mut pairs: Vec<_> = laps.iter().filter_map(pair).collect();
        pairs.retain(|(_, pair)| pair.course.has_positions() && pair.found.doubt <= POOR);
        let aligned = pairs.iter().filter(|(lap, _)| lap.result.is_valid()).count();
        if (aligned as f64) < LEAST_SHARE * laps.iter().filter(|lap| lap.result.is_valid()).count() as f64 {
            return None;
        }
        let lines = [vec![0], best.splits(), vec![best.reference.times.len() - 1]].concat();
        let mut mended = Self { best, lines, pairs, winners: Vec::new() };
        for sector in 0..mended.lines.len() - 1 {
            let times = (0..mended.pairs.len()).filter_map(|pair| Some((mended.sector(pair, sector).time?, pair)));
            mended.winners.push(times.min()?.1);
        }
        Some(mended)
    }

    pub fn time(&self) -> Duration {
        let times = self.winners.iter().enumerate().filter_map(|(sector, &pair)| self.sector(pair, sector).time);
        times.fold(Duration::ZERO, |sum, time| sum + time)
    }

    /// Its rows, as files in `scratch`.
    pub fn write(&self, scratch: &Path) -> Result<Lap> {
        let origin = |(sector, &pair): (usize, &usize)| {
            let mut lap = self.pairs[pair].0.clone();
            lap.result.sectors.fill(Sector::default());
            lap.result.sectors[sector] = self.sector(pair, sector);
            lap
        };
        ideal::write(&self.winners.iter().enumerate().map(origin).collect::<Vec<_>>(), scratch)
    }

    /// Its way as the best lap's receiver would have seen it. The map is that lap's, unless there is one.
    pub fn course(&self, map: &mut Option<Map>) -> Option<Course> {
        let own_map = self.best.map?;
        let map = map.get_or_insert(own_map);
        let mut way = Vec::new();
        for (&[from, to], &pair) in self.lines.array_windows().zip(&self.winners) {
            let found = &self.pairs[pair].1.found;
            let seam = way.pop().unwrap_or(Waypoint::default());
            for station in from..=to {
                way.push(Waypoint {
                    along: seam.along + found.metres[station] - found.metres[from],
                    time: seam.time + self.clock(pair, station)? - self.clock(pair, from)?,
                    position: map.position(own_map.place(found.positions[station])?)?,
                });
            }
        }
        let noise = self.winners.iter().map(|&pair| self.pairs[pair].1.course.noise).fold(0.0, f64::max);
        Some(Course::through(&way, noise))
    }

    /// A lap's clock at a station.
    fn clock(&self, pair: usize, station: usize) -> Option<f64> {
        Some(self.best.reference.times[station] + self.pairs[pair].1.gaps[station]?)
    }

    fn sector(&self, pair: usize, sector: usize) -> Sector {
        // The lines lie between stations, so only the gap is taken from those.
        let best = &self.best.lap.metadata;
        let at = |line: usize| {
            let time = best.sector_starts.get(line).map_or(Some(best.lap_time), |start| *start)?;
            Some(Duration::from_secs_f64(time + self.pairs[pair].1.gaps[self.lines[line]]?))
        };
        let [start, end] = [sector, sector + 1].map(at);
        let counts = self.pairs[pair].0.result.sector(sector).is_some();
        Sector { start, time: if counts { end.zip(start).map(|(end, start)| end - start) } else { None } }
    }
}
