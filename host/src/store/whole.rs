//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::disk::{self, sync_directory};

/// The next contents of a file, which vanish unless they are committed.
pub struct Replacement<'a> {
    path: &'a Path,
    draft: NamedTempFile,
}

impl<'a> Replacement<'a> {
    pub fn begin(path: &'a Path) -> io::Result<Self> {
        fs::create_dir_all(folder_of(path))?;
        Ok(Self { path, draft: disk::scratch_in(folder_of(path))? })
    }

    /// For its owner's eyes alone.
    #[cfg(feature = "relay")]
    pub fn begin_private(path: &'a Path) -> io::Result<Self> {
        let draft = tempfile::Builder::new().prefix(super::draft::PREFIX).tempfile_in(folder_of(path))?;
        disk::hide_if_ours(draft.path());
        #[cfg(windows)]
        match super::windows::access::make_private(draft.path()) {
            Err(error) if disk::is_unsupported(&error) => {
                log::warn!("its drive cannot keep {} private", path.display())
            }
            outcome => outcome?,
        }
        Ok(Self { path, draft })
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
        disk::rename(self.draft.path(), self.path)?;
        self.draft.disable_cleanup(true);
        sync_directory(folder_of(self.path))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
