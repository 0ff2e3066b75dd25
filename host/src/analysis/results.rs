//! Drivers in order: on one track by their best valid lap, and overall by those laps together.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lapgate_core::Duration;
use serde::Serialize;

use super::Winners;
use crate::model::{LapId, Verdict};
use crate::store::{Lap, TrackLaps};
use crate::text;

/// A table of results.
#[derive(Clone, Debug, Serialize)]
pub struct Classification {
    /// The track's name, or `Overall`.
    pub name: String,
    /// The leader first.
    pub lines: Vec<Placing>,
}

/// One driver's line.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Placing {
    /// `None` for a driver who has finished nothing. Equal times share one.
    pub position: Option<usize>,
    /// The driver's name.
    pub driver: String,
    /// How many tracks they have a time on.
    pub stages: usize,
    /// Which they are, since only times over the same ones have a gap.
    #[serde(skip)]
    timed: Vec<usize>,
    /// To the millisecond, as it is shown. In JSON it is in microseconds, as is the gap.
    pub time: Option<Duration>,
    /// To the leader.
    pub gap: Option<Duration>,
    /// The lap that counts, in a track's table.
    pub lap: Option<LapId>,
    /// Which of their attempts that is, from 1.
    pub run: Option<usize>,
    /// On their attempts, in a track's table.
    pub rulings: Vec<RuledRun>,
    /// In the laps that count.
    pub penalties: u32,
    /// Laps that were begun.
    pub attempts: usize,
    /// Those of them that were not finished.
    pub retirements: usize,
}

/// A ruling on one of a driver's runs.
#[derive(Clone, Debug, Serialize)]
pub struct RuledRun {
    /// The run.
    pub lap: LapId,
    /// Which of their attempts it is, from 1.
    pub run: usize,
    /// The ruling and its reason.
    pub text: String,
}

impl Classification {
    /// Each driver's best valid lap counts.
    pub fn of(track: &TrackLaps) -> Self {
        Self::among(&track.name, track.laps())
    }

    pub(super) fn among<'a>(name: &str, laps: impl IntoIterator<Item = &'a Lap>) -> Self {
        let mut attempts = BTreeMap::<&str, Vec<&Lap>>::new();
        for lap in laps.into_iter().filter(|lap| lap.result.is_attempt()) {
            attempts.entry(&lap.metadata.driver).or_default().push(lap);
        }
        let line = |(driver, mut laps): (&str, Vec<&Lap>)| {
            laps.sort_by(|a, b| a.metadata.order().cmp(&b.metadata.order()));
            let ruled = (1..).zip(&laps).flat_map(|(run, lap)| {
                lap.rulings.iter().map(move |ruling| RuledRun { lap: lap.id(), run, text: ruling.to_string() })
            });
            let best = Winners::among(laps.iter().copied()).lap;
            Placing {
                driver: driver.into(),
                stages: usize::from(best.is_some()),
                time: best.map(|lap| text::to_millis(lap.result.time)),
                lap: best.map(Lap::id),
                run: best.and_then(|best| Some(1 + laps.iter().position(|lap| lap.id() == best.id())?)),
                rulings: ruled.collect(),
                penalties: best.map_or(0, |lap| lap.result.penalties),
                attempts: laps.len(),
                retirements: laps.iter().filter(|lap| matches!(lap.result.verdict, Verdict::Unfinished(_))).count(),
                ..Placing::default()
            }
        };
        Self::ranked(name, attempts.into_iter().map(line).collect())
    }

    pub(super) fn overall<'a>(stages: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut totals = BTreeMap::<&str, Placing>::new();
        for (number, stage) in stages.into_iter().enumerate() {
            for line in &stage.lines {
                let total = totals.entry(&line.driver).or_default();
                total.driver.clone_from(&line.driver);
                total.stages += line.stages;
                total.penalties += line.penalties;
                total.attempts += line.attempts;
                total.retirements += line.retirements;
                if let Some(time) = line.time {
                    total.timed.push(number);
                    total.time = Some(total.time.unwrap_or_default() + time);
                }
            }
        }
        Self::ranked("Overall", totals.into_values().collect())
    }

    /// More stages come first, and then less time.
    fn ranked(name: &str, mut lines: Vec<Placing>) -> Self {
        let rank = |line: &Placing| (Reverse(line.stages), line.time);
        lines.sort_by_key(rank);
        let ranks: Vec<_> = lines.iter().map(rank).collect();
        let leader = lines.first().cloned().unwrap_or_default();
        for line in &mut lines {
            line.position = line.time.map(|_| 1 + ranks.partition_point(|other| *other < rank(line)));
            if leader.timed == line.timed {
                line.gap = line.time.zip(leader.time).map(|(time, leader)| time - leader);
            }
        }
        Self { name: name.into(), lines }
    }
}
