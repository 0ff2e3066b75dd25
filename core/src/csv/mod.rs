//! The lap file's CSV: a row of names, a row of units, then ten fixed columns and the channels.

mod bits;
mod cell;
mod cells;
mod digits;
pub(crate) mod short;
mod sink;
mod wide;

pub use bits::Bits;
pub use cell::{Cell, DECIMALS, MAX_DECIMALS, Precise, Scaled, Value};
pub use cells::{Cells, Row};
pub use short::restore;
pub use sink::Sink;

use self::cell::Unit;
use crate::{Channel, Duration};

/// The columns that open every row, in the order of [`Fixed`].
pub const FIXED_CHANNELS: [Channel<'static>; 10] = [
    Channel::new("FRAME", "n/a"),
    Channel::new("TIME", "s"),
    Channel::new("DISTANCE", "m"),
    Channel::new("TOTALTIME", "s"),
    Channel::new("TOTALDISTANCE", "m"),
    Channel::new("SEGMENTNUM", "n/a"),
    Channel::new("SECTOR", "n/a"),
    Channel::new("MARKERS", "n/a"),
    Channel::new("MARKERTIME", "n/a"),
    Channel::new("MARKERFLAG", "n/a"),
];

/// The longest cell there is, with its comma: the largest `f64` at nine decimals.
pub const MAX_CELL: usize = 321;

/// The size of a row buffer for this many channels whose values stay below four billion.
pub const fn row_capacity(channels: usize) -> usize {
    (FIXED_CHANNELS.len() + channels) * (digits::COMMON_CELL + (MAX_DECIMALS - DECIMALS) as usize)
}

/// What a row says about a line that was just passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Marker {
    /// [`Marker::LAP`], [`Marker::SECTOR`] or both. With neither, the other two are written as 0.
    pub bits: u8,
    /// The time of the lap or sector that ended there.
    pub time: Duration,
    /// Whether that lap or sector does not count.
    pub invalid: bool,
}

impl Marker {
    /// No line was passed.
    pub const NONE: Self = Self { bits: 0, time: Duration::ZERO, invalid: false };
    /// The start line, with the resets of time and distance.
    pub const LAP: u8 = 0b1011;
    /// A sector line.
    pub const SECTOR: u8 = 0b1_0000;
}

/// The ten fixed columns. Distances are in [`PER_METRE`](crate::lap::PER_METRE)ths of a metre.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fixed {
    /// The source's step number, or its count of samples.
    pub frame: i64,
    /// Since the start line.
    pub time: Duration,
    /// Since the start line.
    pub distance: i64,
    /// Since the recording began.
    pub total_time: Duration,
    /// Since the recording began.
    pub total_distance: i64,
    /// The lap's number, or 0 outside a lap.
    pub lap: u32,
    /// From 0.
    pub sector: u8,
    /// MARKERS, MARKERTIME and MARKERFLAG.
    pub marker: Marker,
}

impl Fixed {
    #[inline]
    fn write<C: Columns>(&self, out: C) -> Option<C> {
        let out = out.frame(self.frame)?;
        let out = out.integer(Unit::Millionth, self.time.micros())?;
        let out = out.integer(Unit::HundredThousandth, self.distance)?;
        let out = out.integer(Unit::Millionth, self.total_time.micros())?;
        let out = out.integer(Unit::HundredThousandth, self.total_distance)?;
        let out = out.count(self.lap)?;
        let out = out.count(self.sector.into())?;
        if self.marker.bits == 0 {
            return out.no_marker();
        }
        let out = out.integer(Unit::One, self.marker.bits.into())?;
        let out = out.integer(Unit::Millionth, self.marker.time.micros())?;
        out.integer(Unit::One, self.marker.invalid.into())
    }
}

/// Takes the fixed columns one by one, for a full row or a short one. Each gives `None` if there is no room.
trait Columns: Sized {
    fn frame(self, value: i64) -> Option<Self>;

    fn integer(self, unit: Unit, value: i64) -> Option<Self>;

    #[inline(always)]
    fn count(self, value: u32) -> Option<Self> {
        self.integer(Unit::One, value.into())
    }

    #[inline(always)]
    fn no_marker(self) -> Option<Self> {
        self.count(0)?.count(0)?.count(0)
    }
}

impl Columns for &mut [u8] {
    #[inline(always)]
    fn frame(self, value: i64) -> Option<Self> {
        self.integer(Unit::One, value)
    }

    #[inline(always)]
    fn integer(self, unit: Unit, value: i64) -> Option<Self> {
        if wide::IS_USED {
            let (whole, decimals) = unit.split(value);
            if let Some(len) = wide::parts(self, value < 0, whole, decimals) {
                return self.get_mut(len..);
            }
        }
        cell::integer(self, unit, value)
    }

    #[inline(always)]
    fn count(self, value: u32) -> Option<Self> {
        cell::count(self, value)
    }

    #[inline(always)]
    fn no_marker(self) -> Option<Self> {
        (0..3).try_fold(self, |out, _| digits::put(out, *b"0.00000,"))
    }
}

/// Formats the fixed columns and the channels as one line, or gives `None` if the buffer is too small.
pub fn format_row<'a>(fixed: &Fixed, cells: impl Cells, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let left = cells.add_to(fixed.write(&mut *buffer)?)?.len();
    end_line(buffer, left)
}

/// Formats cells alone as one line, or gives `None` if the buffer is too small or there are none.
pub fn format_cells(cells: impl Cells, buffer: &mut [u8]) -> Option<&[u8]> {
    let left = cells.add_to(&mut *buffer)?.len();
    end_line(buffer, left)
}

fn end_line(buffer: &mut [u8], left: usize) -> Option<&[u8]> {
    let line = buffer.get_mut(..buffer.len().checked_sub(left)?)?;
    *line.last_mut()? = b'\n';
    Some(line)
}

/// Gives the row of names and the row of units to `write`, piece by piece.
pub fn header<'a, E>(
    channels: impl IntoIterator<Item = &'a Channel<'a>> + Clone,
    mut write: impl FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    for of_units in [false, true] {
        let mut comma = "";
        for channel in FIXED_CHANNELS.iter().chain(channels.clone()) {
            write(comma)?;
            comma = ",";
            write(if of_units { channel.unit } else { channel.name })?;
        }
        write("\n")?;
    }
    Ok(())
}
