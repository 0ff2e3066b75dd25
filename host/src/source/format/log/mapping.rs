//! Which channel each column of a log becomes. Position, speed and heading take lapgate's own names and units.

use crate::error::InputError;
use crate::model::channel::metres_per_second;
use crate::model::{Channel, KMH_IN_MPS};
use crate::table::Header;
use crate::text;

/// In metres.
const FOOT: f64 = 0.3048;
/// In degrees.
const MINUTE_OF_ARC: f64 = 1.0 / 60.0;

/// How a cell becomes a channel's value.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Conversion {
    None,
    /// To metres in a simulator, by a factor.
    Plane(f64),
    /// To degrees by a factor, and up to a limit.
    Globe(f64, f64),
    /// To metres by a factor.
    Altitude(f64),
    /// To km/h by a factor.
    Speed(f64),
    /// To degrees by a factor.
    Heading(f64),
}

pub struct Column {
    pub index: usize,
    /// Its place among the channels.
    pub slot: usize,
    pub has_text: bool,
    conversion: Conversion,
}

impl Column {
    #[inline]
    pub fn convert(&self, number: f64) -> Result<f64, InputError> {
        Ok(match self.conversion {
            Conversion::None => number,
            Conversion::Globe(factor, limit) => {
                let degrees = number * factor;
                if degrees.abs() > limit {
                    return Err(InputError::NotAnAngle { number, limit });
                }
                degrees
            }
            Conversion::Plane(factor) | Conversion::Altitude(factor) | Conversion::Speed(factor) => number * factor,
            // Phones write -1 where they do not know.
            Conversion::Heading(_) if number == -1.0 => f64::NAN,
            Conversion::Heading(factor) => number * factor + if number < 0.0 { 360.0 } else { 0.0 },
        })
    }

    #[inline]
    pub fn is_converted(&self) -> bool {
        !matches!(self.conversion, Conversion::None)
    }

    #[inline]
    pub fn is_coordinate(&self) -> bool {
        matches!(self.conversion, Conversion::Plane(_) | Conversion::Globe(..))
    }

    /// Whether lap times depend on it.
    pub fn is_needed(&self) -> bool {
        self.is_coordinate() || matches!(self.conversion, Conversion::Speed(_))
    }
}

pub struct Mapping {
    pub channels: Vec<Channel>,
    pub cells: Vec<Column>,
    /// The slot of a coordinate, and the column that names its hemisphere.
    pub hemispheres: Vec<(usize, usize)>,
    /// A row with fewer cells lacks something that timing needs.
    pub needed_width: usize,
}

impl Mapping {
    /// `in_minutes` is VBO's way: minutes of arc, with west positive.
    pub fn of(header: &Header, in_minutes: bool) -> Self {
        let columns = &header.columns;
        let unit = |column: usize| text::key(&header.units[column]);
        let degrees = |column: usize| if unit(column).starts_with("rad") { 1_f64.to_degrees() } else { 1.0 };
        // A table with lapgate's own names has its units too.
        let has_our_names = columns.plane.is_some_and(|(x, _)| text::key(&header.names[x]) == "positionx");
        let speed_unit =
            |speed: usize| if has_our_names && unit(speed).is_empty() { "km/h" } else { &header.units[speed] };
        let speed = columns.speed.and_then(|speed| Some((speed, metres_per_second(speed_unit(speed))? * KMH_IN_MPS)));
        let speed = speed.map(|(speed, factor)| (Some((speed, Conversion::Speed(factor))), "SPEED", "km/h"));

        let mut known = Vec::new();
        if let Some((lat, lon)) = columns.globe {
            let north = if in_minutes { MINUTE_OF_ARC } else { degrees(lat) };
            let east = if in_minutes { -MINUTE_OF_ARC } else { degrees(lon) };
            // Beside miles an hour, a height without a unit is as likely in feet, and stays the channel that it is.
            let is_imperial = columns.speed.is_some_and(|speed| unit(speed) == "mph");
            let altitude = columns.altitude.filter(|&up| !(is_imperial && unit(up).is_empty()));
            let altitude = altitude.and_then(|up| Some((up, Conversion::Altitude(metres_in(&unit(up))?))));
            known.push((None, "POSITIONX", "m"));
            known.extend(altitude.map(|altitude| (Some(altitude), "POSITIONY", "m")));
            known.push((None, "POSITIONZ", "m"));
            known.push((Some((lat, Conversion::Globe(north, 90.0))), "LATITUDE", "°"));
            known.push((Some((lon, Conversion::Globe(east, 180.0))), "LONGITUDE", "°"));
            known.extend(speed);
            known.extend(
                columns.heading.map(|heading| (Some((heading, Conversion::Heading(degrees(heading)))), "HEADING", "°")),
            );
        } else {
            let plane = columns.plane.into_iter().flat_map(|(x, z)| [(x, "POSITIONX"), (z, "POSITIONZ")]);
            let in_metres = |column: usize| Conversion::Plane(metres_in(&unit(column)).unwrap_or(1.0));
            known.extend(plane.map(|(column, name)| (Some((column, in_metres(column))), name, "m")).chain(speed));
        }

        let is_taken = |column: usize| {
            [columns.time, columns.frame, columns.trap].contains(&Some(column))
                || known.iter().any(|(from, ..)| from.is_some_and(|(from, _)| from == column))
        };
        let others = (0..header.names.len()).filter(|&column| !is_taken(column) && !header.is_text(column));
        let others: Vec<_> = others.map(|column| (Some((column, Conversion::None)), header.channel(column))).collect();
        let mut all: Vec<_> =
            known.into_iter().map(|(from, name, unit)| (from, Channel::new(name, unit))).chain(others).collect();
        if columns.globe.is_none() {
            all.sort_by_key(|(from, _)| from.map(|(column, _)| column));
        }

        let column = |(slot, (from, _)): (usize, &(Option<(usize, Conversion)>, _))| {
            from.map(|(index, conversion)| Column { index, slot, has_text: false, conversion })
        };
        let cells: Vec<_> = all.iter().enumerate().filter_map(column).collect();
        let needed = cells.iter().filter(|column| column.is_needed()).map(|column| column.index).chain(columns.time);
        let slot = |index: usize| cells.iter().find(|column| column.index == index).map(|column| column.slot);
        let hemispheres = header.hemispheres.iter().filter_map(|&(degrees, letters)| Some((slot(degrees)?, letters)));
        Self {
            channels: all.into_iter().map(|(_, channel)| channel).collect(),
            hemispheres: hemispheres.collect(),
            needed_width: needed.max().map_or(0, |last| last + 1),
            cells,
        }
    }
}

/// The metres in a unit of length, given as a key.
fn metres_in(unit: &str) -> Option<f64> {
    match unit {
        "ft" | "feet" | "foot" => Some(FOOT),
        "km" => Some(1e3),
        "cm" => Some(1e-2),
        "mm" => Some(1e-3),
        "" | "m" | "meter" | "meters" | "metre" | "metres" => Some(1.0),
        _ => None,
    }
}
