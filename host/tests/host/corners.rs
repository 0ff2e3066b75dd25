//! Corners that keep their names, and what a session has to gain.

use std::f64::consts::TAU;
use std::fs;
use std::path::PathBuf;

use lapgate::Track;
use lapgate::core::Vector;
use serde_json::Value;

use crate::analysis::{argument, gaps};
use crate::circuits::{Circuit, Log};
use crate::support::*;

const SPEED: f64 = 25.0;

fn circuit() -> Circuit {
    Circuit::new(2, 1.0, 47.0)
}

/// Records six laps at a speed that depends on how far the car has come.
fn recorded(speed: impl Fn(f64) -> f64, error: impl Fn(f64) -> Vector) -> Work {
    const PARTS: usize = 10;
    let circuit = circuit();
    let mut log = Log::new();
    let mut laps = 0.0;
    for part in 0..7 * PARTS {
        let speed = speed((part as f64 + 0.5) / PARTS as f64);
        let step = 0.1 * speed / circuit.length();
        let steps = (((part + 1) as f64 / PARTS as f64 - laps) / step).round();
        log.drive_with(&circuit, laps..laps + (steps - 0.5) * step, speed, |laps| Some(error(laps)));
        laps += steps * step;
    }
    let work = Work::new();
    work.write("log", log.text).run("record log");
    work
}

fn steady() -> Work {
    recorded(|_| SPEED, |_| Vector::ZERO)
}

fn track_file(work: &Work, folder: &str) -> PathBuf {
    let files = fs::read_dir(work.path(folder)).unwrap().map(|entry| entry.unwrap().path());
    files.into_iter().find(|file| file.extension().is_some_and(|end| end == "toml")).unwrap()
}

fn names(work: &Work, laps: &str) -> Vec<String> {
    let data: Value = serde_json::from_str(&work.run(&format!("compare {laps} --json")).out).unwrap();
    data["corners"].as_array().unwrap().iter().map(|corner| corner["name"].as_str().unwrap().into()).collect()
}

fn cells(table: &str, word: &str) -> Vec<String> {
    table.lines().find(|line| line.trim().starts_with(word)).unwrap().split_whitespace().map(Into::into).collect()
}

#[test]
fn a_corner_keeps_the_name_in_the_track_file_on_any_gates() {
    let work = steady();
    let file = track_file(&work, "Telemetry");
    let mut track = Track::load(&file).unwrap();
    assert!(track.corners.len() > 2);
    track.corners[1].name = "Église </b>".into();
    track.corners.remove(0);
    fs::write(&file, toml::to_string(&track).unwrap()).unwrap();
    let mut expected: Vec<_> = track.corners.iter().map(|corner| corner.name.clone()).collect();
    assert_eq!(names(&work, "Telemetry"), expected);

    work.write("named.toml", toml::to_string(&track).unwrap()).run("record log --track named.toml -o given");
    assert_eq!(names(&work, "given"), expected);

    track.gates.rotate_left(2);
    track.corners.clear();
    work.write("moved.toml", toml::to_string(&track).unwrap()).run("retime Telemetry --track moved.toml");
    let mut moved = names(&work, "Telemetry");
    assert_ne!(moved, expected);
    moved.sort();
    expected.sort();
    assert_eq!(moved, expected);
}

#[test]
fn a_track_file_without_corners_gets_them_by_timing_again_and_keeps_its_comments() {
    let work = steady();
    let file = track_file(&work, "Telemetry");
    let track = Track::load(&file).unwrap();
    let bare = format!("# By the pits\n{}", toml::to_string(&Track { corners: Vec::new(), ..track.clone() }).unwrap());
    fs::write(&file, &bare).unwrap();
    let laps: Vec<_> = work.laps("Telemetry").iter().filter(|lap| lap.result.is_valid()).map(argument).collect();
    assert_eq!(names(&work, &laps[..2].join(" ")), names(&work, &laps[2..4].join(" ")));

    work.write("bare.toml", &bare).run("retime Telemetry --track bare.toml");
    assert!(fs::read_to_string(&file).unwrap().starts_with(&bare));
    assert_eq!(Track::load(&file).unwrap().corners.len(), track.corners.len());
}

