//! Finds where another lap is at each station of the first, without charging a receiver's error to the driver.
//!
//! It fits an offset between the two that varies slowly, projects the one on the other, and then lets the distance
//! from the speed smooth that. Only the part of an offset that lies across the road can be seen, but as the road turns,
//! that shows all of it.

use lapgate_core::Vector;

use super::course::Course;
use super::search::rough_match;
use crate::model::place::turn_to_the_right;
use crate::model::smooth::{Ends, deviation, gaussian, mean, median};

/// Stations lie a metre apart, or further in a lap that would have more.
const MOST_STATIONS: f64 = 3000.0;
const FEWEST_STATIONS: f64 = 50.0;
/// So many values keep the page under 2 MB, unless that leaves fewer stations than the second number.
const MOST_VALUES: f64 = 240_000.0;
const STATIONS_OF_A_WIDE_LOG: f64 = 600.0;
/// The offset is averaged over the first of these seconds of driving, and the projection over the second.
const DRIFT_SECONDS: f64 = 8.0;
const BLEND_SECONDS: f64 = 3.0;
/// Each metre of noise adds these seconds to the second, since the distance from the speed is then the better guide.
const BLEND_OF_NOISE: f64 = 4.0;
/// With these seconds between fixes it adds none: so few speeds give a poor distance too.
const SPARSE_INTERVAL: f64 = 1.0;
const ROUNDS: usize = 3;
/// A projection moves by no more metres at a time.
const MOST_MOVE: f32 = 4.0;
/// A lap that lies these metres aside of the offset counts half towards it.
const LINE_METRES: f64 = 2.0;
/// They keep an offset at nothing in a direction that the road does not show: over the lap, and locally.
const WHOLE_DAMPING: f64 = 1e-4;
const LOCAL_DAMPING: f64 = 0.05;
/// An even pace is the best first guess where the rough match stays within these metres of it.
const EVEN_PACE: f64 = 30.0;
/// A part of a lap is taken to go on for these seconds beyond its ends.
const SLACK_SECONDS: f64 = 0.1;
/// Further aside than these metres, and this many times the noise, a lap is on another road.
const ROAD_WIDTH: f64 = 15.0;
const NOISE_MARGIN: f64 = 3.0;
/// A match's doubt takes these shares of the two laps' noise, and of how far they scatter across the road.
const DOUBT_OF_NOISE: f64 = 0.6;
const DOUBT_OF_SCATTER: f64 = 0.8;

/// The first lap, at evenly spaced stations from line to line.
pub struct Reference {
    pub course: Course,
    pub metres: Vec<f64>,
    pub times: Vec<f64>,
    /// Empty without positions.
    pub positions: Vec<Vector>,
    directions: Vec<Vector>,
}

/// Another lap at those stations.
pub struct Match {
    /// Along its own course.
    pub metres: Vec<f64>,
    /// Whether it went that way at all.
    pub is_on_road: Vec<bool>,
    /// With the offset taken out. Empty where the match is by distance.
    pub positions: Vec<Vector>,
    /// How many metres along the road the match may be wrong by, nine times in ten.
    pub doubt: f64,
}

impl Match {
    /// A pit lane or a paddock may lie beside any other part of the track.
    pub fn keep_longest_stretch(&mut self) {
        let mut stretches: Vec<_> = self.is_on_road.chunk_by_mut(|a, b| a == b).filter(|stretch| stretch[0]).collect();
        stretches.sort_by_key(|stretch| stretch.len());
        stretches.into_iter().rev().skip(1).for_each(|stretch| stretch.fill(false));
    }
}

impl Reference {
    /// `columns` is how many values the page will hold for each station.
    pub fn new(course: Course, columns: usize) -> Self {
        let room = (MOST_VALUES / columns.max(1) as f64).clamp(STATIONS_OF_A_WIDE_LOG, MOST_STATIONS);
        let steps = course.length().clamp(FEWEST_STATIONS, room).round();
        let metres: Vec<_> = (0..=steps as usize).map(|step| course.length() * step as f64 / steps).collect();
        let placed = if course.has_positions() { &metres[..] } else { &[] };
        Self {
            times: metres.iter().map(|&at| course.time_at(at)).collect(),
            positions: placed.iter().map(|&at| course.position_at(at)).collect(),
            directions: placed.iter().map(|&at| course.direction_at(at)).collect(),
            course,
            metres,
        }
    }

