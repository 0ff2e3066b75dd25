//! The track file, and its translation for the core.

use std::path::Path;

use lapgate_core::geo::{Course, CourseGate, NAME_CAPACITY};
use lapgate_core::track::DEFAULT_MIN_LAP;
use lapgate_core::{Duration, Kind};
use serde::{Deserialize, Serialize};

use super::place::{EXTENTS, HEADINGS, Map, turn_between};
use super::{Corner, Place};
use crate::error::{InputError, Limit, Locate, Location, Result, TrackError};
use crate::{MAX_SECTORS, text};

/// A gate's width in metres unless it has its own.
pub const DEFAULT_WIDTH: f64 = 30.0;

/// The gates that the logger firmware holds.
const LOGGER_GATES: usize = 8;

/// Gates that differ by more than these metres or degrees give other times.
const SAME_PLACE: f32 = 0.05;
const SAME_HEADING: f64 = 0.5;
/// A game's start, or the first row after a line, lies only within these metres of a gate.
const ROUGHLY: f32 = 40.0;
/// Tyres and calibration make two cars' distances by wheel speed differ by up to this share.
const SPEED_DRIFT: f64 = 0.05;

/// A circuit or a stage. The default has no gates, so that only signals time it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Track {
    /// What the lap files call it.
    pub name: String,
    /// Circuit or stage.
    pub kind: Kind,
    /// The shortest valid lap, in seconds.
    pub min_lap: f64,
    /// Metres. A lap more than a tenth shorter took a short cut.
    pub length: Option<f64>,
    /// The start line, then the others in driving order.
    pub gates: Vec<Gate>,
    /// They have no part in the timing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub corners: Vec<Corner>,
    /// A game's clock starts and finishes each run, so the first and last gates only say where that is.
    #[serde(skip)]
    pub clocked: bool,
    /// For lack of gates and beacons, its sectors are equal shares of the distance.
    #[serde(skip)]
    pub sectors_by_distance: bool,
}

/// A line across the track.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "GateFields", into = "GateFields")]
pub struct Gate {
    /// Its middle.
    pub place: Place,
    /// The direction of travel in degrees. A recording takes a missing one from the path.
    pub heading: Option<f64>,
    /// Metres.
    pub width: f64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct GateFields {
    #[serde(skip_serializing_if = "Option::is_none")]
    lat: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lon: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    x: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    z: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    heading: Option<f64>,
    width: Option<f64>,
}

impl TryFrom<GateFields> for Gate {
    type Error = &'static str;

    fn try_from(fields: GateFields) -> Result<Self, Self::Error> {
        let place = Place::from_keys([fields.lat, fields.lon, fields.x, fields.z])?;
        let width = fields.width.unwrap_or(DEFAULT_WIDTH);
        if !EXTENTS.contains(&width) {
            return Err("a gate's width must be a positive number of metres");
        }
        if fields.heading.is_some_and(|heading| !HEADINGS.contains(&heading)) {
            return Err("a gate's heading must be within 360 degrees");
        }
        Ok(Self { place, heading: fields.heading, width })
    }
}

impl From<Gate> for GateFields {
    fn from(gate: Gate) -> Self {
        let [lat, lon, x, z] = gate.place.keys();
        Self { lat, lon, x, z, heading: gate.heading, width: Some(gate.width) }
    }
}

impl Gate {
    /// A gate of the usual width, whose heading is not known yet.
    pub fn at(place: Place) -> Self {
        Self { place, heading: None, width: DEFAULT_WIDTH }
    }

    /// Fails for a gate that could not be read back from a file.
    pub(crate) fn check(self) -> Result<()> {
        Self::try_from(GateFields::from(self)).map_err(|cause| InputError::Syntax(cause.into()))?;
        Ok(())
    }

    /// Whether both give the same times. A gate without a heading is known only roughly.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match self.heading.zip(other.heading) {
            Some((ours, theirs)) => self.is_within(other, SAME_PLACE) && turn_between(ours, theirs) < SAME_HEADING,
            None => self.is_near(other),
        }
    }

    pub(crate) fn is_near(&self, other: &Self) -> bool {
        self.is_within(other, ROUGHLY)
    }

    fn is_within(&self, other: &Self, metres: f32) -> bool {
        self.place.distance(other.place).is_some_and(|apart| apart <= metres)
    }

    pub(crate) fn on(&self, map: &Map) -> Option<lapgate_core::Gate> {
        Some(lapgate_core::Gate::new(map.position(self.place)?, self.heading? as f32, self.width as f32))
    }
}

