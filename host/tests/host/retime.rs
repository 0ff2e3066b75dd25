//! Moving a folder's gates.

use lapgate::Track;

use crate::rulings::best;
use crate::support::*;

/// Records the log, and writes `moved.toml` with a change to its track.
fn recorded(change: impl FnOnce(&mut Track)) -> Work {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml");
    let mut track = Track::load(work.path("track.toml")).unwrap();
    change(&mut track);
    work.write("moved.toml", toml::to_string(&track).unwrap());
    work
}

fn row_count(work: &Work) -> usize {
    work.driven("Telemetry").iter().map(|lap| rows(lap).len()).sum()
}

#[test]
fn the_laps_are_those_of_a_recording_on_the_new_gates() {
    let work = recorded(|track| track.gates.rotate_left(1));
    let count = row_count(&work);
    work.run("record log.nmea --track moved.toml -o expected");
    for _ in 0..2 {
        work.run("retime Telemetry --track moved.toml");
        assert_eq!(work.words("Telemetry"), work.words("expected"));
        assert_near(&work.times("Telemetry"), &work.times("expected"), 1e-3);
        assert_eq!(row_count(&work), count);
    }
    work.run("record log.nmea");
    assert_eq!(work.words("Telemetry"), work.words("expected"));
}

#[test]
fn gates_are_put_in_driving_order_behind_a_new_start_line() {
    let work = recorded(|track| track.gates.swap(0, 1));
    work.run("retime Telemetry --track moved.toml");
    let laps = work.finished("Telemetry");
    assert_eq!(laps.len(), 2);
    assert!(laps.iter().all(|lap| lap.valid && lap.sectors_time.iter().all(Option::is_some)));
}

#[test]
fn a_ruling_follows_its_lap() {
    let work = recorded(|track| track.gates.truncate(2));
    let struck = best(&work);
    work.run(&format!("rule {} --strike --reason cut", struck.id()));
    work.run("retime Telemetry --track moved.toml");
    let ruled: Vec<_> = work.laps("Telemetry").into_iter().filter(|lap| !lap.rulings.is_empty()).collect();
    assert_eq!(ruled.len(), 1);
    assert_eq!(ruled[0].result.sectors.len(), 2);
    assert_near(&[ruled[0].metadata.lap_time], &[struck.metadata.lap_time], 1e-3);
}

#[test]
fn there_and_back_again_gives_each_lap_one_id() {
    for turn in [1, 2] {
        let work = recorded(|track| track.gates.rotate_left(turn));
        let ids = || work.driven("Telemetry").iter().map(lapgate::Lap::id).collect::<Vec<_>>();
        let before = ids();
        work.run("retime Telemetry --track moved.toml");
        work.run("record log.nmea --track track.toml");
        assert_eq!(ids().len(), before.len());
        assert_eq!(work.files("Telemetry").iter().filter(|(name, _)| name.ends_with(".csv")).count(), before.len() + 1);
    }
}

#[test]
fn a_lap_that_was_filed_away_stays_in_its_session_and_keeps_its_place() {
    let work = recorded(|track| track.gates.rotate_left(1));
    let lap = work.laps("Telemetry").remove(1);
    for suffix in ["", ".metadata"] {
        let from = format!("{}{suffix}", lap.path.display());
        work.write(&format!("Telemetry/kept/first.csv{suffix}"), std::fs::read(&from).unwrap());
        std::fs::remove_file(from).unwrap();
    }
    work.run("record log.nmea --track moved.toml -o expected");
    work.run("retime Telemetry --track moved.toml");
    assert_eq!(work.words("Telemetry"), work.words("expected"));
    assert_near(&work.times("Telemetry"), &work.times("expected"), 1e-3);
    assert_eq!(lapgate::Lap::open(work.path("Telemetry/kept/first.csv")).unwrap().id(), lap.id());
}

#[test]
fn thinned_laps_keep_their_ids() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml --frequency 0.5");
    let ids = || work.finished("Telemetry").iter().map(|lap| lap.id).collect::<Vec<_>>();
    let before = ids();
    work.run("retime Telemetry --track track.toml");
    assert_eq!(ids(), before);
    work.run("record log.nmea --track track.toml");
    assert_eq!(work.words("Telemetry"), ["outlap", "", "", "", "unfinished", "ideal"]);
}

#[test]
fn gates_of_another_place_change_nothing() {
    let work = recorded(|track| track.gates[0].place = lapgate::Place::globe(47.25, 14.76).unwrap());
    let before = work.files("Telemetry");
    assert_eq!(work.attempt("retime Telemetry --track moved.toml").code, Some(1));
    assert!(work.files("Telemetry") == before);
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_laps_or_the_new() {
    let work = recorded(|track| track.gates.rotate_left(1));
    let count = row_count(&work);
    work.copy_in(&work.path("Telemetry"), "old").copy_in(&work.path("Telemetry"), "new");
    let began = std::time::Instant::now();
    work.run("retime new --track moved.toml");
    let whole = began.elapsed();

    const MOMENTS: u32 = 40;
    for moment in 0..MOMENTS {
        std::fs::remove_dir_all(work.path("Telemetry")).unwrap();
        work.copy_in(&work.path("old"), "Telemetry");
        let mut child = work.start("retime Telemetry --track moved.toml");
        std::thread::sleep(whole * moment / MOMENTS);
        child.kill().unwrap();
        child.wait().unwrap();
        assert!([work.times("old"), work.times("new")].contains(&work.times("Telemetry")), "moment {moment}");
        assert_eq!(row_count(&work), count, "moment {moment}");
        work.run("retime Telemetry --track moved.toml");
        assert_eq!(work.words("Telemetry"), work.words("new"), "moment {moment}");
    }
}

#[test]
fn a_finished_lap_takes_nothing_from_the_unfinished_piece_after_it() {
    let work = recorded(|track| track.gates.rotate_left(1));
    work.write("longer.nmea", lapgate::demo::nmea(0, 3.45, 10).1).run("record longer.nmea --track track.toml -o day");
    let old = work.driven("day");
    let [.., last, piece] = old.as_slice() else { panic!("{old:?}") };
    work.run(&format!("rule {} --strike -o day", piece.id()));
    work.run("retime day --track moved.toml");
    let heir = work.driven("day").into_iter().rfind(|lap| lap.metadata.completed).unwrap();
    assert!(heir.id() == last.id() && heir.result.is_valid(), "{heir:?}");
}

#[test]
fn a_copy_on_the_old_gates_hides_no_lap() {
    let work = recorded(|track| track.gates.truncate(2));
    let lap = best(&work);
    let sidecar = lap.path.with_extension("csv.metadata");
    work.write("Telemetry/best/lap.csv", std::fs::read(&lap.path).unwrap());
    work.copy_in(&sidecar, "Telemetry/best/lap.csv.metadata");
    work.run("retime Telemetry --track moved.toml");
    assert!(work.driven("Telemetry").iter().all(|lap| lap.metadata.gates.len() == 2));
}
