//! The channels that a driver looks at first, under the names that sources give them.

use crate::Channel;

/// A quantity that most cars log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gauge {
    Speed,
    Throttle,
    Brake,
    Steering,
    Gear,
    Rpm,
}

impl Gauge {
    pub const ALL: [Self; 6] = [Self::Speed, Self::Throttle, Self::Brake, Self::Steering, Self::Gear, Self::Rpm];

    /// The place of the channel that shows it.
    pub fn among(self, channels: &[Channel]) -> Option<usize> {
        let names: &[&str] = match self {
            Self::Speed => &["SPEED"],
            Self::Throttle => {
                &["THROTTLE", "ACCELERATORPOSITION", "ACCELERATORPOS", "THROTTLEPOSITION", "THROTTLEPOS", "TPS"]
            }
            Self::Brake => &["BRAKE", "BRAKEINPUT", "BRAKEPRESSURE", "BRAKEPOSITION", "BRAKEPOS", "BRAKEPRESS"],
            Self::Steering => &["STEERING", "STEERINGINPUT", "STEERINGANGLE", "STEEREDANGLE"],
            Self::Gear => &["GEAR"],
            Self::Rpm => &["RPM", "ENGINERPM", "ENGINESPEED"],
        };
        names.iter().find_map(|name| channels.iter().position(|channel| channel.name().replace('_', "") == *name))
    }
}
