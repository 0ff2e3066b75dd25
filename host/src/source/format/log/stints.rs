//! Loggers that record only from their start line to their start line: where they passed it, and where they stopped.

use lapgate_core::{Duration, Instant, Vector};

use super::timeline::ROWS_A_SECOND;
use crate::error::Result;
use crate::model::Reading;
use crate::model::place::Map;
use crate::source::{Boundary, Hint, Item, Output};

/// Laps with more than this between their rows do not follow each other at once.
const GAP: Duration = Duration::from_secs(5);
/// A row that was written for the line lies within this many seconds of it, and so many metres of where it was met.
const ON_LINE: f32 = 0.3;
const LINE_REACH: f32 = 50.0;
/// At one fix a second, of which one may be left out, a whole lap ends within this many seconds of the line.
const NEAR_LINE: f32 = 2.0;
/// A log of a whole lap begins and ends within this many rows of the line.
const NEAR_ROWS: f64 = 2.0;

fn tell_pass(time: Instant, out: &mut dyn Output) -> Result<()> {
    out.take(Item::Hint(Hint::Passed(Boundary::Start, time)))
}

/// Which rows a lap has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ends {
    /// Its first and its last are written for the line itself.
    OnLine,
    /// Only the receiver's fixes between the lines.
    Inside,
}

/// Numbered laps, as Harry's LapTimer writes them.
pub struct NumberedLaps {
    ends: Ends,
    line: Option<Line>,
    last: Option<(f64, Reading<'static>)>,
}

/// The start line, through the hindmost place at which a lap has begun.
struct Line {
    map: Map,
    direction: Vector,
}

/// How a reading lies to the line.
struct Offset {
    seconds_past: f32,
    metres: f32,
    speed: f32,
}

impl NumberedLaps {
    pub fn new(ends: Ends) -> Self {
        Self { ends, line: None, last: None }
    }

    /// Tells what lies before a reading.
    pub fn tell(&mut self, lap: f64, reading: &Reading<'_>, out: &mut dyn Output) -> Result<()> {
        match self.last {
            Some((last_lap, _)) if last_lap == lap => {}
            Some((_, last)) if reading.time - last.time <= GAP => {
                tell_pass(self.start_of(reading).max(last.time), out)?;
            }
            _ => {
                self.cut(out)?;
                tell_pass(self.start_of(reading), out)?;
            }
        }
        self.last = Some((lap, Reading { values: &[], ..*reading }));
        Ok(())
    }

    /// Ends a stint, which may have stopped short of the line.
    pub fn cut(&self, out: &mut dyn Output) -> Result<()> {
        if let Some((_, last)) = &self.last
            && let Some(offset) = self.offset(last)
        {
            match self.ends {
                Ends::OnLine if offset.seconds_past.abs() <= ON_LINE && offset.metres <= LINE_REACH => {
                    tell_pass(last.time, out)?;
                }
                Ends::Inside if offset.metres <= NEAR_LINE * offset.speed => {
                    tell_pass(last.time - Duration::from_secs_f64(offset.seconds_past.min(0.0).into()), out)?;
                }
                _ => {}
            }
        }
        out.take(Item::Hint(Hint::Cut))
    }

    /// When the lap with this first reading began.
    fn start_of(&mut self, first: &Reading<'_>) -> Instant {
        match self.offset(first).map(|offset| offset.seconds_past) {
            Some(seconds @ 0.0..=NEAR_LINE) if self.ends == Ends::Inside => {
                return first.time - Duration::from_secs_f64(seconds.into());
            }
            Some(0.0..=NEAR_LINE) => {}
            _ => {
                if let Some((place, velocity)) = first.place.zip(first.velocity)
                    && velocity.length() > 0.0
                {
                    self.line = Some(Line { map: Map::around(place), direction: velocity * velocity.length().recip() });
                }
            }
        }
        first.time
    }

    fn offset(&self, reading: &Reading<'_>) -> Option<Offset> {
        let line = self.line.as_ref()?;
        let position = line.map.position(reading.place?)?;
        let speed = reading.speed.filter(|&speed| speed > 0.0)?;
        Some(Offset { seconds_past: position.dot(line.direction) / speed, metres: position.length(), speed })
    }
}

/// A lap whose rows say what share of it lies behind them, as Garage 61 writes it.
pub struct MeasuredLap {
    /// The share that one row covers.
    step: f64,
    last: Option<(Instant, f64)>,
}

impl MeasuredLap {
    pub fn new(first_step: f64) -> Self {
        Self { step: first_step, last: None }
    }

    /// Tells what lies before a row.
    pub fn tell(&mut self, share: f64, time: Instant, out: &mut dyn Output) -> Result<()> {
        match self.last.replace((time, share)) {
            None => out.take(Item::Hint(Hint::Cut))?,
            Some((_, before)) => {
                self.step = (share - before).rem_euclid(1.0);
                if share >= before {
                    return Ok(());
                }
            }
        }
        self.time_for(share).map_or(Ok(()), |since| tell_pass(time - since, out))
    }

    pub fn cut(&self, out: &mut dyn Output) -> Result<()> {
        if let Some((time, share)) = self.last
            && let Some(rest) = self.time_for(1.0 - share)
        {
            tell_pass(time + rest, out)?;
        }
        out.take(Item::Hint(Hint::Cut))
    }

    /// How long a share of the lap takes, if it is short enough to say.
    fn time_for(&self, share: f64) -> Option<Duration> {
        let rows = share / self.step;
        // A step of more than half a lap is a car that rolls backwards.
        (rows.abs() <= NEAR_ROWS && self.step < 0.5).then(|| Duration::from_secs_f64(rows / ROWS_A_SECOND))
    }
}
