//! MoTeC i2: a `.ld` of channels at one steady rate, and a `.ldx` with a marker at the end of each lap.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use jiff::Timestamp;
use lapgate_core::Duration;

use super::columns::Columns;
use super::i2_markers::markers;
use super::i2_names::{Title, titles};
use super::output::{Kind, begins_with_mark};
use crate::error::{Limit, RequestError, Result};
use crate::source::format::motec::layout::{self, MARK, channel, details, header};
use crate::store::{Lap, Playhead, has_extension};

const LOG: Kind = Kind { name: "MoTeC file", is_ours: |file| begins_with_mark(file, MARK) };
const MARKERS: Kind = Kind { name: "marker file", ..LOG };
const MOST_HERTZ: u32 = 1000;

/// Where the blocks after the header lie.
const EVENT: usize = header::BYTES;
const VENUE: usize = EVENT + details::EVENT_BYTES;
const VEHICLE: usize = VENUE + details::VENUE_BYTES;
const CHANNELS: usize = VEHICLE + details::VEHICLE_BYTES;
const SAMPLE_BYTES: usize = 4;
/// Samples are written when about this many bytes have gathered.
const BUFFER_BYTES: usize = 4 << 20;
const COORDINATE_DECIMALS: usize = 7;

/// Writes the laps end to end, resampled by time at the highest of their rates.
pub fn motec(laps: &[Lap], path: &Path) -> Result<()> {
    if has_extension(path, "ldx") {
        return Err(RequestError::MarkerFile.into());
    }
    let driver = |lap: &Lap| lap.metadata.driver.to_lowercase();
    if laps.windows(2).any(|pair| driver(&pair[0]) != driver(&pair[1])) {
        return Err(RequestError::SeveralDrivers.into());
    }
    let Columns { channels, places } = Columns::of(laps)?;
    let channels = titles(&channels);
    let rate = laps.iter().map(|lap| lap.metadata.frequency).max().unwrap_or(1).clamp(1, MOST_HERTZ);
    let mut end = 0.0;
    let mut ends = Vec::new();
    for lap in laps {
        end += lap.metadata.lap_time.max(0.0);
        ends.push(end);
    }
    let count = (end * f64::from(rate)).floor() + 1.0;
    let data = CHANNELS + channels.len() * channel::BYTES;
    if data as f64 + count * (channels.len() * SAMPLE_BYTES) as f64 >= f64::from(u32::MAX) {
        return Err(Limit::MotecSize.into());
    }
    let count = count as usize;

    let marker_path = path.with_extension("ldx");
    LOG.check(path)?;
    let marker_file = MARKERS.prepare(&marker_path, |file| Ok(file.write_all(markers(laps, &ends).as_bytes())?))?;
    let log = LOG.prepare(path, |file| {
        file.write_all(&head(laps, &channels, rate, count))?;
        let mut samples = Samples {
            file,
            buffers: vec![Vec::new(); channels.len()],
            titles: &channels,
            rate,
            data,
            count,
            done: 0,
            written: 0,
        };
        for (index, lap) in laps.iter().enumerate() {
            let until = if index + 1 < laps.len() { ends[index] } else { f64::INFINITY };
            samples.add(lap, &places[index], ends[index] - lap.metadata.lap_time..until)?;
        }
        samples.flush()
    })?;
    log.commit_with(marker_file)
}

/// The file holds one channel after another, so each channel's samples gather apart.
struct Samples<'a> {
    file: &'a mut File,
    buffers: Vec<Vec<u8>>,
    titles: &'a [Title],
    rate: u32,
    /// Where in the file the samples begin.
    data: usize,
    /// How many samples each channel will have, how many it has so far, and how many of those are in the file.
    count: usize,
    done: usize,
    written: usize,
}

