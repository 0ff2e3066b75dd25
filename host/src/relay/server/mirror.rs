//! Offers another relay's `/controllers` on this machine, to observers that cannot send a key.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use socketioxide::extract::{AckSender, SocketRef};
use socketioxide::handler::ConnectHandler;
use socketioxide::{SendError, SocketError, SocketIo};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::guard::{Guard, Purpose};
use super::polling::Payload;
use super::{TICK, accept, listen};
use crate::error::{Locate, Location, RelayError, Result};
use crate::model::Stop;
use crate::relay::client::{Follower, Users};
use crate::relay::{Address, runtime, wire};

/// How soon an observer whose queue was full is tried again.
const RETRY: Duration = Duration::from_millis(1);

/// A stand-in for another relay, which has its port. It records nothing, and passes no command on.
pub struct Mirror {
    relay: Address,
    listeners: Vec<TcpListener>,
    address: SocketAddr,
}

impl Mirror {
    /// Takes the port, which is the mod's unless another is given. `relay` carries the key.
    pub fn bind(relay: Address, wanted: Option<SocketAddr>) -> Result<Self> {
        if wanted.is_some_and(|wanted| !wanted.ip().is_loopback()) {
            return Err(RelayError::ExposedMirror.into());
        }
        let listeners = listen(wanted)?;
        Ok(Self { relay, address: listeners[0].local_addr()?, listeners })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until asked to stop, or until the relay refuses the key.
    pub fn run(self, stop: &Stop) -> Result<()> {
        runtime()?.block_on(async {
            let guard = Arc::new(Guard::new(None, false, None));
            let (layer, io) = SocketIo::new_layer();
            let (arrive, mut arrivals) = mpsc::unbounded_channel();
            let door = guard.clone();
            let admit = move |socket: SocketRef| {
                let admitted = door.admit(socket.req_parts(), Purpose::Observe, None);
                std::future::ready(admitted.map(drop).map_err(|refusal| refusal.1))
            };
            let welcome = move |socket: SocketRef| {
                let users = Users::default();
                answer_questions(&socket, users.clone());
                // It fails only once the mirror has stopped.
                let _ = arrive.send((socket, users));
                std::future::ready(())
            };
            io.ns(wire::CONTROLLERS, welcome.with(admit));
            accept(Router::new().layer(layer), guard, self.listeners)?;

            // A connection of the mirror's own learns of a wrong or withdrawn key, with or without observers.
            let mut own = Follower::new(self.relay.clone(), Users::default());
            let refused = async {
                loop {
                    if let Err(refusal) = own.next().await {
                        return refusal;
                    }
                }
            };
            tokio::pin!(refused);
            while !stop.is_requested() {
                tokio::select! {
                    refusal = &mut refused => return Err(refusal).at(|| Location::Source(self.relay.to_string())),
                    Some((socket, users)) = arrivals.recv() => {
                        tokio::spawn(pass_on(Follower::new(self.relay.clone(), users), socket));
                    }
                    () = sleep(TICK) => {}
                }
            }
            Ok(())
        })
    }
}

fn answer_questions(socket: &SocketRef, users: Users) {
    socket.on("getUsers", move |socket: SocketRef, ack: AckSender| {
        // The library does not say whether an acknowledgement was asked for, and sends none where it was not.
        let _ = ack.send(&users.list());
        let _ = socket.emit("getUsers", &users.list());
        std::future::ready(())
    });
}

/// Each observer has a connection of its own, so the relay greets it, and thins its updates, as it would any other's.
async fn pass_on(mut follower: Follower, socket: SocketRef) {
    let payload = Payload::of(&socket);
    let events = async {
        while let Ok((name, data)) = follower.next().await {
            while payload.is_full(&socket)
                || matches!(socket.emit(&name, &data), Err(SendError::Socket(SocketError::InternalChannelFull)))
            {
                sleep(RETRY).await;
            }
            payload.count_event();
        }
    };
    let gone = async {
        while socket.connected() {
            sleep(TICK).await;
        }
    };
    tokio::select! { () = events => {}, () = gone => {} }
}
