//! The ideal lap: the best time in each sector, with the rows of the lap that set it.

mod join;
mod origins;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use lapgate_core::Duration;

pub(super) use self::origins::Origins;
use super::Winners;
use super::retirements::retire;
use crate::error::{LapsError, Locate, Result};
use crate::model::SessionId;
use crate::record::{Recording, Session};
use crate::store::{self, Change, Draft, Lap, Metadata, Shelf};

/// Timing a lap's rows again changes a time by less than this.
const SAME_TIME: Duration = Duration::from_millis(1);

impl Session {
    /// Closes the session and, if it has a finished lap, writes its ideal lap too.
    pub fn finish(mut self) -> Result<Vec<Lap>> {
        let directory = self.folder().directory().to_owned();
        with_ideal_laps(self.close()?, &directory)
    }
}

impl Recording {
    /// Closes the recording, and writes the ideal lap of each track on which a lap was finished.
    pub fn finish(self) -> Result<Vec<Lap>> {
        let directory = self.output().to_owned();
        with_ideal_laps(self.close()?, &directory)
    }
}

pub(super) fn with_ideal_laps(mut laps: Vec<Lap>, directory: &Path) -> Result<Vec<Lap>> {
    // A log that was named twice has given its laps twice, and the later stand.
    let mut seen = HashSet::new();
    laps.reverse();
    laps.retain(|lap| seen.insert(lap.id()) && lap.path.exists());
    laps.reverse();
    laps.extend(after_recording(&laps, directory)?);
    Ok(laps)
}

/// Writes the ideal lap of each set of gates at which one of these laps was finished.
/// It takes the place of those that were made of some of the same sessions, and of no others.
pub(crate) fn after_recording(laps: &[Lap], directory: &Path) -> Result<Vec<Lap>> {
    let laps = &judged(laps.to_vec());
    let origins = Origins::among(laps);
    let is_superseded = |old_lap: &Lap, new: &Metadata| {
        let old = &old_lap.metadata;
        let is_part =
            !old.ideal_sessions.is_empty() && old.ideal_sessions.iter().all(|id| new.ideal_sessions.contains(id));
        is_part
            && (old.gates != new.gates
                || new.duration() <= old.duration() + SAME_TIME
                || origins.have_overtaken(old_lap))
    };
    let sets = store::by_gates(laps.iter().cloned());
    sets.iter().filter(|laps| is_worthy(laps)).map(|laps| replace(laps, directory, &[], is_superseded)).collect()
}

/// Writes the ideal lap of laps that the same gates timed.
pub fn write(laps: &[Lap], directory: &Path) -> Result<Lap> {
    replace(&judged(laps.to_vec()), directory, &[], |_, _| false)
}

/// A wreck has no last sector to give.
fn judged(mut laps: Vec<Lap>) -> Vec<Lap> {
    retire(&mut laps);
    laps
}

/// The ideal laps that may be superseded are those of the laps' own sessions and of the `others`.
fn replace(
    laps: &[Lap],
    directory: &Path,
    others: &[SessionId],
    is_superseded: impl Fn(&Lap, &Metadata) -> bool,
) -> Result<Lap> {
    let winners = Winners::among(laps);
    if winners.ideal().is_none() {
        let untimed = winners.sectors.iter().position(Option::is_none).unwrap_or(0);
        return Err(LapsError::NoSectorTime(untimed + 1).into());
    }
    let origins: Vec<_> = winners.sectors.into_iter().flatten().collect();
    let mut shelf = Shelf::open(directory)?;
    let (mut draft, mut metadata) = join::join(&origins, &shelf)?;

    let driven = || laps.iter().map(|lap| &lap.metadata).filter(|lap| !lap.ideal);
    let newest = driven().max_by_key(|lap| lap.time_stamp).unwrap_or(&origins[0].metadata);
    metadata.time_stamp = newest.time_stamp;
    metadata.dated = newest.dated;
    metadata.local_time = newest.local_time;
    metadata.session = newest.session;
    metadata.ideal_sessions = driven().map(|lap| lap.session).collect::<BTreeSet<_>>().into_iter().collect();
    metadata.identify();

    let there = shelf.ideal_laps(&[&metadata.ideal_sessions, others].concat()).inspect_err(|_| draft.discard())?;
    let (same, mut old): (Vec<_>, Vec<_>) = there.into_iter().partition(|old| old.id() == metadata.id);
    old.retain(|old| is_superseded(old, &metadata));
    let mut saved = if old.is_empty() || !same.is_empty() {
        old.iter().try_for_each(|old| shelf.remove(old)).inspect_err(|_| draft.discard())?;
        shelf.put(&mut draft, &mut metadata)?
    } else {
        // Only the old lap knows which sessions it joined, so it must not go before the new one is certain.
        let swapped = swap(&old, &mut draft, metadata, directory);
        draft.discard();
        swapped.at(|| shelf.location())?
    };
    Ok(saved.pop().expect("an ideal lap never waits for another"))
}

fn swap(old: &[Lap], draft: &mut Draft, mut metadata: Metadata, directory: &Path) -> std::io::Result<Vec<Lap>> {
    draft.flush()?;
    metadata.count_rows(draft.count(), draft.span());
    let mut change = Change::begin(directory)?;
    change.add(&draft.rows_path())?;
    change.commit(old, vec![metadata])
}

fn is_worthy(laps: &[Lap]) -> bool {
    laps.iter().any(|lap| lap.result.verdict.is_finished()) && Winners::among(laps).ideal().is_some()
}

/// Makes the ideal laps in a folder anew, as far as these sessions have a part in them.
pub(super) fn refresh(folder: &Path, sessions: &HashSet<SessionId>) -> Result<()> {
    let (ideals, driven): (Vec<_>, Vec<_>) =
        judged(store::find(folder)?).into_iter().partition(|lap| lap.metadata.ideal);
    let laps_of = |sessions: &[SessionId]| -> Vec<Lap> {
        driven.iter().filter(|lap| sessions.contains(&lap.metadata.session) && lap.path.exists()).cloned().collect()
    };

    let mut uncovered = sessions.clone();
    for old in ideals.iter().filter(|old| old.metadata.ideal_sessions.iter().any(|id| sessions.contains(id))) {
        let own = &old.metadata.ideal_sessions;
        uncovered.retain(|id| !own.contains(id));
        let laps = laps_of(own);
        // One that was joined with laps from elsewhere stays for as long as it is true.
        let is_whole = own.iter().all(|id| laps.iter().any(|lap| lap.metadata.session == *id));
        let has_its_gates = laps.iter().any(|lap| lap.metadata.gates == old.metadata.gates);
        if is_whole || !has_its_gates || Origins::among(&laps).have_overtaken(old) {
            make_anew(old, laps)?;
        }
    }
    for session in uncovered {
        let laps = laps_of(&[session]);
        if let Some(first) = laps.first().filter(|lap| !lap.metadata.recording.is_empty()) {
            after_recording(&laps, first.directory())?;
        }
    }
    Ok(())
}

fn make_anew(old: &Lap, laps: Vec<Lap>) -> Result<()> {
    let sets = store::by_gates(laps);
    let own = sets.iter().find(|laps| laps.iter().any(|lap| lap.metadata.gates == old.metadata.gates));
    match own.or(sets.first()).filter(|laps| is_worthy(laps)) {
        Some(laps) => {
            replace(laps, old.directory(), &[old.metadata.session], |there, _| there.id() == old.id()).map(drop)
        }
        None => Shelf::open(old.directory())?.remove(old),
    }
}
