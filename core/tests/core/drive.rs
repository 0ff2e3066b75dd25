//! A scripted car on a round track: 1,000 m at 25 m/s, with gates at 0, 300 and 700 m.

use std::convert::Infallible;
use std::f64::consts::TAU;

use lapgate_core::lap::{Fault, Outcome};
use lapgate_core::recorder::Stored;
use lapgate_core::timer::Split;
use lapgate_core::{
    Duration, Fix, Gate, Instant, Kind, LapSink, Recorder, Sample, Sampler, Signal, Summary, Track, Vector, csv,
};

pub const LAP: f64 = 1000.0;
pub const SPEED: f64 = 25.0;
const RADIUS: f64 = LAP / TAU;

/// The place `along` metres past the start line and `aside` metres outside the racing line.
pub fn place(along: f64, aside: f64) -> Vector {
    let (sin, cos) = (along / RADIUS).sin_cos();
    Vector::new((RADIUS - (RADIUS + aside) * cos) as f32, ((RADIUS + aside) * sin) as f32)
}

pub fn heading(along: f64) -> f32 {
    (along / RADIUS).to_degrees().rem_euclid(360.0) as f32
}

pub fn gate(along: f64) -> Gate {
    Gate::new(place(along, 0.0), heading(along), 30.0)
}

pub fn track(kind: Kind, gates: &[f64]) -> Track<8> {
    Track::new(kind, gates.iter().map(|&along| gate(along))).unwrap()
}

pub fn circuit() -> Track<8> {
    track(Kind::Circuit, &[0.0, 300.0, 700.0])
}

pub fn one_gate() -> Track<8> {
    track(Kind::Circuit, &[0.0])
}

pub fn stage() -> Track<8> {
    track(Kind::Stage, &[0.0, 300.0, 700.0])
}

pub fn instant(seconds: f64) -> Instant {
    Instant::default() + Duration::from_secs_f64(seconds)
}

/// Keeps all that it is given.
#[derive(Default)]
pub struct Memory {
    pub rows: Vec<Vec<f64>>,
    pub laps: Vec<Summary<8>>,
    pub splits: Vec<Split>,
}

impl LapSink<8> for Memory {
    type Error = Infallible;

    fn row(&mut self, row: &[u8]) -> Result<Stored, Infallible> {
        self.rows.push(str::from_utf8(row).unwrap().trim_end().split(',').map(|cell| cell.parse().unwrap()).collect());
        Ok(Stored::Whole)
    }

    fn split(&mut self, split: &Split) {
        self.splits.push(*split);
    }

    fn end(&mut self, lap: &Summary<8>) -> Result<(), Infallible> {
        self.laps.push(*lap);
        Ok(())
    }
}

pub struct Drive<S = Memory> {
    pub recorder: Recorder<8>,
    pub sink: S,
    pub time: f64,
    pub along: f64,
    pub aside: f64,
    pub speed: f64,
    pub rate: f64,
    /// Whether fixes come with speed and velocity.
    pub doppler: bool,
    pub random: fastrand::Rng,
}

/// A car 51 m before the start line.
pub fn drive(track: Track<8>) -> Drive {
    drive_into(track, Memory::default())
}

pub fn drive_into<S>(track: Track<8>, sink: S) -> Drive<S> {
    let recorder = Recorder::new(track, Sampler::EVERY_SAMPLE);
    let random = fastrand::Rng::with_seed(7);
    Drive { recorder, sink, time: 100.0, along: -51.0, aside: 0.0, speed: SPEED, rate: 10.0, doppler: true, random }
}

