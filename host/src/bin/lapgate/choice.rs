//! The words by which a command line names a lap.

use std::path::Path;

use anyhow::{Context, Result};
use lapgate::analysis::{Standings, Winners};
use lapgate::store::TrackLaps;
use lapgate::{Lap, store};

/// Some of a folder's laps, whose best is meant.
pub enum Choice<'a> {
    All,
    Driver(&'a str),
    Session(&'a str),
}

impl<'a> Choice<'a> {
    pub fn parse(name: &'a Path) -> Option<Self> {
        if name.exists() {
            return name.is_dir().then_some(Self::All);
        }
        match name.to_str()?.split_once(':') {
            Some(("best", driver)) => Some(Self::Driver(driver)),
            Some(("session", id)) => Some(Self::Session(id)),
            _ => (name == "best").then_some(Self::All),
        }
    }

    pub fn admits(&self, lap: &Lap) -> bool {
        match self {
            Self::All => true,
            Self::Driver(name) => lap.metadata.driver.to_lowercase() == name.to_lowercase(),
            Self::Session(id) => lap.metadata.session.to_string().starts_with(id),
        }
    }
}

/// The id that a word is, unless a file has that name.
pub fn as_id(name: &Path) -> Option<&str> {
    name.to_str().filter(|id| !name.exists() && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

pub fn with_id<'a>(laps: impl IntoIterator<Item = &'a Lap>, id: &str, folder: &Path) -> Result<Lap> {
    store::with_id(laps, id).cloned().with_context(|| folder.display().to_string())
}

pub fn none_valid(name: &Path) -> String {
    format!("no valid lap is found for {}", name.display())
}

/// Finds the laps that words name, and reads the lap folder once at most.
pub struct Chooser<'a> {
    folder: &'a Path,
    standings: Option<Standings>,
}

impl<'a> Chooser<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, standings: None }
    }

    /// A lap by its file or its id, or the best of a folder, a driver or a session.
    pub fn choose(&mut self, name: &Path, first: Option<&Lap>) -> Result<Lap> {
        let folder = self.folder;
        let best = match (Choice::parse(name), as_id(name)) {
            (Some(choice), _) if name.is_dir() => best(&Standings::of(store::find(name)?), &choice, first),
            (Some(choice), _) => best(self.standings()?, &choice, first),
            (None, Some(id)) => return with_id(self.standings()?.laps(), id, folder),
            (None, None) => return Ok(Lap::open(name)?),
        };
        best.with_context(|| none_valid(name))
    }

    pub fn standings(&mut self) -> Result<&Standings> {
        match &mut self.standings {
            Some(standings) => Ok(standings),
            none => Ok(none.insert(Standings::of(store::find(self.folder)?))),
        }
    }
}

/// On the `first` lap's track, or else on the one driven last.
fn best(standings: &Standings, choice: &Choice<'_>, first: Option<&Lap>) -> Option<Lap> {
    let is_firsts = |track: &TrackLaps| track.laps().any(|lap| Some(lap.id()) == first.map(Lap::id));
    let best = |track| Some((is_firsts(track), Winners::among(track.laps().filter(|lap| choice.admits(lap))).lap?));
    let bests = standings.tracks().iter().filter_map(best);
    let (_, lap) = bests.max_by_key(|(is_firsts, lap)| (*is_firsts, lap.metadata.time_stamp))?;
    Some(lap.clone())
}
