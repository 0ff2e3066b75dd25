//! Other loggers' files. Each format becomes rows of cells, and one interpreter reads them all.

mod mapping;
pub mod preamble;

use std::collections::VecDeque;
use std::io::BufRead;

use lapgate_core::{Duration, Instant, Signal};

use self::mapping::Mapping;
use self::preamble::Preamble;
use crate::error::{InputError, Locate, Location, Result};
use crate::model::{EARLIEST_DATE, Place, Reading, Track};
use crate::source::motion::Motion;
use crate::source::{Boundary, Description, Hint, Item, Output};
use crate::table::{self, Cells, Clock, Columns, Content, Header, Table};
use crate::text;

/// Times are judged too coarse once this many fixes, and most of all so far, share theirs with the one before.
const COARSE_FIXES: u64 = 50;

/// The drift between two clocks is averaged over this many fixes.
const DRIFT_FIXES: f64 = 3000.0;

pub fn read_rows(
    header: &Header,
    preamble: Preamble,
    mut table: Table<impl BufRead>,
    out: &mut dyn Output,
) -> Result<()> {
    let mut interpreter = Interpreter::begin(header, preamble, out)?;
    while let Some(line) = table.next()? {
        if line == Content::Comment {
            let cells: Vec<_> = table.cells.iter().map(|cell| text::decode(cell).into_owned()).collect();
            preamble::gate(&cells).map_or(Ok(()), |mark| out.take(Item::Hint(mark)))?;
        } else if table.cells.len() < interpreter.mapping.needed_width {
            return table.wrong_width();
        } else {
            let reading = interpreter.row(&mut table.cells).at(|| Location::Line(table.line()))?;
            if let Some(misfit) = interpreter.misfit.take() {
                log::warn!(
                    "line {}: {misfit}, so it and others like it in that column are written as NaN",
                    table.line()
                );
            }
            interpreter.tell(reading, out)?;
        }
    }
    Ok(())
}

/// What a row says beside its values.
pub struct Step {
    time: Instant,
    frame: Option<i64>,
    is_fix: Option<bool>,
    fix_age: Duration,
    lap: Option<f64>,
    trap: Option<String>,
    epoch: Option<Duration>,
}

pub struct Interpreter {
    mapping: Mapping,
    names: Vec<String>,
    columns: Columns,
    clock: Clock,
    utc_clock: Clock,
    preamble: Preamble,
    is_dated: bool,
    /// How many seconds the receiver's clock is usually ahead of the logger's, and over how many fixes.
    usual_lead: (f64, f64),
    beacons: VecDeque<Instant>,
    motion: Motion,
    values: Vec<f64>,
    last: Option<(Instant, Option<f64>)>,
    last_place: Option<Place>,
    /// Fixes in all, and those that moved while their time did not.
    fixes: (u64, u64),
    /// The first text in a column of numbers, until it has been reported.
    misfit: Option<String>,
}

impl Interpreter {
    pub fn begin(header: &Header, mut preamble: Preamble, out: &mut dyn Output) -> Result<Self> {
        let (mapping, mut columns) = (Mapping::of(header, preamble.in_minutes), header.columns.clone());
        columns.lap = columns.lap.filter(|_| preamble.beacons.is_empty());
        let has_marks = columns.lap.is_some() || !preamble.beacons.is_empty();
        if !columns.has_position() && !has_marks {
            return Err(InputError::NoPosition(text::label(&header.names.join(", "))).into());
        }
        let (track_name, driver) = (preamble.track.clone(), preamble.driver.clone());
        let track = (!columns.has_position()).then(|| Track { name: track_name.clone(), ..Track::default() });
        out.take(Item::Begin(Description { channels: mapping.channels.clone(), track_name, driver, track }))?;
        preamble.marks.drain(..).try_for_each(|mark| out.take(Item::Hint(mark)))?;
        Ok(Self {
            names: header.names.clone(),
            clock: Clock::new(&header.units[columns.time]),
            utc_clock: Clock::new(columns.utc.map_or("", |utc| &header.units[utc])),
            is_dated: false,
            usual_lead: (0.0, 0.0),
            beacons: std::mem::take(&mut preamble.beacons).into(),
            motion: Motion::among(&mapping.channels),
            values: vec![f64::NAN; mapping.channels.len()],
            last: None,
            last_place: None,
            fixes: (0, 0),
            misfit: None,
            preamble,
            columns,
            mapping,
        })
    }

