//! What can go wrong, by kind. A message names the cause and where it lies; how to mend it is the caller's to say.

use std::io;
use std::path::PathBuf;

use thiserror::Error;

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

/// A limit that the input is past.
#[derive(Debug, Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Limit {
    #[error("{0} columns are over the limit of 2,048 channels")]
    Channels(usize),
    #[error("{0} sectors are over the limit of 64")]
    Sectors(usize),
    #[error("the log is over the limit of 33,554,432 samples")]
    Samples,
    #[error("the log, unpacked, is over the limit of 256 MiB")]
    Unpacked,
    #[error("the archive is over the limit of {0} files")]
    Members(usize),
    #[error("a line is over the limit of 1 MiB")]
    Line,
    #[error("the file is over the limit of 1 MiB")]
    SmallFile,
    #[error("no data comes within the limit of 4 MiB")]
    Preamble,
    #[error("its elements are nested over the limit of {0} deep")]
    Nesting(usize),
    #[error("the laps are over the format's limit of 4 GiB")]
    MotecSize,
    #[error("the lap is over the limit of 1 GiB")]
    SentLap,
}

/// What is wrong with a log or a lap file.
#[derive(Debug, Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum InputError {
    #[error("there is nothing in it")]
    Empty,
    #[error("no row names a time column and a position, so this is no log that lapgate knows")]
    NoHeader,
    #[error(transparent)]
    Foreign(Foreign),
    #[error("this iRacing file cannot be read: {0}")]
    Ibt(&'static str),
    #[error("it has no time column")]
    NoTime,
    #[error("no columns give a position, nor mark the laps; there are {0}")]
    NoPosition(String),
    #[error("the column has no unit, and its steps are too long for seconds")]
    NoTimeUnit,
    #[error("\"{0}\" is not a number")]
    NotANumber(String),
    #[error("\"{0}\" is ambiguous in a file with both decimal commas and decimal points")]
    AmbiguousNumber(String),
    #[error("\"{0}\" is not a time")]
    NotATime(String),
    #[error("\"{0}\" has lost its last digits, as in a spreadsheet")]
    RoundedTime(String),
    #[error("most positions share their time with others: the times have lost their decimals, as in a spreadsheet")]
    CoarseTimes,
    #[error("{number} is no angle of up to {limit} degrees")]
    NotAnAngle { number: f64, limit: f64 },
    #[error("the row has {cells} cells, but the header has {columns}")]
    WrongWidth { cells: usize, columns: usize },
    #[error("a row does not match its header")]
    ForeignRow,
    #[error("it has no fix: no RMC, GGA or GNS sentence and no NAV-PVT message gives a time and a place")]
    NoFix,
    #[error("it has no track points")]
    NoTrackPoints,
    #[error("track point {0} has no time")]
    Route(u64),
    #[error("its rows are sorted newest first; sort them by time, oldest first")]
    NewestFirst,
    #[error("a second log begins here, and a lap file holds only one")]
    SecondLog,
    #[error("the cell names no hemisphere")]
    NoHemisphere,
    #[error("the lap stream ends before its first whole header and checkpoint")]
    ShortStream,
    #[error("format version {0} needs a newer lapgate")]
    NewerVersion(u32),
    #[error("it has neither lapTime nor csvFile")]
    NotMetadata,
    #[error("an event's data is malformed")]
    MalformedEvent,
    /// A JSON, TOML or XML parser's own words.
    #[error("{0}")]
    Syntax(String),
}

/// A kind of file that is known and is not read, with the way to one that is.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Foreign {
    #[error("it is a FIT file, which lapgate does not read; export the activity as GPX")]
    Fit,
    #[error("it is a TCX file, which lapgate does not read; export the activity as GPX")]
    Tcx,
    #[error("it is a KML file, which lapgate does not read; export the drive as GPX or CSV")]
    Kml,
    #[error("it is a video, which lapgate does not read; export its GPS data as GPX or CSV")]
    Video,
    #[error("it is a spreadsheet or another office file, which lapgate does not read; save the sheet as CSV")]
    Spreadsheet,
    #[error("it is a PDF, which holds no log; export the session from the logger's software as CSV")]
    Pdf,
    #[error("it is a picture, which holds no log; export the session from the logger's software as CSV")]
    Picture,
    #[error("it is an archive, which lapgate does not open; unpack it, and record the logs in it")]
    Archive,
    #[error("it is a Parquet file, which lapgate does not read; export the table as CSV")]
    Parquet,
    #[error("it is an MDF file, which lapgate does not read; export it as CSV")]
    Mdf,
    #[error("it is one of AiM's older files, which lapgate does not read; export it from Race Studio as CSV")]
    OlderAim,
    #[error("it is a binary VBOX file, which lapgate does not read; export it as VBO")]
    VboxBinary,
    #[error("it is a Pi data set, which lapgate does not read; export it from Pi Toolbox as text")]
    Pi,
    #[error("it is a game's replay, which lapgate does not read; record the game's telemetry file, an .ibt or an .ld")]
    Replay,
    #[error("it is a MoTeC .ldx, which holds only lap markers; record the .ld of the same name, with this beside it")]
    MotecMarkers,
}

