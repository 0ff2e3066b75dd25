//! Reads a log without timing it, and prints the median seconds that takes and the values that it held.
//!
//! `decode LOG` reads with lapgate, and `decode LOG motec-i2` with that crate. `tests/bench/native.py` runs both.

use std::hint::black_box;
use std::io::Cursor;
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use lapgate::model::{Timed, TimedOutput};
use lapgate::source::{self, Context, Item, Output};

const RUNS: usize = 21;

struct Counter(usize);

impl Output for Counter {
    fn take(&mut self, item: Item<'_>) -> lapgate::Result<()> {
        if let Item::Reading(reading) = item {
            self.0 += black_box(reading.values).len();
        }
        Ok(())
    }
}

impl TimedOutput for Counter {
    fn take_timed(&mut self, _: Timed<'_>) -> lapgate::Result<()> {
        Ok(())
    }
}

fn with_lapgate(log: &str) -> Result<usize> {
    let mut counter = Counter(0);
    source::read_file(log.as_ref(), &Context::default(), &mut counter)?;
    Ok(counter.0)
}

/// The crate reads a sample at a time, so it gets the file in memory, which is its fastest way.
fn with_motec_i2(log: &str) -> Result<usize> {
    let failed = |error| anyhow!("{error:?}");
    let mut bytes = Cursor::new(std::fs::read(log)?);
    let mut reader = motec_i2::LDReader::new(&mut bytes);
    reader.read_header().map_err(failed)?;
    let mut count = 0;
    for channel in reader.read_channels().map_err(failed)? {
        let samples = reader.channel_data(&channel).map_err(failed)?;
        let values: Vec<_> = samples.iter().map(|sample| sample.decode_f64(&channel)).collect();
        count += black_box(values).len();
    }
    Ok(count)
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let decode = || match arguments.as_slice() {
        [log] => with_lapgate(log),
        [log, peer] if peer == "motec-i2" => with_motec_i2(log),
        _ => bail!("usage: decode LOG [motec-i2]"),
    };
    let values = decode()?;
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        decode()?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{} {values}", times[RUNS / 2].as_secs_f64());
    Ok(())
}
