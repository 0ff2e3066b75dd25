//! Reads a lap forwards, and gives its channels at any time between its rows. All resampling goes through here.

use lapgate_core::Duration;

use super::{Lap, Rows};
use crate::Result;
use crate::model::{Channel, Interpolation, Row};

/// Stands between two rows. Before the first row both are that one, and after the last they are the last two.
pub struct Playhead {
    rows: Rows,
    ways: Vec<Interpolation>,
    previous: Row,
    next: Row,
    spare: Row,
    is_at_end: bool,
}

impl Playhead {
    pub fn open(lap: &Lap) -> Result<Self> {
        let mut rows = lap.rows()?;
        let ways: Vec<_> = rows.channels().iter().map(Channel::interpolation).collect();
        let mut first = Row { values: vec![f64::NAN; ways.len()], ..Row::default() };
        let is_at_end = !rows.next_into(&mut first)?;
        Ok(Self { rows, ways, previous: first.clone(), next: first, spare: Row::default(), is_at_end })
    }

    pub fn channels(&self) -> &[Channel] {
        self.rows.channels()
    }

    pub fn previous(&self) -> &Row {
        &self.previous
    }

    pub fn next(&self) -> &Row {
        &self.next
    }

    /// Whether there is a next row, and it comes before a time.
    pub fn is_before(&self, time: Duration) -> bool {
        !self.is_at_end && self.next.fixed.time < time
    }

    pub fn advance(&mut self) -> Result<()> {
        self.is_at_end = !self.rows.next_into(&mut self.spare)?;
        if !self.is_at_end {
            std::mem::swap(&mut self.previous, &mut self.next);
            std::mem::swap(&mut self.next, &mut self.spare);
        }
        Ok(())
    }

    /// Goes on to the two rows around a time, and gives how far it lies from the first to the second.
    /// That is over 1 beyond the last row.
    pub fn seek(&mut self, time: Duration) -> Result<f64> {
        while self.is_before(time) {
            self.advance()?;
        }
        let span = (self.next.fixed.time - self.previous.fixed.time).secs_f64();
        Ok(if span > 0.0 { ((time - self.previous.fixed.time).secs_f64() / span).max(0.0) } else { 0.0 })
    }

    /// The channels at a share of the way between the two rows.
    pub fn values(&self, share: f64) -> impl Iterator<Item = f64> {
        let pairs = self.previous.values.iter().zip(&self.next.values);
        self.ways.iter().zip(pairs).map(move |(way, (&from, &to))| way.between(from, to, share))
    }

    /// DISTANCE there, in metres.
    pub fn distance(&self, share: f64) -> f64 {
        let [from, to] = [&self.previous, &self.next].map(|row| crate::model::row::metres(row.fixed.distance));
        from + (to - from) * share
    }
}
