//! The stage that each game had loaded, kept on disk, since the mod does not repeat it to a relay that has restarted.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

use lapgate_core::Vector;
use serde::{Deserialize, Serialize};

use super::stage::Stage;
use crate::Result;
use crate::store::Replacement;

const FILE: &str = ".lapgate-stages.json";

#[derive(Clone, Serialize, Deserialize)]
struct Kept {
    level: Option<i64>,
    line: Vec<[f32; 2]>,
}

/// By seat.
type Stages = BTreeMap<String, Kept>;
/// A seat, and the stage that it has now.
type Change = (String, Kept);

pub struct Memory {
    /// As they were when the relay started.
    earlier: Stages,
    /// A thread writes, so that no disk holds up the network.
    writer: Option<(Sender<Change>, JoinHandle<()>)>,
}

impl Memory {
    /// A file that cannot be read remembers nothing, and its drivers are told to load their stages again.
    pub fn open(folder: &Path) -> Self {
        let json = std::fs::read(folder.join(FILE)).unwrap_or_default();
        let earlier: Stages = serde_json::from_slice(&json).unwrap_or_default();
        let mut stages = earlier.clone();
        let folder = folder.to_owned();
        let (sender, changes) = channel();
        let thread = thread::spawn(move || {
            while let Ok(change) = changes.recv() {
                stages.extend([change].into_iter().chain(changes.try_iter()));
                if let Err(error) = save(&stages, &folder) {
                    log::warn!("cannot note the loaded stage, so load it again after a restart: {error}");
                }
            }
        });
        Self { earlier, writer: Some((sender, thread)) }
    }

    pub fn take(&mut self, seat: &str) -> Option<Stage> {
        let Kept { level, line } = self.earlier.remove(seat)?;
        let line = Arc::new(line.into_iter().map(|[x, z]| Vector::new(x, z)).collect());
        Some(Stage { level, info: None, line })
    }

    pub fn keep(&self, seat: &str, stage: &Stage) {
        let line = stage.line.points().iter().map(|point| [point.x, point.z]).collect();
        if let Some((sender, _)) = &self.writer {
            let _ = sender.send((seat.into(), Kept { level: stage.level, line }));
        }
    }

    /// Waits until all is written.
    pub fn close(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }
}

fn save(stages: &Stages, folder: &Path) -> Result<()> {
    Ok(Replacement::begin(&folder.join(FILE))?.commit_with(&serde_json::to_vec(stages)?)?)
}
