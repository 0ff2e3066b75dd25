//! A person's word on a lap, which stands above the timer's and never changes the lap's rows.

use std::fmt;

use lapgate_core::Duration;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{LapResult, Reason, Verdict};
use crate::error::{LapsError, RequestError, Result};

const PENALTY_SECONDS: std::ops::RangeInclusive<f64> = 0.001..=3600.0;

/// What was decided.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "ruling", rename_all = "camelCase")]
pub enum Decision {
    /// Neither the lap nor its sectors count.
    Strike,
    /// The lap counts, whatever the timer or an earlier ruling said.
    Allow,
    /// The lap and its last sector take longer.
    Penalty {
        /// By this much.
        #[serde(deserialize_with = "number")]
        seconds: f64,
    },
    /// The lap's latest ruling that still stands is taken back.
    Undo,
}

/// A decision, with its reason and time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    /// What was decided.
    #[serde(flatten)]
    pub decision: Decision,
    /// Why, or nothing.
    #[serde(default)]
    pub reason: String,
    /// When, as an RFC 3339 date.
    #[serde(default)]
    pub time: String,
}

/// A plain `f64` inside a tagged enum is unreadable once any crate in the program turns on serde_json's
/// `arbitrary_precision`.
fn number<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    serde_json::Number::deserialize(from)?.as_f64().ok_or_else(|| de::Error::custom("the number is out of range"))
}

impl Decision {
    /// Refuses what cannot be said of this lap.
    pub(crate) fn check(self, lap: &LapResult) -> Result<()> {
        let is_fit = match self {
            Self::Penalty { seconds } if !PENALTY_SECONDS.contains(&seconds) => {
                return Err(RequestError::Penalty.into());
            }
            Self::Allow | Self::Penalty { .. } => lap.verdict.is_finished() || lap.verdict.is_retirement(),
            Self::Strike => lap.is_attempt(),
            Self::Undo => true,
        };
        match lap.verdict {
            _ if is_fit => Ok(()),
            Verdict::Ideal => Err(LapsError::NotFinished("an ideal lap").into()),
            Verdict::Outlap => Err(LapsError::NotFinished("an outlap").into()),
            _ => Err(LapsError::NotFinished("unfinished").into()),
        }
    }
}

impl LapResult {
    /// The timer's result as it stands after the rulings.
    pub(crate) fn ruled(mut self, rulings: &[Ruling]) -> Self {
        let decisions = rulings.iter().map(|ruling| ruling.decision).filter(|decision| decision.check(&self).is_ok());
        let decisions: Vec<_> = decisions.collect();
        match decisions.iter().rfind(|decision| matches!(decision, Decision::Strike | Decision::Allow)) {
            Some(Decision::Strike) => self.void(Reason::Struck),
            Some(_) => self.allow(),
            None => {}
        }
        for decision in decisions {
            if let Decision::Penalty { seconds } = decision {
                self.add_penalty(Duration::from_secs_f64(seconds));
            }
        }
        self
    }

    /// Each sector whose two lines were seen gets its time back.
    fn allow(&mut self) {
        self.verdict = Verdict::Valid;
        let mut end = Some(self.time);
        for sector in self.sectors.iter_mut().rev() {
            let between_lines = end.zip(sector.start).map(|(end, start)| end - start);
            sector.time = sector.time.or(between_lines);
            end = sector.start;
        }
    }

    /// The last sector takes it, so that the sectors still sum to the lap.
    fn add_penalty(&mut self, penalty: Duration) {
        self.time += penalty;
        self.penalties = self.penalties.saturating_add(1);
        if let Some(time) = self.sectors.last_mut().and_then(|sector| sector.time.as_mut()) {
            *time += penalty;
        }
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.decision {
            Decision::Strike => f.write_str("struck")?,
            Decision::Allow => f.write_str("allowed")?,
            Decision::Penalty { seconds } => write!(f, "penalty of {seconds} s")?,
            Decision::Undo => f.write_str("undone")?,
        }
        if self.reason.is_empty() { Ok(()) } else { write!(f, ": {}", self.reason) }
    }
}

#[cfg(test)]
mod tests {
    use lapgate_core::lap::Fault;

    use super::*;
    use crate::model::Sector;

    /// A short cut of 30 s, whose second line was seen at 10 s.
    fn ruled(decisions: &[Decision]) -> (Verdict, f64, Vec<Option<f64>>) {
        let sector = |seconds| Sector { start: Some(Duration::from_secs(seconds)), time: None };
        let lap = LapResult {
            verdict: Verdict::Invalid(Reason::Timer(Fault::ShortCut)),
            time: Duration::from_secs(30),
            sectors: vec![sector(0), sector(10)],
            ..LapResult::default()
        };
        let ruling = |&decision| Ruling { decision, reason: String::new(), time: String::new() };
        let lap = lap.ruled(&decisions.iter().map(ruling).collect::<Vec<_>>());
        let sectors = lap.sectors.iter().map(|sector| sector.time.map(Duration::secs_f64)).collect();
        (lap.verdict, lap.time.secs_f64(), sectors)
    }

    #[test]
    fn penalties_add_up_and_the_later_of_a_strike_and_an_allowance_stands() {
        let five = Decision::Penalty { seconds: 5.0 };
        assert_eq!(ruled(&[Decision::Allow]), (Verdict::Valid, 30.0, vec![Some(10.0), Some(20.0)]));
        assert_eq!(
            ruled(&[five, Decision::Strike, Decision::Allow, five]),
            (Verdict::Valid, 40.0, vec![Some(10.0), Some(30.0)])
        );
        assert_eq!(
            ruled(&[Decision::Allow, Decision::Strike]),
            (Verdict::Invalid(Reason::Struck), 30.0, vec![None; 2])
        );
    }
}
