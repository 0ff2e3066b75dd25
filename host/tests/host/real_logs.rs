//! Real recordings against their expected times. They come from the folder in `LAPGATE_LOGS`.

use std::fs;
use std::path::{Path, PathBuf};

use lapgate::core::delta::{Delta, Knot};
use lapgate::source::{Context, Item, Source};
use lapgate::{LapFolder, Sampling, Session, Subject, Track};
use serde::Deserialize;

use crate::analysis::{argument, comparison, gaps};
use crate::support::*;

#[derive(Deserialize)]
struct Expected {
    laps: Vec<f64>,
    tolerance: f64,
    ideal: Option<f64>,
    date: Option<String>,
    #[serde(default, alias = "first_two_sectors")]
    sectors: Vec<Vec<f64>>,
}

impl Expected {
    fn of(folder: &Path) -> Self {
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap()
    }

    fn check(&self, work: &Work) {
        assert_near(&work.times("Telemetry"), &self.laps, self.tolerance);
        self.ideal
            .inspect(|&ideal| assert_near(&[work.ideal("Telemetry").metadata.lap_time], &[ideal], self.tolerance));
        for (lap, sectors) in work.finished("Telemetry").iter().zip(&self.sectors) {
            assert_near(
                &lap.sectors_time.iter().flatten().copied().take(sectors.len()).collect::<Vec<_>>(),
                sectors,
                self.tolerance,
            );
        }
    }
}

pub fn log_in(folder: &Path) -> Option<PathBuf> {
    fs::read_dir(folder)
        .ok()?
        .flatten()
        .map(|entry| entry.path())
        .find(|path| path.file_stem().is_some_and(|stem| stem == "log"))
}

pub fn word(path: impl AsRef<Path>) -> String {
    path.as_ref().to_str().unwrap().replace(' ', "~")
}

fn record(folder: &Path, with_track: bool, options: &str) -> Work {
    let (work, _) = (Work::new(), println!("{}", folder.display()));
    let track = if with_track { format!(" --track {}", word(folder.join("track.toml"))) } else { String::new() };
    work.run(&format!("record {}{track}{options}", word(log_in(folder).unwrap())));
    work
}

fn with_tracks(logs: &Path) -> Vec<PathBuf> {
    let folders: Vec<_> = fs::read_dir(logs)
        .unwrap()
        .flatten()
        .map(|entry| entry.path())
        .filter(|folder| folder.join("track.toml").exists())
        .collect();
    assert!(!folders.is_empty());
    folders
}

#[test]
fn every_log_with_a_track_meets_its_expected_times() {
    let Some(logs) = real_logs("expected times") else { return };
    for folder in with_tracks(&logs) {
        Expected::of(&folder).check(&record(&folder, true, ""));
    }
}

#[test]
fn every_log_without_its_track_gives_as_many_laps_and_the_same_best() {
    let Some(logs) = real_logs("found tracks") else { return };
    let best = |times: &[f64]| times.iter().copied().fold(f64::INFINITY, f64::min);
    for folder in with_tracks(&logs) {
        let (times, expected) = (record(&folder, false, "").times("Telemetry"), Expected::of(&folder).laps);
        assert!(times.len().abs_diff(expected.len()) <= 1, "{times:?}");
        assert_near(&[best(&times)], &[best(&expected)], best(&expected) / 100.0);
    }
    assert_eq!(record(&logs.join("no-laps-vbox"), false, "").words("Telemetry"), ["unfinished"]);
    assert_near(&record(&logs.join("stage-racechrono-v2"), false, "").times("Telemetry"), &[45.862], 0.01);
    // The phone's own best is 1:47.089.
    let poor = record(&logs.join("poor-gps-trackaddict"), false, "").finished("Telemetry");
    assert!(poor.iter().any(|lap| !lap.valid) && poor.iter().filter(|lap| lap.valid).all(|lap| lap.lap_time > 106.0));
}

