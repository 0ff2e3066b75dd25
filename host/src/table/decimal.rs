//! Short decimals, which nearly all cells are.

/// With up to 15 digits, the digits and the power of ten are both exact, so one division rounds correctly.
const POWERS_OF_TEN: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
const TOO_MANY_DIGITS: usize = POWERS_OF_TEN.len();

/// A decimal is read from this many bytes, so that no byte needs a check for the text's end. It leaves two of them.
pub const WINDOW: usize = 2 * TOO_MANY_DIGITS + "-.".len() + 2;

/// The short decimal at the front of a text, or NaN, and the length of what looked like one.
#[inline(always)]
pub fn short_decimal(text: &[u8; WINDOW], mark: u8) -> (f64, usize) {
    // A sensor's sign changes from row to row, so a branch on it would often be mispredicted.
    let is_negative = text[0] == b'-';
    let mut len = usize::from(is_negative | (text[0] == b'+'));
    let mut digits = 0;
    let whole = take_digits(&text[len..], &mut digits);
    len += whole;
    let mut places = 0;
    if text[len] == mark {
        places = take_digits(&text[len + 1..], &mut digits);
        len += 1 + places;
    }
    let count = whole + places;
    let size = if count > 0 && count < TOO_MANY_DIGITS { digits as f64 / POWERS_OF_TEN[places] } else { f64::NAN };
    (f64::from_bits(size.to_bits() | u64::from(is_negative) << 63), len)
}

/// Appends the digits at the front of a text to a number, and gives their count.
#[inline(always)]
fn take_digits(text: &[u8], number: &mut i64) -> usize {
    let mut count = 0;
    while count < TOO_MANY_DIGITS {
        let digit = u64::from(text[count]).wrapping_sub(b'0'.into());
        if digit > 9 {
            break;
        }
        *number = number.wrapping_mul(10).wrapping_add(digit as i64);
        count += 1;
    }
    count
}
