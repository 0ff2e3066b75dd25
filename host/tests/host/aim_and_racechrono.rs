//! AiM's and RaceChrono's own files: small ones that are built here, and real ones.

use std::collections::HashMap;
use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, ZlibEncoder};
use lapgate::source::{self, Context, Item};
use serde_json::{Value, json};

use crate::real_logs::{log_in, word};
use crate::support::*;

/// The logger's clock at noon.
const BOOT: i32 = 500_000;

fn tagged(tag: &[u8; 4], payload: &[u8]) -> Vec<u8> {
    let sum = payload.iter().fold(0_u16, |sum, &byte| sum.wrapping_add(byte.into()));
    [b"<h", &tag[..], &(payload.len() as u32).to_le_bytes(), b"\0>", payload, b"<", tag, &sum.to_le_bytes(), b">"]
        .concat()
}

fn laid_out(size: usize, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fields.iter().for_each(|(at, field)| bytes[*at..][..field.len()].copy_from_slice(field));
    bytes
}

fn sample(kind: u8, time: i32, index: u16, values: &[u8]) -> Vec<u8> {
    [&[b'(', kind][..], &time.to_le_bytes(), &index.to_le_bytes(), values, b")"].concat()
}

fn lap_mark(time: i32, kind: u8) -> Vec<u8> {
    tagged(b"LAP\0", &laid_out(20, &[(13, &[kind]), (16, &time.to_le_bytes())]))
}

fn xrk_head() -> Vec<u8> {
    let channel = |index: u8, name: &str, unit: u8, encoding: u8, size: u8| {
        let period = 10_000_u32.to_le_bytes();
        let fields: [(usize, &[u8]); 6] =
            [(0, &[index]), (12, &[unit]), (20, &[encoding]), (32, name.as_bytes()), (64, &period), (72, &[size])];
        tagged(b"CHS\0", &laid_out(112, &fields))
    };
    let channels = [
        channel(0, "RPM", 15, 1, 2),
        channel(1, "Battery", 0x95, 6, 4),
        channel(2, "Gear", 31, 15, 8),
        channel(3, "InlineAcc", 3, 20, 2),
        tagged(b"GRP\0", &[0, 0, 2, 0, 1, 0, 2, 0]),
    ];
    let texts =
        [(b"RCR\0", "Red"), (b"RCR ", "Blue"), (b"VEH\0", "Kart"), (b"TMD\0", "06/01/2026"), (b"TMT\0", "14:00:00")];
    [tagged(b"CNF\0", &channels.concat()), texts.map(|(tag, text)| tagged(tag, text.as_bytes())).concat()].concat()
}

fn gps(fix: &Fix, logged: i32) -> Vec<u8> {
    let (sin_lat, cos_lat) = fix.lat.to_radians().sin_cos();
    let (sin_lon, cos_lon) = fix.lon.to_radians().sin_cos();
    let flattening = 0.006_694_379_990_14;
    let radius = 6_378_137.0 / (1.0 - flattening * sin_lat * sin_lat).sqrt();
    let position = [radius * cos_lat * cos_lon, radius * cos_lat * sin_lon, radius * (1.0 - flattening) * sin_lat];
    let (east, north) = fix.heading.to_radians().sin_cos();
    let direction =
        [-east * sin_lon - north * sin_lat * cos_lon, east * cos_lon - north * sin_lat * sin_lon, north * cos_lat];
    let centimetres = |vector: [f64; 3]| vector.map(|metres| ((metres * 100.0).round() as i32).to_le_bytes()).concat();
    let millis = ((NOON + fix.time + 18.0 - 315_964_800.0) * 1e3).round() as u64;
    let fields: [(usize, &[u8]); 7] = [
        (0, &logged.to_le_bytes()),
        (4, &((millis % 604_800_000) as u32).to_le_bytes()),
        (12, &((millis / 604_800_000) as u16).to_le_bytes()),
        (14, &[3]),
        (16, &centimetres(position)),
        (32, &centimetres(direction.map(|share| share * fix.kmh / 3.6))),
        (51, &[9]),
    ];
    tagged(b"GPS\0", &laid_out(56, &fields))
}

