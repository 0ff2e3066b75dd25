//! Keeps a logger's lap stream, tracks and best laps on a FAT card.
//!
//! A board makes one [`Card`], and calls [`Card::serve`] again and again at a lower priority than timing.

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod date;
mod disk;
mod errand;
mod laps;
mod volume;

use core::fmt;

use embedded_sdmmc::BlockDevice;
use lapgate_core::stream::Queue;
use lapgate_core::{Duration, Instant};

use crate::date::FileClock;
pub use crate::errand::{Errands, Work};
use crate::laps::Laps;
use crate::volume::Volume;

/// How long a card that failed is left alone, and how often a full one is checked for having been taken out.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// What is wrong with the card. Timing goes on through all of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// The slot is empty, or the card failed.
    NoCard,
    /// It has no FAT16 or FAT32 volume in its first partition, or that is damaged.
    NotFat,
    /// It has no room, or no name left for a stream.
    Full,
    /// A file of tracks or a best lap is damaged or read-only. The stream is still stored.
    BadFile,
}

/// The writer for one card slot.
pub struct Card<D: BlockDevice> {
    volume: Volume<D>,
    wake: fn(&D) -> Result<(), D::Error>,
    laps: Laps,
    trouble: Option<Trouble>,
    /// Set by the first call after a failure, since failing may itself take seconds.
    retry_at: Option<Instant>,
}

impl<D: BlockDevice> Card<D> {
    /// `wake` starts the card afresh, as one that has just been put in. It runs before each attempt to use a card.
    pub fn new(device: D, wake: fn(&D) -> Result<(), D::Error>) -> Self {
        Self { volume: Volume::new(device), wake, laps: Laps::new(), trouble: None, retry_at: None }
    }

    /// Stores what is in the queue, and runs the logger's errands. Gives a trouble once, when it begins.
    ///
    /// It waits for the card. With no card to take them, it throws the bytes away, so that the queue never stays full.
    /// `now` is the board's own clock. `lock` runs its argument on the logger, and no card is used meanwhile.
    pub fn serve<const BYTES: usize>(
        &mut self,
        now: Instant,
        queue: &Queue<BYTES>,
        mut lock: impl FnMut(Work<'_>),
    ) -> Option<Trouble> {
        let before = self.trouble;
        if self.is_attempt_due(now) {
            self.attempt();
        }
        // Counted first, so that the fix which begins a file has told its date.
        let waiting = queue.len();
        if let Some(utc) = errand::ask(&mut lock, |logger| logger.utc(now)) {
            FileClock::set(utc);
        }
        self.store(queue, waiting);
        if self.volume.is_mounted() {
            let outcome = errand::run_all(&self.volume, &mut lock);
            self.note(outcome);
        }
        if !self.volume.is_mounted() {
            errand::excuse_replay(&mut lock);
        }
        if self.trouble == before { None } else { self.trouble }
    }

    /// The trouble that stands, for a display.
    pub fn trouble(&self) -> Option<Trouble> {
        self.trouble
    }

    fn is_attempt_due(&mut self, now: Instant) -> bool {
        match self.trouble {
            None | Some(Trouble::BadFile) => !self.volume.is_mounted(),
            Some(_) => now >= *self.retry_at.get_or_insert(now + RETRY_INTERVAL),
        }
    }

    fn attempt(&mut self) {
        self.retry_at = None;
        if self.volume.is_mounted() {
            self.note(self.volume.probe());
        } else {
            self.laps = Laps::new();
            self.trouble = self.volume.mount(self.wake).err();
        }
    }

    /// Takes only about the `waiting` bytes, so that a queue that never empties still gets its flushes.
    fn store<const BYTES: usize>(&mut self, queue: &Queue<BYTES>, waiting: usize) {
        let mut buffer = [0; 64];
        for _ in 0..waiting.div_ceil(buffer.len()) {
            let bytes = queue.pop(&mut buffer);
            if self.volume.is_mounted() {
                let outcome = self.laps.take(&self.volume, bytes);
                self.note(outcome);
            }
        }
        if self.volume.is_mounted() {
            let outcome = self.laps.flush_if_sealed(&self.volume);
            self.note(outcome);
        }
    }

    fn note(&mut self, outcome: Result<(), Trouble>) {
        let Err(trouble) = outcome else { return };
        if matches!(trouble, Trouble::NoCard | Trouble::NotFat) {
            self.volume.forget();
            self.retry_at = None;
        }
        if trouble != Trouble::BadFile || self.trouble.is_none() {
            self.trouble = Some(trouble);
        }
    }
}

impl Trouble {
    fn words(self) -> &'static str {
        match self {
            Self::NoCard => "there is no card, or it does not answer",
            Self::NotFat => "the card has no sound FAT16 or FAT32 volume",
            Self::Full => "the card is full",
            Self::BadFile => "a file of tracks or a best lap on the card is damaged or read-only",
        }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.words())
    }
}

impl core::error::Error for Trouble {}

#[cfg(feature = "defmt")]
impl defmt::Format for Trouble {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{=str}", self.words());
    }
}
