//! One step of a source, before it is timed.

use lapgate_core::{Duration, Instant, Quality, Vector};

use super::Place;

/// A clock that reads later than 1990 is taken to count from the Unix epoch.
pub(crate) const EARLIEST_DATE: Instant = Instant::from_millis(631_152_000_000);

/// One step of a source, with the values of its channels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading<'a> {
    /// The source's clock. If it counts from the Unix epoch, it also dates the laps.
    pub time: Instant,
    /// The source's own step number.
    pub frame: Option<i64>,
    /// A new position, where this step has one.
    pub place: Option<Place>,
    /// How long before `time` the car was there.
    pub place_age: Duration,
    /// How good the position is. Only a good one times a line.
    pub quality: Quality,
    /// Metres a second.
    pub speed: Option<f32>,
    /// Metres a second, along X and Z.
    pub velocity: Option<Vector>,
    /// One for each channel.
    pub values: &'a [f64],
}

impl<'a> Reading<'a> {
    /// A step with values alone.
    pub fn new(time: Instant, values: &'a [f64]) -> Self {
        Self {
            time,
            frame: None,
            place: None,
            place_age: Duration::ZERO,
            quality: Quality::Good,
            speed: None,
            velocity: None,
            values,
        }
    }
}
