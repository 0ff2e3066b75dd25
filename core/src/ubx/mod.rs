//! u-blox's binary protocol. [`Receiver`](crate::receiver::Receiver) reads its NAV-PVT, and [`setup`] asks for it.

pub(crate) mod frames;
mod setup;
pub(crate) mod solution;

pub use self::frames::is_header;
pub use self::setup::{Generation, Message, SetupError, setup};
use crate::{Channel, nmea};

/// The channels of a receiver that sends NAV-PVT: NMEA's, with the horizontal accuracy in place of the HDOP.
pub const CHANNELS: [Channel<'static>; 9] = {
    let [x, y, z, latitude, longitude, speed, heading, satellites, _] = nmea::CHANNELS;
    [x, y, z, latitude, longitude, speed, heading, satellites, Channel::new("ACCURACY", "m")]
};

/// The two bytes that begin each frame.
pub const SYNC: [u8; 2] = [0xB5, 0x62];
/// The class and the id of NAV-PVT.
pub const NAV_PVT: [u8; 2] = [0x01, 0x07];
/// The sync, the class, the id and the payload's length.
const HEADER_BYTES: usize = 6;
const CHECKSUM_BYTES: usize = 2;

/// The two bytes that end a frame, given all that lies between them and the sync.
#[inline]
pub fn checksum(bytes: &[u8]) -> [u8; 2] {
    let mut sum = 0_u32;
    let mut sum_of_sums = 0_u32;
    let mut add = |byte: u8| {
        sum = sum.wrapping_add(byte.into());
        sum_of_sums = sum_of_sums.wrapping_add(sum);
    };
    // Four at a time, since the loop itself costs as much as a byte.
    let (fours, rest) = bytes.as_chunks();
    for &[first, second, third, fourth] in fours {
        add(first);
        add(second);
        add(third);
        add(fourth);
    }
    rest.iter().copied().for_each(add);
    [sum as u8, sum_of_sums as u8]
}
