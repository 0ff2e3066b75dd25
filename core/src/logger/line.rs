//! One sealed line of words, on its way in or out.

use core::fmt::{self, Write};

use heapless::Vec;

use super::GATES;
use crate::stream::checksum;

/// Holds a track with every gate.
const CAPACITY: usize = 104 + 42 * GATES;
/// How each command begins.
const OPENINGS: [&[u8]; 3] = [b"#track ", b"#stop*", b"#replay*"];

pub(super) enum Progress {
    NeedsMore,
    Complete,
    /// It was a comment or noise, and the byte that shows that is left for the receiver.
    Refused,
}

pub(super) struct Line(Vec<u8, CAPACITY>);

impl Line {
    pub const EMPTY: Self = Self(Vec::new());

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// After its `#`.
    pub fn begin_command(&mut self) {
        self.clear();
        self.take_line(&mut &b"#"[..]);
    }

    /// Takes bytes for as long as they can be a command's.
    pub fn take_command(&mut self, bytes: &mut &[u8]) -> Progress {
        while let Some(&byte) = bytes.first() {
            if byte.is_ascii_control() || self.0.push(byte).is_err() {
                let has_opened = OPENINGS.iter().any(|opening| self.0.starts_with(opening));
                return if has_opened { Progress::Complete } else { Progress::Refused };
            }
            if !OPENINGS.iter().any(|opening| opening.iter().zip(&self.0).all(|(a, b)| a == b)) {
                return Progress::Refused;
            }
            bytes.split_off_first();
        }
        Progress::NeedsMore
    }

    /// Takes a file's bytes up to the end of a line, and says whether it came to that. What does not fit is left out.
    pub fn take_line(&mut self, bytes: &mut &[u8]) -> bool {
        while let Some(&byte) = bytes.split_off_first() {
            if byte == b'\n' {
                return true;
            }
            // This also drops the mark with which an editor may begin the file.
            if byte == b'#' || !self.0.is_empty() {
                let _ = self.0.push(byte);
            }
        }
        false
    }

    /// Becomes a sealed line of these words, or empty if they do not fit.
    pub fn write_sealed(&mut self, key: u32, words: impl FnOnce(&mut dyn Write) -> fmt::Result) {
        if self.try_sealed(key, words).is_err() {
            self.clear();
        }
    }

    fn try_sealed(&mut self, key: u32, words: impl FnOnce(&mut dyn Write) -> fmt::Result) -> fmt::Result {
        /// A line feed comes first too, in case the power failed in the middle of the line before.
        const OPENING: &str = "\n#";

        let line = &mut self.0;
        line.clear();
        line.write_str(OPENING)?;
        words(line)?;
        let crc = checksum(key, line.get(OPENING.len()..).unwrap_or_default());
        writeln!(line, "*{crc:08X}")
    }
}
