//! Whole days without a track file: several tracks, breaks, stray laps and logs in parts.

use lapgate::Track;
use lapgate::core::Vector;

use crate::circuits::{Circuit, Log};
use crate::support::*;

fn valid_times(work: &Work) -> Vec<f64> {
    work.finished("Telemetry").iter().filter(|lap| lap.valid).map(|lap| lap.lap_time).collect()
}

fn saved_tracks(work: &Work, folder: &str) -> Vec<Track> {
    let files = work.files(folder).into_iter().filter(|(name, _)| name.ends_with(".toml"));
    files.map(|(name, _)| Track::load(work.path(folder).join(name)).unwrap()).collect()
}

fn count_near(times: &[f64], time: f64) -> usize {
    times.iter().filter(|other| (*other - time).abs() < 0.02).count()
}

#[test]
fn two_outings_choose_one_start_line() {
    for seed in 0..8 {
        let work = Work::new();
        let circuit = Circuit::new(seed, 1.0, 47.0);
        let starts = [(0.1, 25.0, 0.0), (0.6, 18.0, 3.0)].map(|(from, speed, drift)| {
            let mut log = Log::new();
            log.drive_with(&circuit, from..from + 3.2, speed, |laps| {
                Some(Vector::towards(100.0 * laps as f32) * drift)
            });
            work.write("log", log.text).run(&format!("record log -o {speed}"));
            saved_tracks(&work, &speed.to_string())[0].gates[0].place
        });
        assert!(starts[0].distance(starts[1]).unwrap() < 10.0, "seed {seed}: {starts:?}");
    }
}

#[test]
fn each_circuit_and_layout_of_a_day_is_a_track_of_its_own() {
    let work = Work::new();
    let mut log = Log::new();
    let mut truth = Vec::new();
    for (circuit, pause) in [(1, 1.0, 47.0, 0.0), (1, 0.8, 47.0, 5000.0), (2, 1.0, 47.5, 0.0)]
        .map(|(seed, scale, latitude, pause)| (Circuit::new(seed, scale, latitude), pause))
    {
        truth.push(log.drive(&circuit, 0.0..4.0, 25.0));
        log.park(&circuit, 0.0, 60);
        log.clock += pause;
    }
    work.write("day", &log.text);
    for _ in 0..2 {
        work.run("record day");
        let times = valid_times(&work);
        assert_eq!(truth.iter().map(|&time| count_near(&times, time)).collect::<Vec<_>>(), [3; 3], "{times:?}");
        assert_eq!(saved_tracks(&work, "Telemetry").len(), 3);
        let kept: u64 = work.driven("Telemetry").iter().map(|lap| lap.metadata.count).sum();
        assert_eq!(kept as usize, log.text.lines().count() - 1);
    }
}

#[test]
fn a_live_source_finds_the_next_circuit_too() {
    let work = Work::new();
    let mut log = Log::new();
    let truth = [(1, 47.0), (2, 47.5)].map(|(seed, latitude)| {
        log.clock += 3600.0;
        log.drive(&Circuit::new(seed, 1.0, latitude), 0.0..4.0, 25.0)
    });
    work.pipe("record -", log.text.as_bytes());
    assert_eq!(truth.map(|time| count_near(&valid_times(&work), time)), [3; 2]);
}

#[test]
fn jitter_in_the_paddock_is_no_circuit() {
    let work = Work::new();
    let mut log = Log::new();
    log.park(&Circuit::new(0, 1.0, 47.0), 0.0, 600);
    assert!(work.write("log", log.text).run("record log").err.contains("no circuit"));
    assert!(saved_tracks(&work, "Telemetry").is_empty());
}

#[test]
fn a_session_that_goes_on_in_the_next_file_loses_no_lap() {
    let work = Work::new();
    let mut log = Log::new();
    let truth = log.drive(&Circuit::new(3, 1.0, 47.0), 0.0..5.0, 25.0);
    let rows: Vec<_> = log.text.split_inclusive('\n').skip(1).collect();
    for (number, part) in rows.chunks(rows.len() / 3 + 1).enumerate() {
        work.write(&format!("card/{}.csv", number + 9), Log::HEAD.to_owned() + &part.concat());
    }
    work.run("record card");
    assert_eq!(count_near(&valid_times(&work), truth), 4);
    assert!(work.driven("Telemetry").windows(2).all(|pair| pair[0].metadata.session == pair[1].metadata.session));
}

