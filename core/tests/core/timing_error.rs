//! How rate, noise and drift limit timing: a seeded table, kept as a snapshot.

use std::f64::consts::TAU;
use std::fmt::Write;

use lapgate_core::{Sample, Vector};

use crate::drive::*;

/// A lap takes this long on average, so that the crossings fall at every phase of the sampling.
const PERIOD: f64 = 40.0137;

/// Metres and metres a second of a car that brakes and accelerates at up to 0.8 g, five times a lap.
fn motion(time: f64) -> (f64, f64) {
    let mean = LAP / PERIOD;
    let pace = 5.0 * TAU / PERIOD;
    (mean * time + 10.0 / pace * (pace * time + 1.0).sin() - 60.0, mean + 10.0 * (pace * time + 1.0).cos())
}

fn true_crossing(along: f64) -> f64 {
    (0..60)
        .fold((0.0, 1e4), |(low, high), _| {
            let middle = (low + high) / 2.0;
            if motion(middle).0 < along { (middle, high) } else { (low, middle) }
        })
        .0
}

/// A position's error on each axis.
#[derive(Clone, Copy)]
enum Error {
    /// Of this many metres, and new for each fix.
    Noise(f64),
    /// Of this many metres, and forgetting its past over this many seconds.
    Drift(f64, f64),
}

impl Error {
    /// The error of the fix that comes `step` seconds after one with the error `last`.
    fn next(self, last: f64, step: f64, random: &mut fastrand::Rng) -> f64 {
        match self {
            Self::Noise(metres) => gaussian(random, metres),
            Self::Drift(metres, seconds) => {
                let kept = (-step / seconds).exp();
                kept * last + gaussian(random, metres * (1.0 - kept * kept).sqrt())
            }
        }
    }
}

/// The errors of each sector of 100 laps, in milliseconds.
fn sector_errors(rate: f64, error: Error, doppler: bool) -> Vec<[f64; 3]> {
    let mut car = drive(circuit()).with(|car| car.doppler = doppler);
    let mut offset = [0.0; 2];
    for step in 0..(101.0 * PERIOD * rate) as u32 {
        let (along, speed) = motion(f64::from(step) / rate);
        car.time = f64::from(step) / rate;
        car.along = along;
        let mut sample: Sample = car.sample(speed);
        offset = offset.map(|last| error.next(last, 1.0 / rate, &mut car.random));
        sample.fix.as_mut().unwrap().position = place(along, 0.0) + Vector::new(offset[0] as f32, offset[1] as f32);
        car.record(&sample);
    }
    let lines = [0.0, 300.0, 700.0, LAP].map(true_crossing);
    let laps: Vec<_> = car.sink.laps.iter().filter(|lap| lap.is_valid()).collect();
    assert_eq!(laps.len(), 100);
    let errors = |lap: &lapgate_core::Summary<8>| {
        [0, 1, 2]
            .map(|sector| 1000.0 * (lap.splits.time(sector).unwrap().secs_f64() - (lines[sector + 1] - lines[sector])))
    };
    laps.into_iter().map(errors).collect()
}

/// A cell of the table: the root mean square and the worst.
fn cell(errors: &[f64]) -> String {
    let rms = (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt();
    let worst = errors.iter().map(|error| error.abs()).fold(0.0, f64::max);
    format!("   {rms:5.1} / {worst:5.1}")
}

#[test]
fn error_by_rate_and_noise_is_as_in_the_snapshot() {
    let mut table =
        String::from("Sector error in ms, as rms / worst\n\nrate   noise   positions only   with velocity\n");
    for rate in [1.0, 5.0, 10.0, 25.0] {
        for noise in [0.0, 0.1, 0.5] {
            write!(table, "{rate:2} Hz  {noise:.1} m").unwrap();
            for doppler in [false, true] {
                table += &cell(sector_errors(rate, Error::Noise(noise), doppler).as_flattened());
            }
            table.push('\n');
        }
    }
    table += "\nreceiver   rate    drift             a sector           a lap\n";
    for (name, rate, metres, seconds) in [("good", 25.0, 0.9, 300.0), ("drifting", 10.0, 1.6, 60.0)] {
        let laps = sector_errors(rate, Error::Drift(metres, seconds), true);
        let lap_errors: Vec<f64> = laps.iter().map(|sectors| sectors.iter().sum()).collect();
        write!(table, "{name:8}  {rate:2} Hz  {metres:.1} m, {seconds:3} s").unwrap();
        writeln!(table, "{}{}", cell(laps.as_flattened()), cell(&lap_errors)).unwrap();
    }
    assert!(table == include_str!("timing_error.txt"), "the table is now:\n{table}");
}
