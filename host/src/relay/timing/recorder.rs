//! The thread that times and records every driver, so that no disk ever holds up the network.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use lapgate_core::{Signal, Vector};
use tokio::sync::watch;

use super::board::{Board, Car};
use crate::folder::Shelf;
use crate::lap::{self, name};
use crate::record::{Options, Recording};
use crate::relay::lock;
use crate::relay::update::Update;
use crate::source::ahead::Batch;
use crate::source::{Description, Item};
use crate::{Lap, text};

/// The dashboard's frames and the flushes of quiet drivers come this often.
const BEAT: Duration = Duration::from_millis(100);
const MOST_DELIVERIES: usize = 4096;
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(10);

/// What has gathered for one driver.
pub struct Delivery {
    pub driver: String,
    pub items: Batch,
    pub latest: Update,
    pub line: Arc<[Vector]>,
    pub is_present: bool,
    pub closes: bool,
}

/// What the recorder shows the dashboard.
#[derive(Default)]
pub struct Shared {
    /// Every lap in the folder, and a number that changes with them.
    laps: Mutex<(Vec<Lap>, u64)>,
    lines: Mutex<BTreeMap<String, Arc<[Vector]>>>,
    /// One line of JSON for each frame.
    pub frames: watch::Sender<String>,
    pending: AtomicUsize,
}

impl Shared {
    pub fn laps(&self) -> Vec<Lap> {
        lock(&self.laps).0.clone()
    }

    pub fn line(&self, driver: &str) -> Option<Arc<[Vector]>> {
        lock(&self.lines).get(driver).cloned()
    }

    fn change_laps(&self, change: impl FnOnce(&mut Vec<Lap>)) {
        let (laps, version) = &mut *lock(&self.laps);
        change(laps);
        *version += 1;
    }

    /// Reads a folder again, which finds the laps that were recovered in it.
    fn reload(&self, folder: &Path) {
        let found = lap::find(folder).unwrap_or_default();
        self.change_laps(|laps| {
            laps.retain(|lap| !lap.path.starts_with(folder));
            laps.extend(found);
        });
    }
}

pub struct Recorder {
    pub shared: Arc<Shared>,
    thread: Option<(Sender<Delivery>, JoinHandle<Vec<Lap>>)>,
}

impl Recorder {
    /// Each driver gets a folder of their own inside the options' one.
    pub fn start(options: Options) -> Self {
        let (shared, (sender, deliveries)) = (Arc::new(Shared::default()), channel());
        let garage = Garage {
            options,
            shared: shared.clone(),
            drivers: BTreeMap::new(),
            board: Board::default(),
            recorded: HashSet::new(),
        };
        Self { shared, thread: Some((sender, thread::spawn(move || garage.work(&deliveries)))) }
    }

    pub fn has_room(&self) -> bool {
        self.shared.pending.load(Ordering::Relaxed) < MOST_DELIVERIES
    }

