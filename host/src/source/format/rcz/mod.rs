//! RaceChrono's `.rcz`: a zip of JSON files and arrays of samples.

mod arrays;
mod zip;

use std::collections::BTreeMap;
use std::io::BufReader;

use lapgate_core::Instant;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::arrays::{Array, Channels};
use self::zip::Member;
use super::Format;
use super::series::{Outing, Times};
use crate::error::{InputError, Limit, Result};
use crate::model::EARLIEST_DATE;
use crate::model::Place;
use crate::source::{Boundary, Context, Description, Hint, Input, Item, Output};
use crate::{MAX_TEXT, text};

const PER_DEGREE: f64 = 6e6;
/// The year 2100, in Unix milliseconds. A later time is damage, or stands for a missing one.
const LATEST_DATE: i64 = 4_102_444_800_000;
const START_FINISH_TRAP: i64 = 3;
const SPLIT_TRAP: i64 = 4;
/// The name of a RaceChrono zip's first member begins with one of these.
const FIRST_NAMES: [&str; 5] = ["session", "trackId.json", "channel_", "channel2_", "resume_"];

pub struct Rcz;

impl Format for Rcz {
    fn claims_start(&self, start: &[u8]) -> bool {
        start.starts_with(&zip::SIGNATURE)
    }

    fn confirms(&self, input: &mut Input<'_>) -> bool {
        let first = zip::Header::find(&mut BufReader::new(input)).ok().flatten();
        first.is_some_and(|first| FIRST_NAMES.iter().any(|name| first.name.starts_with(name)))
    }

    fn read(&self, input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()> {
        // A backup holds many sessions, each in a folder.
        let mut sessions: BTreeMap<String, Session> = BTreeMap::new();
        for Member { name, bytes } in zip::members(BufReader::new(input))? {
            let (folder, file) = name.rsplit_once('/').unwrap_or(("", &name));
            let (folder, part) = match folder.rsplit_once("resume_") {
                Some((above, number)) => (above.trim_end_matches('/'), number.parse().ok()),
                None => (folder, None),
            };
            sessions.entry(folder.into()).or_default().take(part, file, bytes)?;
        }
        let mut outcome = Err(InputError::Empty.into());
        for session in sessions.into_values() {
            if let Some(outing) = session.outing()? {
                outing.tell(context, out)?;
                outcome = Ok(());
            }
        }
        outcome
    }
}

#[derive(Default)]
struct Session {
    summary: Summary,
    track: Track,
    /// The first, and one for each time that it was resumed.
    parts: BTreeMap<Option<u32>, Part>,
}

#[derive(Default)]
struct Part {
    fragment: Fragment,
    arrays: Vec<Array>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Summary {
    track_name: Option<String>,
    laps: Vec<Lap>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Lap {
    start_timestamp: Option<i64>,
    finish_timestamp: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fragment {
    primary_gps_device_index: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TrackId {
    track: Track,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Track {
    traps: Vec<Trap>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Trap {
    center_latitude: f64,
    center_longitude: f64,
    /// In thousandths of a degree.
    bearing: Option<f64>,
    r#type: i64,
}

impl Session {
    fn take(&mut self, part: Option<u32>, file: &str, bytes: Vec<u8>) -> Result<()> {
        match file {
            "session.json" if part.is_none() => self.summary = json(file, &bytes)?,
            "trackId.json" if part.is_none() => self.track = json::<TrackId>(file, &bytes)?.track,
            "sessionfragment.json" => self.parts.entry(part).or_default().fragment = json(file, &bytes)?,
            _ => self.parts.entry(part).or_default().arrays.extend(Array::named(file, bytes)),
        }
        Ok(())
    }

    /// `None` where it has no samples.
    fn outing(self) -> Result<Option<Outing>> {
        let mut channels = Channels::default();
        for part in self.parts.into_values() {
            channels.extend(part.arrays, part.fragment.primary_gps_device_index)?;
        }
        let series = channels.into_series();
        let first_times = series.iter().filter_map(|series| match &series.times {
            Times::Listed(times) => times.first().copied(),
            Times::Rate(_) => None,
        });
        let Some(first) = first_times.min() else { return Ok(None) };

        // An export of one lap still lists them all.
        let passes = passes(&self.summary.laps).into_iter().filter(|(_, time)| *time >= first);
        let track_name = text::label(&self.summary.track_name.unwrap_or_default());
        Ok(Some(Outing {
            description: Description { track_name, ..Description::default() },
            opening: self.track.traps.iter().enumerate().filter_map(gate).map(Item::Hint).collect(),
            marks: passes.map(|(boundary, time)| (time, Item::Hint(Hint::Passed(boundary, time)))).collect(),
            series,
        }))
    }
}

/// The samples can be timed without any of these files, so one that is cut or damaged says nothing.
fn json<T: DeserializeOwned + Default>(file: &str, bytes: &[u8]) -> Result<T> {
    if bytes.len() > MAX_TEXT {
        return Err(Limit::SmallFile.into());
    }
    Ok(serde_json::from_slice(bytes).unwrap_or_else(|error| {
        log::warn!("skipped {file}: {}", text::sentence(&error.to_string()));
        T::default()
    }))
}

fn instant(millis: i64) -> Option<Instant> {
    (EARLIEST_DATE.micros() / 1000..LATEST_DATE).contains(&millis).then(|| Instant::from_millis(millis))
}

fn passes(laps: &[Lap]) -> Vec<(Boundary, Instant)> {
    let mut passes = Vec::new();
    for (index, lap) in laps.iter().enumerate() {
        passes.extend(lap.start_timestamp.and_then(instant).map(|start| (Boundary::Start, start)));
        if lap.finish_timestamp != laps.get(index + 1).and_then(|next| next.start_timestamp) {
            passes.extend(lap.finish_timestamp.and_then(instant).map(|finish| (Boundary::Finish, finish)));
        }
    }
    passes
}

fn gate((number, trap): (usize, &Trap)) -> Option<Hint> {
    let boundary = match trap.r#type {
        START_FINISH_TRAP => Boundary::Start,
        SPLIT_TRAP => Boundary::Split(number.to_string()),
        _ => return None,
    };
    let place = Place::globe(trap.center_latitude / PER_DEGREE, trap.center_longitude / PER_DEGREE)?;
    let heading = trap.bearing.map(|bearing| bearing / 1e3).filter(|heading| (0.0..=360.0).contains(heading));
    Some(Hint::Gate(boundary, place, heading))
}
