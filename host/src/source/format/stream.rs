//! Reads a logger's lap stream. Nothing is passed on until a sealed line has vouched for it.

use std::io::BufRead;

use lapgate_core::Instant;
use lapgate_core::csv::{self, FIXED_CHANNELS};
use lapgate_core::geo::Course;
use lapgate_core::lap::{Outcome, Splits};
use lapgate_core::stream::{self, Header, Mark, Record, ShortRecord, VERSION};

use super::{Format, contains};
use crate::error::{InputError, Result};
use crate::model::{Channel, Line, Row, Subject, Timed, Track};
use crate::source::{Context, Input, Output};
use crate::{MAX_SECTORS, MAX_TEXT, Summary, text};

/// No block is longer: a second of rows.
const LONGEST_BLOCK: usize = 16 * MAX_TEXT;
/// No sealed line is longer: a header with every gate.
const LONGEST_SEAL: usize = stream::scratch_capacity(MAX_SECTORS + 1);
/// A seal ends in a star and eight hex digits.
const CHECKSUM_BYTES: usize = 9;
/// A lap's end comes again within this many records.
const RECORDS_UNTIL_REPEAT: usize = 3;
/// The version whose rows are always full, and whose records are JSON objects.
const FIRST_VERSION: u32 = 1;

const HEADER_SIGN: &str = "#{\"lapgate\":";
/// How sealed lines begin: a header, a record of version 1, and each kind of record since.
const SIGNS: [&str; 6] =
    [HEADER_SIGN, "#{\"mark\":", "#[\"checkpoint\",", "#[\"start\",", "#[\"end\",", "#[\"again\","];

/// A header whose seal and rows are sound.
#[derive(Clone)]
struct Opening {
    version: u32,
    key: u32,
    recording: Instant,
    subject: Subject,
}

impl Opening {
    /// The record in a line, if it is whole and of this recording.
    fn record(&self, line: &[u8]) -> Option<serde_json::Result<Record<Summary>>> {
        let (json, _) = stream::unseal(line, self.key)?;
        if self.version <= FIRST_VERSION {
            return Some(serde_json::from_slice(json));
        }
        let record = serde_json::from_slice::<ShortRecord<Splits<MAX_SECTORS>>>(json);
        Some(record.map(|record| record.restore(self.recording)))
    }
}

/// A record with the rows that it vouches for, which are none if they were damaged.
struct Block {
    record: Record<Summary>,
    rows: Vec<u8>,
}

struct Reader<'a> {
    out: &'a mut dyn Output,
    current: Option<Opening>,
    /// Another recording's header, until its first record shows whether it is new or stale.
    offered: Option<Opening>,
    /// When the first header's recording began. Older ones are stale even if it has no record.
    first_heard: Option<Instant>,
    next_serial: u32,
    /// The part that rows are going to, and how it last stood.
    open: Option<(u32, Summary)>,
    last_part: Option<u32>,
    /// Blocks of a later part, which wait for the open one's end to be said again.
    waiting: Vec<Block>,
    row: Row,
    lost_bytes: u64,
}

pub struct LapStream;

impl Format for LapStream {
    fn claims_line(&self, line: &[u8]) -> bool {
        contains(line, stream::BANNER.trim_end()) || SIGNS.iter().any(|sign| contains(line, sign))
    }

    fn read(&self, input: &mut Input<'_>, _: &Context, out: &mut dyn Output) -> Result<()> {
        let mut reader = Reader {
            out,
            current: None,
            offered: None,
            first_heard: None,
            next_serial: 0,
            open: None,
            last_part: None,
            waiting: Vec::new(),
            row: Row::default(),
            lost_bytes: 0,
        };
        let outcome = reader.feed(input.text()).and(reader.close());
        if reader.lost_bytes > 0 {
            let lost = text::counted(reader.lost_bytes, "byte");
            log::warn!("left out {lost} of the lap stream that no checkpoint vouches for");
        }
        outcome?;
        if reader.current.is_none() { Err(InputError::ShortStream.into()) } else { Ok(()) }
    }
}

