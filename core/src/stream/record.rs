//! The sealed line that closes a block of rows.

use serde::{Deserialize, Serialize, Serializer};

use crate::lap::{Fault, Outcome, Splits};
use crate::{Duration, Instant, Summary};

/// Why a [`Record`] was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "camelCase")]
pub enum Mark {
    /// A lap or outlap begins.
    Start,
    /// It is still running.
    Checkpoint,
    /// It is over.
    End,
    /// A lap's end, said again a second later in case the first was damaged.
    Again,
}

/// Closes a block of rows, and tells how their lap stands. Version 1 has it as this JSON object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record<S> {
    /// Why it was written.
    pub mark: Mark,
    /// Counts the recording's records from 0.
    pub serial: u32,
    /// Counts the recording's laps and outlaps from 0.
    pub part: u32,
    /// The length of the block.
    pub bytes: u32,
    /// The block's [`checksum`](super::checksum).
    pub crc: u32,
    /// The lap's [`Summary`].
    pub lap: S,
}

/// A [`Record`] as the JSON array of version 2: its fields in order, and then its lap's. `S` is the lap's [`Splits`].
///
/// The lap's end counts from the recording's start, which is left to the header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShortRecord<S>(
    Mark,
    u32,
    u32,
    u32,
    u32,
    u32,
    Outcome,
    Option<Fault>,
    #[serde(serialize_with = "narrow_time")] Duration,
    u8,
    S,
    u8,
    #[serde(serialize_with = "narrow")] i64,
    #[serde(serialize_with = "narrow_time")] Duration,
    #[serde(serialize_with = "narrow")] u64,
    #[serde(serialize_with = "narrow")] u64,
);

/// Writes a number as 32 bits where it fits. The text is the same, and a chip needs no long division for each digit.
fn narrow<S: Serializer>(number: &(impl Serialize + Copy + TryInto<u32>), out: S) -> Result<S::Ok, S::Error> {
    match (*number).try_into() {
        Ok(narrow) => out.serialize_u32(narrow),
        Err(_) => number.serialize(out),
    }
}

fn narrow_time<S: Serializer>(time: &Duration, out: S) -> Result<S::Ok, S::Error> {
    narrow(&time.micros(), out)
}

impl<'a, const N: usize> Record<&'a Summary<N>> {
    /// The form in which it is written.
    pub fn shorten(&self) -> ShortRecord<&'a Splits<N>> {
        let lap = self.lap;
        ShortRecord(
            self.mark,
            self.serial,
            self.part,
            self.bytes,
            self.crc,
            lap.number,
            lap.outcome,
            lap.fault,
            lap.time,
            lap.sectors,
            &lap.splits,
            lap.penalties,
            lap.distance,
            lap.ended - lap.recording,
            lap.rows,
            lap.dropped_rows,
        )
    }
}

impl<const N: usize> ShortRecord<Splits<N>> {
    /// The whole record, given its header's `recording`.
    pub fn restore(self, recording: Instant) -> Record<Summary<N>> {
        let lap = Summary {
            number: self.5,
            outcome: self.6,
            fault: self.7,
            time: self.8,
            sectors: self.9,
            splits: self.10,
            penalties: self.11,
            distance: self.12,
            ended: recording + self.13,
            recording,
            rows: self.14,
            dropped_rows: self.15,
        };
        Record { mark: self.0, serial: self.1, part: self.2, bytes: self.3, crc: self.4, lap }
    }
}
