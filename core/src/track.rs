//! The lines that a lap must pass, and the least that counts as a lap.

use core::fmt;

use serde::{Deserialize, Serialize};

use crate::decimal::divide;
use crate::{Duration, Gate};

/// The shortest valid lap unless a track says otherwise.
pub const DEFAULT_MIN_LAP: Duration = Duration::from_secs(10);

/// Whether the finish is the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Each lap ends where the next begins.
    #[default]
    Circuit,
    /// Point to point: the last gate is the finish.
    Stage,
}

/// Why gates do not make a track.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Error {
    /// There are more sectors than the capacity `N`.
    TooManySectors,
    /// A stage needs a start and a finish.
    NoFinish,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooManySectors => "the track has more sectors than the timer holds",
            Self::NoFinish => "a stage needs two gates: a start and a finish",
        })
    }
}

impl core::error::Error for Error {}

/// A track of up to `N` sectors. The default has no gates: it logs, and times whatever signals arrive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Track<const N: usize> {
    /// The line at which each sector begins.
    starts: [Gate; N],
    finish: Gate,
    /// Zero where signals alone decide how many sectors there are.
    sectors: u8,
    kind: Kind,
    min_lap_millis: u32,
    length: f32,
}

impl<const N: usize> Default for Track<N> {
    fn default() -> Self {
        Self::signalled(Kind::Circuit)
    }
}

impl<const N: usize> Track<N> {
    /// A track from its start line and the other lines in driving order. Any of them may be [`Gate::SIGNALLED`].
    pub fn new(kind: Kind, gates: impl IntoIterator<Item = Gate>) -> Result<Self, Error> {
        let mut track = Self::signalled(kind);
        let mut gates = gates.into_iter().peekable();
        while let Some(gate) = gates.next() {
            if kind == Kind::Stage && gates.peek().is_none() {
                track.finish = gate;
                return if track.sectors == 0 { Err(Error::NoFinish) } else { Ok(track) };
            }
            *track.starts.get_mut(usize::from(track.sectors)).ok_or(Error::TooManySectors)? = gate;
            track.sectors += 1;
        }
        Ok(track)
    }

    /// A circuit that is known when the program is built, so that a recorder on it can be a `static`.
    pub const fn circuit<const GATES: usize>(gates: [Gate; GATES]) -> Self {
        const { assert!(GATES <= N, "the track has more sectors than the timer holds") };
        let mut track = Self { sectors: GATES as u8, ..Self::signalled(Kind::Circuit) };
        track.starts.split_at_mut(GATES).0.copy_from_slice(&gates);
        track
    }

    /// A track that signals alone time. It has as many sectors as they split it into.
    pub const fn signalled(kind: Kind) -> Self {
        const { assert!(N >= 1 && N < 255, "a track holds 1 to 254 sectors") };
        let min_lap_millis = (DEFAULT_MIN_LAP.micros() / 1000) as u32;
        Self { starts: [Gate::SIGNALLED; N], finish: Gate::SIGNALLED, sectors: 0, kind, min_lap_millis, length: 0.0 }
    }

    /// Makes quicker laps invalid.
    #[must_use]
    pub fn with_min_lap(self, min_lap: Duration) -> Self {
        let (millis, _) = divide(min_lap.micros().max(0) as u64, 3);
        Self { min_lap_millis: millis.try_into().unwrap_or(u32::MAX), ..self }
    }

    /// Gives the length in metres. A lap more than a tenth shorter took a short cut, and a far longer one missed the line.
    #[must_use]
    pub fn with_length(self, length: f32) -> Self {
        Self { length, ..self }
    }

    /// Circuit or stage.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The number of sectors, unless signals decide it.
    pub fn sectors(&self) -> Option<usize> {
        (self.sectors > 0).then_some(self.sectors.into())
    }

    /// The start line, the sector lines and a stage's finish, in driving order.
    pub fn gates(&self) -> impl Iterator<Item = &Gate> {
        (0..).map_while(|line| self.gate(line))
    }

    /// The gate of a line, counted in that order.
    #[inline(never)] // One copy saves a small logger's flash.
    pub(crate) fn gate(&self, line: usize) -> Option<&Gate> {
        let sectors = usize::from(self.sectors);
        if line < sectors {
            self.starts.get(line)
        } else {
            (self.kind == Kind::Stage && line == sectors && sectors > 0).then_some(&self.finish)
        }
    }

    /// The line at which a sector begins.
    pub(crate) fn sector_start(&self, sector: usize) -> Option<&Gate> {
        if sector < self.sectors().unwrap_or(N) { self.starts.get(sector) } else { None }
    }

    /// Whether a game's clock gives the result, so that gates only split it.
    #[inline(never)] // One copy saves a small logger's flash.
    pub(crate) fn is_clocked(&self) -> bool {
        self.kind == Kind::Stage && self.finish.is_signalled() && self.starts.first().is_some_and(Gate::is_signalled)
    }

    pub(crate) fn min_lap(&self) -> Duration {
        Duration::from_micros(i64::from(self.min_lap_millis) * 1000)
    }

    pub(crate) fn length(&self) -> f32 {
        self.length
    }
}
