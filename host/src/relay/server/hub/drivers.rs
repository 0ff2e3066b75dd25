//! Drivers as they come and go, and what is sent to them.

use std::time::Duration;

use serde_json::value::RawValue;

use super::Hub;
use super::observers::{for_observers, from_user};
use crate::relay::keys::Holder;
use crate::relay::server::transport::{Message, Peer, SocketId};
use crate::relay::timing::GAME_GRACE;
use crate::relay::wire::{self, FromUser, Greeting, raw};

/// An uplink holds at least ten minutes of events, so its run waits a little longer than that.
const UPLINK_GRACE: Duration = Duration::from_secs(15 * 60);

pub struct Driver {
    pub peer: Peer,
    pub seat: String,
    /// What observers call it: its name, or its socket's id.
    pub user: String,
    /// Whether observers know the stage. The mod does not say it again after a reconnect.
    pub has_announced: bool,
    pub uplink: Option<Progress>,
    is_named: bool,
    refuses_commands: bool,
}

/// The numbers of an uplink's events.
pub struct Progress {
    id: u32,
    next: i64,
    /// The one after the last moment without a run.
    at_rest: i64,
    /// The same a second ago, by when its laps are on the disk.
    settled: i64,
    is_leaving: bool,
}

impl Hub {
    pub fn add_driver(&mut self, peer: Peer, greeting: Greeting) {
        let uplink_id = greeting.resume.map(|(id, _)| id);
        if uplink_id.is_some_and(|id| self.dismissed.has(id)) {
            return self.dismissed.add(peer.socket, None);
        }
        self.make_way(&peer, uplink_id);

        let invited = if let Some((_, Holder::Driver(name))) = &peer.pass { Some(name.clone()) } else { None };
        if let Some(name) = &invited
            && uplink_id.is_some()
        {
            peer.socket.emit(wire::SEATED, &raw(name));
        }
        let name = invited.or(greeting.name);
        let seat_id = self.seats.join(name.as_deref());
        let Some(seat) = self.seats.get(&seat_id) else { return };
        seat.resume = seat.resume.filter(|(known, _)| Some(*known) == uplink_id).or(greeting.resume);
        seat.sends_laps = greeting.sends_laps;
        log::info!("{} has joined", seat.name);

        let id = peer.socket.id;
        let mut driver = Driver {
            peer,
            seat: seat_id,
            user: if name.is_some() { seat.name.clone() } else { id.to_string() },
            has_announced: false,
            uplink: greeting.resume.map(|(id, first)| Progress::new(id, first)),
            is_named: name.is_some(),
            refuses_commands: greeting.refuses_commands,
        };
        driver.tell_settled();
        self.news.push(driver.joined());
        self.drivers.insert(id, driver);
    }

    /// Ends the connection whose place a new one takes.
    fn make_way(&mut self, new: &Peer, uplink_id: Option<u32>) {
        let holders: Vec<_> = self
            .drivers
            .iter()
            .filter(|(_, driver)| driver.peer.pass == new.pass)
            .map(|(id, driver)| (*id, driver.uplink.as_ref().map(|uplink| uplink.id)))
            .collect();
        for (old, old_uplink) in holders {
            // A broken connection may not have been noticed yet when its driver is back.
            let is_back = uplink_id.is_some() && old_uplink == uplink_id;
            if (is_back || new.pass.is_some())
                && let Some(peer) = self.remove_driver(old, false)
            {
                if is_back {
                    peer.socket.cut();
                } else {
                    self.dismissed.add(peer.socket, old_uplink);
                }
            }
        }
    }

    /// `is_goodbye` where the driver said so, and did not just vanish.
    pub fn remove_driver(&mut self, id: SocketId, is_goodbye: bool) -> Option<Peer> {
        let driver = self.drivers.remove(&id)?;
        let grace = match &driver.uplink {
            Some(uplink) if !uplink.is_leaving => UPLINK_GRACE,
            None if !is_goodbye => GAME_GRACE,
            _ => Duration::ZERO,
        };
        if let Some(seat) = self.seats.get(&driver.seat) {
            log::info!("{} has left", seat.name);
        }
        self.seats.leave(&driver.seat, grace);
        self.news.push(from_user(wire::USER_LEFT, &driver.user, None));
        Some(driver.peer)
    }

    /// From the league that this relay forwards to.
    pub fn league_event(&mut self, name: &str, data: Option<&RawValue>) {
        if name == wire::GHOST_RECEIVED {
            self.show_ghost(data, "league", None);
        } else {
            self.command(name, data, |_| true);
        }
    }

    /// Gives the drivers that it went to.
    pub(super) fn command(&self, name: &str, data: Option<&RawValue>, is_for: impl Fn(&Driver) -> bool) -> Vec<&str> {
        let message = [Message::event(wire::USERS, name, data, None)];
        let mut users = Vec::new();
        for driver in self.drivers.values().filter(|driver| !driver.refuses_commands && is_for(driver)) {
            driver.peer.socket.push(&message);
            users.push(&*driver.user);
        }
        users
    }

    /// Shows a car to all drivers but its own.
    pub(super) fn show_ghost(&self, data: Option<&RawValue>, user: &str, own: Option<SocketId>) {
        let message = [Message::event(wire::USERS, wire::GHOST_RECEIVED, data, Some(user))];
        for driver in self.drivers.values().filter(|driver| Some(driver.peer.socket.id) != own) {
            driver.peer.socket.push(&message);
        }
    }
}

impl Driver {
    pub fn joined(&self) -> Message {
        let name = self.is_named.then_some(self.user.as_str().into());
        for_observers(wire::USER_JOINED, &FromUser { user: self.user.as_str().into(), name, data: None })
    }

    pub fn tell_settled(&mut self) {
        if let Some(uplink) = &mut self.uplink {
            self.peer.socket.emit(wire::SETTLED, &raw(&uplink.settled));
            uplink.settled = uplink.at_rest;
        }
    }
}

impl Progress {
    fn new(id: u32, first: i64) -> Self {
        Self { id, next: first, at_rest: first, settled: first, is_leaving: false }
    }

    /// Counts an event, and says whether it is new to a seat that expects this number.
    pub fn count(&mut self, name: &str, expected: &mut i64) -> bool {
        let is_new = self.next >= *expected;
        self.next = self.next.saturating_add(1);
        *expected = self.next.max(*expected);
        self.is_leaving = name == wire::LEAVING;
        if self.is_leaving {
            self.note_rest();
            self.settled = self.at_rest;
        }
        is_new
    }

    /// No run is going on.
    pub fn note_rest(&mut self) {
        self.at_rest = self.next;
    }
}
