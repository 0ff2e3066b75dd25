//! Puts laps on one axis: where along the reference lap the car was.

use lapgate_core::delta::{Cursor, Knot, Trace};
use lapgate_core::{Duration, Vector};

use crate::error::{LapsError, Result};
use crate::model::Channel;
use crate::model::place::Map;
use crate::model::row::{PlaceColumns, metres};
use crate::store::{Lap, Playhead, by_gates};

/// A lap is shown at about one point a metre, and at no more than this many.
const MOST_POINTS: usize = 4000;
/// Enough for every row of a ten-minute lap at 100 Hz. Of longer laps rows are left out, since a full trace is slow.
const MOST_KNOTS: usize = 1 << 16;
/// Laps whose start lines lie further apart along the track than this many seconds do not measure the same thing.
/// It leaves room for GPS drift between two days.
const SAME_START: f64 = 0.5;

pub struct Reference {
    lap: Lap,
    map: Option<Map>,
    trace: Trace<Vec<Knot>>,

    /// At each point of the axis.
    pub distance: Vec<f32>,
    pub times: Vec<f64>,
    pub line: Vec<[f32; 2]>,
}

/// A lap at each point of the axis, as far as it got.
pub struct Aligned {
    pub times: Vec<f64>,
    pub channels: Vec<Channel>,
    /// By channel.
    pub values: Vec<Vec<f32>>,
}

impl Reference {
    /// The distance comes from the positions where there are any, since some lap files have a wrong DISTANCE.
    pub fn of(lap: &Lap) -> Result<Self> {
        let mut rows = lap.rows()?;
        let (places, mut map) = (PlaceColumns::among(rows.channels()), None);
        let (mut trace, mut next_knot) = (Trace::new(vec![Knot::EMPTY; MOST_KNOTS]), f64::NEG_INFINITY);
        // Lap time, distance and position, at least a metre apart.
        let mut marks: Vec<(f64, f64, Vector)> = Vec::new();
        rows.each(|row| {
            let position = places
                .place(&row.values)
                .and_then(|place| map.get_or_insert_with(|| Map::around(place)).position(place));
            let along = match (position, marks.last()) {
                (Some(position), Some(&(_, along, last))) => along + f64::from((position - last).length()),
                (Some(_), None) => 0.0,
                (None, _) if map.is_none() && !places.exist() => metres(row.fixed.distance),
                (None, _) => return Ok(()),
            };
            if let Some(position) = position.filter(|_| row.fixed.time.secs_f64() >= next_knot) {
                trace.push(row.fixed.time, position);
                next_knot = row.fixed.time.secs_f64() + lap.metadata.lap_time / (MOST_KNOTS - 100) as f64;
            }
            if marks.last().is_none_or(|last| along >= last.1 + 1.0 && row.fixed.time.secs_f64() > last.0) {
                marks.push((row.fixed.time.secs_f64(), along, position.unwrap_or_default()));
            }
            Ok(())
        })?;
        if marks.len() <= 2 {
            return Err(LapsError::NoPath.into());
        }

        // The axis runs from line to line, which lie just outside the rows.
        let at = |key: fn(&(f64, f64, Vector)) -> f64, value: f64| {
            let index = marks.partition_point(|mark| key(mark) < value).clamp(1, marks.len() - 1);
            let (from, to) = (marks[index - 1], marks[index]);
            let share = (value - key(&from)) / (key(&to) - key(&from));
            (
                from.0 + (to.0 - from.0) * share,
                from.1 + (to.1 - from.1) * share,
                from.2 + (to.2 - from.2) * share as f32,
            )
        };
        let [start, end] = [0.0, lap.metadata.lap_time].map(|time| at(|mark| mark.0, time).1);
        if (end - start).is_nan() || end - start <= 1.0 {
            return Err(LapsError::NoPath.into());
        }
        let steps = ((end - start) as usize).clamp(50, MOST_POINTS);
        let points: Vec<_> =
            (0..=steps).map(|step| at(|mark| mark.1, start + (end - start) * step as f64 / steps as f64)).collect();
        let tenths = |value: f32| (value * 10.0).round() / 10.0;
        Ok(Self {
            lap: lap.clone(),
            distance: points.iter().map(|point| tenths((point.1 - start) as f32)).collect(),
            times: points.iter().map(|point| point.0).collect(),
            line: points.iter().filter(|_| map.is_some()).map(|point| [point.2.x, point.2.z].map(tenths)).collect(),

            map,
            trace,
        })
    }

