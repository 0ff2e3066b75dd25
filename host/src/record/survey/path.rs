//! The way that a car went, thinned to a few metres, on which gates and whole tracks can be tried.

use std::ops::Range;

use lapgate_core::timer::Event;
use lapgate_core::{Duration, Fix, Instant, Quality, Sample, Timer, Vector};

use crate::model::place::{Map, heading_of};
use crate::model::polyline::Foot;
use crate::model::row::metres;
use crate::model::track::Gate;
use crate::model::{Polyline, Road};
use crate::record::edge::LONGEST_REACH;
use crate::{Place, Reading, Track};

const SPACING: f32 = 4.0;
/// A slow car still gets a point this often, so that the path has no holes that the log has not.
const INTERVAL: Duration = Duration::from_secs(1);
/// Passes are sought this many metres to each side of a line.
pub const SURROUNDINGS: f32 = 50.0;
/// A step of more metres than this was not driven, nor was one beyond the surroundings that took more seconds.
const LONGEST_STEP: f32 = 1000.0;
const LONGEST_SILENCE: f32 = 30.0;
/// Where a logger cuts its log at the line, the path is run on by at least these metres, so that it passes the line.
const RUN_ON: f32 = 12.0;
/// A speed that gives less than this share of the way is dead: no mistaken unit makes it so small.
const LEAST_SHARE_BY_SPEED: f32 = 0.1;

#[derive(Clone, Copy)]
pub struct Point {
    pub fix: Fix,
    pub place: Place,
    pub speed: Option<f32>,
    /// Metres from the path's beginning.
    pub along: f32,
    /// Whether the way here from the point before is unknown.
    pub follows_gap: bool,
    /// How many readings came before its own.
    pub reading: u64,
}

/// The path going through a line.
#[derive(Clone, Copy)]
pub struct Pass {
    pub time: Instant,
    pub along: f32,
    /// The point before the line.
    pub index: usize,
    /// Metres to the right of the line's middle.
    pub aside: f32,
    pub forward: bool,
}

/// A lap that the timer found valid.
#[derive(Clone, Debug)]
pub struct TrialLap {
    /// From the first after the start line.
    pub points: Range<usize>,
    /// As the timer measured it, or by the positions where the speed is dead.
    pub metres: f32,
    /// Seconds.
    pub sectors: Vec<f32>,
}

impl TrialLap {
    pub fn seconds(&self) -> f32 {
        self.sectors.iter().sum()
    }
}

#[derive(Clone, Default)]
pub struct Path {
    map: Option<Map>,
    pub points: Vec<Point>,
    /// The point that follows a cut, until the one after it shows which way the car came from.
    after_cut: Option<usize>,
}

impl Path {
    #[inline]
    pub fn add(&mut self, reading: &Reading<'_>, number: u64) {
        let Some(place) = reading.place else { return };
        let Some(position) = self.map.get_or_insert_with(|| Map::around(place)).position(place) else { return };
        let fix = Fix { time: reading.time - reading.place_age, position, velocity: reading.velocity };
        let is_close = |last: &Point| {
            let is_soon = (fix.time - last.fix.time).micros().abs() < INTERVAL.micros();
            is_soon && (position - last.fix.position).length_squared() < SPACING * SPACING
        };
        let follows_cut = self.after_cut == Some(self.points.len());
        if reading.quality != Quality::Good || (!follows_cut && self.points.last().is_some_and(is_close)) {
            return;
        }
        self.push(Point { fix, place, speed: reading.speed, along: 0.0, follows_gap: follows_cut, reading: number });
        if !follows_cut && self.after_cut.take().is_some() {
            self.run_in();
        }
    }

    fn push(&mut self, mut point: Point) {
        point.along = 0.0;
        if let Some(last) = self.points.last() {
            let step = (point.fix.position - last.fix.position).length();
            let was_silent = (point.fix.time - last.fix.time).secs_f64().abs() > LONGEST_SILENCE.into();
            point.follows_gap |= step > if was_silent { SURROUNDINGS } else { LONGEST_STEP };
            point.along = last.along + if point.follows_gap { 0.0 } else { step };
        }
        self.points.push(point);
    }

