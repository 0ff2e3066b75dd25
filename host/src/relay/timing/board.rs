//! The live picture that the dashboard draws: every car's place, gauges and times.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use lapgate_core::delta::{Delta, Gap, Knot};
use lapgate_core::{Duration, Timer};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::timekeeper::{Delivery, Shared};
use super::tower::{Rank, Record, Tower, Venue};
use crate::analysis::{DriversGains, Season};
use crate::model::{Gate, Place, Role, Track};
use crate::relay::Uplink;
use crate::relay::update::{self, Update};
use crate::store::League;
use crate::{MAX_SECTORS, lock};

/// Four times a logger's 2 KiB, since stages are long and a PC has the room.
const KNOTS: usize = 1024;
/// This many drivers who have left stay in the tower.
const MOST_PARTED: usize = 64;
/// The slowest loggers speak once a second, so a car that says nothing for this long has gone silent.
const SILENCE: std::time::Duration = std::time::Duration::from_secs(3);

/// The dashboard's name for a channel, and where it is among an update's values.
static GAUGES: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| {
    let names = [
        ("x", Role::PositionX),
        ("z", Role::PositionZ),
        ("speed", Role::Speed),
        ("gear", Role::Gear),
        ("rpm", Role::Rpm),
        ("throttle", Role::Throttle),
        ("brake", Role::Brake),
        ("clutch", Role::Clutch),
        ("handbrake", Role::Handbrake),
        ("steering", Role::Steering),
        ("frontBrakes", Role::FrontBrakeTemperature),
        ("rearBrakes", Role::RearBrakeTemperature),
        ("abs", Role::Abs),
        ("tcs", Role::TractionControl),
        ("esp", Role::StabilityControl),
    ];
    let channels = update::channels();
    names.into_iter().filter_map(|(name, role)| Some((name, role.among(&channels)?))).collect()
});

#[derive(Default)]
pub struct Board {
    cars: BTreeMap<String, Car>,
    parted: VecDeque<String>,
    tower: Tower,
    /// Of the standings that the tower was made from.
    version: u64,
    gains: Arc<DriversGains>,
    events: Arc<League>,
}

/// What the timer and the driver's updates say. Times are in seconds.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Car {
    is_present: bool,
    track: String,
    /// Changes with the line, so that the page knows when to fetch it.
    line: (usize, f32),
    /// The sector lines, as X and Z.
    gates: Vec<[f64; 2]>,
    #[serde(rename = "gauges", serialize_with = "gauges")]
    latest: Update,
    /// The running lap's number and clock.
    lap: Option<(u32, f64)>,
    sector: usize,
    delta: Option<f64>,
    predicted: Option<f64>,
    /// One for each sector of the track, with the running lap's time once it has one.
    #[serde(skip)]
    running_sectors: Vec<Option<Duration>>,
    #[serde(skip)]
    heard: Option<Instant>,
    #[serde(skip)]
    live: Option<(Delta<Vec<Knot>>, Option<Gap>)>,
}

/// A car with what the standings say of it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(flatten)]
    car: &'a Car,
    is_silent: bool,
    /// The tower that it is in, once the track has laps.
    venue: Option<&'a Venue>,
    /// What brings its X and Z onto the tower's map, where its timer has other gates.
    offset: Option<[f32; 2]>,
    position: Option<usize>,
    gap: Option<f64>,
    /// The running lap's sectors so far, then the last lap's.
    sectors: Vec<Option<f64>>,
    sector_ranks: Vec<Option<Rank>>,
    best_sectors: Vec<Option<f64>>,
    last: Option<f64>,
    last_rank: Option<Rank>,
    /// Why the last lap is invalid.
    last_fault: Option<String>,
    best: Option<f64>,
    ideal: Option<f64>,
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

    pub fn frame(&mut self, shared: &Shared, is_troubled: bool) -> String {
        let (standings, version) = shared.standings.latest();
        let gains = shared.standings.gains();
        let events = shared.events();
        if self.version != version || !Arc::ptr_eq(&self.gains, &gains) || self.events != events {
            self.tower = Tower::of(Season { standings: &standings, league: &events }, &gains);
            self.version = version;
            self.gains = gains;
            self.events = events;
        }
        let league_trouble = lock(&shared.league).as_ref().and_then(Uplink::trouble);
        let cars = self.entries();
        format!(
            "{}\n",
            json!({ "cars": cars, "laps": version, "cannotRecord": is_troubled, "leagueTrouble": league_trouble })
        )
    }

    /// The cars, and in their towers the drivers who have a place there but have not been here since the start.
    fn entries(&self) -> BTreeMap<&String, Entry<'_>> {
        static UNSEEN: LazyLock<Car> = LazyLock::new(Car::default);
        let mut entries: BTreeMap<_, _> =
            self.cars.iter().map(|(driver, car)| (driver, car.entry(self.tower.record(driver, &car.track)))).collect();
        let tracks: HashSet<_> = entries.values().filter_map(|entry| Some(entry.venue?.id)).collect();
        let absent = self.tower.placed(&tracks).into_iter().filter(|(driver, _)| !self.cars.contains_key(*driver));
        for (driver, record) in absent.take(MOST_PARTED.saturating_sub(self.parted.len())) {
            entries.entry(driver).or_insert_with(|| UNSEEN.entry(Some(record)));
        }
        entries
    }
}

