//! The small files on a card, in which a logger keeps tracks and best laps.

use core::ffi::{c_char, c_int};

use lapgate_core::logger::Errand;

use crate::memory::{self, lapgate_logger};
use crate::outcome::answer;
use crate::{pointers, text};

/// The size of an 8.3 name with its terminator.
pub const LAPGATE_FILE_NAME_BYTES: usize = 13;

/// What a logger wants of its card.
#[repr(i32)]
pub enum lapgate_errand_kind {
    /// Give the file's bytes to `lapgate_errand_feed`. A missing file has none.
    LAPGATE_ERRAND_READ,
    /// Add the bytes of `lapgate_errand_drain` to the file's end, and make it if it is missing.
    LAPGATE_ERRAND_APPEND,
}

/// One file to read or add to.
#[repr(C)]
pub struct lapgate_errand {
    kind: lapgate_errand_kind,
    file: [c_char; LAPGATE_FILE_NAME_BYTES],
}

/// Begins the next errand and gives 1, or gives 0 if none is due. One that was not ended with `lapgate_errand_done`,
/// as after a card's error, comes again. Other calls may come between an errand's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_next_errand(logger: *mut lapgate_logger, errand: *mut lapgate_errand) -> c_int {
    // SAFETY: the crate's terms, and `errand` is checked before it is written.
    answer(|| unsafe {
        pointers::check(errand)?;
        let (kind, name) = match memory::logger(logger)?.errand() {
            Some(Errand::Read(name)) => (lapgate_errand_kind::LAPGATE_ERRAND_READ, name),
            Some(Errand::Append(name)) => (lapgate_errand_kind::LAPGATE_ERRAND_APPEND, name),
            None => return Ok(0),
        };
        errand.write(lapgate_errand { kind, file: text::terminated(&name) });
        Ok(1)
    })
}

/// Takes the next bytes of the file that is being read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_errand_feed(logger: *mut lapgate_logger, bytes: *const u8, count: usize) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe {
        memory::logger(logger)?.feed(pointers::array(bytes, count)?);
        Ok(0)
    })
}

/// Fills `buffer` with the next bytes to append, and gives their number, which is 0 at the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_errand_drain(logger: *mut lapgate_logger, buffer: *mut u8, size: usize) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe { Ok(memory::logger(logger)?.drain(pointers::buffer(buffer, size)?)) })
}

/// Ends the errand.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_errand_done(logger: *mut lapgate_logger) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe {
        memory::logger(logger)?.done();
        Ok(0)
    })
}
