//! Writes the lap stream without ever waiting for the medium.

use core::fmt;

use super::{BANNER, Header, Mark, Medium, Record, VERSION, checksum, seal};
use crate::geo::{Course, NAME_CAPACITY};
use crate::lap::Outcome;
use crate::recorder::Stored;
use crate::{Channel, Duration, Instant, LapSink, Summary, csv};

/// How long a reader that joins in the middle waits for a header.
const HEADER_INTERVAL: Duration = Duration::from_secs(10);

/// The longest record of a lap that lasts under a day.
const fn record_capacity(sectors: usize) -> usize {
    320 + 13 * sectors
}

/// The size of a [`Writer`]'s scratch buffer for a course of up to this many gates.
pub const fn scratch_capacity(gates: usize) -> usize {
    let header = 180 + 2 * NAME_CAPACITY + 42 * gates;
    if header > record_capacity(gates) { header } else { record_capacity(gates) }
}

/// Why something was not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Error<E> {
    /// The scratch buffer is too small: see [`scratch_capacity`].
    ScratchTooSmall,
    /// The medium has stalled for so many laps that the room kept for their times is gone.
    LapLost,
    /// The medium failed.
    Medium(E),
}

impl<E: fmt::Display> fmt::Display for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ScratchTooSmall => f.write_str("the scratch buffer is too small"),
            Self::LapLost => f.write_str("the medium has stalled for too many laps"),
            Self::Medium(error) => error.fmt(f),
        }
    }
}

impl<E: core::error::Error> core::error::Error for Error<E> {}

/// A [`LapSink`] that writes the lap stream. What the medium has no room for is dropped whole, rows first.
pub struct Writer<'a, M, const N: usize> {
    medium: M,
    course: Course<N>,
    channels: &'a [Channel<'a>],
    scratch: &'a mut [u8],
    recording: Option<Instant>,
    /// The header's CRC, once the medium has taken one for this recording.
    key: Option<u32>,
    header_due: Instant,
    serial: u32,
    part: u32,
    part_started: bool,
    /// The length and checksum of the rows since the last record.
    block: (u32, u32),
    /// The last lap's end, until it has been said again.
    last_end: Option<LastEnd<N>>,
}

struct LastEnd<const N: usize> {
    part: u32,
    lap: Summary<N>,
    written: bool,
}

impl<'a, M: Medium, const N: usize> Writer<'a, M, N> {
    /// The room that rows leave: one record to close their block, and one for a lap's end.
    pub const RESERVE: usize = 2 * record_capacity(N);

