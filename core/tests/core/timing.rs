//! The hard cases of timing by gates.

use lapgate_core::geo::{Course, CourseGate, LatLon, PER_DEGREE};
use lapgate_core::lap::PER_METRE;
use lapgate_core::{Duration, Fix, Gate, Kind, Sample, Timer, Track, Vector};

use crate::drive::*;

#[test]
fn exact_positions_give_exact_laps_at_any_phase() {
    for phase in 0..25 {
        for doppler in [true, false] {
            let car =
                drive(circuit()).with(|car| (car.along, car.doppler) = (-50.0 - f64::from(phase) / 10.0, doppler));
            assert_eq!(car.laps(2).result(), ["outlap", CLEAN, CLEAN, JUST_BEGUN], "phase {phase}");
        }
    }
}

#[test]
fn parking_on_the_line_is_one_outlap_and_no_distance() {
    for (doppler, most_metres) in [(true, 0), (false, 50)] {
        let car = drive(circuit()).with(|car| (car.along, car.doppler) = (0.0, doppler)).park(300.0, 1.5);
        assert!(car.recorder.timer().total_distance() <= most_metres * PER_METRE);
        assert_eq!(car.result(), ["outlap"]);
    }
}

#[test]
fn a_spin_over_the_line_makes_no_short_lap() {
    let laps = drive(circuit()).to(1039.0).to(989.0).laps(2).result();
    assert_eq!(laps, ["outlap", CLEAN, "44.000 [16.000 16.000 12.000]", JUST_BEGUN]);
    let laps = drive(one_gate()).to(1039.0).to(989.0).to(1039.0).to(989.0).laps(2).result();
    assert_eq!(laps, ["outlap", "40.000 [40.000]", "48.000 [48.000]", "unfinished [-]"]);
}

#[test]
fn of_a_backward_and_a_forward_lap_only_the_forward_is_valid() {
    let laps = drive(circuit()).to(49.0).to(-1051.0).laps(0).result();
    assert_eq!(laps, ["outlap", "48.000 [- - -] MissedGate", CLEAN, JUST_BEGUN]);
    let laps = drive(one_gate()).to(49.0).to(-1051.0).laps(0).result();
    assert_eq!(laps, ["outlap", "48.000 [-] WrongWay", "40.000 [40.000]", "unfinished [-]"]);
}

#[test]
fn backing_over_the_last_gate_is_no_way_to_a_valid_lap() {
    let laps = drive(circuit()).to(49.0).to(-351.0).laps(0).result();
    assert_eq!(laps, ["outlap", "32.000 [- - 12.000] MissedGate", JUST_BEGUN]);
    let laps = drive(circuit()).to(749.0).to(674.0).laps(1).result();
    assert_eq!(laps, ["outlap", "46.000 [12.000 16.000 18.000]", JUST_BEGUN]);
}

#[test]
fn a_missed_gate_leaves_two_sectors_without_a_time() {
    let laps = drive(circuit()).to(280.0).wide_to(320.0).laps(2).result();
    assert_eq!(laps, ["outlap", "40.000 [- - 12.000] MissedGate", CLEAN, JUST_BEGUN]);
}

#[test]
fn a_missed_start_line_is_never_a_valid_double_lap() {
    let laps = drive(circuit()).to(980.0).wide_to(1020.0).laps(3).result();
    assert_eq!(laps, ["outlap", "80.000 [12.000 16.000 -] RepeatedGate", CLEAN, JUST_BEGUN]);
}

#[test]
fn another_part_of_the_track_on_a_gates_line_has_no_effect() {
    // The far side of the circle runs through the line of the start gate, and one this wide takes it in.
    for width in [30.0, 800.0] {
        let track = Track::new(Kind::Circuit, [Gate::new(place(0.0, 0.0), 0.0, width)]).unwrap();
        assert_eq!(drive(track).laps(2).result(), ["outlap", "40.000 [40.000]", "40.000 [40.000]", "unfinished [-]"]);
    }
    let backwards_through_the_split = Gate::new(place(300.0, 0.0), heading(300.0), 800.0);
    let track = Track::new(Kind::Circuit, [gate(0.0), backwards_through_the_split, gate(700.0)]).unwrap();
    assert_eq!(drive(track).laps(1).result(), ["outlap", CLEAN, JUST_BEGUN]);
}

