//! What a log says of the lines that the car passed: by beacons, lap numbers and the names of traps.

use std::collections::VecDeque;

use lapgate_core::{Instant, Signal};

use super::preamble::Preamble;
use super::stints::{Ends, MeasuredLap, NumberedLaps};
use crate::error::Result;
use crate::model::Reading;
use crate::source::{Boundary, Hint, Item, Output};
use crate::table::{Cells, Header, Logger, Numbers};
use crate::text;

/// What one row says of them.
pub struct Marks {
    lap: Option<f64>,
    trap: Option<String>,
}

/// What the lap column holds.
enum Laps {
    /// A number that changes after the line. With it, the last row's time and the last number.
    Counted(Option<(Instant, f64)>),
    Numbered(NumberedLaps),
    Measured(MeasuredLap),
}

pub struct Passes {
    lap: Option<usize>,
    trap: Option<usize>,
    /// Without positions, the passes time the laps themselves.
    has_position: bool,
    beacons: VecDeque<Instant>,
    laps: Laps,
}

impl Passes {
    pub fn new(header: &Header, preamble: &Preamble) -> Self {
        let columns = &header.columns;
        let laps = match columns.logger {
            Logger::Harrys if columns.has_position() => Laps::Numbered(NumberedLaps::new(Ends::OnLine)),
            Logger::HarrysGpx => Laps::Numbered(NumberedLaps::new(Ends::Inside)),
            Logger::Garage61 => {
                let share = |cell: &str| Numbers::default().read(cell.as_bytes()).ok()?;
                let mut shares = header.early_cells(columns.lap).filter_map(share);
                let step = shares.next().zip(shares.next()).map_or(0.0, |(first, second)| second - first);
                Laps::Measured(MeasuredLap::new(step))
            }
            _ => Laps::Counted(None),
        };
        Self {
            lap: if preamble.beacons.is_empty() { columns.lap } else { None },
            trap: columns.trap,
            has_position: columns.has_position(),
            beacons: preamble.beacons.iter().copied().collect(),
            laps,
        }
    }

    pub fn marks_laps(&self) -> bool {
        self.lap.is_some() || !self.beacons.is_empty()
    }

    #[inline]
    pub fn marks(&self, cells: &mut Cells) -> Marks {
        // No lap number is no news, but in a log with traps it is outside any lap.
        let lap = self.lap.and_then(|lap| match cells.number(lap) {
            Ok(Some(number)) => Some(number),
            _ if self.trap.is_some() => Some(0.0),
            Ok(None) if matches!(self.laps, Laps::Counted(_)) && !cells.get(lap).is_empty() => Some(0.0),
            _ => None,
        });
        let trap = self.trap.map(|trap| cells.get(trap)).filter(|name| !name.is_empty());
        Marks { lap, trap: trap.map(|name| text::label(&text::decode(name))) }
    }

    /// Tells the passes up to a reading.
    #[inline]
    pub fn tell(&mut self, marks: Marks, reading: &Reading<'_>, out: &mut dyn Output) -> Result<()> {
        let time = reading.time;
        while let Some(beacon) = self.beacons.pop_front_if(|beacon| *beacon <= time) {
            self.tell_pass(Boundary::Start, beacon, out)?;
        }
        match (&mut self.laps, marks.lap) {
            (Laps::Numbered(laps), Some(lap)) => laps.tell(lap, reading, out)?,
            (Laps::Measured(lap), Some(share)) => lap.tell(share, time, out)?,
            (Laps::Counted(last), Some(new)) => match last.replace((time, new)) {
                Some((_, old)) if old != new && new > 0.0 => self.tell_pass(Boundary::Start, time, out)?,
                Some((before, old)) if old != new => self.tell_pass(Boundary::Finish, before, out)?,
                _ => {}
            },
            (Laps::Counted(Some((before, _))), None) => *before = time,
            _ => {}
        }
        marks.trap.map_or(Ok(()), |name| self.tell_pass(Boundary::Split(name), time, out))
    }

    /// Tells what follows the last reading.
    pub fn finish(&self, out: &mut dyn Output) -> Result<()> {
        match &self.laps {
            Laps::Counted(_) => Ok(()),
            Laps::Numbered(laps) => laps.cut(out),
            Laps::Measured(lap) => lap.cut(out),
        }
    }

    fn tell_pass(&self, boundary: Boundary, time: Instant, out: &mut dyn Output) -> Result<()> {
        match boundary {
            _ if self.has_position => out.take(Item::Hint(Hint::Passed(boundary, time))),
            Boundary::Start => out.take(Item::Signal(time, Signal::Start)),
            Boundary::Finish => out.take(Item::Signal(time, Signal::Finish)),
            Boundary::Split(_) => Ok(()),
        }
    }
}
