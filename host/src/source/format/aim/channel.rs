//! An AiM channel: its description, and its samples as numbers.

use half::f16;
use lapgate_core::{Duration, Instant};

use super::records::{bytes_at, label};

/// The unit byte of millivolts that are shown as volts.
const VOLTS: u8 = 0x95;
/// Samples have no sum, so damage may put some in the future. This far ahead of those around them, they are dropped.
const STRAY: Duration = Duration::from_secs(10);
/// One damaged record holds no more samples than this.
const MOST_STRAYS: usize = 256;

#[derive(Default)]
pub struct Channel {
    pub name: String,
    pub unit: &'static str,
    pub times: Vec<Instant>,
    pub values: Vec<f64>,
    encoding: u8,
    /// The bytes of a value, and 0 for a channel that is not described.
    pub size: usize,
    pub period: Duration,
    is_in_volts: bool,
}

impl Channel {
    /// Takes a `CHS` record, which may rename a channel that has samples.
    pub fn describe(&mut self, payload: &[u8]) -> Option<()> {
        self.size = usize::from(*payload.get(72)?);
        self.name = label(&payload[32..56]);
        self.unit = unit(payload[12]);
        self.is_in_volts = payload[12] == VOLTS;
        self.encoding = payload[20];
        self.period = Duration::from_micros(u32::from_le_bytes(bytes_at(payload, 64)?).into());
        Some(())
    }

    #[inline]
    pub fn push(&mut self, time: Instant, bytes: &[u8]) {
        let Some(value) = decode(self.encoding, bytes) else { return };
        if self.times.last().is_some_and(|&last| time <= last) && !self.drop_strays(time) {
            return;
        }
        self.times.push(time);
        self.values.push(if self.is_in_volts { value / 1000.0 } else { value });
    }

    /// Says whether the last samples lay far ahead both of this time and of those before them.
    fn drop_strays(&mut self, time: Instant) -> bool {
        let sound = self.times.partition_point(|&earlier| earlier < time);
        let follows_on = self.times[..sound].last().is_some_and(|&last| time - last < STRAY);
        let are_stray = follows_on && self.times[sound] - time > STRAY && self.times.len() - sound <= MOST_STRAYS;
        if are_stray {
            self.times.truncate(sound);
            self.values.truncate(sound);
        }
        are_stray
    }
}

#[inline]
fn decode(encoding: u8, bytes: &[u8]) -> Option<f64> {
    Some(match encoding {
        20 => f16::from_le_bytes(*bytes.first_chunk()?).to_f64_const(),
        6 => f32::from_le_bytes(*bytes.first_chunk()?).into(),
        1 | 15 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
        4 | 11 => i16::from_le_bytes(*bytes.first_chunk()?).into(),
        13 => (*bytes.first()?).into(),
        0 | 3 | 12 | 24 => i32::from_le_bytes(*bytes.first_chunk()?).into(),
        _ => return None,
    })
}

fn unit(code: u8) -> &'static str {
    match code & 0x7F {
        _ if code == VOLTS => "V",
        1 | 33 => "%",
        3 => "g",
        4 => "deg",
        5 => "deg/s",
        12 => "mm",
        14 => "bar",
        15 => "rpm",
        16 | 20 => "km/h",
        17 => "°C",
        18 => "ms",
        19 => "Nm",
        21 => "mV",
        22 => "l",
        27 => "A",
        30 => "lambda",
        31 => "gear",
        _ => "",
    }
}
