//! Where laps gain and lose time against the first of them, and how sure that is.
//!
//! Each lap becomes a `course`. A rough `search` and then `align` find it at the first lap's stations, which makes a
//! `pair` and its `trace`. The track's corners cut the lap into `sections`, in which the `corners` are measured.

mod align;
mod corners;
mod course;
mod entrant;
mod gain;
mod habits;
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

use std::fmt;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use self::corners::{Corner, Loss};
use self::entrant::Entrant;
pub use self::gain::gain;
pub(crate) use self::gain::{Gains, has_drift};
use self::habits::Habits;
#[cfg(feature = "relay")]
pub(crate) use self::page::offline_page;
use self::pair::{First, Pair, counts, has_same_gates};
#[cfg(feature = "relay")]
pub(crate) use self::tour::Tour;
use self::trace::Trace;
use super::{Winners, ideal};
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::{self, Channel, LapId, Role};
use crate::store::{self, Lap};
use crate::text;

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

#[derive(Debug, Serialize)]
struct Compared {
    id: LapId,
    label: String,
    file: String,
    /// `None` for a lap that does not count.
    time: Option<f64>,
    sectors: Vec<Option<f64>>,
    verdict: String,
    notes: Vec<String>,
    /// Seconds behind the first lap.
    gap: Vec<Option<f64>>,
    /// By how many metres along the road it may be misplaced.
    doubt: f64,
    /// X and Z, where it has positions.
    line: Vec<Option<[f64; 2]>>,
    channels: Vec<(String, String, Vec<f32>)>,
    losses: Vec<Loss>,
}

impl Comparison {
    /// Compares laps of one track with the first, on its gates.
    pub fn of(laps: &[Lap]) -> Result<Self> {
        Self::at_home(laps, &laps.iter().map(Lap::directory).collect::<Vec<_>>())
    }

    /// The same for laps that are only temporary files, whose track and sessions are in `folders`.
    pub fn at_home(laps: &[Lap], folders: &[&Path]) -> Result<Self> {
        Ok(Self::with_corners(laps, folders)?.0)
    }

