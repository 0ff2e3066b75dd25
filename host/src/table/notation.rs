//! Numbers that a column writes with more than digits: `10.1 km/h`, `33.9 S`, the gear `N`.

use super::numbers;
use crate::text;

/// The kinds of fix that a column may name. A cell's number is its place here, and the list is the channel's unit.
pub const FIX_WORDS: &str = "none/unknown/2d/3d/dgps/pps/estimated";
/// A longer text after a number is a remark, and no unit.
const LONGEST_UNIT: usize = 7;

/// How a column's cells are written, where they are no plain numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Notation {
    #[default]
    Plain,
    /// This follows each number.
    Unit(Vec<u8>),
    /// Degrees, with the letter of their hemisphere before or after them.
    Compass,
    /// `N` is 0 and `R` is -1.
    Gear,
    /// One of [`FIX_WORDS`].
    Fix,
}

impl Notation {
    /// The notation of a cell that is a number and a unit.
    pub fn unit_in(cell: &[u8]) -> Option<Self> {
        let cell = cell.trim_ascii();
        let len = cell.iter().position(|byte| !byte.is_ascii_digit() && !b"+-.,".contains(byte))?;
        numbers::parse(&cell[..len])?;
        let unit = cell[len..].trim_ascii();
        let name = text::decode(unit);
        let name = name.trim().trim_end_matches(['2', '^']);
        let is_unit = name.chars().all(|letter| letter.is_alphabetic() || "/°%²".contains(letter));
        (is_unit && (1..=LONGEST_UNIT).contains(&name.chars().count())).then(|| Self::Unit(unit.into()))
    }

    /// The number that a word stands for.
    pub fn word(&self, cell: &[u8]) -> Option<f64> {
        match (self, cell.trim_ascii()) {
            (Self::Gear, b"N" | b"n") => Some(0.0),
            (Self::Gear, b"R" | b"r") => Some(-1.0),
            (Self::Fix, cell) => {
                let word = text::key(&text::decode(cell));
                let word = if word == "nofix" { "none" } else { word.trim_end_matches("fix") };
                FIX_WORDS.split('/').position(|known| known == word).map(|place| place as f64)
            }
            _ => None,
        }
    }

    /// The digits of a cell, and the sign that the rest of it gives them, if any.
    pub fn digits<'a>(&self, cell: &'a [u8]) -> (&'a [u8], Option<f64>) {
        let cell = cell.trim_ascii();
        match (self, cell) {
            (Self::Unit(unit), _) => (cell.strip_suffix(unit.as_slice()).unwrap_or(cell), None),
            (Self::Compass, [letter, rest @ ..]) if hemisphere(&[*letter]).is_some() => {
                (without_degree_sign(rest), hemisphere(&[*letter]))
            }
            (Self::Compass, [rest @ .., letter]) if hemisphere(&[*letter]).is_some() => {
                (without_degree_sign(rest), hemisphere(&[*letter]))
            }
            (Self::Compass, _) => (without_degree_sign(cell), None),
            _ => (cell, None),
        }
    }
}

/// The sign of `N`, `S`, `E` or `W`.
pub fn hemisphere(cell: &[u8]) -> Option<f64> {
    let is = |word: &&str| cell.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
    if ["n", "e", "north", "east"].iter().any(is) {
        return Some(1.0);
    }
    ["s", "w", "south", "west"].iter().any(is).then_some(-1.0)
}

fn without_degree_sign(cell: &[u8]) -> &[u8] {
    const IN_LATIN_1: &[u8] = b"\xB0";
    let cell = cell.trim_ascii();
    cell.strip_suffix("°".as_bytes()).or(cell.strip_suffix(IN_LATIN_1)).unwrap_or(cell)
}