impl Reader<'_> {
    fn feed(&mut self, mut input: impl BufRead) -> Result<()> {
        // All that has come since the last sound line, and how much of that has been searched.
        let (mut pending, mut searched) = (Vec::new(), 0);
        loop {
            let chunk = input.fill_buf()?;
            let len = chunk.len();
            if len == 0 {
                self.lost_bytes += pending.trim_ascii().len() as u64;
                return Ok(());
            }
            pending.extend_from_slice(chunk);
            input.consume(len);

            let mut taken = 0;
            // A seal is sought by its own signs and not by lines, so that a damaged line feed costs nothing more.
            while let Some(star) = memchr::memchr(b'*', &pending[searched..])
                .map(|at| searched + at)
                .filter(|star| star + CHECKSUM_BYTES <= pending.len())
            {
                let window = taken.max(star.saturating_sub(LONGEST_SEAL));
                searched = star + 1;
                if matches!(pending[..star], [.., b'}' | b']'])
                    && let Some(start) = last_sign(&pending[window..star]).map(|at| window + at)
                    && self.line(&pending[start..star + CHECKSUM_BYTES], &pending[taken..start])?
                {
                    (taken, searched) = (star + CHECKSUM_BYTES, star + CHECKSUM_BYTES);
                }
            }
            searched = searched.max(pending.len().saturating_sub(CHECKSUM_BYTES));
            if pending.len() - taken > 2 * LONGEST_BLOCK {
                self.lost_bytes += LONGEST_BLOCK as u64;
                taken += LONGEST_BLOCK;
            }
            pending.drain(..taken);
            searched -= taken;
        }
    }

    /// Takes a sealed line with the bytes before it, and says whether it was sound.
    fn line(&mut self, line: &[u8], before: &[u8]) -> Result<bool> {
        // A terminal program that logs the port may have made each line feed a CRLF.
        let plain: Vec<u8>;
        let before = if before.ends_with(b"\r\n") {
            plain = before.iter().copied().filter(|&byte| byte != b'\r').collect();
            &plain
        } else {
            before
        };
        let mut vouched = |bytes: u32, crc: u32| {
            let block = before.len().checked_sub(bytes as usize).map(|start| &before[start..]);
            let block = block.filter(|block| crc32fast::hash(block) == crc);
            self.lost_bytes += (before.len() - block.map_or(0, <[u8]>::len)).saturating_sub(1) as u64;
            block
        };

        if line.starts_with(HEADER_SIGN.as_bytes()) {
            let Some((json, key)) = stream::unseal(line, 0) else { return Ok(false) };
            let header: Header<serde_json::Value> = serde_json::from_slice(json)?;
            if header.lapgate > VERSION {
                return Err(InputError::NewerVersion(header.lapgate).into());
            }
            let course: Course<{ MAX_SECTORS + 1 }> = serde_json::from_value(header.track)?;
            if let Some(rows) = vouched(header.bytes, header.crc) {
                let subject = Subject { track: Track::from(&course), channels: channels(rows), driver: String::new() };
                self.first_heard.get_or_insert(header.recording);
                self.offered = Some(Opening { version: header.lapgate, key, recording: header.recording, subject });
            }
            return Ok(true);
        }

        let unseal = |opening: &Option<Opening>| opening.as_ref()?.record(line);
        let (record, is_current) = match (unseal(&self.current), unseal(&self.offered)) {
            (Some(record), _) => (record?, true),
            (None, Some(record)) => (record?, false),
            (None, None) => return Ok(false),
        };
        let block = Block { rows: vouched(record.bytes, record.crc).unwrap_or_default().to_vec(), record };
        if (!is_current || block.record.serial == 0) && !self.switch(&block)? {
            return Ok(true);
        }
        if block.record.serial >= self.next_serial {
            self.next_serial = block.record.serial.saturating_add(1);
            self.block(block)?;
        }
        Ok(true)
    }

    /// Follows the offered recording, unless it is the middle of an older one, such as a card keeps in unused space.
    fn switch(&mut self, first: &Block) -> Result<bool> {
        let is_newer = |offered: &Opening| match &self.current {
            Some(current) => offered.recording > current.recording,
            None => Some(offered.recording) >= self.first_heard,
        };
        let Some(opening) = self.offered.clone().filter(|offered| first.record.serial == 0 || is_newer(offered)) else {
            return Ok(false);
        };
        self.close()?;
        self.out.take_timed(Timed::Begin(&opening.subject))?;
        self.current = Some(opening);
        self.next_serial = 0;
        Ok(true)
    }

    fn block(&mut self, block: Block) -> Result<()> {
        let open = self.open.as_ref().map(|(part, _)| *part);
        match (block.record.mark, open) {
            (Mark::Again, Some(open)) if open == block.record.part => self.deliver(block).and_then(|()| self.release()),
            // A stall can swallow a whole lap but for its time.
            (Mark::Again, _) if self.waiting.is_empty() && self.is_unheard_of(&block) => {
                self.give_up().and_then(|()| self.deliver(block))
            }
            (Mark::Again, _) => Ok(()),
            (_, Some(open)) if open != block.record.part || !self.waiting.is_empty() => {
                self.waiting.push(block);
                if self.waiting.len() > RECORDS_UNTIL_REPEAT { self.give_up() } else { Ok(()) }
            }
            _ => self.deliver(block),
        }
    }

    fn is_unheard_of(&self, block: &Block) -> bool {
        self.last_part.is_some_and(|last| block.record.part > last)
    }

    /// Ends the open part as its last checkpoint left it.
    fn give_up(&mut self) -> Result<()> {
        if let Some((_, lap)) = self.open.take().filter(|(_, lap)| lap.rows > 0) {
            self.out.take_timed(Timed::Ended(&(&lap).into()))?;
        }
        self.release()
    }

    fn release(&mut self) -> Result<()> {
        std::mem::take(&mut self.waiting).into_iter().try_for_each(|block| self.block(block))
    }

    fn close(&mut self) -> Result<()> {
        while self.open.is_some() || !self.waiting.is_empty() {
            self.give_up()?;
        }
        self.last_part = None;
        Ok(())
    }

    fn deliver(&mut self, Block { record, rows }: Block) -> Result<()> {
        let width = self.current.as_ref().map_or(0, |opening| opening.subject.channels.len());
        // Each block stands alone, so its first row has none before it.
        let mut previous = Vec::new();
        let mut full = Vec::new();
        let has_short_rows = self.current.as_ref().is_some_and(|opening| opening.version > FIRST_VERSION);
        for row in rows.split_inclusive(|&byte| byte == b'\n') {
            if has_short_rows {
                std::mem::swap(&mut previous, &mut full);
                restore_row(row, &previous, &mut full);
                self.row(&full, width)?;
            } else {
                self.row(row, width)?;
            }
        }
        let has_ended = matches!(record.mark, Mark::End | Mark::Again);
        if record.lap.rows > 0 || record.lap.outcome == Outcome::Finished {
            let report = (&record.lap).into();
            self.out.take_timed(if has_ended { Timed::Ended(&report) } else { Timed::Running(&report) })?;
        }
        self.last_part = Some(record.part);
        self.open = (!has_ended).then_some((record.part, record.lap));
        Ok(())
    }

    /// A checksum shows that a row is as the device wrote it, and this that it holds numbers and nothing else.
    fn row(&mut self, text: &[u8], width: usize) -> Result<()> {
        let is_plain = |byte: &u8| byte.is_ascii_digit() || b".,-\nNaInfity".contains(byte);
        if !text.iter().all(is_plain) || !self.row.read(text, width) {
            return Err(InputError::ForeignRow.into());
        }
        self.out.take_timed(Timed::Row(&Line { fixed: self.row.fixed, values: &self.row.values, text }))
    }
}

