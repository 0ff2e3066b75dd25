//! A large folder has an index, and answers as it would without one.

use std::f64::consts::TAU;
use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use lapgate::Lap;

use crate::support::*;

const LAPS: usize = 510;
const LAP_SECONDS: f64 = 12.0;
const RADIUS: f64 = 50.0;
const INDEX: &str = "Telemetry/.lapgate-index";
const DAY: f64 = 86_400.0;

/// Laps of a ring, no two alike, from a time on the log's clock.
fn ring(from: f64, laps: usize) -> String {
    let mut log = String::from("TIME,POSITIONX,POSITIONZ\n");
    for step in 0..(laps + 1) * 24 {
        let time = step as f64 / 2.0;
        let angle = (time - 3.1 + (time / 7.0 + from).sin() / 2.0) / LAP_SECONDS * TAU;
        writeln!(log, "{:.1},{:.3},{:.3}", from + time, RADIUS - RADIUS * angle.cos(), RADIUS * angle.sin()).unwrap();
    }
    log
}

fn track(gates: [&str; 2]) -> String {
    format!("name = 'Ring'\nmin_lap = 5\n[[gates]]\n{}\n[[gates]]\n{}\n", gates[0], gates[1])
}

/// A folder whose index holds every lap.
fn season() -> Work {
    let gates = ["x = 0\nz = 0\nheading = 0", "x = 100\nz = 0\nheading = 180"];
    let work = Work::new();
    work.write("track.toml", track(gates)).write("moved.toml", track([gates[1], gates[0]]));
    work.write("season.csv", ring(NOON, LAPS)).run("record season.csv --track track.toml");
    for lap in work.laps("Telemetry") {
        make_old(&sidecar(&lap));
    }
    assert_eq!(work.finished("Telemetry").len(), LAPS);
    assert!(work.path(INDEX).is_dir());
    work
}

fn sidecar(lap: &Lap) -> PathBuf {
    lap.path.with_extension("csv.metadata")
}

fn make_old(file: &Path) {
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs_f64(NOON);
    File::options().write(true).open(file).unwrap().set_modified(long_ago).unwrap();
}

fn move_pair(lap: &Lap, to: &Path) {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::rename(&lap.path, to).unwrap();
    fs::rename(sidecar(lap), to.with_extension("csv.metadata")).unwrap();
}

/// The folder's laps, each of which is what its own files say.
#[track_caller]
fn true_laps(work: &Work) -> Vec<Lap> {
    let laps = work.laps("Telemetry");
    for lap in &laps {
        assert_eq!(*lap, Lap::open(&lap.path).unwrap());
    }
    laps
}

fn csv_count(work: &Work) -> usize {
    let names = fs::read_dir(work.path("Telemetry")).unwrap().map(|entry| entry.unwrap().path());
    names.filter(|path| path.extension().is_some_and(|extension| extension == "csv")).count()
}

#[test]
fn changes_by_hand_show_at_once() {
    let work = season();
    let laps = true_laps(&work);

    // Neither its size nor its date shows this edit.
    let edited = fs::read_to_string(sidecar(&laps[3])).unwrap().replace("\"Ring\"", "\"Loop\"");
    fs::write(sidecar(&laps[3]), edited).unwrap();
    if cfg!(unix) {
        make_old(&sidecar(&laps[3]));
    }
    move_pair(&laps[4], &work.path("gone/lap.csv"));
    move_pair(&laps[5], &work.path("Telemetry/filed/my best.csv"));
    fs::write(sidecar(&laps[6]), "torn").unwrap();
    work.write("other.csv", ring(NOON + DAY, 1)).run("record other.csv --track track.toml -o other");
    work.copy_in(&work.path("other"), "Telemetry");
    work.run(&format!("rule {} --strike", laps[7].id()));

    for _ in 0..2 {
        let now = work.laps("Telemetry");
        let known_as = |old: &Lap| now.iter().find(|lap| lap.id() == old.id());
        assert_eq!(known_as(&laps[3]).unwrap().metadata.track_name, "Loop");
        assert!(known_as(&laps[4]).is_none());
        assert_eq!(known_as(&laps[5]).unwrap().name(), "my best.csv");
        assert!(known_as(&laps[6]).is_none());
        assert!(!known_as(&laps[7]).unwrap().result.is_valid());
        assert!(work.laps("other").iter().all(|lap| known_as(lap).is_some()));
    }
    let listing = work.run("laps Telemetry --json");
    assert!(listing.err.contains("passed over"), "{}", listing.err);
    fs::remove_dir_all(work.path(INDEX)).unwrap();
    assert_eq!(work.run("laps Telemetry --json").out, listing.out);
}

