//! One source's way into a lap folder.

use std::sync::Arc;

use lapgate_core::{Instant, Signal, Timer};

use super::{Sampling, Stopwatch};
use crate::model::{Reading, Timed, TimedOutput};
use crate::store::{Lap, LapFolder};
use crate::{MAX_SECTORS, Result, text};

/// What becomes of a recording.
#[derive(Clone, Copy, Debug)]
pub enum News<'a> {
    /// Rows and results, as they are timed.
    Timed(Timed<'a>),
    /// A lap is on the disk.
    Saved(&'a Lap),
}

/// Hears the news, such as to publish it. It must not wait for anything.
pub type Listener = Arc<dyn Fn(News<'_>) + Send + Sync>;

/// Times readings and writes their laps.
pub struct Session {
    stopwatch: Stopwatch,
    pub(super) writer: Writer,
}

impl Session {
    /// A session for the folder's track and channels.
    pub fn new(folder: LapFolder, sampling: &Sampling) -> Result<Self> {
        Self::with_listener(folder, sampling, None)
    }

    pub(super) fn with_listener(
        mut folder: LapFolder,
        sampling: &Sampling,
        listener: Option<Listener>,
    ) -> Result<Self> {
        let stopwatch = Stopwatch::new(&folder.subject().track, &folder.subject().channels, sampling)?;
        let stopwatch = if folder.is_live() { stopwatch } else { stopwatch.not_live() };
        folder.set_channels(stopwatch.channels().to_vec());
        Ok(Self { stopwatch, writer: Writer::new(folder, listener) })
    }

    /// Times a reading and writes its row. After an error from the disk, recording may go on.
    #[inline]
    pub fn record(&mut self, reading: &Reading<'_>) -> Result<()> {
        self.stopwatch.record(reading, &mut self.writer)
    }

    /// Takes a signal at its own time, which may be past.
    pub fn signal(&mut self, time: Instant, signal: Signal) -> Result<()> {
        self.stopwatch.signal(time, signal, &mut self.writer)
    }

    /// Puts the rows so far on disk, as when a live source has gone quiet.
    pub fn flush(&mut self) -> Result<()> {
        let noted = self.stopwatch.flush(&mut self.writer);
        noted.and(self.writer.flush())
    }

    /// Ends the outing. The next reading begins another.
    pub(super) fn end_outing(&mut self) -> Result<()> {
        self.stopwatch.stop(&mut self.writer)
    }

    /// The timer, for the running lap and the bests.
    pub fn timer(&self) -> &Timer<MAX_SECTORS> {
        self.stopwatch.timer()
    }

    /// The folder, for the laps so far.
    pub fn folder(&mut self) -> &mut LapFolder {
        &mut self.writer.folder
    }

    /// Saves the running lap as unfinished, and gives all the laps.
    pub fn close(mut self) -> Result<Vec<Lap>> {
        let stopped = self.stopwatch.stop(&mut self.writer);
        let dropped = self.stopwatch.dropped_samples();
        if dropped > 0 && !self.writer.folder.subject().track.clocked {
            log::info!("dropped {} whose time repeated or went back", text::counted(dropped, "sample"));
        }
        stopped.and(self.writer.close())
    }
}

/// A folder, and whoever listens to what goes into it.
pub(super) struct Writer {
    pub folder: LapFolder,
    listener: Option<Listener>,
    /// How many of the folder's laps the listener has heard of.
    told: usize,
}

impl Writer {
    pub fn new(folder: LapFolder, listener: Option<Listener>) -> Self {
        if let Some(listener) = &listener {
            listener(News::Timed(Timed::Begin(folder.subject())));
        }
        Self { folder, listener, told: 0 }
    }

    pub fn flush(&mut self) -> Result<()> {
        let flushed = self.folder.flush();
        tell_saved(self.listener.as_ref(), self.folder.saved(), &mut self.told);
        flushed
    }

    pub fn close(mut self) -> Result<Vec<Lap>> {
        let laps = self.folder.close()?;
        tell_saved(self.listener.as_ref(), &laps, &mut self.told);
        Ok(laps)
    }
}

impl TimedOutput for Writer {
    #[inline]
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()> {
        let Some(listener) = &self.listener else { return self.folder.take_timed(timed) };
        listener(News::Timed(timed));
        let taken = self.folder.take_timed(timed);
        tell_saved(Some(listener), self.folder.saved(), &mut self.told);
        taken
    }
}

fn tell_saved(listener: Option<&Listener>, saved: &[Lap], told: &mut usize) {
    if let Some(listener) = listener {
        saved[*told..].iter().for_each(|lap| listener(News::Saved(lap)));
        *told = saved.len();
    }
}
