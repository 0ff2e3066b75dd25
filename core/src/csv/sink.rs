//! Plain CSV into any writer.

use embedded_io::{Error as _, ErrorKind, Write};

use super::{Cell, Cells, Fixed, Row, end_line, header};
use crate::recorder::{Error, Stored};
use crate::{Channel, LapSink};

/// Ends a line that the writer broke off, so that its last cell cannot pass for a number.
const TORN_END: &[u8] = b"?\n";

/// The plainest sink: every row of every lap goes to one writer, under one header.
///
/// A row that the writer refuses as full ([`ErrorKind::WriteZero`]) is dropped and counted. A
/// [`Queue`](crate::stream::Queue) takes all of a row or none. Bytes cannot be taken back from a writer that fails in
/// the middle of a row: its error is returned, and that line is ended with `?` before the next row.
#[derive(Debug)]
pub struct Sink<W> {
    writer: W,
    channels: usize,
    is_mid_line: bool,
}

impl<W: Write> Sink<W> {
    /// A writer whose error is `Infallible` breaks off no line, and a small logger is spared the code that ends one.
    const CAN_FAIL: bool = size_of::<Result<(), W::Error>>() > 0;

    /// Writes the header.
    pub fn new(writer: W, channels: &[Channel<'_>]) -> Result<Self, W::Error> {
        let mut sink = Self { writer, channels: channels.len(), is_mid_line: false };
        header(channels, |piece| sink.send(piece.as_bytes()).map(drop))?;
        Ok(sink)
    }

    /// Gives the writer back.
    pub fn into_inner(self) -> W {
        self.writer
    }

    // `Write::write_all` panics on a writer that takes nothing, and a logger must link without a panic.
    fn send(&mut self, mut bytes: &[u8]) -> Result<Stored, W::Error> {
        let mut if_refused = Stored::Dropped;
        while !bytes.is_empty() {
            let taken = self.writer.write(bytes)?;
            if taken == 0 {
                return Ok(if_refused);
            }
            if_refused = Stored::Torn;
            bytes = bytes.get(taken..).unwrap_or_default();
            if Self::CAN_FAIL {
                self.is_mid_line = !bytes.is_empty();
            }
        }
        Ok(Stored::Whole)
    }
}

impl<W: Write, const N: usize> LapSink<N> for Sink<W> {
    type Error = W::Error;

    fn row(&mut self, row: &[u8]) -> Result<Stored, W::Error> {
        if Self::CAN_FAIL && self.is_mid_line && self.send(TORN_END)? != Stored::Whole {
            return Ok(Stored::Dropped);
        }
        match self.send(row) {
            Err(error) if error.kind() == ErrorKind::WriteZero && !self.is_mid_line => Ok(Stored::Dropped),
            outcome => outcome,
        }
    }

    fn cells(&mut self, fixed: &Fixed, cells: impl Cells, buffer: &mut [u8]) -> Result<Stored, Error<W::Error>> {
        let out = fixed.write(&mut *buffer).ok_or(Error::RowTooLong)?;
        let Counted { out, count } = cells.add_to(Counted { out, count: 0 }).ok_or(Error::RowTooLong)?;
        if count != self.channels {
            return Err(Error::WrongCellCount);
        }
        let left = out.len();
        let row = end_line(buffer, left).ok_or(Error::RowTooLong)?;
        LapSink::<N>::row(self, row).map_err(Error::Sink)
    }
}

/// What is left of a row's buffer, after so many channels.
struct Counted<'a> {
    out: &'a mut [u8],
    count: usize,
}

impl Row for Counted<'_> {
    #[inline(always)]
    fn cell(self, cell: impl Cell) -> Option<Self> {
        Some(Self { out: cell.write(self.out)?, count: self.count + 1 })
    }
}
