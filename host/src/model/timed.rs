//! Laps that have their times, as they come from the core on this machine or from a logger's.

use lapgate_core::Instant;
use lapgate_core::csv::Fixed;

use super::{Channel, LapResult, Track};
use crate::{Result, Summary};

/// What is being recorded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subject {
    /// The track.
    pub track: Track,
    /// The columns after the ten fixed ones.
    pub channels: Vec<Channel>,
    /// Who drives, or nothing.
    pub driver: String,
}

/// One row, as numbers and as the core wrote it.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The ten fixed columns.
    pub fixed: Fixed,
    /// One for each of the subject's channels.
    pub values: &'a [f64],
    /// The line of CSV.
    pub text: &'a [u8],
}

/// The timer's word on a lap.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// How the lap stands.
    pub result: LapResult,
    /// The source's clock when the recording began.
    pub recording: Instant,
    /// The rows that were made for it, of which some may be lost on the way.
    pub rows: u64,
}

impl From<&Summary> for Report {
    fn from(lap: &Summary) -> Self {
        Self { result: lap.into(), recording: lap.recording, rows: lap.rows.saturating_add(lap.dropped_rows) }
    }
}

/// A piece of a timed recording.
#[derive(Clone, Copy, Debug)]
pub enum Timed<'a> {
    /// A recording begins, and any before it is over.
    Begin(&'a Subject),
    /// A row of the running lap.
    Row(&'a Line<'a>),
    /// How that lap stands.
    Running(&'a Report),
    /// Its end.
    Ended(&'a Report),
}

/// Takes timed laps.
pub trait TimedOutput {
    /// Takes the next piece.
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()>;
}

impl<F: FnMut(Timed<'_>) -> Result<()>> TimedOutput for F {
    #[inline]
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()> {
        self(timed)
    }
}
