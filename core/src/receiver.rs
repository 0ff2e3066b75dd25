//! All that a GPS receiver sends on one port, NMEA and [UBX](crate::ubx), to one fix for each moment.
//!
//! ```
//! let mut receiver = lapgate_core::receiver::Receiver::new();
//! // A binary acknowledgement, and a sentence.
//! let mut bytes = &b"\xB5\x62\x05\x01\x02\x00\x06\x24\x32\x5B\
//!     $GNRMC,120000.50,A,4807.038,N,01131.000,E,22.4,84.4,010624,,,A*49\r\n"[..];
//! let report = receiver.read(&mut bytes).unwrap();
//! assert_eq!(report.time.micros(), 1_717_243_200_500_000);
//! assert_eq!(receiver.damaged(), 0);
//! ```

pub use crate::nmea::Report;
use crate::nmea::{Detail, Parser};
use crate::ubx::SYNC;
use crate::ubx::frames::{Frames, Step};
use crate::ubx::solution::Solution;

/// Times less than this many microseconds apart are one moment, since NMEA gives hundredths of a second.
const SAME_MOMENT: u64 = 10_000;
/// An NMEA fix may wait for the next moment, which at the slowest rate is a second away. In microseconds.
const MOST_LATE: i64 = 2_000_000;

/// What [`Receiver::hear`] stopped at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heard {
    /// The end of a fix.
    Fix(Report),
    /// A `#` outside any UBX frame, which may begin a [command](crate::stream::Command). It ends any sentence.
    Hash,
}

/// Reads NMEA and UBX in pieces of any size. From the first NAV-PVT on, every fix has [UBX's channels](crate::ubx::CHANNELS).
#[derive(Clone, Debug)]
pub struct Receiver {
    sentences: Parser,
    frames: Frames,
    moments: Moments,
}

impl Default for Receiver {
    fn default() -> Self {
        Self::new()
    }
}

impl Receiver {
    /// One that has heard nothing.
    pub const fn new() -> Self {
        Self { sentences: Parser::new(), frames: Frames::new(), moments: Moments::new() }
    }

    /// How many sentences and frames were found cut short or failed their checksum.
    pub fn damaged(&self) -> u32 {
        self.sentences.damaged().saturating_add(self.frames.damaged())
    }

    /// Whether the last byte left a UBX frame unfinished, so that a `#` would be taken as part of it.
    pub fn is_in_frame(&self) -> bool {
        self.frames.is_open()
    }

    /// Takes bytes off the front of `bytes` up to the end of the next fix. `None` means that it needs more.
    pub fn read(&mut self, bytes: &mut &[u8]) -> Option<Report> {
        loop {
            if let Heard::Fix(report) = self.hear(bytes)? {
                return Some(report);
            }
        }
    }

    /// The same, but it also stops just after a `#`.
    pub fn hear(&mut self, bytes: &mut &[u8]) -> Option<Heard> {
        let mut from_sentences = self.sentences.ready();
        loop {
            if let Some(report) = from_sentences.take() {
                match self.moments.admit_nmea(report) {
                    Some(report) => return Some(Heard::Fix(report)),
                    None => from_sentences = self.sentences.ready(),
                }
                continue;
            }
            if !self.frames.is_open() {
                self.sentences.take_run(bytes);
            }
            let (&byte, rest) = bytes.split_first()?;
            if self.frames.is_open() || byte == SYNC[0] {
                if let Some(report) = self.take_frame(bytes) {
                    return Some(Heard::Fix(report));
                }
                continue;
            }
            *bytes = rest;
            if byte == b'#' {
                self.sentences.cut();
                return Some(Heard::Hash);
            }
            from_sentences = self.sentences.take(byte);
        }
    }

    /// Gives the fix that is still waiting for a sentence, if there is one. Call it at the end of the input.
    pub fn finish(&mut self) -> Option<Report> {
        self.moments.admit_nmea(self.sentences.finish()?)
    }

    fn take_frame(&mut self, bytes: &mut &[u8]) -> Option<Report> {
        match self.frames.take(bytes) {
            Step::Nothing => {}
            Step::Opened => self.sentences.cut(),
            // They are too few to end a sentence.
            Step::Text(text) => {
                for byte in text {
                    self.sentences.take(byte);
                }
            }
            Step::Sound(solution) => {
                self.sentences.cut();
                let Solution { report, midnight } = solution?;
                self.sentences.set_clock(midnight, report.time);
                return self.moments.admit_ubx(report.time.micros()).then_some(report);
            }
        }
        None
    }
}

/// Chooses between two fixes of one moment, without holding either back. Times are microseconds.
#[derive(Clone, Debug)]
struct Moments {
    latest_ubx: Option<i64>,
    /// The time of the latest NMEA fix, and whether it was given.
    latest_nmea: Option<(i64, bool)>,
    /// When the next NAV-PVT is due, if this receiver sends it after the sentences of its moment.
    awaited: Option<i64>,
}

impl Moments {
    const fn new() -> Self {
        Self { latest_ubx: None, latest_nmea: None, awaited: None }
    }

    fn admit_ubx(&mut self, time: i64) -> bool {
        let twin = self.latest_nmea.filter(|&(nmea, _)| is_same_moment(nmea, time));
        let next = self.latest_ubx.map(|before| time + (time - before));
        self.awaited = if twin.is_some() { next } else { None };
        self.latest_ubx = Some(time);
        !twin.is_some_and(|(_, was_given)| was_given)
    }

    fn admit_nmea(&mut self, mut report: Report) -> Option<Report> {
        let time = report.time.micros();
        let mut is_wanted = true;
        if let Some(ubx) = self.latest_ubx {
            let is_past = (ubx - MOST_LATE..ubx).contains(&time) || is_same_moment(ubx, time);
            is_wanted = !is_past && !self.awaited.is_some_and(|due| is_same_moment(due, time));
            report.detail = Detail::Ubx { speed: None, accuracy: None };
        }
        self.latest_nmea = Some((time, is_wanted));
        is_wanted.then_some(report)
    }
}

fn is_same_moment(one: i64, other: i64) -> bool {
    one.abs_diff(other) < SAME_MOMENT
}
