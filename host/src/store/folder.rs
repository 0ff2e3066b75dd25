//! Takes timed laps as they are driven, and makes one CSV and one metadata file of each.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration as WallDuration, Instant as WallInstant};

use jiff::Timestamp;
use lapgate_core::{Duration, Instant};

use super::outlap::Outlap;
use super::shelving::Shelving;
use super::{Draft, Lap, Metadata, Ticket};
use crate::error::{Locate, Result};
use crate::model::{
    Channel, EARLIEST_DATE, Ending, Line, Reason, Report, SessionId, Subject, Timed, TimedOutput, Verdict, channel,
};
use crate::text;

/// A live recording's rows are never longer than this in memory alone.
const FLUSH_INTERVAL: WallDuration = WallDuration::from_millis(250);
/// A recording's clock that goes back by more than this belongs to another that began at the same reading.
const RESTART: Duration = Duration::from_secs(3);

/// A folder that takes timed laps. A lap appears under its name only when it is whole and on the disk.
pub struct LapFolder {
    shelf: Shelving,
    subject: Subject,
    /// What all of the subject's laps have in common.
    template: Metadata,
    /// When a live recording's rows were last written out.
    flushed: Option<WallInstant>,
    epoch: Option<Duration>,
    outing: Option<Outing>,
    draft: Option<Draft>,
    /// The verdict and the sectors passed that the draft's journal has.
    noted: Option<(Verdict, usize)>,
    /// The recording that the journal names, and the same until it has been asked for.
    recording: String,
    begun: Option<String>,
    outlap: Outlap,
    /// Laps for which the disk refused even a draft. Their rows are lost, but not their times.
    rowless: VecDeque<Metadata>,
    /// Whole laps that the disk has refused so far.
    unsaved: VecDeque<(Draft, Metadata)>,
    saved: Vec<Lap>,
}

/// The running recording.
struct Outing {
    /// The source's clock and the wall clock at its start.
    began: Instant,
    wall_start: Timestamp,
    /// How long it has run.
    total_time: Duration,
    /// Known once its first lap or outlap is over.
    session: SessionId,
}

impl LapFolder {
    /// Opens or creates a folder for a live recording, and recovers what a killed recorder left in it.
    pub fn open(directory: impl AsRef<Path>, subject: Subject) -> Result<Self> {
        Self::open_in_queue(directory.as_ref(), subject, None)
    }

