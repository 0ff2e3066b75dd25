//! The live gap to the best lap, by position.
//!
//! ```
//! use lapgate_core::delta::{Delta, Knot};
//! # let timer = lapgate_core::Timer::<4>::new(Default::default());
//!
//! // 2 KiB for the best lap, and as much for the running one.
//! let mut delta = Delta::new([Knot::EMPTY; 256], [Knot::EMPTY; 256]);
//! // After each sample:
//! if let Some(gap) = delta.update(&timer) {
//!     println!("{} to the best lap, on course for {}", gap.to_best, gap.predicted);
//! }
//! ```

mod cursor;
mod trace;

pub use cursor::Cursor;
#[cfg(feature = "nmea")]
pub(crate) use trace::Point;
pub use trace::{Knot, Trace};

use crate::{Duration, Fix, Instant, Timer};

/// An older fix says too little about the way to the start line to open a trace.
const LONGEST_LEAD_IN: Duration = Duration::from_secs(3);

/// An older fix is stale, and its gap with it. This lets a 1 Hz receiver lose one.
pub(crate) const LONGEST_SILENCE: Duration = Duration::from_millis(2500);

/// Why there is no gap, though there is a lap to compare with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Stale {
    /// There has been no fix for a while.
    NoFix,
    /// The car is away from the best lap's path, as in the pits.
    OffReference,
}

/// How the running lap stands against the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Gap {
    /// Positive when behind.
    pub to_best: Duration,
    /// The lap time if the rest goes as the best lap did.
    pub predicted: Duration,
}

/// Keeps the best lap and the running one in two buffers, and compares them.
#[derive(Clone, Debug)]
pub struct Delta<B> {
    reference: Trace<B>,
    running: Trace<B>,
    cursor: Cursor,
    /// The best lap's time, as the timer last gave it.
    best: Option<Duration>,
    /// Which lap is running, and when its clock read zero.
    lap_serial: u8,
    start: Instant,
    last_fix: Option<Fix>,
    /// How old that fix was at the latest sample.
    fix_age: Duration,
    /// As of that fix. `None` while there is nothing to compare.
    gap: Option<Result<Gap, Stale>>,
    /// Whether the reference is only part of a lap from elsewhere.
    is_filling: bool,
}

impl<B: AsRef<[Knot]> + AsMut<[Knot]>> Delta<B> {
    /// The two buffers swap roles at each best lap, so give them the same size.
    pub const fn new(reference: B, running: B) -> Self {
        Self {
            reference: Trace::new(reference),
            running: Trace::new(running),
            cursor: Cursor::new(),
            best: None,
            lap_serial: 0,
            start: Instant::from_micros(0),
            last_fix: None,
            fix_age: Duration::ZERO,
            gap: None,
            is_filling: false,
        }
    }

    /// Follows the timer: call it after every sample. There is a gap in a lap, once there is a best one,
    /// unless it is [stale](Self::stale).
    pub fn update<const N: usize>(&mut self, timer: &Timer<N>) -> Option<Gap> {
        let fix = timer.last_fix().copied();
        let is_new_fix = fix.map(|fix| fix.time) != self.last_fix.map(|fix| fix.time);
        let start = timer.lap_start();
        let best = timer.bests().lap();
        if timer.lap_serial() != self.lap_serial {
            self.begin_lap(fix, best, start);
        }
        self.lap_serial = timer.lap_serial();
        self.start = start;
        self.last_fix = fix;
        self.fix_age = fix.map_or(Duration::ZERO, |fix| timer.lap_time() - (fix.time - start));

        if let Some(fix) = fix
            && is_new_fix
            && timer.lap_number() > 0
        {
            let time = fix.time - start;
            self.running.push(time, fix.position);
            let to_best = self.cursor.follow(&self.reference, fix.position).map(|reference| time - reference);
            if let Some(best) = best
                && !self.is_filling
                && self.reference.knots().is_some()
            {
                let gap = to_best.map(|to_best| Gap { to_best, predicted: best + to_best });
                self.gap = Some(gap.ok_or(Stale::OffReference));
            }
        }
        if self.stale(Duration::ZERO).is_some() { None } else { self.gap?.ok() }
    }

    /// Why a display should not show the gap now, if it should not.
    ///
    /// A receiver without a fix gives no samples, so say how long ago the latest [`update`](Self::update) was.
    pub fn stale(&self, since_update: Duration) -> Option<Stale> {
        let gap = self.gap?;
        if self.fix_age + since_update > LONGEST_SILENCE { Some(Stale::NoFix) } else { gap.err() }
    }

    /// The best lap.
    pub fn reference(&self) -> &Trace<B> {
        &self.reference
    }

    /// The same, to be filled with a lap from elsewhere. There is no gap until that is [adopted](Self::adopt_reference).
    pub fn reference_mut(&mut self) -> &mut Trace<B> {
        self.gap = None;
        self.is_filling = true;
        &mut self.reference
    }

    /// Takes the reference for a lap of this time. [Offer](crate::Recorder::offer_best) the timer the same.
    pub fn adopt_reference(&mut self, time: Duration) {
        self.best = Some(time);
        self.cursor = Cursor::new();
        self.is_filling = false;
    }

    /// Forgets both laps, as for another track.
    pub fn forget(&mut self) {
        self.reference.clear();
        self.running.clear();
        self.best = None;
        self.last_fix = None;
        self.gap = None;
    }

    /// Both traces reach one fix beyond the line, so that the gap keeps moving up to it.
    fn begin_lap(&mut self, fix: Option<Fix>, best: Option<Duration>, start: Instant) {
        if best != self.best {
            self.best = best;
            self.is_filling = false;
            if let Some(fix) = fix {
                self.running.push(fix.time - self.start, fix.position);
            }
            core::mem::swap(&mut self.reference, &mut self.running);
        }
        self.running.clear();
        let leads_in = |before: &Fix| (Duration::ZERO..LONGEST_LEAD_IN).contains(&(start - before.time));
        if let Some(before) = self.last_fix.filter(leads_in) {
            self.running.push(before.time - start, before.position);
        }
        self.cursor = Cursor::new();
        self.gap = None;
    }
}
