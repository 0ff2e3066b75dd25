//! Chooses the track for a log that comes without one.

mod circuit;
mod marks;
mod path;
mod spool;

use std::fs;
use std::io::{self, Write};
use std::path::{Path as FilePath, PathBuf};

use anyhow::{Context, Result};
use lapgate_core::Kind;

use self::path::{Path, median};
pub use self::spool::Spool;
use crate::lap::{has_extension, metres};
use crate::source::{Description, Mark};
use crate::{Reading, Track, text};

/// At a point every 4 m, this is 100 km: enough to decide on, so that memory and time stay bounded.
const MOST_POINTS: usize = 25_000;
const MOST_MARKS: usize = 10_000;
/// Layouts that share their gates differ in length by more than this share.
const SAME_LENGTH: f32 = 0.03;

/// Watches a log until it shows its track.
pub struct Survey {
    folder: PathBuf,
    /// The user's track, where it lacks only headings.
    given: Option<Track>,
    /// The log's own track and its name.
    own: Option<Track>,
    name: String,
    path: Path,
    marks: Vec<Mark>,
    is_live: bool,
    /// The number of points at which to try again.
    next_try: usize,
}

impl Survey {
    pub fn new(folder: &FilePath, given: Option<Track>, description: &Description, is_live: bool) -> Self {
        let (own, name) = (description.track.clone(), description.track_name.clone());
        let next_try = if is_live { 50 } else { MOST_POINTS };
        Self { folder: folder.into(), given, own, name, path: Path::default(), marks: Vec::new(), is_live, next_try }
    }

    pub fn mark(&mut self, mark: Mark) {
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
        self.next_try = if self.is_live { (count + 50.max(count / 10)).min(MOST_POINTS) } else { MOST_POINTS };
        Ok(track)
    }

    /// The best that the whole log allows.
    pub fn finish(&self) -> Result<Option<Track>> {
        self.choose(true)
    }

    fn choose(&self, is_final: bool) -> Result<Option<Track>> {
        if let Some(given) = &self.given {
            return Ok(self.with_headings(given.clone(), is_final));
        }
        if let Some((file, track)) = self.saved() {
            log::info!("timing on the saved track {}", file.display());
            return Ok(Some(track));
        }
        let has_lap =
            |track: &Track| self.path.trial(track).iter().filter(|lap| lap.is_valid()).count() > usize::from(!is_final);
        let marked = self
            .own
            .clone()
            .filter(|own| is_final || has_lap(own))
            .or_else(|| marks::track(&self.marks, &self.path).filter(has_lap));
        let (mut track, origin) = match marked {
            Some(track) => (track, "the gates or lap marks in the log"),
            None => match circuit::start_line(&self.path, if is_final { 1 } else { 2 }) {
                Some(start) => (Track { gates: vec![start], ..Track::default() }, "the circuit found in the path"),
                None => return Ok(None),
            },
        };
        if self.own.as_ref() != Some(&track) {
            circuit::add_sectors(&self.path, &mut track);
            track.length = self.usual_length(&track).map(|length| f64::from(length).round());
            let kind = if track.kind == Kind::Stage { "Stage" } else { "Circuit" };
            track.name =
                if self.name.is_empty() { format!("{kind} at {}", track.gates[0].place) } else { self.name.clone() };
        }
        let file = save(&track, &self.folder)
            .with_context(|| format!("cannot write the track into {}", self.folder.display()))?;
        log::info!("timing on {origin}, saved as {}", file.display());
        Ok(Some(track))
    }

    /// Waits until the car has passed each gate that has no heading. One that it never passes may face any way.
    fn with_headings(&self, mut track: Track, is_final: bool) -> Option<Track> {
        for gate in track.gates.iter_mut().filter(|gate| gate.heading.is_none()) {
            let centre = self.path.position(gate.place);
            let is_passed = centre.is_some_and(|centre| f64::from(self.path.nearest(centre)) < gate.width / 2.0);
            gate.heading = centre
                .filter(|_| is_passed || is_final)
                .and_then(|centre| self.path.heading_at(centre))
                .or(is_final.then_some(0.0));
            gate.heading?;
        }
        // The way out of the pits may pass a gate in any direction, but a whole lap does not.
        (is_final || self.path.trial(&track).iter().any(|lap| lap.is_valid())).then_some(track)
    }

    /// The middle length of the valid laps.
    fn usual_length(&self, track: &Track) -> Option<f32> {
        median(self.path.trial(track).iter().filter(|lap| lap.is_valid()).map(|lap| metres(lap.distance) as f32))
    }

    /// The track in the folder whose gates the path passes, and whose length fits it best.
    fn saved(&self) -> Option<(PathBuf, Track)> {
        let mut files: Vec<_> = fs::read_dir(&self.folder)
            .ok()?
            .flatten()
            .map(|entry| entry.path())
            .filter(|file| has_extension(file, "toml"))
            .collect();
        files.sort();
        let misfit = |file: PathBuf| {
            let track = self.with_headings(Track::load(&file).ok()?, true)?;
            let driven = self.usual_length(&Track { length: None, ..track.clone() })?;
            let misfit = track.length.map_or(SAME_LENGTH, |length| (driven / length as f32 - 1.0).abs());
            (misfit <= SAME_LENGTH).then_some((misfit, file, track))
        };
        files.into_iter().filter_map(misfit).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, file, track)| (file, track))
    }
}

/// Writes an ordinary track file under a name that no other track has.
fn save(track: &Track, folder: &FilePath) -> Result<PathBuf> {
    let (text, stem) = (toml::to_string(track)?, text::file_name(&track.name));
    let mut draft = tempfile::Builder::new().prefix(".lapgate-").make_in(folder, |path| fs::File::create_new(path))?;
    draft.write_all(text.as_bytes()).and_then(|()| draft.as_file().sync_data())?;
    for number in 1.. {
        let file = folder.join(if number == 1 { format!("{stem}.toml") } else { format!("{stem} ({number}).toml") });
        match draft.persist_noclobber(&file) {
            Err(taken) if taken.error.kind() != io::ErrorKind::AlreadyExists => return Err(taken.error.into()),
            Err(taken) if !fs::read_to_string(&file).is_ok_and(|there| there == text) => draft = taken.file,
            _ => return Ok(file),
        }
    }
    unreachable!("the numbers do not end")
}
