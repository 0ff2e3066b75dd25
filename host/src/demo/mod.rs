//! A seeded car on a built-in circuit, for trying lapgate without a log.

mod receiver;

use std::sync::LazyLock;

use lapgate_core::{Instant, Vector};

pub use self::receiver::{nmea, ubx};
use crate::model::place::heading_of;
use crate::model::{Channel, Gate, KMH_IN_MPS, Place, Reading, Track};

/// The car takes this many steps a second.
pub const RATE: i64 = 50;

/// The circuit is a spline through these, in metres.
const CORNERS: [(f32, f32); 20] = [
    (0.0, 0.0),
    (0.0, 170.0),
    (0.0, 330.0),
    (35.0, 400.0),
    (105.0, 385.0),
    (130.0, 290.0),
    (200.0, 250.0),
    (290.0, 300.0),
    (400.0, 330.0),
    (470.0, 280.0),
    (440.0, 190.0),
    (330.0, 90.0),
    (300.0, 0.0),
    (370.0, -80.0),
    (380.0, -160.0),
    (300.0, -190.0),
    (190.0, -150.0),
    (100.0, -220.0),
    (20.0, -220.0),
    (0.0, -130.0),
];
const SECTORS: usize = 3;
/// In metres a second squared.
const GRIP: f32 = 14.0;
const BRAKING: f32 = 13.0;
const TRACTION: f32 = 7.0;
/// The top speed in each gear, in metres a second.
const GEARS: [f32; 6] = [19.0, 27.0, 35.0, 44.0, 54.0, 66.0];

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

/// One metre of the circuit.
struct Metre {
    position: Vector,
    direction: Vector,
    /// Positive to the right.
    curvature: f32,
    /// The most that the corners ahead allow.
    limit: f32,
}

static CIRCUIT: LazyLock<Vec<Metre>> = LazyLock::new(|| {
    let spline = |step: usize| {
        let (corner, t) = (step / 2000, (step % 2000) as f32 / 2000.0);
        let weights =
            [(1.0 - t).powi(3), (3.0 * t - 6.0) * t * t + 4.0, ((3.0 - 3.0 * t) * t + 3.0) * t + 1.0, t.powi(3)];
        let term = |index: usize| CORNERS[(corner + CORNERS.len() + index - 1) % CORNERS.len()];
        (0..4).fold(Vector::ZERO, |sum, index| sum + Vector::new(term(index).0, term(index).1) * (weights[index] / 6.0))
    };
    let strides: Vec<_> =
        (0..2000 * CORNERS.len()).map(|step| (spline(step), spline(step + 1) - spline(step))).collect();
    let total: f64 = strides.iter().map(|(_, stride)| f64::from(stride.length())).sum();
    // The metre is stretched a little, so that the last one is as long as the others.
    let (mut points, mut length, spacing) = (Vec::new(), 0.0, total / total.round());
    for (from, stride) in strides {
        let to_next = points.len() as f64 * spacing - length;
        points
            .extend((to_next < f64::from(stride.length())).then(|| from + stride * (to_next as f32 / stride.length())));
        length += f64::from(stride.length());
    }
    points.truncate(total.round() as usize);
    let at = |index: usize| points[index % points.len()];
    let direction = |index: usize| (at(index + 1) - at(index)) * (1.0 / (at(index + 1) - at(index)).length());
    let metre = |index: usize| {
        let curvature = direction(index + points.len() - 4).cross(direction(index + 4)) / 8.0;
        Metre {
            position: at(index),
            direction: direction(index),
            curvature,
            limit: (GRIP / curvature.abs()).sqrt().min(GEARS[5]),
        }
    };
    let mut circuit: Vec<_> = (0..points.len()).map(metre).collect();
    for index in (0..2 * points.len()).rev() {
        let braked = (circuit[(index + 1) % points.len()].limit.powi(2) + 2.0 * BRAKING).sqrt();
        circuit[index % points.len()].limit = circuit[index % points.len()].limit.min(braked);
    }
    circuit
});

/// The demo's circuit.
pub fn track() -> Track {
    let gate = |sector: usize| {
        let metre = &CIRCUIT[sector * CIRCUIT.len() / SECTORS];
        let place = Place::Plane { x: metre.position.x.round().into(), z: metre.position.z.round().into() };
        Gate { heading: Some(heading_of(metre.direction)), ..Gate::at(place) }
    };
    Track {
        name: "Demo Ring".into(),
        length: Some(CIRCUIT.len() as f64),
        gates: (0..SECTORS).map(gate).collect(),
        ..Track::default()
    }
}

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

/// The circuit as X, Y and Z, from the start line round to it again.
pub fn line() -> Vec<[f32; 3]> {
    CIRCUIT.iter().step_by(8).chain(CIRCUIT.first()).map(|metre| [metre.position.x, 0.0, metre.position.z]).collect()
}

/// A car whose driver is a little better or worse at every few corners.
pub struct Car {
    random: fastrand::Rng,
    frame: i64,
    /// Metres since the start line, which is negative on the way to it.
    along: f64,
    speed: f32,
    /// The share of the limit that the driver dares, and where that is drifting.
    nerve: (f32, f32),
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
            nerve: (0.95, 0.95),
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
        let rpm = (kmh / KMH_IN_MPS / f64::from(GEARS[gear as usize - 1]) * 8500.0).max(1200.0);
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
        let (seconds, length) = (1.0 / RATE as f32, CIRCUIT.len() as f64);
        let lap_metres = self.along.rem_euclid(length);
        let (metre, next) =
            (&CIRCUIT[lap_metres as usize % CIRCUIT.len()], &CIRCUIT[(lap_metres as usize + 1) % CIRCUIT.len()]);
        let share = lap_metres.fract() as f32;
        if self.frame % (5 * RATE) == 0 {
            self.nerve.1 = 0.9 + 0.1 * self.random.f32();
        }
        self.nerve.0 += (self.nerve.1 - self.nerve.0) * seconds;

        let drag = 0.0011 * self.speed * self.speed;
        let thrust = TRACTION.min(290.0 / self.speed.max(1.0));
        let target = (metre.limit + (next.limit - metre.limit) * share) * self.nerve.0;
        self.acceleration +=
            (((target - self.speed) * 5.0).clamp(-BRAKING - drag, thrust - drag) - self.acceleration) * 0.3;
        let (throttle, brake) = (
            ((self.acceleration + drag) / thrust).clamp(0.0, 1.0),
            (-(self.acceleration + drag) / BRAKING).clamp(0.0, 1.0),
        );
        let hill = (lap_metres / length * std::f64::consts::TAU * 2.0) as f32;
        let position = metre.position + (next.position - metre.position) * share;
        let steering = (metre.curvature * 2.7 * 12.0).to_degrees();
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
            1.0 + GEARS[..5].iter().filter(|&&top| self.speed > top).count() as f32,
            self.speed * KMH_IN_MPS as f32,
            (steering / 180.0 * 10_000.0).round(),
            (throttle * 10_000.0).round(),
            (brake * 10_000.0).round(),
            4.0,
        ]
        .map(f64::from);

        let reading = Reading {
            place: Place::plane(position.x.into(), position.z.into()),
            speed: Some(self.speed),
            ..Reading::new(Instant::from_millis(self.frame * 1000 / RATE), &self.values)
        };
        self.speed = (self.speed + self.acceleration * seconds).max(0.0);
        (self.along, self.frame) = (self.along + f64::from(self.speed * seconds), self.frame + 1);
        reading
    }
}
