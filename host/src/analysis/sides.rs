//! Loggers differ on whether left or right is positive, even under one name. The path shows which it is.

use lapgate_core::Vector;

use crate::error::Result;
use crate::model::place::turn_to_the_right;
use crate::model::{Channel, Role, Row};
use crate::store::Lap;

/// The path's turns are measured between points this many metres apart, so that noise does not make them.
const CHORD: f32 = 5.0;
/// A channel whose correlation with the turns is weaker than this shows no side.
const LEAST_CORRELATION: f64 = 0.3;

/// Whether a channel has one sign in left turns and the other in right turns.
pub fn has_sides(channel: &Channel) -> bool {
    matches!(Role::of(channel), Some(Role::LateralG | Role::Steering))
}

/// Whether two laps' columns clearly take opposite sides as positive.
pub fn are_opposed(ours: (&Lap, usize), theirs: (&Lap, usize)) -> Result<bool> {
    let correlations = [correlation(ours.0, ours.1)?, correlation(theirs.0, theirs.1)?];
    let are_clear = correlations.iter().all(|correlation| correlation.abs() > LEAST_CORRELATION);
    Ok(are_clear && correlations[0] * correlations[1] < 0.0)
}

/// Of a column with the path's turning. NaN where either is missing or zero throughout.
fn correlation(lap: &Lap, column: usize) -> Result<f64> {
    let mut rows = lap.rows()?;
    let Some((x, z)) = Role::PositionX.among(rows.channels()).zip(Role::PositionZ.among(rows.channels())) else {
        return Ok(f64::NAN);
    };
    rows.read_only([x, z, column]);
    let mut points: Vec<(Vector, f64)> = Vec::new();
    rows.each(|row: &Row| {
        let position = Vector::new(row.values[x] as f32, row.values[z] as f32);
        let is_known = [x, z, column].iter().all(|&index| row.values[index].is_finite());
        if is_known && points.last().is_none_or(|&(last, _)| (position - last).length_squared() > CHORD * CHORD) {
            points.push((position, row.values[column]));
        }
        Ok(())
    })?;

    let mut products = 0.0;
    let mut turn_squares = 0.0;
    let mut value_squares = 0.0;
    for &[(before, _), (here, value), (after, _)] in points.array_windows() {
        let turn = turn_to_the_right(here - before, after - here);
        products += turn * value;
        turn_squares += turn * turn;
        value_squares += value * value;
    }
    Ok(products / (turn_squares * value_squares).sqrt())
}
