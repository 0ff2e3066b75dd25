//! Passes drivers' events on, in order, to observers, other drivers, the recorder and a league.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use socketioxide::socket::Sid;

use super::dismissed::Dismissed;
use super::guard::Guard;
use super::link::Link;
use super::outbox::{Message, Outbox};
use crate::relay::Uplink;
use crate::relay::keys::Holder;
use crate::relay::timing::{GAME_GRACE, Inferred, Seats};
use crate::relay::wire::{self, Event, FromUser, Greeting, raw};

/// An uplink holds at least ten minutes of events, so its run waits a little longer than that.
const UPLINK_GRACE: Duration = Duration::from_secs(15 * 60);

/// A socket that has been let in.
pub struct Peer {
    pub outbox: Outbox,
    pub pass: Option<(String, Holder)>,
}

struct Driver {
    peer: Peer,
    seat: String,
    /// What observers call it: its name, or its socket's id.
    user: Arc<str>,
    is_named: bool,
    refuses_commands: bool,
    /// Whether observers know the stage. The mod does not say it again after a reconnect.
    has_announced: bool,
    uplink: Option<Progress>,
}

/// The numbers of an uplink's events.
struct Progress {
    id: u32,
    next: i64,
    /// The one after the last moment without a run: now, and a second ago, by when its laps are on the disk.
    at_rest: (i64, i64),
    is_leaving: bool,
}

/// The organiser's word to one driver, or without `user` to all.
#[derive(Deserialize)]
struct Command<'a> {
    user: Option<String>,
    command: String,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

pub struct Hub {
    drivers: BTreeMap<Sid, Driver>,
    observers: BTreeMap<Sid, Peer>,
    dismissed: Dismissed,
    pub seats: Seats,
    /// A league's relay, and the seat whose events go there.
    pub league: Option<(Uplink, Option<String>)>,
    pub malformed: u64,
    /// How many events have come from games with the mod.
    pub game_events: u64,
}

impl Hub {
    pub fn new(seats: Seats) -> Self {
        Self {
            drivers: BTreeMap::new(),
            observers: BTreeMap::new(),
            dismissed: Dismissed::default(),
            seats,
            league: None,
            malformed: 0,
            game_events: 0,
        }
    }

    pub fn add_driver(&mut self, peer: Peer, greeting: Greeting) {
        let invited = if let Some((_, Holder::Driver(name))) = &peer.pass { Some(name.clone()) } else { None };
        let uplink_id = greeting.resume.map(|(id, _)| id);
        if uplink_id.is_some_and(|id| self.dismissed.has(id)) {
            return self.dismissed.add(peer.outbox.socket, None);
        }
        self.make_way(&peer, uplink_id);

        let seated = invited.as_ref().map(raw);
        let name = invited.or(greeting.name);
        let (id, seat_id) = (peer.outbox.socket.id, self.seats.join(name.as_deref()));
        let Some(seat) = self.seats.get(&seat_id) else { return };
        seat.resume = seat.resume.filter(|(known, _)| Some(*known) == uplink_id).or(greeting.resume);
        seat.sends_laps = greeting.sends_laps;
        log::info!("{} has joined", seat.name);
        let user = if name.is_some() { seat.name.as_str().into() } else { id.as_str().into() };
        let uplink =
            greeting.resume.map(|(id, first)| Progress { id, next: first, at_rest: (first, first), is_leaving: false });
        let refuses_commands = greeting.refuses_commands;
        let mut driver = Driver {
            peer,
            seat: seat_id,
            user,
            is_named: name.is_some(),
            refuses_commands,
            has_announced: false,
            uplink,
        };
        if seated.is_some() && driver.uplink.is_some() {
            driver.peer.outbox.push(&Arc::new(Message { name: wire::SEATED, data: seated, superseded_by: None }));
        }
        driver.tell_settled();
        self.tell_observers(&driver.joined());
        self.drivers.insert(id, driver);
    }

