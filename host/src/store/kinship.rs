//! Whether two laps hold one drive, and whether their rows are those of one recording.

use std::path::Path;

use lapgate_core::Duration;

use super::identity::SAME_MOMENT;
use super::{Lap, Metadata, Rows};
use crate::Result;
use crate::model::Row;
use crate::model::row::{PlaceColumns, metres};

/// Two recordings of one drive agree on each position, and on the distance so far, to within these metres.
const SAME_PLACE: f32 = 0.02;
const SAME_DISTANCE: f64 = 0.1;
/// One value's cells differ by no more than their last decimal, and the share that single precision loses.
const CELL_ROUNDING: f64 = 2e-5;
const SINGLE_PRECISION: f64 = 1e-6;
/// At another rate a slow channel's sample may fall on the next row, so a few of a cut log's cells differ.
const LIKE_CELLS_FOR_EACH_OTHER: u64 = 4;
/// An export rounds each end of a lap or a sector to a microsecond.
const EXPORTED_TIME: f64 = 3e-6;
/// An export's distance is worked out anew, to within this share.
const EXPORTED_DISTANCE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kinship {
    /// Their rows may be merged.
    SameRecording,
    /// One drive, in rows that must not be mixed.
    Copy,
    OtherDrive,
    /// They have no moment in common that tells.
    Unknown,
}

/// What the rows show at the moments that both laps have one for.
pub fn of_rows(new: &Metadata, rows: &Path, old: &Lap) -> Result<Kinship> {
    let mut ours = Rows::open(rows)?;
    let mut theirs = old.rows()?;
    let our_places = PlaceColumns::among(ours.channels());
    let their_places = PlaceColumns::among(theirs.channels());
    let offset: Duration = old.metadata.origin() - new.origin();
    let mut shared = shared_columns(&ours, &theirs);
    if let Some((x, z)) = our_places.plane
        && has_moved_start(new, &old.metadata)
    {
        // A merge works these out anew.
        shared.retain(|&(column, _)| column != x && column != z);
    }
    let began_together = new.dated && offset == Duration::ZERO;

    let mut has_met = false;
    let mut has_drifted = false;
    let mut like_cells = 0_u64;
    let mut other_cells = 0_u64;
    let mut our_row = Row::default();
    let mut their_row = Row::default();
    let mut has_both = ours.next_into(&mut our_row)? && theirs.next_into(&mut their_row)?;
    while has_both {
        let lead = their_row.fixed.total_time + offset - our_row.fixed.total_time;
        if lead.micros().abs() <= SAME_MOMENT.micros() {
            for &(our_column, their_column) in &shared {
                let value = our_row.values[our_column];
                let apart = (value - their_row.values[their_column]).abs();
                let rounding = CELL_ROUNDING + value.abs() * SINGLE_PRECISION;
                like_cells += u64::from(apart <= rounding && value != 0.0);
                other_cells += u64::from(apart > rounding);
            }
            let our_place = our_places.place(&our_row.values);
            let their_place = their_places.place(&their_row.values);
            let places = our_place.zip(their_place);
            match places.and_then(|(ours, theirs)| ours.distance(theirs)) {
                Some(apart) if apart > SAME_PLACE => return Ok(Kinship::OtherDrive),
                Some(_) => {}
                None => {
                    let apart = metres(our_row.fixed.total_distance.wrapping_sub(their_row.fixed.total_distance));
                    has_drifted |= apart.abs() > SAME_DISTANCE;
                }
            }
            // A cut log's distance is summed at another rate, or from another speed, so its cells must tell.
            if has_drifted && (!began_together || our_place.or(their_place).is_some()) {
                return Ok(Kinship::OtherDrive);
            }
            // Any two cars that stand still have come equally far.
            has_met |= places.is_some() || our_row.fixed.total_distance > 0;
        }
        has_both =
            if lead < Duration::ZERO { theirs.next_into(&mut their_row)? } else { ours.next_into(&mut our_row)? };
    }
    Ok(if has_drifted {
        let is_as_long = (new.lap_time - old.metadata.lap_time).abs() <= row_seconds(new, &old.metadata);
        let is_alike = like_cells > other_cells * LIKE_CELLS_FOR_EACH_OTHER;
        if is_alike && (other_cells == 0 || is_as_long) { Kinship::Copy } else { Kinship::OtherDrive }
    } else if !has_met {
        Kinship::Unknown
    } else if other_cells > 0 {
        Kinship::Copy
    } else {
        Kinship::SameRecording
    })
}

/// The time between two rows at the lower of two laps' rates.
fn row_seconds(new: &Metadata, old: &Metadata) -> f64 {
    1.0 / f64::from(new.frequency.min(old.frequency).max(1))
}

fn shared_columns(ours: &Rows, theirs: &Rows) -> Vec<(usize, usize)> {
    let their_column = |channel| theirs.channels().iter().position(|other| other.is_like(channel));
    ours.channels().iter().enumerate().filter_map(|(column, channel)| Some((column, their_column(channel)?))).collect()
}

fn has_moved_start(new: &Metadata, old: &Metadata) -> bool {
    new.gates.first().is_some_and(|gate| old.gates.first().is_none_or(|theirs| theirs.place != gate.place))
}

/// Whether only the times can relate two laps, since one has been through an export, which has a clock of its own.
pub fn is_across_export(new: &Metadata, old: &Metadata) -> bool {
    new.resampled != old.resampled || (new.resampled && new.recording != old.recording)
}

/// Whether two laps are one, before and after an export.
pub fn has_same_times(new: &Metadata, old: &Metadata) -> bool {
    // An export ends on its last whole sample.
    let last_sample = if new.completed { 0.0 } else { row_seconds(new, old) };
    let splits = new.sector_starts.iter().zip(&old.sector_starts);
    let mut splits = splits.filter_map(|(ours, theirs)| ours.zip(*theirs));
    let is_as_long = (new.distance - old.distance).abs() <= EXPORTED_DISTANCE * old.distance;
    !new.ideal
        && !old.ideal
        && new.completed == old.completed
        && (new.lap_time - old.lap_time).abs() <= EXPORTED_TIME + last_sample
        && splits.all(|(ours, theirs)| (ours - theirs).abs() <= EXPORTED_TIME)
        && (is_as_long || new.span().is_roughly(old.span()))
}

/// Whether a lap takes the place of a copy, as when the copy came from a log that was cut short.
pub fn supersedes(new: &Metadata, copy: &Metadata) -> bool {
    if is_across_export(new, copy) {
        return false;
    }
    let has_all = new.frequency >= copy.frequency && copy.headers.iter().all(|name| new.headers.contains(name));
    let has_more = new.headers.len() > copy.headers.len() || new.gates != copy.gates;
    let goes_further = new.completed || !new.span().is_roughly(copy.span());
    let finishes_it = !copy.completed && !copy.outlap && new.span().covers(copy.span()) && goes_further;
    new.origin() == copy.origin() && has_all && (has_more || finishes_it)
}
