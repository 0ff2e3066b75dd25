//! DiRT Rally, DiRT Rally 2.0 and DiRT 4, by the game's own clock and sectors.

use lapgate_core::Signal;

use super::Game;
use super::clock::StageClock;
use crate::Result;
use crate::model::{Channel, Gate, Place, Reading, Track};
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
    pub const SECTOR: usize = 48;
    pub const SECTOR_TIMES: [usize; 2] = [49, 50];
    pub const LAPS_DONE: usize = 59;
    pub const LENGTH: usize = 61;
    pub const LAST_LAP: usize = 62;
}

/// Names that follow each other in the packet from an index on, with their unit and the factor that gives it.
const CHANNELS: [(usize, &str, &str, f64); 17] = [
    (4, "POSITIONX POSITIONY POSITIONZ", "m", 1.0),
    (7, "SPEED", "km/h", 3.6),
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
    (25, "WHEELSPEEDRL WHEELSPEEDRR WHEELSPEEDFL WHEELSPEEDFR", "km/h", 3.6),
    (51, "BRAKETEMPRL BRAKETEMPRR", "°C", 1.0),
    (53, "BRAKETEMPFL BRAKETEMPFR", "°C", 1.0),
];

/// A clock that goes back by fewer seconds than this is a packet out of order, and one that gains more than the
/// game's own time is a penalty.
const SLACK: f64 = 0.5;
/// A run that is first seen within these metres of its start shows where that is.
const AT_START: f64 = 20.0;

type Packet = [f64; FIELDS];

/// Follows the game from packet to packet.
#[derive(Debug, Default)]
pub struct Dirt {
    clock: StageClock,
    /// The stage's length, and its start where that was seen.
    stage: Option<(f64, Option<Place>)>,
    /// The latest packet of the run, which is kept after the finish until the clock goes back.
    last: Option<Packet>,
    /// Whether that packet was within a step of the finish.
    is_at_finish: bool,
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
        let now: Packet = words.map(|word| f32::from_le_bytes(word).into());
        if !(now[field::LENGTH] > 0.0 && now[field::LENGTH] < 1e7 && (0.0..1e6).contains(&now[field::CLOCK])) {
            return self.finish_if_there(out);
        }

        if let Some(last) = self.last {
            let back = last[field::CLOCK] - now[field::CLOCK];
            let is_over =
                back > SLACK || (back > 0.0 && now[field::CLOCK] == 0.0) || now[field::LENGTH] != last[field::LENGTH];
            if now[field::LAPS_DONE] > last[field::LAPS_DONE] && now[field::LENGTH] == last[field::LENGTH] {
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
            None if now[field::DISTANCE] < AT_START => self.begin(now, place, out)?,
            None => self.begin(now, None, out)?,
            Some(before) => {
                let gained =
                    (clock - before[field::CLOCK]) - (now[field::GAME_TIME] - before[field::GAME_TIME]).max(0.0);
                if gained > SLACK && now[field::GAME_TIME] > before[field::GAME_TIME] {
                    self.clock.penalty(gained, out)?;
                }
            }
        }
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
        let left = (1.0 - now[field::PROGRESS]) * now[field::LENGTH];
        self.is_at_finish = now[field::PROGRESS] > 0.9999 || left < now[field::SPEED] * step.min(0.05);
        Ok(())
    }

    fn begin(&mut self, now: &Packet, start: Option<Place>, out: &mut dyn Output) -> Result<()> {
        let length = now[field::LENGTH];
        let is_same = |&(known_length, known_start): &(f64, Option<Place>)| {
            let is_near = |start: Place| known_start.is_some_and(|known| Gate::at(known).is_near(&Gate::at(start)));
            known_length == length && start.is_none_or(is_near)
        };
        if !self.stage.as_ref().is_some_and(is_same) {
            self.stage = Some((length, start));
            let track =
                Track::clocked(&format!("DiRT stage of {length:.1} m"), start.map(Gate::at).into_iter().collect());
            let channels = channels().map(|(_, name, unit, _)| Channel::new(name, unit)).collect();
            out.take(Item::Begin(Description { channels, track: Some(track), ..Description::default() }))?;
        }
        self.sector = 0;
        self.clock.start(out)
    }
}

fn channels() -> impl Iterator<Item = (usize, &'static str, &'static str, f64)> {
    CHANNELS.into_iter().flat_map(|(first, names, unit, factor)| {
        (first..).zip(names.split(' ')).map(move |(index, name)| (index, name, unit, factor))
    })
}
