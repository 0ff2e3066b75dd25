//! Channels with names and units that are safe in a CSV, a spreadsheet and a page.

use std::collections::{HashMap, HashSet};

use lapgate_core::csv::{DECIMALS, FIXED_CHANNELS};

use super::{Interpolation, KMH_IN_MPS, Role, unit};
use crate::error::{Limit, Result};
use crate::{MAX_CHANNELS, text};

/// A column of a lap file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    name: String,
    unit: String,
    decimals: u8,
}

/// The channel of another lap that measures the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Counterpart {
    /// Its place among that lap's channels.
    pub index: usize,
    /// Turns its values into the unit of the channel that was asked about.
    pub factor: f64,
}

impl Channel {
    /// The name becomes upper case, with `_` between its words. The unit loses what could end a cell or begin a
    /// formula.
    pub fn new(name: &str, unit: &str) -> Self {
        let words =
            name.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
        let name = text::label(&words.collect::<Vec<_>>().join("_").to_uppercase());
        let unit = text::inert(&unit.replace([',', ';', '"', '<', '>', '#'], ""));
        let decimals = if matches!(name.as_str(), "LATITUDE" | "LONGITUDE") { 8 } else { DECIMALS };
        Self { name: if name.is_empty() { "CHANNEL".into() } else { name }, unit, decimals }
    }

    /// Asks for more than five decimals, up to nine.
    #[must_use]
    pub fn with_decimals(self, decimals: u8) -> Self {
        Self { decimals: decimals.max(self.decimals), ..self }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The unit, which may be empty.
    pub fn unit(&self) -> &str {
        &self.unit
    }

    /// The decimals of its cells.
    pub fn decimals(&self) -> u8 {
        self.decimals
    }

    /// How its value runs between two rows.
    pub fn interpolation(&self) -> Interpolation {
        Interpolation::of(self)
    }

    /// Whether two laps' channels are one: they agree in name and unit.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.name == other.name && self.unit == other.unit
    }

    /// The one with this name, or else the best with this role, whose unit converts to this one's.
    pub(crate) fn counterpart(&self, others: &[Self]) -> Option<Counterpart> {
        let converted = |index: usize| {
            let other = &others[index];
            let factor = if other.is_like(self) { 1.0 } else { unit::factor(other.meant_unit(), self.meant_unit())? };
            Some(Counterpart { index, factor })
        };
        find(others, &self.name).and_then(converted).or_else(|| {
            let role = Role::of(self)?;
            // Two loggers' bare numbers may have any scale.
            if self.meant_unit().is_empty() && role != Role::Gear {
                return None;
            }
            role.candidates(others).into_iter().find_map(converted)
        })
    }

    /// The unit, also where only the name gives it.
    fn meant_unit(&self) -> &str {
        if !self.unit.is_empty() {
            return &self.unit;
        }
        match Role::of(self) {
            Some(Role::Rpm) => "rpm",
            Some(Role::LateralG | Role::LongitudinalG) if self.name.ends_with('G') => "g",
            _ => "",
        }
    }

    pub(crate) fn borrowed(&self) -> lapgate_core::Channel<'_> {
        lapgate_core::Channel::new(&self.name, &self.unit)
    }
}

impl From<lapgate_core::Channel<'_>> for Channel {
    fn from(channel: lapgate_core::Channel<'_>) -> Self {
        Self::new(channel.name, channel.unit)
    }
}

/// Numbers each name that a fixed column or an earlier channel has: `SPEED`, `SPEED_2`.
pub(crate) fn make_unique(channels: &mut [Channel]) -> Result<()> {
    if channels.len() > MAX_CHANNELS {
        return Err(Limit::Channels(channels.len()).into());
    }
    let mut taken: HashSet<String> = FIXED_CHANNELS.iter().map(|fixed| fixed.name.to_owned()).collect();
    let mut repeats = HashMap::new();
    for channel in channels {
        let plain = channel.name.clone();
        while !taken.insert(channel.name.clone()) {
            let number = repeats.entry(plain.clone()).or_insert(1);
            *number += 1;
            channel.name = format!("{plain}_{number}");
        }
    }
    Ok(())
}

/// The metres a second in one of this unit.
pub(crate) fn metres_per_second(unit: &str) -> Option<f64> {
    match text::key(unit).as_str() {
        "ms" | "mps" | "msec" => Some(1.0),
        "kmh" | "kph" | "kmph" | "kmhr" => Some(1.0 / KMH_IN_MPS),
        "mph" | "mih" => Some(0.44704),
        "kn" | "kt" | "kts" | "knots" => Some(unit::KMH_IN_KNOT / KMH_IN_MPS),
        "fts" => Some(0.3048),
        _ => None,
    }
}

/// The place of the channel with this name.
pub(crate) fn find(channels: &[Channel], name: &str) -> Option<usize> {
    channels.iter().position(|channel| channel.name == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_meet_by_name_or_role_where_their_units_convert() {
        for (ours, our_unit, theirs, their_unit, expected) in [
            ("Speed", "km/h", "Speed", "m/s", Some(3.6)),
            ("GPS LatAcc", "g", "Lateral acceleration *calc", "G", Some(1.0)),
            ("LatAccel", "m/s^2", "LATERALG", "", Some(9.80665)),
            ("LonAcc", "G", "LINEALG", "", Some(1.0)),
            ("Brake", "%", "Brake position *obd", "Pct", Some(1.0)),
            ("BrakePressure", "bar", "brake_pressure_1-canbus", "kPa", Some(0.01)),
            ("Engine", "rpm", "RPM", "", Some(1.0)),
            ("Gear", "", "gear-canbus", "", Some(1.0)),
            ("Brake", "%", "BrakePressure", "bar", None),
            ("Brake", "%", "Brake", "", None),
            ("BrakePos", "", "Brake", "", None),
            ("Brake", "%", "Brake (calculated)", "%", None),
            ("LatAcc", "g", "LatAccel", "", None),
            ("LatAcc", "g", "LonAcc", "g", None),
            ("Oil", "°C", "Oil", "F", None),
            ("Delay", "ms", "Delay", "km/h", None),
        ] {
            let others = [Channel::new("Other", their_unit), Channel::new(theirs, their_unit)];
            let found = Channel::new(ours, our_unit).counterpart(&others);
            let found = found.map(|found| (found.index, (found.factor * 1e6).round() / 1e6));
            assert_eq!(found, expected.map(|factor| (1, factor)), "{ours} and {theirs}");
        }
    }

    #[test]
    fn names_and_units_stay_text() {
        let hostile =
            [("=cmd|' /C calc'!A0", "+1"), ("<img src=x>", "@a,=b\n"), ("../x", "\t-"), ("time", "°C"), ("", "%")];
        let mut channels = hostile.map(|(name, unit)| Channel::new(name, unit));
        make_unique(&mut channels).unwrap();
        assert_eq!(
            channels.iter().map(|channel| (channel.name(), channel.unit())).collect::<Vec<_>>(),
            [("CMD_C_CALC_A0", "1"), ("IMG_SRC_X", "a=b"), ("X", ""), ("TIME_2", "°C"), ("CHANNEL", "%")]
        );
    }
}
