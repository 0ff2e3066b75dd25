//! A first, rough match of two laps, which no detour, hairpin or early end leads astray.

use super::course::{Course, interpolate};

/// The first lap is looked at every this many metres, or at this many places, and the other three times as often.
const LEAST_SPACING: f64 = 10.0;
const MOST_PLACES: f64 = 600.0;
const FINENESS: usize = 3;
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
    let mut origins = Vec::new();
    for (place, &metres) in ours.iter().enumerate() {
        if place > 0 {
            let (next, from) = advance(&costs);
            costs = next;
            origins.push(from);
        }
        let position = first.position_at(metres);
        let direction = first.direction_at(metres);
        for (cost, (there, way)) in costs.iter_mut().zip(&motions) {
            *cost += if way.dot(direction) > 0.0 { (*there - position).length().min(FAR) } else { FAR };
        }
    }

    let mut index = (0..costs.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).unwrap_or(0);
    let mut matched = vec![theirs[index]];
    for from in origins.iter().rev() {
        index = from[index];
        matched.push(theirs[index]);
    }
    matched.reverse();
    stations.iter().map(|&station| interpolate(&ours, &matched, station)).collect()
}

/// The least cost of reaching each place from the row before, and where from.
fn advance(costs: &[f32]) -> (Vec<f32>, Vec<usize>) {
    let mut cheapest = 0;
    let reach = |index: usize| {
        if costs[index] < costs[cheapest] {
            cheapest = index;
        }
        let paced = (index.saturating_sub(2 * FINENESS)..=index)
            .map(|from| (costs[from] + COST_OF_HASTE * (index - from).abs_diff(FINENESS) as f32, from));
        paced.fold((costs[cheapest] + COST_OF_A_DETOUR, cheapest), |best, way| if way.0 < best.0 { way } else { best })
    };
    (0..costs.len()).map(reach).unzip()
}
