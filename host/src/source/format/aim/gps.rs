//! An AiM logger's fixes, and the receiver's clock, which is truer than the logger's.

use std::rc::Rc;

use lapgate_core::{Duration, Instant};

use super::records::bytes_at;
use crate::source::format::series::{Series, Times};

pub const RECORD_BYTES: usize = 56;
/// The samples that [`series`] makes of one fix.
pub const CHANNELS: usize = TITLES.len();
const TITLES: [(&str, &str); 7] = [
    ("GPS Latitude", "deg"),
    ("GPS Longitude", "deg"),
    ("GPS Altitude", "m"),
    ("GPS Speed", "m/s"),
    ("GPS Heading", "deg"),
    ("GPS Satellites", ""),
    ("GPS Accuracy", "m"),
];

/// The kinds of fix that have a position: 2D, 3D, and 3D with dead reckoning.
const WITH_POSITION: std::ops::RangeInclusive<u8> = 2..=4;
const WEEK_MILLIS: i64 = 7 * 86_400_000;
/// 6 January 1980, in Unix milliseconds.
const GPS_EPOCH: i64 = 315_964_800_000;
/// GPS time was this many seconds ahead of UTC from 1999, and one more from each of [`LEAPS`].
const EARLIER_LEAPS: i64 = 13;
/// In Unix seconds: 2006, 2009, July 2012, July 2015 and 2017.
const LEAPS: [i64; 5] = [1_136_073_600, 1_230_768_000, 1_341_100_800, 1_435_708_800, 1_483_228_800];

/// WGS-84, in metres.
const EQUATOR_RADIUS: f64 = 6_378_137.0;
const POLE_RADIUS: f64 = 6_356_752.314_245;

/// A median of this many fixes is rid of the logger's jitter, and still follows its drift.
const FIXES_IN_MEDIAN: usize = 63;
/// Some firmware's stamps on fixes jump by this, and those on its channels do not.
const WRAP: Duration = Duration::from_millis(1 << 16);
/// A jump within this of a whole number of wraps is one.
const WRAP_TOLERANCE: Duration = Duration::from_secs(1);
/// A fix whose clocks disagree by this much more than its neighbours' has a wrong GPS time.
const STRAY: Duration = Duration::from_secs(10);

pub struct Fix {
    logged: Instant,
    /// The receiver's time, counted from the Unix epoch.
    time: Instant,
    /// In centimetres, on axes through the Earth's centre.
    position: [i32; 3],
    velocity: [i32; 3],
    accuracy: u32,
    satellites: u8,
}

impl Fix {
    /// `None` where the receiver has no position.
    pub fn parse(record: &[u8]) -> Option<Self> {
        let record: &[u8; RECORD_BYTES] = record.first_chunk()?;
        let week = i64::from(u16::from_le_bytes(bytes_at(record, 12)?));
        if week == 0 || !WITH_POSITION.contains(&record[14]) {
            return None;
        }
        let signed = |offset| bytes_at(record, offset).map(i32::from_le_bytes);
        let vector = |offset| Some([signed(offset)?, signed(offset + 4)?, signed(offset + 8)?]);
        let time_of_week = i64::from(u32::from_le_bytes(bytes_at(record, 4)?));
        Some(Self {
            logged: Instant::from_millis(signed(0)?.into()),
            time: Instant::from_millis(GPS_EPOCH + week * WEEK_MILLIS + time_of_week),
            position: vector(16)?,
            velocity: vector(32)?,
            accuracy: u32::from_le_bytes(bytes_at(record, 28)?),
            satellites: record[51],
        })
    }

    fn lead(&self) -> i64 {
        (self.time - self.logged).micros()
    }

