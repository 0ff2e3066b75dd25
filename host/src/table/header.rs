//! Finds the row of names among whatever a logger or a spreadsheet put around it.

use std::collections::HashSet;

use lapgate_core::csv::FIXED_CHANNELS;

use super::columns::{ColumnNames, Columns, Logger, split_title};
use super::notation::Notation;
use super::time::written_time;
use super::{Cells, Numbers, is_number};
use crate::error::{InputError, Limit, Result};
use crate::model::Channel;
use crate::{MAX_CHANNELS, MAX_TEXT, text};

/// A file that shows no header within this many lines of text has none.
const MOST_LINES: usize = 2000;

/// More decimals than these are the noise of a float that a spreadsheet wrote out.
const MOST_DECIMALS: usize = 9;

/// The units that Garage 61 leaves out.
const GARAGE_61_UNITS: [(&str, &str); 7] = [
    ("speed", "m/s"),
    ("steeringwheelangle", "rad"),
    ("lataccel", "m/s²"),
    ("longaccel", "m/s²"),
    ("vertaccel", "m/s²"),
    ("yaw", "rad"),
    ("yawrate", "rad/s"),
];

/// A table up to its first rows.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub delimiter: u8,
    pub names: Vec<String>,
    pub units: Vec<String>,
    pub columns: Columns,
    /// The cells of the lines above the names.
    pub preamble: Vec<Vec<String>>,
    /// The first cell of the names and of each line that goes with them.
    pub starts: Vec<String>,
    /// The bytes that were read beyond the header, and the number of their first line.
    pub first_rows: Vec<u8>,
    pub first_line: u64,
    pub first_cells: Vec<String>,
    /// The cells of a log's first rows.
    pub(super) early_rows: Vec<Vec<String>>,
    pub(super) notations: Vec<Notation>,
    pub(super) text_columns: Vec<usize>,
    /// A row with fewer cells is torn.
    pub(super) least_width: usize,
    /// The column of a coordinate, and the one that names its hemisphere.
    pub hemispheres: Vec<(usize, usize)>,
    /// The sensor behind each column, which tells columns of one name apart.
    pub(super) sensors: Vec<String>,
    pub(super) given: ColumnNames,
}

impl Header {
    /// The column of the first of [`Self::of_channels`], which follows the time's.
    pub const FIRST_CHANNEL: usize = 1;

