//! Places on the globe or in a simulator, and the flat map on which the core sees them.

use std::fmt;
use std::ops::RangeInclusive;

use lapgate_core::Vector;
use lapgate_core::geo::{LatLon, Projection};
use serde::{Deserialize, Serialize};

/// The degrees that a track file may give as a heading, and the metres as a gate's width or a corner's length.
pub(super) const HEADINGS: RangeInclusive<f64> = -360.0..=360.0;
pub(super) const EXTENTS: RangeInclusive<f64> = 0.01..=1e5;

/// Where a car or a gate is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    /// From GPS.
    Globe(LatLon),
    /// In a simulator's world.
    Plane {
        /// Metres.
        x: f64,
        /// Metres.
        z: f64,
    },
}

impl Place {
    /// A place in degrees. `None` for NaN, off the globe and at 0,0.
    pub fn globe(lat: f64, lon: f64) -> Option<Self> {
        LatLon::from_degrees(lat, lon).map(Self::Globe)
    }

    /// A place in metres. `None` unless both are numbers.
    pub fn plane(x: f64, z: f64) -> Option<Self> {
        (x.is_finite() && z.is_finite()).then_some(Self::Plane { x, z })
    }

    /// From a track file's `lat`, `lon`, `x` and `z`.
    pub(super) fn from_keys(keys: [Option<f64>; 4]) -> Result<Self, &'static str> {
        match keys {
            [Some(lat), Some(lon), None, None] => Self::globe(lat, lon).ok_or("lat and lon are not a place in degrees"),
            [None, None, Some(x), Some(z)] => Self::plane(x, z).ok_or("x and z must be numbers"),
            _ => Err("a gate or a corner needs either lat and lon, or x and z"),
        }
    }

    pub(super) fn keys(self) -> [Option<f64>; 4] {
        match self {
            Self::Globe(place) => [Some(place.degrees().0), Some(place.degrees().1), None, None],
            Self::Plane { x, z } => [None, None, Some(x), Some(z)],
        }
    }

    /// Metres to another place of the same sort.
    pub fn distance(self, other: Self) -> Option<f32> {
        Map::around(self).position(other).map(Vector::length)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Globe(place) => write!(f, "{:.4}, {:.4}", place.degrees().0, place.degrees().1),
            Self::Plane { x, z } => write!(f, "x {x:.0}, z {z:.0}"),
        }
    }
}

/// Metres from one place, which is subtracted before the position is narrowed to `f32`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Map {
    Globe(Projection),
    Plane { x: f64, z: f64 },
}

impl Map {
    pub fn around(origin: Place) -> Self {
        match origin {
            Place::Globe(origin) => Self::Globe(Projection::new(origin)),
            Place::Plane { x, z } => Self::Plane { x, z },
        }
    }

    /// `None` for a place of the other sort.
    #[inline]
    pub fn position(&self, place: Place) -> Option<Vector> {
        match (self, place) {
            (Self::Globe(map), Place::Globe(place)) => Some(map.project(place)),
            (Self::Plane { x: x0, z: z0 }, Place::Plane { x, z }) => {
                Some(Vector::new((x - x0) as f32, (z - z0) as f32))
            }
            _ => None,
        }
    }

    /// To the millimetre.
    pub fn place(&self, position: Vector) -> Option<Place> {
        let millimetres = |origin: f64, offset: f32| ((origin + f64::from(offset)) * 1e3).round() / 1e3;
        match *self {
            Self::Globe(map) => map.unproject(position).map(Place::Globe),
            Self::Plane { x, z } => Place::plane(millimetres(x, position.x), millimetres(z, position.z)),
        }
    }
}

/// Degrees clockwise from north, to a hundredth.
pub(crate) fn heading_of(direction: Vector) -> f64 {
    (f64::from(direction.x).atan2(direction.z.into()).to_degrees().rem_euclid(360.0) * 100.0).round() / 100.0
}

/// The radians from one direction to another, which are negative in a left turn.
pub(crate) fn turn_to_the_right(from: Vector, to: Vector) -> f64 {
    from.cross(to).atan2(from.dot(to)).into()
}

/// The angle between two headings, from 0 to 180 degrees.
pub(crate) fn turn_between(a: f64, b: f64) -> f64 {
    ((a - b + 180.0).rem_euclid(360.0) - 180.0).abs()
}
