//! How far the comparison is from the true gap, for each kind of receiver. docs/accuracy.md has the table.

mod baselines;
mod driving;
mod receivers;

use fastrand::Rng;
use lapgate::Lap;

use self::baselines::{Seen, by_distance, by_projection};
use self::driving::{Drive, Road, read, rms};
use self::receivers::{Fixes, Receiver};
use crate::alignment::{compare, numbers};
use crate::analysis::argument;
use crate::support::*;

const CIRCUITS: u64 = 8;
/// In each of two outings. Every lap of the one is compared with every lap of the other.
const LAPS: usize = 3;

const EXACT: Receiver = Receiver {
    is_simulator: true,
    hertz: 50.0,
    offset: 0.0,
    drift: 0.0,
    scatter: 0.0,
    speed_scatter: 0.0,
    speed_lag: 0.0,
    jitter: 0.0,
};
const GOOD: Receiver = Receiver {
    is_simulator: false,
    hertz: 25.0,
    offset: 2.0,
    drift: 0.5,
    scatter: 0.03,
    speed_scatter: 0.05,
    speed_lag: 0.05,
    jitter: 0.0,
};
const DRIFTING: Receiver =
    Receiver { hertz: 10.0, drift: 1.5, scatter: 0.1, speed_scatter: 0.1, speed_lag: 0.1, ..GOOD };
const JITTERING: Receiver = Receiver { drift: 0.5, jitter: 0.02, ..DRIFTING };
const POOR: Receiver = Receiver { drift: 3.0, scatter: 0.5, speed_scatter: 0.3, speed_lag: 0.2, ..DRIFTING };
const PHONE: Receiver = Receiver { hertz: 1.0, drift: 2.5, speed_lag: 0.5, ..POOR };

/// A name, a receiver, and the most rms milliseconds for the gap and for a corner's loss.
const CASES: [(&str, Receiver, [f64; 2]); 6] = [
    ("Exact simulator", EXACT, [5.0, 5.0]),
    ("Good, 25 Hz", GOOD, [30.0, 28.0]),
    ("Drifting, 10 Hz", DRIFTING, [60.0, 45.0]),
    ("Jittering stamps", JITTERING, [40.0, 32.0]),
    ("Poor, 10 Hz", POOR, [110.0, 70.0]),
    ("Phone, 1 Hz", PHONE, [95.0, 75.0]),
];
/// The docs promise the true loss within the uncertainty at least this often.
const LEAST_COVERED: f64 = 0.8;

struct Outing {
    drive: Drive,
    fixes: Fixes,
    laps: Vec<Lap>,
}

/// In seconds, at every station and every corner.
#[derive(Default)]
struct Errors {
    gaps: Vec<f64>,
    losses: Vec<f64>,
}

#[derive(Default)]
struct Findings {
    lapgate: Errors,
    projection: Errors,
    distance: Errors,
    /// One for each of lapgate's losses.
    uncertainties: Vec<f64>,
}

impl Outing {
    fn record(work: &Work, day: u32, drive: Drive, receiver: &Receiver, random: &mut Rng) -> Self {
        let fixes = receiver.observe(&drive, random);
        work.write("track.toml", receiver.track()).write("log", receiver.log(&fixes, NOON + 86_400.0 * f64::from(day)));
        work.run(&format!("record log --track track.toml -o day{day}"));
        let laps: Vec<_> = work.driven(&format!("day{day}")).into_iter().filter(|lap| lap.result.is_valid()).collect();
        assert_eq!(laps.len(), LAPS);
        Self { drive, fixes, laps }
    }

    fn seen(&self, lap: usize) -> Seen<'_> {
        let metadata = &self.laps[lap].metadata;
        let start = metadata.total_time - metadata.lap_time;
        assert_near(&[start], &[self.drive.start_of(lap)], 1.0);
        Seen { fixes: &self.fixes, start, time: metadata.lap_time }
    }
}

impl Errors {
    /// Both gaps count from their first value. `corners` are each one's first and last station.
    fn add(&mut self, gaps: &[f64], truth: &[f64], corners: &[[usize; 2]]) {
        let errors: Vec<_> =
            gaps.iter().zip(truth).map(|(gap, true_gap)| gap - gaps[0] - (true_gap - truth[0])).collect();
        self.losses.extend(corners.iter().map(|&[from, to]| errors[to] - errors[from]));
        self.gaps.extend(errors);
    }

    fn milliseconds(&self) -> [f64; 2] {
        [&self.gaps, &self.losses].map(|errors| 1e3 * rms(errors))
    }
}

