//! A track's corners, which keep their names from lap to lap.

use serde::{Deserialize, Serialize};

use super::Place;
use super::place::{EXTENTS, HEADINGS, Map, heading_of};
use super::shape::Shape;
use crate::text;

/// One corner of a track.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Fields", into = "Fields")]
pub struct Corner {
    /// What comparisons call it.
    pub name: String,
    /// Its middle.
    pub place: Place,
    /// The direction of travel there, in degrees, which tells it from a road close by.
    pub heading: Option<f64>,
    /// How many metres the road bends for.
    pub length: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    name: String,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    length: Option<f64>,
}

impl Corner {
    /// The corners of a line that begins at the start, numbered in driving order.
    pub(crate) fn all_of(shape: &Shape, map: &Map) -> Vec<Self> {
        let corner = |(index, stations): (usize, std::ops::Range<usize>)| {
            let middle = stations.start.midpoint(stations.end);
            let metres = shape.stations[stations.end - 1].along - shape.stations[stations.start].along;
            Some(Self {
                name: format!("Corner {}", index + 1),
                place: map.place(shape.stations[middle].position)?,
                heading: Some(heading_of(shape.direction(middle)).round()),
                length: Some(metres.round().max(1.0).into()),
            })
        };
        shape.corners().into_iter().enumerate().filter_map(corner).collect()
    }
}

impl TryFrom<Fields> for Corner {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        if fields.heading.is_some_and(|heading| !HEADINGS.contains(&heading)) {
            return Err("a corner's heading must be within 360 degrees");
        }
        if fields.length.is_some_and(|length| !EXTENTS.contains(&length)) {
            return Err("a corner's length must be a positive number of metres");
        }
        Ok(Self {
            name: text::label(&fields.name),
            place: Place::from_keys([fields.lat, fields.lon, fields.x, fields.z])?,
            heading: fields.heading,
            length: fields.length,
        })
    }
}

impl From<Corner> for Fields {
    fn from(Corner { name, place, heading, length }: Corner) -> Self {
        let [lat, lon, x, z] = place.keys();
        Self { name, lat, lon, x, z, heading, length }
    }
}
