//! Puts some laps in the place of others, with the files that go with them, all at once or not at all.
//!
//! The new rows gather in a hidden folder, the stage. The change takes effect when its plan appears there: from then
//! on, whoever next opens or reads the lap folder finishes it. Without a plan, the next recorder clears the stage.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::{self, folder_of, sync_directory};
use super::draft::PREFIX;
use super::heritage::settle_claims;
use super::naming::{Naming, remove_lap, write_synced};
use super::{Lap, Metadata, Replacement, Turn, name, turn};

const EXTENSION: &str = ".change";
/// Whoever works in a stage holds this file's lock.
const LOCK: &str = "lock";
/// The plan's name says how far it has come. A new lap may take an old one's name, so no removal is ever repeated
/// once the placing has begun.
const REMOVING: &str = "removing";
const PLACING: &str = "placing";

#[derive(Serialize, Deserialize)]
struct Plan {
    /// CSVs, from the stage's folder.
    removed: Vec<PathBuf>,
    /// The rows of each are in the stage, under its number.
    added: Vec<Addition>,
    #[serde(default)]
    files: Files,
}

/// What happens to files other than laps' rows, from the stage's folder.
#[derive(Default, Serialize, Deserialize)]
struct Files {
    moved: Vec<(PathBuf, PathBuf)>,
    /// The contents of each are in the stage, under its number.
    written: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Addition {
    metadata: Metadata,
    /// The CSV whose place it takes. A lap stays where its owner has filed it, and keeps a name that they gave it.
    forebear: Option<PathBuf>,
}

pub struct Change {
    stage: PathBuf,
    added: usize,
    files: Files,
    turn: Option<Turn>,
}

impl Change {
    pub fn begin(directory: &Path) -> io::Result<Self> {
        let stage = directory.join(format!("{PREFIX}{:016x}{EXTENSION}", fastrand::u64(..)));
        fs::create_dir(&stage)?;
        disk::hide_if_ours(&stage);
        let turn = Turn::take(&stage.join(LOCK))?;
        Ok(Self { stage, added: 0, files: Files::default(), turn: Some(turn) })
    }

    /// A place for any work that goes with the change.
    pub fn stage(&self) -> &Path {
        &self.stage
    }

    /// Takes over a file in the stage as the rows of the next new lap, and gives its new path.
    pub fn add(&mut self, rows: &Path) -> io::Result<PathBuf> {
        let path = rows_of(&self.stage, self.added);
        File::options().write(true).open(rows)?.sync_data()?;
        disk::rename(rows, &path)?;
        self.added += 1;
        Ok(path)
    }

    /// Gives a small file in or below the folder these contents.
    pub fn write(&mut self, path: &Path, contents: &[u8]) -> io::Result<()> {
        write_synced(&contents_of(&self.stage, self.files.written.len()), contents)?;
        self.files.written.push(self.within(path));
        Ok(())
    }

    /// Moves a file to a free name, before any is written.
    pub fn rename(&mut self, from: &Path, to: &Path) {
        self.files.moved.push((self.within(from), self.within(to)));
    }

    /// Whether a file will be there once the change is made.
    pub fn leaves(&self, path: &Path) -> bool {
        let own = self.within(path);
        let Files { moved, written } = &self.files;
        let is_made = written.contains(&own) || moved.iter().any(|(_, to)| *to == own);
        is_made || (path.exists() && moved.iter().all(|(from, _)| *from != own))
    }

    fn within(&self, path: &Path) -> PathBuf {
        path.strip_prefix(folder_of(&self.stage)).unwrap_or(path).to_owned()
    }

    /// `added` describes the rows that were added, in their order. Gives the new laps.
    pub fn commit(mut self, removed: &[Lap], mut added: Vec<Metadata>) -> io::Result<Vec<Lap>> {
        settle_claims(&mut added);
        let files = std::mem::take(&mut self.files);
        let within = |lap: &Lap| self.within(&lap.path);
        let forebears: HashMap<_, _> = removed.iter().map(|lap| (lap.id(), within(lap))).collect();
        let addition = |metadata: Metadata| Addition { forebear: forebears.get(&metadata.id).cloned(), metadata };
        let plan = Plan {
            removed: removed.iter().map(within).collect(),
            added: added.into_iter().map(addition).collect(),
            files,
        };
        let draft = self.stage.join("plan");
        write_synced(&draft, &serde_json::to_vec(&plan)?)?;
        sync_directory(&self.stage)?;
        disk::rename(&draft, &self.stage.join(REMOVING))?;
        sync_directory(&self.stage)?;
        sync_directory(folder_of(&self.stage))?;
        carry_out(&self.stage, plan)
    }

    pub fn is_stage(name: &str) -> bool {
        name.starts_with(PREFIX) && name.ends_with(EXTENSION)
    }

    /// Sees a stage's change to its end, if it has taken effect, and says whether it had.
    pub fn await_or_finish(stage: &Path) -> io::Result<bool> {
        if plan_in(stage).is_none() {
            return Ok(false);
        }
        let lock = stage.join(LOCK);
        let turn = File::open(&lock).and_then(|file| Turn::take_open(file, &lock));
        // Its owner may have finished it meanwhile.
        let Some(plan) = plan_in(stage) else { return Ok(true) };
        let turn = match turn {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            turn => Some(turn?),
        };
        carry_out(stage, serde_json::from_slice(&fs::read(plan)?)?)?;
        drop(turn);
        clear(stage);
        Ok(true)
    }