    pub fn align(&self, lap: &Lap) -> Result<Aligned> {
        let times = if lap.path == self.lap.path { self.times.clone() } else { self.times_of(lap)? };
        let mut playhead = Playhead::open(lap)?;
        let channels = playhead.channels().to_vec();
        let mut values = vec![Vec::new(); channels.len()];
        for &time in &times {
            let share = playhead.seek(Duration::from_secs_f64(time))?.min(1.0);
            for ((values, channel), value) in values.iter_mut().zip(&channels).zip(playhead.values(share)) {
                values.push(as_shown(value, channel));
            }
        }
        Ok(Aligned { times, channels, values })
    }

    /// A lap's clock at each point of the axis, as far as it got.
    fn times_of(&self, lap: &Lap) -> Result<Vec<f64>> {
        let mut rows = lap.rows()?;
        let places = PlaceColumns::among(rows.channels());
        let map = if places.exist() { self.map } else { None };
        let mut cursor = Cursor::new();
        let mut last_place = None;
        let mut tried = 0;
        let mut found = 0;
        // The reference's clock and the lap's, both rising.
        let mut pairs: Vec<(f64, f64)> = Vec::new();
        rows.each(|row| {
            let place = places.place(&row.values);
            let reached = match map {
                // A position that is only held from the last fix says nothing of where the car is now.
                Some(_) if place.is_none() || std::mem::replace(&mut last_place, place) == place => return Ok(()),
                Some(map) => {
                    place.and_then(|place| cursor.follow(&self.trace, map.position(place)?)).map(Duration::secs_f64)
                }
                None => Some(self.time_at_share(metres(row.fixed.distance) / lap.metadata.distance)),
            };
            tried += 1;
            found += u32::from(reached.is_some());
            if let Some(reached) = reached.filter(|&time| pairs.last().is_none_or(|last| time > last.0)) {
                pairs.push((reached, row.fixed.time.secs_f64()));
            }
            Ok(())
        })?;
        // Where the gates differ, only positions can show that the start line is the same.
        let starts_alike = map.is_some() && pairs.first().is_some_and(|first| (first.0 - first.1).abs() < SAME_START);
        if 2 * found <= tried || !(starts_alike || by_gates([self.lap.clone(), lap.clone()]).len() == 1) {
            return Err(LapsError::NotComparable(lap.name().into()).into());
        }

        // The lines themselves are timed, so the gap starts at nothing and ends at the difference of the lap times.
        let end = self.times[self.times.len() - 1];
        pairs.retain(|pair| pair.0 > self.times[0] && pair.0 < end);
        pairs.insert(0, (self.times[0], 0.0));
        if lap.metadata.completed && self.lap.metadata.completed {
            pairs.push((end, lap.metadata.lap_time));
        }
        let time_at = |&reference: &f64| {
            let next = pairs.partition_point(|pair| pair.0 < reference).max(1);
            let [from, to] = [pairs[next - 1], *pairs.get(next)?];
            Some(from.1 + (to.1 - from.1) * (reference - from.0) / (to.0 - from.0))
        };
        Ok(self.times.iter().map_while(time_at).collect())
    }

    fn time_at_share(&self, share: f64) -> f64 {
        let place = share.clamp(0.0, 1.0) * (self.times.len() - 1) as f64;
        let index = (place as usize).min(self.times.len() - 2);
        self.times[index] + (self.times[index + 1] - self.times[index]) * (place - index as f64)
    }
}

/// Five significant digits are more than a chart shows, and keep the page small.
fn as_shown(value: f64, channel: &Channel) -> f32 {
    let scale = match value.abs() {
        _ if channel.decimals() > 5 => return value as f32,
        100.0.. => 1e2,
        1.0.. => 1e3,
        _ => 1e5,
    };
    ((value * scale).round() / scale) as f32
}
