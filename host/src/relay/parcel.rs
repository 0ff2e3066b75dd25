//! A lap on its way to a relay, in parts: its result travels with its rows, so the relay need not time it again.

use std::fs::File;
use std::io::{BufRead, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tempfile::NamedTempFile;

use super::wire::raw;
use crate::error::{InputError, Limit, Result};
use crate::model::{Decision, Ruling};
use crate::record::{Feed, Options, Recording};
use crate::store::{Lap, Metadata, disk, scratch};
use crate::{table, text};

/// A part holds whole lines of about this many bytes, so that it holds up no live update for long.
const PART_BYTES: usize = 256 << 10;
const MOST_BYTES: u64 = 1 << 30;

/// The data of a `lapPart`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Part {
    /// Comes back in the receipt.
    pub serial: u64,
    /// How many bytes of the CSV came before.
    offset: u64,
    /// In the first part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    metadata: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rulings: Vec<Ruling>,
    text: String,
    pub last: bool,
}

/// The data of a `lapTaken`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub serial: u64,
    #[serde(flatten)]
    pub fate: Fate,
}

/// What became of a part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "fate", content = "reason", rename_all = "camelCase")]
pub enum Fate {
    /// After the last part, the lap is on the relay's disk.
    Taken,
    /// The lap may be sent again from its beginning, as when the disk is full.
    Later,
    /// The lap will never be taken.
    Refused(String),
}

/// Cuts a lap into parts.
pub struct Outgoing {
    lap: Lap,
    text: Box<dyn BufRead + Send>,
    offset: u64,
}

impl Outgoing {
    pub fn open(lap: &Lap) -> Result<Self> {
        Ok(Self { lap: lap.clone(), text: Box::new(table::decoded(File::open(&lap.path)?)), offset: 0 })
    }

    pub fn next(&mut self, serial: u64) -> Result<Part> {
        let mut bytes = Vec::new();
        while bytes.len() < PART_BYTES && table::take_line(&mut self.text, &mut bytes)? {}
        let is_first = self.offset == 0;
        let part = Part {
            serial,
            offset: self.offset,
            metadata: is_first.then(|| raw(&self.lap.metadata)),
            rulings: if is_first { self.lap.rulings.clone() } else { Vec::new() },
            text: text::decode(&bytes).into(),
            last: self.text.fill_buf()?.is_empty(),
        };
        self.offset += part.text.len() as u64;
        Ok(part)
    }
}

/// Puts a lap together again.
#[derive(Default)]
pub struct Incoming(Option<Arrival>);

/// A lap whose rows are in a temporary file.
pub struct Arrival {
    pub lap: Lap,
    rows: NamedTempFile,
    bytes: u64,
}

impl Incoming {
    /// Gives the lap with its last part. After an error, its first part must come again.
    pub fn take(&mut self, part: Part, folder: &Path) -> Result<Option<Arrival>> {
        let earlier = self.0.take().filter(|arrival| arrival.bytes == part.offset);
        let mut arrival = match &part.metadata {
            Some(metadata) => Arrival::begin(metadata, part.rulings, folder)?,
            None => earlier.ok_or(std::io::Error::from(std::io::ErrorKind::Interrupted))?,
        };
        arrival.bytes += part.text.len() as u64;
        if arrival.bytes > MOST_BYTES {
            return Err(Limit::SentLap.into());
        }
        arrival.rows.write_all(part.text.as_bytes())?;
        if part.last {
            return Ok(Some(arrival));
        }
        self.0 = Some(arrival);
        Ok(None)
    }
}

/// Records the laps in an uplink's `lapPart` events as a relay does, given their data, and needs no socket.
pub fn record_parts<'a>(parts: impl IntoIterator<Item = &'a str>, options: Options) -> Result<Vec<Lap>> {
    let folder = options.output.clone();
    let mut recording = Recording::new(options);
    let mut incoming = Incoming::default();
    for part in parts {
        if let Some(arrival) = incoming.take(serde_json::from_str(part)?, &folder)? {
            recording.read(&Feed::Laps(vec![arrival.lap.clone()]))?;
        }
    }
    recording.finish()
}

impl Arrival {
    fn begin(metadata: &RawValue, mut rulings: Vec<Ruling>, folder: &Path) -> Result<Self> {
        if metadata.get().len() > crate::MAX_TEXT / 4 {
            return Err(Limit::SmallFile.into());
        }
        let metadata = Metadata::parse(metadata.get())?;
        if metadata.ideal {
            return Err(InputError::NotMetadata.into());
        }
        // A driver may speak against their own lap, but only the relay's steward for it.
        rulings.retain(|ruling| matches!(ruling.decision, Decision::Strike | Decision::Penalty { .. }));
        let now = format!("{:.6}", jiff::Timestamp::now());
        rulings.retain(|ruling| ruling.time <= now);

        disk::create_folder(folder)?;
        let rows = scratch::file_in(folder)?;
        Ok(Self { lap: Lap::at(rows.path().into(), metadata).with_rulings(rulings), rows, bytes: 0 })
    }
}
