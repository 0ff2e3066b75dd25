//! A receiver's fix, as a sample and as a row's cells.

use super::CHANNELS;
use crate::csv::{Row, Scaled, Value};
use crate::geo::LatLon;
use crate::{Channel, Fix, Instant, Sample, Vector, ubx};

const METRES_PER_NAUTICAL_MILE: i32 = 1852;
const METRES_A_SECOND_PER_MILLIKNOT: f32 = 1.852 / 3600.0;
/// A millimetre a second, in hundred-thousandths of a kilometre an hour.
const MILLIMETRE_A_SECOND: i32 = 360;

/// One fix. A field that is empty or nonsense is `None`, and does not cost the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    /// Since the Unix epoch, or since the first midnight where the receiver gives no date.
    pub time: Instant,
    /// Where the antenna was.
    pub place: LatLon,
    /// Thousandths of a knot.
    pub speed: Option<i32>,
    /// Thousandths of a degree from north, from 0 to 360 degrees.
    pub course: Option<i32>,
    /// From the fix's own GGA or GNS, or else from the latest one.
    pub quality: Quality,
    /// What the mode, the satellites and the HDOP or accuracy say of the position.
    pub fix_quality: crate::Quality,
    /// What depends on the protocol.
    pub detail: Detail,
}

/// What a fix has by its receiver's protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The receiver has sent only NMEA.
    Nmea,
    /// The receiver has sent NAV-PVT. A fix that it then sends as NMEA alone has neither value.
    Ubx {
        /// Millimetres a second.
        speed: Option<i32>,
        /// The receiver's estimate of its horizontal error, in millimetres.
        accuracy: Option<i32>,
    },
}

/// What GGA or GNS adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quality {
    /// Millimetres above the sea.
    pub altitude: Option<i32>,
    /// Satellites in use.
    pub satellites: Option<i32>,
    /// Horizontal dilution of precision, in thousandths.
    pub hdop: Option<i32>,
}

impl Report {
    /// Metres a second.
    pub fn metres_per_second(&self) -> Option<f32> {
        self.speed.map(|milliknots| milliknots as f32 * METRES_A_SECOND_PER_MILLIKNOT)
    }

    /// Metres a second east and north.
    pub fn velocity(&self) -> Option<Vector> {
        Some(Vector::towards(self.course? as f32 * 1e-3) * self.metres_per_second()?)
    }

    /// The sample, given the [projected](crate::geo::Projection) place.
    pub fn sample(&self, position: Vector) -> Sample {
        let fix = Fix { time: self.time, position, velocity: self.velocity() };
        Sample { speed: self.metres_per_second(), quality: self.fix_quality, ..Sample::at(self.time).with_fix(fix) }
    }

    /// The channels of [`Self::values`]: [NMEA's](CHANNELS) or [UBX's](ubx::CHANNELS).
    pub fn channels(&self) -> &'static [Channel<'static>] {
        match self.detail {
            Detail::Nmea => &CHANNELS,
            Detail::Ubx { .. } => &ubx::CHANNELS,
        }
    }

    /// Hundred-thousandths of a kilometre an hour, from the unit that the receiver used.
    fn kilometres_per_hour(&self) -> Option<i32> {
        match self.detail {
            Detail::Ubx { speed: Some(millimetres), .. } => Some(millimetres.wrapping_mul(MILLIMETRE_A_SECOND)),
            _ => self.speed.map(|milliknots| milliknots.wrapping_mul(METRES_PER_NAUTICAL_MILE).wrapping_add(5) / 10),
        }
    }

    /// The values of [`Self::channels`], given the projected place.
    pub fn values(&self, position: Vector) -> impl Iterator<Item = Value> {
        // Each is made when its cell is, so that none lies on the stack while the sample is timed.
        (0..CHANNELS.len()).map(move |channel| self.value(position, channel))
    }

    /// Adds those values to a row. It is not a loop, so that each gets code for its own type.
    #[inline(always)]
    pub(crate) fn add_values<R: Row>(&self, position: Vector, row: R) -> Option<R> {
        let row = row.cell(self.value(position, 0))?;
        let row = row.cell(self.value(position, 1))?;
        let row = row.cell(self.value(position, 2))?;
        let row = row.cell(self.value(position, 3))?;
        let row = row.cell(self.value(position, 4))?;
        let row = row.cell(self.value(position, 5))?;
        let row = row.cell(self.value(position, 6))?;
        let row = row.cell(self.value(position, 7))?;
        row.cell(self.value(position, 8))
    }

    #[inline(always)]
    fn value(&self, position: Vector, channel: usize) -> Value {
        let scaled = |value: Option<i32>, scale| {
            value.map_or(Value::Float(f32::NAN), |value| Value::Scaled(Scaled(value.into(), scale)))
        };
        match channel {
            0 => Value::Float(position.x),
            1 => scaled(self.quality.altitude, 3),
            2 => Value::Float(position.z),
            3 => Value::Scaled(Scaled(self.place.parts().0, 8)),
            4 => Value::Scaled(Scaled(self.place.parts().1, 8)),
            5 => scaled(self.kilometres_per_hour(), 5),
            6 => scaled(self.course, 3),
            7 => scaled(self.quality.satellites, 0),
            _ => match self.detail {
                Detail::Nmea => scaled(self.quality.hdop, 3),
                Detail::Ubx { accuracy, .. } => scaled(accuracy, 3),
            },
        }
    }
}
