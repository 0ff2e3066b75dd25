//! Whether an ideal lap is still true to the laps that it was joined from.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::SAME_TIME;
use crate::model::{LapId, SessionId};
use crate::store::{Lap, Metadata};

/// Some laps, among which ideal laps may have their origins. Each way to find them is made when it is first needed.
pub struct Origins<'a> {
    laps: &'a [Lap],
    by_id: OnceCell<HashMap<LapId, &'a Lap>>,
    by_name: OnceCell<HashMap<&'a str, &'a Lap>>,
    /// The folders that each session's driven laps lie in.
    places: OnceCell<HashSet<(SessionId, &'a Path)>>,
}

impl<'a> Origins<'a> {
    pub fn among(laps: &'a [Lap]) -> Self {
        Self { laps, by_id: OnceCell::new(), by_name: OnceCell::new(), places: OnceCell::new() }
    }

    /// Whether a lap is an ideal one with a sector that its origin no longer has: ruled on, timed again or deleted.
    pub fn have_overtaken(&self, ideal: &Lap) -> bool {
        (0..ideal.metadata.ideal_sector_origin.len()).any(|sector| self.has_lost(ideal, sector))
    }

    fn has_lost(&self, ideal: &Lap, sector: usize) -> bool {
        let Metadata { ideal_sector_lap: ids, ideal_sector_origin: names, ideal_sessions: sessions, .. } =
            &ideal.metadata;
        let origin = ids.get(sector).map_or_else(|| self.named(&names[sector]), |&id| self.with_id(id));
        match origin {
            Some(origin) if origin.metadata.gates == ideal.metadata.gates => {
                let times = origin.result.sector(sector).zip(ideal.result.sector(sector));
                times.is_none_or(|(now, then)| (now - then).micros().abs() >= SAME_TIME.micros())
            }
            Some(origin) => !origin.rulings.is_empty() && !origin.result.is_valid(),
            None => {
                let is_gone = !ids.is_empty() && !ideal.directory().join(&names[sector]).exists();
                is_gone && sessions.iter().all(|&session| self.has_session_in(session, ideal.directory()))
            }
        }
    }

    fn with_id(&self, id: LapId) -> Option<&'a Lap> {
        self.by_id.get_or_init(|| self.laps.iter().map(|lap| (lap.id(), lap)).collect()).get(&id).copied()
    }

    fn named(&self, name: &str) -> Option<&'a Lap> {
        self.by_name.get_or_init(|| self.laps.iter().map(|lap| (lap.name(), lap)).collect()).get(name).copied()
    }

    fn has_session_in(&self, session: SessionId, directory: &Path) -> bool {
        let driven = self.laps.iter().filter(|lap| !lap.result.is_ideal());
        let places = self.places.get_or_init(|| driven.map(|lap| (lap.metadata.session, lap.directory())).collect());
        places.contains(&(session, directory))
    }
}