pub fn gaussian(random: &mut fastrand::Rng, deviation: f64) -> f64 {
    deviation * (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos()
}

impl<S: LapSink<8, Error: std::fmt::Debug>> Drive<S> {
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn record(&mut self, sample: &Sample) {
        let row = &mut [0; csv::row_capacity(1)];
        self.recorder.record(sample, [self.along as f32], row, &mut self.sink).unwrap();
    }

    pub fn sample(&self, speed: f64) -> Sample {
        let velocity = self.doppler.then(|| Vector::towards(heading(self.along)) * speed as f32);
        let fix = Fix { time: instant(self.time), position: place(self.along, self.aside), velocity };
        Sample { speed: self.doppler.then_some(speed.abs() as f32), ..Sample::at(fix.time).with_fix(fix) }
    }

    /// One sample, and then the car and the clock move on.
    pub fn step(&mut self, speed: f64) {
        self.record(&self.sample(speed));
        self.time += 1.0 / self.rate;
        self.along += speed / self.rate;
    }

    /// Drives, forwards or backwards, until the car is at this many metres.
    pub fn to(mut self, along: f64) -> Self {
        let speed = self.speed.copysign(along - self.along);
        while (along - self.along) * speed > 1e-6 {
            self.step(speed);
        }
        self
    }

    /// Drives to 20 m past the start line after this many laps.
    pub fn laps(self, laps: u32) -> Self {
        self.to(f64::from(laps) * LAP + 20.0)
    }

    /// Drives 20 m wide of the line, and so outside any gate.
    pub fn wide_to(self, along: f64) -> Self {
        self.with(|car| car.aside = 20.0).to(along).with(|car| car.aside = 0.0)
    }

    /// Drives on with no fixes.
    pub fn unseen_to(mut self, along: f64) -> Self {
        self.time += (along - self.along) / self.speed;
        self.along = along;
        self
    }

    pub fn park(mut self, seconds: f64, jitter: f64) -> Self {
        let along = self.along;
        let aside = self.aside;
        for _ in 0..(seconds * self.rate) as u32 {
            self.along = along + gaussian(&mut self.random, jitter);
            self.aside = aside + gaussian(&mut self.random, jitter);
            self.step(0.0);
        }
        self.along = along;
        self.aside = aside;
        self
    }

    /// One fix somewhere else, in place of the true one.
    pub fn false_fix(mut self, position: Vector) -> Self {
        let mut sample = self.sample(self.speed);
        sample.fix = sample.fix.map(|fix| Fix { position, ..fix });
        self.record(&sample);
        let along = self.along;
        let step = self.speed / self.rate;
        self.unseen_to(along + step)
    }

    pub fn signal(self, signal: Signal) -> Self {
        self.late_signal(signal, 0.0)
    }

    pub fn late_signal(mut self, signal: Signal, seconds_ago: f64) -> Self {
        self.recorder.signal(instant(self.time - seconds_ago), signal, &mut self.sink).unwrap();
        self
    }

    pub fn stop(mut self) -> Self {
        self.recorder.stop(&mut self.sink).unwrap();
        self
    }
}

impl Drive {
    /// Stops, and tells each lap as `time [sectors] verdict`. Outlaps that follow each other are one.
    pub fn result(self) -> Vec<String> {
        let mut laps: Vec<_> = self.stop().sink.laps.iter().map(describe).collect();
        laps.dedup_by(|a, b| a == "outlap" && b == "outlap");
        laps
    }
}

fn describe(lap: &Summary<8>) -> String {
    let seconds = |time: Duration| format!("{:.3}", time.secs_f64());
    let sector = |sector| lap.splits.time(sector).map_or("-".into(), seconds);
    let sectors = (0..lap.sectors.into()).map(sector).collect::<Vec<_>>().join(" ");
    if lap.is_valid() && !sectors.contains('-') {
        assert_eq!((0..8).filter_map(|sector| lap.splits.time(sector)).sum::<Duration>(), lap.time);
    }
    match (lap.outcome, lap.fault) {
        (Outcome::Outlap, _) => "outlap".into(),
        (Outcome::Unfinished, _) => format!("unfinished [{sectors}]"),
        (Outcome::Finished, None) => format!("{} [{sectors}]", seconds(lap.time)),
        (Outcome::Finished, Some::<Fault>(fault)) => format!("{} [{sectors}] {fault:?}", seconds(lap.time)),
    }
}

pub const CLEAN: &str = "40.000 [12.000 16.000 12.000]";
pub const JUST_BEGUN: &str = "unfinished [- - -]";
