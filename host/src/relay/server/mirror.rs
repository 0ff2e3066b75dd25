//! Offers another relay's `/controllers` on this machine, to observers that cannot send a key.

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use tokio::task::AbortHandle;

use super::guard::Guard;
use super::transport::{self, Ending, Handler, Message, Peer, Socket, SocketId};
use super::{accept, listen};
use crate::error::{Locate, Location, RelayError, Result};
use crate::lock;
use crate::model::Stop;
use crate::relay::client::{Follower, Heard, Users};
use crate::relay::wire::{self, Event, Greeting, raw};
use crate::relay::{Address, runtime, stopped};

/// A stand-in for another relay, which has its port. It records nothing, and passes no command on.
pub struct Mirror {
    relay: Address,
    listeners: Vec<TcpListener>,
    address: SocketAddr,
}

/// Each observer has a connection of its own, so the relay greets it as it would any other.
struct Observers {
    relay: Address,
    following: Mutex<BTreeMap<SocketId, (Users, AbortHandle)>>,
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
            let observers = Observers { relay: self.relay.clone(), following: Mutex::default() };
            accept(transport::routes(Arc::new(observers), guard.clone()), guard, self.listeners)?;

            // A connection of the mirror's own learns of a wrong or withdrawn key, with or without observers.
            let mut own = Follower::new(self.relay.clone(), Users::default());
            let refused = async {
                loop {
                    if let Err(refusal) = own.next().await {
                        return refusal;
                    }
                }
            };
            tokio::select! {
                refusal = refused => Err(refusal).at(|| Location::Source(self.relay.to_string())),
                () = stopped(stop) => Ok(()),
            }
        })
    }
}

impl Handler for Observers {
    fn namespaces(&self) -> &'static [&'static str] {
        &[wire::CONTROLLERS]
    }

    fn join(&self, Peer { socket, .. }: Peer, _: Greeting) {
        let id = socket.id;
        let users = Users::default();
        let task = tokio::spawn(pass_on(Follower::new(self.relay.clone(), users.clone()), socket));
        lock(&self.following).insert(id, (users, task.abort_handle()));
    }

    fn event(&self, socket: &Socket, event: &Event<'_>, ack: Option<u64>) {
        if event.name == wire::GET_USERS
            && let Some((users, _)) = lock(&self.following).get(&socket.id)
        {
            socket.answer(ack, wire::GET_USERS, &raw(&users.list()));
        }
    }

    fn leave(&self, socket: &Socket, _: Option<Ending>) {
        if let Some((_, task)) = lock(&self.following).remove(&socket.id) {
            task.abort();
        }
    }
}

async fn pass_on(mut follower: Follower, socket: Socket) {
    while let Ok(Heard { name, user, data }) = follower.next().await {
        socket.push(&[Message::event(wire::CONTROLLERS, &name, Some(&data), user.as_deref())]);
        socket.flush();
    }
}