    /// Ends the connection whose place a new one takes.
    fn make_way(&mut self, new: &Peer, uplink_id: Option<u32>) {
        let holders = self.drivers.iter().filter(|(_, driver)| driver.peer.pass == new.pass);
        let holders: Vec<_> =
            holders.map(|(id, driver)| (*id, driver.uplink.as_ref().map(|uplink| uplink.id))).collect();
        for (old, old_uplink) in holders {
            if uplink_id.is_some() && old_uplink == uplink_id {
                // A broken connection may not have been noticed yet when its driver is back.
                self.drop_peer(old);
            } else if new.pass.is_some()
                && let Some(peer) = self.remove_driver(old, false)
            {
                self.dismissed.add(peer.outbox.socket, old_uplink);
            }
        }
    }

    /// A late observer hears of each driver, with their level, waypoints and info.
    pub fn add_observer(&mut self, mut peer: Peer) {
        for driver in self.drivers.values() {
            peer.outbox.push(&driver.joined());
            let standing = self.seats.get(&driver.seat).into_iter().flat_map(|seat| seat.standing.events());
            for (name, data) in
                standing.filter(|(name, _)| driver.has_announced || name.ends_with("Info") && *name != wire::TRACK)
            {
                peer.outbox.push(&from_user(name, &driver.user, Some(data)));
            }
        }
        self.observers.insert(peer.outbox.socket.id, peer);
    }

    /// `is_goodbye` where the driver said so, and did not just vanish.
    pub fn remove_driver(&mut self, id: Sid, is_goodbye: bool) -> Option<Peer> {
        let driver = self.drivers.remove(&id)?;
        let grace = match &driver.uplink {
            Some(uplink) if !uplink.is_leaving => UPLINK_GRACE,
            None if !is_goodbye => GAME_GRACE,
            _ => Duration::ZERO,
        };
        self.seats.get(&driver.seat).inspect(|seat| log::info!("{} has left", seat.name));
        self.seats.leave(&driver.seat, grace);
        self.tell_observers(&from_user(wire::USER_LEFT, &driver.user, None));
        Some(driver.peer)
    }

    pub fn remove_observer(&mut self, id: Sid) -> Option<Peer> {
        self.observers.remove(&id)
    }

    /// A socket that began by polling has a connection of its own now.
    pub fn upgrade(&mut self, id: Sid, link: &Link) {
        self.observers.get(&id).inspect(|_| link.allow_goodbye());
        let peers =
            self.observers.get_mut(&id).into_iter().chain(self.drivers.get_mut(&id).map(|driver| &mut driver.peer));
        peers.for_each(|peer| _ = peer.outbox.link.get_or_insert_with(|| link.clone()));
    }

    /// Chooses whose events go to the league. Without a seat, it is the next to send one.
    pub fn forward_seat(&mut self, seat: Option<String>) {
        if let Some((_, forwarded)) = &mut self.league {
            *forwarded = seat;
        }
    }

