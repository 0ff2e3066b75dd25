//! Where a comparison looks for track files, and for laps beyond those that it compares.

use std::path::Path;

use crate::Result;
use crate::analysis::retirements::retire;
use crate::store::{self, Lap, TrackLaps};

pub struct Home<'a> {
    /// Each once, and first that of the first lap.
    pub folders: Vec<&'a Path>,
    /// The laps there, where the caller has read them already.
    known: Option<&'a [TrackLaps]>,
}

impl<'a> Home<'a> {
    pub fn new(all: impl IntoIterator<Item = &'a Path>, known: Option<&'a [TrackLaps]>) -> Self {
        let mut folders = Vec::new();
        for folder in all {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        Self { folders, known }
    }

    /// The laps that are wanted, as their files have them. The folders are read only if no laps are known.
    pub fn laps(&self, folders: &[&Path], is_wanted: impl Fn(&Lap) -> bool) -> Result<Vec<Lap>> {
        if let Some(tracks) = self.known {
            let laps = tracks.iter().flat_map(TrackLaps::laps).map(Lap::as_recorded);
            return Ok(laps.filter(|lap| is_wanted(lap)).cloned().collect());
        }
        let mut laps = store::find_all(folders)?;
        retire(&mut laps);
        laps.retain(is_wanted);
        Ok(laps)
    }
}
