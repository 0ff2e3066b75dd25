//! A source's items on a track that is known.

use lapgate_core::Signal;

use super::Session;
use super::approach::Approach;
use crate::Result;
use crate::model::Reading;
use crate::source::Item;
use crate::store::Lap;

pub struct Timing {
    pub session: Session,
    /// Whether the track is the source's own, to which its signals apply.
    pub takes_signals: bool,
    /// Whether the first reading starts a lap, there being no line to start one.
    pub starts_at_once: bool,
    pub approach: Approach,
}

impl Timing {
    #[inline]
    pub fn take(&mut self, item: Item<'_>) -> Result<()> {
        match item {
            Item::Reading(reading) => self.record(reading),
            Item::Signal(time, signal) if self.takes_signals => self.session.signal(time, signal),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn record(&mut self, reading: &Reading<'_>) -> Result<()> {
        if std::mem::take(&mut self.starts_at_once) {
            self.session.signal(reading.time, Signal::Start)?;
        }
        self.session.record(reading)?;
        let timer = self.session.timer();
        if let (None, Some(fix)) = (timer.bests().lap(), timer.last_fix()) {
            self.approach.watch(fix.position);
        }
        Ok(())
    }

    pub fn close(mut self, quiet: bool) -> Result<Vec<Lap>> {
        let track = self.session.folder().subject().track.clone();
        let laps = self.session.close()?;
        let has_finished = laps.iter().any(|lap| lap.metadata.completed);
        if let Some(start) = track.gates.first()
            && !(quiet || track.clocked || has_finished)
        {
            self.approach.explain(start, laps.iter().any(|lap| lap.result.is_attempt()));
        }
        Ok(laps)
    }
}
