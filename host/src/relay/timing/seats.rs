//! Who is who. A seat outlasts its connection, so that a driver who reconnects keeps their folder, stage and run.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::memory::Memory;
use super::run::{Inferred, Run};
use super::timekeeper::{Delivery, Timekeeper};
use crate::model::{Timed, TimedOutput};
use crate::relay::Uplink;
use crate::relay::keys::folder_key;
use crate::relay::parcel::{Part, Receipt};
use crate::relay::wire::{self, Event, Standing};
use crate::source::{Batch, Item, Output};
use crate::store::Lap;
use crate::{Result, text};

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
    /// Whether the driver times their own laps, and the part of one that has just come.
    pub sends_laps: bool,
    part: Option<Part>,
    /// Where the driver's laps go on to.
    pub league: Option<Uplink>,
    presence: Presence,
    waiting: Waiting,
    /// Whether the timekeeper has heard the latest.
    is_told: bool,
    /// Whether the game has loaded a stage that the memory lacks.
    has_new_stage: bool,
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
    timekeeper: Timekeeper,
    memory: Memory,
}

impl Seats {
    pub fn new(timekeeper: Timekeeper) -> Self {
        Self { seats: BTreeMap::new(), memory: Memory::open(&timekeeper.folder), timekeeper }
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
        let remembered = if name.is_none() { self.memory.take(&id) } else { None };
        let new = Seat {
            name: chosen,
            is_nameless: name.is_none(),
            run: Run::remembering(remembered),
            standing: Standing::default(),
            resume: None,
            sends_laps: false,
            part: None,
            league: None,
            presence: Presence::Present,
            waiting: Waiting::default(),
            is_told: false,
            has_new_stage: false,
        };
        let seat = self.seats.entry(id.clone()).or_insert(new);
        seat.presence = Presence::Present;
        seat.is_told = false;
        id
    }

    /// The run stays open for the grace.
    pub fn leave(&mut self, id: &str, grace: Duration) {
        if let Some(seat) = self.seats.get_mut(id) {
            seat.presence = Presence::Awaited(Instant::now() + grace);
            seat.is_told = false;
            // Whoever takes the seat next starts afresh.
            if grace.is_zero() {
                let _ = seat.run.abandon(&mut seat.waiting);
            }
        }
    }

    pub fn get(&mut self, id: &str) -> Option<&mut Seat> {
        self.seats.get_mut(id)
    }

    /// Hands the timekeeper what has gathered. Call it often.
    pub fn tick(&mut self) {
        let now = Instant::now();
        let mut deliveries = Vec::new();
        for (id, seat) in &mut self.seats {
            seat.note_stage(id, &self.memory);
            // Its output cannot fail.
            if seat.run.settle(now, &mut seat.waiting).unwrap_or(false) {
                seat.is_told = false;
            }
            let is_over = matches!(seat.presence, Presence::Awaited(until) if until <= now);
            if (is_over || !seat.is_told) && self.timekeeper.has_room() {
                deliveries.push(seat.delivery(is_over));
                if is_over {
                    seat.presence = Presence::Gone(now);
                }
            }
        }
        self.timekeeper.deliver(deliveries);
        // A named driver's client says its level and waypoints again.
        self.seats.retain(|_, seat| seat.is_nameless || !matches!(seat.presence, Presence::Gone(_)));
    }

    /// What became of the parts of laps, by seat.
    pub fn take_receipts(&self) -> impl Iterator<Item = (String, Receipt)> + use<> {
        self.timekeeper.shared.take_receipts().into_iter().map(|(name, receipt)| (folder_key(&name), receipt))
    }

    /// Ends every run, and waits until all laps are saved.
    pub fn close(&mut self) -> Vec<Lap> {
        for (id, mut seat) in std::mem::take(&mut self.seats) {
            seat.note_stage(&id, &self.memory);
            self.timekeeper.deliver(vec![seat.delivery(true)]);
        }
        self.memory.close();
        self.timekeeper.finish()
    }
}

impl Seat {
    /// Fails for a malformed event.
    #[inline]
    pub fn event(&mut self, event: &Event<'_>) -> Result<Option<Inferred>> {
        self.standing.note(&event.name, event.data);
        self.is_told = false;
        self.has_new_stage |= self.is_nameless && [wire::LEVEL, wire::WAYPOINTS].contains(&&*event.name);
        let inferred = self.run.event(event, &mut self.waiting)?;
        // A driver who sends their own laps may know a stage that is not known here.
        if inferred.is_some() && !self.sends_laps && self.run.is_lost() {
            log::warn!("{}: the stage is not known, so this run cannot be ranked. Load the stage again", self.name);
        }
        Ok(inferred)
    }

    fn note_stage(&mut self, id: &str, memory: &Memory) {
        if std::mem::take(&mut self.has_new_stage) {
            memory.keep(id, &self.run.stage);
        }
    }

    /// An uplink sends the next part only when it has the receipt for this one.
    pub fn take_part(&mut self, part: Part) {
        self.part = Some(part);
        self.is_told = false;
    }

    fn delivery(&mut self, closes: bool) -> Delivery {
        if closes {
            // Its output cannot fail.
            let _ = self.run.close(&mut self.waiting);
        }
        self.is_told = true;
        Delivery {
            driver: self.name.clone(),
            items: std::mem::take(&mut self.waiting.0),
            sends_laps: self.sends_laps,
            part: self.part.take(),
            league: self.league.clone(),
            latest: self.run.latest,
            line: self.run.stage.line.clone(),
            is_present: self.presence == Presence::Present && !closes,
            closes,
        }
    }
}

/// What the timekeeper has not taken yet.
#[derive(Default)]
pub(super) struct Waiting(pub Batch);

impl Output for Waiting {
    fn take(&mut self, item: Item<'_>) -> Result<()> {
        if self.0.bytes() < MOST_WAITING || !matches!(item, Item::Reading(_)) {
            self.0.push(item);
        }
        Ok(())
    }
}

impl TimedOutput for Waiting {
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()> {
        self.0.take_timed(timed)
    }
}
