//! What a logger is told, in sealed lines among its NMEA or in a file on its card.
//!
//! Commands are words and integers, since reading JSON costs a logger 8 kB of flash and 3 kB of stack.

use core::fmt;

use super::unseal;
use crate::geo::{Course, CourseGate};
use crate::{Duration, Kind};

/// A command that came whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command<'a> {
    /// `track ...`: end the recording, and time the next on this course.
    Track(CourseText<'a>),
    /// `stop`: end the recording with a last record.
    Stop,
    /// `replay`: what follows is a log played faster than life, which can wait for the medium as a receiver cannot.
    Replay,
}

/// `KIND MIN_LAP LENGTH`, then `LAT LON HEADING WIDTH` for each gate, then `:NAME`, in the units of [`Course`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CourseText<'a>(&'a [u8]);

impl<'a> Command<'a> {
    /// Reads `#COMMAND*CRC`. `None` if it is damaged or unknown.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        match unseal(line.trim_ascii_end(), 0)?.0 {
            b"stop" => Some(Self::Stop),
            b"replay" => Some(Self::Replay),
            other => other.strip_prefix(b"track ").map(CourseText).map(Self::Track),
        }
    }
}

impl CourseText<'_> {
    /// Fills a course in place, which spares the stack a copy. `None`, and no gates, if it does not fit.
    pub fn read_into<const GATES: usize>(self, course: &mut Course<GATES>) -> Option<()> {
        let outcome = self.fill(course);
        if outcome.is_none() {
            course.gates.clear();
        }
        outcome
    }

    fn fill<const GATES: usize>(self, course: &mut Course<GATES>) -> Option<()> {
        let mut parts = self.0.splitn(2, |&byte| byte == b':');
        let mut words = parts.next()?.split(|&byte| byte == b' ');
        course.name.clear();
        course.name.push_str(str::from_utf8(parts.next()?).ok()?).ok()?;
        course.kind = if words.next()? == b"stage" { Kind::Stage } else { Kind::Circuit };
        let mut number = || integer(words.next()?);
        course.min_lap = Duration::from_micros(number()?);
        course.length = number()?;
        course.gates.clear();
        while let Some(lat) = number() {
            course.gates.push(CourseGate(lat, number()?, number()?, number()?)).ok()?;
        }
        Some(())
    }
}

fn integer(word: &[u8]) -> Option<i64> {
    /// So many digits always fit an `i64`.
    const MOST_DIGITS: usize = 18;

    let digits = word.strip_prefix(b"-").unwrap_or(word);
    if !(1..=MOST_DIGITS).contains(&digits.len()) {
        return None;
    }
    let mut size = 0_i64;
    for digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        size = size * 10 + i64::from(digit - b'0');
    }
    Some(if word.starts_with(b"-") { -size } else { size })
}

/// The text of the command that gives a logger this course.
impl<const GATES: usize> fmt::Display for Course<GATES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.kind == Kind::Stage { "stage" } else { "circuit" };
        write!(f, "track {kind} {} {}", self.min_lap.micros(), self.length)?;
        for CourseGate(lat, lon, heading, width) in &self.gates {
            write!(f, " {lat} {lon} {heading} {width}")?;
        }
        write!(f, ":{}", self.name)
    }
}
