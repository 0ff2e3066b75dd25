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
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;
    use std::time::{Duration, SystemTime};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use crate::store::listing::Stamp;

    const NAMES: WatchFlags =
        WatchFlags::CREATE.union(WatchFlags::DELETE).union(WatchFlags::MOVE).union(WatchFlags::CLOSE_WRITE);
    const BUFFER_BYTES: usize = 1 << 14;
    /// The folder's time is put back by up to these nanoseconds.
    const MOST_SET_BACK: u64 = 1000;

    /// The magic numbers of ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs. On a share, others' changes go unheard.
    const LOCAL_DRIVES: [u32; 7] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0xF2F5_2010, 0x2FC1_2FC1, 0x0102_1994, 0x794C_7630];

    pub struct Vigil {
        /// The folder's device and inode.
        identity: (u64, u64),
        events: OwnedFd,
    }

    fn identity(folder: &Path) -> Option<(u64, u64)> {
        folder.metadata().ok().map(|state| (state.dev(), state.ino()))
    }

    impl Vigil {
        pub fn begin(folder: &Path) -> Option<Self> {
            if !LOCAL_DRIVES.contains(&(rustix::fs::statfs(folder).ok()?.f_type as u32)) {
                return None;
            }
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            inotify::add_watch(&events, folder, NAMES).ok()?;
            Some(Self { identity: identity(folder)?, events })
        }

        pub fn is_of(&self, folder: &Path) -> bool {
            identity(folder) == Some(self.identity)
        }

        /// Gives the folder a stamp that any later change breaks, if it may.
        pub fn stamp(&self, folder: &Path) -> Option<u64> {
            let folder = File::open(folder).ok()?;
            // A change within the same tick of the drive's clock would leave the folder's own time as it is.
            let set_back = Duration::from_nanos(fastrand::u64(1..MOST_SET_BACK));
            let time = folder.metadata().ok()?.modified().ok()?.checked_sub(set_back)?;
            folder.set_modified(time).ok()?;
            let state = folder.metadata().ok()?;
            (state.modified().ok()? == time).then(|| Stamp::of(&state, SystemTime::now()).digest)
        }

        /// The names that have changed since the last time, unless some were missed.
        pub fn take_names(&self) -> Option<BTreeSet<String>> {
            let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
            let mut events = inotify::Reader::new(&self.events, &mut buffer);
            let mut names = BTreeSet::new();
            loop {
                match events.next() {
                    Ok(event) if event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::IGNORED) => {
                        return None;
                    }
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

        pub fn is_of(&self, _folder: &Path) -> bool {
            match *self {}
        }

        pub fn stamp(&self, _folder: &Path) -> Option<u64> {
            match *self {}
        }

        pub fn take_names(&self) -> Option<BTreeSet<String>> {
            match *self {}
        }
    }
}
