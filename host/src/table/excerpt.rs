//! The titles and first rows of a table whose columns are not known, for somebody to say which is which.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Serialize;

use super::header::split;
use super::{decoded, is_number};
use crate::error::Result;
use crate::{MAX_CHANNELS, text};

const SEARCHED_BYTES: u64 = 1 << 18;
const SHOWN_ROWS: usize = 5;
/// The titles may have their units and their sensors below them.
const MOST_HEAD_LINES: usize = 3;
/// A time and a position.
const LEAST_COLUMNS: usize = 3;

#[derive(Debug, Serialize)]
pub struct Excerpt {
    titles: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Excerpt {
    /// `None` where no titles stand above rows of numbers.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        decoded(File::open(path)?).take(SEARCHED_BYTES).read_to_end(&mut bytes)?;
        let text = text::decode(&bytes);
        let lines: Vec<_> = text.split(['\r', '\n']).filter(|line| !line.trim().is_empty()).collect();
        let excerpts = [b' ', b'\t', b';', b','].into_iter().filter_map(|delimiter| Self::cut_at(delimiter, &lines));
        Ok(excerpts.max_by_key(|excerpt| excerpt.titles.len()))
    }

    fn cut_at(delimiter: u8, lines: &[&str]) -> Option<Self> {
        let is_data = |cells: &[String]| cells.iter().filter(|cell| is_number(cell)).count() >= LEAST_COLUMNS - 1;
        let mut rows: Vec<_> = lines.iter().map(|line| split(line, delimiter)).collect();
        for row in &mut rows {
            while row.pop_if(|cell| cell.is_empty()).is_some() {}
        }
        let first = rows.windows(SHOWN_ROWS).position(|rows| rows.iter().all(|row| is_data(row)))?;
        let widths = rows[first].len().max(LEAST_COLUMNS)..=MAX_CHANNELS;
        let head = &rows[first.saturating_sub(MOST_HEAD_LINES)..first];
        let titles = head.iter().find(|row| widths.contains(&row.len()) && !is_data(row))?.clone();
        let shown = |row: &Vec<String>| row.iter().take(titles.len()).map(|cell| text::label(cell)).collect();
        Some(Self { rows: rows[first..first + SHOWN_ROWS].iter().map(shown).collect(), titles })
    }
}
