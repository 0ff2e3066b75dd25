//! Any source as a driver on a relay: its rows become the mod's events, and its saved laps follow them.

use std::io::Write;
use std::path::{Path, PathBuf};

use lapgate_core::csv::Fixed;
use lapgate_core::{Kind, Vector};
use serde_json::json;

use super::Uplink;
use crate::error::{Locate, Location, Result};
use crate::model::channel::metres_per_second;
use crate::model::place::heading_of;
use crate::model::{Channel, Gate, Ingredients, KMH_IN_MPS, LapId, LapResult, Place, Role, Timed, Track};
use crate::record::News;
use crate::relay::timing::{TrackInfo, told_name};
use crate::relay::update::{self, POSITION, ROTATION, SPEED, Update, VELOCITY};
use crate::relay::wire::{self, raw};
use crate::store::{Lap, disk};
use crate::text;

/// No level of the game's.
const LEVEL: i32 = -1;
/// Waypoints stand this many metres apart, until there would be too many.
const SPACING: f32 = 8.0;
const MOST_WAYPOINTS: usize = 4000;
/// A car that has moved fewer metres than this shows no new direction.
const LEAST_STEP: f32 = 0.5;
/// Half a turn of the wheel is taken for full lock.
const PERCENT_PER_DEGREE: f64 = 100.0 / 180.0;
/// In a lap folder, a random word that tells it from the folders on other machines.
const MARK_FILE: &str = ".lapgate-publisher";

/// Turns rows into the mod's events. Each lap is one run.
pub struct Publisher {
    uplink: Uplink,
    /// For each of an update's values, the source's column and the factor to it.
    columns: Vec<Option<(usize, f64)>>,
    last_position: Vector,
    direction: Vector,
    is_in_lap: bool,
    /// The running lap's line, until a finished one has been sent as the waypoints.
    line: Option<Waypoints>,
}

impl Publisher {
    /// It sends nothing until it hears of a recording.
    pub fn new(uplink: Uplink) -> Self {
        Self {
            uplink,
            columns: vec![None; update::COUNT],
            last_position: Vector::ZERO,
            direction: Vector::new(0.0, 1.0),
            is_in_lap: false,
            line: None,
        }
    }

    /// A name for a driver who gives none. It is the same whenever these sources are recorded into this folder.
    pub fn name_for(sources: &[PathBuf], folder: &Path) -> Result<String> {
        let mark = folder_mark(folder).at(|| Location::LapFolder(folder.into()))?;
        let car = Ingredients::new("car").text(&mark);
        let id: LapId = sources.iter().fold(car, |car, source| car.text(&source.to_string_lossy())).into();
        Ok(format!("Car {}", id.short()))
    }

    /// Passes on what becomes of a recording. It never waits.
    pub fn hear(&mut self, news: News<'_>) {
        match news {
            News::Timed(Timed::Begin(subject)) => self.begin(&subject.track, &subject.channels),
            News::Timed(Timed::Row(line)) => self.row(&line.fixed, line.values),
            News::Timed(Timed::Running(_)) => {}
            News::Timed(Timed::Ended(report)) => self.end(&report.result),
            News::Learning(Timed::Begin(subject)) => {
                self.set_channels(&subject.channels);
                self.uplink.send(wire::LEVEL, Some(&raw(&LEVEL)));
            }
            News::Learning(Timed::Row(line)) => self.row(&Fixed { lap: 0, ..line.fixed }, line.values),
            News::Learning(_) => {}
            News::Saved(lap) if is_on_no_track(lap) => {}
            News::Begun(recording) => self.uplink.expect_laps_of(recording),
            News::Saved(lap) => self.uplink.send_lap(lap),
        }
    }

    /// Says where the track runs, where that is known before a lap has been driven.
    pub fn send_line(&mut self, points: &[[f32; 3]]) {
        if points.len() > 1 {
            self.uplink.send(wire::WAYPOINTS, Some(&raw(&points)));
            self.line = None;
        }
    }

    pub(super) fn begin(&mut self, track: &Track, channels: &[Channel]) {
        self.set_channels(channels);
        self.line = Some(Waypoints::default());
        self.uplink.send(wire::LEVEL, Some(&raw(&LEVEL)));
        self.uplink.send(wire::TRACK, Some(&raw(&info(track))));
    }

