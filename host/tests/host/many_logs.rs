//! Logs that are recorded at once leave what they leave one at a time.

use lapgate::demo;
use lapgate::record::{Feed, Options, Recording};

use crate::circuits::{Circuit, Log};
use crate::support::*;

/// Days at three tracks, with every way in which a log can depend on those before it.
fn season() -> Work {
    let circuits =
        [(1, 1.0, 47.0), (2, 1.0, 47.5), (1, 0.8, 47.0)].map(|(seed, scale, at)| Circuit::new(seed, scale, at));
    let outing = |day: u32, circuit: usize, laps: f64| {
        let mut log = Log::new();
        log.clock += f64::from(day) * 86_400.0;
        log.drive(&circuits[circuit], 0.1..laps, 20.0 + f64::from(day));
        log.text
    };
    let rows = |log: &str, rows: std::ops::Range<usize>| {
        let rows = log.split_inclusive('\n').skip(1).take(rows.end).skip(rows.start);
        Log::HEAD.to_owned() + &rows.collect::<String>()
    };
    let in_parts = outing(3, 0, 4.5);
    let copied = outing(4, 1, 3.5);
    let thinned: String = copied.split_inclusive('\n').step_by(2).collect();
    let damaged = outing(5, 0, 3.2).replacen("\n178", "\nbad\n178", 40);
    let logs = [
        outing(0, 0, 3.5),
        outing(1, 0, 3.5),
        outing(2, 1, 3.5),
        rows(&in_parts, 0..900),
        rows(&in_parts, 900..1700),
        rows(&in_parts, 1700..usize::MAX),
        copied.clone(),
        copied.clone(),
        thinned + "torn\n",
        rows(&copied, 300..1500),
        "time,lat,lon\n3,1,1\n2,1,1\n1,1,1\n0,1,1\n".into(),
        damaged,
        outing(6, 2, 3.5),
        outing(7, 0, 0.5),
        outing(8, 2, 3.5) + &rows(&outing(9, 1, 3.5), 0..usize::MAX)[Log::HEAD.len()..],
        // Another car at the same times, whose laps would have the same names.
        outing(0, 0, 3.5).replace(",47.", ",48.").replace(",46.", ",47."),
        String::from_utf8(demo::nmea(0, 3.3, 10).1).unwrap(),
        outing(10, 0, 30.5),
    ];
    let work = Work::new();
    for (number, log) in logs.iter().enumerate() {
        work.write(&format!("logs/{number}"), log);
    }
    work
}

fn names(files: &[(String, Vec<u8>)]) -> Vec<&str> {
    files.iter().map(|(name, _)| name.as_str()).collect()
}

#[test]
fn any_number_of_jobs_gives_the_files_and_messages_of_one() {
    let work = season();
    work.write("track.toml", toml::to_string(&demo::nmea(0, 0.1, 10).0).unwrap());
    for options in ["", " --track track.toml"] {
        let record_twice = |jobs: u32| {
            let results = [(); 2].map(|()| {
                let outcome = work.attempt(&format!("record logs -o out --jobs {jobs}{options}"));
                let messages: Vec<_> = outcome.err.lines().filter(|line| !line.ends_with(" MB")).collect();
                (messages.join("\n"), outcome.out, outcome.code, work.files("out"))
            });
            std::fs::remove_dir_all(work.path("out")).unwrap();
            results
        };
        let expected = record_twice(1);
        assert!(expected[0].0.contains("newest first") && expected[0].0.contains("damaged row"), "{}", expected[0].0);
        for jobs in [3, 18] {
            for (got, expected) in record_twice(jobs).iter().zip(&expected) {
                assert_eq!((&got.0, &got.1, got.2), (&expected.0, &expected.1, expected.2), "{jobs} jobs");
                assert_eq!(names(&got.3), names(&expected.3), "{jobs} jobs");
                assert!(got.3 == expected.3, "{jobs} jobs");
            }
        }
    }
}

#[test]
fn logs_at_once_give_the_files_of_one_recording_that_reads_each_in_turn() {
    let work = season();
    let options = Options { output: work.path("in turn"), ..Options::default() };
    let feeds = Feed::parse_all(&[work.path("logs")], &options.context).unwrap();
    let mut recording = Recording::new(options);
    assert_eq!(feeds.iter().filter(|feed| recording.read_next(feed).is_err()).count(), 1);
    recording.finish().unwrap();

    work.fails("record logs -o at~once --jobs 4", 1, "newest first");
    let [expected, got] = ["in turn", "at once"].map(|folder| work.files(folder));
    assert_eq!(names(&got), names(&expected));
    assert!(got == expected);
    assert!(names(&got).iter().filter(|name| name.ends_with(".toml")).count() >= 3);
    assert!(names(&got).iter().any(|name| name.contains("(2)")), "{:?}", names(&got));
}

#[test]
fn undated_logs_keep_their_order() {
    let work = Work::new();
    work.write("track.toml", plain_track());
    for seed in 0..6 {
        // The first takes longest.
        let log = plain_csv(seed, if seed == 0 { 9.2 } else { 1.2 });
        work.write(&format!("logs/{seed}"), format!("Driver,D{seed}\n{log}"));
    }
    work.run("record logs --track track.toml --jobs 6");
    let mut drivers: Vec<_> = work.driven("Telemetry").into_iter().map(|lap| lap.metadata.driver).collect();
    drivers.dedup();
    assert_eq!(drivers, ["D0", "D1", "D2", "D3", "D4", "D5"]);
}

#[cfg(unix)]
#[test]
fn a_write_error_is_the_only_reason_given_for_missing_laps() {
    let work = Work::new();
    work.write("track.toml", plain_track()).write("log", plain_csv(0, 200.2));
    for options in ["--track track.toml", ""] {
        let script = format!("trap '' XFSZ; ulimit -f 16; exec \"$0\" record log {options}");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_lapgate")]).current_dir(work.path(""));
        let said = String::from_utf8(shell.output().unwrap().stderr).unwrap();
        assert!(said.contains("cannot write laps into"), "{said}");
        assert!(!said.contains("no lap was") && !said.contains("no circuit"), "{said}");
    }
}
