//! Changes how a folder's laps stand: by a ruling, or by other gates. Its ideal laps follow.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::adoption::Adoption;
use super::gather::{is_same_road, on_other_gates};
use super::ideal;
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::road::is_same_length;
use crate::model::row::PlaceColumns;
use crate::model::{Decision, SessionId, Track};
use crate::store::{self, Change, Lap, League, Metadata, Rulings, Shelf, TrackLaps, name};
use crate::text;

/// No track's gates lie further apart than this many metres.
const ELSEWHERE: f32 = 100_000.0;

/// Rules on a lap, and gives it as it then stands. The ideal laps in `folder` follow.
pub fn rule(lap: &Lap, decision: Decision, reason: &str, folder: &Path) -> Result<Lap> {
    let ruled = Rulings::add(lap, decision, reason)?;
    // The ruling stands by now, and whoever heard of a failure would give it a second time.
    if let Err(error) = ideal::refresh(folder, &HashSet::from([lap.metadata.session])) {
        log::warn!("the ruling stands, but its ideal lap could not be made anew: {error}");
    }
    Ok(ruled)
}

/// What a league must change along with a track, if anything.
pub(super) type Handover<'a> = Option<&'a dyn Fn(&mut League)>;

/// What became of a folder that was timed again.
pub struct Retimed {
    /// The laps as they now stand.
    pub laps: Vec<Lap>,
    /// The track file that later recordings in the folder will use.
    pub track_file: PathBuf,
}

/// Times a folder's laps of one track on that track's new gates, in place.
///
/// Each folder that holds some of them changes all at once, so a crash leaves its old laps and track file or its new ones.
pub fn retime(folder: &Path, track: &Track) -> Result<Retimed> {
    retime_among(folder, store::find(folder)?, track, None)
}

/// The same for only some of the folder's laps.
pub(super) fn retime_among(folder: &Path, laps: Vec<Lap>, track: &Track, handover: Handover<'_>) -> Result<Retimed> {
    let driven = laps.into_iter().filter(|lap| !lap.metadata.ideal);
    let mut candidates = Vec::new();
    for known in store::by_track(driven) {
        candidates.extend(Candidate::of(&known, track)?);
    }
    choose(&mut candidates, track);
    let first = candidates
        .first()
        .ok_or_else(|| LapsError::NoneOnTrack(track.name.clone()))
        .at(|| Location::File(folder.into()))?;
    // The gates as the path has completed them and put them in order.
    let whole = Track { corners: track.corners.clone(), ..first.example.metadata.track() };
    let shape = first.example.corners()?;

    let left_out: u64 = candidates.iter().map(|candidate| candidate.left_out).sum();
    if left_out > 0 {
        let laps = text::counted(left_out, "lap");
        log::warn!(
            "left {laps} as they are, for lack of rows or positions, or because a game or another program timed them"
        );
    }
    let mut amendments: Vec<_> = candidates.into_iter().flat_map(|candidate| candidate.folders).collect();
    let mut sessions = HashSet::new();
    let mut old_tracks = Vec::new();
    for Amendment { old, new, .. } in &amendments {
        report_spent_rulings(old, new);
        sessions.extend(old.iter().map(|lap| lap.metadata.session));
        let on_same_gates = old.chunk_by(|a, b| a.metadata.gates == b.metadata.gates);
        old_tracks.extend(on_same_gates.map(|laps| laps[0].metadata.track()));
    }

    // The top comes first: only laps that still have the old gates tell another try which track file is the old one.
    let mut adoption = Adoption { track: whole, old_tracks, shape };
    let top = match amendments.iter().position(|amendment| amendment.home == folder) {
        Some(place) => amendments.remove(place),
        None => Amendment::begin(folder)?,
    };
    let track_file = top.commit_as_top(&mut adoption, &[], handover)?;
    for mut amendment in amendments {
        adoption.beside(&amendment.old, folder, &mut amendment.change)?;
        amendment.commit()?;
    }
    ideal::refresh(folder, &sessions)?;
    let laps = store::find(folder)?.into_iter().filter(|lap| sessions.contains(&lap.metadata.session)).collect();
    Ok(Retimed { laps, track_file })
}

/// Gives laps the name of a track whose gates they have already, and saves that track, all at once. No time changes.
pub(super) fn rename(folder: &Path, laps: &[&Lap], track: &Track, handover: Handover<'_>) -> Result<()> {
    let mut top = Amendment::begin(folder)?;
    for lap in laps.iter().filter(|lap| lap.metadata.track_name != track.name) {
        let file = name::sidecar(&lap.path);
        let mut write = || -> Result<()> {
            let named = Metadata { track_name: track.name.clone(), ..Metadata::load(&file)? };
            Ok(top.change.write(&file, &named.to_json())?)
        };
        write().at(|| Location::Output(file.clone()))?;
    }
    let mut adoption = Adoption { track: track.clone(), old_tracks: vec![track.clone()], shape: Vec::new() };
    top.commit_as_top(&mut adoption, laps, handover)?;

    // A save that was cut off may have moved the gates, but not those of the ideal laps.
    let own: HashSet<_> = laps.iter().map(|lap| lap.metadata.session).collect();
    let mut behind = store::find(folder)?;
    behind.retain(|lap| lap.metadata.ideal && *lap.metadata.gates != *track.gates);
    let sessions = behind.iter().flat_map(|ideal| &ideal.metadata.ideal_sessions);
    let sessions: HashSet<_> = sessions.copied().filter(|session| own.contains(session)).collect();
    if sessions.is_empty() { Ok(()) } else { ideal::refresh(folder, &sessions) }
}

