//! How a logger stands, for a display.

use core::ffi::{c_char, c_int};

use lapgate_core::geo::NAME_CAPACITY;
use lapgate_core::lap::Fault;
use lapgate_core::logger::Status;
use lapgate_core::{Duration, Instant};

use crate::memory::{self, lapgate_logger};
use crate::outcome::answer;
use crate::{pointers, text};

/// The size of a track's name with its terminator.
pub const LAPGATE_TRACK_NAME_BYTES: usize = 49;

const _: () = assert!(LAPGATE_TRACK_NAME_BYTES > NAME_CAPACITY);

/// Why a lap does not count.
#[repr(i32)]
pub enum lapgate_fault {
    /// It counts.
    LAPGATE_FAULT_NONE,
    /// A gate was not passed.
    LAPGATE_FAULT_MISSED_GATE,
    /// A gate was passed twice.
    LAPGATE_FAULT_REPEATED_GATE,
    /// The only gate was crossed backwards twice.
    LAPGATE_FAULT_WRONG_WAY,
    /// The good fixes stopped where the car may have passed a line.
    LAPGATE_FAULT_HOLE,
    /// The position moved further than a car can.
    LAPGATE_FAULT_JUMP,
    /// It was quicker than the track's least.
    LAPGATE_FAULT_TOO_QUICK,
    /// It was more than a tenth shorter than the track.
    LAPGATE_FAULT_SHORT_CUT,
    /// A signal said so.
    LAPGATE_FAULT_SIGNALLED,
    /// It ended in the pit lane.
    LAPGATE_FAULT_INTO_PITS,
    /// It began in the pit lane.
    LAPGATE_FAULT_OUT_OF_PITS,
    /// The pit lane passed beside the start gate, so that two laps are one.
    LAPGATE_FAULT_THROUGH_PITS,
}

impl From<Option<Fault>> for lapgate_fault {
    fn from(fault: Option<Fault>) -> Self {
        match fault {
            None => Self::LAPGATE_FAULT_NONE,
            Some(Fault::MissedGate) => Self::LAPGATE_FAULT_MISSED_GATE,
            Some(Fault::RepeatedGate) => Self::LAPGATE_FAULT_REPEATED_GATE,
            Some(Fault::WrongWay) => Self::LAPGATE_FAULT_WRONG_WAY,
            Some(Fault::Hole) => Self::LAPGATE_FAULT_HOLE,
            Some(Fault::Jump) => Self::LAPGATE_FAULT_JUMP,
            Some(Fault::TooQuick) => Self::LAPGATE_FAULT_TOO_QUICK,
            Some(Fault::ShortCut) => Self::LAPGATE_FAULT_SHORT_CUT,
            Some(Fault::Signalled) => Self::LAPGATE_FAULT_SIGNALLED,
            Some(Fault::IntoPits) => Self::LAPGATE_FAULT_INTO_PITS,
            Some(Fault::OutOfPits) => Self::LAPGATE_FAULT_OUT_OF_PITS,
            Some(Fault::ThroughPits) => Self::LAPGATE_FAULT_THROUGH_PITS,
        }
    }
}

/// What a display shows. What is not known is 0.
#[repr(C)]
pub struct lapgate_status {
    /// The running lap's clock.
    lap_time: i64,
    /// The lap that was finished last on this track.
    last_time: i64,
    /// The best lap on this track, also from before the power was off.
    best_time: i64,
    /// Against the best lap, and positive when behind.
    gap: i64,
    /// The lap time if the rest goes as the best lap did.
    predicted_time: i64,
    /// From 1, or 0 outside a lap.
    lap_number: u32,
    /// From 1, or 0 until a lap is finished.
    last_number: u32,
    last_fault: lapgate_fault,
    satellites: u8,
    has_fix: bool,
    has_track: bool,
    has_best: bool,
    /// Whether `gap` and `predicted_time` are known.
    has_gap: bool,
    track: [c_char; LAPGATE_TRACK_NAME_BYTES],
}

impl From<Status<'_>> for lapgate_status {
    fn from(status: Status<'_>) -> Self {
        Self {
            lap_time: status.lap_time.map_or(0, Duration::micros),
            last_time: status.last.map_or(0, |lap| lap.time.micros()),
            best_time: status.best.map_or(0, Duration::micros),
            gap: status.gap.map_or(0, |gap| gap.to_best.micros()),
            predicted_time: status.gap.map_or(0, |gap| gap.predicted.micros()),
            lap_number: status.lap_number,
            last_number: status.last.map_or(0, |lap| lap.number),
            last_fault: status.last.and_then(|lap| lap.fault).into(),
            satellites: status.satellites.unwrap_or(0),
            has_fix: status.has_fix,
            has_track: status.track.is_some(),
            has_best: status.best.is_some(),
            has_gap: status.gap.is_some(),
            track: text::terminated(status.track.unwrap_or("")),
        }
    }
}

/// Fills `status`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_get_status(
    logger: *mut lapgate_logger,
    now: i64,
    status: *mut lapgate_status,
) -> c_int {
    // SAFETY: the crate's terms, and `status` is checked before it is written.
    answer(|| unsafe {
        pointers::check(status)?;
        status.write(memory::logger(logger)?.status(Instant::from_micros(now)).into());
        Ok(0)
    })
}
