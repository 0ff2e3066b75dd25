//! NMEA, through the same parser as on a logger.

use std::io::BufRead;

use anyhow::{Result, ensure};
use lapgate_core::Vector;
use lapgate_core::nmea::{CHANNELS, Parser};

use super::{Description, Item, Output};
use crate::{Place, Reading, text};

pub fn read(input: impl BufRead, out: Output<'_>) -> Result<()> {
    out(Item::Begin(Description { channels: CHANNELS.map(Into::into).to_vec(), ..Description::default() }))?;
    let mut parser = Parser::new();
    let fixes = feed(input, &mut parser, out);
    if parser.damaged() > 0 {
        log::warn!("skipped {}", text::counted(parser.damaged(), "damaged NMEA sentence"));
    }
    ensure!(fixes? > 0, "it has no RMC sentence with a fix, and only those give the time, the place and the speed");
    Ok(())
}

fn feed(mut input: impl BufRead, parser: &mut Parser, out: Output<'_>) -> Result<u64> {
    let mut fixes = 0;
    loop {
        let mut chunk = input.fill_buf()?;
        let len = chunk.len();
        if len == 0 {
            return Ok(fixes);
        }
        while let Some(report) = parser.read(&mut chunk) {
            // The session fills in the position, which depends on the track.
            let mut values = [0.0; CHANNELS.len()];
            values.iter_mut().zip(report.values(Vector::ZERO)).for_each(|(slot, value)| *slot = value.into());
            let (place, speed, velocity) =
                (Some(Place::Globe(report.place)), report.metres_per_second(), report.velocity());
            out(Item::Reading(&Reading { place, speed, velocity, ..Reading::new(report.time, &values) }))?;
            fixes += 1;
        }
        input.consume(len);
    }
}