impl Car {
    pub fn begin(&mut self, track: Option<&Track>) {
        let planar = |gate: &Gate| if let Place::Plane { x, z } = gate.place { Some([x, z]) } else { None };
        let delta = Delta::new(vec![Knot::EMPTY; KNOTS], vec![Knot::EMPTY; KNOTS]);
        *self = Self {
            track: track.map(|track| track.name.clone()).unwrap_or_default(),
            gates: track.iter().flat_map(|track| &track.gates).filter_map(planar).collect(),
            live: Some((delta, None)),
            ..Self::default()
        };
    }

    #[inline]
    pub fn follow(&mut self, timer: &Timer<MAX_SECTORS>) {
        if let Some((delta, gap)) = &mut self.live {
            *gap = delta.update(timer);
        }
    }

    pub fn show(&mut self, delivery: &Delivery, timer: Option<&Timer<MAX_SECTORS>>) {
        let points = delivery.line.points();
        self.latest = delivery.latest;
        self.line = (points.len(), points.first().map_or(0.0, |first| first.x + first.z));
        self.is_present = delivery.is_present;
        self.heard = Some(Instant::now());

        let running = timer.filter(|timer| timer.lap_number() > 0);
        let gap = running.and(self.live.as_ref().and_then(|(_, gap)| *gap));
        self.lap = running.map(|timer| (timer.lap_number(), timer.lap_time().secs_f64()));
        self.delta = gap.map(|gap| gap.to_best.secs_f64());
        self.predicted = gap.map(|gap| gap.predicted.secs_f64());
        if let Some(timer) = timer {
            self.sector = timer.splits().len();
            self.running_sectors = (0..timer.sectors()).map(|sector| timer.splits().time(sector)).collect();
        }
    }

    fn entry<'a>(&'a self, record: Option<&'a Record>) -> Entry<'a> {
        let venue = record.map(|record| &*record.venue);
        let none = Record::default();
        let record = record.unwrap_or(&none);
        let seconds = |time: Option<Duration>| time.map(Duration::secs_f64);
        let nth = |times: &[Option<Duration>], sector: usize| times.get(sector).copied().flatten();
        let last = record.last.as_ref();
        let shown = |sector: usize| match &record.elsewhere {
            Some(gates) => nth(&gates.sectors, sector),
            None if sector < self.sector => nth(&self.running_sectors, sector),
            None => last?.sector(sector),
        };
        let rank =
            |sector| Rank::of(shown(sector), nth(&record.own.sectors, sector), nth(&record.overall.sectors, sector));
        let has_own_sectors = record.elsewhere.is_none() && !self.running_sectors.is_empty();
        let sectors = || 0..if has_own_sectors { self.running_sectors.len() } else { record.overall.sectors.len() };
        let last_valid = last.filter(|lap| lap.is_valid()).map(|lap| lap.time);
        Entry {
            car: self,
            is_silent: self.is_present && self.heard.is_some_and(|heard| heard.elapsed() > SILENCE),
            venue,
            offset: record.elsewhere.as_ref().map(|gates| gates.offset),
            position: record.position,
            gap: seconds(record.gap),
            sectors: sectors().map(shown).map(seconds).collect(),
            sector_ranks: sectors().map(rank).collect(),
            best_sectors: sectors().map(|sector| seconds(nth(&record.own.sectors, sector))).collect(),
            last: seconds(last.map(|lap| lap.time)),
            last_rank: Rank::of(last_valid, record.own.lap, record.overall.lap),
            last_fault: last.and_then(|lap| lap.verdict.reason()).map(ToString::to_string),
            best: seconds(record.own.lap),
            ideal: seconds(record.own.ideal),
        }
    }
}

/// Those that the source has, to two decimals.
fn gauges<S: Serializer>(latest: &Update, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(GAUGES.iter().filter_map(|&(name, index)| {
        let hundredths = (latest.values[index] * 100.0).round() as f32;
        hundredths.is_finite().then_some((name, hundredths / 100.0))
    }))
}
