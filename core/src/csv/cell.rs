//! Numbers as cells: the text of `{:.5}`, made from a float's bits with integer arithmetic.

use super::digits::{self, POWERS_OF_TEN, Rest, put};

/// The decimals of a cell that asks for no more.
pub const DECIMALS: u8 = 5;
/// The most decimals that a cell can have.
pub const MAX_DECIMALS: u8 = 9;

/// A number that can be written as a cell, correctly rounded and with no negative zero.
pub trait Cell: Copy {
    /// Writes the cell and a comma. Returns the rest of `out`, or `None` if there is no room.
    fn write(self, out: &mut [u8]) -> Option<&mut [u8]>;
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
    fn write(self, out: &mut [u8]) -> Rest<'_> {
        let bits = self.to_bits();
        if bits << 1 == 0 {
            return put(out, *b"0.00000,");
        }
        let negative = bits >> 31 != 0;
        let exponent = bits >> 23 & 0xFF;
        let mantissa = bits << 8 | 1 << 31;
        // From 2^-9 to 2^31, the whole part and the binary fraction each fit 32 bits.
        let (whole, fraction) = match exponent {
            127..158 => (mantissa >> (158 - exponent), mantissa << (exponent - 126)),
            118..127 => (0, mantissa >> (126 - exponent)),
            _ => return rare_f32(out, bits),
        };
        if fraction == 0 {
            return digits::five_decimals(out, negative, whole, 0);
        }
        // Times 100,000 is times 3,125 and a shift. In two halves it needs no 64-bit product.
        let low = (fraction & 0xFFFF) * 3125;
        let scaled = (fraction >> 16) * 3125 + (low >> 16) + 0x400;
        let mut decimals = scaled >> 11;
        if scaled << 21 == 0 && low << 16 == 0 {
            decimals &= !1;
        }
        let (whole, decimals) = if decimals == 100_000 { (whole + 1, 0) } else { (whole, decimals) };
        digits::five_decimals(out, negative, whole, decimals)
    }
}

#[cold]
#[inline(never)]
fn rare_f32(out: &mut [u8], bits: u32) -> Rest<'_> {
    let (negative, exponent, fraction) = (bits >> 31 != 0, bits >> 23 & 0xFF, bits & 0x7F_FFFF);
    if exponent == 0xFF {
        return word(out, negative, fraction != 0);
    }
    binary(out, negative, (fraction | 1 << 23).into(), exponent as i32 - 150, DECIMALS)
}

impl Cell for f64 {
    #[inline(always)]
    fn write(self, out: &mut [u8]) -> Rest<'_> {
        Precise(self, DECIMALS).write(out)
    }
}

impl Cell for Precise {
    #[inline(always)]
    fn write(self, out: &mut [u8]) -> Rest<'_> {
        let bits = self.0.to_bits();
        let (negative, exponent, fraction) = (bits >> 63 != 0, bits >> 52 & 0x7FF, bits & ((1 << 52) - 1));
        match self.1 {
            ..=DECIMALS if bits << 1 == 0 => put(out, *b"0.00000,"),
            _ if exponent == 0x7FF => word(out, negative, fraction != 0),
            ..=DECIMALS => binary(out, negative, fraction | 1 << 52, exponent as i32 - 1075, DECIMALS),
            places => binary(out, negative, fraction | 1 << 52, exponent as i32 - 1075, places.min(MAX_DECIMALS)),
        }
    }
}

#[cold]
fn word(out: &mut [u8], negative: bool, is_nan: bool) -> Rest<'_> {
    match (is_nan, negative) {
        (true, _) => put(out, *b"NaN,"),
        (false, false) => put(out, *b"Infinity,"),
        (false, true) => put(out, *b"-Infinity,"),
    }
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
    match u32::try_from(whole) {
        // On a microcontroller this is the rare path, and not worth a second copy of the quick digits.
        Ok(whole) if places == DECIMALS && usize::BITS > 32 => digits::five_decimals(out, negative, whole, decimals),
        _ => digits::any(out, negative, whole, 0, decimals, places),
    }
}

impl Cell for Scaled {
    fn write(self, out: &mut [u8]) -> Rest<'_> {
        let Self(value, scale) = self;
        let (whole, fraction) = divide(value.unsigned_abs(), power_of_ten(scale));
        match DECIMALS.checked_sub(scale) {
            Some(padding) => integer_parts(out, value < 0, whole, fraction * power_of_ten(padding)),
            None => digits::any(out, value < 0, whole, 0, fraction, scale.min(MAX_DECIMALS)),
        }
    }
}

impl Cell for Value {
    fn write(self, out: &mut [u8]) -> Rest<'_> {
        match self {
            Self::Float(value) => value.write(out),
            Self::Scaled(value) => value.write(out),
        }
    }
}

/// Writes a count, such as a frame or a sector.
#[inline(always)]
pub(super) fn count(out: &mut [u8], value: i64) -> Rest<'_> {
    match value {
        0..10 => put(put(out, [b'0' + value as u8])?, *b".00000,"),
        _ => integer_parts(out, value < 0, value.unsigned_abs(), 0),
    }
}

/// Writes hundred-thousandths.
#[inline(never)]
pub(super) fn five_places(out: &mut [u8], value: i64) -> Rest<'_> {
    let (whole, fraction) = divide(value.unsigned_abs(), 100_000);
    integer_parts(out, value < 0, whole, fraction)
}

/// Writes millionths, rounded to five places with a tie to the even one.
#[inline(never)]
pub(super) fn six_places(out: &mut [u8], value: i64) -> Rest<'_> {
    let (whole, millionths) = divide(value.unsigned_abs(), 1_000_000);
    let fraction = (millionths + 4 + ((millionths / 10) & 1)) / 10;
    let (whole, fraction) = if fraction == 100_000 { (whole + 1, 0) } else { (whole, fraction) };
    integer_parts(out, value < 0, whole, fraction)
}

#[inline(never)]
fn integer_parts(out: &mut [u8], negative: bool, whole: u64, fraction: u32) -> Rest<'_> {
    match u32::try_from(whole) {
        Ok(whole) => digits::five_decimals(out, negative, whole, fraction),
        Err(_) => digits::any(out, negative, whole, 0, fraction, DECIMALS),
    }
}

/// Divides in 32 bits where it can: in 64 it is a library call on a microcontroller.
#[inline(always)]
fn divide(value: u64, by: u32) -> (u64, u32) {
    let by = by.max(1);
    match u32::try_from(value) {
        Ok(value) => ((value / by).into(), value % by),
        Err(_) => (value / u64::from(by), (value % u64::from(by)) as u32),
    }
}

#[inline(always)]
fn power_of_ten(places: u8) -> u32 {
    POWERS_OF_TEN[usize::from(places.min(MAX_DECIMALS))]
}
