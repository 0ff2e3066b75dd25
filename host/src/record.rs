//! Runs sources into a lap folder, on the track that was given or the one that they show.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use lapgate_core::{Duration, LapSink, Signal, Vector};

use crate::place::heading_of;
use crate::source::{self, ColumnNames, Description, Item, Source, Stop};
use crate::survey::{Spool, Survey};
use crate::{Lap, LapFolder, Reading, Sampling, Session, Subject, Tap, Track, channel, lap};

/// How sources are recorded.
#[derive(Clone, Default)]
pub struct Options {
    /// The lap folder.
    pub output: PathBuf,
    /// Without one, each source's track is found.
    pub track: Option<Track>,
    /// Which rows and channels are written.
    pub sampling: Sampling,
    /// Stands before the name in a log.
    pub driver: Option<String>,
    /// Which column of a table is which.
    pub columns: ColumnNames,
    /// Ends the recording.
    pub stop: Stop,
    /// Makes a tap for each recording.
    pub tap: Option<Arc<dyn Fn() -> Box<dyn Tap> + Send + Sync>>,
    /// Leaves out the reason why no lap was found.
    pub quiet: bool,
}

/// Any number of sources on their way into one folder.
pub struct Recording {
    options: Options,
    is_live: bool,
    epoch: Option<Duration>,
    state: State,
    laps: Vec<Lap>,
}

enum State {
    Idle,
    Surveying(Box<Surveying>),
    Timing(Box<Timing>),
    /// A device has timed and formatted the laps.
    Copying(Box<LapFolder>),
}

/// The track is not known yet.
struct Surveying {
    description: Description,
    survey: Survey,
    spool: Spool,
    /// A live source's rows as one running lap, which is what a crash would leave.
    meanwhile: Option<Timing>,
}

struct Timing {
    session: Session,
    /// Whether the track is the source's own, to which its signals apply.
    takes_signals: bool,
    /// Whether the first reading starts a lap, there being no line to start one.
    starts_at_once: bool,
    approach: Approach,
}

impl Recording {
    /// Nothing is written until a source begins.
    pub fn new(options: Options) -> Self {
        Self { options, is_live: true, epoch: None, state: State::Idle, laps: Vec::new() }
    }

    /// Records a source to its end. After an error, the laps before it are kept.
    pub fn read(&mut self, source: &Source) -> Result<()> {
        let Options { columns, stop, track, sampling, .. } = &self.options;
        let context = source::Context {
            columns: columns.clone(),
            stop: stop.clone(),
            retime: track.is_some() || *sampling != Sampling::default(),
        };
        self.is_live = source.is_live();
        let shared = RefCell::new(&mut *self);
        let outcome = source.read(&context, &|item| shared.borrow_mut().take(item));
        outcome.and(self.end())
    }

    /// Takes one item of a source that the caller drives.
    #[inline]
    pub fn take(&mut self, item: Item<'_>) -> Result<()> {
        match (item, &mut self.state) {
            (Item::Reading(reading), State::Timing(timing)) => timing.record(reading),
            (Item::Reading(reading), State::Surveying(surveying)) => match surveying.record(reading)? {
                Some(track) => self.replay(Some(track)),
                None => Ok(()),
            },
            (Item::Begin(description), _) => self.end().and(self.begin(description)),
            (Item::Device(subject), _) => {
                self.end()?;
                self.state = State::Copying(Box::new(self.folder(subject)?));
                Ok(())
            }
            (Item::Signal(time, signal), State::Timing(timing)) if timing.takes_signals => {
                timing.session.signal(time, signal)
            }
            (Item::Mark(mark), State::Surveying(surveying)) => {
                surveying.survey.mark(mark);
                Ok(())
            }
            (Item::Epoch(epoch), _) => {
                let epoch = *self.epoch.insert(epoch);
                self.session().into_iter().for_each(|session| session.folder().set_epoch(epoch));
                Ok(())
            }
            (Item::Row(row), State::Copying(folder)) => folder.row(row).map(drop),
            // The second's rows that a checkpoint vouches for come all at once, and no more will for another second.
            (Item::Checkpoint(lap), State::Copying(folder)) if self.is_live => {
                folder.checkpoint(lap).and(folder.flush())
            }
            (Item::End(lap), State::Copying(folder)) => folder.end(lap),
            (Item::Idle, _) => self.session().map_or(Ok(()), Session::flush),
            _ => Ok(()),
        }
    }

