//! What receivers make of a drive.

use std::fmt::Write;

use fastrand::Rng;
use lapgate::core::Vector;
use lapgate::core::geo::{LatLon, Projection};

use super::driving::{Drive, normal};

/// A drift forgets itself in these seconds.
const DRIFT_SECONDS: f64 = 60.0;
/// The latitude and longitude of every road's first mark.
const ORIGIN: [f64; 2] = [47.0, 14.0];

/// Each error is a deviation, and for positions on each axis.
pub struct Receiver {
    pub is_simulator: bool,
    pub hertz: f64,
    /// Metres that hold for an outing, that drift, and that are new at each fix.
    pub offset: f64,
    pub drift: f64,
    pub scatter: f64,
    /// Metres a second at each fix, and the seconds by which the speed is late.
    pub speed_scatter: f64,
    pub speed_lag: f64,
    /// Seconds between a fix and its stamp.
    pub jitter: f64,
}

#[derive(Default)]
pub struct Fixes {
    pub times: Vec<f64>,
    pub positions: Vec<Vector>,
    pub speeds: Vec<f64>,
}

impl Receiver {
    pub fn observe(&self, drive: &Drive, random: &mut Rng) -> Fixes {
        let error =
            |size: f64, random: &mut Rng| Vector::new(normal(random) as f32, normal(random) as f32) * size as f32;
        let interval = 1.0 / self.hertz;
        let kept = (-interval / DRIFT_SECONDS).exp();
        let offset = error(self.offset, random);
        let mut drift = error(self.drift, random);
        let mut fixes = Fixes::default();
        for index in 0..(drive.times[drive.times.len() - 1] * self.hertz) as usize {
            let time = index as f64 * interval;
            drift = drift * kept as f32 + error(self.drift * (1.0 - kept * kept).sqrt(), random);
            // The first stamp is the zero of the recording's clock, and no stamp overtakes another.
            let most_jitter = if index == 0 { 0.0 } else { 0.45 * interval };
            fixes.times.push(time + (self.jitter * normal(random)).clamp(-most_jitter, most_jitter));
            fixes.positions.push(drive.position_at(time) + offset + drift + error(self.scatter, random));
            fixes.speeds.push(drive.speed_at(time - self.speed_lag) + self.speed_scatter * normal(random));
        }
        fixes
    }

    /// `clock` is the first fix's Unix time.
    pub fn log(&self, fixes: &Fixes, clock: f64) -> String {
        let map = Projection::new(LatLon::from_degrees(ORIGIN[0], ORIGIN[1]).unwrap());
        let mut text =
            format!("time,{},speed (m/s)\n", if self.is_simulator { "POSITIONX,POSITIONZ" } else { "lat,lon" });
        for ((time, &position), speed) in fixes.times.iter().zip(&fixes.positions).zip(&fixes.speeds) {
            let place = if self.is_simulator {
                (position.x.into(), position.z.into())
            } else {
                map.unproject(position).unwrap().degrees()
            };
            writeln!(text, "{:.4},{:.8},{:.8},{speed:.3}", clock + time, place.0, place.1).unwrap();
        }
        text
    }

    /// A track file with a start line at the first mark.
    pub fn track(&self) -> String {
        let [lat, lon] = ORIGIN;
        let place = if self.is_simulator { "x = 0\nz = 0".into() } else { format!("lat = {lat}\nlon = {lon}") };
        format!("name = \"Ring\"\n[[gates]]\n{place}\nheading = 0\nwidth = 50\n")
    }
}