    /// For a binary log, whose channels have these names and units.
    pub fn of_channels<'a>(titles: impl Iterator<Item = (&'a str, &'a str)>, given: &ColumnNames) -> Result<Self> {
        let mut header = Self::default();
        for (name, unit) in std::iter::once(("time", "s")).chain(titles) {
            header.names.push(name.into());
            header.units.push(given.unit(name).unwrap_or(unit).into());
        }
        let found = Columns::find(&header.names, given, Logger::Other).ok_or(InputError::NoHeader)?;
        header.columns = Columns { time: Some(0), frame: None, trap: None, is_lap_file: false, ..found };
        header.completed(given)
    }

    /// `None` where the titles name no time.
    pub fn from_titles(titles: &[String], delimiter: u8, given: &ColumnNames) -> Option<Self> {
        let len = titles.iter().rposition(|title| !title.is_empty())? + 1;
        let mut header = Self { delimiter, starts: titles[..1].to_vec(), ..Self::default() };
        for [name, unit, sensor] in titles[..len].iter().map(|title| split_title(title)) {
            header.names.push(name);
            header.units.push(unit);
            header.sensors.push(sensor);
        }
        let logger = Logger::of(&header.names, titles[0].contains('|'));
        if logger == Logger::Garage61 {
            header.assume_units(&GARAGE_61_UNITS);
        }
        Some(Self { columns: Columns::find(&header.names, given, logger)?, ..header })
    }

    /// Gives the columns with these keys their units, unless they have their own.
    pub fn assume_units(&mut self, units: &[(&str, &str)]) {
        for (name, unit) in self.names.iter().zip(&mut self.units).filter(|(_, unit)| unit.is_empty()) {
            let key = text::key(name);
            unit.extend(units.iter().find(|(known, _)| *known == key).map(|(_, unit)| *unit));
        }
    }

    /// A column's cells in a log's first rows.
    pub fn early_cells(&self, column: Option<usize>) -> impl Iterator<Item = &str> {
        self.early_rows.iter().filter_map(move |row| row.get(column?)).map(String::as_str)
    }

    /// Applies the user's units, tells columns of one name apart, and checks the limit.
    pub fn completed(mut self, given: &ColumnNames) -> Result<Self> {
        let fixed = if self.columns.is_lap_file { FIXED_CHANNELS.len() } else { 1 };
        if self.names.len() > MAX_CHANNELS + fixed {
            return Err(Limit::Channels(self.names.len()).into());
        }
        self.given = given.clone();
        let mut seen = HashSet::new();
        for ((name, unit), sensor) in self.names.iter_mut().zip(&mut self.units).zip(&self.sensors) {
            *unit = given.unit(name).unwrap_or(unit).into();
            if !seen.insert(name.to_lowercase()) {
                *name = format!("{name} {}", sensor.rsplit(':').next().unwrap_or_default());
            }
        }
        Ok(self)
    }

    /// Whether a column holds text, and so is no channel.
    pub fn is_text(&self, column: usize) -> bool {
        let is_written_date = || self.early_cells(Some(column)).any(|cell| !cell.is_empty() && !is_number(cell));
        self.text_columns.contains(&column)
            || self.hemispheres.iter().any(|&(_, letters)| letters == column)
            || (self.columns.date == Some(column) && is_written_date())
    }

    /// A column as a channel. A lap file's keeps any decimals beyond five.
    pub fn channel(&self, column: usize) -> Channel {
        let cell = if self.columns.is_lap_file { self.first_cells.get(column) } else { None };
        let decimals = cell
            .and_then(|cell| cell.rsplit_once(['.', ',']))
            .map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
        let decimals = if decimals <= MOST_DECIMALS { decimals as u8 } else { 0 };
        Channel::new(&self.names[column], &self.units[column]).with_decimals(decimals)
    }

    /// A position makes a row of titles a header beyond doubt. A time alone could be any line of a preamble.
    pub(super) fn is_certain(&self) -> bool {
        self.columns.has_position() || self.columns.is_lap_file
    }

    pub(super) fn split(&self, line: &[u8]) -> Vec<String> {
        split(&text::decode(line), self.delimiter)
    }

    pub(super) fn has_time(&self, cells: &[String]) -> bool {
        let time = self.columns.time.and_then(|time| cells.get(time));
        time.is_some_and(|cell| is_number(cell) || written_time(cell).is_some())
    }

    pub(super) fn is_data(&self, cells: &[String]) -> bool {
        let numbers = cells.iter().filter(|cell| is_number(cell)).count();
        let has_time = self.has_time(cells);
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        if self.is_certain() { has_time || 2 * numbers > filled } else { has_time && 2 * numbers >= filled }
    }
}

fn is_dashes(cell: &str) -> bool {
    cell.chars().all(|letter| letter == '-')
}

fn cut(line: &str, delimiter: u8) -> Cells {
    let mut cells = Cells::new(delimiter, Numbers::default());
    cells.begin().extend(line.as_bytes());
    cells.split();
    cells
}

pub(super) fn split(line: &str, delimiter: u8) -> Vec<String> {
    cut(line, delimiter).iter().map(|cell| text::decode(cell).trim().into()).collect()
}

/// Takes a file's lines until it is sure of the header.
pub struct Finder {
    given: ColumnNames,
    line: u64,
    texts: Vec<String>,
    bytes: usize,
    /// The likeliest header so far, and how many of `texts` stand above it.
    candidate: Option<(Header, usize)>,
}

impl Finder {
    pub fn new(given: ColumnNames) -> Self {
        Self::after(0, given)
    }

