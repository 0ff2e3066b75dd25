//! The track that a log gets when it comes without one.

use lapgate::Track;

use crate::circuits::{Circuit, Log};
use crate::support::*;

fn gps_csv(fixes: &[Fix]) -> String {
    table("time,lat,lon,speed (km/h)\n", fixes, |f| format!("{:.2},{:.8},{:.8},{:.2}", f.time, f.lat, f.lon, f.kmh))
}

fn saved_tracks(work: &Work) -> usize {
    work.files("Telemetry").iter().filter(|(name, _)| name.ends_with(".toml")).count()
}

#[test]
fn the_found_circuit_is_saved_and_times_the_next_day_alike() {
    let work = Work::new();
    work.write("saturday", gps_csv(&drive(0, 3.3))).write("sunday", gps_csv(&drive(5, 2.9)));
    assert!(work.run("record saturday").err.contains("the circuit found in the path"));
    assert!(work.run("record sunday").err.contains("the saved track"));
    assert_eq!((saved_tracks(&work), lapgate::store::by_gates(work.laps("Telemetry")).len()), (1, 1));
    // The first lap is from a standing start.
    let starts_fast = |lap: &lapgate::Lap| lap.result.number == 1 || rows(lap)[0].values[4] > 150.0;
    assert!(work.laps("Telemetry").iter().filter(|lap| lap.result.is_valid()).all(starts_fast));
}

#[test]
fn a_speed_that_is_always_zero_loses_no_lap() {
    let work = Work::new();
    let fixes = drive(0, 3.3);
    let dead = table("time,lat,lon,speed\n", &fixes, |fix| format!("{:.2},{:.8},{:.8},0", fix.time, fix.lat, fix.lon));
    work.write("dead", dead).run("record dead -o zero");
    work.write("sound", gps_csv(&fixes)).run("record sound -o true");
    assert!(work.times("true").len() >= 2);
    assert_eq!(work.times("zero").len(), work.times("true").len());
}

#[test]
fn another_layout_through_the_same_gates_is_another_track() {
    let work = Work::new().with_nmea();
    let track = Track::load(work.path("track.toml")).unwrap();
    let longer = Track { name: "Long".into(), length: track.length.map(|length| length * 1.08), ..track.clone() };
    work.write("Telemetry/a.toml", toml::to_string(&longer).unwrap());
    assert!(work.run("record log.nmea").err.contains("the circuit found"));
    work.write("other/a.toml", toml::to_string(&longer).unwrap())
        .write("other/b.toml", toml::to_string(&track).unwrap());
    assert!(work.run("record log.nmea -o other").err.contains("b.toml"));
}

#[test]
fn the_start_line_keeps_clear_of_a_pit_lane_on_the_fastest_straight() {
    let (work, mut fixes) = (Work::new(), drive(0, 5.6));
    let in_pits =
        |fix: &&mut Fix| fix.x < 3.0 && (-100.0..280.0).contains(&fix.z) && (100.0..120.0).contains(&fix.time);
    fixes
        .iter_mut()
        .filter(in_pits)
        .for_each(|fix| fix.lon -= 0.000_3 * ((fix.z + 100.0).min(280.0 - fix.z) / 40.0).min(1.0));
    work.write("log", gps_csv(&fixes)).run("record log");
    assert!(
        work.finished("Telemetry").iter().all(|lap| lap.valid && lap.lap_time < 56.0),
        "{:?}",
        work.times("Telemetry")
    );
    assert_eq!(work.times("Telemetry").len(), 5);
}

#[test]
fn a_gate_without_a_heading_takes_it_from_the_path() {
    let work = Work::new().with_nmea();
    let text = std::fs::read_to_string(work.path("track.toml")).unwrap();
    work.write("bare.toml", text.split_inclusive('\n').filter(|line| !line.starts_with("heading")).collect::<String>());
    work.run("record log.nmea --track track.toml -o given");
    work.run("record log.nmea --track bare.toml -o bare");
    assert_near(&work.times("bare"), &work.times("given"), 0.001);
}

