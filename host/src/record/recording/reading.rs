//! Reads each kind of feed into a recording: a log, a live source or lap files.

use super::{Recording, State};
use crate::error::{LapsError, Result};
use crate::model::row::PlaceColumns;
use crate::record::sequel::Sequel;
use crate::record::{Feed, laps};
use crate::source::{Context, Source};
use crate::store::{Lap, Scratch};

impl Recording {
    /// Records a feed to its end. After an error, the laps before it are kept.
    pub fn read(&mut self, feed: &Feed) -> Result<()> {
        self.read_next(feed).and(self.end())
    }

    /// The same, but a file's recording stays open for the next feed, which may be the rest of its session.
    pub fn read_next(&mut self, feed: &Feed) -> Result<()> {
        let context = self.options.context.clone();
        if let Feed::Source(file @ Source::File(path)) = feed
            && !file.is_live()
        {
            self.file = Some(path.clone());
            let outcome = self.read_file(file, &context);
            self.file = None;
            return outcome;
        }
        let ended = self.end();
        let outcome = match feed {
            Feed::Source(source) => self.read_live(source, &context),
            Feed::Laps(laps) => self.read_laps(laps),
        };
        outcome.and(self.end()).and(ended)
    }

    fn read_live(&mut self, source: &Source, context: &Context) -> Result<()> {
        self.is_live = true;
        let earlier_laps = self.laps.len();
        source.read(context, self)?;
        self.end()?;
        if source.is_endless() && self.laps.len() == earlier_laps && !self.options.quiet {
            log::warn!("nothing was recorded from {source}");
        }
        Ok(())
    }

    fn read_file(&mut self, file: &Source, context: &Context) -> Result<()> {
        self.is_live = false;
        let tail = std::mem::take(&mut self.tail);
        let mut sequel = Sequel::new(self, tail);
        let outcome = file.read(context, &mut sequel).and(sequel.close());
        let Sequel { tail, earlier_failure, .. } = sequel;
        self.tail = tail;
        if outcome.is_err() {
            // A log that is refused at its second row has no drive in it to keep.
            if matches!(&self.state, State::Surveying(surveying) if surveying.survey.is_bare()) {
                self.state = State::Idle;
            }
            return outcome.and(self.end());
        }
        earlier_failure.map_or(Ok(()), Err)
    }

    fn read_laps(&mut self, laps: &[Lap]) -> Result<()> {
        self.is_live = false;
        let runs = laps::unbroken_runs(laps);
        if runs.is_empty() {
            return Err(LapsError::NoneDriven.into());
        }
        let scratch = Scratch::new()?;
        let mut timed = Vec::new();
        for (number, run) in runs.into_iter().enumerate() {
            match &self.options.track {
                _ if self.options.context.stop.is_requested() => break,
                Some(track) => timed.extend(laps::time_again(&run, track, &scratch.path().join(number.to_string()))?),
                None if was_never_timed(&run)? => laps::replay(&run, None, self)?,
                None => timed.extend(run),
            }
        }
        self.end()?;
        self.laps.extend(laps::copy(&timed, &self.options)?);
        Ok(())
    }
}

/// Whether a run has positions but met no gates, as when its recorder was killed before it had found the circuit.
fn was_never_timed(run: &[Lap]) -> Result<bool> {
    let is_untimed =
        |lap: &Lap| lap.metadata.has_steady_clock() && lap.metadata.gates.is_empty() && !lap.metadata.completed;
    Ok(run.iter().all(is_untimed) && PlaceColumns::among(run[0].rows()?.channels()).exist())
}
