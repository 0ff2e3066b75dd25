//! The lap files that are written, and other people's that are read.

use std::fs;

use lapgate::core::csv::Marker;
use lapgate::lap::Metadata;
use serde_json::Value;

use crate::support::*;

#[test]
fn the_demo_writes_laps_whose_best_sectors_lie_in_different_ones() {
    let work = Work::new();
    let table = work.run("demo").out;
    assert_eq!(work.words("Telemetry"), ["outlap", "", "", "", "", "", "unfinished", "ideal"]);
    assert_eq!((table.matches('*').count(), work.run("laps").out), (4, table));
    let ideal = work.ideal("Telemetry").metadata;
    assert_eq!(ideal.headers[19..], ["GEAR", "SPEED", "RAWSTEER", "RAWTHROTTLE", "RAWBRAKE", "AUTOMATICGEAR"]);
    assert_eq!(ideal.ideal_sector_origin.iter().collect::<std::collections::HashSet<_>>().len(), 3);
}

#[test]
fn the_bytes_of_a_lap_and_its_metadata() {
    let work = Work::new();
    work.write("track.toml", "name = 'Strip'\nkind = 'stage'\nmin_lap = 1\ngates = [{x = 0, z = 0, heading = 0}, {x = 0, z = 40, heading = 0}]");
    work.write("log.csv", "Timestamp,PositionX,PositionZ,Speed\n1640804001,0,-10,72\n1640804002,0,10,72\n1640804003,0,30,72\n1640804004,0,50,72\n");
    work.run("record log.csv --track track.toml --driver Blue --channels speed,POSITIONZ");
    let read = |name: &str| {
        fs::read_to_string(work.path(format!("Telemetry/2021-12-29 18.53.23 UTC 00.02.000.{name}"))).unwrap()
    };
    assert_eq!(
        read("csv"),
        "FRAME,TIME,DISTANCE,TOTALTIME,TOTALDISTANCE,SEGMENTNUM,SECTOR,MARKERS,MARKERTIME,MARKERFLAG,SPEED,POSITIONZ\n\
         n/a,s,m,s,m,n/a,n/a,n/a,n/a,n/a,km/h,m\n\
         1.00000,0.50000,10.00000,1.00000,20.00000,1.00000,0.00000,11.00000,0.00000,0.00000,72.00000,10.00000\n\
         2.00000,1.50000,30.00000,2.00000,40.00000,1.00000,0.00000,0.00000,0.00000,0.00000,72.00000,30.00000\n"
    );
    assert!(read("csv.metadata").starts_with("{\n    \"trackName\": \"Strip\",\n    \"fileFormatVersion\": 1,\n"));
    let written: Value = serde_json::from_str(&read("csv.metadata")).unwrap();
    let released: Value = serde_json::from_str(FORMAT_1).unwrap();
    for (key, value) in released.as_object().unwrap() {
        assert_eq!(&written[key], value, "{key}");
    }
    // A file from before laps had ids gets the same one.
    let today = work.finished("Telemetry").remove(0);
    assert_eq!(Metadata { session: today.session, ..Metadata::parse(FORMAT_1).unwrap() }, today);
}

/// What users have stored, which every later release must read whole.
const FORMAT_1: &str = r#"{"trackName": "Strip", "fileFormatVersion": 1, "frequency": 1, "lapIndex": 1, "lapTime": 2.0,
    "completed": true, "completedSectors": 1.0, "sectorsTime": [2.0],
    "headers": ["FRAME", "TIME", "DISTANCE", "TOTALTIME", "TOTALDISTANCE", "SEGMENTNUM", "SECTOR", "MARKERS", "MARKERTIME",
        "MARKERFLAG", "SPEED", "POSITIONZ"],
    "headerUnits": ["n/a", "s", "m", "s", "m", "n/a", "n/a", "n/a", "n/a", "n/a", "km/h", "m"],
    "count": 2, "csvFile": "2021-12-29 18.53.23 UTC 00.02.000.csv", "timeStamp": 1640804003, "ideal": false,
    "idealSectorOrigin": [], "valid": true, "invalidReason": null, "driver": "Blue", "droppedRows": 0, "idealSeams": [],
    "idealSectorDriver": [], "outlap": false, "penalties": 0, "distance": 40.0, "sectorStarts": [0.0],
    "recording": "2021-12-29T18:53:21.000000Z", "totalTime": 2.5, "dated": true, "trackKind": "stage", "trackLength": null,
    "minLap": 1.0, "clocked": false,
    "gates": [{"x": 0.0, "z": 0.0, "heading": 0.0, "width": 30.0}, {"x": 0.0, "z": 40.0, "heading": 0.0, "width": 30.0}]}"#;

#[test]
fn a_frequency_thins_the_rows_and_not_the_timing() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml -o all");
    work.run("record log.nmea --track track.toml -o thin --frequency 2");
    assert_eq!(work.times("thin"), work.times("all"));
    assert!(work.finished("thin").iter().all(|lap| lap.frequency == 2 && (100..110).contains(&lap.count)));
    work.fails("record log.nmea --channels SPEED,BOOST", 2, "no channel BOOST; the channels are POSITIONX, POSITIONY");
}

