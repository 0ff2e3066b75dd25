//! A circuit game's lap counter and clocks as readings and signals on one steady clock.
//!
//! An outing lasts until a restart. Each is a recording of its own, since it may be on another circuit.

use lapgate_core::{Duration, Instant, Signal, Vector};

use super::packet::{Column, channels};
use crate::Result;
use crate::model::place::Map;
use crate::model::{Place, Reading, Track};
use crate::source::{Description, Item, Output};

/// No clock of a race reads more seconds than this.
pub const LONGEST_RACE: f64 = 1e6;
/// A clock that goes back by fewer seconds is a packet out of order. A lap's time agrees with its packets within it.
const SLACK: f64 = 0.25;
/// A lap that is first seen within these seconds was seen from its start.
const JUST_BEGUN: f64 = 1.0;
/// A race clock that goes back to fewer seconds than this has restarted.
const RACE_JUST_BEGUN: f64 = 2.0;
/// So has one that goes back by more seconds than this.
const LONGEST_REWIND: f64 = 60.0;
/// A car that moves these metres more than its speed explains was put there.
const LEAST_JUMP: f32 = 30.0;
/// A first lap began at the line if it ends within these metres along the road, and the second across it.
const ALONG_LINE: f32 = 10.0;
const ACROSS_LINE: f32 = 40.0;

/// What one packet says about the car and its laps. Times are seconds, within [`LONGEST_RACE`].
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// It holds during a pause.
    pub race_clock: f64,
    pub lap_clock: Option<f64>,
    /// It rises by one at the line.
    pub lap: i32,
    pub last_lap: Option<f64>,
    /// Whether the car is yet to start the first lap, or has finished the last.
    pub is_outside_race: bool,
    pub track_id: Option<i32>,
    /// Z points up the map.
    pub place: Place,
    /// Metres a second.
    pub speed: f32,
}

impl Frame {
    fn seconds_since(&self, last: &Self) -> f64 {
        (self.race_clock - last.race_clock).max(0.0)
    }

    fn way_to(&self, other: &Self) -> Vector {
        Map::around(self.place).position(other.place).unwrap_or(Vector::ZERO)
    }

    fn has_jumped_from(&self, last: &Self) -> bool {
        let driven = self.speed.max(last.speed) * self.seconds_since(last) as f32;
        last.way_to(self).length() > driven + LEAST_JUMP
    }

    fn has_restarted_since(&self, last: &Self) -> bool {
        let back = last.race_clock - self.race_clock;
        let is_at_beginning = self.race_clock < RACE_JUST_BEGUN || self.is_outside_race;
        self.lap < last.lap
            || self.track_id != last.track_id
            || back > LONGEST_REWIND
            || (back > 0.0 && is_at_beginning)
    }
}

#[derive(Debug)]
struct RunningLap {
    start: Instant,
    /// The highest that its clock has read.
    clock: f64,
    /// Its first frame, unless it began by finishing another lap.
    first: Option<Frame>,
    is_void: bool,
}

/// Follows a game from frame to frame.
#[derive(Debug)]
pub struct Laps {
    game: &'static str,
    columns: &'static [Column],
    /// `None` between outings.
    last: Option<Frame>,
    running: Option<RunningLap>,
    /// The lap that has been finished, though the counter may stay on it.
    finished: Option<i32>,
    /// The recording's clock.
    latest: Instant,
}

impl Laps {
    pub fn new(game: &'static str, columns: &'static [Column]) -> Self {
        Self { game, columns, last: None, running: None, finished: None, latest: Instant::default() }
    }

    pub fn take(&mut self, now: &Frame, values: &[f64], out: &mut dyn Output) -> Result<()> {
        let Some(last) = self.last else { return self.begin_outing(now, values, out) };
        let past_line = self.finish_if_told(&last, now, out)?;
        if past_line.is_none() && (0.0..SLACK).contains(&(last.race_clock - now.race_clock)) {
            return Ok(());
        }
        if now.has_restarted_since(&last) {
            self.end_outing(out)?;
            return self.begin_outing(now, values, out);
        }
        self.last = Some(*now);
        if now.lap != last.lap || self.has_started_again(&last, now) {
            self.give_up(out)?;
        }
        if self.running.is_some() {
            return self.drive(&last, now, values, out);
        }

        let step = now.seconds_since(&last);
        let by_counter = (now.lap == last.lap + 1).then(|| past_line.unwrap_or(step / 2.0));
        match now.lap_clock.or(by_counter) {
            Some(clock) if !now.is_outside_race && self.finished != Some(now.lap) => {
                if past_line.is_none() {
                    self.latest += Duration::from_secs_f64((step - clock).max(0.0));
                }
                self.start(now, clock, past_line.is_some(), out)?;
            }
            // A menu repeats the car's last place for as long as it is open.
            _ if now.place == last.place => return Ok(()),
            _ => self.latest += Duration::from_secs_f64(step),
        }
        self.write(now, values, out)
    }

    /// The car has left the circuit.
    pub fn end_outing(&mut self, out: &mut dyn Output) -> Result<()> {
        self.last = None;
        self.finished = None;
        self.give_up(out)
    }

