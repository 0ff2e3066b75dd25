//! The messages that set a receiver up for a lap timer.

use core::fmt;

use super::{CHECKSUM_BYTES, HEADER_BYTES, NAV_PVT, SYNC, checksum, frames};

/// That of CFG-NAV5.
const LONGEST_PAYLOAD: usize = 36;
/// The fastest that an M8, M9 or M10 navigates.
const MOST_HERTZ: u32 = 25;
const BAUD_RATES: [u32; 9] = [4800, 9600, 19_200, 38_400, 57_600, 115_200, 230_400, 460_800, 921_600];
/// With its start and stop bits.
const BITS_PER_BYTE: u32 = 10;

const CFG_PRT: [u8; 2] = [0x06, 0x00];
const CFG_MSG: [u8; 2] = [0x06, 0x01];
const CFG_RATE: [u8; 2] = [0x06, 0x08];
const CFG_NAV5: [u8; 2] = [0x06, 0x24];
const CFG_VALSET: [u8; 2] = [0x06, 0x8A];

const AUTOMOTIVE: u8 = 4;
/// An output for each solution, or a solution for each measurement.
const EACH: u8 = 1;

/// The keys of CFG-VALSET. The first digit gives the value's size.
mod key {
    pub const UART1OUTPROT_UBX: u32 = 0x1074_0001;
    pub const UART1OUTPROT_NMEA: u32 = 0x1074_0002;
    pub const NAVSPG_DYNMODEL: u32 = 0x2011_0021;
    pub const MSGOUT_UBX_NAV_PVT_UART1: u32 = 0x2091_0007;
    pub const RATE_MEAS: u32 = 0x3021_0001;
    pub const RATE_NAV: u32 = 0x3021_0002;
    pub const UART1_BAUDRATE: u32 = 0x4052_0001;
}

/// One frame, which derefs to its bytes.
pub type Message = heapless::Vec<u8, { HEADER_BYTES + LONGEST_PAYLOAD + CHECKSUM_BYTES }>;

/// Which receiver is listening.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Generation {
    /// It takes CFG-MSG, CFG-NAV5, CFG-RATE and CFG-PRT.
    M8,
    /// It takes CFG-VALSET.
    M9,
    /// The same as an M9.
    M10,
    /// Both kinds are sent, and the receiver refuses those that it does not know.
    Unknown,
}

/// Why there is no such set-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum SetupError {
    /// The rate is not from 1 to 25 Hz.
    Rate,
    /// The baud rate is none that a receiver has.
    Baud,
    /// The baud rate cannot carry so many fixes.
    TooSlow,
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rate => "a receiver gives 1 to 25 fixes a second",
            Self::Baud => "the baud rate must be a usual one from 4,800 to 921,600",
            Self::TooSlow => "the baud rate must be at least 1,000 times the rate of fixes",
        })
    }
}

impl core::error::Error for SetupError {}

#[derive(Clone, Copy)]
enum Step {
    OldOutput,
    OldModel,
    OldRate,
    OldPort,
    Output,
    /// Apart from the rest, since a receiver refuses a whole message for one value.
    Rate,
    Port,
}

/// The messages that give NAV-PVT and no NMEA on the receiver's first UART, with the automotive model, until its power
/// is cut. Send them at its present baud rate, wait until they are out, and then change yours.
///
/// ```
/// use lapgate_core::ubx::{self, Generation};
///
/// let mut uart = Vec::new();
/// for message in ubx::setup(Generation::Unknown, 10, 115_200).unwrap() {
///     uart.extend_from_slice(&message);
/// }
/// assert!(uart.starts_with(&ubx::SYNC));
/// ```
pub fn setup(
    generation: Generation,
    hertz: u32,
    baud: u32,
) -> Result<impl Iterator<Item = Message> + Clone, SetupError> {
    use Step::{OldModel, OldOutput, OldPort, OldRate, Output, Port, Rate};

    if !(1..=MOST_HERTZ).contains(&hertz) {
        return Err(SetupError::Rate);
    }
    if !BAUD_RATES.contains(&baud) {
        return Err(SetupError::Baud);
    }
    if baud < hertz * frames::SOLUTION_BYTES as u32 * BITS_PER_BYTE {
        return Err(SetupError::TooSlow);
    }
    let millis = 1000_u32.div_ceil(hertz) as u16;
    // The port goes last, since the receiver hears nothing at the old baud rate after it.
    let steps: &[Step] = match generation {
        Generation::M8 => &[OldOutput, OldModel, OldRate, OldPort],
        Generation::M9 | Generation::M10 => &[Output, Rate, Port],
        Generation::Unknown => &[OldOutput, OldModel, OldRate, Output, Rate, OldPort, Port],
    };
    Ok(steps.iter().map(move |step| step.message(millis, baud)))
}

impl Step {
    fn message(self, millis: u16, baud: u32) -> Message {
        const ONLY_THE_MODEL: [u8; 2] = [1, 0];
        const ON_GPS_TIME: [u8; 2] = [1, 0];
        const UART1: [u8; 4] = [1, 0, 0, 0];
        const EIGHT_BITS_NO_PARITY_ONE_STOP: [u8; 4] = [0xC0, 0x08, 0, 0];
        const UBX_AND_NMEA_IN: [u8; 2] = [3, 0];
        const UBX_OUT: [u8; 2] = [1, 0];
        const VERSION_0_INTO_RAM: &[u8] = &[0, 1, 0, 0];

        let millis = &millis.to_le_bytes();
        let baud = &baud.to_le_bytes();
        let key = u32::to_le_bytes;
        match self {
            Self::OldOutput => frame(CFG_MSG, &[&NAV_PVT, &[EACH]]),
            Self::OldModel => frame(CFG_NAV5, &[&ONLY_THE_MODEL, &[AUTOMOTIVE], &[0; LONGEST_PAYLOAD - 3]]),
            Self::OldRate => frame(CFG_RATE, &[millis, &[EACH, 0], &ON_GPS_TIME]),
            Self::OldPort => {
                frame(CFG_PRT, &[&UART1, &EIGHT_BITS_NO_PARITY_ONE_STOP, baud, &UBX_AND_NMEA_IN, &UBX_OUT, &[0; 4]])
            }
            Self::Output => frame(
                CFG_VALSET,
                &[
                    VERSION_0_INTO_RAM,
                    &key(key::UART1OUTPROT_UBX),
                    &[true.into()],
                    &key(key::UART1OUTPROT_NMEA),
                    &[false.into()],
                    &key(key::MSGOUT_UBX_NAV_PVT_UART1),
                    &[EACH],
                    &key(key::NAVSPG_DYNMODEL),
                    &[AUTOMOTIVE],
                ],
            ),
            Self::Rate => {
                frame(CFG_VALSET, &[VERSION_0_INTO_RAM, &key(key::RATE_MEAS), millis, &key(key::RATE_NAV), &[EACH, 0]])
            }
            Self::Port => frame(CFG_VALSET, &[VERSION_0_INTO_RAM, &key(key::UART1_BAUDRATE), baud]),
        }
    }
}

#[inline(never)]
fn frame(message: [u8; 2], payload: &[&[u8]]) -> Message {
    let len = payload.iter().map(|part| part.len()).sum::<usize>() as u16;
    let mut frame = Message::new();
    // A message has room for the longest payload.
    for part in [&SYNC[..], &message, &len.to_le_bytes()].iter().chain(payload) {
        _ = frame.extend_from_slice(part);
    }
    let sums = checksum(frame.get(SYNC.len()..).unwrap_or_default());
    _ = frame.extend_from_slice(&sums);
    frame
}
