//! Sources turn bytes into readings, and know nothing of lap files.

pub(crate) mod ahead;
mod dirt;
pub(crate) mod game;
mod input;
mod laps;
mod log;
mod motion;
mod nmea;
mod sniff;
mod stream;

use std::fmt;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context as _, Result, bail, ensure};
use lapgate_core::{Duration, Instant, Signal};

pub use self::dirt::Dirt;
pub use crate::table::ColumnNames;
use crate::{Channel, Lap, Place, Reading, Subject, Summary, Track, WrongCall, lap};

/// Serial ports run at this many baud unless told otherwise.
pub const DEFAULT_BAUD: u32 = 115_200;

/// Where readings come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A log or a lap stream in any format that is known.
    File(PathBuf),
    /// Lap files, which are replayed recording by recording.
    Laps(Vec<Lap>),
    /// The same as a file, from standard input.
    Stdin,
    /// NMEA or a lap stream from a port, which is waited for while it is unplugged.
    Serial {
        /// Such as `/dev/ttyUSB0` or `COM3`.
        port: String,
        /// Bits a second.
        baud: u32,
    },
    /// DiRT's UDP packets, at an address to listen on.
    Dirt(String),
}

/// What a source tells.
#[derive(Debug)]
pub enum Item<'a> {
    /// A recording begins, and any before it is over.
    Begin(Description),
    /// One step.
    Reading(&'a Reading<'a>),
    /// Word from the clock that times the [description's track](Description::track).
    Signal(Instant, Signal),
    /// A hint at where the gates are.
    Mark(Mark),
    /// Unix time is the source's clock plus this.
    Epoch(Duration),
    /// A live source has had nothing to say for a moment.
    Idle,
    /// A recording begins that a device has timed and formatted already.
    Device(Subject),
    /// One of its rows.
    Row(&'a [u8]),
    /// How its lap stands.
    Checkpoint(&'a Summary),
    /// The end of its lap.
    End(&'a Summary),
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
    /// The track that the source was timed on, or that its signals time.
    pub track: Option<Track>,
}

/// What a log says about its gates.
#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// A gate, with its heading where that is given.
    Gate(Role, Place, Option<f64>),
    /// A gate as two points, read in both orders of latitude and longitude.
    Line(Role, [Option<[Place; 2]>; 2]),
    /// The car passed a start, sector or finish line.
    Passed(Role, Instant),
}

/// What a line is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Laps begin here.
    Start,
    /// A line with this name, which is a sector line unless it lies at the start or the finish.
    Split(String),
    /// Laps end here.
    Finish,
}

/// Takes a source's items.
pub type Output<'a> = &'a dyn Fn(Item<'_>) -> Result<()>;

/// Asks a source to end, from another thread or a signal handler.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Asks.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether somebody has.
    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// How sources are read.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// Which column of a table is which, where the usual names do not say.
    pub columns: ColumnNames,
    /// Whether a device's rows are wanted as readings, to be timed and sampled anew.
    pub retime: bool,
    /// Ends the reading.
    pub stop: Stop,
}

impl Source {
    /// Reads the arguments of `lapgate record`. Folders are opened, and all lap files become one source.
    pub fn parse_all(arguments: &[impl AsRef<Path>]) -> Result<Vec<Self>> {
        let (mut sources, mut laps) = (Vec::new(), Vec::new());
        for path in arguments.iter().map(AsRef::as_ref) {
            if let Some(live) = Self::parse_live(&path.to_string_lossy())? {
                sources.push(live);
            } else if path.is_dir() {
                let logs: Vec<_> = lap::files_below(path)?.into_iter().filter(|file| may_be_log(file)).collect();
                // Laps beside logs were most likely made from them, and would be recorded twice.
                let found = if logs.is_empty() { lap::find(path)? } else { Vec::new() };
                ensure!(logs.len() + found.len() > 0, "{} holds no logs and no laps", path.display());
                sources.extend(logs.into_iter().map(Self::File));
                laps.extend(found);
            } else if lap::is_lap_file(path) {
                laps.push(Lap::open(path)?);
            } else {
                sources.push(Self::File(path.into()));
            }
        }
        if !laps.is_empty() {
            sources.insert(0, Self::Laps(laps));
        }
        if sources.iter().rev().skip(1).any(|source| matches!(source, Self::Serial { .. } | Self::Dirt(_))) {
            bail!(WrongCall("a port or a game never ends, so it must be the last source".into()));
        }
        Ok(sources)
    }

    fn parse_live(text: &str) -> Result<Option<Self>, WrongCall> {
        if let Some(port) = text.strip_prefix("serial:") {
            let (port, baud) =
                port.rsplit_once('@').map_or((port, Some(DEFAULT_BAUD)), |(port, baud)| (port, baud.parse().ok()));
            let baud = baud.filter(|&baud| baud > 0 && !port.is_empty());
            return Ok(Some(Self::Serial {
                port: port.into(),
                baud: baud.ok_or(WrongCall(format!("{text} is not serial:PORT[@BAUD]")))?,
            }));
        }
        match text.split_once("://") {
            Some(("dirt", address)) => Ok(Some(Self::Dirt(address.trim_end_matches('/').into()))),
            Some((scheme, _)) => Err(WrongCall(format!("{scheme}:// cannot be one of these sources"))),
            None => Ok((text == "-").then_some(Self::Stdin)),
        }
    }

    /// Whether what it gives is gone once it has been read.
    pub fn is_live(&self) -> bool {
        match self {
            Self::File(path) => !path.is_file(),
            Self::Laps(_) => false,
            _ => true,
        }
    }

    /// Reads to the end, or until asked to stop.
    pub fn read(&self, context: &Context, out: Output<'_>) -> Result<()> {
        if self.is_live() {
            self.read_here(context, out)
        } else {
            ahead::read_ahead(|out| self.read_here(context, out), out)
        }
    }

    fn read_here(&self, context: &Context, out: Output<'_>) -> Result<()> {
        let outcome = match self {
            Self::Laps(laps) => laps::replay(laps, context, out),
            Self::Dirt(address) => dirt::listen(address, &context.stop, out).context(self.to_string()),
            _ => input::open(self, &context.stop, out)
                .and_then(|input| read_bytes(input, self, context, out))
                .context(self.to_string()),
        };
        // Stopping cuts the input off in the middle of a line, which is no fault of the input's.
        outcome.or_else(|error| if context.stop.is_requested() { Ok(()) } else { Err(error) })
    }
}

/// Reads bytes in any format that is known, as [`Source::File`] does.
pub fn read_from(input: impl BufRead, context: &Context, out: Output<'_>) -> Result<()> {
    read_bytes(input, &Source::Stdin, context, out)
}

fn read_bytes(input: impl BufRead, source: &Source, context: &Context, out: Output<'_>) -> Result<()> {
    sniff::read(crate::table::decoded(input), matches!(source, Source::Serial { .. }), context, out)
}

fn may_be_log(path: &Path) -> bool {
    let recognised = || std::fs::File::open(path).is_ok_and(|file| sniff::recognises(crate::table::decoded(file)));
    let is_log = !lap::is_lap_file(path) && recognised();
    if !is_log && !lap::is_lap_file(path) && !lap::has_extension(path, "toml") {
        ::log::info!("passed over {}, which is no log that lapgate knows", path.display());
    }
    is_log
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Laps(_) => f.write_str("the laps"),
            Self::Stdin => f.write_str("standard input"),
            Self::Serial { port, .. } => write!(f, "serial:{port}"),
            Self::Dirt(address) => write!(f, "dirt://{address}"),
        }
    }
}