#[test]
fn stints_that_are_logged_from_line_to_line_keep_their_first_and_last_laps() {
    let work = Work::new();
    let circuit = Circuit::new(5, 1.0, 47.0);
    let speed = circuit.length() / 60.0;
    let mut text = "Harry's GPS LapTimer\nLAPINDEX,TIME,TIME_LAP,LATITUDE,LONGITUDE,SPEED_KPH\n".to_owned();
    for (lap, began) in [(1, 0.0), (2, 60.0), (3, 3600.0)] {
        let mut log = Log::new();
        log.drive(&circuit, 0.0..1.001, speed);
        for (step, row) in log.text.lines().skip(1).enumerate().step_by(10) {
            let place: Vec<_> = row.split(',').collect();
            let seconds = step as f64 / 10.0;
            text += &format!("{lap},{},{seconds},{},{},{}\n", NOON + began + seconds, place[1], place[2], speed * 3.6);
        }
    }
    work.write("log", text).run("record log");
    assert_near(&valid_times(&work), &[60.0; 3], 0.01);
}

#[test]
fn another_logger_is_timed_on_the_known_track() {
    let work = Work::new();
    let circuit = Circuit::new(4, 1.0, 47.0);
    for (name, offset, speed_error) in [("good", 0.0, 1.0), ("poor", 8.0, 0.95)] {
        let mut log = Log::new();
        log.clock += 86_400.0 * f64::from(offset);
        log.drive_with(&circuit, 0.0..3.0, 20.0, |_| Some(Vector::new(offset, 0.0)));
        work.write(name, log.text.replace(",20.00\n", &format!(",{}\n", 20.0 * speed_error)));
        work.run(&format!("record {name}"));
    }
    assert_eq!(saved_tracks(&work, "Telemetry").len(), 1);
    assert_eq!(valid_times(&work).len(), 4);
}

/// Holes, spikes, a lap that strays, clock steps and breaks, in any mixture.
#[test]
fn no_mixture_of_mishaps_gives_a_lap_or_an_ideal_that_is_too_quick() {
    const LAPS: f64 = 5.0;
    for seed in 0..40 {
        let work = Work::new();
        let mut random = fastrand::Rng::with_seed(seed);
        let circuit = Circuit::new(seed, 0.6 + random.f64(), 47.0);
        let speed = 15.0 + 20.0 * random.f64();
        let mut log = Log::new();
        let mut truth = 0.0;
        for _ in 0..random.usize(1..3) {
            let [hole, spike, stray, step] = [(); 4].map(|()| 2.0 * LAPS * random.f64());
            let mut jump = Some(Vector::towards(360.0 * random.f32()) * (20.0 + 200.0 * random.f32()));
            let mut error = |laps: f64| match laps {
                _ if (hole..hole + 0.08).contains(&laps) => None,
                _ if laps > spike && jump.is_some() => jump.take(),
                _ if (stray..stray + 0.5).contains(&laps) => {
                    let swell = (std::f64::consts::TAU * (laps - stray)).sin().powi(2) as f32;
                    Some(circuit.right_at(laps) * (25.0 * swell))
                }
                _ => Some(Vector::ZERO),
            };
            let stride = speed * 0.1 / circuit.length();
            let step = (step.min(LAPS) / stride).ceil() * stride;
            truth = log.drive_with(&circuit, 0.0..step - stride / 2.0, speed, &mut error);
            log.clock += [-18.0, -1.0, 2.0][random.usize(..3)];
            log.drive_with(&circuit, step..LAPS, speed, &mut error);
            log.clock += 3600.0;
        }
        work.write("log", log.text).run("record log");
        let timed = work.laps("Telemetry").into_iter().filter(|lap| lap.result.is_valid() || lap.result.is_ideal());
        let times: Vec<_> = timed.map(|lap| lap.metadata.lap_time).collect();
        assert!(times.len() >= 2 && times.iter().all(|&time| time > 0.997 * truth), "seed {seed}: {times:?} {truth}");
    }
}