    #[inline]
    pub fn row(&mut self, cells: &mut Cells) -> Result<Step> {
        let name = |column: usize| Location::Column(self.names[column].clone());
        let time = self.clock.read(cells, self.columns.time).at(|| name(self.columns.time))?;
        let mut coordinates = 0;
        for column in &mut self.mapping.cells {
            match cells.number(column.index) {
                Ok(Some(number)) => {
                    self.values[column.slot] = column.convert(number).at(|| name(column.index))?;
                    coordinates += u8::from(column.is_coordinate());
                }
                Ok(None) => {}
                Err(misfit @ InputError::NotANumber(_)) if !column.is_needed() => {
                    self.values[column.slot] = f64::NAN;
                    if !std::mem::replace(&mut column.has_text, true) {
                        self.misfit = Some(format!("{}: {misfit}", self.names[column.index]));
                    }
                }
                Err(misfit) => return Err(misfit).at(|| name(column.index)),
            }
        }

        // An empty lap number is no news, but in a log with traps it is outside any lap.
        let lap = self.columns.lap.filter(|&lap| self.columns.trap.is_some() || !cells.get(lap).is_empty());
        let mut number = |column: Option<usize>| cells.number(column?).ok().flatten();
        let is_fix = coordinates == 2 && number(self.columns.fresh) != Some(0.0);
        Ok(Step {
            time,
            frame: number(self.columns.frame).map(|frame| frame as i64),
            is_fix: (self.columns.fresh.is_some() || !is_fix).then_some(is_fix),
            lap: lap.map(|lap| number(Some(lap)).unwrap_or(0.0)),
            trap: self
                .columns
                .trap
                .map(|trap| cells.get(trap))
                .filter(|name| !name.is_empty())
                .map(|name| text::label(&text::decode(name))),
            fix_age: if is_fix && self.columns.polls_receiver {
                self.fix_age(time, cells).unwrap_or_default()
            } else {
                Duration::ZERO
            },
            epoch: if self.is_dated { None } else { self.epoch(time, cells) },
        })
    }

    /// A logger that polls its receiver gets fixes of any age. The receiver's clock shows the age, once its slow drift
    /// against the logger's is taken out.
    fn fix_age(&mut self, time: Instant, cells: &mut Cells) -> Option<Duration> {
        let lead = (self.utc_clock.read(cells, self.columns.utc?).ok()? - time).secs_f64();
        let (usual, fixes) = &mut self.usual_lead;
        *fixes = if (lead - *usual).abs() < 1.0 { (*fixes + 1.0).min(DRIFT_FIXES) } else { 1.0 };
        *usual += (lead - *usual) / *fixes;
        Some(Duration::from_secs_f64(*usual - lead))
    }

    /// The date comes from the clock itself, from another column, or from the preamble.
    fn epoch(&mut self, time: Instant, cells: &mut Cells) -> Option<Duration> {
        let utc = self.columns.utc.and_then(|utc| self.utc_clock.clone().read(cells, utc).ok());
        let utc = [Some(time), utc].into_iter().flatten().find(|&utc| utc > EARLIEST_DATE);
        let date =
            || table::midnight(&text::decode(cells.get(self.columns.date?))).map(|date| date - Instant::default());
        let epoch = utc.map(|utc| utc - time).or_else(date).or_else(|| self.preamble.epoch(time));
        // A receiver may learn the date later.
        self.is_dated = epoch.is_some() || self.columns.utc.is_none();
        epoch
    }

    #[inline]
    pub fn tell(&mut self, step: Step, out: &mut dyn Output) -> Result<()> {
        let has_position = self.columns.has_position();
        step.epoch.map_or(Ok(()), |epoch| out.take(Item::Epoch(epoch)))?;
        let mut passed = |role: Boundary, time: Instant| match role {
            _ if has_position => out.take(Item::Hint(Hint::Passed(role, time))),
            Boundary::Start => out.take(Item::Signal(time, Signal::Start)),
            Boundary::Finish => out.take(Item::Signal(time, Signal::Finish)),
            Boundary::Split(_) => Ok(()),
        };
        while let Some(beacon) = self.beacons.pop_front_if(|beacon| *beacon <= step.time) {
            passed(Boundary::Start, beacon)?;
        }
        let last = self.last.replace((step.time, step.lap.or(self.last.and_then(|(_, lap)| lap))));
        if let (Some((before, Some(old))), Some(new)) = (last, step.lap)
            && old != new
        {
            if new > 0.0 { passed(Boundary::Start, step.time) } else { passed(Boundary::Finish, before) }?;
        }
        step.trap.map_or(Ok(()), |name| passed(Boundary::Split(name), step.time))?;

        let reading = self.motion.reading(step.time, &self.values, step.is_fix);
        if reading.place.is_some() {
            let has_moved = std::mem::replace(&mut self.last_place, reading.place) != reading.place;
            let (all, coarse) = &mut self.fixes;
            (*all, *coarse) = (
                *all + u64::from(has_moved),
                *coarse + u64::from(has_moved && last.is_some_and(|(before, _)| before == step.time)),
            );
            if *coarse >= COARSE_FIXES && 2 * *coarse >= *all {
                return Err(InputError::CoarseTimes.into());
            }
        }
        out.take(Item::Reading(&Reading { frame: step.frame, place_age: step.fix_age, ..reading }))
    }
}
