//! Finds the laps in a folder: each once, as it stands after the rulings.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Change, Lap, Rulings, name};
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::is_prefix;

/// The laps at a path, oldest first: one file, or all in a folder and the folders below it.
///
/// In a folder, a file that cannot be read is reported and passed over, so that it hides no other lap.
pub fn find(path: impl AsRef<Path>) -> Result<Vec<Lap>> {
    let path = path.as_ref();
    if path.is_dir() { read(path, &files_below(path)?) } else { Ok(vec![Lap::open(path)?]) }
}

/// The same for several paths. A lap that lies in more than one is given once.
pub fn find_all(paths: &[impl AsRef<Path>]) -> Result<Vec<Lap>> {
    let mut laps = Vec::new();
    for path in paths {
        laps.extend(find(path)?);
    }
    Ok(each_once(laps))
}

/// The lap whose id begins with a text.
pub fn with_id<'a>(laps: impl IntoIterator<Item = &'a Lap>, id: &str) -> Result<&'a Lap> {
    let mut matches = laps.into_iter().filter(|lap| is_prefix(id, lap.id()));
    match (matches.next(), matches.next()) {
        (Some(lap), None) => Ok(lap),
        (Some(_), Some(_)) => Err(LapsError::Ambiguous(id.into()).into()),
        (None, _) => Err(LapsError::Unknown(crate::text::label(id)).into()),
    }
}

/// Notices when a folder's laps or rulings change, whoever changes them.
pub struct Watch {
    folder: PathBuf,
    /// Stands for the names, sizes and dates of the files when they were last read.
    seen: Option<u64>,
}

impl Watch {
    /// Nothing is read yet.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), seen: None }
    }

    /// The folder's laps, unless they are as they were the last time. A missing folder has none.
    pub fn changed(&mut self) -> Result<Option<Vec<Lap>>> {
        let files = if self.folder.exists() { files_below(&self.folder)? } else { Vec::new() };
        let mut hasher = DefaultHasher::new();
        for file in &files {
            file.hash(&mut hasher);
            if !has_extension(file, "csv") {
                file.metadata().ok().map(|state| (state.len(), state.modified().ok())).hash(&mut hasher);
            }
        }
        let now = Some(hasher.finish());
        if self.seen == now {
            return Ok(None);
        }
        let laps = read(&self.folder, &files)?;
        self.seen = now;
        Ok(Some(laps))
    }
}

fn read(folder: &Path, files: &[PathBuf]) -> Result<Vec<Lap>> {
    let present: HashSet<&Path> = files.iter().map(PathBuf::as_path).collect();
    let report = |lap: Result<Lap>| lap.inspect_err(|error| log::warn!("passed over {error}")).ok();

    let sidecars = files.iter().filter(|file| has_extension(file, "metadata"));
    let mut laps: Vec<_> =
        sidecars.filter_map(|file| report(Lap::from_metadata(file, |path| present.contains(path)))).collect();
    let claimed: HashSet<&Path> = laps.iter().map(|lap| lap.path.as_path()).collect();
    let bare = files.iter().filter(|file| !claimed.contains(file.as_path()) && has_lap_name(file));
    let bare: Vec<_> = bare.filter_map(|file| report(Lap::from_rows(file))).collect();
    laps.extend(bare);

    let mut rulings = Rulings::above(folder)?;
    for file in files.iter().filter(|file| Rulings::is_file(file) && file.parent() != Some(folder)) {
        rulings.read(file)?;
    }
    let mut laps = each_once(laps.into_iter().map(|lap| rulings.apply(lap)).collect());
    sort(&mut laps);
    Ok(laps)
}

/// Of a lap's copies, the one with the most cells stands for all, with any driver and rulings that it lacks.
fn each_once(all: Vec<Lap>) -> Vec<Lap> {
    let mut places = HashMap::with_capacity(all.len());
    let mut laps: Vec<Lap> = Vec::with_capacity(all.len());
    for mut copy in all {
        let kept = match places.entry(copy.id()) {
            Entry::Occupied(place) => &mut laps[*place.get()],
            Entry::Vacant(place) => {
                place.insert(laps.len());
                laps.push(copy);
                continue;
            }
        };
        let cells =
            |lap: &Lap| (lap.path.exists(), lap.metadata.count.saturating_mul(lap.metadata.headers.len() as u64));
        if cells(&copy) > cells(kept) {
            std::mem::swap(kept, &mut copy);
        }
        if kept.metadata.driver.is_empty() {
            kept.metadata.driver = copy.metadata.driver;
        }
        if kept.rulings.is_empty() {
            kept.result = kept.metadata.result().ruled(&copy.rulings);
            kept.rulings = copy.rulings;
        }
    }
    laps
}

/// Puts laps in the order in which they were driven.
pub fn sort(laps: &mut [Lap]) {
    laps.sort_by(|a, b| a.metadata.order().cmp(&b.metadata.order()));
}

/// Whether a file is one of a lap's two.
pub fn is_lap_file(path: &Path) -> bool {
    has_extension(path, "metadata") || has_lap_name(path) || name::sidecar(path).exists()
}

/// The files in a folder and below, by name, without hidden ones. A change that is under way is finished first.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, changes) = walk(folder).at(|| Location::File(folder.into()))?;
    let mut has_changed = false;
    for change in changes {
        has_changed |= Change::await_or_finish(&change).at(|| Location::LapFolder(folder.into()))?;
    }
    if has_changed {
        files = walk(folder).at(|| Location::File(folder.into()))?.0;
    }
    files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}

/// The visible files, and the hidden folders of changes.
fn walk(folder: &Path) -> io::Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut files = Vec::new();
    let mut changes = Vec::new();
    let is_visible = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        if is_hidden && Change::is_stage(&entry.file_name().to_string_lossy()) {
            changes.push(entry.path().into());
        }
        !is_hidden
    };
    for entry in WalkDir::new(folder).into_iter().filter_entry(is_visible) {
        let entry = entry?;
        if entry.file_type().is_file() || (entry.path_is_symlink() && entry.path().is_file()) {
            files.push(entry.into_path());
        }
    }
    Ok((files, changes))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|has| has.eq_ignore_ascii_case(extension))
}

fn has_lap_name(path: &Path) -> bool {
    has_extension(path, "csv") && path.file_name().and_then(|name| name::parse(name.to_str()?)).is_some()
}
