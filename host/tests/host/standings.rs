//! Who is quickest, and what the lap table shows of it.

use lapgate::analysis::{SessionLaps, Standings, Winners};
use lapgate::core::Duration;
use lapgate::demo;
use serde_json::Value;

use crate::support::*;

/// Blue drives on 1 June and Red on 2 June, and the demo is on a track of its own.
fn two_days() -> Work {
    let work = Work::new().with_nmea();
    let row = |f: &Fix| format!("{:.2},{:.8},{:.8},{:.2}", NOON + 86_400.0 + f.time, f.lat, f.lon, f.kmh);
    work.write("red.csv", table("time,lat,lon,speed (km/h)\n", &drive(1, 4.2), row));
    work.run("record log.nmea --track track.toml --driver Blue");
    work.run("record red.csv --track track.toml --driver Red");
    work.write("sim.csv", plain_csv(0, 1.2));
    work.write("sim.toml", toml::to_string(&lapgate::Track { name: "Screen".into(), ..demo::track() }).unwrap());
    work.run("record sim.csv --track sim.toml");
    work
}

#[test]
fn the_winners_are_the_least_times_among_those_that_count() {
    let standings = Standings::of(two_days().laps("Telemetry"));
    assert_eq!(standings.tracks().len(), 2);
    let track = &standings.tracks()[0];
    let driven: Vec<_> = track.laps().filter(|lap| !lap.result.is_ideal()).collect();
    let winners = Winners::among(track.laps());

    let valid = driven.iter().filter(|lap| lap.result.is_valid());
    assert_eq!(winners.lap.map(|lap| lap.result.time), valid.map(|lap| lap.result.time).min());
    let least = |sector| driven.iter().filter_map(|lap| lap.result.sector(sector)).min().unwrap();
    assert_eq!(winners.ideal(), Some(least(0) + least(1) + least(2)));
}

#[test]
fn a_session_has_the_median_and_the_spread_of_its_valid_laps() {
    let work = Work::new();
    work.run("demo");
    let mut laps = work.laps("Telemetry");
    let valid = laps.iter_mut().filter(|lap| lap.result.is_valid());
    for (lap, seconds) in valid.zip([90, 50, 52, 51, 54]) {
        lap.result.time = Duration::from_millis(1000 * seconds);
    }
    let sessions = SessionLaps::among(&laps);
    assert_eq!(sessions.len(), 1);
    assert_eq!(sessions[0].median().map(Duration::secs_f64), Some(52.0));
    assert_eq!(sessions[0].spread().map(Duration::secs_f64), Some(3.0));
}

#[test]
fn the_table_heads_each_session_and_says_whose_each_ideal_lap_is() {
    let table = two_days().run("laps --track ring").out;
    assert!(table.contains("2026-06-01 12:00 UTC, Blue: median"), "{table}");
    assert!(table.contains("2026-06-02 12:00 UTC, Red: median"), "{table}");
    let ideals: Vec<_> = table.lines().filter(|line| line.starts_with("ideal")).collect();
    assert!(ideals.len() >= 2 && ideals.iter().all(|line| line.contains(" of ")), "{table}");
    assert!(!table.contains("Screen"), "{table}");
}

#[test]
fn laps_are_filtered_by_driver_track_and_date() {
    let work = two_days();
    let valid = |filter: &str| {
        let laps: Vec<Value> = serde_json::from_str(&work.run(&format!("laps --json {filter}")).out).unwrap();
        laps.iter().filter(|lap| lap["valid"] == true && lap["ideal"] == false).count()
    };
    assert_eq!(valid("--driver blue"), 3);
    assert_eq!(valid("--track screen"), 1);
    assert_eq!(valid("--date 2026-06-02"), 4);
    assert_eq!(valid("--date 2026-05..2026-06-01"), 3);
    assert_eq!(valid("--date 2026-06 --driver Red"), 4);
    assert_eq!(work.attempt("laps --date yesterday").code, Some(2));
}
