//! Turns channels that each have their own times into readings.

use std::collections::VecDeque;
use std::rc::Rc;

use lapgate_core::{Duration, Instant};

use super::log::mapping::Mapping;
use crate::error::{InputError, Limit, Result};
use crate::source::motion::Motion;
use crate::source::{Context, Description, Item, Output};
use crate::table::Header;
use crate::text;

/// A log's samples are held in memory, at 8 bytes each and as many for a time of their own.
const MOST_SAMPLES: usize = 1 << 25;
/// Samples of different channels share a row if they are less than this far apart.
const SHARED_ROW: Duration = Duration::from_millis(20);
/// The time of a sample that is not there.
const NEVER: Instant = Instant::from_micros(i64::MAX);

/// One channel as the logger stored it.
pub struct Series {
    pub name: String,
    pub unit: String,
    pub times: Times,
    /// What is not finite is unknown.
    pub values: Vec<f64>,
}

/// When a channel's samples were taken.
#[derive(Clone, PartialEq)]
pub enum Times {
    /// A sample that is no later than the one before is left out.
    Listed(Rc<Vec<Instant>>),
    /// This many a second, from time zero.
    Rate(f64),
}

impl Series {
    fn has_times_of(&self, other: &Self) -> bool {
        self.values.len() == other.values.len() && self.times == other.times
    }

    #[inline]
    fn time(&self, sample: usize) -> Instant {
        match &self.times {
            _ if sample >= self.values.len() => NEVER,
            Times::Listed(times) => times.get(sample).copied().unwrap_or(NEVER),
            Times::Rate(rate) => Instant::from_micros((sample as f64 * 1e6 / rate + 0.5) as i64),
        }
    }
}

/// Refuses a log of this many samples if they would take too much memory. A reader asks before it keeps them.
#[inline]
pub fn check_samples(count: usize) -> Result<()> {
    if count > MOST_SAMPLES { Err(Limit::Samples.into()) } else { Ok(()) }
}

