//! A second sensor at a higher rate than the GPS: an engine's ignition pulses, counted at each tick.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use crate::{TICK_HERTZ, TICKS};

static PULSES: AtomicU32 = AtomicU32::new(0);

/// QEMU's boards have no pin to pulse. On a real one, the pin's interrupt adds 1 to `PULSES`.
pub fn simulate_pulses() {
    PULSES.store(PULSES.load(Relaxed).wrapping_add(1 + TICKS.load(Relaxed) / TICK_HERTZ % 2), Relaxed);
}

pub struct Tachometer {
    ticks: u32,
    pulses: u32,
}

impl Tachometer {
    pub const fn new() -> Self {
        Self { ticks: 0, pulses: 0 }
    }

    /// The revolutions a minute, if a tick has passed since the last reading.
    pub fn read(&mut self) -> Option<f32> {
        let [ticks, pulses] = cortex_m::interrupt::free(|_| [TICKS.load(Relaxed), PULSES.load(Relaxed)]);
        let passed = ticks.wrapping_sub(self.ticks);
        if passed == 0 {
            return None;
        }
        let per_tick = pulses.wrapping_sub(self.pulses) as f32 / passed as f32;
        *self = Self { ticks, pulses };
        Some(per_tick * (60 * TICK_HERTZ) as f32)
    }
}
