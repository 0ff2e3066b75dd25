//! Reads runs off a stage clock, since the mod never says when one starts or ends.

use lapgate_core::{Signal, Vector};
use serde::Deserialize;

use super::stage::Stage;
use crate::error::{InputError, Result};
use crate::model::{Place, Reading, Track};
use crate::relay::update::{self, POSITION, SPEED, Update, VELOCITY};
use crate::relay::wire::{self, Event};
use crate::source::game::clock::StageClock;
use crate::source::{Description, Item, Output};

/// A recovery adds this many seconds, and a frame or a few go by meanwhile.
const RECOVERY: f64 = 5.0;
const RECOVERY_GAIN: std::ops::Range<f64> = 4.95..5.6;
/// Two updates may share a time, but not this many more with the car still moving.
const FROZEN_UPDATES: u32 = 3;
/// The game's clock stops here.
const CLOCK_LIMIT: f64 = 3599.0;

/// What the driver did not say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inferred {
    Start,
    Over { final_time: f64, penalties: u32 },
}

/// An `eventOver`. `invalid` is lapgate's own.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Over {
    terminal_damage: bool,
    final_time: Option<f64>,
    penalties: u32,
    invalid: bool,
}

/// One driver's stage and the run on it.
#[derive(Default)]
pub struct Run {
    pub stage: Stage,
    pub latest: Update,
    /// The track that is being recorded.
    track: Option<Track>,
    clock: StageClock,
    has_updated: bool,
    /// The run is over, and no other starts until the clock goes back.
    is_spent: bool,
    frozen_updates: u32,
    penalties: u32,
    has_told_start: bool,
    tells_over: bool,
}

impl Run {
    pub fn is_running(&self) -> bool {
        self.clock.is_running()
    }

    /// Fails for a malformed event, which changes nothing.
    pub fn event(&mut self, event: &Event<'_>, out: &mut dyn Output) -> Result<Option<Inferred>> {
        let json = event.data.map_or("null", |data| data.get());
        if event.name == wire::UPDATE {
            return self.update(self.latest.followed_by(json).ok_or(InputError::MalformedEvent)?, out);
        }
        let mut stage = self.stage.clone();
        match &*event.name {
            wire::OVER => {
                return self.over(&serde_json::from_str::<Option<_>>(json)?.unwrap_or_default(), out).map(|()| None);
            }
            wire::START => (self.has_told_start, self.is_spent) = (true, false),
            wire::LEVEL => {
                let level = Some(serde_json::from_str(json)?);
                stage = if level == stage.level { stage } else { Stage { level, ..Stage::default() } };
            }
            wire::TRACK => stage.info = serde_json::from_str(json)?,
            wire::WAYPOINTS => stage.line = Stage::read_line(json).ok_or(InputError::MalformedEvent)?,
            _ => {}
        }
        // Waypoints that only come late, as from a logger after its first lap, end no run.
        let is_news =
            self.stage.line.points().is_empty() && stage.level == self.stage.level && stage.info == self.stage.info;
        if self.is_running() && !is_news && self.track.as_ref() != Some(&stage.track()) {
            self.abandon(out)?;
            self.is_spent = true;
        }
        self.stage = stage;
        Ok(None)
    }

    pub fn abandon(&mut self, out: &mut dyn Output) -> Result<()> {
        self.clock.end(None, out)
    }

    /// The recording is closed, so the next run must open another.
    pub fn close(&mut self, out: &mut dyn Output) -> Result<()> {
        (self.track, self.has_updated, self.is_spent) = (None, false, false);
        self.abandon(out)
    }

