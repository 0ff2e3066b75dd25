//! A first, rough match of two laps, which no detour, hairpin or early end leads astray.

use super::course::{Course, interpolate};

/// The first lap is looked at every this many metres, or at this many places, and the other three times as often.
const LEAST_SPACING: f64 = 10.0;
const MOST_PLACES: f64 = 600.0;
const FINENESS: usize = 3;
/// The other lap goes this many steps at most for one of the first's, unless it makes a detour.
const MOST_STEPS: usize = 2 * FINENESS;
/// Beyond these metres, or facing the other way, two places are simply not the same.
const FAR: f32 = 30.0;
/// What it costs, in metres of misfit, to stray from an even pace by one step, and to leave out any stretch.
const COST_OF_HASTE: f32 = 1.5;
const COST_OF_A_DETOUR: f32 = 2.0 * FAR;

/// How far along the other lap each of these distances along the first lies. It never goes back.
pub fn rough_match(first: &Course, other: &Course, stations: &[f64]) -> Vec<f64> {
    let places = (first.length() / LEAST_SPACING).clamp(2.0, MOST_PLACES).ceil();
    let ours: Vec<_> = (0..=places as usize).map(|place| first.length() * place as f64 / places).collect();
    let step = first.length().max(other.length() / 3.0) / places / FINENESS as f64;
    let theirs: Vec<_> = (0..=(other.length() / step) as usize).map(|index| index as f64 * step).collect();
    let motions: Vec<_> = theirs.iter().map(|&at| (other.position_at(at), other.direction_at(at))).collect();

    // A circuit's end is as near to its start as can be, so a lap that begins late must pay for it.
    let mut costs: Vec<_> =
        (0..theirs.len()).map(|index| (COST_OF_HASTE * index as f32).min(COST_OF_A_DETOUR)).collect();
    let mut earlier = Vec::new();
    for (place, &metres) in ours.iter().enumerate() {
        if place > 0 {
            let next = advance(&costs);
            earlier.push(std::mem::replace(&mut costs, next));
        }
        let position = first.position_at(metres);
        let direction = first.direction_at(metres);
        for (cost, (there, way)) in costs.iter_mut().zip(&motions) {
            let apart = *there - position;
            *cost += if apart.length_squared() < FAR * FAR && way.dot(direction) > 0.0 { apart.length() } else { FAR };
        }
    }

    let mut index = cheapest(&costs);
    let mut matched = vec![theirs[index]];
    for costs in earlier.iter().rev() {
        index = origin(costs, index);
        matched.push(theirs[index]);
    }
    matched.reverse();
    stations.iter().map(|&station| interpolate(&ours, &matched, station)).collect()
}

/// The least cost of reaching each place from the row before.
fn advance(costs: &[f32]) -> Vec<f32> {
    let mut least = f32::INFINITY;
    let mut next = costs.to_vec();
    for cost in &mut next {
        least = lesser(least, *cost);
        *cost = least + COST_OF_A_DETOUR;
    }
    for steps in 0..costs.len().min(MOST_STEPS + 1) {
        let haste = haste(steps);
        next[steps..].iter_mut().zip(costs).for_each(|(next, cost)| *next = lesser(*next, cost + haste));
    }
    next
}

/// The place in the row before that [`advance`] reached this one from.
fn origin(costs: &[f32], index: usize) -> usize {
    let detour = cheapest(&costs[..=index]);
    let paced = (index.saturating_sub(MOST_STEPS)..=index).map(|from| (costs[from] + haste(index - from), from));
    paced.fold((costs[detour] + COST_OF_A_DETOUR, detour), |best, way| if way.0 < best.0 { way } else { best }).1
}

fn haste(steps: usize) -> f32 {
    COST_OF_HASTE * steps.abs_diff(FINENESS) as f32
}

fn cheapest(costs: &[f32]) -> usize {
    let least = costs.iter().copied().fold(f32::INFINITY, lesser);
    costs.iter().position(|&cost| cost == least).unwrap_or(0)
}

/// No cost is NaN, and without the care for one this is a single instruction.
#[inline]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}
