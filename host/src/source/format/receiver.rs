//! NMEA, through the same parser as on a logger.

use std::io::BufRead;

use lapgate_core::Vector;
use lapgate_core::nmea::{CHANNELS, Parser, Report};

use super::Format;
use crate::error::{InputError, Result};
use crate::model::{Place, Reading};
use crate::source::{Context, Description, Input, Item, Output};
use crate::text;

pub struct Nmea;

impl Format for Nmea {
    fn claims_line(&self, line: &[u8]) -> bool {
        let is_sentence = |at: usize| {
            matches!(line.get(at + 3..at + 7), Some(b"RMC," | b"GGA," | b"GNS," | b"VTG," | b"GSV," | b"GSA,"))
        };
        memchr::memchr_iter(b'$', line).any(is_sentence)
    }

    fn read(&self, input: &mut Input<'_>, _: &Context, out: &mut dyn Output) -> Result<()> {
        out.take(Item::Begin(Description { channels: CHANNELS.map(Into::into).to_vec(), ..Description::default() }))?;
        let mut parser = Parser::new();
        let fixes = feed(input.text(), &mut parser, out);
        if parser.damaged() > 0 {
            log::warn!("skipped {}", text::counted(parser.damaged(), "damaged NMEA sentence"));
        }
        if fixes? == 0 { Err(InputError::NoFix.into()) } else { Ok(()) }
    }
}

fn feed(mut input: impl BufRead, parser: &mut Parser, out: &mut dyn Output) -> Result<u64> {
    let mut fixes = 0;
    let ending = loop {
        let mut chunk = match input.fill_buf() {
            Ok([]) => break Ok(()),
            Ok(chunk) => chunk,
            Err(error) => break Err(error),
        };
        let len = chunk.len();
        while let Some(report) = parser.read(&mut chunk) {
            tell(&report, out)?;
            fixes += 1;
        }
        input.consume(len);
    };
    // A live source ends with an error when it is stopped, and its last fix counts too.
    if let Some(report) = parser.finish() {
        tell(&report, out)?;
        fixes += 1;
    }
    ending?;
    Ok(fixes)
}

fn tell(report: &Report, out: &mut dyn Output) -> Result<()> {
    // The stopwatch fills in the position, which depends on the track.
    let mut values = [0.0; CHANNELS.len()];
    values.iter_mut().zip(report.values(Vector::ZERO)).for_each(|(slot, value)| *slot = value.into());
    out.take(Item::Reading(&Reading {
        place: Some(Place::Globe(report.place)),
        quality: report.fix_quality,
        speed: report.metres_per_second(),
        velocity: report.velocity(),
        ..Reading::new(report.time, &values)
    }))
}
