//! The lap stream's short rows: no trailing zeros, and nothing for a cell that is as in the row before.

use core::{mem, slice};

use super::cell::{self, Unit};
use super::digits::{Rest, put};
use super::{Bits, Cell, Columns, DECIMALS, FIXED_CHANNELS, Fixed, end_line};
use crate::recorder::Error;

/// A cell's [`Bits`], as they are kept from one row to the next.
type Slot = [u8; Bits::BYTES];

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
    cells: impl IntoIterator<Item = impl Cell>,
    channels: usize,
    previous: Previous<'_>,
    buffer: &'a mut [u8],
) -> Result<&'a [u8], Error<E>> {
    let slots = previous.memory.as_chunks_mut().0.iter_mut();
    let mut row = Row { out: buffer, slots, has_previous: previous.is_known };
    fixed.write(&mut row).ok_or(Error::RowTooLong)?;
    let mut count = 0;
    for cell in cells {
        row.add(cell.bits(), |out| cell.write(out)).ok_or(Error::RowTooLong)?;
        count += 1;
    }
    if count != channels {
        return Err(Error::WrongCellCount);
    }
    let left = row.out.len();
    end_line(buffer, left).ok_or(Error::RowTooLong)
}

/// A short row in the making.
struct Row<'a> {
    out: &'a mut [u8],
    slots: slice::IterMut<'a, Slot>,
    has_previous: bool,
}

impl Row<'_> {
    #[inline(always)]
    fn add(&mut self, bits: Option<Bits>, write: impl FnOnce(&mut [u8]) -> Rest<'_>) -> Option<()> {
        let is_unchanged = self.slots.next().is_some_and(|slot| Bits::replace(slot, bits)) && self.has_previous;
        let out = mem::take(&mut self.out);
        self.out = if is_unchanged {
            put(out, *b",")?
        } else {
            let left = write(out)?.len();
            trim(out, left)?
        };
        Some(())
    }
}

impl Columns for &mut Row<'_> {
    #[inline]
    fn integer(self, unit: Unit, value: i64) -> Option<Self> {
        self.add(Some(Bits::of_integer(value)), |out| cell::integer(out, unit, value))?;
        Some(self)
    }
}

/// Takes the trailing zeros off the cell that ends `left` bytes before the end of `out`, and gives the rest.
///
/// A cell with over five decimals keeps them all, since nothing else tells a reader how many it had.
#[inline(always)]
fn trim(out: &mut [u8], left: usize) -> Rest<'_> {
    let end = out.len().wrapping_sub(left);
    let spare = match out.get(..end)? {
        [.., b'.', first, second, third, fourth, b'0', _] => match [first, second, third, fourth] {
            [b'0', b'0', b'0', b'0'] => ".00000".len(),
            [_, b'0', b'0', b'0'] => 4,
            [_, _, b'0', b'0'] => 3,
            [_, _, _, b'0'] => 2,
            _ => 1,
        },
        _ => return out.get_mut(end..),
    };
    put(out.get_mut(end - spare - 1..)?, *b",")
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