    /// A writer that begins with the recorder's first sample.
    pub fn new(medium: M, course: Course<N>, channels: &'a [Channel<'a>], scratch: &'a mut [u8]) -> Self {
        Self {
            medium,
            course,
            channels,
            scratch,
            recording: None,
            key: None,
            header_due: Instant::default(),
            serial: 0,
            part: 0,
            part_started: false,
            block: (0, 0),
            last_end: None,
        }
    }

    /// Names another course. Stop the recorder first.
    pub fn set_course(&mut self, course: Course<N>) {
        (self.course, self.recording) = (course, None);
    }

    /// The medium.
    pub fn medium(&mut self) -> &mut M {
        &mut self.medium
    }

    fn enter(&mut self, recording: Instant) {
        if self.recording.replace(recording) != Some(recording) {
            (self.key, self.serial, self.part, self.part_started) = (None, 0, 0, false);
            (self.block, self.last_end) = ((0, 0), None);
        }
    }

    /// Writes the header if it leaves `spare` bytes of room. It must not split a block.
    fn header(&mut self, lap: &Summary<N>, spare: usize) -> Result<(), Error<M::Error>> {
        let rows = || [BANNER].into_iter().chain(csv::header(self.channels.iter().copied())).map(str::as_bytes);
        let (bytes, crc) = rows().fold((0, 0), extend);
        let header = Header { lapgate: VERSION, recording: lap.recording, bytes, crc, track: &self.course };
        let (line, key) = seal(&header, 0, self.scratch).ok_or(Error::ScratchTooSmall)?;
        if self.block.0 == 0 && self.medium.room() >= bytes as usize + line.len() + spare {
            for piece in rows().chain([line]) {
                self.medium.write_all(piece).map_err(Error::Medium)?;
            }
            (self.key, self.header_due) = (Some(key), lap.ended + HEADER_INTERVAL);
        }
        Ok(())
    }

    /// Closes the block with a record if that leaves `spare` bytes of room, and says whether it did.
    fn record(&mut self, mark: Mark, part: u32, lap: &Summary<N>, spare: usize) -> Result<bool, Error<M::Error>> {
        let Some(key) = self.key else { return Ok(false) };
        let record = Record { mark, serial: self.serial, part, bytes: self.block.0, crc: self.block.1, lap };
        let (line, _) = seal(&record, key, self.scratch).ok_or(Error::ScratchTooSmall)?;
        let fits = self.medium.room() >= line.len() + spare;
        if fits {
            (self.serial, self.block) = (self.serial.wrapping_add(1), (0, 0));
            self.medium.write_all(line).map_err(Error::Medium)?;
        }
        Ok(fits)
    }

    /// Says the last lap's end again, if there is room and no block is open.
    fn repeat_end(&mut self, spare: usize) -> Result<(), Error<M::Error>> {
        if let Some(end) = self.last_end.take()
            && (self.block.0 > 0 || !self.record(Mark::Again, end.part, &end.lap, spare)?)
        {
            self.last_end = Some(end);
        }
        Ok(())
    }
}

fn extend((len, crc): (u32, u32), bytes: &[u8]) -> (u32, u32) {
    (len.wrapping_add(bytes.len() as u32), checksum(crc, bytes))
}

impl<M: Medium, const N: usize> LapSink<N> for Writer<'_, M, N> {
    type Error = Error<M::Error>;

    fn row(&mut self, row: &[u8]) -> Result<Stored, Self::Error> {
        if self.key.is_none() || self.medium.room() < row.len() + Self::RESERVE {
            return Ok(Stored::Dropped);
        }
        self.medium.write_all(row).map_err(Error::Medium)?;
        self.block = extend(self.block, row);
        Ok(Stored::Whole)
    }

    fn checkpoint(&mut self, lap: &Summary<N>) -> Result<(), Self::Error> {
        self.enter(lap.recording);
        if !core::mem::replace(&mut self.part_started, true) || self.key.is_none() {
            self.header(lap, Self::RESERVE)?;
            self.record(Mark::Start, self.part, lap, Self::RESERVE)?;
        } else {
            let spare = if self.block.0 > 0 { record_capacity(N) } else { Self::RESERVE };
            self.record(Mark::Checkpoint, self.part, lap, spare)?;
            self.repeat_end(Self::RESERVE)?;
            if lap.ended >= self.header_due {
                self.header(lap, Self::RESERVE)?;
            }
        }
        Ok(())
    }

    fn end(&mut self, lap: &Summary<N>) -> Result<(), Self::Error> {
        self.enter(lap.recording);
        let part = self.part;
        (self.part, self.part_started) = (part.wrapping_add(1), false);
        if lap.outcome == Outcome::Outlap {
            self.record(Mark::End, part, lap, record_capacity(N))?;
            self.block = (0, 0);
            return Ok(());
        }
        if self.key.is_none() {
            self.header(lap, 0)?;
        }
        let is_unwritten = |end: &Option<LastEnd<N>>| end.as_ref().is_some_and(|end| !end.written);
        if is_unwritten(&self.last_end) {
            self.repeat_end(0)?;
        }
        let lost = is_unwritten(&self.last_end);
        let written = self.record(Mark::End, part, lap, 0)?;
        (self.block, self.last_end) = ((0, 0), Some(LastEnd { part, lap: lap.clone(), written }));
        if lost { Err(Error::LapLost) } else { Ok(()) }
    }
}
