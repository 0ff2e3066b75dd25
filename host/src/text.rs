//! Text from outside: decoding it, and keeping it from becoming anything but text.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use lapgate_core::Duration;

use crate::MAX_TEXT;
use crate::error::{Limit, Result};

const LABEL_LETTERS: usize = 100;
const SENTENCE_LETTERS: usize = 500;
const FILE_NAME_LETTERS: usize = 60;

/// Loggers and spreadsheets write `°` in UTF-8 or in Latin-1, and do not say which.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::WINDOWS_1252.decode(bytes).0, |text| text.into())
}

/// Reads a track or metadata file.
pub fn read_small(path: &Path) -> Result<String> {
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)?.take(MAX_TEXT as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_TEXT {
        return Err(Limit::SmallFile.into());
    }
    Ok(decode(&bytes).trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// A name that fits one line of a terminal and cannot steer it.
pub fn label(text: &str) -> String {
    sentence(text).chars().take(LABEL_LETTERS).collect()
}

/// The same with room for a reason.
pub fn sentence(text: &str) -> String {
    text.trim().chars().filter(|letter| !letter.is_control()).take(SENTENCE_LETTERS).collect()
}

/// A name with only its letters and digits, in lower case.
pub fn key(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A label without the leading signs by which a spreadsheet knows a formula.
pub fn inert(text: &str) -> String {
    label(text).trim_start_matches(|letter: char| "=+-@".contains(letter) || letter.is_whitespace()).to_owned()
}

/// One component of a path that is legal on Windows and FAT, and neither hidden nor a device.
pub fn file_name(text: &str) -> String {
    let legal = |letter: char| if letter.is_alphanumeric() || " -_,.".contains(letter) { letter } else { '_' };
    let name: String = text.trim().chars().map(legal).take(FILE_NAME_LETTERS).collect();
    let name = name.trim_end_matches(['.', ' ']);
    let stem = name.split('.').next().unwrap_or_default().trim().to_ascii_uppercase();
    let numbered = |prefix| stem.strip_prefix(prefix).is_some_and(|digit: &str| digit.chars().count() == 1);
    let is_device = ["", "CON", "PRN", "AUX", "NUL"].contains(&stem.as_str()) || numbered("COM") || numbered("LPT");
    format!("{}{}", if is_device || stem.starts_with('-') { "_" } else { "" }, name)
}

/// A time as it is shown.
pub fn to_millis(time: Duration) -> Duration {
    Duration::from_millis(time.micros().saturating_add(500).div_euclid(1000))
}

/// A count with its noun.
pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_chooses_a_path() {
        let names = ["../../etc", "C:\\x", "nul", "COM1", ".hidden", "", "MórRing 2 ", "-rf"].map(file_name);
        assert_eq!(names, ["_.._.._etc", "C__x", "_nul", "_COM1", "_.hidden", "_", "MórRing 2", "_-rf"]);
    }
}
