//! Finds NAV-PVT among a receiver's bytes, and passes over every other frame.

use super::solution::{PAYLOAD_BYTES, Solution};
use super::{CHECKSUM_BYTES, HEADER_BYTES, NAV_PVT, SYNC, checksum};

/// A whole NAV-PVT.
pub(super) const SOLUTION_BYTES: usize = HEADER_BYTES + PAYLOAD_BYTES + CHECKSUM_BYTES;
/// A u-blox 7's NAV-PVT lacks the last eight bytes.
const OLD_PAYLOAD_BYTES: usize = 84;
/// Raw measurements, the longest message.
const RXM_RAWX: [u8; 2] = [0x02, 0x15];
/// That of 128 signals.
const LONGEST_RAW_PAYLOAD: usize = 16 + 32 * 128;
/// The next longest, NAV-SIG, for as many.
const LONGEST_PAYLOAD: usize = 8 + 16 * 128;

/// What came of some bytes.
pub(crate) enum Step {
    Nothing,
    /// A true header, which ends any sentence.
    Opened,
    /// A sound NAV-PVT, with its fix if it has one.
    Sound(Option<Solution>),
    /// These looked like the start of a header, and are not.
    Text(heapless::Vec<u8, HEADER_BYTES>),
}

/// What some bytes are the start of.
enum Start {
    TooShortToTell,
    NoFrame,
    /// With the length of the whole frame.
    Solution(usize),
    /// With the length of what follows the header.
    Other(usize),
}

impl Start {
    #[inline]
    fn of(bytes: &[u8]) -> Self {
        match *bytes {
            [first, ..] if first != SYNC[0] => Self::NoFrame,
            [_, second, ..] if second != SYNC[1] => Self::NoFrame,
            [_, _, class, ..] if !is_class(class) => Self::NoFrame,
            [_, _, class, id, low, high, ..] => Self::of_header([class, id], u16::from_le_bytes([low, high]).into()),
            _ => Self::TooShortToTell,
        }
    }

    fn of_header(message: [u8; 2], payload: usize) -> Self {
        let longest = match message {
            NAV_PVT if matches!(payload, PAYLOAD_BYTES | OLD_PAYLOAD_BYTES) => {
                return Self::Solution(HEADER_BYTES + payload + CHECKSUM_BYTES);
            }
            // The request for one is empty.
            NAV_PVT => 0,
            RXM_RAWX => LONGEST_RAW_PAYLOAD,
            _ => LONGEST_PAYLOAD,
        };
        if payload <= longest { Self::Other(payload + CHECKSUM_BYTES) } else { Self::NoFrame }
    }
}

/// Whether the bytes begin with the header of a frame that a receiver may send.
pub fn is_header(bytes: &[u8]) -> bool {
    matches!(Start::of(bytes), Start::Solution(_) | Start::Other(_))
}

/// The classes that receivers send.
fn is_class(class: u8) -> bool {
    matches!(class, 0x01..=0x06 | 0x09..=0x0D | 0x10 | 0x13 | 0x21 | 0x27..=0x29)
}

#[derive(Clone, Debug)]
pub(crate) struct Frames {
    /// The start of a header, or of a NAV-PVT.
    kept: [u8; SOLUTION_BYTES],
    len: usize,
    /// How much is still to come of the frame that is being passed over.
    to_skip: usize,
    damaged: u32,
}

impl Frames {
    pub const fn new() -> Self {
        Self { kept: [0; SOLUTION_BYTES], len: 0, to_skip: 0, damaged: 0 }
    }

    pub fn damaged(&self) -> u32 {
        self.damaged
    }