    /// See [`Hint::Cut`](crate::source::Hint::Cut).
    pub fn cut(&mut self) {
        if self.after_cut.is_none()
            && let Some([before, last]) = self.points.last_chunk()
            && let Some(beyond) = self.beyond(before, last)
        {
            self.push(beyond);
        }
        self.after_cut = Some(self.points.len());
    }

    fn run_in(&mut self) {
        let Some(&[first, second]) = self.points.last_chunk() else { return };
        let Some(before) = self.beyond(&second, &first) else { return };
        self.points.truncate(self.points.len() - 2);
        self.push(Point { follows_gap: true, ..before });
        self.push(Point { follows_gap: false, ..first });
        self.push(second);
    }

    /// Where and when the step between two points leads.
    fn beyond(&self, from: &Point, to: &Point) -> Option<Point> {
        let step = to.fix.position - from.fix.position;
        let seconds = (to.fix.time - from.fix.time).secs_f64() as f32;
        let steps = (RUN_ON / step.length().max(SPACING / 2.0)).max(LONGEST_REACH / seconds.abs().max(0.01));
        let position = to.fix.position + step * steps;
        let time = to.fix.time + Duration::from_secs_f64((seconds * steps).into());
        Some(Point { fix: Fix { time, position, ..to.fix }, place: self.place(position)?, follows_gap: false, ..*to })
    }

    /// The same points on a map around a place, since a map is true only near its middle.
    pub fn around(&self, origin: Place) -> Self {
        let map = Map::around(origin);
        let moved = |point: &Point| {
            let position = map.position(point.place).unwrap_or(point.fix.position);
            Point { fix: Fix { position, ..point.fix }, ..*point }
        };
        Self { map: Some(map), points: self.points.iter().map(moved).collect(), after_cut: None }
    }

    /// What is left beside some laps, which are in their order.
    pub fn without(&self, laps: &[TrialLap]) -> Self {
        let mut rest = Self { map: self.map, ..Self::default() };
        // A point to spare on each side lets the laps next to them keep their lines.
        let starts = [0].into_iter().chain(laps.iter().map(|lap| lap.points.end.saturating_sub(2)));
        let ends = laps.iter().map(|lap| lap.points.start + 1).chain([self.points.len()]);
        for (start, end) in starts.zip(ends) {
            for (index, point) in self.points.get(start..end).unwrap_or_default().iter().enumerate() {
                rest.push(Point { follows_gap: point.follows_gap || index == 0, ..*point });
            }
        }
        rest
    }

    pub fn length(&self) -> f32 {
        self.points.last().zip(self.points.first()).map_or(0.0, |(last, first)| last.along - first.along)
    }

    /// The length of a lap, by its positions.
    pub fn metres(&self, lap: &Range<usize>) -> f32 {
        self.points[lap.end].along - self.points[lap.start].along
    }

    pub fn position(&self, place: Place) -> Option<Vector> {
        self.map?.position(place)
    }

    pub fn place(&self, position: Vector) -> Option<Place> {
        self.map?.place(position)
    }

    /// The steps that were driven, each with the index of its first point.
    fn steps(&self) -> impl Iterator<Item = (usize, &Point, &Point)> {
        let steps = self.points.array_windows().enumerate();
        steps.filter(|(_, [_, to])| !to.follows_gap).map(|(index, [from, to])| (index, from, to))
    }

    pub fn line(&self, points: Range<usize>) -> Polyline {
        self.points[points].iter().map(|point| point.fix.position).collect()
    }

    pub fn road(&self, lap: &TrialLap) -> Road {
        let mut road = Road::default();
        self.points[lap.points.clone()].iter().for_each(|point| road.push(point.place));
        road
    }

    /// The direction of travel at a point, as a unit vector.
    pub fn direction(&self, index: usize) -> Option<Vector> {
        let last = self.points.len().checked_sub(1)?;
        let chord = self.points[last.min(index + 1)].fix.position - self.points[index.saturating_sub(1)].fix.position;
        (chord.length() > 1.0).then(|| chord * (1.0 / chord.length()))
    }

