//! A folder's standings for a program that keeps running while the folder changes.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use lapgate_core::Duration;

use super::compare::{Gains, has_drift};
use super::{CommonGates, Standings, Winners};
use crate::lock;
use crate::model::TrackId;
use crate::store::{self, Lap, Watch};

/// Gains are worked out for this many drivers and tracks, those that were driven last.
const MOST_GAINS: usize = 64;

/// What each driver with a GPS receiver has to gain on each track, without that receiver's drift.
pub type DriversGains = HashMap<(TrackId, String), Duration>;

/// Follows a folder, whoever adds, moves, removes or rules on its laps.
pub struct LiveStandings {
    folder: PathBuf,
    watch: Mutex<Watch>,
    gates: Mutex<CommonGates>,
    latest: Mutex<(Arc<Standings>, u64)>,
    /// With the number of the standings that they were last worked out for.
    gains: Mutex<(Gains, u64)>,
    latest_gains: Mutex<Arc<DriversGains>>,
}

impl LiveStandings {
    /// Nothing is read yet.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self {
            watch: Watch::new(&folder).into(),
            gates: Mutex::default(),
            latest: Mutex::default(),
            gains: Mutex::default(),
            latest_gains: Mutex::default(),
            folder,
        }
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

    /// Works out the gains for the standings at the last look, which reads laps and takes a while.
    pub fn update_gains(&self) {
        let (standings, version) = self.latest();
        let (gains, known_version) = &mut *lock(&self.gains);
        if std::mem::replace(known_version, version) == version {
            return;
        }
        let mut stints = HashMap::<_, Vec<&Lap>>::new();
        for track in standings.tracks() {
            for lap in track.laps().map(Lap::as_recorded).filter(|lap| has_drift(lap) && !lap.metadata.ideal) {
                stints.entry((track.id, lap.metadata.driver.clone())).or_default().push(lap);
            }
        }
        let mut stints: Vec<_> = stints.into_iter().collect();
        stints.sort_by_cached_key(|(_, laps)| Reverse(laps.iter().map(|lap| lap.metadata.time_stamp).max()));
        let gain = |(stint, laps): (_, Vec<&Lap>)| {
            let sets = store::by_gates(laps.into_iter().cloned());
            let timed = sets.iter().filter_map(|laps| Some((Winners::among(laps).bests.lap()?, laps)));
            let (_, with_best) = timed.min_by_key(|(best, _)| *best)?;
            Some((stint, gains.of(with_best)?))
        };
        *lock(&self.latest_gains) = Arc::new(stints.into_iter().take(MOST_GAINS).filter_map(gain).collect());
    }

    /// The gains as they were last worked out. It never waits for the disk.
    pub fn gains(&self) -> Arc<DriversGains> {
        lock(&self.latest_gains).clone()
    }

    /// The standings at the last look, and a number that changes with them. It never waits for the disk.
    pub fn latest(&self) -> (Arc<Standings>, u64) {
        lock(&self.latest).clone()
    }
}
