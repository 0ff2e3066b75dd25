//! Games that send their telemetry over UDP, each in a file of its own, and the one loop that listens for them.

pub(crate) mod clock;
mod console;
mod dirt;
mod forza;
mod gt7;
mod laps;
mod packet;
mod stages;

use std::io;
use std::net::{SocketAddr, UdpSocket};

use super::live::SILENCE;
use super::{Output, Stop};
use crate::error::{Locate, Location, RequestError, Result};

type NewGame = fn() -> Box<dyn Game>;

/// A new game joins this list, with the scheme of its addresses.
const GAMES: &[(&str, NewGame)] = &[
    ("dirt", || Box::<dirt::Dirt>::default()),
    ("forza", || Box::<forza::Forza>::default()),
    ("gt7", || Box::<gt7::Gt7>::default()),
];

/// No game's packet is longer.
const MOST_BYTES: usize = 2048;
/// Room for a burst while this thread is not running. The system may grant less.
const SOCKET_BYTES: usize = 8 << 20;

/// Follows one game from packet to packet.
pub trait Game: Send {
    /// What its players call it.
    fn name(&self) -> &'static str;

    /// Takes one datagram.
    fn packet(&mut self, bytes: &[u8], out: &mut dyn Output) -> Result<()>;

    /// Hears that the packets have stopped, for a pause or for good.
    fn silence(&mut self, out: &mut dyn Output) -> Result<()>;

    /// The socket for the user's address, which for most games is where to listen.
    fn open(&mut self, address: &str) -> io::Result<UdpSocket> {
        UdpSocket::bind(address)
    }

    /// Comes before each wait for a packet, for a game that must be asked to send.
    fn ask(&mut self, _socket: &UdpSocket) {}

    /// Whether a packet from this sender is the game's.
    fn hears(&self, _sender: SocketAddr) -> bool {
        true
    }
}

/// The game behind a scheme, such as `dirt`.
pub fn named(scheme: &str) -> Result<Box<dyn Game>, RequestError> {
    let known = GAMES.iter().find(|(known, _)| *known == scheme);
    known.map(|(_, new)| new()).ok_or_else(|| RequestError::Scheme(scheme.into()))
}

pub(super) fn listen(game: &mut dyn Game, address: &str, stop: &Stop, out: &mut dyn Output) -> Result<()> {
    let socket = game.open(address).at(|| Location::Listener(address.into()))?;
    let _ = socket2::SockRef::from(&socket).set_recv_buffer_size(SOCKET_BYTES);
    socket.set_read_timeout(Some(SILENCE))?;
    log::info!("listening for {} on {}", game.name(), socket.local_addr()?);

    let mut packet = [0; MOST_BYTES];
    while !stop.is_requested() {
        game.ask(&socket);
        match socket.recv_from(&mut packet) {
            Ok((len, sender)) if game.hears(sender) => game.packet(&packet[..len], out)?,
            Ok(_) => {}
            Err(_) => game.silence(out)?,
        }
    }
    game.silence(out)
}