    /// The first lap's match with itself.
    pub fn itself(&self) -> Match {
        let is_on_road = vec![true; self.metres.len()];
        Match { metres: self.metres.clone(), is_on_road, positions: self.positions.clone(), doubt: 0.0 }
    }

    /// `is_whole` says that both laps run from line to line.
    pub fn match_with(&self, other: &Course, is_whole: bool) -> Match {
        let scale = if is_whole { other.length() / self.course.length() } else { 1.0 };
        let even: Vec<_> = self.metres.iter().map(|metres| metres * scale).collect();
        if !self.course.has_positions() || !other.has_positions() {
            // Two lines through a corner differ in length by about this much.
            const DOUBT: f64 = 2.0;
            let is_on_road = even.iter().map(|&metres| is_whole || metres <= other.length()).collect();
            return Match { metres: even, is_on_road, positions: Vec::new(), doubt: DOUBT };
        }

        let rough = rough_match(&self.course, other, &self.metres);
        let is_even = is_whole && rough.iter().zip(&even).all(|(a, b)| (a - b).abs() < EVEN_PACE);
        let mut fit = Fit::new(self, other, if is_even { even } else { rough }, is_whole);
        if self.course.is_exact && other.is_exact {
            (0..ROUNDS).for_each(|_| fit.project());
            return fit.into_match(0.0);
        }
        fit.guess_offset();
        for round in 0..ROUNDS {
            fit.project();
            fit.fit_offsets(round == 0);
        }
        fit.project();
        let asides: Vec<_> =
            fit.asides().zip(fit.on_road()).filter(|(_, is_on)| *is_on).map(|(aside, _)| aside).collect();
        let doubt = DOUBT_OF_NOISE * fit.noise + DOUBT_OF_SCATTER * deviation(&asides);
        fit.blend();
        fit.into_match(doubt)
    }

    /// An average over so many seconds of driving.
    fn averaged(&self, values: &[f64], seconds: f64) -> Vec<f64> {
        let stations = seconds * self.times.len() as f64 / self.times[self.times.len() - 1];
        gaussian(values, stations, Ends::Open)
    }
}

struct Fit<'a> {
    first: &'a Reference,
    other: &'a Course,
    is_whole: bool,
    /// Along the other lap, at each station.
    metres: Vec<f64>,
    /// From the first lap's receiver to the other's.
    offsets: Vec<Vector>,
    noise: f64,
}

impl<'a> Fit<'a> {
    fn new(first: &'a Reference, other: &'a Course, metres: Vec<f64>, is_whole: bool) -> Self {
        let offsets = vec![Vector::ZERO; metres.len()];
        Self { first, other, is_whole, metres, offsets, noise: first.course.noise.hypot(other.noise) }
    }

    /// From each station to the other lap, beyond the offset.
    fn misses(&self) -> impl Iterator<Item = Vector> {
        let places = self.metres.iter().zip(&self.offsets).zip(&self.first.positions);
        places.map(|((&metres, &offset), &station)| self.other.position_at(metres) - offset - station)
    }

    /// The part of those that lies to the right.
    fn asides(&self) -> impl Iterator<Item = f64> {
        self.misses().zip(&self.first.directions).map(|(miss, direction)| direction.cross(miss).into())
    }

    fn on_road(&self) -> Vec<bool> {
        let width = ROAD_WIDTH + NOISE_MARGIN * self.noise;
        // A whole lap reaches its lines wherever an offset puts them.
        let slack = if self.is_whole { f64::INFINITY } else { SLACK_SECONDS };
        let end = self.other.time_at(self.other.length());
        let is_on = |((miss, direction), &metres): ((Vector, &Vector), &f64)| {
            let is_driven = (-slack..=end + slack).contains(&self.other.time_at(metres));
            is_driven && f64::from(miss.length()) < width && self.other.direction_at(metres).dot(*direction) > 0.0
        };
        self.misses().zip(&self.first.directions).zip(&self.metres).map(is_on).collect()
    }

    fn guess_offset(&mut self) {
        let near: Vec<_> =
            self.misses().zip(self.on_road()).filter(|(_, is_on)| *is_on).map(|(miss, _)| miss).collect();
        let middle = |part: fn(&Vector) -> f32| median(near.iter().map(part)).unwrap_or(0.0);
        self.offsets.fill(Vector::new(middle(|miss| miss.x), middle(|miss| miss.z)));
    }

