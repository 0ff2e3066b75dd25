//! The records of an `.xrk`, which has no index and so reads up to any cut.

use std::collections::HashMap;
use std::io::Read;

use lapgate_core::Instant;

use super::channel::Channel;
use super::gps::{self, Fix};
use crate::error::{Limit, Result};
use crate::model::Place;
use crate::source::format::packed::{self, Unpacked};
use crate::source::format::series::check_samples;
use crate::source::{Boundary, Hint};
use crate::{MAX_CHANNELS, text};

/// A longer record is taken for damage. The longest seen has a few kilobytes.
const LONGEST_RECORD: usize = 1 << 18;
/// `<h`, the tag, the length, the version and `>`.
const TAG_HEAD: usize = 12;
/// `<`, the tag, the sum and `>`.
const TAG_TAIL: usize = 8;
/// `(`, a letter, the time and the channel or group.
const SAMPLE_HEAD: usize = 8;
/// The kind of lap that ends where the recording does, and not at the line.
const IN_LAP: u8 = 3;

/// All that a file holds, on the logger's clock.
#[derive(Default)]
pub struct Log {
    /// By the logger's own numbers.
    pub channels: Vec<Channel>,
    pub fixes: Vec<Fix>,
    pub passes: Vec<(Boundary, Instant)>,
    pub gates: Vec<Hint>,
    pub track: String,
    pub driver: String,
    pub vehicle: String,
    pub date: String,
    pub time_of_day: String,
    groups: HashMap<u16, Group>,
    /// Counts the descriptions of channels, each of which may change a group's size.
    revision: u64,
    samples: usize,
    skipped_bytes: usize,
}

struct Group {
    members: Vec<usize>,
    /// The bytes of its values, and the revision that they were counted at.
    size: Option<(usize, u64)>,
}

pub fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    bytes_at(bytes, offset).map(u16::from_le_bytes)
}

fn time_at(bytes: &[u8], offset: usize) -> Option<Instant> {
    Some(Instant::from_millis(i32::from_le_bytes(bytes_at(bytes, offset)?).into()))
}

pub fn label(bytes: &[u8]) -> String {
    text::label(&text::decode(&bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]))
}

/// The bytes of a sample's values, if its bracket closes after them.
#[inline]
fn enclosed(record: &[u8], start: usize, size: usize) -> Option<&[u8]> {
    let is_closed = size > 0 && start + size < LONGEST_RECORD && record.get(start + size) == Some(&b')');
    is_closed.then(|| &record[start..start + size])
}

impl Log {
    pub fn read(mut input: impl Read) -> Result<Self> {
        let mut log = Self::default();
        let mut window = Vec::with_capacity(2 * LONGEST_RECORD);
        let mut total = 0;
        loop {
            let kept = window.len();
            let outcome = packed::append(&mut input, 2 * LONGEST_RECORD - kept, &mut window)?;
            total += window.len() - kept;
            packed::check_size(total)?;
            let has_more = outcome == Unpacked::Full;
            let end = if has_more { LONGEST_RECORD } else { window.len() };
            let mut start = 0;
            while start < end {
                let rest = &window[start..];
                start += log.take(rest).unwrap_or_else(|| {
                    let gap = memchr::memchr2(b'<', b'(', &rest[1..]).map_or(rest.len(), |gap| gap + 1);
                    log.skipped_bytes += gap;
                    gap
                });
            }
            check_samples(log.samples)?;
            if log.channels.len() > MAX_CHANNELS {
                return Err(Limit::Channels(log.channels.len()).into());
            }
            window.drain(..start);
            if outcome == Unpacked::Broken {
                log::warn!("the compressed log is cut or damaged, and is read up to there");
            }
            if !has_more {
                break;
            }
        }
        if log.skipped_bytes > 0 {
            log::warn!(
                "skipped {} of cut, damaged or unknown records",
                text::counted(log.skipped_bytes as u64, "byte")
            );
        }
        Ok(log)
    }

    /// Takes the record that these bytes begin with, and gives its length.
    #[inline]
    fn take(&mut self, record: &[u8]) -> Option<usize> {
        match *record.first_chunk()? {
            [b'(', b'S'] => self.take_sample(record, u16_at(record, 6)?, time_at(record, 2)?, SAMPLE_HEAD),
            [b'(', b'G'] => self.take_group(record),
            [b'(', b'M'] => self.take_run(record),
            [b'(', b'c'] => self.take_expansion(record),
            [b'<', b'h'] => self.take_tagged(record),
            [b'<', b'C'] if record.starts_with(b"<CNF") && record.len() >= TAG_TAIL => Some(TAG_TAIL),
            _ => None,
        }
    }

    #[inline]
    fn take_sample(&mut self, record: &[u8], channel: u16, time: Instant, head: usize) -> Option<usize> {
        let channel = self.channels.get_mut(usize::from(channel))?;
        channel.push(time, enclosed(record, head, channel.size)?);
        self.samples += 1;
        Some(head + channel.size + 1)
    }

    fn take_group(&mut self, record: &[u8]) -> Option<usize> {
        let time = time_at(record, 2)?;
        let group = self.groups.get_mut(&u16_at(record, 6)?)?;
        if group.size.is_none_or(|(_, revision)| revision != self.revision) {
            let size = |&member: &usize| self.channels.get(member).map(|channel| channel.size).filter(|&size| size > 0);
            let total: Option<usize> = group.members.iter().map(size).sum();
            group.size = Some((total.unwrap_or(0), self.revision));
        }
        let (size, _) = group.size?;
        let mut values = enclosed(record, SAMPLE_HEAD, size)?;
        for &member in &group.members {
            let channel = &mut self.channels[member];
            channel.push(time, values.split_off(..channel.size)?);
        }
        self.samples += group.members.len();
        Some(SAMPLE_HEAD + size + 1)
    }

