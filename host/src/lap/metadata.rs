//! The metadata file: PERRINN's fields in PERRINN's order, and then ours.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use lapgate_core::csv::{FIXED_CHANNELS, Fixed};
use lapgate_core::lap::{Outcome, PER_METRE};
use lapgate_core::{Duration, Kind};
use serde::{Deserialize, Serialize};

use crate::track::Gate;
use crate::{MAX_SECTORS, Subject, Summary, Track, text};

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
    /// Circuit or stage.
    pub track_kind: Kind,
    /// The track's length, where it is known.
    pub track_length: Option<f64>,
    /// The track's shortest valid lap.
    pub min_lap: f64,
    /// Whether a game's clock gave the lap time.
    pub clocked: bool,
    /// The gates that timed the lap.
    pub gates: Arc<[Gate]>,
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

/// PERRINN writes a bare `Infinity` for a time that it lacks, and JSON's word for that is `null`.
fn without_infinities(json: &str) -> Cow<'_, str> {
    if !json.contains("Infinity") && !json.contains("NaN") {
        return json.into();
    }
    let mut is_in_string = false;
    let mend = |part: &str| {
        let is_escaped = part.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count() % 2 == 1;
        let words = if is_in_string { &[][..] } else { &["-Infinity", "Infinity", "NaN"] };
        is_in_string ^= !is_escaped;
        words.iter().fold(part.to_owned(), |part, word| part.replace(word, "null"))
    };
    json.split_inclusive('"').map(mend).collect::<String>().into()
}

pub fn metres(parts: i64) -> f64 {
    parts as f64 / PER_METRE as f64
}

pub fn distance_parts(metres: f64) -> i64 {
    (metres * PER_METRE as f64).round() as i64
}

