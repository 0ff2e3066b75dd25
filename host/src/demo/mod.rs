//! A seeded car on a built-in circuit, for trying lapgate without a log.

mod car;
mod circuit;
mod receiver;

pub use self::car::{Car, channels, live_channels};
pub use self::circuit::{line, track};
pub use self::receiver::{nmea, ubx};

/// The car takes this many steps a second.
pub const RATE: i64 = 50;

/// In metres a second squared.
const GRIP: f32 = 14.0;
const BRAKING: f32 = 13.0;
const TRACTION: f32 = 7.0;
/// The top speed in each gear, in metres a second.
const GEARS: [f32; 6] = [19.0, 27.0, 35.0, 44.0, 54.0, 66.0];
