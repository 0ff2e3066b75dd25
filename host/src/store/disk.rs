//! Renaming, removing and syncing on drives as they come: shares, memory cards, and folders that a scanner watches.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempPath;

use super::draft::PREFIX;
use super::turn::Marker;

/// A virus scanner or a sync program lets go of a file within this time.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(20);
/// Windows' codes for denied access, a sharing violation and a lock violation. An open file may cause any of them.
const BUSY_ON_WINDOWS: [i32; 3] = [5, 32, 33];
/// Windows' codes for an invalid function and an unsupported request.
const UNSUPPORTED_ON_WINDOWS: [i32; 2] = [1, 50];

fn has_windows_code(error: &io::Error, codes: &[i32]) -> bool {
    cfg!(windows) && error.raw_os_error().is_some_and(|code| codes.contains(&code))
}

fn is_busy(error: &io::Error) -> bool {
    error.kind() == ErrorKind::ResourceBusy || has_windows_code(error, &BUSY_ON_WINDOWS)
}

pub fn is_unsupported(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
        || has_windows_code(error, &UNSUPPORTED_ON_WINDOWS)
}

/// Tries again while another program has the file.
pub fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error) if is_busy(&error) && start.elapsed() < PATIENCE => thread::sleep(PAUSE),
            outcome => return outcome,
        }
    }
}

/// Takes the place of any file of that name.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(|| Ok(movable(from)?.persist(to)?))?;
    hide_if_ours(to);
    Ok(())
}

/// False where the name is taken.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<bool> {
    match patiently(|| Ok(movable(from)?.persist_noclobber(to)?)) {
        Ok(()) => hide_if_ours(to),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        Err(error) if lacks_hard_links(&error) => return rename_in_turn(from, to),
        Err(error) => return Err(error),
    }
    Ok(true)
}

/// Moving a file this way also shows it again on Windows, before it has its name.
fn movable(path: &Path) -> io::Result<TempPath> {
    let mut path = TempPath::try_from_path(path)?;
    path.disable_cleanup(true);
    Ok(path)
}

/// Linux says of such a drive that a link is not permitted. Windows needs no link to keep a name from being replaced.
fn lacks_hard_links(error: &io::Error) -> bool {
    cfg!(unix) && (is_unsupported(error) || error.kind() == ErrorKind::PermissionDenied)
}

/// No other recorder may come between the look and the rename.
fn rename_in_turn(from: &Path, to: &Path) -> io::Result<bool> {
    let _turn = Marker::take(to.with_file_name(format!("{PREFIX}naming")))?;
    if to.try_exists()? {
        return Ok(false);
    }
    rename(from, to)?;
    Ok(true)
}

/// A file that is gone already is no failure.
pub fn remove(path: &Path) -> io::Result<()> {
    match patiently(|| fs::remove_file(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// Makes the renames last, where the drive has a way to. Windows cannot open a folder for this.
pub fn sync_directory(directory: &Path) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    match File::open(directory)?.sync_all() {
        Err(error) if is_unsupported(&error) => Ok(()),
        outcome => outcome,
    }
}

/// Makes a folder and any above it, so that they last.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    let is_missing = |path: &&Path| !path.as_os_str().is_empty() && !path.exists();
    let missing: Vec<_> = folder.ancestors().take_while(is_missing).collect();
    super::scratch::unless_ending(|| fs::create_dir_all(folder))?;
    missing.into_iter().try_for_each(|made| match sync_directory(folder_of(made)) {
        // One may be allowed to write into a folder, but not to open it.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
        outcome => outcome,
    })
}

/// The folder that a path lies in.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A leading dot hides nothing on Windows. A drive that cannot hide a file shows it, which harms no lap.
pub fn hide_if_ours(path: &Path) {
    if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes())) {
        #[cfg(windows)]
        let _ = super::windows::hide(path);
    }
}
