//! A lap as it enters a comparison: on the first lap's gates and, if it is an ideal lap, without drift.

use std::collections::HashSet;
use std::path::Path;

use super::course::Course;
use super::gain::{contenders, has_drift};
use super::home::Home;
use super::mended::Mended;
use super::pair::{has_same_gates, starts_near};
use crate::analysis::Winners;
use crate::analysis::gather::{counterpart, run_with, window};
use crate::error::{Locate, Location, Result};
use crate::model::place::Map;
use crate::store::Lap;

/// The seam of an ideal lap that cannot be mended may hide a drift of these metres.
const SEAM_DOUBT: f64 = 5.0;

pub struct Entrant {
    pub timed: Lap,
    /// How it differs from the lap that was named.
    pub note: Option<String>,
    /// Metres by which its place is in doubt, beyond what its course shows.
    pub doubt: f64,
}

impl Entrant {
    /// The laps that an ideal lap was made of are sought at `home`. Any new files go below `scratch`.
    pub fn of(
        named: &Lap,
        first: Option<&Lap>,
        map: &mut Option<Map>,
        home: &Home<'_>,
        scratch: &Path,
    ) -> Result<(Self, Course)> {
        let mut entrant = Self { timed: named.clone(), note: None, doubt: 0.0 };
        let has_seams = named.metadata.ideal_sector_origin.array_windows().any(|[a, b]| a != b);
        if named.metadata.ideal && has_drift(named) {
            if let Some((timed, course)) = mended(named, map, home, scratch)? {
                let [now, measured] = [&timed, named].map(|lap| lap.result.time);
                let note =
                    format!("The ideal lap takes {now} without GPS drift. Its measured sectors add up to {measured}.");
                return Ok((Self { timed, note: Some(note), doubt: 0.0 }, course));
            }
            if has_seams {
                entrant.note = Some("The ideal lap is as it was measured, so some of its gain is GPS drift.".into());
                entrant.doubt = SEAM_DOUBT;
            }
        } else if let Some(first) = first
            && let Some(timed) = on_gates_of(first, named, home, scratch)?
        {
            entrant.timed = timed;
            let own = named.result.time;
            entrant.note = Some(format!("It is timed again on the first lap's gates. On its own it took {own}."));
        }
        let course = Course::of(&entrant.timed, map).at(|| Location::File(named.path.clone()))?;
        Ok((entrant, course))
    }
}

fn mended(ideal: &Lap, map: &mut Option<Map>, home: &Home<'_>, scratch: &Path) -> Result<Option<(Lap, Course)>> {
    let sessions: HashSet<_> = ideal.metadata.ideal_sessions.iter().collect();
    let is_part = |lap: &Lap| {
        sessions.contains(&lap.metadata.session) && !lap.metadata.ideal && lap.metadata.gates == ideal.metadata.gates
    };
    let parts = home.laps(&home.folders, is_part)?;
    let laps: Vec<_> = parts.iter().collect();
    let has_origins = ideal.metadata.ideal_sector_lap.iter().all(|&id| laps.iter().any(|lap| lap.id() == id));
    let contenders = contenders(&laps, ideal.result.sectors.len());
    let best = if has_origins { Winners::among(laps.iter().copied()).lap } else { None };
    let Some(mended) = best.and_then(|best| Mended::of(best, &contenders)) else { return Ok(None) };
    let Some(course) = mended.course(map) else { return Ok(None) };
    Ok(Some((mended.write(&tempfile::tempdir_in(scratch)?.keep())?, course)))
}

/// A lap as the first lap's gates time it, with the help of its neighbours' rows, if they are others and can.
fn on_gates_of(first: &Lap, lap: &Lap, home: &Home<'_>, scratch: &Path) -> Result<Option<Lap>> {
    if !first.metadata.is_gated() || !lap.metadata.has_steady_clock() || has_same_gates(first, lap) {
        return Ok(None);
    }
    let session = home.laps(&[lap.directory()], |other| other.metadata.session == lap.metadata.session)?;
    let Some((run, index)) = run_with(lap, &session) else { return Ok(None) };
    let timed = counterpart(lap, window(&run, index, |_| true), &first.metadata.track(), scratch)?;
    Ok(timed.filter(|new| new.metadata.completed || !starts_near(first, lap)))
}
