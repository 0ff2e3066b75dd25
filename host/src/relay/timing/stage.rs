//! A stage as the game describes it: a level, and a line of waypoints.

use std::sync::Arc;

use lapgate_core::Vector;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::MAX_SECTORS;
use crate::model::place::heading_of;
use crate::model::{Gate, Place, Polyline, Track};
use crate::relay::update::Number;
use crate::relay::wire::{self, raw};

const SECTORS: usize = 3;
/// Rally cars cut corners and leave the road.
const GATE_WIDTH: f64 = 50.0;
/// The finish lies inside the waypoints: within this many metres of their end, or in this share of them.
const FINISH_METRES: f32 = 400.0;
const FINISH_SHARE: f32 = 0.15;

/// No waypoint lies further than this from the origin.
const WORLD_METRES: f32 = 1e7;

/// Each country's first level, and the first that is beyond them all.
const COUNTRIES: [(i64, &str); 7] =
    [(9, "Finland"), (15, "Sardinia"), (21, "Japan"), (27, "Norway"), (33, "Germany"), (39, "Kenya"), (46, "")];
const COMPASS: [&str; 4] = ["north", "east", "south", "west"];
const FINNISH_STAGES: [&str; 5] = ["Noormarkku", "Lamppi", "Palus", "Lassila", "Kairila"];

/// What a lapgate client says about a track that is not the game's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TrackInfo {
    pub name: String,
    /// From the start to the finish, in the positions' own metres.
    pub gates: Vec<Gate>,
}

#[derive(Clone, Debug, Default)]
pub struct Stage {
    pub level: Option<i64>,
    pub info: Option<TrackInfo>,
    /// The waypoints on the ground.
    pub line: Arc<Polyline>,
}

impl Stage {
    pub fn read_line(json: &str) -> Option<Arc<Polyline>> {
        let points: Vec<[Number; 3]> = serde_json::from_str(json).ok()?;
        let points = points.iter().map(|[x, _, z]| Vector::new(x.0 as f32, z.0 as f32));
        Some(Arc::new(points.filter(|point| point.length() < WORLD_METRES).collect()))
    }

    /// The level and the waypoints as the mod sends them, but on level ground.
    pub fn events(&self) -> Vec<(&'static str, Box<RawValue>)> {
        let waypoints: Vec<_> = self.line.points().iter().map(|point| [point.x, 0.0, point.z]).collect();
        let level = self.level.map(|level| (wire::LEVEL, raw(&level)));
        level.into_iter().chain([(wire::WAYPOINTS, raw(&waypoints))]).collect()
    }

    /// Sectors are equal shares of the line, unless the driver has told its gates.
    pub fn track(&self) -> Track {
        let is_usable = |gate: &Gate| gate.heading.is_some() && matches!(gate.place, Place::Plane { .. });
        let told = self
            .info
            .as_ref()
            .map(|info| &info.gates)
            .filter(|gates| (2..=MAX_SECTORS + 1).contains(&gates.len()) && gates.iter().all(is_usable));
        let shares = || {
            (0..=SECTORS)
                .map(|line| self.gate_at(self.line.length() * line as f32 / SECTORS as f32))
                .collect::<Option<_>>()
        };
        Track::clocked(&self.name(), told.cloned().or_else(shares).unwrap_or_default())
    }

    /// The level does not tell a reversed stage from a forward one, so the name says which way it runs.
    fn name(&self) -> String {
        if let Some(info) = &self.info {
            return info.name.clone();
        }
        let country = |level| COUNTRIES.iter().rfind(|(first, _)| *first <= level).filter(|(_, name)| !name.is_empty());
        let place = match self.level.map(|level| (level, country(level))) {
            Some((level @ 9..14, _)) => format!("Finland {}", FINNISH_STAGES[level as usize - 9]),
            Some((level, Some((first, country)))) => format!("{country} {}", level - first + 1),
            Some((level, None)) => format!("Level {level}"),
            None => "Unknown stage".into(),
        };
        let Some((first, last)) = self.line.points().first().zip(self.line.points().last()) else { return place };
        let quarter = ((heading_of(*last - *first) + 45.0) / 90.0) as usize;
        format!("{place}, {}bound", COMPASS[quarter % COMPASS.len()])
    }

    /// Whether the driver has said nothing of it.
    pub fn is_unknown(&self) -> bool {
        self.level.is_none() && self.info.is_none() && self.line.points().is_empty()
    }

    /// Without a line, anywhere could be.
    pub fn is_near_finish(&self, position: Vector) -> bool {
        let stretch = self.last_stretch();
        // A stage may end beside its own start.
        self.along(position).is_none_or(|along| self.line.length() - along <= stretch)
            || self.line.points().last().is_some_and(|end| (*end - position).length() < stretch / 3.0)
    }

    /// The metres at the line's end in which the finish lies.
    fn last_stretch(&self) -> f32 {
        FINISH_METRES.min(self.line.length() / 3.0).max(FINISH_SHARE * self.line.length())
    }

    /// How far along the line a place near the finish is, to a decimetre, although the start may lie nearer to it.
    pub fn along_at_finish(&self, position: Vector) -> Option<f64> {
        let length = self.line.length();
        let station = self.line.nearest_between(position, length / 2.0..length, |_| true)?;
        Some((f64::from(station.along) * 10.0).round() / 10.0).filter(|along| along.is_finite())
    }

    /// How many metres along the line its nearest point lies.
    pub fn along(&self, position: Vector) -> Option<f32> {
        self.line.nearest(position).map(|station| station.along)
    }

    fn gate_at(&self, metres: f32) -> Option<Gate> {
        let station = self.line.at(metres)?;
        let centimetres = |metres: f32| (f64::from(metres) * 100.0).round() / 100.0;
        Some(Gate {
            place: Place::plane(centimetres(station.position.x), centimetres(station.position.z))?,
            heading: Some(heading_of(station.direction)),
            width: GATE_WIDTH,
        })
    }
}