#[test]
fn cut_to_one_hertz_at_any_phase_every_sector_stays_within_5_ms() {
    let Some(logs) = real_logs("1 Hz") else { return };
    let folder = logs.join("orlando-doves");
    let times = |work: &Work, output: &str| {
        work.finished(output)
            .iter()
            .flat_map(|lap| lap.sectors_time.iter().flatten().copied().chain([lap.lap_time]))
            .collect::<Vec<_>>()
    };
    let (work, log) = (record(&folder, true, ""), fs::read_to_string(folder.join("log.dovex")).unwrap());
    let lines: Vec<_> = log.split_inclusive('\n').skip_while(|line| !line.starts_with("timestamp")).collect();
    for phase in 0..25 {
        work.write(
            "cut.csv",
            lines[..1].iter().chain(lines[1 + phase..].iter().step_by(25)).copied().collect::<String>(),
        );
        work.run(&format!("record cut.csv --track {} -o {phase}", word(folder.join("track.toml"))));
        assert_near(&times(&work, &phase.to_string()), &times(&work, "Telemetry"), 0.005);
    }
}

#[test]
fn perrinns_real_files_are_listed_joined_and_compared() {
    let Some(logs) = real_logs("PERRINN's files") else { return };
    let folder = logs.join("nordschleife-perrinn");
    let work = record(&folder, true, " --driver Blue");
    let table = work.run(&format!("laps {}", word(&folder))).out;
    assert!(["5:08.342*", "5:08.327", "5:12.667"].iter().all(|time| table.contains(time)), "{table}");
    work.run(&format!("ideal Telemetry {} -o both", word(folder.join("laps"))));
    assert_near(&[work.ideal("both").metadata.lap_time], &[308.33], 0.02);

    let theirs = lapgate::lap::find(folder.join("laps")).unwrap();
    let data = comparison(&work, &format!("{} {}", argument(&theirs[1]), argument(&theirs[0])));
    assert_near(&[*gaps(&data).last().unwrap()], &[308.342 - 308.327], 0.002);
    assert!((20_600.0..20_750.0).contains(&data["distance"].as_array().unwrap().last().unwrap().as_f64().unwrap()));
}

#[test]
fn logs_without_a_track_file_give_their_devices_laps_and_dates() {
    let Some(logs) = real_logs("logs without a track file") else { return };
    for name in ["willow-harrys-csv", "essay-kart-racing-pro", "singapore-aim-b"] {
        let work = record(&logs.join(name), false, "");
        let expected = Expected::of(&logs.join(name));
        expected.check(&work);
        let first = work.laps("Telemetry").remove(0);
        assert!(expected.date.is_none_or(|date| first.name().starts_with(&date)), "{}", first.name());
    }
    // The GPX of the same day has no point on the line, which costs most where a lap begins at a walking pace.
    let mut times = record(&logs.join("willow-harrys-gpx"), false, "").times("Telemetry");
    // Its part lap comes round to the line through the paddock.
    times.retain(|&time| time > 60.0);
    let mut devices = Expected::of(&logs.join("willow-harrys-csv")).laps;
    assert_near(&[times.remove(3)], &[devices.remove(3)], 1.0);
    assert_near(&times, &devices, 0.15);
    for (name, laps) in [("kart-polar-gpx", 7), ("ridge-racecapture", 35), ("atlanta-garage61", 1)] {
        assert_eq!(record(&logs.join(name), false, "").times("Telemetry").len(), laps, "{name}");
    }
}

#[test]
fn two_exports_of_one_day_give_each_lap_once() {
    let Some(logs) = real_logs("two exports") else { return };
    let mut names = ["willow-harrys-csv", "willow-harrys-gpx"];
    for _ in 0..2 {
        let work = record(&logs.join(names[0]), false, "");
        work.run(&format!("record {}", word(log_in(&logs.join(names[1])).unwrap())));
        assert_eq!(work.times("Telemetry").iter().filter(|&&time| time > 60.0).count(), 8, "{names:?}");
        names.reverse();
    }
}

