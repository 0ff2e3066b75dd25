//! Comparisons of real laps. No true gap is known for them, so these check what must hold whatever it is.

use std::fs;
use std::path::Path;

use lapgate::Lap;
use lapgate::core::Vector;
use lapgate::core::geo::{LatLon, Projection};
use serde_json::Value;

use crate::alignment::{compare, numbers};
use crate::analysis::{argument, gaps};
use crate::real_logs::{log_in, word};
use crate::support::*;

const GOOD_RECEIVERS: [&str; 12] = [
    "amozoc-racechrono-vbo",
    "circuit-racebox-csv",
    "lignano-racebox-vbo",
    "massa-racechrono-vbo",
    "morring-racechrono-v1",
    "morring-rcz",
    "orlando-doves",
    "orlando-nmea-damaged",
    "ridge-racecapture",
    "singapore-aim",
    "singapore-aim-b",
    "sonoma-racecapture",
];

/// Records a log into a folder of its name, on gates of lapgate's own choice, and gives its valid laps.
fn record(work: &Work, logs: &Path, name: &str) -> Vec<Lap> {
    work.run(&format!("record {} -o {name}", word(log_in(&logs.join(name)).unwrap())));
    work.driven(name).into_iter().filter(|lap| lap.result.is_valid()).collect()
}

fn pair(work: &Work, first: &Lap, other: &Lap) -> Value {
    compare(work, &format!("{} {}", argument(first), argument(other)))
}

/// A copy of a lap with every position moved by some metres.
fn moved(work: &Work, lap: &Lap, metres: Vector) -> Lap {
    let text = fs::read_to_string(&lap.path).unwrap();
    let mut rows: Vec<Vec<String>> = text.lines().map(|line| line.split(',').map(Into::into).collect()).collect();
    let columns = ["LATITUDE", "LONGITUDE"].map(|name| rows[0].iter().position(|other| other == name).unwrap());
    for row in &mut rows[2..] {
        let [lat, lon] = columns.map(|column| row[column].parse().unwrap_or(f64::NAN));
        let Some(place) = LatLon::from_degrees(lat, lon) else { continue };
        let (lat, lon) = Projection::new(place).unproject(metres).unwrap().degrees();
        row[columns[0]] = format!("{lat:.8}");
        row[columns[1]] = format!("{lon:.8}");
    }
    let name = format!("moved/{}", lap.name());
    work.write(&name, rows.iter().map(|row| row.join(",") + "\n").collect::<String>());
    work.copy_in(&lap.path.with_added_extension("metadata"), name + ".metadata");
    work.laps("moved").into_iter().find(|copy| copy.name() == lap.name()).unwrap()
}

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap()
}

fn steps(values: &[f64]) -> Vec<f64> {
    values.array_windows().map(|[from, to]| to - from).collect()
}

/// The second lap's value for each corner that it shares.
fn of_corners(data: &Value, key: &str) -> Vec<f64> {
    let shared = data["corners"].as_array().unwrap().iter().filter(|corner| corner["loss"][1].is_number());
    shared.map(|corner| corner[key][1].as_f64().unwrap()).collect()
}

/// Each lap has a gap all the way round, which ends at the difference of the times, and which the corners add up to.
#[track_caller]
fn assert_whole(data: &Value) {
    let laps = data["laps"].as_array().unwrap();
    for (index, lap) in laps.iter().enumerate().skip(1) {
        let behind = lap["time"].as_f64().unwrap() - laps[0]["time"].as_f64().unwrap();
        let lost =
            data["corners"].as_array().unwrap().iter().map(|corner| corner["loss"][index].as_f64().unwrap()).sum();
        assert_near(&[*numbers(&lap["gap"]).last().unwrap(), lost], &[behind; 2], 0.002);
    }
}

#[test]
fn moving_a_lap_5_m_changes_no_gap_by_more_than_40_ms() {
    let Some(logs) = real_logs("a lap moved 5 m") else { return };
    let worst_change = |name: &str| {
        let work = Work::new();
        let mut laps = record(&work, &logs, name);
        laps.sort_by_key(|lap| lap.result.time);
        let before = gaps(&pair(&work, &laps[0], &laps[1]));
        let change = |[x, z]: [f32; 2]| {
            let after = gaps(&pair(&work, &laps[0], &moved(&work, &laps[1], Vector::new(x, z))));
            largest(before.iter().zip(after).map(|(before, after)| after - before))
        };
        let worst = largest([[0.0, 5.0], [5.0, 0.0], [-3.0, -4.0]].map(change));
        println!("{name}: {:.1} ms", 1e3 * worst);
        worst
    };
    assert!(largest(GOOD_RECEIVERS.map(worst_change)) <= 0.04);
}

