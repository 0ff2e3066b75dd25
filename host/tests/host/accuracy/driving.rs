//! Circuits of straights and corners, and drives on them in which no two laps share a line or a pace.

use std::f64::consts::TAU;

use fastrand::Rng;
use lapgate::core::Vector;

/// A polygon's points are rounded over these metres, which gives hairpins as well as kinks.
const ROUNDING: usize = 22;
/// The line strays from the road's middle by these metres rms, and changes over the second number.
const LINE: f64 = 0.8;
const LINE_METRES: usize = 30;
/// The driver's use of the car varies by this share rms, and changes over the second number.
const FORM: f64 = 0.05;
const FORM_METRES: usize = 50;
/// In m/s², and the last in m/s.
const GRIP: f64 = 12.0;
const BRAKES: f64 = 9.0;
const ENGINE: f64 = 6.0;
const TOP_SPEED: f64 = 55.0;
/// A drive begins so many marks before the start line, and ends as many after it.
const RUN_UP: usize = 250;

/// Marks along the middle, about a metre apart. The first is halfway down a straight that runs north.
pub struct Road(Vec<Vector>);

/// What the car truly did, at each mark that it passed.
pub struct Drive {
    pub times: Vec<f64>,
    positions: Vec<Vector>,
    speeds: Vec<f64>,
    marks_in_a_lap: usize,
}

impl Road {
    pub fn new(random: &mut Rng) -> Self {
        let count = random.usize(7..=11);
        let size = 200.0 + 200.0 * random.f64();
        let mut points = vec![Vector::ZERO, Vector::new(0.0, 0.6 * size as f32)];
        for point in 1..count - 1 {
            let angle = TAU * (point as f64 + 0.3 + 0.4 * random.f64()) / count as f64;
            let reach = size * (0.45 + 0.75 * random.f64());
            points.push(Vector::new((size - reach * angle.cos()) as f32, (1.3 * reach * angle.sin()) as f32));
        }
        points.extend([Vector::new(0.0, -0.6 * size as f32), Vector::ZERO]);
        let polygon = evenly(&points);
        let parts = [|at: &Vector| at.x, |at: &Vector| at.z];
        let [x, z] = parts.map(|part| blurred(&polygon.iter().map(|at| part(at).into()).collect::<Vec<_>>(), ROUNDING));
        let mut rounded: Vec<_> = x.iter().zip(z).map(|(&x, z)| Vector::new(x as f32, z as f32)).collect();
        rounded.push(rounded[0]);
        Self(evenly(&rounded))
    }

    pub fn drive(&self, laps: usize, random: &mut Rng) -> Drive {
        let marks = self.0.len();
        let count = laps * marks + 2 * RUN_UP;
        let middle = |index: usize| self.0[(index + marks - RUN_UP) % marks];
        let place = |(index, aside): (usize, f64)| {
            let way = middle(index + 1) - middle(index + marks - 1);
            middle(index) + Vector::new(way.z, -way.x) * ((LINE * aside) as f32 / way.length())
        };
        let positions: Vec<_> = wander(count, LINE_METRES, random).into_iter().enumerate().map(place).collect();
        let steps: Vec<f64> = positions.array_windows().map(|[from, to]| (*to - *from).length().into()).collect();
        let [grip, brakes, engine] = [GRIP, BRAKES, ENGINE].map(|most| -> Vec<_> {
            wander(count, FORM_METRES, random).into_iter().map(|form| most * (1.0 + FORM * form)).collect()
        });

        let cornering = |index: usize| (grip[index] / curvature(&positions, index)).sqrt().min(TOP_SPEED);
        let mut speeds: Vec<_> = (0..count).map(cornering).collect();
        let after = |speed: f64, push: f64, metres: f64| (speed * speed + 2.0 * push * metres).sqrt();
        for (index, &step) in steps.iter().enumerate() {
            let push = engine[index] * (1.0 - speeds[index] / TOP_SPEED);
            speeds[index + 1] = speeds[index + 1].min(after(speeds[index], push, step));
        }
        for (index, &step) in steps.iter().enumerate().rev() {
            speeds[index] = speeds[index].min(after(speeds[index + 1], brakes[index], step));
        }
        let mut times = vec![0.0];
        for (index, step) in steps.iter().enumerate() {
            times.push(times[index] + 2.0 * step / (speeds[index] + speeds[index + 1]));
        }
        Drive { times, positions, speeds, marks_in_a_lap: marks }
    }
}

impl Drive {
    pub fn position_at(&self, time: f64) -> Vector {
        position_at(&self.times, &self.positions, time)
    }

    pub fn speed_at(&self, time: f64) -> f64 {
        read(&self.times, &self.speeds, time)
    }

    /// The clock at each mark of a lap, with its run-up and as much beyond its end. Laps count from 0.
    pub fn times_from(&self, lap: usize) -> &[f64] {
        &self.times[lap * self.marks_in_a_lap..][..self.marks_in_a_lap + 2 * RUN_UP]
    }

    pub fn start_of(&self, lap: usize) -> f64 {
        self.times_from(lap)[RUN_UP]
    }
}

/// Of mean 0 and deviation 1.
pub fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos()
}

/// The value at a key, on the straight line between its neighbours.
pub fn read(keys: &[f64], values: &[f64], key: f64) -> f64 {
    let (next, share) = locate(keys, key);
    values[next - 1] + share * (values[next] - values[next - 1])
}

pub fn position_at(keys: &[f64], positions: &[Vector], key: f64) -> Vector {
    let (next, share) = locate(keys, key);
    positions[next - 1] + (positions[next] - positions[next - 1]) * share as f32
}

fn locate(keys: &[f64], key: f64) -> (usize, f64) {
    let next = keys.partition_point(|&other| other < key).clamp(1, keys.len() - 1);
    (next, (key - keys[next - 1]) / (keys[next] - keys[next - 1]))
}

pub fn rms(values: &[f64]) -> f64 {
    (values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64).sqrt()
}

/// Points about a metre apart round a closed path.
fn evenly(path: &[Vector]) -> Vec<Vector> {
    let mut along = vec![0.0];
    for (index, [from, to]) in path.array_windows().enumerate() {
        along.push(along[index] + f64::from((*to - *from).length()));
    }
    let length = along[along.len() - 1];
    (0..length as usize).map(|mark| position_at(&along, path, mark as f64 * length / length.floor())).collect()
}

/// Three moving averages round a loop, which are close to a Gaussian one with a sigma of `reach`.
fn blurred(values: &[f64], reach: usize) -> Vec<f64> {
    let mut values = values.to_vec();
    for _ in 0..3 {
        let looped = [&values[values.len() - reach..], &values, &values[..reach]].concat();
        values = looped.windows(2 * reach + 1).map(|near| near.iter().sum::<f64>() / near.len() as f64).collect();
    }
    values
}

/// Smooth noise of 1 rms.
fn wander(count: usize, reach: usize, random: &mut Rng) -> Vec<f64> {
    let values = blurred(&(0..count).map(|_| normal(random)).collect::<Vec<_>>(), reach);
    let size = rms(&values);
    values.into_iter().map(|value| value / size).collect()
}

fn curvature(positions: &[Vector], index: usize) -> f64 {
    const REACH: usize = 4;
    let index = index.clamp(REACH, positions.len() - 1 - REACH);
    let before = positions[index] - positions[index - REACH];
    let after = positions[index + REACH] - positions[index];
    f64::from(2.0 * before.cross(after).atan2(before.dot(after)).abs() / (before.length() + after.length()))
}
