//! The laps that were in a folder before a recording began, and which of them hold the same drive as a new one.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use super::contents::Contents;
use super::index::Query;
use super::kinship::{self, Kinship};
use super::{Lap, Metadata, name};
use crate::model::SessionId;

/// A name's date and lap time are rounded, by less than this many seconds in all.
const NAME_SLACK: i64 = 2;

pub struct Neighbours {
    directory: PathBuf,
    contents: Contents,
    /// The CSVs whose metadata has not been needed yet, with what their names say.
    unread: Vec<(String, Option<name::Parts>)>,
    read: Vec<Lap>,
    /// Sessions that the rows have shown to be other drives.
    strangers: HashSet<SessionId>,
    /// Rivals whose rows are not the new recording's.
    copies: HashSet<PathBuf>,
}

impl Neighbours {
    pub fn new(directory: &Path, contents: Contents) -> Self {
        Self {
            directory: directory.into(),
            contents,
            unread: Vec::new(),
            read: Vec::new(),
            strangers: HashSet::new(),
            copies: HashSet::new(),
        }
    }

    pub fn add(&mut self, lap: Lap) {
        self.read.push(lap);
    }

    pub fn forget(&mut self, laps: &[Lap]) {
        self.read.retain(|lap| laps.iter().all(|gone| gone.path != lap.path));
    }

    /// Whether a rival holds the drive in rows that must not be mixed with the new ones.
    pub fn is_copy(&self, rival: &Lap) -> bool {
        self.copies.contains(&rival.path)
    }

    /// The ideal laps of these sessions, and perhaps of others.
    pub fn ideal_laps(&mut self, sessions: &[SessionId]) -> io::Result<Vec<Lap>> {
        for &session in sessions {
            self.ask(Query::IdealsOf(session))?;
        }
        self.load(|name| name.word == "ideal");
        Ok(self.read.iter().filter(|lap| lap.metadata.ideal).cloned().collect())
    }

    /// The laps with a new one's id, and those of its drive that it overlaps.
    ///
    /// The names do not show where an undated drive may be, so all metadata is read for one only if `is_thorough`.
    pub fn rivals(&mut self, lap: &Metadata, rows: &Path, is_thorough: bool) -> io::Result<Vec<Lap>> {
        let can_overlap = lap.has_steady_clock() && (lap.dated || is_thorough);
        self.load_near(lap, can_overlap)?;

        // An older lapgate may have found no date in the same log, and then the names show nothing either.
        let is_undated = |old: &Lap| !old.metadata.dated && old.metadata.has_steady_clock();
        let may_gain_date = lap.dated && is_thorough && self.read.iter().any(is_undated);
        if may_gain_date {
            self.ask(Query::Undated(lap.span_in_recording()))?;
        }
        // Nor do they for an export, which lays its outings end to end.
        if lap.resampled {
            self.ask(Query::All)?;
        }
        if may_gain_date || lap.resampled {
            self.load(|_| true);
        }

        let span = lap.span();
        let mut rivals = Vec::new();
        for old in &self.read {
            let old = if may_gain_date && is_undated(old) { &on_clock_of(lap, old) } else { old };
            let theirs = &old.metadata;
            let may_be_same = || can_overlap && theirs.has_steady_clock() && theirs.dated == lap.dated;
            let compared = || kinship::of_rows(lap, rows, old).unwrap_or(Kinship::Unknown);
            let kinship = if !lap.ideal && kinship::is_across_export(lap, theirs) {
                if kinship::has_same_times(lap, theirs) { Kinship::Copy } else { Kinship::Unknown }
            } else if theirs.id == lap.id {
                let is_copy = lap.has_steady_clock() && compared() == Kinship::Copy;
                if is_copy { Kinship::Copy } else { Kinship::SameRecording }
            } else if may_be_same() && !self.strangers.contains(&theirs.session) && span.overlaps(theirs.span()) {
                match compared() {
                    // With no moment in common, the laps before it speak for this one.
                    Kinship::Unknown if theirs.session == lap.session => Kinship::SameRecording,
                    kinship => kinship,
                }
            } else {
                Kinship::Unknown
            };
            match kinship {
                Kinship::OtherDrive => {
                    self.strangers.insert(theirs.session);
                }
                Kinship::SameRecording | Kinship::Copy if old.path.exists() => {
                    if kinship == Kinship::Copy {
                        self.copies.insert(old.path.clone());
                    }
                    rivals.push(old.clone());
                }
                _ => {}
            }
        }
        // A lap that is here already has no business with the copies that lie beside it.
        if rivals.iter().any(|old| old.id() == lap.id && !self.is_copy(old)) {
            rivals.retain(|old| !self.is_copy(old));
        }
        Ok(without_duplicates(rivals))
    }

    /// Reads the laps that are as long as a new one, or lie at its time.
    fn load_near(&mut self, lap: &Metadata, can_overlap: bool) -> io::Result<()> {
        self.ask(Query::Id(lap.id))?;
        self.ask(Query::ExportedOfTime(lap.duration()))?;
        if lap.dated {
            self.ask(Query::UndatedOfTime(lap.duration()))?;
        }
        if can_overlap {
            self.ask(if lap.dated { Query::Dated(lap.span()) } else { Query::Undated(lap.span()) })?;
        }
        let began = lap.time_stamp - lap.lap_time as i64 - NAME_SLACK;
        self.load(|name| {
            let Some(time) = name.time else { return true };
            let name_began = name.time_stamp - time.secs_f64() as i64 - NAME_SLACK;
            let overlaps = !lap.dated || (name_began < lap.time_stamp && began < name.time_stamp);
            time.clock_parts() == lap.duration().clock_parts() || (can_overlap && overlaps)
        });
        Ok(())
    }

    fn ask(&mut self, query: Query) -> io::Result<()> {
        for name in self.contents.take_laps(query)? {
            let parts = name::parse(&name);
            self.unread.push((name, parts));
        }
        Ok(())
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

impl Drop for Neighbours {
    fn drop(&mut self) {
        self.contents.seal();
    }
}

/// Of the files that hold one lap, that with lapgate's own name is the lap. The others are their owner's, and stay.
fn without_duplicates(mut rivals: Vec<Lap>) -> Vec<Lap> {
    let rank = |lap: &Lap| (lap.name() != name::of(&lap.metadata), lap.path.clone());
    let all: Vec<_> = rivals.iter().map(|lap| (lap.id(), rank(lap))).collect();
    rivals.retain(|lap| all.iter().all(|(id, other)| *id != lap.id() || *other >= rank(lap)));
    rivals
}

/// An undated lap as if it were of a dated one's recording.
fn on_clock_of(dated: &Metadata, old: &Lap) -> Lap {
    let mut old = old.clone();
    old.metadata.dated = true;
    old.metadata.recording.clone_from(&dated.recording);
    old
}
