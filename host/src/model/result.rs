//! What a lap came to. It is found once, by the timer, and then travels with the lap's rows.

use std::fmt;

use lapgate_core::Duration;
use lapgate_core::lap::{Fault, Outcome};

use crate::{MAX_SECTORS, Summary};

/// A lap's times and verdict.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LapResult {
    /// From 1 in each recording, and 0 for an outlap or an ideal lap.
    pub number: u32,
    /// Whether it counts.
    pub verdict: Verdict,
    /// The lap time with its penalties, or the time so far.
    pub time: Duration,
    /// One for each sector of the track.
    pub sectors: Vec<Sector>,
    /// How many of them lie behind the car.
    pub sectors_passed: usize,
    /// The number of penalties in the time.
    pub penalties: u32,
    /// Metres driven.
    pub distance: f64,
    /// The recording's clock at the lap's end.
    pub total_time: Duration,
}

/// One sector of a lap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sector {
    /// The lap's clock at its first line, if that was seen.
    pub start: Option<Duration>,
    /// Its time, if that counts.
    pub time: Option<Duration>,
}

/// What a stretch of driving is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// A finished lap that may be the best.
    Valid,
    /// A finished lap that may not.
    Invalid(Reason),
    /// A lap that did not reach the finish, and what was wrong with it by then.
    Unfinished(Option<Reason>),
    /// Driving outside any lap.
    #[default]
    Outlap,
    /// A lap that is joined from the best sectors of others.
    Ideal,
}

/// Why a lap does not count.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The timer's.
    Timer(Fault),
    /// A person has struck it.
    Struck,
    /// A game's clock stopped well short of where the stage's other runs end.
    StoppedShort,
    /// A game's clock had only seemed to stop, and the run goes on in the next lap file.
    RanOn,
    /// Nothing tells which of a game's stages was driven.
    UnknownStage,
    /// In the words of a file that another program wrote.
    Told(String),
}

impl Verdict {
    /// Whether the lap was driven to the finish.
    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Valid | Self::Invalid(_))
    }

    /// Whether the timer saw a finish that other runs speak against, so that a ruling may bring it back.
    pub fn is_retirement(&self) -> bool {
        matches!(self, Self::Unfinished(Some(Reason::StoppedShort | Reason::RanOn)))
    }

    /// Why the lap does not count.
    pub fn reason(&self) -> Option<&Reason> {
        match self {
            Self::Invalid(reason) | Self::Unfinished(Some(reason)) => Some(reason),
            _ => None,
        }
    }

    /// The word that ends a lap file's name, which a valid lap has not.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Valid => "",
            Self::Invalid(_) => "invalid",
            Self::Unfinished(_) => "unfinished",
            Self::Outlap => "outlap",
            Self::Ideal => "ideal",
        }
    }
}

impl Reason {
    /// The reason that reads like this.
    pub(crate) fn parse(text: &str) -> Self {
        let faults = Fault::ALL.iter().map(|&fault| Self::Timer(fault));
        let mut known = faults.chain([Self::StoppedShort, Self::RanOn, Self::UnknownStage]);
        known.find(|reason| reason.to_string() == text).unwrap_or_else(|| Self::Told(crate::text::label(text)))
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timer(fault) => fault.fmt(f),
            Self::Struck => f.write_str("struck"),
            Self::StoppedShort => f.write_str("stopped short of the finish"),
            Self::RanOn => f.write_str("the clock ran on"),
            Self::UnknownStage => f.write_str("unknown stage: load it again"),
            Self::Told(text) => f.write_str(text),
        }
    }
}

impl LapResult {
    /// Whether somebody drove this lap, and it may be the best.
    pub fn is_valid(&self) -> bool {
        self.verdict == Verdict::Valid
    }

    /// Whether this is an ideal lap.
    pub fn is_ideal(&self) -> bool {
        self.verdict == Verdict::Ideal
    }

    /// Whether this is an attempt at a lap, finished or not.
    pub fn is_attempt(&self) -> bool {
        !matches!(self.verdict, Verdict::Outlap | Verdict::Ideal)
    }

    /// A sector's time, if it counts.
    pub fn sector(&self, sector: usize) -> Option<Duration> {
        self.sectors.get(sector)?.time
    }

    /// Takes back the finish, and with it the last sector.
    pub(crate) fn retire(&mut self, reason: Reason) {
        self.verdict = Verdict::Unfinished(Some(reason));
        self.sectors_passed = self.sectors_passed.min(self.sectors.len().saturating_sub(1));
        if let Some(last) = self.sectors.last_mut() {
            last.time = None;
        }
    }

    /// Makes the lap count for nothing, sectors and all.
    pub(crate) fn void(&mut self, reason: Reason) {
        self.sectors.iter_mut().for_each(|sector| sector.time = None);
        match self.verdict {
            Verdict::Valid | Verdict::Invalid(_) => self.verdict = Verdict::Invalid(reason),
            Verdict::Unfinished(_) => self.verdict = Verdict::Unfinished(Some(reason)),
            Verdict::Outlap | Verdict::Ideal => {}
        }
    }
}

impl From<&Summary> for LapResult {
    fn from(lap: &Summary) -> Self {
        let verdict = match (lap.outcome, lap.fault.map(Reason::Timer)) {
            (Outcome::Outlap, _) => Verdict::Outlap,
            (Outcome::Unfinished, reason) => Verdict::Unfinished(reason),
            (Outcome::Finished, Some(reason)) => Verdict::Invalid(reason),
            (Outcome::Finished, None) => Verdict::Valid,
        };
        let sector = |sector| match lap.outcome {
            Outcome::Outlap => Sector::default(),
            _ => Sector { start: lap.splits.start(sector), time: lap.splits.time(sector) },
        };
        Self {
            number: lap.number,
            verdict,
            time: lap.time,
            sectors: (0..usize::from(lap.sectors).min(MAX_SECTORS)).map(sector).collect(),
            sectors_passed: lap.splits.len(),
            penalties: lap.penalties.into(),
            distance: super::row::metres(lap.distance),
            total_time: lap.ended - lap.recording,
        }
    }
}
