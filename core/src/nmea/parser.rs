//! Finds the sound sentences among a receiver's bytes.

use super::Report;
use super::assembler::Assembler;
use super::sentence::Sentence;
use crate::Instant;

/// The standard allows 82 bytes, but receivers with more decimals go beyond it. No field that is used lies past this.
const KEPT_BYTES: usize = 100;

/// Whether a byte completed a sound sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    NeedsMore,
    Complete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Between,
    Body,
    /// After the `*`.
    FirstChecksumDigit,
    SecondChecksumDigit {
        first: u8,
    },
}

/// Finds sentences among any bytes. Each `$` starts afresh, since sentences get cut and joined.
#[derive(Clone, Debug)]
pub struct Parser {
    state: State,
    body: [u8; KEPT_BYTES],
    len: usize,
    checksum: u8,
    fixes: Assembler,
    damaged: u32,
}

impl Default for Parser {
    fn default() -> Self {
        Self::new()
    }
}

impl Parser {
    /// A parser that waits for a `$`.
    pub const fn new() -> Self {
        Self { state: State::Between, body: [0; KEPT_BYTES], len: 0, checksum: 0, fixes: Assembler::new(), damaged: 0 }
    }

    /// How many sentences were cut short or failed their checksum.
    pub fn damaged(&self) -> u32 {
        self.damaged
    }

    /// Takes bytes off the front of `bytes` up to the end of the next fix. `None` means that it needs more.
    ///
    /// A fix waits for the sentences that this receiver has lately been sending with one, and at most until the next
    /// fix begins.
    pub fn read(&mut self, bytes: &mut &[u8]) -> Option<Report> {
        let mut report = self.ready();
        while report.is_none() {
            self.take_run(bytes);
            report = self.take(*bytes.split_off_first()?);
        }
        report
    }

    /// Gives the fix that is still waiting for a sentence, if there is one. Call it at the end of the input.
    pub fn finish(&mut self) -> Option<Report> {
        self.fixes.report()
    }

    /// One sentence can both end the fix that was waiting and be a whole fix itself, which this gives.
    #[inline]
    pub(crate) fn ready(&mut self) -> Option<Report> {
        if self.state == State::Between { self.fixes.complete() } else { None }
    }

    #[inline]
    pub(crate) fn take(&mut self, byte: u8) -> Option<Report> {
        if self.take_byte(byte) == Progress::Complete { self.sentence() } else { None }
    }

    /// Drops any open sentence.
    pub(crate) fn cut(&mut self) {
        if self.state != State::Between {
            self.drop_damaged();
        }
    }

    /// Gives the date to sentences that have none.
    pub(crate) fn set_clock(&mut self, midnight: i64, now: Instant) {
        self.fixes.clock.set(midnight, now);
    }

    #[inline]
    fn take_byte(&mut self, byte: u8) -> Progress {
        if byte == b'$' {
            self.cut();
            self.state = State::Body;
            self.len = 0;
            self.checksum = 0;
            return Progress::NeedsMore;
        }
        match self.state {
            State::Between => {}
            State::Body => match byte {
                b'*' => self.state = State::FirstChecksumDigit,
                b'\r' | b'\n' => self.drop_damaged(),
                _ => {
                    self.checksum ^= byte;
                    // Spaces are left out.
                    if byte > b'*'
                        && let Some(slot) = self.body.get_mut(self.len)
                    {
                        *slot = byte;
                        self.len += 1;
                    }
                }
            },
            State::FirstChecksumDigit => match hex_digit(byte) {
                Some(first) => self.state = State::SecondChecksumDigit { first },
                None => self.drop_damaged(),
            },
            State::SecondChecksumDigit { first } => {
                if hex_digit(byte).is_some_and(|second| first << 4 | second == self.checksum) {
                    self.state = State::Between;
                    return Progress::Complete;
                }
                self.drop_damaged();
            }
        }
        Progress::NeedsMore
    }

    fn drop_damaged(&mut self) {
        self.state = State::Between;
        self.damaged = self.damaged.saturating_add(1);
    }

    /// Takes a sentence's run of digits, letters and commas: the ASCII above `*`, where no delimiter lies.
    #[inline]
    pub(crate) fn take_run(&mut self, bytes: &mut &[u8]) {
        if self.state != State::Body {
            return;
        }
        let mut run = 0;
        let mut checksum = self.checksum;
        let room = self.body.get_mut(self.len..).unwrap_or_default();
        for (slot, &byte) in room.iter_mut().zip(*bytes) {
            // As a signed number, a byte beyond ASCII is below it too.
            if byte.cast_signed() <= b'*'.cast_signed() {
                break;
            }
            *slot = byte;
            checksum ^= byte;
            run += 1;
        }
        self.checksum = checksum;
        self.len += run;
        *bytes = bytes.get(run..).unwrap_or_default();
    }

    fn sentence(&mut self) -> Option<Report> {
        let sentence = Sentence::parse(self.body.get(..self.len)?)?;
        self.fixes.take(sentence).or_else(|| self.fixes.complete())
    }
}

fn hex_digit(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
}
