//! Any number of sources on their way into one folder.

use std::path::{Path, PathBuf};

use lapgate_core::{Duration, Instant};

use super::approach::Approach;
use super::copying::Copying;
use super::sampling::Thinner;
use super::session::Writer;
use super::spool::Spool;
use super::survey::Survey;
use super::timing::Timing;
use super::{Feed, Listener, News, Sampling, Session, laps};
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::row::PlaceColumns;
use crate::model::{EARLIEST_DATE, Subject, Timed, TimedOutput, Track, channel};
use crate::source::format::lap_rows::Player;
use crate::source::{Context, Description, Item, Output};
use crate::store::{Lap, LapFolder};

/// How sources are recorded.
#[derive(Clone, Default)]
pub struct Options {
    /// The lap folder.
    pub output: PathBuf,
    /// Without one, each source's track is found, and laps that are timed already keep their results.
    pub track: Option<Track>,
    /// Which rows and channels are written.
    pub sampling: Sampling,
    /// Stands before the name in a log.
    pub driver: Option<String>,
    /// How the sources are read.
    pub context: Context,
    /// Hears what becomes of them.
    pub listener: Option<Listener>,
    /// Leaves out the reason why no lap was found.
    pub quiet: bool,
}

impl Options {
    pub(super) fn tell(&self, news: News<'_>) {
        if let Some(listener) = &self.listener {
            listener(news);
        }
    }
}

/// Takes what sources tell, and saves their laps.
pub struct Recording {
    options: Options,
    is_live: bool,
    epoch: Option<Duration>,
    state: State,
    /// Turns a logger's rows into readings, where they must meet other gates.
    player: Option<Player>,
    laps: Vec<Lap>,
}

enum State {
    Idle,
    Surveying(Box<Surveying>),
    Timing(Box<Timing>),
    Copying(Box<Copying>),
}

/// The track is not known yet.
struct Surveying {
    description: Description,
    survey: Survey,
    spool: Spool,
    /// A live source's rows as one running lap, which is what a crash would leave.
    meanwhile: Option<Timing>,
}

impl Recording {
    /// For sources that the caller drives, as they happen. Nothing is written until one begins.
    pub fn new(options: Options) -> Self {
        Self { options, is_live: true, epoch: None, state: State::Idle, player: None, laps: Vec::new() }
    }

    pub(super) fn not_live(self) -> Self {
        Self { is_live: false, ..self }
    }

    /// Records a feed to its end. After an error, the laps before it are kept.
    pub fn read(&mut self, feed: &Feed) -> Result<()> {
        let outcome = match feed {
            Feed::Source(source) => {
                self.is_live = source.is_live();
                source.read(&self.options.context.clone(), self)
            }
            Feed::Laps(laps) => {
                self.is_live = false;
                self.read_laps(laps)
            }
        };
        outcome.and(self.end())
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
        let mut replayed = Ok(());
        if let State::Surveying(surveying) = &self.state {
            let track = surveying.survey.finish()?;
            if track.is_none() {
                log::warn!(
                    "there is no circuit in the path, so it is saved as one unfinished lap; a stage needs a track file"
                );
            }
            replayed = self.replay(track);
        }
        let laps = match std::mem::replace(&mut self.state, State::Idle) {
            State::Timing(timing) => timing.close(self.options.quiet),
            State::Copying(copying) => copying.writer.close(),
            _ => Ok(Vec::new()),
        };
        replayed.and(laps.map(|laps| self.laps.extend(laps)))
    }

    /// Gives the laps of the recordings that have ended, and forgets them.
    pub fn take_laps(&mut self) -> Vec<Lap> {
        std::mem::take(&mut self.laps)
    }

    /// Ends the source's recording, and gives all laps so far.
    pub fn close(mut self) -> Result<Vec<Lap>> {
        self.end().map(|()| self.laps)
    }

    fn read_laps(&mut self, laps: &[Lap]) -> Result<()> {
        let runs = laps::unbroken_runs(laps);
        if runs.is_empty() {
            return Err(LapsError::NoneDriven.into());
        }
        let scratch = tempfile::tempdir()?;
        let mut timed = Vec::new();
        for (number, run) in runs.into_iter().enumerate() {
            match &self.options.track {
                _ if self.options.context.stop.is_requested() => break,
                Some(track) => timed.extend(laps::time_again(&run, track, &scratch.path().join(number.to_string()))?),
                None if was_never_timed(&run)? => laps::replay(&run, None, self)?,
                None => timed.extend(run),
            }
        }
        self.end()?;
        self.laps.extend(laps::copy(&timed, &self.options)?);
        Ok(())
    }

    fn begin(&mut self, mut description: Description) -> Result<()> {
        channel::make_unique(&mut description.channels)?;
        self.options.sampling.select(&description.channels)?;
        self.epoch = None;
        let track = match &self.options.track {
            Some(given) if Survey::has_doubts(given, self.is_live) => None,
            given => given.clone().or(description.track.clone()),
        };
        self.state = match track {
            Some(track) => State::Timing(Box::new(self.timing(&description, Some(track), true)?)),
            None => State::Surveying(Box::new(self.surveying(description)?)),
        };
        Ok(())
    }