    fn project(&mut self) {
        const LEAST_AGREEMENT: f32 = 0.7;
        for _ in 0..ROUNDS {
            let misses: Vec<_> = self.misses().collect();
            for ((metres, miss), direction) in self.metres.iter_mut().zip(misses).zip(&self.first.directions) {
                let agreement = self.other.direction_at(*metres).dot(*direction).max(LEAST_AGREEMENT);
                *metres -= f64::from((miss.dot(*direction) / agreement).clamp(-MOST_MOVE, MOST_MOVE));
            }
        }
    }

    /// One offset for the lap by least squares, and then how it drifts.
    fn fit_offsets(&mut self, is_first: bool) {
        let weight = |(aside, is_on): (f64, bool)| match is_on {
            false => 0.0,
            true if is_first => 1.0,
            true => 1.0 / (1.0 + (aside / LINE_METRES).powi(2)),
        };
        let weights: Vec<_> = self.asides().zip(self.on_road()).map(weight).collect();
        let sums = |fit: &Self| {
            let mut sums: [Vec<f64>; 5] = Default::default();
            for ((aside, weight), direction) in fit.asides().zip(&weights).zip(&fit.first.directions) {
                let [x, z] = [direction.z, -direction.x].map(f64::from);
                let terms = [x * x, x * z, z * z, x * aside, z * aside];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| sum.push(weight * term));
            }
            sums
        };

        self.offsets.fill(Vector::ZERO);
        let whole = solve(sums(self).map(|terms| mean(&terms)), WHOLE_DAMPING);
        self.offsets.fill(whole);
        let local = sums(self).map(|terms| self.first.averaged(&terms, DRIFT_SECONDS));
        for (station, offset) in self.offsets.iter_mut().enumerate() {
            *offset = whole + solve(local.each_ref().map(|sums| sums[station]), LOCAL_DAMPING);
        }
    }

    /// Keeps the projection's slow part, and takes the rest from the distance, which a wider line makes longer.
    fn blend(&mut self) {
        let first = self.first;
        let turns = first.directions.array_windows().map(|&[from, to]| turn_to_the_right(from, to));
        let trust = 1.0 / (1.0 + self.noise * self.noise);
        let mut saved = 0.0;
        let mut expected = vec![0.0];
        for (((turn, aside), is_on), metres) in turns.zip(self.asides()).zip(self.on_road()).zip(&first.metres[1..]) {
            saved += if is_on { trust * aside * turn } else { 0.0 };
            expected.push(metres - saved);
        }

        let surplus: Vec<_> = self.metres.iter().zip(&expected).map(|(metres, expected)| metres - expected).collect();
        // Neither a detour nor the end of the shared road is noise, so each side of one is averaged by itself.
        let seconds = self.blend_seconds();
        let detour = f64::from(2.0 * MOST_MOVE) + NOISE_MARGIN * self.noise;
        let is_on_road = self.on_road();
        let goes_on = |station: usize| {
            is_on_road[station] == is_on_road[station - 1] && (surplus[station] - surplus[station - 1]).abs() < detour
        };
        let breaks = (1..surplus.len()).filter(|&station| !goes_on(station));
        let bounds: Vec<_> = [0].into_iter().chain(breaks).chain([surplus.len()]).collect();
        let slow = bounds.array_windows().flat_map(|&[from, to]| first.averaged(&surplus[from..to], seconds));
        self.metres = slow.zip(expected).map(|(slow, expected)| expected + slow).collect();
    }

    fn blend_seconds(&self) -> f64 {
        let interval = self.first.course.interval.max(self.other.interval);
        let density = (1.0 - interval / SPARSE_INTERVAL).max(0.0);
        (BLEND_SECONDS + BLEND_OF_NOISE * self.noise * density).min(DRIFT_SECONDS)
    }

    fn into_match(mut self, doubt: f64) -> Match {
        let is_on_road = self.on_road();
        let positions = self.misses().zip(&self.first.positions).map(|(miss, station)| *station + miss).collect();
        for station in 1..self.metres.len() {
            self.metres[station] = self.metres[station].max(self.metres[station - 1]);
        }
        Match { metres: self.metres, is_on_road, positions, doubt }
    }
}

/// The offset from the sums of the normal equations.
fn solve([xx, xz, zz, x, z]: [f64; 5], damping: f64) -> Vector {
    let [xx, zz] = [xx + damping, zz + damping];
    let determinant = xx * zz - xz * xz;
    Vector::new(((zz * x - xz * z) / determinant) as f32, ((xx * z - xz * x) / determinant) as f32)
}
