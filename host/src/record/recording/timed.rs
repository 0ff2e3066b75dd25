//! Laps that a logger has timed already. They are copied, or played again where they must meet other gates.

use lapgate_core::Instant;
use lapgate_core::logger::OWN_LINE;

use super::{Recording, State};
use crate::Result;
use crate::model::row::PlaceColumns;
use crate::model::{EARLIEST_DATE, Subject, Timed, TimedOutput};
use crate::record::Sampling;
use crate::record::copying::Copying;
use crate::record::sampling::Thinner;
use crate::record::survey::Stretch;
use crate::record::writer::Writer;
use crate::source::Description;
use crate::source::format::lap_rows::Player;

impl TimedOutput for Recording {
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()> {
        match (timed, &mut self.state) {
            (Timed::Begin(subject), _) => self.begin_timed(subject),
            (timed, State::Copying(copying)) => copying.take(timed),
            (Timed::Row(line), _) => {
                let Some(mut player) = self.player.take() else { return Ok(()) };
                let played = player.row(&line.fixed, line.values, self);
                self.player = Some(player);
                played
            }
            (Timed::Running(lap) | Timed::Ended(lap), _) => {
                let origin = self.player.as_mut().map_or(lap.recording, |player| player.began(lap.recording));
                if lap.recording > EARLIEST_DATE {
                    self.set_epoch(origin - Instant::default());
                }
                Ok(())
            }
        }
    }
}

impl Recording {
    fn begin_timed(&mut self, subject: &Subject) -> Result<()> {
        let is_on_globe = PlaceColumns::among(&subject.channels).globe.is_some();
        let is_open = is_on_globe && matches!(self.state, State::Surveying(_) | State::Timing(_));
        let goes_on = is_open && self.player.as_mut().is_some_and(|player| player.goes_on_with(&subject.channels));
        let is_own_line = subject.track.gates.len() == 1 && subject.track.name.starts_with(OWN_LINE);
        let is_untimed = is_on_globe && subject.track.gates.is_empty();
        match self.state {
            _ if goes_on && self.options.track.is_some() => Ok(()),
            // The driving in which a logger found its line is timed on that line too.
            State::Surveying(_) if goes_on && is_own_line => {
                self.replay(vec![Stretch { first: 0, track: subject.track.clone() }])
            }
            _ => self.end().and(self.begin_subject(subject, self.options.track.is_some() || is_untimed)),
        }
    }

    fn begin_subject(&mut self, subject: &Subject, is_played: bool) -> Result<()> {
        if is_played {
            self.player = Some(Player::new(&subject.channels));
            let track_name = subject.track.name.clone();
            return self.begin(Description {
                channels: subject.channels.clone(),
                track_name,
                ..Description::default()
            });
        }
        self.player = None;
        self.epoch = None;
        self.is_stored = false;
        let sampling = &self.options.sampling;
        let thinner =
            (*sampling != Sampling::default()).then(|| Thinner::new(&subject.channels, sampling)).transpose()?;
        let channels = thinner.as_ref().map_or(subject.channels.as_slice(), Thinner::channels).to_vec();
        let folder = self.folder(Subject { channels, ..subject.clone() })?;
        let writer = Writer::new(folder, self.options.listener.clone());
        self.state = State::Copying(Box::new(Copying::new(writer, thinner)));
        Ok(())
    }
}
