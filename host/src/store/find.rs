//! Finds the laps in a folder: each once, as it stands after the rulings.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::index::{Failure, Index, LEAST_LAPS};
use super::listing::{Key, Kind, Listing, bytes, sorted};
use super::{Lap, Metadata, Rulings, has_extension, name};
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::{LEAST_DIGITS, is_prefix};

/// The laps at a path, oldest first: one file, or all in a folder and the folders below it.
///
/// In a folder, a file that cannot be read is reported and passed over, so that it hides no other lap.
pub fn find(path: impl AsRef<Path>) -> Result<Vec<Lap>> {
    let path = path.as_ref();
    if path.is_dir() { read(Listing::below(path)?) } else { Ok(vec![Lap::open(path)?]) }
}

/// The same for several paths. A lap that lies in more than one is given once.
pub fn find_all(paths: &[impl AsRef<Path>]) -> Result<Vec<Lap>> {
    let Some((first, others)) = paths.split_first() else { return Ok(Vec::new()) };
    let mut laps = find(first)?;
    for path in others {
        laps.extend(find(path)?);
        keep_each_once(&mut laps);
    }
    Ok(laps)
}

/// The lap whose id begins with a text.
pub fn with_id<'a>(laps: impl IntoIterator<Item = &'a Lap>, id: &str) -> Result<&'a Lap> {
    let mut matches = laps.into_iter().filter(|lap| is_prefix(id, lap.id()));
    match (matches.next(), matches.next()) {
        (Some(lap), None) => Ok(lap),
        (Some(_), Some(_)) => Err(LapsError::Ambiguous(id.into()).into()),
        (None, _) if id.len() < LEAST_DIGITS => Err(LapsError::ShortId(crate::text::label(id)).into()),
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
        let listing = if self.folder.exists() { Listing::below(&self.folder)? } else { Listing::empty(&self.folder) };
        let now = Some(listing.digest());
        if self.seen == now {
            return Ok(None);
        }
        let laps = read(listing)?;
        self.seen = now;
        Ok(Some(laps))
    }
}

fn read(listing: Listing) -> Result<Vec<Lap>> {
    let folder = &listing.folder;
    let mut rulings = Rulings::above(folder)?;
    for file in sorted(listing.of_kind(Kind::Other)).iter().map(|file| folder.join(&file.path)) {
        if Rulings::is_file(&file) && file.parent() != Some(folder) {
            rulings.read(&file)?;
        }
    }
    let found = Found::in_listing(&listing).with_bare_laps();
    drop(listing);

    let mut laps: Vec<_> = found.into_iter().map(|lap| rulings.apply(lap)).collect();
    sort(&mut laps);
    let count = laps.len();
    keep_each_once(&mut laps);
    // The copy that stands for an undated lap may have been recorded at another time.
    if laps.len() < count {
        sort(&mut laps);
    }
    Ok(laps)
}

/// The laps that a listing's metadata files describe.
struct Found<'a> {
    listing: &'a Listing,
    laps: Vec<Lap>,
    /// The CSVs that belong to none of them.
    unclaimed: HashSet<Key>,
}

impl<'a> Found<'a> {
    fn in_listing(listing: &'a Listing) -> Self {
        let count = listing.count(Kind::Metadata);
        let none = || {
            let mut unclaimed = HashSet::with_capacity(count);
            unclaimed.extend(listing.of_kind(Kind::Rows).map(|file| file.key));
            Self { listing, laps: Vec::with_capacity(count), unclaimed }
        };
        if count >= LEAST_LAPS {
            match none().with_index() {
                Ok(found) => return found,
                Err(failure) => failure.pass_over(&listing.folder),
            }
        }
        let mut found = none();
        for file in sorted(listing.of_kind(Kind::Metadata)) {
            found.add(&file.path, Metadata::load(&listing.folder.join(&file.path)));
        }
        found
    }

    fn with_index(mut self) -> Result<Self, Failure> {
        let listing = self.listing;
        let mut index = Index::open(&listing.folder)?;
        let update = index.read(listing, |file, metadata| self.add(file, metadata))?;
        if let Err(failure) = index.write(&update, None) {
            failure.pass_over(&listing.folder);
        }
        Ok(self)
    }

