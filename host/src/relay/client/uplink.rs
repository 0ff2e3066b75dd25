//! A driver's connection to a relay, which holds its events through an outage and never makes its caller wait.
//!
//! Events are numbered. A lapgate relay says up to which number they are settled, and skips those that it has when
//! they come again. Any other server says nothing, and then an event is forgotten once it is sent.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use tokio::sync::Notify;

use super::connection::{Backoff, Connection};
use super::courier::Courier;
use crate::error::RelayError;
use crate::lock;
use crate::relay::wire::{self, Greeting, Standing, raw};
use crate::relay::{Address, runtime};
use crate::store::Lap;

type Result<T> = std::result::Result<T, RelayError>;

/// Ten minutes of the mod's updates are about 30 MB. Beyond this, the oldest events go.
const MOST_BYTES: usize = 64 << 20;
/// A lapgate relay speaks every second, and at once when a connection opens.
const RELAY_PATIENCE: Duration = Duration::from_secs(10);
const BURST: usize = 256;

/// Who is connecting.
#[derive(Clone, Debug, Default)]
pub struct UplinkOptions {
    /// The driver's name, where the address has no key that says it.
    pub name: Option<String>,
    /// Whether commands reach a game.
    pub takes_commands: bool,
    /// Whether each lap will come through [`Uplink::send_lap`], so that a lapgate relay need not time any.
    pub sends_laps: bool,
}

/// A handle on the connection, which runs on a thread of its own.
#[derive(Clone)]
pub struct Uplink(Arc<Shared>);

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    has_news: Notify,
}

