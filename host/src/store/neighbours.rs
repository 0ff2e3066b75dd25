//! The laps that were in a folder before a recording began, and which of them hold the same drive as a new one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use lapgate_core::Duration;

use super::identity::SAME_MOMENT;
use super::{Lap, Metadata, Rows, name};
use crate::Result;
use crate::model::row::{PlaceColumns, metres};
use crate::model::{Row, SessionId};

/// Two recordings of one drive agree on each position, and on the distance so far, to within these metres.
const SAME_PLACE: f32 = 0.02;
const SAME_DISTANCE: f64 = 0.1;
/// A name's date and lap time are rounded, by less than this many seconds in all.
const NAME_SLACK: i64 = 2;

pub struct Neighbours {
    directory: PathBuf,
    /// The CSVs whose metadata has not been needed yet, with what their names say.
    unread: Vec<(String, Option<name::Parts>)>,
    read: Vec<Lap>,
    /// Sessions that the rows have shown to be other drives.
    strangers: HashSet<SessionId>,
}

impl Neighbours {
    pub fn new(directory: &Path, names: Vec<String>) -> Self {
        let with_parts = |name: String| {
            let parts = name::parse(&name);
            (name, parts)
        };
        let unread = names.into_iter().map(with_parts).collect();
        Self { directory: directory.into(), unread, read: Vec::new(), strangers: HashSet::new() }
    }

    pub fn add(&mut self, lap: Lap) {
        self.read.push(lap);
    }

    pub fn forget(&mut self, laps: &[Lap]) {
        self.read.retain(|lap| laps.iter().all(|gone| gone.path != lap.path));
    }

    pub fn ideal_laps(&mut self) -> Vec<Lap> {
        self.load(|name| name.word == "ideal");
        self.read.iter().filter(|lap| lap.metadata.ideal).cloned().collect()
    }

    /// The laps with a new one's id, and those of its drive that it overlaps.
    ///
    /// The names do not show where an undated drive may be, so all metadata is read for one only if `is_thorough`.
    pub fn rivals(&mut self, lap: &Metadata, rows: &Path, is_thorough: bool) -> Vec<Lap> {
        let can_overlap = lap.has_steady_clock() && (lap.dated || is_thorough);
        let began = lap.time_stamp - lap.lap_time as i64 - NAME_SLACK;
        self.load(|name| {
            let Some(time) = name.time else { return true };
            let name_began = name.time_stamp - time.secs_f64() as i64 - NAME_SLACK;
            let overlaps = !lap.dated || (name_began < lap.time_stamp && began < name.time_stamp);
            time.clock_parts() == lap.duration().clock_parts() || (can_overlap && overlaps)
        });

        // An older lapgate may have found no date in the same log, and then the names show nothing either.
        let is_undated = |old: &Lap| !old.metadata.dated && old.metadata.has_steady_clock();
        let may_gain_date = lap.dated && is_thorough && self.read.iter().any(is_undated);
        if may_gain_date {
            self.load(|_| true);
        }

        let span = lap.span();
        let mut rivals = Vec::new();
        for old in &self.read {
            let old = if may_gain_date && is_undated(old) { &on_clock_of(lap, old) } else { old };
            let theirs = &old.metadata;
            let may_be_same = || can_overlap && theirs.has_steady_clock() && theirs.dated == lap.dated;
            if theirs.id == lap.id {
                rivals.extend(old.path.exists().then(|| old.clone()));
            } else if may_be_same() && !self.strangers.contains(&theirs.session) && span.overlaps(theirs.span()) {
                match is_same_drive(lap, rows, old) {
                    Ok(Some(true)) => rivals.push(old.clone()),
                    Ok(Some(false)) => drop(self.strangers.insert(theirs.session)),
                    // With no moment in common, the laps before it speak for this one.
                    Ok(None) if theirs.session == lap.session => rivals.push(old.clone()),
                    Ok(None) | Err(_) => {}
                }
            }
        }
        rivals
    }

    /// A lap that its owner has renamed could be any.
    fn load(&mut self, is_wanted: impl Fn(&name::Parts) -> bool) {
        for (name, _) in self.unread.extract_if(.., |(_, parts)| parts.as_ref().is_none_or(&is_wanted)) {
            let path = self.directory.join(name);
            if let Ok(metadata) = Metadata::load(&name::sidecar(&path)) {
                self.read.push(Lap::at(path, metadata));
            }
        }
    }
}

/// An undated lap as if it were of a dated one's recording.
fn on_clock_of(dated: &Metadata, old: &Lap) -> Lap {
    let mut old = old.clone();
    old.metadata.dated = true;
    old.metadata.recording.clone_from(&dated.recording);
    old
}

/// Whether the car was in the same place at each moment that both laps have a row for, if there is any.
fn is_same_drive(new: &Metadata, rows: &Path, old: &Lap) -> Result<Option<bool>> {
    let mut ours = Rows::open(rows)?;
    let mut theirs = old.rows()?;
    let our_places = PlaceColumns::among(ours.channels());
    let their_places = PlaceColumns::among(theirs.channels());
    let offset: Duration = old.metadata.origin() - new.origin();

    let mut verdict = None;
    let mut our_row = Row::default();
    let mut their_row = Row::default();
    let mut has_both = ours.next_into(&mut our_row)? && theirs.next_into(&mut their_row)?;
    while has_both {
        let lead = their_row.fixed.total_time + offset - our_row.fixed.total_time;
        if lead.micros().abs() <= SAME_MOMENT.micros() {
            let places = our_places.place(&our_row.values).zip(their_places.place(&their_row.values));
            let is_same = match places.and_then(|(ours, theirs)| ours.distance(theirs)) {
                Some(apart) => apart <= SAME_PLACE,
                None => {
                    metres(our_row.fixed.total_distance.wrapping_sub(their_row.fixed.total_distance)).abs()
                        <= SAME_DISTANCE
                }
            };
            if !is_same {
                return Ok(Some(false));
            }
            // Any two cars that stand still have come equally far.
            if places.is_some() || our_row.fixed.total_distance > 0 {
                verdict = Some(true);
            }
        }
        has_both =
            if lead < Duration::ZERO { theirs.next_into(&mut their_row)? } else { ours.next_into(&mut our_row)? };
    }
    Ok(verdict)
}
