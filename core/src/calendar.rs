//! A receiver's dates and times of day, as counts.

/// In microseconds.
pub const DAY: i64 = 86_400_000_000;

/// For the years 1980 to 2099, in which every fourth is a leap year.
pub fn days_since_1970(year: u32, month: u32, day: u32) -> Option<u32> {
    const DAYS_IN_FOUR_YEARS: u32 = 1461;
    const DAYS_FROM_MARCH_1968_TO_1970: u32 = 671;

    if !(1..=31).contains(&day) || !(1..=12).contains(&month) || !(1980..2100).contains(&year) {
        return None;
    }
    // Counting from March 1968 puts each leap day at the end of its year.
    let years = year - 1968 - u32::from(month < 3);
    let months_since_march = (month + 9) % 12;
    // From March on, each five months have 153 days.
    let days_since_march = (153 * months_since_march + 2) / 5 + day - 1;
    Some(years * DAYS_IN_FOUR_YEARS / 4 + days_since_march - DAYS_FROM_MARCH_1968_TO_1970)
}

/// A minute may have a leap second.
#[inline]
pub fn micros_of_day(hours: u32, minutes: u32, seconds: u32) -> Option<i64> {
    let is_time = hours < 24 && minutes < 60 && seconds <= 60;
    is_time.then(|| i64::from((hours * 60 + minutes) * 60 + seconds) * 1_000_000)
}
