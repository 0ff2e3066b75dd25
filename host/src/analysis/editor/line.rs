//! The driven line, along which the editor measures.

use std::ops::Range;

use lapgate_core::Vector;

use crate::Result;
use crate::model::place::{Map, heading_of, turn_between};
use crate::model::row::PlaceColumns;
use crate::model::{Place, Polyline};
use crate::store::Lap;

/// Points lie this many metres apart, which a standing receiver's jitter seldom reaches.
const SPACING: f32 = 3.0;
/// A direction is taken from these metres before a place to as many after it.
const REACH: f32 = 6.0;
/// A lap's first row lies within these metres of its line.
const MARGIN: f32 = 60.0;
/// A road that differs from a gate's heading by more degrees than this is another.
const MOST_TURN: f64 = 90.0;

pub struct Line {
    map: Map,
    pub way: Polyline,
    /// The metres that the lap itself takes up.
    pub lap: Range<f32>,
    is_closed: bool,
}

impl Line {
    /// The way of some laps that follow each other, one of which is `lap`. `None` where they went nowhere.
    pub fn of(pieces: &[Lap], lap: &Lap, is_closed: bool) -> Result<Option<Self>> {
        let mut map: Option<Map> = None;
        let mut way = Polyline::default();
        let mut own = 0.0..0.0;
        for piece in pieces {
            let began = way.length();
            let mut rows = piece.rows()?;
            let places = PlaceColumns::among(rows.channels());
            rows.read_only(places.columns());
            rows.each(|row| {
                if let Some(place) = places.place(&row.values)
                    && let Some(position) = map.get_or_insert_with(|| Map::around(place)).position(place)
                {
                    way.push(position, SPACING);
                }
                Ok(())
            })?;
            if piece.id() == lap.id() {
                own = began..way.length();
            }
        }
        if is_closed {
            way.push(Vector::ZERO, 0.0);
            own = 0.0..way.length();
        }
        let has_way = own.end - own.start > 2.0 * REACH;
        Ok(map.and_then(|map| has_way.then_some(Self { map, way, lap: own, is_closed })))
    }

    /// How far along the lap passes a place, to a tenth of a metre.
    pub fn metres_of(&self, place: Place, heading: Option<f64>) -> Option<f32> {
        self.metres_within(place, heading, self.lap.start - MARGIN..self.lap.end + MARGIN)
    }

    /// The same close to some metres, as for an end of a stage that passes there twice.
    pub fn metres_near(&self, place: Place, heading: Option<f64>, near: f32) -> Option<f32> {
        self.metres_within(place, heading, near - MARGIN..near + MARGIN)
    }

    fn metres_within(&self, place: Place, heading: Option<f64>, along: Range<f32>) -> Option<f32> {
        let position = self.map.position(place)?;
        let is_its_way = |step| heading.is_none_or(|heading| turn_between(heading, heading_of(step)) < MOST_TURN);
        let station = self.way.nearest_between(position, along.clone(), is_its_way);
        let station = station.or_else(|| self.way.nearest_between(position, along, |_| true))?;
        Some((station.along * 10.0).floor() / 10.0)
    }

    /// The place so many metres along, and the direction of travel there.
    pub fn at(&self, metres: f32) -> Option<(Place, Vector)> {
        let wrapped = |metres: f32| if self.is_closed { metres.rem_euclid(self.way.length()) } else { metres };
        let station = self.way.at(wrapped(metres))?;
        let chord = self.way.at(wrapped(metres + REACH))?.position - self.way.at(wrapped(metres - REACH))?.position;
        let direction = if chord.length() > 0.0 { chord * (1.0 / chord.length()) } else { station.direction };
        Some((self.map.place(station.position)?, direction))
    }

    pub fn share_of_lap(&self, metres: f32) -> f32 {
        (metres - self.lap.start) / (self.lap.end - self.lap.start)
    }
}
