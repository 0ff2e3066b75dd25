//! Many logs at once, with the files and the messages that they give one at a time.
//!
//! Each thread records the next log as if it began a session. It reads, times, writes and syncs the laps at once, and
//! waits for its [`Ticket`] only to name them, to save a track and to speak. A log that turns out to go on from the one
//! before is read by that one's thread, and one whose choice of tracks has changed is recorded again.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use super::{Feed, Options, Recording};
use crate::source::Progress;
use crate::store::{Lap, Queue, Ticket};
use crate::{Error, held, lock};

/// The logs that are ahead of their turn have at most this size in all, which bounds the disk that they take.
const MOST_BYTES_AHEAD: u64 = 512 << 20;
/// The turn of a queue that has been given up.
const NOBODY: usize = usize::MAX;

impl Recording {
    /// Records feeds in their order, and up to `jobs` log files at once. A feed that fails does not hold up the others.
    ///
    /// Gives the number of feeds that were begun, which is all of them unless the recording was stopped. The logger
    /// must ask [`hold_back`](super::hold_back) about each message, or it hears them out of order and some twice.
    pub fn read_all(&mut self, feeds: &[Feed], jobs: NonZeroUsize, mut on_failure: impl FnMut(Error) + Send) -> usize {
        let mut begun = 0;
        for feeds in feeds.chunk_by(|a, b| a.stored_file().is_some() && b.stored_file().is_some()) {
            if let [feed] = feeds {
                self.read(feed).unwrap_or_else(&mut on_failure);
                begun += 1;
            } else {
                self.end().unwrap_or_else(&mut on_failure);
                let (count, laps) = Logs::new(feeds, self.options(), jobs.get(), &mut on_failure).record();
                self.add_laps(laps);
                begun += count;
            }
            if self.options().context.stop.is_requested() {
                break;
            }
        }
        begun
    }
}

struct Logs<'a> {
    feeds: &'a [Feed],
    sizes: Vec<u64>,
    options: &'a Options,
    jobs: usize,
    queue: Arc<Queue>,
    /// The first log that no thread has taken.
    untaken: AtomicUsize,
    done: Mutex<Done<'a>>,
}

struct Done<'a> {
    logs: usize,
    laps: Vec<Lap>,
    on_failure: &'a mut (dyn FnMut(Error) + Send),
}

/// What came of a log and those that go on from it.
struct Run {
    /// The place of the log after them.
    end: usize,
    laps: Vec<Lap>,
    failures: Vec<Error>,
}

/// Lets the other threads end if this one panics.
struct Farewell<'a>(&'a Queue);

impl<'a> Logs<'a> {
    fn new(
        feeds: &'a [Feed],
        options: &'a Options,
        jobs: usize,
        on_failure: &'a mut (dyn FnMut(Error) + Send),
    ) -> Self {
        // A listener hears each row as it is timed.
        let jobs = if options.listener.is_some() { 1 } else { jobs.min(feeds.len()) };
        let size = |file: &Path| file.metadata().ok().map(|state| state.len());
        Self {
            feeds,
            sizes: feeds.iter().map(|feed| feed.stored_file().and_then(size).unwrap_or(0)).collect(),
            options,
            jobs,
            queue: Arc::new(Queue::new(&options.output, jobs)),
            untaken: AtomicUsize::new(0),
            done: Mutex::new(Done { logs: 0, laps: Vec::new(), on_failure }),
        }
    }

    /// Gives the number of logs that were begun, and their laps.
    fn record(self) -> (usize, Vec<Lap>) {
        thread::scope(|scope| {
            for _ in 1..self.jobs {
                scope.spawn(|| self.work());
            }
            self.work();
        });
        let mut done = lock(&self.done);
        (done.logs, std::mem::take(&mut done.laps))
    }

    fn work(&self) {
        let _farewell = Farewell(&self.queue);
        loop {
            let place = self.untaken.fetch_add(1, Ordering::Relaxed);
            if place >= self.feeds.len() {
                return;
            }
            self.wait_for_room(place);
            while self.queue.turn() <= place {
                self.try_from(place);
            }
        }
    }

    fn wait_for_room(&self, place: usize) {
        loop {
            let turn = self.queue.turn();
            if turn >= place || self.sizes[turn + 1..=place].iter().sum::<u64>() <= MOST_BYTES_AHEAD {
                return;
            }
            self.queue.wait_past(turn);
        }
    }

    /// Passes the turn on, unless the try is void.
    fn try_from(&self, place: usize) {
        let ticket = Arc::new(Ticket::new(self.queue.clone(), place));
        if self.queue.turn() < place {
            held::begin();
        }
        let run = self.run_from(place, &ticket);
        if ticket.wait().is_err() {
            return held::forget();
        }
        held::tell_all();
        let mut done = lock(&self.done);
        done.logs = run.end;
        done.laps.extend(run.laps);
        run.failures.into_iter().for_each(&mut done.on_failure);
        self.queue.pass_to(if self.options.context.stop.is_requested() { NOBODY } else { run.end });
    }

    fn run_from(&self, first: usize, ticket: &Arc<Ticket>) -> Run {
        let mut options = self.options.clone();
        options.context.progress = options.context.progress.map(|progress| self.in_turn_only(first, progress));
        let mut recording = Recording::new(options).with_ticket(ticket.clone());
        let mut failures = Vec::new();
        let mut end = first;
        loop {
            if let Some(file) = self.feeds[end].stored_file() {
                log::info!("reading {}", file.display());
            }
            failures.extend(recording.read_next(&self.feeds[end]).err());
            end += 1;
            let next = self.feeds.get(end).and_then(Feed::stored_file);
            // Ahead of their turns, each of a session's many parts would read all that follow it.
            if !next.is_some_and(|next| recording.goes_on_in(next)) || ticket.wait().is_err() {
                break;
            }
        }
        failures.extend(recording.end().err());
        Run { end, laps: recording.take_laps(), failures }
    }

    fn in_turn_only(&self, place: usize, progress: Progress) -> Progress {
        let queue = self.queue.clone();
        Arc::new(move |done, size| {
            if queue.turn() == place {
                progress(done, size);
            }
        })
    }
}

impl Drop for Farewell<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.pass_to(NOBODY);
        }
    }
}
