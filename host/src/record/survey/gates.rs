//! Chooses places for gates on the laps' consensus line: straight ones, which nearly all laps pass and nothing else.

use std::ops::Range;

use lapgate_core::{Kind, Vector};

use super::consensus;
use super::path::{Pass, Path, SURROUNDINGS, TrialLap};
use crate::Track;
use crate::model::Corner;
use crate::model::place::{Map, heading_of};
use crate::model::shape::Shape;
use crate::model::smooth::{Ends, median};
use crate::model::track::{DEFAULT_WIDTH, Gate};

const SECTORS: usize = 3;
/// A sector line lies within the first of these shares of the lap from its ideal place or, failing that, the second.
const SECTOR_LEEWAYS: [f64; 2] = [0.05, 0.14];
/// At the end of its leeway, a place is as bad as one with this much more bend.
const COST_OF_LEEWAY: f64 = 0.3;
/// After the best place for a line, this many others are tried.
const OTHER_PLACES: usize = 24;
/// Straights whose winding differs by less than this are equally good.
const SAME_WINDING: f64 = 0.01;
/// Below these metres a second, the car stands.
const STANDING: f32 = 0.5;
/// A gate reaches these metres beyond the widest pass, and is never narrower than the second.
pub const MARGIN: f32 = 3.0;
pub const LEAST_WIDTH: f32 = 8.0;
/// A pit lane lies within these metres of the racing line.
const PIT_LANE: f32 = 30.0;
/// A pass within this share of a lap from where it is due belongs to that place.
const DUE: f32 = 0.05;
/// A sector line may cost one lap in this many, whose positions stray further than any gate can reach.
const LAPS_FOR_A_STRAY: usize = 10;
/// No driver gains this share of a sector and loses it again in the same lap.
const MOST_GAIN: f32 = 0.1;

struct Layout<'a> {
    path: &'a Path,
    laps: &'a [Range<usize>],
    shape: Shape,
}

/// A path, and the laps in it.
pub struct Laps<'a> {
    pub path: &'a Path,
    pub laps: &'a [Range<usize>],
}

pub struct Site {
    pub gate: Gate,
    /// Laps that miss it, and passes from other parts of the track.
    flaws: usize,
}

/// The middle of the longest straight, so that two outings choose the same line.
pub fn start_line(path: &Path, laps: &[Range<usize>]) -> Option<Gate> {
    let layout = Layout { path, laps, shape: consensus::shape(path, laps, Ends::Joined)? };
    let winding = layout.shape.winding();
    let count = winding.len();
    let least = winding.iter().copied().fold(f64::INFINITY, f64::min);
    let is_straightest = |&index: &usize| {
        let neighbours = [winding[(index + 1) % count], winding[(index + count - 1) % count]];
        winding[index] < least + SAME_WINDING && neighbours.iter().all(|&other| winding[index] <= other)
    };

    // Of an oval's two straights, that by the pits comes first, or else that to the north-west.
    let stop = path.points.iter().rfind(|point| point.speed.is_some_and(|speed| speed.abs() < STANDING));
    let remoteness = |&index: &usize| {
        let position = layout.shape.stations[index].position;
        stop.map_or(position.dot(Vector::new(1.0, -0.6)), |stop| (position - stop.fix.position).length())
    };
    let best = (0..count).filter(is_straightest).min_by(|a, b| remoteness(a).total_cmp(&remoteness(b)))?;
    Some(layout.first_sound(best, 0..count, |index| winding[index])?.gate)
}

/// Gives a track its corners and, where it has one sector and its laps allow it, three of about equal length.
pub fn furnish(path: &Path, laps: &[Range<usize>], track: &mut Track) {
    let ends = if track.kind == Kind::Circuit { Ends::Joined } else { Ends::Open };
    let Some(shape) = consensus::shape(path, laps, ends) else { return };
    track.corners = Corner::all_of(&shape, &Map::around(track.gates[0].place));
    if track.sectors() > 1 {
        return;
    }
    let layout = Layout { path, laps, shape };
    let lines = layout.sector_lines();

    // All the lines, or failing that one of them.
    for lines in [lines.as_slice()].into_iter().chain(lines.chunks(1)) {
        let mut parted = track.clone();
        parted.gates.splice(1..1, lines.iter().copied());
        let mut timed = path.trial(&parted);
        timed.retain(|lap| laps.contains(&lap.points));
        if timed.len() + laps.len() / LAPS_FOR_A_STRAY >= laps.len() && !has_false_sector(&timed) {
            *track = parted;
            return;
        }
    }
}

/// The same for a path that is one exact lap of a circuit, from line to line.
pub fn furnish_from_one_lap(path: &Path, track: &mut Track) {
    let lap = 0..path.points.len();
    let Some(shape) = Shape::of(&path.line(lap.clone()), Ends::Joined) else { return };
    track.corners = Corner::all_of(&shape, &Map::around(track.gates[0].place));
    track.gates.extend(Layout { path, laps: &[lap], shape }.sector_lines());
}

