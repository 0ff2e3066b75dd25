//! What observers are told, and what they may ask.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Hub;
use crate::relay::keys::Holder;
use crate::relay::server::transport::{Message, Peer, SocketId};
use crate::relay::wire::{self, Event, FromUser, raw};

/// The organiser's word to one driver, or without `user` to all.
#[derive(Deserialize)]
struct Command<'a> {
    user: Option<String>,
    #[serde(rename = "command")]
    name: String,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

impl Hub {
    /// A late observer hears of each driver, with their level, waypoints and info.
    pub fn add_observer(&mut self, peer: Peer) {
        self.hand_out_news();
        for driver in self.drivers.values() {
            peer.socket.push(&[driver.joined()]);
            let standing = self.seats.get(&driver.seat).into_iter().flat_map(|seat| seat.standing.events());
            for (name, data) in standing.filter(|(name, _)| driver.has_announced || wire::CATALOGUES.contains(name)) {
                peer.socket.push(&[from_user(name, &driver.user, Some(data))]);
            }
        }
        self.observers.insert(peer.socket.id, peer);
    }

    pub fn remove_observer(&mut self, id: SocketId) {
        self.observers.remove(&id);
    }

    pub fn observer_event(&mut self, id: SocketId, event: &Event<'_>, ack: Option<u64>) {
        // An answer must not pass the events before it.
        self.hand_out_news();
        let Some(peer) = self.observers.get(&id) else { return };
        match &*event.name {
            wire::GET_USERS => {
                let users: Vec<_> = self.drivers.values().map(|driver| &*driver.user).collect();
                peer.socket.answer(ack, wire::GET_USERS, &raw(&users));
            }
            wire::COMMAND => peer.socket.answer(ack, wire::COMMAND_RESULT, &raw(&self.obey(peer, event.data))),
            _ => {}
        }
    }

    /// Gives the answer.
    fn obey(&self, peer: &Peer, data: Option<&RawValue>) -> Value {
        let refusal = |why: &str| json!({ "delivered": false, "to": [], "error": why });
        if !matches!(peer.pass, Some((_, Holder::Organiser))) {
            return refusal("commands need the organiser's key");
        }
        let command = data.and_then(|data| serde_json::from_str::<Command<'_>>(data.get()).ok());
        let Some(Command { user, name, data }) = command.filter(|command| wire::COMMANDS.contains(&&*command.name))
        else {
            let known = wire::COMMANDS.join(", ");
            return refusal(&format!("a command is {{user, command, data}}, where command is one of {known}"));
        };
        let to = self.command(&name, data, |driver| user.as_ref().is_none_or(|wanted| *wanted == driver.user));
        if to.is_empty() {
            return refusal("no such driver is connected and takes commands");
        }
        json!({ "delivered": true, "to": to })
    }

    pub(super) fn hand_out_news(&mut self) {
        self.observers.values().for_each(|observer| observer.socket.push(&self.news));
        self.news.clear();
    }
}

pub fn from_user(name: &str, user: &str, data: Option<&RawValue>) -> Message {
    for_observers(name, &FromUser { user: user.into(), name: None, data })
}

pub fn for_observers(name: &str, data: &FromUser<'_>) -> Message {
    Message::event(wire::CONTROLLERS, name, Some(data), Some(&data.user))
}
