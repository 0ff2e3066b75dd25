//! A `stageUpdate`: one table says which field is which channel, for reading and for writing.

use std::fmt;
use std::ops::Range;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::model::{Channel, KMH_IN_MPS};

/// How a field becomes its channel.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    /// From a share to percent.
    Share,
    /// The game has 0 for reverse and 1 for neutral.
    Gear,
    Flag,
}

/// The three vectors come first, then the speed, which is the velocity's size.
const VECTORS: [(&str, &str); 3] = [("position", "m"), ("rotation", "°"), ("velocity", "m/s")];
pub const POSITION: usize = 0;
pub const ROTATION: usize = 3;
pub const VELOCITY: usize = 6;
pub const SPEED: usize = 9;
const FIRST_FIELD: usize = 10;

/// Group, field, channel, unit and form.
const FIELDS: [(&str, &str, &str, &str, Form); 24] = [
    ("inputData", "throttleInput", "THROTTLE", "%", Form::Share),
    ("inputData", "steeringInput", "STEERINGINPUT", "%", Form::Share),
    ("inputData", "brakeInput", "BRAKEINPUT", "%", Form::Share),
    ("inputData", "handbrakeInput", "HANDBRAKEINPUT", "%", Form::Share),
    ("inputData", "clutchInput", "CLUTCHINPUT", "%", Form::Share),
    ("brakeData", "temperatureBack", "TEMPERATUREBACK", "°C", Form::Plain),
    ("brakeData", "temperatureFront", "TEMPERATUREFRONT", "°C", Form::Plain),
    ("drivetrain", "clutch", "CLUTCH", "", Form::Plain),
    ("drivetrain", "rpm", "RPM", "rpm", Form::Plain),
    ("drivetrain", "torque", "TORQUE", "", Form::Plain),
    ("drivetrain", "gear", "GEAR", "", Form::Gear),
    ("drivetrain", "wheelTireVelocity", "WHEELTIREVELOCITY", "m/s", Form::Plain),
    ("drivetrain", "canStall", "CANSTALL", "", Form::Flag),
    ("drivetrain", "throttle", "DRIVETRAINTHROTTLE", "%", Form::Share),
    ("drivetrain", "shiftTriggered", "SHIFTTRIGGERED", "", Form::Flag),
    ("drivetrain", "canShiftAgain", "CANSHIFTAGAIN", "", Form::Flag),
    ("drivetrain", "currentPower", "CURRENTPOWER", "", Form::Plain),
    ("drivetrain", "currentGearRatio", "CURRENTGEARRATIO", "", Form::Plain),
    ("drivetrain", "isChangingGear", "ISCHANGINGGEAR", "", Form::Flag),
    ("drivetrain", "velocity", "DRIVETRAINVELOCITY", "m/s", Form::Plain),
    ("drivetrain", "isStalling", "ISSTALLING", "", Form::Flag),
    ("assistance", "absTriggered", "ABSTRIGGERED", "", Form::Plain),
    ("assistance", "tcsTriggered", "TCSTRIGGERED", "", Form::Plain),
    ("assistance", "espTriggered", "ESPTRIGGERED", "", Form::Plain),
];

pub const COUNT: usize = FIRST_FIELD + FIELDS.len();

pub fn channels() -> Vec<Channel> {
    let vectors = VECTORS
        .iter()
        .flat_map(|(name, unit)| ["x", "y", "z"].map(|axis| Channel::new(&format!("{name}{axis}"), unit)));
    vectors
        .chain([Channel::new("SPEED", "km/h")])
        .chain(FIELDS.iter().map(|field| Channel::new(field.2, field.3)))
        .collect()
}

/// A car at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// The stage clock in seconds, which is 0 outside a run.
    pub time: f64,
    /// One for each of the [`channels`]. NaN is not known.
    pub values: [f64; COUNT],
    pub has_position: bool,
}

impl Default for Update {
    fn default() -> Self {
        Self { time: 0.0, values: [f64::NAN; COUNT], has_position: false }
    }
}

