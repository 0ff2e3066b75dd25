//! Makes sure that the next recording finds a track's new gates in a folder, and not the old.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::model::road::is_same_length;
use crate::model::{Corner, Track};
use crate::store::{Change, Lap, track_file};

/// A track that takes the place of others.
pub struct Adoption {
    pub track: Track,
    pub old_tracks: Vec<Track>,
    /// The corners of the driven line, for a track that has none and inherits none.
    pub shape: Vec<Corner>,
}

impl Adoption {
    /// Gives the folder's track file. A track without corners keeps those of the old file.
    pub fn at_top(&mut self, folder: &Path, change: &mut Change) -> Result<PathBuf> {
        let (file, corners) = self.adopt(folder, self.shape.clone(), change)?;
        self.track.corners = corners;
        Ok(file)
    }

    /// A track file beside the laps speaks before the one at the `top`, so it must not stay behind.
    pub fn beside<'a>(&self, laps: impl IntoIterator<Item = &'a Lap>, top: &Path, change: &mut Change) -> Result<()> {
        let directories: BTreeSet<_> = laps.into_iter().map(Lap::directory).collect();
        for directory in directories.into_iter().filter(|directory| *directory != top) {
            if track_file::saved(directory).iter().any(|(_, saved)| self.replaces(saved)) {
                self.adopt(directory, Vec::new(), change)?;
            }
        }
        Ok(())
    }

    fn replaces(&self, saved: &Track) -> bool {
        self.old_tracks.iter().any(|old| old.has_gates_of(saved) && old.length == saved.length)
    }

    fn adopt(&self, folder: &Path, mut corners: Vec<Corner>, change: &mut Change) -> Result<(PathBuf, Vec<Corner>)> {
        let new = &self.track;
        let mut kept = None;
        for (file, saved) in track_file::saved(folder) {
            let has_gate = |gate| new.gates.iter().any(|known| known.is_like(gate));
            let has_new_gates = saved.gates.len() == new.gates.len()
                && saved.gates[0].is_like(&new.gates[0])
                && saved.gates.iter().all(has_gate);
            let is_other_layout = saved.length.zip(new.length).is_some_and(|(a, b)| !is_same_length(a, b));
            if has_new_gates && saved.name == new.name && (new.corners.is_empty() || new.corners == saved.corners) {
                kept = Some((file, saved));
            } else if (has_new_gates && !is_other_layout) || self.replaces(&saved) {
                log::info!("the old track is in {}", track_file::retire(&file, change).display());
                if !saved.corners.is_empty() {
                    corners = saved.corners;
                }
            }
        }
        if !new.corners.is_empty() {
            corners.clone_from(&new.corners);
        }
        let Some((file, saved)) = kept else {
            let whole = Track { corners, ..new.clone() };
            return Ok((track_file::save_with(&whole, folder, change)?, whole.corners));
        };
        if saved.corners.is_empty() && !corners.is_empty() {
            track_file::add_corners(&file, &corners, change)?;
        }
        Ok((file, corners))
    }
}
