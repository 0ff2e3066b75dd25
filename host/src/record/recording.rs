//! Any number of sources on their way into one folder.

mod reading;
mod timed;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lapgate_core::Duration;

use super::copying::Copying;
use super::sequel::Tail;
use super::spool::Spool;
use super::survey::{self, Stretch, Survey};
use super::surveying::{Surveying, as_learning};
use super::timing::Timing;
use super::{Listener, Options, Session};
use crate::error::{Locate, Location, Result};
use crate::model::{Subject, Track, channel};
use crate::source::format::lap_rows::Player;
use crate::source::{Description, Item, Output};
use crate::store::{Lap, LapFolder, Ticket, disk, track_file};

/// Takes what sources tell, and saves their laps.
pub struct Recording {
    options: Options,
    is_live: bool,
    /// See [`Description::is_stored`].
    is_stored: bool,
    /// Whether the laps are temporary files.
    is_scratch: bool,
    /// The file that is being read.
    file: Option<PathBuf>,
    epoch: Option<Duration>,
    state: State,
    /// Turns a logger's rows into readings, where they must meet other gates.
    player: Option<Player>,
    /// The end of a file that the next may go on from.
    tail: Tail,
    laps: Vec<Lap>,
    on_parting: Option<Box<dyn Fn(Vec<Lap>) + Send + Sync>>,
    /// Whether the recording has refused something. That is then the reason for any laps that are missing.
    has_failed: bool,
    /// Where other logs are being recorded at the same time.
    ticket: Option<Arc<Ticket>>,
}

enum State {
    Idle,
    Surveying(Box<Surveying>),
    Timing(Box<Timing>),
    Copying(Box<Copying>),
}

