//! One driver's folder on a relay: the runs that are timed here, and the laps that come timed.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lapgate_core::{Signal, Timer};

use super::board::Car;
use super::seats::Waiting;
use super::timekeeper::BEAT;
use crate::analysis::ideal;
use crate::model::{Ingredients, LapId, Timed, TimedOutput};
use crate::record::{Feed, News, Options, Recording, Sampling, Stopwatch};
use crate::relay::Uplink;
use crate::relay::parcel::{Fate, Incoming, Part, Receipt};
use crate::source::{Batch, Description, Item, Output};
use crate::store::{self, Lap, Shelf};
use crate::{Error, MAX_SECTORS, Result, lock, text};

const COMPLAINT_INTERVAL: Duration = Duration::from_secs(10);

pub struct Logbook {
    pub name: Arc<str>,
    /// Where the laps go on to.
    pub league: Option<Uplink>,
    /// Whether the driver has gone.
    pub is_closed: bool,
    folder: PathBuf,
    options: Options,
    recording: Recording,
    /// Earlier recordings, with laps that the disk has refused so far.
    waiting: Vec<Recording>,
    /// All that has come since the disk refused to open the folder.
    held: Option<Waiting>,
    /// Takes the recording's place for a driver who sends their own laps, to show where they are in one.
    stopwatch: Option<Stopwatch>,
    incoming: Incoming,
    /// To begin again with, where the driver has changed between sending laps and not.
    description: Option<Description>,
    heard: Arc<Mutex<Heard>>,
    /// The ideal laps in the folder, once they have been looked for.
    ideals: Option<Vec<Lap>>,
    /// The laps that have had no part in an ideal lap yet, and whether it is time for that.
    fresh: HashSet<LapId>,
    is_stage_over: bool,
    /// When rows last came, until they are flushed.
    unflushed: Option<Instant>,
    complained: Option<Instant>,
}

/// What the recordings have told since it was last collected.
#[derive(Default)]
struct Heard {
    begun: Vec<String>,
    saved: Vec<Lap>,
}

/// A delivery's items on their way into a logbook and onto the board.
struct Entries<'a> {
    logbook: &'a mut Logbook,
    car: &'a mut Car,
    sends_laps: bool,
}