    fn begin_outing(&mut self, now: &Frame, values: &[f64], out: &mut dyn Output) -> Result<()> {
        let track = Track::clocked_circuit(&format!("{} circuit", self.game));
        let description =
            Description { channels: channels(self.columns), track: Some(track), ..Description::default() };
        out.take(Item::Begin(description))?;
        self.last = Some(*now);
        self.latest = Instant::default();
        if let Some(clock) = now.lap_clock
            && !now.is_outside_race
        {
            self.start(now, clock, false, out)?;
        }
        self.write(now, values, out)
    }

    /// Begins a lap whose clock already reads `clock`.
    fn start(&mut self, now: &Frame, clock: f64, follows_lap: bool, out: &mut dyn Output) -> Result<()> {
        let first = (!follows_lap).then_some(*now);
        self.running = Some(RunningLap { start: self.latest, clock, first, is_void: false });
        out.take(Item::Signal(self.latest, Signal::Start))?;
        self.latest += Duration::from_secs_f64(clock);
        if clock > JUST_BEGUN && !follows_lap { self.void(out) } else { Ok(()) }
    }

    /// Whether the lap's clock was reset at the first crossing after the grid, where the counter does not rise.
    fn has_started_again(&self, last: &Frame, now: &Frame) -> bool {
        let Some((before, clock)) = last.lap_clock.zip(now.lap_clock) else { return false };
        let has_just_crossed = clock <= now.seconds_since(last) + SLACK / 2.0;
        has_just_crossed && before - clock > JUST_BEGUN && !now.has_jumped_from(last)
    }

    fn drive(&mut self, last: &Frame, now: &Frame, values: &[f64], out: &mut dyn Output) -> Result<()> {
        let Some(lap) = &mut self.running else { return Ok(()) };
        let clock = now.lap_clock.unwrap_or(lap.clock + now.seconds_since(last));
        let is_rewound = clock < lap.clock - SLACK || now.has_jumped_from(last);
        let needs_voiding = is_rewound && !lap.is_void;
        // After a rewind the rows wait for the clock to catch up, so that they keep the game's time.
        let is_new = clock > lap.clock;
        lap.clock = lap.clock.max(clock);
        self.latest = lap.start + Duration::from_secs_f64(lap.clock);
        if needs_voiding {
            self.void(out)?;
        }
        if is_new { self.write(now, values, out) } else { Ok(()) }
    }

    /// Ends the running lap in the game's own time. Gives the seconds that the car has driven since.
    fn finish_if_told(&mut self, last: &Frame, now: &Frame, out: &mut dyn Output) -> Result<Option<f64>> {
        let (Some(lap), Some(time)) = (&mut self.running, now.last_lap) else { return Ok(None) };
        let step = now.seconds_since(last);
        let before = last.lap_clock.unwrap_or(lap.clock);
        let agrees = (before - SLACK..before + step + SLACK).contains(&time);
        // At the end of a race the time may come without the counter.
        let is_told = now.lap == last.lap + 1 || (agrees && now.last_lap != last.last_lap);
        if !is_told {
            return Ok(None);
        }
        let began_away = lap.first.is_some_and(|first| !is_at_line(&first, last, now));
        lap.is_void |= began_away || !agrees;
        let finish = lap.start + Duration::from_secs_f64(time);
        self.end(finish, Signal::Finish, out)?;
        self.finished = Some(last.lap);
        Ok(Some((before + step - time).clamp(0.0, step)))
    }

    fn give_up(&mut self, out: &mut dyn Output) -> Result<()> {
        self.end(self.latest, Signal::Restart, out)
    }

    fn end(&mut self, time: Instant, signal: Signal, out: &mut dyn Output) -> Result<()> {
        let Some(lap) = self.running.take() else { return Ok(()) };
        // The signal reaches only the sectors so far, so it comes again after the last.
        if lap.is_void {
            self.void(out)?;
        }
        self.latest = self.latest.max(time);
        out.take(Item::Signal(time, signal))
    }

    fn void(&mut self, out: &mut dyn Output) -> Result<()> {
        if let Some(lap) = &mut self.running {
            lap.is_void = true;
        }
        out.take(Item::Signal(self.latest, Signal::Void))
    }

    fn write(&self, now: &Frame, values: &[f64], out: &mut dyn Output) -> Result<()> {
        let reading = Reading::new(self.latest, values);
        out.take(Item::Reading(&Reading { place: Some(now.place), speed: Some(now.speed), ..reading }))
    }
}

/// Whether a lap's first frame lies at the line that the car passes between `last` and `now`.
fn is_at_line(first: &Frame, last: &Frame, now: &Frame) -> bool {
    let step = last.way_to(now);
    let way = last.way_to(first);
    if step.length() == 0.0 || now.has_jumped_from(last) {
        return way.length() < ACROSS_LINE;
    }
    let direction = step * (1.0 / step.length());
    let along = direction.dot(way) - first.speed * first.lap_clock.unwrap_or(0.0) as f32;
    (-ALONG_LINE..step.length() + ALONG_LINE).contains(&along) && direction.cross(way).abs() < ACROSS_LINE
}
