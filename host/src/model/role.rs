//! What a channel measures, whatever its source calls it, and how its values run between two rows.

use super::Channel;

/// A quantity that lapgate knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each name says it")]
pub enum Role {
    PositionX,
    PositionZ,
    Latitude,
    Longitude,
    VelocityX,
    VelocityZ,
    Heading,
    Speed,
    Throttle,
    Brake,
    Clutch,
    Handbrake,
    Steering,
    Gear,
    Rpm,
    LateralG,
    LongitudinalG,
    FrontBrakeTemperature,
    RearBrakeTemperature,
    Abs,
    TractionControl,
    StabilityControl,
}

/// Times depend on these, so only lapgate's own name, which also promises its axes, gives a channel the role.
const OWN_NAMES: [(Role, &str); 8] = [
    (Role::PositionX, "POSITIONX"),
    (Role::PositionZ, "POSITIONZ"),
    (Role::Latitude, "LATITUDE"),
    (Role::Longitude, "LONGITUDE"),
    (Role::VelocityX, "VELOCITYX"),
    (Role::VelocityZ, "VELOCITYZ"),
    (Role::Heading, "HEADING"),
    (Role::Speed, "SPEED"),
];

/// The names that sources give the others, best first and without their underscores.
const USUAL_NAMES: [(Role, &[&str]); 14] = [
    (
        Role::Throttle,
        &[
            "THROTTLE",
            "ACCELERATORPOSITION",
            "ACCELERATORPOS",
            "THROTTLEPOSITION",
            "THROTTLEPOS",
            "TPS",
            "POSPEDAL",
            "POSTHROTTLE",
        ],
    ),
    (
        Role::Brake,
        &["BRAKE", "BRAKEINPUT", "BRAKEPRESSURE", "BRAKEPOSITION", "BRAKEPOS", "BRAKEPRESS", "BRAKEPEDAL", "PBRKFRONT"],
    ),
    (Role::Clutch, &["CLUTCHINPUT", "CLUTCH"]),
    (Role::Handbrake, &["HANDBRAKEINPUT", "HANDBRAKE"]),
    (
        Role::Steering,
        &[
            "STEERING",
            "STEERINGINPUT",
            "STEERINGANGLE",
            "STEEREDANGLE",
            "STEERINGWHEELANGLE",
            "STEERANGLE",
            "STEER",
            "ASTE",
        ],
    ),
    (Role::Gear, &["GEAR"]),
    (Role::Rpm, &["RPM", "ENGINERPM", "ENGINESPEED", "RPMS", "RPMENG"]),
    (Role::LateralG, &["LATERALG", "LATERALACCELERATION", "LATERALACC", "LATACC", "LATACCEL", "GFORCELAT", "GLAT"]),
    (
        Role::LongitudinalG,
        &[
            "LONGITUDINALG",
            "LONGITUDINALACCELERATION",
            "LONGITUDINALACC",
            "LONGACC",
            "LONACC",
            "LONGACCEL",
            "LINEALG",
            "INLINEACC",
            "GFORCELONG",
            "GLON",
        ],
    ),
    (Role::FrontBrakeTemperature, &["TEMPERATUREFRONT", "BRAKETEMPFL"]),
    (Role::RearBrakeTemperature, &["TEMPERATUREBACK", "BRAKETEMPRL"]),
    (Role::Abs, &["ABSTRIGGERED"]),
    (Role::TractionControl, &["TCSTRIGGERED"]),
    (Role::StabilityControl, &["ESPTRIGGERED"]),
];

/// Words that say where a value comes from, and not what it is.
const ORIGINS: [&str; 4] = ["GPS", "CALC", "OBD", "CANBUS"];

/// A channel with one of these as a word of its name is a direction, if its unit is an angle's or is missing.
const DIRECTIONS: [&str; 8] =
    ["HEADING", "BEARING", "COURSE", "YAW", "YAWNORTH", "ROTATIONX", "ROTATIONY", "ROTATIONZ"];
/// One with no unit and one of these as a word counts something, or names a state.
const COUNTS: [&str; 10] =
    ["GEAR", "AUTOMATICGEAR", "LAP", "SECTOR", "SATELLITES", "SATS", "NSAT", "FIX", "STATUS", "UPDATE"];

/// How well a name suits a role. The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// RaceChrono writes zeros for a sensor that is not there, and the true value beside them as calculated.
    is_uncalculated: bool,
    has_additions: bool,
    /// Its place among the role's usual names.
    name: usize,
}

impl Role {
    /// The place of the channel that has this role.
    pub fn among(self, channels: &[Channel]) -> Option<usize> {
        self.candidates(channels).first().copied()
    }

