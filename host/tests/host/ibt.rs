//! iRacing's `.ibt`.

use std::f64::consts::TAU;

use lapgate::source::{self, Context, Description, Item};

use crate::support::{EachItem, NOON, Work, assert_near, real_logs};

const TEXT: &[u8] = b"WeekendInfo:\n TrackDisplayName: Ring\n TrackConfigName: Club\nDriverInfo:\n DriverCarIdx: 1\n \
    Drivers:\n - CarIdx: 0\n   UserName: Pace Car\n - CarIdx: 1\n   UserName: Bl\xE5\n   CarScreenName: GT: 4\n\
    SplitTimeInfo:\n - SectorNum: 0\n   SectorStartPct: 0.0\n - SectorNum: 1\n   SectorStartPct: 0.25\n";
/// Name, unit, type, offset and count.
const VARIABLES: [(&str, &str, u32, u32, u32); 11] = [
    ("SessionTime", "s", 5, 0, 1),
    ("Lat", "deg", 5, 8, 1),
    ("Lon", "deg", 5, 16, 1),
    ("Speed", "m/s", 4, 24, 1),
    ("LapDistPct", "%", 4, 28, 1),
    ("VelocityX", "m/s", 4, 32, 1),
    ("Torque", "N*m", 4, 36, 2),
    ("Gear", "", 2, 44, 1),
    ("Flags", "irsdk_Flags", 3, 48, 1),
    ("OnPitRoad", "", 1, 52, 1),
    ("SessionNum", "", 2, 53, 1),
];
const ROW_BYTES: usize = 57;
const LAP: f64 = 20.0;

fn head() -> Vec<u8> {
    let text = 144 * (1 + VARIABLES.len());
    let mut bytes = vec![0; text];
    let mut put = |at: usize, field: &[u8]| bytes[at..][..field.len()].copy_from_slice(field);
    let sizes = [(16, TEXT.len()), (20, text), (24, VARIABLES.len()), (36, ROW_BYTES), (52, text + TEXT.len())];
    for (at, number) in [(0, 2), (4, 1), (8, 60), (28, 144), (32, 1)].into_iter().chain(sizes) {
        put(at, &(number as u32).to_le_bytes());
    }
    put(112, &(NOON as i64).to_le_bytes());
    put(120, &100_f64.to_le_bytes());
    for (at, (name, unit, kind, offset, count)) in (144..).step_by(144).zip(VARIABLES) {
        put(at, [kind, offset, count].map(u32::to_le_bytes).as_flattened());
        put(at + 16, name.as_bytes());
        put(at + 112, unit.as_bytes());
    }
    [&bytes, TEXT].concat()
}

/// A row so many laps round a ring of 100 m radius, or with the car out of the world.
fn row(clock: f64, laps: Option<f64>) -> Vec<u8> {
    let place = |laps: f64| [47.0 + (laps * TAU).sin() / 1112.0, 14.0 + (laps * TAU).cos() / 758.0];
    let [lat, lon] = laps.map_or([0.0; 2], place);
    let floats = [31.5, laps.unwrap_or(0.0).fract() as f32, 31.5, 1.0, 2.0].map(f32::to_le_bytes);
    let doubles = [clock, lat, lon].map(f64::to_le_bytes);
    [doubles.as_flattened(), floats.as_flattened(), &[0xFF; 8], &[1], &[0; 4]].concat()
}

/// A file of stints, each from and to a number of laps. `None` is a row with no car.
fn file(stints: &[Option<(f64, f64)>]) -> Vec<u8> {
    let places = stints.iter().flat_map(|stint| {
        let ticks = stint.map_or(1.0, |(from, to)| (to - from) * LAP * 60.0) as u32;
        (0..ticks).map(move |tick| stint.map(|(from, _)| from + f64::from(tick) / 60.0 / LAP))
    });
    head()
        .into_iter()
        .chain(places.zip(0..).flat_map(|(laps, tick)| row(100.0 + f64::from(tick) / 60.0, laps)))
        .collect()
}

/// A drive round the ring from and to a number of laps, with some turns of a smaller ring inside it at 1.5 laps.
fn with_detour(from: f64, turns: f64, to: f64) -> Vec<u8> {
    const SIZE: f64 = 0.6;
    let at_tick = |tick: u32| {
        let clock = 100.0 + f64::from(tick) / 60.0;
        let driven = from + f64::from(tick) / 60.0 / LAP;
        let detour = (driven - 1.5).clamp(0.0, turns * SIZE);
        let mut bytes = row(clock, Some(driven - detour));
        if detour > 0.0 && detour < turns * SIZE {
            let angle = (0.5 + detour / SIZE) * TAU;
            let place = [47.0 + SIZE * angle.sin() / 1112.0, 14.0 + (SIZE * angle.cos() + SIZE - 1.0) / 758.0];
            bytes[8..24].copy_from_slice(place.map(f64::to_le_bytes).as_flattened());
        }
        bytes
    };
    let ticks = ((to - from + turns * SIZE) * LAP * 60.0) as u32;
    head().into_iter().chain((0..ticks).flat_map(at_tick)).collect()
}

