//! The thread that times and records every driver, so that no disk ever holds up the network.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::board::Board;
use super::logbook::Logbook;
use crate::analysis::LiveStandings;
use crate::lock;
use crate::model::{LapId, Polyline};
use crate::record::Options;
use crate::relay::Uplink;
use crate::relay::parcel::{Part, Receipt};
use crate::relay::update::Update;
use crate::source::Batch;
use crate::store::{self, Lap, League, Shelf};

/// The dashboard's frames and the flushes of quiet drivers come this often.
pub const BEAT: Duration = Duration::from_millis(100);
const MOST_DELIVERIES: usize = 4096;

/// What has gathered for one driver.
pub struct Delivery {
    pub driver: String,
    pub items: Batch,
    /// Whether the driver times their own laps and sends them, so that the items are only for show.
    pub sends_laps: bool,
    pub part: Option<Part>,
    /// Where the driver's laps go on to.
    pub league: Option<Uplink>,
    pub latest: Update,
    pub line: Arc<Polyline>,
    pub is_present: bool,
    pub closes: bool,
}

type Deliveries = Vec<Delivery>;

/// What the timekeeper shows the pages and the hub.
pub struct Shared {
    pub standings: LiveStandings,
    /// One line of JSON for each frame.
    pub frames: watch::Sender<String>,
    /// The league that this relay forwards to, whose trouble the frames tell of.
    pub league: Mutex<Option<Uplink>>,
    /// The folder's events and names of stages, at the last look.
    events: Mutex<Arc<League>>,
    /// The laps to report at the end.
    recorded: Mutex<HashSet<LapId>>,
    lines: Mutex<BTreeMap<String, Arc<Polyline>>>,
    /// By driver.
    receipts: Mutex<Vec<(String, Receipt)>>,
    pending: AtomicUsize,
}

impl Shared {
    /// Reads what the tower needs from the folder. What cannot be read stays as it was.
    pub fn look(&self) {
        match League::load(self.standings.folder()) {
            Ok(events) => *lock(&self.events) = Arc::new(events),
            Err(error) => log::debug!("{error}"),
        }
        self.standings.now();
        self.standings.update_gains();
    }

    pub fn events(&self) -> Arc<League> {
        lock(&self.events).clone()
    }

    pub fn note_recorded(&self, laps: impl IntoIterator<Item = LapId>) {
        lock(&self.recorded).extend(laps);
    }

    pub fn line(&self, driver: &str) -> Option<Arc<Polyline>> {
        lock(&self.lines).get(driver).cloned()
    }

    pub fn take_receipts(&self) -> Vec<(String, Receipt)> {
        std::mem::take(&mut lock(&self.receipts))
    }
}

pub struct Timekeeper {
    pub folder: std::path::PathBuf,
    pub shared: Arc<Shared>,
    thread: Option<(Sender<Deliveries>, JoinHandle<Vec<Lap>>)>,
}

impl Timekeeper {
    /// Each driver gets a folder of their own inside the options' one.
    pub fn start(options: Options) -> Self {
        // This comes first, so that an uplink finds the recovered laps among those that it owes.
        recover_folders(&options.output);
        let shared = Arc::new(Shared {
            standings: LiveStandings::new(&options.output),
            frames: watch::Sender::default(),
            league: Mutex::default(),
            events: Mutex::default(),
            recorded: Mutex::default(),
            lines: Mutex::default(),
            receipts: Mutex::default(),
            pending: AtomicUsize::new(0),
        });
        let folder = options.output.clone();
        let worker = Worker {
            options,
            shared: shared.clone(),
            logbooks: BTreeMap::new(),
            board: Board::default(),
            owners: HashMap::new(),
        };
        let (sender, deliveries) = channel();
        Self { folder, shared, thread: Some((sender, thread::spawn(move || worker.work(&deliveries)))) }
    }

    pub fn has_room(&self) -> bool {
        self.shared.pending.load(Ordering::Relaxed) < MOST_DELIVERIES
    }

