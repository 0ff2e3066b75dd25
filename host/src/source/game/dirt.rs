//! DiRT Rally, DiRT Rally 2.0 and DiRT 4, by the game's own clock and sectors.

use lapgate_core::{Signal, Vector};

use super::Game;
use super::clock::StageClock;
use super::stages::{Sighting, Stages};
use crate::Result;
use crate::model::{Channel, KMH_IN_MPS, Place, Reading};
use crate::source::{Description, Item, Output};

const FIELDS: usize = 66;

/// The index of each `f32` that timing needs.
mod field {
    pub const GAME_TIME: usize = 0;
    pub const CLOCK: usize = 1;
    pub const DISTANCE: usize = 2;
    pub const PROGRESS: usize = 3;
    pub const X: usize = 4;
    pub const Z: usize = 6;
    pub const SPEED: usize = 7;
    pub const VELOCITY_X: usize = 8;
    pub const VELOCITY_Z: usize = 10;
    pub const GEAR: usize = 33;
    pub const SECTOR: usize = 48;
    pub const SECTOR_TIMES: [usize; 2] = [49, 50];
    pub const LAPS_DONE: usize = 59;
    pub const LAPS: usize = 60;
    pub const LENGTH: usize = 61;
    pub const LAST_LAP: usize = 62;
}

/// Names that follow each other in the packet from an index on, with their unit and the factor that gives it.
const CHANNELS: [(usize, &str, &str, f64); 17] = [
    (4, "POSITIONX POSITIONY POSITIONZ", "m", 1.0),
    (7, "SPEED", "km/h", KMH_IN_MPS),
    (29, "THROTTLE STEERING BRAKE CLUTCH", "%", 100.0),
    (33, "GEAR", "", 1.0),
    (37, "RPM", "rpm", 10.0),
    (34, "LATERALG LONGITUDINALG", "g", 1.0),
    (2, "STAGEDISTANCE", "m", 1.0),
    (3, "PROGRESS", "%", 100.0),
    (8, "VELOCITYX VELOCITYY VELOCITYZ", "m/s", 1.0),
    (11, "SIDEX SIDEY SIDEZ", "", 1.0),
    (14, "FORWARDX FORWARDY FORWARDZ", "", 1.0),
    (17, "SUSPENSIONRL SUSPENSIONRR SUSPENSIONFL SUSPENSIONFR", "mm", 1.0),
    (21, "SUSPENSIONSPEEDRL SUSPENSIONSPEEDRR", "mm/s", 1.0),
    (23, "SUSPENSIONSPEEDFL SUSPENSIONSPEEDFR", "mm/s", 1.0),
    (25, "WHEELSPEEDRL WHEELSPEEDRR WHEELSPEEDFL WHEELSPEEDFR", "km/h", KMH_IN_MPS),
    (51, "BRAKETEMPRL BRAKETEMPRR", "°C", 1.0),
    (53, "BRAKETEMPFL BRAKETEMPFR", "°C", 1.0),
];

/// A clock that goes back by fewer seconds than this is a packet out of order, and one that gains more than the
/// game's own time is a penalty.
const SLACK: f64 = 0.5;
/// For this many seconds a lap has only just begun, and the other fields may still tell of the lap before.
const JUST_BEGUN: f64 = 1.0;
/// A progress within this of the finish is at it.
const AT_FINISH: f64 = 1e-4;
/// The gear that DiRT Rally sends for reverse, where the later games send -1.
const OLD_REVERSE: f64 = 10.0;

type Packet = [f64; FIELDS];

/// Follows the game from packet to packet.
#[derive(Debug, Default)]
pub struct Dirt {
    clock: StageClock,
    stages: Stages,
    /// The latest packet of the run, which is kept after the finish until the clock goes back.
    last: Option<Packet>,
    /// Whether that packet was within a step of the finish.
    is_at_finish: bool,
    /// The progress at which the run ends. In a race of several laps it counts on past 1.
    finish: f64,
    sector: usize,
    has_warned: bool,
}

impl Game for Dirt {
    fn name(&self) -> &'static str {
        "DiRT"
    }

    fn packet(&mut self, bytes: &[u8], out: &mut dyn Output) -> Result<()> {
        let (Ok(words), []) = (<&[[u8; 4]; FIELDS]>::try_from(bytes.as_chunks().0), bytes.as_chunks::<4>().1) else {
            if !std::mem::replace(&mut self.has_warned, true) {
                log::warn!(
                    "a packet has {} bytes and not 264: set extradata=\"3\" in the game's hardware_settings_config.xml",
                    bytes.len()
                );
            }
            return Ok(());
        };
        let mut now: Packet = words.map(|word| f32::from_le_bytes(word).into());
        if now[field::GEAR] == OLD_REVERSE {
            now[field::GEAR] = -1.0;
        }
        if !(now[field::LENGTH] > 0.0 && now[field::LENGTH] < 1e7 && (0.0..1e6).contains(&now[field::CLOCK])) {
            return self.finish_if_there(out);
        }

        if let Some(last) = self.last {
            let back = last[field::CLOCK] - now[field::CLOCK];
            let is_over =
                back > SLACK || (back > 0.0 && now[field::CLOCK] == 0.0) || now[field::LENGTH] != last[field::LENGTH];
            let is_counted =
                now[field::LAPS_DONE] > last[field::LAPS_DONE] && now[field::LENGTH] == last[field::LENGTH];
            if is_counted && last[field::CLOCK] > JUST_BEGUN {
                let told = Some(now[field::LAST_LAP]).filter(|&time| (last[field::CLOCK] - SLACK..1e6).contains(&time));
                self.clock.end(Some(told.unwrap_or(last[field::CLOCK].max(now[field::CLOCK]))), out)?;
            } else if is_over || back == 0.0 {
                self.finish_if_there(out)?;
            }
            if is_over {
                self.clock.end(None, out)?;
                self.last = None;
            } else if back >= 0.0 || !self.clock.is_running() {
                return Ok(());
            }
        }
        if now[field::LAPS] > 1.0 && now[field::LAPS_DONE] >= now[field::LAPS] {
            // The race is over, though the car rolls on.
            return self.clock.end(None, out);
        }
        if now[field::CLOCK] > 0.0 { self.drive(&now, out) } else { Ok(()) }
    }

    fn silence(&mut self, out: &mut dyn Output) -> Result<()> {
        self.finish_if_there(out)
    }
}

