//! Logs that are recorded at once change the folder one after another, in their order.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};

use super::track_file::{self, Known};
use crate::{held, lock};

/// So many laps may wait in all. Each keeps two files open, and macOS allows a program 256.
const MOST_WAITING_LAPS: usize = 96;

pub struct Queue {
    folder: PathBuf,
    began: Timestamp,
    laps_for_each: usize,
    /// The place of the log that may change the folder.
    turn: Mutex<usize>,
    moved: Condvar,
}

impl Queue {
    /// For this many logs at once.
    pub fn new(folder: &Path, jobs: usize) -> Self {
        Self {
            folder: folder.into(),
            began: Timestamp::now(),
            laps_for_each: MOST_WAITING_LAPS / jobs.saturating_sub(1).max(1),
            turn: Mutex::new(0),
            moved: Condvar::new(),
        }
    }

    pub fn turn(&self) -> usize {
        *lock(&self.turn)
    }

    /// The turn never goes back.
    pub fn pass_to(&self, place: usize) {
        let mut turn = lock(&self.turn);
        *turn = place.max(*turn);
        self.moved.notify_all();
    }

    /// Waits until the turn has gone past a place.
    pub fn wait_past(&self, place: usize) {
        drop(self.moved.wait_while(lock(&self.turn), |turn| *turn <= place).unwrap_or_else(PoisonError::into_inner));
    }

    fn known_tracks(&self) -> Vec<Known> {
        held::quietly(|| track_file::known(&self.folder))
    }
}

/// One try at recording a log ahead of its turn.
///
/// It is void if the turn passes the log by, or if the folder's tracks are no longer those that it chose among. Asking
/// for the turn then fails, so nothing of it reaches the folder.
pub struct Ticket {
    queue: Arc<Queue>,
    place: usize,
    standing: Mutex<Standing>,
    clock_readings: AtomicI64,
}

enum Standing {
    /// With the tracks that it has chosen among, if it has.
    Ahead(Option<Vec<Known>>),
    InTurn,
    Void,
}

impl Ticket {
    pub fn new(queue: Arc<Queue>, place: usize) -> Self {
        Self { queue, place, standing: Mutex::new(Standing::Ahead(None)), clock_readings: AtomicI64::new(0) }
    }

    pub fn most_waiting_laps(&self) -> usize {
        self.queue.laps_for_each
    }

    /// The wall clock for undated laps. It keeps the logs in their order, whichever of them is read first.
    pub fn now(&self) -> Timestamp {
        let readings = self.clock_readings.fetch_add(1, Ordering::Relaxed);
        self.queue.began + SignedDuration::from_millis(self.place as i64) + SignedDuration::from_micros(readings)
    }

    pub fn has_turn(&self) -> io::Result<bool> {
        let turn = self.queue.turn();
        if turn >= self.place {
            self.review(turn);
        }
        self.is_in_turn()
    }

    pub fn wait(&self) -> io::Result<()> {
        while !self.has_turn()? {
            self.wait_for_move(self.queue.turn());
        }
        Ok(())
    }

    /// Chooses among the folder's tracks. A choice that `is_new` must be saved, so it is given only in turn, and is
    /// made again meanwhile whenever an earlier log has saved a track.
    pub fn choose<T>(&self, choose: impl Fn(&[Known]) -> T, is_new: impl Fn(&T) -> bool) -> io::Result<T> {
        let mut earlier: Option<(Vec<Known>, T)> = None;
        loop {
            let turn = self.queue.turn();
            let has_turn = self.has_turn()?;
            let known = self.queue.known_tracks();
            let choice = match earlier {
                Some((among, choice)) if among == known => choice,
                _ => choose(&known),
            };
            if has_turn {
                return Ok(choice);
            }
            if !is_new(&choice) {
                self.rely_on(known);
                return Ok(choice);
            }
            earlier = Some((known, choice));
            self.wait_for_move(turn);
        }
    }

    fn rely_on(&self, known: Vec<Known>) {
        let mut standing = lock(&self.standing);
        match &*standing {
            Standing::Ahead(None) => *standing = Standing::Ahead(Some(known)),
            Standing::Ahead(Some(before)) if *before != known => *standing = Standing::Void,
            _ => {}
        }
    }

    /// The sooner a void try is found out, the more of the next can be done ahead.
    fn wait_for_move(&self, turn: usize) {
        if turn < self.place {
            self.queue.wait_past(turn);
            self.review(self.queue.turn());
        }
    }

    fn review(&self, turn: usize) {
        let mut standing = lock(&self.standing);
        let Standing::Ahead(relied_on) = &*standing else { return };
        if turn > self.place || relied_on.as_ref().is_some_and(|known| *known != self.queue.known_tracks()) {
            *standing = Standing::Void;
        } else if turn == self.place {
            *standing = Standing::InTurn;
        }
    }

    fn is_in_turn(&self) -> io::Result<bool> {
        match *lock(&self.standing) {
            Standing::Ahead(_) => Ok(false),
            Standing::InTurn => Ok(true),
            Standing::Void => Err(io::Error::other("an earlier log has changed what this one is")),
        }
    }
}
