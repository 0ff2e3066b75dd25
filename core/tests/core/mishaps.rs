//! What goes wrong on real days: each kind alone, and then random mixtures.

use std::f64::consts::TAU;

use lapgate_core::lap::Fault;
use lapgate_core::timer::Event;
use lapgate_core::{Duration, Fix, Gate, Kind, Quality, Sample, Signal, Timer, Track, Vector};

use crate::drive::*;

const TWO_CLEAN: [&str; 4] = ["outlap", CLEAN, CLEAN, JUST_BEGUN];

#[test]
fn a_small_spike_over_the_line_crosses_nothing() {
    let car = drive(circuit()).with(|car| car.rate = 25.0).to(981.0);
    assert_eq!(car.false_fix(place(1001.0, 0.0)).laps(2).result(), TWO_CLEAN);
}

#[test]
fn the_motion_shows_the_true_step_of_a_clock() {
    for step in [-4294.967296, -3.0, -1.0, 2.0, 3600.0, 1.78e9] {
        for rate in [1.0, 10.0] {
            let car = drive(circuit()).with(|car| car.rate = rate).to(450.0).with(|car| car.time += step).to(2060.0);
            assert!(car.sink.rows.windows(2).all(|rows| (rows[1][3] - rows[0][3] - 1.0 / rate).abs() < 1e-4));
            assert_eq!(car.result(), TWO_CLEAN, "{step} s at {rate} Hz");
        }
    }
}

#[test]
fn a_dropped_fix_does_not_hide_the_step_of_a_clock_after_it() {
    for step in [-18.0, -2.0, -0.5, 1.0] {
        let car = drive(circuit()).with(|car| car.rate = 25.0).to(450.0).unseen_to(451.0).to(452.0);
        assert_eq!(car.with(|car| car.time += step).laps(2).result(), TWO_CLEAN, "{step} s");
    }
}

#[test]
fn fixes_that_are_lost_at_the_very_step_of_a_clock_cost_no_time() {
    for step in [-4294.967296, -18.0, -2.0, -0.5, 1.0, 3600.0] {
        for (rate, lost) in [(25.0, 1.0), (25.0, 2.0), (25.0, 6.0), (10.0, 1.0), (10.0, 2.0), (5.0, 1.0)] {
            let car = drive(circuit()).with(|car| car.rate = rate).to(450.0);
            let found = car.along + lost * SPEED / rate;
            let car = car.unseen_to(found).with(|car| car.time += step);
            assert_eq!(car.to(2060.0).result(), TWO_CLEAN, "{step} s with {lost} lost at {rate} Hz");
        }
    }
}

#[test]
fn lost_fixes_alone_are_no_step_of_the_clock() {
    for lost in 1..30 {
        let car = drive(circuit()).with(|car| car.rate = 25.0).to(450.0).unseen_to(450.0 + f64::from(lost)).laps(2);
        assert_eq!(car.recorder.timer().clock_shift(), Duration::ZERO);
        assert_eq!(car.result(), TWO_CLEAN, "{lost} lost");
    }
}

#[test]
fn a_clock_that_steps_back_in_a_hole_spoils_the_lap() {
    for back in [3.0, 4.0, 4.5] {
        let car = drive(circuit()).to(399.0).unseen_to(524.0).with(|car| car.time -= back);
        assert_eq!(car.laps(2).result()[1], format!("{:.3} [12.000 - 12.000] Hole", 40.0 - back));
    }
}

#[test]
fn a_fast_receiver_times_no_line_in_a_long_gap() {
    let laps = |rate| drive(circuit()).with(|car| car.rate = rate).to(974.0).unseen_to(1024.0).laps(2).stop().sink.laps;
    assert!(laps(25.0)[1..3].iter().all(|lap| lap.fault == Some(Fault::Hole)));
    assert!(laps(2.0)[1..3].iter().all(|lap| lap.is_valid()));
}

#[test]
fn an_old_fix_just_before_the_first_is_no_measure_of_speed_or_rate() {
    let mut car = drive(circuit()).with(|car| car.rate = 1.0);
    car.record(&Sample::at(instant(car.time - 0.011)).with_position(place(car.along - 25.0, 0.0)));
    assert_eq!(car.to(2060.0).result(), TWO_CLEAN);
}

#[test]
fn signals_follow_a_clock_that_has_stepped() {
    let car = drive(Track::default()).to(-1.0).signal(Signal::Start).to(499.0).with(|car| car.time -= 2.0);
    assert_eq!(car.to(999.0).signal(Signal::Start).result()[1], "40.000 [40.000]");
}

#[test]
fn a_row_that_comes_again_ten_seconds_late_is_dropped() {
    let car = drive(circuit()).to(200.0);
    let old = car.sample(SPEED);
    assert_eq!(car.to(450.0).with(|car| car.record(&old)).laps(2).result(), TWO_CLEAN);
}

