//! Takes whole laps into a folder. A drive that is there already is not stored twice, and loses nothing.

use std::fs;
use std::path::{Path, PathBuf};

use super::contents::Contents;
use super::identity::Span;
use super::kinship::supersedes;
use super::merge::merge;
use super::naming::{Naming, remove_lap, same_bytes};
use super::neighbours::Neighbours;
use super::{Change, Draft, Lap, Metadata, Rulings, inherit};
use crate::error::{Locate, Location, Result};
use crate::model::{LapId, Ruling, SessionId};

/// How a new lap meets an older one of the same drive.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    /// Whether the older lap's driver stays. A lap without a driver never takes one away.
    pub keeps_drivers: bool,
    /// Whether there is time to search the whole folder for an undated drive.
    pub is_thorough: bool,
    /// Whether the laps are temporary, and so need not outlast a power cut.
    pub is_scratch: bool,
}

pub struct Shelf {
    directory: PathBuf,
    pub habits: Habits,
    naming: Naming,
    neighbours: Neighbours,
    rulings: Rulings,
    succession: Option<Succession>,
    has_told_of_copy: bool,
}

/// New laps that wait until they have covered the older ones that they overlap, as when the start line has moved.
struct Succession {
    change: Change,
    new: Vec<Metadata>,
    old: Vec<Lap>,
    /// Whether the one new lap has come out just as the one old lap is.
    is_needless: bool,
}

/// Fails unless laps can be written into this folder, or it can be made. Leaves nothing behind.
pub fn check_writable(directory: &Path) -> Result<()> {
    let nearest = directory.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(nearest).map(drop).at(|| Location::LapFolder(directory.into()))
}

impl Shelf {
    /// Opens a folder, and finishes what dead programs left in it.
    pub fn open(directory: &Path) -> Result<Self> {
        Self::open_here(directory).at(|| Location::LapFolder(directory.into()))
    }

    fn open_here(directory: &Path) -> Result<Self> {
        super::disk::create_folder(directory)?;
        let contents = Contents::of(directory)?;
        let journals: Vec<_> = contents.others().filter(|name| Draft::is_journal(name)).map(String::from).collect();

        let mut shelf = Self {
            directory: directory.into(),
            habits: Habits::default(),
            naming: Naming::new(directory),
            neighbours: Neighbours::new(directory, contents),
            rulings: Rulings::above(directory)?,
            succession: None,
            has_told_of_copy: false,
        };
        for journal in journals {
            shelf.recover(&directory.join(journal))?;
        }
        Ok(shelf)
    }

