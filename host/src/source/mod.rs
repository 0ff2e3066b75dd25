//! Sources turn logs, ports and games into readings or timed laps, and know nothing of lap folders.

pub(crate) mod ahead;
mod batch;
pub mod format;
pub mod game;
mod input;
mod item;
mod live;
pub(crate) mod motion;
mod quality;

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::batch::Batch;
pub use self::input::Input;
pub use self::item::{Boundary, Description, Hint, Item, Output};
use crate::error::{Locate, Location, RequestError, Result};
pub use crate::model::Stop;
pub use crate::table::ColumnNames;

/// Serial ports run at this many baud unless told otherwise.
pub const DEFAULT_BAUD: u32 = 115_200;

/// Where readings come from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Source {
    /// A log or a lap stream in any format that is known.
    File(PathBuf),
    /// The same from standard input.
    Stdin,
    /// NMEA, UBX or a lap stream from a port, which is waited for while it is unplugged.
    Serial {
        /// Such as `/dev/ttyUSB0` or `COM3`.
        port: String,
        /// Bits a second.
        baud: u32,
    },
    /// A game's UDP packets.
    Game {
        /// Which game, such as `dirt`.
        scheme: String,
        /// What follows `://`.
        address: String,
    },
}

/// Hears how many of a file's bytes have been read, and how many it has.
pub type Progress = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// How sources are read.
#[derive(Clone, Default)]
pub struct Context {
    /// Which column of a table is which, where the usual names do not say.
    pub columns: ColumnNames,
    /// Ends the reading.
    pub stop: Stop,
    /// Hears of each block of a file.
    pub progress: Option<Progress>,
}

impl Source {
    /// The port, the game or the standard input that a text names. Any other text is a path, and gives `None`.
    pub fn parse_live(text: &str) -> Result<Option<Self>, RequestError> {
        if let Some(port) = text.strip_prefix("serial:") {
            let (port, baud) = match port.rsplit_once('@') {
                Some((port, baud)) => (port, baud.parse().unwrap_or(0)),
                None => (port, DEFAULT_BAUD),
            };
            if baud == 0 || port.is_empty() {
                return Err(RequestError::SerialPort(text.into()));
            }
            return Ok(Some(Self::Serial { port: port.into(), baud }));
        }
        let Some((scheme, address)) = text.split_once("://") else { return Ok((text == "-").then_some(Self::Stdin)) };
        game::named(scheme)?;
        Ok(Some(Self::Game { scheme: scheme.into(), address: address.trim_end_matches('/').into() }))
    }

    /// Whether what it gives is gone once it has been read.
    pub fn is_live(&self) -> bool {
        !matches!(self, Self::File(path) if path.is_file())
    }

    /// Whether it goes on until it is stopped.
    pub fn is_endless(&self) -> bool {
        matches!(self, Self::Serial { .. } | Self::Game { .. })
    }

    /// Reads to the end, or until asked to stop. The bytes are parsed on a thread of their own.
    pub fn read(&self, context: &Context, out: &mut dyn Output) -> Result<()> {
        let own = Context { stop: context.stop.for_part(), ..context.clone() };
        let read = |out: &mut dyn Output| match self.read_here(&own, out) {
            // Stopping cuts the input off in the middle of a line, which is no fault of the input's.
            Err(_) if own.stop.is_requested() => Ok(()),
            outcome => outcome.at(|| self.location()),
        };
        ahead::read_ahead(self.is_live(), &own.stop, read, out)
    }

    fn read_here(&self, context: &Context, out: &mut dyn Output) -> Result<()> {
        let stop = &context.stop;
        let mut input = match self.clone() {
            Self::Game { scheme, address } => return game::listen(game::named(&scheme)?.as_mut(), &address, stop, out),
            Self::File(path) if !self.is_live() => Input::file(&path, context)?,
            Self::File(pipe) => Input::stream(live::pipe(move || File::open(pipe), stop)),
            Self::Stdin => Input::stream(live::pipe(|| Ok(io::stdin()), stop)),
            Self::Serial { port, baud } => Input::port(live::port(port, baud, stop)?),
        };
        format::read(&mut input, context, out)
    }

    fn location(&self) -> Location {
        match self {
            Self::File(path) => Location::File(path.clone()),
            _ => Location::Source(self.to_string()),
        }
    }
}

/// Reads bytes in any format that is known, on the caller's thread.
pub fn read_from(bytes: impl Read, context: &Context, out: &mut dyn Output) -> Result<()> {
    format::read(&mut Input::stream(bytes), context, out)
}

/// The same for a file, which may have another beside it.
pub fn read_file(path: &Path, context: &Context, out: &mut dyn Output) -> Result<()> {
    format::read(&mut Input::file(path, context)?, context, out)
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::Serial { port, .. } => write!(f, "serial:{port}"),
            Self::Game { scheme, address } => write!(f, "{scheme}://{address}"),
        }
    }
}