impl Metadata {
    /// Reads a metadata file, ours or PERRINN's.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&text::read_small(path)?)
    }

    /// Reads a metadata file's text.
    pub fn parse(json: &str) -> Result<Self> {
        let mut metadata: Self = serde_json::from_str(&without_infinities(json))?;
        ensure!(
            metadata.file_format_version <= 1,
            "format version {} needs a newer lapgate",
            metadata.file_format_version
        );
        ensure!(metadata.lap_time != 0.0 || !metadata.csv_file.is_empty(), "it has neither lapTime nor csvFile");
        ensure!(
            metadata.sectors_time.len() <= MAX_SECTORS,
            "{} sectors are over the limit of 64",
            metadata.sectors_time.len()
        );

        let is_time = |time: &f64| (1e-6..1e9).contains(time);
        for time in &mut metadata.sectors_time {
            *time = time.filter(is_time);
        }
        metadata.track_name = text::label(&metadata.track_name);
        metadata.driver = text::label(&metadata.driver);
        if !metadata.is_ours() {
            // A skipped gate's time is in the sector after it or before it, so neither of those can be trusted.
            let times = metadata.sectors_time.clone();
            let passed = if metadata.completed { times.len() } else { metadata.completed_sectors as usize };
            let skipped = |sector: usize| sector < passed && times.get(sector) == Some(&None);
            for (sector, time) in metadata.sectors_time.iter_mut().enumerate() {
                *time = time.filter(|_| !skipped(sector.wrapping_sub(1)));
            }
            let sums = times
                .iter()
                .scan(Some(0.0), |sum, time| Some(std::mem::replace(sum, sum.zip(*time).map(|(a, b)| a + b))));
            metadata.sector_starts = sums.collect();
            metadata.valid = metadata.completed && is_time(&metadata.lap_time) && !times.contains(&None);
            metadata.invalid_reason = (metadata.completed && !metadata.valid).then(|| "a gate was missed".into());
        }
        Ok(metadata)
    }

    /// The file's bytes.
    pub fn to_json(&self) -> Vec<u8> {
        indented_json(self)
    }

    /// The lap time.
    pub fn duration(&self) -> Duration {
        Duration::from_secs_f64(self.lap_time)
    }

    /// A sector's valid time.
    pub fn sector(&self, sector: usize) -> Option<Duration> {
        self.sectors_time.get(sector).copied().flatten().map(Duration::from_secs_f64)
    }

    /// Whether this is a valid lap that somebody drove.
    pub fn competes(&self) -> bool {
        self.valid && !self.ideal
    }

    /// The word that ends the file's name: `ideal`, `outlap`, `unfinished`, `invalid` or none.
    pub fn word(&self) -> &'static str {
        match self {
            Self { ideal: true, .. } => "ideal",
            Self { outlap: true, .. } => "outlap",
            Self { completed: false, .. } => "unfinished",
            Self { valid: false, .. } => "invalid",
            _ => "",
        }
    }

    /// The track that timed the lap. Other people's laps have no gates.
    pub fn track(&self) -> Track {
        let (name, gates) = (self.track_name.clone(), self.gates.to_vec());
        Track {
            name,
            kind: self.track_kind,
            min_lap: self.min_lap,
            length: self.track_length,
            gates,
            clocked: self.clocked,
        }
    }

    pub(crate) fn is_ours(&self) -> bool {
        !self.recording.is_empty()
    }

    pub(crate) fn template(Subject { track, channels, driver }: &Subject) -> Self {
        let all = || FIXED_CHANNELS.into_iter().chain(channels.iter().map(|channel| channel.borrowed()));
        Self {
            track_name: track.name.clone(),
            file_format_version: 1,
            headers: all().map(|channel| channel.name.into()).collect(),
            header_units: all().map(|channel| channel.unit.into()).collect(),
            driver: driver.clone(),
            track_kind: track.kind,
            track_length: track.length,
            min_lap: track.min_lap,
            clocked: track.clocked,
            gates: track.gates.as_slice().into(),
            ..Self::default()
        }
    }

    pub(crate) fn with_summary(self, lap: &Summary) -> Self {
        let (sectors, is_lap) = (0..usize::from(lap.sectors).min(MAX_SECTORS), lap.outcome != Outcome::Outlap);
        Self {
            lap_index: lap.number.into(),
            lap_time: lap.time.secs_f64(),
            completed: lap.outcome == Outcome::Finished,
            completed_sectors: lap.splits.len() as f64,
            sectors_time: sectors.clone().map(|sector| Some(lap.splits.time(sector)?.secs_f64())).collect(),
            count: lap.rows.saturating_add(lap.dropped_rows),
            valid: lap.is_valid(),
            invalid_reason: lap.fault.map(|fault| fault.to_string()),
            outlap: !is_lap,
            penalties: lap.penalties.into(),
            distance: metres(lap.distance),
            sector_starts: sectors
                .map(|sector| Some(lap.splits.start(sector).filter(|_| is_lap)?.secs_f64()))
                .collect(),
            total_time: (lap.ended - lap.recording).secs_f64(),
            ..self
        }
    }

    /// Settles the count by the rows that reached the file: any others were dropped on the way.
    pub(crate) fn count_rows(&mut self, count: u64, span: Option<(Fixed, Fixed)>) {
        self.dropped_rows += self.count.saturating_sub(count);
        self.count = count;
        let seconds = span.map_or(0.0, |(first, last)| (last.total_time - first.total_time).secs_f64());
        self.frequency = if seconds > 0.0 { ((count - 1) as f64 / seconds).round().max(1.0) as u32 } else { 0 };
    }

    /// Extends a lap that was still running when this was noted to its last row.
    pub(crate) fn run_on_to(&mut self, last: &Fixed) {
        let since = last.total_time.secs_f64() - self.total_time;
        if !self.completed && since > 1e-5 {
            self.time_stamp += since.round() as i64;
            (self.lap_time, self.total_time) = (last.time.secs_f64(), last.total_time.secs_f64());
            self.distance = metres(last.distance);
        }
    }
}

/// JSON indented by four spaces, with a final line feed.
pub fn indented_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(b"    ");
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut json, formatter)).expect("metadata is plain data");
    json.push(b'\n');
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn infinity_is_no_time_but_may_be_a_name() {
        let json = r#"{"trackName": "\"Infinity\" \\", "lapTime": 3, "sectorsTime": [1, Infinity, -Infinity, NaN]}"#;
        let lap = Metadata::parse(json).unwrap();
        assert_eq!((&*lap.track_name, lap.sectors_time), (r#""Infinity" \"#, vec![Some(1.0), None, None, None]));
    }
}
