//! The receiver, the button and signals.

use core::ffi::c_int;

use lapgate_core::ubx::{self, Generation};
use lapgate_core::{Duration, Instant, Signal};

use crate::memory::{self, lapgate_logger};
use crate::outcome::lapgate_error::{LAPGATE_BAD_SIZE, LAPGATE_BAD_VALUE};
use crate::outcome::{answer, lapgate_error};
use crate::pointers;

/// A buffer of this size holds all of `lapgate_ubx_setup`.
#[allow(dead_code, reason = "only C uses it")]
pub const LAPGATE_UBX_SETUP_BYTES: usize = 192;
/// A day. A longer penalty is a mistake.
pub const LAPGATE_LONGEST_PENALTY: i64 = 86_400_000_000;

/// Word from outside the path, such as an infrared beacon's.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum lapgate_signal_kind {
    /// The start line. On a circuit it also ends the running lap.
    LAPGATE_SIGNAL_START,
    /// The next sector line that has no gate.
    LAPGATE_SIGNAL_SPLIT,
    /// That sector line went by unseen.
    LAPGATE_SIGNAL_MISSED_SPLIT,
    /// The finish line.
    LAPGATE_SIGNAL_FINISH,
    /// The running lap is given up.
    LAPGATE_SIGNAL_RESTART,
    /// The lap's clock stops.
    LAPGATE_SIGNAL_PAUSE,
    /// The lap's clock runs again.
    LAPGATE_SIGNAL_RESUME,
    /// The running lap and sector do not count.
    LAPGATE_SIGNAL_INVALIDATE,
    /// The running lap does not count, nor do its sectors so far.
    LAPGATE_SIGNAL_VOID,
}

/// C may pass any number for an enum.
fn signal_of(number: i32) -> Result<Signal, lapgate_error> {
    use lapgate_signal_kind::*;
    let signals = [
        (LAPGATE_SIGNAL_START, Signal::Start),
        (LAPGATE_SIGNAL_SPLIT, Signal::Split),
        (LAPGATE_SIGNAL_MISSED_SPLIT, Signal::MissedSplit),
        (LAPGATE_SIGNAL_FINISH, Signal::Finish),
        (LAPGATE_SIGNAL_RESTART, Signal::Restart),
        (LAPGATE_SIGNAL_PAUSE, Signal::Pause),
        (LAPGATE_SIGNAL_RESUME, Signal::Resume),
        (LAPGATE_SIGNAL_INVALIDATE, Signal::Invalidate),
        (LAPGATE_SIGNAL_VOID, Signal::Void),
    ];
    signals.iter().find(|(kind, _)| *kind as i32 == number).map(|(_, signal)| *signal).ok_or(LAPGATE_BAD_VALUE)
}

/// Takes the receiver's NMEA or UBX, and any commands among them, in pieces of any size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_receive(
    logger: *mut lapgate_logger,
    now: i64,
    bytes: *const u8,
    count: usize,
) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe {
        memory::logger(logger)?.receive(Instant::from_micros(now), pointers::array(bytes, count)?);
        Ok(0)
    })
}

/// Gives 1, or 0 while a replayed log should wait for the stream or an errand. A real receiver never has to wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_wants_input(logger: *mut lapgate_logger) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe {
        let stream = memory::stream(logger)?;
        let logger = memory::logger(logger)?;
        let has_caught_up = stream.is_empty() && !logger.is_busy();
        Ok(usize::from(has_caught_up || !logger.is_replaying()))
    })
}

/// The button: puts the start line just ahead of the car.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_set_line(logger: *mut lapgate_logger) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe {
        memory::logger(logger)?.set_line();
        Ok(0)
    })
}

/// Takes a `lapgate_signal_kind`. Before the first fix there is no clock for it, and it is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_signal(logger: *mut lapgate_logger, now: i64, kind: i32) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe {
        memory::logger(logger)?.signal(Instant::from_micros(now), signal_of(kind)?);
        Ok(0)
    })
}

/// Adds from 0 to `LAPGATE_LONGEST_PENALTY` to the running lap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_penalty(logger: *mut lapgate_logger, now: i64, penalty: i64) -> c_int {
    answer(|| {
        if !(0..=LAPGATE_LONGEST_PENALTY).contains(&penalty) {
            return Err(LAPGATE_BAD_VALUE);
        }
        // SAFETY: the crate's terms.
        let logger = unsafe { memory::logger(logger)? };
        logger.signal(Instant::from_micros(now), Signal::Penalty(Duration::from_micros(penalty)));
        Ok(0)
    })
}

/// Ends the recording with a last record, as before the power goes. The next fix begins another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_stop(logger: *mut lapgate_logger) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe {
        memory::logger(logger)?.stop();
        Ok(0)
    })
}

/// Writes the messages that set a u-blox M8, M9 or M10 to this rate and baud rate, and gives their length.
/// Send them at its present baud rate, and then change yours.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_ubx_setup(hertz: u32, baud: u32, buffer: *mut u8, size: usize) -> c_int {
    answer(|| {
        let messages = ubx::setup(Generation::Unknown, hertz, baud).map_err(|_| LAPGATE_BAD_VALUE)?;
        let len = messages.clone().map(|message| message.len()).sum();
        // SAFETY: the crate's terms.
        let buffer = unsafe { pointers::buffer(buffer, size)? }.get_mut(..len).ok_or(LAPGATE_BAD_SIZE)?;
        for (slot, byte) in buffer.iter_mut().zip(messages.flatten()) {
            *slot = byte;
        }
        Ok(len)
    })
}
