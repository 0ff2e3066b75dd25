//! `events.json`: a folder's events, its points and the names that its organiser has given to stages.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Change, Replacement, Turn, disk, indented_json};
use crate::error::{LeagueError, Locate, Location, Result};
use crate::text;

const FILE: &str = "events.json";
const LOCK: &str = ".lapgate-events.lock";
const VERSION: u32 = 1;
/// A game's run is dated when it is saved, which is once its clock has stayed frozen for up to this long.
const SAVING_SECONDS: i64 = 2;
const DEFAULT_POINTS: [u32; 10] = [25, 18, 15, 12, 10, 8, 6, 4, 2, 1];

/// What an organiser has set up in a lap folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct League {
    version: u32,
    /// For each position in an event, from the first.
    pub points: Vec<u32>,
    /// In the order in which they were made.
    pub events: Vec<Event>,
    /// The stages that have been given a name.
    pub stage_names: Vec<StageName>,
}

/// Some stages, and the runs on them that count together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// No other event has it.
    pub name: String,
    /// Each by its name, a part of that, or its id.
    pub stages: Vec<String>,
    /// A run counts if it ends after this.
    pub opens: Timestamp,
    /// And not after this.
    #[serde(default)]
    pub closes: Option<Timestamp>,
    /// Only this many of a driver's first runs on each stage count.
    #[serde(default)]
    pub attempts: Option<u32>,
}

/// An organiser's name for a stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageName {
    /// The name in its laps, or its id.
    pub stage: String,
    /// What it is called instead.
    pub name: String,
}

impl Default for League {
    fn default() -> Self {
        Self { version: VERSION, points: DEFAULT_POINTS.into(), events: Vec::new(), stage_names: Vec::new() }
    }
}

impl League {
    /// A folder without the file has no events.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        let read = || -> Result<Self> {
            let league: Self = serde_json::from_str(&text::read_small(&path)?)?;
            if league.version > VERSION { Err(LeagueError::Newer.into()) } else { Ok(league) }
        };
        read().at(|| Location::File(path.clone()))
    }

    /// Changes the file all at once, and after any other change that is under way.
    pub(crate) fn update(folder: &Path, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<Self> {
        let _turn = take_turn(folder)?;
        let mut league = Self::load(folder)?;
        change(&mut league)?;
        Replacement::begin(&folder.join(FILE))
            .and_then(|file| file.commit_with(&indented_json(&league)))
            .at(|| Location::Output(folder.join(FILE)))?;
        Ok(league)
    }

    /// The same as part of a change to the folder's laps, which must be committed while the turn lasts.
    pub(crate) fn update_with(folder: &Path, change: &mut Change, edit: impl FnOnce(&mut Self)) -> Result<Turn> {
        let turn = take_turn(folder)?;
        let mut league = Self::load(folder)?;
        edit(&mut league);
        change.write(&folder.join(FILE), &indented_json(&league)).at(|| Location::Output(folder.join(FILE)))?;
        Ok(turn)
    }

    pub(crate) fn is_file(path: &Path) -> bool {
        path.file_name().is_some_and(|name| name == FILE)
    }

    /// The event with this name, in any letter case.
    pub fn event(&self, name: &str) -> Result<&Event> {
        Ok(&self.events[self.place_of(name)?])
    }

    pub(crate) fn place_of(&self, name: &str) -> Result<usize> {
        let name = text::label(name);
        let place = self.events.iter().position(|event| event.name.to_lowercase() == name.to_lowercase());
        Ok(place.ok_or(LeagueError::NoEvent(name))?)
    }

    /// The event that has opened last.
    pub fn current(&self) -> Option<&Event> {
        let now = Timestamp::now();
        self.events.iter().filter(|event| event.opens <= now).max_by_key(|event| event.opens)
    }
}

fn take_turn(folder: &Path) -> Result<Turn> {
    disk::create_folder(folder).and_then(|()| Turn::take(&folder.join(LOCK))).at(|| Location::Output(folder.join(FILE)))
}

impl Event {
    /// Whether a run that ended in this second of Unix time lies within the event.
    pub(crate) fn holds(&self, time_stamp: i64) -> bool {
        let is_in_time = |closes: Timestamp| time_stamp <= closes.as_second().saturating_add(SAVING_SECONDS);
        self.opens.as_second() < time_stamp && self.closes.is_none_or(is_in_time)
    }

    /// `planned`, `open` or `closed`.
    pub fn state(&self) -> &'static str {
        let now = Timestamp::now();
        match self.closes {
            Some(closes) if closes <= now => "closed",
            _ if now < self.opens => "planned",
            _ => "open",
        }
    }
}
