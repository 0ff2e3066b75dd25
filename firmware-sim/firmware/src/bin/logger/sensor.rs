//! A second sensor at a higher rate than the GPS: an engine's ignition pulses, counted at each tick.
//!
//! Rows then run on the logger's own clock, set by the fixes. Each fix keeps its own, earlier time, so lap times are
//! the same as from the GPS alone.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use lapgate_core::csv::Value;
use lapgate_core::{Channel, Duration, Instant, Sample, nmea};

use crate::{TICK_HERTZ, TICKS};

pub const CHANNEL: Channel<'static> = Channel::new("RPM", "rpm");

type Values = [Value; nmea::CHANNELS.len() + 1];

const TICK: Duration = Duration::from_micros(1_000_000 / TICK_HERTZ as i64);
/// The clock is not let run further ahead of the fixes than this, however wrong its crystal.
const MOST_LEAD: Duration = Duration::from_millis(250);

static PULSES: AtomicU32 = AtomicU32::new(0);

/// QEMU's boards have no pin to pulse. On a real one, the pin's interrupt adds 1 to `PULSES`.
pub fn simulate_pulses() {
    PULSES.store(PULSES.load(Relaxed).wrapping_add(1 + TICKS.load(Relaxed) / TICK_HERTZ % 2), Relaxed);
}

pub struct Sensor {
    /// There is none before the first fix.
    now: Option<Instant>,
    ticks: u32,
    pulses: u32,
    /// A fix that comes between ticks makes no step of its own, so its speed waits for the next tick.
    speed: Option<f32>,
    /// Every channel holds its last value.
    values: Values,
}

impl Sensor {
    pub const fn new() -> Self {
        Self { now: None, ticks: 0, pulses: 0, speed: None, values: [Value::Float(0.0); nmea::CHANNELS.len() + 1] }
    }

    pub fn with_fix(&mut self, sample: Sample, gps: impl Iterator<Item = Value>) -> (Sample, Values) {
        self.values.iter_mut().zip(gps).for_each(|(held, value)| *held = value);
        self.speed = sample.speed;
        let time = *self.now.insert(self.now.unwrap_or(sample.time).clamp(sample.time, sample.time + MOST_LEAD));
        (Sample { time, ..sample }, self.values)
    }

    /// Ticks make no rows until the next fix.
    pub fn stop(&mut self) {
        self.now = None;
    }

    /// A replay does not keep the clock's pace, so there a tick only counts the pulses.
    pub fn tick(&mut self, ticks: u32, is_replaying: bool) -> Option<(Sample, Values)> {
        let passed = ticks.wrapping_sub(self.ticks);
        if passed == 0 {
            return None;
        }
        self.ticks = ticks;
        let pulses = PULSES.load(Relaxed);
        let per_tick = pulses.wrapping_sub(self.pulses) as f32 / passed as f32;
        self.pulses = pulses;
        self.values[nmea::CHANNELS.len()] = Value::Float(per_tick * (60 * TICK_HERTZ) as f32);
        if is_replaying {
            return None;
        }
        let now = self.now.as_mut()?;
        *now += Duration::from_micros(TICK.micros() * i64::from(passed));
        Some((Sample { speed: self.speed.take(), ..Sample::at(*now) }, self.values))
    }
}
