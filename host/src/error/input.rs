//! Why a file cannot be read.

use thiserror::Error;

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
