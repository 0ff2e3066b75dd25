//! Beacons and games' clocks, alone and beside gates.

use lapgate_core::Signal::*;
use lapgate_core::{Duration, Gate, Kind, Track};

use crate::drive::*;

/// A stage as a game gives it: the clock starts and stops it, and gates only split it.
fn game_stage() -> Drive {
    let gates = [Gate::SIGNALLED, gate(300.0), gate(500.0), gate(700.0), Gate::SIGNALLED];
    drive(Track::new(Kind::Stage, gates).unwrap()).with(|car| car.along = 0.0).signal(Start)
}

#[test]
fn a_logger_without_a_track_still_logs() {
    let car = drive(Track::default()).laps(1);
    assert_eq!(car.sink.rows.len(), 429);
    assert_eq!(car.result(), ["outlap"]);
}

#[test]
fn a_beacon_alone_times_laps_and_its_repeats_are_one_pass() {
    let lap = |car: Drive, from: f64| car.to(from + 299.0).signal(Split).to(from + 999.0).signal(Start).signal(Start);
    let car = drive(Track::default()).to(-1.0).signal(Start).to(4.0).signal(Start);
    let laps = lap(lap(car, 0.0), 1000.0).to(2020.0).result();
    assert_eq!(laps, ["outlap", "40.000 [12.000 28.000]", "40.000 [12.000 28.000]", "unfinished [- -]"]);
}

#[test]
fn a_late_signal_counts_from_its_own_time() {
    let car = drive(Track::default()).to(-1.0).signal(Start).to(1024.0).late_signal(Finish, 0.75);
    assert_eq!(car.result()[1], "40.250 [40.250]");
}

#[test]
fn a_beacon_starts_what_gates_split() {
    let track = Track::new(Kind::Circuit, [Gate::SIGNALLED, gate(300.0), gate(700.0)]).unwrap();
    let laps = drive(track).to(-1.0).signal(Start).to(999.0).signal(Start).result();
    assert_eq!(laps[1], "40.000 [12.040 16.000 11.960]");
}

#[test]
fn a_beacon_beside_a_gate_makes_no_second_lap() {
    let laps = drive(circuit()).to(999.0).signal(Start).to(2004.0).signal(Start).laps(2).result();
    assert_eq!(laps, ["outlap", "39.960 [12.000 16.000 11.960]", "40.040 [12.040 16.000 12.000]", JUST_BEGUN]);
}

#[test]
fn a_pause_is_neither_time_nor_a_hole() {
    let car = drive(circuit()).to(299.0).signal(Pause).park(60.0, 0.0).signal(Resume).laps(1);
    assert!(car.sink.rows.len() < 430);
    assert_eq!(car.result(), ["outlap", CLEAN, JUST_BEGUN]);
}

#[test]
fn a_penalty_adds_time_and_excuses_the_way_back() {
    let car = game_stage().to(450.0).signal(Penalty(Duration::from_secs(5))).with(|car| car.along = 275.0);
    let car = car.to(800.0).signal(Finish).stop();
    assert_eq!(car.sink.laps[0].penalties, 1);
    assert_eq!(car.result(), ["44.000 [12.000 20.000 8.000 4.000]"]);
}

#[test]
fn a_games_time_stands_though_a_gate_fell_in_a_hole() {
    let laps = game_stage().to(100.0).unseen_to(200.0).to(450.0).unseen_to(550.0).to(800.0).signal(Finish).result();
    assert_eq!(laps, ["32.000 [12.000 - - 4.000]"]);
}

#[test]
fn a_restart_leaves_an_unfinished_run() {
    let laps = game_stage().to(400.0).signal(Restart).to(450.0).result();
    assert_eq!(laps, ["unfinished [12.000 - - -]", "outlap"]);
}

#[test]
fn an_invalidated_lap_keeps_its_other_sectors() {
    let laps = drive(circuit()).to(400.0).signal(Invalidate).laps(1).result();
    assert_eq!(laps[1], "40.000 [12.000 - 12.000] Signalled");
}

#[test]
fn a_void_lap_keeps_no_sector_that_lay_before_the_signal() {
    let laps = drive(circuit()).to(800.0).signal(Void).laps(2).result();
    assert_eq!(laps[1..3], ["40.000 [- - -] Signalled", CLEAN]);
}

#[test]
fn a_split_that_nobody_saw_costs_two_sectors() {
    let car = drive(Track::signalled(Kind::Stage)).to(-1.0).signal(Start).to(299.0).signal(Split);
    let laps = car.to(499.0).signal(MissedSplit).to(699.0).signal(Split).to(799.0).signal(Finish).result();
    assert_eq!(laps[1], "32.000 [12.000 - - 4.000]");
}

#[test]
fn more_splits_than_the_timer_holds_join_the_last_sector() {
    let start = drive(Track::signalled(Kind::Stage)).to(-1.0).signal(Start);
    let car = (1..=10).fold(start, |car, split| car.to(f64::from(split) * 50.0 - 1.0).signal(Split));
    assert_eq!(car.signal(Finish).result()[1], "20.000 [2.000 2.000 2.000 2.000 2.000 2.000 2.000 6.000]");
}