    /// The session that readings are going to, for its timer.
    pub fn session(&mut self) -> Option<&mut Session> {
        match &mut self.state {
            State::Timing(timing) => Some(&mut timing.session),
            State::Surveying(surveying) => surveying.meanwhile.as_mut().map(|timing| &mut timing.session),
            _ => None,
        }
    }

    /// The laps that are on the disk so far.
    pub fn saved(&mut self) -> impl Iterator<Item = &Lap> {
        let running = match &mut self.state {
            State::Timing(timing) => timing.session.folder().saved(),
            State::Copying(folder) => folder.saved(),
            _ => &[],
        };
        self.laps.iter().chain(running)
    }

    /// Ends the source's recording, and gives all laps so far.
    pub fn close(mut self) -> Result<Vec<Lap>> {
        self.end().map(|()| self.laps)
    }

    /// The same, with the ideal lap of each track on which a lap was finished.
    pub fn finish(self) -> Result<Vec<Lap>> {
        let output = self.options.output.clone();
        let mut laps = self.close()?;
        laps.extend(lap::ideal::after_recording(&laps, &output)?);
        Ok(laps)
    }

    fn begin(&mut self, mut description: Description) -> Result<()> {
        channel::make_unique(&mut description.channels)?;
        self.options.sampling.order(&description.channels)?;
        self.epoch = None;
        let is_whole = |track: &&Track| track.gates.iter().all(|gate| gate.heading.is_some());
        let signalled = description.track.as_ref().filter(|track| track.clocked || track.gates.is_empty());
        self.state = match (self.options.track.as_ref(), signalled) {
            (Some(track), _) if is_whole(&track) => {
                State::Timing(Box::new(self.timing(&description, Some(track.clone()))?))
            }
            (None, Some(track)) => State::Timing(Box::new(Timing {
                takes_signals: true,
                ..self.timing(&description, Some(track.clone()))?
            })),
            (given, _) => {
                let output = &self.options.output;
                std::fs::create_dir_all(output)
                    .with_context(|| format!("cannot write laps into {}", output.display()))?;
                let survey = Survey::new(output, given.cloned(), &description, self.is_live);
                let untapped = Self::new(Options { tap: None, ..self.options.clone() });
                let meanwhile = self.is_live.then(|| untapped.timing(&description, None)).transpose()?;
                State::Surveying(Box::new(Surveying { survey, spool: Spool::new(output), meanwhile, description }))
            }
        };
        Ok(())
    }

    fn folder(&self, subject: Subject) -> Result<LapFolder> {
        let subject = Subject { driver: self.options.driver.clone().unwrap_or(subject.driver), ..subject };
        let mut folder =
            LapFolder::open(&self.options.output, subject)?.with_tap(self.options.tap.as_ref().map(|make| make()));
        self.epoch.into_iter().for_each(|epoch| folder.set_epoch(epoch));
        Ok(if self.is_live { folder } else { folder.not_live() })
    }

    fn timing(&self, description: &Description, track: Option<Track>) -> Result<Timing> {
        let starts_at_once = track.is_none();
        let track = track.unwrap_or_else(|| Track { name: description.track_name.clone(), ..Track::default() });
        let folder =
            self.folder(Subject { track, channels: description.channels.clone(), driver: description.driver.clone() })?;
        Ok(Timing {
            session: Session::new(folder, &self.options.sampling)?,
            takes_signals: false,
            starts_at_once,
            approach: Approach::default(),
        })
    }