    fn recover(&mut self, journal: &Path) -> Result<()> {
        let Some((mut draft, mut metadata)) = Draft::adopt(journal)? else { return Ok(()) };
        if let Some((_, last)) = draft.span() {
            metadata.run_on_to(&last);
        }
        let mut laps = self.store(&mut draft, &mut metadata)?;
        laps.extend(self.settle()?);
        draft.discard();
        for lap in laps {
            log::warn!("recovered {} from a recording that was cut off", lap.path.display());
            self.neighbours.forget(std::slice::from_ref(&lap));
            self.neighbours.add(lap);
        }
        Ok(())
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn location(&self) -> Location {
        Location::LapFolder(self.directory.clone())
    }

    /// Makes a draft a lap, and settles its id and session. After an error it may be tried again.
    ///
    /// Gives the laps that are now on the disk: nearly always this one, but see [`Shelf::finish`].
    pub fn put(&mut self, draft: &mut Draft, metadata: &mut Metadata) -> Result<Vec<Lap>> {
        let laps = self.store(draft, metadata).at(|| self.location())?;
        draft.discard();
        Ok(laps)
    }

    /// Gives the laps that were still waiting to take the place of older ones.
    pub fn finish(&mut self) -> Result<Vec<Lap>> {
        self.settle().at(|| self.location())
    }

    /// Keeps the rulings of a lap that comes from another folder.
    pub fn keep_rulings(&mut self, lap: LapId, rulings: &[Ruling]) -> Result<()> {
        self.rulings.keep(&self.directory, lap, rulings)
    }

    /// The ideal laps that were here at the start and are of these sessions, and perhaps others.
    pub fn ideal_laps(&mut self, sessions: &[SessionId]) -> Result<Vec<Lap>> {
        self.neighbours.ideal_laps(sessions).at(|| self.location())
    }

    /// For an ideal lap, which can be made again from the laps that were driven.
    pub fn remove(&mut self, ideal: &Lap) -> Result<()> {
        self.neighbours.forget(std::slice::from_ref(ideal));
        remove_lap(&ideal.path).at(|| self.location())
    }

    fn store(&mut self, draft: &mut Draft, metadata: &mut Metadata) -> Result<Vec<Lap>> {
        draft.flush()?;
        metadata.dropped_rows += metadata.count.saturating_sub(draft.count());
        metadata.count_rows(draft.count(), draft.span());
        metadata.identify();
        let rivals = self.neighbours.rivals(metadata, &draft.rows_path(), self.habits.is_thorough)?;
        let mut rivals: Vec<_> = rivals.into_iter().map(|lap| self.rulings.apply(lap)).collect();
        if let Some(waiting) = &self.succession {
            waiting.add_overlapped(metadata, &mut rivals);
        }

        let goes_on = |waiting: &Succession| rivals.iter().any(|rival| waiting.holds(rival));
        let mut laps = if self.succession.as_ref().is_some_and(goes_on) { Vec::new() } else { self.settle()? };
        if rivals.is_empty() {
            draft.note(metadata)?;
            self.naming.is_scratch = self.habits.is_scratch;
            if !self.habits.is_scratch {
                draft.sync()?;
            }
            let path = self.naming.place(&draft.rows_path(), metadata)?;
            laps.push(self.rulings.apply(Lap::at(path, metadata.clone())));
            return Ok(laps);
        }

        let stays = |old: &Lap| self.neighbours.is_copy(old) && !supersedes(metadata, &old.metadata);
        if self.succession.is_none() && rivals.iter().any(stays) {
            if !std::mem::replace(&mut self.has_told_of_copy, true) {
                log::warn!("the folder has laps of this drive with other rows, and those stay as they are");
            }
            metadata.id = rivals[0].id();
            metadata.session = rivals[0].metadata.session;
            laps.extend(rivals);
            return Ok(laps);
        }

        self.succeed(metadata, &rivals);
        if self.succession.is_none() && is_twin(metadata, &draft.rows_path(), &rivals)? {
            laps.extend(rivals);
        } else if self.stage(metadata, &draft.rows_path(), rivals).inspect_err(|_| self.succession = None)? {
            laps.extend(self.settle()?);
        }
        Ok(laps)
    }

    /// A lap is known as its older self was.
    fn succeed(&self, metadata: &mut Metadata, rivals: &[Lap]) {
        inherit(metadata, &rivals.iter().collect::<Vec<_>>());
        if !metadata.dated {
            metadata.take_wall_clock_of(&rivals[0].metadata);
        }
        let driver = rivals.iter().map(|old| &old.metadata.driver).find(|driver| !driver.is_empty());
        if let Some(driver) = driver
            && !metadata.ideal
            && (self.habits.keeps_drivers || metadata.driver.is_empty())
        {
            metadata.driver.clone_from(driver);
        }
    }

    /// Adds a lap to the succession, and says whether that now reaches as far as the older laps do.
    fn stage(&mut self, metadata: &Metadata, rows: &Path, rivals: Vec<Lap>) -> Result<bool> {
        let waiting = match &mut self.succession {
            Some(waiting) => waiting,
            none => {
                let change = Change::begin(&self.directory)?;
                none.insert(Succession { change, new: Vec::new(), old: Vec::new(), is_needless: false })
            }
        };
        let mut lap = metadata.clone();
        let mut merged = waiting.change.stage().join("copy");
        fs::copy(rows, &merged)?;
        for old in rivals.iter().filter(|old| !old.metadata.ideal && !self.neighbours.is_copy(old)) {
            merged = merge(&mut lap, &merged, old, waiting.change.stage())?.rows_path();
        }
        let rows = waiting.change.add(&merged)?;
        waiting.is_needless = waiting.new.is_empty() && is_twin(&lap, &rows, &rivals)?;

        let others: Vec<_> = rivals.into_iter().filter(|rival| !waiting.holds(rival)).collect();
        waiting.old.extend(others);
        waiting.new.push(lap);
        Ok(waiting.spans().is_none_or(|(new, old)| new.reaches(old.end)))
    }

    fn settle(&mut self) -> Result<Vec<Lap>> {
        let Some(mut waiting) = self.succession.take() else { return Ok(Vec::new()) };
        let has_same_gates =
            waiting.new.first().zip(waiting.old.first()).is_some_and(|(new, old)| new.gates == old.metadata.gates);
        match waiting.spans() {
            _ if waiting.is_needless => return Ok(waiting.old),
            Some((new, old)) if !new.covers(old) && new.is_roughly(old) && has_same_gates => return Ok(waiting.old),
            Some((new, old)) if new.is_roughly(old) => {}
            Some((new, old)) if !new.covers(old) && old.covers(new) => return Ok(waiting.old),
            // Each has a part of the drive that the other lacks, so both stay.
            Some((new, old)) if !new.covers(old) => {
                waiting.old.clear();
                for lap in &mut waiting.new {
                    lap.id = LapId::default();
                    lap.identify();
                }
            }
            _ => {}
        }
        self.neighbours.forget(&waiting.old);
        let laps = waiting.change.commit(&waiting.old, waiting.new)?;
        Ok(laps.into_iter().map(|lap| self.rulings.apply(lap)).collect())
    }
}

impl Succession {
    fn holds(&self, rival: &Lap) -> bool {
        self.old.iter().any(|old| old.path == rival.path)
    }

    /// An old lap that was cut off just past a line has no row to show that the next new lap is of its drive too.
    fn add_overlapped(&self, next: &Metadata, rivals: &mut Vec<Lap>) {
        if !next.has_steady_clock() || self.new.last().is_none_or(|last| last.session != next.session) {
            return;
        }
        for old in self.old.iter().filter(|old| next.span().overlaps(old.metadata.span())) {
            if rivals.iter().all(|rival| rival.path != old.path) {
                rivals.push(old.clone());
            }
        }
    }

    /// The time that the new laps take up, and that of the old. `None` for laps that only their id relates.
    fn spans(&self) -> Option<(Span, Span)> {
        let new = self.new.iter().filter(|lap| lap.has_steady_clock()).map(Metadata::span).reduce(Span::joined);
        new.zip(self.old.iter().map(|lap| lap.metadata.span()).reduce(Span::joined))
    }
}

/// Whether the one rival is this very lap, but for its name.
fn is_twin(metadata: &Metadata, rows: &Path, rivals: &[Lap]) -> Result<bool> {
    let [rival] = rivals else { return Ok(false) };
    let is_described_alike = rival.metadata == Metadata { csv_file: rival.name().into(), ..metadata.clone() };
    // The rows are gone where a recorder died after it had given them their name.
    Ok(is_described_alike && (!rows.exists() || same_bytes(rows, &rival.path)?))
}