#[test]
fn one_fix_that_jumps_across_a_gate_crosses_nothing() {
    for rate in [1.0, 10.0] {
        let car = drive(circuit()).with(|car| car.rate = rate).to(940.0);
        let beyond_the_line = place(car.along, 0.0) + Vector::new(-30.0, 200.0);
        assert_eq!(car.false_fix(beyond_the_line).to(1100.0).result(), ["outlap", CLEAN, JUST_BEGUN]);
    }
}

#[test]
fn a_log_that_begins_at_the_line() {
    let from = |along| drive(circuit()).with(|car| car.along = along).laps(2).result();
    assert_eq!(from(-1.0), ["outlap", CLEAN, CLEAN, JUST_BEGUN]);
    assert_eq!(from(0.0), [CLEAN, CLEAN, JUST_BEGUN]);
    assert_eq!(from(1.0), ["outlap", CLEAN, JUST_BEGUN]);
}

#[test]
fn waiting_at_a_stages_start_is_not_timed() {
    let wait = |doppler| drive(stage()).with(|car| car.doppler = doppler).to(1.5).park(1800.0, 1.0).to(720.0).stop();
    let run = |car: Drive| car.sink.laps.into_iter().find(|lap| lap.is_valid()).unwrap();

    let moving_off = run(wait(true));
    assert_eq!(moving_off.number, 1);
    assert!((moving_off.time.secs_f64() - (698.5 / SPEED + 0.1)).abs() < 0.001, "{moving_off:?}");
    let last_crossing = run(wait(false));
    assert!((28.0..33.0).contains(&last_crossing.time.secs_f64()), "{last_crossing:?}");
}

#[test]
fn a_speed_that_is_stuck_at_zero_costs_no_lap() {
    let mut car = drive(circuit());
    while car.along < 1020.0 {
        car.record(&Sample::at(instant(car.time)).with_position(place(car.along, 0.0)).with_speed(0.0));
        car.time += 0.1;
        car.along += 2.5;
    }
    assert_eq!(car.result(), ["outlap", CLEAN, JUST_BEGUN]);
}

#[test]
fn driving_on_after_a_stage_and_a_second_run_are_two_runs() {
    let run = "28.000 [12.000 16.000]";
    assert_eq!(drive(stage()).to(1800.0).result(), ["outlap", run, "outlap", run, "outlap"]);
}

#[test]
fn a_log_that_ends_in_a_lap_keeps_its_finished_sectors() {
    let car = drive(circuit()).to(400.0).stop();
    assert_eq!(car.recorder.timer().bests().sector(0).unwrap().to_string(), "0:12.000");
    assert_eq!(car.result(), ["outlap", "unfinished [12.000 - -]"]);
}

#[test]
fn a_lap_may_be_long_but_not_under_min_lap() {
    let laps = drive(circuit().with_min_lap(Duration::from_secs(41))).laps(1).result();
    assert_eq!(laps, ["outlap", "40.000 [- - -] TooQuick", JUST_BEGUN]);
    let laps = drive(circuit()).with(|car| car.speed = LAP / 720.0).laps(1).result();
    assert_eq!(laps, ["outlap", "720.000 [216.000 288.000 216.000]", JUST_BEGUN]);
}

#[test]
fn a_lap_a_tenth_shorter_than_the_track_took_a_short_cut() {
    assert_eq!(drive(circuit().with_length(1100.0)).laps(1).result()[1], CLEAN);
    assert_eq!(drive(circuit().with_length(1120.0)).laps(1).result()[1], "40.000 [- - -] ShortCut");
}

