//! A row's channels, handed over one by one.

use super::Cell;

/// The cells of a row's channels. Any array or iterator of [`Cell`]s is one.
///
/// Implement it for a row that mixes types. Each cell then has code for its own type, which is quicker than a loop
/// over [`Value`](super::Value)s.
pub trait Cells {
    /// Adds each cell to `row` in turn.
    fn add_to<R: Row>(self, row: R) -> Option<R>;
}

/// A row in the making.
pub trait Row: Sized {
    /// Adds a cell, or gives `None` if there is no room.
    fn cell(self, cell: impl Cell) -> Option<Self>;
}

impl<I: IntoIterator<Item: Cell>> Cells for I {
    #[inline(always)]
    fn add_to<R: Row>(self, mut row: R) -> Option<R> {
        for cell in self {
            row = row.cell(cell)?;
        }
        Some(row)
    }
}

/// What is left of a full row's buffer.
impl Row for &mut [u8] {
    #[inline(always)]
    fn cell(self, cell: impl Cell) -> Option<Self> {
        cell.write(self)
    }
}
