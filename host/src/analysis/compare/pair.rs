//! One lap held against the first: where they share the road, and the gap there.

use lapgate_core::Kind;

use super::POOR;
use super::align::{Match, Reference};
use super::course::Course;
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::place::Map;
use crate::store::{self, Lap};

/// Two laps that count are of one track if they share this much of the road. Any other lap needs only the second share.
const SHARED_BY_LAPS: f64 = 0.85;
const SHARED_BY_A_PART: f64 = 0.05;

/// The lap that the others are held against.
pub struct First<'a> {
    pub lap: &'a Lap,
    pub reference: Reference,
    /// `None` without positions.
    pub map: Option<Map>,
}

pub struct Pair {
    pub course: Course,
    pub found: Match,
    /// Seconds behind the first lap, where it shares the road.
    pub gaps: Vec<Option<f64>>,
}

impl<'a> First<'a> {
    /// With the fewest stations, which do where no channels are shown.
    pub fn coarse(lap: &'a Lap) -> Result<Self> {
        let mut map = None;
        let course = Course::of(lap, &mut map).at(|| Location::File(lap.path.clone()))?;
        Ok(Self::along(lap, course, map, usize::MAX))
    }

    /// The more `columns` are to be kept for each station, the fewer stations there are.
    pub fn along(lap: &'a Lap, course: Course, map: Option<Map>, columns: usize) -> Self {
        Self { lap, reference: Reference::new(course, columns), map }
    }

    /// The station at which each sector after the first begins.
    pub fn splits(&self) -> Vec<usize> {
        let times = &self.reference.times;
        let station = |&time: &f64| times.partition_point(|&other| other < time).min(times.len() - 1);
        self.lap.metadata.sector_starts.iter().skip(1).flatten().map(station).collect()
    }

    /// A lap that `must_be_whole` is refused unless it shares nearly all the road.
    pub fn pair_with(&self, lap: &Lap, must_be_whole: bool) -> Result<Pair> {
        self.pair_along(lap, Course::of(lap, &mut self.map.clone())?, must_be_whole)
    }

    pub fn pair_along(&self, lap: &Lap, course: Course, must_be_whole: bool) -> Result<Pair> {
        let first = self.lap;
        let is_whole = starts_near(first, lap) && first.metadata.completed && lap.metadata.completed;
        let mut found = self.reference.match_with(&course, is_whole);

        let shared = found.is_on_road.iter().filter(|&&is_on| is_on).count() as f64 / found.is_on_road.len() as f64;
        let are_laps = must_be_whole && counts(first) && lap.metadata.completed;
        // Where the positions stray too far to show the road, the gates speak for it.
        let is_vouched = found.doubt > POOR && has_same_gates(first, lap);
        let needed = if are_laps && !is_vouched { SHARED_BY_LAPS } else { SHARED_BY_A_PART };
        if shared < needed || (found.positions.is_empty() && !has_same_gates(first, lap)) {
            return Err(LapsError::NotComparable.into());
        }
        if are_laps && shared < SHARED_BY_LAPS {
            let misses =
                found.positions.iter().zip(&self.reference.positions).map(|(own, first)| (*own - *first).length());
            found.doubt += f64::from(misses.fold(0.0, f32::max));
        }
        if are_laps && is_whole {
            found.is_on_road.fill(true);
        } else {
            found.keep_longest_stretch();
        }
        // On a stage a receiver's offset is in the times themselves, since the start does not cancel it.
        let are_exact = self.reference.course.is_exact && course.is_exact;
        let is_unbiased = first.metadata.track_kind == Kind::Circuit || are_exact || found.positions.is_empty();
        let ends_together = is_whole && is_unbiased && found.is_on_road.iter().all(|&is_on| is_on);
        let final_gap = ends_together.then_some(lap.metadata.lap_time - first.metadata.lap_time);
        Ok(Pair { gaps: self.gaps(&course, &found, final_gap), course, found })
    }

    /// `final_gap` is known where both laps were timed from line to line.
    fn gaps(&self, course: &Course, found: &Match, final_gap: Option<f64>) -> Vec<Option<f64>> {
        let times = &self.reference.times;
        let raw: Vec<_> = found.metres.iter().zip(times).map(|(&metres, time)| course.time_at(metres) - time).collect();
        let start = raw[found.is_on_road.iter().position(|&is_on| is_on).unwrap_or(0)];
        let end = times[raw.len() - 1];
        let mismatch = final_gap.map_or(0.0, |gap| gap - (raw[raw.len() - 1] - start));
        let gap =
            |station: usize| found.is_on_road[station].then(|| raw[station] - start + mismatch * times[station] / end);
        (0..raw.len()).map(gap).collect()
    }
}

pub fn counts(lap: &Lap) -> bool {
    lap.result.is_valid() || lap.result.is_ideal()
}

pub fn has_same_gates(a: &Lap, b: &Lap) -> bool {
    store::by_gates([a.clone(), b.clone()]).len() == 1
}

pub fn starts_near(a: &Lap, b: &Lap) -> bool {
    a.metadata.gates.first().zip(b.metadata.gates.first()).is_none_or(|(a, b)| a.is_near(b))
}
