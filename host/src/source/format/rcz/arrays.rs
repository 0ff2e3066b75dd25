//! RaceChrono's bare arrays of samples, and what their names say of them.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use lapgate_core::Instant;

use super::{PER_DEGREE, instant};
use crate::error::Result;
use crate::source::format::series::{Series, Times, check_samples};

const GPS: u32 = 1;
const ACCELEROMETER: u32 = 2;
const GYROSCOPE: u32 = 3;
/// OBD-II and CAN.
const VEHICLE: [u32; 3] = [4, 5, 12];

const TIMES: u32 = 1;
const DISTANCE: u32 = 2;
const POSITION: u32 = 3;
/// An id's low bits give the quantity, and the rest a position such as a wheel.
const QUANTITY_BITS: u32 = 15;

/// Arrays that share this share their times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    kind: u32,
    device: u32,
    number: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    I32,
    I64,
    F64,
}

pub struct Array {
    group: Group,
    id: u32,
    encoding: Encoding,
    bytes: Vec<u8>,
}

impl Array {
    /// For a member named `channel_KIND_DEVICE_GROUP_ID_TYPE`, or `channel2_` and the same.
    pub fn named(name: &str, bytes: Vec<u8>) -> Option<Self> {
        let numbers = name.strip_prefix("channel_").or(name.strip_prefix("channel2_"))?;
        let numbers: Vec<u32> = numbers.split('_').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [kind, device, number, id, encoding] = numbers.try_into().ok()?;
        let encoding = match encoding {
            0 => Encoding::I32,
            1 => Encoding::I64,
            3 => Encoding::F64,
            _ => return None,
        };
        Some(Self { group: Group { kind, device, number }, id, encoding, bytes })
    }

    fn is_position(&self) -> bool {
        self.group.kind == GPS && self.id == POSITION
    }

    fn len(&self) -> usize {
        self.bytes.len() / if self.encoding == Encoding::I32 || self.is_position() { 4 } else { 8 }
    }

    /// The largest integer stands for a missing value.
    fn numbers(&self) -> Vec<f64> {
        let short = |bytes: &[u8; 4]| Some(i32::from_le_bytes(*bytes)).filter(|&raw| raw != i32::MAX).map(f64::from);
        let long = |bytes: &[u8; 8]| Some(i64::from_le_bytes(*bytes)).filter(|&raw| raw != i64::MAX);
        let eights = self.bytes.as_chunks().0.iter();
        match self.encoding {
            Encoding::F64 if !self.is_position() => eights.map(|bytes| f64::from_le_bytes(*bytes)).collect(),
            Encoding::I64 if !self.is_position() => {
                eights.map(|bytes| long(bytes).map_or(f64::NAN, |raw| raw as f64)).collect()
            }
            _ => self.bytes.as_chunks().0.iter().map(|bytes| short(bytes).unwrap_or(f64::NAN)).collect(),
        }
    }

    /// The name, unit and values of each channel in it.
    fn channels(&self) -> Vec<(String, &'static str, Vec<f64>)> {
        let mut numbers = self.numbers();
        if self.is_position() {
            let pairs = numbers.as_chunks::<2>().0;
            let degrees = |axis: usize| pairs.iter().map(|pair| pair[axis] / PER_DEGREE).collect();
            return vec![("GPS Latitude".into(), "deg", degrees(0)), ("GPS Longitude".into(), "deg", degrees(1))];
        }
        let quantity = self.id % (1 << QUANTITY_BITS);
        let Some((name, unit, steps)) = meaning(self.group.kind, quantity) else {
            return vec![(format!("Channel {} {}", self.group.kind, self.id), "", numbers)];
        };
        if self.encoding != Encoding::F64 {
            numbers.iter_mut().for_each(|number| *number /= steps);
        }
        let name = if quantity == self.id { name.into() } else { format!("{name} {}", self.id >> QUANTITY_BITS) };
        vec![(name, unit, numbers)]
    }
}

