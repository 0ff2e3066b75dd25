//! The channels of several laps as one table's columns.

use std::collections::HashMap;

use crate::error::{LapsError, Result};
use crate::model::{Channel, channel};
use crate::store::Lap;

/// Every channel that any of the laps has. One name with two units is two channels.
pub struct Columns {
    pub channels: Vec<Channel>,
    /// For each lap, where each of its own channels is among them.
    pub places: Vec<Vec<usize>>,
}

impl Columns {
    pub fn of(laps: &[Lap]) -> Result<Self> {
        if laps.is_empty() {
            return Err(LapsError::NoneToExport.into());
        }
        let mut known = HashMap::new();
        let mut channels = Vec::new();
        let mut places = Vec::new();
        for lap in laps {
            let place = |channel: &Channel| {
                *known.entry((channel.name().to_owned(), channel.unit().to_owned())).or_insert_with(|| {
                    channels.push(channel.clone());
                    channels.len() - 1
                })
            };
            places.push(lap.rows()?.channels().iter().map(place).collect());
        }
        channel::make_unique(&mut channels)?;
        Ok(Self { channels, places })
    }
}
