//! What can go wrong, by kind. A message names the cause and where it lies; how to mend it is the caller's to say.

mod input;
mod laps;
mod league;

use std::io;
use std::path::PathBuf;

use thiserror::Error;

pub use self::input::{Foreign, InputError, Limit};
pub use self::laps::{LapsError, RequestError, TrackError};
pub use self::league::{LeagueError, RelayError};

/// The outcome of anything that can fail here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any failure.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input is past a stated limit.
    #[error(transparent)]
    Limit(#[from] Limit),
    /// A log or a lap file cannot be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A track cannot be used.
    #[error(transparent)]
    Track(#[from] TrackError),
    /// The laps at hand do not allow what was asked.
    #[error(transparent)]
    Laps(#[from] LapsError),
    /// What was asked makes no sense, whatever the data.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// A league cannot be changed or read like that.
    #[error(transparent)]
    League(#[from] LeagueError),
    /// A relay cannot be used.
    #[error(transparent)]
    Relay(#[from] RelayError),
    /// Another error, and where it arose.
    #[error("{location}: {cause}")]
    At {
        /// Where.
        location: Location,
        /// What.
        cause: Box<Error>,
    },
}

impl Error {
    /// The error itself, without its locations.
    pub fn cause(&self) -> &Self {
        match self {
            Self::At { cause, .. } => cause.cause(),
            _ => self,
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        InputError::Syntax(error.to_string()).into()
    }
}

/// Where an error arose.
#[derive(Debug, Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Location {
    #[error("{}", .0.display())]
    File(PathBuf),
    /// A port, a game, a relay or standard input.
    #[error("{0}")]
    Source(String),
    #[error("line {0}")]
    Line(u64),
    #[error("{0}")]
    Column(String),
    #[error("by track point {0}")]
    TrackPoint(u64),
    #[error("cannot write laps into {}", .0.display())]
    LapFolder(PathBuf),
    #[error("cannot write {}", .0.display())]
    Output(PathBuf),
    #[error("cannot listen on {0}")]
    Listener(String),
}

/// Adds a location to a failure.
pub(crate) trait Locate<T> {
    fn at(self, location: impl FnOnce() -> Location) -> Result<T>;
}

impl<T, E: Into<Error>> Locate<T> for Result<T, E> {
    #[inline]
    fn at(self, location: impl FnOnce() -> Location) -> Result<T> {
        self.map_err(|cause| Error::At { location: location(), cause: Box::new(cause.into()) })
    }
}
