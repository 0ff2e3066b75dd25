//! Writes a file that appears only when it is whole, and replaces only one of its own kind.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use crate::error::{LapsError, Locate, Location, Result};
use crate::store;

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
        self.check(path)?;
        write_whole(path, fill).at(|| Location::Output(path.into()))
    }
}

fn write_whole(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    // A device or a pipe cannot be replaced.
    if path.exists() && !path.is_file() {
        return fill(&mut File::create(path)?);
    }
    let mut draft = crate::store::Replacement::begin(path)?;
    fill(draft.file())?;
    Ok(draft.commit()?)
}
