//! Reads the rows of a lap file.

use std::fs::File;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use lapgate_core::csv::FIXED_CHANNELS;

use super::{ColumnNames, Content, Header, Lines, Pace, Table};
use crate::error::{InputError, Locate, Location, Result};
use crate::model::row::fixed_from;
use crate::model::{Channel, Row, channel};

/// The place of TIME among the fixed columns, which is the one that a lap file cannot do without.
const TIME: usize = 1;

/// Streams the rows of a lap file, however it was saved.
pub struct Rows<R = Box<dyn BufRead>> {
    /// Named in errors, where the rows come from a file.
    path: Option<PathBuf>,
    table: Table<R>,
    channels: Vec<Channel>,
    /// The file's columns, each with its slot among the numbers.
    columns: Vec<(usize, usize)>,
    /// The fixed columns and then the channels.
    numbers: Vec<f64>,
    /// The columns whose text has been reported.
    with_text: Vec<usize>,
}

impl Rows {
    /// Reads the header.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let text: Box<dyn BufRead> = Box::new(super::decoded(File::open(path)?));
            let (header, table) = super::open(Lines::new(text), &ColumnNames::default(), Pace::Stored)?;
            Self::of(&header, table)
        };
        Ok(Self { path: Some(path.into()), ..open().at(|| Location::File(path.into()))? })
    }
}

impl<R: BufRead> Rows<R> {
    pub(crate) fn of(header: &Header, table: Table<R>) -> Result<Self> {
        let all: Vec<_> = (0..header.names.len()).map(|column| header.channel(column)).collect();
        let mut columns: Vec<_> = FIXED_CHANNELS.iter().map(|fixed| channel::find(&all, fixed.name)).collect();
        if columns[TIME].is_none() {
            return Err(InputError::NoTime.into());
        }
        let others: Vec<_> =
            (0..all.len()).filter(|&column| !columns.contains(&Some(column)) && !header.is_text(column)).collect();
        let mut channels: Vec<_> = others.iter().map(|&column| all[column].clone()).collect();
        channel::make_unique(&mut channels)?;
        columns.extend(others.into_iter().map(Some));
        // A fixed column that is missing reads 0, and a channel is unknown until its first cell.
        let mut numbers = vec![0.0; FIXED_CHANNELS.len()];
        numbers.resize(columns.len(), f64::NAN);
        let columns = columns.iter().enumerate().filter_map(|(slot, &column)| Some((column?, slot))).collect();
        Ok(Self { path: None, table, channels, numbers, columns, with_text: Vec::new() })
    }

    pub(crate) fn into_table(self) -> Table<R> {
        self.table
    }

    /// The columns after the fixed ones.
    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }

    /// Leaves all other channels unknown, which spares reading their cells.
    pub(crate) fn read_only(&mut self, wanted: impl IntoIterator<Item = usize>) {
        let wanted: Vec<_> = wanted.into_iter().collect();
        let is_read =
            |slot: usize| slot.checked_sub(FIXED_CHANNELS.len()).is_none_or(|channel| wanted.contains(&channel));
        self.columns.retain(|&(_, slot)| is_read(slot));
    }

    /// Reads the next row into `row`, or says that there is none.
    pub fn next_into(&mut self, row: &mut Row) -> Result<bool> {
        let found = self.next_numbers();
        let found = match &self.path {
            Some(path) => found.at(|| Location::File(path.clone()))?,
            None => found?,
        };
        if found && let Some((fixed, values)) = self.numbers.split_first_chunk() {
            row.fixed = fixed_from(fixed);
            row.values.clear();
            row.values.extend_from_slice(values);
        }
        Ok(found)
    }

    /// A damaged row is an error here, since a lap that is timed again is written anew without what was skipped.
    #[inline]
    fn next_numbers(&mut self) -> Result<bool> {
        let table = &mut self.table;
        loop {
            match table.next()? {
                Some(Content::Row) => break,
                Some(Content::Torn) => return table.wrong_width(),
                Some(Content::Comment) => {}
                // A stored lap has one set of columns.
                None if self.path.is_some() && table.has_next_log() => {
                    return Err(InputError::SecondLog).at(|| Location::Line(table.line() + 1));
                }
                None => return Ok(false),
            }
        }
        if table.cells.copy_short(&self.columns, &mut self.numbers) {
            return Ok(true);
        }
        let line = table.line();
        for &(column, slot) in &self.columns {
            let value = &mut self.numbers[slot];
            match table.cells.number(column) {
                Ok(Some(number)) => *value = number,
                Ok(None) => {}
                Err(misfit @ InputError::NotANumber(_)) if slot >= FIXED_CHANNELS.len() => {
                    *value = f64::NAN;
                    if !self.with_text.contains(&column) {
                        self.with_text.push(column);
                        super::report_text(&Location::Line(line), table.name(column), &misfit);
                    }
                }
                Err(misfit) => {
                    return Err(misfit).at(|| Location::Column(table.name(column).into())).at(|| Location::Line(line));
                }
            }
        }
        Ok(true)
    }

    /// Visits the remaining rows.
    pub fn each(&mut self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut row = Row::default();
        while self.next_into(&mut row)? {
            visit(&row)?;
        }
        Ok(())
    }
}