    fn add(&mut self, sidecar: &Path, metadata: Result<Metadata>) {
        let folder = &self.listing.folder;
        let Some(mut metadata) = reported(metadata.at(|| Location::File(folder.join(sidecar)))) else { return };
        // What comes from the index is shared already.
        if let Some(last) = self.laps.last()
            && Arc::strong_count(&metadata.headers) == 1
        {
            metadata.share_with(&last.metadata);
        }
        let twin = sidecar.with_extension("");
        let mut path = PathBuf::with_capacity(folder.as_os_str().len() + "/".len() + twin.as_os_str().len());
        path.extend([folder, &twin]);
        if !self.unclaimed.remove(&Key::of(&twin)) {
            path = Lap::rows_path(&folder.join(sidecar), &metadata);
            self.unclaimed.remove(&Key::of(&twin.with_file_name(path.file_name().unwrap_or_default())));
        }
        self.laps.push(Lap::at(path, metadata));
    }

    /// Adds the CSVs that have a lap's name and no metadata.
    fn with_bare_laps(mut self) -> Vec<Lap> {
        for file in sorted(self.listing.of_kind(Kind::Rows).filter(|file| self.unclaimed.contains(&file.key))) {
            if has_lap_name(&file.path) {
                self.laps.extend(reported(Lap::from_rows(&self.listing.folder.join(&file.path))));
            }
        }
        self.laps
    }
}

fn reported<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| log::warn!("passed over {error}")).ok()
}

/// The first of a lap's copies keeps its place.
fn keep_each_once(laps: &mut Vec<Lap>) {
    let mut firsts = HashMap::with_capacity(laps.len());
    let mut kept = 0;
    for place in 0..laps.len() {
        let first = *firsts.entry(laps[place].id()).or_insert(kept);
        if first == kept {
            laps.swap(kept, place);
            kept += 1;
        } else {
            let (earlier, later) = laps.split_at_mut(place);
            absorb(&mut earlier[first], &mut later[0]);
        }
    }
    laps.truncate(kept);
}

/// Of a lap's copies, the one with the most cells stands for all, with any driver and rulings that it lacks.
/// Where one has been timed again and the other not, that which was written last does.
fn absorb(kept: &mut Lap, copy: &mut Lap) {
    let have_other_gates = kept.metadata.gates != copy.metadata.gates;
    let worth = |lap: &Lap| {
        let written = name::sidecar(&lap.path).metadata().and_then(|state| state.modified()).ok();
        let cells = lap.metadata.count.saturating_mul(lap.metadata.headers.len() as u64);
        (lap.path.exists(), if have_other_gates { written } else { None }, cells, written.is_some())
    };
    if worth(copy) > worth(kept) {
        std::mem::swap(kept, copy);
    }
    if kept.metadata.driver.is_empty() {
        kept.metadata.driver.clone_from(&copy.metadata.driver);
    }
    if kept.rulings.is_empty() {
        kept.result = kept.metadata.result().ruled(&copy.rulings);
        kept.rulings.clone_from(&copy.rulings);
    }
}

/// Puts laps in the order in which they were driven.
fn sort(laps: &mut [Lap]) {
    fn order(lap: &Lap) -> impl Ord {
        (lap.metadata.order(), bytes(&lap.path))
    }
    // A lap is large, so the first step sorts only keys.
    laps.sort_by_cached_key(|lap| lap.metadata.time_stamp);
    for of_one_second in laps.chunk_by_mut(|a, b| a.metadata.time_stamp == b.metadata.time_stamp) {
        of_one_second.sort_by(|a, b| order(a).cmp(&order(b)));
    }
}

/// Whether a file is one of a lap's two.
pub fn is_lap_file(path: &Path) -> bool {
    has_extension(path, "metadata") || has_lap_name(path) || name::sidecar(path).exists()
}

fn has_lap_name(path: &Path) -> bool {
    has_extension(path, "csv") && path.file_name().and_then(|name| name::parse(name.to_str()?)).is_some()
}
