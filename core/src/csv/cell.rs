//! Numbers as cells: the text of `{:.5}`, made from a float's bits with integer arithmetic.
//!
//! The inlining hints here and in `digits` serve the budget for a row's instructions.

use super::digits::{self, Rest, put};
use super::{Bits, short, wide};
use crate::decimal::{divide, power_of_ten};

/// The decimals of a cell that asks for no more.
pub const DECIMALS: u8 = 5;
/// The most decimals that a cell can have.
pub const MAX_DECIMALS: u8 = 9;

/// A float is its mantissa, read as an integer, times two to its exponent field less this.
const F32_BIAS: i32 = 127 + 23;
const F64_BIAS: i32 = 1023 + 52;

/// A number that can be written as a cell, correctly rounded and with no negative zero.
pub trait Cell: Copy {
    /// Writes the cell and a comma. Returns the rest of `out`, or `None` if there is no room.
    fn write(self, out: &mut [u8]) -> Option<&mut [u8]>;

    /// Writes the cell as the lap stream has it, without trailing zeros, and a comma. Returns their length.
    #[inline(always)]
    fn write_short(self, out: &mut [u8]) -> Option<usize> {
        short::trimmed(out, |out| self.write(out))
    }

    /// What tells the lap stream that the cell is unchanged. Without them it is written in every row.
    fn bits(self) -> Option<Bits> {
        None
    }
}

/// An `f64` with this many decimals, from five to nine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precise(pub f64, pub u8);

/// An integer with this many implied decimals, up to nine: `Scaled(1250, 3)` is 1.25. All of them are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scaled(pub i64, pub u8);

/// A cell of a row that mixes floats and integers. It costs no `f64` arithmetic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A float, or NaN for a value that is not known.
    Float(f32),
    /// A scaled integer.
    Scaled(Scaled),
}

impl From<Value> for f64 {
    fn from(value: Value) -> Self {
        match value {
            Value::Float(value) => value.into(),
            Value::Scaled(Scaled(value, scale)) => value as f64 / f64::from(power_of_ten(scale)),
        }
    }
}

impl Cell for f32 {
    #[inline(always)]
    fn bits(self) -> Option<Bits> {
        Some(Bits::of_f32(self))
    }

    #[inline(always)]
    fn write(self, out: &mut [u8]) -> Rest<'_> {
        /// Half of the last decimal as a binary fraction, and a little for the bits that the digits leave out.
        const HALF: u32 = 21_475 + 33;
        /// With less left over than this, that little may have tipped the last digit, or it was a tie.
        const DOUBT: u32 = 1 << 13;

        let bits = self.to_bits();
        let cell = out.first_chunk_mut()?;
        let exponent = bits << 1 >> 24;
        let mantissa = bits << 8 | 1 << 31;
        // From 2^-17 to 2^31, the number is not written as zero, and its whole part fits 32 bits.
        let (whole, fraction) = match exponent {
            127..158 => (mantissa >> (158 - exponent), mantissa << (exponent - 126)),
            _ if bits << 1 == 0 => return put(out, *b"0.00000,"),
            110..127 => (0, mantissa >> (126 - exponent)),
            _ => return rare_f32(out, bits),
        };
        // A fraction that rounds up into the whole part is rare, and so is left to the slow way too.
        let Some(rounded) = fraction.checked_add(HALF) else { return rare_f32(out, bits) };
        let (len, decimals) = digits::whole_part(cell, bits >> 31 != 0, whole)?;
        if fraction == 0 {
            digits::no_decimals(decimals);
        } else if digits::five_decimals(decimals, rounded) < DOUBT {
            return rare_f32(out, bits);
        }
        out.get_mut(len + 7..)
    }

    #[inline(never)] // One copy serves all of a row's floats.
    fn write_short(self, out: &mut [u8]) -> Option<usize> {
        short::trimmed(out, |out| self.write(out))
    }
}

#[cold]
#[inline(never)]
fn rare_f32(out: &mut [u8], bits: u32) -> Rest<'_> {
    let negative = bits >> 31 != 0;
    let exponent = bits >> 23 & 0xFF;
    let fraction = bits & 0x7F_FFFF;
    if exponent == 0xFF {
        return word(out, negative, fraction != 0);
    }
    binary(out, negative, (fraction | 1 << 23).into(), exponent as i32 - F32_BIAS, DECIMALS)
}