#[test]
fn no_lap_spans_a_break() {
    let car = drive(circuit()).laps(1).with(|car| car.time += 3600.0).with(|car| car.along = -51.0).laps(1);
    assert_eq!(car.result(), ["outlap", CLEAN, JUST_BEGUN, "outlap", CLEAN, JUST_BEGUN]);
}

#[test]
fn a_fix_that_is_not_good_times_no_line() {
    for quality in [Quality::Poor, Quality::Estimated] {
        let mut car = drive(circuit()).to(970.0);
        while car.along < 1030.0 {
            let sample = Sample::at(instant(car.time)).with_position(place(car.along + 15.0, 0.0));
            car.record(&sample.with_quality(quality));
            car.time += 0.1;
            car.along += 2.5;
        }
        assert_eq!(
            car.laps(3).result()[1..4],
            ["40.000 [12.000 16.000 -] Hole", "40.000 [- 16.000 12.000] Hole", CLEAN]
        );
    }
}

#[test]
fn a_hole_that_hides_the_only_gate_makes_no_valid_lap() {
    assert_eq!(
        drive(one_gate()).with(|car| car.doppler = false).to(850.0).unseen_to(1150.0).laps(2).result()[1],
        "80.000 [-] Hole"
    );
}

#[test]
fn a_known_length_exposes_a_double_lap() {
    let laps = drive(one_gate().with_length(1000.0)).to(900.0).wide_to(1100.0).laps(2).result();
    assert_eq!(laps[1], "80.000 [-] MissedGate");
}

#[test]
fn a_wrong_speed_invalidates_no_lap() {
    for speed in [0.0, 15.5, 90.0] {
        let mut car = drive(circuit().with_length(1000.0));
        while car.along < 2020.0 {
            car.record(&Sample::at(instant(car.time)).with_position(place(car.along, 0.0)).with_speed(speed));
            car.time += 0.1;
            car.along += 2.5;
        }
        assert_eq!(car.result(), TWO_CLEAN);
    }
}

/// Drives slowly from 100 m before the start line to 100 m past it, so far aside.
fn pit_lane(car: Drive, line: f64, aside: f64) -> Drive {
    let car = car.to(line - 100.0).with(|car| car.speed = 12.5).with(|car| car.aside = aside);
    car.to(line + 100.0).with(|car| car.speed = SPEED).with(|car| car.aside = 0.0)
}

#[test]
fn laps_by_the_pit_lane_are_called_so() {
    let verdicts = |car: Drive| -> Vec<String> {
        car.result()[1..3].iter().map(|lap| lap[lap.find('[').unwrap()..].to_owned()).collect()
    };
    let stop = pit_lane(drive(circuit()), 1000.0, 12.0).laps(2);
    assert_eq!(verdicts(stop), ["[12.000 16.000 -] IntoPits", "[- 16.000 12.000] OutOfPits"]);
    let first = pit_lane(drive(circuit()).with(|car| car.along = -100.0), 0.0, 12.0).laps(2);
    assert_eq!(verdicts(first), ["[- 16.000 12.000] OutOfPits", "[12.000 16.000 12.000]"]);
    let beside = pit_lane(drive(circuit()), 1000.0, 25.0).laps(3);
    assert_eq!(verdicts(beside), ["[12.000 16.000 -] ThroughPits", "[12.000 16.000 12.000]"]);
    assert!(pit_lane(drive(circuit()), 1000.0, 0.0).laps(2).sink.laps[1].is_valid());
}

#[test]
fn a_lap_that_a_signal_begins_in_the_pit_lane_comes_out_of_the_pits() {
    let car = drive(circuit()).laps(1).with(|car| car.time += 3600.0).with(|car| car.along = -30.0);
    let car = car.with(|car| car.speed = 12.5).with(|car| car.aside = 12.0).to(-2.0).signal(Signal::Start);
    let laps = car.to(100.0).with(|car| car.speed = SPEED).with(|car| car.aside = 0.0).laps(1).result();
    assert!(laps[4].ends_with("[- 16.000 12.000] OutOfPits"), "{laps:?}");
}

/// A closed curve round the origin, driven once in `seconds`.
struct Loop {
    radius: f64,
    bulge: f64,
    lobes: f64,
    seconds: f64,
}

impl Loop {
    fn place(&self, laps: f64, aside: f64) -> Vector {
        let angle = laps * TAU;
        let radius = self.radius * (1.0 + self.bulge * (self.lobes * angle).sin()) + aside;
        Vector::new((radius * angle.sin()) as f32, (radius * angle.cos()) as f32)
    }

    fn velocity(&self, laps: f64) -> Vector {
        (self.place(laps + 1e-3, 0.0) - self.place(laps - 1e-3, 0.0)) * (500.0 / self.seconds) as f32
    }

