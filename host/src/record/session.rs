//! One source's way into a lap folder.

use std::sync::Arc;

use lapgate_core::lap::PER_METRE;
use lapgate_core::{Instant, Quality, Signal, Timer};

use super::writer::Writer;
use super::{Sampling, Stopwatch};
use crate::model::{Reading, Timed};
use crate::store::{Lap, LapFolder};
use crate::{MAX_SECTORS, Result, text};

/// The reported speed is held against the path from these metres on, or from the fewer when the session closes.
const TELLING_METRES: i64 = 3000;
const LEAST_TELLING_METRES: i64 = 300;
/// The distance by a true speed, as a share of the path's. A phone's noise makes its path a seventh longer.
const TRUE_SPEED_SHARES: std::ops::Range<f64> = 0.8..1.25;

/// What becomes of a recording.
#[derive(Clone, Copy, Debug)]
pub enum News<'a> {
    /// Rows and results, as they are timed.
    Timed(Timed<'a>),
    /// A live source's beginning and rows while its track is being learnt. They come again once they are timed.
    Learning(Timed<'a>),
    /// A live recording has begun, whose laps will have this as their `recording`.
    Begun(&'a str),
    /// A lap is on the disk.
    Saved(&'a Lap),
}

/// Hears the news, such as to publish it. It must not wait for anything.
pub type Listener = Arc<dyn Fn(News<'_>) + Send + Sync>;

/// Times readings and writes their laps.
pub struct Session {
    stopwatch: Stopwatch,
    pub(super) writer: Writer,
    has_doubted_speed: bool,
    /// How many fixes were not good.
    poor_fixes: u64,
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
        Ok(Self { stopwatch, writer: Writer::new(folder, listener), has_doubted_speed: false, poor_fixes: 0 })
    }

    /// Times a reading and writes its row. After an error from the disk, recording may go on.
    #[inline]
    pub fn record(&mut self, reading: &Reading<'_>) -> Result<()> {
        let recorded = self.stopwatch.record(reading, &mut self.writer);
        self.writer.set_clock_shift(self.stopwatch.timer().clock_shift());
        if reading.place.is_some() && reading.quality != Quality::Good {
            self.poor_fixes += 1;
        }
        self.check_speed(TELLING_METRES);
        // Readings may keep coming that give no rows.
        recorded.and_then(|()| self.writer.folder.flush_if_due())
    }

    /// Takes a signal at its own time, which may be past.
    pub fn signal(&mut self, time: Instant, signal: Signal) -> Result<()> {
        let taken = self.stopwatch.signal(time, signal, &mut self.writer);
        self.writer.set_clock_shift(self.stopwatch.timer().clock_shift());
        taken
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
        self.check_speed(LEAST_TELLING_METRES);
        if self.poor_fixes > 0 {
            log::info!(
                "timed nothing by {} that the receiver called poor or estimated",
                text::counted(self.poor_fixes, "position")
            );
        }
        let stopped = self.stopwatch.stop(&mut self.writer);
        let dropped = self.stopwatch.dropped_samples();
        if dropped > 0 && !self.writer.folder.subject().track.clocked {
            log::info!("dropped {} whose time repeated or went back", text::counted(dropped, "sample"));
        }
        stopped.and(self.writer.close())
    }

    /// Remarks once on a speed that the path contradicts.
    #[inline]
    fn check_speed(&mut self, least_metres: i64) {
        let path = self.timer().path_distance();
        if self.has_doubted_speed || path < least_metres * PER_METRE {
            return;
        }
        let share = self.timer().total_distance() as f64 / path as f64;
        if !TRUE_SPEED_SHARES.contains(&share) {
            self.has_doubted_speed = true;
            log::warn!(
                "the speed is {share:.2} times what the positions show, so its unit may be wrong; \
                 laps are timed by the positions, but DISTANCE follows the speed"
            );
        }
    }
}
