//! Which lap a metadata file describes, and when it was driven.

use jiff::Timestamp;
use lapgate_core::{Duration, Instant};

use super::Metadata;
use crate::model::row::distance_parts;
use crate::model::{Ingredients, LapId, SessionId};

/// Two rows this near in time are one sample, since a time's cell is rounded to 10 µs.
pub const SAME_MOMENT: Duration = Duration::from_micros(11);
/// Laps whose ends lie this near each other end at one crossing.
const SAME_CROSSING: Duration = Duration::from_millis(2);
const SAME_EDGE: Duration = Duration::from_millis(1500);
const DAY_SECONDS: i64 = 86_400;

/// The time that a lap takes up: in Unix time if it is dated, and else on its recording's clock.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: Instant,
    pub end: Instant,
}

impl Span {
    pub fn holds(self, moment: Instant) -> bool {
        (self.start..self.end).contains(&moment)
    }

    pub fn middle(self) -> Instant {
        self.start + Duration::from_micros((self.end - self.start).micros() / 2)
    }

    pub fn reaches(self, moment: Instant) -> bool {
        self.end + SAME_CROSSING >= moment
    }

    pub fn covers(self, other: Self) -> bool {
        self.start - SAME_CROSSING <= other.start && self.reaches(other.end)
    }

    pub fn is_like(self, other: Self) -> bool {
        self.covers(other) && other.covers(self)
    }

    /// Whether both could be one drive in two exports, which need not begin and end on the same rows.
    pub fn is_roughly(self, other: Self) -> bool {
        [self.start - other.start, self.end - other.end].iter().all(|apart| apart.micros().abs() < SAME_EDGE.micros())
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.end.min(other.end) - self.start.max(other.start) > SAME_CROSSING || self.is_like(other)
    }

    pub fn is_followed_by(self, next: Self) -> bool {
        (next.start - self.end).micros().abs() <= SAME_CROSSING.micros()
    }

    pub fn joined(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

impl Metadata {
    /// Gives the lap an id and a session, where it has none yet.
    pub(crate) fn identify(&mut self) {
        if !self.id.is_known() {
            self.id = self.own_id();
        }
        if !self.session.is_known() {
            self.session = SessionId::beginning_with(self.id);
        }
    }

    /// The same for a file from before there were ids, or from another program.
    pub(super) fn identify_older(&mut self) {
        let session = match self.recording.as_str() {
            "" => Ingredients::new("day").number(self.time_stamp / DAY_SECONDS).text(&self.track_name),
            recording => Ingredients::new("recording").text(recording),
        };
        self.session = session.text(&self.driver).into();
        self.id = self.own_id();
        if self.ideal && !self.recording.is_empty() {
            self.ideal_sessions = vec![self.session];
        }
    }

    /// The id that the timer's own figures give. No choice of rows, channels or names changes those.
    pub(crate) fn own_id(&self) -> LapId {
        if self.ideal {
            let origins = self
                .ideal_sector_lap
                .iter()
                .map(ToString::to_string)
                .chain(self.ideal_sessions.iter().map(ToString::to_string));
            let id = origins.fold(Ingredients::new("ideal"), |id, origin| id.text(&origin));
            let id = if self.ideal_sector_lap.is_empty() { id.number(self.time_stamp) } else { id };
            return id.number(self.duration().micros()).into();
        }
        if self.recording.is_empty() {
            // This much is known of another program's lap even from its name alone.
            let millis = (self.lap_time * 1e3).round() as i64;
            return Ingredients::new("foreign").number(self.time_stamp).number(millis).into();
        }
        let id = Ingredients::new("lap")
            .number(self.span().end.micros())
            .number(self.duration().micros())
            .number(distance_parts(self.distance))
            .place(self.gates.first().map(|gate| gate.place));
        // A game counts in frames from zero, so two runs can be alike in all but the moment when they were driven.
        if self.clocked { id.text(&self.recording).into() } else { id.into() }
    }

    /// Whether TOTALTIME runs on evenly through the recording, so that laps can be held against each other by it.
    pub(crate) fn has_steady_clock(&self) -> bool {
        !self.recording.is_empty() && !self.clocked && !self.ideal
    }

    /// Where TOTALTIME counts from.
    pub(crate) fn origin(&self) -> Instant {
        match self.dated.then(|| self.recording.parse::<Timestamp>()) {
            Some(Ok(began)) => Instant::from_micros(began.as_microsecond()),
            _ => Instant::default(),
        }
    }

    pub(crate) fn span(&self) -> Span {
        self.span_from(self.origin())
    }

    /// The span that it would have without a date.
    pub(crate) fn span_in_recording(&self) -> Span {
        self.span_from(Instant::default())
    }

    fn span_from(&self, origin: Instant) -> Span {
        let end = origin + Duration::from_secs_f64(self.total_time);
        Span { start: end - self.duration(), end }
    }

    /// An undated drive keeps the dates that it was given when it was first recorded.
    pub(crate) fn take_wall_clock_of(&mut self, older: &Self) {
        self.recording.clone_from(&older.recording);
        self.time_stamp = older.time_stamp;
    }

    /// When the lap began, in Unix seconds.
    pub(crate) fn began(&self) -> i64 {
        match self.dated {
            true => self.span().start.micros().div_euclid(1_000_000),
            false if self.recording.is_empty() => self.time_stamp.saturating_sub(self.lap_time as i64),
            // The wall clock ran at its own pace while an undated log was read.
            false => self.recording.parse().map_or(self.time_stamp, Timestamp::as_second),
        }
    }

    /// Sorts laps into the order in which they were driven.
    pub(crate) fn order(&self) -> (i64, bool, &str, Duration) {
        (self.time_stamp, self.ideal, &self.recording, Duration::from_secs_f64(self.total_time))
    }
}
