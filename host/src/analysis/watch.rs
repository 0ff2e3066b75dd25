//! A folder's standings for a program that keeps running while the folder changes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::{CommonGates, Standings};
use crate::lock;
use crate::store::Watch;

/// Follows a folder, whoever adds, moves, removes or rules on its laps.
pub struct LiveStandings {
    folder: PathBuf,
    watch: Mutex<Watch>,
    gates: Mutex<CommonGates>,
    latest: Mutex<(Arc<Standings>, u64)>,
}

impl LiveStandings {
    /// Nothing is read yet.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self { watch: Watch::new(&folder).into(), gates: Mutex::default(), latest: Mutex::default(), folder }
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Looks at the folder. While that cannot be read, the standings stay as they were.
    pub fn now(&self) -> Arc<Standings> {
        let mut watch = lock(&self.watch);
        match watch.changed() {
            Ok(Some(laps)) => {
                let standings = Arc::new(Standings::of(lock(&self.gates).apply(laps)));
                let mut latest = lock(&self.latest);
                *latest = (standings, latest.1 + 1);
            }
            Ok(None) => {}
            Err(error) => log::debug!("{error}"),
        }
        self.latest().0
    }

    /// The standings at the last look, and a number that changes with them. It never waits for the disk.
    pub fn latest(&self) -> (Arc<Standings>, u64) {
        lock(&self.latest).clone()
    }
}
