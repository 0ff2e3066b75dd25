//! What a call gives back.

use core::ffi::c_int;

/// Why a call did nothing.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum lapgate_error {
    /// A pointer is null or misaligned.
    LAPGATE_BAD_POINTER = -1,
    /// `lapgate_init` has not succeeded on this memory, or the logger has been moved since.
    LAPGATE_NOT_READY = -2,
    /// There are too many sensors or values, or a buffer or the queue has the wrong size.
    LAPGATE_BAD_SIZE = -3,
    /// A sensor's name or unit cannot head a column.
    LAPGATE_BAD_NAME = -4,
    /// There is no such signal, penalty, rate or baud rate.
    LAPGATE_BAD_VALUE = -5,
}

/// Runs a call's body, and gives C its count or its error.
pub fn answer(body: impl FnOnce() -> Result<usize, lapgate_error>) -> c_int {
    match body() {
        // No count passes the largest queue's size.
        Ok(count) => count as c_int,
        Err(error) => error as c_int,
    }
}
