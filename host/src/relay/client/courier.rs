//! Carries saved laps to a relay, one part at a time, until it has confirmed each.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::ledger::Ledger;
use crate::relay::parcel::{Fate, Outgoing, Part, Receipt};
use crate::store::Lap;
use crate::text;

/// A relay that cannot take a lap now is asked again after this long.
const RETRY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Courier {
    laps: VecDeque<Lap>,
    /// The first of them, as far as it has been sent.
    outgoing: Option<Outgoing>,
    /// Counts the parts that were sent, from anywhere, so that another uplink's receipt confirms nothing.
    serial: u64,
    state: State,
    /// Without one, the laps are remembered only here.
    pub ledger: Option<Ledger>,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Ready,
    AwaitingReceipt {
        is_last: bool,
    },
    Resting(Instant),
}

impl Courier {
    /// Begins with what the ledger has from before.
    pub fn new(mut ledger: Option<Ledger>) -> Self {
        let laps = ledger.iter_mut().flat_map(Ledger::arrears).collect();
        Self { laps, ledger, serial: fastrand::u32(..).into(), ..Self::default() }
    }

    pub fn add(&mut self, lap: Lap) {
        if let Some(ledger) = &mut self.ledger {
            ledger.owe(lap.id());
        }
        self.laps.push_back(lap);
    }

    /// Takes on the laps of the driver's earlier links.
    pub fn admit(&mut self, driver: &str) {
        self.laps.extend(self.ledger.iter_mut().flat_map(|ledger| ledger.admit(driver)));
    }

    /// Says what is left for the next time.
    pub fn close(&mut self) {
        let Some(ledger) = &mut self.ledger else { return };
        ledger.close();
        if !self.laps.is_empty() {
            let runs = text::counted(self.laps.len() as u64, "run");
            log::warn!(
                "the league has not confirmed {runs}. Start again with this folder and its link to send what is owed"
            );
        }
    }

    /// How many laps are not confirmed.
    pub fn backlog(&self) -> usize {
        self.laps.len()
    }

    /// Grows as parts go out.
    pub fn progress(&self) -> u64 {
        self.serial
    }

    /// For a server that takes no laps.
    pub fn clear(&mut self) {
        while !self.laps.is_empty() {
            self.settle_first();
        }
    }

    /// The lap that was under way begins again.
    pub fn start_over(&mut self) {
        self.outgoing = None;
        self.state = State::Ready;
    }

    /// The part that is due now.
    pub fn next_part(&mut self) -> Option<Part> {
        match self.state {
            State::AwaitingReceipt { .. } => return None,
            State::Resting(until) if Instant::now() < until => return None,
            State::Resting(_) | State::Ready => {}
        }
        while let Some(lap) = self.laps.front() {
            let outgoing = self.outgoing.take().map_or_else(|| Outgoing::open(lap), Ok);
            match outgoing.and_then(|outgoing| self.outgoing.insert(outgoing).next(self.serial + 1)) {
                Ok(part) => {
                    self.serial += 1;
                    self.state = State::AwaitingReceipt { is_last: part.last };
                    return Some(part);
                }
                // It stays in the ledger, since its file may be back the next time.
                Err(error) => {
                    self.warn_of_first(&error.to_string());
                    self.laps.pop_front();
                    self.start_over();
                }
            }
        }
        None
    }

    pub fn take(&mut self, receipt: Receipt) {
        let State::AwaitingReceipt { is_last } = self.state else { return };
        match receipt.fate {
            _ if receipt.serial != self.serial => {}
            Fate::Taken if is_last => self.settle_first(),
            Fate::Taken => self.state = State::Ready,
            Fate::Later => {
                self.start_over();
                self.state = State::Resting(Instant::now() + RETRY);
            }
            Fate::Refused(reason) => {
                self.warn_of_first(&text::sentence(&reason));
                self.settle_first();
            }
        }
    }

    fn warn_of_first(&self, reason: &str) {
        if let Some(lap) = self.laps.front() {
            log::warn!("{} does not reach the relay: {reason}", lap.path.display());
        }
    }

    fn settle_first(&mut self) {
        if let Some((lap, ledger)) = self.laps.pop_front().zip(self.ledger.as_mut()) {
            ledger.settle(lap.id());
        }
        self.start_over();
    }
}
