//! Named channels, and choosing among them.
//!
//! ```
//! use lapgate_core::channel::{self, Channel};
//!
//! let all = [Channel::new("RPM", "rpm"), Channel::new("GEAR", ""), Channel::new("SPEED", "km/h")];
//! let mut order = [0; 3];
//! let chosen = channel::choose(&all, ["speed", "rpm"], &mut order).unwrap();
//! assert!(chosen.pick(&[9000.0, 3.0, 88.5]).eq([88.5, 9000.0]));
//! ```

use core::fmt;

/// A column of the CSV. Neither text may hold a comma, a quote or a line break.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel<'a> {
    /// Unique, and upper case by custom.
    pub name: &'a str,
    /// May be empty.
    pub unit: &'a str,
}

impl<'a> Channel<'a> {
    /// A channel from its name and unit.
    pub const fn new(name: &'a str, unit: &'a str) -> Self {
        Self { name, unit }
    }
}

/// What is wrong with a chosen name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Error<'a> {
    /// No channel has it.
    Unknown(&'a str),
    /// It was chosen before.
    Repeated(&'a str),
    /// The buffer for the order is full.
    NoRoom(&'a str),
}

impl fmt::Display for Error<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(name) => write!(f, "there is no channel {name}"),
            Self::Repeated(name) => write!(f, "the channel {name} is chosen twice"),
            Self::NoRoom(name) => write!(f, "there is no room for the channel {name}"),
        }
    }
}

impl core::error::Error for Error<'_> {}

/// The places of some channels among all, in the order of their columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice<'a>(pub &'a [usize]);

impl<'a> Choice<'a> {
    /// The chosen ones among all values, or among all channels.
    pub fn pick<T: Copy>(self, all: &'a [T]) -> impl Iterator<Item = T> + Clone {
        self.0.iter().filter_map(|&place| all.get(place).copied())
    }
}

/// Finds channels by name, in any letter case, and keeps their places in `order`.
pub fn choose<'name, 'order>(
    all: &[Channel<'_>],
    names: impl IntoIterator<Item = &'name str>,
    order: &'order mut [usize],
) -> Result<Choice<'order>, Error<'name>> {
    let mut count = 0;
    for name in names {
        let place = all.iter().position(|channel| channel.name.eq_ignore_ascii_case(name));
        let place = place.ok_or(Error::Unknown(name))?;
        if order.iter().take(count).any(|&earlier| earlier == place) {
            return Err(Error::Repeated(name));
        }
        *order.get_mut(count).ok_or(Error::NoRoom(name))? = place;
        count += 1;
    }
    Ok(Choice(order.get(..count).unwrap_or_default()))
}