impl Cell for f64 {
    #[inline(always)]
    fn bits(self) -> Option<Bits> {
        Precise(self, DECIMALS).bits()
    }

    #[inline(always)]
    fn write(self, out: &mut [u8]) -> Rest<'_> {
        Precise(self, DECIMALS).write(out)
    }
}

impl Cell for Precise {
    #[inline(always)]
    fn bits(self) -> Option<Bits> {
        Some(Bits::of_f64(self.0, self.1))
    }

    #[inline(always)]
    fn write(self, out: &mut [u8]) -> Rest<'_> {
        if wide::IS_USED
            && let Some(len) = wide::float(out, self.0, self.1)
        {
            return out.get_mut(len..);
        }
        let bits = self.0.to_bits();
        let negative = bits >> 63 != 0;
        let exponent = bits >> 52 & 0x7FF;
        let fraction = bits & ((1 << 52) - 1);
        match self.1 {
            ..=DECIMALS if bits << 1 == 0 => put(out, *b"0.00000,"),
            _ if exponent == 0x7FF => word(out, negative, fraction != 0),
            ..=DECIMALS => binary(out, negative, fraction | 1 << 52, exponent as i32 - F64_BIAS, DECIMALS),
            places => binary(out, negative, fraction | 1 << 52, exponent as i32 - F64_BIAS, places.min(MAX_DECIMALS)),
        }
    }
}

#[cold]
fn word(out: &mut [u8], negative: bool, is_nan: bool) -> Rest<'_> {
    if is_nan {
        return put(out, *b"NaN,");
    }
    let out = if negative { put(out, *b"-")? } else { out };
    let out = put(out, *b"Infinity")?;
    put(out, *b",")
}

/// Writes `mantissa` times two to the `exponent`. Subnormals need no care: they are zero at any precision here.
#[inline(always)]
fn binary(out: &mut [u8], negative: bool, mantissa: u64, exponent: i32, places: u8) -> Rest<'_> {
    let one = power_of_ten(places);
    let shift = exponent.unsigned_abs();
    let (whole, scaled) = match exponent {
        0.. => return digits::any(out, negative, mantissa, shift, 0, places),
        -63..0 => (mantissa >> shift, u128::from(mantissa << (64 - shift)) * u128::from(one)),
        -95..-63 => {
            let product = u128::from(mantissa) * u128::from(one);
            let lost_bits = product as u32 & ((1 << (shift - 64)) - 1) != 0;
            (0, product >> (shift - 64) | u128::from(lost_bits))
        }
        _ => (0, 0),
    };
    // Adding the odd bit to just under a half rounds a tie to the even neighbour.
    let decimals = ((scaled + (1 << 63) - 1 + (scaled >> 64 & 1)) >> 64) as u32;
    let (whole, decimals) = if decimals == one { (whole + 1, 0) } else { (whole, decimals) };
    if wide::IS_USED
        && places == DECIMALS
        && let Some(len) = wide::parts(out, negative, whole, decimals)
    {
        return out.get_mut(len..);
    }
    digits::any(out, negative, whole, 0, decimals, places)
}

impl Cell for Scaled {
    #[inline(always)]
    fn bits(self) -> Option<Bits> {
        Some(Bits::of_scaled(self.0, self.1))
    }

    #[inline]
    fn write(self, out: &mut [u8]) -> Rest<'_> {
        let Self(value, scale) = self;
        if scale > DECIMALS {
            return finely_scaled(out, value, scale.min(MAX_DECIMALS));
        }
        let (whole, decimals) = self.split();
        parts(out, value < 0, whole, decimals, DECIMALS)
    }

    #[inline(always)]
    fn write_short(self, out: &mut [u8]) -> Option<usize> {
        let Self(value, scale) = self;
        if scale == DEGREE_DECIMALS {
            return length(out, |out| degrees(out, value));
        }
        if scale > DECIMALS {
            return length(out, |out| finely_scaled(out, value, scale.min(MAX_DECIMALS)));
        }
        let (whole, decimals) = self.split();
        short::parts(out, value < 0, whole, decimals)
    }
}

