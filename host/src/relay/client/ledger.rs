//! What a lap folder owes to a league, kept in that folder so that it outlasts the program.
//!
//! Each link has an account, `.lapgate-owed/LEAGUE/LINK`, named by short hashes from which no key can be had. Its
//! entries are empty files, so that none is ever half written and two programs never undo each other's.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::publisher::is_on_no_track;
use crate::model::{Ingredients, LapId};
use crate::relay::Address;
use crate::store::{self, Lap, Shelf};
use crate::{Result, text};

const DIRECTORY: &str = ".lapgate-owed";

/// A lap that the league has not confirmed, and one that it has.
const OWED: &str = "owed";
const SENT: &str = "sent";
/// A recording that is going on. After a crash, those of its laps that were not sent are owed.
const RECORDING: &str = "recording";
/// Whose the league says that the link is.
const DRIVER: &str = "driver";
/// The league has turned the link away.
const REFUSED: &str = "link.refused";

pub struct Ledger {
    folder: PathBuf,
    account: PathBuf,
    /// Entries that the disk has refused so far.
    unwritten: Vec<String>,
}

impl Ledger {
    /// Without a key, it is the name that tells two links apart.
    pub fn new(folder: &Path, address: &Address, name: Option<&str>) -> Self {
        let link = address.key().or(name).unwrap_or_default();
        let account = folder.join(DIRECTORY).join(hash(&address.to_string())).join(hash(link));
        Self { folder: folder.into(), account, unwritten: Vec::new() }
    }

    /// The laps that earlier programs left owing under this link, oldest first.
    pub fn arrears(&mut self) -> Vec<Lap> {
        self.take_over(&self.account.clone())
    }

    /// Whether another link to this league has left anything, which may turn out to be this driver's.
    pub fn has_other_debts(&self) -> bool {
        self.other_accounts().iter().any(|account| has_debts(&entries(account)))
    }

    /// The league has said whose link this is. Gives the laps that their earlier links left owing.
    pub fn admit(&mut self, driver: &str) -> Vec<Lap> {
        let own = entry(hash(driver), DRIVER);
        self.write(own.clone());
        self.erase(REFUSED);
        let mut laps = Vec::new();
        for account in self.other_accounts() {
            let entries = entries(&account);
            // A link that was only ever refused was nobody else's.
            let was_wrong = entries.contains(REFUSED) && !entries.iter().any(|entry| entry.ends_with(DRIVER));
            if was_wrong || entries.contains(&own) {
                laps.extend(self.take_over(&account));
            } else if has_debts(&entries) {
                log::warn!("{} holds runs for another link to this league, which wait for it", self.folder.display());
            }
        }
        laps
    }

    pub fn note_refusal(&mut self) {
        self.write(REFUSED.into());
    }

    pub fn note_recording(&mut self, recording: &str) {
        self.write(entry(hash(recording), RECORDING));
    }

    pub fn owe(&mut self, lap: LapId) {
        self.write(entry(lap, OWED));
    }

    pub fn settle(&mut self, lap: LapId) {
        self.write(entry(lap, SENT));
        self.erase(&entry(lap, OWED));
    }

    /// Every lap has been saved and entered, so the recordings need no watching.
    pub fn close(&mut self) {
        self.catch_up();
        if self.unwritten.is_empty() {
            clear(&self.account, &[RECORDING, SENT]);
        }
        // These go only where they are empty.
        let _ = self.account.ancestors().take_while(|path| *path != self.folder).try_for_each(fs::remove_dir);
    }

    /// Enters an account's debts in this one, and gives their laps.
    fn take_over(&mut self, account: &Path) -> Vec<Lap> {
        let entries = entries(account);
        if !has_debts(&entries) {
            return Vec::new();
        }
        let mut laps = match self.laps() {
            Ok(laps) => laps,
            Err(error) => {
                log::warn!("the runs that the league is owed must wait: {error}");
                return Vec::new();
            }
        };
        laps.retain(|lap| {
            let was_cut_off = entries.contains(&entry(hash(&lap.metadata.recording), RECORDING))
                && !entries.contains(&entry(lap.id(), SENT));
            !lap.metadata.ideal && (was_cut_off || entries.contains(&entry(lap.id(), OWED)))
        });
        laps.iter().for_each(|lap| self.owe(lap.id()));
        if self.unwritten.is_empty() {
            clear(account, if account == self.account { &[RECORDING, SENT] } else { &[RECORDING, SENT, OWED] });
        }
        if !laps.is_empty() {
            log::info!("the league is still owed {} from before", text::counted(laps.len() as u64, "run"));
        }
        laps
    }

    /// With those that a crash left as drafts.
    fn laps(&self) -> Result<Vec<Lap>> {
        Shelf::open(&self.folder)?;
        Ok(store::find(&self.folder)?.into_iter().filter(|lap| !is_on_no_track(lap)).collect())
    }

    fn other_accounts(&self) -> Vec<PathBuf> {
        let accounts = self.account.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        accounts.map(|account| account.path()).filter(|account| *account != self.account).collect()
    }

    fn write(&mut self, entry: String) {
        self.unwritten.push(entry);
        self.catch_up();
    }

    fn catch_up(&mut self) {
        let create = |entry: &str| -> io::Result<File> {
            fs::create_dir_all(&self.account)?;
            store::disk::hide_if_ours(&self.folder.join(DIRECTORY));
            File::create(self.account.join(entry))
        };
        let was_behind = self.unwritten.len() > 1;
        while let Some(entry) = self.unwritten.last() {
            match create(entry) {
                Ok(_) => drop(self.unwritten.pop()),
                Err(_) if was_behind => return,
                Err(error) => return log::warn!("cannot note what is owed in {}: {error}", self.folder.display()),
            }
        }
    }

    /// An entry that stays costs no more than a lap sent twice, which the league stores once.
    fn erase(&mut self, entry: &str) {
        self.unwritten.retain(|waiting| waiting != entry);
        let _ = fs::remove_file(self.account.join(entry));
    }
}

fn hash(text: &str) -> String {
    LapId::from(Ingredients::new("owed").text(text)).to_string()
}

fn entry(name: impl Display, kind: &str) -> String {
    format!("{name}.{kind}")
}

fn entries(account: &Path) -> HashSet<String> {
    let files = fs::read_dir(account).into_iter().flatten().flatten();
    files.filter_map(|file| file.file_name().into_string().ok()).collect()
}

fn has_debts(entries: &HashSet<String>) -> bool {
    entries.iter().any(|entry| entry.ends_with(OWED) || entry.ends_with(RECORDING))
}

fn clear(account: &Path, kinds: &[&str]) {
    let entries = entries(account);
    for kind in kinds {
        for entry in entries.iter().filter(|entry| entry.ends_with(kind)) {
            let _ = fs::remove_file(account.join(entry));
        }
    }
}