    /// Times all that came before the track was known.
    fn replay(&mut self, track: Option<Track>) -> Result<()> {
        let State::Surveying(surveying) = std::mem::replace(&mut self.state, State::Idle) else { return Ok(()) };
        let Surveying { description, spool, meanwhile, .. } = *surveying;
        let (timing, replayed) = match meanwhile {
            Some(timing) if track.is_none() => (timing, Ok(())),
            meanwhile => {
                let mut timing = self.timing(&description, track)?;
                let replayed = spool.replay(|reading| timing.record(reading));
                let replayed = replayed.and_then(|()| if self.is_live { timing.session.flush() } else { Ok(()) });
                if let Some(mut meanwhile) = meanwhile.filter(|_| replayed.is_ok()) {
                    meanwhile.session.folder().discard_running_lap();
                }
                (timing, replayed)
            }
        };
        self.state = State::Timing(Box::new(timing));
        replayed
    }

    /// Ends the source's recording. Another may begin.
    pub fn end(&mut self) -> Result<()> {
        let mut replayed = Ok(());
        if let State::Surveying(surveying) = &self.state {
            let track = surveying.survey.finish()?;
            if track.is_none() {
                log::warn!(
                    "there is no circuit in the path, so it is saved as one unfinished lap; --track gives the gates of a stage"
                );
            }
            replayed = self.replay(track);
        }
        let laps = match std::mem::replace(&mut self.state, State::Idle) {
            State::Timing(timing) => timing.close(self.options.quiet),
            State::Copying(folder) => folder.close(),
            _ => Ok(Vec::new()),
        };
        replayed.and(laps.map(|laps| self.laps.extend(laps)))
    }
}

impl Surveying {
    fn record(&mut self, reading: &Reading<'_>) -> Result<Option<Track>> {
        self.spool.push(reading).context("cannot keep the rows until the track is known")?;
        self.meanwhile.as_mut().map_or(Ok(()), |timing| timing.record(reading))?;
        self.survey.add(reading)
    }
}

impl Timing {
    #[inline]
    fn record(&mut self, reading: &Reading<'_>) -> Result<()> {
        if std::mem::take(&mut self.starts_at_once) {
            self.session.signal(reading.time, Signal::Start)?;
        }
        self.session.record(reading)?;
        if self.session.timer().bests().lap().is_none() {
            self.approach.watch(&self.session);
        }
        Ok(())
    }

    fn close(mut self, quiet: bool) -> Result<Vec<Lap>> {
        let track = self.session.folder().subject().track.clone();
        let laps = self.session.close()?;
        if let Some(start) =
            track.gates.first().filter(|_| !quiet && !track.clocked && !laps.iter().any(|lap| lap.metadata.completed))
        {
            let has_started = laps.iter().any(|lap| !lap.metadata.outlap);
            let wanted =
                format!("The gate is {} m wide, on heading {}", start.width, start.heading.unwrap_or_default());
            match self.approach.nearest {
                _ if has_started => {
                    log::warn!("no lap was finished: the car crossed the start line, but never the finish after it")
                }
                Some((squared, direction)) => {
                    log::warn!(
                        "no lap was found: the car came within {:.0} m of the start gate, on heading {:.0}. {wanted}",
                        squared.sqrt(),
                        heading_of(direction)
                    );
                }
                None => log::warn!("no lap was found: no moving car was recorded"),
            }
        }
        Ok(laps)
    }
}

/// How near the moving car has come to the start gate, and in which direction it went there.
#[derive(Default)]
struct Approach {
    last: Option<Vector>,
    nearest: Option<(f32, Vector)>,
}

impl Approach {
    #[inline]
    fn watch(&mut self, session: &Session) {
        let Some(position) = session.timer().last_fix().map(|fix| fix.position) else { return };
        let step = position - *self.last.get_or_insert(position);
        if step.length_squared() > 1.0 {
            // The start gate's middle is the origin.
            let squared =
                (position - step * (step.dot(position) / step.length_squared()).clamp(0.0, 1.0)).length_squared();
            self.nearest = self.nearest.filter(|(nearest, _)| *nearest < squared).or(Some((squared, step)));
            self.last = Some(position);
        }
    }
}
