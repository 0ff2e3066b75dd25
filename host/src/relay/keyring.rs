//! Where a user's relays keep their keys, away from the lap folders that people share, and which keys are whose.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{self, Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh64::xxh64;

use super::keys::random_word;
use super::{Address, Keys};
use crate::error::{Locate, Location, RelayError, Result};
use crate::store;

/// The environment variable that names another directory.
const VARIABLE: &str = "LAPGATE_KEYS";
const FILE: &str = "keys.json";
/// Release 0.1.0 kept these in the lap folder.
const OLD_FILE: &str = ".lapgate-keys.json";
const OLD_LOCK: &str = ".lapgate-keys.lock";

/// The keys of all of one user's relays.
#[derive(Clone, Debug)]
pub struct Keyring {
    directory: PathBuf,
}

/// Which of a user's relays is meant.
#[derive(Clone, Copy, Debug)]
pub enum Which<'a> {
    /// The one that others reach here.
    At(&'a Address),
    /// The one that records into this folder, or else the only public one.
    Recording(&'a Path),
    /// A public one before any other. The folder only decides among equals.
    Likeliest(&'a Path),
}

/// One relay's place on a keyring.
#[derive(Clone, Debug)]
pub struct KeySet {
    ring: Keyring,
    id: String,
    /// Where the relay is reached.
    pub url: String,
    /// Whether its links work on other machines.
    pub is_public: bool,
}

/// A running relay's hold on its keys. While it lasts, no relay at another address takes them over.
pub(super) struct Claim {
    pub set: KeySet,
    _running: File,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Entry {
    id: String,
    /// The lap folder that it last had.
    folder: String,
    is_public: bool,
    /// Higher for a later start. Of several relays at one address, the last to start is the one that answers.
    start: u64,
    /// A hash of the old file that it came from, so that a copy of that file brings no withdrawn key back.
    origin: Option<String>,
    keys: Keys,
}

impl Keyring {
    /// The one in `LAPGATE_KEYS`, or else in the user's local data directory.
    pub fn of_user() -> Result<Self> {
        let named = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
        let directory = named.or_else(|| Some(dirs::data_local_dir()?.join("lapgate").join("keys")));
        Ok(Self::at(directory.ok_or(RelayError::NoKeyring(VARIABLE))?))
    }

    /// The one in this directory.
    pub fn at(directory: PathBuf) -> Self {
        Self { directory }
    }

    /// Finds a relay that has run before, and refuses to guess among several.
    pub fn find(&self, which: Which<'_>) -> Result<KeySet> {
        let own = match which {
            Which::At(_) => None,
            Which::Recording(folder) | Which::Likeliest(folder) => self.adopt(folder)?,
        };
        let entries = self.entries()?;
        let own = entries.iter().find(|entry| Some(&entry.id) == own.as_ref());
        let own = own.map(|entry| answering(&entries, entry));
        let mut choice: Vec<_> = entries.iter().filter(|entry| answering(&entries, entry).id == entry.id).collect();
        if let Which::At(address) = which {
            choice.retain(|entry| entry.keys.url == address.to_string());
        }
        if choice.iter().any(|entry| entry.is_public) {
            choice.retain(|entry| entry.is_public);
        }
        let is_meant = |own: &Entry| matches!(which, Which::Recording(_)) || choice.contains(&own);
        match (own, choice.as_slice()) {
            (Some(own), _) if is_meant(own) => Ok(self.set(own)),
            (_, [only]) => Ok(self.set(only)),
            (_, []) => Err(RelayError::NoRelay.into()),
            (_, several) => {
                let names: Vec<_> =
                    several.iter().map(|entry| format!("{} in {}", entry.keys.url, entry.folder)).collect();
                Err(RelayError::SeveralRelays(names.join(", ")).into())
            }
        }
    }

    /// Gives a starting relay the keys that it had. It may have changed its folder or its address since.
    pub(super) fn claim(&self, folder: &Path, address: &Address, is_public: bool) -> Result<Claim> {
        let own = self.adopt(folder)?;
        let url = address.to_string();
        self.edit(|entries| {
            let is_here = |entry: &Entry| entry.keys.url == url && entry.is_public == is_public;
            let by_folder = entries.iter().position(|entry| Some(&entry.id) == own.as_ref());
            let by_address = (0..entries.len()).filter(|at| is_here(&entries[*at])).max_by_key(|at| entries[*at].start);
            let known = match (by_folder, by_address) {
                (Some(at), _) if is_here(&entries[at]) => Some(at),
                // Keys from an old file that has never had an address are this folder's all the same.
                (Some(at), _) if entries[at].keys.url.is_empty() => Some(at),
                (_, Some(at)) => Some(at),
                (Some(at), None) if self.running_mark(&entries[at])?.try_lock().is_ok() => Some(at),
                _ => None,
            };
            let at = known.unwrap_or(entries.len());
            if known.is_none() {
                entries.push(Entry { id: random_word()?, ..Entry::default() });
            }
            let start = entries.iter().map(|entry| entry.start).max().unwrap_or_default() + 1;
            let entry = &mut entries[at];
            let running = self.running_mark(entry)?;
            // A look at a league's folder from this machine alone must not turn its links into local ones.
            if is_public || !entry.is_public {
                entry.keys.url.clone_from(&url);
                entry.folder = full_name(folder)?;
                entry.is_public = is_public;
                entry.start = start;
                // On a drive without locks, no other relay gets the lock either, and so none takes these keys.
                let _ = running.lock_shared();
            }
            Ok(Claim { set: self.set(entry), _running: running })
        })
    }

    /// Gives the id of a folder's relay, if it has one. An old keys file there moves onto the ring.
    fn adopt(&self, folder: &Path) -> Result<Option<String>> {
        let name = full_name(folder)?;
        let old_file = folder.join(OLD_FILE);
        let Some(keys) = read::<Keys>(&old_file)? else {
            let recording = self.entries()?.into_iter().filter(|entry| entry.folder == name);
            return Ok(recording.max_by_key(|entry| (entry.is_public, entry.start)).map(|entry| entry.id));
        };
        let origin = Some(format!("{:016x}", xxh64(&store::indented_json(&keys), 0)));
        let id = self.edit(|entries| {
            if let Some(entry) = entries.iter().find(|entry| entry.origin == origin) {
                return Ok(entry.id.clone());
            }
            let id = random_word()?;
            let is_public = keys.url.parse().is_ok_and(|address: Address| !address.is_loopback());
            entries.push(Entry { id: id.clone(), folder: name, is_public, start: 0, origin, keys });
            Ok(id)
        })?;
        match store::disk::remove(&old_file) {
            Ok(()) => log::info!("the keys in {} have moved to {}", folder.display(), self.directory.display()),
            Err(error) => log::warn!("{} holds keys, and cannot be removed: {error}", old_file.display()),
        }
        // It is empty, so it does no harm where it stays.
        let _ = fs::remove_file(folder.join(OLD_LOCK));
        Ok(Some(id))
    }

    fn set(&self, entry: &Entry) -> KeySet {
        KeySet { ring: self.clone(), id: entry.id.clone(), url: entry.keys.url.clone(), is_public: entry.is_public }
    }

    fn running_mark(&self, entry: &Entry) -> Result<File> {
        let path = self.directory.join(format!("{}.lock", entry.id));
        File::options().read(true).append(true).create(true).open(&path).at(|| Location::Output(path.clone()))
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        Ok(read(&self.directory.join(FILE))?.unwrap_or_default())
    }

    /// One process at a time changes the ring. Any keys that are then missing are made.
    fn edit<T>(&self, change: impl FnOnce(&mut Vec<Entry>) -> Result<T>) -> Result<T> {
        let path = self.directory.join(FILE);
        let failure = || Location::Output(path.clone());
        let mut directory = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut directory, 0o700);
        directory.recursive(true).create(&self.directory).at(failure)?;
        let _turn = store::Turn::take(&self.directory.join("keys.lock")).at(failure)?;

        let before = self.entries()?;
        let mut entries = before.clone();
        let outcome = change(&mut entries)?;
        entries.iter_mut().try_for_each(|entry| entry.keys.make_missing())?;
        if entries != before {
            let file = store::Replacement::begin_private(&path).at(failure)?;
            file.commit_with(&store::indented_json(&entries)).at(failure)?;
        }
        Ok(outcome)
    }
}

impl KeySet {
    /// The keys as they are now.
    pub fn load(&self) -> Result<Keys> {
        let entry = self.ring.entries()?.into_iter().find(|entry| entry.id == self.id);
        Ok(entry.map(|entry| entry.keys).unwrap_or_default())
    }

    /// Changes the keys, and makes any that are missing. A relay that is running follows within a second.
    pub fn update<T>(&self, change: impl FnOnce(&mut Keys) -> Result<T>) -> Result<(Keys, T)> {
        self.ring.edit(|entries| {
            let entry = entries.iter_mut().find(|entry| entry.id == self.id).ok_or(RelayError::NoRelay)?;
            let outcome = change(&mut entry.keys)?;
            entry.keys.make_missing()?;
            Ok((entry.keys.clone(), outcome))
        })
    }
}

/// The relay that answers at this one's address.
fn answering<'a>(entries: &'a [Entry], entry: &'a Entry) -> &'a Entry {
    let is_successor = |other: &&Entry| {
        other.keys.url == entry.keys.url && other.is_public == entry.is_public && other.start > entry.start
    };
    entries.iter().filter(is_successor).max_by_key(|other| other.start).unwrap_or(entry)
}

/// The same from any working directory, and before the folder is made as after.
fn full_name(folder: &Path) -> io::Result<String> {
    let absolute = path::absolute(folder)?;
    let real = absolute.ancestors().find_map(|above| {
        let below = absolute.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.components().chain(below.components()).collect::<PathBuf>())
    });
    Ok(real.unwrap_or(absolute).to_string_lossy().into())
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let location = || Location::File(path.into());
    match fs::read(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        bytes => serde_json::from_slice(&bytes.at(location)?).map(Some).at(location),
    }
}
