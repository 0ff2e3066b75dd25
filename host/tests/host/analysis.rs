//! The comparison page, and MoTeC's format read back by another's reader.

use std::fs::{self, File};

use serde_json::Value;

use crate::support::*;

pub fn comparison(work: &Work, laps: &str) -> Value {
    work.run(&format!("compare {laps} -o page.html"));
    let page = fs::read_to_string(work.path("page.html")).unwrap();
    serde_json::from_str(page.split("type=\"application/json\">").nth(1).unwrap().split("</script>").next().unwrap())
        .unwrap()
}

pub fn argument(lap: &lapgate::Lap) -> String {
    lap.path.to_str().unwrap().replace(' ', "~")
}

pub fn gaps(data: &Value) -> Vec<f64> {
    data["laps"][1]["gap"].as_array().unwrap().iter().map(|gap| gap.as_f64().unwrap()).collect()
}

#[test]
fn the_gap_meets_the_timed_one_at_every_line() {
    let work = Work::new();
    work.run("demo");
    let laps = work.laps("Telemetry");
    let data = comparison(&work, &format!("{} {}", argument(&laps[4]), argument(&laps[1])));
    let (gaps, [first, second]) = (gaps(&data), [4, 1].map(|lap| &laps[lap].metadata));
    assert_eq!(gaps.len(), data["distance"].as_array().unwrap().len());
    // The point before the last owes nothing to the lap times.
    assert_near(&gaps[gaps.len() - 2..], &[second.lap_time - first.lap_time; 2], 0.002);
    for (line, index) in data["splits"].as_array().unwrap().iter().enumerate() {
        let timed = second.sector_starts[line + 1].unwrap() - first.sector_starts[line + 1].unwrap();
        assert_near(&[gaps[index.as_u64().unwrap() as usize]], &[timed], 0.003);
    }
    // The first lap is from a standing start, which shows in its first corner.
    let worst = &data["laps"][1]["losses"][0];
    assert!(
        data["corners"][worst["corner"].as_u64().unwrap() as usize]["name"] == "Corner 1"
            && worst["cause"].as_str().unwrap().contains("slower on the way in"),
        "{worst}"
    );
}

#[test]
fn a_folder_is_its_best_lap_against_its_ideal_and_names_stay_text() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml --driver </script><img>");
    work.run("record log.nmea --track track.toml --driver other -o other");
    let best = work.times("Telemetry").into_iter().fold(f64::INFINITY, f64::min);
    assert_near(
        &gaps(&comparison(&work, "Telemetry")).pop().into_iter().collect::<Vec<_>>(),
        &[best - work.ideal("Telemetry").metadata.lap_time],
        0.002,
    );
    assert!(
        comparison(&work, "Telemetry other")["laps"][0]["label"].as_str().unwrap().starts_with("</script><img> lap")
    );
}

#[test]
fn laps_of_different_tracks_are_not_compared_and_no_lap_is_overwritten() {
    let work = Work::new().with_nmea();
    work.run("demo -o sim");
    work.run("record log.nmea --track track.toml -o gps");
    work.fails("compare sim gps -o page.html", 1, "is of another track");
    work.fails(&format!("compare sim -o {}", argument(&work.laps("sim")[1])), 1, "never overwritten");
}

#[test]
fn only_a_file_of_its_own_kind_is_replaced() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml");
    let log = fs::read(work.path("log.nmea")).unwrap();
    let commands = ["compare Telemetry", "export Telemetry --to motec", "export Telemetry --to parquet"];
    for (index, command) in commands.iter().enumerate() {
        work.fails(&format!("{command} -o log.nmea"), 1, "never overwritten");
        work.run(&format!("{command} -o own{index}"));
        work.run(&format!("{command} -o own{index}"));
    }
    work.fails("compare Telemetry -o own1", 1, "never overwritten");
    assert!(fs::read(work.path("log.nmea")).unwrap() == log);
}

/// A log whose rows come unevenly, so that nothing can be copied from them one for one.
fn record_heading_and_gear(work: &Work) {
    let fixes: Vec<_> = drive(0, 2.2).into_iter().filter(|fix| fix.index % 7 != 3).collect();
    let row = |f: &Fix| {
        let heading = if f.index.is_multiple_of(2) { 1.0 } else { 359.0 };
        let gear = if f.index % 4 < 2 { 2 } else { 4 };
        format!("{:.2},{:.3},{:.3},{:.2},{heading},{gear}", f.time, f.x, f.z, f.kmh)
    };
    work.write("log.csv", table("TIME,POSITIONX,POSITIONZ,SPEED,HEADING,GEAR\n", &fixes, row));
    work.write("track.toml", plain_track()).run("record log.csv --track track.toml");
}

