//! Reads and extends the small files that the logger asks for.

use embedded_sdmmc::{Block, BlockDevice, Mode, RawDirectory, RawFile};
use lapgate_core::Instant;
use lapgate_core::logger::{Errand, Logger};
use lapgate_core::stream::Medium;

use crate::Trouble;
use crate::volume::{FileError, Files, Volume};

/// The most that the logger takes or gives under one lock, which holds up timing.
const PIECE_BYTES: usize = 64;

/// What a card needs of a [`Logger`], whose methods of the same names say more.
pub trait Errands {
    /// The errand that is due.
    fn errand(&mut self) -> Option<Errand>;
    /// The next bytes of the file being read.
    fn feed(&mut self, bytes: &[u8]);
    /// The next bytes to append.
    fn drain(&mut self, buffer: &mut [u8]) -> usize;
    /// The errand is over.
    fn done(&mut self);
    /// Whether the input waits for errands.
    fn is_replaying(&self) -> bool;
    /// The time to date files with, if it is known.
    fn utc(&self, _now: Instant) -> Option<Instant> {
        None
    }
}

/// A short piece of work, for a board to run on its logger under its lock.
pub type Work<'a> = &'a mut dyn FnMut(&mut dyn Errands);

impl<M: Medium, const SENSORS: usize, const KNOTS: usize> Errands for Logger<'_, M, SENSORS, KNOTS> {
    fn errand(&mut self) -> Option<Errand> {
        Logger::errand(self)
    }

    fn feed(&mut self, bytes: &[u8]) {
        Logger::feed(self, bytes);
    }

    fn drain(&mut self, buffer: &mut [u8]) -> usize {
        Logger::drain(self, buffer)
    }

    fn done(&mut self) {
        Logger::done(self);
    }

    fn is_replaying(&self) -> bool {
        Logger::is_replaying(self)
    }

    fn utc(&self, now: Instant) -> Option<Instant> {
        Logger::utc(self, now)
    }
}

/// An errand that the card fails in stays due, for the next card. One that cannot be done on this card is over.
pub fn run_all<D: BlockDevice>(volume: &Volume<D>, lock: &mut impl FnMut(Work<'_>)) -> Result<(), Trouble> {
    let mut worst = Ok(());
    while let Some(errand) = ask(lock, |logger| logger.errand()) {
        let outcome = volume.with(|files, root| match errand {
            Errand::Read(name) => read(files, root, &name, lock),
            Errand::Append(name) => append(files, root, &name, lock),
        });
        match outcome {
            Ok(()) => {}
            Err(Trouble::NoCard) => return outcome,
            Err(Trouble::Full) => worst = outcome,
            Err(Trouble::NotFat | Trouble::BadFile) if worst.is_ok() => worst = Err(Trouble::BadFile),
            Err(Trouble::NotFat | Trouble::BadFile) => {}
        }
        lock(&mut |logger| logger.done());
    }
    worst
}

/// A replay waits for errands, so with no card they are given up. Otherwise they wait for a card.
pub fn excuse_replay(lock: &mut impl FnMut(Work<'_>)) {
    lock(&mut |logger| {
        while logger.is_replaying() && logger.errand().is_some() {
            logger.done();
        }
    });
}

pub fn ask<T: Default>(lock: &mut impl FnMut(Work<'_>), mut question: impl FnMut(&mut dyn Errands) -> T) -> T {
    let mut answer = T::default();
    lock(&mut |logger| answer = question(logger));
    answer
}

fn read<D: BlockDevice>(
    files: &Files<D>,
    root: RawDirectory,
    name: &str,
    lock: &mut impl FnMut(Work<'_>),
) -> Result<(), FileError> {
    let file = match files.open_file_in_dir(root, name, Mode::ReadOnly) {
        Err(FileError::NotFound) => return Ok(()),
        file => file?.to_file(files),
    };
    let mut piece = [0; PIECE_BYTES];
    while !file.is_eof() {
        let len = file.read(&mut piece)?;
        lock(&mut |logger| logger.feed(&piece[..len]));
    }
    file.close()
}

/// The file's length changes last, so a power cut leaves it as it was.
fn append<D: BlockDevice>(
    files: &Files<D>,
    root: RawDirectory,
    name: &str,
    lock: &mut impl FnMut(Work<'_>),
) -> Result<(), FileError> {
    let file = files.open_file_in_dir(root, name, Mode::ReadWriteCreateOrAppend)?;
    let outcome = write_drained(files, file, lock);
    outcome.and(files.close_file(file))
}

fn write_drained<D: BlockDevice>(
    files: &Files<D>,
    file: RawFile,
    lock: &mut impl FnMut(Work<'_>),
) -> Result<(), FileError> {
    let mut block = [0; Block::LEN];
    loop {
        let room = Block::LEN - files.file_length(file)? as usize % Block::LEN;
        let len = fill(&mut block[..room], lock);
        if len > 0 {
            files.write(file, &block[..len])?;
        }
        if len < room {
            return Ok(());
        }
    }
}

/// Gives how many bytes it filled, which is less than all only when the logger has no more.
fn fill(buffer: &mut [u8], lock: &mut impl FnMut(Work<'_>)) -> usize {
    let mut len = 0;
    while len < buffer.len() {
        let end = buffer.len().min(len + PIECE_BYTES);
        match ask(lock, |logger| logger.drain(&mut buffer[len..end])) {
            0 => break,
            drained => len += drained,
        }
    }
    len
}
