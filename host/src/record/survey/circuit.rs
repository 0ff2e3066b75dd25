//! Finds a circuit in a path, and good places for its gates.

use lapgate_core::track::DEFAULT_MIN_LAP;
use lapgate_core::{Duration, Instant, Vector};

use super::path::{Pass, Path, median};
use crate::model::place::heading_of;
use crate::model::track::{DEFAULT_WIDTH, Gate};
use crate::{Summary, Track};

/// This many places along the path are tried for the start line, and this many for each sector line.
const START_SITES: usize = 160;
const SECTOR_SITES: usize = 16;
const SECTORS: u32 = 3;
/// Laps whose lengths differ by less than this share are laps of one circuit.
const REGULAR: f32 = 0.06;
const SHORTEST_CIRCUIT: f32 = 100.0;

/// A line across the path, and all that goes through it.
struct Site {
    centre: Vector,
    direction: Vector,
    /// Forward, within the gate.
    passes: Vec<Pass>,
    /// A pit lane, or another straight.
    others: Vec<Pass>,
    /// Passes that do not belong to a lap at speed.
    strays: usize,
    speed: f32,
}

impl Site {
    fn at(path: &Path, index: usize) -> Option<Self> {
        let (point, direction) = (path.points[index].fix.position, path.direction(index)?);
        let half = DEFAULT_WIDTH as f32 / 2.0;
        let mut all = path.passes(point, direction);
        let middle = median(all.iter().filter(|pass| pass.forward && pass.aside.abs() < half).map(|pass| pass.aside))?;
        all.iter_mut().for_each(|pass| pass.aside -= middle);

        let (passes, others): (Vec<Pass>, Vec<Pass>) =
            all.into_iter().partition(|pass| pass.forward && pass.aside.abs() < half);
        let speed = median(passes.iter().map(|pass| pass.speed))?;
        let is_odd = |pass: &&Pass| pass.aside.abs() > half / 2.0 || pass.speed < speed / 2.0;
        let is_near = |pass: &&Pass| pass.aside.abs() < if pass.forward { 2.0 * half } else { half };
        Some(Self {
            centre: point + Vector::new(direction.z, -direction.x) * middle,

            strays: passes.iter().filter(is_odd).count() + others.iter().filter(is_near).count(),
            direction,
            passes,
            others,
            speed,
        })
    }

    /// A fast car crosses a line in the least time, so that an error in its position costs the least.
    fn merit(&self) -> f32 {
        self.speed / (1.0 + 4.0 * self.strays as f32 / self.passes.len() as f32)
    }

    fn gate(&self, path: &Path) -> Option<Gate> {
        path.gate_around(self.centre, heading_of(self.direction), &self.passes, &self.others)
    }
}

/// How many of the laps between a line's passes have the usual length, and that length.
pub fn regular_laps(passes: &[Pass]) -> (usize, f32) {
    let laps = passes.array_windows().filter(|[from, to]| to.time - from.time >= DEFAULT_MIN_LAP);
    let lengths: Vec<_> =
        laps.map(|[from, to]| to.along - from.along).filter(|&length| length >= SHORTEST_CIRCUIT).collect();
    let usual = median(lengths.iter().copied()).unwrap_or(0.0);
    (lengths.iter().filter(|&&length| (length / usual - 1.0).abs() < REGULAR).count(), usual)
}

/// The start line of the circuit in a path, if it has `least_laps` laps of one length.
pub fn start_line(path: &Path, least_laps: usize) -> Option<Gate> {
    let first = path.points.first()?.along;
    // The golden ratio spreads the sites evenly round a lap of any length.
    let along = |site: usize| first + (site as f32 * 0.618_034).fract() * path.length();
    let index = |site: usize| path.points.partition_point(|point| point.along < along(site)).min(path.points.len() - 1);
    let sites: Vec<_> = (0..START_SITES)
        .filter_map(|site| Site::at(path, index(site)))
        .map(|site| (regular_laps(&site.passes), site))
        .collect();

    // A line that the car passes twice a lap, or misses now and then, explains less of the path or fewer laps.
    let covered = |&(laps, length): &(usize, f32)| laps as f32 * length;
    let most_covered = sites.iter().map(|(laps, _)| covered(laps)).fold(0.0, f32::max);
    let sites: Vec<_> = sites.iter().filter(|(laps, _)| covered(laps) > 0.7 * most_covered).collect();
    let most_laps = sites.iter().map(|((laps, _), _)| *laps).max()?;
    // One loop in a long drive is a block that the car went round.
    if most_laps < least_laps || (most_laps == 1 && most_covered < 0.3 * path.length()) {
        return None;
    }
    let score = |((laps, _), site): &&((usize, f32), Site)| site.merit() * (*laps as f32 / most_laps as f32).powi(3);
    sites.into_iter().max_by(|a, b| score(a).total_cmp(&score(b)))?.1.gate(path)
}

/// Parts a track that has one sector into three of about equal time, where the path allows it.
pub fn add_sectors(path: &Path, track: &mut Track) {
    let laps = path.trial(&*track);
    let Some(best) =
        laps.iter().filter(|lap| lap.is_valid()).min_by_key(|lap| lap.time).filter(|_| track.sectors() == 1)
    else {
        return;
    };
    let gates: Option<Vec<_>> =
        (1..SECTORS).map(|line| sector_line(path, &laps, best, f64::from(line) / f64::from(SECTORS))).collect();
    let mut parted = track.clone();
    parted.gates.splice(1..1, gates.unwrap_or_default());
    if path.trial(&parted).iter().any(|lap| lap.is_valid() && lap.ended == best.ended) {
        *track = parted;
    }
}

fn sector_line(path: &Path, laps: &[Summary], best: &Summary, share: f64) -> Option<Gate> {
    let moment = |site: usize| -> Instant {
        let share = share + 0.16 * (site as f64 / (SECTOR_SITES - 1) as f64 - 0.5);
        best.ended - Duration::from_secs_f64(best.time.secs_f64() * (1.0 - share))
    };
    let passed_once = |site: &Site| {
        let before = |time: Instant| site.passes.partition_point(|pass| pass.time < time);
        laps.iter().filter(|lap| before(lap.ended) == before(lap.ended - lap.time) + 1).count()
    };
    let sites = (0..SECTOR_SITES)
        .filter_map(|site| Site::at(path, path.index_at(moment(site))?))
        .map(|site| (passed_once(&site), site));
    sites.max_by(|a, b| a.0.cmp(&b.0).then(a.1.merit().total_cmp(&b.1.merit())))?.1.gate(path)
}
