//! The one track that best explains a path: a known one, the logger's own, or the circuit that the path shows.

use std::ops::Range;
use std::path::{Path as FilePath, PathBuf};

use lapgate_core::Kind;

use super::loops::{self, is_regular, usual_length};
use super::path::{Path, TrialLap};
use super::{gates, given, marks};
use crate::model::Road;
use crate::model::road::is_same_length;
use crate::model::smooth::median;
use crate::source::Hint;
use crate::store::track_file::{self, Known};
use crate::{Result, Track};

/// A lap that takes more than this many usual ones has a stop in it.
const SLOWEST: f32 = 1.5;
/// One loop beside the log's own line is a short cut or the way from the pits. This many are a circuit.
const LEAST_LAPS_BESIDE_A_LINE: usize = 2;
/// Where a line lies on a circuit decides whether one more lap is whole.
const LAPS_BY_CHANCE: usize = 1;

pub struct Choice {
    pub track: Track,
    /// Its laps in the path.
    pub laps: Vec<TrialLap>,
    pub origin: Origin,
}

pub enum Origin {
    Known(PathBuf),
    Marks,
    Path,
}

/// The usual length of some laps, measured in two ways.
struct Lengths {
    by_speed: f64,
    by_positions: f64,
}

impl Lengths {
    fn of(path: &Path, laps: &[TrialLap]) -> Option<Self> {
        Some(Self {
            by_speed: usual_length(laps.iter().map(|lap| lap.metres))?.into(),
            by_positions: usual_length(laps.iter().map(|lap| path.metres(&lap.points)))?.into(),
        })
    }

    /// They do not where the receiver is poor.
    fn agree(&self) -> bool {
        is_regular(self.by_positions as f32, self.by_speed as f32)
    }
}

impl Choice {
    /// A new track needs `least_laps` to show it.
    pub fn of(path: &Path, known: &[Known], marks: &[Hint], least_laps: usize) -> Option<Self> {
        let own = marks::track(marks, path);
        let least_found = if own.is_some() { least_laps.max(LEAST_LAPS_BESIDE_A_LINE) } else { least_laps };
        let marked = own.and_then(|track| Self::new(path, track, Origin::Marks));
        let marked = marked.filter(|choice| choice.laps.len() >= least_laps);
        let found = || {
            let choice = Self::new(path, found_circuit(path, least_found)?, Origin::Path)?;
            (choice.laps.len() >= least_found).then_some(choice)
        };
        Self::known(path, known, marked.as_ref()).or(marked).or_else(found)
    }

    /// Whether its laps cover more of the drive than another's do.
    fn explains_more_than(&self, other: &Self) -> bool {
        let metres = |choice: &Self| choice.laps.iter().map(|lap| lap.metres).sum::<f32>();
        let lap_length = |choice: &Self| metres(choice) / choice.laps.len() as f32;
        if is_regular(lap_length(self), lap_length(other)) {
            self.laps.len() > other.laps.len() + LAPS_BY_CHANCE
        } else {
            metres(self) > metres(other)
        }
    }

    /// The known track whose gates the path passes and whose length fits it best, and of those the newest.
    /// None may explain less than the log's own gates, which are `marked`.
    fn known(path: &Path, known: &[Known], marked: Option<&Self>) -> Option<Self> {
        let fit = |known: &Known| {
            let track = given::completed(path, Track { length: None, ..known.track.clone() }, true)?;
            let mut laps = path.trial(&track);
            let length = known.length.or_else(|| Some(usual_length(laps.iter().map(|lap| lap.metres))?.into()))?;
            laps.retain(|lap| is_regular(lap.metres, length as f32));

            // A log that does not know its own length cannot show that it is of another layout.
            let lengths = Lengths::of(path, &laps)?;
            let fits = |own: &f64| is_same_length(*own, length) || !lengths.agree();
            let fitting = [lengths.by_speed, lengths.by_positions].into_iter().filter(fits);
            let percent = fitting.map(|own| (100.0 * (own / length - 1.0).abs()) as u32).min()?;
            let track = Track { length: known.track.length, ..track };
            let misfit = if known.length.is_some() { percent } else { u32::MAX };
            Some((misfit, Self { track, laps, origin: Origin::Known(known.file.clone()) }))
        };
        let holds_up = |(_, choice): &(u32, Self)| !marked.is_some_and(|marked| marked.explains_more_than(choice));
        known.iter().filter_map(fit).filter(holds_up).min_by_key(|(misfit, _)| *misfit).map(|(_, choice)| choice)
    }

