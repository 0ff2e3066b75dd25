//! The core's sink on a PC: one CSV and one metadata file for each lap.

mod draft;
mod shelf;

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::time::{Duration as WallDuration, Instant as WallInstant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use lapgate_core::csv::{self, Fixed, Marker};
use lapgate_core::lap::{Fault, Outcome};
use lapgate_core::recorder::Stored;
use lapgate_core::{Duration, Instant, LapSink};

pub(crate) use self::draft::Draft;
pub(crate) use self::shelf::Shelf;
use crate::lap::{Metadata, split_row};
use crate::{Channel, Lap, MAX_SECTORS, Summary, Track, channel, text};

/// A live recording's rows are never longer than this in memory alone.
const FLUSH_INTERVAL: WallDuration = WallDuration::from_millis(250);
/// A clock that reads later than 1990 is taken to count from the Unix epoch.
pub(crate) const EARLIEST_DATE: Instant = Instant::from_millis(631_152_000_000);

/// What is being recorded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subject {
    /// The track.
    pub track: Track,
    /// The columns after the ten fixed ones.
    pub channels: Vec<Channel>,
    /// Who drives, or nothing.
    pub driver: String,
}

/// Sees what a folder is given, such as to publish it. It must not wait for anything.
pub trait Tap: Send {
    /// Comes before the first row.
    fn begin(&mut self, subject: &Subject);
    /// One line of CSV.
    fn row(&mut self, row: &[u8]);
    /// The end of the lap or outlap that the rows belong to.
    fn end(&mut self, lap: &Summary);
}

/// A folder that takes laps from the core. A lap appears under its name only when it is whole and on the disk.
pub struct LapFolder {
    shelf: Shelf,
    subject: Subject,
    /// What all of the subject's laps have in common.
    template: Metadata,
    /// When a live recording's rows were last written out.
    flushed: Option<WallInstant>,
    epoch: Option<Duration>,
    /// The source's clock at the recording's start and at the latest summary, and the wall clock at the start.
    recording: Option<(Instant, Instant, Timestamp)>,
    draft: Option<Draft>,
    noted: Option<(Outcome, Option<Fault>, usize)>,
    /// An outlap stays open until a lap follows it, since a false start joins it.
    outlap: Option<(Draft, Metadata)>,
    /// Whole laps that the disk has refused so far.
    unsaved: VecDeque<(Draft, Metadata)>,
    saved: Vec<Lap>,
    tap: Option<Box<dyn Tap>>,
    tap_has_begun: bool,
}

impl LapFolder {
    /// Opens or creates a folder for a live recording, and recovers what a killed recorder left in it.
    pub fn open(directory: impl AsRef<Path>, mut subject: Subject) -> Result<Self> {
        channel::make_unique(&mut subject.channels)?;
        subject.driver = text::label(&subject.driver);
        Ok(Self {
            shelf: Shelf::open(directory.as_ref())?,
            template: Metadata::template(&subject),
            subject,
            flushed: Some(WallInstant::now()),
            epoch: None,
            recording: None,
            draft: None,
            noted: None,
            outlap: None,
            unsaved: VecDeque::new(),
            saved: Vec::new(),
            tap: None,
            tap_has_begun: false,
        })
    }

    /// For a source that can be read again: rows are written in large blocks, and half a lap is not worth recovering.
    #[must_use]
    pub fn not_live(self) -> Self {
        Self { flushed: None, ..self }
    }

    /// Adds a tap.
    #[must_use]
    pub fn with_tap(self, tap: Option<Box<dyn Tap>>) -> Self {
        Self { tap, ..self }
    }

    /// Dates the laps: Unix time is the source's clock plus this.
    pub fn set_epoch(&mut self, epoch: Duration) {
        self.epoch = Some(epoch);
    }

    /// What is being recorded.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// The folder's path.
    pub fn directory(&self) -> &Path {
        self.shelf.directory()
    }

    /// The laps that are on the disk.
    pub fn saved(&self) -> &[Lap] {
        &self.saved
    }

    /// Writes out the rows so far, and tries again to save laps that the disk refused.
    pub fn flush(&mut self) -> Result<()> {
        self.flushed = self.flushed.map(|_| WallInstant::now());
        let flushed = self.draft.as_mut().map_or(Ok(()), Draft::flush).with_context(|| self.shelf.failure());
        flushed.and(self.save())
    }

    /// Saves the last outlap and gives all the laps. Stop the recorder first.
    pub fn close(mut self) -> Result<Vec<Lap>> {
        self.unsaved.extend(self.outlap.take());
        self.save().map(|()| self.saved)
    }

    pub(crate) fn is_live(&self) -> bool {
        self.flushed.is_some()
    }

    pub(crate) fn set_channels(&mut self, channels: Vec<Channel>) {
        self.subject.channels = channels;
        self.template = Metadata::template(&self.subject);
    }

    /// Throws away the running lap, whose rows are safe elsewhere.
    pub(crate) fn discard_running_lap(&mut self) {
        self.draft.take().iter().for_each(Draft::discard);
    }

    fn draft(&mut self) -> io::Result<&mut Draft> {
        match &mut self.draft {
            Some(draft) => Ok(draft),
            none => Ok(none.insert(Draft::create(self.shelf.directory(), &self.subject.channels)?)),
        }
    }

