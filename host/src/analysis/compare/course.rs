//! One lap as a smooth way over the ground, indexed by the distance that its speed gives.
//!
//! A receiver's speed is far less noisy than its positions, so it places the car along the road over short stretches.

use lapgate_core::Vector;

use crate::error::{LapsError, Result};
use crate::model::Role;
use crate::model::channel::metres_per_second;
use crate::model::place::Map;
use crate::model::row::{PlaceColumns, metres};
use crate::model::smooth::deviation;
use crate::store::Lap;

/// The way is fitted every this many seconds, or less often in a lap so long that there would be too many.
const STEP: f64 = 0.1;
const MOST_STEPS: f64 = 20_000.0;
/// Positions are smoothed over these seconds, or this share of a slow receiver's interval.
const LEAST_SIGMA: f64 = 0.4;
const SIGMA_OF_INTERVAL: f64 = 0.6;
const REACH_IN_SIGMAS: f64 = 4.0;
/// The speed is held against the positions over these seconds.
const SPAN: f64 = 3.0;
/// No receiver's speed is more seconds early or late.
const MOST_LAG: f64 = 1.0;
/// Each point lies at least these metres beyond the last, so that a car that stands still has a time.
const LEAST_METRES: f64 = 1e-3;
/// A last step of fewer metres would have no direction to go on in.
const LEAST_RUN_ON: f64 = 0.01;
/// A direction and a speed are taken from these metres before a place to as many after it.
const REACH: f64 = 2.0;
/// A fitted position may vary this many times as much as one fix. It does more where the fixes lie all to one side.
const MOST_VARIANCE: f64 = 30.0;
/// The distance from the speed may stray from the positions' by this share of the lap, and these metres.
const MOST_STRAY: f64 = 0.05;
const STRAY_METRES: f64 = 10.0;

pub struct Course {
    /// Metres, rising from 0 at the lap's start.
    along: Vec<f64>,
    times: Vec<f64>,
    /// Empty where the lap has none.
    positions: Vec<Vector>,
    /// By how many metres its positions and its speed disagree over a few seconds.
    pub noise: f64,
    /// The mean seconds between its fixes.
    pub interval: f64,
    /// Whether its positions are a simulator's.
    pub is_exact: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Waypoint {
    pub along: f64,
    pub time: f64,
    pub position: Vector,
}

#[derive(Default)]
struct Fixes {
    times: Vec<f64>,
    positions: Vec<Vector>,
    /// Metres a second, or without positions the lap's DISTANCE.
    values: Vec<f64>,
}

impl Course {
    /// The map is made around the first position, unless there is one.
    pub fn of(lap: &Lap, map: &mut Option<Map>) -> Result<Self> {
        let fixes = Fixes::of(lap, map)?;
        if fixes.times.len() < 3 {
            return Err(LapsError::NoPath.into());
        }
        let is_exact = lap.metadata.exact_positions || matches!(map, Some(Map::Plane { .. }));
        let end = lap.metadata.lap_time;
        let interval = fixes.interval();
        let course = if fixes.positions.is_empty() {
            Self {
                along: fixes.values,
                times: fixes.times,
                positions: Vec::new(),
                noise: 0.0,
                interval,
                is_exact: false,
            }
        } else if is_exact {
            Self {
                along: path_lengths(&fixes.positions),
                times: fixes.times,
                positions: fixes.positions,
                noise: 0.0,
                interval,
                is_exact,
            }
        } else {
            Self::smoothed(&fixes, end)
        };
        let course = course.between_lines(end);
        if course.length() > 1.0 && course.length().is_finite() { Ok(course) } else { Err(LapsError::NoPath.into()) }
    }

    /// Through places that are smooth already.
    pub fn through(way: &[Waypoint], noise: f64) -> Self {
        let course = Self {
            along: way.iter().map(|point| point.along).collect(),
            times: way.iter().map(|point| point.time).collect(),
            positions: way.iter().map(|point| point.position).collect(),
            noise,
            interval: STEP,
            is_exact: false,
        };
        course.between_lines(way[way.len() - 1].time)
    }