    /// Finishes or clears a stage that nobody works in any more.
    pub fn recover(stage: &Path) -> io::Result<()> {
        if !Self::await_or_finish(stage)? && is_abandoned(stage) && plan_in(stage).is_none() {
            clear(stage);
        }
        Ok(())
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        if plan_in(&self.stage).is_none() {
            self.turn = None;
            clear(&self.stage);
        }
    }
}

/// The lock is tried last. A new stage has none for a moment, but its owner takes it before any work lies there.
fn is_abandoned(stage: &Path) -> bool {
    let is_old = stage.metadata().is_ok_and(|state| !turn::is_newborn(&state));
    let has_work = stage.read_dir().is_ok_and(|mut entries| entries.nth(1).is_some());
    if !is_old && !has_work {
        return false;
    }
    match File::open(stage.join(LOCK)) {
        Ok(lock) => turn::take_if_abandoned(&lock, &[stage]),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}

/// The turn must have ended, since Windows may keep a folder that has an open file. What stays harms no lap.
fn clear(stage: &Path) {
    let _ = disk::patiently(|| fs::remove_dir_all(stage));
}

/// A plan is a file like any other, and may not reach outside its folder.
fn leads_down(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

fn rows_of(stage: &Path, number: usize) -> PathBuf {
    stage.join(format!("{number}.rows"))
}

fn contents_of(stage: &Path, number: usize) -> PathBuf {
    stage.join(format!("{number}.file"))
}

fn plan_in(stage: &Path) -> Option<PathBuf> {
    [REMOVING, PLACING].into_iter().map(|name| stage.join(name)).find(|plan| plan.exists())
}

fn carry_out(stage: &Path, plan: Plan) -> io::Result<Vec<Lap>> {
    let directory = folder_of(stage);
    if stage.join(REMOVING).exists() {
        let removed: Vec<_> =
            plan.removed.iter().filter(|csv| leads_down(csv)).map(|csv| directory.join(csv)).collect();
        removed.iter().try_for_each(|csv| remove_lap(csv))?;
        sync_folders_of(&removed)?;
        plan.files.move_aside(directory)?;
        disk::rename(&stage.join(REMOVING), &stage.join(PLACING))?;
        sync_directory(stage)?;
    }
    let mut laps = Vec::new();
    for (number, Addition { mut metadata, forebear }) in plan.added.into_iter().enumerate() {
        let forebear = forebear.filter(|csv| leads_down(csv)).map(|csv| directory.join(csv));
        let given_name = forebear.as_deref().and_then(|csv| csv.file_name()?.to_str());
        let name =
            given_name.filter(|name| name::parse(name).is_none()).map_or_else(|| name::of(&metadata), Into::into);
        let mut naming = Naming::new(forebear.as_deref().map_or(directory, folder_of));
        let path = naming.place_as(name, &rows_of(stage, number), &mut metadata)?;
        laps.push(Lap::at(path, metadata));
    }
    plan.files.place(stage)?;
    disk::remove(&stage.join(PLACING))?;
    Ok(laps)
}

fn sync_folders_of(files: &[PathBuf]) -> io::Result<()> {
    let folders: HashSet<_> = files.iter().map(|file| folder_of(file)).collect();
    folders.into_iter().try_for_each(sync_directory)
}

impl Files {
    fn move_aside(&self, directory: &Path) -> io::Result<()> {
        for (from, to) in self.moved.iter().filter(|(from, to)| leads_down(from) && leads_down(to)) {
            let from = directory.join(from);
            if from.exists() {
                disk::rename(&from, &directory.join(to))?;
            }
            sync_directory(folder_of(&from))?;
        }
        Ok(())
    }

    fn place(&self, stage: &Path) -> io::Result<()> {
        let mut placed = Vec::new();
        for (number, path) in self.written.iter().enumerate().filter(|(_, path)| leads_down(path)) {
            let contents = contents_of(stage, number);
            let path = folder_of(stage).join(path);
            match disk::rename(&contents, &path) {
                // An earlier try has placed it, or its folder has been taken away since.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                    Replacement::begin(&path)?.commit_with(&fs::read(contents)?)?;
                }
                outcome => outcome?,
            }
            placed.push(path);
        }
        placed.retain(|path| path.exists());
        sync_folders_of(&placed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stage_with_work(folder: &Path) -> PathBuf {
        let stage = folder.join(format!("{PREFIX}0{EXTENSION}"));
        fs::create_dir(&stage).unwrap();
        fs::write(rows_of(&stage, 0), "rows").unwrap();
        fs::write(rows_of(&stage, 1), "rows").unwrap();
        stage
    }

    #[test]
    fn a_stage_is_cleared_only_once_its_owner_is_gone() {
        let folder = tempfile::tempdir().unwrap();
        let stage = stage_with_work(folder.path());
        let owner = Turn::take(&stage.join(LOCK)).unwrap();
        Change::recover(&stage).unwrap();
        assert!(rows_of(&stage, 0).exists());

        drop(owner);
        Change::recover(&stage).unwrap();
        assert!(!stage.exists());
    }

    #[cfg(unix)]
    #[test]
    fn a_lock_that_cannot_be_opened_may_be_held() {
        let folder = tempfile::tempdir().unwrap();
        let stage = stage_with_work(folder.path());
        // A link to itself opens for nobody.
        std::os::unix::fs::symlink(LOCK, stage.join(LOCK)).unwrap();
        Change::recover(&stage).unwrap();
        assert!(rows_of(&stage, 0).exists());

        let lap = folder.path().join("lap.csv");
        fs::write(&lap, "rows").unwrap();
        fs::write(stage.join(REMOVING), r#"{"removed": ["lap.csv"], "added": []}"#).unwrap();
        assert!(Change::recover(&stage).is_err());
        assert!(lap.exists());
    }
}
