//! What one sound NAV-PVT says.

use crate::calendar::{DAY, days_since_1970, micros_of_day};
use crate::geo::{LatLon, PER_DEGREE};
use crate::nmea::{self, Detail, FULL_TURN, Report};
use crate::{Instant, Quality};

pub(super) const PAYLOAD_BYTES: usize = 92;
/// No field that is used lies past this.
const USED_BYTES: usize = 68;

/// The places of the fields in the payload.
mod at {
    pub const YEAR: usize = 4;
    pub const MONTH: usize = 6;
    pub const DAY: usize = 7;
    pub const HOUR: usize = 8;
    pub const MINUTE: usize = 9;
    pub const SECOND: usize = 10;
    pub const VALIDITY: usize = 11;
    pub const NANOSECONDS: usize = 16;
    pub const FIX_TYPE: usize = 20;
    pub const FLAGS: usize = 21;
    pub const SATELLITES: usize = 23;
    pub const LONGITUDE: usize = 24;
    pub const LATITUDE: usize = 28;
    pub const ALTITUDE: usize = 36;
    pub const ACCURACY: usize = 40;
    pub const SPEED: usize = 60;
    pub const HEADING: usize = 64;
}

const DATE_AND_TIME_ARE_VALID: u8 = 0b11;
const FIX_IS_USABLE: u8 = 1;
const DEAD_RECKONING: u8 = 1;
const TWO_DIMENSIONS: u8 = 2;
const THREE_DIMENSIONS: u8 = 3;
const WITH_DEAD_RECKONING: u8 = 4;
/// Of latitude and longitude.
const UNITS_PER_DEGREE: i64 = 10_000_000;
const NANOS_PER_SECOND: i32 = 1_000_000_000;
/// A thousand knots, as for NMEA, in millimetres a second.
const SPEED_LIMIT: i32 = 514_444;

/// A fix, and the midnight before it in microseconds.
pub(crate) struct Solution {
    pub report: Report,
    pub midnight: i64,
}

struct Payload<'a>(&'a [u8; USED_BYTES]);

impl Solution {
    /// `None` while the receiver has no fix, or does not know the time.
    pub fn parse(payload: &[u8]) -> Option<Self> {
        let payload = Payload(payload.first_chunk()?);
        let by_type = payload.quality()?;
        let midnight = payload.midnight()?;
        let satellites = payload.0[at::SATELLITES];
        let speed = Some(payload.integer(at::SPEED)).filter(|speed| (0..SPEED_LIMIT).contains(speed));
        // The field has no sign, so this leaves out only what lies past 2,000 km.
        let accuracy = Some(payload.integer(at::ACCURACY)).filter(|accuracy| *accuracy >= 0);
        let by_accuracy = accuracy.map_or(Quality::Poor, |millimetres| Quality::of_accuracy(millimetres as f32 * 1e-3));
        let report = Report {
            time: Instant::from_micros(midnight + payload.time_of_day()?),
            place: LatLon::new(payload.angle(at::LATITUDE), payload.angle(at::LONGITUDE))?,
            speed: speed.map(milliknots),
            course: payload.course(),
            quality: nmea::Quality {
                altitude: Some(payload.integer(at::ALTITUDE)),
                satellites: Some(satellites.into()),
                hdop: None,
            },
            fix_quality: by_type.or(by_accuracy).or(Quality::of(Some(satellites.into()), None)),
            detail: Detail::Ubx { speed, accuracy },
        };
        Some(Self { report, midnight })
    }
}

impl Payload<'_> {
    #[inline(always)]
    fn integer(&self, place: usize) -> i32 {
        self.0.get(place..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| i32::from_le_bytes(*bytes))
    }

    #[inline(always)]
    fn angle(&self, place: usize) -> i64 {
        i64::from(self.integer(place)) * (PER_DEGREE / UNITS_PER_DEGREE)
    }

    fn quality(&self) -> Option<Quality> {
        let knows_the_time = self.0[at::VALIDITY] & DATE_AND_TIME_ARE_VALID == DATE_AND_TIME_ARE_VALID;
        if !knows_the_time || self.0[at::FLAGS] & FIX_IS_USABLE == 0 {
            return None;
        }
        match self.0[at::FIX_TYPE] {
            DEAD_RECKONING => Some(Quality::Estimated),
            TWO_DIMENSIONS => Some(Quality::Poor),
            THREE_DIMENSIONS | WITH_DEAD_RECKONING => Some(Quality::Good),
            _ => None,
        }
    }

    fn midnight(&self) -> Option<i64> {
        let year = u16::from_le_bytes([self.0[at::YEAR], self.0[at::YEAR + 1]]);
        let days = days_since_1970(year.into(), self.0[at::MONTH].into(), self.0[at::DAY].into())?;
        Some(i64::from(days) * DAY)
    }

    /// In microseconds. The second is a rounded one, so its fraction may be negative.
    fn time_of_day(&self) -> Option<i64> {
        let nanos = self.integer(at::NANOSECONDS);
        if !(-NANOS_PER_SECOND..=NANOS_PER_SECOND).contains(&nanos) {
            return None;
        }
        let micros = (nanos + NANOS_PER_SECOND + 500) / 1000 - 1_000_000;
        let second = micros_of_day(self.0[at::HOUR].into(), self.0[at::MINUTE].into(), self.0[at::SECOND].into())?;
        Some(second + i64::from(micros))
    }

    /// From hundred-thousandths of a degree to thousandths.
    fn course(&self) -> Option<i32> {
        let heading = self.integer(at::HEADING);
        (0..=FULL_TURN * 100).contains(&heading).then(|| (heading + 50) / 100)
    }
}

/// A knot is 463/900 of a metre a second.
fn milliknots(millimetres_per_second: i32) -> i32 {
    (millimetres_per_second * 900 + 463 / 2) / 463
}
