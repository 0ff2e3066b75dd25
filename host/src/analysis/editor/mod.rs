//! Edits a track in metres along a driven line, so that nobody needs its coordinates.

mod edit;
mod line;
mod trial;

use std::path::Path;

use lapgate_core::Kind;
use serde::Serialize;

pub use self::edit::Edit;
use self::line::Line;
pub use self::trial::{Times, Trial, TriedLap, TriedSession};
use super::Season;
use super::gather::run_with;
use crate::error::{LapsError, Result};
use crate::model::road::is_same_length;
use crate::model::{Corner, Gate, LapId, SessionId, Track, TrackId};
use crate::store::{Lap, TrackLaps, track_file};

/// A plan has no more points than this, which a page still draws at once.
const MOST_POINTS: usize = 4000;
const NO_POSITIONS: &str = "their rows have no positions, or the car did not move";

/// What to edit.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// A track, on a typical lap.
    Track(TrackId),
    /// A session's track or, where it has none, its drive.
    Session(SessionId),
    /// A track on the line of an earlier [`Plan`].
    Planned(TrackId, LapId),
}

/// One track of a folder, or a drive that is to become a stage.
pub struct Editor<'a> {
    season: Season<'a>,
    folder: &'a Path,
    id: TrackId,
    /// The track that the edit takes the place of.
    known: Option<&'a TrackLaps>,
    /// Those that an edit is for, as their files have them.
    laps: Vec<&'a Lap>,
    /// The lap whose line is drawn.
    example: &'a Lap,
    line: Line,
    track: Track,
    /// The metres of each of the track's gates.
    lines: Vec<f32>,
}

/// A track as it is drawn.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Plan {
    /// The track's id.
    pub track: TrackId,
    /// The lap whose line this is.
    pub lap: LapId,
    /// The track's name.
    pub name: String,
    /// Whether it has a finish of its own.
    pub is_stage: bool,
    /// The line's metres.
    pub length: f32,
    /// X and Z in metres, evenly spaced from the line's beginning to its end.
    pub points: Vec<[f32; 2]>,
    /// The metres of each gate. A drive has none.
    pub lines: Vec<f32>,
    /// Each corner's name and metres.
    pub corners: Vec<(String, Option<f32>)>,
    /// Why a logger cannot take the track.
    pub not_for_logger: Option<String>,
}

impl<'a> Editor<'a> {
    /// Refuses laps that cannot be timed again, with the reason.
    pub fn open(season: Season<'a>, folder: &'a Path, target: Target) -> Result<Self> {
        let tracks = season.standings.tracks();
        let known = find(tracks, target).ok_or(LapsError::UnknownTrack)?;
        let example = example(known, target)?;
        let is_drive = !example.metadata.valid;
        let mut laps: Vec<_> = if is_drive {
            // Other drives may have taken the same road.
            let all = season.standings.laps().map(Lap::as_recorded);
            let is_own = |lap: &Lap| lap.metadata.session == example.metadata.session;
            all.filter(|lap| is_trackless(lap) || is_own(lap)).collect()
        } else {
            known.laps().map(Lap::as_recorded).filter(|lap| !is_trackless(lap)).collect()
        };
        let id = known.id;
        // The standings may list a drive with a track that it has nothing to do with.
        let known = (!is_drive || !has_valid_lap(known)).then_some(known);
        laps.sort_by(|a, b| a.metadata.order().cmp(&b.metadata.order()));

        let mut track = Track { kind: Kind::Stage, ..Track::default() };
        if !is_drive {
            track = example.metadata.track();
            track.corners = saved_corners(&track, example, folder).map_or_else(|| example.corners(), Ok)?;
        }
        track.name = known.map(|known| season.name_of(known)).unwrap_or_default();
        let is_closed = track.kind == Kind::Circuit;
        let pieces = if is_closed { vec![example.clone()] } else { with_approaches(example, &laps) };
        let line = Line::of(&pieces, example, is_closed)?.ok_or(LapsError::CannotRetime(NO_POSITIONS))?;
        let metres = |(index, gate): (usize, &Gate)| match index {
            0 if is_closed => Some(0.0),
            0 => line.metres_near(gate.place, gate.heading, line.lap.start),
            _ if index == track.sectors() => line.metres_near(gate.place, gate.heading, line.lap.end),
            _ => line.metres_of(gate.place, gate.heading),
        };
        let lines: Option<Vec<_>> = track.gates.iter().enumerate().map(metres).collect();
        let lines = lines.ok_or(LapsError::CannotRetime(NO_POSITIONS))?;
        Ok(Self { season, folder, id, known, laps, example, line, track, lines })
    }

