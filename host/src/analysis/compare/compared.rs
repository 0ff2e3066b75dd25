//! What a comparison tells of each of its laps.

use jiff::Timestamp;
use lapgate_core::csv::DECIMALS;
use serde::Serialize;

use super::corners::{LAST_DIGIT, Loss};
use super::entrant::Entrant;
use super::pair::{counts, has_same_gates};
use super::trace::Trace;
use super::{POOR, rounded, tenths};
use crate::model::{Channel, LapId};
use crate::store::Lap;
use crate::text;

#[derive(Debug, Serialize)]
pub struct Compared {
    id: LapId,
    label: String,
    file: String,
    /// `None` for a lap that does not count.
    time: Option<f64>,
    sectors: Vec<Option<f64>>,
    pub verdict: String,
    pub notes: Vec<String>,
    /// Seconds behind the first lap.
    gap: Vec<Option<f64>>,
    /// By how many metres along the road it may be misplaced.
    pub doubt: f64,
    /// X and Z, where it has positions.
    line: Vec<Option<[f64; 2]>>,
    channels: Vec<(String, String, Vec<f32>)>,
    pub losses: Vec<Loss>,
}

impl Compared {
    /// `named` are the laps as they were given, and `entrants` the same as they are compared.
    pub fn new(named: &[Lap], index: usize, entrants: &[Entrant], trace: &Trace, losses: Vec<Loss>) -> Self {
        let lap = &entrants[index].timed;
        let label = label(&named[index], named);
        let first = self::label(&named[0], named);
        let verdict = match trace.gaps.last() {
            Some(Some(gap)) if counts(&named[index]) && counts(&named[0]) && trace.gaps[0].is_some() => {
                // As in the lap table, the gap is that of the times as they are shown.
                let [own, firsts] = [lap, &entrants[0].timed].map(|lap| text::to_millis(lap.metadata.duration()));
                let shown = (own - firsts).secs_f64();
                format!("{label} is {:+.3} s to {first}", if (shown - gap).abs() < LAST_DIGIT { shown } else { *gap })
            }
            _ => format!("{label} is compared with {first} as far as they share the road"),
        };
        let mut notes = Vec::from_iter(entrants[index].note.clone());
        if index > 0 && trace.found.positions.is_empty() {
            notes.push("It is aligned by distance alone, for lack of positions.".into());
        } else if trace.found.doubt > POOR {
            notes.push(format!(
                "The positions are poor: its place on the road is known only to {:.1} m, so no corner is named.",
                trace.found.doubt
            ));
        }

        let line = trace.found.positions.iter().zip(&trace.found.is_on_road);
        let values = |(channel, values): &(Channel, Vec<f32>)| {
            let values = values.iter().map(|&value| as_shown(value, channel)).collect();
            (channel.name().into(), channel.unit().into(), values)
        };
        Self {
            id: named[index].id(),
            file: named[index].name().into(),
            time: (lap.metadata.completed && counts(&named[index])).then_some(lap.metadata.lap_time),
            sectors: if has_same_gates(&entrants[0].timed, lap) {
                lap.metadata.sectors_time.clone()
            } else {
                Vec::new()
            },
            gap: trace.gaps.iter().map(|gap| gap.map(rounded)).collect(),
            doubt: rounded(trace.found.doubt),
            line: line.map(|(at, is_on)| is_on.then(|| [at.x, at.z].map(|part| tenths(part.into())))).collect(),
            channels: trace.channels.iter().map(values).chain(trace.motion.channels()).collect(),
            label,
            verdict,
            notes,
            losses,
        }
    }
}

/// Whose lap it is and, unless all are of one session, when it was driven.
fn label(lap: &Lap, all: &[Lap]) -> String {
    let metadata = &lap.metadata;
    if metadata.ideal {
        return "the ideal lap".into();
    }
    let mut label = format!("{} lap {}", text::label(&metadata.driver), metadata.lap_index).trim().to_owned();
    if all.iter().any(|other| !other.metadata.ideal && other.metadata.session != metadata.session) {
        let ended = Timestamp::from_second(metadata.time_stamp).unwrap_or_default();
        label += &format!(" of {}", ended.strftime("%Y-%m-%d %H:%M"));
    }
    let penalty = (lap.result.time - metadata.duration()).secs_f64();
    match lap.result.verdict.reason() {
        Some(reason) => format!("{label} ({reason})"),
        None if !lap.result.is_valid() => format!("{label} ({})", lap.result.verdict.word()),
        None if penalty > 0.0 => format!("{label} (before its {penalty} s of penalties)"),
        None => label,
    }
}

/// Five significant digits are more than a chart shows, and keep the page small.
fn as_shown(value: f32, channel: &Channel) -> f32 {
    let scale = match value.abs() {
        _ if channel.decimals() > DECIMALS => return value,
        100.0.. => 1e2,
        1.0.. => 1e3,
        _ => 1e5,
    };
    ((f64::from(value) * scale).round() / scale) as f32
}