impl Recording {
    /// For sources that the caller drives, as they happen. Nothing is written until one begins.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            is_live: true,
            is_stored: false,
            is_scratch: false,
            file: None,
            epoch: None,
            state: State::Idle,
            player: None,
            tail: Tail::default(),
            laps: Vec::new(),
            on_parting: None,
            has_failed: false,
            ticket: None,
        }
    }

    /// Hands the laps so far to `hear` whenever a log turns out not to go on from the one before it.
    pub fn parting(self, hear: impl Fn(Vec<Lap>) + Send + Sync + 'static) -> Self {
        Self { on_parting: Some(Box::new(hear)), ..self }
    }

    pub(super) fn part(&mut self) {
        if let Some(hear) = &self.on_parting {
            hear(std::mem::take(&mut self.laps));
        }
    }

    pub(super) fn into_scratch(self) -> Self {
        Self { is_live: false, is_scratch: true, ..self }
    }

    pub(super) fn with_ticket(self, ticket: Arc<Ticket>) -> Self {
        Self { ticket: Some(ticket), ..self }
    }

    pub(super) fn options(&self) -> &Options {
        &self.options
    }

    pub(super) fn add_laps(&mut self, laps: Vec<Lap>) {
        self.laps.extend(laps);
    }

    /// Whether a log is the rest of the session that was read last.
    pub(super) fn goes_on_in(&self, log: &Path) -> bool {
        self.tail.goes_on_in(log, &self.options.context)
    }

    fn is_timed_live(&self) -> bool {
        self.is_live && !self.is_stored
    }

    /// Begins a recording that the caller drives, after any feed that was read.
    pub fn begin_live(&mut self, description: Description) -> Result<()> {
        self.is_live = true;
        self.take(Item::Begin(description))
    }

    /// The session that readings are going to.
    pub fn session(&mut self) -> Option<&mut Session> {
        match &mut self.state {
            State::Timing(timing) => Some(&mut timing.session),
            State::Surveying(surveying) => surveying.meanwhile.as_mut().map(|timing| &mut timing.session),
            _ => None,
        }
    }

    /// The lap folder.
    pub fn output(&self) -> &Path {
        &self.options.output
    }

    /// Ends the source's recording. Another may begin.
    pub fn end(&mut self) -> Result<()> {
        self.tail = Tail::default();
        let has_failed = std::mem::take(&mut self.has_failed);
        let replayed = match &self.state {
            State::Surveying(surveying) => surveying.finish(has_failed).and_then(|stretches| self.replay(stretches)),
            _ => Ok(()),
        };
        let laps = match std::mem::replace(&mut self.state, State::Idle) {
            State::Timing(timing) => timing.close(self.options.quiet || has_failed || replayed.is_err()),
            State::Copying(copying) => copying.writer.close(),
            _ => Ok(Vec::new()),
        };
        replayed.and(laps.map(|laps| self.laps.extend(laps)))
    }

    /// Gives the laps of the recordings that have ended, and forgets them.
    pub fn take_laps(&mut self) -> Vec<Lap> {
        std::mem::take(&mut self.laps)
    }

    /// Forgets the laps so far, for a caller that hears of them and may run for ever.
    #[cfg(feature = "relay")]
    pub(crate) fn forget_laps(&mut self) {
        self.laps.clear();
        if let Some(session) = self.session() {
            session.writer.forget_told();
        }
    }

    /// Ends the source's recording, and gives all laps so far.
    pub fn close(mut self) -> Result<Vec<Lap>> {
        self.end()?;
        if let Some(track) = &self.options.track
            && !self.laps.is_empty()
        {
            track_file::keep_corners(track, &self.options.output)?;
        }
        Ok(self.laps)
    }

    fn begin(&mut self, mut description: Description) -> Result<()> {
        channel::make_unique(&mut description.channels)?;
        self.options.sampling.select(&description.channels)?;
        self.epoch = None;
        self.is_stored = description.is_stored;
        let track = match &self.options.track {
            Some(given) if survey::has_doubts(given, self.is_timed_live()) => None,
            given => given.clone().or(description.track.clone().filter(|own| !own.is_to_be_learnt())),
        };
        self.state = match track {
            Some(track) => State::Timing(Box::new(self.timing(&description, Some(track))?)),
            None => State::Surveying(Box::new(self.surveying(description, None)?)),
        };
        Ok(())
    }

    fn surveying(&self, description: Description, left: Option<Track>) -> Result<Surveying> {
        let output = &self.options.output;
        disk::create_folder(output).at(|| Location::LapFolder(output.clone()))?;
        let listener = self.options.listener.clone().map(as_learning);
        let ahead = match &self.ticket {
            Some(ticket) if !ticket.has_turn()? => Some(ticket.clone()),
            _ => None,
        };
        Ok(Surveying {
            survey: Survey::new(output, self.options.track.clone(), &description, self.is_timed_live(), ahead)?,
            spool: Spool::new(output),
            meanwhile: self.is_timed_live().then(|| self.timing_heard_by(&description, None, listener)).transpose()?,
            description,
            file: self.file.clone(),
            left,
        })
    }

    fn folder(&self, subject: Subject) -> Result<LapFolder> {
        let subject = Subject { driver: self.options.driver.clone().unwrap_or(subject.driver), ..subject };
        let mut folder = LapFolder::open_in_queue(&self.options.output, subject, self.ticket.clone())?;
        if let Some(epoch) = self.epoch {
            folder.set_epoch(epoch);
        }
        if self.options.driver.is_none() {
            folder.keep_drivers();
        }
        Ok(if self.is_timed_live() { folder } else { folder.not_live() })
    }

    fn timing(&self, description: &Description, track: Option<Track>) -> Result<Timing> {
        self.timing_heard_by(description, track, self.options.listener.clone())
    }

    fn timing_heard_by(
        &self,
        description: &Description,
        track: Option<Track>,
        listener: Option<Listener>,
    ) -> Result<Timing> {
        let starts_at_once = track.is_none();
        let takes_signals = description.track.is_some()
            && self.options.track.iter().all(|given| Some(given) == description.track.as_ref());
        let track = track.unwrap_or_else(|| Track { name: description.track_name.clone(), ..Track::default() });
        let subject = Subject { track, channels: description.channels.clone(), driver: description.driver.clone() };
        let mut folder = self.folder(subject)?;
        folder.set_scratch(self.is_scratch);
        folder.set_local_time(description.local_time);
        folder.set_resampled(description.resampled);
        folder.set_exact_positions(description.exact_positions);
        folder.set_vehicle(&description.vehicle);
        let session = Session::with_listener(folder, &self.options.sampling, listener)?;
        Ok(Timing::new(session, takes_signals, starts_at_once))
    }

    /// Times all that came before the tracks were known, and goes on with the last.
    fn replay(&mut self, stretches: Vec<Stretch>) -> Result<()> {
        let State::Surveying(surveying) = std::mem::replace(&mut self.state, State::Idle) else { return Ok(()) };
        let Surveying { description, spool, meanwhile, .. } = *surveying;
        let mut stretches = stretches.into_iter().peekable();
        let mut timing = self.timing(&description, stretches.next().map(|first| first.track))?;
        let mut readings = 0;
        let mut replayed = spool.replay(|item| {
            if let Item::Reading(_) = item {
                if let Some(next) = stretches.next_if(|next| next.first <= readings) {
                    // The next track's laps meet those that are in the folder by now.
                    timing.session.folder().catch_up()?;
                    let before = std::mem::replace(&mut timing, self.timing(&description, Some(next.track))?);
                    self.laps.extend(before.close(self.options.quiet)?);
                }
                readings += 1;
            }
            timing.take(item)
        });
        if self.options.track.is_none() {
            timing.surveyed = Some(description);
        }
        if self.is_timed_live() {
            replayed = replayed.and_then(|()| timing.session.flush()).and_then(|()| timing.session.folder().secure());
        }
        if let (Some(mut meanwhile), Ok(())) = (meanwhile, &replayed) {
            meanwhile.session.folder().discard_running_lap();
        }
        self.state = State::Timing(Box::new(timing));
        replayed
    }

    /// Looks for another track, since the car has left this one.
    fn move_on(&mut self) -> Result<()> {
        let State::Timing(timing) = &mut self.state else { return Ok(()) };
        let Some(description) = timing.surveyed.take() else { return Ok(()) };
        let left = timing.track().clone();
        let ended = self.end();
        self.state = State::Surveying(Box::new(self.surveying(description, Some(left))?));
        ended
    }

    fn set_epoch(&mut self, epoch: Duration) {
        self.epoch = Some(epoch);
        if let Some(session) = self.session() {
            session.folder().set_epoch(epoch);
        }
    }
}

impl Output for Recording {
    #[inline]
    fn take(&mut self, item: Item<'_>) -> Result<()> {
        let taken = match (item, &mut self.state) {
            (Item::Begin(description), _) => {
                self.player = None;
                self.end().and(self.begin(description))
            }
            (Item::Epoch(epoch), _) => {
                self.set_epoch(epoch);
                Ok(())
            }
            (item, State::Timing(timing)) => match timing.take(item) {
                Ok(()) if timing.has_left() => self.move_on(),
                taken => taken,
            },
            (item, State::Surveying(surveying)) => match surveying.take(item, &self.options.output) {
                Ok(stretches) if stretches.is_empty() => Ok(()),
                Ok(stretches) => self.replay(stretches),
                Err(error) => Err(error),
            },
            _ => Ok(()),
        };
        if taken.is_err() {
            self.has_failed = !matches!(self.state, State::Idle);
        }
        taken
    }

    fn idle(&mut self) -> Result<()> {
        self.session().map_or(Ok(()), Session::flush)
    }
}
