//! What is known about a lap, in integers alone.

use core::fmt;

use heapless::Vec;
use serde::{Deserialize, Serialize};

use crate::{Duration, Instant};

/// Distances count in this many parts of a metre, which is what a CSV cell shows.
pub const PER_METRE: i64 = 100_000;

/// What a stretch of driving came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// Driving outside any lap, a false start included. Outlaps that follow each other belong together.
    Outlap,
    /// A lap that has not reached the finish.
    Unfinished,
    /// A lap from start to finish, valid or not.
    Finished,
}

/// Why a lap is not valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "camelCase")]
pub enum Fault {
    /// A gate was not passed.
    MissedGate,
    /// A gate was passed twice, as when the start line is missed.
    RepeatedGate,
    /// The only gate was crossed backwards twice.
    WrongWay,
    /// The good fixes stopped for a while, where the car may have passed a line.
    Hole,
    /// The position moved further than a car can.
    Jump,
    /// The lap was quicker than the track's least.
    TooQuick,
    /// The lap was more than a tenth shorter than the track.
    ShortCut,
    /// [`Signal::Invalidate`](crate::Signal::Invalidate) said so.
    Signalled,
    /// The lap ended in the pit lane.
    IntoPits,
    /// The lap began in the pit lane.
    OutOfPits,
    /// The car took a pit lane that passes beside the start gate, so that two laps are one.
    ThroughPits,
}

impl Fault {
    /// Every fault, so that a reader can find one by its text.
    pub const ALL: &[Self] = &[
        Self::MissedGate,
        Self::RepeatedGate,
        Self::WrongWay,
        Self::Hole,
        Self::Jump,
        Self::TooQuick,
        Self::ShortCut,
        Self::Signalled,
        Self::IntoPits,
        Self::OutOfPits,
        Self::ThroughPits,
    ];
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MissedGate => "a gate was missed",
            Self::RepeatedGate => "a gate was passed twice",
            Self::WrongWay => "driven the wrong way",
            Self::Hole => "a hole in the positions",
            Self::Jump => "a jump in the positions",
            Self::TooQuick => "quicker than min_lap",
            Self::ShortCut => "a short cut",
            Self::Signalled => "invalidated by a signal",
            Self::IntoPits => "into the pits",
            Self::OutOfPits => "out of the pits",
            Self::ThroughPits => "through the pits",
        })
    }
}

/// The lap's clock at the end of each sector so far.
///
/// Each entry is in microseconds: negated where the sector does not count, and 0 where its line was missed.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(from = "Vec<i64, N>")]
pub struct Splits<const N: usize> {
    // Being `Copy`, this goes into a summary without a second copy on the stack, as a `Vec` would not.
    ends: [i64; N],
    len: u8,
}

impl<const N: usize> From<Vec<i64, N>> for Splits<N> {
    fn from(ends: Vec<i64, N>) -> Self {
        Self { ends: core::array::from_fn(|sector| ends.get(sector).copied().unwrap_or(0)), len: ends.len() as u8 }
    }
}

impl<const N: usize> Serialize for Splits<N> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.ends().serialize(serializer)
    }
}

#[cfg(feature = "defmt")]
impl<const N: usize> defmt::Format for Splits<N> {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.ends().format(f);
    }
}

impl<const N: usize> PartialEq for Splits<N> {
    fn eq(&self, other: &Self) -> bool {
        self.ends() == other.ends()
    }
}

impl<const N: usize> Eq for Splits<N> {}

impl<const N: usize> Splits<N> {
    pub(crate) const fn new() -> Self {
        Self { ends: [0; N], len: 0 }
    }

    /// How many sectors lie behind the car.
    pub fn len(&self) -> usize {
        self.len.into()
    }

    /// Whether the car is in its first sector.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The lap's clock at a sector's start, if that line was seen.
    pub fn start(&self, sector: usize) -> Option<Duration> {
        if sector == 0 { Some(Duration::ZERO) } else { self.end(sector - 1) }
    }

    /// The lap's clock at a sector's end, if that line was seen.
    pub fn end(&self, sector: usize) -> Option<Duration> {
        self.ends().get(sector).filter(|&&end| end != 0).map(|end| Duration::from_micros(end.wrapping_abs()))
    }

    /// A sector's time, if it counts.
    pub fn time(&self, sector: usize) -> Option<Duration> {
        let end = self.ends().get(sector).filter(|&&end| end > 0)?;
        Some(Duration::from_micros(*end) - self.start(sector)?).filter(|&time| time > Duration::ZERO)
    }

    pub(crate) fn push(&mut self, end: Option<Duration>, counts: bool) {
        let end = end.map_or(0, |end| end.micros().max(1));
        if let Some(slot) = self.ends.get_mut(usize::from(self.len)) {
            *slot = if counts { end } else { -end };
            self.len += 1;
        }
    }

    pub(crate) fn clear(&mut self) {
        self.len = 0;
    }

    /// The first so many `sectors` do not count.
    pub(crate) fn void(&mut self, sectors: usize) {
        for end in self.ends.iter_mut().take(sectors) {
            *end = -end.wrapping_abs();
        }
    }

    /// The same, one sector at a time: `memcpy` would add a kilobyte to a small logger for this alone.
    #[inline(always)]
    pub(crate) fn copied(&self) -> Self {
        // Entries past the end mean nothing, and zeroing them would bring in `memclr`.
        let end = |sector: usize| self.ends.get(sector.min(self.len())).copied().unwrap_or(0);
        Self { ends: core::array::from_fn(end), len: self.len }
    }

    fn ends(&self) -> &[i64] {
        self.ends.get(..self.len()).unwrap_or_default()
    }
}

/// A lap at its end, or as it would be if the recording stopped now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "camelCase")]
pub struct Summary<const N: usize> {
    /// From 1 in each recording, and 0 for an outlap.
    pub number: u32,
    /// How far the lap got.
    pub outcome: Outcome,
    /// The first reason why it is not valid.
    pub fault: Option<Fault>,
    /// The lap time, with penalties and without pauses.
    pub time: Duration,
    /// The number of sectors of the track.
    pub sectors: u8,
    /// Its sectors so far.
    pub splits: Splits<N>,
    /// The number of penalties.
    pub penalties: u8,
    /// The distance driven, in [`PER_METRE`]ths of a metre.
    pub distance: i64,
    /// When the lap ended.
    pub ended: Instant,
    /// When the recording began.
    pub recording: Instant,
    /// Rows that the sink took. This and the next are the [`Recorder`](crate::Recorder)'s to fill in.
    pub rows: u64,
    /// Rows that it had no room for.
    pub dropped_rows: u64,
}

impl<const N: usize> Summary<N> {
    /// Whether the lap is finished and may be the best.
    pub fn is_valid(&self) -> bool {
        self.outcome == Outcome::Finished && self.fault.is_none()
    }
}