    fn smoothed(fixes: &Fixes, end: f64) -> Self {
        let steps = (end / STEP).ceil().clamp(2.0, MOST_STEPS);
        let times: Vec<_> = (0..=steps as usize).map(|step| end * step as f64 / steps).collect();
        let interval = fixes.interval();
        let sigma = LEAST_SIGMA.max(SIGMA_OF_INTERVAL * interval);
        let positions: Vec<_> = times.iter().map(|&time| fixes.fitted(time, sigma)).collect();
        let by_positions = path_lengths(&positions);
        let speeds: Vec<_> = times.iter().map(|&time| interpolate(&fixes.times, &fixes.values, time)).collect();

        let span = ((SPAN * steps / end) as usize).clamp(1, times.len() - 1);
        let along = by_speed(&speeds, end / steps, &by_positions, span).unwrap_or_else(|| by_positions.clone());
        let misfits: Vec<_> = changes(&by_positions, span).zip(changes(&along, span)).map(|(a, b)| a - b).collect();
        Self { along, times, positions, noise: deviation(&misfits), interval, is_exact: false }
    }

    /// The lines lie just outside the rows.
    fn between_lines(mut self, end: f64) -> Self {
        for index in 1..self.along.len() {
            self.along[index] = self.along[index].max(self.along[index - 1] + LEAST_METRES);
        }
        let [start, finish] = [0.0, end].map(|time| interpolate(&self.times, &self.along, time));
        if finish > self.length() + LEAST_RUN_ON {
            self.positions.extend(self.has_positions().then(|| self.position_at(finish)));
            self.along.push(finish);
            self.times.push(end);
        }
        self.along.iter_mut().for_each(|along| *along -= start);
        self
    }

    pub fn has_positions(&self) -> bool {
        !self.positions.is_empty()
    }

    pub fn length(&self) -> f64 {
        self.along[self.along.len() - 1]
    }

    /// Beyond its ends, the car goes straight on.
    pub fn time_at(&self, metres: f64) -> f64 {
        interpolate(&self.along, &self.times, metres)
    }

    pub fn position_at(&self, metres: f64) -> Vector {
        between(&self.positions, place_among(&self.along, metres))
    }

    /// A unit vector.
    pub fn direction_at(&self, metres: f64) -> Vector {
        let chord = self.position_at(metres + REACH) - self.position_at(metres - REACH);
        chord * (1.0 / chord.length().max(1e-6))
    }

    /// Metres a second.
    pub fn speed_at(&self, metres: f64) -> f64 {
        2.0 * REACH / (self.time_at(metres + REACH) - self.time_at(metres - REACH))
    }
}

impl Fixes {
    fn of(lap: &Lap, map: &mut Option<Map>) -> Result<Self> {
        let mut rows = lap.rows()?;
        let places = PlaceColumns::among(rows.channels());
        let speed = Role::Speed.among(rows.channels());
        let speed = speed.and_then(|column| Some((column, metres_per_second(rows.channels()[column].unit())?)));
        rows.read_only(places.columns().chain(speed.map(|(column, _)| column)));
        let mut fixes = Self::default();
        rows.each(|row| {
            let time = row.fixed.time.secs_f64();
            if fixes.times.last().is_some_and(|&last| time <= last) {
                return Ok(());
            }
            if !places.exist() {
                fixes.times.push(time);
                fixes.values.push(metres(row.fixed.distance));
            } else if let Some(place) = places.place(&row.values) {
                let position = map.get_or_insert_with(|| Map::around(place)).position(place);
                let position = position.ok_or(LapsError::NotComparable)?;
                // A position that is only held from the last fix says nothing of where the car is now.
                if fixes.positions.last() != Some(&position) {
                    fixes.times.push(time);
                    fixes.positions.push(position);
                    fixes.values.push(speed.map_or(f64::NAN, |(column, unit)| row.values[column] * unit));
                }
            }
            Ok(())
        })?;
        Ok(fixes)
    }

    fn interval(&self) -> f64 {
        (self.times[self.times.len() - 1] - self.times[0]) / (self.times.len() - 1) as f64
    }

