//! The comparison against the true gap, with receivers that err.

use std::f64::consts::TAU;

use lapgate::core::Vector;
use serde_json::Value;

use crate::analysis::{argument, gaps};
use crate::circuits::{Circuit, Log};
use crate::support::*;

const SPEED: f64 = 25.0;

pub fn compare(work: &Work, laps: &str) -> Value {
    serde_json::from_str(&work.run(&format!("compare {laps} --json")).out).unwrap()
}

pub fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

/// Records an outing on a day of its own, and gives its first valid lap.
fn outing(work: &Work, circuit: &Circuit, day: u32, speed: f64, error: impl Fn(f64) -> Vector) -> lapgate::Lap {
    let mut log = Log::new();
    log.clock += 86_400.0 * f64::from(day);
    log.drive_with(circuit, 0.0..3.0, speed, |laps| Some(error(laps)));
    work.write("log", log.text).run(&format!("record log --driver {day}"));
    work.laps("Telemetry")
        .into_iter()
        .find(|lap| lap.metadata.driver == day.to_string() && lap.result.is_valid())
        .unwrap()
}

#[test]
fn an_offset_and_a_drift_are_not_charged_to_the_driver() {
    for seed in 0..4 {
        let work = Work::new();
        let circuit = Circuit::new(seed, 1.0, 47.0);
        let first = outing(&work, &circuit, 0, SPEED, |_| Vector::ZERO);
        let drift = |laps: f64| Vector::new(4.0 + (TAU * laps).sin() as f32, -3.0);
        let slower = outing(&work, &circuit, 1, 0.98 * SPEED, drift);
        let data = compare(&work, &format!("{} best:1", first.id()));
        assert_eq!(data["laps"][1]["label"].as_str().unwrap().split(' ').next(), Some(&*slower.metadata.driver));

        // Projecting alone would be up to 5 m off, which is 200 ms.
        let truth = numbers(&data["time"]).into_iter().map(|time| time * (1.0 / 0.98 - 1.0));
        let errors: Vec<_> = gaps(&data).iter().zip(truth).map(|(gap, truth)| (gap - truth).powi(2)).collect();
        let rms = (errors.iter().sum::<f64>() / errors.len() as f64).sqrt();
        assert!(rms < 0.04, "seed {seed}: {rms}");
    }
}

#[test]
fn the_same_driving_moved_aside_gets_no_advice() {
    let work = Work::new();
    let circuit = Circuit::new(2, 1.0, 47.0);
    let laps = [0.0, 5.0].map(|offset| outing(&work, &circuit, offset as u32, SPEED, |_| Vector::new(offset, 0.0)));
    let data = compare(&work, &format!("{} {}", argument(&laps[0]), argument(&laps[1])));
    assert!(gaps(&data).iter().all(|gap| gap.abs() < 0.005));
    assert_eq!(data["laps"][1]["losses"], Value::Array(Vec::new()));
    assert!(data["corners"].as_array().unwrap().len() > 1);
}

#[test]
fn a_simulators_gap_is_exact() {
    let work = Work::new();
    work.write("track.toml", plain_track()).write("log", plain_csv(0, 3.2)).run("record log --track track.toml");
    let laps = work.laps("Telemetry");
    let data = compare(&work, &format!("{} {}", argument(&laps[2]), argument(&laps[3])));
    let mut car = lapgate::demo::Car::new(0);
    let mut clock = Vec::new();
    let mut progress = Vec::new();
    while car.laps() < 3.1 {
        clock.push(car.step().time.micros() as f64 / 1e6);
        progress.push(car.laps());
    }
    let read = |keys: &[f64], values: &[f64], key: f64| {
        let next = keys.partition_point(|&other| other < key);
        values[next - 1] + (values[next] - values[next - 1]) * (key - keys[next - 1]) / (keys[next] - keys[next - 1])
    };
    let [first_start, other_start] = [1.0, 2.0].map(|laps| read(&progress, &clock, laps));
    let truth =
        |time: f64| read(&progress, &clock, read(&clock, &progress, first_start + time) + 1.0) - other_start - time;
    let errors: Vec<_> =
        numbers(&data["time"]).into_iter().zip(gaps(&data)).map(|(time, gap)| (truth(time) - gap).powi(2)).collect();
    let rms = (errors.iter().sum::<f64>() / errors.len() as f64).sqrt();
    assert!(rms < 0.005, "{rms}");
}

#[test]
fn an_unfinished_lap_compares_as_far_as_it_got_and_is_never_quicker() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml");
    let data = compare(&work, &format!("best {}", argument(&work.laps("Telemetry")[4])));
    let gaps = data["laps"][1]["gap"].as_array().unwrap();
    let share = gaps.iter().take_while(|gap| gap.is_number()).count() as f64 / gaps.len() as f64;
    let laps = work.laps("Telemetry");
    assert_near(&[share], &[laps[4].result.distance / laps[2].result.distance], 0.005);
    assert!(gaps.last().unwrap().is_null() && data["laps"][1]["time"].is_null());
    assert!(data["laps"][1]["verdict"].as_str().unwrap().contains("as far as they share the road"));
}
