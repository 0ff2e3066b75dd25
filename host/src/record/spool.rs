//! Readings and signals kept whole and in order, on disk beyond the first few, until the track is known.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use lapgate_core::{Duration, Instant, Quality, Signal, Vector};
use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use crate::Result;
use crate::model::{Place, Reading};
use crate::source::{Hint, Item};

const IN_MEMORY: usize = 2 << 20;
const BLOCK_BYTES: usize = 1 << 16;
/// No entry takes more.
const ENTRY_BYTES: usize = 128;

/// A reading's values follow its entry as they lie in memory, which is far quicker than one by one.
#[derive(Serialize, Deserialize)]
enum Entry {
    Reading {
        time: Instant,
        frame: Option<i64>,
        place: Option<Place>,
        place_age: Duration,
        quality: Quality,
        speed: Option<f32>,
        velocity: Option<Vector>,
        values: usize,
    },
    Signal(Instant, Signal),
    Cut,
}

/// Blocks of whole entries, each after its length.
pub struct Spool {
    file: SpooledTempFile,
    block: Vec<u8>,
}

impl Spool {
    /// The folder is the laps' own, since a temporary one may be in memory.
    pub fn new(folder: &Path) -> Self {
        Self { file: tempfile::spooled_tempfile_in(IN_MEMORY, folder), block: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, reading: &Reading<'_>) -> io::Result<()> {
        let Reading { time, frame, place, place_age, quality, speed, velocity, values } = *reading;
        self.write(&Entry::Reading { time, frame, place, place_age, quality, speed, velocity, values: values.len() })?;
        let start = self.block.len();
        self.block.resize(start + size_of_val(values), 0);
        for (bytes, value) in self.block[start..].as_chunks_mut().0.iter_mut().zip(values) {
            *bytes = value.to_ne_bytes();
        }
        Ok(())
    }

    pub fn push_signal(&mut self, time: Instant, signal: Signal) -> io::Result<()> {
        self.write(&Entry::Signal(time, signal))
    }

    pub fn push_cut(&mut self) -> io::Result<()> {
        self.write(&Entry::Cut)
    }

    pub fn replay(mut self, mut take: impl FnMut(Item<'_>) -> Result<()>) -> Result<()> {
        let end = self.file.stream_position()?;
        self.file.rewind()?;
        let mut block = Vec::new();
        while self.file.stream_position()? < end {
            let mut length = [0; size_of::<usize>()];
            self.file.read_exact(&mut length)?;
            block.resize(usize::from_ne_bytes(length), 0);
            self.file.read_exact(&mut block)?;
            replay_block(&block, &mut take)?;
        }
        replay_block(&self.block, &mut take)
    }

    fn write(&mut self, entry: &Entry) -> io::Result<()> {
        if self.block.len() >= BLOCK_BYTES {
            self.store_block()?;
        }
        let mut bytes = [0; ENTRY_BYTES];
        self.block.extend_from_slice(postcard::to_slice(entry, &mut bytes).map_err(io::Error::other)?);
        Ok(())
    }

    /// A block that the disk refuses stays here, and the next try writes over what there is of it.
    fn store_block(&mut self) -> io::Result<()> {
        let start = self.file.stream_position()?;
        let stored =
            self.file.write_all(&self.block.len().to_ne_bytes()).and_then(|()| self.file.write_all(&self.block));
        if stored.is_err() {
            return self.file.seek(SeekFrom::Start(start)).and(stored);
        }
        self.block.clear();
        Ok(())
    }
}

fn replay_block(mut block: &[u8], take: &mut impl FnMut(Item<'_>) -> Result<()>) -> Result<()> {
    let mut numbers = Vec::new();
    while !block.is_empty() {
        let entry;
        (entry, block) = postcard::take_from_bytes(block).map_err(io::Error::other)?;
        match entry {
            Entry::Reading { time, frame, place, place_age, quality, speed, velocity, values } => {
                let bytes = block.split_off(..values * size_of::<f64>()).unwrap_or_default();
                numbers.clear();
                numbers.extend(bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)));
                let values = numbers.as_slice();
                take(Item::Reading(&Reading { time, frame, place, place_age, quality, speed, velocity, values }))
            }
            Entry::Signal(time, signal) => take(Item::Signal(time, signal)),
            Entry::Cut => take(Item::Hint(Hint::Cut)),
        }?;
    }
    Ok(())
}
