//! An uplink's own thread, which connects and sends what is queued.

use std::time::{Duration, Instant};

use serde_json::value::RawValue;

use super::{BURST, Result, Uplink, UplinkOptions};
use crate::error::RelayError;
use crate::relay::Address;
use crate::relay::client::connection::{Backoff, Connection};
use crate::relay::wire::{self, Greeting, raw};
use crate::text;

/// A lapgate relay speaks every second, and at once when a connection opens.
const RELAY_PATIENCE: Duration = Duration::from_secs(10);
const REFUSED_ADVICE: &str = "Your runs are kept. Ask the organiser for a new link, and start again with it";
const REPLACED_ADVICE: &str = "This one stays away, and your runs are kept. Start again to take the link back";

type Hear = Box<dyn Fn(&str, Option<&RawValue>) + Send>;

pub struct Carrier {
    uplink: Uplink,
    address: Address,
    options: UplinkOptions,
    hear: Hear,
    id: u32,
    is_lapgate: bool,
}

impl Carrier {
    pub fn new(uplink: Uplink, address: Address, options: UplinkOptions, hear: Hear) -> Self {
        Self { uplink, address, options, hear, id: fastrand::u32(..), is_lapgate: false }
    }

    pub async fn run(&mut self) {
        let mut backoff = Backoff::default();
        let mut has_left = true;
        while !self.uplink.queue().is_finished {
            if has_left && self.uplink.queue().is_empty() {
                self.uplink.0.has_news.notified().await;
                continue;
            }
            let outcome = self.carry(&mut backoff).await;
            has_left = outcome.is_ok();
            self.note_end();
            let pause = match outcome {
                Ok(()) => continue,
                Err(RelayError::Replaced) => return self.turn_away(&RelayError::Replaced, REPLACED_ADVICE),
                Err(error @ RelayError::Refused(_)) => {
                    self.turn_away(&error, REFUSED_ADVICE);
                    backoff.next_delay()
                }
                Err(error) => backoff.failed(&self.address, &error),
            };
            tokio::time::sleep(pause).await;
        }
    }

    /// Tells the driver once.
    fn turn_away(&self, error: &RelayError, advice: &str) {
        let trouble = format!("{}: {error}. {advice}", self.address);
        let mut queue = self.uplink.queue();
        if queue.trouble.as_ref() != Some(&trouble) {
            if let (RelayError::Refused(_), Some(ledger)) = (error, &mut queue.courier.ledger) {
                ledger.note_refusal();
            }
            log::error!("{trouble}");
            queue.trouble = Some(trouble);
        }
        queue.refusal = Some(if let RelayError::Refused(reason) = error { reason.clone() } else { error.to_string() });
    }

    /// What a lapgate relay has not settled will be sent again.
    fn note_end(&self) {
        let mut queue = self.uplink.queue();
        if !self.is_lapgate {
            let sent = queue.next;
            queue.forget_before(sent);
        }
        queue.next = queue.first;
        queue.is_connected = false;
        queue.courier.start_over();
        queue.refusal = None;
    }

    /// One connection, until the driver has left or it breaks.
    async fn carry(&mut self, backoff: &mut Backoff) -> Result<()> {
        let (standing, first) = {
            let queue = self.uplink.queue();
            (queue.standing.clone(), queue.first)
        };
        // The level and the waypoints are numbered as the events before the first, which a relay that knows them skips.
        let resume = Some((self.id, first - standing.events().count() as i64));
        let greeting = Greeting {
            name: self.options.name.clone(),
            resume,
            refuses_commands: !self.options.takes_commands,
            sends_laps: self.options.sends_laps,
            key: None,
        };
        let mut connection = Connection::open(&self.address, wire::USERS, greeting).await?;
        backoff.connected(&self.address);
        self.is_lapgate |= connection.takes_laps;
        for (name, data) in standing.events() {
            connection.emit(name, Some(data)).await?;
        }
        let opened = Instant::now();
        let mut next = first;
        let mut left_at = None;
        self.uplink.queue().is_connected = true;
        self.uplink.queue().refusal = None;
        self.uplink.queue().trouble = None;

        loop {
            if !connection.takes_laps {
                self.uplink.queue().courier.clear();
            }
            let burst = if left_at.is_some() { Vec::new() } else { self.uplink.queue().burst_from(next)? };
            next += burst.len() as i64;
            let part = if left_at.is_some() { None } else { self.uplink.queue().courier.next_part() };
            for (name, data) in &burst {
                left_at = left_at.or((*name == wire::LEAVING).then_some(next));
                connection.emit(name, data.as_deref()).await?;
            }
            if let Some(part) = part {
                connection.emit(wire::LAP_PART, Some(&raw(&part))).await?;
            }
            connection.flush().await?;

            if left_at.is_some_and(|end| !self.is_lapgate || self.uplink.queue().first >= end) {
                let closed = connection.close().await;
                self.uplink.queue().forget_before(next);
                return closed.or(Ok(()));
            }
            if !self.is_lapgate && opened.elapsed() > RELAY_PATIENCE {
                self.uplink.queue().forget_before(next);
            }
            tokio::select! {
                biased;
                received = connection.receive() => {
                    received?;
                    self.take_packet(&mut connection, next).await?;
                }
                () = std::future::ready(()), if burst.len() == BURST => {}
                () = self.uplink.0.has_news.notified() => {}
            }
        }
    }

    /// A driver whose leaving has gone out already comes back with their earlier links' laps, and leaves again.
    fn admit(&self, driver: &str) {
        let mut queue = self.uplink.queue();
        queue.courier.admit(driver);
        let has_left = queue.unsent() == 0 && queue.events.back().is_some_and(|(name, _)| *name == wire::LEAVING);
        if has_left && queue.courier.backlog() > 0 {
            drop(queue);
            self.uplink.leave();
        }
    }

    async fn take_packet(&mut self, connection: &mut Connection, sent: i64) -> Result<()> {
        let Some(event) = connection.event().await? else { return Ok(()) };
        let data = event.data.map_or("", RawValue::get);
        match &*event.name {
            wire::SETTLED => {
                self.uplink.queue().forget_before(data.parse().unwrap_or(i64::MIN).min(sent));
                self.is_lapgate = true;
                connection.patience = RELAY_PATIENCE;
            }
            wire::LAP_TAKEN => {
                if let Ok(receipt) = serde_json::from_str(data) {
                    self.uplink.queue().courier.take(receipt);
                }
            }
            wire::SEATED => self.admit(&text::label(&serde_json::from_str::<String>(data).unwrap_or_default())),
            wire::REPLACED => return Err(RelayError::Replaced),
            name => (self.hear)(name, event.data),
        }
        Ok(())
    }
}
