//! Where laps gain and lose time against the first of them, and how sure that is.
//!
//! Each lap becomes a `course`. A rough `search` and then `align` find it at the first lap's stations, which makes a
//! `pair` and its `trace`. The track's corners cut the lap into `sections`, in which the `corners` are measured.

mod align;
mod compared;
mod corners;
mod course;
mod entrant;
mod gain;
mod habits;
mod home;
mod mended;
mod motion;
#[cfg(feature = "compare")]
mod page;
mod pair;
mod pedals;
mod search;
mod sections;
#[cfg(feature = "relay")]
mod tour;
mod trace;
mod words;

use std::path::Path;

use serde::Serialize;

use self::compared::Compared;
use self::corners::Corner;
use self::entrant::Entrant;
pub use self::gain::gain;
pub(crate) use self::gain::{Gains, has_drift};
use self::habits::Habits;
use self::home::Home;
#[cfg(feature = "relay")]
pub(crate) use self::page::offline_page;
use self::pair::{First, Pair, counts};
#[cfg(feature = "relay")]
pub(crate) use self::tour::Tour;
use self::trace::Trace;
use super::{Standings, Winners, ideal};
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::{self, Role};
use crate::store::{self, Lap, Scratch};

const MAX_LAPS: usize = 8;
/// With the gap's, this many charts fill a laptop's screen.
const CHARTS: usize = 3;
/// Positions that leave more metres than this in doubt are remarked on.
const POOR: f64 = 3.0;

/// Laps against the first of them.
#[derive(Debug, Serialize)]
pub struct Comparison {
    track: String,
    /// Metres along the first lap, at which everything else is given.
    distance: Vec<f64>,
    /// Its clock there.
    time: Vec<f64>,
    /// The index at which each sector after the first begins.
    splits: Vec<usize>,
    /// The channels that are shown at first.
    shown: Vec<String>,
    /// Those of the lateral and the longitudinal acceleration.
    gg: Option<[String; 2]>,
    derived: pedals::Derived,
    laps: Vec<Compared>,
    corners: Vec<Corner>,
    /// Where one session is looked at as a whole.
    session: Option<Habits>,
}

impl Comparison {
    /// Compares laps of one track with the first, on its gates.
    pub fn of(laps: &[Lap]) -> Result<Self> {
        let home = Home::new(laps.iter().map(Lap::directory), None);
        Ok(Self::with_corners(laps, &home)?.0)
    }

    /// The same for some of the standings' laps, on the gates that those show them on. No folder is read again.
    pub fn among(standings: &Standings, laps: &[Lap]) -> Result<Self> {
        let scratch = Scratch::new()?;
        let timed: Vec<_> = laps.iter().map(|lap| standings.with_rows(lap, scratch.path())).collect::<Result<_>>()?;
        let home = Home::new(laps.iter().map(Lap::directory), Some(standings.tracks()));
        Ok(Self::with_corners(&timed, &home)?.0)
    }

