//! The common cells on a 64-bit processor, which has room for tables and pays dearly for a branch that it mispredicts.
//!
//! The text is that of `digits`. Each writer gives `None` for what is not common, and `digits` then writes that.

use super::{DECIMALS, MAX_DECIMALS};
use crate::decimal::power_of_ten;

pub(super) const IS_USED: bool = usize::BITS > 32;

/// A sign, twenty digits, the point, nine decimals and the comma.
const LONGEST: usize = 32;
/// Text is written four bytes at a time.
const ROOM: usize = LONGEST + 4;
const ONE: u64 = 100_000;

/// `000` to `999`, each with a point after it and the first digit in the lowest byte.
static TRIPLES: [u32; 1024] = {
    let mut triples = [0; 1024];
    let mut value = 0;
    while value < 1000 {
        let digits = [value / 100, value / 10 % 10, value % 10];
        triples[value] =
            u32::from_le_bytes([b'0' + digits[0] as u8, b'0' + digits[1] as u8, b'0' + digits[2] as u8, b'.']);
        value += 1;
    }
    triples
};

#[inline(always)]
fn triple(value: u32) -> u32 {
    TRIPLES[value as usize % TRIPLES.len()]
}

/// Writes a float with five to nine decimals. Gives the cell's length.
#[inline(always)]
pub(super) fn float(out: &mut [u8], value: f64, places: u8) -> Option<usize> {
    let cell = out.first_chunk_mut()?;
    if places <= DECIMALS {
        let units = rounded(value.abs() * ONE as f64)?;
        let len = whole_part(cell, value.is_sign_negative() & (units != 0), units / ONE);
        return Some(five_decimals(cell, len, (units % ONE) as u32));
    }
    let places = places.min(MAX_DECIMALS);
    let one = power_of_ten(places);
    let units = rounded(value.abs() * f64::from(one))?;
    let whole = value.abs() as u32;
    let decimals = (units - u64::from(whole) * u64::from(one)) as u32;
    if decimals == one {
        return None;
    }
    let len = whole_part(cell, value.is_sign_negative() & (units != 0), whole.into());
    Some(more_decimals(cell, len, decimals, places))
}

/// The whole number that is nearest to a product, where the product's own rounding cannot have changed that.
#[inline(always)]
fn rounded(product: f64) -> Option<u64> {
    /// Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f64 = (1_u64 << 52) as f64;
    /// Below this a product is off by 2^-13 at most, so only one that is nearer to a tie can round the wrong way.
    const LARGEST: f64 = (1_u64 << 41) as f64;
    const SAFE: f64 = 0.499;

    let sum = product + ROUNDER;
    if product < LARGEST && (sum - ROUNDER - product).abs() < SAFE {
        Some(sum.to_bits() - ROUNDER.to_bits())
    } else {
        None
    }
}

/// Writes a number whose `decimals` are below 100,000. Gives the cell's length.
#[inline(always)]
pub(super) fn parts(out: &mut [u8], negative: bool, whole: u64, decimals: u32) -> Option<usize> {
    let cell = out.first_chunk_mut()?;
    let len = whole_part(cell, negative & (whole | u64::from(decimals) != 0), whole);
    Some(five_decimals(cell, len, decimals))
}

/// Writes them and the comma. Gives the place after that.
#[inline(always)]
fn five_decimals(cell: &mut [u8; ROOM], at: usize, decimals: u32) -> usize {
    const POINT_TO_COMMA: u32 = u32::from_le_bytes([0, 0, 0, b'.' ^ b',']);

    put(cell, at, triple(decimals / 1000) >> 8);
    put(cell, at + 2, triple(decimals % 1000) ^ POINT_TO_COMMA);
    at + 6
}

#[inline(always)]
fn more_decimals(cell: &mut [u8; ROOM], at: usize, decimals: u32, places: u8) -> usize {
    let nine = decimals * power_of_ten(MAX_DECIMALS - places);
    put(cell, at, triple(nine / 1_000_000));
    put(cell, at + 3, triple(nine / 1000 % 1000));
    put(cell, at + 6, triple(nine % 1000));
    let end = at + usize::from(places);
    put(cell, end, b','.into());
    end + 1
}

/// Writes the sign, the whole part and the point. Gives their length.
#[inline(always)]
fn whole_part(cell: &mut [u8; ROOM], negative: bool, whole: u64) -> usize {
    cell[0] = b'-';
    let mut len = usize::from(negative);
    if whole < 1000 {
        return len + leading(cell, len, whole as u32) + 1;
    }
    if whole < 1_000_000 {
        len += leading(cell, len, whole as u32 / 1000);
    } else {
        len = thousands(cell, len, whole / 1000);
    }
    put(cell, len, triple((whole % 1000) as u32));
    len + 4
}

/// Writes any number. Gives the place after it.
fn thousands(cell: &mut [u8; ROOM], at: usize, value: u64) -> usize {
    if value < 1000 {
        return at + leading(cell, at, value as u32);
    }
    let at = thousands(cell, at, value / 1000);
    put(cell, at, triple((value % 1000) as u32));
    at + 3
}

/// Writes a triple without its leading zeros. Gives the number of its digits.
#[inline(always)]
fn leading(cell: &mut [u8; ROOM], at: usize, value: u32) -> usize {
    let zeros = usize::from(value < 10) + usize::from(value < 100);
    put(cell, at, triple(value) >> (8 * zeros));
    3 - zeros
}

#[inline(always)]
fn put(cell: &mut [u8; ROOM], at: usize, text: u32) {
    // The remainder changes nothing, but spares a check.
    if let Some(room) = cell[at % LONGEST..].first_chunk_mut() {
        *room = text.to_le_bytes();
    }
}
