//! The lap table.

use std::fmt;

use lapgate_core::Duration;

use super::ideal::Winners;
use super::{Lap, by_track};

/// Laps as a table for each track, with a star on the best lap and on each best sector.
pub struct Sheet(Vec<Vec<Lap>>);

impl Sheet {
    /// Sorts the laps by track.
    pub fn new(laps: Vec<Lap>) -> Self {
        Self(by_track(laps))
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, laps) in self.0.iter().enumerate() {
            let name = laps.iter().map(|lap| lap.metadata.track_name.as_str()).find(|name| !name.is_empty());
            writeln!(f, "{}{}", if index == 0 { "" } else { "\n" }, name.unwrap_or("Unnamed track"))?;
            write_aligned(f, &cells(laps))?;
        }
        Ok(())
    }
}

fn cells(laps: &[Lap]) -> Vec<Vec<String>> {
    let winners = Winners::among(laps);
    let sectors = laps.iter().map(|lap| lap.metadata.sectors_time.len()).max().filter(|&count| count > 1).unwrap_or(0);
    let has_drivers = laps.iter().any(|lap| !lap.metadata.driver.is_empty());
    let gap =
        |time: Duration| winners.bests.lap().map_or(String::new(), |best| format!("{:+.3}", (time - best).secs_f64()));
    let line = |number: String, driver: &str, time: String, gap: String, splits: Vec<String>, note: String| {
        let driver = has_drivers.then(|| driver.to_owned());
        [number].into_iter().chain(driver).chain([time, gap]).chain(splits).chain([note]).collect()
    };

    let titles = (1..=sectors).map(|sector| format!("S{sector} ")).collect();
    let mut lines = vec![line("Lap".into(), "Driver", "Time ".into(), "Gap".into(), titles, String::new())];
    let (ideals, driven): (Vec<_>, Vec<_>) = laps.iter().partition(|lap| lap.metadata.ideal);
    for &lap in driven.iter().chain(&ideals) {
        let (metadata, is) =
            (&lap.metadata, |winner: Option<&Lap>| winner.is_some_and(|winner| std::ptr::eq(winner, lap)));
        let number = match metadata.word() {
            "ideal" => "ideal".into(),
            "outlap" => "out".into(),
            _ => metadata.lap_index.to_string(),
        };
        let split = |sector| starred(metadata.sector(sector), is(winners.sectors.get(sector).copied().flatten()));
        let splits = (0..sectors).map(|sector| if metadata.outlap { String::new() } else { split(sector) }).collect();
        let behind = if metadata.valid && !is(winners.lap) { gap(metadata.duration()) } else { String::new() };
        let time = format!("{}{}", metadata.duration(), if is(winners.lap) { '*' } else { ' ' });
        lines.push(line(number, &metadata.driver, time, behind, splits, note(lap)));
    }
    let is_on_file = |time: &Duration| ideals.iter().any(|lap| (lap.metadata.duration() - *time).micros().abs() < 500);
    if let Some(ideal) = winners.ideal().filter(|time| sectors > 0 && driven.len() > 1 && !is_on_file(time)) {
        let splits = (0..sectors).map(|sector| starred(winners.bests.sector(sector), false)).collect();
        lines.push(line("ideal".into(), "", format!("{ideal} "), gap(ideal), splits, String::new()));
    }
    lines
}

fn starred(time: Option<Duration>, is_best: bool) -> String {
    let text = time.map_or("-".into(), |time| time.to_string());
    format!("{}{}", text.strip_prefix("0:").unwrap_or(&text), if is_best { '*' } else { ' ' })
}

fn note(lap: &Lap) -> String {
    let metadata = &lap.metadata;
    let notes = [
        Some(metadata.word().to_owned()).filter(|word| word == "unfinished" || word == "invalid"),
        metadata.invalid_reason.as_deref().map(crate::text::label),
        (metadata.penalties > 0).then(|| format!("penalties: {}", metadata.penalties)),
        (metadata.dropped_rows > 0).then(|| format!("rows lost: {}", metadata.dropped_rows)),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Every column is set to the right, but for the notes at the end.
fn write_aligned(f: &mut fmt::Formatter<'_>, lines: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..lines[0].len() - 1).map(width).chain([0]).collect();
    for line in lines {
        let cells: Vec<_> = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}")).collect();
        writeln!(f, "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}
