//! Passes drivers' events on, in order, to observers, other drivers, the recorder and a league.

mod dismissed;
mod drivers;
mod events;
mod observers;

use std::collections::BTreeMap;

use self::dismissed::Dismissed;
use self::drivers::Driver;
use super::guard::Guard;
use super::transport::{Message, Peer, SocketId};
use crate::relay::Uplink;
use crate::relay::timing::Seats;
use crate::relay::wire::{self, raw};

pub struct Hub {
    drivers: BTreeMap<SocketId, Driver>,
    observers: BTreeMap<SocketId, Peer>,
    /// What has come for all observers since they were last handed any.
    news: Vec<Message>,
    dismissed: Dismissed,
    pub seats: Seats,
    pub league: Option<Forwarding>,
    pub malformed: u64,
    /// How many events have come from games with the mod.
    pub game_events: u64,
}

/// A league's relay, and whose events go there.
pub struct Forwarding {
    pub uplink: Uplink,
    /// Without one, it is the next to send an event.
    pub seat: Option<String>,
}

impl Hub {
    pub fn new(seats: Seats) -> Self {
        Self {
            drivers: BTreeMap::new(),
            observers: BTreeMap::new(),
            news: Vec::new(),
            dismissed: Dismissed::default(),
            seats,
            league: None,
            malformed: 0,
            game_events: 0,
        }
    }

    /// Chooses whose events go to the league.
    pub fn forward_seat(&mut self, seat: Option<String>) {
        if let Some(league) = &mut self.league {
            league.seat = seat;
        }
    }

    /// Sends what has gathered, and gives the number of sockets that had any.
    pub fn flush(&mut self) -> u32 {
        self.hand_out_news();
        self.peers().map(|peer| u32::from(peer.socket.flush())).sum()
    }

    /// Hands the timekeeper what has gathered, and the drivers their receipts.
    pub fn tick(&mut self) {
        self.seats.tick();
        for (seat, receipt) in self.seats.take_receipts() {
            if let Some(driver) = self.drivers.values().find(|driver| driver.seat == seat) {
                driver.peer.socket.emit(wire::LAP_TAKEN, &raw(&receipt));
            }
        }
    }

    /// Once a second: tells uplinks what they may forget, and drops those whose key is gone.
    pub fn review(&mut self, guard: &Guard) {
        self.drivers.values_mut().for_each(Driver::tell_settled);
        self.dismissed.end_those_told();
        for peer in self.peers() {
            if peer.pass.as_ref().is_some_and(|(key, _)| guard.holder(key).is_none()) {
                peer.socket.cut();
            }
        }
    }

    pub fn count_malformed(&mut self) {
        self.malformed += 1;
        if self.malformed.is_power_of_two() {
            log::warn!("malformed events so far: {}", self.malformed);
        }
    }

    fn peers(&self) -> impl Iterator<Item = &Peer> {
        self.observers.values().chain(self.drivers.values().map(|driver| &driver.peer))
    }
}
