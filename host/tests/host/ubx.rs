//! UBX logs, from their bytes to laps.

use std::io::Write;

use lapgate::core::ubx::checksum;
use lapgate::demo;
use lapgate::source::{Context, Item, Source};

use crate::live::plug_in;
use crate::real_logs::word;
use crate::support::*;

const FRAME_BYTES: usize = 100;

/// Has `log.ubx`, with its laps in `direct`.
fn recorded() -> (Work, Vec<u8>) {
    let work = Work::new().with_nmea();
    let log = demo::ubx(0, 3.3, 10).1;
    work.write("log.ubx", &log).run("record log.ubx --track track.toml -o direct");
    (work, log)
}

#[test]
fn the_same_drive_has_the_same_times_as_in_nmea() {
    let (work, _) = recorded();
    work.run("record log.nmea --track track.toml");
    assert_eq!(work.times("direct").len(), 3);
    assert_near(&work.times("direct"), &work.times("Telemetry"), 0.001);
    work.fails("record log.ubx --channels HDOP", 2, "SATELLITES, ACCURACY");
}

#[test]
fn a_log_is_known_by_its_content_wherever_it_begins() {
    let (work, log) = recorded();
    work.pipe("record - --track track.toml -o piped", &log);
    assert!(work.files("piped") == work.files("direct"));
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = std::iter::repeat_with(|| random.u8(..)).take(4000).collect();
    for (index, before) in [&log[1..FRAME_BYTES], &log[57..FRAME_BYTES], &noise].into_iter().enumerate() {
        work.write("capture.txt", [before, &log].concat());
        work.run(&format!("record capture.txt --track track.toml -o {index}"));
        assert!(work.files(&index.to_string()) == work.files("direct"));
    }
}

#[test]
fn a_port_gives_the_same_laps() {
    use serialport::SerialPort;

    let (work, log) = recorded();
    let (mut port, far) = plug_in(&work);
    let child = work.start("record serial:port --track track.toml");
    std::thread::sleep(std::time::Duration::from_millis(300));
    log.chunks(64).for_each(|piece| port.write_all(piece).unwrap());
    until("the laps", || far.bytes_to_read().unwrap() == 0 && work.times("Telemetry").len() == 3);
    signal(&child, "TERM");
    finish(child);
    assert_eq!(work.times("Telemetry"), work.times("direct"));
}

#[test]
fn a_receiver_that_turns_to_ubx_begins_a_new_recording() {
    let (work, log) = recorded();
    let fixes_in_nmea = drive(0, 0.1).len();
    work.write("both", [&demo::nmea(0, 0.1, 10).1, &log[fixes_in_nmea * FRAME_BYTES..]].concat());
    work.run("record both --track track.toml");
    assert_eq!(work.times("Telemetry"), work.times("direct")[1..]);
    let has =
        |name: &str| work.files("Telemetry").iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(name));
    assert!(has(",HDOP") && has(",ACCURACY"));
}

#[test]
fn damage_is_counted_and_a_log_without_a_fix_is_refused() {
    let (work, mut log) = recorded();
    log.iter_mut().skip(30).step_by(50 * FRAME_BYTES).take(4).for_each(|byte| *byte ^= 1);
    let messages = work.write("damaged.ubx", log).run("record damaged.ubx --track track.toml").err;
    assert!(messages.contains("skipped 4 damaged messages"), "{messages}");
    work.write("other.ubx", b"\xB5\x62\x05\x01\x02\x00\x06\x24\x32\x5B").fails("record other.ubx", 1, "NAV-PVT");
}

#[test]
fn a_poor_accuracy_counts_again_when_laps_are_timed_again() {
    let (work, mut log) = recorded();
    let half = log.len() / FRAME_BYTES / 2;
    for frame in log.chunks_mut(FRAME_BYTES).skip(half) {
        frame[46..50].copy_from_slice(&60_000_u32.to_le_bytes());
        let sums = checksum(&frame[2..98]);
        frame[98..].copy_from_slice(&sums);
    }
    work.write("poor.ubx", log).run("record poor.ubx --track track.toml -o poor");
    work.run("record poor --track track.toml -o again");
    let valid = |folder| work.finished(folder).iter().filter(|lap| lap.valid).count();
    assert_eq!(["direct", "poor", "again"].map(valid), [3, 1, 1]);
}

#[test]
fn a_real_log_among_nmea_and_raw_messages_gives_each_fix_once() {
    let Some(logs) = real_logs("UBX") else { return };
    let path = logs.join("no-laps-ubx/log.ubx");
    let expected: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path.with_file_name("expected.json")).unwrap()).unwrap();
    let mut times = Vec::new();
    let mut rows = Vec::new();
    let mut take = EachItem(|item: Item<'_>| {
        if let Item::Reading(reading) = item {
            times.push(reading.time);
            rows.push(reading.values.to_vec());
        }
    });
    Source::File(path.clone()).read(&Context::default(), &mut take).unwrap();
    assert_eq!(expected["fixes"], rows.len());
    assert_eq!(expected["date"], jiff::Timestamp::from_microsecond(times[0].micros()).unwrap().to_string());
    for (name, column, scale) in [("lat", 3, 1.0), ("lon", 4, 1.0), ("gSpeed", 5, 1000.0 / 3.6), ("hAcc", 8, 1000.0)] {
        let values = || rows.iter().map(|row| row[column] * scale);
        let range = [values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max)];
        assert_near(&range, &["min", "max"].map(|end| expected["channels"][name][end].as_f64().unwrap()), 1e-8);
    }

    let work = Work::new();
    assert!(!work.run(&format!("record {}", word(path))).err.contains("damaged"));
    assert_eq!(work.words("Telemetry"), ["unfinished"]);
    assert_eq!(expected["fixes"], work.laps("Telemetry")[0].metadata.count);
}
