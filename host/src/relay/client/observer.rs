//! Records every driver of a relay from outside, as an observer.

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;
use tokio::time::{Interval, MissedTickBehavior, sleep};

use super::connection::{Backoff, Connection};
use crate::error::{Locate, Location, RelayError, Result};
use crate::record::Options;
use crate::relay::packet::{Body, Packet};
use crate::relay::timing::{GAME_GRACE, Seats, Timekeeper};
use crate::relay::wire::{self, Event, FromUser, Greeting};
use crate::relay::{Address, TICK, runtime, stopped, update};
use crate::store::Lap;

/// Runs stay open this long while the relay is away.
const OUTAGE_GRACE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct Guess {
    inferred: bool,
}

struct Observer {
    seats: Seats,
    /// Each user's seat, and whether the user has a name.
    users: HashMap<String, (String, bool)>,
}

/// Records each driver into a folder of their own until the options' stop, and gives the laps.
pub fn record(address: &Address, options: Options) -> Result<Vec<Lap>> {
    options.sampling.select(&update::channels())?;
    let stop = options.context.stop.clone();
    let mut observer = Observer::new(options);
    let outcome = runtime()?.block_on(async {
        tokio::select! { refused = observer.watch(address) => refused, () = stopped(&stop) => Ok(()) }
    });
    let laps = observer.seats.close();
    outcome.map(|()| laps)
}

/// Does as [`record`] with the text frames that a relay has sent, and needs no socket.
pub fn record_frames<'a>(frames: impl IntoIterator<Item = &'a str>, options: Options) -> Vec<Lap> {
    let mut observer = Observer::new(options);
    for frame in frames {
        if let Packet::Message(wire::CONTROLLERS, Body::Event(json, _)) = Packet::parse(frame)
            && let Ok(event) = serde_json::from_str(json)
        {
            observer.take(&event);
        }
    }
    observer.seats.close()
}

impl Observer {
    fn new(options: Options) -> Self {
        Self { seats: Seats::new(Timekeeper::start(options)), users: HashMap::new() }
    }

    /// Ends only when the relay refuses.
    async fn watch(&mut self, address: &Address) -> Result<()> {
        let mut backoff = Backoff::default();
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let Err(error) = self.listen(address, &mut backoff, &mut ticks).await;
            if matches!(error, RelayError::Refused(_)) {
                return Err(error).at(|| Location::Source(address.to_string()));
            }
            self.users.drain().for_each(|(_, (seat, _))| self.seats.leave(&seat, OUTAGE_GRACE));
            self.seats.tick();
            sleep(backoff.failed(address, &error)).await;
        }
    }

    async fn listen(
        &mut self,
        address: &Address,
        backoff: &mut Backoff,
        ticks: &mut Interval,
    ) -> Result<std::convert::Infallible, RelayError> {
        let mut connection = Connection::open(address, wire::CONTROLLERS, Greeting::default()).await?;
        backoff.connected(address);
        loop {
            tokio::select! {
                _ = ticks.tick() => self.seats.tick(),
                received = connection.receive() => {
                    received?;
                    if let Some(event) = connection.event().await? {
                        self.take(&event);
                    }
                }
            }
        }
    }

    fn take(&mut self, event: &Event<'_>) {
        let Some(FromUser { user, name, data }) = event.data.and_then(|data| serde_json::from_str(data.get()).ok())
        else {
            return;
        };
        if event.name == wire::USER_LEFT {
            // A named driver's uplink may yet deliver the rest of the run.
            if let Some((seat, is_named)) = self.users.remove(&*user) {
                self.seats.leave(&seat, if is_named { OUTAGE_GRACE } else { GAME_GRACE });
            }
            return;
        }
        // The original server does not tell a late observer who is there.
        if !self.users.contains_key(&*user) {
            self.users.insert(user.to_string(), (self.seats.join(name.as_deref()), name.is_some()));
        }
        // What the relay has inferred is inferred here too, from the same updates.
        let is_guess = event.name != wire::UPDATE
            && data.is_some_and(|data| serde_json::from_str(data.get()).is_ok_and(|guess: Guess| guess.inferred));
        if let Some(seat) = self.seats.get(&self.users[&*user].0).filter(|_| !is_guess)
            && seat.event(&Event { name: event.name.clone(), data }).is_err()
        {
            log::debug!("a malformed {} from {}", event.name, seat.name);
        }
    }
}
