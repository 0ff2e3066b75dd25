//! Reads a metadata file, and fills in what PERRINN or an older lapgate left out.

use std::borrow::Cow;
use std::path::Path;

use lapgate_core::lap::Fault;

use super::{FORMAT_VERSION, Metadata};
use crate::error::{InputError, Limit, Result};
use crate::{MAX_SECTORS, text};

/// Anything else is a way of saying that there is no time.
const SECONDS: std::ops::Range<f64> = 1e-6..1e9;

impl Metadata {
    /// Reads a metadata file, ours or PERRINN's.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&text::read_small(path)?)
    }

    /// Reads a metadata file's text.
    pub fn parse(json: &str) -> Result<Self> {
        let mut metadata: Self = serde_json::from_str(&without_infinities(json))?;
        if metadata.file_format_version > FORMAT_VERSION {
            return Err(InputError::NewerVersion(metadata.file_format_version).into());
        }
        if metadata.lap_time == 0.0 && metadata.csv_file.is_empty() {
            return Err(InputError::NotMetadata.into());
        }
        if metadata.sectors_time.len() > MAX_SECTORS {
            return Err(Limit::Sectors(metadata.sectors_time.len()).into());
        }

        for time in &mut metadata.sectors_time {
            *time = time.filter(|time| SECONDS.contains(time));
        }
        metadata.track_name = text::label(&metadata.track_name);
        metadata.driver = text::label(&metadata.driver);
        metadata.vehicle = text::label(&metadata.vehicle);
        if !metadata.id.is_known() {
            if metadata.recording.is_empty() {
                metadata.judge_foreign();
            }
            metadata.identify_older();
        }
        Ok(metadata)
    }

    /// PERRINN's files have no verdict, so it is read from their sectors.
    fn judge_foreign(&mut self) {
        let times = self.sectors_time.clone();
        let passed = if self.completed { times.len() } else { self.completed_sectors as usize };
        let mut start = Some(0.0);
        self.sector_starts.clear();
        for (sector, time) in times.iter().enumerate() {
            self.sector_starts.push(start);
            start = start.zip(*time).map(|(start, time)| start + time);
            // A skipped gate's time is in the sector after it or before it, so neither of those can be trusted.
            if let Some(next) = self.sectors_time.get_mut(sector + 1)
                && sector < passed
                && time.is_none()
            {
                *next = None;
            }
        }
        self.valid = self.completed && SECONDS.contains(&self.lap_time) && !times.contains(&None);
        self.invalid_reason = (self.completed && !self.valid).then(|| Fault::MissedGate.to_string());
    }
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
