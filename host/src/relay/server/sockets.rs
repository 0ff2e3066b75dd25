//! Joins socketioxide to the hub.
//!
//! The library spawns async handlers, which may then run out of order. These handlers are its traits themselves, so
//! each event is in the hub before the next is read.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ConnectInfo;
use socketioxide::adapter::LocalAdapter;
use socketioxide::extract::{AckSender, SocketRef, TryData};
use socketioxide::handler::{ConnectHandler, FromConnectParts, FromMessageParts, MessageHandler, Value};
use socketioxide::layer::SocketIoLayer;
use socketioxide::socket::{DisconnectReason, Socket};
use socketioxide::{SocketIo, TransportType};

use super::Relay;
use super::guard::Purpose;
use super::hub::Peer;
use super::link::Link;
use super::outbox::Outbox;
use crate::relay::MAX_EVENT;
use crate::relay::wire::{self, Event, Greeting};

/// Room for an event's name and framing.
const MAX_PACKET: usize = MAX_EVENT + 1024;

#[derive(Clone)]
struct Namespace {
    relay: Arc<Relay>,
    purpose: Purpose,
}

pub fn layer(relay: &Arc<Relay>) -> SocketIoLayer {
    let builder = SocketIo::builder()
        .max_payload(MAX_PACKET as u64)
        .ws_max_message_size(MAX_PACKET)
        .ws_max_frame_size(MAX_PACKET);
    let (layer, io) = builder.max_buffer_size(256).connect_timeout(Duration::from_secs(10)).build_layer();
    for (path, purpose) in [(wire::USERS, Purpose::Drive), (wire::CONTROLLERS, Purpose::Observe)] {
        let namespace = Namespace { relay: relay.clone(), purpose };
        let guard = namespace.clone();
        let admit = move |socket: SocketRef, TryData(greeting): TryData<Greeting>| {
            let admitted = guard.relay.guard.admit(socket.req_parts(), purpose, greeting.unwrap_or_default().key);
            std::future::ready(admitted.map(drop).map_err(|refusal| refusal.1))
        };
        io.ns(path, namespace.with(admit));
    }
    layer
}

impl ConnectHandler<LocalAdapter, ()> for Namespace {
    fn call(&self, socket: Arc<Socket>, auth: Option<Value>) {
        let Ok(TryData::<Greeting>(greeting)) = TryData::from_connect_parts(&socket, &auth);
        let greeting = greeting.unwrap_or_default();
        let Ok(pass) = self.relay.guard.admit(socket.req_parts(), self.purpose, greeting.key.clone()) else { return };
        let is_direct =
            socket.transport_type() == TransportType::Websocket && socket.req_parts().headers.contains_key("upgrade");
        let link =
            socket.req_parts().extensions.get::<ConnectInfo<Link>>().filter(|_| is_direct).map(|link| link.0.clone());

        socket.on_fallback(self.clone());
        let namespace = self.clone();
        socket.on_disconnect(move |socket: SocketRef, reason: DisconnectReason| {
            // The hub itself may be what is ending the socket, so this waits for its turn.
            async move { namespace.part(&socket, reason) }
        });
        let peer = Peer { outbox: Outbox::new(socket.into(), link), pass };
        self.relay.with_hub(|hub| match self.purpose {
            Purpose::Drive => hub.add_driver(peer, greeting),
            _ => {
                peer.outbox.link.iter().for_each(Link::allow_goodbye);
                hub.add_observer(peer);
            }
        });
    }
}

impl MessageHandler<LocalAdapter, ()> for Namespace {
    fn call(&self, socket: Arc<Socket>, mut packet: Value, ack: Option<i64>) {
        let event = packet.as_str().and_then(|json| serde_json::from_str::<Event<'_>>(json).ok());
        if self.purpose == Purpose::Drive {
            return self.relay.with_hub(|hub| hub.driver_event(socket.id, event.as_ref()));
        }
        let name =
            if event.as_ref().is_some_and(|event| event.name == "getUsers") { "getUsers" } else { "commandResult" };
        let Some(answer) = self.relay.with_hub(|hub| hub.observer_event(socket.id, event.as_ref())) else { return };
        if ack.is_none() {
            return self.relay.with_hub(|hub| hub.answer(socket.id, name, &answer));
        }
        let Ok(sender) = AckSender::from_message_parts(&socket, &mut packet, &ack);
        // A client that is too slow to take the answer sees its own time run out.
        let _ = sender.send(&answer);
    }
}

impl Namespace {
    fn part(&self, socket: &SocketRef, reason: DisconnectReason) {
        // The library does not tell these two apart.
        if reason == DisconnectReason::TransportError {
            log::info!("a connection has ended: it broke, or it sent an event over the limit of 32 MiB");
        }
        self.relay.with_hub(|hub| {
            if reason == DisconnectReason::PacketParsingError {
                hub.count_malformed();
            }
            match self.purpose {
                Purpose::Drive => hub.remove_driver(socket.id, reason == DisconnectReason::ClientNSDisconnect),
                _ => hub.remove_observer(socket.id),
            }
        });
    }
}
