//! A league's results, from its lap files: each driver's best valid run counts.

use std::collections::BTreeMap;

use anyhow::Result;
use lapgate_core::Duration;
use serde::Serialize;

use crate::lap::{self, Lap};
use crate::text;

/// The overall standing, and then each stage's classification.
#[derive(Serialize)]
pub struct Results(Vec<Table>);

#[derive(Serialize)]
struct Table {
    name: String,
    lines: Vec<Line>,
}

#[derive(Clone, Default, Serialize)]
struct Line {
    /// None for a driver who has finished nothing. Equal times share one.
    position: Option<usize>,
    driver: String,
    /// Stages with a time.
    stages: usize,
    /// Which they are, since only times over the same ones have a gap.
    #[serde(skip)]
    timed: Vec<usize>,
    /// Microseconds, as is the gap to the leader.
    time: Option<Duration>,
    gap: Option<Duration>,
    /// In the runs that count.
    penalties: u32,
    attempts: usize,
    retirements: usize,
}

impl Results {
    pub fn of(laps: Vec<Lap>) -> Self {
        let mut runs: Vec<_> = laps.into_iter().filter(|lap| !lap.metadata.ideal && !lap.metadata.outlap).collect();
        lap::sort(&mut runs);
        let stages: Vec<_> = lap::by_track(runs).iter().map(|runs| stage(runs)).collect();
        let mut totals = BTreeMap::<&str, Line>::new();
        for (number, line) in
            stages.iter().enumerate().flat_map(|(number, stage)| stage.lines.iter().map(move |line| (number, line)))
        {
            let total = totals.entry(&line.driver).or_default();
            *total = Line {
                driver: line.driver.clone(),
                stages: total.stages + line.stages,
                timed: total.timed.iter().copied().chain(line.time.map(|_| number)).collect(),
                time: [total.time, line.time].into_iter().flatten().reduce(|a, b| a + b),
                penalties: total.penalties + line.penalties,
                attempts: total.attempts + line.attempts,
                retirements: total.retirements + line.retirements,
                ..Line::default()
            };
        }
        let overall = ranked("Overall", totals.into_values());
        Self([overall].into_iter().chain(stages).filter(|table| !table.lines.is_empty()).collect())
    }

    pub fn to_csv(&self) -> Result<Vec<u8>> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record([
            "stage",
            "position",
            "driver",
            "stages",
            "time",
            "gap",
            "penalties",
            "attempts",
            "retirements",
        ])?;
        let seconds = |time: Option<Duration>| time.map(|time| format!("{:.3}", time.secs_f64()));
        // Where a spreadsheet parts cells at semicolons, one in a name could begin a formula.
        let cell = |name: &str| text::inert(&name.replace(';', " "));
        for (table, line) in self.0.iter().flat_map(|table| table.lines.iter().map(move |line| (table, line))) {
            let Line { position, stages, penalties, attempts, retirements, .. } = line;
            csv.serialize((
                cell(&table.name),
                position,
                cell(&line.driver),
                stages,
                seconds(line.time),
                seconds(line.gap),
                penalties,
                attempts,
                retirements,
            ))?;
        }
        Ok(csv.into_inner()?)
    }
}

fn stage(runs: &[Lap]) -> Table {
    let mut lines = BTreeMap::<&str, Line>::new();
    for run in runs.iter().map(|lap| &lap.metadata) {
        let line = lines.entry(&run.driver).or_insert_with(|| Line { driver: run.driver.clone(), ..Line::default() });
        line.attempts += 1;
        line.retirements += usize::from(!run.completed);
        if run.valid && line.time.is_none_or(|best| run.duration() < best) {
            (line.time, line.stages, line.penalties) = (Some(run.duration()), 1, run.penalties);
        }
    }
    ranked(&runs[0].metadata.track_name, lines.into_values())
}

/// More stages come first, and then less time.
fn ranked(name: &str, lines: impl Iterator<Item = Line>) -> Table {
    let mut lines: Vec<_> = lines.collect();
    let rank = |line: &Line| (std::cmp::Reverse(line.stages), line.time);
    lines.sort_by_key(rank);
    let ranks: Vec<_> = lines.iter().map(rank).collect();
    let leader = lines.first().cloned().unwrap_or_default();
    for line in &mut lines {
        line.position = line.time.map(|_| 1 + ranks.partition_point(|other| *other < rank(line)));
        line.gap =
            line.time.zip(leader.time).filter(|_| leader.timed == line.timed).map(|(time, leader)| time - leader);
    }
    Table { name: name.into(), lines }
}
