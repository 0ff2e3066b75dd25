//! The factor between two units of one quantity.

use super::channel::metres_per_second;

/// One metre a second, in km/h.
pub const KMH_IN_MPS: f64 = 3.6;

/// One knot, in km/h.
pub const KMH_IN_KNOT: f64 = 1.852;

/// In metres a second squared.
pub const GRAVITY: f64 = 9.806_65;

/// For each quantity, the spellings of its units in lower case, and their size in the first.
/// Temperatures differ by more than a factor, so each scale stands alone.
const QUANTITIES: &[&[(&[&str], f64)]] = &[
    &[(&["m/s²", "m/s^2", "m/s2", "m/s/s"], 1.0), (&["g"], GRAVITY)],
    &[(&["kpa"], 1.0), (&["pa"], 0.001), (&["mbar", "hpa"], 0.1), (&["bar"], 100.0), (&["psi"], 6.894_757_293)],
    &[(&["°", "deg", "degree", "degrees"], 1.0), (&["rad", "radians"], 180.0 / std::f64::consts::PI)],
    &[(&["°/s", "deg/s", "deg/sec", "deg_sec"], 1.0), (&["rad/s"], 180.0 / std::f64::consts::PI)],
    &[(&["m"], 1.0), (&["mm"], 0.001), (&["cm"], 0.01), (&["km"], 1000.0), (&["ft"], 0.3048), (&["miles"], 1609.344)],
    &[(&["s", "sec", "seconds"], 1.0), (&["ms"], 0.001), (&["min"], 60.0)],
    &[(&["%", "pct", "percent"], 1.0)],
    &[(&["rpm", "1/min", "revs/min"], 1.0)],
    &[(&["v", "volts"], 1.0)],
    &[(&["°c", "c", "degc"], 1.0)],
    &[(&["°f", "f", "degf"], 1.0)],
    &[(&["", "n/a", "gear", "sats"], 1.0)],
];

/// What a value in `from` is multiplied by to be in `to`. `None` where no factor is known to do that.
pub(super) fn factor(from: &str, to: &str) -> Option<f64> {
    if from == to {
        return Some(1.0);
    }
    match (measure(from), measure(to)) {
        (Some((quantity, from)), Some((other, to))) if quantity == other => Some(from / to),
        (None, None) => Some(metres_per_second(from)? / metres_per_second(to)?),
        _ => None,
    }
}

/// The unit's quantity, as its place in the table, and its size.
fn measure(unit: &str) -> Option<(usize, f64)> {
    let unit = unit.trim().to_lowercase();
    QUANTITIES.iter().enumerate().find_map(|(quantity, units)| {
        let (_, size) = units.iter().find(|(spellings, _)| spellings.contains(&unit.as_str()))?;
        Some((quantity, *size))
    })
}
