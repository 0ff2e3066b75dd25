//! What a logger tells its board.

use crate::Duration;
use crate::delta::Gap;
use crate::lap::Fault;

/// How a logger stands, for a display.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Status<'a> {
    /// Whether the receiver has lately given one.
    pub has_fix: bool,
    /// How many that fix came from.
    pub satellites: Option<u8>,
    /// The track's name, once there is one.
    pub track: Option<&'a str>,
    /// From 1, or 0 outside a lap.
    pub lap_number: u32,
    /// The running lap's clock.
    pub lap_time: Option<Duration>,
    /// The lap that was finished last on this track.
    pub last: Option<LastLap>,
    /// The best lap on this track, also from before the power was off.
    pub best: Option<Duration>,
    /// How the running lap stands against that one, unless that is stale.
    pub gap: Option<Gap>,
}

/// A finished lap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct LastLap {
    /// From 1.
    pub number: u32,
    /// Its time.
    pub time: Duration,
    /// Why it does not count.
    pub fault: Option<Fault>,
}

/// Something that has happened. With `defmt` it prints as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum News<'a> {
    /// Laps are now timed on the track of this name.
    Track(&'a str),
    /// The best lap on that track has come from the card.
    Best(Duration),
    /// A sector has ended.
    Split {
        /// From 0.
        sector: u8,
        /// The lap's clock.
        elapsed: Duration,
    },
    /// The gap to the best lap, once a second.
    Gap(Gap),
    /// A lap is finished.
    Lap(LastLap),
    /// The medium had no room for this many rows of the lap that has ended.
    DroppedRows(u32),
    /// The recording has ended, and its last record is with the medium.
    Stopped,
    /// A command failed its checksum.
    DamagedCommand,
    /// A track has too many gates or no finish.
    UnusableTrack,
    /// The button was pressed before the car had moved, so the line has no direction.
    NoDirection,
    /// A row or a lap was not stored: a value was too long, or the medium failed or stalled for laps on end.
    NotStored,
}

#[cfg(feature = "defmt")]
impl defmt::Format for News<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        use defmt::write;
        match *self {
            Self::Track(name) => write!(f, "timing on {=str}", name),
            Self::Best(time) => write!(f, "the best lap on the card is {}", time),
            Self::Split { sector, elapsed } => write!(f, "split {=u8} at {}", sector + 1, elapsed),
            Self::Gap(gap) => write!(f, "delta {}, on course for {}", gap.to_best, gap.predicted),
            Self::Lap(LastLap { number, time, fault: None }) => write!(f, "lap {=u32}: {}", number, time),
            Self::Lap(LastLap { number, time, fault: Some(fault) }) => {
                write!(f, "lap {=u32}: {}, invalid: {}", number, time, fault);
            }
            Self::DroppedRows(rows) => write!(f, "{=u32} rows were dropped", rows),
            Self::Stopped => write!(f, "the recording has ended"),
            Self::DamagedCommand => write!(f, "a command was damaged"),
            Self::UnusableTrack => write!(f, "a track has over {=usize} gates or no finish", super::GATES),
            Self::NoDirection => write!(f, "the line needs a direction: drive a few metres first"),
            Self::NotStored => write!(f, "a row or a lap could not be stored"),
        }
    }
}
