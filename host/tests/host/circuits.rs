//! Made-up circuits, and logs of drives on them whose true lap times are known.

use std::f64::consts::TAU;
use std::fmt::Write;

use lapgate::core::Vector;
use lapgate::core::geo::{LatLon, Projection};

use crate::support::NOON;

const STEP: f64 = 0.1;
const PLACES: usize = 20_000;

pub struct Circuit {
    map: Projection,
    /// X, Z and the metres along.
    places: Vec<[f64; 3]>,
}

/// A log as it grows, in which the clock goes on from drive to drive.
pub struct Log {
    pub text: String,
    pub clock: f64,
}

impl Circuit {
    /// A loop of about 1.5 km times `scale`, with some bends that depend on the seed.
    pub fn new(seed: u64, scale: f64, latitude: f64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let waves = [2.0, 3.0, 5.0].map(|count| (count, (0.1 + 0.3 * random.f64()) / count * 1.5, TAU * random.f64()));
        let mut places: Vec<[f64; 3]> = Vec::new();
        for step in 0..=PLACES {
            let angle = TAU * step as f64 / PLACES as f64;
            let bulge: f64 = waves.iter().map(|(count, size, phase)| size * (count * angle + phase).sin()).sum();
            let [x, z] = [1.4 * angle.sin(), angle.cos()].map(|part| 180.0 * scale * (1.0 + bulge) * part);
            let along = places.last().map_or(0.0, |last| last[2] + (x - last[0]).hypot(z - last[1]));
            places.push([x, z, along]);
        }
        Self { map: Projection::new(LatLon::from_degrees(latitude, 14.0).unwrap()), places }
    }

    pub fn length(&self) -> f64 {
        self.places[PLACES][2]
    }

    /// A unit vector across the road.
    pub fn right_at(&self, laps: f64) -> Vector {
        let step = self.at(laps * self.length() + 0.5) - self.at(laps * self.length() - 0.5);
        Vector::new(step.z, -step.x) * (1.0 / step.length())
    }

    fn at(&self, metres: f64) -> Vector {
        let metres = metres.rem_euclid(self.length());
        let next = self.places.partition_point(|place| place[2] <= metres).min(PLACES);
        let [from, to] = [self.places[next - 1], self.places[next]];
        let share = (metres - from[2]) / (to[2] - from[2]);
        Vector::new((from[0] + share * (to[0] - from[0])) as f32, (from[1] + share * (to[1] - from[1])) as f32)
    }
}

impl Log {
    pub const HEAD: &str = "time,lat,lon,speed (m/s)\n";

    pub fn new() -> Self {
        Self { text: Self::HEAD.into(), clock: NOON }
    }

    /// Drives some laps at a steady speed, and gives the true time of one.
    pub fn drive(&mut self, circuit: &Circuit, laps: std::ops::Range<f64>, speed: f64) -> f64 {
        self.drive_with(circuit, laps, speed, |_| Some(Vector::ZERO))
    }

    /// `error` says how far off the receiver is after so many laps, if it has a fix.
    pub fn drive_with(
        &mut self,
        circuit: &Circuit,
        laps: std::ops::Range<f64>,
        speed: f64,
        mut error: impl FnMut(f64) -> Option<Vector>,
    ) -> f64 {
        let mut metres = laps.start * circuit.length();
        while metres < laps.end * circuit.length() {
            if let Some(error) = error(metres / circuit.length()) {
                self.row(circuit, circuit.at(metres) + error, speed);
            }
            metres += speed * STEP;
            self.clock += STEP;
        }
        circuit.length() / speed
    }

    /// Stands beside the track, with a receiver that jitters.
    pub fn park(&mut self, circuit: &Circuit, laps: f64, seconds: usize) {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..seconds * 10 {
            let jitter = Vector::new(random.f32() - 0.5, random.f32() - 0.5) * 6.0;
            self.row(circuit, circuit.at(laps * circuit.length()) + jitter, 0.0);
            self.clock += STEP;
        }
    }

    fn row(&mut self, circuit: &Circuit, position: Vector, speed: f64) {
        let (lat, lon) = circuit.map.unproject(position).unwrap().degrees();
        writeln!(self.text, "{:.2},{lat:.8},{lon:.8},{speed:.2}", self.clock).unwrap();
    }
}
