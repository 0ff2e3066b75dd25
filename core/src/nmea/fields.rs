//! The numbers, angles, times and dates in a sentence's fields.

use crate::calendar::{self, micros_of_day};
use crate::decimal::power_of_ten;
use crate::geo::PER_DEGREE;

/// The rest of a sentence.
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn next(&mut self) -> &'a [u8] {
        let len = self.0.iter().position(|&byte| byte == b',').unwrap_or(self.0.len());
        let (field, rest) = self.0.split_at(len);
        self.0 = rest.get(1..).unwrap_or_default();
        field
    }

    pub fn skip(&mut self, count: usize) {
        for _ in 0..count {
            self.next();
        }
    }

    /// An unsigned number of up to six digits, and its first nine decimals.
    fn decimal(&mut self) -> Option<(u32, u32)> {
        let (whole, whole_digits) = digits(self.0);
        self.0 = self.0.get(whole_digits..).unwrap_or_default();
        let mut decimals: &[u8] = &[];
        if let [b'.', rest @ ..] = self.0 {
            self.0 = rest;
            decimals = &rest[..rest.len().min(9)];
        }
        let (fraction, places) = digits(decimals);
        self.0 = self.0.get(places..).unwrap_or_default();
        let is_number = self.next().iter().all(u8::is_ascii_digit) && whole_digits <= 6 && whole_digits + places > 0;
        is_number.then(|| (whole, fraction * power_of_ten(9 - places as u8)))
    }

    pub fn thousandths(&mut self) -> Option<i32> {
        let negative = self.0.first() == Some(&b'-');
        self.0 = self.0.get(negative.into()..).unwrap_or_default();
        let (whole, billionths) = self.decimal()?;
        let size = (whole * 1000 + (billionths + 500_000) / 1_000_000) as i32;
        Some(if negative { -size } else { size })
    }

    /// `hhmmss.sss` in microseconds.
    pub fn time_of_day(&mut self) -> Option<i64> {
        let (clock, billionths) = self.decimal()?;
        Some(micros_of_day(clock / 10_000, clock / 100 % 100, clock % 100)? + i64::from(billionths / 1000))
    }

    /// `dddmm.mmmm` and its hemisphere.
    pub fn angle(&mut self, positive: u8, negative: u8) -> Option<i64> {
        let number = self.decimal();
        let hemisphere = self.next();
        let (whole, billionths) = number.filter(|(whole, _)| whole % 100 < 60)?;
        // Minutes become degrees by 1/60. In hundred-millionths over three they still fit 32 bits.
        let parts = ((whole % 100) * 50_000_000 + (billionths + 300) / 20) / 30;
        let size = i64::from(whole / 100) * PER_DEGREE + i64::from(parts);
        if hemisphere == [positive] {
            Some(size)
        } else if hemisphere == [negative] {
            Some(-size)
        } else {
            None
        }
    }
}

/// The value and the length of the digits at the front of a text.
fn digits(text: &[u8]) -> (u32, usize) {
    let mut value = 0_u32;
    let mut len = 0;
    for byte in text.iter().take_while(|byte| byte.is_ascii_digit()) {
        value = value.wrapping_mul(10).wrapping_add((byte - b'0').into());
        len += 1;
    }
    (value, len)
}

/// Reads `ddmmyy`, for the years 1980 to 2079.
pub(super) fn days_since_1970(date: [u8; 6]) -> Option<u32> {
    let (date, _) = Fields(&date).decimal()?;
    let year = date % 100;
    let century = if year < 80 { 2000 } else { 1900 };
    calendar::days_since_1970(century + year, date / 100 % 100, date / 10_000)
}
