//! Cuts the first lap into one section for each of its track's corners.

use std::path::{self, Path};

use super::home::Home;
use super::pair::{First, counts, has_same_gates};
use crate::Result;
use crate::model::place::{heading_of, turn_between};
use crate::model::road::is_same_length;
use crate::model::{Corner, Polyline, Track};
use crate::store::{Lap, track_file};

/// A lap without positions or corners is cut into this many parts.
const PARTS: usize = 8;
/// A lap passes within these metres and degrees of a corner's middle, whatever its receiver and its line.
const MOST_ASIDE: f32 = 40.0;
const MOST_TURN: f64 = 60.0;

/// A corner with its approach and its exit, in stations of the first lap.
pub struct Section {
    pub name: String,
    pub from: usize,
    pub to: usize,
    /// Where the road bends.
    pub bend: [usize; 2],
}

/// The corners are those of a track file in or above one of the folders. Failing that they are those of the oldest
/// lap on these gates, so that they still hold from one comparison to the next.
pub fn corners(first: &First<'_>, home: &Home<'_>) -> Result<Vec<Corner>> {
    home.folders.iter().try_for_each(|folder| track_file::check(folder))?;
    let Some(corners) = saved(first, &home.folders) else { return oldest(first.lap, home).corners() };
    if counts(first.lap) {
        for corner in corners.iter().filter(|corner| bend(first, corner).is_none()) {
            log::warn!("the corner {} is left out: the first lap does not pass its place", corner.name);
        }
    }
    Ok(corners)
}

pub fn of(first: &First<'_>, corners: &[Corner]) -> Vec<Section> {
    let last = first.reference.metres.len() - 1;
    let mut bends: Vec<_> = corners.iter().filter_map(|corner| Some((bend(first, corner)?, corner))).collect();
    bends.sort_by_key(|([from, to], _)| from + to);
    if bends.is_empty() {
        let part = |part: usize| {
            let [from, to] = [part, part + 1].map(|cut| cut * last / PARTS);
            Section { name: format!("Part {}", part + 1), from, to, bend: [from, to] }
        };
        return (0..PARTS).map(part).collect();
    }

    let middle = |[from, to]: [usize; 2]| from.midpoint(to);
    let cut = |[(before, _), (after, _)]: &[([usize; 2], &Corner); 2]| {
        before[1].midpoint(after[0]).clamp(middle(*before), middle(*after))
    };
    let cuts: Vec<_> = [0].into_iter().chain(bends.array_windows().map(cut)).chain([last]).collect();
    let section = |(&[from, to], (bend, corner)): (&[usize; 2], &([usize; 2], &Corner))| Section {
        name: corner.name.clone(),
        from,
        to,
        bend: if corner.length.is_some() { bend.map(|station| station.clamp(from, to)) } else { [from, to] },
    };
    cuts.array_windows().zip(&bends).map(section).collect()
}

/// Those of the newest track file with the lap's gates, or else with its road.
fn saved(first: &First<'_>, folders: &[&Path]) -> Option<Vec<Corner>> {
    let folders: Vec<_> = folders.iter().filter_map(|folder| path::absolute(folder).ok()).collect();
    let mut above: Vec<_> = folders.iter().flat_map(|folder| folder.ancestors()).collect();
    above.dedup();
    let mut tracks: Vec<_> = above.into_iter().flat_map(track_file::newest_first).collect();
    tracks.retain(|track| !track.corners.is_empty());

    let own = first.lap.metadata.track();
    let is_own = |track: &&Track| {
        track.has_gates_of(&own) && track.length.zip(own.length).is_none_or(|(a, b)| is_same_length(a, b))
    };
    let has_its_road = |track: &&Track| {
        track.length.is_none_or(|length| is_same_length(length, first.lap.result.distance))
            && track.corners.iter().all(|corner| bend(first, corner).is_some())
    };
    tracks.iter().find(is_own).or_else(|| tracks.iter().find(has_its_road)).map(|track| track.corners.clone())
}

fn oldest(lap: &Lap, home: &Home<'_>) -> Lap {
    let folder = home.folders[0];
    let is_candidate = |other: &Lap| other.result.is_valid() && other.path.starts_with(folder);
    let mut laps = home.laps(&[folder], is_candidate).unwrap_or_default();
    laps.sort_by(|a, b| a.metadata.order().cmp(&b.metadata.order()));
    laps.into_iter().find(|other| other.path.exists() && has_same_gates(lap, other)).unwrap_or_else(|| lap.clone())
}

/// The stations between which the first lap takes a corner, if it does.
fn bend(first: &First<'_>, corner: &Corner) -> Option<[usize; 2]> {
    let reference = &first.reference;
    let middle = first.map?.position(corner.place)?;
    let line: Polyline = reference.positions.iter().copied().collect();
    let is_its_way = |step| corner.heading.is_none_or(|heading| turn_between(heading, heading_of(step)) < MOST_TURN);
    let foot = line.nearest_where(middle, is_its_way)?;
    if (foot.position - middle).length() > MOST_ASIDE {
        return None;
    }
    let last = reference.metres.len() - 1;
    let half = corner.length.unwrap_or(0.0) as f32 / 2.0;
    let station = |metres: f32| ((metres / line.length() * last as f32).round() as usize).min(last);
    Some([foot.along - half, foot.along + half].map(station))
}