    fn track(&self, gates: u32) -> Track<8> {
        let gate = |laps: f64| {
            let velocity = self.velocity(laps);
            Gate::new(self.place(laps, 0.0), velocity.x.atan2(velocity.z).to_degrees(), 30.0)
        };
        Track::new(Kind::Circuit, (0..gates).map(|line| gate(f64::from(line) / f64::from(gates)))).unwrap()
    }
}

fn valid_laps(timer: &mut Timer<8>, samples: &[Sample]) -> Vec<f64> {
    let mut laps = Vec::new();
    for sample in samples {
        timer.sample(sample, &mut |event| match event {
            Event::Ended(lap) if lap.is_valid() => laps.push(lap.time.secs_f64()),
            _ => {}
        });
    }
    laps
}

#[test]
fn a_skidpad_and_a_small_track_have_laps() {
    // The small track's far side runs backwards through the gate.
    for (radius, width) in [(9.125, 30.0), (40.0, 200.0)] {
        let pad = Loop { radius, bulge: 0.0, lobes: 0.0, seconds: 12.0 };
        let gate = Gate::new(pad.place(0.0, 0.0), 90.0, width);
        let sample = |time: f64| Sample::at(instant(time)).with_position(pad.place(time / 12.0 - 0.21, 0.0));
        let samples: Vec<_> = (0..450).map(|step| sample(f64::from(step) / 10.0)).collect();
        let laps = valid_laps(&mut Timer::new(Track::circuit([gate])), &samples);
        assert!(laps.len() == 3 && laps.iter().all(|lap| (lap - 12.0).abs() < 0.001), "{laps:?}");
    }
}

/// Six laps with a mishap every 12 to 40 s.
fn troubled_drive(circuit: &Loop, random: &mut fastrand::Rng) -> Vec<Sample> {
    let rate = random.choice([5.0, 10.0, 25.0]).unwrap();
    let has_velocity = random.bool();
    let mut samples: Vec<Sample> = Vec::new();
    let mut clock = 1e5;
    let mut mishap = 0;
    let mut began = 0.0;
    let mut next = 12.0;
    let mut lasts = 0.0;
    for step in 0..(6.2 * circuit.seconds * rate) as u32 {
        let time = f64::from(step) / rate;
        let begins = time >= next;
        if begins {
            mishap = random.u8(1..=8);
            began = time;
            lasts = 1.5 + 6.0 * random.f64();
            next = time + 12.0 + 28.0 * random.f64();
        }
        let mut laps = time / circuit.seconds - 0.1;
        let metre = 1.0 / (TAU * circuit.radius);
        let mut quality = Quality::Good;
        let mut speed = circuit.velocity(laps).length();
        match mishap {
            1 if begins => laps += (6.0 + 200.0 * random.f64().powi(3)) * metre,
            2 if begins => clock += random.choice([-4294.967296, -18.0, -2.0, -1.0, 1.0, 3.0, 3600.0]).unwrap(),
            3 if begins => samples.push(samples[samples.len().saturating_sub(random.usize(1..250))]),
            4 if time < began + lasts => continue,
            5 if time < began + lasts => {
                laps += 15.0 * metre;
                quality = Quality::Poor;
            }
            6 if time < began + lasts => speed = 0.0,
            7 => speed /= 1.609,
            8 if begins => {
                let position = circuit.place(laps, 0.0) + Vector::towards(360.0 * random.f32()) * 40.0;
                samples.push(Sample::at(instant(clock + time)).with_position(position));
                continue;
            }
            _ => {}
        }
        let velocity = has_velocity.then(|| circuit.velocity(laps));
        let fix = Fix { time: instant(clock + time), position: circuit.place(laps, 0.0), velocity };
        samples.push(Sample::at(fix.time).with_fix(fix).with_speed(speed).with_quality(quality));
    }
    samples
}

#[test]
fn no_mixture_of_mishaps_gives_a_lap_quicker_than_the_truth() {
    let mut valid = 0;
    for seed in 0..300 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let radius = 100.0 + 300.0 * random.f64();
        let seconds = TAU * radius / (15.0 + 15.0 * random.f64());
        let circuit = Loop { radius, bulge: 0.08 * random.f64(), lobes: random.u8(2..5).into(), seconds };
        let mut timer = Timer::new(circuit.track(random.u32(1..6)));
        let laps = valid_laps(&mut timer, &troubled_drive(&circuit, random));

        // A line may be interpolated over 3 s without a fix.
        assert!(laps.iter().all(|lap| (lap - seconds).abs() < 0.05), "seed {seed}: {laps:?}, not {seconds}");
        let least_ideal = Duration::from_secs_f64(seconds - 0.1);
        assert!(timer.ideal().is_none_or(|ideal| ideal > least_ideal), "seed {seed}: {:?}", timer.ideal());
        valid += laps.len();
    }
    assert!(valid > 1200, "only {valid} of 1,800 laps are valid");
}