    #[inline]
    fn update(&mut self, now: Update, out: &mut dyn Output) -> Result<Option<Inferred>> {
        let before = std::mem::replace(&mut self.latest, now);
        let is_first = !std::mem::replace(&mut self.has_updated, true);
        let gain = now.time - before.time;
        if gain < 0.0 {
            self.abandon(out)?;
            self.is_spent = false;
        }
        if self.is_running() && gain == 0.0 {
            return self.frozen(&before, out);
        }
        self.frozen_updates = 0;

        let mut inferred = None;
        if self.is_running() {
            if RECOVERY_GAIN.contains(&gain) && self.was_put_back(&before) {
                self.penalties += 1;
                self.clock.penalty(RECOVERY, out)?;
            }
        } else if now.time > 0.0 && !self.is_spent && (if is_first || gain < 0.0 { now.time < 1.0 } else { gain > 0.0 })
        {
            // A clock that is found far from zero may be frozen after a finish, so it must first be seen to move.
            self.start(out)?;
            inferred = (!std::mem::take(&mut self.has_told_start)).then_some(Inferred::Start);
        } else {
            return Ok(None);
        }
        let place = Place::plane(now.values[POSITION], now.values[POSITION + 2]).filter(|_| now.has_position);
        let speed = Some(now.values[SPEED] as f32 / 3.6).filter(|speed| speed.is_finite());
        out.take(Item::Reading(&Reading { place, speed, ..Reading::new(self.clock.time(now.time), &now.values) }))?;
        Ok(inferred)
    }

    fn start(&mut self, out: &mut dyn Output) -> Result<()> {
        let track = Some(self.stage.track());
        if self.track != track {
            self.track.clone_from(&track);
            out.take(Item::Begin(Description { channels: update::channels(), track, ..Description::default() }))?;
        }
        self.penalties = 0;
        self.clock.start(out)
    }

    /// In a pause the car is frozen with the clock. After the finish it rolls on.
    fn frozen(&mut self, before: &Update, out: &mut dyn Output) -> Result<Option<Inferred>> {
        let here = ground(&self.latest, POSITION);
        self.frozen_updates += u32::from((here - ground(before, POSITION)).length() > 0.01);
        if self.frozen_updates < FROZEN_UPDATES || !self.stage.is_near_finish(here) {
            return Ok(None);
        }
        let (final_time, tells_over) = (self.latest.time, self.tells_over);
        let is_timed = final_time < CLOCK_LIMIT;
        self.over(&Over { final_time: Some(final_time), invalid: !is_timed, ..Over::default() }, out)?;
        self.tells_over = tells_over;
        Ok((is_timed && !tells_over).then_some(Inferred::Over { final_time, penalties: self.penalties }))
    }

    fn over(&mut self, over: &Over, out: &mut dyn Output) -> Result<()> {
        self.tells_over = true;
        if !self.is_running() {
            return Ok(());
        }
        self.is_spent = true;
        for _unseen in self.penalties..over.penalties.min(u8::MAX.into()) {
            self.clock.penalty(0.0, out)?;
        }
        if over.invalid {
            // Nothing tells which sector the fault lay in.
            out.take(Item::Signal(self.clock.time(self.latest.time), Signal::Void))?;
        }
        let final_time = over.final_time.filter(|time| (1e-3..1e6).contains(time)).unwrap_or(self.latest.time);
        self.clock.end((!over.terminal_damage).then_some(final_time), out)
    }

    /// Five seconds of missing updates would have taken the car on along the stage.
    fn was_put_back(&self, before: &Update) -> bool {
        let (from, to, velocity) = (ground(before, POSITION), ground(&self.latest, POSITION), ground(before, VELOCITY));
        let speed = Some(velocity.length()).filter(|speed| speed.is_finite()).unwrap_or(0.0);
        let progress = self
            .stage
            .along(to)
            .zip(self.stage.along(from))
            .map_or((to - from).dot(velocity) / speed.max(1.0), |(to, from)| to - from);
        progress < (0.3 * speed * RECOVERY as f32).max(15.0)
    }
}

fn ground(update: &Update, vector: usize) -> Vector {
    Vector::new(update.values[vector] as f32, update.values[vector + 2] as f32)
}

#[cfg(test)]
mod tests;
