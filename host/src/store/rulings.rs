//! `rulings.jsonl`: one line for each ruling on a folder's laps. Lines are only ever added.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Lap;
use super::disk::sync_directory;
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::{Decision, LapId, Ruling};
use crate::{table, text};

const FILE: &str = "rulings.jsonl";

#[derive(Serialize, Deserialize)]
struct Entry {
    lap: LapId,
    #[serde(flatten)]
    ruling: Ruling,
}

/// All that was ever ruled on each lap, oldest first.
#[derive(Default)]
pub struct Rulings(HashMap<LapId, Vec<Ruling>>);

impl Rulings {
    /// Those of a folder and of the folders above it, so that a lap that is filed away below keeps them.
    pub fn above(directory: &Path) -> Result<Self> {
        let mut rulings = Self::default();
        for file in std::path::absolute(directory)?.ancestors().map(|folder| folder.join(FILE)) {
            if file.is_file() {
                rulings.read(&file)?;
            }
        }
        Ok(rulings)
    }

    pub fn is_file(path: &Path) -> bool {
        path.file_name().is_some_and(|name| name == FILE)
    }

    pub fn read(&mut self, file: &Path) -> Result<()> {
        let mut read = || {
            let mut input = table::decoded(File::open(file)?);
            let mut line = Vec::new();
            for number in 1.. {
                line.clear();
                if !table::take_line(&mut input, &mut line)? {
                    break;
                }
                table::check_length(&line, number)?;
                match serde_json::from_str::<Entry>(&text::decode(&line)) {
                    Ok(entry) => self.insert(entry),
                    Err(_) if line.trim_ascii().is_empty() => {}
                    Err(_) => log::warn!("passed over line {number} of {}, which is no ruling", file.display()),
                }
            }
            Result::<()>::Ok(())
        };
        read().at(|| Location::File(file.into()))
    }

    /// A copy of a folder holds copies of its rulings.
    fn insert(&mut self, Entry { lap, ruling }: Entry) {
        let ruling = Ruling { reason: text::sentence(&ruling.reason), time: text::label(&ruling.time), ..ruling };
        let history = self.0.entry(lap).or_default();
        if !history.contains(&ruling) {
            history.insert(history.partition_point(|earlier| earlier.time <= ruling.time), ruling);
        }
    }

    pub fn apply(&self, lap: Lap) -> Lap {
        let Some(history) = self.0.get(&lap.id()) else { return lap };
        let mut standing = Vec::new();
        for ruling in history {
            match ruling.decision {
                Decision::Undo => {
                    standing.pop();
                }
                _ => standing.push(ruling.clone()),
            }
        }
        lap.with_rulings(standing)
    }

    /// Rules on a lap, and gives it as it then stands.
    pub fn add(lap: &Lap, decision: Decision, reason: &str) -> Result<Lap> {
        let refusal = match decision {
            Decision::Undo if lap.rulings.is_empty() => Err(LapsError::NoRuling.into()),
            _ => decision.check(&lap.metadata.result()),
        };
        refusal.at(|| Location::File(lap.path.clone()))?;

        let mut rulings = Self::above(lap.directory())?;
        // The times give the order, so they must rise even where the clock does not.
        let history = rulings.0.get(&lap.id()).into_iter().flatten().chain(&lap.rulings);
        let latest = history.filter_map(|ruling| ruling.time.parse::<Timestamp>().ok()).max();
        let after = latest.and_then(|latest| latest.checked_add(SignedDuration::from_micros(1)).ok());
        let time = Timestamp::now().max(after.unwrap_or_default());
        let ruling = Ruling { decision, reason: text::sentence(reason), time: format!("{time:.6}") };
        rulings.keep(lap.directory(), lap.id(), &[lap.rulings.as_slice(), &[ruling]].concat())?;
        Ok(rulings.apply(lap.clone()))
    }

    /// Writes into a folder those of a lap's rulings that are not among these yet.
    pub fn keep(&mut self, directory: &Path, lap: LapId, rulings: &[Ruling]) -> Result<()> {
        for ruling in rulings {
            if !self.0.get(&lap).is_some_and(|history| history.contains(ruling)) {
                let entry = Entry { lap, ruling: ruling.clone() };
                append(directory, &serde_json::to_string(&entry)?).at(|| Location::Output(directory.join(FILE)))?;
                self.insert(entry);
            }
        }
        Ok(())
    }
}

/// After an error the line is not there, so that another try does not rule twice.
fn append(directory: &Path, line: &str) -> io::Result<()> {
    let path = directory.join(FILE);
    let mut file = File::options().read(true).append(true).create(true).open(&path)?;
    let length = file.metadata()?.len();
    // A line that a crash tore, or that an editor left open, must not swallow this one.
    let mut last = [b'\n'];
    if length > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    let lead = if last == [b'\n'] { "" } else { "\n" };
    let text = format!("{lead}{line}\n");
    let mut write = || {
        file.write_all(text.as_bytes())?;
        file.sync_data()?;
        sync_directory(directory)
    };
    write().inspect_err(|_| drop(take_back(&path, length, &text)))
}

/// Cuts a file back to its `length`, unless somebody else has added to it too.
fn take_back(path: &Path, length: u64, text: &str) -> io::Result<()> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let mut added = Vec::new();
    file.seek(SeekFrom::Start(length))?;
    file.read_to_end(&mut added)?;
    if text.as_bytes().starts_with(&added) { file.set_len(length) } else { Ok(()) }
}
