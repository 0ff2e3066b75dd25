//! A table's time column, in whichever way it is written.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use lapgate_core::{Duration, Instant};

use super::dates::{self, Calendar, Order};
use super::{Cells, numbers};
use crate::error::InputError;
use crate::model::EARLIEST_DATE;
use crate::text;

const DAY: f64 = 86_400.0;
/// The year 9999.
const LATEST: f64 = 2.5e11;

/// Turns time cells into instants, across midnight.
#[derive(Clone, Debug)]
pub struct Clock {
    /// The seconds in one of the column's unit, once that is known.
    unit: Option<f64>,
    /// VBO's `hhmmss.ss`.
    is_packed: bool,
    /// The first cell, while whole numbers without a unit leave it open whether they are seconds.
    doubted: Option<f64>,
    calendar: Calendar,
    /// The seconds of the days that a time of day has left behind.
    days: f64,
    last: f64,
}

impl Clock {
    pub fn new(unit: &str) -> Self {
        let seconds = match unit.to_lowercase().as_str() {
            "s" | "sec" | "secs" | "second" | "seconds" | "hhmmss" => Some(1.0),
            "ms" | "msec" | "millis" | "milliseconds" => Some(1e-3),
            "us" | "µs" | "μs" | "usec" | "micros" | "microseconds" => Some(1e-6),
            "ns" | "nanos" | "nanoseconds" => Some(1e-9),
            "min" | "minutes" => Some(60.0),
            _ => None,
        };
        Self {
            unit: seconds,
            is_packed: unit == "hhmmss",
            doubted: None,
            calendar: Calendar::default(),
            days: 0.0,
            last: 0.0,
        }
    }

    /// Says how to read a date in the cells.
    pub fn with_order(self, order: Order) -> Self {
        Self { calendar: Calendar::new(order), ..self }
    }

    /// The times of day that follow count from so many seconds after the first midnight.
    pub fn begin_day(&mut self, seconds: f64) {
        self.days = seconds;
        self.last = 0.0;
    }

    /// Whether a first cell is a number that counts from 1970.
    pub fn is_unix_time(&mut self, cell: &str) -> bool {
        let seconds = numbers::parse(cell.as_bytes()).and_then(|number| Some(number * self.unit_of(number).ok()?));
        seconds.is_some_and(|seconds| seconds > (EARLIEST_DATE - Instant::default()).secs_f64())
    }

    #[inline]
    pub fn read(&mut self, cells: &mut Cells, column: usize) -> Result<Instant, InputError> {
        let short = cells.short_number(column);
        let number = match short.is_nan() {
            false => Ok(Some(short)),
            true if cells.get(column).contains(&b':') => Ok(None),
            true => cells.number(column),
        };
        let cell = cells.get(column);
        let shown = || text::label(&text::decode(cell));
        let seconds = match number {
            Ok(Some(number)) if self.is_packed => {
                let minutes = (number / 100.0).floor();
                number - 40.0 * minutes - 2400.0 * (minutes / 100.0).floor()
            }
            Ok(Some(number)) => {
                // A spreadsheet shows, and then saves, a long number as 1.77532E+12.
                let has_exponent = short.is_nan() && memchr::memchr2(b'E', b'e', cell).is_some();
                let is_rounded = has_exponent && number > 1e9 && cell.len() < 14;
                if is_rounded {
                    return Err(InputError::RoundedTime(shown()));
                }
                number * self.unit_of(number)?
            }
            Err(ambiguous @ InputError::AmbiguousNumber(_)) => return Err(ambiguous),
            _ => read_written(&text::decode(cell), &mut self.calendar).ok_or_else(|| InputError::NotATime(shown()))?,
        };
        if seconds.is_nan() || seconds.abs() >= LATEST {
            return Err(InputError::NotATime(shown()));
        }
        if seconds < 3600.0 && (DAY - 3600.0..=DAY).contains(&self.last) {
            self.days += DAY;
        }
        self.last = seconds;
        Ok(Instant::default() + Duration::from_secs_f64(seconds + self.days))
    }

    /// Unix times show their unit by their size.
    #[inline]
    fn unit_of(&mut self, number: f64) -> Result<f64, InputError> {
        if let Some(first) = self.doubted.take() {
            let step = number - first;
            if step >= 8.0 && number.fract() == 0.0 {
                return Err(InputError::NoTimeUnit);
            }
        }
        Ok(*self.unit.get_or_insert_with(|| {
            self.doubted = (number.fract() == 0.0 && number < 1e9).then_some(number);
            [(1e17, 1e-9), (1e14, 1e-6), (1e11, 1e-3)]
                .into_iter()
                .find(|(least, _)| number > *least)
                .map_or(1.0, |(_, unit)| unit)
        }))
    }
}

/// Seconds from `12:34:56.7` or `34:56.7`, or Unix seconds where a date comes first. No zone counts as UTC.
pub fn written_time(text: &str) -> Option<f64> {
    read_written(text, &mut Calendar::default())
}

/// Whether a date and time says which zone it is in.
pub fn has_zone(text: &str) -> bool {
    text.trim().parse::<Timestamp>().is_ok() || without_utc(text).len() < text.trim().len()
}

fn without_utc(text: &str) -> &str {
    let text = text.trim();
    ["UTC", "GMT", "Z"].iter().find_map(|zone| text.strip_suffix(zone)).unwrap_or(text).trim_end()
}

fn read_written(text: &str, calendar: &mut Calendar) -> Option<f64> {
    let text = text.trim();
    if text.as_bytes().get(4) == Some(&b'-') {
        let civil = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        if let Some(moment) = text.parse::<Timestamp>().ok().or_else(civil) {
            return Some(moment.as_microsecond() as f64 / 1e6);
        }
    }
    match dates::split_off_time(without_utc(text)) {
        ("", clock) => clock_seconds(clock),
        (date, clock) => Some(time_of_day(clock)? + calendar.midnight(date)? as f64),
    }
}

/// Seconds since midnight, where two numbers are hours and minutes.
pub fn time_of_day(text: &str) -> Option<f64> {
    let lacks_seconds = text.matches(':').count() == 1 && !text.contains(' ');
    clock_seconds(text).map(|seconds| if lacks_seconds { seconds * 60.0 } else { seconds })
}

fn clock_seconds(text: &str) -> Option<f64> {
    let (clock, half_day) = match text.rsplit_once(' ') {
        Some((clock, half)) if half.eq_ignore_ascii_case("am") => (clock, Some(0.0)),
        Some((clock, half)) if half.eq_ignore_ascii_case("pm") => (clock, Some(DAY / 2.0)),
        _ => (text, None),
    };
    let parts = clock.split(':').count();
    let sum = clock.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + numbers::parse(part.as_bytes())?))?;
    let seconds = half_day.map_or(sum, |half| (if parts == 2 { sum * 60.0 } else { sum }) % (DAY / 2.0) + half);
    (2..=3).contains(&parts).then_some(seconds)
}
