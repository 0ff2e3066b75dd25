//! Forza Motorsport's Data Out, in its Dash format.

use super::Game;
use super::laps::{Frame, LONGEST_RACE, Laps};
use super::packet::{Column, PERCENT_PER_STEP, Packet};
use crate::Result;
use crate::model::unit::GRAVITY;
use crate::model::{KMH_IN_MPS, Place};
use crate::source::Output;

const NAME: &str = "Forza";
const MOTORSPORT_7_BYTES: usize = 311;
const MOTORSPORT_2023_BYTES: usize = 331;
const FULL_LOCK: f64 = 127.0;

/// The offset of each field.
mod field {
    pub const IS_RACE_ON: usize = 0;
    pub const RPM: usize = 16;
    pub const ACCELERATION_RIGHT: usize = 20;
    pub const ACCELERATION_FORWARD: usize = 28;
    pub const YAW: usize = 56;
    pub const PITCH: usize = 60;
    pub const ROLL: usize = 64;
    pub const X: usize = 232;
    pub const Y: usize = 236;
    pub const Z: usize = 240;
    pub const SPEED: usize = 244;
    pub const DISTANCE: usize = 280;
    pub const LAST_LAP: usize = 288;
    pub const LAP_CLOCK: usize = 292;
    pub const RACE_CLOCK: usize = 296;
    pub const LAPS_DONE: usize = 300;
    pub const THROTTLE: usize = 303;
    pub const BRAKE: usize = 304;
    pub const GEAR: usize = 307;
    pub const STEERING: usize = 308;
    pub const TRACK_ID: usize = 327;
}

const COLUMNS: &[Column] = &[
    ("POSITIONX", "m", |packet| packet.float(field::X)),
    ("POSITIONY", "m", |packet| packet.float(field::Y)),
    ("POSITIONZ", "m", |packet| packet.float(field::Z)),
    ("SPEED", "km/h", |packet| packet.float(field::SPEED) * KMH_IN_MPS),
    ("THROTTLE", "%", |packet| f64::from(packet.byte(field::THROTTLE)) * PERCENT_PER_STEP),
    ("BRAKE", "%", |packet| f64::from(packet.byte(field::BRAKE)) * PERCENT_PER_STEP),
    ("STEERING", "%", |packet| f64::from(packet.byte(field::STEERING).cast_signed()) * 100.0 / FULL_LOCK),
    ("GEAR", "", gear),
    ("RPM", "rpm", |packet| packet.float(field::RPM)),
    ("LATERALG", "g", |packet| packet.float(field::ACCELERATION_RIGHT) / GRAVITY),
    ("LONGITUDINALG", "g", |packet| packet.float(field::ACCELERATION_FORWARD) / GRAVITY),
    ("YAW", "rad", |packet| packet.float(field::YAW)),
    ("PITCH", "rad", |packet| packet.float(field::PITCH)),
    ("ROLL", "rad", |packet| packet.float(field::ROLL)),
];

#[derive(Debug)]
pub struct Forza {
    laps: Laps,
    has_warned: bool,
}

impl Default for Forza {
    fn default() -> Self {
        Self { laps: Laps::new(NAME, COLUMNS), has_warned: false }
    }
}

impl Game for Forza {
    fn name(&self) -> &'static str {
        NAME
    }

    fn packet(&mut self, bytes: &[u8], out: &mut dyn Output) -> Result<()> {
        if !matches!(bytes.len(), MOTORSPORT_7_BYTES | MOTORSPORT_2023_BYTES) {
            if !std::mem::replace(&mut self.has_warned, true) {
                log::warn!(
                    "a packet has {} bytes and not {MOTORSPORT_7_BYTES} or {MOTORSPORT_2023_BYTES}: \
                     only Forza Motorsport is read, with Dash as the format of its Data Out",
                    bytes.len()
                );
            }
            return Ok(());
        }
        let packet = Packet(bytes);
        frame(packet).map_or(Ok(()), |frame| self.laps.take(&frame, &packet.values(COLUMNS), out))
    }

    fn silence(&mut self, _out: &mut dyn Output) -> Result<()> {
        Ok(())
    }
}

/// `None` in a menu or a pause.
fn frame(packet: Packet<'_>) -> Option<Frame> {
    if packet.int(field::IS_RACE_ON) == 0 {
        return None;
    }
    let seconds = |offset| Some(packet.float(offset)).filter(|seconds| (0.0..LONGEST_RACE).contains(seconds));
    Some(Frame {
        race_clock: seconds(field::RACE_CLOCK)?,
        lap_clock: Some(seconds(field::LAP_CLOCK)?),
        lap: packet.short(field::LAPS_DONE).cast_unsigned().into(),
        last_lap: seconds(field::LAST_LAP).filter(|&time| time > 0.0),
        // The lap's clock already runs on the grid.
        is_outside_race: packet.float(field::DISTANCE) < 0.0,
        track_id: (packet.0.len() == MOTORSPORT_2023_BYTES).then(|| packet.int(field::TRACK_ID)),
        place: Place::plane(packet.float(field::X), packet.float(field::Z))?,
        speed: packet.float(field::SPEED) as f32,
    })
}

/// The game sends 0 for reverse.
fn gear(packet: Packet<'_>) -> f64 {
    match packet.byte(field::GEAR) {
        0 => -1.0,
        gear => gear.into(),
    }
}
