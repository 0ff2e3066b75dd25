//! The one rule for "the same track": the same road in the same direction, judged by the shapes of two laps.

use lapgate_core::Vector;

use super::place::Map;
use super::shape::Shape;
use super::smooth::Ends;
use super::{Corner, Place, Polyline};

/// Layouts that share most of their road still differ in length by more than this share.
const SAME_LENGTH: f64 = 0.03;
/// Points lie this many metres apart, which a receiver's jitter does not reach.
const SPACING: f32 = 5.0;
/// A lap is held against the other at this many places.
const STATIONS: usize = 200;
/// Two receivers on two days lie no further apart than this many metres.
const MOST_OFFSET: f32 = 25.0;
/// Once that offset is taken out, two lines on one road lie within these metres of each other.
const ROAD_WIDTH: f32 = 15.0;
/// This share of a lap may stray further, as under a bridge.
const MOST_STRAYS: f32 = 0.04;

/// Whether two lengths could be those of one track.
pub fn is_same_length(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() <= SAME_LENGTH
}

/// The way that one lap went.
#[derive(Clone, Debug, Default)]
pub struct Road {
    map: Option<Map>,
    line: Polyline,
}

impl Road {
    pub fn push(&mut self, place: Place) {
        if let Some(position) = self.map.get_or_insert_with(|| Map::around(place)).position(place) {
            self.line.push(position, SPACING);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.line.points().is_empty()
    }

    pub fn corners(&self) -> Vec<Corner> {
        let shape = Shape::of(&self.line, Ends::Open);
        shape.zip(self.map).map(|(shape, map)| Corner::all_of(&shape, &map)).unwrap_or_default()
    }

    /// Where a lap begins on the road does not matter.
    pub fn is_same(&self, other: &Self) -> bool {
        self.runs_along(other) && other.runs_along(self)
    }

    fn runs_along(&self, other: &Self) -> bool {
        let Some(stations) = self.stations_on(other) else { return false };
        let gaps = |offset: Vector| {
            let gap = |&(position, direction): &(Vector, Vector)| {
                let same_way = |step: Vector| step.dot(direction) > 0.0;
                Some(other.line.nearest_where(position + offset, same_way)?.position - (position + offset))
            };
            stations.iter().filter_map(gap).collect::<Vec<_>>()
        };

        // A gap shows only the part of the offset that lies across the road, which on average is half.
        let near: Vec<_> = gaps(Vector::ZERO).into_iter().filter(|gap| gap.length() < MOST_OFFSET).collect();
        let offset = near.iter().fold(Vector::ZERO, |sum, &gap| sum + gap) * (2.0 / near.len().max(1) as f32);
        let on_road = gaps(offset).iter().filter(|gap| gap.length() < ROAD_WIDTH).count();
        on_road as f32 >= (1.0 - MOST_STRAYS) * STATIONS as f32
    }

    /// Evenly spaced positions and directions, on the other's map.
    fn stations_on(&self, other: &Self) -> Option<Vec<(Vector, Vector)>> {
        let station = |index: usize| {
            let station = self.line.at(self.line.length() * (index as f32 + 0.5) / STATIONS as f32)?;
            Some((other.map?.position(self.map?.place(station.position)?)?, station.direction))
        };
        (0..STATIONS).map(station).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    /// An oval from some share of the way round, moved east, with its northern end `bulge` metres further out.
    fn oval(from: f64, way: f64, east: f64, bulge: f64) -> Road {
        let mut road = Road::default();
        for step in 0..1000 {
            let (sin, cos) = (TAU * (from + way * f64::from(step) / 1000.0)).sin_cos();
            road.push(Place::Plane { x: east + 100.0 * cos, z: 300.0 * sin + bulge * sin.max(0.0).powi(8) });
        }
        road
    }

    #[test]
    fn another_start_or_an_offset_is_the_same_road_but_another_direction_or_layout_is_not() {
        let road = oval(0.0, 1.0, 0.0, 0.0);
        assert!(road.is_same(&oval(0.4, 1.0, 0.0, 0.0)));
        assert!(road.is_same(&oval(0.7, 1.0, 12.0, 0.0)));
        assert!(!road.is_same(&oval(0.0, -1.0, 0.0, 0.0)));
        assert!(!road.is_same(&oval(0.0, 1.0, 0.0, 60.0)));
        assert!(!road.is_same(&oval(0.0, 0.5, 0.0, 0.0)));
        assert!(!road.is_same(&oval(0.0, 1.0, 5000.0, 0.0)));
    }
}
