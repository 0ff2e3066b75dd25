//! A PlayStation, which sends its packets for as long as it gets heartbeats.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant};

/// The console listens on the first, and sends to the second.
const CONSOLE_PORT: u16 = 33739;
const OWN_PORT: u16 = 33740;
/// It asks for the shortest packet, which every version of the game has.
const HEARTBEAT: &[u8] = b"A";
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Console {
    address: SocketAddr,
    /// Without one, any of the console's ports may send.
    is_port_given: bool,
    last_heartbeat: Option<Instant>,
    has_warned: bool,
}

impl Console {
    /// From `HOST[:PORT][/OWN_PORT]`, with the socket that its packets come to.
    pub fn open(address: &str) -> io::Result<(Self, UdpSocket)> {
        let (remote, own_port) = split_port(address, '/')?;
        let (host, port) = split_port(remote, ':')?;
        let is_one_machine = |found: &SocketAddr| !found.ip().is_unspecified() && !found.ip().is_multicast();
        let mut found = (host, port.unwrap_or(CONSOLE_PORT)).to_socket_addrs()?.filter(SocketAddr::is_ipv4);
        let address = found.find(is_one_machine).ok_or_else(wrong_address)?;
        let own_host = if address.ip().is_loopback() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
        let socket = UdpSocket::bind((own_host, own_port.unwrap_or(OWN_PORT)))?;
        Ok((Self { address, is_port_given: port.is_some(), last_heartbeat: None, has_warned: false }, socket))
    }

    pub fn is(&self, sender: SocketAddr) -> bool {
        if self.is_port_given { sender == self.address } else { sender.ip() == self.address.ip() }
    }

    /// Sends a heartbeat if one is due. The network may come back, so a failure ends nothing.
    pub fn ask(&mut self, socket: &UdpSocket) {
        if self.last_heartbeat.is_some_and(|last| last.elapsed() < HEARTBEAT_INTERVAL) {
            return;
        }
        self.last_heartbeat = Some(Instant::now());
        if let Err(error) = socket.send_to(HEARTBEAT, self.address)
            && !std::mem::replace(&mut self.has_warned, true)
        {
            log::warn!("cannot reach the console at {}: {error}", self.address);
        }
    }
}

fn split_port(text: &str, separator: char) -> io::Result<(&str, Option<u16>)> {
    let Some((before, port)) = text.split_once(separator) else { return Ok((text, None)) };
    Ok((before, Some(port.parse().map_err(|_| wrong_address())?)))
}

fn wrong_address() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "a console's address is HOST[:PORT][/OWN_PORT], for one IPv4 host")
}
