//! The best rolling lap: once round from a sector line, which unlike the ideal lap was really driven.

use lapgate_core::{Duration, Kind};

use crate::store::Lap;

/// The end of one lap with the beginning of the next.
pub struct Rolling<'a> {
    /// The lap in which it begins.
    pub lap: &'a Lap,
    /// The sector that it begins with, counted from 0.
    pub sector: usize,
    /// Its sectors, in the track's order.
    pub sectors: Vec<Duration>,
    /// Their sum.
    pub time: Duration,
}

impl<'a> Rolling<'a> {
    /// The quickest among one session's laps, which are in their order.
    pub fn best(laps: &[&'a Lap]) -> Option<Self> {
        let is_clean = |lap: &Lap| lap.result.verdict.reason().is_none() && lap.result.time == lap.metadata.duration();
        let goes_on = |[lap, next]: &&[&Lap; 2]| {
            lap.metadata.track_kind == Kind::Circuit
                && lap.result.is_valid()
                && is_clean(lap)
                && is_clean(next)
                && lap.metadata.span().is_followed_by(next.metadata.span())
        };
        let from_each_line = |&[lap, next]: &[&'a Lap; 2]| {
            (1..lap.result.sectors.len()).filter_map(move |sector| Self::from(lap, next, sector))
        };
        laps.array_windows().filter(goes_on).flat_map(from_each_line).min_by_key(|rolling| rolling.time)
    }

    fn from(lap: &'a Lap, next: &Lap, first: usize) -> Option<Self> {
        let time = |sector: usize| if sector < first { next.result.sector(sector) } else { lap.result.sector(sector) };
        let sectors: Vec<_> = (0..lap.result.sectors.len()).map(time).collect::<Option<_>>()?;
        let time = sectors.iter().fold(Duration::ZERO, |sum, &time| sum + time);
        Some(Self { lap, sector: first, sectors, time })
    }
}
