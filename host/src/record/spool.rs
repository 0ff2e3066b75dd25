//! Readings and signals kept whole and in order, on disk beyond the first few, until the track is known.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use lapgate_core::{Duration, Instant, Quality, Signal, Vector};
use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use crate::Result;
use crate::model::{Place, Reading};
use crate::source::{Hint, Item};

const IN_MEMORY: usize = 2 << 20;
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
enum Entry<'a> {
    Reading {
        time: Instant,
        frame: Option<i64>,
        place: Option<Place>,
        place_age: Duration,
        quality: Quality,
        speed: Option<f32>,
        velocity: Option<Vector>,
        values: Cow<'a, [f64]>,
    },
    Signal(Instant, Signal),
    Cut,
}

/// Each entry follows its length.
pub struct Spool {
    file: BufWriter<SpooledTempFile>,
    bytes: Vec<u8>,
}

impl Spool {
    /// The folder is the laps' own, since a temporary one may be in memory.
    pub fn new(folder: &Path) -> Self {
        let file = BufWriter::with_capacity(BUFFER_BYTES, tempfile::spooled_tempfile_in(IN_MEMORY, folder));
        Self { file, bytes: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, reading: &Reading<'_>) -> io::Result<()> {
        let Reading { time, frame, place, place_age, quality, speed, velocity, values } = *reading;
        self.write(&Entry::Reading { time, frame, place, place_age, quality, speed, velocity, values: values.into() })
    }

    pub fn push_signal(&mut self, time: Instant, signal: Signal) -> io::Result<()> {
        self.write(&Entry::Signal(time, signal))
    }

    pub fn push_cut(&mut self) -> io::Result<()> {
        self.write(&Entry::Cut)
    }

    pub fn replay(mut self, mut take: impl FnMut(Item<'_>) -> Result<()>) -> Result<()> {
        let mut file = self.file.into_inner().map_err(|error| error.into_error())?;
        file.rewind()?;
        let mut file = BufReader::with_capacity(BUFFER_BYTES, file);
        while !file.fill_buf()?.is_empty() {
            let mut length = [0; size_of::<usize>()];
            file.read_exact(&mut length)?;
            self.bytes.resize(usize::from_ne_bytes(length), 0);
            file.read_exact(&mut self.bytes)?;
            match postcard::from_bytes(&self.bytes).map_err(io::Error::other)? {
                Entry::Reading { time, frame, place, place_age, quality, speed, velocity, values } => {
                    take(Item::Reading(&Reading {
                        time,
                        frame,
                        place,
                        place_age,
                        quality,
                        speed,
                        velocity,
                        values: &values,
                    }))
                }
                Entry::Signal(time, signal) => take(Item::Signal(time, signal)),
                Entry::Cut => take(Item::Hint(Hint::Cut)),
            }?;
        }
        Ok(())
    }

    fn write(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        self.bytes.clear();
        postcard::to_io(entry, &mut self.bytes).map_err(io::Error::other)?;
        self.file.write_all(&self.bytes.len().to_ne_bytes())?;
        self.file.write_all(&self.bytes)
    }
}
