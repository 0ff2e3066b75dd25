//! A driver's connection to a relay, which holds its events through an outage and never makes its caller wait.
//!
//! Events are numbered. A lapgate relay says up to which number they are settled, and skips those that it has when
//! they come again. Any other server says nothing, and then an event is forgotten once it is sent.

mod carrier;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use tokio::sync::Notify;

use self::carrier::Carrier;
use super::courier::Courier;
use super::ledger::Ledger;
use crate::error::RelayError;
use crate::lock;
use crate::relay::wire::{self, Standing};
use crate::relay::{Address, runtime};
use crate::store::Lap;

type Result<T> = std::result::Result<T, RelayError>;

/// Ten minutes of the mod's updates are about 30 MB. Beyond this, the oldest events go.
const MOST_BYTES: usize = 64 << 20;
/// What an event costs beside its data.
const OVERHEAD: usize = 48;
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
    /// The folder that those laps lie in or below. It keeps note of the unconfirmed ones, for the next uplink to send.
    pub folder: Option<PathBuf>,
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
    /// What the driver was told of that. It stands until the relay lets them in.
    trouble: Option<String>,
    is_finished: bool,
}

impl Queue {
    fn forget_before(&mut self, number: i64) {
        while self.first < number
            && let Some((name, data)) = self.events.pop_front()
        {
            self.standing.note(name, data.as_deref());
            self.first += 1;
            self.bytes -= size(data.as_deref());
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
    OVERHEAD + data.map_or(0, |data| data.get().len())
}

impl Uplink {
    /// It connects when there is something to send. `hear` gets the relay's events by name and data.
    pub fn start(
        address: Address,
        options: UplinkOptions,
        hear: impl Fn(&str, Option<&RawValue>) + Send + 'static,
    ) -> Self {
        let uplink = Self(Arc::default());
        let ledger = options.folder.as_ref().map(|folder| Ledger::new(folder, &address, options.name.as_deref()));
        let may_owe = ledger.as_ref().is_some_and(Ledger::has_other_debts);
        uplink.queue().courier = Courier::new(ledger);
        // What is owed does not wait for the driver to set off.
        if may_owe || !uplink.queue().is_empty() {
            uplink.leave();
        }
        let mut carrier = Carrier::new(uplink.clone(), address, options, Box::new(hear));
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

    /// Notes that a live recording's laps are for this relay, even those that a crash leaves to be recovered.
    pub fn expect_laps_of(&self, recording: &str) {
        if let Some(ledger) = &mut self.queue().courier.ledger {
            ledger.note_recording(recording);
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

    /// The same as the driver should read it, with what they can do.
    pub fn trouble(&self) -> Option<String> {
        self.queue().trouble.clone()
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
        queue.courier.close();
        self.0.has_news.notify_one();
        queue.is_empty()
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        lock(&self.0.queue)
    }
}
