//! A league's tables for a terminal.

use std::fmt;

use lapgate_core::Duration;

use super::sheet::{Line, write_aligned};
use super::{Classification, Placing, Season};
use crate::store::Event;
use crate::text;

/// Tables, each with columns of its own.
pub struct ResultSheet(Vec<Vec<Line>>);

impl ResultSheet {
    /// An event's tables, or those of all laps, and then the season.
    pub fn results(season: Season<'_>, event: Option<&Event>) -> Self {
        let heading = event.map(|event| vec![Line::Heading(describe(event))]);
        let tables = season.results(event);
        let tables = tables.iter().enumerate().map(|(number, table)| classification(table, number == 0));
        let scores = (!season.league.events.is_empty()).then(|| scores(season));
        Self(heading.into_iter().chain(tables).chain(scores).collect())
    }

    /// Each event with its stages, and then the points.
    pub fn events(season: Season<'_>) -> Self {
        let entry = |event: &Event| {
            let stages = season.results(Some(event)).into_iter().skip(1);
            let lines = [describe(event)].into_iter().chain(stages.map(|stage| format!("  {}", stage.name)));
            lines.map(Line::Heading).collect()
        };
        let points: Vec<_> = season.league.points.iter().map(ToString::to_string).collect();
        let points = vec![Line::Heading(format!("Points: {}", points.join(", ")))];
        Self(season.league.events.iter().map(entry).chain([points]).collect())
    }
}

impl fmt::Display for ResultSheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, lines) in self.0.iter().enumerate() {
            f.write_str(if number == 0 { "" } else { "\n" })?;
            write_aligned(f, lines)?;
        }
        Ok(())
    }
}

fn describe(event: &Event) -> String {
    const FORM: &str = "%Y-%m-%d %H:%M UTC";
    let mut text = format!("{}: {}, from {}", text::label(&event.name), event.state(), event.opens.strftime(FORM));
    if let Some(closes) = event.closes {
        text += &format!(" until {}", closes.strftime(FORM));
    }
    if let Some(attempts) = event.attempts {
        text += &format!(", {} on each stage", text::counted(attempts, "attempt"));
    }
    text
}

fn classification(table: &Classification, is_overall: bool) -> Vec<Line> {
    let line = |line: &Placing| {
        let gap = line.gap.filter(|&gap| gap > Duration::ZERO);
        let cells = vec![
            line.position.map(|position| position.to_string()).unwrap_or_default(),
            line.time.map_or("-".into(), |time| time.to_string()),
            gap.map(|gap| format!("{:+.3}", gap.secs_f64())).unwrap_or_default(),
            line.attempts.to_string(),
            if is_overall { line.stages.to_string() } else { line.lap.map(|lap| lap.short()).unwrap_or_default() },
        ];
        let rulings = line.rulings.iter().map(|ruled| format!("; run {} {}", ruled.run, ruled.text));
        Line::Cells(cells, [text::label(&line.driver)].into_iter().chain(rulings).collect())
    };
    let titles = ["Pos", "Time", "Gap", "Runs", if is_overall { "Stages" } else { "Counts" }];
    let head = [Line::Heading(text::label(&table.name)), Line::Cells(titles.map(String::from).into(), "Driver".into())];
    head.into_iter().chain(table.lines.iter().map(line)).collect()
}

fn scores(season: Season<'_>) -> Vec<Line> {
    let events = season.league.events.iter().map(|event| text::label(&event.name));
    let titles = ["Pos".into(), "Points".into()].into_iter().chain(events).collect();
    let mut lines = vec![Line::Heading("Season".into()), Line::Cells(titles, "Driver".into())];
    for score in season.scores() {
        let events = score.events.iter().map(|points| points.map_or("-".into(), |points| points.to_string()));
        let cells = [score.position.to_string(), score.points.to_string()].into_iter().chain(events).collect();
        lines.push(Line::Cells(cells, text::label(&score.driver)));
    }
    lines
}
