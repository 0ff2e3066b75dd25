//! The one reader of tables: lap files and other loggers' CSVs, however they were saved.

mod cells;
mod columns;
pub mod dates;
mod decimal;
#[cfg(feature = "relay")]
mod excerpt;
mod header;
mod joint;
mod lines;
mod notation;
mod numbers;
mod preview;
mod rows;
mod time;

use std::io::{self, BufRead, BufReader, Read};

pub use self::cells::Cells;
pub use self::columns::{ColumnNames, Columns, Logger};
#[cfg(feature = "relay")]
pub use self::excerpt::Excerpt;
pub use self::header::{Finder, Header};
pub use self::lines::Lines;
pub use self::notation::hemisphere;
pub use self::numbers::{Numbers, is_number};
pub use self::preview::{Pace, Preview, look_ahead};
pub use self::rows::Rows;
pub use self::time::{Clock, has_zone, time_of_day};
use crate::error::{InputError, Limit, Locate, Location, Result};
use crate::{MAX_TEXT, text};

const BUFFER_BYTES: usize = 1 << 16;

/// Bytes without a byte order mark, and in UTF-8 where the mark says UTF-16.
pub fn decoded(input: impl Read) -> impl BufRead {
    let decoder = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    BufReader::with_capacity(BUFFER_BYTES, decoder)
}

/// Appends a line with its ending, which is LF, CRLF or CR, or as much of it as passes the limit. False at the end.
#[inline]
pub fn take_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    let start = line.len();
    while line.len() - start <= MAX_TEXT {
        let chunk = input.fill_buf()?;
        let end = memchr::memchr2(b'\n', b'\r', chunk);
        let len = end.map_or(chunk.len(), |end| end + 1);
        line.extend_from_slice(&chunk[..len]);
        input.consume(len);
        if line.ends_with(b"\r") && input.fill_buf()?.starts_with(b"\n") {
            line.push(b'\n');
            input.consume(1);
        }
        if end.is_some() || len == 0 {
            break;
        }
    }
    Ok(line.len() > start)
}

#[inline]
pub fn check_length(line: &[u8], number: u64) -> Result<()> {
    if line.len() > MAX_TEXT && line.trim_ascii_end().len() > MAX_TEXT {
        return Err(Limit::Line).at(|| Location::Line(number));
    }
    Ok(())
}

/// Says that a column of numbers has text in it. Once is enough.
#[cold]
pub fn report_text(location: &Location, column: &str, misfit: &InputError) {
    log::warn!("{location}: {}: {misfit}, so it and others like it in that column are NaN", text::label(column));
}

/// Reads the header, and judges the columns.
pub fn open<R: BufRead>(mut input: Lines<R>, given: &ColumnNames, pace: Pace) -> Result<(Header, Table<R>)> {
    let mut finder = Finder::after(input.number, given.clone());
    let mut line = Vec::new();
    while take_line(&mut input, &mut line)? && !finder.take(&line)? {
        line.clear();
    }
    let mut header = finder.finish()?;
    look_ahead(&mut header, &mut input, pace)?;
    let table = Table::new(&header, input);
    Ok((header, table))
}

/// What a line of a table holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Row,
    Comment,
    /// A row that has lost cells, or has run into another.
    Torn,
}

/// The rows after a header.
pub struct Table<R> {
    input: Lines<R>,
    /// The cells of the line that was read last.
    pub cells: Cells,
    header: Header,
    /// The width of the last short row, and its line.
    last_short: Option<(usize, u64)>,
    /// No other log begins up to this line.
    searched_to: u64,
    /// The head of the log at which the rows have ended.
    next_head: Option<Vec<u8>>,
    /// Whether the next line is the rest of the last, and so has its number.
    is_parted: bool,
}

impl<R: BufRead> Table<R> {
    pub fn new(header: &Header, mut input: Lines<R>) -> Self {
        input.put_back(&header.first_rows, header.first_line);
        Self {
            input,
            cells: Cells::new(header.delimiter, Numbers::like(&header.first_cells)).with_notations(header),
            header: Header { first_rows: Vec::new(), ..header.clone() },
            last_short: None,
            searched_to: header.first_line,
            next_head: None,
            is_parted: false,
        }
    }

    /// The number of the line that was read last.
    pub fn line(&self) -> u64 {
        self.input.number
    }

    /// Reads the next line that holds anything. `None` at the end, or where another log begins.
    #[inline]
    pub fn next(&mut self) -> Result<Option<Content>> {
        loop {
            let line = self.cells.begin();
            if !take_line(&mut self.input, line)? {
                return Ok(None);
            }
            self.input.number += u64::from(!std::mem::take(&mut self.is_parted));
            check_length(line, self.input.number)?;
            let has_ending = matches!(line.last(), Some(b'\n' | b'\r'));
            self.cells.split();
            if self.may_run_into_head() {
                self.part_from_head()?;
            }
            if self.cells.len() == self.header.names.len() && self.cells.begins_with_number() {
                return Ok(Some(Content::Row));
            }
            if has_ending && self.may_begin_head() {
                self.search_head()?;
                if self.has_next_log() {
                    return Ok(None);
                }
            } else if let Some(line) = self.classify(has_ending) {
                return Ok(Some(line));
            }
        }
    }

    fn classify(&mut self, has_ending: bool) -> Option<Content> {
        // Cards pad a file with zeros or ones, and DOS ends one with 0x1A.
        let is_blank =
            |cell: &[u8]| cell.iter().all(|byte| byte.is_ascii_whitespace() || matches!(byte, 0 | 0x1A | 0xFF));
        let first = self.cells.get(0).trim_ascii();
        let repeats_header = || {
            self.header.starts.iter().any(|start| start.as_bytes() == first)
                && !self.cells.iter().any(|cell| numbers::is_number(&text::decode(cell)))
        };
        if self.cells.iter().all(is_blank) || repeats_header() {
            return None;
        }
        if self.cells.is_comment() {
            return Some(Content::Comment);
        }
        let width = self.cells.len();
        if width < self.header.least_width {
            if !has_ending {
                log::warn!("line {} is cut short, and is left out", self.input.number);
                return None;
            }
            // Rows that stay as short are not torn: their last sensors have gone silent.
            let stays_short =
                self.last_short.replace((width, self.input.number)) == Some((width, self.input.number - 1));
            return Some(if stays_short { Content::Row } else { Content::Torn });
        }
        let is_too_wide = !self.cells.iter().skip(self.header.names.len()).all(is_blank);
        Some(if is_too_wide { Content::Torn } else { Content::Row })
    }

    /// The name of a column.
    pub fn name(&self, column: usize) -> &str {
        &self.header.names[column]
    }

    pub fn wrong_width<T>(&self) -> Result<T> {
        Err(InputError::WrongWidth { cells: self.cells.len(), columns: self.header.names.len() })
            .at(|| Location::Line(self.input.number))
    }
}
