//! Decimal digits of integers, with no division on the common paths: a Cortex-M0 has none.
//!
//! Each writer ends its cell with a comma and returns the rest of the buffer, or `None` if that is too small.

/// What is left of a row buffer.
pub(super) type Rest<'a> = Option<&'a mut [u8]>;

/// A sign, ten digits, the point, five decimals and the comma.
pub(super) const COMMON_CELL: usize = 18;

pub(super) const POWERS_OF_TEN: [u32; 10] =
    [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// `00` to `99`, padded to a power of two so that a mask proves each index in range.
static PAIRS: [[u8; 2]; 128] = {
    let mut pairs = [[0; 2]; 128];
    let mut value = 0;
    while value < 100 {
        pairs[value] = [b'0' + value as u8 / 10, b'0' + value as u8 % 10];
        value += 1;
    }
    pairs
};

#[inline(always)]
fn pair(value: u32) -> [u8; 2] {
    PAIRS[value as usize & 127]
}

/// Quotient and remainder by 100, below 43,699.
#[inline(always)]
fn hundreds(value: u32) -> (u32, u32) {
    let high = (value * 5243) >> 19;
    (high, value - high * 100)
}

/// Quotient and remainder by 10,000, below 100,000.
#[inline(always)]
fn ten_thousands(value: u32) -> (u32, u32) {
    let high = ((value >> 4) * 6711) >> 22;
    (high, value - high * 10_000)
}

#[inline(always)]
pub(super) fn put<const LEN: usize>(out: &mut [u8], text: [u8; LEN]) -> Rest<'_> {
    let (cell, rest) = out.split_first_chunk_mut()?;
    *cell = text;
    Some(rest)
}

#[inline(always)]
fn four(out: &mut [u8], value: u32) -> Rest<'_> {
    let (high, low) = hundreds(value);
    put(put(out, pair(high))?, pair(low))
}

#[inline(always)]
fn up_to_four(out: &mut [u8], value: u32) -> Rest<'_> {
    if value < 10 {
        put(out, [b'0' + value as u8])
    } else if value < 100 {
        put(out, pair(value))
    } else if value < 1000 {
        let (high, low) = hundreds(value);
        put(put(out, [b'0' + high as u8])?, pair(low))
    } else {
        four(out, value)
    }
}

#[inline(always)]
fn five(out: &mut [u8], value: u32) -> Rest<'_> {
    let (high, low) = ten_thousands(value);
    four(put(out, [b'0' + high as u8])?, low)
}

#[inline(never)]
fn six_to_ten(out: &mut [u8], value: u32) -> Rest<'_> {
    let (high, low) = (value / 10_000, value % 10_000);
    let out = if high < 10_000 { up_to_four(out, high) } else { four(up_to_four(out, high / 10_000)?, high % 10_000) };
    four(out?, low)
}

#[inline(always)]
fn decimals(out: &mut [u8], fraction: u32) -> Rest<'_> {
    if fraction == 0 { put(out, *b".00000,") } else { put(five(put(out, *b".")?, fraction)?, *b",") }
}

/// Writes `whole` and a `fraction` below 100,000 as five decimals.
#[inline(always)]
pub(super) fn five_decimals(out: &mut [u8], negative: bool, whole: u32, fraction: u32) -> Rest<'_> {
    // One test of the room lets the compiler drop those below.
    if out.len() < COMMON_CELL {
        return None;
    }
    let out = if negative && whole | fraction != 0 { put(out, *b"-")? } else { out };
    let out = if whole < 10_000 {
        up_to_four(out, whole)
    } else if whole < 100_000 {
        five(out, whole)
    } else {
        six_to_ten(out, whole)
    };
    decimals(out?, fraction)
}

/// Writes `whole` times two to the `doublings`, and `places` decimals from five to nine.
#[inline(never)]
pub(super) fn any(out: &mut [u8], negative: bool, whole: u64, doublings: u32, fraction: u32, places: u8) -> Rest<'_> {
    let out = if negative && (whole != 0 || fraction != 0) { put(out, *b"-")? } else { out };
    let out = match u32::try_from(whole) {
        Ok(whole @ ..10_000) if doublings == 0 => up_to_four(out, whole),
        Ok(whole) if doublings == 0 => six_to_ten(out, whole),
        _ => long(out, whole, doublings),
    };
    let (cell, rest) = put(out?, *b".")?.split_at_mut_checked(places.into())?;
    let mut left = fraction;
    for digit in cell.iter_mut().rev() {
        *digit = b'0' + (left % 10) as u8;
        left /= 10;
    }
    put(rest, *b",")
}

/// Long multiplication in the buffer itself, lowest digit first, for numbers up to the largest `f64`.
#[cold]
fn long(out: &mut [u8], whole: u64, doublings: u32) -> Rest<'_> {
    let mut len = 0;
    let mut shift_and_add = |bits: u32, mut carry: u32| {
        let mut place = 0;
        while place < len || carry > 0 {
            let digit = out.get_mut(place)?;
            carry += if place < len { u32::from(*digit - b'0') << bits } else { 0 };
            *digit = b'0' + (carry % 10) as u8;
            carry /= 10;
            place += 1;
        }
        len = place;
        Some(())
    };
    for byte in whole.to_be_bytes() {
        shift_and_add(8, byte.into())?;
    }
    let mut left = doublings;
    while left > 0 {
        shift_and_add(left.min(28), 0)?;
        left = left.saturating_sub(28);
    }
    let (cell, rest) = out.split_at_mut_checked(len)?;
    cell.reverse();
    Some(rest)
}
