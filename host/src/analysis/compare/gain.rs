//! How much there is to gain on the best lap. The best raw sectors promise too much, being those that drift favoured.

use super::align::Reference;
use super::course::Course;
use super::{POOR, splits, trace_of};
use crate::error::Result;
use crate::model::smooth::mean;
use crate::store::Lap;

/// Only the quickest laps have best sectors, and each takes a while to align.
const MOST_LAPS: usize = 50;

/// In seconds: each lap's sectors are read from its gap to the best lap, and then each sector keeps its raw mean.
/// `None` for positions that are exact or missing, whose sectors need no correcting, or too poor for it.
pub fn corrected(best: &Lap, laps: &[Lap]) -> Result<Option<f64>> {
    let mut map = None;
    let reference = Reference::new(Course::of(best, &mut map)?, 1);
    if reference.course.is_exact || !reference.course.has_positions() || reference.course.noise > POOR {
        return Ok(None);
    }
    let lines = [vec![0], splits(best, &reference), vec![reference.times.len() - 1]].concat();
    let mut valid: Vec<_> = laps.iter().filter(|lap| lap.result.is_valid() && lap.rulings.is_empty()).collect();
    valid.sort_by_key(|lap| lap.result.time);

    let mut raw = vec![Vec::new(); lines.len() - 1];
    let mut aligned = raw.clone();
    for lap in valid.into_iter().take(MOST_LAPS) {
        let Ok(trace) = trace_of(lap, true, best, &reference, map) else { continue };
        for (sector, &[from, to]) in lines.array_windows().enumerate() {
            if let (Some(time), Some(entry), Some(exit)) = (lap.result.sector(sector), trace.gaps[from], trace.gaps[to])
            {
                raw[sector].push(time.secs_f64());
                aligned[sector].push(exit - entry);
            }
        }
    }
    let least = |(raw, aligned): (&Vec<f64>, &Vec<f64>)| {
        Some(aligned.iter().copied().reduce(f64::min)? - mean(aligned) + mean(raw))
    };
    let ideal: Option<f64> = raw.iter().zip(&aligned).map(least).sum();
    Ok(ideal.map(|ideal| (best.metadata.lap_time - ideal).max(0.0)))
}
