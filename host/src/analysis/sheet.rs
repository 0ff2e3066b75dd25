//! The lap table.

use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use lapgate_core::Duration;

use super::compare::{gain, has_drift};
use super::grid::Grid;
use super::{Rolling, SessionLaps, Standings, Winners};
use crate::model::{Reason, Verdict};
use crate::store::{Lap, TrackLaps};
use crate::text;

/// Two ideal laps whose times differ by less than this show as one.
const SAME_TIME: Duration = Duration::from_micros(500);
/// A gain under a receiver's drift takes a while to work out, so only this many of the latest sessions get one.
const MOST_CORRECTED: usize = 12;

/// Laps as a table for each track, session by session, with a star on the best lap and on each best sector.
pub struct Sheet(Standings);

impl Sheet {
    /// Sorts the laps by track and session.
    pub fn new(laps: Vec<Lap>) -> Self {
        Self(Standings::of(laps))
    }
}

impl From<Standings> for Sheet {
    fn from(standings: Standings) -> Self {
        Self(standings)
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sessions = SessionLaps::among(self.0.laps().filter(|lap| has_drift(lap)));
        let mut beginnings: Vec<_> = sessions.iter().map(SessionLaps::began).collect();
        beginnings.sort_unstable();
        let recent = beginnings.iter().rev().take(MOST_CORRECTED).next_back().copied().unwrap_or(i64::MIN);
        for (index, track) in self.0.tracks().iter().enumerate() {
            let name = if track.name.is_empty() { "Unnamed track" } else { &track.name };
            writeln!(f, "{}{name}", if index == 0 { "" } else { "\n" })?;
            write_track(f, track, recent)?;
        }
        Ok(())
    }
}

fn write_track(f: &mut fmt::Formatter<'_>, track: &TrackLaps, recent: i64) -> fmt::Result {
    let overall = Winners::among(track.laps());
    for (index, laps) in track.gate_sets.iter().enumerate() {
        if index > 0 {
            writeln!(f, "\nAt other gates, with sectors of their own")?;
        }
        let sectors = laps.iter().map(|lap| lap.result.sectors.len()).max().unwrap_or(0);
        let sectors = if sectors > 1 { sectors } else { 0 };
        let table = Table { overall: &overall, winners: Winners::among(laps), sectors, recent, grid: Grid::default() };
        write!(f, "{}", table.of(laps))?;
    }
    Ok(())
}

/// The laps of one set of gates.
struct Table<'a> {
    /// Of the whole track.
    overall: &'a Winners<'a>,
    winners: Winners<'a>,
    /// How many have a column.
    sectors: usize,
    /// Sessions that began before these Unix seconds get no corrected gain.
    recent: i64,
    grid: Grid,
}

