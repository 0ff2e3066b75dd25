//! What each release stored must open whole in this one.

use std::fs;
use std::path::{Path, PathBuf};

use lapgate::Track;
use serde_json::Value;

use crate::support::*;

pub fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/0.1.0").join(name)
}

/// A copy, since opening a folder may write to it.
fn work() -> Work {
    let work = Work::new();
    work.copy_in(&stored(""), "");
    work
}

fn csvs(work: &Work, folder: &str) -> Vec<(String, Vec<u8>)> {
    work.files(folder).into_iter().filter(|(name, _)| name.ends_with(".csv")).collect()
}

#[test]
fn lap_folders_list_all_that_they_did() {
    let work = work();
    for folder in ["laps", "league"] {
        let then: Vec<Value> = serde_json::from_slice(&fs::read(stored(&format!("{folder}.json"))).unwrap()).unwrap();
        let now: Vec<Value> = serde_json::from_str(&work.run(&format!("laps {folder} --json")).out).unwrap();
        assert_eq!(now.len(), then.len());
        for lap in then {
            let same = now.iter().find(|other| other["csvFile"] == lap["csvFile"]).unwrap();
            for (key, value) in lap.as_object().unwrap() {
                assert_eq!(&same[key], value, "{key} of {}", lap["csvFile"]);
            }
        }
        for lap in work.laps(folder) {
            assert_eq!(rows(&lap).len() as u64, lap.metadata.count);
        }
    }
}

#[test]
fn the_track_file_and_the_lap_stream_give_the_rows_that_they_did() {
    let work = work();
    assert_eq!(Track::load(work.path("track.toml")).unwrap().gates.len(), 3);
    work.run("record log.nmea --track track.toml -o from-log");
    work.run("record stream.txt -o from-stream");
    assert!(csvs(&work, "from-log") == csvs(&work, "laps"));
    assert!(csvs(&work, "from-stream") == csvs(&work, "laps"));
}

#[test]
fn recording_into_an_old_folder_adds_no_lap_twice() {
    let work = work();
    let before = csvs(&work, "laps");
    work.run("record log.nmea --track track.toml -o laps");
    assert!(csvs(&work, "laps") == before);
}

#[test]
fn an_old_lap_can_be_ruled_on() {
    let work = work();
    let best = work.laps("laps").remove(2);
    work.run(&format!("rule {} --strike --reason test -o laps", best.id()));
    assert!(work.run("laps laps").out.contains("0:12.492*"));
}

#[test]
fn a_killed_recorders_draft_is_recovered() {
    let work = work();
    work.write("other.csv", plain_csv(0, 0.1)).write("other.toml", plain_track());
    work.run("record other.csv --track other.toml -o killed");
    let laps = work.driven("killed");
    let recovered = laps.iter().find(|lap| lap.metadata.track_name == "Roundabout" && lap.result.number == 2).unwrap();
    assert_eq!(recovered.result.verdict.word(), "unfinished");
    assert!(recovered.metadata.count > 0);
    assert_eq!(rows(recovered).len() as u64, recovered.metadata.count);
}

#[test]
fn the_keys_stay_the_same() {
    let work = work();
    let then = fs::read_to_string(stored("keys.txt")).unwrap();
    let now = then + "steward    http://127.0.0.1:45931/#key=840c8453d85150e538791c828d34dd2b\n";
    assert_eq!(work.run("keys -o league").out, now);
    assert!(!work.path("league/.lapgate-keys.json").exists());
    assert_eq!(work.run("keys -o league").out, now);
    assert_eq!(work.run("keys").out, now);
}

#[test]
fn a_copy_of_the_old_keys_brings_no_withdrawn_key_back() {
    let work = work();
    work.run("invite Red --revoke -o league");
    work.copy_in(&stored("league"), "league");
    assert!(!work.run("keys -o league").out.contains("Red"));
}

#[test]
fn damaged_keys_are_neither_replaced_nor_removed() {
    for file in ["league/.lapgate-keys.json", ".keys/keys.json"] {
        let work = work();
        work.write(file, "{");
        assert_eq!(work.attempt("keys -o league").code, Some(1));
        assert_eq!(fs::read_to_string(work.path(file)).unwrap(), "{");
        assert!(work.path("league/.lapgate-keys.json").exists());
    }
}
