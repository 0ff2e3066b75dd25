//! NMEA and UBX, through the same code as on a logger.

use std::io::BufRead;

use lapgate_core::receiver::{Receiver, Report};
use lapgate_core::{Channel, Vector, nmea, ubx};

use super::Format;
use crate::error::{InputError, Result};
use crate::model::{Place, Reading};
use crate::source::{Context, Description, Input, Item, Output};
use crate::text;

pub struct ReceiverLog;

impl Format for ReceiverLog {
    fn claims_start(&self, start: &[u8]) -> bool {
        ubx::is_header(start)
    }

    /// A log may begin in the middle of a frame. No byte of NAV-PVT's header ends a line.
    fn claims_line(&self, line: &[u8]) -> bool {
        let is_sentence = |at: usize| {
            matches!(line.get(at + 3..at + 7), Some(b"RMC," | b"GGA," | b"GNS," | b"VTG," | b"GSV," | b"GSA,"))
        };
        let is_solution = |at: usize| line[at + 1..].starts_with(&[ubx::SYNC[1], ubx::NAV_PVT[0], ubx::NAV_PVT[1]]);
        memchr::memchr_iter(b'$', line).any(is_sentence) || memchr::memchr_iter(ubx::SYNC[0], line).any(is_solution)
    }

    fn read(&self, input: &mut Input<'_>, _: &Context, out: &mut dyn Output) -> Result<()> {
        let mut receiver = Receiver::new();
        let mut fixes = Fixes { out, channels: None };
        let ending = feed(input.text(), &mut receiver, &mut fixes);
        if receiver.damaged() > 0 {
            let has_ubx = fixes.channels == Some(&ubx::CHANNELS);
            let what = if has_ubx { "damaged message" } else { "damaged NMEA sentence" };
            log::warn!("skipped {}", text::counted(receiver.damaged(), what));
        }
        ending?;
        if fixes.channels.is_none() { Err(InputError::NoFix.into()) } else { Ok(()) }
    }
}

fn feed(mut input: impl BufRead, receiver: &mut Receiver, fixes: &mut Fixes<'_>) -> Result<()> {
    let ending = loop {
        let mut chunk = match input.fill_buf() {
            Ok([]) => break Ok(()),
            Ok(chunk) => chunk,
            Err(error) => break Err(error),
        };
        let len = chunk.len();
        while let Some(report) = receiver.read(&mut chunk) {
            fixes.tell(&report)?;
        }
        input.consume(len);
    };
    // A live source ends with an error when it is stopped, and its last fix counts too.
    if let Some(report) = receiver.finish() {
        fixes.tell(&report)?;
    }
    Ok(ending?)
}

struct Fixes<'a> {
    out: &'a mut dyn Output,
    /// Those of the running recording, which the first fix settles.
    channels: Option<&'static [Channel<'static>]>,
}

impl Fixes<'_> {
    fn tell(&mut self, report: &Report) -> Result<()> {
        // The protocols differ only in their last channel.
        if self.channels.and_then(<[_]>::last) != report.channels().last() {
            self.channels = Some(report.channels());
            let channels = report.channels().iter().map(|&channel| channel.into()).collect();
            self.out.take(Item::Begin(Description { channels, ..Description::default() }))?;
        }
        // The stopwatch fills in the position, which depends on the track.
        let mut values = [0.0; nmea::CHANNELS.len()];
        values.iter_mut().zip(report.values(Vector::ZERO)).for_each(|(slot, value)| *slot = value.into());
        self.out.take(Item::Reading(&Reading {
            place: Some(Place::Globe(report.place)),
            quality: report.fix_quality,
            speed: report.metres_per_second(),
            velocity: report.velocity(),
            ..Reading::new(report.time, &values)
        }))
    }
}