    /// For a log that begins after the line with this number.
    pub(super) fn after(line: u64, given: ColumnNames) -> Self {
        Self { given, line, texts: Vec::new(), bytes: 0, candidate: None }
    }

    /// Whether the likeliest header has a row, and waits for a second.
    pub(super) fn has_row(&self) -> bool {
        self.candidate.as_ref().is_some_and(|(header, _)| !header.first_rows.is_empty())
    }

    /// Takes a line with its ending, and says whether the header is found.
    pub fn take(&mut self, line: &[u8]) -> Result<bool> {
        self.line += 1;
        self.bytes += line.len();
        super::check_length(line, self.line)?;
        if self.texts.len() >= MOST_LINES || self.bytes > 4 * MAX_TEXT {
            return Err(InputError::NoHeader.into());
        }
        if let Some((header, _)) = self.candidate.as_mut().filter(|(header, _)| !header.first_rows.is_empty()) {
            header.first_rows.extend_from_slice(line);
        }
        if line.iter().all(|byte| byte.is_ascii_whitespace() || b",;\"\0".contains(byte)) {
            return Ok(false);
        }

        let text = text::decode(line).trim_end_matches(['\r', '\n']).trim_start_matches('\0').to_owned();
        if let Some((header, _)) = &mut self.candidate {
            let cells = split(&text, header.delimiter);
            if header.is_data(&cells) && !cut(&text, header.delimiter).is_comment() {
                if !header.first_rows.is_empty() {
                    return Ok(true);
                }
                header.first_rows = line.to_vec();
                header.first_line = self.line;
                header.first_cells = cells;
                self.texts.push(text);
                return Ok(header.is_certain());
            }
            if !header.first_rows.is_empty() {
                self.candidate = None;
            }
        }
        self.consider(&text);
        self.texts.push(text);
        Ok(false)
    }

    /// A line that is no data is a better header than the one so far, or that one's units or sensors.
    fn consider(&mut self, text: &str) {
        let headers = [b' ', b'\t', b';', b','].into_iter().filter(|&delimiter| text.contains(char::from(delimiter)));
        let headers =
            headers.filter_map(|delimiter| Header::from_titles(&split(text, delimiter), delimiter, &self.given));
        let best = headers.filter(|header| header.delimiter != b' ' || header.is_certain());
        let best = best.max_by_key(|header| (header.is_certain(), header.delimiter != b' ', header.names.len()));

        let is_better = |new: &Header| {
            self.candidate
                .as_ref()
                .is_none_or(|(old, _)| new.is_certain() || (!old.is_certain() && new.names.len() > old.names.len()))
        };
        if let Some(header) = best.filter(is_better) {
            self.candidate = Some((header, self.texts.len()));
        } else if let Some((header, _)) = &mut self.candidate
            && !text.starts_with('#')
        {
            let cells = split(text, header.delimiter);
            // A rule under the names, or dashes for no units.
            if cells.iter().all(|cell| is_dashes(cell)) {
                return;
            }
            header.starts.extend(cells.first().cloned());
            let row = match header.starts.len() {
                2 => &mut header.units,
                3 => &mut header.sensors,
                _ if header.is_certain() => return,
                _ => return self.candidate = None,
            };
            for (entry, cell) in row.iter_mut().zip(cells).filter(|(_, cell)| !is_dashes(cell)) {
                *entry = cell.trim_matches(['(', ')', '[', ']']).into();
            }
        }
    }

    /// The header, or at the end of a file without rows, the likeliest one.
    pub fn finish(self) -> Result<Header> {
        if self.texts.is_empty() {
            return Err(InputError::Empty.into());
        }
        let (mut header, above) = self.candidate.ok_or(InputError::NoHeader)?;
        let is_above = |&(index, text): &(usize, &String)| index < above || (index > above && text.starts_with('#'));
        header.preamble =
            self.texts.iter().enumerate().filter(is_above).map(|(_, text)| split(text, header.delimiter)).collect();
        header.completed(&self.given)
    }
}
