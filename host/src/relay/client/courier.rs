//! Carries saved laps to a relay, one part at a time, until it has confirmed each.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::relay::parcel::{Fate, Outgoing, Part, Receipt};
use crate::store::Lap;

/// A relay that cannot take a lap now is asked again after this long.
const RETRY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Courier {
    laps: VecDeque<Lap>,
    /// The first of them, as far as it has been sent.
    outgoing: Option<Outgoing>,
    /// Counts the parts that were sent.
    serial: u64,
    state: State,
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
    pub fn add(&mut self, lap: Lap) {
        self.laps.push_back(lap);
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
        self.laps.clear();
        self.start_over();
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
                Err(error) => self.give_up(&error.to_string()),
            }
        }
        None
    }

    pub fn take(&mut self, receipt: Receipt) {
        let State::AwaitingReceipt { is_last } = self.state else { return };
        match receipt.fate {
            _ if receipt.serial != self.serial => {}
            Fate::Taken if is_last => {
                self.laps.pop_front();
                self.start_over();
            }
            Fate::Taken => self.state = State::Ready,
            Fate::Later => {
                self.start_over();
                self.state = State::Resting(Instant::now() + RETRY);
            }
            Fate::Refused(reason) => self.give_up(&crate::text::sentence(&reason)),
        }
    }

    fn give_up(&mut self, reason: &str) {
        if let Some(lap) = self.laps.pop_front() {
            log::warn!("{} does not reach the relay: {reason}", lap.path.display());
        }
        self.start_over();
    }
}
