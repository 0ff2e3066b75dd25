//! Judges a table by its first rows: what each column holds, how wide a row is, and which way time runs.

use std::io::BufRead;

use lapgate_core::Instant;

use super::notation::{FIX_WORDS, Notation, hemisphere};
use super::{Cells, Clock, Header, Numbers, take_line};
use crate::error::{InputError, Result};
use crate::{MAX_TEXT, text};

/// Every table is judged by this many rows.
const LEAST_ROWS: usize = 20;
/// While a file's column has shown only text, this many bytes are searched for a number in it.
const MOST_BYTES: usize = 8 << 20;
/// So many steps back in time, with none forward, are no stale rows.
const STEPS_BACK: usize = 3;
/// What a sensor writes in a column of numbers until it has one, as keys.
const PLACEHOLDERS: [&str; 8] = ["", "nodata", "nofix", "nosignal", "err", "error", "invalid", "searching"];

/// Whether rows may be waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Stored,
    Live,
}

/// The most telling thing that a column has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Shown {
    Nothing,
    Text,
    Number,
}

pub struct Preview<'a> {
    header: &'a mut Header,
    shown: Vec<Shown>,
    widths: Vec<usize>,
    clock: Clock,
    times: Vec<Instant>,
}

/// Reads ahead, and keeps what it has read in the header.
pub fn look_ahead(header: &mut Header, input: &mut impl BufRead, pace: Pace) -> Result<()> {
    let mut bytes = std::mem::take(&mut header.first_rows);
    let mut cells = Cells::new(header.delimiter, Numbers::like(&header.first_cells));
    let mut preview = Preview::new(header);
    let mut seen = 0;
    while preview.wants_more(pace) && seen < MOST_BYTES && (seen < bytes.len() || take_line(input, &mut bytes)?) {
        let line = cells.begin();
        take_line(&mut &bytes[seen..], line)?;
        seen += line.len();
        // The table refuses such a line when it comes to it.
        if line.len() > MAX_TEXT {
            break;
        }
        cells.split();
        preview.take(&mut cells);
    }
    preview.finish()?;
    header.first_rows = bytes;
    Ok(())
}

impl<'a> Preview<'a> {
    pub fn new(header: &'a mut Header) -> Self {
        let columns = &header.columns;
        let notation = |(column, name): (usize, &String)| match text::key(name).as_str() {
            _ if columns.globe.is_some_and(|(lat, lon)| column == lat || column == lon) => Notation::Compass,
            name if name.starts_with("gear") || name.ends_with("gear") => Notation::Gear,
            _ => Notation::Plain,
        };
        header.notations = header.names.iter().enumerate().map(notation).collect();
        let mut shown = vec![Shown::Nothing; header.names.len()];
        for column in [columns.time, columns.date, columns.trap].into_iter().flatten() {
            shown[column] = Shown::Number;
        }
        if let Some((lat, lon)) = columns.globe {
            for (coordinate, title) in [(lat, "ns"), (lon, "ew")] {
                if let Some(column) = header.names.iter().position(|name| text::key(name) == title) {
                    header.hemispheres.push((coordinate, column));
                    shown[column] = Shown::Number;
                }
            }
        }
        let clock = Clock::new(columns.time.map_or("", |time| &header.units[time]));
        Self { header, shown, widths: Vec::new(), clock, times: Vec::new() }
    }

    fn wants_more(&self, pace: Pace) -> bool {
        self.widths.len() < LEAST_ROWS || (pace == Pace::Stored && self.shown.contains(&Shown::Text))
    }

    pub fn take(&mut self, cells: &mut Cells) {
        if cells.is_comment() || !cells.has_digits() {
            return;
        }
        let is_early = self.widths.len() < LEAST_ROWS;
        if is_early {
            self.widths.push(cells.len().min(self.shown.len()));
            self.times.extend(self.header.columns.time.and_then(|time| self.clock.read(cells, time).ok()));
            if !self.header.columns.is_lap_file {
                self.header.early_rows.push(cells.iter().map(|cell| text::decode(cell).trim().into()).collect());
            }
        }
        // In two rows that have run together, the cells stand in the wrong columns.
        if cells.iter().skip(self.shown.len()).any(|cell| !cell.is_empty()) {
            return;
        }
        for column in 0..self.shown.len() {
            if self.shown[column] == Shown::Text || (is_early && self.shown[column] == Shown::Nothing) {
                self.shown[column] = self.shown[column].max(self.judge(cells, column));
            }
        }
    }

    fn judge(&mut self, cells: &mut Cells, column: usize) -> Shown {
        match cells.number(column) {
            Ok(None) => return Shown::Nothing,
            Err(InputError::NotANumber(_)) => {}
            _ => return Shown::Number,
        }
        let header = &mut *self.header;
        let cell = cells.get(column);
        let notation = &mut header.notations[column];
        if *notation == Notation::Compass || notation.word(cell).is_some() {
            return Shown::Number;
        }
        if let Some((lat, lon)) = header.columns.globe
            && hemisphere(cell).is_some()
        {
            let is_latitude = matches!(cell.trim_ascii()[0].to_ascii_uppercase(), b'N' | b'S');
            let coordinate = if is_latitude { lat } else { lon };
            let follows_size = column == coordinate + 1 && !cells.get(coordinate).starts_with(b"-");
            if follows_size || text::key(&header.names[column]).contains("hemi") {
                header.hemispheres.push((coordinate, column));
                return Shown::Number;
            }
        }
        if text::key(&header.names[column]).contains("fix") && Notation::Fix.word(cell).is_some() {
            *notation = Notation::Fix;
            header.units[column] = FIX_WORDS.into();
            return Shown::Number;
        }
        if let Some(Notation::Unit(unit)) = Notation::unit_in(cell) {
            header.units[column] = text::decode(&unit).trim().into();
            *notation = Notation::Unit(unit);
            return Shown::Number;
        }
        let is_placeholder = cell.starts_with(b"#") || PLACEHOLDERS.contains(&text::key(&text::decode(cell)).as_str());
        if is_placeholder { Shown::Nothing } else { Shown::Text }
    }

    pub fn finish(mut self) -> Result<()> {
        let steps_back = self.times.array_windows().filter(|[before, after]| after < before).count();
        if steps_back >= STEPS_BACK && self.times.is_sorted_by(|before, after| after <= before) {
            return Err(InputError::NewestFirst.into());
        }
        let header = self.header;
        self.widths.sort_unstable();
        // One short row may be torn. Two are the writer's habit.
        header.least_width = self.widths.get(1).or(self.widths.first()).copied().unwrap_or_default();
        header.text_columns = (0..self.shown.len()).filter(|&column| self.shown[column] == Shown::Text).collect();
        let left_out = header.text_columns.iter().filter(|&&column| Some(column) != header.columns.utc);
        let names: Vec<_> = left_out.map(|&column| text::label(&header.names[column])).collect();
        if !names.is_empty() {
            let count = text::counted(names.len() as u64, "column");
            log::warn!("left out {count} of text: {}", text::sentence(&names.join(", ")));
        }
        Ok(())
    }
}
