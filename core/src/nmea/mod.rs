//! NMEA 0183 bytes to samples, in integers. RMC, GGA, GNS and VTG of one moment make one fix, in any order.
//!
//! ```
//! let mut parser = lapgate_core::nmea::Parser::new();
//! let mut bytes = &b"$GNRMC,120000.50,A,4807.038,N,01131.000,E,22.4,84.4,010624,,,A*49\r\n"[..];
//! let report = parser.read(&mut bytes).unwrap();
//! assert_eq!(report.time.micros(), 1_717_243_200_500_000);
//! assert_eq!(report.place.parts(), (4_811_730_000, 1_151_666_667));
//! ```

mod assembler;
mod clock;
mod fields;
mod parser;
mod report;
mod sentence;

pub use self::parser::Parser;
pub use self::report::{Detail, Quality, Report};
use crate::Channel;

/// The channels of a receiver that sends only NMEA.
pub const CHANNELS: [Channel<'static>; 9] = [
    Channel::new("POSITIONX", "m"),
    Channel::new("POSITIONY", "m"),
    Channel::new("POSITIONZ", "m"),
    Channel::new("LATITUDE", "°"),
    Channel::new("LONGITUDE", "°"),
    Channel::new("SPEED", "km/h"),
    Channel::new("HEADING", "°"),
    Channel::new("SATELLITES", ""),
    Channel::new("HDOP", ""),
];

/// In thousandths of a degree.
pub(crate) const FULL_TURN: i32 = 360_000;
