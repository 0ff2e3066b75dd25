//! Why a track, some laps or a request cannot be used.

use thiserror::Error;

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
    #[error("{0} is too short for an id, which needs four digits")]
    ShortId(String),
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