impl Logbook {
    pub fn new(name: &str, options: &Options) -> Self {
        let folder = options.output.join(text::file_name(name));
        let heard = Arc::new(Mutex::new(Heard::default()));
        let told = heard.clone();
        let listener = move |news: News<'_>| match news {
            News::Begun(recording) => lock(&told).begun.push(recording.into()),
            News::Saved(lap) => lock(&told).saved.push(lap.clone()),
            News::Timed(_) | News::Learning(_) => {}
        };
        let options = Options {
            output: folder.clone(),
            driver: Some(name.into()),
            listener: Some(Arc::new(listener)),
            ..options.clone()
        };
        Self {
            name: name.into(),
            league: None,
            is_closed: false,
            folder,
            recording: Recording::new(options.clone()),
            options,
            waiting: Vec::new(),
            held: None,
            stopwatch: None,
            incoming: Incoming::default(),
            description: None,
            heard,
            ideals: None,
            fresh: HashSet::new(),
            is_stage_over: false,
            unflushed: None,
            complained: None,
        }
    }

    pub fn timer(&mut self) -> Option<&Timer<MAX_SECTORS>> {
        match &self.stopwatch {
            Some(stopwatch) => Some(stopwatch.timer()),
            None => self.recording.session().map(|session| session.timer()),
        }
    }

    pub fn take_items(&mut self, items: &mut Batch, sends_laps: bool, car: &mut Car) {
        // The logbook hears of its own errors, and the next item may fare better.
        let _ = items.drain(&mut Entries { logbook: self, car, sends_laps });
    }

    /// `owners` says whose each lap on the relay is.
    pub fn take_part(&mut self, part: Part, owners: &HashMap<LapId, Arc<str>>) -> Receipt {
        let serial = part.serial;
        let stored = self.incoming.take(part, &self.folder).and_then(|arrival| match arrival {
            Some(arrival) => self.store(arrival.lap.clone(), owners),
            None => Ok(()),
        });
        let fate = match stored {
            Ok(()) => Fate::Taken,
            Err(error) if matches!(error.cause(), Error::Io(_)) => {
                self.complain(Err(error));
                Fate::Later
            }
            // Only the cause: what is around it names this machine's paths.
            Err(error) => Fate::Refused(error.cause().to_string()),
        };
        Receipt { serial, fate }
    }

    /// No driver's lap may hide another's by having its id.
    fn store(&mut self, mut lap: Lap, owners: &HashMap<LapId, Arc<str>>) -> Result<()> {
        if owners.get(&lap.id()).is_some_and(|owner| *owner != self.name) {
            let apart = |id: String| Ingredients::new("copy").text(&id).text(&self.name);
            lap.metadata.id = apart(lap.id().to_string()).into();
            lap.metadata.session = apart(lap.metadata.session.to_string()).into();
        }
        self.end_recording()?;
        self.recording.read(&Feed::Laps(vec![lap]))
    }

    /// Says whether it did.
    pub fn flush_if_due(&mut self) -> bool {
        let is_due =
            self.unflushed.take_if(|since| since.elapsed() > BEAT).is_some() || self.is_troubled() || self.is_waiting();
        if is_due {
            let flushed = self.recording.idle();
            self.complain(flushed);
            let saved = self.save_waiting();
            self.complain(saved);
        }
        is_due
    }

    /// Whether runs outside the present recording still wait for the disk.
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty() || self.held.is_some()
    }

    fn save_waiting(&mut self) -> Result<()> {
        while let Some(recording) = self.waiting.first_mut() {
            recording.idle()?;
            self.is_stage_over = true;
            self.waiting.remove(0).end()?;
        }
        if self.held.is_some() {
            Shelf::open(&self.folder)?;
            let mut items = self.held.take().unwrap_or_default().0;
            self.take_items(&mut items, false, &mut Car::default());
            if self.is_closed {
                self.close();
            }
        }
        Ok(())
    }

    /// Ending a recording would drop the laps that the disk has refused, so one that has any is set aside.
    fn end_recording(&mut self) -> Result<()> {
        if self.recording.session().is_some_and(|session| session.folder().has_unsaved()) {
            self.waiting.push(std::mem::replace(&mut self.recording, Recording::new(self.options.clone())));
        }
        self.recording.end()
    }

    pub fn close(&mut self) {
        let ended = self.end_recording();
        self.complain(ended);
        self.is_stage_over = true;
        self.is_closed = true;
    }

    /// Gives the laps that were saved since the last time, and passes them on to the league.
    pub fn collect(&mut self) -> Vec<LapId> {
        self.recording.forget_laps();
        let Heard { begun, saved } = std::mem::take(&mut *lock(&self.heard));
        if let Some(league) = &self.league {
            begun.iter().for_each(|recording| league.expect_laps_of(recording));
            saved.iter().for_each(|lap| league.send_lap(lap));
        }
        let mut ids: Vec<_> = saved.iter().map(Lap::id).collect();
        self.fresh.extend(&ids);
        let is_due = std::mem::take(&mut self.is_stage_over) || saved.iter().any(|lap| self.beats_ideal(lap));
        if is_due && !self.fresh.is_empty() {
            self.ideals = None;
            let written = self.write_ideal_laps().map(|ideals| ids.extend(ideals.iter().map(Lap::id)));
            self.complain(written);
        }
        ids
    }

    /// An ideal lap from before a restart or an earlier visit must not stand while it is slower than a real one.
    fn beats_ideal(&mut self, lap: &Lap) -> bool {
        let find = || store::find(&self.folder).into_iter().flatten().filter(|lap| lap.metadata.ideal).collect();
        let is_beaten = |ideal: &Lap| ideal.metadata.gates == lap.metadata.gates && lap.result.time < ideal.result.time;
        lap.result.is_valid() && self.ideals.get_or_insert_with(find).iter().any(is_beaten)
    }

    /// A driver has one ideal lap for each stage and direction: the new one takes the place of the old.
    fn write_ideal_laps(&mut self) -> Result<Vec<Lap>> {
        let fresh = std::mem::take(&mut self.fresh);
        let driven = store::find(&self.folder)?.into_iter().filter(|lap| !lap.metadata.ideal && lap.path.exists());
        let mut stages = store::by_gates(driven);
        stages.retain(|laps| laps.iter().any(|lap| fresh.contains(&lap.id())));
        ideal::after_recording(&stages.concat(), &self.folder)
    }

    pub fn is_troubled(&self) -> bool {
        self.complained.is_some_and(|when| when.elapsed() < 2 * COMPLAINT_INTERVAL)
    }

    fn complain(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome
            && self.complained.is_none_or(|when| when.elapsed() > COMPLAINT_INTERVAL)
        {
            log::error!("{error}. Relaying goes on, and recording will when it can");
            self.complained = Some(Instant::now());
        }
    }

    fn begin(&mut self, description: Description, sends_laps: bool) -> Result<()> {
        self.is_stage_over = true;
        self.stopwatch = None;
        self.description = Some(description.clone());
        let ended = self.end_recording();
        self.complain(ended);
        if !sends_laps {
            return self.recording.begin_live(description);
        }
        let no_rows = Sampling { frequency: Some(f64::MIN_POSITIVE), channels: Some(Vec::new()) };
        self.stopwatch = Some(Stopwatch::new(&description.track.unwrap_or_default(), &description.channels, &no_rows)?);
        Ok(())
    }

    fn enter(&mut self, item: Item<'_>) -> Result<()> {
        let Some(stopwatch) = &mut self.stopwatch else {
            self.unflushed = Some(Instant::now());
            return self.recording.take(item);
        };
        let nowhere = &mut |_: Timed<'_>| Ok(());
        match item {
            Item::Reading(reading) => stopwatch.record(reading, nowhere),
            Item::Signal(time, signal) => stopwatch.signal(time, signal, nowhere),
            _ => Ok(()),
        }
    }
}

