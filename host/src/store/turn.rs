//! Who works on what in a folder: told by locks or, on a drive that has none, by the age of files.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use super::disk;

/// Without locks, work that nobody has touched for this long is taken for abandoned.
const NEGLECT: Duration = Duration::from_secs(3600);
/// A file that was made less than this long ago may be about to be locked.
const INFANCY: Duration = Duration::from_secs(60);
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A marker that stays as it is for this long has lost its holder. FAT's times move in steps of two seconds.
const LIFELESS: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(20);

/// While it lasts, nobody else has a turn at the same file.
pub struct Turn {
    _lock: File,
    _marker: Option<Marker>,
}

impl Turn {
    /// Makes the file if need be, and waits for whoever has the turn.
    pub fn take(path: &Path) -> io::Result<Self> {
        let lock = disk::patiently(|| File::options().write(true).create(true).truncate(false).open(path))?;
        disk::hide_if_ours(path);
        Self::take_open(lock, path)
    }

    /// The same for a file that is open already.
    pub(super) fn take_open(lock: File, path: &Path) -> io::Result<Self> {
        let marker = match lock.lock() {
            Ok(()) => None,
            Err(_) => Some(Marker::take(path.with_extension("held"))?),
        };
        Ok(Self { _lock: lock, _marker: marker })
    }
}

/// Locks a new file for as long as it is open. On a drive without locks, its age speaks for it.
pub fn show_alive(lock: &File) {
    let _ = lock.lock();
}

/// Takes the lock if its holder is gone. `work` is what a holder would be writing to.
pub fn take_if_abandoned(lock: &File, work: &[&Path]) -> bool {
    let is_neglected = |time: SystemTime| time.elapsed().is_ok_and(|age| age > NEGLECT);
    match lock.try_lock() {
        Ok(()) => true,
        Err(TryLockError::WouldBlock) => false,
        Err(TryLockError::Error(_)) => work.iter().filter_map(|path| modified(path)).all(is_neglected),
    }
}

/// On a share whose clock is ahead, a new file's time lies in the future.
pub fn is_newborn(state: &std::fs::Metadata) -> bool {
    state.modified().is_ok_and(|modified| modified.elapsed().unwrap_or_default() < INFANCY)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|state| state.modified()).ok()
}

/// A lock that any drive can keep: a file that only one can create, and whose holder keeps touching it.
pub struct Marker {
    path: PathBuf,
    heart: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Marker {
    pub fn take(path: PathBuf) -> io::Result<Self> {
        let file = create_in_turn(&path)?;
        disk::hide_if_ours(&path);
        let (alive, ended) = mpsc::channel();
        let heart = thread::spawn(move || {
            while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        });
        Ok(Self { path, heart: Some((alive, heart)) })
    }
}

/// It watches for a change and reads no age, since a share's clock may differ from this machine's.
fn create_in_turn(path: &Path) -> io::Result<File> {
    let mut last_beat = None;
    let mut seen_at = Instant::now();
    loop {
        match disk::patiently(|| File::create_new(path)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => thread::sleep(PAUSE),
            outcome => return outcome,
        }
        let beat = modified(path);
        if beat != last_beat {
            last_beat = beat;
            seen_at = Instant::now();
        } else if seen_at.elapsed() > LIFELESS {
            disk::remove(path)?;
        }
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // Some drives remove a file only once it is closed.
        if let Some((alive, heart)) = self.heart.take() {
            drop(alive);
            let _ = heart.join();
        }
        let _ = disk::remove(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_held_by_one_at_a_time_and_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("held");
        let first = Marker::take(path.clone()).unwrap();
        let second = thread::spawn(move || drop(Marker::take(path).unwrap()));
        thread::sleep(PAUSE * 10);
        assert!(!second.is_finished());
        drop(first);
        second.join().unwrap();
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
