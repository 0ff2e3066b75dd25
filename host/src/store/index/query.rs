//! The questions that a recorder asks of the index, so that it reads only a few of a folder's laps.

use lapgate_core::Duration;
use rusqlite::Params;

use super::{Failure, Index};
use crate::model::{LapId, SessionId};
use crate::store::Metadata;
use crate::store::identity::Span;

/// Laps that lie this near each other may be one, since an export ends on a whole sample.
const SLACK: Duration = Duration::from_secs(2);

/// Some of the laps at the top of a folder. An answer may hold more than were asked for.
#[derive(Clone, Copy)]
pub enum Query {
    All,
    Id(LapId),
    /// Laps with dates that take up some of this time.
    Dated(Span),
    /// The same on the clocks of recordings without dates.
    Undated(Span),
    /// Laps without dates that took this long.
    UndatedOfTime(Duration),
    /// Laps from an export that took about this long.
    ExportedOfTime(Duration),
    /// The ideal laps whose newest lap is of this session.
    IdealsOf(SessionId),
    /// The newest ideal lap and the newest valid lap of each track.
    OfEachTrack,
}

/// How a lap can be held against another: by its dates, its own clock, its lap time, or only its id.
#[derive(Clone, Copy)]
pub(super) enum Class {
    Dated,
    Undated,
    Exported,
    Other,
}

/// What a lap is found by.
pub(super) struct Keys {
    pub class: Class,
    pub id: String,
    pub ideal_session: Option<String>,
    /// The lap time, and the end of its span, in microseconds.
    pub time: i64,
    pub ended: i64,
    pub is_valid: bool,
}

impl Keys {
    pub fn of(lap: &Metadata) -> Self {
        let class = match lap {
            _ if lap.resampled => Class::Exported,
            _ if !lap.has_steady_clock() => Class::Other,
            _ if lap.dated => Class::Dated,
            _ => Class::Undated,
        };
        Self {
            class,
            id: lap.id.to_string(),
            ideal_session: lap.ideal.then(|| lap.session.to_string()),
            time: lap.duration().micros(),
            ended: lap.span().end.micros(),
            is_valid: lap.valid,
        }
    }
}

impl Index {
    /// The names of the laps' metadata files.
    pub fn answer(&self, query: Query) -> Result<Vec<String>, Failure> {
        match query {
            Query::All => self.names("SELECT path FROM laps WHERE class NOTNULL", []),
            Query::Id(id) => self.names("SELECT path FROM laps WHERE id = ?", [id.to_string()]),
            Query::Dated(span) => self.overlapping(Class::Dated, span),
            Query::Undated(span) => self.overlapping(Class::Undated, span),
            Query::UndatedOfTime(time) => self.of_time(Class::Undated, time, Duration::from_millis(1)),
            Query::ExportedOfTime(time) => self.of_time(Class::Exported, time, SLACK),
            Query::IdealsOf(session) => self.names("SELECT path FROM laps WHERE session = ?", [session.to_string()]),
            Query::OfEachTrack => {
                let newest =
                    "SELECT (SELECT max(path) FROM laps WHERE valid AND setting = digest) AS path FROM settings";
                self.names(&format!("SELECT path FROM ({newest}) WHERE path NOTNULL"), [])
            }
        }
    }

    fn overlapping(&self, class: Class, span: Span) -> Result<Vec<String>, Failure> {
        // The longest lap bounds the search.
        let sql = "SELECT path FROM laps WHERE class = ?1 AND ended - time <= ?3
                   AND ended BETWEEN ?2 AND ?3 + (SELECT max(time) FROM laps WHERE class = ?1)";
        self.names(sql, (class as u8, (span.start - SLACK).micros(), (span.end + SLACK).micros()))
    }

    fn of_time(&self, class: Class, time: Duration, slack: Duration) -> Result<Vec<String>, Failure> {
        let sql = "SELECT path FROM laps WHERE class = ? AND time BETWEEN ? AND ?";
        self.names(sql, (class as u8, (time - slack).micros(), (time + slack).micros()))
    }

    fn names(&self, sql: &str, values: impl Params) -> Result<Vec<String>, Failure> {
        let mut statement = self.database.prepare_cached(sql)?;
        Ok(statement.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}
