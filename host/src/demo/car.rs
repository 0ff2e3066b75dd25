//! The simulated car and its driver.

use lapgate_core::Instant;

use super::circuit::CIRCUIT;
use super::{BRAKING, GEARS, RATE, TRACTION};
use crate::model::place::heading_of;
use crate::model::{Channel, KMH_IN_MPS, Place, Reading};

/// The drag in metres a second squared at one metre a second, and the engine's watts for each kilogram.
const DRAG: f32 = 0.0011;
const POWER: f32 = 290.0;
/// In metres.
const WHEELBASE: f32 = 2.7;
const STEERING_RATIO: f32 = 12.0;
const IDLE_RPM: f64 = 1200.0;
const TOP_RPM: f64 = 8500.0;
/// The driver's nerve takes a new course after this many seconds.
const MOOD_SECONDS: i64 = 5;
/// A raw input at its end stop.
const FULL_INPUT: f32 = 10_000.0;

/// Name and unit. The last four are what PERRINN's importer needs.
const CHANNELS: [(&str, &str); 15] = [
    ("POSITIONX", "m"),
    ("POSITIONY", "m"),
    ("POSITIONZ", "m"),
    ("ROTATIONX", "°"),
    ("ROTATIONY", "°"),
    ("ROTATIONZ", "°"),
    ("STEERINGANGLE", "°"),
    ("THROTTLE", "%"),
    ("BRAKEPRESSURE", "bar"),
    ("GEAR", ""),
    ("SPEED", "km/h"),
    ("RAWSTEER", ""),
    ("RAWTHROTTLE", ""),
    ("RAWBRAKE", ""),
    ("AUTOMATICGEAR", ""),
];

/// The channels of a [`Car`]'s readings.
pub fn channels() -> Vec<Channel> {
    CHANNELS.map(|(name, unit)| Channel::new(name, unit)).to_vec()
}

/// The channels of [`Car::live_step`]: the same, and what else the dashboard shows.
pub fn live_channels() -> Vec<Channel> {
    let more = [
        ("RPM", "rpm"),
        ("TEMPERATUREFRONT", "°C"),
        ("TEMPERATUREBACK", "°C"),
        ("ABSTRIGGERED", ""),
        ("TCSTRIGGERED", ""),
    ];
    CHANNELS.into_iter().chain(more).map(|(name, unit)| Channel::new(name, unit)).collect()
}

/// A car whose driver is a little better or worse at every few corners.
pub struct Car {
    random: fastrand::Rng,
    frame: i64,
    /// Metres since the start line, which is negative on the way to it.
    along: f64,
    speed: f32,
    /// The share of the limit that the driver dares.
    nerve: f32,
    /// Where that is drifting.
    coming_nerve: f32,
    acceleration: f32,
    brake_heat: f64,
    values: [f64; CHANNELS.len()],
    live_values: Vec<f64>,
}

impl Car {
    /// A car at rest some way before the start line. The same seed drives the same laps.
    pub fn new(seed: u64) -> Self {
        let along = -60.0 - (170 * seed % 1100) as f64;
        Self {
            random: fastrand::Rng::with_seed(seed),
            frame: 0,
            along,
            speed: 0.0,
            nerve: 0.95,
            coming_nerve: 0.95,
            acceleration: 0.0,
            brake_heat: 90.0,
            values: [0.0; CHANNELS.len()],
            live_values: Vec::new(),
        }
    }

    /// Laps since the start line, with their fraction.
    pub fn laps(&self) -> f64 {
        self.along / CIRCUIT.len() as f64
    }

    /// Drives one step, with the values of the [`live_channels`].
    pub fn live_step(&mut self) -> Reading<'_> {
        let reading = Reading { values: &[], ..self.step() };
        let [.., throttle, brake, gear, kmh, _, _, _, _] = self.values;
        self.brake_heat += (brake * kmh * 0.004 - (self.brake_heat - 60.0) * 0.07) / RATE as f64 * 3.0;
        let rpm = (kmh / KMH_IN_MPS / f64::from(GEARS[gear as usize - 1]) * TOP_RPM).max(IDLE_RPM);
        let more = [
            rpm,
            self.brake_heat,
            0.7 * self.brake_heat,
            (brake > 72.0).into(),
            (throttle > 99.0 && gear < 3.0).into(),
        ];
        self.live_values = self.values.into_iter().chain(more).collect();
        Reading { values: &self.live_values, ..reading }
    }

    /// Drives this many steps, and gives the last.
    pub fn steps(&mut self, count: i64) -> Reading<'_> {
        for _ in 1..count {
            self.step();
        }
        self.step()
    }

    /// Drives one step.
    pub fn step(&mut self) -> Reading<'_> {
        let seconds = 1.0 / RATE as f32;
        let length = CIRCUIT.len() as f64;
        let lap_metres = self.along.rem_euclid(length);
        let metre = &CIRCUIT[lap_metres as usize % CIRCUIT.len()];
        let next = &CIRCUIT[(lap_metres as usize + 1) % CIRCUIT.len()];
        let share = lap_metres.fract() as f32;
        if self.frame % (MOOD_SECONDS * RATE) == 0 {
            self.coming_nerve = 0.9 + 0.1 * self.random.f32();
        }
        self.nerve += (self.coming_nerve - self.nerve) * seconds;

        let drag = DRAG * self.speed * self.speed;
        let thrust = TRACTION.min(POWER / self.speed.max(1.0));
        let target = (metre.limit + (next.limit - metre.limit) * share) * self.nerve;
        let wanted = ((target - self.speed) * 5.0).clamp(-BRAKING - drag, thrust - drag);
        self.acceleration += (wanted - self.acceleration) * 0.3;
        let throttle = ((self.acceleration + drag) / thrust).clamp(0.0, 1.0);
        let brake = (-(self.acceleration + drag) / BRAKING).clamp(0.0, 1.0);
        let hill = (lap_metres / length * std::f64::consts::TAU * 2.0) as f32;
        let position = metre.position + (next.position - metre.position) * share;
        let steering = (metre.curvature * WHEELBASE * STEERING_RATIO).to_degrees();
        self.values = [
            position.x,
            20.0 + 6.0 * hill.sin(),
            position.z,
            -2.0 * hill.cos() - 0.08 * self.acceleration,
            heading_of(metre.direction) as f32,
            0.12 * metre.curvature * self.speed * self.speed,
            steering,
            100.0 * throttle,
            80.0 * brake,
            1.0 + GEARS[..GEARS.len() - 1].iter().filter(|&&top| self.speed > top).count() as f32,
            self.speed * KMH_IN_MPS as f32,
            (steering / 180.0 * FULL_INPUT).round(),
            (throttle * FULL_INPUT).round(),
            (brake * FULL_INPUT).round(),
            4.0,
        ]
        .map(f64::from);

        let reading = Reading {
            place: Place::plane(position.x.into(), position.z.into()),
            speed: Some(self.speed),
            ..Reading::new(Instant::from_millis(self.frame * 1000 / RATE), &self.values)
        };
        self.speed = (self.speed + self.acceleration * seconds).max(0.0);
        self.along += f64::from(self.speed * seconds);
        self.frame += 1;
        reading
    }
}