    fn with_corners(laps: &[Lap], home: &Home<'_>) -> Result<(Self, Vec<model::Corner>)> {
        if !(2..=MAX_LAPS).contains(&laps.len()) {
            return Err(LapsError::ComparisonSize(laps.len()).into());
        }
        let scratch = Scratch::new()?;
        let mut map = None;
        let (entrant, course) = Entrant::of(&laps[0], None, &mut map, home, scratch.path())?;
        let first_lap = entrant.timed.clone();
        let first = First::along(&first_lap, course, map, laps.iter().map(|lap| lap.metadata.headers.len()).sum());
        let reference = &first.reference;
        let no_gaps = vec![Some(0.0); reference.times.len()];
        let mut traces = vec![Trace::of(first.lap, &reference.course, reference.itself(), no_gaps)?];
        let mut entrants = vec![entrant];
        for named in &laps[1..] {
            let (entrant, course) = Entrant::of(named, Some(first.lap), &mut map.clone(), home, scratch.path())?;
            let pair = first.pair_along(&entrant.timed, course, counts(named));
            let Pair { course, mut found, gaps } = pair.at(|| Location::File(named.path.clone()))?;
            found.doubt += entrant.doubt.max(entrants[0].doubt);
            let mut trace = Trace::of(&entrant.timed, &course, found, gaps)?;
            trace.translate(&entrant.timed, first.lap, &traces[0])?;
            traces.push(trace);
            entrants.push(entrant);
        }

        let track_corners = sections::corners(&first, home)?;
        let corners = corners::measure(reference, &sections::of(&first, &track_corners), &traces);
        let compared = |index: usize| {
            let losses = corners::costliest(&corners, &traces, index, &reference.times);
            Compared::new(laps, index, &entrants, &traces[index], losses)
        };
        let track_name = laps.iter().map(|lap| &lap.metadata.track_name).find(|name| !name.is_empty());
        let comparison = Self {
            track: track_name.cloned().unwrap_or_default(),
            distance: reference.metres.iter().copied().map(tenths).collect(),
            time: reference.times.iter().copied().map(rounded).collect(),
            splits: first.splits(),
            shown: shown(&traces),
            gg: motion::plotted(&traces),
            derived: pedals::Derived::among(&traces),
            laps: (0..laps.len()).map(compared).collect(),
            corners,
            session: None,
        };
        Ok((comparison, track_corners))
    }

    /// Compares the best lap in a folder with its ideal lap or, where they are one, with the next best, and looks at
    /// that lap's session as a whole. Of several tracks it takes the one driven last.
    pub fn of_folder(folder: &Path) -> Result<Self> {
        Self::of_best(folder, |_| true)
    }

    /// The same among those of the folder's laps that are wanted.
    pub fn of_best(folder: &Path, is_wanted: impl Fn(&Lap) -> bool) -> Result<Self> {
        let standings = Standings::of(store::find(folder)?);
        let driven = standings.laps().filter(|lap| !lap.metadata.ideal && is_wanted(lap) && lap.path.exists());
        let tracks = store::by_gates(driven.cloned());
        let has_valid_lap = |laps: &&Vec<Lap>| laps.iter().any(|lap| lap.result.is_valid());
        let laps =
            tracks.iter().filter(has_valid_lap).max_by_key(|laps| laps.last().map(|lap| lap.metadata.time_stamp));
        let laps = laps.ok_or(LapsError::NoneValid).at(|| Location::File(folder.into()))?;
        if tracks.len() > 1 {
            log::info!("comparing on {}, the track that was driven last", laps[0].metadata.track_name);
        }
        let winners = Winners::among(laps);
        let best = winners.lap.ok_or(LapsError::NoneValid)?;
        let is_ideal = (0..winners.sectors.len()).all(|sector| winners.has_best_sector(best, sector));
        let scratch = Scratch::new()?;
        let pair = match Winners::among(laps.iter().filter(|lap| lap.id() != best.id())).lap {
            Some(next) if is_ideal => [best.clone(), next.clone()],
            _ => [ideal::write(laps, scratch.path())?, best.clone()],
        };
        if is_ideal && pair[0].metadata.ideal {
            log::warn!("the only valid lap is its own ideal lap, so the page shows no gap");
        }
        let home = Home::new([folder, best.directory()], Some(standings.tracks()));
        let (comparison, corners) = Self::with_corners(&pair, &home)?;
        let first = First::coarse(best)?;
        let session = Habits::of(&first, laps, &sections::of(&first, &corners));
        Ok(Self { session, ..comparison })
    }
}

/// The channels that are shown at first. The derived acceleration stands in for a brake that a lap lacks.
fn shown(traces: &[Trace]) -> Vec<String> {
    let name = |role: Role| {
        if role == Role::Brake && pedals::Derived::among(traces).braking {
            return Some(motion::LONGITUDINAL.to_owned());
        }
        traces[0].with_role(role).map(|(channel, _)| channel.name().to_owned())
    };
    [Role::Speed, Role::Throttle, Role::Brake, Role::Rpm].into_iter().filter_map(name).take(CHARTS).collect()
}

/// To a tenth of a millisecond. Adding zero turns -0 into 0.
fn rounded(seconds: f64) -> f64 {
    (seconds * 1e4).round() / 1e4 + 0.0
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
