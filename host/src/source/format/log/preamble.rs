//! What stands above a log's table: the track, the driver, the date, beacons and gates.

use lapgate_core::{Duration, Instant};

use crate::model::Place;
use crate::source::{Boundary, Hint};
use crate::table::dates::{self, Order};
use crate::table::{self, Numbers};
use crate::text;

const TRACK: [&str; 6] = ["trackname", "track", "venue", "circuit", "course", "session"];
const DRIVER: [&str; 5] = ["drivername", "driver", "racer", "rider", "user"];
const DATE: [&str; 3] = ["created", "logdate", "date"];
const TIME: [&str; 2] = ["logtime", "time"];

#[derive(Debug, Default)]
pub struct Preamble {
    pub track: String,
    pub driver: String,
    /// Whether the date has its day or its month first, where the logger settles that.
    pub order: Option<Order>,
    /// Whether the logger's times are known to be UTC.
    pub is_utc: bool,
    /// The date as it is written, and the time of day at which the log began.
    pub date: String,
    pub time_of_day: Option<Duration>,
    pub beacons: Vec<Instant>,
    pub marks: Vec<Hint>,
    /// Whether coordinates are VBO's minutes of arc.
    pub in_minutes: bool,
}

impl Preamble {
    pub fn of(rows: &[Vec<String>]) -> Self {
        let mut facts: Vec<(String, &[String])> = Vec::new();
        // Doves has a row of keys over a row of values. All others have a key before its values.
        if let Some([keys, values]) =
            rows.array_windows().find(|[keys, _]| keys.first().is_some_and(|key| text::key(key) == "datetime"))
        {
            facts.extend(keys.iter().map(|key| text::key(key)).zip(values.chunks(1)));
        }
        facts.extend(rows.iter().filter_map(|row| row.split_first()).map(|(key, values)| (text::key(key), values)));
        let values = |keys: &[&str]| {
            let is_filled = |values: &[String]| values.first().is_some_and(|value| !value.is_empty());
            keys.iter()
                .find_map(|key| facts.iter().find(|(has, values)| has == key && is_filled(values)))
                .map_or(&[][..], |(_, values)| values)
        };
        let value = |keys: &[&str]| values(keys).first().map_or(String::new(), |value| text::label(value));

        let date = value(&DATE);
        let beside_date = values(&DATE).get(1).map_or("", String::as_str);
        let clocks = [beside_date, &value(&TIME), dates::split_off_time(&date).1];
        let time_of_day = clocks.into_iter().find_map(table::time_of_day).map(Duration::from_secs_f64);

        let format = value(&["format"]).to_lowercase();
        let is_racechrono = rows.iter().flatten().any(|cell| text::key(cell).contains("usingracechrono"));
        let order = if format.starts_with("piboso") {
            Some(Order::MonthFirst)
        } else {
            is_racechrono.then_some(Order::DayFirst)
        };

        let beacons = values(&["beaconmarkers"]).iter().flat_map(|cell| cell.split_whitespace());
        let beacons = beacons.map(|beacon| beacon.trim_end_matches([',', ';']));
        let mut beacons: Vec<_> =
            beacons.filter_map(|beacon| Numbers::default().read(beacon.as_bytes()).ok()?).collect();
        // AiM's last marker is the end of the file.
        if format.starts_with("aim") {
            beacons.pop();
        }
        Self {
            track: format!("{} {}", value(&["shortname"]), value(&TRACK)).trim().into(),
            driver: value(&DRIVER),
            order,
            is_utc: is_racechrono,
            date,
            time_of_day,
            beacons: beacons.into_iter().map(|seconds| Instant::default() + Duration::from_secs_f64(seconds)).collect(),
            marks: rows.iter().filter_map(|row| gate(row)).collect(),
            in_minutes: false,
        }
    }
}

/// What a line or a waypoint is for, by its name.
pub fn role(name: &str) -> Option<Boundary> {
    let name = text::key(name);
    let begins = |words: &[&str]| words.iter().any(|word| name.starts_with(word));
    match () {
        () if begins(&["start"]) => Some(Boundary::Start),
        () if begins(&["finish", "end"]) => Some(Boundary::Finish),
        () => begins(&["split", "sector"]).then_some(Boundary::Split(name.clone())),
    }
}

/// TrackAddict's `# Start Point: 19.027203, -97.990116  @ 210.23 deg`, which its own comma has cut into cells.
pub fn gate(cells: &[String]) -> Option<Hint> {
    let line = cells.join(" ").to_lowercase();
    let (name, rest) = line.strip_prefix('#')?.split_once("point")?;
    let words = rest.split_once(':')?.1.split_whitespace().map(|word| word.trim_end_matches(','));
    let mut numbers = words.filter_map(|word| Numbers::default().read(word.as_bytes()).ok()?);
    let place = Place::globe(numbers.next()?, numbers.next()?)?;
    Some(Hint::Gate(role(name)?, place, numbers.next().filter(|heading| (0.0..=360.0).contains(heading))))
}