    fn with_corners(laps: &[Lap], folders: &[&Path]) -> Result<(Self, Vec<model::Corner>)> {
        if !(2..=MAX_LAPS).contains(&laps.len()) || folders.is_empty() {
            return Err(LapsError::ComparisonSize(laps.len()).into());
        }
        let scratch = crate::store::Scratch::new()?;
        let mut map = None;
        let (entrant, course) = Entrant::of(&laps[0], None, &mut map, folders, scratch.path())?;
        let first_lap = entrant.timed.clone();
        let first = First::along(&first_lap, course, map, laps.iter().map(|lap| lap.metadata.headers.len()).sum());
        let reference = &first.reference;
        let no_gaps = vec![Some(0.0); reference.times.len()];
        let mut traces = vec![Trace::of(first.lap, &reference.course, reference.itself(), no_gaps)?];
        let mut entrants = vec![entrant];
        for named in &laps[1..] {
            let (entrant, course) = Entrant::of(named, Some(first.lap), &mut map.clone(), folders, scratch.path())?;
            let pair = first.pair_along(&entrant.timed, course, counts(named));
            let Pair { course, mut found, gaps } = pair.at(|| Location::File(named.path.clone()))?;
            found.doubt += entrant.doubt.max(entrants[0].doubt);
            let mut trace = Trace::of(&entrant.timed, &course, found, gaps)?;
            trace.translate(&entrant.timed, first.lap, &traces[0])?;
            traces.push(trace);
            entrants.push(entrant);
        }

        let track_corners = sections::corners(&first, folders)?;
        let corners = corners::measure(reference, &sections::of(&first, &track_corners), &traces);
        let compared = |index: usize| {
            let losses = corners::costliest(&corners, &traces, index, &reference.times);
            Compared::new(laps, index, &entrants, &traces[index], losses)
        };
        let comparison = Self {
            track: laps
                .iter()
                .map(|lap| lap.metadata.track_name.clone())
                .find(|name| !name.is_empty())
                .unwrap_or_default(),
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
        let standings = super::Standings::of(store::find(folder)?);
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
        let scratch = crate::store::Scratch::new()?;
        let pair = match Winners::among(laps.iter().filter(|lap| lap.id() != best.id())).lap {
            Some(next) if is_ideal => [best.clone(), next.clone()],
            _ => [ideal::write(laps, scratch.path())?, best.clone()],
        };
        if is_ideal && pair[0].metadata.ideal {
            log::warn!("the only valid lap is its own ideal lap, so the page shows no gap");
        }
        let (comparison, corners) = Self::with_corners(&pair, &[folder, best.directory()])?;
        let first = First::new(best, usize::MAX)?;
        let session = Habits::of(&first, laps, &sections::of(&first, &corners));
        Ok(Self { session, ..comparison })
    }
}

impl Compared {
    /// `named` are the laps as they were given, and `entrants` the same as they are compared.
    fn new(named: &[Lap], index: usize, entrants: &[Entrant], trace: &Trace, losses: Vec<Loss>) -> Self {
        let lap = &entrants[index].timed;
        let label = label(&named[index], named);
        let first = self::label(&named[0], named);
        let verdict = match trace.gaps.last() {
            Some(Some(gap)) if counts(&named[index]) && counts(&named[0]) && trace.gaps[0].is_some() => {
                // As in the lap table, the gap is that of the times as they are shown.
                let [own, firsts] = [lap, &entrants[0].timed].map(|lap| text::to_millis(lap.metadata.duration()));
                let shown = (own - firsts).secs_f64();
                format!("{label} is {:+.3} s to {first}", if (shown - gap).abs() < 1e-3 { shown } else { *gap })
            }
            _ => format!("{label} is compared with {first} as far as they share the road"),
        };
        let mut notes = Vec::from_iter(entrants[index].note.clone());
        if index > 0 && trace.found.positions.is_empty() {
            notes.push("It is aligned by distance alone, for lack of positions.".into());
        } else if trace.found.doubt > POOR {
            notes.push(format!(
                "The positions are poor: its place on the road is known only to {:.1} m, so no corner is named.",
                trace.found.doubt
            ));
        }

        let line = trace.found.positions.iter().zip(&trace.found.is_on_road);
        let values = |(channel, values): &(Channel, Vec<f32>)| {
            let values = values.iter().map(|&value| as_shown(value, channel)).collect();
            (channel.name().into(), channel.unit().into(), values)
        };
        Self {
            id: named[index].id(),
            file: named[index].name().into(),
            time: (lap.metadata.completed && counts(&named[index])).then_some(lap.metadata.lap_time),
            sectors: if has_same_gates(&entrants[0].timed, lap) {
                lap.metadata.sectors_time.clone()
            } else {
                Vec::new()
            },
            gap: trace.gaps.iter().map(|gap| gap.map(rounded)).collect(),
            doubt: rounded(trace.found.doubt),
            line: line.map(|(at, is_on)| is_on.then(|| [at.x, at.z].map(|part| tenths(part.into())))).collect(),
            channels: trace.channels.iter().map(values).chain(trace.motion.channels()).collect(),
            label,
            verdict,
            notes,
            losses,
        }
    }
}

/// Each lap's final gap, and the places that cost it the most.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.laps[0].notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        for (index, lap) in self.laps.iter().enumerate().skip(1) {
            writeln!(f, "{}", lap.verdict)?;
            lap.notes.iter().try_for_each(|note| writeln!(f, "  {note}"))?;
            for Loss { corner, seconds, uncertainty, cause } in &lap.losses {
                let Corner { name, from, to, .. } = &self.corners[*corner];
                writeln!(f, "  {seconds:.3} ± {uncertainty:.3} s  {name}, {from:.0} to {to:.0} m: {cause}")?;
            }
            if lap.losses.is_empty() && lap.doubt <= POOR {
                writeln!(f, "  No corner loses more than its uncertainty.")?;
            }
            let gains = self.corners.iter().filter_map(|corner| Some((corner.gain(index)?, &corner.name)));
            if let Some(([gain, uncertainty], name)) = gains.max_by(|a, b| a.0[0].total_cmp(&b.0[0]))
                && lap.doubt <= POOR
            {
                writeln!(f, "  It gains the most in {name}: {gain:.3} ± {uncertainty:.3} s.")?;
            }
        }
        self.session.iter().try_for_each(|session| writeln!(f, "{}", session.words.join("\n  ")))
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

/// Whose lap it is and, unless all are of one session, when it was driven.
fn label(lap: &Lap, all: &[Lap]) -> String {
    let metadata = &lap.metadata;
    if metadata.ideal {
        return "the ideal lap".into();
    }
    let mut label = format!("{} lap {}", text::label(&metadata.driver), metadata.lap_index).trim().to_owned();
    if all.iter().any(|other| !other.metadata.ideal && other.metadata.session != metadata.session) {
        let ended = Timestamp::from_second(metadata.time_stamp).unwrap_or_default();
        label += &format!(" of {}", ended.strftime("%Y-%m-%d %H:%M"));
    }
    let penalty = (lap.result.time - metadata.duration()).secs_f64();
    match lap.result.verdict.reason() {
        Some(reason) => format!("{label} ({reason})"),
        None if !lap.result.is_valid() => format!("{label} ({})", lap.result.verdict.word()),
        None if penalty > 0.0 => format!("{label} (before its {penalty} s of penalties)"),
        None => label,
    }
}

fn rounded(seconds: f64) -> f64 {
    (seconds * 1e4).round() / 1e4 + 0.0
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

/// Five significant digits are more than a chart shows, and keep the page small.
fn as_shown(value: f32, channel: &Channel) -> f32 {
    let scale = match value.abs() {
        _ if channel.decimals() > 5 => return value,
        100.0.. => 1e2,
        1.0.. => 1e3,
        _ => 1e5,
    };
    ((f64::from(value) * scale).round() / scale) as f32
}
