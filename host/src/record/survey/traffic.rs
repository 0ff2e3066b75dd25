//! Where stored laps went, for a gate whose place a person has chosen.

use std::ops::Range;

use lapgate_core::{Instant, Vector};

use super::gates::Laps;
use super::path::Path;
use crate::Result;
use crate::model::row::PlaceColumns;
use crate::model::{Gate, Place, Reading};
use crate::store::Lap;

#[derive(Default)]
pub struct Traffic {
    path: Path,
    laps: Vec<Range<usize>>,
}

impl Traffic {
    /// Adds driving that may have left the track, as for the pits.
    pub fn add(&mut self, lap: &Lap) -> Result<()> {
        let mut rows = lap.rows()?;
        let places = PlaceColumns::among(rows.channels());
        let origin: Instant = lap.metadata.origin();
        rows.each(|row| {
            let reading = Reading::new(origin + row.fixed.total_time, &[]);
            self.path.add(&Reading { place: places.place(&row.values), ..reading }, 0);
            Ok(())
        })
    }

    /// Adds a lap that every gate should take.
    pub fn add_whole(&mut self, lap: &Lap) -> Result<()> {
        let first = self.path.points.len();
        self.add(lap)?;
        if self.path.points.len() > first {
            self.laps.push(first..self.path.points.len());
        }
        Ok(())
    }

    /// A gate at a place that the laps reach after this share of their way.
    pub fn gate(&self, place: Place, direction: Vector, share: f32) -> Option<Gate> {
        let path = self.path.around(place);
        Some(Laps { path: &path, laps: &self.laps }.site(Vector::ZERO, direction, share)?.gate)
    }
}
