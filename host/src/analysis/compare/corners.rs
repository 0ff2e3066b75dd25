//! What each lap does in each corner, how sure that is, and the words for it.

use serde::Serialize;

use super::align::Reference;
use super::pedals::{Derived, braking_point, onset, pressed};
use super::sections::Section;
use super::trace::Trace;
use super::{POOR, rounded, tenths};
use crate::model::KMH_IN_MPS;

/// The advice names this many corners at most.
const PLACES: usize = 3;
/// Even a simulator's rows leave this many seconds in doubt.
const LEAST_UNCERTAINTY: f64 = 0.005;
/// A loss and its uncertainty are shown to these seconds, and must differ as they are shown.
pub const LAST_DIGIT: f64 = 0.001;
/// A car that is slower than these metres a second is taken to be this fast for the uncertainty.
const SLOWEST: f64 = 3.0;
/// Less than these km/h or metres are not worth a word.
const NOTABLE_SPEED: f64 = 0.5;
const NOTABLE_METRES: f64 = 3.0;
/// A lower speed is a reason if, held through the corner, it would cost this share of the loss.
const TELLING: f64 = 0.5;

/// One corner with its approach and its exit. Each list has an entry for each lap.
#[derive(Debug, Serialize)]
pub struct Corner {
    pub name: String,
    pub from: f64,
    pub to: f64,
    apex: f64,
    loss: Vec<Option<f64>>,
    uncertainty: Vec<f64>,
    braking: Vec<Option<f64>>,
    slowest: Vec<Option<f64>>,
    throttle: Vec<Option<f64>>,
    #[serde(skip)]
    stations: [usize; 2],
}

#[derive(Debug, Serialize)]
pub struct Loss {
    pub corner: usize,
    pub seconds: f64,
    pub uncertainty: f64,
    pub cause: String,
}

/// In seconds, for a lap whose place is in `doubt` by some metres, and which enters and leaves at these metres a second.
pub fn uncertainty(doubt: f64, speeds: [f64; 2]) -> f64 {
    let [entry, exit] = speeds.map(|speed| 1.0 / speed.max(SLOWEST));
    (doubt * entry.hypot(exit)).max(LEAST_UNCERTAINTY)
}

pub fn measure(reference: &Reference, sections: &[Section], traces: &[Trace]) -> Vec<Corner> {
    let pedals = pressed(traces);

    let corner = |&Section { ref name, from, to, bend }: &Section| {
        let metres = |station: usize| tenths(reference.metres[station]);
        let mut corner = Corner {
            name: name.clone(),
            from: metres(from),
            to: metres(to),
            apex: metres((bend[0] + bend[1]) / 2),
            loss: Vec::new(),
            uncertainty: Vec::new(),
            braking: Vec::new(),
            slowest: Vec::new(),
            throttle: Vec::new(),
            stations: [from, to],
        };
        for (trace, [brake, throttle]) in traces.iter().zip(&pedals) {
            let is_shared = trace.gaps[from..=to].iter().all(Option::is_some);
            let loss = trace.gaps[to].zip(trace.gaps[from]).map(|(exit, entry)| rounded(exit - entry));
            let speeds = [from, to].map(|station| trace.speeds[station] / KMH_IN_MPS);
            let slowest =
                (bend[0]..=bend[1]).min_by(|&a, &b| trace.speeds[a].total_cmp(&trace.speeds[b])).unwrap_or(from);
            corner.loss.push(if is_shared { loss } else { None });
            corner.uncertainty.push(rounded(uncertainty(trace.found.doubt, speeds)));
            corner.slowest.push(is_shared.then(|| tenths(trace.speeds[slowest])));
            let braking = braking_point(brake, from, slowest);
            corner.braking.push(braking.map(metres));
            corner.throttle.push(onset(throttle, bend[0].max(braking.unwrap_or(from)), to).map(metres));
        }
        corner.uncertainty[0] = 0.0;
        corner
    };
    sections.iter().map(corner).collect()
}

impl Corner {
    /// The seconds that a lap gains here with their uncertainty, if that is beyond doubt.
    pub fn gain(&self, lap: usize) -> Option<[f64; 2]> {
        let gain = -self.loss[lap]?;
        (gain > self.uncertainty[lap] + LAST_DIGIT).then_some([gain, self.uncertainty[lap]])
    }
}

/// The corners that cost a lap the most, of those whose loss is beyond doubt. With poor positions, not even that is sure.
pub fn costliest(corners: &[Corner], traces: &[Trace], lap: usize, times: &[f64]) -> Vec<Loss> {
    if traces[lap].found.doubt > POOR {
        return Vec::new();
    }
    let loss = |(number, corner): (usize, &Corner)| {
        let uncertainty = corner.uncertainty[lap];
        let seconds = corner.loss[lap].filter(|&seconds| lap > 0 && seconds > uncertainty + LAST_DIGIT)?;
        let share = seconds / (seconds + times[corner.stations[1]] - times[corner.stations[0]]);
        Some(Loss { corner: number, seconds, uncertainty, cause: cause(corner, traces, lap, share) })
    };
    let mut losses: Vec<_> = corners.iter().enumerate().filter_map(loss).collect();
    losses.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    losses.truncate(PLACES);
    losses
}

/// `share` is the loss over the lap's time in the corner.
fn cause(corner: &Corner, traces: &[Trace], lap: usize, share: f64) -> String {
    // A pedal point cannot cost more than its metres take at the corner's lowest speed.
    let telling_metres = TELLING * corner.loss[lap].unwrap_or(0.0) * corner.slowest[0].unwrap_or(0.0) / KMH_IN_MPS;
    let doubt = NOTABLE_METRES.max(2.0 * traces[lap].found.doubt).max(telling_metres);
    let later = |points: &[Option<f64>]| Some(points[lap]? - points[0]?);
    let slower = |speeds: Option<[f64; 2]>, place: &str| {
        let [first, own] = speeds?;
        (first - own >= NOTABLE_SPEED.max(TELLING * share * first))
            .then(|| format!("{:.1} km/h slower {place}", first - own))
    };
    let at = |station: usize| Some([traces[0].speeds[station], traces[lap].speeds[station]]);
    let derived = Derived::among(traces);
    let brakes = if derived.braking { "slows" } else { "brakes" };
    let opens = if derived.throttle { "speeds up" } else { "on the throttle" };
    let causes = [
        later(&corner.braking)
            .filter(|&metres| -metres >= doubt)
            .map(|metres| format!("{brakes} {:.0} m earlier", -metres)),
        slower(at(corner.stations[0]), "on the way in"),
        slower(corner.slowest[0].zip(corner.slowest[lap]).map(Into::into), "at the slowest point"),
        later(&corner.throttle).filter(|&metres| metres >= doubt).map(|metres| format!("{opens} {metres:.0} m later")),
        slower(at(corner.stations[1]), "on the way out"),
    ];
    let causes: Vec<_> = causes.into_iter().flatten().collect();
    if causes.is_empty() { "no one reason stands out".into() } else { causes.join(", ") }
}