    pub fn driver_event(&mut self, id: Sid, event: Option<&Event<'_>>) {
        let Some(driver) = self.drivers.get_mut(&id) else { return };
        let Some(seat) = self.seats.get(&driver.seat) else { return };
        // The parts of laps have receipts of their own, and are not among the numbered events.
        if let Some(event) = event.filter(|event| event.name == wire::LAP_PART && seat.sends_laps) {
            return match serde_json::from_str(event.data.map_or("", RawValue::get)) {
                Ok(part) => seat.take_part(part),
                Err(_) => self.count_malformed(),
            };
        }
        let mut is_new = true;
        if let Some((uplink, (_, expected))) = driver.uplink.as_mut().zip(seat.resume.as_mut()) {
            (is_new, uplink.next) = (uplink.next >= *expected, uplink.next.saturating_add(1));
            *expected = uplink.next.max(*expected);
            uplink.is_leaving = event.is_some_and(|event| event.name == wire::LEAVING);
            if uplink.is_leaving {
                uplink.at_rest = (uplink.next, uplink.next);
                return driver.tell_settled();
            }
        }
        let Some(event) = event else { return self.count_malformed() };
        let known = [&wire::PASSING[..], &wire::STANDING, &wire::COMMANDS, &[wire::GHOST_SENT]];
        let Some(&name) = known.into_iter().flatten().find(|name| **name == event.name).filter(|_| is_new) else {
            return;
        };

        let user = driver.user.clone();
        self.game_events += u64::from(driver.uplink.is_none());
        seat.league = None;
        if let Some((league, forwarded)) = &mut self.league {
            if forwarded.is_none() {
                // The game may have loaded its stage before there was a league.
                seat.standing.events().for_each(|(name, data)| league.send(name, Some(data)));
            }
            if *forwarded.get_or_insert_with(|| driver.seat.clone()) == driver.seat {
                league.send(name, event.data);
                seat.league = Some(league.clone());
            }
        }
        if name == wire::GHOST_SENT || wire::COMMANDS.contains(&name) {
            // Drivers with keys are rivals, whom only the organiser commands.
            if name == wire::GHOST_SENT || driver.peer.pass.is_none() {
                self.tell_drivers(name, event.data, Some(user), |other, _| other != id);
            }
            return;
        }

        let mut messages = Vec::new();
        if name != wire::STANDING[0]
            && name != wire::STANDING[1]
            && !std::mem::replace(&mut driver.has_announced, true)
            && name != wire::LEVEL
        {
            let stage = seat
                .standing
                .events()
                .filter(|(standing, _)| wire::STANDING[2..].contains(standing) && *standing != name);
            messages.extend(stage.map(|(name, data)| from_user(name, &user, Some(data))));
        }
        let (outcome, level) = (seat.event(event), seat.run.stage.level);
        if let Ok(Some(Inferred::Start)) = outcome {
            let data = json!({ "inferred": true, "levelData": { "id": level, "name": seat.run.stage.track().name }, "carData": car_data(event) });
            messages.push(from_user(wire::START, &user, Some(&raw(&data))));
        }
        messages.push(from_user(name, &user, event.data));
        if let Ok(Some(Inferred::Over { final_time, penalties })) = outcome {
            let data =
                json!({ "inferred": true, "terminalDamage": false, "finalTime": final_time, "penalties": penalties });
            messages.push(from_user(wire::OVER, &user, Some(&raw(&data))));
        }
        if let Some(uplink) = driver.uplink.as_mut().filter(|_| !seat.run.is_running()) {
            uplink.at_rest.0 = uplink.next;
        }
        messages.iter().for_each(|message| self.tell_observers(message));
        if outcome.is_err() {
            self.count_malformed();
        }
    }

