//! The lap stream: all of a device's laps as one text, from which a host makes lap files.
//!
//! Rows are CSV without trailing zeros and unchanged cells. Between them stand sealed lines, `#JSON*CRC`, each of which
//! vouches for the bytes before it. This module has the writer, and the types and checks that a reader shares with it.

mod command;
mod queue;
mod record;
#[cfg(feature = "async")]
mod waiting;
mod writer;

pub use command::{Command, CourseText};
pub use queue::{Queue, QueueError};
pub use record::{Mark, Record, ShortRecord};
use serde::{Deserialize, Serialize};
#[cfg(feature = "nmea")]
pub(crate) use writer::scratch_for_rows;
pub use writer::{Error, Writer, scratch_capacity};

use crate::Instant;

/// The version of the format.
pub const VERSION: u32 = 2;

/// The first line of a stream, and of each repeat of its header.
pub const BANNER: &str = "# lapgate lap stream\n";

/// Where a stream goes.
pub trait Medium: embedded_io::Write {
    /// How many bytes it takes without waiting. The default suits a medium that may be waited for.
    fn room(&self) -> usize {
        usize::MAX
    }
}

/// Follows the [`BANNER`] and the rows of names and units, and says what the laps were timed on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header<C> {
    /// [`VERSION`].
    pub lapgate: u32,
    /// When the recording began.
    pub recording: Instant,
    /// The length of those three lines.
    pub bytes: u32,
    /// Their [`checksum`].
    pub crc: u32,
    /// The [`Course`](crate::geo::Course), which has no gates on a logger without a track.
    pub track: C,
}

static CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);

/// The CRC-32 of zlib: that of some bytes and then `bytes`, given that of the first as `so_far`. It starts at 0.
pub fn checksum(so_far: u32, bytes: &[u8]) -> u32 {
    // Feeding the table a word at a time takes a third fewer instructions than the crate's own loop over bytes.
    let [table] = CRC.table();
    let shift_byte = |crc: u32| table[usize::from(crc as u8)] ^ crc >> 8;
    let (words, rest) = bytes.as_chunks();
    let mut crc = !so_far;
    for &word in words {
        crc = shift_byte(shift_byte(shift_byte(shift_byte(crc ^ u32::from_le_bytes(word)))));
    }
    for &byte in rest {
        crc = shift_byte(crc ^ u32::from(byte));
    }
    !crc
}

/// The bytes that a sealed line has beside its JSON.
const SEAL_BYTES: usize = "#*01234567\n".len();

/// Writes `#JSON*CRC` and a line feed. Returns the line and the CRC, or `None` if the buffer is too small.
///
/// A header and a command have the `key` 0. A record has its header's CRC, so that it fits no other recording.
pub fn seal<'a>(value: &impl Serialize, key: u32, buffer: &'a mut [u8]) -> Option<(&'a [u8], u32)> {
    let len = serde_json_core::to_slice(value, buffer.get_mut(1..)?).ok()?;
    let line = buffer.get_mut(..len + SEAL_BYTES)?;
    let [hash, json @ .., star, d0, d1, d2, d3, d4, d5, d6, d7, newline] = line else { return None };
    let crc = checksum(key, json);
    *hash = b'#';
    *star = b'*';
    *newline = b'\n';
    for (place, digit) in [d7, d6, d5, d4, d3, d2, d1, d0].into_iter().enumerate() {
        *digit = b"0123456789ABCDEF"[(crc >> (4 * place) & 15) as usize];
    }
    Some((line, crc))
}

/// The JSON and the CRC of a sealed line without its line ending, if it is whole and was sealed with `key`.
pub fn unseal(line: &[u8], key: u32) -> Option<(&[u8], u32)> {
    let (json, [b'*', digits @ ..]) = line.strip_prefix(b"#")?.split_last_chunk::<9>()? else { return None };
    let crc = digits.iter().try_fold(0, |crc, &digit| Some(crc << 4 | char::from(digit).to_digit(16)?))?;
    (crc == checksum(key, json)).then_some((json, crc))
}
