//! Joins the rows and channels of two recordings of one drive, so that the second loses none of the first's.

use std::path::Path;

use lapgate_core::Duration;
use lapgate_core::csv::{Fixed, Marker};

use super::identity::SAME_MOMENT;
use super::{Draft, Lap, Metadata, Rows};
use crate::Result;
use crate::model::place::Map;
use crate::model::row::{Formatter, PlaceColumns};
use crate::model::{Channel, Row, channel};

/// One of the two laps, a row ahead.
struct Side {
    rows: Rows,
    row: Row,
    has_row: bool,
    /// Where each of its channels is among the joined ones.
    columns: Vec<usize>,
}

/// Writes a lap's rows anew in `stage`, with those that an older lap has in its time. Where both have a cell, the
/// new one stands, and a cell that neither has is NaN.
pub fn merge(lap: &mut Metadata, rows: &Path, old: &Lap, stage: &Path) -> Result<Draft> {
    let new_rows = Rows::open(rows)?;
    let old_rows = old.rows()?;
    let mut channels = union(new_rows.channels(), old_rows.channels());
    let mut ours = Side::new(new_rows, &channels)?;
    let mut theirs = Side::new(old_rows, &channels)?;
    channel::make_unique(&mut channels)?;
    let mut frame = Frame::new(lap, old, &ours.row.fixed, &channels);

    let mut draft = Draft::create(stage, &channels)?;
    let mut formatter = Formatter::new(&channels);
    let mut values = vec![f64::NAN; channels.len()];
    while ours.has_row || theirs.has_row {
        let lead = (theirs.row.fixed.total_time + frame.offset - ours.row.fixed.total_time).micros();
        let takes_ours = ours.has_row && (!theirs.has_row || lead >= -SAME_MOMENT.micros());
        let takes_theirs = theirs.has_row && (!ours.has_row || lead <= SAME_MOMENT.micros());
        let mut fixed = None;
        values.fill(f64::NAN);
        if takes_theirs {
            fixed = frame.refit(&theirs.row.fixed);
            theirs.pass_on(&mut values)?;
            frame.move_origin(&mut values);
        }
        if takes_ours {
            fixed = Some(ours.row.fixed);
            ours.pass_on(&mut values)?;
        }
        if let Some(fixed) = fixed.map(|fixed| frame.marked_once(fixed)) {
            draft.push(&fixed, formatter.line(&fixed, &values))?;
        }
    }
    draft.flush()?;

    let gained = draft.count().saturating_sub(lap.count);
    lap.dropped_rows = lap.dropped_rows.saturating_sub(gained);
    lap.set_channels(&channels);
    lap.count_rows(draft.count(), draft.span());
    Ok(draft)
}

/// The lap with more channels gives the order.
fn union(new: &[Channel], old: &[Channel]) -> Vec<Channel> {
    let (first, second) = if new.len() > old.len() { (new, old) } else { (old, new) };
    let others = second.iter().filter(|channel| !first.iter().any(|known| known.is_like(channel)));
    first.iter().chain(others).cloned().collect()
}

impl Side {
    fn new(mut rows: Rows, all: &[Channel]) -> Result<Self> {
        let column = |channel| all.iter().position(|known| known.is_like(channel));
        let columns = rows.channels().iter().filter_map(column).collect();
        let mut row = Row::default();
        Ok(Self { has_row: rows.next_into(&mut row)?, rows, row, columns })
    }

    /// Gives the row's known cells, and goes on to the next.
    fn pass_on(&mut self, values: &mut [f64]) -> Result<()> {
        for (&column, &value) in self.columns.iter().zip(&self.row.values).filter(|(_, value)| !value.is_nan()) {
            values[column] = value;
        }
        self.has_row = self.rows.next_into(&mut self.row)?;
        Ok(())
    }
}

/// The new lap's clock, gates and map, into which the older rows are fitted.
struct Frame<'a> {
    lap: Metadata,
    old: &'a Metadata,
    /// From the older recording's clock to the new one's.
    offset: Duration,
    /// TOTALDISTANCE at the new lap's start.
    start_distance: i64,
    places: PlaceColumns,
    /// The new map, where a GPS lap's X and Z count from another start line.
    map: Option<Map>,
    marked_sector: Option<u8>,
}

impl<'a> Frame<'a> {
    fn new(lap: &Metadata, old: &'a Lap, first: &Fixed, channels: &[Channel]) -> Self {
        let old = &old.metadata;
        let start = |lap: &Metadata| lap.gates.first().map(|gate| gate.place);
        let map = if start(lap) == start(old) { None } else { start(lap).map(Map::around) };
        Self {
            offset: old.origin() - lap.origin(),
            start_distance: first.total_distance.wrapping_sub(first.distance),
            places: PlaceColumns::among(channels),
            map: map.filter(|map| matches!(map, Map::Globe(_))),
            marked_sector: None,
            lap: lap.clone(),
            old,
        }
    }

    /// An older row's fixed columns in the new lap, unless it lies outside.
    fn refit(&self, fixed: &Fixed) -> Option<Fixed> {
        let total_time = fixed.total_time + self.offset;
        let span = self.lap.span();
        let is_same_lap = self.old.id == self.lap.id && self.old.gates == self.lap.gates;
        if is_same_lap && (span.is_like(self.old.span()) || !self.lap.has_steady_clock()) {
            return Some(Fixed { total_time, ..*fixed });
        }
        let moment = self.lap.origin() + total_time;
        // No lap follows the last of a recording, to take the row at its very end.
        let is_last = !self.lap.completed && (moment - span.end).micros().abs() <= SAME_MOMENT.micros();
        let time = moment - span.start;
        let has_begun = |start: &Option<f64>| start.is_some_and(|start| start <= time.secs_f64());
        (span.holds(moment) || is_last).then(|| Fixed {
            time,
            distance: fixed.total_distance.wrapping_sub(self.start_distance),
            total_time,
            lap: self.lap.lap_index as u32,
            sector: self.lap.sector_starts.iter().rposition(has_begun).unwrap_or(0) as u8,
            marker: Marker::NONE,
            ..*fixed
        })
    }

    fn move_origin(&self, values: &mut [f64]) {
        let Some((map, (x, z))) = self.map.zip(self.places.plane) else { return };
        let position = self.places.place(values).and_then(|place| map.position(place));
        values[x] = position.map_or(f64::NAN, |position| position.x.into());
        values[z] = position.map_or(f64::NAN, |position| position.z.into());
    }

    /// In thinned rows a marker waits for the next row that is kept, so the two laps may each have it on another.
    fn marked_once(&mut self, fixed: Fixed) -> Fixed {
        let is_repeat = fixed.marker.bits != 0 && self.marked_sector.replace(fixed.sector) == Some(fixed.sector);
        if is_repeat { Fixed { marker: Marker::NONE, ..fixed } } else { fixed }
    }
}
