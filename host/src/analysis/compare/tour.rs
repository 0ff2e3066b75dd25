//! A session's corners, and where they lie.

use serde::Serialize;

use super::habits::Habits;
use super::home::Home;
use super::pair::First;
use super::{sections, tenths};
use crate::Result;
use crate::analysis::Winners;
use crate::store::{Lap, TrackLaps};

/// A session's habits along its best lap.
#[derive(Debug, Serialize)]
pub struct Tour {
    #[serde(flatten)]
    habits: Habits,
    /// X and Z, where the lap has positions.
    line: Vec<[f64; 2]>,
    /// The points of the line at which each corner's section begins, bends and ends.
    stretches: Vec<[usize; 3]>,
}

impl Tour {
    /// `None` where the session has too few quick laps with rows.
    pub fn of(laps: &[Lap], track: &TrackLaps) -> Result<Option<Self>> {
        let Some(best) = Winners::among(laps).lap.filter(|best| best.path.exists()) else { return Ok(None) };
        let first = First::coarse(best)?;
        let home = Home::new([best.directory()], Some(std::slice::from_ref(track)));
        let sections = sections::of(&first, &sections::corners(&first, &home)?);
        let line = first.reference.positions.iter().map(|at| [at.x, at.z].map(|part| tenths(part.into())));
        let stretches = sections.iter().map(|part| [part.from, part.bend[0].midpoint(part.bend[1]), part.to]);
        let tour = |habits| Self { habits, line: line.collect(), stretches: stretches.collect() };
        Ok(Habits::of(&first, laps, &sections).map(tour))
    }
}
