//! Where a driver's event goes.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::drivers::Driver;
use super::observers::from_user;
use super::{Forwarding, Hub};
use crate::relay::server::transport::{Message, SocketId};
use crate::relay::timing::{Inferred, Seat};
use crate::relay::wire::{self, Event, raw};

impl Hub {
    pub fn driver_event(&mut self, id: SocketId, event: &Event<'_>) {
        let Some(driver) = self.drivers.get_mut(&id) else { return };
        let Some(seat) = self.seats.get(&driver.seat) else { return };
        // The parts of laps have receipts of their own, and are not among the numbered events.
        if event.name == wire::LAP_PART && seat.sends_laps {
            return match serde_json::from_str(event.data.map_or("", RawValue::get)) {
                Ok(part) => seat.take_part(part),
                Err(_) => self.count_malformed(),
            };
        }
        if let Some((uplink, (_, expected))) = driver.uplink.as_mut().zip(seat.resume.as_mut()) {
            let is_new = uplink.count(&event.name, expected);
            if event.name == wire::LEAVING {
                return driver.tell_settled();
            }
            if !is_new {
                return;
            }
        }
        let known = [&wire::PASSING[..], &wire::STANDING, &wire::COMMANDS, &[wire::GHOST_SENT]];
        let Some(&name) = known.into_iter().flatten().find(|name| **name == event.name) else { return };

        self.game_events += u64::from(driver.uplink.is_none());
        seat.league = None;
        if let Some(league) = &mut self.league
            && league.admits(&driver.seat, seat)
        {
            seat.league = Some(league.uplink.clone());
        }
        if name == wire::GHOST_SENT || wire::COMMANDS.contains(&name) {
            if let Some(league) = &seat.league {
                league.send(name, event.data);
            }
            self.pass_among_drivers(id, name, event.data);
        } else {
            self.pass_to_observers(id, name, event);
        }
    }

    fn pass_among_drivers(&self, id: SocketId, name: &str, data: Option<&RawValue>) {
        let Some(driver) = self.drivers.get(&id) else { return };
        // Drivers with keys are rivals, whom only the organiser commands.
        let may_command = driver.peer.pass.is_none();
        if name == wire::GHOST_SENT {
            self.show_ghost(data, &driver.user, Some(id));
        } else if may_command {
            self.command(name, data, |other| other.peer.socket.id != id);
        }
    }

    /// The event is recorded too, and goes on to the league.
    fn pass_to_observers(&mut self, id: SocketId, name: &'static str, event: &Event<'_>) {
        let Some(driver) = self.drivers.get_mut(&id) else { return };
        let Some(seat) = self.seats.get(&driver.seat) else { return };
        self.news.extend(announce(driver, seat, name));
        let outcome = seat.event(event);
        let inferred = outcome.as_ref().ok().copied().flatten();
        if let Some(league) = &seat.league {
            if inferred == Some(Inferred::Start) {
                // The league cannot hear this stage from the game, which does not repeat it either.
                seat.run.recalled_stage().iter().for_each(|(name, data)| league.send(name, Some(data)));
            }
            league.send(name, event.data);
        }

        if inferred == Some(Inferred::Start) {
            let level = json!({ "id": seat.run.stage.level, "name": seat.run.stage.track().name });
            let data = json!({ "inferred": true, "levelData": level, "carData": car_data(event) });
            self.news.push(from_user(wire::START, &driver.user, Some(&raw(&data))));
        }
        self.news.push(from_user(name, &driver.user, event.data));
        if let Some(Inferred::Over { final_time, penalties }) = inferred {
            let data =
                json!({ "inferred": true, "terminalDamage": false, "finalTime": final_time, "penalties": penalties });
            self.news.push(from_user(wire::OVER, &driver.user, Some(&raw(&data))));
        }
        if let Some(uplink) = &mut driver.uplink
            && !seat.run.is_running()
        {
            uplink.note_rest();
        }
        if outcome.is_err() {
            self.count_malformed();
        }
    }
}

impl Forwarding {
    /// Whether this seat's events go to the league. The first to ask is chosen, unless one is already.
    fn admits(&mut self, id: &str, seat: &Seat) -> bool {
        if self.seat.is_none() {
            self.seat = Some(id.into());
            // The game may have loaded its stage before there was a league.
            seat.standing.events().for_each(|(name, data)| self.uplink.send(name, Some(data)));
        }
        self.seat.as_deref() == Some(id)
    }
}

/// The stage from before a reconnect, where this event is the first to show that the driver is still on it.
fn announce(driver: &mut Driver, seat: &Seat, name: &str) -> Vec<Message> {
    if driver.has_announced || wire::CATALOGUES.contains(&name) {
        return Vec::new();
    }
    driver.has_announced = true;
    if name == wire::LEVEL {
        return Vec::new();
    }
    let stage = seat.standing.events().filter(|(standing, _)| wire::STAGE.contains(standing) && *standing != name);
    stage.map(|(name, data)| from_user(name, &driver.user, Some(data))).collect()
}

/// The game does not say which car is driven, so its state as the run starts is all that is known.
fn car_data(update: &Event<'_>) -> Value {
    let data = update.data.and_then(|data| serde_json::from_str::<Value>(data.get()).ok());
    data.and_then(|mut data| data.get_mut("carData").map(Value::take)).unwrap_or_default()
}
