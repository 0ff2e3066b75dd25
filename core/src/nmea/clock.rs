//! Times of day to instants, with or without a date.

use super::fields::days_since_1970;
use crate::Instant;
use crate::calendar::DAY;

/// A time of day up to this many microseconds before the latest is a late sentence, even across midnight.
const MOST_LATE: i64 = 60_000_000;

#[derive(Clone, Debug)]
pub(super) struct Clock {
    midnight: i64,
    latest: Option<i64>,
    /// The last date that was told, and its midnight, which saves working it out for each fix.
    told: Option<([u8; 6], i64)>,
}

impl Clock {
    pub const fn new() -> Self {
        Self { midnight: 0, latest: None, told: None }
    }

    pub fn is_dated(&self) -> bool {
        self.told.is_some()
    }

    /// Takes `ddmmyy` as the date at this time of day, unless it is nonsense.
    pub fn set_date(&mut self, time_of_day: i64, date: [u8; 6]) {
        self.midnight = match self.told {
            Some((told, midnight)) if told == date => midnight,
            _ => match days_since_1970(date) {
                Some(days) => i64::from(days) * DAY,
                None => return,
            },
        };
        self.told = Some((date, self.midnight));
        self.latest = Some(self.midnight + time_of_day);
    }

    /// Takes the time from another protocol, with the midnight before it.
    pub fn set(&mut self, midnight: i64, now: Instant) {
        self.midnight = midnight;
        self.latest = Some(now.micros());
    }

    pub fn instant(&mut self, time_of_day: i64) -> Instant {
        let mut time = self.midnight + time_of_day;
        let step = time - self.latest.unwrap_or(time);
        if step > DAY - MOST_LATE {
            return Instant::from_micros(time - DAY);
        }
        if step < -DAY / 2 {
            self.midnight += DAY;
            time += DAY;
        }
        self.latest = Some(time);
        Instant::from_micros(time)
    }
}
