//! The way that a car went, thinned to a few metres, on which gates and whole tracks can be tried.

use lapgate_core::lap::Outcome;
use lapgate_core::timer::Event;
use lapgate_core::{Duration, Fix, Instant, Sample, Timer, Vector};

use crate::model::place::{Map, heading_of};
use crate::model::polyline::Foot;
use crate::model::track::{DEFAULT_WIDTH, Gate};
use crate::{Place, Reading, Summary, Track};

const SPACING: f32 = 4.0;
/// A slow car still gets a point this often, so that the path has no holes that the log has not.
const INTERVAL: Duration = Duration::from_secs(1);
/// Passes are sought this many metres to each side of a line.
pub const SURROUNDINGS: f32 = 50.0;

#[derive(Clone, Copy)]
pub struct Point {
    pub fix: Fix,
    pub place: Place,
    speed: Option<f32>,
    /// Metres from the path's beginning.
    pub along: f32,
}

/// The path going through a line.
#[derive(Clone, Copy)]
pub struct Pass {
    pub time: Instant,
    pub along: f32,
    /// Metres to the right of the line's middle.
    pub aside: f32,
    pub speed: f32,
    pub forward: bool,
}

#[derive(Default)]
pub struct Path {
    map: Option<Map>,
    pub points: Vec<Point>,
}

impl Path {
    #[inline]
    pub fn add(&mut self, reading: &Reading<'_>) {
        let Some(place) = reading.place else { return };
        let Some(position) = self.map.get_or_insert_with(|| Map::around(place)).position(place) else { return };
        let mut along = 0.0;
        if let Some(last) = self.points.last() {
            let squared = (position - last.fix.position).length_squared();
            if squared < SPACING * SPACING && (reading.time - last.fix.time).micros().abs() < INTERVAL.micros() {
                return;
            }
            // A jump is no distance driven.
            along = last.along + if squared < 1e6 { squared.sqrt() } else { 0.0 };
        }
        let fix = Fix { time: reading.time - reading.place_age, position, velocity: reading.velocity };
        self.points.push(Point { fix, place, speed: reading.speed, along });
    }

    pub fn length(&self) -> f32 {
        self.points.last().zip(self.points.first()).map_or(0.0, |(last, first)| last.along - first.along)
    }

    pub fn position(&self, place: Place) -> Option<Vector> {
        self.map?.position(place)
    }

    pub fn place(&self, position: Vector) -> Option<Place> {
        self.map?.place(position)
    }

    /// The direction of travel at a point, as a unit vector.
    pub fn direction(&self, index: usize) -> Option<Vector> {
        let last = self.points.len().checked_sub(1)?;
        let chord = self.points[last.min(index + 1)].fix.position - self.points[index.saturating_sub(1)].fix.position;
        (chord.length() > 1.0).then(|| chord * (1.0 / chord.length()))
    }

    /// The point that the car left last before a moment.
    pub fn index_at(&self, time: Instant) -> Option<usize> {
        self.points.array_windows().position(|[from, to]| from.fix.time <= time && time < to.fix.time)
    }

    /// Where the car was at a moment, and on what heading.
    pub fn motion_at(&self, time: Instant) -> Option<(Vector, f64)> {
        let [from, to] = self.points[self.index_at(time)?..].first_chunk()?.map(|point| point.fix);
        let share = (time - from.time).secs_f64() / (to.time - from.time).secs_f64();
        Some((from.position + (to.position - from.position) * share as f32, heading_of(to.position - from.position)))
    }

    /// How near the car came to a position, in metres.
    pub fn nearest(&self, position: Vector) -> f32 {
        let squared = |[from, to]: &[Point; 2]| Foot::of(position, from.fix.position, to.fix.position).distance_squared;
        self.points.array_windows().map(squared).fold(f32::INFINITY, f32::min).sqrt()
    }