#[test]
fn a_hole_spoils_only_the_sectors_beside_a_line_in_it() {
    let laps = drive(circuit()).to(400.0).unseen_to(480.0).laps(2).result();
    assert_eq!(laps, ["outlap", CLEAN, CLEAN, JUST_BEGUN]);
    let laps = drive(circuit()).to(960.0).unseen_to(1040.0).laps(3).result();
    assert_eq!(laps[1..4], ["40.000 [12.000 16.000 -] Hole", "40.000 [- 16.000 12.000] Hole", CLEAN]);
    assert_eq!(drive(circuit()).to(400.0).unseen_to(470.0).laps(1).result()[1], CLEAN);
}

#[test]
fn slow_fixes_are_no_holes() {
    let car = drive(circuit()).with(|car| (car.rate, car.speed, car.along) = (0.2, 5.0, -101.0));
    assert_eq!(car.to(1100.0).result()[1], "200.000 [60.000 80.000 60.000]");
}

#[test]
fn a_time_that_repeats_or_goes_back_a_little_is_dropped_and_counted() {
    let mut car = drive(circuit()).to(295.0);
    for back in [0.1, 3.0] {
        car.record(&Sample::at(instant(car.time - back)).with_position(place(310.0, 0.0)));
    }
    let car = car.laps(1);
    assert_eq!(car.recorder.dropped_samples(), 2);
    assert!(car.sink.rows.windows(2).all(|rows| rows[0][3] < rows[1][3] && rows[1][1] >= 0.0));
    assert_eq!(car.result(), ["outlap", CLEAN, JUST_BEGUN]);
}

#[test]
fn a_clock_that_goes_back_with_the_car_elsewhere_starts_afresh() {
    let car = drive(circuit()).to(400.0).with(|car| car.time = 0.0).with(|car| car.along = 599.0).laps(2).stop();
    assert_ne!(car.sink.laps[1].recording, car.sink.laps[2].recording);
    assert_eq!(car.sink.laps[3].number, 1);
    assert_eq!(car.result(), ["outlap", "unfinished [12.000 - -]", "outlap", CLEAN, JUST_BEGUN]);
}

#[test]
fn no_moment_on_the_clock_is_special() {
    let midnight_of_new_year_2027 = 1_798_761_600.0;
    for moment in [86_400.0, midnight_of_new_year_2027, 4_294.967_296] {
        assert_eq!(drive(circuit()).with(|car| car.time = moment - 20.0).laps(1).result()[1], CLEAN);
    }
}

#[test]
fn a_day_of_running_changes_neither_times_nor_distances() {
    let mut timer = Timer::new(circuit());
    let mut car = drive(circuit());
    let mut laps = Vec::new();
    for step in 0..864_100 {
        car.time = f64::from(step) / 10.0;
        car.along = f64::from(step) * 2.5 - 51.0;
        timer.sample(&car.sample(SPEED), &mut |event| {
            if let lapgate_core::timer::Event::Ended(lap) = event {
                laps.push((lap.time.to_string(), (lap.distance + 500) / 1000));
            }
        });
    }
    assert_eq!(laps.len(), 2161);
    assert!(laps[1..].iter().all(|lap| *lap == ("0:40.000".into(), 100_000)));
}

#[test]
fn the_place_on_the_globe_does_not_matter() {
    for (lat, lon) in [(51.0, 0.0), (-33.0, -112.0), (64.0, 179.999), (-45.0, 179.999)] {
        let on_globe = |position: Vector| {
            let east = lon + f64::from(position.x) / (111_320.0 * f64::to_radians(lat).cos());
            LatLon::from_degrees(lat + f64::from(position.z) / 111_200.0, (east + 180.0) % 360.0 - 180.0).unwrap()
        };
        let gates = [0.0, 300.0, 700.0].map(|along| {
            let (lat, lon) = on_globe(place(along, 0.0)).parts();
            CourseGate(lat, lon, (heading(along) * 1000.0) as i64, 30_000)
        });
        let course = Course::<3> { gates: gates.into(), ..Course::NONE };
        let map = course.projection().unwrap();
        let mut car = drive(course.track().unwrap());
        while car.along < 1020.0 {
            let place = on_globe(place(car.along, 0.0));
            assert_eq!(map.unproject(map.project(place)), Some(place));
            car.record(&Sample::at(instant(car.time)).with_position(map.project(place)));
            car.time += 0.1;
            car.along += 2.5;
        }
        assert_eq!(car.result(), ["outlap", CLEAN, JUST_BEGUN], "at {lat}, {lon}");
    }
}

