//! Decimal digits by 32-bit multiplication alone: a Cortex-M0 can neither divide nor multiply into 64 bits.
//!
//! Each writer ends its cell with a comma and returns the rest of the buffer, or `None` if that is too small.

use crate::decimal::power_of_ten;

/// What is left of a row buffer.
pub(super) type Rest<'a> = Option<&'a mut [u8]>;

/// A sign, ten digits, the point, five decimals and the comma.
pub(super) const COMMON_CELL: usize = 18;

/// `00` to `99`, padded to a power of two so that any seven bits are an index.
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

#[inline(always)]
pub(super) fn put<const LEN: usize>(out: &mut [u8], text: [u8; LEN]) -> Rest<'_> {
    let (cell, rest) = out.split_first_chunk_mut()?;
    *cell = text;
    Some(rest)
}

/// The binary fraction, in 32 bits, whose first five decimals are these.
#[inline(always)]
pub(super) fn binary_fraction(decimals: u32) -> u32 {
    // 2^32 / 100,000, rounded up, and the five bits that `five_decimals` drops.
    decimals.wrapping_mul(42_950).wrapping_add(32)
}

/// Writes the sign and the whole part. Gives their length, and the room for the point, five decimals and the comma.
#[inline(always)]
pub(super) fn whole_part(cell: &mut [u8; COMMON_CELL], negative: bool, whole: u32) -> Option<(usize, &mut [u8; 7])> {
    cell[0] = b'-';
    let out: &mut [u8; COMMON_CELL - 1] = cell[negative.into()..].first_chunk_mut()?;
    let len = if whole < 100 {
        if whole < 10 {
            out[0] = b'0' + whole as u8;
            1
        } else {
            put(out, pair(whole))?;
            2
        }
    } else if whole < 10_000 {
        // This is `whole / 100`, exact in this range.
        let high = (whole * 5243) >> 19;
        let low = pair(whole - high * 100);
        if whole < 1000 {
            put(put(out, [b'0' + high as u8])?, low)?;
            3
        } else {
            put(put(out, pair(high))?, low)?;
            4
        }
    } else {
        five_to_ten(out, whole)
    };
    Some((usize::from(negative) + len, out.get_mut(len..)?.first_chunk_mut()?))
}

/// Writes the point, the first five decimals of a binary fraction, and the comma. Gives the 22 bits that are left.
#[inline(always)]
pub(super) fn five_decimals(out: &mut [u8; 7], fraction: u32) -> u32 {
    // Times 100 is times 25 with the point two bits further right, so 27 bits never outgrow 32.
    let first = (fraction >> 5) * 25;
    let second = (first & 0x1FF_FFFF) * 25;
    let last = (second & 0x7F_FFFF) * 5;
    out[0] = b'.';
    out[1..3].copy_from_slice(&pair(first >> 25));
    out[3..5].copy_from_slice(&pair(second >> 23));
    out[5..].copy_from_slice(&(u16::from_le_bytes(*b"0,") | (last >> 22) as u16).to_le_bytes());
    last & 0x3F_FFFF
}

/// Writes the same for no fraction, in two pieces: a Cortex-M0 would call `memcpy` for all seven bytes.
#[inline(always)]
pub(super) fn no_decimals(out: &mut [u8; 7]) {
    out[..4].copy_from_slice(b".000");
    out[3..].copy_from_slice(b"000,");
}

#[inline(never)]
fn five_to_ten(out: &mut [u8; COMMON_CELL - 1], whole: u32) -> usize {
    if whole < 100_000 {
        let mut decimals = [0; 7];
        five_decimals(&mut decimals, binary_fraction(whole));
        out[..5].copy_from_slice(&decimals[1..6]);
        return 5;
    }
    plain(out, whole)
}

fn plain(out: &mut [u8; COMMON_CELL - 1], whole: u32) -> usize {
    let len = (1..10).find(|&places| whole < power_of_ten(places)).unwrap_or(10).into();
    backwards(&mut out[..len], whole);
    len
}

fn backwards(digits: &mut [u8], mut value: u32) {
    for digit in digits.iter_mut().rev() {
        *digit = b'0' + (value % 10) as u8;
        value /= 10;
    }
}

