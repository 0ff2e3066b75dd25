//! The FAT volume of whichever card is in the slot.

use embedded_sdmmc::{BlockDevice, RawDirectory, VolumeIdx, VolumeManager};

use crate::Trouble;
use crate::date::FileClock;
use crate::disk::{Disk, Failed};

/// The stream's file and an errand's are open together.
pub type Files<D> = VolumeManager<Disk<D>, FileClock, 1, 2, 1>;
pub type FileError = embedded_sdmmc::Error<Failed>;

pub struct Volume<D: BlockDevice> {
    /// `None` only while the device moves from one manager to the next.
    files: Option<Files<D>>,
    root: Option<RawDirectory>,
}

impl<D: BlockDevice> Volume<D> {
    pub fn new(device: D) -> Self {
        Self { files: Some(manage(device)), root: None }
    }

    pub fn is_mounted(&self) -> bool {
        self.root.is_some()
    }

    /// Writes nothing more, since the next card to answer may be another.
    pub fn forget(&mut self) {
        self.root = None;
    }

    /// Keeps nothing that was known of an earlier card.
    pub fn mount(&mut self, wake: fn(&D) -> Result<(), D::Error>) -> Result<(), Trouble> {
        self.files = self.files.take().map(|files| manage(files.free().0.into_device()));
        let files = self.files.as_ref().ok_or(Trouble::NoCard)?;
        files.device(|disk| disk.cache().access(wake))?;
        files.device(|disk| disk.cache().survey())?;
        let root = judge(files, files.open_raw_volume(VolumeIdx(0)).and_then(|volume| files.open_root_dir(volume)))?;
        self.root = Some(root);
        Ok(())
    }

    pub fn probe(&self) -> Result<(), Trouble> {
        self.with(|files, _| Ok(files.device(|disk| disk.cache().probe())?))
    }

    /// Works on the files of the root directory.
    pub fn with<T>(&self, work: impl FnOnce(&Files<D>, RawDirectory) -> Result<T, FileError>) -> Result<T, Trouble> {
        let (files, root) = self.files.as_ref().zip(self.root).ok_or(Trouble::NoCard)?;
        judge(files, work(files, root))
    }
}

fn manage<D: BlockDevice>(device: D) -> Files<D> {
    Files::new_with_limits(Disk::new(device), FileClock, 0)
}

fn judge<D: BlockDevice, T>(files: &Files<D>, outcome: Result<T, FileError>) -> Result<T, Trouble> {
    if files.device(|disk| disk.cache().has_failed) {
        return Err(Trouble::NoCard);
    }
    outcome.map_err(|error| match error {
        FileError::DiskFull | FileError::NotEnoughSpace => Trouble::Full,
        _ => Trouble::NotFat,
    })
}