impl Default for Track {
    fn default() -> Self {
        let min_lap = DEFAULT_MIN_LAP.secs_f64();
        Self {
            name: String::new(),
            kind: Kind::Circuit,
            min_lap,
            length: None,
            gates: Vec::new(),
            corners: Vec::new(),
            clocked: false,
            sectors_by_distance: false,
        }
    }
}

impl Track {
    /// The metres that a track may be long.
    pub(crate) const LENGTHS: std::ops::Range<f64> = 1.0..1e8;

    /// Whether two distances that come from a speed alone may be those of one track.
    pub(crate) fn is_as_long_by_speed(ours: f64, theirs: f64) -> bool {
        (ours / theirs - 1.0).abs() < SPEED_DRIFT
    }

    /// Reads a track file. One without a name takes the file's.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut track =
            text::read_small(path).and_then(|text| Self::parse(&text)).at(|| Location::File(path.into()))?;
        if track.name.is_empty() {
            track.name = text::label(&path.file_stem().unwrap_or_default().to_string_lossy());
        }
        Ok(track)
    }

    /// Reads the text of a track file.
    pub fn parse(toml: &str) -> Result<Self> {
        let track: Self = toml::from_str(toml).or_else(|error| {
            let before = toml.bytes().take(error.span().unwrap_or_default().start);
            let line = 1 + before.filter(|&byte| byte == b'\n').count() as u64;
            // The library's whole message would quote the line, however long.
            Err(InputError::Syntax(text::label(error.message()))).at(|| Location::Line(line))
        })?;
        track.check()?;
        Ok(Self { name: text::label(&track.name), ..track })
    }

    pub(crate) fn check(&self) -> Result<()> {
        let start = self.gates.first().ok_or(TrackError::NoGates)?;
        if !(0.0..1e6).contains(&self.min_lap) {
            return Err(TrackError::MinLap.into());
        }
        if self.length.is_some_and(|length| !Self::LENGTHS.contains(&length)) {
            return Err(TrackError::Length.into());
        }
        if self.sectors() == 0 {
            return Err(TrackError::Timer(lapgate_core::track::Error::NoFinish).into());
        }
        if self.sectors() > MAX_SECTORS {
            return Err(Limit::Sectors(self.sectors()).into());
        }
        let mut places = self.gates.iter().map(|gate| gate.place).chain(self.corners.iter().map(|corner| corner.place));
        if places.any(|place| place.distance(start.place).is_none()) {
            return Err(TrackError::MixedGates.into());
        }
        Ok(())
    }

    /// The text of its track file.
    pub fn to_toml(&self) -> std::io::Result<String> {
        toml::to_string(self).map_err(std::io::Error::other)
    }

    /// The start line, and the finish where that is another.
    pub(crate) fn ends(&self) -> impl Iterator<Item = &Gate> {
        let finish = if self.kind == Kind::Stage { self.gates.last() } else { None };
        self.gates.first().into_iter().chain(finish)
    }

    /// Whether both give the same lap and sector times.
    pub(crate) fn has_gates_of(&self, other: &Self) -> bool {
        let pairs = || self.gates.iter().zip(&other.gates);
        self.kind == other.kind && self.gates.len() == other.gates.len() && pairs().all(|(a, b)| a.is_like(b))
    }

    /// A stage that a game's clock times.
    pub fn clocked(name: &str, gates: Vec<Gate>) -> Self {
        Self { name: text::label(name), kind: Kind::Stage, min_lap: 0.0, gates, clocked: true, ..Self::default() }
    }

    /// A circuit whose laps a game's clock times. A recording learns its gates from the path.
    pub(crate) fn clocked_circuit(name: &str) -> Self {
        Self { kind: Kind::Circuit, ..Self::clocked(name, Vec::new()) }
    }

    pub(crate) fn is_to_be_learnt(&self) -> bool {
        self.clocked && self.kind == Kind::Circuit && self.gates.is_empty()
    }

    /// The number of sectors that the gates make.
    pub fn sectors(&self) -> usize {
        self.gates.len().saturating_sub((self.kind == Kind::Stage).into())
    }

    /// The form that a logger takes, for one that holds this many gates.
    pub fn course<const GATES: usize>(&self) -> Result<Course<GATES>> {
        let thousandths = |value: f64| (value * 1e3).round() as i64;
        let mut course = Course {
            name: self.name[..self.name.floor_char_boundary(NAME_CAPACITY)].try_into().unwrap_or_default(),
            kind: self.kind,
            min_lap: Duration::from_secs_f64(self.min_lap),
            length: self.length.map_or(0, thousandths),
            gates: Default::default(),
        };
        for gate in &self.gates {
            let Place::Globe(place) = gate.place else { return Err(TrackError::NotForLogger.into()) };
            let (lat, lon) = place.parts();
            let heading = gate.heading.ok_or(TrackError::NoHeading)?;
            let gate = CourseGate(lat, lon, thousandths(heading), thousandths(gate.width));
            course.gates.push(gate).map_err(|_| TrackError::TooManyGates(GATES))?;
        }
        Ok(course)
    }

    /// The line that gives the track to the logger firmware, over its UART or as `TRACK.TXT` on its card.
    pub fn logger_line(&self) -> Result<Vec<u8>> {
        Ok(sealed(&self.course::<LOGGER_GATES>()?.to_string()))
    }

    pub(crate) fn map(&self) -> Option<Map> {
        self.gates.first().map(|gate| Map::around(gate.place))
    }

    /// The track for the core's timer, in metres from the first gate.
    pub fn for_timer(&self) -> Result<lapgate_core::Track<MAX_SECTORS>> {
        // A game signals both ends of each lap, so that the timer sees a circuit's laps as runs of a stage.
        let kind = if self.clocked { Kind::Stage } else { self.kind };
        let track = match self.map() {
            // By way of the logger's integers, so that the host times exactly as the firmware does.
            Some(Map::Globe(_)) if !self.clocked => {
                return Ok(self.course::<{ MAX_SECTORS + 1 }>()?.track().map_err(TrackError::Timer)?);
            }
            Some(map) if self.sectors() > 0 => {
                let line = |(index, gate): (usize, &Gate)| match index {
                    _ if self.clocked && (index == 0 || index == self.sectors()) => Ok(lapgate_core::Gate::SIGNALLED),
                    _ => gate.on(&map).ok_or(TrackError::NoHeading),
                };
                let mut gates: Vec<_> = self.gates.iter().enumerate().map(line).collect::<Result<_, _>>()?;
                if kind != self.kind {
                    gates.push(lapgate_core::Gate::SIGNALLED);
                }
                lapgate_core::Track::new(kind, gates).map_err(TrackError::Timer)?
            }
            _ => lapgate_core::Track::signalled(kind),
        };
        Ok(track.with_min_lap(Duration::from_secs_f64(self.min_lap)).with_length(self.length.unwrap_or(0.0) as f32))
    }
}

/// A command for a logger as a sealed line.
pub fn sealed(command: &str) -> Vec<u8> {
    format!("#{command}*{:08X}\n", lapgate_core::stream::checksum(0, command.as_bytes())).into_bytes()
}

impl<const GATES: usize> From<&Course<GATES>> for Track {
    fn from(course: &Course<GATES>) -> Self {
        let gate = |&CourseGate(lat, lon, heading, width)| {
            let place = Place::Globe(lapgate_core::geo::LatLon::new(lat, lon)?);
            // A logger takes any number of turns.
            let degrees = heading as f64 / 1e3;
            let heading = if HEADINGS.contains(&degrees) { degrees } else { degrees % 360.0 };
            Some(Gate { place, heading: Some(heading), width: width as f64 / 1e3 })
        };
        Self {
            name: text::label(&course.name),
            kind: course.kind,
            min_lap: course.min_lap.secs_f64(),
            length: (course.length > 0).then(|| course.length as f64 / 1e3),
            gates: course.gates.iter().filter_map(gate).collect(),
            ..Self::default()
        }
    }
}