    /// The heading on which the car passes a position, with the nearer passes counting for more.
    pub fn heading_at(&self, position: Vector) -> Option<f64> {
        let reach = self.nearest(position) + 4.0;
        let weighted = |[from, to]: &[Point; 2]| {
            let step = to.fix.position - from.fix.position;
            let share = Foot::of(position, from.fix.position, to.fix.position).share;
            let is_beside = (-0.25..1.25).contains(&share) && step.length() > 1.0;
            let aside = (position - from.fix.position - step * share).length();
            (is_beside && aside < reach).then(|| step * (1.0 / (step.length() * (4.0 + aside * aside))))
        };
        self.points.array_windows().filter_map(weighted).reduce(|sum, step| sum + step).map(heading_of)
    }

    /// Every passage through the line at a position, within the [`SURROUNDINGS`].
    pub fn passes(&self, centre: Vector, direction: Vector) -> Vec<Pass> {
        let pass = |[from, to]: &[Point; 2]| {
            let (before, after) = (direction.dot(from.fix.position - centre), direction.dot(to.fix.position - centre));
            if (before < 0.0) == (after < 0.0) {
                return None;
            }
            let (share, step, span) = (
                before / (before - after),
                to.fix.position - from.fix.position,
                (to.fix.time - from.fix.time).secs_f64(),
            );
            let aside = direction.cross(from.fix.position + step * share - centre);
            (aside.abs() < SURROUNDINGS && span > 0.0).then(|| Pass {
                time: from.fix.time + Duration::from_secs_f64(span * f64::from(share)),
                along: from.along + (to.along - from.along) * share,
                speed: step.length() / span as f32,
                forward: before < 0.0,
                aside,
            })
        };
        self.points.array_windows().filter_map(pass).collect()
    }

    /// The gate on a line that takes in our passes of it, and stops half way to any other traffic.
    pub fn gate_around(&self, centre: Vector, heading: f64, ours: &[Pass], others: &[Pass]) -> Option<Gate> {
        let middle = median(ours.iter().map(|pass| pass.aside))?;
        let widest = ours.iter().map(|pass| (pass.aside - middle).abs()).fold(0.0, f32::max);
        let traffic = others.iter().filter(|pass| pass.forward).map(|pass| (pass.aside - middle).abs());
        let clearance = traffic.filter(|&aside| aside > widest + 3.0).fold(f32::INFINITY, f32::min);
        let width = f64::from(clearance + widest).min(DEFAULT_WIDTH.max((2.0 * widest + 6.0).into())).round();
        let place = self.place(centre + Vector::towards(heading as f32 + 90.0) * middle)?;
        Some(Gate { place, heading: Some(heading), width: width.max(8.0) })
    }

    /// The forward passes of a gate, within its width.
    pub fn passes_of(&self, gate: &Gate) -> Vec<Pass> {
        let line = self.position(gate.place).zip(gate.heading);
        let mut passes =
            line.map_or(Vec::new(), |(centre, heading)| self.passes(centre, Vector::towards(heading as f32)));
        passes.retain(|pass| pass.forward && f64::from(pass.aside.abs()) <= gate.width / 2.0);
        passes
    }

    /// The laps that the timer finishes on a track.
    pub fn trial(&self, track: &Track) -> Vec<Summary> {
        let (Ok(timed), Some(map)) = (track.for_timer(), track.map()) else { return Vec::new() };
        let (mut timer, mut laps) = (Timer::new(timed), Vec::new());
        for point in &self.points {
            let fix = map.position(point.place).map(|position| Fix { position, ..point.fix });
            timer.sample(&Sample { fix, speed: point.speed, ..Sample::at(point.fix.time) }, &mut |event| match event {
                Event::Ended(lap) if lap.outcome == Outcome::Finished => laps.push(*lap),
                _ => {}
            });
        }
        laps
    }
}

pub fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable_by(f32::total_cmp);
    values.get(values.len().checked_sub(1)? / 2).copied()
}
