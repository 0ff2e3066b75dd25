//! Sorts laps by the road that they were driven on, and within it by the gates that timed them.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use lapgate_core::Kind;

use super::{Lap, Metadata, Outline};
use crate::model::road::is_same_length;
use crate::model::{Gate, Ingredients, Road, Track, TrackId};

/// Laps whose distances differ by more than this share are not worth holding against each other.
const HOPELESS_LENGTH: f64 = 0.25;

/// What may end the name of a game's stage.
const DIRECTIONS: [&str; 6] = ["forward", "reverse", "northbound", "eastbound", "southbound", "westbound"];

/// The laps of one track.
#[derive(Clone, Debug)]
pub struct TrackLaps {
    /// It comes from the track's oldest lap.
    pub id: TrackId,
    /// That of its newest lap that has one.
    pub name: String,
    /// The laps of each set of gates. Only sectors within one set can be held against each other.
    pub gate_sets: Vec<Vec<Lap>>,
}

impl TrackLaps {
    /// All of them.
    pub fn laps(&self) -> impl Iterator<Item = &Lap> + Clone {
        self.gate_sets.iter().flatten()
    }

    /// The lap that best shows a track: a valid one of middling length, or else the longest.
    pub(crate) fn example<'a>(laps: impl IntoIterator<Item = &'a Lap>) -> Option<&'a Lap> {
        let (mut valid, others): (Vec<_>, Vec<_>) = laps.into_iter().partition(|lap| lap.metadata.valid);
        valid.sort_by(|a, b| a.result.distance.total_cmp(&b.result.distance));
        let longest = || others.into_iter().max_by(|a, b| a.result.distance.total_cmp(&b.result.distance));
        valid.get(valid.len().saturating_sub(1) / 2).copied().or_else(longest)
    }
}

/// Sorts laps into tracks, in the order in which they first appear.
pub fn by_track(laps: impl IntoIterator<Item = Lap>) -> Vec<TrackLaps> {
    let sets = by_gates(laps);
    let shapes: Vec<_> = sets.iter().map(|laps| Shape::of(laps)).collect();
    let mut homes: Vec<usize> = Vec::new();
    for (set, shape) in shapes.iter().enumerate() {
        let is_home = |&other: &usize| homes[other] == other && shape.is_same(&shapes[other]);
        homes.push((0..set).find(is_home).unwrap_or(set));
    }
    drop(shapes);

    let mut tracks = vec![Vec::new(); sets.len()];
    for (home, laps) in homes.into_iter().zip(sets) {
        tracks[home].push(laps);
    }
    tracks.into_iter().filter_map(named).collect()
}

fn named(gate_sets: Vec<Vec<Lap>>) -> Option<TrackLaps> {
    let laps = || gate_sets.iter().flatten().map(|lap| &lap.metadata);
    let oldest = laps().min_by(|a, b| a.order().cmp(&b.order()))?;
    let newest = laps().filter(|lap| !lap.track_name.is_empty()).max_by(|a, b| a.order().cmp(&b.order()));
    let gates = oldest.gates.iter().fold(Ingredients::new("track"), |id, gate| id.place(Some(gate.place)));
    Some(TrackLaps {
        id: gates.text(&oldest.track_name).number(oldest.track_length.unwrap_or(0.0) as i64).into(),
        name: newest.map(|lap| lap.track_name.clone()).unwrap_or_default(),
        gate_sets,
    })
}

/// The way that the laps of one set of gates went, which is read only if it is needed.
struct Shape<'a> {
    example: Option<&'a Lap>,
    road: OnceCell<Road>,
}

impl<'a> Shape<'a> {
    fn of(laps: &'a [Lap]) -> Self {
        let whole = laps.iter().filter(|lap| lap.metadata.valid && !lap.metadata.ideal);
        Self { example: TrackLaps::example(whole), road: OnceCell::new() }
    }

    fn is_same(&self, other: &Self) -> bool {
        let Some((a, b)) = self.example.zip(other.example) else { return false };
        let ours = &a.metadata;
        let theirs = &b.metadata;
        // Each of a game's stages has a world of its own, and a stage's ends are part of what it is.
        let has_same_ends = ours.track_kind == Kind::Circuit
            || ours.track().ends().zip(theirs.track().ends()).all(|(a, b)| a.is_like(b));
        let goes_by_name = ours.clocked && ours.track_kind == Kind::Stage;
        let is_same_world = ours.clocked == theirs.clocked && (!goes_by_name || ours.track_name == theirs.track_name);
        let has_no_distance = ours.distance == 0.0 || theirs.distance == 0.0;
        let is_near =
            |(a, b): (&Gate, &Gate)| a.place.distance(b.place).is_some_and(|apart| f64::from(apart) < ours.distance);
        ours.track_kind == theirs.track_kind
            && has_same_ends
            && is_same_world
            && (has_no_distance || (ours.distance / theirs.distance - 1.0).abs() < HOPELESS_LENGTH)
            && ours.gates.first().zip(theirs.gates.first()).is_none_or(is_near)
            && self.road(a).is_same(other.road(b))
    }

    fn road(&self, example: &Lap) -> &Road {
        self.road.get_or_init(|| example.road().unwrap_or_default())
    }
}

