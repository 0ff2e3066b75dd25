//! Times the start line at the edges of a log that its logger cuts there. See [`Hint::Cut`](crate::source::Hint::Cut).

use lapgate_core::{Duration, Instant, Vector};

use crate::model::{Place, Reading, Track};

/// The car's speed is trusted to carry it this many seconds beyond the log.
const LONGEST_REACH: f32 = 0.5;
/// A reading within these metres of the line is on it, whatever the speed.
const ON_THE_LINE: f32 = 0.5;

/// The first or the last position before a cut.
#[derive(Clone, Copy)]
pub struct Edge {
    time: Instant,
    place: Place,
    speed: Option<f32>,
}

impl Edge {
    #[inline]
    pub fn of(reading: &Reading<'_>) -> Option<Self> {
        Some(Self { time: reading.time - reading.place_age, place: reading.place?, speed: reading.speed })
    }

    /// When the car passed the start line, if that was just before the log began.
    pub fn start(self, track: &Track) -> Option<Instant> {
        self.crossing(track).filter(|&crossing| crossing <= self.time)
    }

    /// When it would have passed it, if that is just after the log's end.
    pub fn finish(self, track: &Track) -> Option<Instant> {
        self.crossing(track).filter(|&crossing| crossing >= self.time)
    }

    fn crossing(self, track: &Track) -> Option<Instant> {
        let gate = track.gates.first()?;
        let position = track.map()?.position(self.place)?;
        let direction = Vector::towards(gate.heading? as f32);
        let past = direction.dot(position);
        let seconds = match self.speed {
            Some(speed) if speed > 0.0 => past / speed,
            _ if past.abs() < ON_THE_LINE => 0.0,
            _ => return None,
        };
        let is_through_gate = f64::from(direction.cross(position).abs()) <= gate.width / 2.0;
        (is_through_gate && seconds.abs() <= LONGEST_REACH).then(|| self.time - Duration::from_secs_f64(seconds.into()))
    }
}
