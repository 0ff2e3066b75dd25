//! Makes a track of lines that a person has placed, and tries or saves it.

use std::cmp::Reverse;
use std::sync::Arc;

use lapgate_core::Kind;
use serde::Deserialize;

use super::{Editor, Trial, TriedSession, obstacle};
use crate::analysis::organise::lasting_name;
use crate::analysis::season::is_own_name;
use crate::analysis::{Season, SessionLaps, Standings, amend};
use crate::error::{LapsError, LeagueError, Limit, Result, TrackError};
use crate::model::{Corner, Gate, Track, TrackId};
use crate::record::Traffic;
use crate::store::{Lap, League, TrackLaps};
use crate::{MAX_SECTORS, text};

/// Lines that lie closer than these metres are within a receiver's error of each other.
const LEAST_GAP: f32 = 10.0;
/// A line within these metres of where it was has not moved.
const UNMOVED: f32 = 0.05;
/// A trial takes the newest sessions until it has this many laps, so that it answers while the user looks on.
const TRIED_LAPS: usize = 40;

/// A track as a person wants it.
#[derive(Clone, Debug, Deserialize)]
pub struct Edit {
    /// The track's name.
    pub name: String,
    /// Metres along the driven line: the start, the sector lines in any order, and last a stage's finish.
    pub lines: Vec<f32>,
    /// A name for each of the plan's corners.
    pub corners: Vec<String>,
}

