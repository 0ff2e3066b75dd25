//! The lap table.

use std::collections::HashSet;
use std::fmt;

use jiff::Timestamp;
use lapgate_core::Duration;

use super::compare::{gain, has_drift};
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
        write_aligned(f, &Table { overall: &overall, winners: Winners::among(laps), sectors, recent }.lines(laps))?;
    }
    Ok(())
}

pub(super) enum Line {
    Heading(String),
    /// Cells that are set to the right, and a note.
    Cells(Vec<String>, String),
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
}

impl Table<'_> {
    fn lines(&self, laps: &[Lap]) -> Vec<Line> {
        let sessions = SessionLaps::among(laps);
        let mut lines = Vec::new();
        let mut shown = HashSet::new();
        for session in &sessions {
            lines.push(Line::Heading(format!("{}{}", if lines.is_empty() { "" } else { "\n" }, heading(session))));
            lines.push(self.titles());
            lines.extend(session.laps.iter().map(|lap| self.lap(lap, note(lap))));
            let winners = Winners::among(session.laps.iter().copied());
            shown.extend(winners.ideal());
            if session.laps.len() > 1 {
                lines.extend(Rolling::best(&session.laps).and_then(|rolling| self.rolling(&rolling, &winners)));
                lines.extend(self.ideal(&session.laps, &winners, "of this session".into()));
            }
        }

        let mut others = Vec::new();
        if sessions.len() > 1 {
            shown.extend(self.winners.ideal());
            others.extend(self.ideal(
                &laps.iter().collect::<Vec<_>>(),
                &self.winners,
                format!("of all {} sessions", sessions.len()),
            ));
        }
        let is_shown =
            |lap: &Lap| shown.iter().any(|&time| (lap.result.time - time).micros().abs() < SAME_TIME.micros());
        let on_file = laps.iter().filter(|lap| lap.result.is_ideal() && !is_shown(lap));
        others.extend(on_file.map(|lap| self.lap(lap, ideal_label(lap))));
        if sessions.is_empty() {
            lines.push(self.titles());
        } else if sessions.len() > 1 && !others.is_empty() {
            lines.push(Line::Heading(String::new()));
        }
        lines.extend(others);
        lines
    }

    fn titles(&self) -> Line {
        let sectors = (1..=self.sectors).map(|sector| format!("S{sector} "));
        let cells = ["Lap", "Time ", "Gap"].map(String::from).into_iter().chain(sectors).chain(["Id".into()]);
        Line::Cells(cells.collect(), String::new())
    }

    fn lap(&self, lap: &Lap, note: String) -> Line {
        let result = &lap.result;
        let is_best = self.overall.is_best(lap);
        let number = match result.verdict {
            Verdict::Ideal => "ideal".into(),
            Verdict::Outlap => "out".into(),
            _ => result.number.to_string(),
        };
        let has_gap = (result.is_valid() || (result.is_ideal() && !has_drift(lap))) && !is_best;
        let gap = if has_gap { self.gap(result.time) } else { String::new() };
        let sector = |sector| match result.verdict {
            Verdict::Outlap => String::new(),
            _ => sector_cell(result.sector(sector), self.winners.has_best_sector(lap, sector)),
        };
        let mut cells = vec![number, format!("{}{}", result.time, star(is_best)), gap];
        cells.extend((0..self.sectors).map(sector));
        cells.push(if result.is_attempt() { lap.id().short() } else { String::new() });
        Line::Cells(cells, note)
    }

    /// It has a line only where it beats the session's best lap.
    fn rolling(&self, rolling: &Rolling<'_>, winners: &Winners<'_>) -> Option<Line> {
        // Under drift, the quickest of so many times is too lucky for its gap to be a gain.
        let gap = if has_drift(rolling.lap) { String::new() } else { self.gap(rolling.time) };
        let mut cells = vec!["roll".into(), format!("{} ", rolling.time), gap];
        cells.extend(rolling.sectors.iter().map(|&time| sector_cell(Some(time), false)));
        let label = format!("from S{} of lap {}, as measured", rolling.sector + 1, rolling.lap.result.number);
        (rolling.time + SAME_TIME < winners.bests.lap()?).then_some(Line::Cells(cells, label))
    }

    /// With one sector, the ideal lap is the best lap.
    fn ideal(&self, laps: &[&Lap], winners: &Winners<'_>, mut label: String) -> Option<Line> {
        let time = winners.ideal()?;
        let mut gap = self.gap(time);
        if let Some(best) = winners.lap.filter(|best| has_drift(best)) {
            let is_recent = laps.iter().any(|lap| lap.metadata.began() >= self.recent);
            let gain = if is_recent { gain(laps.iter().copied()) } else { None };
            gap = gain.map(|gain| self.gap(best.result.time - gain)).unwrap_or_default();
            if is_recent && gain.is_none() {
                label += "; the positions are too poor for a gap";
            } else if is_recent && gap != self.gap(time) {
                label += "; the gap is without GPS drift";
            }
        }
        let mut cells = vec!["ideal".into(), format!("{time} "), gap];
        cells.extend((0..self.sectors).map(|sector| sector_cell(winners.bests.sector(sector), false)));
        (self.sectors > 0).then_some(Line::Cells(cells, label))
    }

    fn gap(&self, time: Duration) -> String {
        let gap = |best: Duration| format!("{:+.3}", shown_gap(time, best));
        self.overall.bests.lap().map(gap).unwrap_or_default()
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

fn sector_cell(time: Option<Duration>, is_best: bool) -> String {
    let text = time.map_or("-".into(), |time| time.to_string());
    format!("{}{}", text.strip_prefix("0:").unwrap_or(&text), star(is_best))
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

pub(super) fn write_aligned(f: &mut fmt::Formatter<'_>, lines: &[Line]) -> fmt::Result {
    let mut widths = Vec::new();
    for line in lines {
        if let Line::Cells(cells, _) = line {
            widths.resize(widths.len().max(cells.len()), 0);
            widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
        }
    }
    for line in lines {
        let text = match line {
            Line::Heading(text) => text.clone(),
            Line::Cells(cells, note) => {
                let cells = cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}  "));
                cells.chain([note.clone()]).collect()
            }
        };
        writeln!(f, "{}", text.trim_end())?;
    }
    Ok(())
}
