//! Joins logs where one goes on from the last, as when a camera starts a new file in the middle of a lap.

use std::io;
use std::path::Path;

use lapgate_core::{Duration, Instant};

use super::Recording;
use crate::model::{Place, Reading, Timed, TimedOutput};
use crate::source::{self, Batch, Context, Description, Hint, Item, Output};
use crate::{Error, Result, held};

/// The next file may repeat this much of the last, or begin this much later.
const MOST_OVERLAP: Duration = Duration::from_secs(3);
const LONGEST_GAP: Duration = Duration::from_secs(10);
/// The car is no further than these metres from where it was, and as many again for each second.
const REACH: f64 = 100.0;

/// How the log that was read last stands.
#[derive(Default)]
pub struct Tail {
    description: Description,
    /// Unix time is the recording's clock plus this.
    epoch: Duration,
    /// On the recording's clock.
    time: Option<Instant>,
    place: Option<Place>,
}

/// One log's way into a recording that may still be open.
pub struct Sequel<'a> {
    recording: &'a mut Recording,
    pub tail: Tail,
    /// What the log has told before its first reading, which shows whether it goes on.
    opening: Option<Opening>,
    /// From this log's clock to the recording's.
    shift: Duration,
    has_joined: bool,
    /// Whether a logger's recording has begun in this log. Its next may go on from it.
    has_timed_laps: bool,
    /// From ending the log before, which is no reason to stop reading this one.
    pub earlier_failure: Option<Error>,
}

struct Opening {
    description: Description,
    epoch: Option<Duration>,
    items: Batch,
}

impl<'a> Sequel<'a> {
    pub fn new(recording: &'a mut Recording, tail: Tail) -> Self {
        Self {
            recording,
            tail,
            opening: None,
            shift: Duration::ZERO,
            has_joined: false,
            has_timed_laps: false,
            earlier_failure: None,
        }
    }

    /// Passes on what a log without a reading has told.
    pub fn close(&mut self) -> Result<()> {
        self.opening.take().map_or(Ok(()), |opening| self.open(opening, None))
    }

    fn open(&mut self, mut opening: Opening, first: Option<&Reading<'_>>) -> Result<()> {
        let shift = first.and_then(|first| self.tail.shift_to(&opening, first));
        self.has_joined = shift.is_some();
        if let Some(shift) = shift {
            self.shift = shift;
        } else {
            self.end_earlier();
            self.tail.description = opening.description.clone();
            self.recording.take(Item::Begin(opening.description))?;
            opening.epoch.map_or(Ok(()), |epoch| self.take(Item::Epoch(epoch)))?;
        }
        opening.items.drain(self)
    }

    fn end_earlier(&mut self) {
        self.earlier_failure = self.recording.end().err().or(self.earlier_failure.take());
        self.recording.part();
        self.tail = Tail::default();
        self.shift = Duration::ZERO;
    }

    #[inline]
    fn pass_on(&mut self, item: Item<'_>) -> Result<()> {
        let shift = self.shift;
        match item {
            Item::Reading(reading) => {
                self.tail.time = Some(reading.time + shift);
                self.tail.place = reading.place.or(self.tail.place);
                self.recording.take(Item::Reading(&Reading { time: reading.time + shift, ..*reading }))
            }
            Item::Signal(time, signal) => self.recording.take(Item::Signal(time + shift, signal)),
            Item::Hint(Hint::Passed(line, time)) => self.recording.take(Item::Hint(Hint::Passed(line, time + shift))),
            Item::Epoch(_) if self.has_joined => Ok(()),
            Item::Epoch(epoch) => {
                self.tail.epoch = epoch;
                self.recording.take(item)
            }
            _ => self.recording.take(item),
        }
    }
}

impl Opening {
    fn of(description: Description) -> Self {
        Self { description, epoch: None, items: Batch::default() }
    }
}

impl Tail {
    /// Reads a log up to its first reading.
    pub fn goes_on_in(&self, log: &Path, context: &Context) -> bool {
        let mut glance = Glance { tail: self, opening: None, goes_on: false };
        if self.time.is_some() {
            let context = Context { progress: None, ..context.clone() };
            // What is wrong with the log is told when it is recorded.
            let _ = held::quietly(|| source::read_file(log, &context, &mut glance));
        }
        glance.goes_on
    }

    /// From the clock of a log that goes on to the recording's.
    fn shift_to(&self, opening: &Opening, first: &Reading<'_>) -> Option<Duration> {
        let shift = opening.epoch.unwrap_or_default() - self.epoch;
        (opening.description == self.description && self.leads_to(first.time + shift, first.place)).then_some(shift)
    }

    fn leads_to(&self, time: Instant, place: Option<Place>) -> bool {
        let Some(gap) = self.time.map(|last| time - last) else { return false };
        let apart = self.place.zip(place).map(|(last, next)| last.distance(next).map_or(f64::INFINITY, f64::from));
        let is_near = apart.is_none_or(|apart| apart < REACH * (1.0 + gap.secs_f64().abs()));
        (Duration::ZERO - MOST_OVERLAP..=LONGEST_GAP).contains(&gap) && is_near
    }
}

impl Output for Sequel<'_> {
    #[inline]
    fn take(&mut self, item: Item<'_>) -> Result<()> {
        match (item, &mut self.opening) {
            (Item::Begin(description), _) => {
                self.close()?;
                self.opening = Some(Opening::of(description));
                Ok(())
            }
            (item, None) => self.pass_on(item),
            (Item::Reading(first), opening) => {
                opening.take().map_or(Ok(()), |opening| self.open(opening, Some(first)))?;
                self.pass_on(Item::Reading(first))
            }
            (Item::Epoch(epoch), Some(opening)) => {
                opening.epoch = Some(epoch);
                Ok(())
            }
            (item, Some(opening)) => opening.items.take(item),
        }
    }
}

impl TimedOutput for Sequel<'_> {
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()> {
        if matches!(timed, Timed::Begin(_)) && !self.has_timed_laps {
            self.has_timed_laps = true;
            self.end_earlier();
        }
        self.recording.take_timed(timed)
    }
}

/// A look at a log's opening, which it ends with an error.
struct Glance<'a> {
    tail: &'a Tail,
    opening: Option<Opening>,
    goes_on: bool,
}

impl Output for Glance<'_> {
    fn take(&mut self, item: Item<'_>) -> Result<()> {
        match (item, &mut self.opening) {
            (Item::Begin(description), None) => self.opening = Some(Opening::of(description)),
            (Item::Epoch(epoch), Some(opening)) => opening.epoch = Some(epoch),
            (Item::Reading(first), Some(opening)) => {
                self.goes_on = self.tail.shift_to(opening, first).is_some();
                return seen_enough();
            }
            (Item::Begin(_), Some(_)) => return seen_enough(),
            _ => {}
        }
        Ok(())
    }
}

impl TimedOutput for Glance<'_> {
    fn take_timed(&mut self, _: Timed<'_>) -> Result<()> {
        seen_enough()
    }
}

fn seen_enough() -> Result<()> {
    Err(io::Error::other("the opening is all that is wanted").into())
}
