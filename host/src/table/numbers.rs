//! Cells as numbers, with a decimal point or a decimal comma, but never a guess between them.

use crate::error::InputError;
use crate::text;

/// Reads the numbers of one file.
#[derive(Clone, Debug, Default)]
pub struct Numbers {
    has_points: bool,
    has_commas: bool,
}

impl Numbers {
    /// Takes the file's decimal mark from a row of it.
    pub fn like(row: &[String]) -> Self {
        let has = |mark| {
            row.iter()
                .map(|cell| cell.trim_end_matches(|letter: char| !letter.is_ascii_digit()))
                .any(|cell| is_number(cell) && cell.rfind(['.', ',']).is_some_and(|at| cell[at..].starts_with(mark)))
        };
        Self { has_points: has('.'), has_commas: has(',') && !has('.') }
    }

    #[inline]
    pub fn mark(&self) -> u8 {
        if self.has_commas { b',' } else { b'.' }
    }

    /// `None` where the cell says that there is no new value.
    #[inline(never)]
    pub fn read(&mut self, cell: &[u8]) -> Result<Option<f64>, InputError> {
        let cell = cell.trim_ascii();
        if let (false, Ok(number)) = (self.has_commas, fast_float2::parse(cell)) {
            return Ok(Some(number));
        }
        let shown = || text::label(&text::decode(cell));
        let is = |word: &str| cell.eq_ignore_ascii_case(word.as_bytes());
        let Some(number) = parse(cell) else {
            return match () {
                () if ["", "-", "n/a", "na", "null", "none", "#n/a"].into_iter().any(is) => Ok(None),
                () if is("true") || is("false") => Ok(Some(is("true").into())),
                () => Err(InputError::NotANumber(shown())),
            };
        };
        match (cell.contains(&b'.'), cell.contains(&b',')) {
            (true, false) if self.has_commas => return Err(InputError::AmbiguousNumber(shown())),
            (false, true) if self.has_points => return Err(InputError::AmbiguousNumber(shown())),
            (false, true) => self.has_commas = true,
            _ => {}
        }
        Ok(Some(number))
    }
}

pub fn is_number(cell: &str) -> bool {
    parse(cell.trim().as_bytes()).is_some()
}

/// The last comma or point is the decimal mark, and any of the other kind before it part thousands.
pub fn parse(cell: &[u8]) -> Option<f64> {
    // Nordic locales write a true minus sign.
    if let Some(size) = cell.strip_prefix("−".as_bytes()).filter(|size| size.first().is_some_and(u8::is_ascii_digit))
    {
        return parse(size).map(|size| -size);
    }
    let Some(comma) = memchr::memrchr(b',', cell) else { return fast_float2::parse(cell).ok() };
    let thousands = if cell[comma..].contains(&b'.') { b',' } else { b'.' };
    let mut plain = [0; 64];
    let mut len = 0;
    for (index, &byte) in cell.iter().enumerate() {
        if byte != thousands {
            *plain.get_mut(len)? = if byte == b',' { b'.' } else { byte };
            len += 1;
        } else if !matches!(cell.get(index + 4), Some(b',' | b'.')) {
            return None;
        }
    }
    fast_float2::parse(&plain[..len]).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_that_could_part_thousands_is_refused() {
        let read = |first: &str, cell: &str| {
            Numbers::like(&[first.into()]).read(cell.as_bytes()).map_err(|misfit| misfit.to_string())
        };
        assert_eq!(read("1,5", " -2,25"), Ok(Some(-2.25)));
        assert_eq!(read("1,5", "−2,25"), Ok(Some(-2.25)));
        assert_eq!(read("1,5", "1.234,5"), Ok(Some(1234.5)));
        assert_eq!(read("1.5", "1,234.5"), Ok(Some(1234.5)));
        assert_eq!(read("1", "N/A"), Ok(None));
        assert!(read("1,5", "1.234").unwrap_err().contains("ambiguous"));
        assert!(read("1.5", "1,234").unwrap_err().contains("ambiguous"));
        assert!(read("1,5", "28.412.719").unwrap_err().contains("not a number"));
    }
}
