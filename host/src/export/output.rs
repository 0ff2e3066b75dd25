//! Writes a file that appears only when it is whole, and replaces only one of its own kind.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use crate::error::{LapsError, Locate, Location, Result};
use crate::store::{self, Replacement};

/// A file's mark lies within this many bytes of its beginning.
const HEAD_BYTES: u64 = 4096;

/// A kind of file that lapgate writes.
pub struct Kind {
    pub name: &'static str,
    /// Whether lapgate wrote this file as one. A logger's own file in the same format is not.
    pub is_ours: fn(File) -> io::Result<bool>,
}

const PAGE: Kind =
    Kind { name: "page", is_ours: |file| begins_with_mark(file, r#"<meta name="generator" content="lapgate">"#) };

/// Saves one of lapgate's pages.
pub fn page(html: &str, path: &Path) -> Result<()> {
    PAGE.write(path, |file| Ok(file.write_all(html.as_bytes())?))
}

pub fn begins_with_mark(file: File, mark: &str) -> io::Result<bool> {
    let mut head = Vec::new();
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(memchr::memmem::find(&head, mark.as_bytes()).is_some())
}

impl Kind {
    /// Refuses a path where anything would be lost.
    pub fn check(&self, path: &Path) -> Result<()> {
        let check = || {
            if store::is_lap_file(path) {
                return Err(LapsError::WouldOverwriteLap.into());
            }
            let holds_data = path.metadata().is_ok_and(|state| state.is_file() && state.len() > 0);
            if holds_data && !(self.is_ours)(File::open(path)?)? {
                return Err(LapsError::WouldOverwrite(self.name).into());
            }
            Result::<()>::Ok(())
        };
        check().at(|| Location::Output(path.into()))
    }

    pub fn write(&self, path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        self.prepare(path, fill)?.commit()
    }

    /// Writes the file, which has yet to take its place.
    pub fn prepare<'a>(&self, path: &'a Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<Prepared<'a>> {
        self.check(path)?;
        let prepare = || -> Result<Option<Replacement>> {
            // A device or a pipe cannot be replaced.
            if path.exists() && !path.is_file() {
                fill(&mut File::create(path)?)?;
                return Ok(None);
            }
            let mut replacement = Replacement::begin(path)?;
            fill(replacement.file())?;
            Ok(Some(replacement))
        };
        Ok(Prepared { path, replacement: prepare().at(|| Location::Output(path.into()))? })
    }
}

pub struct Prepared<'a> {
    path: &'a Path,
    replacement: Option<Replacement>,
}

impl Prepared<'_> {
    fn commit(self) -> Result<()> {
        self.replacement.map_or(Ok(()), Replacement::commit).at(|| Location::Output(self.path.into()))
    }

    /// With a second file that describes this one. A kill may leave this one alone, but never with another's companion.
    #[cfg(feature = "export")]
    pub fn commit_with(mut self, mut companion: Prepared<'_>) -> Result<()> {
        // The long wait for the disk comes first, while a signal still ends the export at once.
        self.sync()?;
        companion.sync()?;
        let _undisturbed = store::scratch::put_off_exit();
        if companion.replacement.is_some() {
            store::disk::remove(companion.path).at(|| Location::Output(companion.path.into()))?;
        }
        self.commit()?;
        companion.commit()
    }

    #[cfg(feature = "export")]
    fn sync(&mut self) -> Result<()> {
        let synced = self.replacement.as_mut().map_or(Ok(()), |replacement| replacement.file().sync_data());
        synced.at(|| Location::Output(self.path.into()))
    }
}