    /// Whether the next byte is for [`Self::take`], whatever it is.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.len > 0 || self.to_skip > 0
    }

    /// Takes some bytes, of which the first is the sync's unless a frame is open.
    pub fn take(&mut self, bytes: &mut &[u8]) -> Step {
        if self.to_skip > 0 {
            self.skip(bytes);
            return Step::Nothing;
        }
        // One that lies whole in the input needs no copy.
        if self.len == 0
            && let Start::Solution(len) = Start::of(bytes)
            && let Some((frame, rest)) = bytes.split_at_checked(len)
            && let Some(payload) = sound_payload(frame)
        {
            *bytes = rest;
            return Step::Sound(Solution::parse(payload));
        }
        match Start::of(self.kept()) {
            Start::Solution(len) => self.take_solution(len, bytes),
            _ => self.take_header(bytes),
        }
    }

    fn kept(&self) -> &[u8] {
        self.kept.get(..self.len).unwrap_or_default()
    }

    fn keep(&mut self, byte: u8) {
        if let Some(slot) = self.kept.get_mut(self.len) {
            *slot = byte;
            self.len += 1;
        }
    }

    fn take_header(&mut self, bytes: &mut &[u8]) -> Step {
        let Some((&byte, rest)) = bytes.split_first() else { return Step::Nothing };
        let before = self.len;
        self.keep(byte);
        let step = match Start::of(self.kept()) {
            Start::TooShortToTell => Step::Nothing,
            Start::Solution(_) => Step::Opened,
            Start::Other(len) => {
                self.keep_next_solution();
                self.to_skip = len;
                Step::Opened
            }
            // The byte stays in the input, since it may begin something else.
            Start::NoFrame => {
                self.len = before;
                return self.give_up_header();
            }
        };
        *bytes = rest;
        step
    }

    /// Gives back the bytes of a false header, up to any that may begin a true one.
    #[cold]
    fn give_up_header(&mut self) -> Step {
        let mut text = heapless::Vec::from_slice(self.kept()).unwrap_or_default();
        self.keep_next_solution();
        text.truncate(text.len().saturating_sub(self.len));
        Step::Text(text)
    }

    fn take_solution(&mut self, len: usize, bytes: &mut &[u8]) -> Step {
        let room = self.kept.get_mut(self.len..len).unwrap_or_default();
        let taken = room.len().min(bytes.len());
        room.iter_mut().zip(*bytes).for_each(|(slot, &byte)| *slot = byte);
        *bytes = bytes.get(taken..).unwrap_or_default();
        self.len += taken;
        if self.len < len {
            return Step::Nothing;
        }
        let Some(payload) = sound_payload(self.kept()) else {
            self.count_damage();
            self.keep_next_solution();
            return Step::Nothing;
        };
        let solution = Solution::parse(payload);
        self.len = 0;
        Step::Sound(solution)
    }

    fn count_damage(&mut self) {
        self.damaged = self.damaged.saturating_add(1);
    }

    /// What was cut short may hold the start of the next NAV-PVT, which is moved to the front. The rest is dropped.
    #[inline(never)]
    fn keep_next_solution(&mut self) {
        for place in 1..core::mem::take(&mut self.len) {
            self.watch(self.kept.get(place).copied().unwrap_or_default());
        }
    }

    /// Passes over a frame, but no further than a NAV-PVT's header, which shows that the frame was cut short.
    fn skip(&mut self, bytes: &mut &[u8]) {
        while self.to_skip > 0
            && let Some(&byte) = bytes.split_off_first()
        {
            self.to_skip -= 1;
            if self.len > 0 || byte == SYNC[0] {
                self.watch(byte);
            }
            if self.len == HEADER_BYTES {
                self.to_skip = 0;
                self.count_damage();
            }
        }
    }

    /// Keeps a byte only as part of what may be a NAV-PVT.
    fn watch(&mut self, byte: u8) {
        let fits = match self.len {
            0 => false,
            1 => byte == SYNC[1],
            2 => byte == NAV_PVT[0],
            3 => byte == NAV_PVT[1],
            4 => matches!(byte.into(), PAYLOAD_BYTES | OLD_PAYLOAD_BYTES),
            5 => byte == 0,
            _ => true,
        };
        if !fits {
            self.len = 0;
        }
        if fits || byte == SYNC[0] {
            self.keep(byte);
        }
    }
}

fn sound_payload(frame: &[u8]) -> Option<&[u8]> {
    let (summed, sums) = frame.get(SYNC.len()..)?.split_last_chunk()?;
    if checksum(summed) == *sums { summed.get(HEADER_BYTES - SYNC.len()..) } else { None }
}
