//! Syncs what live recordings have written, on one thread for them all, so that no source waits for the disk.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::disk::sync_directory;

/// With the quarter of a second that rows spend in memory, this makes one.
const DELAY: Duration = Duration::from_millis(750);

static REQUESTS: LazyLock<Sender<(Instant, Unsynced)>> = LazyLock::new(|| {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || serve(&requests));
    sender
});

/// Known by its path, so that the writer's own handle still hears of any failure when it saves the lap.
#[derive(PartialEq, Eq, Hash)]
pub enum Unsynced {
    File(PathBuf),
    Directory(PathBuf),
}

impl Unsynced {
    pub fn sync_soon(self) {
        // The thread ends only with the program.
        let _ = REQUESTS.send((Instant::now() + DELAY, self));
    }

    fn sync(&self) -> io::Result<()> {
        let synced = match self {
            Self::File(path) => File::options().write(true).open(path).and_then(|file| file.sync_data()),
            Self::Directory(path) => sync_directory(path),
        };
        match synced {
            // The draft has become a lap meanwhile.
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}

fn serve(requests: &Receiver<(Instant, Unsynced)>) {
    let mut has_warned = false;
    for (due, oldest) in requests {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        let mut round = HashSet::from([oldest]);
        round.extend(requests.try_iter().map(|(_, unsynced)| unsynced));
        for unsynced in round {
            if let Err(error) = unsynced.sync()
                && !has_warned
            {
                log::warn!("a running lap cannot be synced, so a power cut may cost more than a second of it: {error}");
                has_warned = true;
            }
        }
    }
}
