//! What a source tells.

use lapgate_core::{Duration, Instant, Signal};

use crate::Result;
use crate::model::{Channel, Ending, Place, Reading, TimedOutput, Track};

/// A piece of a recording that is yet to be timed.
#[derive(Debug)]
pub enum Item<'a> {
    /// A recording begins, and any before it is over.
    Begin(Description),
    /// One step.
    Reading(&'a Reading<'a>),
    /// Word from the clock that times the [description's track](Description::track).
    Signal(Instant, Signal),
    /// Where the gates may be.
    Hint(Hint),
    /// Unix time is the source's clock plus this.
    Epoch(Duration),
}

/// Takes what a source tells: items to be timed or, from a logger that has done that, timed laps.
pub trait Output: TimedOutput {
    /// Takes the next item.
    fn take(&mut self, item: Item<'_>) -> Result<()>;

    /// Hears that a live source has had nothing to say for a moment.
    fn idle(&mut self) -> Result<()> {
        Ok(())
    }
}

/// What a source knows before its first reading.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    /// One for each value of a reading.
    pub channels: Vec<Channel>,
    /// The track's name, or nothing.
    pub track_name: String,
    /// The driver's name, or nothing.
    pub driver: String,
    /// The vehicle's name, or nothing.
    pub vehicle: String,
    /// The track that the source's signals time.
    pub track: Option<Track>,
    /// Whether its dates are those of a wall clock in an unknown zone, counted as if that were UTC.
    pub local_time: bool,
    /// Whether its format is that of a stored file, which is not timed as it happens even if it comes through a pipe.
    pub is_stored: bool,
    /// Whether this is an export of laps, whose rows are not the logger's own.
    pub resampled: bool,
    /// Whether its latitudes and longitudes are a simulator's, and so have no receiver's error.
    pub exact_positions: bool,
}

/// What a log says about its gates.
#[derive(Clone, Debug, PartialEq)]
pub enum Hint {
    /// A gate, with its heading where that is given.
    Gate(Boundary, Place, Option<f64>),
    /// A gate as two points, read in both orders of latitude and longitude.
    Ends(Boundary, [Option<[Place; 2]>; 2]),
    /// The car passed a line at this time.
    Passed(Boundary, Instant),
    /// The logger stops here, after the reading before, and starts again with the next. It does so at its own start
    /// line, which the readings may therefore fall just short of. Also told before the first and after the last.
    Cut,
    /// What is known by now of the run that a game's clock is timing.
    Ending(Ending),
}

/// What a line across the track is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Boundary {
    /// Laps begin here.
    Start,
    /// A line with this name, which is a sector line unless it lies at the start or the finish.
    Split(String),
    /// Laps end here.
    Finish,
}