    /// The track as it is saved.
    pub fn track(&self) -> &Track {
        &self.track
    }

    /// What there is to draw.
    pub fn plan(&self) -> Plan {
        let way = &self.line.way;
        let steps = way.points().len().min(MOST_POINTS);
        let stations = (0..=steps).filter_map(|step| way.at(way.length() * step as f32 / steps as f32));
        let tenths = |metres: f32| (metres * 10.0).round() / 10.0;
        Plan {
            track: self.id,
            lap: self.example.id(),
            name: self.track.name.clone(),
            is_stage: self.track.kind == Kind::Stage,
            length: way.length(),
            points: stations.map(|station| [station.position.x, station.position.z].map(tenths)).collect(),
            lines: self.lines.clone(),
            corners: self.track.corners.iter().map(|corner| (corner.name.clone(), self.metres_of(corner))).collect(),
            not_for_logger: self.track.logger_line().err().map(|error| error.to_string()),
        }
    }

    fn metres_of(&self, corner: &Corner) -> Option<f32> {
        self.line.metres_of(corner.place, corner.heading)
    }
}

/// Whether a lap is a whole drive in which no track was found.
fn is_trackless(lap: &Lap) -> bool {
    let Lap { metadata, result, .. } = lap.as_recorded();
    metadata.gates.is_empty() && !metadata.completed && result.number == 1 && metadata.has_steady_clock()
}

fn has_valid_lap(track: &TrackLaps) -> bool {
    track.laps().any(|lap| lap.metadata.valid)
}

fn find(tracks: &[TrackLaps], target: Target) -> Option<&TrackLaps> {
    match target {
        Target::Track(id) | Target::Planned(id, _) => tracks.iter().find(|track| track.id == id),
        Target::Session(id) => tracks.iter().find(|track| track.laps().any(|lap| lap.metadata.session == id)),
    }
}

/// A valid lap of middling length on the newest gates, or else the longest drive.
fn example(known: &TrackLaps, target: Target) -> Result<&Lap> {
    let is_drive = match target {
        Target::Session(id) if known.laps().filter(|lap| lap.metadata.session == id).all(is_trackless) => true,
        _ => !has_valid_lap(known),
    };
    let is_wanted = |lap: &&Lap| match target {
        Target::Planned(_, id) => lap.id() == id,
        Target::Session(id) if is_drive => lap.metadata.session == id,
        _ => is_drive || lap.metadata.valid,
    };
    let mut laps: Vec<_> = known.laps().filter(|lap| !lap.metadata.ideal).filter(is_wanted).collect();
    laps.sort_by(|a, b| b.metadata.order().cmp(&a.metadata.order()));
    let newest = laps.first().ok_or(LapsError::UnknownTrack)?;
    let reason = obstacle(newest.as_recorded());
    laps.retain(|lap| lap.recorded.is_none() && obstacle(lap).is_none());
    if let Some(newest) = laps.first().copied().filter(|lap| lap.metadata.valid) {
        laps.retain(|lap| lap.metadata.gates == newest.metadata.gates);
    }
    Ok(TrackLaps::example(laps).ok_or(LapsError::CannotRetime(reason.unwrap_or(NO_POSITIONS)))?)
}

/// Why a lap cannot be timed again, as far as that is known without its rows.
fn obstacle(lap: &Lap) -> Option<&'static str> {
    if lap.metadata.clocked {
        Some("a game's own clock timed them")
    } else if !lap.metadata.has_steady_clock() {
        Some("another program timed them")
    } else if !lap.path.exists() {
        Some("only their metadata is there")
    } else {
        None
    }
}

/// A run with the driving before and after it, into which its ends may be moved.
fn with_approaches(lap: &Lap, laps: &[&Lap]) -> Vec<Lap> {
    let Some((run, index)) = run_with(lap, laps.iter().copied()) else { return vec![lap.clone()] };
    let first = run[..index].iter().rposition(|other| other.metadata.valid).map_or(0, |before| before + 1);
    let after = run[index + 1..].iter().take_while(|other| !other.metadata.valid).count();
    run[first..=index + after].to_vec()
}

/// Those of the nearest track file with the lap's gates.
fn saved_corners(track: &Track, lap: &Lap, folder: &Path) -> Option<Vec<Corner>> {
    let is_own = |saved: &Track| {
        let is_as_long = saved.length.zip(track.length).is_none_or(|(a, b)| is_same_length(a, b));
        saved.has_gates_of(track) && is_as_long && !saved.corners.is_empty()
    };
    let folders = lap.directory().ancestors().take_while(|above| above.starts_with(folder));
    folders.flat_map(track_file::newest_first).find(is_own).map(|saved| saved.corners)
}
