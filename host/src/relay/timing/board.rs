//! The live picture that the dashboard draws: every car's place, gauges and times.

use std::collections::{BTreeMap, VecDeque};
use std::sync::LazyLock;

use lapgate_core::delta::{Delta, Gap, Knot};
use lapgate_core::{Duration, Timer};
use serde::Serialize;
use serde_json::json;

use super::recorder::Delivery;
use crate::relay::update;
use crate::{MAX_SECTORS, Session, Track, channel};

/// Four times a logger's 2 KiB, since stages are long and a PC has the room.
const KNOTS: usize = 1024;
/// This many drivers who have left stay in the tower.
const MOST_PARTED: usize = 64;

/// The dashboard's name for a channel, and where it is among an update's values.
static GAUGES: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| {
    let names = [
        ("x", "POSITIONX"),
        ("z", "POSITIONZ"),
        ("speed", "SPEED"),
        ("gear", "GEAR"),
        ("rpm", "RPM"),
        ("throttle", "THROTTLE"),
        ("brake", "BRAKEINPUT"),
        ("clutch", "CLUTCHINPUT"),
        ("handbrake", "HANDBRAKEINPUT"),
        ("steering", "STEERINGINPUT"),
        ("frontBrakes", "TEMPERATUREFRONT"),
        ("rearBrakes", "TEMPERATUREBACK"),
        ("abs", "ABSTRIGGERED"),
        ("tcs", "TCSTRIGGERED"),
        ("esp", "ESPTRIGGERED"),
    ];
    let channels = update::channels();
    names.into_iter().filter_map(|(name, channel)| Some((name, channel::find(&channels, channel)?))).collect()
});

#[derive(Default)]
pub struct Board {
    cars: BTreeMap<String, Car>,
    parted: VecDeque<String>,
}

/// Times are in seconds.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Car {
    is_present: bool,
    track: String,
    /// Changes with the line, so that the page knows when to fetch it.
    line: (usize, f32),
    /// The sector lines, as X and Z.
    gates: Vec<[f64; 2]>,
    /// What the source has.
    gauges: BTreeMap<&'static str, f32>,
    /// The running lap's number and clock.
    lap: Option<(u32, f64)>,
    /// The running lap's sectors so far, then the last lap's.
    sectors: Vec<Option<f64>>,
    sector: usize,
    best_sectors: Vec<Option<f64>>,
    last: Option<f64>,
    best: Option<f64>,
    ideal: Option<f64>,
    delta: Option<f64>,
    predicted: Option<f64>,
    #[serde(skip)]
    live: Option<(Delta<Vec<Knot>>, Option<Gap>)>,
}

impl Board {
    pub fn car(&mut self, driver: &str) -> &mut Car {
        self.cars.entry(driver.into()).or_default()
    }

    pub fn part(&mut self, driver: &str, mut forget: impl FnMut(&str)) {
        self.car(driver).live = None;
        self.parted.retain(|other| other != driver && self.cars.get(other).is_some_and(|car| !car.is_present));
        self.parted.push_back(driver.into());
        for oldest in self.parted.drain(..self.parted.len().saturating_sub(MOST_PARTED)) {
            self.cars.remove(&oldest);
            forget(&oldest);
        }
    }

    pub fn frame(&self, laps_version: u64, is_troubled: bool) -> String {
        format!("{{\"cars\":{},\"laps\":{laps_version},\"cannotRecord\":{is_troubled}}}\n", json!(self.cars))
    }
}

impl Car {
    pub fn begin(&mut self, track: Option<&Track>) {
        let planar =
            |gate: &crate::track::Gate| if let crate::Place::Plane { x, z } = gate.place { Some([x, z]) } else { None };
        let (track, gates) = track.map_or_else(Default::default, |track| {
            (track.name.clone(), track.gates.iter().filter_map(planar).collect())
        });
        let delta = Delta::new(vec![Knot::EMPTY; KNOTS], vec![Knot::EMPTY; KNOTS]);
        *self = Self { track, gates, live: Some((delta, None)), ..Self::default() };
    }

    #[inline]
    pub fn follow(&mut self, timer: &Timer<MAX_SECTORS>) {
        if let Some((delta, gap)) = &mut self.live {
            *gap = delta.update(timer);
        }
    }

    pub fn show(&mut self, delivery: &Delivery, session: Option<&mut Session>) {
        let gauge = |&(name, index): &(&'static str, usize)| {
            Some((name, (delivery.latest.values[index] * 100.0).round() as f32 / 100.0))
                .filter(|(_, value)| value.is_finite())
        };
        self.gauges = GAUGES.iter().filter_map(gauge).collect();
        self.line = (delivery.line.len(), delivery.line.first().map_or(0.0, |first| first.x + first.z));
        (self.is_present, self.lap, self.delta, self.predicted) = (delivery.is_present, None, None, None);
        let Some(session) = session else { return };

        let finished = session.folder().saved().iter().rfind(|lap| lap.metadata.completed);
        let (last, last_sectors) =
            finished.map(|lap| (lap.metadata.lap_time, lap.metadata.sectors_time.clone())).unzip();
        let (timer, seconds) = (session.timer(), |time: Option<Duration>| time.map(Duration::secs_f64));
        let earlier = |sector: usize| *last_sectors.as_ref()?.get(sector)?;
        self.sector = timer.splits().len();
        self.sectors = (0..timer.sectors())
            .map(|sector| if sector < self.sector { seconds(timer.splits().time(sector)) } else { earlier(sector) })
            .collect();
        self.best_sectors = (0..timer.sectors()).map(|sector| seconds(timer.bests().sector(sector))).collect();
        (self.last, self.best, self.ideal) = (last, seconds(timer.bests().lap()), seconds(timer.ideal()));
        if timer.lap_number() > 0 {
            let gap = self.live.as_ref().and_then(|(_, gap)| *gap);
            self.lap = Some((timer.lap_number(), timer.lap_time().secs_f64()));
            (self.delta, self.predicted) = (seconds(gap.map(|gap| gap.to_best)), seconds(gap.map(|gap| gap.predicted)));
        }
    }
}