impl Output for Entries<'_> {
    fn take(&mut self, item: Item<'_>) -> Result<()> {
        let Self { logbook, car, sends_laps } = self;
        if let Some(held) = &mut logbook.held
            && !*sends_laps
        {
            return held.take(item);
        }
        let is_unfit = logbook.timer().is_none() || logbook.stopwatch.is_some() != *sends_laps;
        let description = match &item {
            Item::Begin(description) => Some(description.clone()),
            Item::Signal(_, Signal::Start) if is_unfit => logbook.description.clone(),
            _ => None,
        };
        if let Some(description) = description {
            car.begin(description.track.as_ref());
            let begun = logbook.begin(description.clone(), *sends_laps);
            if begun.as_ref().is_err_and(|error| matches!(error.cause(), Error::Io(_))) {
                logbook.complain(begun);
                let held = logbook.held.insert(Waiting::default());
                if !matches!(item, Item::Begin(_)) {
                    held.take(Item::Begin(description))?;
                }
                return held.take(item);
            }
            logbook.complain(begun);
        }
        if !matches!(item, Item::Begin(_)) {
            let entered = logbook.enter(item);
            logbook.complain(entered);
        }
        if let Some(timer) = logbook.timer() {
            car.follow(timer);
        }
        Ok(())
    }
}

/// A run is never timed before it comes here.
impl TimedOutput for Entries<'_> {
    fn take_timed(&mut self, _: Timed<'_>) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests;
