//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::draft::PREFIX;
use super::naming::sync_directory;

/// The next contents of a file, which vanish unless they are committed.
pub struct Replacement<'a> {
    path: &'a Path,
    draft: NamedTempFile,
}

impl<'a> Replacement<'a> {
    pub fn begin(path: &'a Path) -> io::Result<Self> {
        fs::create_dir_all(folder_of(path))?;
        let draft = tempfile::Builder::new().prefix(PREFIX).make_in(folder_of(path), |path| File::create_new(path))?;
        Ok(Self { path, draft })
    }

    /// For its owner's eyes alone.
    #[cfg(feature = "relay")]
    pub fn begin_private(path: &'a Path) -> io::Result<Self> {
        Ok(Self { path, draft: tempfile::Builder::new().prefix(PREFIX).tempfile_in(folder_of(path))? })
    }

    pub fn file(&mut self) -> &mut File {
        self.draft.as_file_mut()
    }

    pub fn commit_with(mut self, bytes: &[u8]) -> io::Result<()> {
        self.file().write_all(bytes)?;
        self.commit()
    }

    pub fn commit(mut self) -> io::Result<()> {
        self.file().sync_data()?;
        self.draft.persist(self.path)?;
        sync_directory(folder_of(self.path))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
