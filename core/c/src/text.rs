//! Texts for C.

use core::ffi::{c_char, c_int};

use lapgate_core::Duration;

use crate::outcome::answer;
use crate::outcome::lapgate_error::LAPGATE_BAD_SIZE;
use crate::pointers;

/// A buffer of this size holds any time.
pub const LAPGATE_TIME_BYTES: usize = 24;

/// `text` must be shorter than the array.
pub fn terminated<const BYTES: usize>(text: &str) -> [c_char; BYTES] {
    let mut array = [0; BYTES];
    for (slot, byte) in array.iter_mut().take(BYTES - 1).zip(text.bytes()) {
        *slot = byte as c_char;
    }
    array
}

/// Writes a time as "1:02.345", with a "+" too if `has_sign`, and gives its length without the terminator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_format_time(time: i64, has_sign: bool, buffer: *mut c_char, size: usize) -> c_int {
    answer(|| {
        let plain = Duration::from_micros(time).text();
        let mut text = heapless::String::<LAPGATE_TIME_BYTES>::new();
        ufmt::uwrite!(text, "{}\0", if has_sign { plain.signed() } else { plain }).map_err(|_| LAPGATE_BAD_SIZE)?;
        // SAFETY: the crate's terms.
        let buffer = unsafe { pointers::buffer(buffer.cast(), size)? };
        buffer.get_mut(..text.len()).ok_or(LAPGATE_BAD_SIZE)?.copy_from_slice(text.as_bytes());
        Ok(text.len() - 1)
    })
}