impl Samples<'_> {
    /// Adds the samples that fall within these seconds of the file. `places` are the columns of the lap's channels.
    fn add(&mut self, lap: &Lap, places: &[usize], seconds: Range<f64>) -> Result<()> {
        let mut playhead = Playhead::open(lap)?;
        let mut values = vec![f64::NAN; self.buffers.len()];
        while self.done < self.count && self.time() < seconds.end {
            let share = playhead.seek(Duration::from_secs_f64(self.time() - seconds.start))?.min(1.0);
            for (&place, value) in places.iter().zip(playhead.values(share)) {
                values[place] = value;
            }
            values[self.buffers.len() - 1] = playhead.distance(share);
            self.push(&values)?;
        }
        Ok(())
    }

    fn time(&self) -> f64 {
        self.done as f64 / f64::from(self.rate)
    }

    /// The format has no way to say that a value is missing.
    fn push(&mut self, values: &[f64]) -> Result<()> {
        for ((buffer, title), &value) in self.buffers.iter_mut().zip(self.titles).zip(values) {
            let value = if value.is_finite() { value * title.factor } else { 0.0 };
            buffer.extend(if title.is_coordinate() {
                ((value * 10_f64.powi(COORDINATE_DECIMALS as i32)).round() as i32).to_le_bytes()
            } else {
                (value as f32).to_le_bytes()
            });
        }
        self.done += 1;
        if self.buffers[0].len() * self.buffers.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        for (channel, buffer) in self.buffers.iter_mut().enumerate() {
            let at = self.data + (channel * self.count + self.written) * SAMPLE_BYTES;
            self.file.seek(SeekFrom::Start(at as u64))?;
            self.file.write_all(buffer)?;
            buffer.clear();
        }
        self.written = self.done;
        Ok(())
    }
}

/// All that comes before the samples.
fn head(laps: &[Lap], titles: &[Title], rate: u32, count: usize) -> Vec<u8> {
    let first = &laps[0].metadata;
    let data = CHANNELS + titles.len() * channel::BYTES;
    // A local time is counted as if it were UTC, so it comes out as the wall clock showed it.
    let date = Timestamp::from_second(first.time_stamp - first.lap_time as i64).unwrap_or_default();
    let mut head = vec![0; data];
    head[..layout::MAGIC.len()].copy_from_slice(&layout::MAGIC);
    let places = [
        (header::FIRST_CHANNEL, CHANNELS),
        (header::DATA, data),
        (header::EVENT, EVENT),
        (header::CHANNELS, titles.len()),
    ];
    for (field, number) in places.into_iter().chain(header::CONSTANTS) {
        field.set_number(&mut head, number);
    }
    header::DEVICE.set_text(&mut head, "ADL");
    header::DATE.set_text(&mut head, &date.strftime(layout::DATE_FORMAT).to_string());
    header::TIME.set_text(&mut head, &date.strftime(layout::TIME_FORMAT).to_string());
    header::DRIVER.set_text(&mut head, &first.driver);
    header::VEHICLE.set_text(&mut head, &first.vehicle);
    header::VENUE.set_text(&mut head, &first.track_name);
    header::COMMENT.set_text(&mut head, MARK);
    details::VENUE.set_number(&mut head[EVENT..], VENUE);
    details::NAME.set_text(&mut head[VENUE..], &first.track_name);
    details::VEHICLE.set_number(&mut head[VENUE..], VEHICLE);
    details::NAME.set_text(&mut head[VEHICLE..], &first.vehicle);

    for (index, title) in titles.iter().enumerate() {
        let at = CHANNELS + index * channel::BYTES;
        let block = &mut head[at..];
        for (field, number) in [
            (channel::PREVIOUS, if index == 0 { 0 } else { at - channel::BYTES }),
            (channel::NEXT, if index + 1 == titles.len() { 0 } else { at + channel::BYTES }),
            (channel::DATA, data + index * count * SAMPLE_BYTES),
            (channel::COUNT, count),
            (channel::ID, channel::FIRST_ID + index),
            (channel::CLASS, if title.is_coordinate() { channel::LONG } else { channel::FLOAT }),
            (channel::SIZE, SAMPLE_BYTES),
            (channel::RATE, rate as usize),
            (channel::MULTIPLIER, 1),
            (channel::DIVISOR, 1),
            (channel::DECIMALS, if title.is_coordinate() { COORDINATE_DECIMALS } else { 0 }),
        ] {
            field.set_number(block, number);
        }
        channel::NAME.set_text(block, &title.name);
        channel::SHORT_NAME.set_text(block, &title.name);
        channel::UNIT.set_text(block, &title.unit);
    }
    head
}
