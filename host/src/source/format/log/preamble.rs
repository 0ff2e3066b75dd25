//! What stands above a log's table: the track, the driver, the date, beacons and gates.

use lapgate_core::{Duration, Instant};

use crate::model::Place;
use crate::source::{Boundary, Hint};
use crate::table::{self, Numbers};
use crate::text;

const TRACK: [&str; 6] = ["trackname", "track", "venue", "circuit", "course", "session"];
const DRIVER: [&str; 4] = ["drivername", "driver", "racer", "rider"];
const DATE: [&str; 3] = ["created", "logdate", "date"];
const TIME: [&str; 2] = ["logtime", "time"];

#[derive(Debug, Default)]
pub struct Preamble {
    pub track: String,
    pub driver: String,
    /// The midnight before the log, and the time of day at which it began.
    pub date: Option<Instant>,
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

        // A time of day without seconds is hours and minutes.
        let clock = values(&DATE).get(1).filter(|clock| clock.contains(':')).cloned().unwrap_or_else(|| value(&TIME));
        let clock = if clock.matches(':').count() == 1 && !clock.contains(' ') { clock + ":00" } else { clock };
        let beacons = values(&["beaconmarkers"]).iter().flat_map(|cell| cell.split_whitespace());
        let mut beacons: Vec<_> =
            beacons.filter_map(|beacon| Numbers::default().read(beacon.as_bytes()).ok()?).collect();
        // AiM's last marker is the end of the file.
        if value(&["format"]).to_lowercase().starts_with("aim") {
            beacons.pop();
        }
        Self {
            track: format!("{} {}", value(&["shortname"]), value(&TRACK)).trim().into(),
            driver: value(&DRIVER),
            date: table::midnight(&value(&DATE)),
            time_of_day: table::written_time(&clock).map(Duration::from_secs_f64),
            beacons: beacons.into_iter().map(|seconds| Instant::default() + Duration::from_secs_f64(seconds)).collect(),
            marks: rows.iter().filter_map(|row| gate(row)).collect(),
            in_minutes: false,
        }
    }

    /// What makes Unix time of a clock whose first reading is `first`: it counts from the log's start or from midnight.
    pub fn epoch(&self, first: Instant) -> Option<Duration> {
        let counts_from_start = first - Instant::default() < Duration::from_secs(60) && !self.in_minutes;
        Some(self.date? + self.time_of_day.filter(|_| counts_from_start).unwrap_or_default() - Instant::default())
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
