//! How a line bends: where it is straightest, and where its corners are.

use std::f64::consts::{PI, TAU};

use lapgate_core::Vector;

use super::Polyline;
use super::polyline::Station;
use super::smooth::{Ends, gaussian, mean};

/// Stations lie this many metres apart, or further on a track so long that there would be too many.
const LEAST_SPACING: f32 = 2.0;
const MOST_STATIONS: f32 = 4000.0;
/// Bends shorter than these metres are a receiver's noise.
const NOISE_METRES: f64 = 10.0;
/// The curvature is smoothed over this share of the track's typical radius, which suits karts and cars alike.
const SHARE_OF_RADIUS: f64 = 0.3;
/// A straight is judged over this share of the lap.
const SHARE_OF_LAP: f64 = 1.0 / 15.0;
/// The direction is taken from this many stations before a place to as many after it.
const DIRECTION_STATIONS: usize = 3;

/// A line at evenly spaced stations.
pub struct Shape {
    pub stations: Vec<Station>,
    /// The curvature at each, to the right, in units of the track's mean curvature.
    pub bends: Vec<f64>,
    /// The radians from one station to the next, at a bend of 1.
    turn: f64,
    ends: Ends,
}

impl Shape {
    pub fn of(line: &Polyline, ends: Ends) -> Option<Self> {
        let stations = stations(line)?;
        let spacing = f64::from(line.length()) / stations.len() as f64;
        let heading = |station: &Station| f64::from(station.direction.x).atan2(station.direction.z.into());
        let curvature = |index: usize| {
            let next = stations.get(index + 1).or((ends == Ends::Joined).then_some(&stations[0]));
            let turn = next.map_or(0.0, |next| heading(next) - heading(&stations[index]));
            ((turn + PI).rem_euclid(TAU) - PI) / spacing
        };
        let raw: Vec<_> = (0..stations.len()).map(curvature).collect();

        let sizes: Vec<_> = gaussian(&raw, NOISE_METRES / spacing, ends).into_iter().map(f64::abs).collect();
        let radius = (1.0 / mean(&sizes)).min(line.length().into());
        let smoothed = gaussian(&raw, SHARE_OF_RADIUS * radius / spacing, ends);
        Some(Self {
            stations,
            bends: smoothed.into_iter().map(|curvature| curvature * radius).collect(),
            turn: spacing / radius,
            ends,
        })
    }

    /// The direction of the road at a station, which one step of a noisy line does not show.
    pub fn direction(&self, index: usize) -> Vector {
        let count = self.stations.len();
        let reach = DIRECTION_STATIONS.min(count / 4);
        let [from, to] = match self.ends {
            Ends::Joined => [(index + count - reach) % count, (index + reach) % count],
            Ends::Open => [index.saturating_sub(reach), (index + reach).min(count - 1)],
        };
        let chord = self.stations[to].position - self.stations[from].position;
        if chord.length() > 0.0 { chord * (1.0 / chord.length()) } else { self.stations[index].direction }
    }

    /// Each run that bends one way and turns far enough, as stations.
    pub fn corners(&self) -> Vec<std::ops::Range<usize>> {
        const LEAST_BEND: f64 = 0.5;
        const LEAST_DEGREES: f64 = 30.0;
        let side = |bend: &f64| i8::from(*bend > LEAST_BEND) - i8::from(*bend < -LEAST_BEND);
        let mut corners = Vec::new();
        let mut start = 0;
        for run in self.bends.chunk_by(|a, b| side(a) == side(b)) {
            if side(&run[0]) != 0 && (self.turn * run.iter().sum::<f64>()).to_degrees().abs() > LEAST_DEGREES {
                corners.push(start..start + run.len());
            }
            start += run.len();
        }
        corners
    }

    /// How winding the road is around each station. It is least in the middle of the longest straight.
    pub fn winding(&self) -> Vec<f64> {
        let sizes: Vec<_> = self.bends.iter().map(|bend| bend.abs()).collect();
        gaussian(&sizes, SHARE_OF_LAP * sizes.len() as f64, self.ends)
    }
}

/// Evenly spaced places along a line, from its beginning to one step before its end.
pub fn stations(line: &Polyline) -> Option<Vec<Station>> {
    let count = (line.length() / LEAST_SPACING).clamp(1.0, MOST_STATIONS) as usize;
    (0..count).map(|index| line.at(line.length() * index as f32 / count as f32)).collect()
}
