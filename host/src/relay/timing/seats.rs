//! Who is who. A seat outlasts its connection, so that a driver who reconnects keeps their folder, stage and run.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::recorder::{Delivery, Recorder};
use super::run::{Inferred, Run};
use crate::relay::keys::folder_key;
use crate::relay::wire::{Event, Standing};
use crate::source::ahead::Batch;
use crate::source::{Item, Output};
use crate::{Lap, text};

/// A game whose connection broke has this long to come back before its run is unfinished.
pub const GAME_GRACE: Duration = Duration::from_secs(3);
/// Readings that the disk has not taken are dropped beyond this many bytes for one driver. Lap times never are.
const MOST_WAITING: usize = 32 << 20;

pub struct Seat {
    pub name: String,
    /// The mod has no name, so its seat goes to the next game that connects.
    is_nameless: bool,
    pub run: Run,
    pub standing: Standing,
    /// An uplink's id, and the number of the next event that is new from it.
    pub resume: Option<(u32, i64)>,
    presence: Presence,
    waiting: Batch,
    /// Whether the recorder has heard the latest.
    is_told: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Presence {
    /// The recording was closed then.
    Gone(Instant),
    /// The driver may come back until then.
    Awaited(Instant),
    Present,
}

pub struct Seats {
    /// By the folder that each records into.
    seats: BTreeMap<String, Seat>,
    recorder: Recorder,
}

impl Seats {
    pub fn new(recorder: Recorder) -> Self {
        Self { seats: BTreeMap::new(), recorder }
    }

    /// Gives the id of the driver's seat. A name that somebody present has gets a number.
    pub fn join(&mut self, name: Option<&str>) -> String {
        let name = name.map(text::label).filter(|name| !name.is_empty());
        let is_free =
            |name: &String| self.seats.get(&folder_key(name)).is_none_or(|seat| seat.presence != Presence::Present);
        let left_last =
            self.seats.values().filter(|seat| seat.is_nameless && is_free(&seat.name)).max_by_key(|seat| seat.presence);
        let numbered =
            |number: u32| name.as_ref().map_or(format!("driver {number}"), |name| format!("{number} {name}"));
        let first_choice = name.clone().or(left_last.map(|seat| seat.name.clone()));
        let chosen = first_choice
            .into_iter()
            .chain((1 + u32::from(name.is_some())..).map(numbered))
            .find(is_free)
            .unwrap_or_default();

        let id = folder_key(&chosen);
        let (run, standing, waiting) = Default::default();
        let new = Seat {
            name: chosen,
            is_nameless: name.is_none(),
            run,
            standing,
            resume: None,
            presence: Presence::Present,
            waiting,
            is_told: false,
        };
        let seat = self.seats.entry(id.clone()).or_insert(new);
        (seat.presence, seat.is_told) = (Presence::Present, false);
        id
    }

    /// The run stays open for the grace.
    pub fn leave(&mut self, id: &str, grace: Duration) {
        if let Some(seat) = self.seats.get_mut(id) {
            (seat.presence, seat.is_told) = (Presence::Awaited(Instant::now() + grace), false);
            // Whoever takes the seat next starts afresh.
            if grace.is_zero() {
                let _ = seat.with_output(Run::abandon);
            }
        }
    }

    pub fn get(&mut self, id: &str) -> Option<&mut Seat> {
        self.seats.get_mut(id)
    }

    /// Hands the recorder what has gathered, and gives the seats whose grace has just run out. Call it often.
    pub fn tick(&mut self) -> Vec<String> {
        let (now, mut closed) = (Instant::now(), Vec::new());
        for (id, seat) in &mut self.seats {
            let is_over = matches!(seat.presence, Presence::Awaited(until) if until <= now);
            if (is_over || !seat.is_told) && self.recorder.has_room() {
                self.recorder.deliver(seat.delivery(is_over));
                if is_over {
                    seat.presence = Presence::Gone(now);
                    closed.push(id.clone());
                }
            }
        }
        // A named driver's client says its level and waypoints again.
        self.seats.retain(|_, seat| seat.is_nameless || !matches!(seat.presence, Presence::Gone(_)));
        closed
    }

    /// Ends every run, and waits until all laps are saved.
    pub fn close(&mut self) -> Vec<Lap> {
        for mut seat in std::mem::take(&mut self.seats).into_values() {
            self.recorder.deliver(seat.delivery(true));
        }
        self.recorder.finish()
    }
}

impl Seat {
    /// Fails for a malformed event.
    #[inline]
    pub fn event(&mut self, event: &Event<'_>) -> Result<Option<Inferred>> {
        self.standing.note(&event.name, event.data);
        self.is_told = false;
        self.with_output(|run, out| run.event(event, out))
    }

    fn with_output<T>(&mut self, work: impl FnOnce(&mut Run, Output<'_>) -> T) -> T {
        let waiting = RefCell::new(&mut self.waiting);
        work(&mut self.run, &|item| {
            let mut waiting = waiting.borrow_mut();
            if waiting.bytes() < MOST_WAITING || !matches!(item, Item::Reading(_)) {
                waiting.push(item);
            }
            Ok(())
        })
    }

    fn delivery(&mut self, closes: bool) -> Delivery {
        if closes {
            // Its output cannot fail.
            let _ = self.with_output(Run::close);
        }
        self.is_told = true;
        Delivery {
            driver: self.name.clone(),
            items: std::mem::take(&mut self.waiting),
            latest: self.run.latest,
            line: self.run.stage.line.clone(),
            is_present: self.presence == Presence::Present && !closes,
            closes,
        }
    }
}
