//! One line cut into cells.
//!
//! Nearly every line of a log is short decimals and nothing else, and one pass both cuts and reads those in half the
//! time of a CSV parser and a float parser in turn. Any other quoting goes to `csv`, and any other number to
//! `fast-float2`.

use std::ops::Range;

use super::decimal::{WINDOW, short_decimal};
use super::notation::Notation;
use super::{Header, Numbers, numbers};
use crate::error::InputError;

pub struct Cells {
    text: Vec<u8>,
    /// Where each cell is in the text, and its value, or NaN where it is no short decimal.
    cells: Vec<(Range<u32>, f64)>,
    /// A space stands for any run of spaces.
    delimiter: u8,
    numbers: Numbers,
    notations: Vec<Notation>,
    quoted: Option<Box<csv_core::Reader>>,
    /// The line as it was written, where `text` has lost its quotes.
    written: Vec<u8>,
}

impl Cells {
    pub fn new(delimiter: u8, numbers: Numbers) -> Self {
        Self {
            text: Vec::new(),
            cells: Vec::new(),
            delimiter,
            numbers,
            notations: Vec::new(),
            quoted: None,
            written: Vec::new(),
        }
    }

    /// Reads each column in the way that the header has found it written.
    pub fn with_notations(self, header: &Header) -> Self {
        Self { notations: header.notations.clone(), ..self }
    }

    /// The empty buffer for the next line, which [`Cells::split`] then cuts.
    #[inline]
    pub fn begin(&mut self) -> &mut Vec<u8> {
        self.cells.clear();
        self.text.clear();
        self.written.clear();
        &mut self.text
    }

    #[inline]
    pub fn split(&mut self) {
        while let [.., b'\n' | b'\r'] = self.text[..] {
            self.text.pop();
        }
        if self.numbers.mark() == self.delimiter || !self.split_plain() {
            self.split_quoted();
        }
    }

    /// False where quotes hold words, or do not end with their cell.
    #[inline(never)]
    fn split_plain(&mut self) -> bool {
        let delimiter = self.delimiter;
        let mark = self.numbers.mark();
        // With one more delimiter, the last cell ends as the others do.
        let len = self.text.len();
        self.text.push(delimiter);
        self.text.extend_from_slice(&[0; WINDOW]);
        let text = self.text.as_slice();
        let mut start = 0;
        while let Some(ahead) = text[start..].first_chunk::<{ WINDOW + 1 }>() {
            if let [b'"', quoted @ ..] = ahead {
                let (mut value, mut digits) = short_decimal(quoted, mark);
                if quoted[digits] != b'"' || quoted[digits + 1] != delimiter {
                    value = f64::NAN;
                    match memchr::memchr(b'"', &text[start + 1..]) {
                        Some(inside) if digits > 0 && text[start + inside + 2] == delimiter => digits = inside,
                        _ => break,
                    }
                }
                if digits > 0 || delimiter != b' ' {
                    self.cells.push((start as u32 + 1..(start + 1 + digits) as u32, value));
                }
                start += digits + 3;
            } else {
                let [window @ .., _] = ahead;
                let (mut value, mut digits) = short_decimal(window, mark);
                if window[digits] != delimiter {
                    value = f64::NAN;
                    digits = memchr::memchr(delimiter, &text[start..]).unwrap_or(len - start);
                }
                if digits > 0 || delimiter != b' ' {
                    self.cells.push((start as u32..(start + digits) as u32, value));
                }
                start += digits + 1;
            }
        }
        self.text.truncate(len);
        start > len
    }

    #[cold]
    fn split_quoted(&mut self) {
        let reader = self
            .quoted
            .get_or_insert_with(|| Box::new(csv_core::ReaderBuilder::new().delimiter(self.delimiter).build()));
        reader.reset();
        let mut plain = vec![0; self.text.len() + 1];
        let mut ends = vec![0; self.text.len() + 2];
        let (_, _, len, count) = reader.read_record(&self.text, &mut plain, &mut ends);
        let (.., last) = reader.read_record(&[], &mut plain[len..], &mut ends[count..]);
        let starts = [0].into_iter().chain(ends.iter().copied());
        let is_spaced = self.delimiter == b' ';
        let written = std::mem::take(&mut self.text);
        self.set(
            starts
                .zip(&ends[..count + last])
                .map(|(start, &end)| &plain[start..end])
                .filter(|cell| !is_spaced || !cell.is_empty()),
        );
        self.written = written;
    }