#[test]
fn two_days_at_one_circuit_compare_in_either_order() {
    let Some(logs) = real_logs("two days") else { return };
    let work = Work::new();
    record(&work, &logs, "singapore-aim");
    record(&work, &logs, "singapore-aim-b");
    for folders in ["singapore-aim singapore-aim-b", "singapore-aim-b singapore-aim"] {
        let data = compare(&work, folders);
        assert_whole(&data);
        // The days lie 7 m apart, which as a loss would be half a second.
        assert!(largest(of_corners(&data, "uncertainty")) < 0.2, "{folders}");
    }
}

#[test]
fn thirds_of_a_damaged_log_compare_though_each_finds_its_own_gates() {
    let Some(logs) = real_logs("thirds of a log") else { return };
    let work = Work::new();
    let log = fs::read(logs.join("orlando-nmea-damaged/log.nmea")).unwrap();
    for (index, third) in log.chunks(log.len().div_ceil(3)).enumerate() {
        work.write("third.nmea", third).run(&format!("record third.nmea -o {index}"));
    }
    for folders in ["0 1 2", "1 2 0", "2 0 1"] {
        assert_whole(&compare(&work, folders));
    }
}

#[test]
fn a_poor_receiver_compares_with_a_good_one_and_shows_its_wide_uncertainty() {
    let Some(logs) = real_logs("a poor receiver and a good one") else { return };
    let work = Work::new();
    record(&work, &logs, "amozoc-trackaddict");
    record(&work, &logs, "amozoc-racechrono-vbo");
    for folders in ["amozoc-trackaddict amozoc-racechrono-vbo", "amozoc-racechrono-vbo amozoc-trackaddict"] {
        let data = compare(&work, folders);
        let uncertainties = of_corners(&data, "uncertainty");
        let said = work.run(&format!("compare {folders} -o page.html")).out;
        assert_whole(&data);
        assert!(uncertainties.iter().all(|&seconds| seconds > 0.5), "{folders}: {uncertainties:?}");
        assert!(said.contains("The positions are poor"), "{said}");
    }
}

#[test]
fn the_gap_does_not_jump_across_a_hairpin() {
    let Some(logs) = real_logs("a hairpin") else { return };
    let work = Work::new();
    let laps = record(&work, &logs, "singapore-aim");
    let lap = |number: i64| laps.iter().find(|lap| lap.metadata.lap_index == number).unwrap();
    for [first, other] in [[4, 5], [5, 4]] {
        let jump = largest(steps(&gaps(&pair(&work, lap(first), lap(other)))));
        assert!(jump < 0.1, "laps {first} and {other}: {jump} s between two stations");
    }
}

#[test]
fn rows_between_fixes_leave_no_sawtooth() {
    let Some(logs) = real_logs("no sawtooth") else { return };
    let work = Work::new();
    let laps = record(&work, &logs, "sonoma-racecapture");
    assert!(laps.len() > 2);
    for [first, other] in laps.array_windows() {
        // A slow corner makes the gap steep, but only a tooth changes its slope at once.
        let bends = steps(&steps(&gaps(&pair(&work, first, other))));
        assert!(largest(bends) < 0.01, "{}", other.name());
    }
}

#[test]
fn laps_with_poor_positions_compare_but_promise_no_gain() {
    let Some(logs) = real_logs("poor positions") else { return };
    for name in ["kart-polar-gpx", "poor-gps-trackaddict"] {
        let work = Work::new();
        record(&work, &logs, name);
        let told = work.run(&format!("compare {name} -o page.html")).out;
        assert!(told.contains("some of its gain is GPS drift") && told.contains("The positions are poor"), "{told}");
        assert!(!told.contains('±'), "{told}");
        assert!(!work.run(&format!("laps {name}")).out.contains("without GPS drift"));
    }
}
