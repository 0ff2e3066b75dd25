//! Makes a track of the gates and lap marks that a log has in itself.

use lapgate_core::{Duration, Instant, Kind, Vector};

use super::gates::{LEAST_WIDTH, MARGIN};
use super::loops::regular;
use super::path::{Pass, Path, SURROUNDINGS};
use crate::model::place::{heading_of, turn_between};
use crate::model::smooth::median;
use crate::model::track::{DEFAULT_WIDTH, Gate};
use crate::source::{Boundary, Hint};
use crate::{MAX_SECTORS, Place, Track};

/// Lines within this many metres of each other are one line.
const SAME_LINE: f32 = 25.0;
/// A log's clock and its positions agree to within this.
const SAME_PASS: Duration = Duration::from_secs(2);
/// This many passes of one line are enough to place it.
const ENOUGH_PASSES: usize = 15;
/// A gate is tried with the passes up to each of these metres beyond the nearest, from the widest choice down.
const REACHES: [f32; 5] = [45.0, 30.0, 22.0, 15.0, 8.0];

pub fn track(marks: &[Hint], path: &Path) -> Option<Track> {
    let mut gates: Vec<_> = marks.iter().filter_map(|mark| drawn_gate(mark, path)).take(2 * MAX_SECTORS).collect();
    if gates.iter().all(|(role, _)| matches!(role, Boundary::Split(_))) {
        gates = passed_gates(marks, path);
    }
    let with_role = |wanted: Boundary| gates.iter().find(|(role, _)| *role == wanted).map(|(_, gate)| *gate);
    let start = with_role(Boundary::Start).or(with_role(Boundary::Finish)).or(gates.first().map(|(_, gate)| *gate))?;
    let is_apart = |a: &Gate, b: &Gate| {
        a.place.distance(b.place) > Some(SAME_LINE)
            || a.heading.zip(b.heading).is_some_and(|(a, b)| turn_between(a, b) > 90.0)
    };
    let finish = with_role(Boundary::Finish).filter(|finish| is_apart(finish, &start));

    let started = path.passes_of(&start).first()?.time;
    let first_pass = |gate: Gate| Some((path.passes_of(&gate).iter().find(|pass| pass.time > started)?.time, gate));
    let splits = gates.iter().filter(|(role, gate)| {
        matches!(role, Boundary::Split(_)) && finish.iter().chain([&start]).all(|end| is_apart(gate, end))
    });
    let mut splits: Vec<(Instant, Gate)> =
        splits.filter_map(|(_, gate)| first_pass(*gate)).take(MAX_SECTORS - 1).collect();
    splits.sort_by_key(|(time, _)| *time);
    let gates = [start].into_iter().chain(splits.into_iter().map(|(_, gate)| gate)).chain(finish).collect();
    Some(Track { kind: if finish.is_some() { Kind::Stage } else { Kind::Circuit }, gates, ..Track::default() })
}

/// A gate that the log gives by its place.
fn drawn_gate(mark: &Hint, path: &Path) -> Option<(Boundary, Gate)> {
    match mark {
        Hint::Gate(role, place, heading) => Some((role.clone(), fitted(path.position(*place)?, *heading, path)?)),
        Hint::Ends(role, readings) => {
            let on_map = |ends: &[Place; 2]| path.position(ends[0]).zip(path.position(ends[1]));
            let (first, second) = readings
                .iter()
                .flatten()
                .filter_map(on_map)
                .find(|(first, _)| path.nearest(*first) < 2.0 * SURROUNDINGS)?;
            let line = first - second;
            let middle = (first + second) * 0.5;
            let driven = path.heading_at(first).or_else(|| path.heading_at(middle))?;
            // RaceChrono gives the middle and a point behind it, and RaceBox the two ends.
            let gate = if !(45.0..135.0).contains(&turn_between(heading_of(line), driven)) {
                fitted(first, Some(heading_of(line)).filter(|&heading| turn_between(heading, driven) < 90.0), path)?
            } else {
                let square_on = [Vector::new(line.z, -line.x), Vector::new(-line.z, line.x)].map(heading_of);
                let heading = square_on.into_iter().find(|&heading| turn_between(heading, driven) <= 90.0);
                Gate {
                    place: path.place(middle)?,
                    heading,
                    width: (f64::from(line.length()) * 10.0).round().max(10.0) / 10.0,
                }
            };
            Some((role.clone(), gate))
        }
        Hint::Passed(..) | Hint::Cut | Hint::Ending(_) => None,
    }
}

