//! A source's items on a track that is known.

use lapgate_core::{Kind, Signal};

use super::Session;
use super::approach::Approach;
use super::edge::Edge;
use crate::Result;
use crate::model::{Reading, Track};
use crate::source::{Description, Hint, Item};
use crate::store::Lap;

/// A car that is further from the start than these metres, beyond the track's length, has gone elsewhere.
const ELSEWHERE: f64 = 3000.0;

pub struct Timing {
    pub session: Session,
    /// Whether the track is the source's own, to which its signals apply.
    takes_signals: bool,
    /// Whether the first reading starts a lap, there being no line to start one.
    starts_at_once: bool,
    approach: Approach,
    last_edge: Option<Edge>,
    /// Whether the log was cut since the last position.
    is_cut: bool,
    /// Where the track was the survey's choice, the source, for which it may choose again.
    pub surveyed: Option<Description>,
}

impl Timing {
    pub fn new(session: Session, takes_signals: bool, starts_at_once: bool) -> Self {
        let approach = Approach::default();
        Self { session, takes_signals, starts_at_once, approach, last_edge: None, is_cut: false, surveyed: None }
    }

    #[inline]
    pub fn take(&mut self, item: Item<'_>) -> Result<()> {
        match item {
            Item::Reading(reading) => self.record(reading),
            // A car that is put back has given up its lap, whatever gates time it.
            Item::Signal(time, Signal::Restart) => self.session.signal(time, Signal::Restart),
            Item::Signal(time, signal) if self.takes_signals => self.session.signal(time, signal),
            Item::Hint(Hint::Ending(ending)) if self.takes_signals => {
                self.session.folder().set_ending(ending);
                Ok(())
            }
            Item::Hint(Hint::Cut) => self.cut(),
            _ => Ok(()),
        }
    }

    pub fn track(&mut self) -> &Track {
        &self.session.folder().subject().track
    }

    /// Whether the car has gone away from a track that the survey chose.
    #[inline]
    pub fn has_left(&mut self) -> bool {
        if self.surveyed.is_none() {
            return false;
        }
        let reach = (ELSEWHERE + self.track().length.unwrap_or(f64::INFINITY)) as f32;
        self.session.timer().last_fix().is_some_and(|fix| fix.position.length_squared() > reach * reach)
    }

    fn cut(&mut self) -> Result<()> {
        self.is_cut = true;
        let Some(edge) = self.last_edge.take() else { return Ok(()) };
        if let (Kind::Circuit, Some(time)) = (self.track().kind, edge.finish(self.track())) {
            self.session.signal(time, Signal::Finish)?;
        }
        self.starts_at_once = self.track().gates.is_empty();
        self.session.end_outing()
    }

    #[inline]
    pub fn record(&mut self, reading: &Reading<'_>) -> Result<()> {
        if std::mem::take(&mut self.starts_at_once) {
            self.session.signal(reading.time, Signal::Start)?;
        }
        if let Some(edge) = Edge::of(reading) {
            self.last_edge = Some(edge);
            if std::mem::take(&mut self.is_cut)
                && let Some(time) = edge.start(self.track())
            {
                self.session.signal(time, Signal::Start)?;
            }
        }
        self.session.record(reading)?;
        let timer = self.session.timer();
        if let (None, Some(fix)) = (timer.bests().lap(), timer.last_fix()) {
            self.approach.watch(fix.position);
        }
        Ok(())
    }

    pub fn close(mut self, quiet: bool) -> Result<Vec<Lap>> {
        let track = self.track().clone();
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
