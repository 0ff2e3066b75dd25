//! Records files that were handed over, and tells what becomes of each.

use std::collections::HashSet;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use serde::Serialize;

use super::ideal::with_ideal_laps;
use crate::error::{Error, InputError, Result};
use crate::model::{LapId, SessionId};
use crate::record::delivery::Delivered;
use crate::record::feed::{holds_markers_of, is_companion};
use crate::record::{Feed, Options, Recording};
use crate::source::{Source, format};
use crate::store::{self, Lap};
use crate::table::Excerpt;
use crate::{lock, text};

/// The log has one listener, so one intake runs at a time.
static TURN: Mutex<()> = Mutex::new(());
static RUNNING: Mutex<Option<Arc<Teller>>> = Mutex::new(None);

/// What is told of a file.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    /// It has been read up to this percentage.
    Read(u64),
    Note(String),
    Warning(String),
    Found(Find),
    /// Its laps are told with those of the file with this number.
    PartOf(usize),
    Failed(String),
    /// It can be read once somebody says which column is which.
    Ask(Excerpt),
    /// It is no log, but belongs with logs or laps.
    Companion(()),
}

/// A session's laps in a log.
#[derive(Debug, Serialize)]
pub struct Find {
    session: SessionId,
    track: String,
    driver: String,
    /// Those that were finished.
    laps: usize,
    /// How many of them the folder had already.
    known: usize,
    valid: usize,
    best: Option<f64>,
}

/// Hears each step, with its file's number.
pub type Hearer = Box<dyn Fn(usize, Step) + Send + Sync>;

struct Teller {
    files: Vec<Delivered>,
    root: PathBuf,
    output: PathBuf,
    recorder: ThreadId,
    position: Mutex<Position>,
    laps: Mutex<Vec<Lap>>,
    /// The finished laps that the folder has by now.
    known: Mutex<HashSet<LapId>>,
    hear: Hearer,
}

#[derive(Clone, Copy, Default)]
struct Position {
    reading: usize,
    percent: Option<u64>,
    /// The file that the open recording began in. It ends only when the next file turns out not to go on from it.
    timing: usize,
}

/// Shows one of the library's messages with the log that is being added on the pages, if it is about that.
/// A program's logger calls this.
pub fn pass_on(message: &log::Record<'_>) {
    let Some(teller) = lock(&RUNNING).clone() else { return };
    let position = *lock(&teller.position);
    let is_from_reader =
        ["lapgate::source::format", "lapgate::table"].iter().any(|at| message.target().starts_with(at));
    if !is_from_reader && thread::current().id() != teller.recorder {
        return;
    }
    let file = if is_from_reader { position.reading } else { position.timing };
    let step = if message.level() <= log::Level::Warn { Step::Warning } else { Step::Note };
    (teller.hear)(file, step(teller.plain(file, &message.args().to_string())));
}

/// Records the files below `root`. A fault of one file is told as its step, and does not hold up the others.
pub fn take_in(files: Vec<Delivered>, root: &Path, mut options: Options, hear: Hearer) -> Result<()> {
    let _turn = lock(&TURN);
    // Only a whole path can be told from the words around it.
    options.output = std::path::absolute(&options.output)?;
    // A folder that is missing has no laps, and any other fault of it shows when the first lap is written.
    let present = store::find(&options.output).unwrap_or_default().into_iter();
    let known = present.filter(|lap| lap.result.verdict.is_finished()).map(|lap| lap.id()).collect();
    let teller = Arc::new(Teller {
        files,
        root: root.into(),
        output: options.output.clone(),
        recorder: thread::current().id(),
        position: Mutex::default(),
        laps: Mutex::default(),
        known: Mutex::new(known),
        hear,
    });
    let progress = teller.clone();
    options.context.progress = Some(Arc::new(move |done, size| progress.advance(100 * done / size.max(1))));
    *lock(&RUNNING) = Some(teller.clone());
    let outcome = record(&teller, options);
    *lock(&RUNNING) = None;
    outcome
}

fn record(teller: &Arc<Teller>, options: Options) -> Result<()> {
    let feeds = teller.feeds(&options)?;
    let stop = options.context.stop.clone();
    let parting = teller.clone();
    let mut recording = Recording::new(options).parting(move |laps| {
        parting.found(&laps);
        parting.time_from_here();
    });
    for (file, feed) in feeds.iter().take_while(|_| !stop.is_requested()) {
        teller.begin(*file);
        let outcome = recording.read_next(feed);
        teller.found(&recording.take_laps());
        let first = lock(&teller.position).timing;
        match outcome {
            Err(error) => teller.fail(*file, &error),
            Ok(()) if first != *file => (teller.hear)(*file, Step::PartOf(first)),
            Ok(()) => {}
        }
    }
    teller.found(&recording.close()?);
    let laps = std::mem::take(&mut *lock(&teller.laps));
    with_ideal_laps(laps, &teller.output).map(drop)
}

