//! Drivers' connections that a newer one with the same key has replaced.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::relay::server::transport::Socket;
use crate::relay::wire::{self, raw};

/// A socket that is ended while it is still sending may never read why.
const TIME_TO_READ: Duration = Duration::from_secs(1);
/// Far more than there are between a dismissal and the return of an uplink that did not hear it.
const MOST_REMEMBERED: usize = 1024;

#[derive(Default)]
pub struct Dismissed {
    sockets: Vec<(Socket, Instant)>,
    uplinks: VecDeque<u32>,
}

impl Dismissed {
    /// Tells the socket why. The hub must no longer listen to it.
    pub fn add(&mut self, socket: Socket, uplink: Option<u32>) {
        // An uplink that misses this is told again when it comes back.
        socket.emit(wire::REPLACED, &raw(&"a newer connection is using this key"));
        self.sockets.push((socket, Instant::now()));
        self.uplinks.extend(uplink);
        if self.uplinks.len() > MOST_REMEMBERED {
            self.uplinks.pop_front();
        }
    }

    pub fn has(&self, uplink: u32) -> bool {
        self.uplinks.contains(&uplink)
    }

    pub fn end_those_told(&mut self) {
        for (socket, _) in self.sockets.extract_if(.., |(_, told)| told.elapsed() > TIME_TO_READ) {
            socket.dismiss();
        }
    }
}