    fn take_run(&mut self, record: &[u8]) -> Option<usize> {
        const HEAD: usize = SAMPLE_HEAD + 2;
        let mut time = time_at(record, 2)?;
        let channel = self.channels.get_mut(usize::from(u16_at(record, 6)?))?;
        let count = usize::from(u16_at(record, SAMPLE_HEAD)?);
        let values = enclosed(record, HEAD, count * channel.size)?;
        for value in values.chunks_exact(channel.size) {
            channel.push(time, value);
            time = time + channel.period;
        }
        self.samples += count;
        Some(HEAD + values.len() + 1)
    }

    /// A sample from an expansion module. Only its first form is understood, and the other two are passed over.
    fn take_expansion(&mut self, record: &[u8]) -> Option<usize> {
        const HEAD: usize = 11;
        let passed_over = |length: usize| (record.get(length - 1) == Some(&b')')).then_some(length);
        match record.get(6)? {
            6 => self.take_sample(record, u16_at(record, 3)? / 8, time_at(record, 7)?, HEAD),
            8 => passed_over(16),
            2 => passed_over(10),
            _ => None,
        }
    }

    fn take_tagged(&mut self, record: &[u8]) -> Option<usize> {
        let head: &[u8; TAG_HEAD] = record.first_chunk()?;
        let tag = &head[2..6];
        // The records inside it have their own sums, so they are read as if they stood alone.
        if tag.starts_with(b"CNF") {
            return Some(TAG_HEAD);
        }
        let size = u32::from_le_bytes(bytes_at(head, 6)?) as usize;
        if size > LONGEST_RECORD - TAG_HEAD - TAG_TAIL {
            return None;
        }
        let tail: [u8; TAG_TAIL] = bytes_at(record, TAG_HEAD + size)?;
        if tail[0] != b'<' || tail[1..5] != *tag {
            return None;
        }
        let payload = &record[TAG_HEAD..][..size];
        let sum = payload.iter().fold(0_u16, |sum, &byte| sum.wrapping_add(byte.into()));
        if u16_at(&tail, 5) == Some(sum) {
            self.take_payload(tag.strip_suffix(b"\0").unwrap_or(tag).trim_ascii_end(), payload);
        } else {
            self.skipped_bytes += TAG_HEAD + size + TAG_TAIL;
        }
        Some(TAG_HEAD + size + TAG_TAIL)
    }

    /// A payload that is too short for its tag says nothing.
    fn take_payload(&mut self, tag: &[u8], payload: &[u8]) -> Option<()> {
        match tag {
            b"GPS" | b"GPS1" => {
                self.fixes.push(Fix::parse(payload)?);
                self.samples += gps::CHANNELS;
            }
            b"CHS" => self.describe_channel(payload)?,
            b"GRP" => {
                let count = usize::from(u16_at(payload, 2)?).min(MAX_CHANNELS);
                let members = (0..count).map(|member| u16_at(payload, 4 + 2 * member).map(usize::from));
                self.samples += count;
                self.groups.insert(u16_at(payload, 0)?, Group { members: members.collect::<Option<_>>()?, size: None });
            }
            b"LAP" => self.take_pass(payload)?,
            b"TRK" => self.take_track(payload)?,
            b"RCR" => self.driver = label(payload),
            b"VEH" => self.vehicle = label(payload),
            b"TMD" => self.date = label(payload),
            b"TMT" => self.time_of_day = label(payload),
            _ => {}
        }
        Some(())
    }

    fn describe_channel(&mut self, payload: &[u8]) -> Option<()> {
        let index = usize::from(u16_at(payload, 0)?);
        if index >= self.channels.len() {
            self.channels.resize_with(index + 1, Channel::default);
        }
        self.channels[index].describe(payload)?;
        self.revision += 1;
        Some(())
    }

    fn take_pass(&mut self, payload: &[u8]) -> Option<()> {
        const LONG_FORM: usize = 32;
        /// A pass takes the memory of about this many samples.
        const WEIGHT: usize = 16;
        let kind = *payload.get(if payload.len() < LONG_FORM { 13 } else { 25 })?;
        let boundary = match payload[1] {
            0 if kind == IN_LAP => return None,
            0 => Boundary::Start,
            split => Boundary::Split(split.to_string()),
        };
        self.passes.push((boundary, time_at(payload, payload.len() - 4)?));
        self.samples += WEIGHT;
        Some(())
    }

    fn take_track(&mut self, payload: &[u8]) -> Option<()> {
        const UNUSED: [i32; 2] = [0, -1];
        let gate = |(line, pair): (usize, &[u8])| {
            let lat = i32::from_le_bytes(bytes_at(pair, 0)?);
            let lon = i32::from_le_bytes(bytes_at(pair, 4)?);
            if UNUSED.contains(&lat) && UNUSED.contains(&lon) {
                return None;
            }
            let boundary = if line == 0 { Boundary::Start } else { Boundary::Split(line.to_string()) };
            Some(Hint::Gate(boundary, Place::globe(f64::from(lat) / 1e7, f64::from(lon) / 1e7)?, None))
        };
        self.gates = payload.get(36..84)?.chunks(8).enumerate().filter_map(gate).collect();
        self.track = label(&payload[..32]);
        Some(())
    }
}
