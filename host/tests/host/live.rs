//! Live sources: signals, kills, and a serial port that is unplugged.
#![cfg(unix)]

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use serialport::{SerialPort, TTYPort};

use crate::support::*;

fn rows_on_disk(work: &Work) -> usize {
    let Ok(entries) = std::fs::read_dir(work.path("Telemetry")) else { return 0 };
    let tables = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|kind| kind == "csv" || kind == "rows"));
    tables
        .filter_map(|path| std::fs::read(path).ok())
        .map(|bytes| bytes.iter().filter(|&&byte| byte == b'\n').count().saturating_sub(2))
        .sum()
}

#[test]
fn ctrl_c_and_sigterm_save_the_unfinished_and_the_ideal_lap() {
    for name in ["INT", "TERM"] {
        let (work, log) = (Work::new(), plain_csv(0, 1.5));
        let mut child = work.write("track.toml", plain_track()).start("record - --track track.toml");
        let mut input = child.stdin.take().unwrap();
        input.write_all(format!("{log}99.9,1,2,3,4").as_bytes()).unwrap();
        until("the rows", || rows_on_disk(&work) == log.lines().count() - 1);
        signal(&child, name);
        let outcome = finish(child);
        assert!(outcome.code == Some(0) && outcome.out.contains("unfinished"), "{}", outcome.err);
        assert!(outcome.err.contains("cut the recording short: the rest of standard input was not read"));
        assert_eq!(work.words("Telemetry"), ["outlap", "", "unfinished", "ideal"]);
        assert!(work.laps("Telemetry")[2].metadata.total_time < 99.0, "half a line was taken for a row");
    }
}

#[test]
fn a_kill_loses_no_row_that_is_a_second_old_with_or_without_a_track() {
    for (option, words) in [(" --track track.toml", &["outlap", "", "unfinished"][..]), ("", &["unfinished"])] {
        let (work, fixes) = (Work::new().with_nmea(), drive(0, 1.5).len());
        let mut child = work.start(&format!("record -{option}"));
        child.stdin.as_mut().unwrap().write_all(&lapgate::demo::nmea(0, 1.5, 10).1).unwrap();
        until("the rows", || rows_on_disk(&work) == fixes);
        child.kill().and_then(|()| child.wait()).unwrap();

        assert!(work.run("demo").err.contains("recovered"));
        let laps: Vec<_> = work.laps("Telemetry").into_iter().filter(|lap| lap.metadata.dated).collect();
        assert_eq!(laps.iter().map(|lap| lap.result.verdict.word()).collect::<Vec<_>>(), words);
        assert_eq!(laps.iter().map(|lap| rows(lap).len()).sum::<usize>(), fixes);
        assert!(work.files("Telemetry").iter().all(|(name, _)| !name.starts_with('.')));
    }
}

/// A pseudo-terminal behind the link `port`, as udev names a device.
pub fn plug_in(work: &Work) -> (TTYPort, TTYPort) {
    let (mut near, mut far) = TTYPort::pair().unwrap();
    far.set_exclusive(false).and(near.set_timeout(Duration::from_secs(30))).unwrap();
    // SAFETY: `far` keeps the descriptor open. It stays only to count the unread bytes, so it must hold no lock.
    File::from(unsafe { BorrowedFd::borrow_raw(far.as_raw_fd()) }.try_clone_to_owned().unwrap()).unlock().unwrap();
    std::os::unix::fs::symlink(far.name().unwrap(), work.path("port")).unwrap();
    (near, far)
}

#[test]
fn a_port_is_waited_for_and_picked_up_again_with_nmea_or_a_lap_stream() {
    for bytes in [lapgate::demo::nmea(0, 3.3, 10).1, crate::stream::stream(0, 3.3, 10)] {
        let work = Work::new().with_nmea();
        work.run("record log.nmea --track track.toml -o direct");
        let child = work.start(if bytes[0] == b'$' {
            "record serial:port@9600 --track track.toml"
        } else {
            "record serial:port"
        });
        std::thread::sleep(Duration::from_millis(300));

        let middle = bytes[..bytes.len() / 2].iter().rposition(|&byte| byte == b'\n').unwrap() + 1;
        for (part, laps) in [(&bytes[..middle], 1), (&bytes[middle..], 3)] {
            let (mut port, far) = plug_in(&work);
            // In small pieces, since only the wait for room has a timeout.
            let noise: &[u8] = if laps == 1 { b"\xFF\x00noise" } else { b"" };
            [noise, part].concat().chunks(64).for_each(|piece| port.write_all(piece).unwrap());
            until("the laps", || far.bytes_to_read().unwrap() == 0 && work.times("Telemetry").len() == laps);
            std::thread::sleep(Duration::from_millis(300));
            std::fs::remove_file(work.path("port")).unwrap();
        }
        signal(&child, "TERM");
        let messages = finish(child).err;
        assert!(messages.contains("waiting for port") && !messages.contains("cut the recording short"));
        assert!(work.files("Telemetry") == work.files("direct"));
    }
}

#[test]
fn a_folder_that_takes_no_laps_is_reported_before_the_source_says_anything() {
    let work = Work::new();
    work.write("file", "");
    for source in ["-", "serial:port", "dirt://127.0.0.1:0"] {
        let mut child = work.start(&format!("record {source} -o file/laps"));
        let _silent = child.stdin.take();
        let outcome = finish(child);
        assert!(outcome.code == Some(1) && outcome.err.contains("cannot write laps into file/laps"), "{}", outcome.err);
    }
}
