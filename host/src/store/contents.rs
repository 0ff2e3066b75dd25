//! The names at the top of a folder, as a recorder needs them. In a large folder they come from the index.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::index::{Failure, Index, LEAST_LAPS, Query, Seal, Update, Vigil};
use super::listing::{Kind, Listing, Stamp};
use super::{Change, name};

/// For as long as it lasts, it also keeps the index up to date with whatever happens in the folder.
pub struct Contents {
    folder: PathBuf,
    /// The names that belong to no lap.
    others: BTreeSet<String>,
    /// The CSVs that are to be given whatever is asked, since no index tells them apart.
    unsorted: Vec<String>,
    given: HashSet<String>,
    index: Option<Index>,
    vigil: Option<Vigil>,
}

impl Contents {
    /// Changes that dead programs left are first finished or cleared.
    pub fn of(folder: &Path) -> io::Result<Self> {
        let contents = Self::as_they_are(folder)?;
        let stages: Vec<_> =
            contents.others().filter(|name| Change::is_stage(name)).map(|name| folder.join(name)).collect();
        if stages.is_empty() {
            return Ok(contents);
        }
        stages.iter().try_for_each(|stage| Change::recover(stage))?;
        drop(contents);
        Self::as_they_are(folder)
    }

    fn as_they_are(folder: &Path) -> io::Result<Self> {
        if !Index::exists(folder) {
            let listed = Self::listed(folder)?;
            if listed.unsorted.len() < LEAST_LAPS {
                return Ok(listed);
            }
        }
        Self::indexed(folder).map_err(|failure| failure.pass_over(folder)).or_else(|()| Self::listed(folder))
    }

    /// The names in any folder that belong to no lap. It writes nothing.
    pub fn others_in(folder: &Path) -> io::Result<BTreeSet<String>> {
        if Index::exists(folder)
            && let Ok(Some(seal)) = Index::open(folder).and_then(|index| index.unbroken_seal())
        {
            return Ok(seal.others);
        }
        Ok(std::mem::take(&mut Self::listed(folder)?.others))
    }

    fn listed(folder: &Path) -> io::Result<Self> {
        let mut others = BTreeSet::new();
        let mut unsorted = Vec::new();
        for entry in fs::read_dir(folder)? {
            let Ok(name) = entry?.file_name().into_string() else { continue };
            match Kind::of(name.as_ref()) {
                Kind::Rows => unsorted.push(name),
                Kind::Metadata => {}
                Kind::Other => drop(others.insert(name)),
            }
        }
        Ok(Self { folder: folder.into(), others, unsorted, given: HashSet::new(), index: None, vigil: None })
    }

    fn indexed(folder: &Path) -> Result<Self, Failure> {
        let mut index = Index::open(folder)?;
        let vigil = Vigil::begin(folder);
        let others = match index.unbroken_seal()? {
            Some(seal) => seal.others,
            None => catch_up(&mut index, folder)?,
        };
        // Metadata that could not be read may have been half copied.
        let unsorted = others.iter().filter_map(|other| name::rows_of(other)).map(String::from).collect();
        Ok(Self { folder: folder.into(), others, unsorted, given: HashSet::new(), index: Some(index), vigil })
    }

    /// As they were at the start.
    pub fn others(&self) -> impl Iterator<Item = &str> {
        self.others.iter().map(String::as_str)
    }

    /// The CSVs of the laps that a query means, and perhaps of others. Each is given only once.
    pub fn take_laps(&mut self, query: Query) -> io::Result<Vec<String>> {
        let mut names = std::mem::take(&mut self.unsorted);
        match self.index.as_ref().map(|index| index.answer(query)) {
            Some(Ok(sidecars)) => {
                names.extend(sidecars.iter().filter_map(|name| name::rows_of(name)).map(String::from))
            }
            Some(Err(failure)) => {
                names.append(&mut Self::listed(&self.folder)?.unsorted);
                self.index = None;
                failure.pass_over(&self.folder);
            }
            None => {}
        }
        names.retain(|name| self.given.insert(name.clone()));
        names.sort_unstable();
        Ok(names)
    }

    fn seal(&mut self) -> Result<(), Failure> {
        let Some((mut index, vigil)) = self.index.take().zip(self.vigil.take()) else { return Ok(()) };
        if index.unbroken_seal()?.is_some() {
            return Ok(());
        }
        let Some((stamp, changed)) = vigil.end() else { return Ok(()) };
        let mut seal = Seal { stamp, others: std::mem::take(&mut self.others) };
        let mut update = Update::default();
        for name in changed {
            let path = Path::new(&name);
            let stamp = self.folder.join(path).metadata().ok().map(|state| Stamp::of(&state, SystemTime::now()));
            let is_of_lap = match Kind::of(path) {
                Kind::Rows => true,
                Kind::Metadata => !name.starts_with('.') && update.load(&self.folder, path, stamp).is_ok(),
                Kind::Other => false,
            };
            if is_of_lap || stamp.is_none() {
                seal.others.remove(&name);
            } else {
                seal.others.insert(name);
            }
        }
        index.write(&update, Some(&seal))
    }
}

impl Drop for Contents {
    fn drop(&mut self) {
        if let Err(failure) = self.seal() {
            failure.pass_over(&self.folder);
        }
    }
}

/// Brings an index up to date with the top of its folder, and gives the names that are of no lap in it.
fn catch_up(index: &mut Index, folder: &Path) -> Result<BTreeSet<String>, Failure> {
    let listing = Listing::of_top(folder)?;
    let mut others: Vec<PathBuf> = listing.of_kind(Kind::Other).map(|file| file.path.to_path_buf()).collect();
    let update = index.read(&listing, |file, metadata| {
        if metadata.is_err() {
            others.push(file.path.to_path_buf());
        }
    })?;
    index.write(&update, None)?;
    Ok(others.iter().chain(&listing.hidden).filter_map(|name| name.to_str()).map(String::from).collect())
}