    /// One for each of [`TITLES`]. The latitude is by Bowring's formula.
    fn values(&self) -> [f64; CHANNELS] {
        let in_metres = |centimetres: i32| f64::from(centimetres) / 100.0;
        let [x, y, z] = self.position.map(in_metres);
        let from_axis = x.hypot(y);
        let squares = EQUATOR_RADIUS.powi(2) - POLE_RADIUS.powi(2);
        let (sin, cos) = (z * EQUATOR_RADIUS).atan2(from_axis * POLE_RADIUS).sin_cos();
        let lat = (z + squares / POLE_RADIUS * sin.powi(3)).atan2(from_axis - squares / EQUATOR_RADIUS * cos.powi(3));
        let lon = y.atan2(x);
        let (sin_lat, cos_lat) = lat.sin_cos();
        let altitude = from_axis * cos_lat + z * sin_lat - (EQUATOR_RADIUS.powi(2) - squares * sin_lat.powi(2)).sqrt();

        let [vx, vy, vz] = self.velocity.map(in_metres);
        let east = (vy * x - vx * y) / from_axis;
        let north = vz * cos_lat - sin_lat * (vx * x + vy * y) / from_axis;
        let speed = (vx * vx + vy * vy + vz * vz).sqrt();
        let heading = east.atan2(north).to_degrees().rem_euclid(360.0);
        let accuracy = f64::from(self.accuracy) / 100.0;
        [lat.to_degrees(), lon.to_degrees(), altitude, speed, heading, self.satellites.into(), accuracy]
    }
}

pub fn series(fixes: &[Fix]) -> Vec<Series> {
    let times = Times::Listed(Rc::new(fixes.iter().map(|fix| fix.time).collect()));
    let mut all = TITLES.map(|(name, unit)| Series {
        name: name.into(),
        unit: unit.into(),
        times: times.clone(),
        values: Vec::with_capacity(fixes.len()),
    });
    for fix in fixes {
        for (series, value) in all.iter_mut().zip(fix.values()) {
            series.values.push(value);
        }
    }
    all.into()
}

/// How far UTC is ahead of the logger's clock, in microseconds, at some of the logger's times.
pub struct Clock(Vec<(Instant, i64)>);

impl Clock {
    /// Puts the fixes on UTC, and drops those with a stray time. `None` without fixes.
    pub fn fitted(fixes: &mut Vec<Fix>) -> Option<Self> {
        let first = median(&fixes[..fixes.len().min(FIXES_IN_MEDIAN)])?;
        let first_lead = first.lead();
        // One count for the whole log, so that a leap second is in no lap.
        let leaps = LEAPS.iter().filter(|&&leap| first.time >= Instant::from_millis(leap * 1000)).count();
        let behind = Duration::from_secs(-EARLIER_LEAPS - leaps as i64);
        for fix in fixes.iter_mut() {
            let jump = first_lead - fix.lead();
            let whole_wraps = (jump + WRAP.micros() / 2).div_euclid(WRAP.micros()) * WRAP.micros();
            if jump > 0 && (jump - whole_wraps).abs() < WRAP_TOLERANCE.micros() {
                fix.logged = fix.logged + Duration::from_micros(-whole_wraps);
            }
            fix.time = fix.time + behind;
        }

        let mut knots: Vec<(Instant, i64)> = Vec::new();
        let mut usual_leads = Vec::new();
        for middle in fixes.chunks(FIXES_IN_MEDIAN).filter_map(median) {
            usual_leads.push(middle.lead());
            let follows = |&(logged, lead): &(Instant, i64)| {
                middle.logged > logged && middle.time > logged + Duration::from_micros(lead)
            };
            if knots.last().is_none_or(follows) {
                knots.push((middle.logged, middle.lead()));
            }
        }
        let mut usual = usual_leads.into_iter().flat_map(|lead| std::iter::repeat_n(lead, FIXES_IN_MEDIAN));
        fixes.retain(|fix| usual.next().is_some_and(|lead| (fix.lead() - lead).abs() < STRAY.micros()));
        Some(Self(knots))
    }

    /// Turns rising times of the logger's into UTC.
    pub fn convert(&self, mut times: &mut [Instant]) {
        while let Some(&first) = times.first() {
            let next = self.0.partition_point(|&(logged, _)| logged <= first);
            let (from, lead) = self.0[next.saturating_sub(1)];
            let mut drift = 0.0;
            let mut count = times.len();
            if let Some(&(to, next_lead)) = self.0.get(next) {
                count = times.partition_point(|&time| time < to);
                drift = (next_lead - lead) as f64 / (to - from).micros().max(1) as f64;
            }
            for time in times.split_off_mut(..count).unwrap_or_default() {
                let drifted = (drift * (*time - from).micros() as f64) as i64;
                *time = *time + Duration::from_micros(lead + drifted);
            }
        }
    }
}

/// The fix whose two clocks differ by the median.
fn median(fixes: &[Fix]) -> Option<&Fix> {
    let mut sorted: Vec<_> = fixes.iter().collect();
    sorted.sort_by_key(|fix| fix.lead());
    sorted.get(sorted.len() / 2).copied()
}
