//! The names and units by which i2's maps and worksheets find their channels.

use std::collections::HashSet;

use crate::model::unit::GRAVITY;
use crate::model::{Channel, Role};
use crate::source::format::motec::layout::{self, channel};
use crate::text;

const NAMES: [(Role, &str); 9] = [
    (Role::Latitude, layout::LATITUDE),
    (Role::Longitude, layout::LONGITUDE),
    (Role::Heading, "GPS Heading"),
    (Role::Speed, layout::SPEED),
    (Role::Rpm, "Engine RPM"),
    (Role::Throttle, "Throttle Pos"),
    (Role::Gear, "Gear"),
    (Role::LateralG, "G Force Lat"),
    (Role::LongitudinalG, "G Force Long"),
];

/// A channel as the file has it.
pub struct Title {
    pub name: String,
    pub unit: String,
    /// Turns the lap's values into that unit.
    pub factor: f64,
}

impl Title {
    /// An `f32` holds a longitude only to a metre, so these are stored as integers.
    pub fn is_coordinate(&self) -> bool {
        [layout::LATITUDE, layout::LONGITUDE].contains(&self.name.as_str())
    }
}

/// One for each channel, and a last for the lap's distance. No two have the same name.
pub fn titles(channels: &[Channel]) -> Vec<Title> {
    let known: Vec<_> = NAMES.iter().filter_map(|(role, name)| Some((role.among(channels)?, *role, *name))).collect();
    let reserved = known.iter().map(|(.., name)| *name).chain([layout::DISTANCE]);
    let mut taken: HashSet<_> = reserved.map(text::key).collect();
    let mut titles = Vec::new();
    for (index, channel) in channels.iter().enumerate() {
        let found = known.iter().find(|(place, ..)| *place == index);
        let name = found.map_or_else(|| unique(&ascii(channel.name()), &mut taken), |(.., name)| (*name).into());
        let (unit, factor) = unit(channel.unit(), found.map(|(_, role, _)| *role));
        titles.push(Title { name, unit, factor });
    }
    titles.push(Title { name: layout::DISTANCE.into(), unit: "m".into(), factor: 1.0 });
    titles
}

fn unit(unit: &str, role: Option<Role>) -> (String, f64) {
    let is_acceleration = matches!(role, Some(Role::LateralG | Role::LongitudinalG));
    match unit {
        "m/s²" | "m/s^2" | "m/s2" | "m/s/s" if is_acceleration => ("G".into(), 1.0 / GRAVITY),
        "g" => ("G".into(), 1.0),
        "°C" | "degC" => ("C".into(), 1.0),
        "°F" | "degF" => ("F".into(), 1.0),
        "" | "1/min" | "RPM" if role == Some(Role::Rpm) => ("rpm".into(), 1.0),
        _ => (unit.replace('°', "deg").replace('²', "2"), 1.0),
    }
}

/// A letter that ASCII lacks becomes its code point.
fn ascii(name: &str) -> String {
    let spelt = |letter: char| if letter.is_ascii() { letter.into() } else { format!("u{:04X}", u32::from(letter)) };
    name.chars().map(spelt).collect()
}

/// Cuts a name to its field, and numbers it if it is then taken. Names that differ only in case or in what parts
/// their words are one to a reader.
fn unique(name: &str, taken: &mut HashSet<String>) -> String {
    let mut suffix = String::new();
    let mut number = 1;
    loop {
        let fitted = format!("{name:.room$}{suffix}", room = channel::NAME.room() - suffix.len());
        if taken.insert(text::key(&fitted)) {
            return fitted;
        }
        number += 1;
        suffix = format!("_{number}");
    }
}