    pub(super) fn set_channels(&mut self, channels: &[Channel]) {
        let ours = update::channels();
        let same = |ours: &Channel| Some((channels.iter().position(|theirs| theirs.is_like(ours))?, 1.0));
        self.columns = ours.iter().map(same).collect();
        for role in Role::all() {
            let Some((index, column)) = role.among(&ours).zip(role.among(channels)) else { continue };
            let factor = match (role, channels[column].unit()) {
                (Role::Speed, unit) => metres_per_second(unit).map_or(f64::NAN, |unit| unit * KMH_IN_MPS),
                (Role::VelocityX | Role::VelocityZ, unit) => metres_per_second(unit).unwrap_or(f64::NAN),
                (Role::Steering, "°" | "deg") => PERCENT_PER_DEGREE,
                _ => 1.0,
            };
            self.columns[index] = Some((column, factor));
        }
    }

    pub(super) fn update(&self, values: &[f64]) -> Update {
        let value = |index: usize| self.columns[index].map_or(f64::NAN, |(column, factor)| values[column] * factor);
        let values = std::array::from_fn(value);
        Update { time: 0.0, has_position: values[POSITION].is_finite() && values[POSITION + 2].is_finite(), values }
    }

    pub(super) fn row(&mut self, fixed: &Fixed, values: &[f64]) {
        let mut update = self.update(values);
        let position = Vector::new(update.values[POSITION] as f32, update.values[POSITION + 2] as f32);
        let step = position - self.last_position;
        if step.length() > LEAST_STEP {
            self.direction = step * (1.0 / step.length());
            self.last_position = position;
        }
        if self.columns[VELOCITY].is_none() {
            let velocity = self.direction * (update.values[SPEED] / KMH_IN_MPS) as f32;
            update.values[VELOCITY] = velocity.x.into();
            update.values[VELOCITY + 2] = velocity.z.into();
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

    pub(super) fn end(&mut self, lap: &LapResult) {
        self.is_in_lap = false;
        let driven = self.line.as_mut().map(std::mem::take).unwrap_or_default();
        if lap.verdict.is_finished() {
            let over = json!({
                "terminalDamage": false,
                "finalTime": lap.time.secs_f64(),
                "penalties": lap.penalties,
                "invalid": !lap.is_valid(),
            });
            self.uplink.send(wire::OVER, Some(&raw(&over)));
        }
        if lap.is_valid() {
            self.send_line(&driven.points);
        }
    }
}

fn folder_mark(folder: &Path) -> Result<String> {
    let path = folder.join(MARK_FILE);
    std::fs::create_dir_all(folder)?;
    let mut fresh = crate::store::scratch::file_in(folder)?;
    writeln!(fresh, "{:016x}", fastrand::u64(..))?;
    disk::rename_new(fresh.path(), &path)?;
    text::read_small(&path)
}

/// A drive that ended before its track was learnt is saved as an unfinished lap, but nobody retired from it.
pub(super) fn is_on_no_track(lap: &Lap) -> bool {
    lap.metadata.gates.is_empty() && !lap.metadata.clocked && !lap.metadata.completed
}

/// The gates in the metres of POSITIONX and POSITIONZ, from the start to the finish.
fn info(track: &Track) -> TrackInfo {
    let on_plane = |gate: &Gate| match (gate.place, track.map().and_then(|map| map.position(gate.place))) {
        (Place::Globe(_), Some(position)) => {
            Gate { place: Place::Plane { x: position.x.into(), z: position.z.into() }, ..*gate }
        }
        _ => *gate,
    };
    let finish = if track.kind == Kind::Circuit { track.gates.first() } else { None };
    TrackInfo { name: told_name(&track.name).into(), gates: track.gates.iter().chain(finish).map(on_plane).collect() }
}

#[derive(Default)]
pub(super) struct Waypoints {
    pub points: Vec<[f32; 3]>,
    halvings: u8,
}

impl Waypoints {
    pub fn add(&mut self, update: &Update) {
        let [x, y, z] = [0, 1, 2].map(|axis| update.values[POSITION + axis] as f32);
        let is_far = |last: &[f32; 3]| {
            Vector::new(x - last[0], z - last[2]).length() >= SPACING * 2_f32.powi(self.halvings.into())
        };
        if update.has_position && self.points.last().is_none_or(is_far) {
            self.points.push([x, if y.is_finite() { y } else { 0.0 }, z]);
        }
        if self.points.len() == MOST_WAYPOINTS {
            self.points = self.points.iter().copied().step_by(2).collect();
            self.halvings = self.halvings.saturating_add(1);
        }
    }
}
