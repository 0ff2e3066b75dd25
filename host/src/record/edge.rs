//! Times the start line at the edges of a log that its logger cuts there. See [`Hint::Cut`](crate::source::Hint::Cut).

use lapgate_core::{Duration, Instant, Vector};

use crate::model::{Place, Reading, Track};

/// The car's speed is trusted to carry it this many seconds beyond the log, which is more than one step at 1 Hz.
pub const LONGEST_REACH: f32 = 1.5;
/// A log that begins within these metres before the line begins on it, as its logger says.
const ON_THE_LINE: f32 = 1.0;
/// And within this much more for each metre aside, since the logger's line may lie at a slight angle to ours.
const SKEW: f32 = 0.1;

/// The first or the last position before a cut.
#[derive(Clone, Copy)]
pub struct Edge {
    time: Instant,
    place: Place,
    speed: Option<f32>,
}

/// Metres from the start gate's middle.
struct Offset {
    past: f32,
    aside: f32,
}

impl Edge {
    #[inline]
    pub fn of(reading: &Reading<'_>) -> Option<Self> {
        Some(Self { time: reading.time - reading.place_age, place: reading.place?, speed: reading.speed })
    }

    /// When the car passed the start line, if that was just before the log began.
    pub fn start(self, track: &Track) -> Option<Instant> {
        let Offset { past, aside } = self.offset(track)?;
        if (-ON_THE_LINE - SKEW * aside..=0.0).contains(&past) {
            Some(self.time)
        } else {
            Some(self.time - self.time_for(past)?)
        }
    }

    /// When it would have passed it, if that is just after the log's end.
    pub fn finish(self, track: &Track) -> Option<Instant> {
        Some(self.time + self.time_for(-self.offset(track)?.past)?)
    }

    /// `None` beside the gate.
    fn offset(self, track: &Track) -> Option<Offset> {
        let gate = track.gates.first()?;
        let position = track.map()?.position(self.place)?;
        let direction = Vector::towards(gate.heading? as f32);
        let aside = direction.cross(position).abs();
        (f64::from(aside) <= gate.width / 2.0).then(|| Offset { past: direction.dot(position), aside })
    }

    fn time_for(self, metres: f32) -> Option<Duration> {
        let seconds = metres / self.speed.filter(|&speed| speed > 0.0)?;
        (0.0..=LONGEST_REACH).contains(&seconds).then(|| Duration::from_secs_f64(seconds.into()))
    }
}