/// Gates where the log says that the car passed a line.
fn passed_gates(marks: &[Hint], path: &Path) -> Vec<(Boundary, Gate)> {
    let mut lines: Vec<(&Boundary, Vec<Instant>)> = Vec::new();
    for mark in marks {
        let Hint::Passed(role, time) = mark else { continue };
        match lines.iter().position(|(known, _)| *known == role) {
            Some(line) => lines[line].1.push(*time),
            None if lines.len() <= MAX_SECTORS + 1 => lines.push((role, vec![*time])),
            None => {}
        }
    }
    // On a circuit the laps also end once, wherever the car left it. On a stage every run ends.
    let count = |wanted: Boundary| lines.iter().find(|(role, _)| **role == wanted).map_or(0, |(_, times)| times.len());
    let is_circuit = count(Boundary::Start) > count(Boundary::Finish) + 1 || count(Boundary::Start) == 0;
    let gate = |(role, times): &(&Boundary, Vec<Instant>)| {
        let seen: Vec<_> = times.iter().filter_map(|&time| path.motion_at(time)).take(ENOUGH_PASSES).collect();
        let spread = |(from, _): &&(Vector, f64)| seen.iter().map(|(to, _)| (*to - *from).length()).sum::<f32>();
        let &(centre, heading) = seen.iter().min_by(|a, b| spread(a).total_cmp(&spread(b)))?;
        let is_marked = |pass: &Pass| {
            pass.forward && times.iter().any(|&time| (time - pass.time).micros().abs() < SAME_PASS.micros())
        };
        let direction = Vector::towards(heading as f32);
        let (ours, others): (Vec<_>, Vec<_>) = path.passes(centre, direction).into_iter().partition(is_marked);
        Some(((*role).clone(), gate_around(path, centre, heading, &ours, &others)?))
    };
    lines.iter().filter(|(role, _)| **role != Boundary::Finish || !is_circuit).filter_map(gate).collect()
}

/// The gate on a line that takes in our passes of it, and stops half way to any other traffic.
fn gate_around(path: &Path, centre: Vector, heading: f64, ours: &[Pass], others: &[Pass]) -> Option<Gate> {
    let middle = median(ours.iter().map(|pass| pass.aside))?;
    let widest = ours.iter().map(|pass| (pass.aside - middle).abs()).fold(0.0, f32::max);
    let traffic = others.iter().filter(|pass| pass.forward).map(|pass| (pass.aside - middle).abs());
    let clearance = traffic.filter(|&aside| aside > widest + MARGIN).fold(f32::INFINITY, f32::min);
    let wanted = (DEFAULT_WIDTH as f32).max(2.0 * (widest + MARGIN));
    let width = wanted.min(clearance + widest).max(LEAST_WIDTH).round();
    let place = path.place(centre + Vector::towards(heading as f32 + 90.0) * middle)?;
    Some(Gate { place, heading: Some(heading), width: width.into() })
}

/// Slides a gate along its own line to where the car drives. A phone's idea of the start can be 17 m off.
fn fitted(centre: Vector, heading: Option<f64>, path: &Path) -> Option<Gate> {
    let nearest = path.nearest(centre);
    if nearest >= SURROUNDINGS {
        return None;
    }
    let heading = heading.or_else(|| path.heading_at(centre))?;
    let all = path.passes(centre, Vector::towards(heading as f32));
    let within = |metres: f32| all.iter().partition(|pass| pass.forward && pass.aside.abs() < nearest + metres);
    // The narrowest gate that loses no lap keeps the most other traffic out.
    let choices = REACHES.map(within).into_iter().filter(|(ours, _): &(Vec<_>, Vec<_>)| !ours.is_empty());
    let (ours, others) = choices.max_by_key(|(ours, _)| regular(ours).len())?;
    gate_around(path, centre, heading, &ours, &others)
}
