//! A league's tables for a terminal.

use std::fmt;

use lapgate_core::Duration;

use super::grid::Grid;
use super::{Classification, Season};
use crate::store::Event;
use crate::text;

/// Tables, each with columns of its own.
pub struct ResultSheet(Vec<Grid>);

impl ResultSheet {
    /// An event's tables, or those of all laps, and then the season.
    pub fn results(season: Season<'_>, event: Option<&Event>) -> Self {
        let heading = event.map(|event| headings([describe(event)]));
        let tables = season.results(event);
        let tables = tables.iter().enumerate().map(|(number, table)| classification(table, number == 0));
        let scores = (!season.league.events.is_empty()).then(|| scores(season));
        Self(heading.into_iter().chain(tables).chain(scores).collect())
    }

    /// Each event with its stages, and then the points.
    pub fn events(season: Season<'_>) -> Self {
        let entry = |event: &Event| {
            let stages = season.results(Some(event)).into_iter().skip(1);
            headings([describe(event)].into_iter().chain(stages.map(|stage| format!("  {}", stage.name))))
        };
        let points: Vec<_> = season.league.points.iter().map(ToString::to_string).collect();
        let points = headings([format!("Points: {}", points.join(", "))]);
        Self(season.league.events.iter().map(entry).chain([points]).collect())
    }
}

impl fmt::Display for ResultSheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, grid) in self.0.iter().enumerate() {
            f.write_str(if number == 0 { "" } else { "\n" })?;
            grid.fmt(f)?;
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

fn headings(lines: impl IntoIterator<Item = String>) -> Grid {
    let mut grid = Grid::default();
    lines.into_iter().for_each(|line| grid.end_line(line));
    grid
}

fn classification(table: &Classification, is_overall: bool) -> Grid {
    let mut grid = headings([text::label(&table.name)]);
    grid.cells(["Pos", "Time", "Gap", "Runs", if is_overall { "Stages" } else { "Counts" }]);
    grid.end_line("Driver");
    for line in &table.lines {
        let gap = line.gap.filter(|&gap| gap > Duration::ZERO);
        grid.cells([
            line.position.map(|position| position.to_string()).unwrap_or_default(),
            line.time.map_or("-".into(), |time| time.to_string()),
            gap.map(|gap| format!("{:+.3}", gap.secs_f64())).unwrap_or_default(),
            line.attempts.to_string(),
            if is_overall { line.stages.to_string() } else { line.lap.map(|lap| lap.short()).unwrap_or_default() },
        ]);
        let rulings: String = line.rulings.iter().map(|ruled| format!("; run {} {}", ruled.run, ruled.text)).collect();
        grid.end_line(text::label(&line.driver) + &rulings);
    }
    grid
}

fn scores(season: Season<'_>) -> Grid {
    let mut grid = headings(["Season".into()]);
    grid.cells(["Pos", "Points"]);
    grid.cells(season.league.events.iter().map(|event| text::label(&event.name)));
    grid.end_line("Driver");
    for score in season.scores() {
        grid.cell(score.position);
        grid.cell(score.points);
        grid.cells(score.events.iter().map(|points| points.map_or("-".into(), |points| points.to_string())));
        grid.end_line(text::label(&score.driver));
    }
    grid
}