    /// With a ticket, laps wait unnamed for its turn.
    pub(crate) fn open_in_queue(directory: &Path, mut subject: Subject, ticket: Option<Arc<Ticket>>) -> Result<Self> {
        channel::make_unique(&mut subject.channels)?;
        subject.driver = text::label(&subject.driver);
        Ok(Self {
            shelf: Shelving::open(directory, ticket)?,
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
        self.shelf.habits.is_thorough = true;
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
        self.shelf.habits.is_scratch = is_scratch;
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
        self.shelf.directory()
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
        self.flushed = self.flushed.map(|_| WallInstant::now());
        let flushed = self.draft.as_mut().map_or(Ok(()), Draft::flush).at(|| self.shelf.location());
        flushed.and(self.save())
    }

    #[inline]
    pub(crate) fn flush_if_due(&mut self) -> Result<()> {
        if self.flushed.is_some_and(|flushed| flushed.elapsed() >= FLUSH_INTERVAL) { self.flush() } else { Ok(()) }
    }

    /// Waits until a power cut would cost nothing.
    pub(crate) fn secure(&mut self) -> Result<()> {
        self.draft.iter_mut().chain(self.outlap.draft()).try_for_each(Draft::secure).at(|| self.shelf.location())
    }

    /// Saves the last outlap and gives all the laps. End the running lap first.
    pub fn close(mut self) -> Result<Vec<Lap>> {
        self.queue_outlap();
        self.catch_up()?;
        self.saved.extend(self.shelf.shelf()?.finish()?);
        Ok(self.saved)
    }

    /// Waits for the ticket's turn, and saves the laps that have waited for it.
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        self.save()?;
        self.shelf.shelf()?;
        self.save()
    }

    /// A lap that is here already keeps its driver, since the subject's is only what a log says.
    pub(crate) fn keep_drivers(&mut self) {
        self.shelf.habits.keeps_drivers = true;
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
        self.draft.take().iter().for_each(Draft::discard);
    }

    #[inline]
    fn row(&mut self, line: &Line<'_>) -> Result<()> {
        self.draft().and_then(|draft| draft.push(&line.fixed, line.text)).at(|| self.shelf.location())?;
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
            self.draft().and_then(|draft| draft.note(&metadata)).at(|| self.shelf.location())?;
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
                self.outlap.join(draft, part, self.shelf.drafts(), &self.subject.channels)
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
        flushed.and(kept).at(|| self.shelf.location()).and(self.save())
    }

    fn draft(&mut self) -> io::Result<&mut Draft> {
        let is_live = self.is_live();
        match &mut self.draft {
            Some(draft) => Ok(draft),
            none => Ok(none.insert(Draft::create(self.shelf.drafts(), &self.subject.channels)?.live_if(is_live))),
        }
    }

    fn follow(&mut self, lap: &Report) -> &Outing {
        let total_time = lap.result.total_time;
        let goes_on = |outing: &Outing| outing.began == lap.recording && outing.total_time - total_time <= RESTART;
        if !self.outing.as_ref().is_some_and(goes_on) {
            self.queue_outlap();
            self.outing = None;
        }
        let outing = self.outing.get_or_insert_with(|| Outing {
            began: lap.recording,
            wall_start: self.shelf.now(),
            total_time,
            session: SessionId::default(),
        });
        outing.total_time = total_time;
        outing
    }

    fn describe(&mut self, lap: &Report) -> Metadata {
        let &Outing { wall_start, session, .. } = self.follow(lap);
        let epoch = self.epoch.or((lap.recording > EARLIEST_DATE).then_some(Duration::ZERO));
        let date = |time: Instant| Timestamp::from_microsecond((time + epoch?).micros()).ok();
        let dates = date(lap.recording).zip(date(lap.recording + lap.result.total_time));
        let (began, ended) = dates.unwrap_or_else(|| (wall_start, self.shelf.now()));
        let mut metadata = Metadata {
            count: lap.rows,
            time_stamp: ended.as_second(),
            recording: format!("{began:.6}"),
            dated: dates.is_some(),
            local_time: dates.is_some() && self.template.local_time,
            session,
            ..self.template.clone()
        };
        let mut result = lap.result.clone();
        if metadata.ending.unknown_stage {
            result.void(Reason::UnknownStage);
        }
        metadata.set_result(&result);
        // Should the recorder be killed, the lap and the outlap before it are still one session.
        if !session.is_known()
            && let Some(outlap) = self.outlap.metadata()
        {
            metadata.session = SessionId::beginning_with(outlap.own_id());
        }
        metadata
    }

    fn queue_outlap(&mut self) {
        if let Some((draft, metadata)) = self.outlap.close() {
            self.queue(draft, metadata);
        }
    }

    fn queue(&mut self, draft: Draft, mut metadata: Metadata) {
        metadata.identify();
        if let Some(outing) = &mut self.outing {
            outing.session = metadata.session;
        }
        self.unsaved.push_back((draft, metadata));
    }

    fn save(&mut self) -> Result<()> {
        while let Some(metadata) = self.rowless.front().cloned() {
            let draft = Draft::create(self.shelf.drafts(), &self.subject.channels).at(|| self.shelf.location())?;
            self.rowless.pop_front();
            self.queue(draft, metadata);
        }
        if self.shelf.puts_off(&mut self.unsaved)? {
            return Ok(());
        }
        while let Some((draft, metadata)) = self.unsaved.front_mut() {
            let own_session = metadata.session;
            let laps = self.shelf.put(draft, metadata)?;
            let session = metadata.session;
            self.unsaved.pop_front();

            // Where the folder knew the drive, its session goes on.
            let queued = self.unsaved.iter_mut().map(|(_, metadata)| metadata).chain(self.outlap.metadata_mut());
            let queued = queued.map(|metadata| &mut metadata.session);
            let sessions = queued.chain(self.outing.as_mut().map(|outing| &mut outing.session));
            sessions.filter(|later| **later == own_session).for_each(|later| *later = session);
            if self.is_live() {
                laps.iter().for_each(|lap| log::info!("saved {}", lap.path.display()));
            }
            self.saved.extend(laps);
        }
        Ok(())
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
