//! Checks what can be checked of a pointer from C.

use core::ffi::c_char;
use core::slice;

use crate::outcome::lapgate_error::{self, LAPGATE_BAD_NAME, LAPGATE_BAD_POINTER, LAPGATE_BAD_SIZE};

pub fn check<T>(pointer: *const T) -> Result<(), lapgate_error> {
    if pointer.is_null() || !pointer.is_aligned() { Err(LAPGATE_BAD_POINTER) } else { Ok(()) }
}

/// Also refuses a negative count that C has turned into a `size_t`.
fn check_array<T>(pointer: *const T, count: usize) -> Result<(), lapgate_error> {
    check(pointer)?;
    if count > isize::MAX as usize / size_of::<T>() { Err(LAPGATE_BAD_SIZE) } else { Ok(()) }
}

/// Where the count is 0, the pointer may be null.
///
/// # Safety
/// Unless it is null, it points to `count` values that do not change during `'a`.
pub unsafe fn array<'a, T>(pointer: *const T, count: usize) -> Result<&'a [T], lapgate_error> {
    if count == 0 {
        return Ok(&[]);
    }
    check_array(pointer, count)?;
    // SAFETY: it is aligned, not null and not too long, and the caller vouches for the rest.
    Ok(unsafe { slice::from_raw_parts(pointer, count) })
}

/// A buffer to fill. An empty one is refused, since a count of 0 says that there is nothing to give.
///
/// # Safety
/// Unless it is null, it points to `size` bytes that nothing else uses during `'a`.
pub unsafe fn buffer<'a>(pointer: *mut u8, size: usize) -> Result<&'a mut [u8], lapgate_error> {
    check_array(pointer, size)?;
    if size == 0 {
        return Err(LAPGATE_BAD_SIZE);
    }
    // SAFETY: it is not null and not too long, and the caller vouches for the rest. It is written, and never read.
    Ok(unsafe { slice::from_raw_parts_mut(pointer, size) })
}

/// UTF-8 of at most `most` bytes.
///
/// # Safety
/// Unless it is null, it points to a C string that does not change during `'a`.
pub unsafe fn text<'a>(pointer: *const c_char, most: usize) -> Result<&'a str, lapgate_error> {
    check(pointer)?;
    // SAFETY: the search ends at the string's terminator.
    let len = (0..=most).find(|&index| unsafe { pointer.add(index).read() } == 0).ok_or(LAPGATE_BAD_NAME)?;
    // SAFETY: those bytes have just been read.
    let bytes = unsafe { array(pointer.cast::<u8>(), len)? };
    str::from_utf8(bytes).map_err(|_| LAPGATE_BAD_NAME)
}
