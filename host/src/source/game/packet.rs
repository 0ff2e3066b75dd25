//! The little-endian fields of a packet whose length has been checked, and the channels among them.

use crate::model::Channel;

/// A pedal's byte runs to 255.
pub const PERCENT_PER_STEP: f64 = 100.0 / 255.0;

/// A channel's name and unit, and how to read it.
pub type Column = (&'static str, &'static str, fn(Packet<'_>) -> f64);

#[derive(Clone, Copy)]
pub struct Packet<'a>(pub &'a [u8]);

impl Packet<'_> {
    pub fn bytes<const N: usize>(self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }

    pub fn byte(self, offset: usize) -> u8 {
        self.0[offset]
    }

    pub fn short(self, offset: usize) -> i16 {
        i16::from_le_bytes(self.bytes(offset))
    }

    pub fn int(self, offset: usize) -> i32 {
        i32::from_le_bytes(self.bytes(offset))
    }

    pub fn float(self, offset: usize) -> f64 {
        f32::from_le_bytes(self.bytes(offset)).into()
    }

    pub fn values(self, columns: &[Column]) -> Vec<f64> {
        columns.iter().map(|(_, _, read)| read(self)).collect()
    }
}

pub fn channels(columns: &[Column]) -> Vec<Channel> {
    columns.iter().map(|(name, unit, _)| Channel::new(name, unit)).collect()
}
