//! What the fuzz targets share. An error is a fine answer to any input; a panic, a hang or an unreadable lap is not.
//!
//! Where a target serves several parsers, the input's first byte chooses among them.

pub mod games;

use lapgate::analysis::Sheet;
use lapgate::model::{Timed, TimedOutput};
use lapgate::record::Options;
use lapgate::source::{self, Context, Item, Output};
use lapgate::{Lap, Result};

/// Parts an input that stands for several files.
const SEPARATOR: &[u8] = b"\n--\n";

/// One of the `kinds` by the first byte, and the other bytes.
pub fn choose<'a, Kind: Copy>(kinds: &[Kind], input: &'a [u8]) -> (Kind, &'a [u8]) {
    let (&first, rest) = input.split_first().unwrap_or((&0, &[]));
    (kinds[usize::from(first) % kinds.len()], rest)
}

/// The bytes before the first separator, and those after it.
pub fn split(bytes: &[u8]) -> (&[u8], &[u8]) {
    let place = bytes.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
    place.map_or((bytes, &[]), |place| (&bytes[..place], &bytes[place + SEPARATOR.len()..]))
}

/// Keeps nothing, but checks that each reading has a value for each channel.
#[derive(Default)]
pub struct Sink {
    channels: Option<usize>,
}

impl Output for Sink {
    fn take(&mut self, item: Item<'_>) -> Result<()> {
        match item {
            Item::Begin(description) => self.channels = Some(description.channels.len()),
            Item::Reading(reading) => assert_eq!(Some(reading.values.len()), self.channels),
            _ => {}
        }
        Ok(())
    }
}

impl TimedOutput for Sink {
    fn take_timed(&mut self, _: Timed<'_>) -> Result<()> {
        Ok(())
    }
}

/// Reads a log in any format, and records nothing.
pub fn parse(log: &[u8]) {
    let _ = source::read_from(log, &Context::default(), &mut Sink::default());
}

/// Records into a new folder, and reads back every lap that was saved.
pub fn record(run: impl FnOnce(Options) -> Vec<Lap>) {
    let folder = tempfile::tempdir().unwrap();
    let laps = run(Options { output: folder.path().into(), ..Options::default() });
    for lap in laps.iter().filter(|lap| lap.path.exists()) {
        Lap::open(&lap.path).unwrap().rows().unwrap().each(|_| Ok(())).unwrap();
    }
    let _ = Sheet::new(laps).to_string();
}
