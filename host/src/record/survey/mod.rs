//! Chooses the track for a log that comes without one.

mod circuit;
mod marks;
mod path;

use std::path::{Path as FilePath, PathBuf};

use lapgate_core::Kind;

use self::path::{Pass, Path, median};
use crate::Result;
use crate::model::road::is_same_length;
use crate::model::row::metres;
use crate::model::{Reading, Track};
use crate::source::{Description, Hint};
use crate::store::track_file::{self, Known};

/// At a point every 4 m, this is 100 km: enough to decide on, so that memory and time stay bounded.
const MOST_POINTS: usize = 25_000;
const MOST_MARKS: usize = 10_000;
/// The path is first looked at when it has this many points, where an early answer is worth it.
const FIRST_TRY: usize = 50;

/// Watches a log until it shows its track.
pub struct Survey {
    folder: PathBuf,
    /// The user's track, where it may lack headings or have its gates out of order.
    given: Option<Track>,
    /// What the log calls its track.
    name: String,
    path: Path,
    marks: Vec<Hint>,
    is_eager: bool,
    /// The number of points at which to try again.
    next_try: usize,
}

impl Survey {
    pub fn new(folder: &FilePath, given: Option<Track>, description: &Description, is_live: bool) -> Self {
        let is_eager = is_live || given.is_some();
        Self {
            folder: folder.into(),
            given,
            name: description.track_name.clone(),
            path: Path::default(),
            marks: Vec::new(),
            is_eager,
            next_try: if is_eager { FIRST_TRY } else { MOST_POINTS },
        }
    }

    /// Whether a track that was given needs a look at the path. A live source does not wait for the order alone.
    pub fn has_doubts(given: &Track, is_live: bool) -> bool {
        let may_be_out_of_order = given.kind == Kind::Circuit && given.gates.len() > 2;
        given.gates.iter().any(|gate| gate.heading.is_none()) || (may_be_out_of_order && !is_live)
    }

    pub fn hint(&mut self, mark: Hint) {
        if self.marks.len() < MOST_MARKS {
            self.marks.push(mark);
        }
    }

    /// Gives the track as soon as the path is enough to be sure of it.
    #[inline]
    pub fn add(&mut self, reading: &Reading<'_>) -> Result<Option<Track>> {
        self.path.add(reading);
        let count = self.path.points.len();
        if count < self.next_try {
            return Ok(None);
        }
        let track = self.choose(false)?;
        if count >= MOST_POINTS {
            self.path.points.drain(..count / 2);
        }
        let count = self.path.points.len();
        self.next_try = if self.is_eager { (count + FIRST_TRY.max(count / 10)).min(MOST_POINTS) } else { MOST_POINTS };
        Ok(track)
    }

    /// The best that the whole log allows.
    pub fn finish(&self) -> Result<Option<Track>> {
        self.choose(true)
    }

    fn choose(&self, is_final: bool) -> Result<Option<Track>> {
        if let Some(given) = &self.given {
            return Ok(self.completed(given.clone(), is_final || self.path.points.len() >= MOST_POINTS));
        }
        if let Some((file, track)) = self.saved() {
            log::info!("timing on the saved track of {}", file.display());
            return Ok(Some(track));
        }
        let has_lap =
            |track: &Track| self.path.trial(track).iter().filter(|lap| lap.is_valid()).count() > usize::from(!is_final);
        let marked = marks::track(&self.marks, &self.path).filter(has_lap);
        let (mut track, origin) = match marked {
            Some(track) => (track, "the gates or lap marks in the log"),
            None => match circuit::start_line(&self.path, if is_final { 1 } else { 2 }) {
                Some(start) => (Track { gates: vec![start], ..Track::default() }, "the circuit found in the path"),
                None => return Ok(None),
            },
        };
        circuit::add_sectors(&self.path, &mut track);
        track.length = self.usual_length(&track).map(|length| f64::from(length).round());
        let kind = if track.kind == Kind::Stage { "Stage" } else { "Circuit" };
        track.name =
            if self.name.is_empty() { format!("{kind} at {}", track.gates[0].place) } else { self.name.clone() };
        let file = track_file::save(&track, &self.folder)?;
        log::info!("timing on {origin}, saved as {}", file.display());
        Ok(Some(track))
    }

    /// A track with all its headings and its gates in driving order, once a whole lap has shown them.
    fn completed(&self, track: Track, is_final: bool) -> Option<Track> {
        let track = self.with_headings(track, is_final)?;
        // The way out of the pits may pass a gate in any direction, but a whole lap does not.
        let has_valid_lap = |track: &Track| self.path.trial(track).iter().any(|lap| lap.is_valid());
        if has_valid_lap(&track) {
            return Some(track);
        }
        match self.in_driving_order(&track).filter(has_valid_lap) {
            Some(ordered) => {
                log::info!("the gates of {} are taken in the order in which they were driven", track.name);
                Some(ordered)
            }
            None => is_final.then_some(track),
        }
    }

    /// Waits until the car has passed each gate that has no heading. One that it never passes may face any way.
    fn with_headings(&self, mut track: Track, is_final: bool) -> Option<Track> {
        for gate in track.gates.iter_mut().filter(|gate| gate.heading.is_none()) {
            let centre = self.path.position(gate.place);
            let is_passed = centre.is_some_and(|centre| f64::from(self.path.nearest(centre)) < gate.width / 2.0);
            if !is_passed && !is_final {
                return None;
            }
            gate.heading = Some(centre.and_then(|centre| self.path.heading_at(centre)).unwrap_or(0.0));
        }
        Some(track)
    }

    /// A circuit whose start line was moved past another gate has them out of order.
    fn in_driving_order(&self, track: &Track) -> Option<Track> {
        let (start, others) = track.gates.split_first()?;
        let passes: Vec<_> = others.iter().map(|gate| self.path.passes_of(gate)).collect();
        let order_in = |[began, ended]: &[Pass; 2]| {
            let within = |passes: &[Pass]| {
                passes.iter().map(|pass| pass.time).find(|&time| began.time < time && time < ended.time)
            };
            let mut timed: Vec<_> = others
                .iter()
                .zip(&passes)
                .map(|(gate, passes)| Some((within(passes)?, *gate)))
                .collect::<Option<_>>()?;
            timed.sort_by_key(|(time, _)| *time);
            Some([*start].into_iter().chain(timed.into_iter().map(|(_, gate)| gate)).collect())
        };
        let laps = if track.kind == Kind::Circuit { self.path.passes_of(start) } else { Vec::new() };
        Some(Track { gates: laps.array_windows().find_map(order_in)?, ..track.clone() })
    }

    /// The middle length of the valid laps.
    fn usual_length(&self, track: &Track) -> Option<f32> {
        median(self.path.trial(track).iter().filter(|lap| lap.is_valid()).map(|lap| metres(lap.distance) as f32))
    }

    /// The track in the folder whose gates the path passes, and whose length fits it best.
    fn saved(&self) -> Option<(PathBuf, Track)> {
        let misfit = |Known { file, track, length }| {
            let completed = self.completed(Track { length: None, ..track.clone() }, true)?;
            let driven = f64::from(self.usual_length(&completed)?);
            let percent = length.map_or(u32::MAX, |length| (100.0 * (driven / length - 1.0).abs()) as u32);
            let fits = length.is_none_or(|length| is_same_length(driven, length));
            fits.then_some((percent, file, Track { length: track.length, ..completed }))
        };
        let fitting = track_file::known(&self.folder).into_iter().filter_map(misfit);
        fitting.min_by_key(|(percent, ..)| *percent).map(|(_, file, track)| (file, track))
    }
}