    fn begin_timed(&mut self, subject: &Subject) -> Result<()> {
        let is_untimed = subject.track.gates.is_empty() && PlaceColumns::among(&subject.channels).globe.is_some();
        if self.options.track.is_some() || is_untimed {
            self.player = Some(Player::new(&subject.channels));
            let track_name = subject.track.name.clone();
            return self.begin(Description {
                channels: subject.channels.clone(),
                track_name,
                ..Description::default()
            });
        }
        self.player = None;
        self.epoch = None;
        let sampling = &self.options.sampling;
        let thinner =
            (*sampling != Sampling::default()).then(|| Thinner::new(&subject.channels, sampling)).transpose()?;
        let channels = thinner.as_ref().map_or(subject.channels.as_slice(), Thinner::channels).to_vec();
        let folder = self.folder(Subject { channels, ..subject.clone() })?;
        let writer = Writer::new(folder, self.options.listener.clone());
        self.state = State::Copying(Box::new(Copying::new(writer, thinner)));
        Ok(())
    }

    fn surveying(&self, description: Description) -> Result<Surveying> {
        let output = &self.options.output;
        std::fs::create_dir_all(output).at(|| Location::LapFolder(output.clone()))?;
        Ok(Surveying {
            survey: Survey::new(output, self.options.track.clone(), &description, self.is_live),
            spool: Spool::new(output),
            meanwhile: self.is_live.then(|| self.timing(&description, None, false)).transpose()?,
            description,
        })
    }

    fn folder(&self, subject: Subject) -> Result<LapFolder> {
        let subject = Subject { driver: self.options.driver.clone().unwrap_or(subject.driver), ..subject };
        let mut folder = LapFolder::open(&self.options.output, subject)?;
        if let Some(epoch) = self.epoch {
            folder.set_epoch(epoch);
        }
        if self.options.driver.is_none() {
            folder.keep_drivers();
        }
        Ok(if self.is_live { folder } else { folder.not_live() })
    }

    fn timing(&self, description: &Description, track: Option<Track>, is_heard: bool) -> Result<Timing> {
        let starts_at_once = track.is_none();
        let takes_signals = description.track.is_some()
            && self.options.track.iter().all(|given| Some(given) == description.track.as_ref());
        let track = track.unwrap_or_else(|| Track { name: description.track_name.clone(), ..Track::default() });
        let subject = Subject { track, channels: description.channels.clone(), driver: description.driver.clone() };
        let listener = if is_heard { self.options.listener.clone() } else { None };
        let session = Session::with_listener(self.folder(subject)?, &self.options.sampling, listener)?;
        Ok(Timing { session, takes_signals, starts_at_once, approach: Approach::default() })
    }

    /// Times all that came before the track was known.
    fn replay(&mut self, track: Option<Track>) -> Result<()> {
        let State::Surveying(surveying) = std::mem::replace(&mut self.state, State::Idle) else { return Ok(()) };
        let Surveying { description, spool, meanwhile, .. } = *surveying;
        let mut timing = self.timing(&description, track, true)?;
        let mut replayed = spool.replay(|item| timing.take(item));
        if self.is_live {
            replayed = replayed.and_then(|()| timing.session.flush());
        }
        if let (Some(mut meanwhile), Ok(())) = (meanwhile, &replayed) {
            meanwhile.session.folder().discard_running_lap();
        }
        self.state = State::Timing(Box::new(timing));
        replayed
    }

    fn set_epoch(&mut self, epoch: Duration) {
        self.epoch = Some(epoch);
        if let Some(session) = self.session() {
            session.folder().set_epoch(epoch);
        }
    }
}

/// Whether a run has positions but met no gates, as when its recorder was killed before it had found the circuit.
fn was_never_timed(run: &[Lap]) -> Result<bool> {
    let is_untimed =
        |lap: &Lap| lap.metadata.has_steady_clock() && lap.metadata.gates.is_empty() && !lap.metadata.completed;
    Ok(run.iter().all(is_untimed) && PlaceColumns::among(run[0].rows()?.channels()).exist())
}

impl Output for Recording {
    #[inline]
    fn take(&mut self, item: Item<'_>) -> Result<()> {
        match (item, &mut self.state) {
            (Item::Begin(description), _) => self.end().and(self.begin(description)),
            (Item::Epoch(epoch), _) => {
                self.set_epoch(epoch);
                Ok(())
            }
            (item, State::Timing(timing)) => timing.take(item),
            (item, State::Surveying(surveying)) => match surveying.take(item, &self.options.output)? {
                Some(track) => self.replay(Some(track)),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn idle(&mut self) -> Result<()> {
        self.session().map_or(Ok(()), Session::flush)
    }
}

impl TimedOutput for Recording {
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()> {
        match (timed, &mut self.state) {
            (Timed::Begin(subject), _) => self.end().and(self.begin_timed(subject)),
            (timed, State::Copying(copying)) => copying.take(timed),
            (Timed::Row(line), _) => {
                let Some(mut player) = self.player.take() else { return Ok(()) };
                let played = player.row(&line.fixed, line.values, self);
                self.player = Some(player);
                played
            }
            (Timed::Running(lap) | Timed::Ended(lap), _) => {
                if lap.recording > EARLIEST_DATE {
                    self.set_epoch(lap.recording - Instant::default());
                }
                Ok(())
            }
        }
    }
}

impl Surveying {
    /// Gives the track as soon as it is known.
    fn take(&mut self, item: Item<'_>, folder: &Path) -> Result<Option<Track>> {
        let location = || Location::LapFolder(folder.into());
        match item {
            Item::Reading(reading) => {
                self.spool.push(reading).at(location)?;
                self.meanwhile.as_mut().map_or(Ok(()), |timing| timing.record(reading))?;
                return self.survey.add(reading);
            }
            Item::Signal(time, signal) => self.spool.push_signal(time, signal).at(location)?,
            Item::Hint(hint) => self.survey.hint(hint),
            Item::Begin(_) | Item::Epoch(_) => {}
        }
        Ok(None)
    }
}
