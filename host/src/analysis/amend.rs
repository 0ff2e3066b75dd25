//! Changes how a folder's laps stand: by a ruling, or by other gates. Its ideal laps follow.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::gather::{is_same_road, on_other_gates};
use super::ideal;
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::road::is_same_length;
use crate::model::row::PlaceColumns;
use crate::model::{Corner, Decision, SessionId, Track};
use crate::store::{self, Change, Lap, Metadata, Rulings, TrackLaps, name, track_file};
use crate::text;

/// No track's gates lie further apart than this many metres.
const ELSEWHERE: f32 = 100_000.0;

/// Rules on a lap, and gives it as it then stands. The ideal laps in `folder` follow.
pub fn rule(lap: &Lap, decision: Decision, reason: &str, folder: &Path) -> Result<Lap> {
    let ruled = Rulings::add(lap, decision, reason)?;
    ideal::refresh(folder, &HashSet::from([lap.metadata.session]))?;
    Ok(ruled)
}

/// What became of a folder that was timed again.
pub struct Retimed {
    /// The laps as they now stand.
    pub laps: Vec<Lap>,
    /// The track file that later recordings in the folder will use.
    pub track_file: PathBuf,
}

/// Times a folder's laps of one track on that track's new gates, in place.
///
/// Each folder that holds some of them changes all at once, so a crash leaves its old laps or its new ones.
pub fn retime(folder: &Path, track: &Track) -> Result<Retimed> {
    retime_among(folder, store::find(folder)?, track)
}

/// The same for only some of the folder's laps.
pub(super) fn retime_among(folder: &Path, laps: Vec<Lap>, track: &Track) -> Result<Retimed> {
    let location = || Location::LapFolder(folder.into());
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
    let mut whole = Track { corners: track.corners.clone(), ..first.example.metadata.track() };
    let shape_corners = first.example.corners()?;

    let mut sessions = HashSet::<SessionId>::new();
    let mut old_tracks: Vec<Track> = Vec::new();
    let mut directories = BTreeSet::new();
    for candidate in candidates {
        if candidate.left_out > 0 {
            let laps = text::counted(candidate.left_out, "lap");
            log::warn!(
                "left {laps} as they are, for lack of positions or because a game or another program timed them"
            );
        }
        for Replacement { mut change, old, new } in candidate.folders {
            report_spent_rulings(&old, &new);
            sessions.extend(old.iter().map(|lap| lap.metadata.session));
            directories.extend(old.iter().map(|lap| lap.directory().to_owned()));
            old_tracks
                .extend(old.chunk_by(|a, b| a.metadata.gates == b.metadata.gates).map(|laps| laps[0].metadata.track()));
            new.iter().try_for_each(|lap| change.add(&lap.path).map(drop)).at(location)?;
            change.commit(&old, new.into_iter().map(|lap| lap.metadata).collect()).at(location)?;
        }
    }
    let track_file = adopt_track(folder, &mut whole, &old_tracks, shape_corners)?;
    adopt_below(folder, &directories, &whole, &old_tracks)?;
    ideal::refresh(folder, &sessions)?;
    let laps = store::find(folder)?.into_iter().filter(|lap| sessions.contains(&lap.metadata.session)).collect();
    Ok(Retimed { laps, track_file })
}

/// Gives laps the name of a track whose gates they have already, and saves that track. No time changes.
pub(super) fn rename(folder: &Path, laps: &[&Lap], track: &Track) -> Result<()> {
    for lap in laps.iter().filter(|lap| lap.metadata.track_name != track.name) {
        let file = name::sidecar(&lap.path);
        let write = || -> Result<()> {
            let named = Metadata { track_name: track.name.clone(), ..Metadata::load(&file)? };
            Ok(store::Replacement::begin(&file)?.commit_with(&named.to_json())?)
        };
        write().at(|| Location::Output(file.clone()))?;
    }
    let old = std::slice::from_ref(track);
    adopt_track(folder, &mut track.clone(), old, Vec::new())?;
    adopt_below(folder, &laps.iter().map(|lap| lap.directory().to_owned()).collect(), track, old)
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
    folders: Vec<Replacement>,
    left_out: u64,
}

struct Replacement {
    change: Change,
    old: Vec<Lap>,
    new: Vec<Lap>,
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
            let change = Change::begin(directory).at(|| Location::LapFolder(directory.into()))?;
            let new = successors(&mut old, track, change.stage())?;
            folders.push(Replacement { change, old, new });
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

fn is_among(saved: &Track, old: &[Track]) -> bool {
    old.iter().any(|old| old.has_gates_of(saved) && old.length == saved.length)
}

/// A track file beside the laps speaks before the folder's, so it must not stay behind.
fn adopt_below(folder: &Path, directories: &BTreeSet<PathBuf>, new: &Track, old: &[Track]) -> Result<()> {
    for directory in directories.iter().filter(|directory| *directory != folder) {
        if track_file::saved(directory).iter().any(|(_, saved)| is_among(saved, old)) {
            adopt_track(directory, &mut new.clone(), old, Vec::new())?;
        }
    }
    Ok(())
}

/// Makes sure that the next recording finds the new gates in the folder, and not the old.
/// A track without corners keeps those of the old file, or else gets those of its `shape`.
fn adopt_track(folder: &Path, new: &mut Track, old: &[Track], shape: Vec<Corner>) -> Result<PathBuf> {
    let mut kept = None;
    let mut corners = shape;
    for (file, saved) in track_file::saved(folder) {
        let has_gate = |gate| new.gates.iter().any(|known| known.is_like(gate));
        let has_new_gates = saved.gates.len() == new.gates.len()
            && saved.gates[0].is_like(&new.gates[0])
            && saved.gates.iter().all(has_gate);
        let is_other_layout = saved.length.zip(new.length).is_some_and(|(a, b)| !is_same_length(a, b));
        if has_new_gates && saved.name == new.name && (new.corners.is_empty() || new.corners == saved.corners) {
            kept = Some((file, saved));
        } else if (has_new_gates && !is_other_layout) || is_among(&saved, old) {
            log::info!("the old track is in {}", track_file::retire(&file)?.display());
            if !saved.corners.is_empty() {
                corners = saved.corners;
            }
        }
    }
    if new.corners.is_empty() {
        new.corners = corners;
    }
    let Some((file, saved)) = kept else { return track_file::save(new, folder) };
    if saved.corners.is_empty() && !new.corners.is_empty() {
        track_file::add_corners(&file, &new.corners)?;
    }
    Ok(file)
}