impl Editor<'_> {
    /// The times that an edit would give. No file changes.
    pub fn try_out(&self, edit: &Edit) -> Result<Trial> {
        let track = self.edited(edit)?;
        let gates = (!self.has_gates_of(&track)).then_some(&track);
        let (sample, untried) = self.sample();
        let mut sessions = Vec::new();
        for session in &sample {
            sessions.extend(TriedSession::of(session, gates)?);
        }
        let is_left_out = |lap: &&&Lap| lap.result.is_attempt() && obstacle(lap).is_some();
        Ok(Trial { sessions, untried, left_out: self.laps.iter().filter(is_left_out).count() })
    }

    /// Carries out an edit in place, and gives the track's id in the standings that `look` then finds.
    pub fn save(&self, edit: &Edit, look: impl FnOnce() -> Arc<Standings>) -> Result<TrackId> {
        let track = self.edited(edit)?;
        let is_in_league = self.is_named_in(self.season.league);
        let by_name = |league: &mut League| self.hand_over(league, &track.name);
        // Among namesakes the events need the track's new id, which is known only afterwards.
        let handover: amend::Handover<'_> =
            if is_in_league && !self.has_namesake(&track.name) { Some(&by_name) } else { None };
        if self.has_gates_of(&track) {
            let own: Vec<_> = self.laps.iter().copied().filter(|lap| lap.metadata.is_gated()).collect();
            amend::rename(self.folder, &own, &track, handover)?;
        } else {
            amend::retime_among(self.folder, self.laps.iter().copied().cloned().collect(), &track, handover)?;
        }

        let standings = look();
        let is_new = |lap: &Lap| {
            let own = &lap.as_recorded().metadata;
            own.track_name == track.name && own.gates.first().is_some_and(|start| start.is_like(&track.gates[0]))
        };
        let saved = standings.tracks().iter().find(|known| known.laps().any(is_new)).ok_or(LapsError::UnknownTrack)?;
        let heir = lasting_name(&standings, saved);
        if is_in_league && (handover.is_none() || heir != track.name) {
            League::update(self.folder, |league| {
                self.hand_over(league, &heir);
                Ok(())
            })?;
        }
        Ok(saved.id)
    }

    fn is_own_stage(&self, stage: &str) -> bool {
        self.known.is_some_and(|known| is_own_name(stage, known))
    }

    fn is_named_in(&self, league: &League) -> bool {
        let in_events = league.events.iter().flat_map(|event| &event.stages);
        in_events.chain(league.stage_names.iter().map(|given| &given.stage)).any(|stage| self.is_own_stage(stage))
    }

    /// An event knows a stage by its name or its id, and both may have changed.
    fn hand_over(&self, league: &mut League, heir: &str) {
        league.stage_names.retain(|given| !self.is_own_stage(&given.stage));
        let stages = league.events.iter_mut().flat_map(|event| &mut event.stages);
        stages.filter(|stage| self.is_own_stage(stage)).for_each(|stage| *stage = heir.into());
    }

    fn has_namesake(&self, name: &str) -> bool {
        self.season.standings.tracks().iter().any(|other| other.id != self.id && is_own_name(name, other))
    }

    /// Whether every lap that could be timed again is on these gates already.
    fn has_gates_of(&self, track: &Track) -> bool {
        self.laps.iter().filter(|lap| obstacle(lap).is_none()).all(|lap| *lap.metadata.gates == *track.gates)
    }

    fn edited(&self, edit: &Edit) -> Result<Track> {
        let name = text::label(&edit.name);
        self.check_name(&name)?;
        let lines = self.in_order(&edit.lines)?;
        let mut track =
            Track { name, gates: self.gates_at(&lines)?, corners: self.named_corners(edit)?, ..self.track.clone() };
        track.sectors_by_distance = false;
        if let (Kind::Stage, [start, .., finish], [old_start, .., old_finish]) =
            (track.kind, &lines[..], &self.lines[..])
            && !track.ends().eq(self.track.ends())
        {
            let growth = f64::from((finish - start) / (old_finish - old_start));
            track.length = track.length.map(|length| (length * growth).round());
            let is_within = |corner: &Corner| self.metres_of(corner).is_some_and(|at| (*start..*finish).contains(&at));
            track.corners.retain(is_within);
        }
        track.check()?;
        Ok(track)
    }

    fn check_name(&self, name: &str) -> Result<()> {
        let Season { standings, .. } = self.season;
        let has_it = |other: &TrackLaps| self.season.name_of(other).to_lowercase() == name.to_lowercase();
        if name.is_empty() {
            Err(TrackError::NoName.into())
        } else if !self.known.is_some_and(has_it) && standings.tracks().iter().any(has_it) {
            Err(LeagueError::Taken(name.into()).into())
        } else {
            Ok(())
        }
    }

    fn named_corners(&self, edit: &Edit) -> Result<Vec<Corner>> {
        let names: Vec<_> = edit.corners.iter().map(|name| text::label(name)).collect();
        if names.len() != self.track.corners.len() || names.iter().any(String::is_empty) {
            return Err(TrackError::CornerNames.into());
        }
        Ok(self.track.corners.iter().zip(names).map(|(corner, name)| Corner { name, ..corner.clone() }).collect())
    }

    /// The lines in driving order.
    fn in_order(&self, lines: &[f32]) -> Result<Vec<f32>> {
        let is_stage = self.track.kind == Kind::Stage;
        let length = self.line.way.length();
        let sectors = lines.len().saturating_sub(is_stage.into());
        if sectors > MAX_SECTORS {
            return Err(Limit::Sectors(sectors).into());
        }
        let [start, ..] = *lines else { return Err(TrackError::NoGates.into()) };
        let finish = if is_stage { lines[lines.len() - 1] } else { length };
        let allowed = if is_stage { start.max(0.0)..=finish.min(length) } else { 0.0..=length };
        if !lines.iter().all(|line| allowed.contains(line)) {
            return Err(TrackError::OffLine.into());
        }

        let from_start = |line: f32| if line < start { line - start + length } else { line - start };
        let mut lines = lines.to_vec();
        lines.sort_by(|&a, &b| from_start(a).total_cmp(&from_start(b)));
        let passes: Vec<_> = lines.iter().map(|&line| from_start(line)).chain((!is_stage).then_some(length)).collect();
        let is_as_it_was = lines == self.lines;
        if !is_as_it_was && passes.array_windows().any(|[before, after]| after - before < LEAST_GAP) {
            return Err(TrackError::CloseLines(LEAST_GAP).into());
        }
        Ok(lines)
    }

    fn gates_at(&self, lines: &[f32]) -> Result<Vec<Gate>> {
        let kept = |line: f32| self.lines.iter().position(|old| (old - line).abs() < UNMOVED);
        let has_new = lines.iter().any(|&line| kept(line).is_none());
        let traffic = if has_new { self.traffic()? } else { Traffic::default() };
        let gate = |&line: &f32| match kept(line) {
            Some(index) => Some(self.track.gates[index]),
            None => {
                let (place, direction) = self.line.at(line)?;
                traffic.gate(place, direction, self.line.share_of_lap(line))
            }
        };
        Ok(lines.iter().map(gate).collect::<Option<_>>().ok_or(TrackError::OffLine)?)
    }

    fn traffic(&self) -> Result<Traffic> {
        let mut traffic = Traffic::default();
        for lap in self.sample().0.iter().flat_map(|session| &session.laps).filter(|lap| obstacle(lap).is_none()) {
            if lap.metadata.valid || lap.id() == self.example.id() {
                traffic.add_whole(lap)?;
            } else {
                traffic.add(lap)?;
            }
        }
        Ok(traffic)
    }

    /// The newest sessions and the drawn lap's, and how many others there are.
    fn sample(&self) -> (Vec<SessionLaps<'_>>, usize) {
        let mut sessions = SessionLaps::among(self.laps.iter().copied());
        sessions.sort_by_key(|session| Reverse(session.began()));
        let all = sessions.len();
        let mut taken = 0;
        sessions.retain(|session| {
            let has_room = taken < TRIED_LAPS;
            taken += session.laps.len();
            has_room || session.id == self.example.metadata.session
        });
        let untried = all - sessions.len();
        (sessions, untried)
    }
}
