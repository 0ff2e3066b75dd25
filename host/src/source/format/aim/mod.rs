//! AiM's `.xrk`, and `.xrz`, which is the same bytes as one zlib stream.

mod channel;
mod gps;
mod records;

use std::io::Read;
use std::rc::Rc;

use flate2::read::ZlibDecoder;
use jiff::civil::DateTime;
use lapgate_core::{Duration, Instant, Signal};

use self::records::Log;
use super::Format;
use super::series::{Outing, Series, Times};
use crate::error::Result;
use crate::model::Track;
use crate::source::{Boundary, Context, Description, Hint, Input, Item, Output};

const MAGIC: &[u8; 5] = b"<hCNF";
/// Deflate with a window of 32 KiB.
const ZLIB: u8 = 0x78;
/// A zlib header's second byte, at each level of compression.
const ZLIB_LEVELS: [u8; 4] = [0x01, 0x5E, 0x9C, 0xDA];

pub struct Xrk;

impl Format for Xrk {
    fn claims_start(&self, start: &[u8]) -> bool {
        start.starts_with(MAGIC)
    }

    fn read(&self, input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()> {
        outing(Log::read(input)?).tell(context, out)
    }
}

pub struct Xrz;

impl Format for Xrz {
    fn claims_start(&self, start: &[u8]) -> bool {
        matches!(start, [ZLIB, level, ..] if ZLIB_LEVELS.contains(level))
    }

    fn confirms(&self, input: &mut Input<'_>) -> bool {
        let mut start = [0; MAGIC.len()];
        ZlibDecoder::new(input).read_exact(&mut start).is_ok() && start == *MAGIC
    }

    fn read(&self, input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()> {
        outing(Log::read(ZlibDecoder::new(input))?).tell(context, out)
    }
}

/// With fixes, all is timed by the receiver's clock. Without them, by the logger's, and its own marks time the laps.
fn outing(mut log: Log) -> Outing {
    let local_start = DateTime::strptime("%m/%d/%Y %H:%M:%S", format!("{} {}", log.date, log.time_of_day)).ok();
    let description =
        Description { track_name: log.track, driver: log.driver, vehicle: log.vehicle, ..Description::default() };
    let mut outing = Outing { description, ..Outing::default() };

    if let Some(clock) = gps::Clock::fitted(&mut log.fixes) {
        outing.series = gps::series(&log.fixes);
        outing.opening = log.gates.into_iter().map(Item::Hint).collect();
        for channel in &mut log.channels {
            clock.convert(&mut channel.times);
        }
        for (boundary, time) in log.passes {
            let mut times = [time];
            clock.convert(&mut times);
            outing.marks.push((times[0], Item::Hint(Hint::Passed(boundary, times[0]))));
        }
    } else {
        outing.description.track = Some(Track { name: outing.description.track_name.clone(), ..Track::default() });
        let laps = log.passes.iter().filter(|(boundary, _)| *boundary == Boundary::Start);
        outing.marks = laps.map(|&(_, time)| (time, Item::Signal(time, Signal::Start))).collect();
        let first = log.channels.iter().filter_map(|channel| channel.times.first()).min();
        if let Some((start, &first)) = local_start.zip(first) {
            outing.description.local_time = true;
            outing.opening.push(Item::Epoch(epoch(start, first)));
        }
    }

    outing.series.extend(log.channels.into_iter().map(|channel| Series {
        name: channel.name,
        unit: channel.unit.into(),
        times: Times::Listed(Rc::new(channel.times)),
        values: channel.values,
    }));
    outing
}

fn epoch(start: DateTime, first_sample: Instant) -> Duration {
    let seconds = start.duration_since(jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0)).as_secs();
    Instant::from_millis(seconds * 1000) - first_sample
}