    fn new(path: &Path, mut track: Track, origin: Origin) -> Option<Self> {
        let mut laps = path.trial(&track);
        let length = usual_length(laps.iter().map(|lap| lap.metres))?;
        laps.retain(|lap| is_regular(lap.metres, length));
        let ranges: Vec<_> = laps.iter().map(|lap| lap.points.clone()).collect();
        gates::furnish(&path.around(track.gates[0].place), &ranges, &mut track);
        let lengths = Lengths::of(path, &laps)?;
        track.length = lengths.agree().then_some(lengths.by_speed.round());
        Some(Self { track, laps, origin })
    }

    /// The laps that surely belong to it. One with a long stop in it may have ended on another layout.
    pub fn sure_laps(&self) -> impl Iterator<Item = &TrialLap> {
        let usual = median(self.laps.iter().map(TrialLap::seconds)).unwrap_or(0.0);
        self.laps.iter().filter(move |lap| lap.seconds() <= SLOWEST * usual)
    }

    /// The way that a lap of middling length went.
    pub fn road(&self, path: &Path) -> Road {
        let mut laps: Vec<_> = self.laps.iter().collect();
        laps.sort_by(|a, b| a.metres.total_cmp(&b.metres));
        laps.get(laps.len() / 2).map(|lap| path.road(lap)).unwrap_or_default()
    }

    /// Whether it is more than some odd laps: it is known, or the car drove it twice running in the same way.
    pub fn is_convincing(&self, path: &Path) -> bool {
        let agree = |[a, b]: &[TrialLap; 2]| a.points.end == b.points.start && path.road(a).is_same(&path.road(b));
        matches!(self.origin, Origin::Known(_)) || self.laps.array_windows().any(agree)
    }

    /// Says where the track comes from, and saves a new one under the log's name for it.
    pub fn adopt(&mut self, name: &str, folder: &FilePath) -> Result<()> {
        let origin = match &self.origin {
            Origin::Known(file) => {
                log::info!("timing on the saved track of {}", file.display());
                return Ok(());
            }
            Origin::Marks => "the gates or lap marks in the log",
            Origin::Path => "the circuit found in the path",
        };
        let kind = if self.track.kind == Kind::Stage { "Stage" } else { "Circuit" };
        let name = if name.is_empty() { format!("{kind} at {}", self.track.gates[0].place) } else { name.into() };

        // Two layouts of one place must not go by one name.
        let is_other_layout = |(_, saved): &(PathBuf, Track)| saved.name == name && saved.length != self.track.length;
        self.track.name = match self.track.length {
            Some(length) if track_file::saved(folder).iter().any(is_other_layout) => format!("{name}, {length} m"),
            _ => name,
        };
        let file = track_file::save(&self.track, folder)?;
        log::info!("timing on {origin}, saved as {}", file.display());
        Ok(())
    }
}

fn found_circuit(path: &Path, least_laps: usize) -> Option<Track> {
    let laps: Vec<Range<usize>> = loops::find(path).into_iter().map(|lap| lap.points).collect();
    if laps.len() < least_laps {
        return None;
    }
    let start = gates::start_line(&path.around(path.points[laps.first()?.start].place), &laps)?;
    Some(Track { gates: vec![start], ..Track::default() })
}
