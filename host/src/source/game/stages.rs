//! Tells a game's stages apart, where its packets give a length but no name.

use std::collections::HashMap;

use lapgate_core::Vector;

use crate::model::{Gate, Place, Track};

/// A run that is first seen within these metres of its start shows where that is.
const AT_START: f64 = 20.0;
/// A stage's road is remembered in pieces of this many metres.
const PIECE: f64 = 20.0;
/// Two runs on one piece of one road are within these metres of each other.
const SAME_ROAD: f32 = 40.0;

/// The car in one packet.
#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    /// The stage's length in metres.
    pub length: f64,
    /// Metres along it.
    pub distance: f64,
    pub position: Vector,
    pub velocity: Vector,
}

impl Sighting {
    fn piece(&self) -> i64 {
        (self.distance / PIECE).floor() as i64
    }

    /// The direction tells a stage from its reverse, which it meets half way.
    fn is_beside(&self, other: &Self) -> bool {
        (self.position - other.position).length_squared() < SAME_ROAD * SAME_ROAD
            && self.velocity.dot(other.velocity) >= 0.0
    }

    fn start(&self) -> Option<Gate> {
        if self.distance >= AT_START {
            return None;
        }
        Place::plane(self.position.x.into(), self.position.z.into()).map(Gate::at)
    }
}

#[derive(Debug)]
struct Stage {
    length: f64,
    track: Track,
    road: HashMap<i64, Sighting>,
}

impl Stage {
    fn new(game: &str, first: &Sighting) -> Self {
        let start = first.start();
        let mut name = format!("{game} stage of {:.1} m", first.length);
        // Without a start, only the name keeps it apart from other stages of its length.
        if start.is_none() {
            name += &format!(" joined at x {:.0} z {:.0}", first.position.x, first.position.z);
        }
        Self { length: first.length, track: Track::clocked(&name, start.into_iter().collect()), road: HashMap::new() }
    }

    fn has(&self, car: &Sighting) -> bool {
        let is_there = match car.start() {
            Some(start) => self.track.gates.first().is_some_and(|known| known.is_near(&start)),
            None => self.road.get(&car.piece()).is_some_and(|known| known.is_beside(car)),
        };
        is_there && self.length == car.length
    }
}

/// The stages that have been driven, with the present one last.
#[derive(Debug, Default)]
pub struct Stages(Vec<Stage>);

impl Stages {
    /// Finds the stage of a run that is first seen here. Gives its track, unless that is the last run's too.
    pub fn enter(&mut self, game: &str, car: &Sighting) -> Option<Track> {
        let stage = match self.0.iter().rposition(|stage| stage.has(car)) {
            Some(index) if index + 1 == self.0.len() => return None,
            Some(index) => self.0.remove(index),
            None => Stage::new(game, car),
        };
        let track = stage.track.clone();
        self.0.push(stage);
        Some(track)
    }

    /// Whether the present stage has this length.
    pub fn is_on_one_of(&self, length: f64) -> bool {
        self.0.last().is_some_and(|stage| stage.length == length)
    }

    /// Learns the present stage's road.
    pub fn follow(&mut self, car: &Sighting) {
        if let Some(stage) = self.0.last_mut()
            && (0.0..stage.length).contains(&car.distance)
        {
            stage.road.insert(car.piece(), *car);
        }
    }
}