    pub fn deliver(&self, delivery: Delivery) {
        if self.thread.as_ref().is_some_and(|(sender, _)| sender.send(delivery).is_ok()) {
            self.shared.pending.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Gives the laps that it recorded.
    pub fn finish(&mut self) -> Vec<Lap> {
        let Some((sender, thread)) = self.thread.take() else { return Vec::new() };
        drop(sender);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

struct Garage {
    options: Options,
    shared: Arc<Shared>,
    drivers: BTreeMap<String, Driver>,
    board: Board,
    recorded: HashSet<PathBuf>,
}

struct Driver {
    folder: PathBuf,
    recording: Recording,
    /// To begin again with, where the disk refused.
    description: Option<Description>,
    /// How many of the recording's laps are known, and how many of those have had their ideal lap.
    known: usize,
    idealised: usize,
    /// When rows last came, until they are flushed.
    unflushed: Option<Instant>,
    complained: Option<Instant>,
}

impl Garage {
    fn work(mut self, deliveries: &Receiver<Delivery>) -> Vec<Lap> {
        // Opening a folder recovers what a killed relay left in it.
        for folder in fs::read_dir(&self.options.output)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.is_dir())
        {
            Shelf::open(&folder).err().inspect(|error| log::warn!("{error:#}"));
        }
        self.shared.reload(&self.options.output);

        let mut beat = Instant::now();
        loop {
            match deliveries.recv_timeout(beat.saturating_duration_since(Instant::now())) {
                Ok(delivery) => self.take(delivery),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if beat <= Instant::now() {
                beat = Instant::now() + BEAT;
                self.beat();
            }
        }
        let mut laps: Vec<_> = self.shared.laps().into_iter().filter(|lap| self.recorded.contains(&lap.path)).collect();
        lap::sort(&mut laps);
        laps
    }

    fn take(&mut self, mut delivery: Delivery) {
        let name = delivery.driver.clone();
        let mut driver = self.drivers.remove(&name).unwrap_or_else(|| {
            let folder = self.options.output.join(text::file_name(&name));
            let recording =
                Recording::new(Options { output: folder.clone(), driver: Some(name.clone()), ..self.options.clone() });
            Driver { folder, recording, description: None, known: 0, idealised: 0, unflushed: None, complained: None }
        });
        let (car, has_begun) = (self.board.car(&name), RefCell::new(false));
        let both = RefCell::new((&mut driver, car));
        // The driver hears of its own errors, and the next item may fare better.
        let _ = delivery.items.drain(&|item| {
            let (driver, car) = &mut *both.borrow_mut();
            *has_begun.borrow_mut() |= driver.take(item, car);
            Ok(())
        });
        self.board.car(&name).show(&delivery, driver.recording.session());
        if delivery.closes {
            let closed = driver.recording.end();
            driver.complain(closed);
        }
        lock(&self.shared.lines).insert(name.clone(), delivery.line);

        self.collect(&mut driver);
        if has_begun.into_inner() || delivery.closes {
            self.shared.reload(&driver.folder);
            let written = self.write_ideals(&mut driver);
            driver.complain(written);
        }
        if delivery.closes {
            self.board.part(&name, |forgotten| drop(lock(&self.shared.lines).remove(forgotten)));
        } else {
            self.drivers.insert(name, driver);
        }
        self.shared.pending.fetch_sub(1, Ordering::Relaxed);
    }

    fn beat(&mut self) {
        for (name, mut driver) in std::mem::take(&mut self.drivers) {
            if driver.unflushed.take_if(|since| since.elapsed() > BEAT).is_some() || driver.is_troubled() {
                let flushed = driver.recording.take(Item::Idle);
                driver.complain(flushed);
                self.collect(&mut driver);
            }
            self.drivers.insert(name, driver);
        }
        if self.shared.frames.receiver_count() > 0 {
            let is_troubled = self.drivers.values().any(Driver::is_troubled);
            self.shared.frames.send_replace(self.board.frame(lock(&self.shared.laps).1, is_troubled));
        }
    }

    fn collect(&mut self, driver: &mut Driver) {
        let new: Vec<_> = driver.recording.saved().skip(driver.known).cloned().collect();
        if !new.is_empty() {
            driver.known += new.len();
            self.recorded.extend(new.iter().map(|lap| lap.path.clone()));
            self.shared.change_laps(|laps| laps.extend(new));
        }
    }

    /// A driver has one ideal lap for each stage and direction: the new one takes the place of the old.
    fn write_ideals(&mut self, driver: &mut Driver) -> Result<()> {
        let new: HashSet<_> = driver.recording.saved().skip(driver.idealised).map(|lap| lap.path.clone()).collect();
        driver.idealised += new.len();
        let own = self.shared.laps().into_iter().filter(|lap| lap.path.parent() == Some(&driver.folder));
        for laps in lap::by_track(own).into_iter().filter(|laps| laps.iter().any(|lap| new.contains(&lap.path))) {
            let (old, driven): (Vec<_>, Vec<_>) = laps.into_iter().partition(|lap| lap.metadata.ideal);
            let Some(ideal) = lap::ideal::after_recording(&driven, &driver.folder)?.pop() else { continue };
            // One that `lapgate ideal` made of several drivers' laps is not the relay's to remove.
            for old in old.iter().filter(|old| old.path != ideal.path && old.metadata.driver == ideal.metadata.driver) {
                fs::remove_file(&old.path).and_then(|()| fs::remove_file(name::sidecar(&old.path)))?;
            }
            self.recorded.insert(ideal.path);
            self.shared.reload(&driver.folder);
        }
        Ok(())
    }
}

impl Driver {
    /// Says whether a recording began.
    fn take(&mut self, item: Item<'_>, car: &mut Car) -> bool {
        let (is_start, is_reading) = (matches!(item, Item::Signal(_, Signal::Start)), matches!(item, Item::Reading(_)));
        let begin = match &item {
            Item::Begin(description) => Some(self.description.insert(description.clone()).clone()),
            _ if is_start && self.recording.session().is_none() => self.description.clone(),
            _ => None,
        };
        let has_begun = begin.is_some();
        if let Some(description) = begin {
            car.begin(description.track.as_ref());
            let begun = self.recording.take(Item::Begin(description));
            self.complain(begun);
        }
        if !matches!(item, Item::Begin(_)) {
            let taken = self.recording.take(item);
            self.complain(taken);
        }
        if let Some(session) = self.recording.session().filter(|_| is_reading) {
            car.follow(session.timer());
            self.unflushed = Some(Instant::now());
        }
        has_begun
    }

    fn is_troubled(&self) -> bool {
        self.complained.is_some_and(|when| when.elapsed() < 2 * COMPLAINT_INTERVAL)
    }

    fn complain(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome
            && self.complained.is_none_or(|when| when.elapsed() > COMPLAINT_INTERVAL)
        {
            log::error!("{error:#}. Relaying goes on, and recording will when it can");
            self.complained = Some(Instant::now());
        }
    }
}
