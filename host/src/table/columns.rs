//! Which column is which: the usual names and units of the loggers.

use std::collections::HashMap;
use std::str::FromStr;

use crate::error::RequestError;
use crate::text::key;

/// Each list is in order of preference, as [`key`]s. A name may also have `gps` before it.
const TIME: &[&str] = &[
    "time",
    "timestamp",
    "sessiontime",
    "elapsedtime",
    "utctime",
    "utc",
    "unixtime",
    "datetime",
    "timeofday",
    "seconds",
    "millis",
    "micros",
    "t",
];
const UTC: &[&str] = &["utctime", "utc", "unixtime", "timestamp", "datetime"];
const LAT: &[&str] = &["latitude", "lat", "positionlat", "poslat"];
const LON: &[&str] = &["longitude", "lon", "lng", "long", "positionlong", "poslon"];
const X: &[&str] = &["positionx", "posx", "worldpositionx", "xposition", "x"];
const Z: &[&str] = &["positionz", "posz", "worldpositionz", "zposition", "z", "positiony", "posy", "yposition", "y"];
const ALTITUDE: &[&str] = &["altitude", "height", "alt", "elevation", "ele"];
const SPEED: &[&str] = &["speed", "groundspeed", "velocity", "kph", "kmh", "mph", "sog", "vehiclespeed"];
const HEADING: &[&str] = &["heading", "bearing", "course", "cog"];
const LAP: &[&str] = &["currentlap", "lap", "lapnumber", "lapnum", "lapcount", "lapindex"];

/// Units that a name may end in, as in `speed_mph`.
const SUFFIXES: [(&str, &str); 13] = [
    ("s", "s"),
    ("sec", "s"),
    ("ms", "ms"),
    ("us", "us"),
    ("m", "m"),
    ("ft", "ft"),
    ("feet", "ft"),
    ("deg", "deg"),
    ("mph", "mph"),
    ("kph", "km/h"),
    ("kmh", "km/h"),
    ("mps", "m/s"),
    ("knots", "knots"),
];

/// Splits a header cell into name, unit and sensor: `Speed (m/s) *obd`, `Speed [m/s]`, `"Speed"|"MPH"|0|150|10`.
pub fn split_title(cell: &str) -> [String; 3] {
    let mut fields = cell.split('|').map(|field| field.trim().trim_matches('"'));
    let title = fields.next().unwrap_or_default();
    let piped_unit = fields.next();
    let (title, sensor) = title.split_once(" *").unwrap_or((title, ""));
    let bracketed =
        title.trim_end().strip_suffix([')', ']', '）']).and_then(|title| title.rsplit_once(['(', '[', '（']));
    let (name, unit) = bracketed.unwrap_or((title, piped_unit.unwrap_or_default()));
    let last_word = name.rsplit(['_', ' ']).next().unwrap_or_default().to_lowercase();
    let implied = match last_word.as_str() {
        "millis" | "micros" | "seconds" => &last_word,
        word if word.len() < name.len() || word.ends_with('h') => {
            SUFFIXES.iter().find(|(suffix, _)| *suffix == word).map_or("", |(_, unit)| unit)
        }
        _ => "",
    };
    [name, if unit.is_empty() { implied } else { unit }, sensor].map(|part| part.trim().into())
}

/// The user's word on which column is which: `time=Uptime:ms,lat=A,lon=B`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnNames(Vec<[String; 3]>);

impl FromStr for ColumnNames {
    type Err = RequestError;

    fn from_str(text: &str) -> Result<Self, RequestError> {
        const ROLES: [&str; 9] = ["time", "lat", "lon", "x", "z", "altitude", "speed", "heading", "lap"];
        let entry = |entry: &str| {
            let (role, column) = entry.trim().split_once('=').filter(|(role, _)| ROLES.contains(role))?;
            let (name, unit) = column.rsplit_once(':').unwrap_or((column, ""));
            Some([role.into(), key(&split_title(name)[0]), unit.into()])
        };
        let wrong = || RequestError::ColumnNames(ROLES.join(", "));
        text.split(',').map(entry).collect::<Option<_>>().map(Self).ok_or_else(wrong)
    }
}

impl ColumnNames {
    /// The unit given for a column.
    pub(super) fn unit(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|[_, column, unit]| *column == key(name) && !unit.is_empty()).map(|[.., unit]| unit.as_str())
    }
}

/// A logger whose tables need more than the usual names and units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Logger {
    #[default]
    Other,
    /// `Interval` is its steady clock, where elsewhere an interval is no time at all.
    RaceCapture,
    /// One lap, with no clock.
    Garage61,
    /// Harry's LapTimer, which keeps only the laps themselves, in UTC.
    Harrys,
    /// The same, without the rows for the line.
    HarrysGpx,
}

