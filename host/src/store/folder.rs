//! Takes timed laps as they are driven, and makes one CSV and one metadata file of each.

mod outing;
mod saving;

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration as WallDuration, Instant as WallInstant};

use lapgate_core::Duration;

use self::outing::Outing;
use super::outlap::Outlap;
use super::shelving::Shelving;
use super::{Draft, Lap, Metadata, Ticket};
use crate::error::{Locate, Result};
use crate::model::{Channel, Ending, Line, Report, Subject, Timed, TimedOutput, Verdict, channel};
use crate::text;

/// A live recording's rows are never longer than this in memory alone.
const FLUSH_INTERVAL: WallDuration = WallDuration::from_millis(250);

/// A folder that takes timed laps. A lap appears under its name only when it is whole and on the disk.
pub struct LapFolder {
    shelving: Shelving,
    subject: Subject,
    /// What all of the subject's laps have in common.
    template: Metadata,
    /// When the rows were last written out. `None` unless the recording is live.
    flushed: Option<WallInstant>,
    epoch: Option<Duration>,
    outing: Option<Outing>,
    draft: Option<Draft>,
    /// The verdict and the sectors passed that the draft's journal has.
    noted: Option<(Verdict, usize)>,
    /// The recording that the journal names.
    recording: String,
    /// The same, until [`Self::take_begun`] has given it.
    begun: Option<String>,
    outlap: Outlap,
    /// Laps for which the disk refused even a draft. Their rows are lost, but not their times.
    rowless: VecDeque<Metadata>,
    /// Whole laps that the disk has refused so far.
    unsaved: VecDeque<(Draft, Metadata)>,
    saved: Vec<Lap>,
}

impl LapFolder {
    /// Opens or creates a folder for a live recording, and recovers what a killed recorder left in it.
    pub fn open(directory: impl AsRef<Path>, subject: Subject) -> Result<Self> {
        Self::open_in_queue(directory.as_ref(), subject, None)
    }

    /// With a ticket, laps wait unnamed for its turn.
    pub(crate) fn open_in_queue(directory: &Path, mut subject: Subject, ticket: Option<Arc<Ticket>>) -> Result<Self> {
        subject.track.gates.iter().try_for_each(|gate| gate.check())?;
        channel::make_unique(&mut subject.channels)?;
        subject.driver = text::label(&subject.driver);
        Ok(Self {
            shelving: Shelving::open(directory, ticket)?,
            template: Metadata::template(&subject),
            subject,
            flushed: Some(WallInstant::now()),
            epoch: None,
            outing: None,
            draft: None,
            noted: None,
            recording: String::new(),
            begun: None,
            outlap: Outlap::default(),
            rowless: VecDeque::new(),
            unsaved: VecDeque::new(),
            saved: Vec::new(),
        })
    }

    /// For a source that can be read again: rows are written in large blocks, and half a lap is not worth recovering.
    #[must_use]
    pub fn not_live(mut self) -> Self {
        self.flushed = None;
        self.shelving.habits.is_thorough = true;
        self
    }

    /// Dates the laps: Unix time is the source's clock plus this.
    pub fn set_epoch(&mut self, epoch: Duration) {
        self.epoch = Some(epoch);
    }

    /// Says that the source's dates are those of a wall clock in an unknown zone.
    pub fn set_local_time(&mut self, local_time: bool) {
        self.template.local_time = local_time;
    }

    /// Says that the laps are temporary, so that none waits for the disk.
    pub(crate) fn set_scratch(&mut self, is_scratch: bool) {
        self.shelving.habits.is_scratch = is_scratch;
    }

    /// Says that the rows come from an export of laps.
    pub fn set_resampled(&mut self, resampled: bool) {
        self.template.resampled = resampled;
    }

    /// Says that the latitudes and longitudes are a simulator's.
    pub fn set_exact_positions(&mut self, exact_positions: bool) {
        self.template.exact_positions = exact_positions;
    }

    /// Holds for the running lap and those after it.
    pub(crate) fn set_ending(&mut self, ending: Ending) {
        self.template.ending = ending;
    }

    pub(crate) fn take_epoch(&mut self) -> Option<Duration> {
        self.epoch.take()
    }

    /// The name of a live recording that has begun since the last time.
    pub(crate) fn take_begun(&mut self) -> Option<String> {
        self.begun.take()
    }

