//! Brings laps from several places onto the first one's gates, so that their sectors can compete.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use tempfile::TempDir;

use super::layout::{Layout, is_gated};
use super::{Lap, by_track, find};
use crate::record::{Options, Recording};
use crate::source::Source;
use crate::{Track, text};

/// Laps by track. Those that were timed again are temporary files, which last as long as this does.
pub struct Gathered {
    /// The laps of each track.
    pub tracks: Vec<Vec<Lap>>,
    _retimed: Vec<TempDir>,
}

/// The first path says which tracks there are. Laps from the others join them, timed again where their gates differ.
/// A path with nothing to add is refused by name.
pub fn gather(paths: &[impl AsRef<Path>]) -> Result<Gathered> {
    let mut gathered = Gathered { tracks: Vec::new(), _retimed: Vec::new() };
    for path in paths {
        let driven: Vec<_> = find(path)?.into_iter().filter(|lap| !lap.metadata.ideal && has_rows(lap)).collect();
        let groups = by_track(driven);
        if gathered.tracks.is_empty() {
            gathered.tracks = groups;
            continue;
        }
        let count = groups.len();
        let mut refused = Vec::new();
        for group in groups {
            let name = format!("{} ({})", example(&group).path.display(), describe(&group));
            refused.extend((!gathered.join(group)?).then_some(name));
        }
        if !refused.is_empty() {
            let wanted: Vec<_> = gathered.tracks.iter().map(|track| describe(track)).collect();
            let why = format!(
                "{} is of another track, direction or sector layout than {}",
                refused.join(", "),
                wanted.join(", ")
            );
            if refused.len() == count {
                bail!(why);
            }
            log::warn!("left out: {why}");
        }
    }
    ensure!(!gathered.tracks.is_empty(), "no driven laps were found");
    Ok(gathered)
}

impl Gathered {
    fn join(&mut self, group: Vec<Lap>) -> Result<bool> {
        if let Some(track) = self.tracks.iter_mut().find(|track| Layout::of(example(track)).admits(example(&group))) {
            track.extend(group);
            return Ok(true);
        }
        for track in self.tracks.iter_mut().filter(|track| is_gated(&example(track).metadata)) {
            let (folder, ours) = (tempfile::tempdir()?, example(track).metadata.clone());
            let retimed = retime(&group, ours.track(), folder.path());
            // Another layout of the circuit may pass the same gates, but not in the same distance.
            let is_as_long = |lap: &Lap| !ours.valid || (lap.metadata.distance / ours.distance - 1.0).abs() < 0.05;
            if retimed.iter().any(|lap| lap.metadata.valid && is_as_long(lap)) {
                log::info!(
                    "timed the laps beside {} again, on the first input's gates",
                    example(&group).path.display()
                );
                track.extend(retimed.into_iter().map(|lap| named_after_origin(lap, &group)));
                self._retimed.push(folder);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn has_rows(lap: &Lap) -> bool {
    let exists = lap.path.exists();
    if !exists {
        log::warn!("left out {}: only its metadata is there", lap.path.display());
    }
    exists
}

/// The lap that best shows a group's track: a valid one of middling length.
fn example(group: &[Lap]) -> &Lap {
    let mut valid: Vec<_> = group.iter().filter(|lap| lap.metadata.valid).collect();
    valid.sort_by(|a, b| a.metadata.distance.total_cmp(&b.metadata.distance));
    valid.get(valid.len().saturating_sub(1) / 2).copied().unwrap_or(&group[0])
}

fn describe(group: &[Lap]) -> String {
    let metadata = &example(group).metadata;
    let name = if metadata.track_name.is_empty() { "an unnamed track" } else { &metadata.track_name };
    format!("{name}, {}", text::counted(metadata.sectors_time.len() as u64, "sector"))
}

/// Laps that cannot be timed on the track, such as a simulator's on a GPS track, simply give none.
fn retime(laps: &[Lap], track: Track, folder: &Path) -> Vec<Lap> {
    let mut recording =
        Recording::new(Options { track: Some(track), output: folder.into(), quiet: true, ..Options::default() });
    recording.read(&Source::Laps(laps.to_vec())).and_then(|()| recording.close()).unwrap_or_default()
}

/// A temporary lap is known by the file that holds the middle of it.
fn named_after_origin(mut lap: Lap, originals: &[Lap]) -> Lap {
    let ours = &lap.metadata;
    let middle = ours.total_time - ours.lap_time / 2.0;
    let distance = |original: &&Lap| {
        let theirs = &original.metadata;
        let other_recording = ours.dated && ours.recording != theirs.recording;
        (other_recording, theirs.total_time < middle, ((theirs.total_time - middle).abs() * 1e3) as i64)
    };
    if let Some(original) = originals.iter().min_by_key(distance) {
        lap.metadata.csv_file = original.name().into();
        lap.metadata.time_stamp = original.metadata.time_stamp;
    }
    lap
}
