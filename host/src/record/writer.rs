//! Passes timed laps to a folder with their dates, and tells a listener of them.

use lapgate_core::{Duration, Instant};

use super::{Listener, News};
use crate::Result;
use crate::model::{EARLIEST_DATE, Timed, TimedOutput};
use crate::store::{Lap, LapFolder};

/// A clock that steps by up to this was corrected. One that needs an epoch and steps further has wrapped.
const LONGEST_CORRECTION: Duration = Duration::from_secs(60);

/// Dates laps by the source's latest clock, although the timer's has run on through its steps.
#[derive(Default)]
struct Dates {
    /// The timer's clock less the source's.
    shift: Duration,
    /// The epoch that the source gave last, and the shift when it did.
    given: Option<(Duration, Duration)>,
}

impl Dates {
    /// Unix time less the timer's clock, if the source's epoch or its clock at the recording's start tells it.
    fn epoch(&mut self, given: Option<Duration>, recording: Instant) -> Option<Duration> {
        let Some(epoch) = given else {
            return (recording - self.shift > EARLIEST_DATE).then_some(Duration::ZERO - self.shift);
        };
        let shift_then = match self.given {
            Some((known, shift)) if known == epoch && self.shift != Duration::ZERO => shift,
            _ => self.shift,
        };
        self.given = Some((epoch, shift_then));
        let has_wrapped = (self.shift - shift_then).micros().saturating_abs() > LONGEST_CORRECTION.micros();
        Some(epoch - if has_wrapped { shift_then } else { self.shift })
    }
}

/// A folder, and whoever listens to what goes into it.
pub(super) struct Writer {
    pub folder: LapFolder,
    listener: Option<Listener>,
    /// How many of the folder's laps the listener has heard of.
    told: usize,
    dates: Dates,
}

impl Writer {
    pub fn new(folder: LapFolder, listener: Option<Listener>) -> Self {
        if let Some(listener) = &listener {
            listener(News::Timed(Timed::Begin(folder.subject())));
        }
        Self { folder, listener, told: 0, dates: Dates::default() }
    }

    /// The timer's clock less the source's.
    #[inline]
    pub fn set_clock_shift(&mut self, shift: Duration) {
        self.dates.shift = shift;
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

    #[cfg(feature = "relay")]
    pub fn forget_told(&mut self) {
        self.folder.forget_saved(std::mem::take(&mut self.told));
    }

    /// Between laps the folder keeps the source's own epoch, which the source may set again at any time.
    #[inline]
    fn store(&mut self, timed: Timed<'_>) -> Result<()> {
        let (Timed::Running(lap) | Timed::Ended(lap)) = timed else { return self.folder.take_timed(timed) };
        let given = self.folder.take_epoch();
        if let Some(epoch) = self.dates.epoch(given, lap.recording) {
            self.folder.set_epoch(epoch);
        }
        let taken = self.folder.take_timed(timed);
        self.folder.take_epoch();
        if let Some(epoch) = given {
            self.folder.set_epoch(epoch);
        }
        taken
    }
}

impl TimedOutput for Writer {
    #[inline]
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()> {
        if let Some(listener) = &self.listener {
            listener(News::Timed(timed));
        }
        let taken = self.store(timed);
        if let Some(listener) = &self.listener
            && let Some(recording) = self.folder.take_begun()
        {
            listener(News::Begun(&recording));
        }
        tell_saved(self.listener.as_ref(), self.folder.saved(), &mut self.told);
        taken
    }
}

fn tell_saved(listener: Option<&Listener>, saved: &[Lap], told: &mut usize) {
    if let Some(listener) = listener {
        saved[*told..].iter().for_each(|lap| listener(News::Saved(lap)));
        *told = saved.len();
    }
}