#[test]
fn one_loop_beside_the_logs_own_line_is_no_circuit() {
    let work = Work::new();
    let outcome = work.write("day/cut", with_detour(0.9, 1.0, 1.8)).run("record day");
    assert!(outcome.err.contains("cut: there is no whole lap on the log's own gates"), "{}", outcome.err);
    assert_eq!(work.words("Telemetry"), ["unfinished"]);
    assert!(work.files("Telemetry").iter().all(|(name, _)| !name.ends_with(".toml")));
}

#[test]
fn a_saved_track_that_explains_less_gives_way_to_the_logs_own_gates() {
    let work = Work::new();
    work.write("small", with_detour(1.5, 4.0, 1.5)).run("record small -o first");
    let (name, track) = work.files("first").into_iter().find(|(name, _)| name.ends_with(".toml")).unwrap();
    work.write(&format!("Telemetry/{name}"), track);
    work.write("log", with_detour(0.9, 2.0, 2.2)).run("record log");
    assert_near(&work.times("Telemetry"), &[44.0], 0.01);
    assert!(work.run("record log").err.contains("timing on the saved track"));
    assert_near(&work.times("Telemetry"), &[44.0], 0.01);
}

#[test]
fn a_pipe_gives_the_laps_and_ids_of_the_file() {
    let work = Work::new();
    let log = file(&[Some((0.02, 3.2))]);
    let from_file = work.write("log", &log).run("record log -o file");
    assert_eq!(work.pipe("record - -o pipe", &log).out, from_file.out);
    assert_near(&work.times("pipe"), &[LAP; 2], 0.002);
}

fn decoded(bytes: &[u8]) -> lapgate::Result<(Description, Vec<Vec<f64>>)> {
    let mut description = Description::default();
    let mut rows = Vec::new();
    let keep = |item: Item<'_>| match item {
        Item::Begin(begun) => description = begun,
        Item::Reading(reading) => rows.push(reading.values.to_vec()),
        _ => {}
    };
    source::read_from(bytes, &Context::default(), &mut EachItem(keep))?;
    Ok((description, rows))
}

#[test]
fn every_type_of_variable_becomes_a_channel_with_its_unit() {
    let (description, rows) = decoded(&[head(), row(100.0, None), row(100.1, Some(0.5))].concat()).unwrap();
    assert_eq!([description.track_name, description.driver, description.vehicle], ["Ring Club", "Blå", "GT: 4"]);
    assert_eq!(rows.len(), 1);
    let found: Vec<_> = description.channels.iter().zip(&rows[0]).map(|(c, &v)| (c.name(), c.unit(), v)).collect();
    let expected = [
        ("SPEED", "km/h", 31.5 * 3.6),
        ("LAPDISTPCT", "%", 50.0),
        ("CARVELOCITYX", "m/s", 31.5),
        ("TORQUE_0", "N*m", 1.0),
        ("TORQUE_1", "N*m", 2.0),
        ("GEAR", "", -1.0),
        ("FLAGS", "", u32::MAX.into()),
        ("ONPITROAD", "", 1.0),
        ("SESSIONNUM", "", 0.0),
    ];
    assert_eq!(found[4..], expected);
}

#[test]
fn the_games_line_sectors_and_date_time_the_laps_also_from_a_pipe() {
    let work = Work::new();
    let log = file(&[None, Some((0.9, 3.2))]);
    work.write("day/log", &log).run("record day -o file");
    assert_eq!(work.pipe("record - -o pipe", &log).code, Some(0));
    for folder in ["file", "pipe"] {
        assert_near(&work.times(folder), &[LAP; 2], 0.002);
        let first = &work.finished(folder)[0];
        assert_near(&first.sectors_time.iter().flatten().copied().collect::<Vec<_>>(), &[5.0, 15.0], 0.01);
        assert!(first.csv_file.starts_with("2026-06-01 12.00."), "{}", first.csv_file);
    }
}