#[test]
fn waypoints_named_start_and_finish_make_a_stage() {
    let (work, fixes) = (Work::new(), drive(0, 0.9));
    let waypoint =
        |name: &str, f: &Fix| format!("<wpt lat=\"{:.8}\" lon=\"{:.8}\"><name>{name}</name></wpt>", f.lat, f.lon);
    let head = format!("<gpx>{}{}<trk><trkseg>", waypoint("Start", &fixes[100]), waypoint("Finish", &fixes[400]));
    let point = |f: &Fix| {
        format!("<trkpt lat='{:.8}' lon='{:.8}'><time>2026-06-01T12:00:{:05.2}Z</time></trkpt>", f.lat, f.lon, f.time)
    };
    work.write("log", table(&head, &fixes, point).replace('\n', "") + "</trkseg></trk></gpx>").run("record log");
    assert_eq!(work.words("Telemetry"), ["outlap", "", "outlap", "ideal"]);
    assert_near(&work.times("Telemetry"), &[30.0], 0.005);
}

#[test]
fn a_path_without_a_circuit_is_one_unfinished_lap() {
    let (work, fixes) = (Work::new(), drive(0, 0.8));
    assert!(work.write("log", gps_csv(&fixes)).run("record log").err.contains("no circuit"));
    assert_eq!(
        (work.words("Telemetry"), work.laps("Telemetry")[0].metadata.count, saved_tracks(&work)),
        (vec!["unfinished"], fixes.len() as u64, 0)
    );
}

#[test]
fn a_live_source_loses_no_first_lap_while_its_track_is_found() {
    let (work, (_, log)) = (Work::new(), lapgate::demo::nmea(0, 4.95, 10));
    assert_eq!(work.pipe("record -", &log).code, Some(0));
    assert_eq!(work.words("Telemetry"), ["outlap", "", "", "", "", "unfinished", "ideal"]);
    let driven = work.laps("Telemetry").into_iter().filter(|lap| !lap.metadata.ideal);
    assert_eq!(driven.map(|lap| lap.metadata.count as usize).sum::<usize>(), drive(0, 4.95).len());
    assert!(work.files("Telemetry").iter().all(|(name, _)| !name.starts_with('.')));
}

#[test]
fn where_no_lap_is_found_it_says_how_near_the_car_came() {
    let work = Work::new();
    work.write("log", plain_csv(0, 1.2)).write("track.toml", "gates = [{x = -40, z = 100, heading = 180}]");
    let message = work.run("record log --track track.toml").err;
    assert!(
        message.contains("came within 40 m of the start gate, on heading 0. The gate is 30 m wide, on heading 180"),
        "{message}"
    );
    assert_eq!(work.words("Telemetry"), ["outlap"]);
}

#[test]
fn a_wrong_track_file_is_refused_with_its_cause() {
    let work = Work::new().with_nmea();
    for (text, cause) in [
        ("name = 'x'".into(), "no [[gates]]"),
        ("[[gates]]\nlat = 47.2\nlong = 14.7".into(), "unknown field `long`"),
        ("[[gates]]\nlat = 147.2\nlon = 14.7".into(), "not a place"),
        ("gates = [{x = 0, z = 0, width = 0}]".into(), "positive"),
        ("kind = 'stage'\ngates = [{x = 0, z = 0}]".into(), "two gates"),
        ("gates = [{x = 0, z = 0}, {lat = 1, lon = 1}]".into(), "some gates"),
        ("gates = [{x = 0, z = 0, heading = 0}]".into(), "the track's gates have x and z"),
        ("[[gates]]\nx = 0\nz = 0\n".repeat(65), "limit of 64"),
        ("#".repeat(1 << 20) + "\n", "limit of 1 MiB"),
    ] {
        work.write("wrong.toml", text).fails("record log.nmea --track wrong.toml", 1, cause);
    }
}

#[test]
fn a_drive_without_a_track_is_not_filed_under_another() {
    let work = Work::new();
    for (latitude, laps) in [(47.0, 3.2), (30.0, 0.4)] {
        let mut log = Log::new();
        log.clock += 100.0 * latitude;
        log.drive(&Circuit::new(1, 1.0, latitude), 0.0..laps, 25.0);
        work.write("log", log.text).run("record log");
    }
    assert_eq!(lapgate::store::by_track(work.laps("Telemetry")).len(), 2);
}

#[test]
fn a_log_that_is_refused_at_its_second_row_leaves_no_lap() {
    let work = Work::new();
    work.write("log", "time,lat,lon\n0,47,14\n100,47.0001,14\n200,47.0002,14\n").fails("record log", 1, "has no unit");
    assert_eq!(work.laps("Telemetry"), []);
}
