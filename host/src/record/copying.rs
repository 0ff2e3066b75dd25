//! A logger's laps on their way into a folder, with the results that it gave them.

use super::sampling::Thinner;
use super::writer::Writer;
use crate::Result;
use crate::model::{Report, Timed, TimedOutput};

pub struct Copying {
    pub writer: Writer,
    /// Unless all rows and channels are wanted.
    thinner: Option<Thinner>,
    /// The running lap's rows that it has left out.
    left_out: u64,
}

impl Copying {
    pub fn new(writer: Writer, thinner: Option<Thinner>) -> Self {
        Self { writer, thinner, left_out: 0 }
    }

    pub fn take(&mut self, timed: Timed<'_>) -> Result<()> {
        let thinned = |lap: &Report| Report { rows: lap.rows.saturating_sub(self.left_out), ..lap.clone() };
        match (timed, &mut self.thinner) {
            (Timed::Row(line), Some(thinner)) => match thinner.row(&line.fixed, line.values) {
                Some(line) => self.writer.take_timed(Timed::Row(&line)),
                None => {
                    self.left_out += 1;
                    Ok(())
                }
            },
            // The second's rows that a checkpoint vouches for come all at once, and no more will for another second.
            (Timed::Running(lap), _) if self.writer.folder.is_live() => {
                self.writer.take_timed(Timed::Running(&thinned(lap))).and(self.writer.flush())
            }
            (Timed::Ended(lap), _) => {
                let lap = thinned(lap);
                self.left_out = 0;
                self.writer.take_timed(Timed::Ended(&lap))
            }
            _ => self.writer.take_timed(timed),
        }
    }
}
