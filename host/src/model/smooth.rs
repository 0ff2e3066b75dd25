//! Averages of evenly spaced values.

/// A Gaussian's weights are negligible beyond this many standard deviations.
const REACH: f64 = 3.5;

/// What lies beyond a series' ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ends {
    /// Nothing, so that the values there count for more.
    Open,
    /// Its other end, as round a circuit.
    Joined,
}

/// A Gaussian average, whose standard deviation is `sigma` steps.
pub fn gaussian(values: &[f64], sigma: f64, ends: Ends) -> Vec<f64> {
    let count = values.len();
    let reach = ((REACH * sigma).ceil() as usize).min(count);
    let weight = |step: usize| (-0.5 * ((step as f64 - reach as f64) / sigma.max(1e-9)).powi(2)).exp();
    let weights: Vec<_> = (0..=2 * reach).map(weight).collect();
    let mut weight_before = vec![0.0];
    for weight in &weights {
        weight_before.push(weight_before[weight_before.len() - 1] + weight);
    }
    let around = match ends {
        Ends::Joined => [&values[count - reach..], values, &values[..reach]].concat(),
        Ends::Open => [&vec![0.0; reach], values, &vec![0.0; reach]].concat(),
    };
    // One weight at a time lets the processor add to many sums at once.
    let mut sums = vec![0.0; count];
    for (shifted, weight) in around.windows(count.max(1)).zip(&weights) {
        sums.iter_mut().zip(shifted).for_each(|(sum, value)| *sum += value * weight);
    }
    for (index, sum) in sums.iter_mut().enumerate() {
        let used = match ends {
            Ends::Joined => 0..weights.len(),
            Ends::Open => reach.saturating_sub(index)..weights.len().min(count + reach - index),
        };
        *sum /= weight_before[used.end] - weight_before[used.start];
    }
    sums
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// The standard deviation.
pub fn deviation(values: &[f64]) -> f64 {
    let middle = mean(values);
    mean(&values.iter().map(|value| (value - middle).powi(2)).collect::<Vec<_>>()).sqrt()
}

/// The middle value, or the mean of the two in the middle.
pub fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable_by(f32::total_cmp);
    let below = values.get(values.len().checked_sub(1)? / 2)?;
    Some((below + values[values.len() / 2]) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_series_stays_level_to_its_ends_however_wide_the_average() {
        for (sigma, ends) in [(0.0, Ends::Open), (2.0, Ends::Open), (50.0, Ends::Open), (2.0, Ends::Joined)] {
            let averages = gaussian(&[3.0; 20], sigma, ends);
            assert!(averages.len() == 20 && averages.iter().all(|average| (average - 3.0).abs() < 1e-9), "{sigma}");
        }
    }
}
