//! Finds a log's laps and sectors by its beacons, which without positions are all that times it.

use lapgate_core::{Duration, Instant, Signal};

use super::markers::Markers;
use super::{find, layout};
use crate::MAX_SECTORS;
use crate::model::Track;
use crate::model::channel::metres_per_second;
use crate::source::format::series::{Outing, Series, Times};
use crate::source::{Boundary, Hint, Item};

pub const SPEEDS: [&str; 4] = ["GPS Speed", "Speed", layout::SPEED, "Vehicle Speed"];
/// A beacon channel gives a crossing's milliseconds as this much more.
const MILLISECONDS_BASE: f64 = 16_384.0;
/// The code of a beacon that marks a sector.
const SPLIT_CODE: f64 = 56.0;
/// `Lap Number` and `Lap Time` change up to these seconds after the line.
const LATENESS: f64 = 3.0;
/// Without splits, a lap has this many sectors of equal distance.
const SECTORS: usize = 3;

/// When lines were crossed, in seconds and in order.
#[derive(Default)]
struct Crossings {
    lines: Vec<f64>,
    splits: Vec<f64>,
}

/// Gives the outing its marks and, where they time it, its track.
pub fn mark(outing: &mut Outing, markers: Markers, has_positions: bool) {
    let series = &outing.series;
    let end = series.iter().map(|series| series.values.len() as f64 / rate(series)).fold(0.0, f64::max);
    let mut crossings =
        find(series, &["Beacon", "Beacon (Internal)"]).map(|at| bursts(&series[at])).unwrap_or_default();
    if !markers.beacons.is_empty() {
        crossings.lines = markers.beacons;
    } else if crossings.lines.is_empty() {
        crossings.lines = counted(series).unwrap_or_default();
    }
    crossings.lines.retain(|line| (0.0..=end).contains(line));
    let instant = |seconds: f64| Instant::default() + Duration::from_secs_f64(seconds);

    let is_ours = !markers.signals.is_empty();
    if has_positions && !is_ours {
        let hint = |line: Boundary, time: f64| (instant(time), Item::Hint(Hint::Passed(line, instant(time))));
        outing.marks.extend(crossings.lines.iter().map(|&time| hint(Boundary::Start, time)));
        for lap in crossings.lines.windows(2) {
            let splits = (1..MAX_SECTORS).zip(crossings.splits_within(lap[0], lap[1]));
            outing.marks.extend(splits.map(|(number, &time)| hint(Boundary::Split(number.to_string()), time)));
        }
        return;
    }

    let odometer = Odometer::among(series);
    let mut track = Track { name: outing.description.track_name.clone(), ..Track::default() };
    let signals = if is_ours {
        // Its laps have been judged already.
        track.min_lap = 0.0;
        track.length = markers.length;
        markers.signals
    } else if crossings.lines.is_empty() {
        log::warn!("it has no positions and marks no laps, so it is one unfinished lap; is its .ldx beside it?");
        vec![(0.0, Signal::Start)]
    } else {
        track.length = odometer.as_ref().and_then(|odometer| odometer.usual_length(&crossings.lines));
        track.sectors_by_distance = crossings.usual_splits() == 0;
        crossings.signals(odometer.as_ref().zip(track.length))
    };
    outing.description.track = Some(track);
    outing.marks.extend(signals.into_iter().map(|(time, signal)| (instant(time), Item::Signal(instant(time), signal))));
}

fn rate(series: &Series) -> f64 {
    match series.times {
        Times::Rate(rate) => rate,
        Times::Listed(_) => unreachable!("each channel of a .ld has a rate"),
    }
}

/// A crossing is a burst: negative values, which begin a second after it, then its milliseconds, then its code.
fn bursts(beacon: &Series) -> Crossings {
    let mut crossings = Crossings::default();
    let mut second = None;
    let mut time = None;
    for (sample, &value) in beacon.values.iter().enumerate() {
        if value < 0.0 {
            second.get_or_insert(sample as f64 / rate(beacon) - 1.0);
        } else if (MILLISECONDS_BASE..=MILLISECONDS_BASE + 1e3).contains(&value) {
            time = second.take().map(|second| second + (value - MILLISECONDS_BASE) / 1e3).or(time);
        } else {
            second = None;
            let kind = if value == SPLIT_CODE { &mut crossings.splits } else { &mut crossings.lines };
            kind.extend(time.take());
        }
    }
    crossings.lines.sort_by(f64::total_cmp);
    crossings.splits.sort_by(f64::total_cmp);
    crossings
}

