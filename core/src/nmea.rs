//! NMEA 0183 bytes to samples, in integers. RMC carries the fix, and the latest GGA adds height and quality.
//!
//! ```
//! let mut parser = lapgate_core::nmea::Parser::new();
//! let mut bytes = &b"$GNRMC,120000.50,A,4807.038,N,01131.000,E,22.4,84.4,010624,,,A*49\r\n"[..];
//! let report = parser.read(&mut bytes).unwrap();
//! assert_eq!(report.time.micros(), 1_717_243_200_500_000);
//! assert_eq!(report.place.parts(), (4_811_730_000, 1_151_666_667));
//! ```

use crate::csv::{Scaled, Value};
use crate::decimal::power_of_ten;
use crate::geo::{LatLon, PER_DEGREE};
use crate::{Channel, Fix, Instant, Sample, Vector};

/// The channels of [`Report::values`].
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

const DAY: i64 = 86_400_000_000;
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
    /// From the latest GGA.
    pub quality: Quality,
}

/// What GGA adds.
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
        Sample { speed: self.metres_per_second(), ..Sample::at(self.time).with_fix(fix) }
    }

    /// The values of [`CHANNELS`], given the projected place.
    pub fn values(&self, position: Vector) -> impl Iterator<Item = Value> {
        let scaled = |value: Option<i32>, scale| {
            value.map_or(Value::Float(f32::NAN), |value| Value::Scaled(Scaled(value.into(), scale)))
        };
        // Each is made when its cell is, so that none lies on the stack while the sample is timed.
        (0..CHANNELS.len()).map(move |channel| match channel {
            0 => Value::Float(position.x),
            1 => scaled(self.quality.altitude, 3),
            2 => Value::Float(position.z),
            3 => Value::Scaled(Scaled(self.place.parts().0, 8)),
            4 => Value::Scaled(Scaled(self.place.parts().1, 8)),
            5 => scaled(self.speed.map(|milliknots| milliknots.wrapping_mul(1852).wrapping_add(5) / 10), 5),
            6 => scaled(self.course, 3),
            7 => scaled(self.quality.satellites, 0),
            _ => scaled(self.quality.hdop, 3),
        })
    }
}

#[derive(Clone, Copy, Debug)]
enum State {
    Between,
    Body,
    Checksum(Option<u8>),
}

/// Finds sentences among any bytes. Each `$` starts afresh, since sentences get cut and joined.
#[derive(Clone, Debug)]
pub struct Parser {
    state: State,
    body: [u8; KEPT_BYTES],
    len: usize,
    checksum: u8,
    quality: Quality,
    last_time: i64,
    midnight: i64,
    /// The date that `midnight` stands for, which saves working it out for each fix.
    date: [u8; 6],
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
        Self {
            state: State::Between,
            body: [0; KEPT_BYTES],
            len: 0,
            checksum: 0,
            quality: Quality { altitude: None, satellites: None, hdop: None },
            last_time: 0,
            midnight: 0,
            date: [0; 6],
            damaged: 0,
        }
    }

    /// How many sentences were cut short or failed their checksum.
    pub fn damaged(&self) -> u32 {
        self.damaged
    }

    /// Takes bytes off the front of `bytes` up to the end of the next fix. `None` means that it needs more.
    pub fn read(&mut self, bytes: &mut &[u8]) -> Option<Report> {
        loop {
            if let State::Body = self.state {
                self.take_body(bytes);
            }
            let byte = *bytes.split_off_first()?;
            let digit = || char::from(byte).to_digit(16).map(|digit| digit as u8);
            let (state, sound) = match (self.state, byte) {
                (state, b'$') => {
                    (self.len, self.checksum) = (0, 0);
                    (State::Body, matches!(state, State::Between))
                }
                (State::Between, _) => continue,
                (State::Body, b'*') => (State::Checksum(None), true),
                (State::Body, b'\r' | b'\n') => (State::Between, false),
                (State::Body, _) => {
                    // A space, or a byte beyond those that are kept.
                    self.checksum ^= byte;
                    (State::Body, true)
                }
                (State::Checksum(None), _) if digit().is_some() => (State::Checksum(digit()), true),
                (State::Checksum(Some(high)), _) if digit() == Some(self.checksum ^ high << 4) => {
                    self.state = State::Between;
                    match self.sentence() {
                        Some(report) => return Some(report),
                        None => continue,
                    }
                }
                (State::Checksum(_), _) => (State::Between, false),
            };
            self.state = state;
            self.damaged = self.damaged.saturating_add((!sound).into());
        }
    }

    /// Takes the run of digits, letters and commas, all of which lie above `*` as no delimiter does.
    #[inline]
    fn take_body(&mut self, bytes: &mut &[u8]) {
        let (mut run, mut checksum) = (0, self.checksum);
        let room = self.body.get_mut(self.len..).unwrap_or_default();
        for (slot, &byte) in room.iter_mut().zip(*bytes).take_while(|(_, byte)| **byte > b'*') {
            (*slot, checksum, run) = (byte, checksum ^ byte, run + 1);
        }
        (self.checksum, self.len, *bytes) = (checksum, self.len + run, &bytes[run..]);
    }

    fn sentence(&mut self) -> Option<Report> {
        let mut fields = Fields(self.body.get(..self.len)?);
        match fields.next() {
            // A leading P is a maker's own sentence, such as Garmin's PGRMC.
            [b'P', ..] => None,
            [_, _, b'R', b'M', b'C'] => {
                let time_of_day = fields.time_of_day();
                let is_fix = fields.next() == b"A";
                let (lat, lon) = (fields.angle(b'N', b'S'), fields.angle(b'E', b'W'));
                let speed = fields.thousandths().filter(|speed| (0..1_000_000).contains(speed));
                let course = fields.thousandths().filter(|course| (-360_000..=360_000).contains(course));
                let course = course.map(|course| if course < 0 { course + 360_000 } else { course });
                let date = fields.next().try_into().ok();
                // Before its first fix a receiver's date is anything, so such sentences must not move the clock.
                let place = LatLon::new(lat?, lon?).filter(|_| is_fix)?;
                let time = self.clock(time_of_day?, date);
                Some(Report { time, place, speed, course, quality: self.quality })
            }
            [_, _, b'G', b'G', b'A'] => {
                for _time_place_and_kind in 0..6 {
                    fields.next();
                }
                let satellites = fields.thousandths().map(|count| count / 1000);
                self.quality = Quality { satellites, hdop: fields.thousandths(), altitude: fields.thousandths() };
                None
            }
            _ => None,
        }
    }

    fn clock(&mut self, time_of_day: i64, date: Option<[u8; 6]>) -> Instant {
        if let Some(date) = date.filter(|date| *date != self.date)
            && let Some(days) = days_since_1970(date)
        {
            (self.date, self.midnight) = (date, i64::from(days) * DAY);
        } else if self.midnight + time_of_day < self.last_time - DAY / 2 && date != Some(self.date) {
            (self.date, self.midnight) = ([0; 6], self.midnight + DAY);
        }
        self.last_time = self.midnight + time_of_day;
        Instant::from_micros(self.last_time)
    }
}

