//! Other loggers' files. Each format becomes rows of cells, and one interpreter reads them all.

pub mod damage;
pub mod mapping;
mod passes;
pub mod preamble;
mod stints;
mod timeline;

use std::io::BufRead;

use lapgate_core::{Duration, Instant};

use self::damage::Damage;
use self::mapping::Mapping;
use self::passes::{Marks, Passes};
use self::preamble::Preamble;
use self::timeline::Timeline;
use crate::error::{InputError, Locate, Location, Result};
use crate::model::{Place, Track};
use crate::source::motion::Motion;
use crate::source::{Description, Item, Output};
use crate::table::{self, Cells, Columns, Content, Header, Table};
use crate::text;

/// Times are judged too coarse once this many fixes, and most of all so far, share theirs with the one before.
const COARSE_FIXES: u64 = 50;

pub fn read_rows(
    header: &Header,
    preamble: Preamble,
    table: &mut Table<impl BufRead>,
    out: &mut dyn Output,
) -> Result<()> {
    let mut interpreter = Interpreter::begin(header, preamble, out)?;
    let mut damage = Damage::new("damaged row");
    while let Some(content) = table.next()? {
        let line = table.line();
        let step = match content {
            Content::Comment => {
                let cells: Vec<_> = table.cells.iter().map(|cell| text::decode(cell).into_owned()).collect();
                preamble::gate(&cells).map_or(Ok(()), |mark| out.take(Item::Hint(mark)))?;
                continue;
            }
            Content::Row if table.cells.len() >= interpreter.mapping.needed_width => {
                interpreter.row(&mut table.cells, || Location::Line(line))
            }
            Content::Row | Content::Torn => {
                interpreter.timeline.skip_row();
                table.wrong_width()
            }
        };
        match step {
            Ok(step) => {
                damage.count_sound();
                interpreter.tell(step, out)?;
            }
            Err(fault) => damage.skip(fault)?,
        }
    }
    interpreter.finish(out)?;
    damage.report()
}

/// What a row says beside its values.
pub struct Step {
    time: Instant,
    frame: Option<i64>,
    is_fix: Option<bool>,
    fix_age: Duration,
    marks: Marks,
    epoch: Option<Duration>,
}

pub struct Interpreter {
    mapping: Mapping,
    /// Those that need no conversion, each with its slot.
    plain_columns: Vec<(usize, usize)>,
    names: Vec<String>,
    columns: Columns,
    timeline: Timeline,
    passes: Passes,
    motion: Motion,
    values: Vec<f64>,
    last_time: Option<Instant>,
    last_place: Option<Place>,
    /// The fixes that moved, and those of them whose time did not.
    moves: u64,
    timeless_moves: u64,
}

impl Interpreter {
    pub fn begin(header: &Header, preamble: Preamble, out: &mut dyn Output) -> Result<Self> {
        let mapping = Mapping::of(header, preamble.in_minutes);
        let passes = Passes::new(header, &preamble);
        let has_position = header.columns.has_position();
        if !has_position && !passes.marks_laps() {
            return Err(InputError::NoPosition(text::label(&header.names.join(", "))).into());
        }
        let timeline = Timeline::new(header, &preamble);
        out.take(Item::Begin(Description {
            channels: mapping.channels.clone(),
            track: (!has_position).then(|| Track { name: preamble.track.clone(), ..Track::default() }),
            track_name: preamble.track,
            driver: preamble.driver,
            local_time: timeline.is_local,
            ..Description::default()
        }))?;
        preamble.marks.into_iter().try_for_each(|mark| out.take(Item::Hint(mark)))?;
        let plain = mapping.cells.iter().filter(|column| !column.is_converted());
        Ok(Self {
            plain_columns: plain.map(|column| (column.index, column.slot)).collect(),
            names: header.names.clone(),
            columns: header.columns.clone(),
            motion: Motion::among(&mapping.channels),
            values: vec![f64::NAN; mapping.channels.len()],
            last_time: None,
            last_place: None,
            moves: 0,
            timeless_moves: 0,
            timeline,
            passes,
            mapping,
        })
    }

    #[inline]
    pub fn row(&mut self, cells: &mut Cells, location: impl Fn() -> Location) -> Result<Step> {
        let time_name = || Location::Column(self.names[self.columns.time.unwrap_or_default()].clone());
        let time = self.timeline.time(cells).at(time_name).at(&location)?;
        let coordinates = self.read_values(cells, &location).at(&location)?;

        let mut number = |column: Option<usize>| cells.number(column?).ok().flatten();
        let is_fix = coordinates == 2 && number(self.columns.fresh) != Some(0.0);
        Ok(Step {
            time,
            frame: number(self.columns.frame).map(|frame| frame as i64),
            is_fix: (self.columns.fresh.is_some() || !is_fix).then_some(is_fix),
            marks: self.passes.marks(cells),
            fix_age: if is_fix { self.timeline.fix_age(time, cells).unwrap_or_default() } else { Duration::ZERO },
            epoch: self.timeline.epoch(time, cells),
        })
    }

    /// Says how many coordinates the row has.
    #[inline]
    fn read_values(&mut self, cells: &mut Cells, location: impl Fn() -> Location) -> Result<u8> {
        let name = |column: usize| Location::Column(self.names[column].clone());
        let has_plain_values = cells.copy_short(&self.plain_columns, &mut self.values);
        let mut coordinates = 0;
        for column in &mut self.mapping.cells {
            if has_plain_values && !column.is_converted() {
                continue;
            }
            match cells.number(column.index) {
                Ok(Some(number)) => {
                    self.values[column.slot] = column.convert(number).at(|| name(column.index))?;
                    coordinates += u8::from(column.is_coordinate());
                }
                Ok(None) => {}
                Err(misfit @ InputError::NotANumber(_)) if !column.is_coordinate() => {
                    self.values[column.slot] = f64::NAN;
                    if !std::mem::replace(&mut column.has_text, true) {
                        table::report_text(&location(), &self.names[column.index], &misfit);
                    }
                }
                Err(misfit) => return Err(misfit).at(|| name(column.index)),
            }
        }
        for &(slot, column) in &self.mapping.hemispheres {
            match table::hemisphere(cells.get(column)) {
                Some(sign) => self.values[slot] = self.values[slot].copysign(sign),
                None if coordinates < 2 => {}
                None => return Err(InputError::NoHemisphere).at(|| name(column)),
            }
        }
        Ok(coordinates)
    }

    #[inline]
    pub fn tell(&mut self, step: Step, out: &mut dyn Output) -> Result<()> {
        step.epoch.map_or(Ok(()), |epoch| out.take(Item::Epoch(epoch)))?;
        let mut reading = self.motion.reading(step.time, &self.values, step.is_fix);
        reading.frame = step.frame;
        reading.place_age = step.fix_age;
        self.passes.tell(step.marks, &reading, out)?;

        let last_time = self.last_time.replace(step.time);
        if reading.place.is_some() && reading.place != self.last_place {
            self.last_place = reading.place;
            self.moves += 1;
            self.timeless_moves += u64::from(last_time == Some(step.time));
            if self.timeless_moves >= COARSE_FIXES && 2 * self.timeless_moves >= self.moves {
                return Err(InputError::CoarseTimes.into());
            }
        }
        out.take(Item::Reading(&reading))
    }

    /// Tells what follows the last row.
    pub fn finish(&self, out: &mut dyn Output) -> Result<()> {
        self.passes.finish(out)
    }
}
