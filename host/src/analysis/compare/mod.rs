//! Where laps gain and lose time against the first of them, and how sure that is.
//!
//! Each lap becomes a `course`. A rough `search` and then `align` find it at the first lap's stations, which gives its
//! `trace`. The `corners` are measured on those.

mod align;
mod corners;
mod course;
mod gain;
mod motion;
mod page;
mod pedals;
mod search;
mod trace;

use std::fmt;
use std::path::Path;

use jiff::Timestamp;
use lapgate_core::Kind;
use serde::Serialize;

use self::align::Reference;
use self::corners::{Corner, Loss};
use self::course::Course;
use self::trace::Trace;
use super::gather::on_other_gates;
use super::{Winners, ideal};
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::place::Map;
use crate::model::{Channel, LapId};
use crate::store::{self, Lap};
use crate::text;

const MAX_LAPS: usize = 8;
/// Two laps that count are of one track if they share this much of the road. Any other lap needs only the second share.
const SHARED_BY_LAPS: f64 = 0.85;
const SHARED_BY_A_PART: f64 = 0.05;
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
        if !(2..=MAX_LAPS).contains(&laps.len()) {
            return Err(LapsError::ComparisonSize(laps.len()).into());
        }
        let first = &laps[0];
        let mut map = None;
        let columns = laps.iter().map(|lap| lap.metadata.headers.len()).sum();
        let reference = Reference::new(Course::of(first, &mut map).at(|| Location::File(first.path.clone()))?, columns);
        let scratch = tempfile::tempdir()?;
        let mut timed = vec![first.clone()];
        let mut traces = vec![Trace::of(first, &reference.course, reference.itself(), &reference, None)?];
        for named in &laps[1..] {
            let lap = on_gates_of(first, named, scratch.path())?;
            let mut trace =
                trace_of(&lap, counts(named), first, &reference, map).at(|| Location::File(named.path.clone()))?;
            trace.translate(&lap, first, &traces[0])?;
            traces.push(trace);
            timed.push(lap);
        }

        let corners = corners::measure(&reference, &traces);
        let compared = |index: usize| {
            let losses = corners::costliest(&corners, &traces, index, &reference.times);
            Compared::new(laps, index, &timed, &traces[index], losses)
        };
        Ok(Self {
            track: laps
                .iter()
                .map(|lap| lap.metadata.track_name.clone())
                .find(|name| !name.is_empty())
                .unwrap_or_default(),
            distance: reference.metres.iter().copied().map(tenths).collect(),
            time: reference.times.iter().copied().map(rounded).collect(),
            splits: splits(first, &reference),
            shown: page::shown(&traces),
            gg: motion::plotted(&traces),
            derived: pedals::Derived::among(&traces),
            laps: (0..laps.len()).map(compared).collect(),
            corners,
        })
    }

    /// Compares the best lap in a folder with its ideal lap or, where they are one, with the next best.
    /// Of several tracks it takes the one driven last.
    pub fn of_folder(folder: &Path) -> Result<Self> {
        let standings = super::Standings::of(store::find(folder)?);
        let tracks = store::by_gates(standings.laps().filter(|lap| !lap.metadata.ideal && lap.path.exists()).cloned());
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
        match Winners::among(laps.iter().filter(|lap| lap.id() != best.id())).lap {
            Some(next) if is_ideal => Self::of(&[best.clone(), next.clone()]),
            _ => {
                if is_ideal {
                    log::warn!("the only valid lap is its own ideal lap, so the page shows no gap");
                }
                let scratch = tempfile::tempdir()?;
                let mut comparison = Self::of(&[ideal::write(laps, scratch.path())?, best.clone()])?;
                if let Some(gain) = gain::corrected(best, laps)? {
                    comparison.laps[1].verdict += &format!(", or {gain:+.3} s without the receiver's drift");
                }
                Ok(comparison)
            }
        }
    }
}

/// The station at which each sector after the first begins.
fn splits(first: &Lap, reference: &Reference) -> Vec<usize> {
    let station = |&time: &f64| reference.times.partition_point(|&other| other < time).min(reference.times.len() - 1);
    first.metadata.sector_starts.iter().skip(1).flatten().map(station).collect()
}

fn counts(lap: &Lap) -> bool {
    lap.result.is_valid() || lap.result.is_ideal()
}

fn has_same_gates(a: &Lap, b: &Lap) -> bool {
    store::by_gates([a.clone(), b.clone()]).len() == 1
}

fn starts_near(a: &Lap, b: &Lap) -> bool {
    a.metadata.gates.first().zip(b.metadata.gates.first()).is_none_or(|(a, b)| a.is_near(b))
}

