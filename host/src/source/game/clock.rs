//! A game's stage clock, which starts from zero for each run and jumps for a penalty, as one steady clock and signals.

use lapgate_core::{Duration, Instant, Signal};

use crate::Result;
use crate::source::{Item, Output};

/// Nothing is recorded between runs, so they stand this far apart on the recording's clock.
const BETWEEN_RUNS: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub struct StageClock {
    /// When the running stage's clock read zero, had it no penalties.
    zero: Option<Instant>,
    latest: Instant,
}

impl StageClock {
    pub fn is_running(&self) -> bool {
        self.zero.is_some()
    }

    pub fn start(&mut self, out: &mut dyn Output) -> Result<()> {
        self.latest += BETWEEN_RUNS;
        self.zero = Some(self.latest);
        out.take(Item::Signal(self.latest, Signal::Start))
    }

    /// The recording's time at a reading of the stage clock, in seconds.
    pub fn time(&mut self, clock: f64) -> Instant {
        let time = self.zero.unwrap_or(self.latest) + Duration::from_secs_f64(clock);
        self.latest = self.latest.max(time);
        time
    }

    /// The stage clock has jumped ahead by this many seconds.
    pub fn penalty(&mut self, seconds: f64, out: &mut dyn Output) -> Result<()> {
        let penalty = Duration::from_secs_f64(seconds);
        self.zero = self.zero.map(|zero| zero - penalty);
        out.take(Item::Signal(self.latest, Signal::Penalty(penalty)))
    }

    /// Ends the run, if there is one: finished in this time, or else given up.
    pub fn end(&mut self, final_time: Option<f64>, out: &mut dyn Output) -> Result<()> {
        let end = match final_time {
            _ if !self.is_running() => return Ok(()),
            Some(clock) => Item::Signal(self.time(clock), Signal::Finish),
            None => Item::Signal(self.latest, Signal::Restart),
        };
        self.zero = None;
        out.take(end)
    }
}
