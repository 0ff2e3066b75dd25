//! Where things lie in a `.ld`, for the reader and the writer. MoTeC publishes no description, so this is what its
//! files show. Numbers are little-endian.
#![cfg_attr(not(feature = "export"), allow(dead_code))]

use crate::text;

/// A field's offset in its block, and its size.
#[derive(Clone, Copy)]
pub struct Field(usize, usize);

impl Field {
    fn of(self, block: &[u8]) -> &[u8] {
        &block[self.0..][..self.1]
    }

    pub fn number(self, block: &[u8]) -> usize {
        self.of(block).iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    pub fn signed(self, block: &[u8]) -> i16 {
        self.number(block) as i16
    }

    pub fn text(self, block: &[u8]) -> String {
        text::label(&text::decode(self.of(block).split(|&byte| byte == 0).next().unwrap_or_default()))
    }

    pub fn set_number(self, block: &mut [u8], number: usize) {
        block[self.0..][..self.1].copy_from_slice(&number.to_le_bytes()[..self.1]);
    }

    /// The letters that fit before the closing zero.
    pub const fn room(self) -> usize {
        self.1 - 1
    }

    pub fn set_text(self, block: &mut [u8], text: &str) {
        for (byte, letter) in block[self.0..][..self.room()].iter_mut().zip(text.chars()) {
            *byte = if letter.is_ascii() { letter as u8 } else { b'_' };
        }
    }
}

pub const MAGIC: [u8; 8] = [0x40, 0, 0, 0, 0, 0, 0, 0];
/// Tells our files from a logger's own.
pub const MARK: &str = "Written by lapgate";
pub const DATE_FORMAT: &str = "%d/%m/%Y";
pub const TIME_FORMAT: &str = "%H:%M:%S";

pub const LATITUDE: &str = "GPS Latitude";
pub const LONGITUDE: &str = "GPS Longitude";
pub const SPEED: &str = "Ground Speed";
pub const DISTANCE: &str = "Lap Distance";

pub mod header {
    use super::Field;

    pub const BYTES: usize = 1762;
    pub const FIRST_CHANNEL: Field = Field(8, 4);
    pub const DATA: Field = Field(12, 4);
    pub const EVENT: Field = Field(36, 4);
    pub const DEVICE: Field = Field(74, 8);
    pub const CHANNELS: Field = Field(86, 4);
    pub const DATE: Field = Field(94, 16);
    pub const TIME: Field = Field(126, 16);
    pub const DRIVER: Field = Field(158, 64);
    pub const VEHICLE: Field = Field(222, 64);
    pub const VENUE: Field = Field(350, 64);
    pub const COMMENT: Field = Field(1572, 64);
    /// Words that describe the device. The last is the one that other writers set for i2 Pro.
    pub const CONSTANTS: [(Field, usize); 5] = [
        (Field(66, 4), 0x000F_4240),
        (Field(70, 4), 12_007),
        (Field(82, 4), 0x0080_01A4),
        (Field(90, 4), 0x0001_0064),
        (Field(1502, 4), 0x000C_81A4),
    ];
}

/// The event, the venue and the vehicle are blocks that each begin with a name and point to the next.
pub mod details {
    use super::Field;

    pub const NAME: Field = Field(0, 64);
    pub const EVENT_BYTES: usize = 1154;
    pub const VENUE: Field = Field(1152, 2);
    pub const VENUE_BYTES: usize = 1100;
    pub const VEHICLE: Field = Field(1098, 2);
    pub const VEHICLE_BYTES: usize = 260;
}

/// Channels form a linked list.
pub mod channel {
    use super::Field;

    pub const BYTES: usize = 124;
    /// The part that holds the fields below. Writers differ in the padding after it.
    pub const USED_BYTES: usize = 84;
    pub const PREVIOUS: Field = Field(0, 4);
    pub const NEXT: Field = Field(4, 4);
    pub const DATA: Field = Field(8, 4);
    pub const COUNT: Field = Field(12, 4);
    pub const ID: Field = Field(16, 2);
    pub const CLASS: Field = Field(18, 2);
    pub const SIZE: Field = Field(20, 2);
    pub const RATE: Field = Field(22, 2);
    pub const SHIFT: Field = Field(24, 2);
    pub const MULTIPLIER: Field = Field(26, 2);
    pub const DIVISOR: Field = Field(28, 2);
    pub const DECIMALS: Field = Field(30, 2);
    pub const NAME: Field = Field(32, 32);
    pub const SHORT_NAME: Field = Field(64, 8);
    pub const UNIT: Field = Field(72, 12);

    pub const FIRST_ID: usize = 0x2EE1;
    /// The classes of sample.
    pub const BITS: usize = 0;
    pub const SHORT: usize = 3;
    pub const LONG: usize = 5;
    pub const FLOAT: usize = 7;
    pub const DOUBLE: usize = 8;
}

/// The header's names are ASCII, so our `.ldx` has them whole among its details, under these ids.
pub mod names {
    pub const VENUE: &str = "lapgate Venue";
    pub const DRIVER: &str = "lapgate Driver";
    pub const VEHICLE: &str = "lapgate Vehicle";
}

/// Beacons cannot say that a lap was given up or did not count, so our `.ldx` also has a comment that begins with
/// this, and lists what the timer saw as `word=microseconds`.
pub mod notes {
    use lapgate_core::Signal;

    pub const OPENING: &str = "lapgate:";
    /// Stands among them if the header's date is in UTC.
    pub const UTC: &str = "utc";
    /// Comes before the track's length in metres, where that is known.
    pub const LENGTH: &str = "length=";
    pub const WORDS: [(&str, Signal); 5] = [
        ("line", Signal::Start),
        ("split", Signal::Split),
        ("missed", Signal::MissedSplit),
        ("stop", Signal::Restart),
        ("void", Signal::Void),
    ];
}