impl Dirt {
    /// The stream may stop within a packet of the finish without ever saying so.
    fn finish_if_there(&mut self, out: &mut dyn Output) -> Result<()> {
        match self.last {
            Some(last) if self.is_at_finish => self.clock.end(Some(last[field::CLOCK]), out),
            _ => Ok(()),
        }
    }

    fn drive(&mut self, now: &Packet, out: &mut dyn Output) -> Result<()> {
        let place = Place::plane(now[field::X], now[field::Z]);
        let clock = now[field::CLOCK];
        let before = self.last.replace(*now);
        match before {
            None => self.begin(now, out)?,
            Some(before) => {
                let gained =
                    (clock - before[field::CLOCK]) - (now[field::GAME_TIME] - before[field::GAME_TIME]).max(0.0);
                if gained > SLACK && now[field::GAME_TIME] > before[field::GAME_TIME] {
                    self.clock.penalty(gained, out)?;
                }
            }
        }
        self.stages.follow(&sighting(now));
        let step = before.map_or(f64::INFINITY, |before| clock - before[field::CLOCK]);
        while (self.sector as f64) < now[field::SECTOR].min(crate::MAX_SECTORS as f64) {
            self.sector += 1;
            // The packet times two sectors. Later lines lie between two packets, at most 8 ms from the middle.
            let told = field::SECTOR_TIMES.get(..self.sector).map(|times| times.iter().map(|&time| now[time]).sum());
            let line =
                told.filter(|&time| time > 0.0 && time <= clock).or((step < SLACK).then_some(clock - step / 2.0));
            let signal = if line.is_some() { Signal::Split } else { Signal::MissedSplit };
            out.take(Item::Signal(self.clock.time(line.unwrap_or(clock)), signal))?;
        }

        let values: Vec<_> = channels().map(|(index, _, _, factor)| now[index] * factor).collect();
        let reading = Reading::new(self.clock.time(clock), &values);
        out.take(Item::Reading(&Reading { place, speed: Some(now[field::SPEED] as f32), ..reading }))?;
        let left = self.finish - now[field::PROGRESS];
        self.is_at_finish = left < AT_FINISH || left * now[field::LENGTH] < now[field::SPEED] * step.min(0.05);
        Ok(())
    }

    fn begin(&mut self, now: &Packet, out: &mut dyn Output) -> Result<()> {
        let progress = now[field::PROGRESS].max(0.0);
        let has_just_begun = now[field::CLOCK] < JUST_BEGUN;
        let laps_behind = if has_just_begun { progress.round() } else { progress.floor() };
        self.finish = laps_behind + 1.0;

        // A race's later laps begin at the line, which may be far from its grid.
        let is_later_lap = laps_behind > 0.0 || (now[field::LAPS] > 1.0 && now[field::LAPS_DONE] > 0.0);
        let goes_on = has_just_begun && is_later_lap && self.stages.is_on_one_of(now[field::LENGTH]);
        if !goes_on && let Some(track) = self.stages.enter(self.name(), &sighting(now)) {
            let channels = channels().map(|(_, name, unit, _)| Channel::new(name, unit)).collect();
            out.take(Item::Begin(Description { channels, track: Some(track), ..Description::default() }))?;
        }
        self.sector = 0;
        self.clock.start(out)
    }
}

fn sighting(now: &Packet) -> Sighting {
    let vector = |x: usize, z: usize| Vector::new(now[x] as f32, now[z] as f32);
    Sighting {
        length: now[field::LENGTH],
        // It may count on from lap to lap, as progress does.
        distance: now[field::DISTANCE] % now[field::LENGTH],
        position: vector(field::X, field::Z),
        velocity: vector(field::VELOCITY_X, field::VELOCITY_Z),
    }
}

fn channels() -> impl Iterator<Item = (usize, &'static str, &'static str, f64)> {
    CHANNELS.into_iter().flat_map(|(first, names, unit, factor)| {
        (first..).zip(names.split(' ')).map(move |(index, name)| (index, name, unit, factor))
    })
}
