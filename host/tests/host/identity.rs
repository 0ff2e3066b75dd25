//! One lap is one lap, however often and in whatever way it is recorded.

use lapgate::model::LapId;

use crate::support::*;

const RECORD: &str = "record log.nmea --track track.toml";

fn ids(work: &Work, folder: &str) -> Vec<LapId> {
    work.driven(folder).iter().map(|lap| lap.id()).collect()
}

/// Each lap's rows, as the values of one channel.
fn column(work: &Work, folder: &str, name: &str) -> Vec<Vec<f64>> {
    let values = |lap: &lapgate::Lap| {
        let index = lap.rows().unwrap().channels().iter().position(|channel| channel.name() == name).unwrap();
        rows(lap).iter().map(|row| row.values[index]).collect()
    };
    work.driven(folder).iter().map(values).collect()
}

#[test]
fn a_second_recording_loses_no_row_or_channel_in_either_order() {
    let work = Work::new().with_nmea();
    work.run(&format!("{RECORD} -o once"));
    let options = [" --frequency 2", " --channels SPEED", " --channels SPEED --frequency 1"];
    let orders = options.iter().flat_map(|&option| [["", option], [option, ""]]);
    for (index, order) in orders.enumerate() {
        let folder = index.to_string();
        for option in order {
            work.run(&format!("{RECORD} -o {folder}{option}"));
        }
        assert_eq!(ids(&work, &folder), ids(&work, "once"), "{order:?}");
        assert_eq!(work.words(&folder), work.words("once"), "{order:?}");
        for channel in ["SPEED", "LATITUDE"] {
            assert!(column(&work, &folder, channel) == column(&work, "once", channel), "{channel} {order:?}");
        }
    }
}

#[test]
fn two_recordings_with_other_channels_give_laps_with_both() {
    let work = Work::new().with_nmea();
    work.run(&format!("{RECORD} -o once"));
    work.run(&format!("{RECORD} --channels SPEED"));
    work.run(&format!("{RECORD} --channels HEADING"));
    for channel in ["SPEED", "HEADING"] {
        assert!(column(&work, "Telemetry", channel) == column(&work, "once", channel), "{channel}");
    }
}

#[test]
fn the_driver_who_is_named_last_has_the_laps() {
    let work = Work::new().with_nmea();
    for option in ["", " --driver Bleu", " --driver Blue", ""] {
        work.run(&format!("{RECORD}{option}"));
    }
    assert_eq!(work.words("Telemetry"), ["outlap", "", "", "", "unfinished", "ideal"]);
    assert!(work.laps("Telemetry").iter().all(|lap| lap.metadata.driver == "Blue"));
}

#[test]
fn a_second_recording_without_the_track_file_keeps_its_gates() {
    let work = Work::new().with_nmea();
    work.run(RECORD);
    let before = work.files("Telemetry");
    work.run("record log.nmea");
    assert!(work.files("Telemetry") == before);
}

#[test]
fn an_ideal_lap_goes_with_the_lap_that_it_was_made_of() {
    let work = Work::new().with_nmea();
    work.run(RECORD);
    let ideal = work.ideal("Telemetry");
    for suffix in ["", ".metadata"] {
        std::fs::remove_file(work.path(format!("Telemetry/{}{suffix}", ideal.metadata.ideal_sector_origin[1])))
            .unwrap();
    }
    assert!(!work.run("laps").out.contains(&ideal.result.time.to_string()));
}

#[test]
fn two_drivers_who_are_out_together_keep_their_own_laps() {
    let work = Work::new().with_nmea();
    work.write("red.nmea", lapgate::demo::nmea(1, 3.3, 10).1);
    work.run(&format!("{RECORD} --driver Blue"));
    work.run("record red.nmea --track track.toml --driver Red");
    for driver in ["Blue", "Red"] {
        assert_eq!(work.finished("Telemetry").iter().filter(|lap| lap.driver == driver).count(), 3);
    }
}

#[test]
fn a_log_that_has_grown_adds_only_its_new_laps() {
    let work = Work::new().with_nmea();
    work.run(RECORD);
    work.write("log.nmea", lapgate::demo::nmea(0, 4.3, 10).1).run(RECORD);
    work.run(&format!("{RECORD} -o once"));
    assert!(work.files("Telemetry") == work.files("once"));
}

#[test]
fn a_folder_that_is_recorded_again_keeps_its_results() {
    let work = Work::new();
    let league = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/0.1.0/league");
    work.copy_in(&league, "league").run("record league -o again");
    let results = |folder| work.driven(folder).into_iter().map(|lap| (lap.id(), lap.result)).collect::<Vec<_>>();
    assert_eq!(results("again"), results("league"));
    assert!(work.words("again").contains(&"invalid"));
}