    /// Whether the disk has refused a lap that is over.
    #[cfg(feature = "relay")]
    pub(crate) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty() || !self.rowless.is_empty()
    }

    /// What is being recorded.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// Names the vehicle in the laps to come.
    pub fn set_vehicle(&mut self, vehicle: &str) {
        self.template.vehicle = text::label(vehicle);
    }

    /// The folder's path.
    pub fn directory(&self) -> &Path {
        self.shelving.directory()
    }

    /// The laps that are on the disk.
    pub fn saved(&self) -> &[Lap] {
        &self.saved
    }

    /// Leaves the first of the saved laps out of what is given from now on.
    #[cfg(feature = "relay")]
    pub(crate) fn forget_saved(&mut self, count: usize) {
        self.saved.drain(..count);
    }

    /// Writes out the rows so far, and tries again to save laps that the disk refused.
    pub fn flush(&mut self) -> Result<()> {
        if self.is_live() {
            self.flushed = Some(WallInstant::now());
        }
        let flushed = self.draft.as_mut().map_or(Ok(()), Draft::flush).at(|| self.shelving.location());
        flushed.and(self.save())
    }

    #[inline]
    pub(crate) fn flush_if_due(&mut self) -> Result<()> {
        if self.flushed.is_some_and(|flushed| flushed.elapsed() >= FLUSH_INTERVAL) { self.flush() } else { Ok(()) }
    }

    /// Waits until a power cut would cost nothing.
    pub(crate) fn secure(&mut self) -> Result<()> {
        self.draft.iter_mut().chain(self.outlap.draft()).try_for_each(Draft::secure).at(|| self.shelving.location())
    }

    /// Saves the last outlap and gives all the laps. End the running lap first.
    pub fn close(mut self) -> Result<Vec<Lap>> {
        self.queue_outlap();
        self.catch_up()?;
        self.saved.extend(self.shelving.shelf()?.finish()?);
        Ok(self.saved)
    }

    /// A lap that is here already keeps its driver, since the subject's is only what a log says.
    pub(crate) fn keep_drivers(&mut self) {
        self.shelving.habits.keeps_drivers = true;
    }

    pub(crate) fn is_live(&self) -> bool {
        self.flushed.is_some()
    }

    pub(crate) fn set_channels(&mut self, channels: Vec<Channel>) {
        self.template.set_channels(&channels);
        self.subject.channels = channels;
    }

    /// Throws away the running lap, whose rows are safe elsewhere.
    pub(crate) fn discard_running_lap(&mut self) {
        if let Some(draft) = self.draft.take() {
            draft.discard();
        }
    }

    #[inline]
    fn row(&mut self, line: &Line<'_>) -> Result<()> {
        self.draft().and_then(|draft| draft.push(&line.fixed, line.text)).at(|| self.shelving.location())?;
        self.flush_if_due()
    }

    fn running(&mut self, lap: &Report) -> Result<()> {
        self.follow(lap);
        let state = Some((lap.result.verdict.clone(), lap.result.sectors_passed));
        if self.is_live() && self.noted != state {
            let metadata = self.describe(lap);
            if metadata.recording != self.recording {
                self.recording.clone_from(&metadata.recording);
                self.begun = Some(metadata.recording.clone());
            }
            self.draft().and_then(|draft| draft.note(&metadata)).at(|| self.shelving.location())?;
            self.noted = state;
        }
        Ok(())
    }

    fn ended(&mut self, lap: &Report) -> Result<()> {
        let metadata = self.describe(lap);
        let flushed = self.draft().and_then(Draft::flush);
        self.noted = None;
        let kept = match self.draft.take() {
            Some(draft) if metadata.outlap => {
                let part = Metadata {
                    session: self.outing.as_ref().map(|outing| outing.session).unwrap_or_default(),
                    ..metadata
                };
                self.outlap.join(draft, part, self.shelving.drafts(), &self.subject.channels)
            }
            // The recording ended on the line, and so began no lap.
            Some(draft) if lap.rows == 0 && lap.result.time == Duration::ZERO && !metadata.completed => {
                draft.discard();
                Ok(())
            }
            Some(mut draft) => {
                // Noted before anything slow, so that a kill from here on still leaves a finished lap.
                let noted = if self.is_live() { draft.note(&metadata) } else { Ok(()) };
                self.queue_outlap();
                self.queue(draft, metadata);
                noted
            }
            None => {
                if !metadata.outlap && (metadata.completed || lap.rows > 0) {
                    self.rowless.push_back(metadata);
                }
                Ok(())
            }
        };
        flushed.and(kept).at(|| self.shelving.location()).and(self.save())
    }

    fn draft(&mut self) -> io::Result<&mut Draft> {
        let is_live = self.is_live();
        match &mut self.draft {
            Some(draft) => Ok(draft),
            none => Ok(none.insert(Draft::create(self.shelving.drafts(), &self.subject.channels)?.live_if(is_live))),
        }
    }
}

impl TimedOutput for LapFolder {
    /// The folder has its subject from the start, so [`Timed::Begin`] changes nothing.
    #[inline]
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()> {
        match timed {
            Timed::Begin(_) => Ok(()),
            Timed::Row(line) => self.row(line),
            Timed::Running(lap) => self.running(lap),
            Timed::Ended(lap) => self.ended(lap),
        }
    }
}