impl Findings {
    fn of(receiver: &Receiver) -> Self {
        let mut findings = Self::default();
        for seed in 0..CIRCUITS {
            let work = Work::new();
            let mut random = Rng::with_seed(seed);
            let road = Road::new(&mut random);
            // The driving is drawn first, so that it is the same for every receiver.
            let drives = [0, 1].map(|day| (day, road.drive(LAPS, &mut random)));
            let [first, other] = drives.map(|(day, drive)| Outing::record(&work, day, drive, receiver, &mut random));
            for lap in 0..LAPS {
                findings.add(&work, &first, lap, &other);
            }
        }
        findings
    }

    /// Compares every lap of the other outing with one lap of the first.
    fn add(&mut self, work: &Work, first: &Outing, lap: usize, other: &Outing) {
        let arguments: Vec<_> = [&first.laps[lap]].into_iter().chain(&other.laps).map(argument).collect();
        let data = compare(work, &arguments.join(" "));
        let [distance, times] = ["distance", "time"].map(|key| numbers(&data[key]));
        let corners = data["corners"].as_array().unwrap();
        let station = |metres: f64| distance.partition_point(|&other| other < metres);
        let bounds: Vec<_> =
            corners.iter().map(|corner| ["from", "to"].map(|end| station(corner[end].as_f64().unwrap()))).collect();
        let ours = first.seen(lap);

        for index in 0..LAPS {
            let theirs = other.seen(index);
            let true_gap =
                |time: &f64| read(first.drive.times_from(lap), other.drive.times_from(index), ours.start + time) - time;
            let truth: Vec<_> = times.iter().map(true_gap).collect();
            self.projection.add(&by_projection(&ours, &theirs, &times), &truth, &bounds);
            self.distance.add(&by_distance(&ours, &theirs, &times), &truth, &bounds);
            self.lapgate.add(&numbers(&data["laps"][index + 1]["gap"]), &truth, &[]);
            for (corner, &[from, to]) in corners.iter().zip(&bounds) {
                let [loss, uncertainty] = ["loss", "uncertainty"].map(|key| corner[key][index + 1].as_f64().unwrap());
                self.lapgate.losses.push(loss - (truth[to] - truth[from]));
                self.uncertainties.push(uncertainty);
            }
        }
    }

    /// The share of true losses that lie within the uncertainty.
    fn covered(&self) -> f64 {
        let pairs = self.lapgate.losses.iter().zip(&self.uncertainties);
        pairs.filter(|(error, uncertainty)| error.abs() <= **uncertainty).count() as f64
            / self.uncertainties.len() as f64
    }
}

#[test]
fn gaps_and_losses_are_near_the_truth_with_every_receiver() {
    let all = std::thread::scope(|scope| {
        let threads = CASES.each_ref().map(|(_, receiver, _)| scope.spawn(|| Findings::of(receiver)));
        threads.map(|thread| thread.join().unwrap())
    });
    println!("| Receiver | lapgate | Plain projection | Distance alone | Uncertainty | True loss within it | Losses |");
    println!("|---|---|---|---|---|---|---|");
    for ((name, ..), findings) in CASES.iter().zip(&all) {
        let cells = [&findings.lapgate, &findings.projection, &findings.distance].map(Errors::milliseconds);
        let cells = cells.map(|[gap, loss]| format!("{gap:.0}; {loss:.0}")).join(" | ");
        let uncertainty = 1e3 * rms(&findings.uncertainties);
        let covered = 100.0 * findings.covered();
        println!("| {name} | {cells} | {uncertainty:.0} | {covered:.0}% | {} |", findings.uncertainties.len());
    }

    for ((name, receiver, limits), findings) in CASES.iter().zip(&all) {
        let is_within =
            |limits: [f64; 2]| findings.lapgate.milliseconds().iter().zip(limits).all(|(rms, most)| *rms < most);
        assert!(is_within(*limits), "{name}: over {limits:?} ms");
        assert!(is_within(findings.distance.milliseconds()), "{name}: no better than distance alone");
        assert!(findings.covered() >= LEAST_COVERED, "{name}: the uncertainty is too narrow");
        // A simulator's laps are only projected, and their uncertainty is a fixed least one.
        if receiver.is_simulator {
            continue;
        }
        assert!(is_within(findings.projection.milliseconds()), "{name}: no better than projection");
        // Nine errors in ten lie within 1.6 times their rms. A far wider uncertainty would only silence the advice.
        assert!(
            rms(&findings.uncertainties) < 3.0 * rms(&findings.lapgate.losses),
            "{name}: the uncertainty is too wide"
        );
    }
}
