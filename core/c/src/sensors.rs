//! Sensors: their names, and their values.

use core::ffi::{c_char, c_int};

use lapgate_core::{Channel, Instant, csv, logger, nmea, ubx};

use crate::memory::{self, lapgate_logger};
use crate::outcome::lapgate_error::{LAPGATE_BAD_NAME, LAPGATE_BAD_SIZE};
use crate::outcome::{answer, lapgate_error};
use crate::pointers;

/// The most sensors of one logger.
pub const LAPGATE_MOST_SENSORS: usize = 32;
/// The most bytes of a sensor's name, so that any header fits the smallest queue.
pub const LAPGATE_LONGEST_NAME: usize = 24;
/// The most bytes of a sensor's unit.
pub const LAPGATE_LONGEST_UNIT: usize = 12;

const _: () = assert!(LAPGATE_MOST_SENSORS == logger::MOST_SENSORS);

/// A column of your own. Both texts are UTF-8, without a comma, a double quote or a control character.
#[repr(C)]
pub struct lapgate_sensor {
    /// Not empty, and no other column's in any letter case.
    name: *const c_char,
    /// May be empty.
    unit: *const c_char,
}

pub struct Sensors(heapless::Vec<Channel<'static>, LAPGATE_MOST_SENSORS>);

impl Sensors {
    /// # Safety
    /// The pointers are null or valid, and the texts outlast the result.
    pub unsafe fn read(sensors: *const lapgate_sensor, count: usize) -> Result<Self, lapgate_error> {
        if count > LAPGATE_MOST_SENSORS {
            return Err(LAPGATE_BAD_SIZE);
        }
        let mut read = Self(heapless::Vec::new());
        // SAFETY: the caller vouches for the array and its texts.
        unsafe {
            for sensor in pointers::array(sensors, count)? {
                let name = pointers::text(sensor.name, LAPGATE_LONGEST_NAME)?;
                let unit = pointers::text(sensor.unit, LAPGATE_LONGEST_UNIT)?;
                read.add(Channel::new(name, unit))?;
            }
        }
        Ok(read)
    }

    pub fn channels(&self) -> &[Channel<'static>] {
        &self.0
    }

    fn add(&mut self, channel: Channel<'static>) -> Result<(), lapgate_error> {
        let others: [&[Channel<'_>]; _] = [&csv::FIXED_CHANNELS, &nmea::CHANNELS, &ubx::CHANNELS, &self.0];
        let is_taken = others.into_iter().flatten().any(|other| other.name.eq_ignore_ascii_case(channel.name));
        if is_taken || channel.name.is_empty() || !fits_a_cell(channel.name) || !fits_a_cell(channel.unit) {
            return Err(LAPGATE_BAD_NAME);
        }
        self.0.push(channel).map_err(|_| LAPGATE_BAD_SIZE)
    }
}

fn fits_a_cell(text: &str) -> bool {
    !text.bytes().any(|byte| byte == b',' || byte == b'"' || byte.is_ascii_control())
}

/// # Safety
/// The crate's terms hold.
unsafe fn checked_values<'a>(
    logger: *const lapgate_logger,
    first: usize,
    values: *const f32,
    count: usize,
) -> Result<&'a [f32], lapgate_error> {
    // SAFETY: the crate's terms.
    if first.saturating_add(count) > unsafe { memory::sensor_count(logger)? } {
        return Err(LAPGATE_BAD_SIZE);
    }
    // SAFETY: the crate's terms.
    unsafe { pointers::array(values, count) }
}

/// Takes the values of `count` slow sensors, from index `first` on. They show in the rows that others make.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_hold(
    logger: *mut lapgate_logger,
    first: usize,
    values: *const f32,
    count: usize,
) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe {
        let values = checked_values(logger, first, values, count)?;
        memory::logger(logger)?.hold(first, values);
        Ok(0)
    })
}

/// The same for the quickest sensors, whose values make a row. `now` is when they were measured.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_sense(
    logger: *mut lapgate_logger,
    now: i64,
    first: usize,
    values: *const f32,
    count: usize,
) -> c_int {
    // SAFETY: the crate's terms.
    answer(|| unsafe {
        let values = checked_values(logger, first, values, count)?;
        memory::logger(logger)?.sense(Instant::from_micros(now), first, values);
        Ok(0)
    })
}