    /// They go together, so that the thread wakes only once.
    pub fn deliver(&self, deliveries: Deliveries) {
        if let Some((sender, _)) = &self.thread
            && !deliveries.is_empty()
        {
            self.shared.pending.fetch_add(deliveries.len(), Ordering::Relaxed);
            // A thread that has panicked says so when it is joined.
            let _ = sender.send(deliveries);
        }
    }

    /// Gives the laps that it recorded.
    pub fn finish(&mut self) -> Vec<Lap> {
        let Some((sender, thread)) = self.thread.take() else { return Vec::new() };
        drop(sender);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Opening a folder recovers what a killed relay left in it.
fn recover_folders(output: &Path) {
    let entries = fs::read_dir(output).into_iter().flatten().flatten();
    for folder in
        entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.path().is_dir())
    {
        if let Err(error) = Shelf::open(&folder.path()) {
            log::warn!("{error}");
        }
    }
}

struct Worker {
    options: Options,
    shared: Arc<Shared>,
    logbooks: BTreeMap<String, Logbook>,
    board: Board,
    /// Whose each lap in the folder is.
    owners: HashMap<LapId, Arc<str>>,
}

impl Worker {
    fn work(mut self, deliveries: &Receiver<Deliveries>) -> Vec<Lap> {
        self.find_owners();
        let mut beat = Instant::now();
        loop {
            match deliveries.recv_timeout(beat.saturating_duration_since(Instant::now())) {
                Ok(deliveries) => deliveries.into_iter().for_each(|delivery| self.take(delivery)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if beat <= Instant::now() {
                beat = Instant::now() + BEAT;
                self.beat();
            }
        }
        // The disk's last chance.
        self.beat();
        for logbook in self.logbooks.values().filter(|logbook| logbook.is_waiting()) {
            log::error!("the disk has still not taken all of {}'s runs, which may be lost", logbook.name);
        }
        let mut laps = store::find(&self.options.output).unwrap_or_default();
        let recorded = lock(&self.shared.recorded);
        laps.retain(|lap| recorded.contains(&lap.id()));
        laps
    }

    fn find_owners(&mut self) {
        let laps = store::find(&self.options.output).unwrap_or_default();
        self.owners = laps.iter().map(|lap| (lap.id(), lap.metadata.driver.as_str().into())).collect();
    }

    fn take(&mut self, mut delivery: Delivery) {
        let name = delivery.driver.clone();
        let logbook = self.logbooks.entry(name.clone()).or_insert_with(|| Logbook::new(&name, &self.options));
        let car = self.board.car(&name);
        logbook.is_closed = false;
        logbook.league = delivery.league.take();
        logbook.take_items(&mut delivery.items, delivery.sends_laps, car);
        car.show(&delivery, logbook.timer());
        if let Some(part) = delivery.part.take() {
            let receipt = logbook.take_part(part, &self.owners);
            lock(&self.shared.receipts).push((name.clone(), receipt));
        }
        if delivery.closes {
            logbook.close();
        }
        self.collect(&name);

        lock(&self.shared.lines).insert(name.clone(), delivery.line);
        if delivery.closes {
            self.board.part(&name, |forgotten| drop(lock(&self.shared.lines).remove(forgotten)));
        }
        self.shared.pending.fetch_sub(1, Ordering::Relaxed);
    }

    fn beat(&mut self) {
        let flushed: Vec<_> = self
            .logbooks
            .iter_mut()
            .filter_map(|(name, logbook)| logbook.flush_if_due().then(|| name.clone()))
            .collect();
        flushed.iter().for_each(|name| self.collect(name));
        if self.shared.frames.receiver_count() > 0 {
            let is_troubled = self.logbooks.values().any(Logbook::is_troubled);
            let frame = self.board.frame(&self.shared, is_troubled);
            self.shared.frames.send_replace(frame);
        }
    }

    fn collect(&mut self, name: &str) {
        let Some(logbook) = self.logbooks.get_mut(name) else { return };
        for id in logbook.collect() {
            self.shared.note_recorded([id]);
            self.owners.insert(id, logbook.name.clone());
        }
        if logbook.is_closed
            && !logbook.is_waiting()
            && let Some(league) = self.logbooks.remove(name).and_then(|logbook| logbook.league)
        {
            league.leave();
        }
    }
}
