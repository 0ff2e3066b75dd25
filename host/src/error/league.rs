//! What goes wrong in a league, and on the way to its relay.

use thiserror::Error;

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
