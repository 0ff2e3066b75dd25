//! Driving outside any lap. It stays open until a lap follows, since a false start joins it.

use std::io;
use std::path::Path;

use lapgate_core::csv::{Fixed, Marker};

use super::{Draft, Metadata};
use crate::model::Channel;
use crate::model::row::{Formatter, distance_parts};

#[derive(Default)]
pub struct Outlap(Option<(Draft, Metadata)>);

impl Outlap {
    pub fn metadata(&self) -> Option<&Metadata> {
        self.0.as_ref().map(|(_, metadata)| metadata)
    }

    pub fn draft(&mut self) -> Option<&mut Draft> {
        self.0.as_mut().map(|(draft, _)| draft)
    }

    pub fn metadata_mut(&mut self) -> Option<&mut Metadata> {
        self.0.as_mut().map(|(_, metadata)| metadata)
    }

    pub fn close(&mut self) -> Option<(Draft, Metadata)> {
        self.0.take()
    }

    /// Adds a part. The rows of a false start lose their lap's number and clock.
    pub fn join(&mut self, mut draft: Draft, part: Metadata, directory: &Path, channels: &[Channel]) -> io::Result<()> {
        if self.0.is_none() && draft.span().is_none_or(|(first, _)| first.lap == 0) {
            let noted = draft.note(&part);
            self.0 = Some((draft, part));
            return noted;
        }
        let (outlap, whole) = match &mut self.0 {
            Some(open) => open,
            none => {
                let empty = Metadata { lap_time: 0.0, distance: 0.0, count: 0, ..part.clone() };
                none.insert((Draft::create(directory, channels)?.live_if(draft.is_live()), empty))
            }
        };
        let time = whole.duration();
        let distance = distance_parts(whole.distance);
        let mut formatter = Formatter::new(channels);
        draft.each_row(channels.len(), |row| {
            let fixed = Fixed {
                time: time + row.fixed.time,
                distance: distance.saturating_add(row.fixed.distance),
                lap: 0,
                sector: 0,
                marker: Marker::NONE,
                ..row.fixed
            };
            outlap.push(&fixed, formatter.line(&fixed, &row.values))
        })?;
        *whole = Metadata {
            lap_time: (time + part.duration()).secs_f64(),
            distance: whole.distance + part.distance,
            count: whole.count + part.count,
            ..part
        };
        outlap.flush().and(outlap.note(whole))?;
        outlap.secure()?;
        draft.discard();
        Ok(())
    }
}
