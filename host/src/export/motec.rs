//! MoTeC i2: a `.ld` of channels at one steady rate, and a `.ldx` with a marker at the end of each lap.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use jiff::Timestamp;
use lapgate_core::Duration;

use super::columns::Columns;
use super::output::{Kind, begins_with_mark};
use crate::analysis::Winners;
use crate::error::{Limit, RequestError, Result};
use crate::model::Channel;
use crate::store::{Lap, Playhead, has_extension};

/// Tells our files from a logger's own.
const MARK: &str = "Written by lapgate";
const LOG: Kind = Kind { name: "MoTeC file", is_ours: |file| begins_with_mark(file, MARK) };
const MARKERS: Kind = Kind { name: "marker file", ..LOG };
const MOST_HERTZ: u32 = 1000;

/// Where the parts of the file lie. The event, the venue and the vehicle follow the header, and point to each other.
const EVENT: usize = 1762;
const VENUE: usize = EVENT + 1154;
const VEHICLE: usize = VENUE + 1100;
const CHANNELS: usize = VEHICLE + 260;
const CHANNEL_BYTES: usize = 124;
const SAMPLE_BYTES: usize = 4;
/// Samples are written when about this many bytes have gathered.
const BUFFER_BYTES: usize = 4 << 20;
/// An `f32` holds a longitude only to a metre, so these are integers with seven decimals.
const COORDINATES: [&str; 2] = ["LATITUDE", "LONGITUDE"];

/// Writes the laps end to end, resampled by time at the highest of their rates.
pub fn motec(laps: &[Lap], path: &Path) -> Result<()> {
    if has_extension(path, "ldx") {
        return Err(RequestError::MarkerFile.into());
    }
    let Columns { mut channels, places } = Columns::of(laps)?;
    channels.push(Channel::new("DISTANCE", "m"));
    let rate = laps.iter().map(|lap| lap.metadata.frequency).max().unwrap_or(1).clamp(1, MOST_HERTZ);
    let mut end = 0.0;
    let mut ends = Vec::new();
    for lap in laps {
        end += lap.metadata.lap_time.max(0.0);
        ends.push(end);
    }
    let count = (end * f64::from(rate)).floor() + 1.0;
    let data = CHANNELS + channels.len() * CHANNEL_BYTES;
    if data as f64 + count * (channels.len() * SAMPLE_BYTES) as f64 >= f64::from(u32::MAX) {
        return Err(Limit::MotecSize.into());
    }

    let marker_path = path.with_extension("ldx");
    LOG.check(path)?;
    MARKERS.check(&marker_path)?;
    LOG.write(path, |file| {
        file.write_all(&head(laps, &channels, rate as u16, count as usize))?;
        let mut samples = Samples {
            file,
            buffers: vec![Vec::new(); channels.len()],
            is_whole: channels.iter().map(|channel| COORDINATES.contains(&channel.name())).collect(),
            rate,
            data,
            count: count as usize,
            done: 0,
            written: 0,
        };
        for (index, lap) in laps.iter().enumerate() {
            let until = if index + 1 < laps.len() { ends[index] } else { f64::INFINITY };
            samples.add(lap, &places[index], ends[index] - lap.metadata.lap_time..until)?;
        }
        samples.flush()
    })?;
    MARKERS.write(&marker_path, |file| Ok(file.write_all(markers(laps, &ends).as_bytes())?))
}

/// The file holds one channel after another, so each channel's samples gather apart.
struct Samples<'a> {
    file: &'a mut File,
    buffers: Vec<Vec<u8>>,
    is_whole: Vec<bool>,
    rate: u32,
    data: usize,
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
            self.push(values.iter().copied())?;
        }
        Ok(())
    }

    fn time(&self) -> f64 {
        self.done as f64 / f64::from(self.rate)
    }

    /// The format has no way to say that a value is missing.
    fn push(&mut self, values: impl Iterator<Item = f64>) -> Result<()> {
        for ((buffer, &is_whole), value) in self.buffers.iter_mut().zip(&self.is_whole).zip(values) {
            let value = if value.is_finite() { value } else { 0.0 };
            buffer.extend(if is_whole {
                ((value * 1e7).round() as i32).to_le_bytes()
            } else {
                (value as f32).to_le_bytes()
            });
        }
        self.done += 1;
        if self.buffers[0].len() * self.buffers.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        for (channel, buffer) in self.buffers.iter_mut().enumerate() {
            self.file
                .seek(SeekFrom::Start((self.data + (channel * self.count + self.written) * SAMPLE_BYTES) as u64))?;
            self.file.write_all(buffer)?;
            buffer.clear();
        }
        self.written = self.done;
        Ok(())
    }
}