/// An event's name and data.
type Queued = (&'static str, Option<Arc<RawValue>>);

#[derive(Default)]
struct Queue {
    events: VecDeque<Queued>,
    bytes: usize,
    /// The number of the first event, and that of the next to be sent.
    first: i64,
    next: i64,
    /// What still holds of the events that are forgotten.
    standing: Standing,
    courier: Courier,
    is_connected: bool,
    /// Why the relay said no.
    refusal: Option<String>,
    is_finished: bool,
}

impl Queue {
    fn forget_before(&mut self, number: i64) {
        while self.first < number
            && let Some((name, data)) = self.events.pop_front()
        {
            self.standing.note(name, data.as_deref());
            (self.first, self.bytes) = (self.first + 1, self.bytes - size(data.as_deref()));
        }
    }

    fn is_empty(&self) -> bool {
        self.events.is_empty() && self.courier.backlog() == 0
    }

    /// The next events to send. The driver's leaving ends a burst, and waits until their laps have arrived.
    fn burst_from(&mut self, next: i64) -> Result<Vec<Queued>> {
        // A gap would throw out the relay's count, and a new connection tells it the number again.
        let sent = usize::try_from(next - self.first).map_err(|_| RelayError::Overrun)?;
        let mut burst: Vec<_> = self.events.range(sent..).take(BURST).cloned().collect();
        if let Some(leaving) = burst.iter().position(|(name, _)| *name == wire::LEAVING) {
            burst.truncate(if self.courier.backlog() == 0 { leaving + 1 } else { leaving });
        }
        self.next = next + burst.len() as i64;
        Ok(burst)
    }

    fn unsent(&self) -> usize {
        self.events.len().saturating_sub((self.next - self.first).max(0) as usize)
    }
}

fn size(data: Option<&RawValue>) -> usize {
    48 + data.map_or(0, |data| data.get().len())
}

impl Uplink {
    /// It connects when there is something to send. `hear` gets the relay's events by name and data.
    pub fn start(
        address: Address,
        options: UplinkOptions,
        hear: impl Fn(&str, Option<&RawValue>) + Send + 'static,
    ) -> Self {
        let uplink = Self(Arc::default());
        let mut carrier = Carrier {
            uplink: uplink.clone(),
            address,
            options,
            hear: Box::new(hear),
            id: fastrand::u32(..),
            is_lapgate: false,
        };
        thread::spawn(move || runtime().map(|runtime| runtime.block_on(carrier.run())));
        uplink
    }

    /// Queues an event.
    pub fn send(&self, name: &'static str, data: Option<&RawValue>) {
        let mut queue = self.queue();
        // A command or a ghost that comes minutes late is worse than none.
        if queue.is_connected || !(name == wire::GHOST_SENT || wire::COMMANDS.contains(&name)) {
            queue.bytes += size(data);
            queue.events.push_back((name, data.map(|data| data.to_owned().into())));
        }
        while queue.bytes > MOST_BYTES {
            let second = queue.first + 1;
            queue.forget_before(second);
        }
        self.0.has_news.notify_one();
    }

    /// Queues a saved lap, which a lapgate relay stores as it is. An ideal lap is the relay's own to make.
    pub fn send_lap(&self, lap: &Lap) {
        if !lap.metadata.ideal {
            self.queue().courier.add(lap.clone());
            self.0.has_news.notify_one();
        }
    }

    /// Leaves the relay once all is delivered. A later event connects again.
    pub fn leave(&self) {
        self.send(wire::LEAVING, None);
    }

    /// How many events wait to be sent.
    pub fn backlog(&self) -> usize {
        self.queue().unsent()
    }

    /// Whether it is connected now.
    pub fn is_connected(&self) -> bool {
        self.queue().is_connected
    }

    /// Why the relay does not let it in, if it does not.
    pub fn refusal(&self) -> Option<String> {
        self.queue().refusal.clone()
    }

    /// Leaves and ends, waiting for as long as events keep going out and then for `patience`. True if all went.
    pub fn finish(self, patience: Duration) -> bool {
        if self.is_connected() || self.backlog() > 0 {
            self.leave();
        }
        let mut progress = None;
        let mut since = Instant::now();
        while !self.queue().is_empty() && since.elapsed() < patience && self.refusal().is_none() {
            let unsent = self.backlog();
            let now = Some((unsent, self.queue().courier.progress()));
            if std::mem::replace(&mut progress, now) != now && self.is_connected() {
                since = Instant::now();
            }
            thread::sleep(Duration::from_millis(5));
        }
        let mut queue = self.queue();
        queue.is_finished = true;
        self.0.has_news.notify_one();
        queue.is_empty()
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        lock(&self.0.queue)
    }
}

type Hear = Box<dyn Fn(&str, Option<&RawValue>) + Send>;

struct Carrier {
    uplink: Uplink,
    address: Address,
    options: UplinkOptions,
    hear: Hear,
    id: u32,
    is_lapgate: bool,
}

impl Carrier {
    async fn run(&mut self) {
        let (mut backoff, mut has_left) = (Backoff::default(), true);
        while !self.uplink.queue().is_finished {
            if has_left && self.uplink.queue().is_empty() {
                self.uplink.0.has_news.notified().await;
                continue;
            }
            let outcome = self.carry(&mut backoff).await;
            has_left = outcome.is_ok();
            self.note_end(outcome.as_ref().err());
            if let Err(error) = outcome {
                tokio::time::sleep(backoff.failed(&self.address, &error)).await;
            }
        }
    }

    /// What a lapgate relay has not settled will be sent again.
    fn note_end(&self, error: Option<&RelayError>) {
        let mut queue = self.uplink.queue();
        if !self.is_lapgate {
            let sent = queue.next;
            queue.forget_before(sent);
        }
        (queue.next, queue.is_connected) = (queue.first, false);
        queue.courier.start_over();
        queue.refusal = if let Some(RelayError::Refused(reason)) = error { Some(reason.clone()) } else { None };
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
        for (name, data) in standing.events() {
            connection.emit(name, Some(data)).await?;
        }
        let (opened, mut next, mut left_at) = (Instant::now(), first, None);
        self.uplink.queue().is_connected = true;
        self.uplink.queue().refusal = None;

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
                serde_json::from_str(data).into_iter().for_each(|receipt| self.uplink.queue().courier.take(receipt))
            }
            name => (self.hear)(name, event.data),
        }
        Ok(())
    }
}
