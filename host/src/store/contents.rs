//! The names at the top of a folder, as a recorder needs them. In a large folder they come from the index.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::index::{Failure, Follower, Index, LEAST_LAPS, Others, Query};
use super::listing::Kind;
use super::{Change, name};

pub struct Contents {
    folder: PathBuf,
    /// The names that belong to no lap.
    others: Others,
    /// The CSVs that are to be given whatever is asked, since no index tells them apart.
    unsorted: Vec<String>,
    given: HashSet<String>,
    index: Option<Index>,
    follower: Option<Follower>,
}

impl Contents {
    /// Changes that dead programs left are first finished or cleared.
    pub fn of(folder: &Path) -> io::Result<Self> {
        let contents = Self::as_they_are(folder)?;
        let stages: Vec<_> =
            contents.others().filter(|name| Change::is_stage(name)).map(|name| folder.join(name)).collect();
        stages.iter().try_for_each(|stage| Change::recover(stage))?;
        if stages.iter().all(|stage| stage.exists()) { Ok(contents) } else { Self::as_they_are(folder) }
    }

    fn as_they_are(folder: &Path) -> io::Result<Self> {
        if !Index::exists(folder) {
            let listed = Self::listed(folder)?;
            if listed.unsorted.len() < LEAST_LAPS {
                return Ok(listed);
            }
        }
        Self::indexed(folder).or_else(|failure| {
            failure.pass_over(folder);
            Self::listed(folder)
        })
    }

    /// The names in any folder that belong to no lap. It makes no index.
    pub fn others_in(folder: &Path) -> io::Result<Others> {
        if Index::exists(folder)
            && let Ok(Some(others)) = Index::open(folder).and_then(|mut index| Follower::others(&mut index))
        {
            return Ok(others);
        }
        Ok(Self::listed(folder)?.others)
    }

    fn listed(folder: &Path) -> io::Result<Self> {
        let mut others = Others::new();
        let mut unsorted = Vec::new();
        for entry in fs::read_dir(folder)? {
            let Ok(name) = entry?.file_name().into_string() else { continue };
            match Kind::of(name.as_ref()) {
                Kind::Rows => unsorted.push(name),
                Kind::Metadata => {}
                Kind::Other => {
                    others.insert(name);
                }
            }
        }
        Ok(Self { folder: folder.into(), others, unsorted, given: HashSet::new(), index: None, follower: None })
    }

    fn indexed(folder: &Path) -> Result<Self, Failure> {
        let mut index = Index::open(folder)?;
        let (others, follower) = Follower::begin(&mut index)?;
        // Metadata that could not be read may have been half copied.
        let unsorted = others.iter().filter_map(|other| name::rows_of(other)).map(String::from).collect();
        Ok(Self { folder: folder.into(), others, unsorted, given: HashSet::new(), index: Some(index), follower })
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

    /// Brings the index up to date with all that has happened in the folder, for the next recording.
    pub fn seal(&mut self) {
        if let Some((index, follower)) = self.index.as_mut().zip(self.follower.as_ref())
            && let Err(failure) = follower.seal(index)
        {
            failure.pass_over(&self.folder);
        }
    }
}
