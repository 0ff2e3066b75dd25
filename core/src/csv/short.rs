//! The lap stream's short rows: no trailing zeros, and nothing for a cell that is as in the row before.

use super::cell::{Unit, length};
use super::digits::{self, Rest};
use super::{Bits, Cell, Cells, Columns, DECIMALS, FIXED_CHANNELS, Fixed, Row};
use crate::recorder::Error;

/// A cell's [`Bits`], as they are kept from one row to the next.
type Slot = [u8; Bits::BYTES];

/// What it takes to remember a row of so many channels.
pub(crate) const fn memory_bytes(channels: usize) -> usize {
    (FIXED_CHANNELS.len() + channels) * size_of::<Slot>()
}

/// What the cells of a row are compared with.
pub(crate) struct Previous<'a> {
    /// Takes this row's bits. The cells that it has no room for are always written.
    pub memory: &'a mut [u8],
    /// Whether it holds those of a row that the reader will have just before this one.
    pub is_known: bool,
}

/// Formats a short row, which must have a cell for each of so many `channels`.
pub(crate) fn format<'a, E>(
    fixed: &Fixed,
    cells: impl Cells,
    channels: usize,
    previous: Previous<'_>,
    buffer: &'a mut [u8],
) -> Result<&'a [u8], Error<E>> {
    if !previous.is_known {
        Bits::forget(previous.memory);
    }
    let mut row = ShortRow { out: buffer, len: 0, slots: previous.memory.as_chunks_mut().0, columns: 0 };
    fixed.write(&mut row).and_then(|row| cells.add_to(row)).ok_or(Error::RowTooLong)?;
    if row.columns != FIXED_CHANNELS.len() + channels {
        return Err(Error::WrongCellCount);
    }
    let mut len = row.len;
    // Empty cells at the end need no commas.
    while let Some([.., b',', b',']) = buffer.get(..len) {
        len -= 1;
    }
    let Some(line @ [.., _]) = buffer.get_mut(..len) else { return Err(Error::RowTooLong) };
    line[len - 1] = b'\n';
    Ok(line)
}

/// A short row in the making.
struct ShortRow<'a> {
    out: &'a mut [u8],
    len: usize,
    slots: &'a mut [Slot],
    /// How many it has so far.
    columns: usize,
}

impl ShortRow<'_> {
    #[inline(always)]
    fn add(&mut self, bits: Option<Bits>, write: impl FnOnce(&mut [u8]) -> Option<usize>) -> Option<()> {
        let is_expected = self.slots.get_mut(self.columns).is_some_and(|slot| Bits::replace(slot, bits));
        self.put(is_expected, write)
    }

    /// Writes a cell, unless the reader can tell it from the row before.
    #[inline(always)]
    fn put(&mut self, is_expected: bool, write: impl FnOnce(&mut [u8]) -> Option<usize>) -> Option<()> {
        if is_expected {
            *self.out.get_mut(self.len)? = b',';
            self.len += 1;
        } else {
            self.len += write(self.out.get_mut(self.len..)?)?;
        }
        self.columns += 1;
        Some(())
    }
}

impl Row for &mut ShortRow<'_> {
    #[inline(always)]
    fn cell(self, cell: impl Cell) -> Option<Self> {
        self.add(
            cell.bits(),
            #[inline(always)]
            |out| cell.write_short(out),
        )?;
        Some(self)
    }
}

impl Columns for &mut ShortRow<'_> {
    /// FRAME is expected to count up by one.
    #[inline(always)]
    fn frame(self, value: i64) -> Option<Self> {
        let mut is_expected = false;
        if let Some(slot) = self.slots.get_mut(self.columns) {
            is_expected = Bits::replace(slot, Some(Bits::of_integer(value)));
            Bits::replace(slot, Some(Bits::of_integer(value.wrapping_add(1))));
        }
        self.put(is_expected, |out| integer(out, Unit::One, value))?;
        Some(self)
    }

    #[inline(always)]
    fn integer(self, unit: Unit, value: i64) -> Option<Self> {
        self.add(Some(Bits::of_integer(value)), |out| integer(out, unit, value))?;
        Some(self)
    }
}

#[inline]
fn integer(out: &mut [u8], unit: Unit, value: i64) -> Option<usize> {
    let (whole, decimals) = unit.split(value);
    parts(out, value < 0, whole, decimals)
}

/// Writes a number with five decimals as a short cell, and gives its length.
#[inline(always)]
pub(super) fn parts(out: &mut [u8], negative: bool, whole: u64, decimals: u32) -> Option<usize> {
    match u32::try_from(whole) {
        Ok(whole) => digits::short(out.first_chunk_mut()?, negative, whole, decimals),
        Err(_) => huge(out, negative, whole, decimals),
    }
}

#[cold]
#[inline(never)]
fn huge(out: &mut [u8], negative: bool, whole: u64, decimals: u32) -> Option<usize> {
    trimmed(out, |out| digits::any(out, negative, whole, 0, decimals, DECIMALS))
}

/// Writes a full cell, takes its trailing zeros off, and gives its length.
///
/// A cell with over five decimals keeps them all, since nothing else tells a reader how many it had.
#[inline(always)]
pub(super) fn trimmed(out: &mut [u8], write: impl FnOnce(&mut [u8]) -> Rest<'_>) -> Option<usize> {
    let len = length(out, write)?;
    let Some((whole, fraction @ [b'.', .., b'0', _])) = out.get_mut(..len)?.split_last_chunk_mut::<7>() else {
        return Some(len);
    };
    if fraction.starts_with(b".00000") {
        fraction[0] = b',';
        return Some(whole.len() + 1);
    }
    Some(whole.len() + digits::trim_fraction(fraction))
}

/// The pieces that make a full cell again of a short one that is not empty.
pub fn restore(cell: &[u8]) -> [&[u8]; 2] {
    const ZEROS: &[u8; 1 + DECIMALS as usize] = b".00000";

    let is_number = cell.last().is_some_and(u8::is_ascii_digit);
    let written = cell.iter().position(|&byte| byte == b'.').map_or(0, |point| cell.len() - point);
    [cell, if is_number { ZEROS.get(written..).unwrap_or_default() } else { &[] }]
}

/// Whether a line has a cell for each fixed column and each of so many `channels`.
pub(crate) fn has_width(row: &[u8], channels: usize) -> bool {
    row.split(|&byte| byte == b',').count() == FIXED_CHANNELS.len() + channels
}
