//! How rate and noise limit timing: a seeded table, kept as a snapshot.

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

/// The root mean square and the worst error of 300 sectors, in milliseconds.
fn sector_errors(rate: f64, noise: f64, doppler: bool) -> (f64, f64) {
    let mut car = drive(circuit()).with(|car| car.doppler = doppler);
    for step in 0..(101.0 * PERIOD * rate) as u32 {
        let speed;
        car.time = f64::from(step) / rate;
        (car.along, speed) = motion(car.time);
        let mut sample: Sample = car.sample(speed);
        let error = Vector::new(gaussian(&mut car.random, noise) as f32, gaussian(&mut car.random, noise) as f32);
        sample.fix.as_mut().unwrap().position = place(car.along, 0.0) + error;
        car.record(&sample);
    }
    let lines = [0.0, 300.0, 700.0, LAP].map(true_crossing);
    let laps: Vec<_> = car.sink.laps.iter().filter(|lap| lap.is_valid()).collect();
    assert_eq!(laps.len(), 100);
    let error = |(lap, sector): (&lapgate_core::Summary<8>, usize)| {
        1000.0 * (lap.splits.time(sector).unwrap().secs_f64() - (lines[sector + 1] - lines[sector])).abs()
    };
    let errors: Vec<_> = laps.iter().flat_map(|&lap| (0..3).map(move |sector| (lap, sector))).map(error).collect();
    ((errors.iter().map(|error| error * error).sum::<f64>() / 300.0).sqrt(), errors.into_iter().fold(0.0, f64::max))
}

#[test]
fn error_by_rate_and_noise_is_as_in_the_snapshot() {
    let mut table =
        String::from("Sector error in ms, as rms / worst\n\nrate   noise   positions only   with velocity\n");
    for rate in [1.0, 5.0, 10.0, 25.0] {
        for noise in [0.0, 0.1, 0.5] {
            write!(table, "{rate:2} Hz  {noise:.1} m").unwrap();
            for doppler in [false, true] {
                let (rms, worst) = sector_errors(rate, noise, doppler);
                write!(table, "   {rms:5.1} / {worst:5.1}").unwrap();
            }
            table.push('\n');
        }
    }
    assert!(table == include_str!("timing_error.txt"), "the table is now:\n{table}");
}