#[test]
fn one_lap_in_two_exports_with_other_gates_has_no_gap() {
    let Some(logs) = real_logs("one lap in two exports") else { return };
    let work = Work::new();
    for form in ["csv", "gpx"] {
        work.run(&format!("record {} -o {form}", word(logs.join(format!("willow-harrys-{form}/log.{form}")))));
    }
    for laps in ["csv gpx", "gpx csv"] {
        assert_near(&[*gaps(&comparison(&work, laps)).last().unwrap()], &[0.0], 0.03);
    }
}

#[test]
fn two_loggers_on_one_circuit_share_a_track_in_either_order() {
    let Some(logs) = real_logs("two loggers") else { return };
    let mut names = ["amozoc-trackaddict", "amozoc-racechrono-vbo"];
    for _ in 0..2 {
        let work = Work::new();
        for name in names {
            work.run(&format!("record {}", word(log_in(&logs.join(name)).unwrap())));
        }
        assert_eq!(lapgate::store::by_gates(work.laps("Telemetry")).len(), 1, "{names:?}");
        // The others go through the pit lane.
        assert!(work.finished("Telemetry").iter().filter(|lap| lap.valid).count() >= 8, "{names:?}");
        names.reverse();
    }
}

#[cfg(unix)]
#[test]
fn three_dirt_runs_give_the_games_times_and_their_ideal_lap() {
    let Some(logs) = real_logs("DiRT") else { return };
    let (work, folder) = (Work::new(), logs.join("noorinbee-dirt"));
    let bytes = [1, 2, 3].map(|run| fs::read(folder.join(format!("run{run}.bin"))).unwrap()).concat();
    crate::dirt::record(&work, &bytes.chunks(264).collect::<Vec<_>>());
    Expected::of(&folder).check(&work);
    assert!(work.finished("Telemetry").iter().all(|lap| lap.sectors_time.iter().flatten().count() == 4));
}

/// How far the live delta in 2 KiB buffers is from that in unlimited ones, in milliseconds at each sample, sorted.
fn delta_errors(folder: &Path) -> Vec<f64> {
    let (work, track) = (Work::new(), Track::load(folder.join("track.toml")).unwrap());
    let mut session = Session::new(
        LapFolder::open(work.path("laps"), Subject { track, ..Subject::default() }).unwrap(),
        &Sampling::default(),
    )
    .unwrap();
    let mut deltas =
        [2048 / size_of::<Knot>(), 100_000].map(|knots| Delta::new(vec![Knot::EMPTY; knots], vec![Knot::EMPTY; knots]));
    let mut errors = Vec::new();
    let mut take = EachItem(|item: Item<'_>| {
        let Item::Reading(reading) = item else { return };
        session.record(&lapgate::Reading { values: &[], ..*reading }).unwrap();
        if let [Some(small), Some(unlimited)] = deltas.each_mut().map(|delta| delta.update(session.timer())) {
            errors.push((small.to_best - unlimited.to_best).secs_f64().abs() * 1e3);
        }
    });
    Source::File(log_in(folder).unwrap()).read(&Context::default(), &mut take).unwrap();
    errors.sort_by(f64::total_cmp);
    errors
}

#[test]
fn the_live_delta_in_2_kib_is_within_10_ms_of_unlimited() {
    let Some(logs) = real_logs("live delta") else { return };
    let figures =
        ["orlando-doves", "orlando-nmea-damaged", "orlando-nmea-short", "orlando-nmea-transponder"].map(|name| {
            let errors = delta_errors(&logs.join(name));
            let (nearly_all, worst) = (errors[errors.len() * 99 / 100], errors[errors.len() - 1]);
            println!("{name}: 99% of {} samples within {nearly_all:.1} ms, all within {worst:.1} ms", errors.len());
            errors.len() > 500 && nearly_all <= 10.0 && worst <= 50.0
        });
    assert_eq!(figures, [true; 4]);
}