#[test]
fn a_folder_holds_the_whole_drive_and_can_be_timed_again() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml -o first");
    work.run("record first -o second");
    assert_near(&work.times("second"), &work.times("first"), 1e-5);
    let cells = |folder| {
        work.laps(folder)
            .iter()
            .filter(|lap| !lap.metadata.ideal)
            .flat_map(rows)
            .map(|row| (row.fixed.frame, row.values))
            .collect::<Vec<_>>()
    };
    assert_eq!(cells("second"), cells("first"));
    assert_eq!(cells("first").len(), drive(0, 3.3).len());
    assert_eq!(work.laps("second")[1].name(), work.laps("first")[1].name());

    let mut track = lapgate::Track::load(work.path("track.toml")).unwrap();
    track.gates.rotate_left(1);
    work.write("other.toml", toml::to_string(&track).unwrap()).run("record first --track other.toml -o third");
    assert_eq!(
        work.finished("third")[0].sectors_time[0].map(|time| time as f32),
        work.finished("first")[0].sectors_time[1].map(|time| time as f32)
    );
}

#[test]
fn the_ideal_lap_runs_on_without_a_jump_and_with_the_sources_own_cells() {
    let work = Work::new();
    work.run("demo");
    let (laps, ideal) = (work.laps("Telemetry"), work.ideal("Telemetry"));
    let (joined, mut seam) = (rows(&ideal), 0.0);
    for pair in joined.windows(2) {
        let (before, after) = (pair[0].fixed, pair[1].fixed);
        assert!(before.time < after.time && before.frame + 1 == after.frame && after.total_time == after.time);
        assert!((0..250_000).contains(&(after.distance - before.distance)), "{before:?} {after:?}");
    }
    for (sector, origin) in ideal.metadata.ideal_sector_origin.iter().enumerate() {
        let source = laps.iter().find(|lap| lap.name() == origin).unwrap();
        let best = laps.iter().filter_map(|lap| lap.result.sector(sector)).min().unwrap();
        assert_eq!([source.result.sector(sector), ideal.result.sector(sector)], [Some(best); 2]);
        let within = |rows: &[lapgate::model::Row]| {
            rows.iter().filter(|row| usize::from(row.fixed.sector) == sector).cloned().collect::<Vec<_>>()
        };
        assert!(within(&joined).iter().map(|row| &row.values).eq(within(&rows(source)).iter().map(|row| &row.values)));
        let first = within(&joined)[0].fixed;
        assert!((0.0..0.021).contains(&(first.time.secs_f64() - seam)));
        assert_eq!(first.marker.bits, if sector == 0 { Marker::LAP } else { Marker::SECTOR });
        seam += best.secs_f64();
    }
    assert_near(&[ideal.metadata.lap_time], &[seam], 1e-9);
    assert!(ideal.metadata.ideal_seams.iter().all(|seam| seam.position_jump < Some(0.1) && seam.speed_jump.is_some()));
}

#[test]
fn two_drivers_laps_join_whatever_their_rates_and_channels() {
    let work = Work::new();
    work.write("track.toml", plain_track()).write("a.csv", plain_csv(0, 2.1)).write("b.csv", plain_csv(1, 2.1));
    work.run("record a.csv --track track.toml -o a --driver Blue");
    work.run("record b.csv --track track.toml -o b --driver Red --frequency 5 --channels SPEED,POSITIONX,POSITIONZ");
    assert!(work.run("ideal a b -o both").err.contains("do not share: THROTTLE"));
    let ideal = work.ideal("both").metadata;
    assert!(ideal.ideal_sector_driver.contains(&"Blue".into()) && ideal.ideal_sector_driver.contains(&"Red".into()));
    assert!(ideal.lap_time < work.ideal("a").metadata.lap_time.min(work.ideal("b").metadata.lap_time));
}

#[test]
fn a_team_mates_laps_are_timed_again_on_our_gates_and_another_tracks_are_refused() {
    let work = Work::new().with_nmea();
    work.write("mate.nmea", lapgate::demo::nmea(1, 3.9, 10).1).run("demo -o elsewhere");
    work.run("record log.nmea --track track.toml -o ours");
    work.run("record mate.nmea --track track.toml -o same");
    work.run("record mate.nmea -o found");
    work.run("ideal ours same -o expected");
    assert!(work.run("ideal ours found -o joined").err.contains("again"));
    let (joined, expected) = (work.ideal("joined").metadata, work.ideal("expected").metadata);
    assert_near(&[joined.lap_time], &[expected.lap_time], 1e-3);
    assert!(
        joined
            .ideal_sector_origin
            .iter()
            .all(|name| work.path("ours").join(name).exists() || work.path("found").join(name).exists())
    );
    work.fails("ideal ours elsewhere -o none", 1, "(Demo Ring, 3 sectors) is of another track");
}