#[test]
fn a_damaged_index_changes_no_answer() {
    let work = season();
    let laps = true_laps(&work);
    let file = work.path(INDEX).join("laps.sqlite");
    let whole = fs::read(&file).unwrap();
    let spotted = |step: usize| {
        let mut bytes = whole.clone();
        bytes.iter_mut().skip(step).step_by(step).for_each(|byte| *byte ^= 0x11);
        bytes
    };
    let damages = [Vec::new(), b"no database".repeat(99), whole[..whole.len() / 2].into()];
    for bytes in damages.into_iter().chain([997, 4099, 20_011].map(spotted)) {
        work.write(&format!("{INDEX}/laps.sqlite"), bytes);
        assert_eq!(work.laps("Telemetry"), laps);
        assert_eq!(work.laps("Telemetry"), laps);
    }

    fs::remove_dir_all(work.path(INDEX)).ok();
    work.write(INDEX, "a file in its way");
    work.run("record season.csv --track track.toml");
    assert_eq!(work.laps("Telemetry"), laps);
}

#[test]
fn a_recorder_finds_the_drives_that_are_there_however_they_came() {
    let work = season();
    for (log, from) in [("recorded", NOON + DAY), ("copied", NOON + 2.0 * DAY), ("undated", 0.0)] {
        work.write(&format!("{log}.csv"), ring(from, 3));
    }
    // Only the laps tell of the track.
    fs::remove_file(sidecar(&work.ideal("Telemetry"))).unwrap();
    fs::remove_file(work.ideal("Telemetry").path).unwrap();
    assert!(work.run("record recorded.csv").err.contains("the saved track of"));
    work.run("record undated.csv --track track.toml");
    work.run("record copied.csv --track track.toml -o other");
    work.copy_in(&work.path("other"), "Telemetry");
    let count = csv_count(&work);

    // On other gates, no lap has the name or the id that it would have had.
    let record_all = || {
        for log in ["copied", "recorded", "undated"] {
            work.run(&format!("record {log}.csv --track moved.toml"));
        }
    };
    record_all();
    let on_moved_gates = |lap: &&Lap| lap.metadata.gates[0].heading == Some(180.0);
    let laps = true_laps(&work);
    let sessions: std::collections::HashSet<_> = laps.iter().map(|lap| lap.metadata.session).collect();
    assert_eq!(sessions.len(), 4);
    assert_eq!(laps.iter().filter(on_moved_gates).count(), 3 * work.laps("other").len());
    assert_eq!(csv_count(&work), count);

    // A lap that was deleted by hand comes back.
    move_pair(
        laps.iter().rfind(|lap| on_moved_gates(lap) && lap.result.is_valid()).unwrap(),
        &work.path("gone/lap.csv"),
    );
    record_all();
    assert_eq!(csv_count(&work), count);
}

#[test]
fn a_recorder_misses_nothing_that_comes_while_it_runs() {
    let work = season();
    work.write("copied.csv", ring(NOON + DAY, 3)).run("record copied.csv --track track.toml -o other");
    let subject = lapgate::Subject {
        track: lapgate::Track::load(work.path("track.toml")).unwrap(),
        channels: Vec::new(),
        driver: String::new(),
    };
    let running = lapgate::LapFolder::open(work.path("Telemetry"), subject).unwrap();
    work.copy_in(&work.path("other"), "Telemetry");
    running.close().unwrap();

    let count = csv_count(&work);
    work.run("record copied.csv --track moved.toml");
    assert_eq!(csv_count(&work), count);
}