impl Table<'_> {
    fn of(mut self, laps: &[Lap]) -> Grid {
        let sessions = SessionLaps::among(laps);
        let mut shown: BTreeSet<_> = sessions.iter().filter_map(|session| self.session(session)).collect();
        if sessions.len() > 1 {
            shown.extend(self.winners.ideal());
        }
        let is_shown = |lap: &Lap| {
            let next = shown.range(lap.result.time - SAME_TIME..).next();
            next.is_some_and(|&time| time - lap.result.time < SAME_TIME)
        };
        let on_file: Vec<_> = laps.iter().filter(|lap| lap.result.is_ideal() && !is_shown(lap)).collect();

        let has_ideal = self.sectors > 0 && self.winners.ideal().is_some();
        if sessions.is_empty() {
            self.titles();
        } else if sessions.len() > 1 && (has_ideal || !on_file.is_empty()) {
            self.grid.end_line("");
        }
        if sessions.len() > 1 {
            let label = format!("of all {} sessions", sessions.len());
            self.ideal(&laps.iter().collect::<Vec<_>>(), &Winners::among(laps), label);
        }
        on_file.into_iter().for_each(|lap| self.lap(lap, &ideal_label(lap)));
        self.grid
    }

    /// Gives the session's ideal time.
    fn session(&mut self, session: &SessionLaps<'_>) -> Option<Duration> {
        if !self.grid.is_empty() {
            self.grid.end_line("");
        }
        self.grid.end_line(heading(session));
        self.titles();
        session.laps.iter().for_each(|lap| self.lap(lap, &note(lap)));
        let winners = Winners::among(session.laps.iter().copied());
        if session.laps.len() > 1 {
            self.rolling(&session.laps, &winners);
            self.ideal(&session.laps, &winners, "of this session".into());
        }
        winners.ideal()
    }

    fn titles(&mut self) {
        self.grid.cells(["Lap", "Time ", "Gap"]);
        self.grid.cells((1..=self.sectors).map(|sector| format!("S{sector} ")));
        self.grid.cell("Id");
        self.grid.end_line("");
    }

    fn lap(&mut self, lap: &Lap, note: &str) {
        let result = &lap.result;
        let is_best = self.overall.is_best(lap);
        match result.verdict {
            Verdict::Ideal => self.grid.cell("ideal"),
            Verdict::Outlap => self.grid.cell("out"),
            _ => self.grid.cell(result.number),
        }
        self.grid.cell(format_args!("{}{}", result.time, star(is_best)));
        let has_gap = (result.is_valid() || (result.is_ideal() && !has_drift(lap))) && !is_best;
        self.grid.cell(if has_gap { self.gap(result.time) } else { Gap(None) });
        for sector in 0..self.sectors {
            match result.verdict {
                Verdict::Outlap => self.grid.cell(""),
                _ => self.sector(result.sector(sector), self.winners.has_best_sector(lap, sector)),
            }
        }
        self.grid.cell(if result.is_attempt() { lap.id().short() } else { String::new() });
        self.grid.end_line(note);
    }

    /// It has a line only where it beats the session's best lap.
    fn rolling(&mut self, laps: &[&Lap], winners: &Winners<'_>) {
        let beats_best =
            |rolling: &Rolling<'_>| winners.bests.lap().is_some_and(|best| rolling.time + SAME_TIME < best);
        let Some(rolling) = Rolling::best(laps).filter(beats_best) else { return };
        self.grid.cell("roll");
        self.grid.cell(format_args!("{} ", rolling.time));
        // Under drift, the quickest of so many times is too lucky for its gap to be a gain.
        self.grid.cell(if has_drift(rolling.lap) { Gap(None) } else { self.gap(rolling.time) });
        rolling.sectors.iter().for_each(|&time| self.sector(Some(time), false));
        let number = rolling.lap.result.number;
        self.grid.end_line(format_args!("from S{} of lap {number}, as measured", rolling.sector + 1));
    }

    /// With one sector, the ideal lap is the best lap.
    fn ideal(&mut self, laps: &[&Lap], winners: &Winners<'_>, mut label: String) {
        let Some(time) = winners.ideal() else { return };
        if self.sectors == 0 {
            return;
        }
        let mut gap = self.gap(time);
        if let Some(best) = winners.lap.filter(|best| has_drift(best)) {
            let is_recent = laps.iter().any(|lap| lap.metadata.began() >= self.recent);
            let gain = if is_recent { gain(laps.iter().copied()) } else { None };
            gap = gain.map_or(Gap(None), |gain| self.gap(best.result.time - gain));
            if is_recent && gain.is_none() {
                label += "; the positions are too poor for a gap";
            } else if is_recent && gap != self.gap(time) {
                label += "; the gap is without GPS drift";
            }
        }
        self.grid.cell("ideal");
        self.grid.cell(format_args!("{time} "));
        self.grid.cell(gap);
        (0..self.sectors).for_each(|sector| self.sector(winners.bests.sector(sector), false));
        self.grid.end_line(label);
    }

    fn sector(&mut self, time: Option<Duration>, is_best: bool) {
        let text = time.map_or_else(|| "-".into(), |time| time.to_string());
        self.grid.cell(format_args!("{}{}", text.strip_prefix("0:").unwrap_or(&text), star(is_best)));
    }

    fn gap(&self, time: Duration) -> Gap {
        Gap(self.overall.bests.lap().map(|best| shown_gap(time, best)))
    }
}

/// Seconds behind the best lap, or an empty cell.
#[derive(PartialEq)]
struct Gap(Option<f64>);

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |seconds| write!(f, "{seconds:+.3}"))
    }
}

/// The seconds between two times as they are shown.
pub(super) fn shown_gap(time: Duration, best: Duration) -> f64 {
    (text::to_millis(time) - text::to_millis(best)).secs_f64()
}

fn heading(session: &SessionLaps<'_>) -> String {
    let zone = session.laps.first().map_or("", |lap| lap.metadata.zone());
    let mut heading = date(session.began(), zone);
    if session.laps.first().is_some_and(|lap| !lap.metadata.dated && !lap.metadata.recording.is_empty()) {
        heading = format!("recorded {heading}");
    }
    if !session.driver.is_empty() {
        heading += &format!(", {}", session.driver);
    }
    if let Some(median) = session.median() {
        heading += &format!(": median {median}");
    }
    if let Some(spread) = session.spread() {
        heading += &format!(", spread {:.3} s", spread.secs_f64());
    }
    heading
}

fn ideal_label(lap: &Lap) -> String {
    let mut drivers: Vec<_> = lap.metadata.ideal_sector_driver.iter().map(|name| text::label(name)).collect();
    drivers.retain(|name| !name.is_empty());
    drivers.sort();
    drivers.dedup();
    let whose = if drivers.is_empty() { String::new() } else { format!(", of {}", drivers.join(" and ")) };
    format!("saved {}{whose}", date(lap.metadata.time_stamp, lap.metadata.zone()))
}

fn date(time_stamp: i64, zone: &str) -> String {
    format!("{} {zone}", Timestamp::from_second(time_stamp).unwrap_or_default().strftime("%Y-%m-%d %H:%M"))
}

fn star(is_best: bool) -> char {
    if is_best { '*' } else { ' ' }
}

pub(super) fn note(lap: &Lap) -> String {
    let verdict = &lap.result.verdict;
    let mut notes = Vec::new();
    if lap.result.is_attempt() {
        notes.push(verdict.word().to_owned());
    }
    notes.extend(verdict.reason().filter(|reason| **reason != Reason::Struck).map(Reason::to_string));
    if lap.metadata.penalties > 0 {
        notes.push(format!("penalties: {}", lap.metadata.penalties));
    }
    notes.extend(lap.rulings.iter().map(ToString::to_string));
    if lap.metadata.dropped_rows > 0 {
        notes.push(format!("rows lost: {}", lap.metadata.dropped_rows));
    }
    notes.retain(|note| !note.is_empty());
    notes.dedup_by(|later, earlier| later == "struck" && later == earlier);
    notes.join(", ")
}