/// `error` is what the logger's stamp on each fix is off by.
fn xrk(fixes: &[Fix], error: impl Fn(&Fix) -> i32) -> Vec<u8> {
    let mut bytes = xrk_head();
    let mut lap = 0;
    for fix in fixes {
        let time = BOOT + (fix.time * 1e3).round() as i32;
        bytes.extend(gps(fix, time + error(fix)));
        bytes.extend(sample(b'S', time, 0, &(fix.index as u16).to_le_bytes()));
        bytes.extend(sample(b'G', time, 0, &[&12_500_f32.to_le_bytes()[..], &[3, 0, 9, 9, 9, 9, 9, 9]].concat()));
        // Two values: 1 and -2.
        bytes.extend(sample(b'M', time, 3, &[2, 0, 0x00, 0x3C, 0x00, 0xC0]));
        if std::mem::replace(&mut lap, fix.lap) != fix.lap {
            bytes.extend(lap_mark(time, 2));
        }
    }
    bytes
}

fn xrz(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn member(name: &str, bytes: &[u8]) -> Vec<u8> {
    let header = laid_out(30, &[(0, b"PK\x03\x04"), (6, &[8]), (8, &[8]), (26, &[name.len() as u8])]);
    let mut encoder = DeflateEncoder::new([&header, name.as_bytes()].concat(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    [&encoder.finish().unwrap()[..], b"PK\x07\x08", &crc32fast::hash(bytes).to_le_bytes(), &[0; 8]].concat()
}

fn stamp(fix: &Fix) -> i64 {
    ((NOON + fix.time) * 1e3).round() as i64
}

fn rcz_arrays(folder: &str, fixes: &[Fix]) -> Vec<u8> {
    let array = |name: &str, cell: &dyn Fn(&Fix) -> Vec<u8>| {
        member(&format!("{folder}{name}"), &fixes.iter().flat_map(cell).collect::<Vec<_>>())
    };
    let whole = |number: f64| (number.round() as i32).to_le_bytes().to_vec();
    [
        array("channel_1_7_0_1_1", &|fix| stamp(fix).to_le_bytes().into()),
        array("channel_1_7_0_3_1", &|fix| [whole(fix.lat * 6e6), whole(fix.lon * 6e6)].concat()),
        array("channel_1_7_0_4_0", &|fix| whole(fix.kmh / 3.6e-3)),
        array("channel_1_7_0_5_0", &|fix| whole(if fix.index == 0 { i32::MAX.into() } else { 250e3 })),
        array("channel_12_9_0_1_1", &|fix| (stamp(fix) + 30).to_le_bytes().into()),
        array("channel2_12_9_0_10024_3", &|fix| (fix.index as f64).to_le_bytes().into()),
    ]
    .concat()
}

fn rcz(fixes: &[Fix]) -> Vec<u8> {
    let starts = fixes.array_windows().filter(|[before, fix]| before.lap != fix.lap);
    let laps: Vec<_> = starts.map(|[_, fix]| json!({"startTimestamp": stamp(fix)})).collect();
    let summary = json!({"trackName": "Ring", "laps": laps});
    [member("session.json", summary.to_string().as_bytes()), rcz_arrays("", fixes)].concat()
}

/// Each channel's known values, under `NAME unit`, with the rows' times under `time`.
fn columns(bytes: &[u8]) -> lapgate::Result<HashMap<String, Vec<f64>>> {
    let mut names = Vec::new();
    let mut columns: HashMap<_, Vec<_>> = HashMap::new();
    let mut keep = EachItem(|item: Item<'_>| match item {
        Item::Begin(about) => names = about.channels.iter().map(|it| format!("{} {}", it.name(), it.unit())).collect(),
        Item::Reading(reading) => {
            columns.entry("time".to_owned()).or_default().push(reading.time.micros() as f64 / 1e6);
            for (name, value) in names.iter().zip(reading.values).filter(|(_, value)| !value.is_nan()) {
                columns.entry(String::clone(name)).or_default().push(*value);
            }
        }
        _ => {}
    });
    source::read_from(bytes, &Context::default(), &mut keep)?;
    Ok(columns)
}

fn range(values: &[f64]) -> [f64; 2] {
    [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap())
}

#[test]
fn each_format_gives_the_drives_laps_from_a_folder_and_a_pipe() {
    let fixes = drive(1, 3.3);
    let work = Work::new();
    work.write("plain.csv", plain_csv(1, 3.3)).write("track.toml", plain_track());
    work.run("record plain.csv --track track.toml -o plain");
    let aim = xrk(&fixes, |fix| fix.index as i32 % 3 * 20);
    for (name, bytes, driver) in [("xrz", xrz(&aim), "Blue"), ("xrk", aim, "Blue"), ("rcz", rcz(&fixes), "")] {
        work.write(&format!("{name}/log"), &bytes).write(&format!("{name}/other.zip"), member("a.txt", b"a"));
        work.write(&format!("{name}/other.z"), xrz(b"blob 0"));
        work.run(&format!("record {name} -o {name}-laps"));
        work.pipe(&format!("record - -o {name}-piped"), &bytes);
        assert_near(&work.times(&format!("{name}-laps")), &work.times("plain"), 0.03);
        assert_near(&work.times(&format!("{name}-piped")), &work.times("plain"), 0.03);
        let lap = work.finished(&format!("{name}-laps")).remove(0);
        assert_eq!((lap.driver.as_str(), lap.vehicle.is_empty()), (driver, driver.is_empty()));
        assert_near(&[lap.time_stamp as f64], &[NOON + 100.0], 100.0);
    }
}

#[test]
fn aim_channels_keep_their_units_and_every_sample_in_few_rows() {
    let fixes = &drive(1, 0.5)[..20];
    let found = columns(&xrk(fixes, |_| 0)).unwrap();
    assert_eq!(found["INLINEACC g"], [1.0, -2.0].repeat(20));
    assert_eq!((range(&found["BATTERY V"]), range(&found["GEAR gear"])), ([12.5; 2], [3.0; 2]));
    assert_near(&found["time"][..2], &[NOON + fixes[0].time, NOON + fixes[0].time + 0.01], 1e-5);
    assert_near(&[found["LATITUDE °"][0], found["LONGITUDE °"][0]], &[fixes[0].lat, fixes[0].lon], 2e-7);
    assert_near(&[found["SPEED km/h"][38], found["HEADING °"][38]], &[fixes[19].kmh, fixes[19].heading], 0.2);
}

#[test]
fn wrong_stamps_on_fixes_and_samples_move_nothing_else() {
    let fixes = &drive(1, 1.0)[..200];
    let sound = columns(&xrk(fixes, |_| 0)).unwrap();
    assert_eq!(columns(&xrk(fixes, |fix| if fix.index == 70 { 4700 } else { 0 })).unwrap(), sound);
    assert_eq!(columns(&xrk(fixes, |fix| if fix.index >= 70 { 65_536 } else { 0 })).unwrap(), sound);
    let rest = &xrk(&fixes[100..], |_| 0)[xrk_head().len()..];
    let strayed = [&xrk(&fixes[..100], |_| 0), &sample(b'S', i32::MAX, 0, &[1, 1]), rest].concat();
    assert_eq!(columns(&strayed).unwrap(), sound);
}

#[test]
fn without_fixes_the_loggers_marks_time_the_laps() {
    let mut bytes = xrk_head();
    bytes.extend((0..1000).flat_map(|step| sample(b'S', BOOT + 100 * step, 0, &[1, 1])));
    bytes.extend(
        [(5000, 1), (35_250, 2), (66_000, 2), (99_900, 3)].map(|(at, kind)| lap_mark(BOOT + at, kind)).concat(),
    );
    let work = Work::new();
    work.write("log.xrk", bytes).run("record log.xrk");
    assert_near(&work.times("Telemetry"), &[30.25, 30.75], 1e-6);
    assert_eq!(work.finished("Telemetry")[0].time_stamp, NOON as i64 + 7235);
}

#[test]
fn a_resumed_racechrono_session_goes_on_and_a_missing_value_is_unknown() {
    let fixes = &drive(1, 0.5)[..20];
    let whole = columns(&rcz(fixes)).unwrap();
    assert_eq!(columns(&[rcz(&fixes[..9]), rcz_arrays("resume_1/", &fixes[9..])].concat()).unwrap(), whole);
    assert_eq!((range(&whole["POSITIONY m"]), range(&whole["RPM rpm"])), ([250.0; 2], [0.0, 19.0]));
}

#[test]
fn a_cut_file_gives_all_that_is_whole_and_damage_is_survived() {
    let fixes = &drive(1, 0.5)[..6];
    let mut random = fastrand::Rng::with_seed(1);
    for bytes in [xrk(fixes, |_| 0), xrz(&xrk(fixes, |_| 0)), rcz(fixes)] {
        let places = |end: usize| {
            let mut places = columns(&bytes[..end]).unwrap_or_default().remove("LATITUDE °").unwrap_or_default();
            places.dedup();
            places.len()
        };
        let counts: Vec<_> = (0..=bytes.len()).map(places).collect();
        assert!(counts.is_sorted() && counts.contains(&3) && counts[bytes.len() - 1] == 6, "{counts:?}");
        for _ in 0..3000 {
            let mut damaged = bytes.clone();
            (0..3).for_each(|_| damaged[random.usize(..bytes.len())] = random.u8(..));
            let times = columns(&damaged).unwrap_or_default().remove("time").unwrap_or_default();
            assert!(times.is_sorted_by(|earlier, later| earlier <= later));
        }
    }
}

#[test]
fn what_promises_or_unpacks_to_gigabytes_is_refused() {
    let mut promise = member("session.json", b"{}");
    promise[22..26].copy_from_slice(&3_000_000_000_u32.to_le_bytes());
    let zeros = vec![0; 257 << 20];
    for bytes in [promise, member("session.json", &zeros), xrz(&[b"<hCNF", &zeros[..]].concat())] {
        assert!(columns(&bytes).unwrap_err().to_string().contains("256 MiB"));
    }
    let fixes = &drive(1, 0.5)[..6];
    let boast = [&xrk_head()[..], b"<hNTE\0\xFF\xFF\xFF\xFF\0>", &xrk(fixes, |_| 0)].concat();
    assert_eq!(columns(&boast).unwrap(), columns(&xrk(fixes, |_| 0)).unwrap());
}

#[test]
fn real_files_give_their_laps_ranges_and_dates() {
    let Some(logs) = real_logs("AiM and RaceChrono files") else { return };
    for name in ["spielberg-xrz", "no-laps-xrk", "morring-rcz"] {
        let expected: Value =
            serde_json::from_slice(&std::fs::read(logs.join(name).join("expected.json")).unwrap()).unwrap();
        let log = log_in(&logs.join(name)).unwrap();
        let found = columns(&std::fs::read(&log).unwrap()).unwrap();
        for (channel, about) in expected["channels"].as_object().unwrap() {
            let unit = about["unit"].as_str().unwrap();
            let (ours, factor) = match channel.as_str() {
                "GPS Latitude" | "GPS_Lat" => ("LATITUDE °".into(), 1.0),
                "GPS Longitude" | "GPS_Lon" => ("LONGITUDE °".into(), 1.0),
                "GPS Speed" | "GPS_Speed" => ("SPEED km/h".into(), if unit == "m/s" { 3.6 } else { 1.0 }),
                "GPS_Altitude" => ("POSITIONY m".into(), 1.0),
                _ => (format!("{} {unit}", channel.to_uppercase().replace(' ', "_")), 1.0),
            };
            let wanted = ["min", "max"].map(|end| about[end].as_f64().unwrap() * factor);
            assert_near(&range(&found[&ours]), &wanted, wanted[1].abs() * 2e-7);
        }
        let date: jiff::Timestamp = expected["date"].as_str().unwrap().parse().unwrap();
        assert_near(&found["time"][..1], &[date.as_millisecond() as f64 / 1e3], 1.0);

        let work = Work::new();
        let laps: Vec<f64> = serde_json::from_value(expected["laps"].clone()).unwrap();
        for _ in 0..2 {
            work.run(&format!("record {}", word(&log)));
            assert_near(&work.times("Telemetry"), &laps, expected["tolerance"].as_f64().unwrap());
        }
        if let Some(lap) = work.finished("Telemetry").first() {
            assert_eq!(lap.track_name, expected["track"]);
            work.run(&format!("record {} --driver Blue -o second", word(&log)));
            assert!(work.finished("second").iter().all(|lap| lap.driver == "Blue"));
            work.run("ideal Telemetry");
            assert!(work.ideal("Telemetry").metadata.lap_time <= lap.lap_time + 1e-6);
            work.run("compare Telemetry second -o page.html");
            work.run("export Telemetry --to parquet -o laps.parquet");
        }
    }
}

#[test]
fn a_racechrono_file_agrees_with_its_export() {
    let Some(logs) = real_logs("RaceChrono's file and its export") else { return };
    let work = Work::new();
    for name in ["morring-rcz", "morring-racechrono-v1"] {
        work.run(&format!("record {} -o {name}", word(log_in(&logs.join(name)).unwrap())));
    }
    assert_near(&work.times("morring-rcz"), &work.times("morring-racechrono-v1"), 0.02);
    assert_eq!(work.finished("morring-rcz")[0].sectors_time.len(), 4);
}
