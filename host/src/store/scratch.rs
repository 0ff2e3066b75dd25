//! Temporary files and folders. A program that is stopped removes its own, and the next clears those of one that died.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once};

use tempfile::{NamedTempFile, TempDir};

use super::contents::Contents;
use super::disk::hide_if_ours;
use super::draft::PREFIX;
use super::turn;
use crate::lock;

const FILE_SUFFIX: &str = ".scratch";
const FOLDER_PREFIX: &str = "lapgate-scratch-";
/// Whoever works in a folder holds this file's lock, and has written to it since.
const LOCK: &str = ".lock";
/// Other threads may still be writing into a folder that is being removed.
const REMOVALS: usize = 10;

/// This program's own. Some may be gone already.
static OWN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static ENDING: Mutex<()> = Mutex::new(());

/// Ends the program as a signal asks, without leaving temporary files.
pub fn exit_tidily(code: i32) -> ! {
    let _ending = lock(&ENDING);
    let own = lock(&OWN);
    for path in own.iter() {
        if path.is_dir() {
            for _ in 0..REMOVALS {
                if fs::remove_dir_all(path).is_ok() {
                    break;
                }
            }
        } else {
            let _ = fs::remove_file(path);
        }
    }
    std::process::exit(code)
}

/// Keeps [`exit_tidily`] waiting for as long as it lasts.
#[cfg(feature = "export")]
pub fn put_off_exit() -> MutexGuard<'static, ()> {
    lock(&ENDING)
}

/// Runs only while the program is not ending, so that no folder that [`exit_tidily`] has removed is made again.
pub fn unless_ending<T>(make: impl FnOnce() -> T) -> T {
    let _own = lock(&OWN);
    make()
}

/// The list, for one who is about to add to it.
fn own() -> MutexGuard<'static, Vec<PathBuf>> {
    let mut own = lock(&OWN);
    own.retain(|path| path.exists());
    own
}

/// A hidden file in a folder, which is removed when it is dropped.
pub fn file_in(folder: &Path) -> io::Result<NamedTempFile> {
    clear_files(folder);
    make_in(folder, |path| File::create_new(path))
}

/// The same for a file that `make` puts at a free path.
pub fn make_in<F>(folder: &Path, make: impl FnMut(&Path) -> io::Result<F>) -> io::Result<NamedTempFile<F>> {
    let mut own = own();
    let file = tempfile::Builder::new().prefix(PREFIX).suffix(FILE_SUFFIX).make_in(folder, make)?;
    hide_if_ours(file.path());
    own.push(file.path().into());
    Ok(file)
}

/// Removes the files that dead programs left in a folder. Whoever keeps one for long locks it.
pub fn clear_files(folder: &Path) {
    let names = Contents::others_in(folder).unwrap_or_default();
    for name in names.iter().filter(|name| name.starts_with(PREFIX) && name.ends_with(FILE_SUFFIX)) {
        let path = folder.join(name);
        let is_old = path.symlink_metadata().is_ok_and(|state| state.is_file() && !turn::is_newborn(&state));
        let is_own = lock(&OWN).contains(&path);
        if is_old && !is_own && File::open(&path).is_ok_and(|file| turn::take_if_abandoned(&file, &[&path])) {
            let _ = fs::remove_file(path);
        }
    }
}

/// A private folder among the system's temporary files, which is removed when it is dropped.
pub struct Scratch {
    /// It comes first, since Windows may keep a folder that has an open file.
    _lock: File,
    folder: TempDir,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        static CLEARING: Once = Once::new();
        CLEARING.call_once(clear_folders);

        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let mut own = own();
        let folder = builder.prefix(FOLDER_PREFIX).tempdir()?;
        own.push(folder.path().into());
        let mut lock = File::create_new(folder.path().join(LOCK))?;
        turn::show_alive(&lock);
        lock.write_all(b"\n")?;
        Ok(Self { _lock: lock, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn clear_folders() {
    let entries = fs::read_dir(tempfile::env::temp_dir()).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX)) {
        let folder = entry.path();
        let lock = folder.join(LOCK);
        let was_locked = lock.symlink_metadata().is_ok_and(|state| state.is_file() && state.len() > 0);
        let is_abandoned = if was_locked {
            File::open(&lock).is_ok_and(|file| turn::take_if_abandoned(&file, &[&folder]))
        } else {
            entry.metadata().is_ok_and(|state| !turn::is_newborn(&state))
        };
        if is_abandoned {
            let _ = fs::remove_dir_all(folder);
        }
    }
}
