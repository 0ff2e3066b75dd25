//! What a whole session shows: the corners that cost the most on average, and those that vary the most.

use serde::Serialize;

use super::corners::uncertainty;
use super::pair::First;
use super::sections::Section;
use super::{POOR, rounded};
use crate::model::smooth::{deviation, mean};
use crate::store::Lap;

/// A lap that takes more than this many times the best was not driven to be quick.
const SLOWEST: f64 = 1.07;
/// Fewer laps show no habit, and more add little to the wait.
const FEWEST_LAPS: usize = 3;
const MOST_LAPS: usize = 40;
/// A spread of this many times the noise is more than chance gives, even in a few laps.
const BEYOND_CHANCE: f64 = 2.0;
/// The text names this many corners at most.
const PLACES: usize = 3;
/// An uncertainty holds nine times in ten for two laps, which makes it this many standard deviations of one lap.
const DEVIATIONS_IN_UNCERTAINTY: f64 = 1.645 * std::f64::consts::SQRT_2;

/// A session's quick laps, corner by corner.
#[derive(Debug, Serialize)]
pub struct Habits {
    laps: usize,
    corners: Vec<Habit>,
    /// A heading, and then the findings.
    pub words: Vec<String>,
}

/// In seconds.
#[derive(Debug, Serialize)]
struct Habit {
    name: String,
    /// The other laps' mean loss to the best lap.
    loss: f64,
    uncertainty: f64,
    /// The standard deviation of the time in the corner.
    spread: f64,
    /// What the receiver alone would make of that.
    noise: f64,
}

impl Habits {
    /// Of the session that the `best` lap is of.
    pub fn of(best: &First<'_>, laps: &[Lap], sections: &[Section]) -> Option<Self> {
        let own = &best.lap.metadata;
        let is_quick = |lap: &&Lap| {
            lap.result.is_valid()
                && lap.id() != best.lap.id()
                && (lap.metadata.session, &lap.metadata.driver) == (own.session, &own.driver)
                && lap.metadata.lap_time < SLOWEST * own.lap_time
        };
        let quick: Vec<_> = laps.iter().filter(is_quick).collect();
        let chosen = quick.iter().step_by(quick.len().div_ceil(MOST_LAPS).max(1));
        let mut pairs: Vec<_> = chosen.filter_map(|lap| best.pair_with(lap, true).ok()).collect();
        pairs.retain(|pair| pair.found.doubt <= POOR);
        if pairs.len() + 1 < FEWEST_LAPS {
            return None;
        }

        let habit = |section: &Section| {
            let ends = [section.from, section.to];
            let mut losses: Vec<_> =
                pairs.iter().filter_map(|pair| Some(pair.gaps[section.to]? - pair.gaps[section.from]?)).collect();
            let doubts = pairs.iter().map(|pair| {
                uncertainty(pair.found.doubt, ends.map(|station| pair.course.speed_at(pair.found.metres[station])))
            });
            let doubt = mean(&doubts.collect::<Vec<_>>());
            let loss = mean(&losses);
            // The best lap's own error is in every loss, so only the other laps' averages out.
            let uncertainty = doubt * ((1.0 + 1.0 / pairs.len() as f64) / 2.0).sqrt();
            losses.push(0.0);
            Habit {
                name: section.name.clone(),
                loss: rounded(loss),
                uncertainty: rounded(uncertainty),
                spread: rounded(deviation(&losses)),
                noise: rounded(doubt / DEVIATIONS_IN_UNCERTAINTY),
            }
        };
        let corners: Vec<_> = sections.iter().map(habit).collect();
        Some(Self { laps: pairs.len() + 1, words: words(pairs.len() + 1, &corners), corners })
    }
}

fn words(laps: usize, habits: &[Habit]) -> Vec<String> {
    let mut costliest: Vec<_> = habits.iter().filter(|habit| habit.loss > habit.uncertainty).collect();
    costliest.sort_by(|a, b| b.loss.total_cmp(&a.loss));
    let varying = habits.iter().filter(|habit| habit.spread > BEYOND_CHANCE * habit.noise);

    let mut words = vec![format!("Over {laps} quick laps of the best lap's session")];
    for Habit { name, loss, uncertainty, .. } in costliest.into_iter().take(PLACES) {
        words.push(format!("{name} loses {loss:.3} ± {uncertainty:.3} s to the best lap on average."));
    }
    if let Some(Habit { name, spread, .. }) = varying.max_by(|a, b| a.spread.total_cmp(&b.spread)) {
        words.push(format!("{name} is the least consistent, with a standard deviation of {spread:.3} s."));
    }
    if words.len() == 1 {
        words.push("No corner costs or varies by more than its uncertainty.".into());
    }
    words
}
