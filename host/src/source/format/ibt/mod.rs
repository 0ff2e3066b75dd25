//! iRacing's `.ibt`: a head, then one row of all variables for each tick of the game.

mod head;

use std::io::Read;

use lapgate_core::{Duration, Instant, Signal};

use self::head::{CLOCK, Head, Kind, Variable};
use super::Format;
use super::log::damage::Damage;
use super::log::mapping::{Column, Mapping};
use crate::error::{InputError, Result};
use crate::model::{Place, channel};
use crate::source::motion::Motion;
use crate::source::{Boundary, Context, Description, Hint, Input, Item, Output};
use crate::table::Header;

/// Rows are read about this many bytes at a time, which stay in the cache.
const BLOCK_BYTES: usize = 1 << 16;
/// The game's step, in seconds.
const TICK: f64 = 1.0 / 60.0;
/// A car that gets further than these metres, and these metres a second, allow has been put there.
const JUMP: f32 = 10.0;
const TOP_SPEED: f32 = 150.0;
/// No row takes the car through more than this share of a lap.
const LONGEST_STEP: f64 = 0.1;
const PERCENT: f64 = 100.0;

pub struct Ibt;

impl Format for Ibt {
    /// The version, and whether the game was running.
    fn claims_start(&self, start: &[u8]) -> bool {
        matches!(start, [1 | 2, 0, 0, 0, 0 | 1, 0, 0, 0, ..])
    }

    fn read(&self, input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()> {
        input.keep_no_more();
        let mut head = Head::read(input)?;
        let mut drive = Drive::begin(&mut head, context, out)?;
        let mut damage = Damage::new("damaged row");
        let block_bytes = BLOCK_BYTES.next_multiple_of(head.row_bytes);
        let mut block = Vec::with_capacity(block_bytes);
        // The header's count of rows is wrong in a file that was cut, or that the game never closed.
        while input.take(block_bytes as u64).read_to_end(&mut block)? > 0 {
            for row in block.chunks_exact(head.row_bytes) {
                match drive.decode(row) {
                    Ok(clock) => {
                        damage.count_sound();
                        drive.tell(clock, out)?;
                    }
                    Err(fault) => damage.skip(fault.into())?,
                }
            }
            block.clear();
        }
        damage.report()
    }
}

/// Numbers of one kind that follow each other both in a row and among the channels, and so are converted at once.
struct Run {
    kind: Kind,
    factor: f64,
    offset: usize,
    slot: usize,
    count: usize,
}

impl Run {
    fn of(variable: &Variable, slot: usize) -> Self {
        // What the game calls a percentage runs from 0 to 1.
        let factor = if variable.unit == "%" { PERCENT } else { 1.0 };
        Self { kind: variable.kind, factor, offset: variable.offset, slot, count: 1 }
    }

    fn leads_to(&self, next: &Self) -> bool {
        let is_alike = self.kind == next.kind && self.factor == next.factor;
        is_alike && next.slot == self.slot + self.count && next.offset == self.offset + self.count * self.kind.bytes()
    }

    #[inline]
    fn decode(&self, row: &[u8], values: &mut [f64]) {
        match self.kind {
            Kind::Flag => self.fill(row, values, |bytes| u8::from_le_bytes(bytes).into()),
            Kind::Integer => self.fill(row, values, |bytes| i32::from_le_bytes(bytes).into()),
            Kind::Bits => self.fill(row, values, |bytes| u32::from_le_bytes(bytes).into()),
            Kind::Float => self.fill(row, values, |bytes| f32::from_le_bytes(bytes).into()),
            Kind::Double => self.fill(row, values, f64::from_le_bytes),
        }
    }