/// The rest of a sentence.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn next(&mut self) -> &'a [u8] {
        let len = self.0.iter().position(|&byte| byte == b',').unwrap_or(self.0.len());
        let (field, rest) = self.0.split_at(len);
        self.0 = rest.get(1..).unwrap_or_default();
        field
    }

    /// An unsigned number of up to six digits, and its first nine decimals.
    fn decimal(&mut self) -> Option<(u32, u32)> {
        let (whole, whole_digits) = digits(self.0);
        let (mut rest, mut fraction, mut places) = (&self.0[whole_digits..], 0, 0);
        if let [b'.', decimals @ ..] = rest {
            (fraction, places) = digits(&decimals[..decimals.len().min(9)]);
            rest = &decimals[places..];
        }
        self.0 = rest;
        let is_number = self.next().iter().all(u8::is_ascii_digit) && whole_digits <= 6 && whole_digits + places > 0;
        is_number.then(|| (whole, fraction * power_of_ten(9 - places as u8)))
    }

    fn thousandths(&mut self) -> Option<i32> {
        let negative = self.0.first() == Some(&b'-');
        self.0 = self.0.get(negative.into()..).unwrap_or_default();
        let (whole, billionths) = self.decimal()?;
        let size = (whole * 1000 + (billionths + 500_000) / 1_000_000) as i32;
        Some(if negative { -size } else { size })
    }

    /// `hhmmss.sss` in microseconds.
    fn time_of_day(&mut self) -> Option<i64> {
        let (clock, billionths) = self.decimal()?;
        let (hours, minutes, seconds) = (clock / 10_000, clock / 100 % 100, clock % 100);
        let micros = i64::from((hours * 60 + minutes) * 60 + seconds) * 1_000_000 + i64::from(billionths / 1000);
        (hours < 24 && minutes < 60 && seconds <= 60).then_some(micros)
    }

    /// `dddmm.mmmm` and its hemisphere.
    fn angle(&mut self, positive: u8, negative: u8) -> Option<i64> {
        let (number, hemisphere) = (self.decimal(), self.next());
        let (whole, billionths) = number.filter(|(whole, _)| whole % 100 < 60)?;
        // Minutes become degrees by 1/60. In hundred-millionths over three they still fit 32 bits.
        let parts = ((whole % 100) * 50_000_000 + (billionths + 300) / 20) / 30;
        let size = i64::from(whole / 100) * PER_DEGREE + i64::from(parts);
        [(positive, size), (negative, -size)].into_iter().find(|(letter, _)| hemisphere == [*letter]).map(|(_, a)| a)
    }
}

/// The value and the length of the digits at the front of a text.
#[inline(always)]
fn digits(text: &[u8]) -> (u32, usize) {
    let digits = text.iter().map(|byte| u32::from(*byte).wrapping_sub(b'0'.into())).take_while(|&digit| digit < 10);
    digits.fold((0, 0), |(value, count), digit| (u32::wrapping_mul(value, 10).wrapping_add(digit), count + 1))
}

/// Reads `ddmmyy`, for the years 1980 to 2079.
fn days_since_1970(date: [u8; 6]) -> Option<u32> {
    let (date, _) = Fields(&date).decimal()?;
    let (day, month, year) = (date / 10_000, date / 100 % 100, date % 100);
    if !(1..=31).contains(&day) || !(1..=12).contains(&month) {
        return None;
    }
    // Counting from March 1968 puts each leap day at the end of its year.
    let years = if year < 80 { year + 32 } else { year - 68 } - u32::from(month < 3);
    Some(years * 1461 / 4 + (153 * ((month + 9) % 12) + 2) / 5 + day - 672)
}
