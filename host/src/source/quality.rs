//! Reads a fix's quality off the channels in which receivers give it.

use lapgate_core::{Quality, ubx};

use crate::model::Channel;
use crate::text;

/// Each list holds keys, which may also have `gps` before them.
const SATELLITES: &[&str] = &["satellites", "sats", "nsat", "sat", "numsats", "numsv", "satcount", "lockedsatellites"];
const HDOP: &[&str] = &["hdop", "dop", "coordinateprecision"];
const FIX: &[&str] = &["fix", "fixtype", "fixquality", "qual"];
/// NMEA's number for dead reckoning, which no other numbering of fixes has.
const ESTIMATED: f64 = 6.0;

pub struct QualityColumns {
    satellites: Option<usize>,
    hdop: Option<usize>,
    accuracy: Option<usize>,
    fix: Option<usize>,
    /// What each number of the fix column means, where its unit lists that: `NOFIX/2D/3D`.
    legend: Vec<Quality>,
    /// Some loggers write 0 throughout, so it means no fix only once there has been another number.
    has_had_fix: bool,
}

impl QualityColumns {
    pub fn among(channels: &[Channel]) -> Self {
        let keys: Vec<_> = channels.iter().map(|channel| text::key(channel.name())).collect();
        let find = |names: &[&str]| {
            names.iter().find_map(|name| keys.iter().position(|key| key.trim_start_matches("gps") == *name))
        };
        let fix = find(FIX);
        let meaning = |word: &str| match text::key(word).as_str() {
            "none" | "nofix" | "2d" => Quality::Poor,
            "estimated" => Quality::Estimated,
            _ => Quality::Good,
        };
        let unit = fix.map_or("", |fix| channels[fix].unit());
        let legend = if text::key(unit).contains("3d") { unit.split('/').map(meaning).collect() } else { Vec::new() };
        // Only a u-blox's counts. What phones call accuracy is too unlike it for the same limit.
        let is_ubx = |run: &[Channel]| run.iter().map(Channel::name).eq(ubx::CHANNELS.map(|channel| channel.name));
        let accuracy =
            channels.windows(ubx::CHANNELS.len()).position(is_ubx).map(|first| first + ubx::CHANNELS.len() - 1);
        Self { satellites: find(SATELLITES), hdop: find(HDOP), accuracy, fix, legend, has_had_fix: false }
    }

    #[inline]
    pub fn quality(&mut self, values: &[f64]) -> Quality {
        let value = |column: Option<usize>| column.map(|column| values[column]).filter(|value| *value >= 0.0);
        match value(self.fix).map_or(Quality::Good, |fix| self.of_fix(fix)) {
            Quality::Good => {
                Quality::of(value(self.satellites).map(|count| count as u32), value(self.hdop).map(|hdop| hdop as f32))
                    .or(value(self.accuracy).map_or(Quality::Good, |metres| Quality::of_accuracy(metres as f32)))
            }
            worse => worse,
        }
    }

    fn of_fix(&mut self, fix: f64) -> Quality {
        self.has_had_fix |= fix > 0.0;
        match self.legend.get(fix as usize) {
            _ if !self.has_had_fix => Quality::Good,
            Some(&quality) => quality,
            None if fix == 0.0 => Quality::Poor,
            None if fix == ESTIMATED => Quality::Estimated,
            None => Quality::Good,
        }
    }
}