    /// The places of all the channels that could have it, best first.
    pub(super) fn candidates(self, channels: &[Channel]) -> Vec<usize> {
        if let Some((_, name)) = OWN_NAMES.iter().find(|(role, _)| *role == self) {
            return super::channel::find(channels, name).into_iter().collect();
        }
        let claim = |(index, channel)| {
            let (role, rank) = Self::claimed_by(channel)?;
            (role == self).then_some((rank, index))
        };
        let mut claims: Vec<_> = channels.iter().enumerate().filter_map(claim).collect();
        claims.sort_unstable();
        claims.into_iter().map(|(_, index)| index).collect()
    }

    /// The role that a channel's name is usual for. The roles that times depend on have no usual names.
    pub(crate) fn of(channel: &Channel) -> Option<Self> {
        Self::claimed_by(channel).map(|(role, _)| role)
    }

    /// The same, and how well the name suits it.
    fn claimed_by(channel: &Channel) -> Option<(Self, Rank)> {
        let is_addition = |word: &&str| ORIGINS.contains(word) || word.parse::<u8>().is_ok();
        let words = || channel.name().split('_');
        let stem: String = words().filter(|word| !is_addition(word)).collect();
        // Kart Racing Pro's name for it says too little without the unit.
        let stem = if stem == "ENGINE" && channel.unit().eq_ignore_ascii_case("rpm") { "ENGINERPM" } else { &stem };
        USUAL_NAMES.iter().find_map(|(role, names)| {
            let name = names.iter().position(|name| *name == stem)?;
            let is_uncalculated = words().all(|word| word != "CALC");
            Some((*role, Rank { is_uncalculated, has_additions: words().any(|word| is_addition(&word)), name }))
        })
    }

    /// Every role.
    pub fn all() -> impl Iterator<Item = Self> {
        let own = OWN_NAMES.iter().map(|(role, _)| *role);
        own.chain(USUAL_NAMES.iter().map(|(role, _)| *role))
    }
}

/// How a channel's value runs between two rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interpolation {
    /// Evenly.
    Linear,
    /// It stays until the next row, as a gear does.
    Held,
    /// Evenly and the short way round.
    Angle {
        /// A whole turn, in the channel's unit.
        turn: f64,
    },
}

impl Interpolation {
    pub(super) fn of(channel: &Channel) -> Self {
        let has_word = |words: &[&str]| channel.name().split('_').any(|word| words.contains(&word));
        let unit = channel.unit().to_lowercase();
        let turn = match unit.as_str() {
            "" | "°" | "deg" | "degree" | "degrees" => Some(360.0),
            "rad" | "radians" => Some(std::f64::consts::TAU),
            _ => None,
        };
        let is_flag = channel.name().ends_with("TRIGGERED");
        let is_count = has_word(&COUNTS) && matches!(unit.as_str(), "" | "n/a" | "gear");
        match turn {
            Some(turn) if has_word(&DIRECTIONS) || channel.name() == "LONGITUDE" => Self::Angle { turn },
            _ if is_count || is_flag || channel.name() == "GEAR" => Self::Held,
            _ => Self::Linear,
        }
    }

    /// The value a `share` of the way from one row's to the next's. A row's own value is kept exactly.
    #[inline]
    pub fn between(self, from: f64, to: f64, share: f64) -> f64 {
        match self {
            _ if share == 0.0 => from,
            _ if share == 1.0 => to,
            Self::Held if share < 1.0 => from,
            Self::Held => to,
            Self::Angle { turn } if (to - from).abs() > turn / 2.0 => {
                let step = (to - from + turn / 2.0).rem_euclid(turn) - turn / 2.0;
                // The channel runs from 0 to a turn, or half a turn to either side.
                let least = if from.min(to) < 0.0 { -turn / 2.0 } else { 0.0 };
                least + (from + step * share - least).rem_euclid(turn)
            }
            _ => from + (to - from) * share,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_direction_goes_the_short_way_round_and_a_gear_is_held() {
        let halfway = |name, unit, from, to| Channel::new(name, unit).interpolation().between(from, to, 0.5);
        assert_eq!(halfway("Heading", "°", 3.0, 359.0), 1.0);
        assert_eq!(halfway("GPS Heading", "deg", 178.0, -176.0), -179.0);
        assert_eq!(halfway("RotationY", "°", 350.0, 4.0), 357.0);
        assert_eq!(halfway("Gear", "", 3.0, 4.0), 3.0);
        assert_eq!(halfway("Yaw rate", "deg/s", -100.0, 100.0), 0.0);
        assert_eq!(halfway("Steering angle", "°", -100.0, 100.0), 0.0);
    }
}
