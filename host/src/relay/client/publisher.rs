//! Any source's laps as a driver on a relay: live as they are recorded, or replayed from their files.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use lapgate_core::csv::Fixed;
use lapgate_core::lap::Outcome;
use lapgate_core::{Kind, Vector};
use serde_json::json;

use super::{Uplink, UplinkOptions};
use crate::gauge::Gauge;
use crate::lap::{split_row, take_number};
use crate::place::heading_of;
use crate::relay::Address;
use crate::relay::timing::TrackInfo;
use crate::relay::update::{self, POSITION, ROTATION, SPEED, Update, VELOCITY};
use crate::relay::wire::{self, raw};
use crate::source::Stop;
use crate::track::Gate;
use crate::{Channel, Lap, Place, Subject, Summary, Tap, Track, channel, table};

/// No level of the game's.
const LEVEL: i32 = -1;
/// Waypoints stand this many metres apart, until there would be too many.
const SPACING: f32 = 8.0;
const MOST_WAYPOINTS: usize = 4000;
/// A replay waits while this many events do, and gives up on a relay that takes none for this long.
const MOST_BACKLOG: usize = 2000;
const REPLAY_PATIENCE: Duration = Duration::from_secs(15);

/// Turns rows into the mod's events. Each lap is one run.
pub struct Publisher {
    uplink: Uplink,
    /// For each of an update's values, the source's column and the factor to it.
    columns: Vec<Option<(usize, f64)>>,
    values: Vec<f64>,
    last_position: Vector,
    direction: Vector,
    is_in_lap: bool,
    /// The running lap's line, until a finished one has been sent as the waypoints.
    line: Option<Line>,
}

impl Publisher {
    /// A tap for a [`LapFolder`](crate::LapFolder).
    pub fn new(uplink: Uplink) -> Self {
        let (columns, values) = Default::default();
        Self {
            uplink,
            columns,
            values,
            last_position: Vector::ZERO,
            direction: Vector::new(0.0, 1.0),
            is_in_lap: false,
            line: None,
        }
    }

    /// Says where the track runs, where that is known before a lap has been driven.
    pub fn send_line(&mut self, points: &[[f32; 3]]) {
        if points.len() > 1 {
            self.uplink.send(wire::WAYPOINTS, Some(&raw(&points)));
            self.line = None;
        }
    }

    fn set_channels(&mut self, channels: &[Channel]) {
        let ours = update::channels();
        let same = |ours: &Channel| {
            Some((channel::find(channels, ours.name()).filter(|&column| channels[column].unit() == ours.unit())?, 1.0))
        };
        self.columns = ours.iter().map(same).collect();
        for (gauge, index, column) in
            Gauge::ALL.into_iter().filter_map(|gauge| Some((gauge, gauge.among(&ours)?, gauge.among(channels)?)))
        {
            let factor = match (gauge, channels[column].unit()) {
                (Gauge::Speed, unit) => table::metres_per_second(unit).map_or(f64::NAN, |unit| unit * 3.6),
                // Half a turn of the wheel is taken for full lock.
                (Gauge::Steering, "°" | "deg") => 100.0 / 180.0,
                _ => 1.0,
            };
            self.columns[index] = Some((column, factor));
        }
        for (ours_name, theirs) in [("TEMPERATUREFRONT", "BRAKETEMPFL"), ("TEMPERATUREBACK", "BRAKETEMPRL")] {
            if let Some((index, column)) = channel::find(&ours, ours_name).zip(channel::find(channels, theirs)) {
                self.columns[index] = Some((column, 1.0));
            }
        }
    }

    fn update(&self, values: &[f64]) -> Update {
        let values = std::array::from_fn(|index| {
            self.columns[index].map_or(f64::NAN, |(column, factor)| values[column] * factor)
        });
        Update { time: 0.0, has_position: values[POSITION].is_finite() && values[POSITION + 2].is_finite(), values }
    }

    fn take(&mut self, fixed: &Fixed, values: &[f64]) {
        let mut update = self.update(values);
        let step = Vector::new(update.values[POSITION] as f32, update.values[POSITION + 2] as f32) - self.last_position;
        if step.length() > 0.5 {
            (self.direction, self.last_position) = (step * (1.0 / step.length()), self.last_position + step);
        }
        if self.columns[VELOCITY].is_none() {
            let velocity = self.direction * (update.values[SPEED] / 3.6) as f32;
            (update.values[VELOCITY], update.values[VELOCITY + 2]) = (velocity.x.into(), velocity.z.into());
        }
        if self.columns[ROTATION + 1].is_none() {
            update.values[ROTATION + 1] = heading_of(self.direction);
        }
        if fixed.lap > 0 {
            if !std::mem::replace(&mut self.is_in_lap, true) {
                self.uplink.send(wire::START, Some(&raw(&json!({ "lap": fixed.lap }))));
            }
            self.line.iter_mut().for_each(|line| line.add(&update));
            update.time = fixed.time.secs_f64().max(0.0);
        }
        self.uplink.send(wire::UPDATE, Some(&raw(&update.to_json())));
    }

    /// `result` is a finished lap's time, its penalties and whether it is valid.
    fn end_lap(&mut self, result: Option<(f64, u32, bool)>) {
        self.is_in_lap = false;
        let driven = self.line.as_mut().map(std::mem::take).unwrap_or_default();
        if let Some((time, penalties, is_valid)) = result {
            let over =
                json!({ "terminalDamage": false, "finalTime": time, "penalties": penalties, "invalid": !is_valid });
            self.uplink.send(wire::OVER, Some(&raw(&over)));
            self.send_line(if is_valid { &driven.points } else { &[] });
        }
    }
}

