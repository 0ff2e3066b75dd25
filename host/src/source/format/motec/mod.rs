//! MoTeC's `.ld`, which stores one channel after another, with the `.ldx` beside it.

mod laps;
pub(crate) mod layout;
mod markers;

use std::io::{Read, Seek, SeekFrom};

use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use lapgate_core::Duration;

use self::layout::{Field, channel, header, names};
use self::markers::Markers;
use super::Format;
use super::series::{Outing, Row, Series, Times, check_samples};
use crate::error::{InputError, Limit, Result};
use crate::source::{Context, Description, Input, Item, Output};
use crate::{MAX_CHANNELS, text};

/// Names that only these files use, and those by which lapgate knows the same.
const RENAMED: [(&str, &str); 2] = [("Car Coord X", "PositionX"), ("Car Coord Y", "PositionZ")];

pub struct Motec;

impl Format for Motec {
    fn claims_start(&self, start: &[u8]) -> bool {
        start.starts_with(&layout::MAGIC)
    }

    fn read(&self, input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()> {
        let size = input.seek(SeekFrom::End(0))?;
        let mut file = Log { input, size, bytes: Vec::new() };
        let head = file.at(0, header::BYTES)?.to_vec();
        if head.len() < header::BYTES {
            return Err(InputError::Empty.into());
        }
        let mut series = file.channels(header::FIRST_CHANNEL.number(&head))?;
        let markers = file.input.path().map(Markers::beside).transpose()?.unwrap_or_default();
        let is_ours = header::COMMENT.text(&head) == layout::MARK;
        tidy(&mut series, is_ours);

        let titles = series.iter().map(|series| (series.name.as_str(), series.unit.as_str()));
        let has_positions = Row::new(titles, context)?.position().is_some();
        let name = |id: &str, field: Field| markers.names.get(id).cloned().unwrap_or_else(|| field.text(&head));
        let description = Description {
            track_name: name(names::VENUE, header::VENUE),
            driver: name(names::DRIVER, header::DRIVER),
            vehicle: name(names::VEHICLE, header::VEHICLE),
            resampled: is_ours,
            local_time: !markers.is_utc,
            ..Description::default()
        };
        let opening = epoch(&head).map(Item::Epoch).into_iter().collect();
        let mut outing = Outing { description, series, opening, ..Outing::default() };
        laps::mark(&mut outing, markers, has_positions);
        outing.tell(context, out)
    }
}

struct Log<'a, 'b> {
    input: &'a mut Input<'b>,
    size: u64,
    bytes: Vec<u8>,
}

impl Log<'_, '_> {
    /// How many of these bytes the file holds.
    fn held(&self, offset: usize, len: usize) -> usize {
        self.size.saturating_sub(offset as u64).min(len as u64) as usize
    }

    fn at(&mut self, offset: usize, len: usize) -> Result<&[u8]> {
        self.bytes.resize(self.held(offset, len), 0);
        self.input.seek(SeekFrom::Start(self.size.min(offset as u64)))?;
        self.input.read_exact(&mut self.bytes)?;
        Ok(&self.bytes)
    }

    /// The samples of a channel that the file holds whole.
    fn count(&self, block: &[u8]) -> usize {
        let size = channel::SIZE.number(block);
        let len = self.held(channel::DATA.number(block), channel::COUNT.number(block).saturating_mul(size));
        len.checked_div(size).unwrap_or(0)
    }

    fn channels(&mut self, mut next: usize) -> Result<Vec<Series>> {
        let mut offsets = Vec::new();
        let mut blocks = Vec::new();
        while next != 0 && !offsets.contains(&next) && self.held(next, channel::USED_BYTES) == channel::USED_BYTES {
            if offsets.len() == MAX_CHANNELS {
                return Err(Limit::Channels(MAX_CHANNELS + 1).into());
            }
            offsets.push(next);
            let block = self.at(next, channel::USED_BYTES)?.to_vec();
            next = channel::NEXT.number(&block);
            blocks.push(block);
        }
        check_samples(blocks.iter().map(|block| self.count(block)).fold(0, usize::saturating_add))?;

        if next != 0 || blocks.iter().any(|block| self.count(block) < channel::COUNT.number(block)) {
            log::warn!("the file is cut short or damaged, so some of its channels are missing or end early");
        }
        let mut all = Vec::new();
        for block in &blocks {
            all.extend(self.series(block)?);
        }
        Ok(all)
    }

