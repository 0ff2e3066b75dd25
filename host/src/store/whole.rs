//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::disk::{self, folder_of};
use super::{scratch, turn};

/// The next contents of a file, which vanish unless they are committed.
pub struct Replacement {
    path: PathBuf,
    file: File,
    /// Where the system can, the file has no name until it is whole, so that not even a kill leaves it behind.
    name: Option<TempPath>,
}

impl Replacement {
    pub fn begin(path: &Path) -> io::Result<Self> {
        let folder = folder_of(path);
        disk::create_folder(folder)?;
        scratch::clear_files(folder);
        match unnamed::create_in(folder) {
            Ok(file) => Ok(Self { path: path.into(), file, name: None }),
            Err(_) => Self::named(path, File::options()),
        }
    }

    /// For its owner's eyes alone.
    #[cfg(feature = "relay")]
    pub fn begin_private(path: &Path) -> io::Result<Self> {
        scratch::clear_files(folder_of(path));
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let replacement = Self::named(path, options)?;
        #[cfg(windows)]
        match replacement.name.as_deref().map_or(Ok(()), super::windows::access::make_private) {
            Err(error) if disk::is_unsupported(&error) => {
                log::warn!("its drive cannot keep {} private", path.display())
            }
            outcome => outcome?,
        }
        Ok(replacement)
    }

    fn named(path: &Path, mut options: std::fs::OpenOptions) -> io::Result<Self> {
        options.write(true).create_new(true);
        let (file, name) = scratch::make_in(folder_of(path), |name| options.open(name))?.into_parts();
        turn::show_alive(&file);
        Ok(Self { path: path.into(), file, name: Some(name) })
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    pub fn commit_with(mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.commit()
    }

    /// After an error, the old file is as it was.
    pub fn commit(self) -> io::Result<()> {
        self.file.sync_data()?;
        let path = self.path.clone();
        self.take_place()?;
        if let Err(error) = disk::sync_directory(folder_of(&path)) {
            log::warn!("{} is written, but may not last through a power cut: {error}", path.display());
        }
        Ok(())
    }

    fn take_place(mut self) -> io::Result<()> {
        let mut name = match self.name {
            Some(name) => name,
            None if unnamed::link(&self.file, &self.path).is_ok() => return Ok(()),
            // A link replaces nothing, so the file needs a name to be renamed from.
            None => match scratch::make_in(folder_of(&self.path), |name| unnamed::link(&self.file, name)) {
                Ok(linked) => linked.into_temp_path(),
                Err(_) => return self.copied()?.take_place(),
            },
        };
        // On Windows its lock would keep readers out.
        drop(self.file);
        disk::rename(&name, &self.path)?;
        name.disable_cleanup(true);
        Ok(())
    }

    /// For a system that makes a file without a name, but will not give it one.
    fn copied(&mut self) -> io::Result<Self> {
        let mut copy = Self::named(&self.path, File::options())?;
        self.file.rewind()?;
        io::copy(&mut self.file, &mut copy.file)?;
        copy.file.sync_data()?;
        Ok(copy)
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, io};

    /// As for any new file, before the umask.
    const MODE: Mode = Mode::from_raw_mode(0o666);

    pub fn create_in(folder: &Path) -> io::Result<File> {
        Ok(rustix::fs::open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, MODE)?.into())
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let own = format!("/proc/self/fd/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, own, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{File, Path, io};

    pub fn create_in(_folder: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