impl Update {
    /// The next update. What it leaves out holds its value. `None` if it is malformed.
    pub fn followed_by(&self, json: &str) -> Option<Self> {
        let mut next = Self { time: f64::NAN, has_position: false, ..*self };
        Object { update: &mut next, group: "" }.deserialize(&mut serde_json::Deserializer::from_str(json)).ok()?;
        next.values[SPEED] =
            KMH_IN_MPS * next.values[VELOCITY..SPEED].iter().map(|part| part * part).sum::<f64>().sqrt();
        (0.0..1e6).contains(&next.time).then_some(next)
    }

    /// A group with nothing known in it is null.
    pub fn to_json(self) -> impl Serialize {
        let round = |value: f64| (value * 1e5).round() / 1e5;
        let vector = |first: usize| {
            [0, 1, 2].map(|axis| Some(round(self.values[first + axis])).filter(|part| part.is_finite()).unwrap_or(0.0))
        };
        let position = self.has_position.then(
            || json!({ "position": vector(POSITION), "rotation": vector(ROTATION), "velocity": vector(VELOCITY) }),
        );
        let mut car = Map::from_iter([("positionData".to_owned(), position.into())]);
        for (&(group, field, .., form), &value) in FIELDS.iter().zip(&self.values[FIRST_FIELD..]) {
            let group = car.entry(group).or_insert(Value::Null);
            if value.is_finite() {
                group[field] = match form {
                    Form::Plain => round(value).into(),
                    Form::Share => round(value / 100.0).into(),
                    Form::Gear => (value as i32 + 1).into(),
                    Form::Flag => (value != 0.0).into(),
                };
            }
        }
        json!({ "time": self.time, "carData": car })
    }
}

/// Where a group's fields are in the table, which has them together.
fn fields_of(group: &str) -> Range<usize> {
    let first = FIELDS.iter().take_while(|field| field.0 != group).count();
    first..first + FIELDS[first..].iter().take_while(|field| field.0 == group).count()
}

/// The update itself, `carData` or one of its groups, any of which may be null.
struct Object<'a> {
    update: &'a mut Update,
    group: &'a str,
}

impl<'de> DeserializeSeed<'de> for Object<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Object<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or null")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let Self { update, group } = self;
        let own = fields_of(group);
        while let Some(key) = entries.next_key::<&str>()? {
            if let Some(index) = own.clone().find(|&index| FIELDS[index].1 == key) {
                let Number(number) = entries.next_value()?;
                update.values[FIRST_FIELD + index] = match FIELDS[index].4 {
                    Form::Share => number * 100.0,
                    Form::Gear => number - 1.0,
                    Form::Plain | Form::Flag => number,
                };
            } else if let Some(index) = VECTORS.iter().position(|vector| vector.0 == key && group == "positionData") {
                if let Some(parts) = entries.next_value::<Option<[Number; 3]>>()? {
                    update.values[3 * index..][..3].copy_from_slice(&parts.map(|Number(part)| part));
                    update.has_position |= index == POSITION;
                }
            } else if (group, key) == ("", "time") {
                Number(update.time) = entries.next_value()?;
            } else if (group, key) == ("", "carData")
                || (group == "carData" && (key == "positionData" || !fields_of(key).is_empty()))
            {
                entries.next_value_seed(Object { update, group: key })?;
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// The mod writes a float that is not finite as a string, and flags as booleans.
#[derive(Clone, Copy)]
pub struct Number(pub f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyNumber).map(Self)
    }
}

struct AnyNumber;

impl<'de> Visitor<'de> for AnyNumber {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_f64<E>(self, number: f64) -> Result<f64, E> {
        Ok(number)
    }

    fn visit_i64<E>(self, number: i64) -> Result<f64, E> {
        Ok(number as f64)
    }

    fn visit_u64<E>(self, number: u64) -> Result<f64, E> {
        Ok(number as f64)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<f64, E> {
        Ok(flag.into())
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<f64, E> {
        word.parse().map_err(E::custom)
    }

    fn visit_unit<E>(self) -> Result<f64, E> {
        Ok(f64::NAN)
    }

    /// A float comes this way where another crate in the build has turned on serde_json's `arbitrary_precision`.
    fn visit_map<A: MapAccess<'de>>(self, number: A) -> Result<f64, A::Error> {
        let number = serde_json::Number::deserialize(MapAccessDeserializer::new(number))?;
        number.as_f64().ok_or_else(|| A::Error::custom("a number out of range"))
    }
}
