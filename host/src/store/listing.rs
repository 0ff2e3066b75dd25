//! The files in a folder, each with a stamp that changes when the file does.

use std::fs::{self, DirEntry};
use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh64::{Xxh64, xxh64};

use super::Change;
use crate::error::{Locate, Location, Result};

/// A file that was written less than this long ago may be written again at the same time, as the drive counts it.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

/// The visible files in a folder, by their paths from there.
pub struct Listing {
    pub folder: PathBuf,
    /// In no order.
    pub files: Vec<Listed>,
    /// Files and folders whose names begin with a dot.
    pub hidden: Vec<PathBuf>,
}

pub struct Listed {
    pub path: Box<Path>,
    pub key: Key,
    pub kind: Kind,
    /// A CSV has none, since no lap's result depends on it.
    pub stamp: Option<Stamp>,
}

/// Stands for a path, so that looking one up need not fetch it from memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Rows,
    Metadata,
    Other,
}

/// Stands for a file's size, its times and its identity.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub digest: u64,
    /// Whether any further write is sure to change the digest.
    pub is_settled: bool,
}

impl Listing {
    /// With the folders below it. A change that is under way is finished first.
    pub fn below(folder: &Path) -> Result<Self> {
        let list = || Self::walk(folder, true).at(|| Location::File(folder.into()));
        let listing = list()?;
        let mut has_changed = false;
        for path in &listing.hidden {
            if Change::is_stage(&path.file_name().unwrap_or_default().to_string_lossy()) {
                has_changed |= Change::await_or_finish(&folder.join(path)).at(|| Location::LapFolder(folder.into()))?;
            }
        }
        if has_changed { list() } else { Ok(listing) }
    }

    /// Without the folders below it.
    pub fn of_top(folder: &Path) -> io::Result<Self> {
        Self::walk(folder, false)
    }

    pub fn empty(folder: &Path) -> Self {
        Self { folder: folder.into(), files: Vec::new(), hidden: Vec::new() }
    }

    fn walk(folder: &Path, descends: bool) -> io::Result<Self> {
        let now = SystemTime::now();
        let mut listing = Self::empty(folder);
        let mut unlisted = vec![PathBuf::new()];
        while let Some(below) = unlisted.pop() {
            for entry in fs::read_dir(folder.join(&below))? {
                let entry = entry?;
                let name = entry.file_name();
                let is_hidden = name.as_encoded_bytes().starts_with(b".");
                let path = if below.as_os_str().is_empty() { name.into() } else { below.join(name) };
                if is_hidden {
                    listing.hidden.push(path);
                } else if !entry.file_type()?.is_dir() {
                    listing.files.extend(Listed::of(&entry, path, now)?);
                } else if descends {
                    unlisted.push(path);
                }
            }
        }
        Ok(listing)
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.of_kind(kind).count()
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Listed> {
        self.files.iter().filter(move |file| file.kind == kind)
    }

    /// Stands for the names and stamps of the visible files.
    pub fn digest(&self) -> u64 {
        let digest = |file: &Listed| xxh64(&file.key.0.to_le_bytes(), file.stamp.map_or(0, |stamp| stamp.digest));
        self.files.iter().map(digest).fold(0, u64::wrapping_add)
    }
}

impl Listed {
    /// `None` for what is neither a file nor a link to one.
    fn of(entry: &DirEntry, path: PathBuf, now: SystemTime) -> io::Result<Option<Self>> {
        let is_link = entry.file_type()?.is_symlink();
        let is_file = if is_link { entry.path().is_file() } else { entry.file_type()?.is_file() };
        let kind = Kind::of(&path);
        let state = match kind {
            Kind::Rows => None,
            _ if is_link => entry.path().metadata().ok(),
            _ => entry.metadata().ok(),
        };
        let stamp = state.map(|state| Stamp::of(&state, now));
        Ok(is_file.then(|| Self { key: Key::of(&path), path: path.into(), kind, stamp }))
    }
}

impl Key {
    pub fn of(path: &Path) -> Self {
        Self(xxh64(bytes(path), 0))
    }
}

impl Kind {
    pub fn of(path: &Path) -> Self {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("csv") => Self::Rows,
            Some(extension) if extension.eq_ignore_ascii_case("metadata") => Self::Metadata,
            _ => Self::Other,
        }
    }
}

impl Stamp {
    pub fn of(state: &fs::Metadata, now: SystemTime) -> Self {
        let modified = state.modified().ok();
        let mut hasher = Xxh64::default();
        (state.len(), modified, state.created().ok()).hash(&mut hasher);
        // These tell of a change even where a program has put the old time back.
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            (state.ino(), state.ctime(), state.ctime_nsec()).hash(&mut hasher);
        }
        let is_settled = modified.is_some_and(|modified| match now.duration_since(modified) {
            Ok(age) => age > COARSEST_CLOCK,
            Err(lead) => lead.duration() > COARSEST_CLOCK,
        });
        Self { digest: hasher.finish(), is_settled }
    }
}

pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

pub fn sorted<'a>(files: impl IntoIterator<Item = &'a Listed>) -> Vec<&'a Listed> {
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort_unstable_by_key(|file| bytes(&file.path));
    files
}

/// The files in a folder and below, by name, without hidden ones.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(sorted(&Listing::below(folder)?.files).iter().map(|file| folder.join(&file.path)).collect())
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|has| has.eq_ignore_ascii_case(extension))
}
