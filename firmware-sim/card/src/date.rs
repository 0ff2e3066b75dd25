//! The time that files are dated with.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use chrono::{DateTime, Datelike, Timelike};
use embedded_sdmmc::{TimeSource, Timestamp};
use lapgate_core::Instant;

/// Seconds since the Unix epoch. It is a static because `embedded-sdmmc` keeps its time source out of reach.
static SECONDS: AtomicU32 = AtomicU32::new(0);

/// The first day that FAT has.
const UNDATED: Timestamp =
    Timestamp { year_since_1970: 10, zero_indexed_month: 0, zero_indexed_day: 0, hours: 0, minutes: 0, seconds: 0 };

/// Gives the time that it was last set to, in UTC.
pub struct FileClock;

impl FileClock {
    pub fn set(utc: Instant) {
        if let Ok(seconds) = u32::try_from(utc.micros() / 1_000_000) {
            SECONDS.store(seconds, Relaxed);
        }
    }
}

impl TimeSource for FileClock {
    fn get_timestamp(&self) -> Timestamp {
        timestamp(SECONDS.load(Relaxed)).unwrap_or(UNDATED).max(UNDATED)
    }
}

fn timestamp(seconds: u32) -> Option<Timestamp> {
    let time = DateTime::from_timestamp(seconds.into(), 0)?.naive_utc();
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|part| part as u8);
    Timestamp::from_calendar(time.year() as u16, month, day, hour, minute, second).ok()
}
