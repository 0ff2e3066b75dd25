//! Puts laps on one axis: where along the reference lap the car was.

use anyhow::{Result, ensure};
use lapgate_core::delta::{Cursor, Knot, Trace};
use lapgate_core::{Duration, Vector};

use crate::lap::{PlaceColumns, Row, by_track, metres};
use crate::place::Map;
use crate::{Channel, Lap};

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
        ensure!(marks.len() > 2, "the car hardly moves in {}", lap.name());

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
        ensure!(end - start > 1.0, "the rows of {} do not fit its lap time", lap.name());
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
        let mut rows = lap.rows()?;
        let (channels, is_itself) = (rows.channels().to_vec(), lap.path == self.lap.path);
        let (places, mut cursor) = (PlaceColumns::among(&channels), Cursor::new());
        let mut aligned = Aligned { times: Vec::new(), values: vec![Vec::new(); channels.len()], channels };
        let (mut last, mut last_place) = (None::<(f64, Row)>, None);
        let (mut placed, mut found, mut first_lead) = (0, 0, None);

        rows.each(|row| {
            let reference_time = match self.map {
                _ if is_itself => Some(row.fixed.time.secs_f64()),
                Some(map) if places.exist() => {
                    // A position that is only held from the last fix says nothing of where the car is now.
                    let place = places.place(&row.values).filter(|&place| last_place.replace(place) != Some(place));
                    let Some(place) = place else { return Ok(()) };
                    map.position(place)
                        .and_then(|position| cursor.follow(&self.trace, position))
                        .map(Duration::secs_f64)
                }
                _ => Some(self.time_at_share(metres(row.fixed.distance) / lap.metadata.distance)),
            };
            (placed, found) = (placed + 1, found + u32::from(reference_time.is_some()));
            if let Some(reached) = reference_time.filter(|&time| last.as_ref().is_none_or(|(before, _)| time > *before))
            {
                first_lead.get_or_insert(reached - row.fixed.time.secs_f64());
                let (before, earlier) = last.get_or_insert_with(|| (reached, row.clone()));
                aligned.fill(&self.times, (*before, earlier), (reached, row), reached);
                *before = reached;
                earlier.clone_from(row);
            }
            Ok(())
        })?;
        // Where the gates differ, only positions can show that the start line is the same.
        let is_same_start = by_track([self.lap.clone(), lap.clone()]).len() == 1
            || (self.map.is_some() && places.exist() && first_lead.is_some_and(|lead| lead.abs() < SAME_START));
        ensure!(
            2 * found > placed && is_same_start,
            "{} is of another track, direction or start line than the first lap",
            lap.name()
        );

        // The lines themselves are timed, so the gap starts at nothing and ends at the difference of the lap times.
        aligned.times.first_mut().into_iter().for_each(|start| *start = 0.0);
        if let Some((before, earlier)) =
            last.filter(|_| is_itself || (lap.metadata.completed && self.lap.metadata.completed))
        {
            let finish = Row {
                fixed: lapgate_core::csv::Fixed { time: lap.metadata.duration(), ..earlier.fixed },
                ..earlier.clone()
            };
            aligned.fill(&self.times, (before, &earlier), (self.times[self.times.len() - 1], &finish), f64::INFINITY);
            aligned.times.last_mut().into_iter().for_each(|end| *end = lap.metadata.lap_time);
        }
        Ok(aligned)
    }

    fn time_at_share(&self, share: f64) -> f64 {
        let place = share.clamp(0.0, 1.0) * (self.times.len() - 1) as f64;
        let index = (place as usize).min(self.times.len() - 2);
        self.times[index] + (self.times[index + 1] - self.times[index]) * (place - index as f64)
    }
}

impl Aligned {
    /// Adds the points of the axis up to `until`, from two rows and the reference's times at them.
    fn fill(&mut self, axis: &[f64], from: (f64, &Row), to: (f64, &Row), until: f64) {
        while let Some(&time) = axis.get(self.times.len()).filter(|&&time| time <= until) {
            let share = if to.0 > from.0 { (time - from.0) / (to.0 - from.0) } else { 0.0 };
            let blend = |from: f64, to: f64| from + (to - from) * share;
            let (start, end) = (from.1.fixed.time.secs_f64(), to.1.fixed.time.secs_f64());
            self.times.push(if to.0 > from.0 { blend(start, end) } else { start + time - from.0 });
            for ((values, channel), (&from, &to)) in
                self.values.iter_mut().zip(&self.channels).zip(from.1.values.iter().zip(&to.1.values))
            {
                let value = if channel.name() == "GEAR" { from } else { blend(from, to) };
                // Five significant digits are more than a chart shows, and keep the page small.
                let scale = if value.abs() >= 100.0 {
                    1e2
                } else if value.abs() >= 1.0 {
                    1e3
                } else {
                    1e5
                };
                values.push(if channel.decimals() > 5 { value } else { (value * scale).round() / scale } as f32);
            }
        }
    }
}
