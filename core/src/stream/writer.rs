//! Writes the lap stream without ever waiting for the medium.

use core::convert::Infallible;
use core::{fmt, mem};

use serde::Serialize;

use super::{BANNER, Header, Mark, Medium, Record, VERSION, checksum, seal};
use crate::csv::short::{self, Previous};
use crate::csv::{Cells, Fixed};
use crate::geo::{Course, NAME_CAPACITY};
use crate::lap::Outcome;
use crate::recorder::{self, Stored};
use crate::{Channel, Duration, Instant, LapSink, Summary, csv};

/// How long a reader that joins in the middle waits for a header.
const HEADER_INTERVAL: Duration = Duration::from_secs(10);

/// The bytes by which a row may be longer than any before it, as its numbers gain digits.
const ROW_GROWTH: usize = 8;

/// The longest record of a lap that lasts under a day.
const fn record_capacity(sectors: usize) -> usize {
    192 + 13 * sectors
}

/// The size of a [`Writer`]'s scratch buffer for a course of up to this many gates.
///
/// Between sealed lines it remembers the last row, in 9 bytes for each column: 68 columns with 8 gates. Further columns
/// are written even when they are unchanged, unless the buffer is larger.
pub const fn scratch_capacity(gates: usize) -> usize {
    let header = 180 + 2 * NAME_CAPACITY + 42 * gates;
    if header > record_capacity(gates) { header } else { record_capacity(gates) }
}

/// The scratch that remembers a row of so many channels, and has room to format the next one too.
#[cfg(feature = "nmea")]
pub(crate) const fn scratch_for_rows(channels: usize) -> usize {
    short::memory_bytes(channels) + csv::row_capacity(channels)
}

/// Why something was not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Error<E> {
    /// The scratch buffer is too small: see [`scratch_capacity`].
    ScratchTooSmall,
    /// The medium has stalled for so many laps that the room kept for their times is gone.
    LapLost,
    /// A line given to [`LapSink::row`] has more or fewer cells than the header.
    WrongCellCount,
    /// The medium failed.
    Medium(E),
}

impl<E: fmt::Display> fmt::Display for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ScratchTooSmall => f.write_str("the scratch buffer is too small"),
            Self::LapLost => f.write_str("the medium has stalled for too many laps"),
            Self::WrongCellCount => f.write_str("the line does not have one cell for each column"),
            Self::Medium(error) => error.fmt(f),
        }
    }
}

impl<E: core::error::Error> core::error::Error for Error<E> {}

/// A [`LapSink`] that writes the lap stream. What the medium has no room for is dropped whole, rows first.
///
/// `B` is a scratch buffer of [`scratch_capacity`] bytes.
pub struct Writer<'a, M, B, const N: usize> {
    out: Sealer<M>,
    scratch: Scratch<B>,
    course: Course<N>,
    channels: [&'a [Channel<'a>]; 2],
    recording: Option<Instant>,
    header_due: Instant,
    part: u32,
    part_started: bool,
    /// The last lap's end, until it has been said again, with its part and whether it was said at all.
    last_end: Option<Summary<N>>,
    last_end_part: u32,
    last_end_written: bool,
}

/// Holds each sealed line while it is made, and between them the cells of the last row.
struct Scratch<B> {
    bytes: B,
    /// A sealed line overwrites the last row, which is why each block stands alone.
    holds_last_row: bool,
}

impl<B: AsMut<[u8]>> Scratch<B> {
    fn seal<E>(&mut self, value: &impl Serialize, key: u32) -> Result<(&[u8], u32), Error<E>> {
        self.holds_last_row = false;
        seal(value, key, self.bytes.as_mut()).ok_or(Error::ScratchTooSmall)
    }
}

/// The medium, and what the next record will vouch for.
struct Sealer<M> {
    medium: M,
    /// The header's CRC, once the medium has taken one for this recording.
    key: Option<u32>,
    serial: u32,
    /// The rows since the last record.
    block: Block,
    /// A little more than the longest row so far.
    row_bytes: usize,
}

/// The length and checksum of a run of bytes.
#[derive(Clone, Copy)]
struct Block {
    bytes: u32,
    crc: u32,
}

impl Block {
    const EMPTY: Self = Self { bytes: 0, crc: 0 };

    fn is_empty(self) -> bool {
        self.bytes == 0
    }

