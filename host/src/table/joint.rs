//! Finds the place in a table where another log's head begins, as in files that were joined with `cat`.

use std::io::BufRead;

use super::notation::Notation;
use super::{Finder, Header, Lines, Table, is_number, take_line};
use crate::error::Result;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();
const LONGEST_SUFFIX: usize = 5;

/// The log that follows a table.
pub struct NextLog<R> {
    /// Its lines up to its first rows.
    pub head: Vec<u8>,
    /// All of it, from its first line.
    pub lines: Lines<R>,
}

impl<R: BufRead> Table<R> {
    /// Whether the rows have ended because another log begins on the next line.
    pub fn has_next_log(&self) -> bool {
        self.next_head.is_some()
    }

    pub fn into_next_log(self) -> Option<NextLog<R>> {
        Some(NextLog { head: self.next_head?, lines: self.input })
    }

    /// Whether the line that was read last is words, and no row.
    pub(super) fn may_begin_head(&self) -> bool {
        let cells = &self.cells;
        self.line() > self.searched_to
            && cells.get(0).trim_ascii().first().is_some_and(|byte| !byte.is_ascii_digit() && !b"+-.".contains(byte))
            && (cells.len() < self.header.least_width || !cells.has_number())
            && !self.header.is_own_row(cells.line())
    }

    /// Whether the line that was read last has all of a row's cells, and more than a number in the last or after it.
    #[inline]
    pub(super) fn may_run_into_head(&self) -> bool {
        let columns = self.header.names.len();
        let is_whole = self.cells.len() == columns && !self.cells.short_number(columns - 1).is_nan();
        !is_whole && self.cells.len() >= columns && !self.cells.get(self.cells.len() - 1).is_empty()
    }

    /// Where a log without a last line ending was joined to another, makes the other's first line the next one.
    pub(super) fn part_from_head(&mut self) -> Result<()> {
        let line = self.cells.line();
        let Some(end) = self.header.end_of_row(line, self.cells.len()) else { return Ok(()) };
        let (row, rest) = line.split_at(end);
        let row = row.to_vec();
        let mut head = [rest.strip_prefix(BYTE_ORDER_MARK).unwrap_or(rest), b"\n"].concat();
        let rest_len = head.len();
        let number = self.line();
        let searched_to = self.searched_to;
        let found = self.read_head(&mut head)?;
        self.is_parted =
            found.is_some_and(|found| found.has_columns_of(&self.header) || found.begins_log_after(&self.header));
        if self.is_parted {
            self.input.put_back(&head, number + 1);
            self.searched_to = number - 1;
            self.cells.begin().extend(row);
            self.cells.split();
        } else {
            self.input.put_back(&head[rest_len..], number + 1);
            self.searched_to = searched_to;
        }
        Ok(())
    }

    /// Looks for a head from the line that was read last. Reading goes on at that line, or after a repeated head.
    #[cold]
    pub(super) fn search_head(&mut self) -> Result<()> {
        let first_line = self.line();
        let line = self.cells.line();
        let mut head = [line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line), b"\n"].concat();
        match self.read_head(&mut head)? {
            Some(found) if found.has_columns_of(&self.header) && found.preamble == self.header.preamble => {
                self.input.put_back(&found.first_rows, found.first_line);
            }
            found => {
                self.input.put_back(&head, first_line);
                if found.is_some_and(|found| found.begins_log_after(&self.header)) {
                    self.next_head = Some(head);
                }
            }
        }
        Ok(())
    }

    /// Adds lines to the first until they show a header, or that this table's rows go on.
    fn read_head(&mut self, head: &mut Vec<u8>) -> Result<Option<Header>> {
        let mut finder = Finder::after(self.line() - 1, self.header.given.clone());
        let mut start = 0;
        self.searched_to = self.line();
        loop {
            let line = &head[start..];
            match finder.take(line) {
                Ok(true) => return finder.finish().map(Some),
                Ok(false) if finder.has_row() || !self.header.is_own_row(line) => {}
                // What is too long for a head is damage, and the table says so when it comes to it.
                _ => return Ok(None),
            }
            start = head.len();
            if !take_line(&mut self.input, head)? {
                return Ok(None);
            }
            self.searched_to += 1;
        }
    }
}

impl Header {
    /// The length of the row that a line of so many cells begins with, if words follow its last number.
    fn end_of_row(&self, line: &[u8], cells: usize) -> Option<usize> {
        let last = self.names.len().checked_sub(1)?;
        if self.is_text(last) || self.notations.get(last).is_some_and(|notation| matches!(notation, Notation::Unit(_)))
        {
            return None;
        }
        let mut rest = line;
        for _ in 0..last {
            rest = self.after_spaces(rest);
            rest = &rest[memchr::memchr(self.delimiter, rest)? + 1..];
        }
        rest = self.after_spaces(rest);
        let number = match rest.strip_prefix(b"\"") {
            Some(inner) => memchr::memchr(b'"', inner)? + 2,
            None => rest
                .iter()
                .take_while(|&&byte| byte.is_ascii_digit() || b"+-.,".contains(&byte) && byte != self.delimiter)
                .count(),
        };
        let delimiters = rest[number..].iter().take_while(|&&byte| byte == self.delimiter).count();
        let words = &rest[number + delimiters..];
        // A few letters are an exponent, a hemisphere or a unit.
        let is_words = words.len() > LONGEST_SUFFIX && !words[0].is_ascii_digit() && !b"+-.".contains(&words[0]);
        let has_row = rest[..number].iter().any(u8::is_ascii_digit) || cells > self.names.len();
        (is_words && has_row).then_some(line.len() - words.len())
    }

    /// Where spaces part the cells, any run of them does.
    fn after_spaces<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        if self.delimiter == b' ' { text.trim_ascii_start() } else { text }
    }

    fn is_own_row(&self, line: &[u8]) -> bool {
        let cells = self.split(line);
        let begins_with_number = |cells: &[String]| cells.first().is_some_and(|cell| is_number(cell));
        let has_time = if self.columns.time.is_some() { self.has_time(&cells) } else { self.is_data(&cells) };
        has_time && (begins_with_number(&cells) || !begins_with_number(&self.first_cells))
    }

    /// Names that come again may leave their units out.
    fn has_columns_of(&self, earlier: &Self) -> bool {
        self.delimiter == earlier.delimiter
            && self.names == earlier.names
            && self.units.iter().zip(&earlier.units).all(|(unit, before)| unit.is_empty() || unit == before)
    }

    fn begins_log_after(&self, earlier: &Self) -> bool {
        if !self.has_columns_of(earlier) {
            return self.is_certain() || self.names.len() == self.first_cells.len();
        }
        // Comments above repeated names are a preamble only from a logger that began with comments.
        let is_comment = |cells: &Vec<String>| cells.first().is_some_and(|cell| cell.starts_with('#'));
        self.preamble.iter().any(|line| !is_comment(line) || earlier.preamble.iter().any(is_comment))
    }
}