/// Writes a number whose `decimals` are below 100,000.
#[inline]
pub(super) fn common(out: &mut [u8], negative: bool, whole: u32, decimals: u32) -> Rest<'_> {
    let (len, rest) = whole_part(out.first_chunk_mut()?, negative && whole | decimals != 0, whole)?;
    if decimals == 0 {
        no_decimals(rest)
    } else {
        _ = five_decimals(rest, binary_fraction(decimals))
    }
    out.get_mut(len + 7..)
}

/// The same without trailing zeros. Gives the cell's length.
#[inline]
pub(super) fn short(cell: &mut [u8; COMMON_CELL], negative: bool, whole: u32, decimals: u32) -> Option<usize> {
    let (len, rest) = whole_part(cell, negative && whole | decimals != 0, whole)?;
    if decimals == 0 {
        rest[0] = b',';
        return Some(len + 1);
    }
    five_decimals(rest, binary_fraction(decimals));
    Some(len + trim_fraction(rest))
}

/// Moves the comma after a point and five decimals, not all zero, over their trailing zeros. Gives the length left.
#[inline(always)]
pub(super) fn trim_fraction(text: &mut [u8; 7]) -> usize {
    let [_, _, last_four @ .., _] = *text;
    let zeros = (u32::from_le_bytes(last_four) ^ u32::from_le_bytes(*b"0000")).leading_zeros() as usize / 8;
    text[6 - zeros] = b',';
    7 - zeros
}

/// Writes a number with `more` than five decimals, up to four more. It is not zero if it is `negative`.
#[inline(always)]
pub(super) fn fine(out: &mut [u8], negative: bool, whole: u32, decimals: u32, more: u8) -> Rest<'_> {
    let unit = power_of_ten(more).max(1);
    let (len, first_five) = whole_part(out.first_chunk_mut()?, negative, whole)?;
    five_decimals(first_five, binary_fraction(decimals / unit));
    let (last, rest) = out.get_mut(len + ".00000".len()..)?.split_at_mut_checked(more.into())?;
    backwards(last, decimals);
    put(rest, *b",")
}

/// Writes `whole` times two to the `doublings`, and `places` decimals from five to nine.
#[inline(never)]
pub(super) fn any(out: &mut [u8], negative: bool, whole: u64, doublings: u32, decimals: u32, places: u8) -> Rest<'_> {
    let out = if negative && (whole != 0 || decimals != 0) { put(out, *b"-")? } else { out };
    let len = match u32::try_from(whole) {
        Ok(whole) if doublings == 0 => plain(out.first_chunk_mut()?, whole),
        _ => long(out, whole, doublings)?,
    };
    let (cell, rest) = put(out.get_mut(len..)?, *b".")?.split_at_mut_checked(places.into())?;
    backwards(cell, decimals);
    put(rest, *b",")
}

/// Long multiplication in the buffer itself, lowest digit first, for numbers up to the largest `f64`.
#[cold]
fn long(out: &mut [u8], mut whole: u64, mut doublings: u32) -> Option<usize> {
    /// A digit times two to this, with the carry, still fits 32 bits.
    const MOST_DOUBLINGS: u32 = 28;

    let mut len = 0;
    for _ in 0..size_of::<u64>() {
        len = shift_and_add(out, len, 8, (whole >> 56) as u32)?;
        whole <<= 8;
    }
    while doublings > 0 {
        let bits = doublings.min(MOST_DOUBLINGS);
        len = shift_and_add(out, len, bits, 0)?;
        doublings -= bits;
    }
    out.get_mut(..len)?.reverse();
    Some(len)
}

/// Multiplies the `len` digits in `out` by two to the `bits`, and adds `carry`. Gives their new length.
fn shift_and_add(out: &mut [u8], len: usize, bits: u32, mut carry: u32) -> Option<usize> {
    let mut place = 0;
    while place < len || carry > 0 {
        let digit = out.get_mut(place)?;
        if place < len {
            carry += u32::from(*digit - b'0') << bits;
        }
        *digit = b'0' + (carry % 10) as u8;
        carry /= 10;
        place += 1;
    }
    Some(place)
}