    fn extend(&mut self, bytes: &[u8]) {
        self.bytes = self.bytes.wrapping_add(bytes.len() as u32);
        self.crc = checksum(self.crc, bytes);
    }
}

impl<M: Medium> Sealer<M> {
    /// Writes a row if that leaves `spare` bytes of room.
    fn row(&mut self, row: &[u8], spare: usize) -> Result<Stored, Error<M::Error>> {
        if self.key.is_none() || self.medium.room() < row.len() + spare {
            return Ok(Stored::Dropped);
        }
        self.medium.write_all(row).map_err(Error::Medium)?;
        self.block.extend(row);
        self.row_bytes = self.row_bytes.max(row.len() + ROW_GROWTH);
        Ok(Stored::Whole)
    }

    /// Closes the block with a record if that leaves `spare` bytes of room, and says whether it did.
    fn record<const N: usize>(
        &mut self,
        scratch: &mut Scratch<impl AsMut<[u8]>>,
        mark: Mark,
        part: u32,
        lap: &Summary<N>,
        spare: usize,
    ) -> Result<bool, Error<M::Error>> {
        let Some(key) = self.key else { return Ok(false) };
        let record = Record { mark, serial: self.serial, part, bytes: self.block.bytes, crc: self.block.crc, lap };
        let (line, _) = scratch.seal(&record.shorten(), key)?;
        let fits = self.medium.room() >= line.len() + spare;
        if fits {
            self.serial = self.serial.wrapping_add(1);
            self.block = Block::EMPTY;
            self.medium.write_all(line).map_err(Error::Medium)?;
        }
        Ok(fits)
    }
}

impl<'a, M: Medium, B: AsMut<[u8]>, const N: usize> Writer<'a, M, B, N> {
    /// The room that rows leave: one record to close their block, and one for a lap's end.
    pub const RESERVE: usize = 2 * record_capacity(N);

    /// A writer that begins with the recorder's first sample.
    pub const fn new(medium: M, course: Course<N>, channels: &'a [Channel<'a>], scratch: B) -> Self {
        Self {
            out: Sealer { medium, key: None, serial: 0, block: Block::EMPTY, row_bytes: 0 },
            scratch: Scratch { bytes: scratch, holds_last_row: false },
            course,
            channels: [channels, &[]],
            recording: None,
            header_due: Instant::from_micros(0),
            part: 0,
            part_started: false,
            last_end: None,
            last_end_part: 0,
            last_end_written: false,
        }
    }

    /// The course, to be changed for the next recording. Stop the recorder first.
    pub fn course_mut(&mut self) -> &mut Course<N> {
        self.recording = None;
        &mut self.course
    }

    /// The course.
    pub fn course(&self) -> &Course<N> {
        &self.course
    }

    /// Gives the next recording these channels, one list after the other. Stop the recorder first.
    pub fn set_channels(&mut self, first: &'a [Channel<'a>], more: &'a [Channel<'a>]) {
        self.recording = None;
        self.out.key = None;
        self.channels = [first, more];
    }

    /// The medium.
    pub fn medium(&mut self) -> &mut M {
        &mut self.out.medium
    }

    fn channel_count(&self) -> usize {
        self.channels.iter().map(|channels| channels.len()).sum()
    }

    fn enter_recording(&mut self, recording: Instant) {
        if self.recording != Some(recording) {
            self.recording = Some(recording);
            self.out.key = None;
            self.out.serial = 0;
            self.out.block = Block::EMPTY;
            self.part = 0;
            self.part_started = false;
            self.last_end = None;
        }
    }

    /// Writes the header if it leaves `spare` bytes of room. It must not split a block.
    fn header(&mut self, lap: &Summary<N>, spare: usize) -> Result<(), Error<M::Error>> {
        let mut rows = Block::EMPTY;
        rows.extend(BANNER.as_bytes());
        let Ok(()) = csv::header::<Infallible>(self.channels.into_iter().flatten(), |piece| {
            rows.extend(piece.as_bytes());
            Ok(())
        });
        let out = &mut self.out;
        let Block { bytes, crc } = rows;
        let header = Header { lapgate: VERSION, recording: lap.recording, bytes, crc, track: &self.course };
        let (line, key) = self.scratch.seal(&header, 0)?;
        if out.block.is_empty() && out.medium.room() >= bytes as usize + line.len() + spare {
            let mut send = |bytes: &[u8]| out.medium.write_all(bytes).map_err(Error::Medium);
            send(BANNER.as_bytes())?;
            csv::header(self.channels.into_iter().flatten(), |piece| send(piece.as_bytes()))?;
            send(line)?;
            out.key = Some(key);
            self.header_due = lap.ended + HEADER_INTERVAL;
        }
        Ok(())
    }

    /// Says the last lap's end again, if there is room and no block is open.
    fn repeat_end(&mut self, spare: usize) -> Result<(), Error<M::Error>> {
        if let Some(lap) = &self.last_end
            && self.out.block.is_empty()
            && self.out.record(&mut self.scratch, Mark::Again, self.last_end_part, lap, spare)?
        {
            self.last_end = None;
        }
        Ok(())
    }

    fn has_unwritten_end(&self) -> bool {
        self.last_end.is_some() && !self.last_end_written
    }
}