    /// Takes cells that are cut already.
    pub fn set<'a>(&mut self, cells: impl Iterator<Item = &'a [u8]>) {
        self.begin();
        for cell in cells {
            let start = self.text.len();
            self.text.extend_from_slice(cell);
            let mut window = [0; WINDOW];
            window.iter_mut().zip(cell).for_each(|(place, byte)| *place = *byte);
            let (value, len) = short_decimal(&window, self.numbers.mark());
            self.cells.push((start as u32..self.text.len() as u32, if len == cell.len() { value } else { f64::NAN }));
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub fn begins_with_number(&self) -> bool {
        self.cells.first().is_some_and(|(_, value)| !value.is_nan())
    }

    /// The line that was cut, without its ending.
    pub fn line(&self) -> &[u8] {
        if self.written.is_empty() { &self.text } else { &self.written }
    }

    pub fn has_number(&self) -> bool {
        self.cells.iter().any(|(_, value)| !value.is_nan())
    }

    pub fn has_digits(&self) -> bool {
        self.text.iter().any(u8::is_ascii_digit)
    }

    /// A row may begin with `#` too, as in a spreadsheet's `#N/A`, but then it has more cells to show for it.
    pub fn is_comment(&self) -> bool {
        let is_data = |cell: &[u8]| cell.starts_with(b"#") || numbers::parse(cell.trim_ascii()).is_some();
        let first = self.get(0).trim_ascii();
        first.starts_with(b"# ") || (first.starts_with(b"#") && !self.iter().skip(1).any(is_data))
    }

    /// A cell that is not there is empty.
    #[inline]
    pub fn get(&self, column: usize) -> &[u8] {
        self.cells.get(column).map_or(&[], |(range, _)| &self.text[range.start as usize..range.end as usize])
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|column| self.get(column))
    }

    /// The value of a cell that is a short decimal, and else NaN.
    #[inline(always)]
    pub fn short_number(&self, column: usize) -> f64 {
        if column < self.cells.len() { self.cells[column].1 } else { f64::NAN }
    }

    /// Copies each of these columns' short decimals to its slot among the values. False if any has none.
    pub fn copy_short(&self, columns_and_slots: &[(usize, usize)], values: &mut [f64]) -> bool {
        for &(column, slot) in columns_and_slots {
            let number = self.short_number(column);
            if number.is_nan() {
                return false;
            }
            values[slot] = number;
        }
        true
    }

    /// `None` where the cell says that there is no new value.
    #[inline(always)]
    pub fn number(&mut self, column: usize) -> Result<Option<f64>, InputError> {
        match self.cells.get(column) {
            Some(&(_, value)) if !value.is_nan() => Ok(Some(value)),
            Some((range, _)) if !range.is_empty() => {
                self.noted_number(column, range.start as usize..range.end as usize)
            }
            _ => Ok(None),
        }
    }

    #[inline(never)]
    fn noted_number(&mut self, column: usize, range: Range<usize>) -> Result<Option<f64>, InputError> {
        let cell = &self.text[range];
        let notation = self.notations.get(column).unwrap_or(&Notation::Plain);
        if let Some(number) = notation.word(cell) {
            return Ok(Some(number));
        }
        let (digits, sign) = notation.digits(cell);
        match self.numbers.read(digits) {
            Ok(Some(number)) => Ok(Some(sign.map_or(number, |sign| number.copysign(sign)))),
            outcome if digits.len() == cell.len() => outcome,
            _ => self.numbers.read(cell),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_is_cut_as_csv_cuts_it_and_read_as_fast_float_reads_it() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut cells, mut numbers) = (Cells::new(b',', Numbers::default()), 0);
        for _ in 0..30_000 {
            let byte = |random: &mut fastrand::Rng| {
                if random.u8(..4) > 0 { random.u8(b'0'..=b'9') } else { *random.choice(b",,,,...\"\"-+e ").unwrap() }
            };
            let line: Vec<_> = (0..random.usize(1..150)).map(|_| byte(&mut random)).collect();
            cells.begin().extend(&line);
            cells.split();
            let expected = csv::ReaderBuilder::new()
                .has_headers(false)
                .from_reader(&line[..])
                .into_byte_records()
                .next()
                .unwrap()
                .unwrap();
            assert!(cells.iter().eq(&expected), "{}", String::from_utf8_lossy(&line));
            for (cell, (_, value)) in expected.iter().zip(&cells.cells).filter(|(_, (_, value))| !value.is_nan()) {
                assert_eq!(fast_float2::parse(cell).map(f64::to_bits), Ok(value.to_bits()));
                numbers += 1;
            }
            let is_short = |cell: &[u8]| {
                let digits = cell.iter().filter(|byte| byte.is_ascii_digit()).count();
                digits <= 15 && !cell.contains(&b'e') && fast_float2::parse::<f64, _>(cell).is_ok()
            };
            assert!(expected.iter().map(is_short).eq(cells.cells.iter().map(|(_, value)| !value.is_nan())));
        }
        assert!(numbers > 20_000);
    }
}