/// Times laps on a track, below `scratch`, and gives the new ones. The sessions that stay as they are leave `old`.
pub(super) fn successors(old: &mut Vec<Lap>, track: &Track, scratch: &Path) -> Result<Vec<Lap>> {
    let mut new = on_other_gates(old, track, scratch)?;
    // A drive that has no gates may have been anywhere, so only a finished lap makes it one of this track's.
    let gated = old.iter().filter(|lap| !lap.metadata.gates.is_empty());
    let finished = new.iter().filter(|lap| lap.metadata.completed);
    let belonging: HashSet<_> = gated.chain(finished).map(|lap| lap.metadata.session).collect();
    new.retain(|lap| belonging.contains(&lap.metadata.session));
    let timed: HashSet<_> = new.iter().map(|lap| lap.metadata.session).collect();
    old.retain(|lap| timed.contains(&lap.metadata.session));
    Ok(new)
}

/// A ruled lap can become an outlap, or part of another ruled lap.
fn report_spent_rulings(old: &[Lap], new: &[Lap]) {
    for lap in old.iter().filter(|lap| !lap.rulings.is_empty()) {
        let is_heir =
            |new: &Lap| new.id() == lap.id() && new.result.verdict.is_finished() >= lap.result.verdict.is_finished();
        if !new.iter().any(is_heir) {
            log::warn!("{} is no lap of its own on the new gates, so its rulings may need a second look", lap.name());
        }
    }
}

/// One of the folder's tracks whose laps the new gates can time.
struct Candidate {
    name: String,
    /// A valid lap on the new gates.
    example: Lap,
    folders: Vec<Amendment>,
    left_out: u64,
}

/// What changes in one folder and below it.
struct Amendment {
    home: PathBuf,
    change: Change,
    old: Vec<Lap>,
    new: Vec<Lap>,
}

impl Amendment {
    fn begin(home: &Path) -> Result<Self> {
        // This clears what an earlier try left.
        Shelf::open(home)?;
        let change = Change::begin(home).at(|| Location::LapFolder(home.into()))?;
        Ok(Self { home: home.into(), change, old: Vec::new(), new: Vec::new() })
    }

    fn commit(self) -> Result<()> {
        let Self { home, mut change, old, new } = self;
        let commit = || {
            new.iter().try_for_each(|lap| change.add(&lap.path).map(drop))?;
            change.commit(&old, new.into_iter().map(|lap| lap.metadata).collect())
        };
        commit().map(drop).at(|| Location::LapFolder(home))
    }

    /// For the folder that was named, whose track file and events change too. Gives the track file.
    fn commit_as_top(mut self, adoption: &mut Adoption, laps: &[&Lap], handover: Handover<'_>) -> Result<PathBuf> {
        let track_file = adoption.at_top(&self.home, &mut self.change)?;
        adoption.beside(laps.iter().copied().chain(&self.old), &self.home, &mut self.change)?;
        let _turn = handover.map(|edit| League::update_with(&self.home, &mut self.change, edit)).transpose()?;
        self.commit()?;
        Ok(track_file)
    }
}

impl Candidate {
    fn of(known: &TrackLaps, track: &Track) -> Result<Option<Self>> {
        let mut by_folder = BTreeMap::<&Path, Vec<Lap>>::new();
        let mut left_out = 0;
        let homes = homes(known.laps());
        for lap in known.laps() {
            if can_meet(lap, track)? {
                by_folder.entry(homes[&lap.metadata.session]).or_default().push(lap.clone());
            } else {
                left_out += u64::from(lap.result.is_attempt());
            }
        }
        let mut folders = Vec::new();
        for (directory, mut old) in by_folder {
            let begun = Amendment::begin(directory)?;
            let new = successors(&mut old, track, begun.change.stage())?;
            folders.push(Amendment { old, new, ..begun });
        }

        let all_new: Vec<_> = folders.iter().flat_map(|folder| folder.new.iter().cloned()).collect();
        let old_example = TrackLaps::example(folders.iter().flat_map(|folder| &folder.old));
        let fits = old_example.is_some_and(|old| is_same_road(old, &all_new));
        let example = if fits { TrackLaps::example(&all_new).cloned() } else { None };
        Ok(example.map(|example| Self { name: known.name.clone(), example, folders, left_out }))
    }
}

/// The deepest folder that holds all of each session, some of whose laps may be filed away below it.
pub(super) fn homes<'a>(laps: impl IntoIterator<Item = &'a Lap>) -> HashMap<SessionId, &'a Path> {
    let mut homes = HashMap::<SessionId, &Path>::new();
    for lap in laps {
        let home = homes.entry(lap.metadata.session).or_insert(lap.directory());
        *home = home.ancestors().find(|above| lap.directory().starts_with(above)).unwrap_or(home);
    }
    homes
}

pub(super) fn can_meet(lap: &Lap, track: &Track) -> Result<bool> {
    let starts = lap.metadata.gates.first().zip(track.gates.first());
    let is_near = starts.is_none_or(|(a, b)| a.place.distance(b.place).is_some_and(|apart| apart < ELSEWHERE));
    let is_ours = lap.metadata.has_steady_clock() && lap.path.exists();
    Ok(is_near && is_ours && PlaceColumns::among(lap.rows()?.channels()).exist())
}

/// Where several layouts pass the gates, the file's name or else its length says which is meant.
fn choose(candidates: &mut Vec<Candidate>, track: &Track) {
    let has_name = |candidate: &Candidate| candidate.name == track.name;
    let has_length = |candidate: &Candidate| {
        track.length.is_some_and(|length| is_same_length(length, candidate.example.result.distance))
    };
    for test in [&has_length as &dyn Fn(&Candidate) -> bool, &has_name] {
        if candidates.iter().any(test) {
            candidates.retain(test);
        }
    }
}
