//! Reads runs off a stage clock, since the mod never says when one starts or ends.

mod proof;

use std::time::{Duration, Instant};

use lapgate_core::{Signal, Vector};
use serde::Deserialize;
use serde_json::value::RawValue;

use self::proof::Proof;
use super::stage::Stage;
use crate::error::{InputError, Result};
use crate::model::{Ending, KMH_IN_MPS, Place, Reading, Track};
use crate::relay::update::{self, POSITION, SPEED, Update, VELOCITY};
use crate::relay::wire::{self, Event};
use crate::source::game::clock::StageClock;
use crate::source::{Description, Hint, Item, Output};

/// A recovery adds this many seconds, and a frame or a few go by meanwhile.
const RECOVERY: f64 = 5.0;
const RECOVERY_GAIN: std::ops::Range<f64> = 4.9..5.6;
/// A car that was put back has come less than this share of the way that its speed would take it, or these metres.
const PUT_BACK_SHARE: f32 = 0.3;
const PUT_BACK_METRES: f32 = 15.0;
/// The mod sends an update for each step of the physics, while the clock moves once in a rendered frame.
const STEP_SECONDS: f64 = 1.0 / 60.0;
/// A car that rolls on for this many updates under one time seems to have finished: 0.4 s is more than a slow frame.
const FROZEN_UPDATES: u32 = 24;
/// The clock then has this long to run on before the run is saved.
const SETTLING: Duration = Duration::from_secs(1);
/// A car that has moved less than these metres between updates stands still.
const STANDSTILL: f32 = 0.01;
/// A clock that moves again with the car within these metres is still timing the same run.
const SAME_RUN_METRES: f32 = 100.0;
/// A clock under this many seconds has only just started.
const JUST_STARTED: f64 = 1.0;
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

/// How far a frozen clock has come towards being a finish.
#[derive(Clone, Copy, Default, PartialEq)]
enum Finish {
    #[default]
    None,
    /// It is one unless the clock runs on, for which it has until then.
    Seeming(Option<Instant>),
    Saved,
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
    /// The updates in which the car has moved since the clock last did.
    frozen_updates: u32,
    finish: Finish,
    /// Where the car was when the clock moved the time before last, and the last time.
    ticked_at: [Vector; 2],
    is_resumed: bool,
    /// The stage that the game had before the relay restarted, until the game names one or the path proves this.
    remembered: Option<Stage>,
    /// While the stage is the remembered one, on trial.
    proof: Option<Proof>,
    penalties: u32,
    has_told_start: bool,
    tells_over: bool,
}

impl Run {
    pub fn remembering(remembered: Option<Stage>) -> Self {
        Self { remembered, ..Self::default() }
    }

    /// Whether the run cannot be ranked for lack of a stage.
    pub fn is_lost(&self) -> bool {
        !self.tells_over && (self.stage.is_unknown() || (self.finish != Finish::None && !self.is_stage_sure()))
    }

    fn is_stage_sure(&self) -> bool {
        !self.stage.is_unknown() && self.proof.as_ref().is_none_or(|proof| proof.holds(&self.stage))
    }

    /// The events that would load the stage, while it is the remembered one on trial.
    pub fn recalled_stage(&self) -> Vec<(&'static str, Box<RawValue>)> {
        if self.proof.is_some() { self.stage.events() } else { Vec::new() }
    }

    pub fn is_running(&self) -> bool {
        self.clock.is_running()
    }