#[test]
fn nan_and_null_island_are_no_positions() {
    assert_eq!(LatLon::new(0, 0), None);
    assert_eq!(LatLon::new(91 * PER_DEGREE, 0), None);
    assert_eq!(LatLon::from_degrees(f64::NAN, 4.0), None);

    let nowhere = Vector::new(f32::NAN, 0.0);
    let car = drive(circuit()).with(|car| car.doppler = false).false_fix(nowhere).false_fix(nowhere);
    assert_eq!(car.recorder.timer().total_distance(), 0);
    assert_eq!(car.to(298.0).false_fix(nowhere).laps(1).result(), ["outlap", CLEAN, JUST_BEGUN]);
}

#[test]
fn late_gps_among_faster_channels_gives_the_same_laps() {
    let mut car = drive(circuit());
    for step in 0..4400 {
        let measured = f64::from(step - 8) / 100.0;
        let fix = Fix { time: instant(measured), position: place(measured * SPEED - 51.0, 0.0), velocity: None };
        let sample = Sample::at(instant(f64::from(step) / 100.0));
        let sample = if step % 5 == 0 { sample.with_speed(SPEED as f32) } else { sample };
        car.record(&if step % 10 == 8 { sample.with_fix(fix) } else { sample });
    }
    assert_eq!(car.sink.rows.len(), 4400);
    assert_eq!(car.sink.laps[1].distance / 1000, 100_000);
    assert_eq!(car.result(), ["outlap", CLEAN, JUST_BEGUN]);
}

#[test]
fn two_gates_between_two_samples_are_timed_in_order() {
    let car = drive(track(Kind::Circuit, &[0.0, 5.0, 990.0])).with(|car| (car.rate, car.along) = (1.0, -65.0));
    assert_eq!(car.to(1100.0).result(), ["outlap", "40.000 [0.200 39.400 0.400]", "unfinished [0.200 - -]"]);
}

#[test]
fn the_fastest_sector_may_lie_in_the_slowest_lap() {
    let car = drive(circuit()).to(999.0).with(|car| car.speed = 50.0).to(1310.0).with(|car| car.speed = 10.0).laps(2);
    let timer = car.recorder.timer();
    let slow_lap = &car.sink.laps[2];
    assert!(slow_lap.time > timer.bests().lap().unwrap());
    assert_eq!(timer.bests().sector(0), slow_lap.splits.time(0));
    assert!((timer.ideal().unwrap().secs_f64() - 34.0).abs() < 0.03);
}

#[test]
fn each_split_reports_its_gaps() {
    let slow_start = drive(circuit()).to(99.0).park(1.0, 0.0).to(1499.0).park(2.0, 0.0);
    let car = slow_start.to(2099.0).park(0.5, 0.0).laps(3);
    let gaps = |split: &lapgate_core::timer::Split| [split.to_best, split.to_ideal].map(|gap| gap.unwrap().to_string());
    let third_lap: Vec<_> = car.sink.splits[6..].iter().map(gaps).collect();
    assert_eq!(third_lap, [["-0:00.500", "0:00.500"]; 3]);
    assert_eq!(car.sink.splits[0].to_best, None);
}

#[test]
fn a_track_is_refused_where_it_cannot_be_timed() {
    use lapgate_core::track::Error;
    assert_eq!(Track::<2>::new(Kind::Circuit, [gate(0.0); 3]), Err(Error::TooManySectors));
    assert_eq!(Track::<2>::new(Kind::Stage, [gate(0.0); 3]).unwrap().sectors(), Some(2));
    assert_eq!(Track::<2>::new(Kind::Stage, [gate(0.0)]), Err(Error::NoFinish));
}

#[test]
fn the_state_for_eight_sectors_is_small() {
    assert!(size_of::<Timer<8>>() <= 768, "{} bytes", size_of::<Timer<8>>());
}