impl Tap for Publisher {
    fn begin(&mut self, subject: &Subject) {
        self.set_channels(&subject.channels);
        (self.values, self.line) = (vec![0.0; subject.channels.len()], Some(Line::default()));
        self.uplink.send(wire::LEVEL, Some(&raw(&LEVEL)));
        self.uplink.send(wire::TRACK, Some(&raw(&info(&subject.track))));
    }

    fn row(&mut self, row: &[u8]) {
        let Some((fixed, mut rest)) = split_row(row) else { return };
        let mut values = std::mem::take(&mut self.values);
        values.fill_with(|| take_number(&mut rest).unwrap_or(f64::NAN));
        self.take(&fixed, &values);
        self.values = values;
    }

    fn end(&mut self, lap: &Summary) {
        self.end_lap(
            (lap.outcome == Outcome::Finished).then(|| (lap.time.secs_f64(), lap.penalties.into(), lap.is_valid())),
        );
    }
}

/// The gates in the metres of POSITIONX and POSITIONZ, from the start to the finish.
fn info(track: &Track) -> TrackInfo {
    let on_plane = |gate: &Gate| {
        let position =
            track.map().and_then(|map| map.position(gate.place)).filter(|_| matches!(gate.place, Place::Globe(_)));
        Gate {
            place: position
                .and_then(|position| Place::plane(position.x.into(), position.z.into()))
                .unwrap_or(gate.place),
            ..*gate
        }
    };
    let finish = track.gates.first().filter(|_| track.kind == Kind::Circuit);
    let name = if track.name.is_empty() { "Unnamed track".into() } else { track.name.clone() };
    TrackInfo { name, gates: track.gates.iter().chain(finish).map(on_plane).collect() }
}

#[derive(Default)]
struct Line {
    points: Vec<[f32; 3]>,
    halvings: u8,
}

impl Line {
    fn add(&mut self, update: &Update) {
        let [x, y, z] = [0, 1, 2].map(|axis| update.values[POSITION + axis] as f32);
        let is_far = |last: &[f32; 3]| {
            Vector::new(x - last[0], z - last[2]).length() >= SPACING * 2_f32.powi(self.halvings.into())
        };
        if update.has_position && self.points.last().is_none_or(is_far) {
            self.points.push([x, if y.is_finite() { y } else { 0.0 }, z]);
        }
        if self.points.len() == MOST_WAYPOINTS {
            (self.points, self.halvings) =
                (self.points.iter().copied().step_by(2).collect(), self.halvings.saturating_add(1));
        }
    }
}

/// Plays laps into a relay as one driver, at `speed` times their own pace.
pub fn replay(laps: &[Lap], address: &Address, name: Option<String>, speed: f64, stop: &Stop) -> Result<()> {
    ensure!(!laps.is_empty(), "there are no laps to replay");
    let name = name.or_else(|| laps.iter().map(|lap| lap.metadata.driver.clone()).find(|driver| !driver.is_empty()));
    let uplink = Uplink::start(address.clone(), UplinkOptions { name, ..UplinkOptions::default() }, |_, _| {});
    let (mut publisher, mut due) = (Publisher::new(uplink.clone()), Instant::now());
    let mut play = |laps: &[Lap]| {
        let example = laps.iter().find(|lap| lap.metadata.valid).unwrap_or(&laps[0]);
        let (mut rows, mut line) = (example.rows()?, Line::default());
        publisher.begin(&Subject {
            track: example.metadata.track(),
            channels: rows.channels().to_vec(),
            driver: String::new(),
        });
        rows.each(|row| {
            line.add(&publisher.update(&row.values));
            Ok(())
        })?;
        publisher.send_line(&line.points);

        for Lap { metadata, path } in laps {
            let (mut rows, mut last) = (crate::lap::Rows::open(path)?, None);
            publisher.set_channels(rows.channels());
            rows.each(|row| {
                let step =
                    last.replace(row.fixed.total_time).map_or(0.0, |last| (row.fixed.total_time - last).secs_f64());
                due += Duration::from_secs_f64(step.clamp(0.0, 5.0) / speed);
                wait(&mut due, &uplink, stop)?;
                publisher.take(
                    &Fixed { lap: if metadata.outlap { 0 } else { row.fixed.lap.max(1) }, ..row.fixed },
                    &row.values,
                );
                Ok(())
            })?;
            publisher.end_lap(metadata.completed.then_some((metadata.lap_time, metadata.penalties, metadata.valid)));
        }
        Ok(())
    };
    let played: Result<()> = crate::lap::by_track(laps.iter().cloned()).iter().try_for_each(|laps| play(laps));
    let is_delivered = uplink.clone().finish(if played.is_ok() { REPLAY_PATIENCE } else { Duration::from_secs(1) });
    match uplink.refusal() {
        _ if stop.is_requested() => Ok(()),
        Some(refusal) => bail!("{address}: {refusal}"),
        None if played.is_ok() && !is_delivered => bail!("{address} cannot be reached"),
        None => played.map_err(|error| error.context(address.to_string())),
    }
}

/// Keeps to the pace, and stands still while the relay is away or behind.
fn wait(due: &mut Instant, uplink: &Uplink, stop: &Stop) -> Result<()> {
    let since = Instant::now();
    while *due > Instant::now() || !uplink.is_connected() || uplink.backlog() > MOST_BACKLOG {
        ensure!(
            !stop.is_requested()
                && uplink.refusal().is_none()
                && (since.elapsed() < REPLAY_PATIENCE || *due > Instant::now()),
            "it cannot be reached"
        );
        sleep(due.saturating_duration_since(Instant::now()).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
    *due = (*due).max(Instant::now() - Duration::from_millis(100));
    ensure!(!stop.is_requested(), "stopped");
    Ok(())
}
