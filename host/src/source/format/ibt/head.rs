//! All that comes before an `.ibt` file's rows: where its variables lie, and the text about the session.

use std::io::Read;

use lapgate_core::Duration;

use crate::error::{InputError, Limit, Result};
use crate::{MAX_CHANNELS, MAX_SECTORS, text};

/// Offsets in the header. Each field is an `i32` unless it says otherwise.
mod field {
    pub const TEXT_BYTES: usize = 16;
    pub const TEXT: usize = 20;
    pub const VARIABLE_COUNT: usize = 24;
    pub const VARIABLES: usize = 28;
    pub const BUFFERS: usize = 32;
    pub const ROW_BYTES: usize = 36;
    pub const ROWS: usize = 52;
    /// Unix seconds, as an `i64`.
    pub const DATE: usize = 112;
    /// The session's clock at that date, as an `f64`.
    pub const CLOCK: usize = 120;
    pub const END: usize = 144;
}

/// Offsets in a variable's entry.
mod entry {
    use std::ops::Range;

    pub const KIND: usize = 0;
    pub const OFFSET: usize = 4;
    pub const COUNT: usize = 8;
    pub const NAME: Range<usize> = 16..48;
    pub const UNIT: Range<usize> = 112..END;
    pub const END: usize = 144;
}

/// As [`Limit::Preamble`] says.
const MOST_HEAD_BYTES: usize = 4 << 20;
/// Four times what the most channels take as doubles.
const MOST_ROW_BYTES: usize = 32 * MAX_CHANNELS;
/// The Unix seconds from 1990 to 2100.
const DATES: std::ops::Range<i64> = 631_152_000..4_102_444_800;
/// A session's clock in seconds. Three years are far more than any race.
pub const CLOCK: std::ops::Range<f64> = 0.0..1e8;

/// How a number is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Flag,
    Integer,
    Bits,
    Float,
    Double,
}

impl Kind {
    pub fn bytes(self) -> usize {
        match self {
            Self::Flag => 1,
            Self::Integer | Self::Bits | Self::Float => 4,
            Self::Double => 8,
        }
    }
}

/// One number of each row.
pub struct Variable {
    pub name: String,
    pub unit: String,
    pub kind: Kind,
    pub offset: usize,
}

pub struct Head {
    /// Each lies within a row.
    pub variables: Vec<Variable>,
    pub row_bytes: usize,
    /// Unix time is the session's clock plus this.
    pub epoch: Option<Duration>,
    text: String,
}

impl Head {
    /// Reads up to the first row.
    pub fn read(input: &mut impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        read_up_to(field::END, input, &mut bytes)?;
        let rows = size_at(&bytes, field::ROWS);
        if rows > MOST_HEAD_BYTES {
            return Err(Limit::Preamble.into());
        }
        if size_at(&bytes, field::BUFFERS) != 1 {
            return Err(InputError::Ibt("it is a copy of the game's memory, and no recording").into());
        }
        let row_bytes = size_at(&bytes, field::ROW_BYTES);
        if !(1..=MOST_ROW_BYTES).contains(&row_bytes) {
            return Err(InputError::Ibt("its rows are empty, or over the limit of 64 KiB").into());
        }
        read_up_to(rows, input, &mut bytes)?;

        let part = |start: usize, len: usize| {
            let part = bytes.get(size_at(&bytes, start)..).and_then(|rest| rest.get(..len));
            part.ok_or(InputError::Ibt("its header points beyond the first row"))
        };
        let entries = part(field::VARIABLES, size_at(&bytes, field::VARIABLE_COUNT).saturating_mul(entry::END))?;
        let text = part(field::TEXT, size_at(&bytes, field::TEXT_BYTES))?;
        let date = i64::from_le_bytes(array_at(&bytes, field::DATE));
        let clock = f64::from_le_bytes(array_at(&bytes, field::CLOCK));
        let is_dated = DATES.contains(&date) && CLOCK.contains(&clock);
        Ok(Self {
            variables: variables(entries, row_bytes)?,
            row_bytes,
            epoch: is_dated.then(|| Duration::from_secs_f64(date as f64 - clock)),
            text: text_in(text),
        })
    }

    /// The circuit, with its layout where it has several.
    pub fn track(&self) -> String {
        let first = |key| values(&self.text, key).next().unwrap_or_default();
        text::label(&format!("{} {}", first("TrackDisplayName"), first("TrackConfigName")))
    }

    /// What the list of drivers says of the player, who is seldom its first.
    pub fn of_player(&self, key: &str) -> String {
        let player = values(&self.text, "DriverCarIdx").next();
        let drivers = self.text.split_once(" DriverCarIdx:").map_or("", |(_, rest)| rest);
        let entry = drivers.split("- CarIdx:").skip(1).find(|entry| entry.lines().next().map(str::trim) == player);
        text::label(entry.and_then(|entry| values(entry, key).next()).unwrap_or_default())
    }

    /// The shares of the lap at which the sectors after the first begin.
    pub fn splits(&self) -> Vec<f64> {
        let shares = values(&self.text, "SectorStartPct").filter_map(|share| share.parse().ok());
        shares.filter(|&share| share > 0.0 && share < 1.0).take(MAX_SECTORS - 1).collect()
    }
}

/// The text looks like YAML, but a name with a colon or a quote is not escaped, so it is read by its lines.
fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.trim_start().strip_prefix(key)?.strip_prefix(':')?.trim()))
}

/// An array becomes one variable for each of its numbers.
fn variables(entries: &[u8], row_bytes: usize) -> Result<Vec<Variable>> {
    let mut variables = Vec::new();
    for entry in entries.chunks_exact(entry::END) {
        let kind = match size_at(entry, entry::KIND) {
            // Text.
            0 => continue,
            1 => Kind::Flag,
            2 => Kind::Integer,
            3 => Kind::Bits,
            4 => Kind::Float,
            5 => Kind::Double,
            _ => return Err(InputError::Ibt("a variable is of no known type").into()),
        };
        let offset = size_at(entry, entry::OFFSET);
        let count = size_at(entry, entry::COUNT);
        if offset.saturating_add(count.saturating_mul(kind.bytes())) > row_bytes {
            return Err(InputError::Ibt("a variable lies beyond its row").into());
        }
        if variables.len() + count > MAX_CHANNELS {
            return Err(Limit::Channels(variables.len() + count).into());
        }
        let name = text_in(&entry[entry::NAME]);
        variables.extend((0..count).map(|index| Variable {
            name: if count == 1 { name.clone() } else { format!("{name}_{index}") },
            unit: text_in(&entry[entry::UNIT]),
            kind,
            offset: offset + index * kind.bytes(),
        }));
    }
    Ok(variables)
}

fn read_up_to(end: usize, input: &mut impl Read, bytes: &mut Vec<u8>) -> Result<()> {
    input.take(end.saturating_sub(bytes.len()) as u64).read_to_end(bytes)?;
    if bytes.len() < end { Err(InputError::Ibt("it ends before its first row").into()) } else { Ok(()) }
}

fn array_at<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[offset + index])
}

/// A negative size comes out as too large for anything.
fn size_at(bytes: &[u8], offset: usize) -> usize {
    u32::from_le_bytes(array_at(bytes, offset)) as usize
}

fn text_in(field: &[u8]) -> String {
    text::decode(&field[..memchr::memchr(0, field).unwrap_or(field.len())]).into_owned()
}
