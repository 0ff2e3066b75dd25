//! Readings kept whole and in order, on disk beyond the first few, until the track is known.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use anyhow::Result;
use lapgate_core::geo::LatLon;
use lapgate_core::{Duration, Instant, Vector};
use tempfile::SpooledTempFile;

use crate::{Place, Reading};

const IN_MEMORY: usize = 2 << 20;
const BUFFER_BYTES: usize = 1 << 16;
/// Time, frame, the sort of place, its two parts and its age, speed, and velocity.
const HEAD_WORDS: usize = 9;
const NO_FRAME: i64 = i64::MIN;

pub struct Spool {
    file: BufWriter<SpooledTempFile>,
    bytes: Vec<u8>,
}

impl Spool {
    /// The folder is the laps' own, since a temporary one may be in memory.
    pub fn new(folder: &Path) -> Self {
        Self {
            file: BufWriter::with_capacity(BUFFER_BYTES, tempfile::spooled_tempfile_in(IN_MEMORY, folder)),
            bytes: Vec::new(),
        }
    }

    #[inline]
    pub fn push(&mut self, reading: &Reading<'_>) -> io::Result<()> {
        let float = |value: Option<f32>| f64::from(value.unwrap_or(f32::NAN)).to_bits();
        let [sort, first, second] = match reading.place {
            None => [0; 3],
            Some(Place::Globe(place)) => [1, place.parts().0 as u64, place.parts().1 as u64],
            Some(Place::Plane { x, z }) => [2, x.to_bits(), z.to_bits()],
        };
        let [speed, x, z] = [reading.speed, reading.velocity.map(|v| v.x), reading.velocity.map(|v| v.z)].map(float);
        let head: [u64; HEAD_WORDS] = [
            reading.time.micros() as u64,
            reading.frame.unwrap_or(NO_FRAME) as u64,
            sort,
            first,
            second,
            reading.place_age.micros() as u64,
            speed,
            x,
            z,
        ];
        self.bytes.clear();
        self.bytes.extend(head.iter().flat_map(|word| word.to_ne_bytes()));
        self.bytes.extend(reading.values.iter().flat_map(|value| value.to_ne_bytes()));
        self.file.write_all(&self.bytes)
    }

    pub fn replay(mut self, mut take: impl FnMut(&Reading<'_>) -> Result<()>) -> Result<()> {
        let mut file = self.file.into_inner().map_err(|error| error.into_error())?;
        file.rewind()?;
        let (mut file, mut values) = (BufReader::with_capacity(BUFFER_BYTES, file), Vec::new());
        while !file.fill_buf()?.is_empty() {
            file.read_exact(&mut self.bytes)?;
            let Some((head, rest)) = self.bytes.as_chunks().0.split_first_chunk::<HEAD_WORDS>() else { break };
            let [time, frame, sort, first, second, age, speed, x, z] = head.map(u64::from_ne_bytes);
            let float = |word: u64| Some(f64::from_bits(word) as f32).filter(|value| !value.is_nan());
            values.clear();
            values.extend(rest.iter().map(|word| f64::from_ne_bytes(*word)));
            take(&Reading {
                time: Instant::from_micros(time as i64),
                frame: Some(frame as i64).filter(|&frame| frame != NO_FRAME),
                place: match sort {
                    1 => LatLon::new(first as i64, second as i64).map(Place::Globe),
                    2 => Place::plane(f64::from_bits(first), f64::from_bits(second)),
                    _ => None,
                },
                place_age: Duration::from_micros(age as i64),
                speed: float(speed),
                velocity: float(x).zip(float(z)).map(|(x, z)| Vector::new(x, z)),
                values: &values,
            })?;
        }
        Ok(())
    }
}