/// Sorts laps into one group for each set of gates, in the order in which they first appear.
pub fn by_gates(laps: impl IntoIterator<Item = Lap>) -> Vec<Vec<Lap>> {
    let mut laps: Vec<Lap> = laps.into_iter().collect();
    let groups = group_numbers(&laps);
    // The laps are sorted where they lie and then cut from the end, so that they are never in memory twice.
    let mut sizes = vec![0; groups.iter().max().map_or(0, |last| last + 1)];
    groups.iter().for_each(|&group| sizes[group] += 1);
    sort_into_groups(&mut laps, &groups);
    let mut sets = Vec::new();
    for size in sizes.into_iter().rev() {
        sets.push(if size == laps.len() { std::mem::take(&mut laps) } else { laps.split_off(laps.len() - size) });
        laps.shrink_to_fit();
    }
    sets.reverse();
    sets
}

/// Within a group, the laps keep their order.
fn sort_into_groups(laps: &mut [Lap], groups: &[usize]) {
    let mut order: Vec<_> = (0..laps.len()).collect();
    order.sort_by_key(|&lap| groups[lap]);
    let mut targets = vec![0; laps.len()];
    order.into_iter().enumerate().for_each(|(target, lap)| targets[lap] = target);
    for place in 0..laps.len() {
        while targets[place] != place {
            let target = targets[place];
            laps.swap(place, target);
            targets.swap(place, target);
        }
    }
}

/// For each lap its set of gates, numbered in the order in which they first appear.
fn group_numbers(laps: &[Lap]) -> Vec<usize> {
    let mut sets: Vec<GateSet<'_>> = Vec::new();
    let mut groups = vec![0; laps.len()];
    // Finished laps found the sets, since only they show all of a track's sectors.
    for is_finished in [true, false] {
        for (lap, group) in laps.iter().zip(&mut groups).filter(|(lap, _)| lap.metadata.completed == is_finished) {
            *group = sets.iter().rposition(|set| set.admits(lap)).unwrap_or(sets.len());
            if *group == sets.len() {
                sets.push(GateSet { lap, seen: OnceCell::new() });
            }
        }
    }
    let mut numbers = HashMap::new();
    for group in &mut groups {
        let next = numbers.len();
        *group = *numbers.entry(*group).or_insert(next);
    }
    groups
}

/// A group's gates, as its first lap shows them.
struct GateSet<'a> {
    lap: &'a Lap,
    /// From the rows of a lap whose metadata has no gates, once they are needed.
    seen: OnceCell<Arc<[Gate]>>,
}

impl GateSet<'_> {
    fn admits(&self, lap: &Lap) -> bool {
        let ours = &self.lap.metadata;
        let theirs = &lap.metadata;
        if ours.has_exact_gates() && theirs.has_exact_gates() {
            // Layouts of one kart track share their gates, and differ in length.
            let is_as_long = ours.track_length.zip(theirs.track_length).is_none_or(|(a, b)| is_same_length(a, b));
            let is_identical = ours.track_kind == theirs.track_kind && ours.gates == theirs.gates;
            let starts_alike = ours.gates[0].is_like(&theirs.gates[0]);
            return is_as_long && (is_identical || (starts_alike && ours.track().has_gates_of(&theirs.track())));
        }

        // The gates tell a stage's direction, whatever its name calls that.
        let is_same_way = ours.clocked && theirs.clocked && !ours.gates.is_empty() && ours.gates == theirs.gates;
        if is_same_way && without_direction(&ours.track_name) == without_direction(&theirs.track_name) {
            return true;
        }

        // A drive that met no gates shows nothing of being on any other's track.
        let is_adrift = |lap: &Metadata| lap.gates.is_empty() && lap.track_name.is_empty() && !lap.recording.is_empty();
        let are_strangers = (is_adrift(ours) && theirs.is_gated()) || (is_adrift(theirs) && ours.is_gated());
        if are_strangers || ours.sectors_by_distance != theirs.sectors_by_distance {
            return false;
        }
        // Without gates, only the length tells two layouts of one venue apart.
        if let Some((a, b)) = ours.track_length.zip(theirs.track_length)
            && (ours.gates.is_empty() || theirs.gates.is_empty())
            && !Track::is_as_long_by_speed(a, b)
        {
            return false;
        }

        let fits =
            |whole: &Metadata, part: &Metadata| !part.completed && part.sectors_time.len() < whole.sectors_time.len();
        let has_same_sectors =
            ours.sectors_time.len() == theirs.sectors_time.len() || fits(ours, theirs) || fits(theirs, ours);
        let are_near = |ours: &[Gate], theirs: &[Gate]| ours.iter().zip(theirs).all(|(a, b)| a.is_near(b));
        if ours.track_name.is_empty() || theirs.track_name.is_empty() {
            has_same_sectors && are_near(self.seen.get_or_init(|| gates_or_seen(self.lap)), &gates_or_seen(lap))
        } else {
            has_same_sectors && ours.track_name == theirs.track_name && are_near(&ours.gates, &theirs.gates)
        }
    }
}

fn without_direction(name: &str) -> &str {
    name.rsplit_once(", ").filter(|(_, last)| DIRECTIONS.contains(last)).map_or(name, |(place, _)| place)
}

fn gates_or_seen(lap: &Lap) -> Arc<[Gate]> {
    if !lap.metadata.gates.is_empty() || !lap.metadata.recording.is_empty() {
        return lap.metadata.gates.clone();
    }
    lap.rows().and_then(|mut rows| Outline::of(&mut rows)).map(|outline| outline.gates().into()).unwrap_or_default()
}
