//! Hears of every name that changes in a folder, so that a recorder can seal the index without listing the folder.
//!
//! Only Linux has such a watch here. Elsewhere no seal is set, and each recording lists the folder.

pub use self::system::Vigil;

#[cfg(target_os = "linux")]
mod system {
    use std::collections::BTreeSet;
    use std::fs::File;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;
    use std::sync::Mutex;
    use std::time::{Duration, SystemTime};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use crate::store::listing::Stamp;

    const NAMES: WatchFlags =
        WatchFlags::CREATE.union(WatchFlags::DELETE).union(WatchFlags::MOVE).union(WatchFlags::CLOSE_WRITE);
    const BUFFER_BYTES: usize = 1 << 14;
    /// The folder's time is put back by up to these nanoseconds.
    const MOST_SET_BACK: u64 = 1000;

    /// A folder's first watch makes Linux walk all its cached names, so the last one stays open until there is another.
    static LAST: Mutex<Option<OwnedFd>> = Mutex::new(None);

    pub struct Vigil {
        folder: File,
        events: OwnedFd,
    }

    impl Vigil {
        pub fn begin(folder: &Path) -> Option<Self> {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            inotify::add_watch(&events, folder, NAMES).ok()?;
            *crate::lock(&LAST) = events.try_clone().ok();
            Some(Self { folder: File::open(folder).ok()?, events })
        }

        /// Gives the folder a stamp that any later change breaks, and the names that changed before it.
        /// `None` where the drive keeps no such stamp, or some names were missed.
        pub fn end(self) -> Option<(u64, BTreeSet<String>)> {
            // A change within the same tick of the drive's clock would leave the folder's own time as it is.
            let set_back = Duration::from_nanos(fastrand::u64(1..MOST_SET_BACK));
            let time = self.folder.metadata().ok()?.modified().ok()?.checked_sub(set_back)?;
            self.folder.set_modified(time).ok()?;
            let state = self.folder.metadata().ok()?;
            if state.modified().ok()? != time {
                return None;
            }
            Some((Stamp::of(&state, SystemTime::now()).digest, self.names()?))
        }

        fn names(&self) -> Option<BTreeSet<String>> {
            let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
            let mut events = inotify::Reader::new(&self.events, &mut buffer);
            let mut names = BTreeSet::new();
            loop {
                match events.next() {
                    Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => return None,
                    Ok(event) => names.extend(event.file_name().map(|name| name.to_string_lossy().into_owned())),
                    Err(Errno::WOULDBLOCK) => return Some(names),
                    Err(_) => return None,
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::collections::BTreeSet;
    use std::path::Path;

    pub enum Vigil {}

    impl Vigil {
        pub fn begin(_folder: &Path) -> Option<Self> {
            None
        }

        pub fn end(self) -> Option<(u64, BTreeSet<String>)> {
            match self {}
        }
    }
}