    /// A parabola through the fixes around a time, the nearer counting for more. In a hole, the chord across it.
    fn fitted(&self, time: f64, sigma: f64) -> Vector {
        let chord = between(&self.positions, place_among(&self.times, time));
        let [first, end] =
            [-1.0, 1.0].map(|side| self.times.partition_point(|&at| at < time + side * REACH_IN_SIGMAS * sigma));
        let mut moments = [0.0; 5];
        let mut sums = [Vector::ZERO; 3];
        for (at, position) in self.times[first..end].iter().zip(&self.positions[first..end]) {
            let offset = (at - time) / sigma;
            let mut term = (-0.5 * offset * offset).exp();
            for (power, moment) in moments.iter_mut().enumerate() {
                *moment += term;
                if let Some(sum) = sums.get_mut(power) {
                    *sum = *sum + (*position - chord) * term as f32;
                }
                term *= offset;
            }
        }
        let [m0, m1, m2, m3, m4] = moments;
        let cofactors = [m2 * m4 - m3 * m3, m2 * m3 - m1 * m4, m1 * m3 - m2 * m2];
        let determinant = m0 * cofactors[0] + m1 * cofactors[1] + m2 * cofactors[2];
        let is_firm = determinant > 1e-9 && cofactors[0] < MOST_VARIANCE * determinant;
        let parts = sums.iter().zip(cofactors).map(|(sum, cofactor)| *sum * (cofactor / determinant) as f32);
        if is_firm { parts.fold(chord, |position, part| position + part) } else { chord }
    }
}

/// The distance from the speeds, without their lag and to the positions' scale. `None` where they are of no use.
fn by_speed(speeds: &[f64], step: f64, by_positions: &[f64], span: usize) -> Option<Vec<f64>> {
    let mut driven = vec![0.0];
    for [from, to] in speeds.array_windows() {
        driven.push(driven[driven.len() - 1] + step * (from.abs() + to.abs()) / 2.0);
    }
    let product = |a: &[f64], b: &[f64]| changes(a, span).zip(changes(b, span)).map(|(a, b)| a * b).sum::<f64>();
    let crossed = product(&driven, speeds);
    let [with_driven, with_speeds] = [&driven[..], speeds].map(|series| product(series, by_positions));
    let lag = (product(&driven, &driven) * with_speeds - crossed * with_driven)
        / (product(speeds, speeds) * with_driven - crossed * with_speeds);
    let lag = if lag.is_finite() { lag.clamp(-MOST_LAG, MOST_LAG) } else { 0.0 };

    let along: Vec<_> = driven.iter().zip(speeds).map(|(metres, speed)| metres + lag * (speed - speeds[0])).collect();
    let length = by_positions[by_positions.len() - 1];
    let scale = length / along[along.len() - 1];
    let along: Vec<_> = along.into_iter().map(|metres| metres * scale).collect();
    // A speed that drops out for a while leaves the distance far behind the positions.
    along.iter().zip(by_positions).all(|(a, b)| (a - b).abs() < MOST_STRAY * length + STRAY_METRES).then_some(along)
}

fn changes(values: &[f64], span: usize) -> impl Iterator<Item = f64> {
    values.iter().zip(&values[span..]).map(|(from, to)| to - from)
}

fn path_lengths(positions: &[Vector]) -> Vec<f64> {
    let mut lengths = vec![0.0];
    for [from, to] in positions.array_windows() {
        lengths.push(lengths[lengths.len() - 1] + f64::from((*to - *from).length()));
    }
    lengths
}

/// The step of some rising keys that a key lies in, and the share of the way through it.
fn place_among(keys: &[f64], key: f64) -> (usize, f64) {
    let step = keys.partition_point(|&other| other <= key).clamp(1, keys.len() - 1) - 1;
    (step, (key - keys[step]) / (keys[step + 1] - keys[step]))
}

fn between(positions: &[Vector], (step, share): (usize, f64)) -> Vector {
    positions[step] + (positions[step + 1] - positions[step]) * share as f32
}

pub fn interpolate(keys: &[f64], values: &[f64], key: f64) -> f64 {
    let (step, share) = place_among(keys, key);
    values[step] + (values[step + 1] - values[step]) * share
}
