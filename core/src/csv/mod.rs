//! The lap file's CSV: a row of names, a row of units, then ten fixed columns and the channels.

mod cell;
mod digits;

pub use cell::{Cell, DECIMALS, MAX_DECIMALS, Precise, Scaled, Value};
use embedded_io::Write;

use self::cell::{Unit, count, integer};
use crate::recorder::Stored;
use crate::{Channel, Duration, LapSink};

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
    fn write<'a>(&self, out: &'a mut [u8]) -> Option<&'a mut [u8]> {
        let out = integer(out, Unit::One, self.frame)?;
        let out = integer(out, Unit::Millionth, self.time.micros())?;
        let out = integer(out, Unit::HundredThousandth, self.distance)?;
        let out = integer(out, Unit::Millionth, self.total_time.micros())?;
        let out = integer(out, Unit::HundredThousandth, self.total_distance)?;
        let out = count(out, self.lap)?;
        let out = count(out, self.sector.into())?;
        if self.marker.bits == 0 {
            return (0..3).try_fold(out, |out, _| digits::put(out, *b"0.00000,"));
        }
        let out = integer(out, Unit::One, self.marker.bits.into())?;
        let out = integer(out, Unit::Millionth, self.marker.time.micros())?;
        integer(out, Unit::One, self.marker.invalid.into())
    }
}

/// Formats the fixed columns and the channels as one line, or gives `None` if the buffer is too small.
pub fn format_row<'a>(
    fixed: &Fixed,
    cells: impl IntoIterator<Item = impl Cell>,
    buffer: &'a mut [u8],
) -> Option<&'a [u8]> {
    let left = write_cells(cells, fixed.write(buffer)?)?;
    end_line(buffer, left)
}

/// Formats cells alone as one line, or gives `None` if the buffer is too small or there are none.
pub fn format_cells(cells: impl IntoIterator<Item = impl Cell>, buffer: &mut [u8]) -> Option<&[u8]> {
    let left = write_cells(cells, buffer)?;
    end_line(buffer, left)
}

/// Returns how many bytes are left.
fn write_cells(cells: impl IntoIterator<Item = impl Cell>, mut out: &mut [u8]) -> Option<usize> {
    for cell in cells {
        out = cell.write(out)?;
    }
    Some(out.len())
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

/// The plainest sink: every row of every lap goes to one writer, under one header.
#[derive(Debug)]
pub struct Sink<W>(W);

impl<W: Write> Sink<W> {
    /// Writes the header.
    pub fn new(writer: W, channels: &[Channel<'_>]) -> Result<Self, W::Error> {
        let mut sink = Self(writer);
        header(channels, |piece| sink.send(piece.as_bytes()).map(drop))?;
        Ok(sink)
    }

    /// Gives the writer back.
    pub fn into_inner(self) -> W {
        self.0
    }

    // `Write::write_all` panics on a writer that takes nothing, and a logger must link without a panic.
    fn send(&mut self, mut bytes: &[u8]) -> Result<Stored, W::Error> {
        while !bytes.is_empty() {
            match self.0.write(bytes)? {
                0 => return Ok(Stored::Dropped),
                taken => bytes = bytes.get(taken..).unwrap_or_default(),
            }
        }
        Ok(Stored::Whole)
    }
}

impl<W: Write, const N: usize> LapSink<N> for Sink<W> {
    type Error = W::Error;

    fn row(&mut self, row: &[u8]) -> Result<Stored, W::Error> {
        self.send(row)
    }
}
