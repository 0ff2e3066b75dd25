//! A duration as `1:02.345`, for `core::fmt`, `ufmt` and `defmt`.

use core::fmt;

use super::Duration;

impl Duration {
    /// The span as text that can be given a sign and a width, which `ufmt` and `defmt` have no flags for.
    pub const fn text(self) -> DurationText {
        DurationText { span: self, is_signed: false, width: 0 }
    }

    /// Whether it reads as below zero once it is rounded to the millisecond.
    fn reads_negative(self) -> bool {
        self.0 <= -500
    }

    /// The span's size as `m:ss.fff`: the one layout behind `Display`, `ufmt` and `defmt`.
    fn digits(self, buffer: &mut [u8; LONGEST_TEXT]) -> &str {
        let (mut minutes, seconds, millis) = self.clock_parts();
        let digit = |value: u16| b'0' + (value % 10) as u8;
        let seconds = u16::from(seconds);
        let rest =
            [b':', digit(seconds / 10), digit(seconds), b'.', digit(millis / 100), digit(millis / 10), digit(millis)];
        let mut start = LONGEST_TEXT - rest.len();
        let (minute_digits, after_minutes) = buffer.split_at_mut(start);
        after_minutes.copy_from_slice(&rest);
        for place in minute_digits.iter_mut().rev() {
            *place = digit((minutes % 10) as u16);
            start -= 1;
            minutes /= 10;
            if minutes == 0 {
                break;
            }
        }
        str::from_utf8(buffer.get(start..).unwrap_or_default()).unwrap_or_default()
    }
}

/// The most that [`Duration::clock_parts`] gives.
const LONGEST_TEXT: usize = "71582788:15.999".len();

/// A [`Duration`] with a sign or a width: `gap.text().signed().width(9)` reads as `{:+9}` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DurationText {
    span: Duration,
    is_signed: bool,
    width: u8,
}

impl DurationText {
    /// With `+` unless it is negative.
    pub const fn signed(self) -> Self {
        Self { is_signed: true, ..self }
    }

    /// With spaces before it, up to this many characters in all.
    pub const fn width(self, width: u8) -> Self {
        Self { width, ..self }
    }

    fn write<E>(self, mut write: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        let mut buffer = [0; LONGEST_TEXT];
        let digits = self.span.digits(&mut buffer);
        let plus = if self.is_signed { "+" } else { "" };
        let sign = if self.span.reads_negative() { "-" } else { plus };
        for _ in sign.len() + digits.len()..self.width.into() {
            write(" ")?;
        }
        write(sign)?;
        write(digits)
    }
}

/// Takes a sign, a width, a fill and an alignment as a number does.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad_integral(!self.reads_negative(), "", self.digits(&mut [0; LONGEST_TEXT]))
    }
}

impl fmt::Display for DurationText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(|piece| f.write_str(piece))
    }
}

impl ufmt::uDisplay for Duration {
    fn fmt<W: ufmt::uWrite + ?Sized>(&self, f: &mut ufmt::Formatter<'_, W>) -> Result<(), W::Error> {
        ufmt::uDisplay::fmt(&self.text(), f)
    }
}

impl ufmt::uDisplay for DurationText {
    fn fmt<W: ufmt::uWrite + ?Sized>(&self, f: &mut ufmt::Formatter<'_, W>) -> Result<(), W::Error> {
        self.write(|piece| f.write_str(piece))
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Duration {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.text().format(f);
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for DurationText {
    fn format(&self, f: defmt::Formatter<'_>) {
        let Ok(()) = self.write::<core::convert::Infallible>(|piece| {
            defmt::write!(f, "{=str}", piece);
            Ok(())
        });
    }
}