impl Scaled {
    /// The whole part of its size, and five decimals. Its scale is five at most.
    #[inline(always)]
    fn split(self) -> (u64, u32) {
        let (whole, decimals) = divide(self.0.unsigned_abs(), self.1);
        (whole, decimals * power_of_ten(DECIMALS.saturating_sub(self.1)))
    }
}

/// How many bytes `write` takes of `out`.
#[inline(always)]
pub(super) fn length(out: &mut [u8], write: impl FnOnce(&mut [u8]) -> Rest<'_>) -> Option<usize> {
    let left = write(out)?.len();
    Some(out.len().wrapping_sub(left))
}

/// The scale of a latitude or longitude. Every fix has two, so they get code in which the divisors are constants.
const DEGREE_DECIMALS: u8 = 8;

#[inline(never)]
fn degrees(out: &mut [u8], value: i64) -> Rest<'_> {
    finely_scaled(out, value, DEGREE_DECIMALS)
}

/// Writes an integer with six to nine implied decimals, such as a latitude.
#[inline(always)]
fn finely_scaled(out: &mut [u8], value: i64, scale: u8) -> Rest<'_> {
    /// The bits that ten to the sixth and above have as factors of two. Without them any angle fits 32 bits.
    const TWOS: u32 = 6;

    let size = value.unsigned_abs();
    let Ok(reduced) = u32::try_from(size >> TWOS) else {
        let (whole, decimals) = divide(size, scale);
        return digits::any(out, value < 0, whole, 0, decimals, scale);
    };
    let one = power_of_ten(scale);
    let whole = reduced.checked_div(one >> TWOS)?;
    let decimals = (size as u32).wrapping_sub(whole.wrapping_mul(one));
    digits::fine(out, value < 0, whole, decimals, scale - DECIMALS)
}

impl Cell for Value {
    #[inline(always)]
    fn bits(self) -> Option<Bits> {
        match self {
            Self::Float(value) => value.bits(),
            Self::Scaled(value) => value.bits(),
        }
    }

    #[inline]
    fn write(self, out: &mut [u8]) -> Rest<'_> {
        match self {
            Self::Float(value) => value.write(out),
            Self::Scaled(value) => value.write(out),
        }
    }

    #[inline(always)]
    fn write_short(self, out: &mut [u8]) -> Option<usize> {
        match self {
            Self::Float(value) => value.write_short(out),
            Self::Scaled(value) => value.write_short(out),
        }
    }
}

/// Writes a count, such as a lap or a sector, which is nearly always one digit.
#[inline]
pub(super) fn count(out: &mut [u8], value: u32) -> Rest<'_> {
    if value >= 10 {
        return integer(out, Unit::One, value.into());
    }
    let (decimals, rest) = put(out, [b'0' + value as u8])?.split_first_chunk_mut()?;
    digits::no_decimals(decimals);
    Some(rest)
}

/// What a fixed column's integer counts.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    One,
    HundredThousandth,
    /// Rounded to five places, with a tie to the even one.
    Millionth,
}

impl Unit {
    /// The whole part of a value's size, and five decimals.
    #[inline(always)]
    pub(super) fn split(self, value: i64) -> (u64, u32) {
        let size = value.unsigned_abs();
        match self {
            Self::One => (size, 0),
            Self::HundredThousandth => divide(size, 5),
            Self::Millionth => {
                let (whole, millionths) = divide(size + 5, 6);
                let (decimals, left_over) = divide(millionths.into(), 1);
                let decimals = decimals as u32;
                (whole, if left_over == 0 { decimals & !1 } else { decimals })
            }
        }
    }
}

/// All fixed columns share this one copy of the digits.
#[inline(never)]
pub(super) fn integer(out: &mut [u8], unit: Unit, value: i64) -> Rest<'_> {
    let (whole, decimals) = unit.split(value);
    parts(out, value < 0, whole, decimals, DECIMALS)
}

#[inline(always)]
fn parts(out: &mut [u8], negative: bool, whole: u64, decimals: u32, places: u8) -> Rest<'_> {
    match u32::try_from(whole) {
        Ok(whole) if places == DECIMALS => digits::common(out, negative, whole, decimals),
        _ => digits::any(out, negative, whole, 0, decimals, places),
    }
}
