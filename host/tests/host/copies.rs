//! Copies of a drive whose rows are not the recording's own, and what an export keeps of its laps' names.

use crate::motec::{log, with_beacons};
use crate::support::*;

#[test]
fn an_export_recorded_into_its_own_folder_changes_nothing() {
    let with_positions = Work::new().with_nmea();
    with_positions.run("record log.nmea --track track.toml");
    let two_outings = Work::new();
    two_outings.write("a.ld", with_beacons("Ring", "10:00:00", 90));
    two_outings.write("b.ld", with_beacons("Ring", "11:00:00", 91));
    two_outings.run("record a.ld b.ld");
    for work in [with_positions, two_outings] {
        let stored =
            || work.driven("Telemetry").iter().map(|lap| std::fs::read(&lap.path).unwrap()).collect::<Vec<_>>();
        let before = stored();
        work.run("export Telemetry --to motec -o own.ld");
        assert!(work.run("record own.ld").err.contains("stay as they are"));
        assert_eq!(stored().len(), before.len());
        assert!(stored() == before);
    }
}

#[test]
fn a_cut_log_and_the_whole_one_give_the_whole_laps_once_in_either_order() {
    let speeds = (0..150).map(|sample| 40 + sample % 7 * 10 + sample).collect();
    let numbers = (0..75).map(|second| (second + 25) / 30).collect();
    let channels = [("Lap Number", "", 1, numbers), ("Speed", "km/h", 2, speeds), ("Damper", "mm", 20, vec![7; 1500])];
    let whole = log("Ring", "10:00:00", &channels);
    for [first, second] in [["whole", "cut"], ["cut", "whole"]] {
        let work = Work::new();
        work.write("whole.ld", &whole).write("cut.ld", &whole[..whole.len() - 3000]);
        work.run("record whole.ld -o Whole");
        work.run(&format!("record {first}.ld"));
        work.run(&format!("record {second}.ld"));
        let stored =
            |folder| work.driven(folder).iter().map(|lap| std::fs::read(&lap.path).unwrap()).collect::<Vec<_>>();
        assert_eq!(work.times("Telemetry"), [30.0, 30.0]);
        assert!(stored("Telemetry") == stored("Whole"), "{first} first");
    }
}

#[test]
fn a_copy_with_other_values_is_not_merged() {
    let table = |oil: u32| (0..40).map(|row| format!("{row},47.{row:04},14,{oil}\n")).collect::<String>();
    let work = Work::new();
    work.write("a.csv", format!("time,lat,lon,oil\n{}", table(90))).run("record a.csv");
    let before = work.files("Telemetry");
    work.write("b.csv", format!("time,lat,lon,oil\n{}", table(91))).run("record b.csv");
    assert!(work.files("Telemetry") == before);
}

#[test]
fn a_motec_file_has_one_driver_and_keeps_the_names() {
    let work = Work::new();
    work.write("a.ld", with_beacons("Mór<\"&>Ring", "10:00:00", 90)).run("record a.ld --driver Kék");
    work.write("b.ld", with_beacons("Park", "11:00:00", 90)).run("record b.ld");
    work.fails("export Telemetry --to motec -o own.ld", 1, "--driver");
    work.fails("export Telemetry --to motec -o own.ld --driver Red", 1, "Red");
    assert!(!work.path("own.ld").exists());
    work.run("export Telemetry --to motec -o own.ld --driver kék");
    work.run("record own.ld -o Back");
    let laps = work.finished("Back");
    assert_eq!(laps.len(), 2);
    assert_eq!([laps[0].track_name.as_str(), &laps[0].driver], ["Mór<\"&>Ring", "Kék"]);
}
