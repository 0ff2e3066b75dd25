//! The names of laps, sessions and tracks. They are stored, so the way that they are made never changes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh64::Xxh64;

use super::Place;

/// A table shows this many digits of an id, and a person may give as few as the least.
const SHORT_DIGITS: usize = 8;
pub(crate) const LEAST_DIGITS: usize = 4;

/// What an id is made from.
pub(crate) struct Ingredients(Xxh64);

impl Ingredients {
    pub fn new(kind: &str) -> Self {
        Self(Xxh64::new(0)).text(kind)
    }

    pub fn number(mut self, number: i64) -> Self {
        self.0.update(&number.to_le_bytes());
        self
    }

    pub fn text(self, text: &str) -> Self {
        let mut all = self.number(text.len() as i64);
        all.0.update(text.as_bytes());
        all
    }

    pub fn place(self, place: Option<Place>) -> Self {
        let millimetres = |metres: f64| (metres * 1e3).round() as i64;
        match place {
            Some(Place::Globe(place)) => self.number(place.parts().0).number(place.parts().1),
            Some(Place::Plane { x, z }) => self.number(millimetres(x)).number(millimetres(z)),
            None => self,
        }
    }
}

/// Whether a person's text is the beginning of an id.
pub(crate) fn is_prefix(text: &str, id: impl fmt::Display) -> bool {
    text.len() >= LEAST_DIGITS && id.to_string().starts_with(&text.to_ascii_lowercase())
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "String")]
        pub struct $name(u64);

        impl $name {
            /// The first digits, which are nearly always enough.
            pub fn short(self) -> String {
                self.to_string()[..SHORT_DIGITS].into()
            }

            /// False for the default, which a lap has until it is stored.
            pub fn is_known(self) -> bool {
                self.0 != 0
            }
        }

        impl From<Ingredients> for $name {
            fn from(ingredients: Ingredients) -> Self {
                Self(ingredients.0.digest().max(1))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:016x}", self.0)
            }
        }

        impl FromStr for $name {
            type Err = std::num::ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                u64::from_str_radix(text, 16).map(Self)
            }
        }

        impl TryFrom<String> for $name {
            type Error = std::num::ParseIntError;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }
    };
}

id! {
    /// A lap, whatever its driver's name, its rows, its folder and the way that it came there.
    LapId
}

id! {
    /// One car's unbroken outing.
    SessionId
}

id! {
    /// One road in one direction, whatever its gates.
    TrackId
}

impl SessionId {
    /// The session that begins with this lap or outlap.
    pub(crate) fn beginning_with(lap: LapId) -> Self {
        Ingredients::new("session").number(lap.0 as i64).into()
    }
}
