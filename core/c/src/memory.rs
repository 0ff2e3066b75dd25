//! Lays a logger out in the caller's memory, and finds it there again.

use core::ffi::c_int;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Release};

use lapgate_core::logger::Logger;

use crate::outcome::lapgate_error::LAPGATE_NOT_READY;
use crate::outcome::{answer, lapgate_error};
use crate::pointers;
use crate::sensors::{LAPGATE_MOST_SENSORS, Sensors, lapgate_sensor};
use crate::stream::Stream;

/// The size of a `lapgate_logger`.
#[cfg(not(target_pointer_width = "64"))]
pub const LAPGATE_LOGGER_BYTES: usize = 9216;
/// The size of a `lapgate_logger`.
#[cfg(target_pointer_width = "64")]
pub const LAPGATE_LOGGER_BYTES: usize = 10240;
/// The alignment of a `lapgate_logger`.
pub const LAPGATE_LOGGER_ALIGN: usize = 8;
/// Its size in `uint64_t`.
pub const LAPGATE_LOGGER_WORDS: usize = LAPGATE_LOGGER_BYTES / 8;

/// A logger's memory. It must not be copied or moved once it is in use.
#[repr(C)]
pub struct lapgate_logger {
    opaque: [u64; LAPGATE_LOGGER_WORDS],
}

pub type CoreLogger = Logger<'static, Stream, LAPGATE_MOST_SENSORS>;

/// What a `lapgate_logger` holds. Two contexts use its fields at once, so no reference is ever made to the whole.
struct Parts {
    /// The inverse of its own address once it is ready, which tells it from zeroed memory and from a copy.
    mark: AtomicUsize,
    stream: Stream,
    sensors: Sensors,
    logger: CoreLogger,
}

const _: () = {
    assert!(size_of::<lapgate_logger>() == LAPGATE_LOGGER_BYTES);
    assert!(align_of::<lapgate_logger>() == LAPGATE_LOGGER_ALIGN);
    assert!(size_of::<Parts>() <= LAPGATE_LOGGER_BYTES, "LAPGATE_LOGGER_BYTES must grow");
    assert!(align_of::<Parts>() <= LAPGATE_LOGGER_ALIGN);
};

/// Makes a logger without a track. No other call may run meanwhile.
///
/// The lap stream waits in `queue`, whose size is 4096, 8192, 16384, 32768 or 65536. The queue and the sensors' texts
/// must last as long as the logger. Without sensors, give NULL and 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_init(
    logger: *mut lapgate_logger,
    queue: *mut u8,
    queue_size: usize,
    sensors: *const lapgate_sensor,
    sensor_count: usize,
) -> c_int {
    answer(|| {
        pointers::check(logger)?;
        // SAFETY: by the crate's terms, the texts and the queue outlast the logger.
        let sensors = unsafe { Sensors::read(sensors, sensor_count)? };
        // SAFETY: likewise.
        let stream = unsafe { Stream::place(queue, queue_size)? };
        let parts = logger.cast::<Parts>();
        // SAFETY: the parts fit, as is asserted above, and no other call is running. The logger borrows its sensors
        // from the same memory, where they stay unchanged until it is made anew.
        unsafe {
            (&raw mut (*parts).stream).write(stream);
            (&raw mut (*parts).sensors).write(sensors);
            // A constant is copied straight from flash, where making it here would take 5 kB of stack.
            (&raw mut (*parts).logger).write(const { Logger::new(Stream::NOWHERE, &[]) });
            *(*parts).logger.medium() = stream;
            (*parts).logger.set_sensors((*parts).sensors.channels());
            (*parts).mark.store(!parts.addr(), Release);
        }
        Ok(0)
    })
}

/// # Safety
/// The crate's terms hold.
unsafe fn parts(logger: *const lapgate_logger) -> Result<*mut Parts, lapgate_error> {
    pointers::check(logger)?;
    let parts = logger.cast::<Parts>().cast_mut();
    // SAFETY: the memory is a `lapgate_logger`, and any bits are a number.
    let mark = unsafe { (*parts).mark.load(Acquire) };
    if mark == !parts.addr() { Ok(parts) } else { Err(LAPGATE_NOT_READY) }
}

/// # Safety
/// The crate's terms hold, and the result is not kept past the call from C.
pub unsafe fn logger<'a>(logger: *const lapgate_logger) -> Result<&'a mut CoreLogger, lapgate_error> {
    // SAFETY: the mark shows that it was made, and the only call that may run beside this one leaves this field alone.
    Ok(unsafe { &mut (*parts(logger)?).logger })
}

/// # Safety
/// The crate's terms hold.
pub unsafe fn stream(logger: *const lapgate_logger) -> Result<Stream, lapgate_error> {
    // SAFETY: the mark shows that it was made, and only `lapgate_init` writes this field.
    Ok(unsafe { (*parts(logger)?).stream })
}

/// # Safety
/// The crate's terms hold.
pub unsafe fn sensor_count(logger: *const lapgate_logger) -> Result<usize, lapgate_error> {
    // SAFETY: the mark shows that it was made, and only `lapgate_init` writes this field.
    Ok(unsafe { (*parts(logger)?).sensors.channels().len() })
}
