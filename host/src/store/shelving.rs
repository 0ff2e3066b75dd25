//! A recording's way to the shelf. Ahead of its turn, its drafts gather in a stage and the shelf stays shut.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::{Change, Draft, Habits, Lap, Metadata, Shelf, Ticket, disk};
use crate::error::{Locate, Location, Result};
use crate::held;

pub struct Shelving {
    directory: PathBuf,
    pub habits: Habits,
    ticket: Option<Arc<Ticket>>,
    /// It is never committed, and so takes with it the drafts that got no name.
    stage: Option<Change>,
    /// It is dropped after the stage, whose removal would break the seal that it sets on the index.
    shelf: Option<Shelf>,
    /// How many laps have waited.
    waiting: usize,
}

impl Shelving {
    pub fn open(directory: &Path, ticket: Option<Arc<Ticket>>) -> Result<Self> {
        let mut shelving = Self {
            directory: directory.into(),
            habits: Habits::default(),
            ticket,
            stage: None,
            shelf: None,
            waiting: 0,
        };
        if shelving.has_turn()? {
            if shelving.ticket.is_some() {
                held::tell_all();
            }
            shelving.shelf = Some(Shelf::open(directory)?);
        } else {
            let stage = disk::create_folder(directory).and_then(|()| Change::begin(directory));
            shelving.stage = Some(stage.at(|| shelving.location())?);
            held::mark();
        }
        Ok(shelving)
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Where the next draft belongs.
    pub fn drafts(&self) -> &Path {
        match (&self.shelf, &self.stage) {
            (None, Some(stage)) => stage.stage(),
            _ => &self.directory,
        }
    }

    pub fn location(&self) -> Location {
        Location::LapFolder(self.directory.clone())
    }

    pub fn now(&self) -> Timestamp {
        self.ticket.as_deref().map_or_else(Timestamp::now, Ticket::now)
    }

    /// Whether these laps are to wait for the recording's turn. Their rows are synced meanwhile.
    pub fn puts_off(&mut self, laps: &mut VecDeque<(Draft, Metadata)>) -> Result<bool> {
        let (None, Some(ticket)) = (&self.shelf, &self.ticket) else { return Ok(false) };
        for (draft, _) in laps.iter_mut().skip(self.waiting) {
            draft.sync().at(|| self.location())?;
            held::mark();
            self.waiting += 1;
        }
        if self.waiting < ticket.most_waiting_laps() && !ticket.has_turn()? {
            return Ok(true);
        }
        self.shelf()?;
        Ok(false)
    }

    /// See [`Shelf::put`].
    pub fn put(&mut self, draft: &mut Draft, metadata: &mut Metadata) -> Result<Vec<Lap>> {
        let laps = self.shelf()?.put(draft, metadata)?;
        if self.stage.is_some() {
            held::tell_to_mark();
        }
        Ok(laps)
    }

    /// Waits for the recording's turn.
    pub fn shelf(&mut self) -> Result<&mut Shelf> {
        let shelf = match &mut self.shelf {
            Some(shelf) => shelf,
            shut => {
                self.ticket.as_deref().map_or(Ok(()), Ticket::wait)?;
                held::tell_to_mark();
                let shelf = shut.insert(Shelf::open(&self.directory)?);
                held::tell_to_mark();
                shelf
            }
        };
        shelf.habits = self.habits;
        Ok(shelf)
    }

    fn has_turn(&self) -> Result<bool> {
        Ok(self.ticket.as_deref().map_or(Ok(true), Ticket::has_turn)?)
    }
}
