//! Nothing is overwritten, nothing is stored twice, and no recorder touches another's files.

use std::fs;

use lapgate::core::Instant;
use lapgate::demo::{self, Car};
use lapgate::{LapFolder, Place, Reading, Sampling, Session, Subject};

use crate::support::*;

fn session(work: &Work, driver: &str) -> Session {
    let subject = Subject { track: demo::track(), channels: demo::channels(), driver: driver.into() };
    Session::new(LapFolder::open(work.path("laps"), subject).unwrap(), &Sampling::default()).unwrap()
}

fn drive_to(laps: f64, car: &mut Car, session: &mut Session) {
    while car.laps() < laps {
        session.record(&car.step()).unwrap();
    }
}

#[test]
fn a_lap_that_is_there_already_is_not_written_again() {
    let work = Work::new().with_nmea();
    work.write("plain.csv", plain_csv(0, 1.2)).write("plain.toml", plain_track());
    let record =
        || [work.run("record log.nmea --track track.toml").out, work.run("record plain.csv --track plain.toml").out];
    let tables = record();
    let renamed = &work.laps("Telemetry")[1].path;
    for suffix in ["", ".metadata"] {
        fs::rename(format!("{}{suffix}", renamed.display()), work.path(format!("Telemetry/my best.csv{suffix}")))
            .unwrap();
    }
    let count = work.files("Telemetry").len();
    // The plain log's dates are the wall clock's, which moves on.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_eq!(record(), tables);
    assert_eq!(work.files("Telemetry").len(), count);
}

#[test]
fn another_laps_file_of_the_same_name_is_left_alone() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml -o first");
    let name = work.laps("first")[1].name().to_owned();
    work.write(&format!("Telemetry/{name}"), "a shopping list");
    work.run("record log.nmea --track track.toml");
    assert_eq!(fs::read(work.path("Telemetry").join(&name)).unwrap(), b"a shopping list");
    assert!(work.path("Telemetry").join(name.replace(".csv", " (2).csv")).exists());
    let is_portable = |name: &str| !name.contains(['<', '>', ':', '"', '/', '\\', '|', '?', '*']);
    assert!(work.files("Telemetry").iter().all(|(name, _)| is_portable(name) && !name.starts_with('.')));
}

#[test]
fn a_lap_appears_only_when_it_is_whole() {
    let (work, mut car) = (Work::new(), Car::new(0));
    let mut session = session(&work, "");
    drive_to(0.99, &mut car, &mut session);
    session.flush().unwrap();
    assert!(work.files("laps").iter().all(|(name, _)| name.starts_with('.')));
    drive_to(1.01, &mut car, &mut session);
    assert_eq!(work.words("laps"), ["outlap", ""]);
}

#[test]
fn the_next_recorder_recovers_what_a_dead_one_left_and_leaves_a_live_ones_alone() {
    let (work, [mut first_car, mut second_car]) = (Work::new(), [Car::new(0), Car::new(1)]);
    let (mut dies, mut lives) = (session(&work, "Dies"), session(&work, "Lives"));
    drive_to(1.5, &mut first_car, &mut dies);
    drive_to(1.5, &mut second_car, &mut lives);
    dies.flush().unwrap();
    let (time, sector) = (dies.timer().lap_time(), dies.timer().splits().time(0));
    drop(dies);
    // A program that another test is starting may hold the dead one's lock for a moment.
    let unfinished =
        || work.laps("laps").into_iter().filter(|lap| lap.result.verdict.word() == "unfinished").collect::<Vec<_>>();
    until("the recovery", || session(&work, "Next").close().is_ok() && !unfinished().is_empty());

    let [recovered] = &unfinished()[..] else { panic!("the live recorder's lap was taken too") };
    assert_eq!(
        (recovered.metadata.driver.as_str(), recovered.metadata.duration().to_string(), recovered.result.sector(0)),
        ("Dies", time.to_string(), sector)
    );
    assert_eq!(recovered.metadata.count as usize, rows(recovered).len());
    drive_to(2.1, &mut second_car, &mut lives);
    assert_eq!(
        lives.close().unwrap().iter().filter(|lap| lap.metadata.valid && lap.metadata.dropped_rows == 0).count(),
        2
    );
    assert!(work.files("laps").iter().all(|(name, _)| !name.starts_with('.')));
}

#[test]
fn recorders_of_one_log_in_one_folder_at_once_make_each_lap_once() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml -o alone");
    let racers: Vec<_> = (0..4).map(|_| work.start("record log.nmea --track track.toml -o shared")).collect();
    assert!(racers.into_iter().map(finish).all(|outcome| outcome.code == Some(0)));
    assert!(work.files("shared") == work.files("alone"));
}

#[test]
fn parking_on_the_line_leaves_one_outlap_with_one_clock() {
    let (work, mut random) = (Work::new(), fastrand::Rng::with_seed(1));
    let mut session = session(&work, "");
    let Place::Plane { x, z } = demo::track().gates[0].place else { unreachable!() };
    for step in 0..3000 {
        let place = Place::plane(x + 3.0 * (random.f64() - 0.5), z + 3.0 * (random.f64() - 0.5));
        session.record(&Reading { place, ..Reading::new(Instant::from_millis(100 * step), &[0.0; 15]) }).unwrap();
    }
    let laps = session.finish().unwrap();
    assert_eq!(
        (work.files("laps").len(), laps[0].result.verdict.word(), laps[0].metadata.lap_time),
        (2, "outlap", 299.9)
    );
    let rows = rows(&laps[0]);
    assert_eq!((rows.len(), laps[0].metadata.dropped_rows), (3000, 0));
    assert!(
        rows.iter()
            .map(|row| row.fixed)
            .all(|row| (row.time - row.total_time).micros().abs() <= 10 && row.lap == 0 && row.marker.bits == 0)
    );
}

#[test]
fn a_folder_that_cannot_be_made_is_a_clear_error() {
    Work::new().with_nmea().fails(
        "record log.nmea --track track.toml -o log.nmea/laps",
        1,
        "cannot write laps into log.nmea/laps",
    );
}

#[test]
fn recording_again_keeps_a_copy_and_restores_lost_metadata() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml");
    let laps = work.laps("Telemetry");
    let sidecar = |lap: usize| laps[lap].path.with_extension("csv.metadata");
    work.copy_in(&laps[1].path, "Telemetry/keep.csv").copy_in(&sidecar(1), "Telemetry/keep.csv.metadata");
    let files = work.files("Telemetry");
    fs::remove_file(sidecar(2)).unwrap();
    fs::write(sidecar(3), "").unwrap();
    work.run("record log.nmea --track track.toml");
    assert!(work.files("Telemetry") == files);
}

#[test]
fn a_folder_knows_its_track_without_an_ideal_lap() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml");
    fs::remove_file(work.ideal("Telemetry").path).unwrap();
    work.write("other.nmea", demo::nmea(1, 2.3, 10).1).run("record other.nmea");
    let laps = work.finished("Telemetry");
    assert_eq!(laps.len(), 5);
    assert!(laps.iter().all(|lap| lap.gates == laps[0].gates));
}