/// Where the last sealed line begins.
fn last_sign(bytes: &[u8]) -> Option<usize> {
    memchr::memrchr_iter(b'#', bytes).find(|&at| SIGNS.iter().any(|sign| bytes[at..].starts_with(sign.as_bytes())))
}

/// Makes a short row `full` again. An empty cell with none above it stays empty, which is no number.
fn restore_row(short: &[u8], previous: &[u8], full: &mut Vec<u8>) {
    let mut cells = cells_of(short).fuse();
    let mut cells_above = cells_of(previous).fuse();
    full.clear();
    for column in 0.. {
        match (cells.next(), cells_above.next()) {
            (None, None) => break,
            (Some(cell @ [_, ..]), _) => full.extend(csv::restore(cell).into_iter().flatten()),
            (_, Some(above)) if column == 0 => full.extend(next_frame(above).unwrap_or_default().bytes()),
            (_, above) => full.extend_from_slice(above.unwrap_or_default()),
        }
        full.push(b',');
    }
    full.pop();
    full.push(b'\n');
}

fn cells_of(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    row.trim_ascii_end().split(|&byte| byte == b',')
}

/// The FRAME that follows this one.
fn next_frame(above: &[u8]) -> Option<String> {
    let (whole, decimals) = str::from_utf8(above).ok()?.split_once('.')?;
    Some(format!("{}.{decimals}", whole.parse::<i64>().ok()?.wrapping_add(1)))
}

fn channels(header_rows: &[u8]) -> Vec<Channel> {
    let text = text::decode(header_rows);
    let mut lines = text.lines().skip(1).map(|line| line.split(',').skip(FIXED_CHANNELS.len()));
    let cells = lines.next().zip(lines.next()).into_iter().flat_map(|(names, units)| names.zip(units));
    cells.map(|(name, unit)| Channel::new(name, unit)).collect()
}