#[test]
fn the_games_positions_have_no_drift_also_in_the_ideal_lap_and_on_other_gates() {
    let work = Work::new();
    work.write("log", file(&[Some((0.9, 3.2))])).run("record log");
    let mut track = work.finished("Telemetry")[0].track();
    track.gates.rotate_left(1);
    work.write("moved.toml", track.to_toml().unwrap()).run("record Telemetry --track moved.toml -o moved");
    for folder in ["Telemetry", "moved"] {
        assert!(work.ideal(folder).metadata.exact_positions);
        assert!(work.driven(folder).iter().all(|lap| lap.metadata.exact_positions));
    }
    let laps = work.finished("Telemetry");
    let json = work.run(&format!("compare {} {} --json", work.ideal("Telemetry").id(), laps[0].id)).out;
    let data: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(data["laps"][0]["notes"], serde_json::json!([]));
    assert_eq!(data["laps"][1]["doubt"].as_f64(), Some(0.0));
}

#[test]
fn a_reset_to_the_pits_is_no_lap_with_or_without_an_empty_row() {
    for between in [&[None][..], &[]] {
        let work = Work::new();
        let stints = [&[Some((0.9, 3.4))], between, &[Some((0.1, 2.1))]].concat();
        work.write("log", file(&stints)).run("record log");
        assert_near(&work.times("Telemetry"), &[LAP; 3], 0.002);
    }
}

#[test]
fn a_second_session_whose_clock_starts_again_keeps_its_laps() {
    let first = file(&[Some((0.9, 2.2))]);
    let mut second = first[head().len()..].to_vec();
    second.chunks_mut(ROW_BYTES).for_each(|row| row[ROW_BYTES - 4] = 1);
    let work = Work::new();
    work.write("log", [first, second].concat()).run("record log");
    assert_near(&work.times("Telemetry"), &[LAP; 2], 0.002);
}

#[test]
fn a_cut_file_gives_its_whole_rows_and_no_damage_is_a_panic() {
    let log = file(&[Some((0.99, 1.01))]);
    for len in 0..=log.len() {
        let rows = decoded(&log[..len]).ok().map(|(_, rows)| rows.len());
        assert_eq!(rows, len.checked_sub(head().len()).map(|bytes| bytes / ROW_BYTES), "{len}");
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut damaged = log.clone();
        for _ in 0..8 {
            damaged[random.usize(8..log.len())] = random.u8(..);
        }
        assert!(decoded(&damaged).map_or(0, |(_, rows)| rows.len()) <= log.len());
    }
}

#[test]
fn a_header_that_promises_gigabytes_is_refused() {
    for (at, cause) in [(16, "points beyond"), (24, "points beyond"), (36, "64 KiB"), (52, "4 MiB"), (152, "its row")] {
        let mut log = head();
        log[at..][..4].copy_from_slice(&i32::MAX.to_le_bytes());
        let message = decoded(&log).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn real_files_give_the_games_laps_ranges_and_date() {
    let Some(logs) = real_logs("iRacing's files") else { return };
    for name in ["langley-ibt", "sebring-ibt"] {
        let read = |file: &str| std::fs::read(logs.join(name).join(file)).unwrap();
        let expected: serde_json::Value = serde_json::from_slice(&read("expected.json")).unwrap();
        let (description, rows) = decoded(&read("log.ibt")).unwrap();
        assert!(description.track_name.starts_with(expected["track"].as_str().unwrap()));
        let channels = [("Lat", "LATITUDE", 1.0), ("Lon", "LONGITUDE", 1.0), ("RPM", "RPM", 1.0)];
        for (theirs, ours, factor) in
            channels.into_iter().chain([("Speed", "SPEED", 3.6), ("Throttle", "THROTTLE", 100.0)])
        {
            let slot = description.channels.iter().position(|channel| channel.name() == ours).unwrap();
            let range =
                [f64::min, f64::max].map(|pick| rows.iter().map(|row| row[slot]).reduce(pick).unwrap() / factor);
            assert_near(&range, &["min", "max"].map(|end| expected["channels"][theirs][end].as_f64().unwrap()), 1e-6);
        }

        let work = Work::new();
        work.write("log", read("log.ibt")).run("record log");
        work.run("record log");
        let laps: Vec<f64> = serde_json::from_value(expected["laps"].clone()).unwrap();
        assert_near(&work.times("Telemetry"), &laps, expected["tolerance"].as_f64().unwrap());
        let date: jiff::Timestamp = expected["date"].as_str().unwrap().parse().unwrap();
        let began: jiff::Timestamp = work.driven("Telemetry")[0].metadata.recording.parse().unwrap();
        assert_eq!(began.as_second(), date.as_second());
        if !laps.is_empty() {
            work.run("record log --driver Red -o Telemetry/Red");
            for command in
                ["ideal Telemetry", "compare Telemetry -o laps.html", "export Telemetry --to parquet -o laps.parquet"]
            {
                work.run(command);
            }
        }
    }
}
