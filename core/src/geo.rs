//! Latitude and longitude as integers, and their projection to metres.

use heapless::{String, Vec};
use serde::{Deserialize, Serialize};

use crate::{Duration, Gate, Kind, Track, Vector, track};

/// Coordinates count in this many parts of a degree, each about a millimetre.
pub const PER_DEGREE: i64 = 100_000_000;

/// A place on WGS-84, in [`PER_DEGREE`]ths of a degree north and east.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LatLon {
    lat: i64,
    lon: i64,
}

impl LatLon {
    /// `None` off the globe, and at 0,0, which receivers report before they have a fix.
    pub fn new(lat: i64, lon: i64) -> Option<Self> {
        let within = |angle: i64, degrees: i64| (-degrees * PER_DEGREE..=degrees * PER_DEGREE).contains(&angle);
        let is_on_globe = within(lat, 90) && within(lon, 180);
        let is_unset = lat == 0 && lon == 0;
        if is_on_globe && !is_unset { Some(Self { lat, lon }) } else { None }
    }

    /// The same from degrees.
    pub fn from_degrees(lat: f64, lon: f64) -> Option<Self> {
        let parts = |degrees: f64| (degrees * PER_DEGREE as f64 + 0.5_f64.copysign(degrees)) as i64;
        if lat.is_nan() || lon.is_nan() { None } else { Self::new(parts(lat), parts(lon)) }
    }

    /// Latitude and longitude in [`PER_DEGREE`]ths.
    pub fn parts(self) -> (i64, i64) {
        (self.lat, self.lon)
    }

    /// Latitude and longitude in degrees.
    pub fn degrees(self) -> (f64, f64) {
        (self.lat as f64 / PER_DEGREE as f64, self.lon as f64 / PER_DEGREE as f64)
    }
}

/// A flat map around one place: X east and Z north, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    origin: LatLon,
    /// Metres for each part of a degree.
    scale: Vector,
}

impl Projection {
    /// The map whose origin is this place.
    pub fn new(origin: LatLon) -> Self {
        /// Metres for each part of a degree along the equator.
        const EQUATOR: f32 = (6_378_137.0 * core::f64::consts::PI / 180.0 / PER_DEGREE as f64) as f32;
        const ECCENTRICITY_SQUARED: f32 = 0.006_694_38;
        let Vector { x: sin, z: cos } = Vector::towards(origin.lat as f32 / PER_DEGREE as f32);
        // The first terms of the series for the ellipsoid's two radii of curvature.
        let flattening = ECCENTRICITY_SQUARED * sin * sin;
        let east = EQUATOR * cos * (1.0 + flattening * (0.5 + 0.375 * flattening));
        let north = EQUATOR * (1.0 - ECCENTRICITY_SQUARED) * (1.0 + flattening * (1.5 + 1.875 * flattening));
        Self { origin, scale: Vector::new(east, north) }
    }

    /// A place in metres. The origin is subtracted in integers, so no precision goes to the size of the globe.
    pub fn project(&self, place: LatLon) -> Vector {
        let east = short_way_round(place.lon - self.origin.lon);
        Vector::new(to_float(east) * self.scale.x, to_float(place.lat - self.origin.lat) * self.scale.z)
    }

    /// The place at a position on the map.
    pub fn unproject(&self, position: Vector) -> Option<LatLon> {
        let parts = |metres: f32, scale: f32| i64::from((metres / scale + 0.5_f32.copysign(metres)) as i32);
        let lon = short_way_round(self.origin.lon + parts(position.x, self.scale.x));
        LatLon::new(self.origin.lat + parts(position.z, self.scale.z), lon)
    }
}

/// Up to 21 degrees fit 32 bits, which a chip converts in one instruction, where 64 take it forty.
fn to_float(parts: i64) -> f32 {
    #[cold]
    #[inline(never)]
    fn far(parts: i64) -> f32 {
        parts as f32
    }
    i32::try_from(parts).map_or_else(|_| far(parts), |parts| parts as f32)
}

fn short_way_round(longitude: i64) -> i64 {
    const HALF_TURN: i64 = 180 * PER_DEGREE;
    if longitude.abs() > HALF_TURN { longitude - 2 * HALF_TURN * longitude.signum() } else { longitude }
}

/// A gate as integers. In JSON it is `[lat, lon, heading, width]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CourseGate(
    /// Latitude in [`PER_DEGREE`]ths of a degree.
    pub i64,
    /// Longitude, likewise.
    pub i64,
    /// Heading in thousandths of a degree.
    pub i64,
    /// Width in millimetres.
    pub i64,
);

/// The most bytes of a track's name that a [`Course`] holds.
pub const NAME_CAPACITY: usize = 48;

/// A GPS track of up to `GATES` gates as plain integers: the form that a logger loads and names in its stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Course<const GATES: usize> {
    /// The track's name.
    pub name: String<NAME_CAPACITY>,
    /// Circuit or stage.
    pub kind: Kind,
    /// The shortest valid lap.
    pub min_lap: Duration,
    /// The length in millimetres, or 0.
    pub length: i64,
    /// The start line first.
    pub gates: Vec<CourseGate, GATES>,
}

impl<const GATES: usize> Course<GATES> {
    /// No track: a logger still logs.
    pub const NONE: Self = Self {
        name: String::new(),
        kind: Kind::Circuit,
        min_lap: track::DEFAULT_MIN_LAP,
        length: 0,
        gates: Vec::new(),
    };

    /// The map around the first gate, if there is one.
    pub fn projection(&self) -> Option<Projection> {
        self.gates.first().and_then(|gate| LatLon::new(gate.0, gate.1)).map(Projection::new)
    }

    /// The track on that map. A gate that is nowhere on the globe is left to signals.
    pub fn track<const N: usize>(&self) -> Result<Track<N>, track::Error> {
        let map = self.projection();
        let gates = self.gates.iter().map(|&CourseGate(lat, lon, heading, width)| match (map, LatLon::new(lat, lon)) {
            (Some(map), Some(place)) => Gate::new(map.project(place), heading as f32 * 1e-3, width as f32 * 1e-3),
            _ => Gate::SIGNALLED,
        });
        Ok(Track::new(self.kind, gates)?.with_min_lap(self.min_lap).with_length(self.length as f32 * 1e-3))
    }
}
