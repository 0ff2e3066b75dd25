//! Brings laps from several places onto the first one's gates, so that their sectors can compete.

use std::collections::HashMap;
use std::path::Path;

use lapgate_core::Kind;

use crate::error::{LapsError, Result};
use crate::model::Track;
use crate::record::{time_again, unbroken_runs};
use crate::store::{self, Lap, Scratch, TrackLaps};
use crate::text;

/// Laps by their gates. Those that were timed again are temporary files, which last as long as this does.
pub struct Gathered {
    /// The laps of each set of gates.
    pub tracks: Vec<Vec<Lap>>,
    scratch: Scratch,
}

/// The first path says which tracks there are. Laps from the others join them, timed again where their gates differ.
/// A path with nothing to add is refused by name.
pub fn gather(paths: &[impl AsRef<Path>]) -> Result<Gathered> {
    let mut gathered = Gathered { tracks: Vec::new(), scratch: Scratch::new()? };
    for path in paths {
        let groups = store::by_gates(store::find(path)?.into_iter().filter(|lap| !lap.metadata.ideal && has_rows(lap)));
        if gathered.tracks.is_empty() {
            gathered.tracks = groups;
            continue;
        }
        let mut refused = Vec::new();
        for group in &groups {
            if !gathered.join(group)? {
                refused.push(format!("{} ({})", example(group).path.display(), describe(group)));
            }
        }
        if !refused.is_empty() {
            let wanted: Vec<_> = gathered.tracks.iter().map(|track| describe(track)).collect();
            let refusal = LapsError::OtherTrack { laps: refused.join(", "), wanted: wanted.join(", ") };
            if refused.len() == groups.len() {
                return Err(refusal.into());
            }
            log::warn!("left out: {refusal}");
        }
    }
    if gathered.tracks.is_empty() { Err(LapsError::NoneDriven.into()) } else { Ok(gathered) }
}

impl Gathered {
    fn join(&mut self, group: &[Lap]) -> Result<bool> {
        let has_same_gates =
            |track: &&mut Vec<Lap>| store::by_gates([example(track).clone(), example(group).clone()]).len() == 1;
        if let Some(track) = self.tracks.iter_mut().find(has_same_gates) {
            track.extend_from_slice(group);
            return Ok(true);
        }
        for track in self.tracks.iter_mut().filter(|track| example(track).metadata.is_gated()) {
            let ours = example(track);
            let retimed = on_other_gates(group, &ours.metadata.track(), self.scratch.path())?;
            if is_same_road(ours, &retimed) {
                log::info!("timed the laps beside {} again, on the first input's gates", example(group).path.display());
                track.extend(named_after_origins(retimed, group));
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Times laps on a track, as files below `scratch`. Those that cannot be, such as a simulator's on a GPS track, give none.
pub(super) fn on_other_gates(laps: &[Lap], track: &Track, scratch: &Path) -> Result<Vec<Lap>> {
    let mut retimed = Vec::new();
    for run in unbroken_runs(laps) {
        match time_again(&run, track, &tempfile::tempdir_in(scratch)?.keep()) {
            Err(error) if matches!(error.cause(), crate::Error::Track(_)) => {}
            laps => retimed.extend(laps?),
        }
    }
    Ok(retimed)
}

/// The lap that takes one's place on a track, from the rows of a `window` of laps around it.
pub(super) fn counterpart(lap: &Lap, window: &[Lap], track: &Track, scratch: &Path) -> Result<Option<Lap>> {
    Ok(on_other_gates(window, track, scratch)?.into_iter().find(|new| new.id() == lap.id()))
}

/// The unbroken run of a lap's session that holds it, and its place there.
pub(super) fn run_with<'a>(lap: &Lap, laps: impl IntoIterator<Item = &'a Lap>) -> Option<(Vec<Lap>, usize)> {
    let is_beside = |other: &&Lap| other.metadata.session == lap.metadata.session;
    let session: Vec<_> = laps.into_iter().filter(is_beside).cloned().collect();
    unbroken_runs(&session).into_iter().find_map(|run| {
        let index = run.iter().position(|other| other.id() == lap.id())?;
        Some((run, index))
    })
}

/// A lap with those of its two neighbours that may lend their rows, in which another start line lies.
pub(super) fn window(run: &[Lap], index: usize, may_lend: fn(&Lap) -> bool) -> &[Lap] {
    let lends = |other: &usize| run.get(*other).is_some_and(may_lend);
    let first = index.checked_sub(1).filter(lends).unwrap_or(index);
    let last = Some(index + 1).filter(lends).unwrap_or(index);
    &run[first..=last]
}

/// Whether laps that were timed on some gates have a valid one that goes the way of a known lap.
/// Another layout of a circuit may pass the same gates.
pub(super) fn is_same_road(known: &Lap, retimed: &[Lap]) -> bool {
    let Some(new) = TrackLaps::example(retimed).filter(|lap| lap.metadata.valid) else { return false };
    let shows_road = known.metadata.valid && new.metadata.track_kind == Kind::Circuit;
    let roads = || known.road().ok().zip(new.road().ok());
    !shows_road || roads().is_some_and(|(known, new)| known.is_empty() || known.is_same(&new))
}

fn has_rows(lap: &Lap) -> bool {
    let exists = lap.path.exists();
    if !exists {
        log::warn!("left out {}: only its metadata is there", lap.path.display());
    }
    exists
}

fn example(group: &[Lap]) -> &Lap {
    TrackLaps::example(group).unwrap_or(&group[0])
}

fn describe(group: &[Lap]) -> String {
    let metadata = &example(group).metadata;
    let name = if metadata.track_name.is_empty() { "an unnamed track" } else { &metadata.track_name };
    format!("{name}, {}", text::counted(metadata.sectors_time.len() as u64, "sector"))
}

/// A temporary lap is known by the file whose place it takes, or else by the nearest in time.
fn named_after_origins(mut laps: Vec<Lap>, originals: &[Lap]) -> Vec<Lap> {
    let by_id: HashMap<_, _> = originals.iter().map(|old| (old.id(), old)).collect();
    for lap in &mut laps {
        let nearest = || originals.iter().min_by_key(|old| old.metadata.time_stamp.abs_diff(lap.metadata.time_stamp));
        if let Some(original) = by_id.get(&lap.id()).copied().or_else(nearest) {
            lap.metadata.csv_file = original.name().into();
            lap.metadata.time_stamp = original.metadata.time_stamp;
        }
    }
    laps
}
