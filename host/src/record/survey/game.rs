//! Learns the circuit of a game whose clock times the laps, from the path of one of them.

use std::path::Path as FilePath;

use lapgate_core::{Kind, Signal};

use super::choice::{Choice, Origin};
use super::path::{Path, SURROUNDINGS};
use super::{MOST_POINTS, gates};
use crate::Result;
use crate::model::place::{heading_of, turn_between};
use crate::model::road::is_same_length;
use crate::model::{Gate, Reading, Track};
use crate::store::track_file::Known;

/// A car passes a line within these degrees of its heading.
const SAME_WAY: f64 = 45.0;

pub struct GameSurvey {
    /// The circuit as the game tells of it, with no gates.
    bare: Track,
    /// Since the last start.
    path: Path,
    /// Whether that is a lap which counts so far.
    is_sound: bool,
    /// A known circuit at whose line the car has been. Its layout may be another.
    likely: Option<Track>,
}

impl GameSurvey {
    pub fn new(bare: Track) -> Self {
        Self { bare, path: Path::default(), is_sound: false, likely: None }
    }

    pub fn add(&mut self, reading: &Reading<'_>) {
        if self.path.points.len() < MOST_POINTS {
            self.path.add(reading, 0);
        } else {
            self.is_sound = false;
        }
    }

    /// Gives the circuit at the finish of a lap that shows it.
    pub fn signal(&mut self, signal: Signal, known: &[Known], folder: &FilePath) -> Result<Option<Track>> {
        match signal {
            Signal::Start => {
                self.likely = self.likely_among(known);
                self.path = Path::default();
                self.is_sound = true;
            }
            Signal::Finish => {
                let Some(mut choice) = self.known(known).or_else(|| self.learnt()) else { return Ok(None) };
                choice.adopt(&format!("{} at {}", self.bare.name, choice.track.gates[0].place), folder)?;
                return Ok(Some(choice.track));
            }
            _ => self.is_sound = false,
        }
        Ok(None)
    }

    /// The track for an outing in which no lap has shown one.
    pub fn guess(&self, known: &[Known]) -> Track {
        self.likely_among(known).unwrap_or_else(|| self.bare.clone())
    }

    fn likely_among(&self, known: &[Known]) -> Option<Track> {
        let ends = [0, self.path.points.len().saturating_sub(1)];
        let is_here = |known: &&Known| ends.iter().any(|&end| self.is_at_line(end, &known.track));
        known.iter().find(is_here).map(|known| clocked(&known.track)).or_else(|| self.likely.clone())
    }

    fn known(&self, known: &[Known]) -> Option<Choice> {
        let misfit = |known: &Known| known.length.map_or(f64::INFINITY, |length| (length - self.length()).abs());
        let fitting = known.iter().filter(|known| self.is_lap_of(known));
        let best = fitting.min_by(|a, b| misfit(a).total_cmp(&misfit(b)))?;
        Some(Choice { track: clocked(&best.track), laps: Vec::new(), origin: Origin::Known(best.file.clone()) })
    }

    fn is_lap_of(&self, known: &Known) -> bool {
        // A lap that runs wide of a gate is still on the circuit.
        let is_passed =
            |gate: &Gate| !self.path.passes_of(&Gate { width: 2.0 * f64::from(SURROUNDINGS), ..*gate }).is_empty();
        self.is_at_line(0, &known.track)
            && known.length.is_none_or(|length| is_same_length(length, self.length()))
            && known.track.gates.iter().skip(1).all(is_passed)
    }

    fn is_at_line(&self, point: usize, track: &Track) -> bool {
        let Some((here, line)) = self.gate_at(point).zip(track.gates.first()) else { return false };
        let is_same_way = here.heading.zip(line.heading).is_some_and(|(a, b)| turn_between(a, b) < SAME_WAY);
        let has_headings = track.gates.iter().all(|gate| gate.heading.is_some());
        track.kind == Kind::Circuit && has_headings && is_same_way && here.is_near(line)
    }

    fn learnt(&self) -> Option<Choice> {
        let has_hole = self.path.points.array_windows().any(|[from, to]| to.along - from.along > SURROUNDINGS);
        if !self.is_sound || has_hole {
            return None;
        }
        let mut track =
            Track { gates: vec![self.gate_at(0)?], length: Some(self.length().round()), ..self.bare.clone() };
        gates::furnish_from_one_lap(&self.path, &mut track);
        Some(Choice { track, laps: Vec::new(), origin: Origin::Path })
    }

    fn gate_at(&self, point: usize) -> Option<Gate> {
        let place = self.path.place(self.path.points.get(point)?.fix.position)?;
        // A car that starts from rest shows its direction only once it has moved.
        let onward = (point..self.path.points.len()).find_map(|index| self.path.direction(index))?;
        Some(Gate { heading: Some(heading_of(onward)), ..Gate::at(place) })
    }

    fn length(&self) -> f64 {
        self.path.length().into()
    }
}

fn clocked(track: &Track) -> Track {
    Track { clocked: true, ..track.clone() }
}