/// A whole log.
#[derive(Default)]
pub struct Outing {
    /// Its channels are filled in from the series. Without positions it needs a track, which signals time.
    pub description: Description,
    pub series: Vec<Series>,
    /// What is told before the first reading: the epoch and the gates.
    pub opening: Vec<Item<'static>>,
    /// Each is told before the first reading that is no earlier. Those after the log's end are left out.
    pub marks: Vec<(Instant, Item<'static>)>,
}

impl Outing {
    /// Every sample is in a row, and stays until its channel's next. A row with a fix has that fix's time.
    pub fn tell(mut self, context: &Context, out: &mut dyn Output) -> Result<()> {
        self.series.retain(|series| series.time(0) != NEVER);
        if self.series.is_empty() {
            return Err(InputError::Empty.into());
        }
        let titles = self.series.iter().map(|series| (series.name.as_str(), series.unit.as_str()));
        let mut row = Row::new(titles, context)?;
        row.begin(self.description, out)?;
        self.opening.into_iter().try_for_each(|item| out.take(item))?;
        self.marks.sort_by_key(|(time, _)| *time);
        let mut marks = VecDeque::from(self.marks);

        let slots: Vec<_> = self
            .series
            .iter_mut()
            .enumerate()
            .map(|(channel, series)| row.convert(channel, &mut series.values))
            .collect();
        let mut cursors = Vec::<Cursor<'_>>::new();
        let mut position = None;
        for (channel, (series, slot)) in self.series.iter().zip(slots).enumerate() {
            let shared = cursors.iter().position(|cursor| cursor.series.has_times_of(series));
            let index = shared.unwrap_or(cursors.len());
            if shared.is_none() {
                cursors.push(Cursor::new(series));
            }
            cursors[index].members.extend(slot.map(|slot| (slot, series.values.as_slice())));
            if row.position() == Some(channel) {
                position = Some(index);
            }
        }
        while let Some(span) = next_span(&cursors) {
            let fix = position.map(|position| cursors[position].time).filter(|time| span.contains(time));
            for cursor in cursors.iter_mut().filter(|cursor| cursor.time < span.end) {
                cursor.take(&mut row.values);
            }
            let time = fix.unwrap_or(span.start);
            while let Some((_, mark)) = marks.pop_front_if(|(due, _)| *due <= time) {
                out.take(mark)?;
            }
            row.tell(time, fix.is_some(), out)?;
        }
        // A sample at a steady rate stands for the time up to the next, in which a lap may end.
        let steady = self.series.iter().filter_map(|series| match series.times {
            Times::Rate(rate) => Some(Duration::from_secs_f64(series.values.len() as f64 / rate)),
            Times::Listed(_) => None,
        });
        let end = steady.max().map(|span| Instant::default() + span);
        marks.into_iter().take_while(|(due, _)| Some(*due) <= end).try_for_each(|(_, mark)| out.take(mark))
    }
}

/// The times that the next row stands for. They end before any channel's second sample, so that none is lost.
fn next_span(cursors: &[Cursor<'_>]) -> Option<std::ops::Range<Instant>> {
    let mut start = NEVER;
    let mut end = NEVER;
    for cursor in cursors {
        start = start.min(cursor.time);
        end = end.min(cursor.following_time);
    }
    let latest = Instant::from_micros(start.micros().saturating_add(SHARED_ROW.micros()));
    (start != NEVER).then_some(start..end.min(latest))
}

/// The next two samples of all the channels that have one's times.
struct Cursor<'a> {
    series: &'a Series,
    /// Each one's place in the row, and its values.
    members: Vec<(usize, &'a [f64])>,
    sample: usize,
    time: Instant,
    following: usize,
    following_time: Instant,
}

impl<'a> Cursor<'a> {
    fn new(series: &'a Series) -> Self {
        let time = series.time(0);
        let mut cursor = Self { series, members: Vec::new(), sample: 0, time, following: 0, following_time: time };
        cursor.advance();
        cursor
    }

    #[inline]
    fn take(&mut self, row: &mut [f64]) {
        for (slot, values) in &self.members {
            row[*slot] = values[self.sample];
        }
        self.advance();
    }

    #[inline]
    fn advance(&mut self) {
        self.sample = self.following;
        self.time = self.following_time;
        while self.following_time <= self.time && self.following_time != NEVER {
            self.following += 1;
            self.following_time = self.series.time(self.following);
        }
    }
}

/// The latest value of each channel, under lapgate's names.
pub struct Row {
    header: Header,
    mapping: Mapping,
    /// Each of the logger's channels' place among the mapping's cells.
    cells: Vec<Option<usize>>,
    motion: Motion,
    values: Vec<f64>,
}

impl Row {
    /// Takes the name and unit of each of the logger's channels.
    pub fn new<'a>(titles: impl Iterator<Item = (&'a str, &'a str)>, context: &Context) -> Result<Self> {
        let header = Header::of_channels(titles, &context.columns)?;
        let mapping = Mapping::of(&header, false);
        let cell = |column| mapping.cells.iter().position(|cell| cell.index == column);
        Ok(Self {
            cells: (Header::FIRST_CHANNEL..header.names.len()).map(cell).collect(),
            motion: Motion::among(&mapping.channels),
            values: vec![f64::NAN; mapping.channels.len()],
            header,
            mapping,
        })
    }

    /// The logger's channel that holds the first coordinate.
    pub fn position(&self) -> Option<usize> {
        let columns = &self.header.columns;
        columns.globe.or(columns.plane)?.0.checked_sub(Header::FIRST_CHANNEL)
    }

    /// Begins the recording, with these channels.
    pub fn begin(&self, description: Description, out: &mut dyn Output) -> Result<()> {
        if self.position().is_none() && description.track.is_none() {
            let names = self.header.names[Header::FIRST_CHANNEL..].join(", ");
            return Err(InputError::NoPosition(text::label(&names)).into());
        }
        out.take(Item::Begin(Description { channels: self.mapping.channels.clone(), is_stored: true, ..description }))
    }

    /// Brings all of a channel's values to lapgate's unit, and gives their place in the row.
    fn convert(&self, channel: usize, values: &mut [f64]) -> Option<usize> {
        let cell = &self.mapping.cells[self.cells[channel]?];
        values
            .iter_mut()
            .for_each(|value| *value = cell.convert(*value).ok().filter(|value| value.is_finite()).unwrap_or(f64::NAN));
        Some(cell.slot)
    }

    /// Tells the values as a reading. A position that was set is a fix unless it only repeats the one before.
    #[inline]
    pub fn tell(&mut self, time: Instant, is_position_set: bool, out: &mut dyn Output) -> Result<()> {
        let is_fix = if is_position_set { None } else { Some(false) };
        out.take(Item::Reading(&self.motion.reading(time, &self.values, is_fix)))
    }
}
