//! The metadata file: PERRINN's fields in PERRINN's order, and then ours.

mod parsing;

use std::sync::Arc;

use lapgate_core::csv::{FIXED_CHANNELS, Fixed};
use lapgate_core::{Duration, Kind};
use serde::{Deserialize, Serialize};

use super::indented_json;
use crate::model::row::metres;
use crate::model::{Channel, Ending, Gate, LapId, LapResult, Reason, Sector, SessionId, Subject, Track, Verdict};

const FORMAT_VERSION: u32 = 1;

/// What is known about one lap file. Times are in seconds and distances in metres.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    /// The track's name.
    pub track_name: String,
    /// 1.
    pub file_format_version: u32,
    /// Rows a second, rounded.
    #[serde(deserialize_with = "rounded")]
    pub frequency: u32,
    /// From 1, and 0 for an ideal lap or an outlap.
    pub lap_index: i64,
    /// The lap time, or the time so far.
    pub lap_time: f64,
    /// Whether the lap reached the finish.
    pub completed: bool,
    /// How many sectors lie behind the car.
    pub completed_sectors: f64,
    /// One for each sector of the track, `None` where there is no valid time.
    pub sectors_time: Vec<Option<f64>>,
    /// The CSV's names.
    pub headers: Arc<[String]>,
    /// The CSV's units.
    pub header_units: Arc<[String]>,
    /// The CSV's data rows.
    pub count: u64,
    /// The CSV's name.
    pub csv_file: String,
    /// The lap's end in Unix seconds.
    pub time_stamp: i64,
    /// Whether the lap is joined from the best sectors of others.
    pub ideal: bool,
    /// The file that each of an ideal lap's sectors comes from.
    #[serde(deserialize_with = "empty_for_null")]
    pub ideal_sector_origin: Vec<String>,

    /// Whether the lap is finished and may be the best.
    pub valid: bool,
    /// Why a lap does not count.
    pub invalid_reason: Option<String>,
    /// Who drove, or nothing.
    pub driver: String,
    /// What was driven, or nothing.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub vehicle: String,
    /// Rows that a full queue, a full disk or a damaged stream lost.
    pub dropped_rows: u64,
    /// The jumps where an ideal lap's sectors meet.
    pub ideal_seams: Vec<Seam>,
    /// Who drove each of an ideal lap's sectors.
    pub ideal_sector_driver: Vec<String>,
    /// Whether this is driving outside any lap.
    pub outlap: bool,
    /// The number of penalties in the lap time.
    pub penalties: u32,
    /// The distance driven.
    pub distance: f64,
    /// The lap's clock where each sector began, `None` where that line was not seen.
    pub sector_starts: Vec<Option<f64>>,
    /// When the recording began, which also names it.
    pub recording: String,
    /// The recording's clock at the lap's end.
    pub total_time: f64,
    /// Whether the dates are the source's own and not the wall clock's.
    pub dated: bool,
    /// Whether they are a wall clock's in an unknown zone, counted as if that were UTC.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub local_time: bool,
    /// Whether the rows come from an export of laps, and so are not the logger's own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resampled: bool,
    /// Whether its latitudes and longitudes are a simulator's, and so have no receiver's error.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exact_positions: bool,
    /// Circuit or stage.
    pub track_kind: Kind,
    /// The track's length, where it is known.
    pub track_length: Option<f64>,
    /// The track's shortest valid lap.
    pub min_lap: f64,
    /// Whether a game's clock gave the lap time.
    pub clocked: bool,
    /// Whether the sectors are shares of the distance, which do not compare with a beacon's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sectors_by_distance: bool,
    /// What else is known of a run that a game's clock timed.
    #[serde(skip_serializing_if = "Ending::is_empty")]
    pub ending: Ending,
    /// The gates that timed the lap.
    pub gates: Arc<[Gate]>,
    /// The lap's id.
    pub id: LapId,
    /// Its session's. An ideal lap has that of the newest lap that competed for it.
    pub session: SessionId,
    /// The lap that each of an ideal lap's sectors comes from.
    pub ideal_sector_lap: Vec<LapId>,
    /// The sessions whose laps competed for an ideal lap.
    pub ideal_sessions: Vec<SessionId>,
}

/// How well two sectors of an ideal lap meet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Seam {
    /// The sector that begins here, from 0.
    pub sector: usize,
    /// The ideal lap's clock.
    pub time: f64,
    /// The change in SPEED, in that channel's unit.
    pub speed_jump: Option<f64>,
    /// The distance between the two laps' positions.
    pub position_jump: Option<f64>,
}

fn rounded<'de, D: serde::Deserializer<'de>>(number: D) -> Result<u32, D::Error> {
    f64::deserialize(number).map(|number| number.round() as u32)
}

fn empty_for_null<'de, D: serde::Deserializer<'de>>(names: D) -> Result<Vec<String>, D::Error> {
    Option::deserialize(names).map(Option::unwrap_or_default)
}

impl Metadata {
    /// The file's bytes.
    pub fn to_json(&self) -> Vec<u8> {
        indented_json(self)
    }