impl Logger {
    /// `is_piped` says that the titles are like `"Interval"|"ms"`.
    pub fn of(names: &[String], is_piped: bool) -> Self {
        let keys: Vec<_> = names.iter().map(|name| key(name)).collect();
        let has = |name: &&str| keys.iter().any(|key| key == name);
        if has(&"interval") && (is_piped || has(&"utc")) {
            Self::RaceCapture
        } else if ["lapindex", "timelap"].iter().all(has) {
            Self::Harrys
        } else if ["lapdistpct", "lat", "lon", "positiontype"].iter().all(has) && !TIME.iter().any(has) {
            Self::Garage61
        } else {
            Self::Other
        }
    }
}

/// The columns that mean something for timing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    pub logger: Logger,
    /// Only a logger that writes its rows at a known rate has none.
    pub time: Option<usize>,
    /// Another clock, which gives the date.
    pub utc: Option<usize>,
    pub date: Option<usize>,
    pub frame: Option<usize>,
    /// Latitude and longitude.
    pub globe: Option<(usize, usize)>,
    /// X and Z.
    pub plane: Option<(usize, usize)>,
    pub altitude: Option<usize>,
    pub speed: Option<usize>,
    pub heading: Option<usize>,
    /// 1 on rows with a new fix.
    pub fresh: Option<usize>,
    /// The lap's number or, from Garage 61, the share of it that is driven.
    pub lap: Option<usize>,
    /// Names the line that the row lies on.
    pub trap: Option<usize>,
    /// Whether `time` is the logger's own clock, and `utc` that of the last fix.
    pub polls_receiver: bool,
    /// Whether the table is a lap file.
    pub is_lap_file: bool,
}

impl Columns {
    /// `None` without a time column, or without one that the user named.
    pub fn find(names: &[String], given: &ColumnNames, logger: Logger) -> Option<Self> {
        let mut places = HashMap::new();
        for (column, name) in names.iter().enumerate() {
            places.entry(key(name)).or_insert(column);
        }
        for (column, name) in names.iter().enumerate() {
            let is_unit = |word: &str| SUFFIXES.iter().any(|(suffix, _)| word.eq_ignore_ascii_case(suffix));
            if let Some((stem, _)) = name.rsplit_once(['_', ' ']).filter(|(_, word)| is_unit(word)) {
                places.entry(key(stem)).or_insert(column);
            }
        }
        if given.0.iter().any(|[_, name, _]| !places.contains_key(name)) {
            return None;
        }
        let plain = |name: &str| places.get(name).copied();
        let named = |role: &str| given.0.iter().find(|[has, ..]| has == role).and_then(|[_, name, _]| plain(name));
        let usual = |names: &[&str]| names.iter().find_map(|name| plain(&format!("gps{name}")).or_else(|| plain(name)));
        let find = |role: &str, names: &[&str]| named(role).or_else(|| usual(names));

        let interval = if logger == Logger::RaceCapture { plain("interval") } else { None };
        let time = named("time").or(interval).or_else(|| TIME.iter().find_map(|name| plain(name)));
        let time = time.or_else(|| usual(TIME));
        if time.is_none() && logger != Logger::Garage61 {
            return None;
        }
        let is_utc = time.is_some_and(|time| key(&names[time]).starts_with("utc"));
        // Bare X, Y and Z are as likely accelerations, and do not say which is up.
        let is_vague =
            named("x").is_none() && usual(&X[..X.len() - 1]).is_none() && plain("y").is_some() && plain("z").is_some();
        Some(Self {
            logger,
            time,
            utc: usual(UTC).filter(|&utc| Some(utc) != time),
            date: usual(if is_utc { &["utcdate", "date"] } else { &["date", "localdate"] }),
            frame: plain("frame"),
            globe: if named("x").is_some() { None } else { find("lat", LAT).zip(find("lon", LON)) },
            plane: if is_vague { None } else { find("x", X).zip(find("z", Z)) },
            altitude: find("altitude", ALTITUDE),
            speed: find("speed", SPEED),
            heading: find("heading", HEADING),
            fresh: plain("gpsupdate"),
            lap: if logger == Logger::Garage61 { plain("lapdistpct") } else { find("lap", LAP) },
            trap: plain("trapname"),
            polls_receiver: interval.is_some() && interval == time && plain("utc").is_some(),
            is_lap_file: given.0.is_empty()
                && ["time", "totaltime", "segmentnum", "sector"].into_iter().all(|name| plain(name).is_some()),
        })
    }

    pub fn has_position(&self) -> bool {
        self.globe.or(self.plane).is_some()
    }
}