#[test]
fn a_drift_is_not_offered_as_time_to_gain() {
    let drift = |laps: f64| Vector::new(3.0 * (0.4 * TAU * laps).sin() as f32, 3.0 * (0.3 * TAU * laps).cos() as f32);
    let work = recorded(|_| SPEED, drift);
    let best = work.times("Telemetry").into_iter().fold(f64::INFINITY, f64::min);
    let measured = best - work.ideal("Telemetry").metadata.lap_time;
    let told: f64 = cells(&work.run("laps Telemetry").out, "ideal")[2].parse().unwrap();
    assert!(measured > 0.15 && told.abs() < measured / 3.0, "{told} of {measured}");

    let data: Value = serde_json::from_str(&work.run("compare Telemetry --json").out).unwrap();
    assert_near(&gaps(&data)[gaps(&data).len() - 1..], &[-told], 0.0015);
    assert!(gaps(&data).iter().all(|gap| gap.abs() < measured / 3.0));
}

#[test]
fn the_rolling_lap_is_the_quickest_time_round_from_a_sector_line() {
    let first = &steady().laps("Telemetry")[0];
    let start = first.result.distance / circuit().length();
    let work =
        recorded(|laps| if (2.2..3.8).contains(&(laps - start)) { 1.1 * SPEED } else { SPEED }, |_| Vector::ZERO);
    let table = work.run("laps Telemetry").out;
    let rolling = cells(&table, "roll");
    assert_near(&[rolling[1][2..].parse().unwrap()], &[circuit().length() / 1.1 / SPEED], 0.02);
    assert!(table.contains("of lap 3, as measured"), "{table}");
    assert!(!steady().run("laps Telemetry").out.contains("roll"));
}

#[test]
fn a_session_shows_the_corner_that_is_often_slow() {
    let is_slow = |laps: f64| (laps as u32).is_multiple_of(2) && (0.4..0.5).contains(&laps.fract());
    let work = recorded(|laps| if is_slow(laps) { 0.9 * SPEED } else { SPEED }, |_| Vector::ZERO);
    let session = work.laps("Telemetry")[0].metadata.session;
    let data: Value = serde_json::from_str(&work.run(&format!("compare session:{session} --json")).out).unwrap();
    let corners = data["session"]["corners"].as_array().unwrap();
    let total = |key: &str| corners.iter().map(|corner| corner[key].as_f64().unwrap()).sum::<f64>();
    let slow_lap = 0.1 * circuit().length() / SPEED * (1.0 / 0.9 - 1.0);
    assert_near(&[total("loss"), total("spread")], &[0.6 * slow_lap, 0.5 * slow_lap], 0.15 * slow_lap);

    let text = work.run("compare Telemetry -o page.html").out;
    assert!(text.contains("on average") && text.contains("least consistent"), "{text}");
    assert!(steady().run("compare Telemetry -o page.html").out.contains("No corner costs or varies"));
}

#[test]
fn a_mistake_in_the_corners_is_named() {
    let work = steady();
    let file = track_file(&work, "Telemetry");
    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, format!("{text}[[corners]]\nname = 'Far'\nlat = 47.1\nlon = 14\n")).unwrap();
    assert!(work.run("compare Telemetry --json").err.contains("the corner Far is left out"));

    fs::write(&file, format!("{text}nmae = 'Hairpin'\n")).unwrap();
    work.fails("compare Telemetry --json", 1, "nmae");
    assert!(work.run("record log").err.contains("nmae"));
    work.fails("compare best:Nobody --json", 1, "no valid lap is found for best:Nobody");
}
