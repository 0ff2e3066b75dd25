//! Compressed bytes, which may be cut, and may unpack to far more than they seem.

use std::io::{ErrorKind, Read};

use crate::error::{Limit, Result};

/// Some seven hours of a hundred channels at 20 Hz, and quick to reach.
pub const MOST_BYTES: usize = 256 << 20;

/// Why unpacking stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unpacked {
    /// It gave all that was asked for, and there may be more.
    Full,
    Ended,
    /// The bytes are cut or damaged.
    Broken,
}

pub fn check_size(bytes: usize) -> Result<()> {
    if bytes > MOST_BYTES { Err(Limit::Unpacked.into()) } else { Ok(()) }
}

/// Appends up to so many bytes, and keeps those that come before any damage.
pub fn append(input: impl Read, most: usize, bytes: &mut Vec<u8>) -> Result<Unpacked> {
    match input.take(most as u64).read_to_end(bytes) {
        Ok(count) if count == most => Ok(Unpacked::Full),
        Ok(_) => Ok(Unpacked::Ended),
        Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::InvalidInput) => {
            Ok(Unpacked::Broken)
        }
        Err(error) => Err(error.into()),
    }
}