#[test]
fn each_track_in_a_folder_has_its_own_table_and_ideal_lap() {
    let work = Work::new().with_nmea();
    work.run("demo");
    work.run("record log.nmea --track track.toml");
    assert_eq!(work.run("laps").out.matches("Demo Ring").count(), 2);
    work.run("ideal Telemetry -o ideals");
    assert_eq!(work.words("ideals"), ["ideal"; 2]);
}

/// A lap of three sectors as PERRINN writes it, with its first row just before the line.
fn perrinn_csv() -> String {
    let row = |step: u32| {
        format!(
            "{step},{},{step},{step},{step},1,{},0,0,0,{step},0,0\r\n",
            f64::from(step) - 0.01,
            step.saturating_sub(1) / 10
        )
    };
    "Frame,Time,Distance,TotalTime,TotalDistance,SegmentNum,Sector,Markers,MarkerTime,MarkerFlag,PositionX,PositionZ,Speed\r\n\
     n/a,s,m,s,m,n/a,n/a,n/a,n/a,n/a,m,m,km/h\r\n"
        .to_owned()
        + &(0..=30).map(row).collect::<String>()
}

fn perrinn_metadata(sectors: &str, completed: bool, csv_file: &str) -> String {
    // No two laps end in one second.
    let time_stamp = 1_640_804_300 - csv_file.len();
    format!(
        r#"{{"trackName": "Scene", "fileFormatVersion": 1, "frequency": 1, "lapIndex": 3, "lapTime": 30.5, "completed": {completed},
        "completedSectors": {}.0, "sectorsTime": [{sectors}], "channels": ["Speed"], "channelsFrequency": [50.0], "count": 99,
        "csvFile": "{csv_file}", "timeStamp": {time_stamp}, "ideal": false, "idealSectorOrigin": null}}"#,
        if completed { 3 } else { 1 }
    )
}

#[test]
fn perrinns_own_oddities_are_read() {
    let work = Work::new();
    work.write("laps/renamed.csv", perrinn_csv())
        .write("laps/renamed.csv.metadata", perrinn_metadata("10.5, 10, 10", true, "old name.csv"));
    work.write("laps/skipped.csv", perrinn_csv())
        .write("laps/skipped.csv.metadata", perrinn_metadata("10.25, 0, 1", true, "skipped.csv"));
    work.write("laps/a UTC unfinished.csv", perrinn_csv());
    work.write("laps/apart.metadata", perrinn_metadata("10.125, Infinity, Infinity", false, "a UTC unfinished.csv"));
    let seen: Vec<_> = work
        .laps("laps")
        .into_iter()
        .map(|lap| (lap.result.verdict.word(), lap.metadata.sectors_time, lap.path.exists()))
        .collect();
    assert_eq!(
        seen,
        [
            ("unfinished", vec![Some(10.125), None, None], true),
            ("", vec![Some(10.5), Some(10.0), Some(10.0)], true),
            ("invalid", vec![Some(10.25), None, None], true)
        ]
    );
    work.run("ideal laps");
    assert_eq!((work.ideal("Telemetry").metadata.lap_time, work.ideal("Telemetry").metadata.count), (30.125, 30));
}

#[test]
fn a_csv_without_metadata_is_read_from_its_name_and_rows() {
    let work = Work::new();
    work.write("laps/2021-12-29 18.53.24 UTC 30.500.csv", perrinn_csv());
    assert!(work.run("laps laps").err.contains("has no metadata"));
    let lap = &work.finished("laps")[0];
    assert_eq!(
        (lap.lap_time, lap.time_stamp, &lap.sectors_time[..]),
        (30.5, 1_640_804_004, &[Some(10.99), Some(10.0), Some(9.51)][..])
    );
}

#[test]
fn csv_file_never_leads_out_of_the_folder() {
    let work = Work::new();
    work.write("secret.csv", perrinn_csv());
    for (number, lure) in
        ["../secret.csv", "..\\\\secret.csv", work.path("secret.csv").to_str().unwrap()].iter().enumerate()
    {
        work.write(&format!("laps/{number}.csv.metadata"), perrinn_metadata("10, 10, 10.5", true, lure));
    }
    assert!(work.laps("laps").iter().all(|lap| lap.path.starts_with(work.path("laps")) && !lap.path.exists()));
    work.fails("ideal laps", 1, "no driven laps");
}

#[test]
fn speeds_in_the_wrong_unit_still_give_the_right_distance() {
    let work = Work::new();
    let log = table("TIME,POSITIONX,POSITIONZ,SPEED\ns,m,m,km/h\n", &drive(0, 1.2), |f| {
        format!("{:.2},{:.3},{:.3},{:.3}", f.time, f.x, f.z, f.kmh / 3.6)
    });
    work.write("log.csv", log).write("track.toml", plain_track()).run("record log.csv --track track.toml");
    assert_near(&[work.finished("Telemetry")[0].distance], &[lapgate::demo::track().length.unwrap()], 3.0);
}