/// All that comes before the samples. MoTeC publishes no description, so the constants are those that its files show.
fn head(laps: &[Lap], channels: &[Channel], rate: u16, count: usize) -> Vec<u8> {
    let (first, data) = (&laps[0].metadata, CHANNELS + channels.len() * CHANNEL_BYTES);
    let date = Timestamp::from_second(first.time_stamp - first.lap_time as i64).unwrap_or_default();
    let mut head = vec![0; data];
    let mut put = |offset: usize, bytes: &[u8]| head[offset..][..bytes.len()].copy_from_slice(bytes);
    let long = |value: usize| (value as u32).to_le_bytes();
    let text = |text: &str, room: usize| {
        text.replace('°', "deg")
            .chars()
            .map(|letter| if letter.is_ascii() { letter as u8 } else { b'_' })
            .take(room - 1)
            .collect::<Vec<_>>()
    };

    for (offset, value) in [
        (0, 0x40),
        (8, CHANNELS),
        (12, data),
        (36, EVENT),
        (66, 0x000F_4240),
        (70, 12_007),
        (82, 0x0080_01A4),
        (86, channels.len()),
        (90, 0x0001_0064),
    ] {
        put(offset, &long(value));
    }
    put(74, b"ADL");
    put(94, date.strftime("%d/%m/%Y").to_string().as_bytes());
    put(126, date.strftime("%H:%M:%S").to_string().as_bytes());
    put(158, &text(&first.driver, 64));
    put(350, &text(&first.track_name, 64));
    put(1572, MARK.as_bytes());
    put(EVENT + 1152, &long(VENUE)[..2]);
    put(VENUE, &text(&first.track_name, 64));
    put(VENUE + 1098, &long(VEHICLE)[..2]);

    for (index, channel) in channels.iter().enumerate() {
        let at = CHANNELS + index * CHANNEL_BYTES;
        let (previous, next) = (
            if index == 0 { 0 } else { at - CHANNEL_BYTES },
            if index + 1 == channels.len() { 0 } else { at + CHANNEL_BYTES },
        );
        put(at, [previous, next, data + index * count * SAMPLE_BYTES, count].map(long).as_flattened());
        let (kind, decimals) = if COORDINATES.contains(&channel.name()) { (5, 7) } else { (7, 0) };
        // An id, the kind and size of a sample, the rate, then an offset, a factor, a divisor and the decimals.
        put(
            at + 16,
            [0x2EE1 + index as u16, kind, SAMPLE_BYTES as u16, rate, 0, 1, 1, decimals]
                .map(u16::to_le_bytes)
                .as_flattened(),
        );
        put(at + 32, &text(channel.name(), 32));
        put(at + 64, &text(channel.name(), 8));
        put(at + 72, &text(channel.unit(), 12));
    }
    head
}

fn markers(laps: &[Lap], ends: &[f64]) -> String {
    let marker = |(number, end): (usize, f64)| {
        format!(
            "     <Marker Version=\"100\" ClassName=\"BCN\" Name=\"Manual.{number}\" Flags=\"77\" Time=\"{:.0}\"/>\n",
            end * 1e6
        )
    };
    // Where the recording only stopped, no line was crossed.
    let crossed =
        laps.iter().zip(ends).enumerate().filter(|(index, (lap, _))| lap.metadata.completed || index + 1 < laps.len());
    let markers: String = (1..).zip(crossed.map(|(_, (_, end))| *end)).map(marker).collect();
    let winners = Winners::among(laps);
    let best = (1..).zip(laps).find(|(_, lap)| winners.is_best(lap));
    let detail = |id: &str, value: String| format!("   <String Id=\"{id}\" Value=\"{value}\"/>\n");
    let fastest = best.map(|(number, lap): (u32, _)| {
        detail("Fastest Time", lap.result.time.to_string()) + &detail("Fastest Lap", number.to_string())
    });
    format!(
        "<?xml version=\"1.0\"?>\n<!-- {MARK} -->\n<LDXFile Locale=\"English_United States.1252\" DefaultLocale=\"C\" Version=\"1.6\">\n <Layers>\n  <Layer>\n   <MarkerBlock>\n    \
         <MarkerGroup Name=\"Beacons\" Index=\"3\">\n{markers}    </MarkerGroup>\n   </MarkerBlock>\n   <RangeBlock/>\n  </Layer>\n  <Details>\n{}{}  </Details>\n </Layers>\n</LDXFile>\n",
        detail("Total Laps", laps.len().to_string()),
        fastest.unwrap_or_default()
    )
}
