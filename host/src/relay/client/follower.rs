//! A relay's events for observers, across outages.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::value::RawValue;
use tokio::time::sleep;

use super::connection::{Backoff, Connection};
use crate::error::RelayError;
use crate::lock;
use crate::relay::Address;
use crate::relay::wire::{self, FromUser, Greeting, raw};

/// An event, and the driver whom it is about.
pub struct Heard {
    pub name: String,
    pub user: Option<String>,
    pub data: Box<RawValue>,
}

/// The drivers who are there, by what a follower has heard.
#[derive(Clone, Default)]
pub struct Users(Arc<Mutex<BTreeSet<String>>>);

impl Users {
    pub fn list(&self) -> Vec<String> {
        lock(&self.0).iter().cloned().collect()
    }
}

pub struct Follower {
    address: Address,
    connection: Option<Connection>,
    backoff: Backoff,
    users: Users,
}

impl Follower {
    pub fn new(address: Address, users: Users) -> Self {
        Self { address, connection: None, backoff: Backoff::default(), users }
    }

    /// Fails only when the relay refuses. In an outage every driver leaves, since the relay will greet them again.
    pub async fn next(&mut self) -> Result<Heard, RelayError> {
        loop {
            if self.connection.is_none()
                && let Some(user) = lock(&self.users.0).pop_first()
            {
                let data = raw(&FromUser { user: user.as_str().into(), name: None, data: None });
                return Ok(Heard { name: wire::USER_LEFT.into(), user: Some(user), data });
            }
            match self.step().await {
                Ok(Some(heard)) => return Ok(heard),
                Ok(None) => {}
                Err(refusal @ RelayError::Refused(_)) => return Err(refusal),
                Err(error) => {
                    self.connection = None;
                    sleep(self.backoff.failed(&self.address, &error)).await;
                }
            }
        }
    }

    async fn step(&mut self) -> Result<Option<Heard>, RelayError> {
        let Some(connection) = &mut self.connection else {
            self.connection = Some(Connection::open(&self.address, wire::CONTROLLERS, Greeting::default()).await?);
            self.backoff.connected(&self.address);
            return Ok(None);
        };
        connection.receive().await?;
        let Some(event) = connection.event().await? else { return Ok(None) };
        let Some(data) = event.data else { return Ok(None) };
        let user = serde_json::from_str(data.get()).ok().map(|about: FromUser<'_>| about.user);
        if let Some(user) = &user {
            if event.name == wire::USER_JOINED {
                lock(&self.users.0).insert(user.to_string());
            } else if event.name == wire::USER_LEFT {
                lock(&self.users.0).remove(&**user);
            }
        }
        Ok(Some(Heard { name: event.name.to_string(), user: user.map(Into::into), data: data.to_owned() }))
    }
}