/// A lap as the first lap's gates time it, with the help of its neighbours' rows. Where they cannot, it is as it was.
fn on_gates_of(first: &Lap, lap: &Lap, scratch: &Path) -> Result<Lap> {
    if !first.metadata.is_gated() || !lap.metadata.has_steady_clock() || has_same_gates(first, lap) {
        return Ok(lap.clone());
    }
    let is_neighbour = |other: &Lap| {
        let [ours, theirs] = [lap, other].map(|lap| lap.metadata.span());
        let is_beside = other.id() == lap.id() || ours.is_followed_by(theirs) || theirs.is_followed_by(ours);
        other.metadata.session == lap.metadata.session && !other.metadata.ideal && is_beside
    };
    let neighbours: Vec<_> = store::find(lap.directory())?.into_iter().filter(is_neighbour).collect();
    let timed = on_other_gates(&neighbours, &first.metadata.track(), scratch)?;
    let is_better = |new: &Lap| new.id() == lap.id() && (new.metadata.completed || !starts_near(first, lap));
    Ok(timed.into_iter().find(is_better).unwrap_or_else(|| lap.clone()))
}

fn trace_of(lap: &Lap, must_be_whole: bool, first: &Lap, reference: &Reference, mut map: Option<Map>) -> Result<Trace> {
    let refusal = || LapsError::NotComparable(lap.name().into());
    let course = Course::of(lap, &mut map)?;
    let is_same_line = starts_near(first, lap);
    let is_whole = is_same_line && first.metadata.completed && lap.metadata.completed;
    let mut found = reference.match_with(&course, is_whole);

    let shared = found.is_on_road.iter().filter(|&&is_on| is_on).count() as f64 / found.is_on_road.len() as f64;
    let are_laps = must_be_whole && counts(first) && lap.metadata.completed;
    let needed = if are_laps { SHARED_BY_LAPS } else { SHARED_BY_A_PART };
    if shared < needed || (found.positions.is_empty() && !has_same_gates(first, lap)) {
        return Err(refusal().into());
    }
    // An ideal lap's receiver jumps at each seam, which must not read as a loss.
    let jumps =
        [first, lap].into_iter().flat_map(|lap| &lap.metadata.ideal_seams).filter_map(|seam| seam.position_jump);
    if !course.is_exact {
        found.doubt += jumps.fold(0.0, f64::max);
    }
    if are_laps && is_whole {
        found.is_on_road.fill(true);
    } else {
        found.keep_longest_stretch();
    }
    // On a stage a receiver's offset is in the times themselves, since the start does not cancel it.
    let is_unbiased = first.metadata.track_kind == Kind::Circuit || course.is_exact || found.positions.is_empty();
    let ends_together = is_whole && is_unbiased && found.is_on_road.iter().all(|&is_on| is_on);
    let final_gap = ends_together.then_some(lap.metadata.lap_time - first.metadata.lap_time);
    Trace::of(lap, &course, found, reference, final_gap)
}

impl Compared {
    /// `named` are the laps as they were given, and `timed` the same on the first one's gates.
    fn new(named: &[Lap], index: usize, timed: &[Lap], trace: &Trace, losses: Vec<Loss>) -> Self {
        let lap = &timed[index];
        let label = label(&named[index], named);
        let first = self::label(&named[0], named);
        let verdict = match trace.gaps.last() {
            Some(Some(gap)) if counts(&named[index]) && counts(&named[0]) && trace.gaps[0].is_some() => {
                format!("{label} is {gap:+.3} s to {first}")
            }
            _ => format!("{label} is compared with {first} as far as they share the road"),
        };
        let mut notes = Vec::new();
        if lap.path != named[index].path {
            notes.push(format!(
                "It is timed again on the first lap's gates. On its own it took {}.",
                named[index].result.time
            ));
        }
        if index > 0 && trace.found.positions.is_empty() {
            notes.push("It is aligned by distance alone, for lack of positions.".into());
        } else if trace.found.doubt > POOR && counts(&named[index]) {
            notes.push(format!(
                "The positions are poor: its place on the road is known only to {:.0} m.",
                trace.found.doubt
            ));
        }

        let line = trace.found.positions.iter().zip(&trace.found.is_on_road);
        let shown = |(channel, values): &(Channel, Vec<f32>)| {
            let values = values.iter().map(|&value| as_shown(value, channel)).collect();
            (channel.name().into(), channel.unit().into(), values)
        };
        Self {
            id: named[index].id(),
            file: named[index].name().into(),
            time: (lap.metadata.completed && counts(&named[index])).then_some(lap.metadata.lap_time),
            sectors: if has_same_gates(&timed[0], lap) { lap.metadata.sectors_time.clone() } else { Vec::new() },
            gap: trace.gaps.iter().map(|gap| gap.map(rounded)).collect(),
            doubt: rounded(trace.found.doubt),
            line: line.map(|(at, is_on)| is_on.then(|| [at.x, at.z].map(|part| tenths(part.into())))).collect(),
            channels: trace.channels.iter().map(shown).chain(trace.motion.channels()).collect(),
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
        for lap in &self.laps[1..] {
            writeln!(f, "{}", lap.verdict)?;
            lap.notes.iter().try_for_each(|note| writeln!(f, "  {note}"))?;
            for Loss { corner, seconds, uncertainty, cause } in &lap.losses {
                let Corner { name, from, to, .. } = &self.corners[*corner];
                writeln!(f, "  {seconds:.3} ± {uncertainty:.3} s  {name}, {from:.0} to {to:.0} m: {cause}")?;
            }
            if lap.losses.is_empty() {
                writeln!(f, "  No corner loses more than its uncertainty.")?;
            }
        }
        Ok(())
    }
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
