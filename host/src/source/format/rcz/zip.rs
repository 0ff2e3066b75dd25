//! A zip's members by their local headers, since a cut file has lost its directory.

use std::io::{BufRead, Read};

use flate2::bufread::DeflateDecoder;

use crate::error::{Limit, Result};
use crate::source::format::packed::{self, MOST_BYTES, Unpacked};
use crate::text;

pub const SIGNATURE: [u8; 4] = *b"PK\x03\x04";
const DESCRIPTOR: [u8; 4] = *b"PK\x07\x08";
/// A local header's bytes between its signature and its name.
const HEADER_BYTES: usize = 26;
/// The flag that puts a member's sum and sizes after it.
const HAS_DESCRIPTOR: u16 = 1 << 3;
const STORED: u16 = 0;
const MOST_MEMBERS: usize = 8192;

pub struct Member {
    pub name: String,
    pub bytes: Vec<u8>,
}

pub struct Header {
    pub name: String,
    is_stored: bool,
    /// `None` where it follows the member.
    sum: Option<u32>,
    size: usize,
}

impl Header {
    /// The next in the file.
    pub fn find(input: &mut impl BufRead) -> Result<Option<Self>> {
        let mut last = [0; 4];
        let mut bytes = input.bytes();
        while last != SIGNATURE {
            let Some(byte) = bytes.next() else { return Ok(None) };
            last.rotate_left(1);
            last[3] = byte?;
        }
        let Some(fixed) = exactly(input, HEADER_BYTES)? else { return Ok(None) };
        let short = |at: usize| u16::from_le_bytes([fixed[at], fixed[at + 1]]);
        let long = |at: usize| u32::from(short(at)) | u32::from(short(at + 2)) << 16;
        let name_length = usize::from(short(22));
        let Some(rest) = exactly(input, name_length + usize::from(short(24)))? else { return Ok(None) };
        Ok(Some(Self {
            name: text::sentence(&text::decode(&rest[..name_length])),
            is_stored: short(4) == STORED,
            sum: (short(2) & HAS_DESCRIPTOR == 0).then(|| long(10)),
            size: long(18) as usize,
        }))
    }

    /// `None` where the file ends first.
    fn sum(&self, input: &mut impl BufRead) -> Result<Option<u32>> {
        if self.sum.is_some() {
            return Ok(self.sum);
        }
        let mut word = exactly(input, DESCRIPTOR.len())?;
        if word.as_deref() == Some(&DESCRIPTOR) {
            word = exactly(input, size_of::<u32>())?;
        }
        Ok(word.and_then(|word| word.try_into().ok()).map(u32::from_le_bytes))
    }
}

fn exactly(input: &mut impl Read, count: usize) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    Ok((packed::append(input, count, &mut bytes)? == Unpacked::Full).then_some(bytes))
}

/// All that are sound, and the beginning of one that the file's end cuts.
pub fn members(mut input: impl BufRead) -> Result<Vec<Member>> {
    let mut members = Vec::new();
    let mut total = 0;
    for _ in 0..=MOST_MEMBERS {
        let Some(header) = Header::find(&mut input)? else { return Ok(members) };
        packed::check_size(header.size.saturating_add(total))?;
        let mut bytes = Vec::new();
        let outcome = if header.is_stored {
            packed::append(&mut input, header.size, &mut bytes)?
        } else {
            packed::append(DeflateDecoder::new(&mut input), MOST_BYTES + 1 - total, &mut bytes)?
        };
        total += bytes.len();
        packed::check_size(total)?;

        let is_sound = outcome != Unpacked::Broken && header.sum(&mut input)? == Some(crc32fast::hash(&bytes));
        if !is_sound {
            if !input.fill_buf()?.is_empty() {
                log::warn!("skipped {}, which is damaged", header.name);
                continue;
            }
            log::warn!("the file is cut in {}, and is read up to there", header.name);
        }
        members.push(Member { name: header.name, bytes });
    }
    Err(Limit::Members(MOST_MEMBERS).into())
}