    /// Fails for a malformed event, which changes nothing.
    pub fn event(&mut self, event: &Event<'_>, out: &mut dyn Output) -> Result<Option<Inferred>> {
        let json = event.data.map_or("null", |data| data.get());
        if event.name == wire::UPDATE {
            return self.update(self.latest.followed_by(json).ok_or(InputError::MalformedEvent)?, out);
        }
        let names_stage = wire::STAGE.contains(&&*event.name);
        let mut stage = if names_stage && self.proof.is_some() { Stage::default() } else { self.stage.clone() };
        match &*event.name {
            wire::OVER => {
                return self.over(&serde_json::from_str::<Option<_>>(json)?.unwrap_or_default(), out).map(|()| None);
            }
            wire::START => {
                self.save_finish(out)?;
                self.finish = Finish::None;
                self.has_told_start = true;
                self.is_spent = false;
            }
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
        if names_stage {
            // A finish is judged on the stage where it was driven.
            self.save_finish(out)?;
            self.remembered = None;
            self.proof = None;
        }
        if !is_news && self.track.as_ref() != Some(&stage.track()) {
            self.finish = Finish::None;
        }
        self.stage = stage;
        Ok(None)
    }

    /// Ends the run: unfinished, unless its clock has stopped at the finish.
    pub fn abandon(&mut self, out: &mut dyn Output) -> Result<()> {
        self.save_finish(out)?;
        self.finish = Finish::None;
        if self.is_running() {
            self.tell_ending(None, out)?;
        }
        self.clock.end(None, out)
    }

    /// Saves a finish whose clock has stayed frozen, and says whether it did. Call it often.
    pub fn settle(&mut self, now: Instant, out: &mut dyn Output) -> Result<bool> {
        let Finish::Seeming(until) = &mut self.finish else { return Ok(false) };
        let is_due = *until.get_or_insert(now + SETTLING) <= now;
        if is_due {
            self.save_finish(out)?;
        }
        Ok(is_due)
    }

    /// The recording is closed, so the next run must open another.
    pub fn close(&mut self, out: &mut dyn Output) -> Result<()> {
        let abandoned = self.abandon(out);
        self.track = None;
        self.has_updated = false;
        self.is_spent = false;
        abandoned
    }

    #[inline]
    fn update(&mut self, now: Update, out: &mut dyn Output) -> Result<Option<Inferred>> {
        let gain = now.time - self.latest.time;
        if gain < 0.0 {
            self.abandon(out)?;
            self.is_spent = false;
        }
        let before = std::mem::replace(&mut self.latest, now);
        let is_first = !std::mem::replace(&mut self.has_updated, true);
        let here = ground(&now, POSITION);
        let step = (here - ground(&before, POSITION)).length();
        if gain == 0.0 && !is_first {
            return Ok(if self.is_running() { self.frozen(step) } else { None });
        }
        let frame = f64::from(std::mem::take(&mut self.frozen_updates)) * STEP_SECONDS;
        let runs_on = std::mem::take(&mut self.finish) == Finish::Saved && step < SAME_RUN_METRES;
        self.ticked_at = [self.ticked_at[1], here];

        // A clock that is found far from zero may be frozen after a finish, so it must first be seen to move.
        let is_moving = if is_first || gain < 0.0 { now.time < JUST_STARTED } else { gain > 0.0 };
        let mut inferred = None;
        if self.is_running() {
            if RECOVERY_GAIN.contains(&(gain - frame)) && self.was_put_back(&before) {
                self.penalties += 1;
                self.clock.penalty(RECOVERY, out)?;
            }
        } else if runs_on {
            self.resume(out)?;
        } else if now.time > 0.0 && !self.is_spent && is_moving {
            self.start(out)?;
            inferred = (!std::mem::take(&mut self.has_told_start)).then_some(Inferred::Start);
        } else {
            return Ok(None);
        }
        if let Some(proof) = &mut self.proof {
            proof.follow(&self.stage, here);
        }
        let place = Place::plane(now.values[POSITION], now.values[POSITION + 2]).filter(|_| now.has_position);
        let speed = Some(now.values[SPEED] as f32 / KMH_IN_MPS as f32).filter(|speed| speed.is_finite());
        out.take(Item::Reading(&Reading { place, speed, ..Reading::new(self.clock.time(now.time), &now.values) }))?;
        Ok(inferred)
    }

    fn start(&mut self, out: &mut dyn Output) -> Result<()> {
        self.recall_stage();
        let track = Some(self.stage.track());
        if self.track != track {
            self.track.clone_from(&track);
            out.take(Item::Begin(Description { channels: update::channels(), track, ..Description::default() }))?;
        }
        self.penalties = 0;
        self.is_resumed = false;
        self.clock.start(out)?;
        self.tell_ending(None, out)
    }

    /// Puts the remembered stage on trial, unless the last run has proved it or this one is somewhere else.
    fn recall_stage(&mut self) {
        if self.proof.take().is_some_and(|proof| proof.holds(&self.stage)) {
            self.remembered = None;
        }
        let Some(remembered) = &self.remembered else { return };
        self.stage = Stage::default();
        if Proof::could_begin(remembered, ground(&self.latest, POSITION), self.latest.time < JUST_STARTED) {
            self.stage = remembered.clone();
            self.proof = Some(Proof::default());
        }
    }

    /// The clock has run on after its finish was saved. The rest is a lap of its own, which takes back that finish.
    fn resume(&mut self, out: &mut dyn Output) -> Result<()> {
        self.is_spent = false;
        self.is_resumed = true;
        self.clock.start(out)?;
        (0..self.penalties).try_for_each(|_| self.clock.penalty(0.0, out))?;
        self.tell_ending(None, out)
    }

    fn tell_ending(&self, stopped_between: Option<[f64; 2]>, out: &mut dyn Output) -> Result<()> {
        // A client that ends its own runs is not the mod, and may have no stage to name.
        let unknown_stage = !self.is_stage_sure() && (self.proof.is_some() || !self.tells_over);
        out.take(Item::Hint(Hint::Ending(Ending { stopped_between, resumes: self.is_resumed, unknown_stage })))
    }

    /// In a pause the car is frozen with the clock. After the finish it rolls on.
    fn frozen(&mut self, step: f32) -> Option<Inferred> {
        self.frozen_updates = self.frozen_updates.saturating_add(u32::from(step > STANDSTILL));
        if self.frozen_updates < FROZEN_UPDATES || self.finish != Finish::None {
            return None;
        }
        if self.is_stage_sure() && !self.stage.is_near_finish(ground(&self.latest, POSITION)) {
            return None;
        }
        self.finish = Finish::Seeming(None);
        let final_time = self.latest.time;
        (final_time < CLOCK_LIMIT && !self.tells_over)
            .then_some(Inferred::Over { final_time, penalties: self.penalties })
    }

    fn save_finish(&mut self, out: &mut dyn Output) -> Result<()> {
        if !matches!(self.finish, Finish::Seeming(_)) {
            return Ok(());
        }
        self.finish = Finish::Saved;
        let [earliest, latest] = self.ticked_at.map(|position| self.stage.along_at_finish(position));
        self.tell_ending(earliest.zip(latest).map(|(earliest, latest)| [earliest.min(latest), latest]), out)?;
        self.end(&Over { invalid: self.latest.time >= CLOCK_LIMIT, ..Over::default() }, out)
    }

    fn over(&mut self, over: &Over, out: &mut dyn Output) -> Result<()> {
        self.tells_over = true;
        self.finish = Finish::None;
        if !self.is_running() {
            return Ok(());
        }
        self.tell_ending(None, out)?;
        self.end(over, out)
    }

    fn end(&mut self, over: &Over, out: &mut dyn Output) -> Result<()> {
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
        let from = ground(before, POSITION);
        let to = ground(&self.latest, POSITION);
        let velocity = ground(before, VELOCITY);
        let speed = Some(velocity.length()).filter(|speed| speed.is_finite()).unwrap_or(0.0);
        let progress = self
            .stage
            .along(to)
            .zip(self.stage.along(from))
            .map_or((to - from).dot(velocity) / speed.max(1.0), |(to, from)| to - from);
        progress < (PUT_BACK_SHARE * speed * RECOVERY as f32).max(PUT_BACK_METRES)
    }
}

fn ground(update: &Update, vector: usize) -> Vector {
    Vector::new(update.values[vector] as f32, update.values[vector + 2] as f32)
}

#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