/// What is wrong with a track.
#[derive(Debug, Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum TrackError {
    #[error("the track has no [[gates]]")]
    NoGates,
    #[error("min_lap must be a number of seconds")]
    MinLap,
    #[error("length must be a number of metres")]
    Length,
    #[error("some gates have lat and lon, and others x and z")]
    MixedGates,
    #[error("the track needs a name")]
    NoName,
    #[error("a line lies off the driven line, or outside the stage")]
    OffLine,
    #[error("two lines lie less than {0} m apart")]
    CloseLines(f32),
    #[error("each corner needs a name")]
    CornerNames,
    #[error("a gate has no heading")]
    NoHeading,
    #[error("the log has latitude and longitude, but the track's gates have x and z")]
    GatesOnPlane,
    #[error("the log has x and z in metres, but the track's gates have lat and lon")]
    GatesOnGlobe,
    #[error("a GPS logger needs gates with lat and lon")]
    NotForLogger,
    #[error("the logger holds no more than {0} gates")]
    TooManyGates(usize),
    #[error(transparent)]
    Timer(lapgate_core::track::Error),
}

/// Why the laps at hand do not allow what was asked.
#[derive(Debug, Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum LapsError {
    #[error("no driven laps were found")]
    NoneDriven,
    #[error("it holds no logs and no laps")]
    EmptyFolder,
    #[error("it holds no valid lap")]
    NoneValid,
    #[error("there are no laps to export")]
    NoneToExport,
    #[error("there is no lap {0}")]
    Unknown(String),
    #[error("there is no such session")]
    NoSession,
    #[error("one of its laps has lost its CSV, so nothing was changed")]
    RowsMissing,
    #[error("there is no such track or session, or it has changed meanwhile")]
    UnknownTrack,
    #[error("these laps cannot be timed again, since {0}")]
    CannotRetime(&'static str),
    #[error("the ids of several laps begin with {0}")]
    Ambiguous(String),
    #[error("there is no ideal lap, since no lap has a valid time in sector {0}")]
    NoSectorTime(usize),
    #[error("{laps} is of another track, direction or sector layout than {wanted}")]
    OtherTrack { laps: String, wanted: String },
    #[error(
        "it shares too little road with the first lap: it ends too soon, is of another track or direction, or has other gates and no positions"
    )]
    NotComparable,
    #[error("a comparison takes 2 to 8 laps, and there are {0}")]
    ComparisonSize(usize),
    #[error("its rows show no way driven: that takes positions, or a speed with its unit")]
    NoPath,
    #[error("no lap here has positions that give a valid lap on {0}, so nothing was changed")]
    NoneOnTrack(String),
    #[error("it is {0}, and only a lap that was driven to the finish takes that ruling")]
    NotFinished(&'static str),
    #[error("it has no ruling to undo")]
    NoRuling,
    #[error("it is a lap file, and is never overwritten")]
    WouldOverwriteLap,
    #[error("it is no {0} that lapgate wrote, and is never overwritten")]
    WouldOverwrite(&'static str),
}

/// What is wrong with a request in itself.
#[derive(Debug, Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum RequestError {
    #[error("{problem}; the channels are {channels}")]
    Channels { problem: String, channels: String },
    #[error("write ROLE=NAME or ROLE=NAME:UNIT, where ROLE is one of {0}")]
    ColumnNames(String),
    #[error("a reading needs one value for each channel")]
    ReadingWidth,
    #[error("{0} is not serial:PORT[@BAUD]")]
    SerialPort(String),
    #[error("{0}:// cannot be one of these sources")]
    Scheme(String),
    #[error("a port or a game never ends, so it must be the last source")]
    EndlessSource,
    #[error("this build lacks the feature \"{0}\"")]
    MissingFeature(&'static str),
    #[error("a relay's address is like ws://localhost:4593 or https://rally.example/#key=...")]
    Address,
    #[error("a driver needs a name")]
    NoName,
    #[error("name the .ld file: the .ldx is written beside it")]
    MarkerFile,
    #[error("these laps are by several drivers, and a MoTeC file has one")]
    SeveralDrivers,
    #[error("a penalty is from a millisecond to an hour")]
    Penalty,
    #[error("write a date like 2026-06-14, a month like 2026-06, or a range like 2026-05..2026-06-14")]
    Days,
}

/// Why an organiser's wish cannot be met.
#[derive(Debug, Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum LeagueError {
    #[error("there is no event \"{0}\"")]
    NoEvent(String),
    #[error("nobody has driven a stage called \"{0}\"")]
    NoStage(String),
    #[error("\"{stage}\" could be any of these: {choices}")]
    SeveralStages { stage: String, choices: String },
    #[error("the name \"{0}\" is taken")]
    Taken(String),
    #[error("an event needs a name and a stage")]
    Incomplete,
    #[error("an event must close after it opens, and allow an attempt")]
    NoRoom,
    #[error("that is over the limit of {0} {1}")]
    TooMany(usize, &'static str),
    #[error("a later lapgate has written it")]
    Newer,
}

/// Why a relay cannot be used.
#[derive(Debug, Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum RelayError {
    #[error("the relay refuses: {0}")]
    Refused(String),
    #[error("a newer connection is using this link")]
    Replaced,
    #[error("it cannot be reached")]
    Unreachable,
    #[error("the relay has gone silent")]
    Silent,
    #[error("the relay has closed the connection")]
    Closed,
    #[error("more events came than could be held")]
    Overrun,
    #[error("{name} would share a folder with {other}")]
    SharedFolder { name: String, other: String },
    #[error("{0} has no invitation")]
    NotInvited(String),
    #[error("this user has run no such relay on this machine")]
    NoRelay,
    #[error("this user has several relays: {0}")]
    SeveralRelays(String),
    #[error("the relay at {0} has no public URL, so its links would work on no other machine")]
    NotPublic(String),
    #[error("this user has no directory for keys: name one in {0}")]
    NoKeyring(&'static str),
    #[error("a mirror asks for no key, so it listens only on loopback")]
    ExposedMirror,
    /// The WebSocket library's own words.
    #[error("{0}")]
    Transport(String),
}