    /// What the lap's dates are called: `UTC` or `local`.
    pub fn zone(&self) -> &'static str {
        if self.local_time { super::name::LOCAL } else { super::name::UTC }
    }

    /// The lap time.
    pub fn duration(&self) -> Duration {
        Duration::from_secs_f64(self.lap_time)
    }

    /// The timer's result, before any rulings.
    pub fn result(&self) -> LapResult {
        let reason = self.invalid_reason.as_deref().map(Reason::parse);
        let verdict = match self {
            Self { ideal: true, .. } => Verdict::Ideal,
            Self { outlap: true, .. } => Verdict::Outlap,
            Self { completed: false, .. } => Verdict::Unfinished(reason),
            Self { valid: false, .. } => Verdict::Invalid(reason.unwrap_or(Reason::Told(String::new()))),
            _ => Verdict::Valid,
        };
        let sector = |(index, time): (usize, &Option<f64>)| Sector {
            start: self.sector_starts.get(index).copied().flatten().map(Duration::from_secs_f64),
            time: time.map(Duration::from_secs_f64),
        };
        LapResult {
            number: self.lap_index.try_into().unwrap_or(0),
            verdict,
            time: self.duration(),
            sectors: self.sectors_time.iter().enumerate().map(sector).collect(),
            sectors_passed: self.completed_sectors as usize,
            penalties: self.penalties,
            distance: self.distance,
            total_time: Duration::from_secs_f64(self.total_time),
        }
    }

    pub(crate) fn set_result(&mut self, result: &LapResult) {
        let seconds = |time: Option<Duration>| time.map(Duration::secs_f64);
        self.lap_index = result.number.into();
        self.lap_time = result.time.secs_f64();
        self.completed = result.verdict.is_finished() || result.is_ideal();
        self.completed_sectors = result.sectors_passed as f64;
        self.sectors_time = result.sectors.iter().map(|sector| seconds(sector.time)).collect();
        self.ideal = result.is_ideal();
        self.valid = result.is_valid() || result.is_ideal();
        self.invalid_reason = result.verdict.reason().map(Reason::to_string);
        self.outlap = result.verdict == Verdict::Outlap;
        self.penalties = result.penalties;
        self.distance = result.distance;
        self.sector_starts = result.sectors.iter().map(|sector| seconds(sector.start)).collect();
        self.total_time = result.total_time.secs_f64();
    }

    /// The track that timed the lap. Other people's laps have no gates.
    pub fn track(&self) -> Track {
        Track {
            name: self.track_name.clone(),
            kind: self.track_kind,
            min_lap: self.min_lap,
            length: self.track_length,
            gates: self.gates.to_vec(),
            corners: Vec::new(),
            clocked: self.clocked,
            sectors_by_distance: self.sectors_by_distance,
        }
    }

    /// Whether the lap's own gates say exactly how it was timed.
    pub(crate) fn is_gated(&self) -> bool {
        !self.clocked && !self.gates.is_empty() && self.gates.iter().all(|gate| gate.heading.is_some())
    }

    /// The same for its sectors, which on a game's circuit have gates although the game's clock times the lap.
    pub(crate) fn has_exact_gates(&self) -> bool {
        self.is_gated() || (self.clocked && self.track_kind == Kind::Circuit && !self.gates.is_empty())
    }

    /// Keeps only one copy of the lists that two laps have alike.
    pub(super) fn share_with(&mut self, other: &Self) {
        fn share<T: PartialEq>(ours: &mut Arc<[T]>, theirs: &Arc<[T]>) {
            if !Arc::ptr_eq(ours, theirs) && ours == theirs {
                *ours = theirs.clone();
            }
        }
        share(&mut self.headers, &other.headers);
        share(&mut self.header_units, &other.header_units);
        share(&mut self.gates, &other.gates);
    }

    pub(crate) fn template(Subject { track, channels, driver }: &Subject) -> Self {
        let mut template = Self {
            track_name: track.name.clone(),
            driver: driver.clone(),
            track_kind: track.kind,
            track_length: track.length,
            min_lap: track.min_lap,
            clocked: track.clocked,
            sectors_by_distance: track.sectors_by_distance,
            gates: track.gates.as_slice().into(),
            ..Self::default()
        };
        template.set_channels(channels);
        template
    }

    pub(crate) fn set_channels(&mut self, channels: &[Channel]) {
        let all = || FIXED_CHANNELS.into_iter().chain(channels.iter().map(Channel::borrowed));
        self.file_format_version = FORMAT_VERSION;
        self.headers = all().map(|channel| channel.name.into()).collect();
        self.header_units = all().map(|channel| channel.unit.into()).collect();
    }

    /// Takes the count and the rate from the rows that are in the file.
    pub(crate) fn count_rows(&mut self, count: u64, span: Option<(Fixed, Fixed)>) {
        self.count = count;
        let seconds = span.map_or(0.0, |(first, last)| (last.total_time - first.total_time).secs_f64());
        self.frequency = if seconds > 0.0 { ((count - 1) as f64 / seconds).round().max(1.0) as u32 } else { 0 };
    }

    /// Extends a lap that was still running when this was noted to its last row.
    pub(crate) fn run_on_to(&mut self, last: &Fixed) {
        let since = last.total_time.secs_f64() - self.total_time;
        if !self.completed && since > super::identity::SAME_MOMENT.secs_f64() {
            self.time_stamp += since.round() as i64;
            self.lap_time = last.time.secs_f64();
            self.total_time = last.total_time.secs_f64();
            self.distance = metres(last.distance);
        }
    }
}
