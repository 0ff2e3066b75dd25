//! Instants and durations in whole microseconds, so that sectors sum exactly to laps.

mod text;

use core::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

pub use self::text::DurationText;
use crate::decimal::divide;

/// A moment on the source's clock. Sources that know the date count from the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(transparent)]
pub struct Instant(i64);

/// A span of time, which is negative for a gain. As text it reads `1:02.345`, and `{:+9}` gives it a sign and a width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Duration(i64);

impl Instant {
    /// The instant this many microseconds after the clock's zero.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// The instant this many milliseconds after the clock's zero.
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1000))
    }

    /// Microseconds since the clock's zero.
    pub const fn micros(self) -> i64 {
        self.0
    }
}

impl Duration {
    /// No time.
    pub const ZERO: Self = Self(0);

    /// A span in microseconds.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// A span in milliseconds.
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1000))
    }

    /// A span in seconds.
    pub const fn from_secs(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1_000_000))
    }

    /// The span nearest to a number of seconds.
    pub fn from_secs_f64(seconds: f64) -> Self {
        Self((seconds * 1e6 + 0.5_f64.copysign(seconds)) as i64)
    }

    /// The span in microseconds.
    pub const fn micros(self) -> i64 {
        self.0
    }

    /// The span in seconds.
    pub fn secs_f64(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// Minutes, seconds and milliseconds of the span's size, rounded to the millisecond.
    pub fn clock_parts(self) -> (u32, u8, u16) {
        let (seconds, micros) = divide(self.0.unsigned_abs() + 500, 6);
        let seconds = seconds.min(u32::MAX.into()) as u32;
        (seconds / 60, (seconds % 60) as u8, (micros / 1000) as u16)
    }

    /// Microseconds, for the short spans between samples. It stops at 35 minutes to stay in 32-bit arithmetic.
    #[inline(never)] // One copy saves a small logger hundreds of bytes.
    pub(crate) fn step_micros(self) -> i32 {
        let limit = if self.0 < 0 { i32::MIN } else { i32::MAX };
        i32::try_from(self.0).unwrap_or(limit)
    }

    /// The same in seconds.
    #[inline(never)]
    pub(crate) fn step_secs(self) -> f32 {
        self.step_micros() as f32 / 1e6
    }

    /// This share, from 0 to 1, of a span between samples.
    pub(crate) fn share(self, share: f32) -> Self {
        Self(((self.step_secs() * 1e6 * share + 0.5) as i32).into()).min(self)
    }
}

// The operators wrap: a nonsense time from a log gives a nonsense number, but never a panic.

impl Sub for Instant {
    type Output = Duration;
    fn sub(self, earlier: Self) -> Duration {
        Duration(self.0.wrapping_sub(earlier.0))
    }
}

impl Add<Duration> for Instant {
    type Output = Self;
    fn add(self, span: Duration) -> Self {
        Self(self.0.wrapping_add(span.0))
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;
    fn sub(self, span: Duration) -> Self {
        Self(self.0.wrapping_sub(span.0))
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, span: Duration) {
        *self = *self + span;
    }
}

impl Add for Duration {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Sub for Duration {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl AddAssign for Duration {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl core::iter::Sum for Duration {
    fn sum<I: Iterator<Item = Self>>(spans: I) -> Self {
        spans.fold(Self::ZERO, Add::add)
    }
}