impl Teller {
    /// What there is to record, each with its file. All lap files go by the first of them.
    fn feeds(&self, options: &Options) -> Result<Vec<(usize, Feed)>> {
        let mut first_lap = None;
        let mut logs = Vec::new();
        for (file, Delivered { path, .. }) in self.files.iter().enumerate() {
            let is_its_log = |other: &Delivered| holds_markers_of(path, &other.path);
            if store::is_lap_file(path) {
                let first = *first_lap.get_or_insert(file);
                if first != file {
                    (self.hear)(file, Step::PartOf(first));
                }
            } else if let Some(log) = self.files.iter().position(is_its_log) {
                (self.hear)(file, Step::PartOf(log));
            } else if is_companion(path) {
                (self.hear)(file, Step::Companion(()));
            } else {
                // Trying to record a stray file would end the session that it lies in the middle of.
                match format::recognise(path, &options.context) {
                    Ok(()) => logs.push(path),
                    Err(error) => self.fail(file, &error),
                }
            }
        }
        let mut feeds = Vec::new();
        if let Some(file) = first_lap {
            *lock(&self.position) = Position { reading: file, percent: None, timing: file };
            feeds.push((file, Feed::Laps(store::find(&self.root)?)));
        }
        for feed in Feed::parse_all(&logs, &options.context)? {
            let is_it = |file: &Delivered| matches!(&feed, Feed::Source(Source::File(path)) if *path == file.path);
            if let Some(file) = self.files.iter().position(is_it) {
                feeds.push((file, feed));
            }
        }
        Ok(feeds)
    }

    fn begin(&self, file: usize) {
        let mut position = lock(&self.position);
        position.reading = file;
        position.percent = None;
        drop(position);
        self.advance(0);
    }

    fn advance(&self, percent: u64) {
        let mut position = lock(&self.position);
        if position.percent < Some(percent) {
            position.percent = Some(percent);
            (self.hear)(position.reading, Step::Read(percent));
        }
    }

    fn time_from_here(&self) {
        let mut position = lock(&self.position);
        position.timing = position.reading;
    }

    fn found(&self, laps: &[Lap]) {
        let file = lock(&self.position).timing;
        lock(&self.laps).extend_from_slice(laps);
        let mut driven: Vec<_> = laps.iter().filter(|lap| !lap.metadata.ideal).collect();
        driven.sort_by_key(|lap| lap.metadata.session);
        for laps in driven.chunk_by(|a, b| a.metadata.session == b.metadata.session) {
            let valid = || laps.iter().filter(|lap| lap.result.is_valid());
            let finished = || laps.iter().filter(|lap| lap.result.verdict.is_finished());
            let metadata = &laps[0].metadata;
            let find = Find {
                session: metadata.session,
                track: metadata.track_name.clone(),
                driver: metadata.driver.clone(),
                laps: finished().count(),
                known: finished().filter(|lap| lock(&self.known).contains(&lap.id())).count(),
                valid: valid().count(),
                best: valid().map(|lap| lap.result.time).min().map(|time| time.secs_f64()),
            };
            lock(&self.known).extend(finished().map(|lap| lap.id()));
            (self.hear)(file, Step::Found(find));
        }
    }

    fn fail(&self, file: usize, error: &Error) {
        (self.hear)(file, Step::Failed(self.plain(file, &error.to_string())));
        if let Error::Input(InputError::NoHeader | InputError::NoPosition(_) | InputError::NoTimeUnit) = error.cause()
            && let Ok(Some(excerpt)) = Excerpt::of(&self.files[file].path)
        {
            (self.hear)(file, Step::Ask(excerpt));
        }
    }

    /// A message about a file, without this machine's paths.
    fn plain(&self, file: usize, message: &str) -> String {
        let mut message = message.replace(&format!("{}: ", self.files[file].path.display()), "");
        for Delivered { name, path } in &self.files {
            message = message.replace(&*path.to_string_lossy(), name);
        }
        for (folder, words) in [(&self.root, "the upload"), (&self.output, "the lap folder")] {
            let folder = folder.to_string_lossy();
            let folder = folder.trim_end_matches(MAIN_SEPARATOR);
            message = message.replace(&format!("{folder}{MAIN_SEPARATOR}"), "").replace(folder, words);
        }
        text::sentence(&message)
    }
}
