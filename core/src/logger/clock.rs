//! Ties the board's clock to GPS time.

use crate::{Duration, Instant};

/// A crystal is right to one part in this many, which is 244 ppm.
const CRYSTAL: i64 = 4096;
/// No fix takes longer to arrive. One that seems to shows that GPS time has stepped back.
const LONGEST_DELAY: Duration = Duration::from_secs(2);

/// Every fix comes late, so the one that came soonest says the most. That belief fades as fast as a crystal can drift.
pub(super) struct Clock {
    /// GPS time less the board's.
    offset: Option<Duration>,
    tied: Instant,
}

impl Clock {
    pub const UNTIED: Self = Self { offset: None, tied: Instant::from_micros(0) };

    /// Hears that a fix of this GPS time has come now.
    pub fn tie(&mut self, now: Instant, gps_time: Instant) {
        let seen = gps_time - now;
        let fading = Duration::from_micros((now - self.tied).micros() / CRYSTAL);
        let believed = self.offset.map_or(seen, |offset| offset - fading);
        self.offset = Some(if believed - seen > LONGEST_DELAY { seen } else { believed.max(seen) });
        self.tied = now;
    }

    pub fn gps_time(&self, now: Instant) -> Option<Instant> {
        Some(now + self.offset?)
    }
}
