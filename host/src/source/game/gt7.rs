//! Gran Turismo 7, whose packets are enciphered and have a counter for a clock.

use std::io;
use std::net::{SocketAddr, UdpSocket};

use salsa20::Salsa20;
use salsa20::cipher::{KeyIvInit, StreamCipher};

use super::Game;
use super::console::Console;
use super::laps::{Frame, LONGEST_RACE, Laps};
use super::packet::{Column, PERCENT_PER_STEP, Packet};
use crate::Result;
use crate::model::{KMH_IN_MPS, Place};
use crate::source::Output;

const NAME: &str = "Gran Turismo 7";
const PACKET_BYTES: usize = 296;
const KEY: [u8; 32] = *b"Simulator Interface Packet GT7 v";
const NONCE_MASK: u32 = 0xDEAD_BEAF;
const MAGIC: &[u8] = b"0S7G";
const PACKETS_A_SECOND: i64 = 60;
/// An id that is up to this far behind is a packet repeated or out of order. Further back, the count began anew.
const MOST_LATE_PACKETS: i64 = PACKETS_A_SECOND;
const PAUSED: i16 = 1 << 1;
const LOADING: i16 = 1 << 2;
const GEAR_BITS: u8 = 0x0F;

/// The offset of each field.
mod field {
    pub const X: usize = 0x04;
    pub const Y: usize = 0x08;
    pub const Z: usize = 0x0C;
    pub const VELOCITY_X: usize = 0x10;
    pub const VELOCITY_Y: usize = 0x14;
    pub const VELOCITY_Z: usize = 0x18;
    pub const RPM: usize = 0x3C;
    pub const SEED: usize = 0x40;
    pub const SPEED: usize = 0x4C;
    pub const ID: usize = 0x70;
    pub const LAP: usize = 0x74;
    pub const RACE_LAPS: usize = 0x76;
    pub const LAST_LAP: usize = 0x7C;
    pub const FLAGS: usize = 0x8E;
    pub const GEAR: usize = 0x90;
    pub const THROTTLE: usize = 0x91;
    pub const BRAKE: usize = 0x92;
}

/// The game's Z points down the map, so it is negated.
const COLUMNS: &[Column] = &[
    ("POSITIONX", "m", |packet| packet.float(field::X)),
    ("POSITIONY", "m", |packet| packet.float(field::Y)),
    ("POSITIONZ", "m", |packet| -packet.float(field::Z)),
    ("SPEED", "km/h", |packet| packet.float(field::SPEED) * KMH_IN_MPS),
    ("THROTTLE", "%", |packet| f64::from(packet.byte(field::THROTTLE)) * PERCENT_PER_STEP),
    ("BRAKE", "%", |packet| f64::from(packet.byte(field::BRAKE)) * PERCENT_PER_STEP),
    ("GEAR", "", |packet| (packet.byte(field::GEAR) & GEAR_BITS).into()),
    ("RPM", "rpm", |packet| packet.float(field::RPM)),
    ("VELOCITYX", "m/s", |packet| packet.float(field::VELOCITY_X)),
    ("VELOCITYY", "m/s", |packet| packet.float(field::VELOCITY_Y)),
    ("VELOCITYZ", "m/s", |packet| -packet.float(field::VELOCITY_Z)),
];

#[derive(Debug)]
pub struct Gt7 {
    console: Option<Console>,
    laps: Laps,
    last_id: Option<i64>,
    was_paused: bool,
    /// The ids that have gone by outside pauses.
    ticks: i64,
    has_warned: bool,
}

impl Default for Gt7 {
    fn default() -> Self {
        let laps = Laps::new(NAME, COLUMNS);
        Self { console: None, laps, last_id: None, was_paused: false, ticks: 0, has_warned: false }
    }
}

impl Game for Gt7 {
    fn name(&self) -> &'static str {
        NAME
    }

    fn packet(&mut self, bytes: &[u8], out: &mut dyn Output) -> Result<()> {
        let Some(plain) = decipher(bytes) else {
            if !std::mem::replace(&mut self.has_warned, true) {
                log::warn!(
                    "a packet of {} bytes is not the one asked of {NAME}: another program may be asking for its own",
                    bytes.len()
                );
            }
            return Ok(());
        };
        let packet = Packet(&plain);
        let id = packet.int(field::ID).into();
        let step = self.last_id.map_or(1, |last| id - last);
        if (-MOST_LATE_PACKETS..=0).contains(&step) {
            return Ok(());
        }
        self.last_id = Some(id);

        let flags = packet.short(field::FLAGS);
        let was_paused = std::mem::replace(&mut self.was_paused, flags & PAUSED != 0);
        if flags & LOADING != 0 {
            return self.laps.end_outing(out);
        }
        if self.was_paused {
            return Ok(());
        }
        let is_driven = !was_paused && (0..LONGEST_RACE as i64).contains(&step);
        self.ticks += if is_driven { step } else { 1 };
        self.frame(packet).map_or(Ok(()), |frame| self.laps.take(&frame, &packet.values(COLUMNS), out))
    }

    fn silence(&mut self, _out: &mut dyn Output) -> Result<()> {
        Ok(())
    }

    fn open(&mut self, address: &str) -> io::Result<UdpSocket> {
        let (console, socket) = Console::open(address)?;
        self.console = Some(console);
        Ok(socket)
    }

    fn ask(&mut self, socket: &UdpSocket) {
        if let Some(console) = &mut self.console {
            console.ask(socket);
        }
    }

    fn hears(&self, sender: SocketAddr) -> bool {
        self.console.as_ref().is_some_and(|console| console.is(sender))
    }
}

impl Gt7 {
    fn frame(&self, packet: Packet<'_>) -> Option<Frame> {
        let lap = packet.short(field::LAP);
        let race_laps = packet.short(field::RACE_LAPS);
        let last_lap = f64::from(packet.int(field::LAST_LAP)) / 1e3;
        Some(Frame {
            race_clock: self.ticks as f64 / PACKETS_A_SECOND as f64,
            lap_clock: None,
            lap: lap.into(),
            last_lap: (last_lap > 0.0 && last_lap < LONGEST_RACE).then_some(last_lap),
            is_outside_race: lap < 1 || (race_laps > 0 && lap > race_laps),
            track_id: None,
            place: Place::plane(packet.float(field::X), -packet.float(field::Z))?,
            speed: packet.float(field::SPEED) as f32,
        })
    }
}

fn decipher(bytes: &[u8]) -> Option<[u8; PACKET_BYTES]> {
    let mut packet: [u8; PACKET_BYTES] = bytes.try_into().ok()?;
    let seed = u32::from_le_bytes(Packet(bytes).bytes(field::SEED));
    let nonce = (u64::from(seed) << u32::BITS) | u64::from(seed ^ NONCE_MASK);
    Salsa20::new(&KEY.into(), &nonce.to_le_bytes().into()).apply_keystream(&mut packet);
    packet.starts_with(MAGIC).then_some(packet)
}