impl<M: Medium, B: AsMut<[u8]>, const N: usize> LapSink<N> for Writer<'_, M, B, N> {
    type Error = Error<M::Error>;

    /// Writes a full row as it is, which a reader takes as well as a short one.
    fn row(&mut self, row: &[u8]) -> Result<Stored, Self::Error> {
        if !short::has_width(row, self.channel_count()) {
            return Err(Error::WrongCellCount);
        }
        self.scratch.holds_last_row = false;
        self.out.row(row, Self::RESERVE)
    }

    /// Given an empty `buffer`, it formats the row in what the last row leaves of the scratch buffer.
    // Not inlined, or its registers would lie on the stack while every sample is timed.
    #[inline(never)]
    fn cells(
        &mut self,
        fixed: &Fixed,
        cells: impl Cells,
        buffer: &mut [u8],
    ) -> Result<Stored, recorder::Error<Self::Error>> {
        let channels = self.channel_count();
        // Unless this row is stored, the next one is written in full.
        let is_known = mem::take(&mut self.scratch.holds_last_row);
        let scratch = self.scratch.bytes.as_mut();
        let (memory, spare) = scratch.split_at_mut(short::memory_bytes(channels).min(scratch.len()));
        let buffer = if buffer.is_empty() { spare } else { buffer };
        let row = short::format(fixed, cells, channels, Previous { memory, is_known }, buffer)?;
        let stored = self.out.row(row, Self::RESERVE).map_err(recorder::Error::Sink)?;
        self.scratch.holds_last_row = stored == Stored::Whole;
        Ok(stored)
    }

    fn checkpoint(&mut self, lap: &Summary<N>) -> Result<(), Self::Error> {
        self.enter_recording(lap.recording);
        // What can be said later, or not at all, leaves room for the row that comes next.
        let before_rows = Self::RESERVE + self.out.row_bytes;
        if !self.part_started || self.out.key.is_none() {
            self.part_started = true;
            self.header_due = lap.ended;
            self.header(lap, before_rows)?;
            self.out.record(&mut self.scratch, Mark::Start, self.part, lap, before_rows)?;
        } else {
            let spare = if self.out.block.is_empty() { Self::RESERVE } else { record_capacity(N) };
            self.out.record(&mut self.scratch, Mark::Checkpoint, self.part, lap, spare)?;
            self.repeat_end(before_rows)?;
            if lap.ended >= self.header_due {
                self.header(lap, before_rows)?;
            }
        }
        Ok(())
    }

    fn end(&mut self, lap: &Summary<N>) -> Result<(), Self::Error> {
        self.enter_recording(lap.recording);
        let part = self.part;
        self.part = part.wrapping_add(1);
        self.part_started = false;
        if lap.outcome == Outcome::Outlap {
            self.out.record(&mut self.scratch, Mark::End, part, lap, record_capacity(N))?;
            self.out.block = Block::EMPTY;
            return Ok(());
        }
        if self.out.key.is_none() {
            self.header(lap, 0)?;
        }
        if self.has_unwritten_end() {
            self.repeat_end(0)?;
        }
        let lost = self.has_unwritten_end();
        self.last_end_written = self.out.record(&mut self.scratch, Mark::End, part, lap, 0)?;
        self.out.block = Block::EMPTY;
        self.last_end_part = part;
        self.last_end = Some(*lap);
        if lost { Err(Error::LapLost) } else { Ok(()) }
    }
}
