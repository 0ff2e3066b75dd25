//! NMEA 0183 bytes to samples, in integers. RMC, GGA, GNS and VTG of one moment make one fix, in any order.
//!
//! ```
//! let mut parser = lapgate_core::nmea::Parser::new();
//! let mut bytes = &b"$GNRMC,120000.50,A,4807.038,N,01131.000,E,22.4,84.4,010624,,,A*49\r\n"[..];
//! let report = parser.read(&mut bytes).unwrap();
//! assert_eq!(report.time.micros(), 1_717_243_200_500_000);
//! assert_eq!(report.place.parts(), (4_811_730_000, 1_151_666_667));
//! ```

mod assembler;
mod clock;
mod fields;
mod sentence;

use self::assembler::Assembler;
use self::sentence::Sentence;
use crate::csv::{Row, Scaled, Value};
use crate::geo::LatLon;
use crate::{Channel, Fix, Instant, Sample, Vector, ubx};

/// The channels of a receiver that sends only NMEA.
pub const CHANNELS: [Channel<'static>; 9] = [
    Channel::new("POSITIONX", "m"),
    Channel::new("POSITIONY", "m"),
    Channel::new("POSITIONZ", "m"),
    Channel::new("LATITUDE", "°"),
    Channel::new("LONGITUDE", "°"),
    Channel::new("SPEED", "km/h"),
    Channel::new("HEADING", "°"),
    Channel::new("SATELLITES", ""),
    Channel::new("HDOP", ""),
];

/// In thousandths of a degree.
pub(crate) const FULL_TURN: i32 = 360_000;
const METRES_PER_NAUTICAL_MILE: i32 = 1852;
/// The standard allows 82 bytes, but receivers with more decimals go beyond it. No field that is used lies past this.
const KEPT_BYTES: usize = 100;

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
        self.speed.map(|milliknots| milliknots as f32 * (1.852 / 3600.0))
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
            Detail::Ubx { speed: Some(millimetres), .. } => Some(millimetres.wrapping_mul(360)),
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

/// Whether a byte completed a sound sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    NeedsMore,
    Complete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Between,
    Body,
    /// After the `*`.
    FirstChecksumDigit,
    SecondChecksumDigit {
        first: u8,
    },
}

/// Finds sentences among any bytes. Each `$` starts afresh, since sentences get cut and joined.
#[derive(Clone, Debug)]
pub struct Parser {
    state: State,
    body: [u8; KEPT_BYTES],
    len: usize,
    checksum: u8,
    fixes: Assembler,
    damaged: u32,
}

impl Default for Parser {
    fn default() -> Self {
        Self::new()
    }
}

impl Parser {
    /// A parser that waits for a `$`.
    pub const fn new() -> Self {
        Self { state: State::Between, body: [0; KEPT_BYTES], len: 0, checksum: 0, fixes: Assembler::new(), damaged: 0 }
    }

    /// How many sentences were cut short or failed their checksum.
    pub fn damaged(&self) -> u32 {
        self.damaged
    }

    /// Takes bytes off the front of `bytes` up to the end of the next fix. `None` means that it needs more.
    ///
    /// A fix waits for the sentences that this receiver has lately been sending with one, and at most until the next
    /// fix begins.
    pub fn read(&mut self, bytes: &mut &[u8]) -> Option<Report> {
        let mut report = self.ready();
        while report.is_none() {
            self.take_run(bytes);
            report = self.take(*bytes.split_off_first()?);
        }
        report
    }

    /// Gives the fix that is still waiting for a sentence, if there is one. Call it at the end of the input.
    pub fn finish(&mut self) -> Option<Report> {
        self.fixes.report()
    }

    /// One sentence can both end the fix that was waiting and be a whole fix itself, which this gives.
    #[inline]
    pub(crate) fn ready(&mut self) -> Option<Report> {
        if self.state == State::Between { self.fixes.complete() } else { None }
    }

    #[inline]
    pub(crate) fn take(&mut self, byte: u8) -> Option<Report> {
        if self.take_byte(byte) == Progress::Complete { self.sentence() } else { None }
    }

    /// Drops any open sentence.
    pub(crate) fn cut(&mut self) {
        if self.state != State::Between {
            self.drop_damaged();
        }
    }

    /// Gives the date to sentences that have none.
    pub(crate) fn set_clock(&mut self, midnight: i64, now: Instant) {
        self.fixes.clock.set(midnight, now);
    }

    #[inline]
    fn take_byte(&mut self, byte: u8) -> Progress {
        if byte == b'$' {
            self.cut();
            self.state = State::Body;
            self.len = 0;
            self.checksum = 0;
            return Progress::NeedsMore;
        }
        match self.state {
            State::Between => {}
            State::Body => match byte {
                b'*' => self.state = State::FirstChecksumDigit,
                b'\r' | b'\n' => self.drop_damaged(),
                _ => {
                    self.checksum ^= byte;
                    // Spaces are left out.
                    if byte > b'*'
                        && let Some(slot) = self.body.get_mut(self.len)
                    {
                        *slot = byte;
                        self.len += 1;
                    }
                }
            },
            State::FirstChecksumDigit => match hex_digit(byte) {
                Some(first) => self.state = State::SecondChecksumDigit { first },
                None => self.drop_damaged(),
            },
            State::SecondChecksumDigit { first } => {
                if hex_digit(byte).is_some_and(|second| first << 4 | second == self.checksum) {
                    self.state = State::Between;
                    return Progress::Complete;
                }
                self.drop_damaged();
            }
        }
        Progress::NeedsMore
    }

    fn drop_damaged(&mut self) {
        self.state = State::Between;
        self.damaged = self.damaged.saturating_add(1);
    }

    /// Takes a sentence's run of digits, letters and commas: the ASCII above `*`, where no delimiter lies.
    #[inline]
    pub(crate) fn take_run(&mut self, bytes: &mut &[u8]) {
        if self.state != State::Body {
            return;
        }
        let mut run = 0;
        let mut checksum = self.checksum;
        let room = self.body.get_mut(self.len..).unwrap_or_default();
        for (slot, &byte) in room.iter_mut().zip(*bytes).take_while(|(_, byte)| byte.cast_signed() > b'*'.cast_signed())
        {
            *slot = byte;
            checksum ^= byte;
            run += 1;
        }
        self.checksum = checksum;
        self.len += run;
        *bytes = bytes.get(run..).unwrap_or_default();
    }

    fn sentence(&mut self) -> Option<Report> {
        let sentence = Sentence::parse(self.body.get(..self.len)?)?;
        self.fixes.take(sentence).or_else(|| self.fixes.complete())
    }
}

fn hex_digit(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
}