    fn series(&mut self, block: &[u8]) -> Result<Option<Series>> {
        let count = self.count(block);
        if count == 0 {
            return Ok(None);
        }
        let name = channel::NAME.text(block);
        let rate = channel::RATE.number(block);
        let (Some(decode), 1..) = (decoder(block), rate) else {
            log::warn!("left out the channel {name}, whose samples are of a kind that lapgate does not know");
            return Ok(None);
        };
        let bytes = self.at(channel::DATA.number(block), count * channel::SIZE.number(block))?;
        let mut values = decode(bytes, Scale::of(block));
        if count < channel::COUNT.number(block) {
            // Otherwise the last value before the cut would stand for the rest of the log.
            values.push(f64::NAN);
        }
        Ok(Some(Series { unit: unit(block, &name), name, times: Times::Rate(rate as f64), values }))
    }
}

#[derive(Clone, Copy)]
struct Scale {
    factor: f64,
    offset: f64,
}

impl Scale {
    fn of(block: &[u8]) -> Self {
        let multiplier = f64::from(channel::MULTIPLIER.signed(block));
        let divisor = f64::from(channel::DIVISOR.signed(block)) * 10_f64.powi(channel::DECIMALS.signed(block).into());
        Self { factor: multiplier / divisor, offset: f64::from(channel::SHIFT.signed(block)) * multiplier }
    }

    #[inline]
    fn apply<const SIZE: usize, T: Into<f64>>(self, bytes: &[u8], number: impl Fn([u8; SIZE]) -> T) -> Vec<f64> {
        bytes.as_chunks().0.iter().map(|&sample| number(sample).into() * self.factor + self.offset).collect()
    }
}

type Decoder = fn(&[u8], Scale) -> Vec<f64>;

fn decoder(block: &[u8]) -> Option<Decoder> {
    use channel::{BITS, DOUBLE, FLOAT, LONG, SHORT};
    Some(match (channel::CLASS.number(block), channel::SIZE.number(block)) {
        (BITS | SHORT | LONG, 1) => |bytes, scale| scale.apply(bytes, i8::from_le_bytes),
        (BITS | SHORT | LONG, 2) => |bytes, scale| scale.apply(bytes, i16::from_le_bytes),
        (BITS | SHORT | LONG, 4) => |bytes, scale| scale.apply(bytes, i32::from_le_bytes),
        (FLOAT, 4) => |bytes, scale| scale.apply(bytes, f32::from_le_bytes),
        (FLOAT | DOUBLE, 8) => |bytes, scale| scale.apply(bytes, f64::from_le_bytes),
        _ => return None,
    })
}

fn unit(block: &[u8], name: &str) -> String {
    let unit = channel::UNIT.text(block);
    let short_name = channel::SHORT_NAME.text(block);
    // An M1 puts the unit where the others abbreviate the name.
    let is_abbreviation = name.starts_with(&short_name) && (short_name.len() > 1 || name == short_name);
    match unit.as_str() {
        "" if !is_abbreviation => short_name,
        // Assetto Corsa Competizione's ways to say that there is none.
        ".." | "no" => String::new(),
        _ => unit,
    }
}

fn epoch(head: &[u8]) -> Option<Duration> {
    let date = Date::strptime(layout::DATE_FORMAT, header::DATE.text(head)).ok()?;
    let time = Time::strptime(layout::TIME_FORMAT, header::TIME.text(head)).unwrap_or_default();
    Some(Duration::from_secs(Offset::UTC.to_timestamp(date.to_datetime(time)).ok()?.as_second()))
}

/// The place of the first of these channels that the log has.
fn find(series: &[Series], names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| series.iter().position(|series| text::key(&series.name) == text::key(name)))
}

/// Gives positions and speed the names that lapgate knows, and leaves out positions that are none.
fn tidy(series: &mut Vec<Series>, is_ours: bool) {
    for (theirs, ours) in RENAMED {
        if let Some(index) = find(series, &[theirs]) {
            series[index].name = ours.into();
        }
    }
    if let (None, Some(index)) = (find(series, &laps::SPEEDS), find(series, &["Corr Speed"])) {
        series[index].name = layout::SPEED.into();
    }
    let mut unwanted = if is_ours { vec![layout::DISTANCE] } else { Vec::new() };
    let coordinates = find(series, &[layout::LATITUDE]).zip(find(series, &[layout::LONGITUDE]));
    if let Some(Ok([north, east])) = coordinates.map(|(north, east)| series.get_disjoint_mut([north, east])) {
        for (north, east) in north.values.iter_mut().zip(&mut east.values) {
            if *north == 0.0 && *east == 0.0 {
                *north = f64::NAN;
                *east = f64::NAN;
            }
        }
        if north.values.iter().all(|degrees| degrees.is_nan()) {
            unwanted.extend([layout::LATITUDE, layout::LONGITUDE]);
        } else if is_ours {
            // A recording works these out again.
            unwanted.extend(["POSITIONX", "POSITIONZ"]);
        }
    }
    series.retain(|series| !unwanted.contains(&series.name.as_str()));
}