/// Where the lap's number goes up. That is late, so the logger's own lap time places each line after the first.
fn counted(series: &[Series]) -> Option<Vec<f64>> {
    let numbers = &series[find(series, &["Lap Number"])?];
    let lap_times = find(series, &["Lap Time"]).map(|index| &series[index]);
    let mut lines: Vec<f64> = Vec::new();
    for (sample, _) in (1..).zip(numbers.values.windows(2)).filter(|(_, pair)| pair[1] > pair[0]) {
        let seen = f64::from(sample) / rate(numbers);
        let lap_time = lap_times.and_then(|times| times.values.get(((seen + LATENESS) * rate(times)) as usize));
        let told = lines.last().zip(lap_time).map(|(last, lap_time)| last + lap_time);
        lines.push(told.filter(|told| (told - seen).abs() <= LATENESS).unwrap_or(seen));
    }
    lines.sort_by(f64::total_cmp);
    Some(lines)
}

impl Crossings {
    fn splits_within(&self, start: f64, end: f64) -> &[f64] {
        let later = &self.splits[self.splits.partition_point(|&split| split <= start)..];
        &later[..later.partition_point(|&split| split < end)]
    }

    /// How many split beacons most laps pass.
    fn usual_splits(&self) -> usize {
        let counts = self.lines.windows(2).map(|lap| self.splits_within(lap[0], lap[1]).len() as f64);
        (median(counts.collect()).unwrap_or(0.0) as usize).min(MAX_SECTORS - 1)
    }

    /// Takes the distances, and the track's length.
    fn signals(&self, distances: Option<(&Odometer, f64)>) -> Vec<(f64, Signal)> {
        let usual = self.usual_splits();
        let mut signals = Vec::new();
        for (index, &start) in self.lines.iter().enumerate() {
            let end = self.lines.get(index + 1).copied();
            let splits = self.splits_within(start, end.unwrap_or(f64::INFINITY));
            signals.push((start, Signal::Start));
            if usual == 0 {
                let shares = distances.map(|(odometer, length)| odometer.shares(start, end, length));
                signals.extend(shares.into_iter().flatten().map(|time| (time, Signal::Split)));
            } else if let Some(end) = end
                && splits.len() != usual
            {
                // Nothing says which beacon was missed, or seen twice.
                signals.extend(std::iter::repeat_n((start.midpoint(end), Signal::MissedSplit), usual));
            } else {
                signals.extend(splits.iter().take(usual).map(|&time| (time, Signal::Split)));
            }
        }
        signals
    }
}

/// The greater where two are in the middle, since a lap that was given up is short.
fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// The metres driven up to each sample of the speed.
struct Odometer {
    metres: Vec<f64>,
    rate: f64,
}

impl Odometer {
    fn among(series: &[Series]) -> Option<Self> {
        let speed = &series[find(series, &SPEEDS)?];
        let factor = metres_per_second(&speed.unit)? / rate(speed);
        let mut total = 0.0;
        let mut metres = vec![total];
        for pair in speed.values.windows(2) {
            let step = pair[0].midpoint(pair[1]).abs() * factor;
            total += if step.is_finite() { step } else { 0.0 };
            metres.push(total);
        }
        Some(Self { metres, rate: rate(speed) })
    }

    fn at(&self, time: f64) -> f64 {
        let sample = time * self.rate;
        let metres = |sample: usize| self.metres[sample.min(self.metres.len() - 1)];
        let before = metres(sample as usize);
        before + (metres(sample as usize + 1) - before) * sample.fract()
    }

    fn time_at(&self, metres: f64) -> Option<f64> {
        let before = self.metres.partition_point(|&driven| driven < metres).checked_sub(1)?;
        let step = self.metres.get(before + 1)? - self.metres[before];
        Some((before as f64 + (metres - self.metres[before]) / step) / self.rate)
    }

    fn usual_length(&self, lines: &[f64]) -> Option<f64> {
        let lengths = lines.windows(2).map(|lap| self.at(lap[1]) - self.at(lap[0]));
        median(lengths.collect()).map(f64::round).filter(|length| Track::LENGTHS.contains(length))
    }

    /// When a lap's sectors after the first begin. Shares of its own distance cancel the drift of a wheel's speed,
    /// but a lap that is not whole has only the track's length to go by.
    fn shares(&self, start: f64, end: Option<f64>, length: f64) -> Vec<f64> {
        let origin = self.at(start);
        let own = end.map(|end| self.at(end) - origin).filter(|&own| Track::is_as_long_by_speed(own, length));
        let sector = own.unwrap_or(length) / SECTORS as f64;
        let times = (1..SECTORS).filter_map(|number| self.time_at(origin + sector * number as f64));
        times.filter(|&time| end.is_none_or(|end| time < end)).collect()
    }
}
