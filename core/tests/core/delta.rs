//! The live gap to the best lap.

use lapgate_core::delta::{Cursor, Delta, Gap, Knot, Stale, Trace};
use lapgate_core::{Duration, Sample, Vector};

use crate::drive::*;

/// Drives a lap at each speed, and gives the last lap's gaps with the metres at which they were shown.
fn gaps_of_last_lap(knots: usize, speeds: &[f64]) -> Vec<(f64, Option<Gap>)> {
    let mut delta = Delta::new(vec![Knot::EMPTY; knots], vec![Knot::EMPTY; knots]);
    let mut car = drive(circuit()).with(|car| car.along = -50.0 + 1e-3);
    let mut gaps = Vec::new();
    for (lap, &speed) in (0..).zip(speeds) {
        gaps.clear();
        while car.along < f64::from(lap + 1) * LAP {
            let along = car.along - f64::from(lap) * LAP;
            car.step(speed);
            gaps.push((along, delta.update(car.recorder.timer())));
        }
    }
    gaps
}

#[test]
fn there_is_no_gap_before_a_best_lap() {
    assert!(gaps_of_last_lap(256, &[25.0]).iter().all(|(_, gap)| gap.is_none()));
}

#[test]
fn the_gap_grows_evenly_up_to_the_line_and_follows_the_best_lap() {
    for (knots, tolerance) in [(32, 0.03), (256, 0.002)] {
        for (along, gap) in gaps_of_last_lap(knots, &[20.0, 25.0, 12.5, 20.0]) {
            let gap = gap.unwrap();
            let expected = along / 20.0 - along / 25.0;
            assert!((gap.to_best.secs_f64() - expected).abs() < tolerance, "{gap:?} at {along} m with {knots} knots");
            // The best lap's first step was still at the speed of the lap before.
            assert!((39.97..40.03).contains(&(gap.predicted - gap.to_best).secs_f64()));
        }
    }
}

#[test]
fn a_buffer_too_small_for_the_lap_gives_no_gap() {
    for knots in [0, 1, 2] {
        assert!(gaps_of_last_lap(knots, &[25.0, 20.0]).iter().all(|(_, gap)| gap.is_none()));
    }
}

/// Out along one straight at 10 m/s, round a hairpin, and back along another 6 m away.
fn hairpin(metres: f32, inside: f32) -> Vector {
    let turn = ((metres - 200.0) / 3.0).clamp(0.0, std::f32::consts::PI);
    let straight = metres.min(200.0) - (metres - 200.0 - 3.0 * std::f32::consts::PI).max(0.0);
    Vector::new(3.0, straight) + Vector::new(-turn.cos(), turn.sin()) * (3.0 - inside)
}

#[test]
fn a_straight_that_is_nearer_but_further_on_fools_nobody() {
    let mut reference = Trace::new([Knot::EMPTY; 64]);
    for metres in 0..400_u16 {
        reference.push(Duration::from_millis(i64::from(metres) * 100), hairpin(metres.into(), 0.0));
    }
    let mut cursor = Cursor::new();
    for metres in 0..400_u16 {
        let strays = if (20..170).contains(&metres) || metres > 240 { 4.0 } else { 0.0 };
        let time = cursor.follow(&reference, hairpin(metres.into(), strays)).unwrap();
        // Wherever it strays, the other straight is over six seconds away.
        assert!((time.secs_f64() - f64::from(metres) / 10.0).abs() < 0.2, "{time} at {metres} m");
    }
}

#[test]
fn a_car_that_leaves_the_track_is_found_again() {
    let mut reference = Trace::new([Knot::EMPTY; 128]);
    for step in 0..=400 {
        reference.push(Duration::from_millis(step * 100), place(step as f64 * 2.5, 0.0));
    }
    let mut cursor = Cursor::new();
    let mut at = |along: u32, aside| cursor.follow(&reference, place(along.into(), aside)).map(|time| time.to_string());
    assert!((0..100).all(|along| at(along, 0.0).is_some()));
    assert!((100..500).all(|along| at(along, 50.0).is_none()));
    assert_eq!(at(500, 0.0).unwrap(), "0:20.000");
}

#[test]
fn the_gap_is_stale_without_fixes_and_off_the_reference_until_the_car_is_back() {
    let mut delta = Delta::new([Knot::EMPTY; 256], [Knot::EMPTY; 256]);
    let mut car = drive(circuit());
    let mut drive_to = |car: &mut Drive, along: f64, aside: f64, has_fixes: bool| {
        let mut gap = None;
        while car.along < along {
            car.aside += (aside - car.aside).clamp(-0.3, 0.3);
            if has_fixes {
                car.step(SPEED);
            } else {
                car.record(&Sample::at(instant(car.time)));
                car.time += 0.1;
                car.along += 0.1 * SPEED;
            }
            gap = delta.update(car.recorder.timer());
        }
        (gap.is_some(), delta.stale(Duration::ZERO), delta.stale(Duration::from_secs(3)))
    };
    let live = (true, None, Some(Stale::NoFix));
    assert_eq!(drive_to(&mut car, 500.0, 0.0, true), (false, None, None));
    assert_eq!(drive_to(&mut car, LAP + 50.0, 0.0, true), live);
    assert_eq!(drive_to(&mut car, LAP + 90.0, 0.0, false), live);
    assert_eq!(drive_to(&mut car, LAP + 130.0, 0.0, false), (false, Some(Stale::NoFix), Some(Stale::NoFix)));
    assert_eq!(drive_to(&mut car, LAP + 310.0, 0.0, true), live);
    assert_eq!(drive_to(&mut car, LAP + 500.0, 20.0, true), (false, Some(Stale::OffReference), Some(Stale::NoFix)));
    assert_eq!(drive_to(&mut car, LAP + 690.0, 0.0, true), live);
}