fn assert_wrapped_and_held(headings: &[f64], gears: &[f64]) {
    assert!(headings.len() > 100 && gears.len() > 100);
    assert_eq!(headings.iter().find(|heading| (1.01..358.99).contains(*heading)), None);
    assert_eq!(gears.iter().find(|gear| ![2.0, 4.0].contains(*gear)), None);
}

#[test]
fn motec_turns_a_heading_the_short_way_and_holds_a_gear() {
    let work = Work::new();
    record_heading_and_gear(&work);
    work.run("export Telemetry --to motec -o session.ld");
    let mut file = File::open(work.path("session.ld")).unwrap();
    let mut reader = motec_i2::LDReader::new(&mut file);
    reader.read_header().unwrap();
    let channels = reader.read_channels().unwrap();
    let [headings, gears] = ["GPS Heading", "Gear"].map(|name| {
        let channel = channels.iter().find(|channel| channel.name == name).unwrap();
        reader.channel_data(channel).unwrap().iter().map(|sample| sample.decode_f64(channel)).collect::<Vec<_>>()
    });
    assert_wrapped_and_held(&headings, &gears);
}

#[test]
fn a_comparison_turns_a_heading_the_short_way_and_holds_a_gear() {
    let work = Work::new();
    record_heading_and_gear(&work);
    let data = comparison(&work, "Telemetry");
    let [headings, gears] = ["HEADING", "GEAR"].map(|name| {
        let channels = data["laps"][1]["channels"].as_array().unwrap();
        let values = channels.iter().find(|channel| channel[0] == name).unwrap()[2].as_array().unwrap();
        values.iter().filter_map(Value::as_f64).collect::<Vec<_>>()
    });
    assert_wrapped_and_held(&headings, &gears);
}

#[test]
fn motec_holds_every_lap_at_a_steady_rate_with_a_marker_at_each_line() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml --driver Blue");
    work.run("export Telemetry --to motec -o session.ld");
    let mut file = File::open(work.path("session.ld")).unwrap();
    let mut reader = motec_i2::LDReader::new(&mut file);
    let header = reader.read_header().unwrap();
    assert_eq!(
        [header.driver, header.venue, header.date_string, reader.read_venue().unwrap().unwrap().name],
        ["Blue", "Demo Ring", "01/06/2026", "Demo Ring"]
    );

    let (channels, fixes) = (reader.read_channels().unwrap(), drive(0, 3.3));
    let mut check = |name: &str, unit: &str, expected: fn(&Fix) -> f64, tolerance: f64| {
        let channel = channels.iter().find(|channel| channel.name == name).unwrap();
        let values: Vec<_> =
            reader.channel_data(channel).unwrap().iter().map(|sample| sample.decode_f64(channel)).collect();
        assert_eq!((channel.sample_rate, channel.unit.as_str()), (10, unit));
        let errors = values.iter().zip(&fixes).map(|(value, fix)| (value - expected(fix)).abs());
        assert!(values.len().abs_diff(fixes.len()) <= 1 && errors.fold(0.0, f64::max) <= tolerance, "{name}");
    };
    check("Ground Speed", "km/h", |fix| fix.kmh, 0.01);
    check("GPS Longitude", "deg", |fix| fix.lon, 3e-7);

    let markers = fs::read_to_string(work.path("session.ldx")).unwrap();
    let times: Vec<_> = markers
        .split("Time=\"")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap().parse::<f64>().unwrap() / 1e6)
        .collect();
    assert_near(&times.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>(), &work.times("Telemetry"), 1e-6);
}

#[test]
fn laps_from_another_start_line_are_timed_on_the_first_laps_unless_they_have_no_positions() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml -o ours");
    work.run("record log.nmea -o found");
    work.run("record log.nmea -o bare --channels SPEED");
    let data = comparison(&work, "ours found");
    assert_eq!(data["laps"][1]["gap"][0], 0.0);
    let time = data["laps"][1]["time"].as_f64().unwrap();
    assert!(work.times("ours").iter().any(|ours| (ours - time).abs() < 1e-3), "{time}");
    work.fails("compare ours bare -o page.html", 1, "has other gates and no positions");
}