    #[inline]
    fn fill<const N: usize>(&self, row: &[u8], values: &mut [f64], number: impl Fn([u8; N]) -> f64) {
        let (cells, _) = row[self.offset..][..self.count * N].as_chunks();
        for (value, &cell) in values[self.slot..][..self.count].iter_mut().zip(cells) {
            *value = number(cell) * self.factor;
        }
    }
}

/// Where the car was in one row.
#[derive(Clone, Copy)]
struct Step {
    time: Instant,
    place: Place,
    /// How much of the lap lies behind it, from 0 to 1.
    share: f64,
}

/// Follows the car from row to row.
struct Drive {
    clock: Run,
    runs: Vec<Run>,
    /// The position and the speed, which take lapgate's own units.
    converted: Vec<Column>,
    share_slot: Option<usize>,
    session_slot: Option<usize>,
    /// The number of the practice, qualifying or race.
    session: f64,
    /// Each line, at its share of the lap.
    lines: Vec<(Boundary, f64)>,
    motion: Motion,
    values: Vec<f64>,
    /// The seconds that are added to the game's clock, which starts again with each session.
    shift: f64,
    last_clock: f64,
    last: Option<Step>,
}

impl Drive {
    fn begin(head: &mut Head, context: &Context, out: &mut dyn Output) -> Result<Self> {
        let clock = head.variables.iter().position(|variable| variable.name == "SessionTime");
        let clock = head.variables.remove(clock.ok_or(InputError::NoTime)?);
        let header = Header::of_channels(head.variables.iter().map(title), &context.columns)?;
        if header.columns.globe.is_none() {
            return Err(InputError::Ibt("it lacks Lat and Lon, which the game writes only to its own files").into());
        }
        let Mapping { channels, cells, .. } = Mapping::of(&header, false);

        let mut runs: Vec<Run> = Vec::new();
        for column in &cells {
            let Some(index) = column.index.checked_sub(Header::FIRST_CHANNEL) else { continue };
            let run = Run::of(&head.variables[index], column.slot);
            match runs.last_mut() {
                Some(last) if last.leads_to(&run) => last.count += 1,
                _ => runs.push(run),
            }
        }
        let splits = head.splits().into_iter().map(|share| (Boundary::Split(share.to_string()), share));
        let drive = Self {
            clock: Run::of(&clock, 0),
            runs,
            converted: cells.into_iter().filter(Column::is_converted).collect(),
            share_slot: channel::find(&channels, "LAPDISTPCT"),
            session_slot: channel::find(&channels, "SESSIONNUM"),
            session: 0.0,
            lines: splits.chain([(Boundary::Start, 0.0)]).collect(),
            motion: Motion::among(&channels),
            values: vec![f64::NAN; channels.len()],
            shift: 0.0,
            last_clock: 0.0,
            last: None,
        };
        out.take(Item::Begin(Description {
            channels,
            track_name: head.track(),
            driver: head.of_player("UserName"),
            vehicle: head.of_player("CarScreenName"),
            is_stored: true,
            exact_positions: true,
            ..Description::default()
        }))?;
        head.epoch.map_or(Ok(()), |epoch| out.take(Item::Epoch(epoch)))?;
        Ok(drive)
    }

    /// Takes a row's values, and gives its clock.
    fn decode(&mut self, row: &[u8]) -> Result<f64, InputError> {
        let mut clock = [0.0];
        self.clock.decode(row, &mut clock);
        let [clock] = clock;
        if !(CLOCK.contains(&clock) && CLOCK.contains(&(clock + self.shift))) {
            return Err(InputError::NotATime(format!("{clock:e}")));
        }
        for run in &self.runs {
            run.decode(row, &mut self.values);
        }
        for column in &self.converted {
            self.values[column.slot] = column.convert(self.values[column.slot])?;
        }
        Ok(clock)
    }

    fn tell(&mut self, clock: f64, out: &mut dyn Output) -> Result<()> {
        let session = self.session_slot.map_or(0.0, |slot| self.values[slot]);
        let is_new_session = session != self.session && clock < self.last_clock;
        self.session = session;
        if is_new_session {
            self.shift += self.last_clock - clock + TICK;
        }
        self.last_clock = clock;
        let time = Instant::default() + Duration::from_secs_f64(clock + self.shift);
        let reading = self.motion.reading(time, &self.values, Some(true));
        let share = self.share_slot.map_or(f64::NAN, |slot| self.values[slot] / PERCENT);
        // While the car is not in the world, the game writes zeros, which are no place.
        let step = reading.place.map(|place| Step { time, place, share });

        match (std::mem::replace(&mut self.last, step), step) {
            (Some(last), Some(step)) if !is_new_session && last.leads_to(step) => {
                for (line, share) in &self.lines {
                    if let Some(time) = last.passing(*share, step) {
                        out.take(Item::Hint(Hint::Passed(line.clone(), time)))?;
                    }
                }
            }
            (Some(last), _) => out.take(Item::Signal(last.time, Signal::Restart))?,
            (None, _) => {}
        }
        if step.is_some() { out.take(Item::Reading(&reading)) } else { Ok(()) }
    }
}

impl Step {
    /// Whether the car can have driven to the next step.
    fn leads_to(self, next: Self) -> bool {
        let reach = JUMP + TOP_SPEED * (next.time - self.time).secs_f64() as f32;
        self.place.distance(next.place).is_some_and(|metres| metres <= reach)
    }

    /// When the car passed this share of the lap on its way to the next step, if it did.
    fn passing(self, line: f64, next: Self) -> Option<Instant> {
        let ahead = |share: f64| if share < self.share - 0.5 { share + 1.0 - self.share } else { share - self.share };
        let step = ahead(next.share);
        let to_line = ahead(line);
        let is_passed = to_line > 0.0 && to_line <= step && step < LONGEST_STEP;
        is_passed.then(|| self.time + Duration::from_secs_f64((next.time - self.time).secs_f64() * to_line / step))
    }
}

/// A variable's name and unit as a channel.
fn title(variable: &Variable) -> (&str, &str) {
    // These are along the car's axes, and lapgate's channels of the same names along the world's.
    let name = match variable.name.as_str() {
        "VelocityX" => "CarVelocityX",
        "VelocityY" => "CarVelocityY",
        "VelocityZ" => "CarVelocityZ",
        name => name,
    };
    // A state or a set of flags has the name of its type for a unit.
    (name, if variable.unit.starts_with("irsdk_") { "" } else { &variable.unit })
}
