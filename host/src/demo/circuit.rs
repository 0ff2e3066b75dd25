//! The built-in circuit, metre by metre.

use std::sync::LazyLock;

use lapgate_core::Vector;

use super::{BRAKING, GEARS, GRIP};
use crate::model::place::heading_of;
use crate::model::{Gate, Place, Track};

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
/// The spline is measured in this many steps from one corner to the next.
const STEPS: usize = 2000;
/// The curvature is taken from these metres before a place to as many after it.
const REACH: usize = 4;
/// The points of the drawn line lie these metres apart.
const LINE_SPACING: usize = 8;

/// One metre of the circuit.
pub struct Metre {
    pub position: Vector,
    pub direction: Vector,
    /// Positive to the right.
    pub curvature: f32,
    /// The most that the corners ahead allow.
    pub limit: f32,
}

pub static CIRCUIT: LazyLock<Vec<Metre>> = LazyLock::new(|| {
    let points = evenly_spaced();
    let count = points.len();
    let direction = |index: usize| {
        let step = points[(index + 1) % count] - points[index % count];
        step * (1.0 / step.length())
    };
    let metre = |index: usize| {
        let curvature = direction(index + count - REACH).cross(direction(index + REACH)) / (2 * REACH) as f32;
        let limit = (GRIP / curvature.abs()).sqrt().min(GEARS[GEARS.len() - 1]);
        Metre { position: points[index], direction: direction(index), curvature, limit }
    };
    let mut circuit: Vec<_> = (0..count).map(metre).collect();
    // Twice round, since the braking for the first corner begins on the lap before.
    for index in (0..2 * count).rev() {
        let braked = (circuit[(index + 1) % count].limit.powi(2) + 2.0 * BRAKING).sqrt();
        let limit = &mut circuit[index % count].limit;
        *limit = limit.min(braked);
    }
    circuit
});

/// A closed cubic B-spline.
fn spline(step: usize) -> Vector {
    let corner = step / STEPS;
    let t = (step % STEPS) as f32 / STEPS as f32;
    let weights = [(1.0 - t).powi(3), (3.0 * t - 6.0) * t * t + 4.0, ((3.0 - 3.0 * t) * t + 3.0) * t + 1.0, t.powi(3)];
    let mut point = Vector::ZERO;
    for (index, weight) in weights.into_iter().enumerate() {
        let (x, z) = CORNERS[(corner + CORNERS.len() + index - 1) % CORNERS.len()];
        point = point + Vector::new(x, z) * (weight / 6.0);
    }
    point
}

fn evenly_spaced() -> Vec<Vector> {
    let stride = |step: usize| (spline(step), spline(step + 1) - spline(step));
    let strides: Vec<_> = (0..STEPS * CORNERS.len()).map(stride).collect();
    let total: f64 = strides.iter().map(|(_, stride)| f64::from(stride.length())).sum();
    // The metre is stretched a little, so that the last one is as long as the others.
    let spacing = total / total.round();
    let mut points = Vec::new();
    let mut length = 0.0;
    for (from, stride) in strides {
        let to_next = points.len() as f64 * spacing - length;
        if to_next < f64::from(stride.length()) {
            points.push(from + stride * (to_next as f32 / stride.length()));
        }
        length += f64::from(stride.length());
    }
    points.truncate(total.round() as usize);
    points
}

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

/// The circuit as X, Y and Z, from the start line round to it again.
pub fn line() -> Vec<[f32; 3]> {
    CIRCUIT
        .iter()
        .step_by(LINE_SPACING)
        .chain(CIRCUIT.first())
        .map(|metre| [metre.position.x, 0.0, metre.position.z])
        .collect()
}