/// Whether a lap gains much more in one sector than over the whole, as when its positions run ahead at a line.
fn has_false_sector(laps: &[TrialLap]) -> bool {
    let usual_lap = median(laps.iter().map(TrialLap::seconds)).unwrap_or(0.0);
    let is_false = |sector: usize| {
        let usual = median(laps.iter().map(|lap| lap.sectors[sector])).unwrap_or(0.0);
        let unexplained = |lap: &TrialLap| usual - lap.sectors[sector] - (usual_lap - lap.seconds()).max(0.0);
        laps.iter().any(|lap| unexplained(lap) > MOST_GAIN * usual)
    };
    laps.len() > 2 && (0..laps[0].sectors.len()).any(is_false)
}

impl Layout<'_> {
    fn sector_lines(&self) -> Vec<Gate> {
        (1..SECTORS).filter_map(|line| self.sector_line(line as f64 / SECTORS as f64)).collect()
    }

    fn sector_line(&self, share: f64) -> Option<Gate> {
        let count = self.shape.stations.len() as f64;
        let within = |leeway: f64| {
            let stations = ((share - leeway) * count) as usize..((share + leeway) * count) as usize;
            let cost = |index: usize| {
                self.shape.bends[index].abs() + COST_OF_LEEWAY * (index as f64 / count - share).abs() / leeway
            };
            let best = stations.clone().min_by(|&a, &b| cost(a).total_cmp(&cost(b)))?;
            self.first_sound(best, stations, cost)
        };
        let site = least_flawed(SECTOR_LEEWAYS.into_iter().filter_map(within))?;
        (site.flaws <= self.laps.len() / LAPS_FOR_A_STRAY).then_some(site.gate)
    }

    /// The site at the `best` station if it has no flaw, or else the cheapest among those with the fewest.
    fn first_sound(&self, best: usize, stations: Range<usize>, cost: impl Fn(usize) -> f64) -> Option<Site> {
        let step = stations.len().div_ceil(OTHER_PLACES).max(1);
        let mut others: Vec<_> = stations.step_by(step).collect();
        others.sort_by(|&a, &b| cost(a).total_cmp(&cost(b)));
        least_flawed([best].into_iter().chain(others).filter_map(|index| self.site(index)))
    }

    fn site(&self, index: usize) -> Option<Site> {
        let share = index as f32 / self.shape.stations.len() as f32;
        let laps = Laps { path: self.path, laps: self.laps };
        laps.site(self.shape.stations[index].position, self.shape.direction(index), share)
    }
}

impl Laps<'_> {
    /// A gate at a share of the lap, as wide as takes the laps and not the road beside them.
    pub fn site(&self, centre: Vector, direction: Vector, share: f32) -> Option<Site> {
        let mut due = Vec::new();
        let mut traffic = Vec::new();
        let mut pit_lane = 0.0_f32;
        for pass in self.path.passes(centre, direction).into_iter().filter(|pass| pass.forward) {
            match self.is_due(&pass, share) {
                Some(true) => due.push(pass.aside.abs()),
                Some(false) => traffic.push(pass.aside.abs()),
                None if pass.aside.abs() < PIT_LANE => pit_lane = pit_lane.max(pass.aside.abs()),
                None => {}
            }
        }

        let widest = due.iter().copied().fold(0.0, f32::max);
        let clearance = traffic.iter().copied().fold(f32::INFINITY, f32::min);
        let wanted = (DEFAULT_WIDTH as f32).max(2.0 * (widest.max(pit_lane) + MARGIN));
        let width = wanted.min(clearance + widest).max(LEAST_WIDTH).round();
        let missed = self.laps.len().saturating_sub(due.len());
        // A receiver errs by as much on another day, so a near miss is a flaw too.
        let crowded = traffic.iter().filter(|&&aside| aside < widest + 2.0 * MARGIN).count();
        let strayed = due.iter().filter(|&&aside| aside > PIT_LANE).count();
        let gate = Gate { place: self.path.place(centre)?, heading: Some(heading_of(direction)), width: width.into() };
        Some(Site { gate, flaws: missed + crowded + strayed })
    }

    /// Whether a pass comes at this share of its lap. `None` for one outside the laps.
    fn is_due(&self, pass: &Pass, share: f32) -> Option<bool> {
        let lap = self.laps.get(self.laps.partition_point(|lap| lap.end <= pass.index))?;
        let began = self.path.points[lap.start].along;
        let length = self.path.points[lap.end - 1].along - began;
        let off = ((pass.along - began) / length - share).abs();
        (pass.index + 1 >= lap.start).then_some(off.min((1.0 - off).abs()) < DUE + SURROUNDINGS / 2.0 / length)
    }
}

/// The first site without a flaw, so that no more are tried, or else the first with the fewest.
fn least_flawed(sites: impl Iterator<Item = Site>) -> Option<Site> {
    let mut best: Option<Site> = None;
    for site in sites {
        if site.flaws == 0 {
            return Some(site);
        }
        if best.as_ref().is_none_or(|best| site.flaws < best.flaws) {
            best = Some(site);
        }
    }
    best
}
