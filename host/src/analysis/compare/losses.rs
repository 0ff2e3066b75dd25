//! The places that cost a lap the most time, in words.

use serde::Serialize;

use super::align::Aligned;
use crate::model::Role;

const PLACES: usize = 3;
/// A dip in speed of this share of the top speed is a corner.
const CORNER: f32 = 0.06;
/// Less than this many seconds is not worth a word.
const NOTHING: f64 = 0.005;

#[derive(Debug, Serialize)]
pub struct Loss {
    /// Indices on the axis.
    from: usize,
    to: usize,
    apex: usize,
    pub seconds: f64,
    pub place: String,
    pub cause: String,
}

/// Cuts the lap at the reference's peaks of speed, so that each stretch is one corner with its braking and its exit.
pub fn costliest(distance: &[f32], reference: &Aligned, lap: &Aligned) -> Vec<Loss> {
    let len = reference.times.len().min(lap.times.len());
    let (theirs, ours) = (speeds(distance, reference), speeds(distance, lap));
    let mut cuts = peaks(&theirs[..len]);
    let has_corners = cuts.len() > PLACES;
    if !has_corners {
        cuts = (0..=8).map(|eighth| eighth * len.saturating_sub(1) / 8).collect();
    }

    let gap = |index: usize| lap.times[index] - reference.times[index];
    let slowest = |speeds: &[f32], from: usize, to: usize| {
        (from..=to).min_by(|&a, &b| speeds[a].total_cmp(&speeds[b])).unwrap_or(from)
    };
    let loss = |(number, &[from, to]): (usize, &[usize; 2])| {
        let apex = slowest(&theirs, from, to);
        let braking = |lap: &Aligned| brake_point(lap, from, apex).map(|index| distance[index]);
        let slower = |ours: f32, theirs: f32, place: &str| {
            (theirs - ours >= 0.5).then(|| format!("{:.1} km/h slower {place}", theirs - ours))
        };
        let causes = [
            braking(reference)
                .zip(braking(lap))
                .filter(|(theirs, ours)| theirs - ours >= 3.0)
                .map(|(theirs, ours)| format!("brakes {:.0} m earlier", theirs - ours)),
            slower(ours[from], theirs[from], "on the way in"),
            slower(ours[slowest(&ours, from, to)], theirs[apex], "at the slowest point"),
            slower(ours[to], theirs[to], "on the way out"),
        ];
        let causes: Vec<_> = causes.into_iter().flatten().collect();
        let half = if gap(apex) - gap(from) > gap(to) - gap(apex) { "before" } else { "after" };
        let stretch = format!("{:.0} to {:.0} m", distance[from], distance[to]);
        Loss {
            from,
            to,
            apex,
            seconds: gap(to) - gap(from),
            place: if has_corners { format!("Corner {}, {stretch}", number + 1) } else { stretch },
            cause: if causes.is_empty() {
                format!("mostly {half} the slowest point, at similar speeds")
            } else {
                causes.join(", ")
            },
        }
    };
    let stretches =
        cuts.array_windows().enumerate().filter(|(_, [from, to])| from < to && gap(*to) - gap(*from) >= NOTHING);
    let mut losses: Vec<_> = stretches.map(loss).collect();
    losses.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    losses.truncate(PLACES);
    losses
}

/// In km/h: the lap's own channel, or else its progress over a few points.
fn speeds(distance: &[f32], lap: &Aligned) -> Vec<f32> {
    let own = Role::Speed
        .among(&lap.channels)
        .filter(|&speed| lap.channels[speed].unit() == "km/h")
        .map(|speed| &lap.values[speed]);
    let progress = |index: usize| {
        let (from, to) = (index.saturating_sub(4), (index + 4).min(lap.times.len() - 1));
        3.6 * (distance[to] - distance[from]) / (lap.times[to] - lap.times[from]) as f32
    };
    (0..lap.times.len())
        .map(|index| {
            own.map(|speeds| speeds[index]).filter(|speed| speed.is_finite()).unwrap_or_else(|| progress(index))
        })
        .collect()
}

/// The two ends, and between them each peak of speed that has a corner on both sides.
fn peaks(speeds: &[f32]) -> Vec<usize> {
    let dip = CORNER * speeds.iter().copied().fold(0.0, f32::max);
    let (mut cuts, mut extreme, mut is_rising, mut has_cornered) = (vec![0], 0, true, false);
    for (index, &speed) in speeds.iter().enumerate() {
        let beyond = if is_rising { speed - speeds[extreme] } else { speeds[extreme] - speed };
        if beyond >= 0.0 {
            extreme = index;
        } else if beyond < -dip {
            cuts.extend((is_rising && has_cornered).then_some(extreme));
            (extreme, is_rising, has_cornered) = (index, !is_rising, true);
        }
    }
    cuts.push(speeds.len().saturating_sub(1));
    cuts
}

/// Where the brake first reaches a fifth of the most that it does in the lap. It may be a little before the stretch.
fn brake_point(lap: &Aligned, from: usize, apex: usize) -> Option<usize> {
    let brake = &lap.values[Role::Brake.among(&lap.channels)?];
    let threshold = brake.iter().copied().fold(0.0, f32::max) / 5.0;
    let within = (from..=apex).find(|&index| brake[index] > threshold)?;
    (0..=within).rev().take_while(|&index| brake[index] > threshold).last()
}