/// A quantity's name and unit, and the steps of an integer in that unit.
fn meaning(kind: u32, quantity: u32) -> Option<(&'static str, &'static str, f64)> {
    Some(match (kind, quantity) {
        (GPS, DISTANCE) => ("GPS Distance", "m", 1e3),
        (GPS, 4) => ("GPS Speed", "m/s", 1e3),
        (GPS, 5) => ("GPS Altitude", "m", 1e3),
        (GPS, 6) => ("GPS Bearing", "deg", 1e3),
        (GPS, 30002) => ("GPS Satellites", "", 1.0),
        (GPS, 30003) => ("GPS Fix type", "", 1.0),
        (GPS, 30007) => ("GPS Accuracy", "m", 1e3),
        (ACCELEROMETER, 9) => ("X acceleration", "m/s²", 1e3),
        (ACCELEROMETER, 10) => ("Y acceleration", "m/s²", 1e3),
        (ACCELEROMETER, 11) => ("Z acceleration", "m/s²", 1e3),
        (GYROSCOPE, 12) => ("X rate of rotation", "deg/s", 1e3),
        (GYROSCOPE, 13) => ("Y rate of rotation", "deg/s", 1e3),
        (GYROSCOPE, 14) => ("Z rate of rotation", "deg/s", 1e3),
        _ if !VEHICLE.contains(&kind) => return None,
        (_, 4) => ("Vehicle speed", "m/s", 1e3),
        (_, 1002) => ("Brake position", "%", 1.0),
        (_, 10024) => ("RPM", "rpm", 1.0),
        (_, 10025) => ("Throttle position", "%", 1.0),
        (_, 10026) => ("Coolant temperature", "°C", 1.0),
        (_, 10031) => ("Air temperature", "°C", 1.0),
        (_, 10058) => ("Fuel level", "%", 1.0),
        (_, 10066) => ("Oil temperature", "°C", 1.0),
        (_, 10071) => ("Accelerator position", "%", 1.0),
        _ => return None,
    })
}

/// A session's channels, which go on through each time that it was resumed.
#[derive(Default)]
pub struct Channels {
    series: Vec<(String, &'static str, Vec<Instant>, Vec<f64>)>,
    /// By name, and by how many before it in its part had that name.
    places: HashMap<(String, usize), usize>,
    samples: usize,
}

impl Channels {
    /// Takes one part's arrays. The primary receiver's come first, and so are the ones that time the laps.
    pub fn extend(&mut self, mut arrays: Vec<Array>, primary_gps: Option<u32>) -> Result<()> {
        self.samples += arrays.iter().map(Array::len).sum::<usize>();
        check_samples(self.samples)?;
        arrays.sort_by_key(|array| (array.group.kind, Some(array.group.device) != primary_gps, array.group, array.id));
        let stamps = arrays.iter().filter(|array| array.id == TIMES);
        let times: BTreeMap<_, _> = stamps.map(|array| (array.group, array.numbers())).collect();

        let mut repeats = HashMap::new();
        for array in arrays {
            // Every sensor's group repeats the receiver's distance.
            let is_channel = array.id != TIMES && (array.id != DISTANCE || array.group.kind == GPS);
            let Some(times) = times.get(&array.group) else { continue };
            if !is_channel {
                continue;
            }
            for (name, unit, values) in array.channels() {
                let repeat = *repeats.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
                let place = *self.places.entry((name.clone(), repeat)).or_insert(self.series.len());
                if place == self.series.len() {
                    self.series.push((name, unit, Vec::new(), Vec::new()));
                }
                let (_, _, all_times, all_values) = &mut self.series[place];
                for (time, value) in times.iter().zip(values) {
                    let Some(time) = instant(*time as i64) else { continue };
                    all_times.push(time);
                    all_values.push(value);
                }
            }
        }
        Ok(())
    }

    pub fn into_series(self) -> Vec<Series> {
        let series = |(name, unit, times, values): (_, &str, _, _)| Series {
            name,
            unit: unit.into(),
            times: Times::Listed(Rc::new(times)),
            values,
        };
        self.series.into_iter().map(series).collect()
    }
}