    /// Where the car was at a moment, and on what heading.
    pub fn motion_at(&self, time: Instant) -> Option<(Vector, f64)> {
        let (_, from, to) = self.steps().find(|(_, from, to)| (from.fix.time..to.fix.time).contains(&time))?;
        let share = (time - from.fix.time).secs_f64() / (to.fix.time - from.fix.time).secs_f64();
        let step = to.fix.position - from.fix.position;
        Some((from.fix.position + step * share as f32, heading_of(step)))
    }

    /// How near the car came to a position, in metres.
    pub fn nearest(&self, position: Vector) -> f32 {
        let feet = self.steps().map(|(_, from, to)| Foot::of(position, from.fix.position, to.fix.position));
        feet.map(|foot| foot.distance_squared).fold(f32::INFINITY, f32::min).sqrt()
    }

    /// The heading on which the car passes a position, with the nearer passes counting for more.
    pub fn heading_at(&self, position: Vector) -> Option<f64> {
        let reach = self.nearest(position) + SPACING;
        let weighted = |(_, from, to): (usize, &Point, &Point)| {
            let step = to.fix.position - from.fix.position;
            let share = Foot::of(position, from.fix.position, to.fix.position).share;
            let is_beside = (-0.25..1.25).contains(&share) && step.length() > 1.0;
            let aside = (position - from.fix.position - step * share).length();
            (is_beside && aside < reach).then(|| step * (1.0 / (step.length() * (SPACING + aside * aside))))
        };
        self.steps().filter_map(weighted).reduce(|sum, step| sum + step).map(heading_of)
    }

    /// Every passage through the line at a position, within the [`SURROUNDINGS`].
    pub fn passes(&self, centre: Vector, direction: Vector) -> Vec<Pass> {
        let pass = |(index, from, to): (usize, &Point, &Point)| {
            let before = direction.dot(from.fix.position - centre);
            let after = direction.dot(to.fix.position - centre);
            if (before < 0.0) == (after < 0.0) {
                return None;
            }
            let share = before / (before - after);
            let step = to.fix.position - from.fix.position;
            let aside = direction.cross(from.fix.position + step * share - centre);
            let seconds = (to.fix.time - from.fix.time).secs_f64() * f64::from(share);
            (aside.abs() < SURROUNDINGS).then(|| Pass {
                time: from.fix.time + Duration::from_secs_f64(seconds),
                along: from.along + (to.along - from.along) * share,
                forward: before < 0.0,
                index,
                aside,
            })
        };
        self.steps().filter_map(pass).collect()
    }

    /// The forward passes of a gate, within its width.
    pub fn passes_of(&self, gate: &Gate) -> Vec<Pass> {
        let line = self.position(gate.place).zip(gate.heading);
        let mut passes =
            line.map_or(Vec::new(), |(centre, heading)| self.passes(centre, Vector::towards(heading as f32)));
        passes.retain(|pass| pass.forward && f64::from(pass.aside.abs()) <= gate.width / 2.0);
        passes
    }

    /// The valid laps that the timer finds on a track.
    pub fn trial(&self, track: &Track) -> Vec<TrialLap> {
        let Some((timed, map)) = track.for_timer().ok().zip(track.map()) else { return Vec::new() };
        let mut timer = Timer::new(timed);
        let mut laps = Vec::new();
        let mut start = 0;
        for (index, point) in self.points.iter().enumerate() {
            if point.follows_gap {
                timer.stop(&mut |_| {});
            }
            let fix = map.position(point.place).map(|position| Fix { position, ..point.fix });
            timer.sample(&Sample { fix, speed: point.speed, ..Sample::at(point.fix.time) }, &mut |event| match event {
                Event::Started => start = index,
                Event::Ended(lap) if lap.is_valid() && start < index => {
                    let seconds = |sector| lap.splits.time(sector).unwrap_or_default().secs_f64() as f32;
                    let sectors = (0..lap.splits.len()).map(seconds).collect();
                    let points = start..index;
                    let by_speed = metres(lap.distance) as f32;
                    let way = self.metres(&points);
                    let metres = if by_speed < LEAST_SHARE_BY_SPEED * way { way } else { by_speed };
                    laps.push(TrialLap { points, metres, sectors });
                }
                _ => {}
            });
        }
        laps
    }
}