    fn tap(&mut self) -> Option<&mut Box<dyn Tap>> {
        let tap = self.tap.as_mut()?;
        if !std::mem::replace(&mut self.tap_has_begun, true) {
            tap.begin(&self.subject);
        }
        Some(tap)
    }

    fn follow_recording(&mut self, lap: &Summary) -> Timestamp {
        let goes_on = |&(began, latest, _): &_| began == lap.recording && latest - lap.ended <= Duration::from_secs(3);
        let wall = self.recording.filter(goes_on).map(|(.., wall)| wall).unwrap_or_else(|| {
            self.unsaved.extend(self.outlap.take());
            Timestamp::now()
        });
        self.recording = Some((lap.recording, lap.ended, wall));
        wall
    }

    fn describe(&mut self, lap: &Summary) -> Metadata {
        let wall_start = self.follow_recording(lap);
        let epoch = self.epoch.or((lap.recording > EARLIEST_DATE).then_some(Duration::ZERO));
        let date = |time: Instant| Timestamp::from_microsecond((time + epoch?).micros()).ok();
        let dates = date(lap.recording).zip(date(lap.ended));
        let (began, ended) = dates.unwrap_or_else(|| (wall_start, Timestamp::now()));
        let template = Metadata { dated: dates.is_some(), recording: format!("{began:.6}"), ..self.template.clone() };
        Metadata { time_stamp: ended.as_second(), ..template.with_summary(lap) }
    }

    /// Adds rows to the open outlap. Those of a false start lose their lap's number and clock.
    fn join_outlap(&mut self, draft: Draft, part: Metadata) -> io::Result<()> {
        if self.outlap.is_none() && draft.span().is_none_or(|(first, _)| first.lap == 0) {
            return self.outlap.insert((draft, part.clone())).0.note(&part);
        }
        let (outlap, whole) = match &mut self.outlap {
            Some(outlap) => outlap,
            none => {
                let empty = Metadata { lap_time: 0.0, distance: 0.0, count: 0, ..part.clone() };
                none.insert((Draft::create(self.shelf.directory(), &self.subject.channels)?, empty))
            }
        };
        let (time, distance) = (whole.duration(), crate::lap::distance_parts(whole.distance));
        let mut buffer = [0; csv::row_capacity(0) * 2];
        draft.each_row(|row| {
            let Some((fixed, channels)) = split_row(row) else { return Ok(()) };
            let (time, distance) = (time + fixed.time, distance.saturating_add(fixed.distance));
            let fixed = Fixed { time, distance, lap: 0, sector: 0, marker: Marker::NONE, ..fixed };
            let line = csv::format_row(&fixed, [0_f32; 0], &mut buffer).unwrap_or_default();
            outlap.push(&[line.trim_ascii_end(), channels].concat())
        })?;
        let (lap_time, distance) = ((time + part.duration()).secs_f64(), whole.distance + part.distance);
        *whole = Metadata { lap_time, distance, count: whole.count + part.count, ..part };
        outlap.flush().and(outlap.note(whole))?;
        draft.discard();
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        while let Some((draft, metadata)) = self.unsaved.front_mut() {
            let lap = self.shelf.put(draft, metadata.clone())?;
            if self.is_live() {
                log::info!("saved {}", lap.path.display());
            }
            self.saved.push(lap);
            self.unsaved.pop_front();
        }
        Ok(())
    }
}

impl LapSink<MAX_SECTORS> for LapFolder {
    type Error = anyhow::Error;

    #[inline]
    fn row(&mut self, row: &[u8]) -> Result<Stored> {
        if let Some(tap) = self.tap() {
            tap.row(row);
        }
        self.draft().and_then(|draft| draft.push(row)).with_context(|| self.shelf.failure())?;
        if self.flushed.is_some_and(|flushed| flushed.elapsed() >= FLUSH_INTERVAL) {
            self.flush()?;
        }
        Ok(Stored::Whole)
    }

    fn checkpoint(&mut self, lap: &Summary) -> Result<()> {
        let state = Some((lap.outcome, lap.fault, lap.splits.len()));
        if self.is_live() && self.noted != state {
            let metadata = self.describe(lap);
            self.draft().and_then(|draft| draft.note(&metadata)).with_context(|| self.shelf.failure())?;
            self.noted = state;
        } else if self.recording.is_none() {
            self.follow_recording(lap);
        }
        Ok(())
    }

    fn end(&mut self, lap: &Summary) -> Result<()> {
        if let Some(tap) = self.tap() {
            tap.end(lap);
        }
        let metadata = self.describe(lap);
        let flushed = self.draft().and_then(Draft::flush);
        self.noted = None;
        let kept = match self.draft.take() {
            Some(draft) if lap.outcome == Outcome::Outlap => self.join_outlap(draft, metadata),
            Some(mut draft) => {
                // Noted before anything slow, so that a kill from here on still leaves a finished lap.
                let noted = if self.is_live() { draft.note(&metadata) } else { Ok(()) };
                self.unsaved.extend(self.outlap.take().into_iter().chain([(draft, metadata)]));
                noted
            }
            None => Ok(()),
        };
        flushed.and(kept).with_context(|| self.shelf.failure()).and(self.save())
    }
}