    /// Gives the answer, for a client that asked for one.
    pub fn observer_event(&mut self, id: Sid, event: Option<&Event<'_>>) -> Option<Value> {
        let is_organiser = matches!(self.observers.get(&id)?.pass, Some((_, Holder::Organiser)));
        let Some(event) = event else {
            self.count_malformed();
            return None;
        };
        let command = event.data.and_then(|data| serde_json::from_str::<Command<'_>>(data.get()).ok());
        let command = command
            .and_then(|command| Some((*wire::COMMANDS.iter().find(|known| **known == command.command)?, command)));
        let refusal = |why: &str| json!({ "delivered": false, "to": [], "error": why });
        Some(match (&*event.name, command) {
            ("getUsers", _) => json!(self.drivers.values().map(|driver| &*driver.user).collect::<Vec<_>>()),
            ("command", _) if !is_organiser => refusal("commands need the organiser's key"),
            ("command", None) => refusal(&format!(
                "a command is {{user, command, data}}, where command is one of {}",
                wire::COMMANDS.join(", ")
            )),
            ("command", Some((name, command))) => {
                let to = self.tell_drivers(name, command.data, None, |_, user| {
                    command.user.as_deref().is_none_or(|wanted| wanted == user)
                });
                if to.is_empty() {
                    refusal("no such driver is connected and takes commands")
                } else {
                    json!({ "delivered": true, "to": to })
                }
            }
            _ => return None,
        })
    }

    /// For a client that did not ask for an acknowledgement.
    pub fn answer(&mut self, id: Sid, name: &'static str, answer: &Value) {
        self.observers.get_mut(&id).into_iter().for_each(|peer| {
            peer.outbox.push(&Arc::new(Message { name, data: Some(raw(answer)), superseded_by: None }))
        });
    }

    /// A command, or another car's ghost. Gives the drivers that it went to.
    pub fn tell_drivers(
        &mut self,
        name: &'static str,
        data: Option<&RawValue>,
        from: Option<Arc<str>>,
        is_for: impl Fn(Sid, &str) -> bool,
    ) -> Vec<Arc<str>> {
        let is_ghost = !wire::COMMANDS.contains(&name);
        let name = if is_ghost { wire::GHOST_RECEIVED } else { name };
        let message =
            Arc::new(Message { name, data: data.map(ToOwned::to_owned), superseded_by: from.filter(|_| is_ghost) });
        let drivers = self
            .drivers
            .iter_mut()
            .filter(|(id, driver)| is_for(**id, &driver.user) && (is_ghost || !driver.refuses_commands));
        drivers.map(|(_, driver)| (driver.peer.outbox.push(&message), driver.user.clone()).1).collect()
    }

    /// Gives the number of sockets that had anything to send, and whether any still has.
    pub fn flush(&mut self) -> (u32, bool) {
        let (mut busy, mut has_backlog, mut hopeless) = (0, false, Vec::new());
        for (id, peer) in
            self.observers.iter_mut().chain(self.drivers.iter_mut().map(|(id, driver)| (id, &mut driver.peer)))
        {
            busy += u32::from(!peer.outbox.is_empty());
            peer.outbox.flush();
            has_backlog |= !peer.outbox.is_empty();
            hopeless.extend(peer.outbox.is_hopeless().then_some(*id));
        }
        for id in hopeless {
            log::warn!("dropped a client that has stopped reading");
            self.drop_peer(id);
        }
        (busy, has_backlog)
    }

    /// Says whether there is anything new to send.
    pub fn tick(&mut self) -> bool {
        self.seats.tick();
        let mut has_news = false;
        for (seat, receipt) in self.seats.take_receipts() {
            if let Some(driver) = self.drivers.values_mut().find(|driver| driver.seat == seat) {
                driver.peer.outbox.push(&Arc::new(Message {
                    name: wire::LAP_TAKEN,
                    data: Some(raw(&receipt)),
                    superseded_by: None,
                }));
                has_news = true;
            }
        }
        has_news
    }

    /// Once a second: tells uplinks what they may forget, and drops those whose key is gone.
    pub fn review(&mut self, guard: &Guard) {
        self.drivers.values_mut().for_each(Driver::tell_settled);
        self.dismissed.end_those_told();
        let peers = self.observers.iter().chain(self.drivers.iter().map(|(id, driver)| (id, &driver.peer)));
        let revoked: Vec<_> = peers
            .filter(|(_, peer)| peer.pass.as_ref().is_some_and(|(key, _)| guard.holder(key).is_none()))
            .map(|(id, _)| *id)
            .collect();
        revoked.into_iter().for_each(|id| self.drop_peer(id));
    }

    pub fn count_malformed(&mut self) {
        self.malformed += 1;
        if self.malformed.is_power_of_two() {
            log::warn!("malformed events so far: {}", self.malformed);
        }
    }

    fn drop_peer(&mut self, id: Sid) {
        for peer in [self.remove_observer(id), self.remove_driver(id, false)].into_iter().flatten() {
            peer.outbox.cut();
        }
    }

    fn tell_observers(&mut self, message: &Arc<Message>) {
        self.observers.values_mut().for_each(|observer| observer.outbox.push(message));
    }
}

impl Driver {
    fn joined(&self) -> Arc<Message> {
        let data = FromUser { user: (*self.user).into(), name: self.is_named.then(|| (*self.user).into()), data: None };
        Arc::new(Message { name: wire::USER_JOINED, data: Some(raw(&data)), superseded_by: None })
    }

    fn tell_settled(&mut self) {
        if let Some(Progress { at_rest: (now, before), .. }) = &mut self.uplink {
            let settled = raw(&std::mem::replace(before, *now));
            self.peer.outbox.push(&Arc::new(Message { name: wire::SETTLED, data: Some(settled), superseded_by: None }));
        }
    }
}

fn from_user(name: &'static str, user: &Arc<str>, data: Option<&RawValue>) -> Arc<Message> {
    let data = Some(raw(&FromUser { user: (**user).into(), name: None, data }));
    Arc::new(Message { name, data, superseded_by: (name == wire::UPDATE).then(|| user.clone()) })
}

/// The game does not say which car is driven, so its state as the run starts is all that is known.
fn car_data(update: &Event<'_>) -> Value {
    update
        .data
        .and_then(|data| serde_json::from_str::<Value>(data.get()).ok())
        .map_or(Value::Null, |mut data| data["carData"].take())
}
