//! Powers of ten, and division by them without the kilobyte of library code that 64 bits cost a microcontroller.

const POWERS_OF_TEN: [u32; 10] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// The chips that lack a division instruction, such as the Cortex-M0, are those that lack atomic ones.
const CAN_DIVIDE: bool = cfg!(target_has_atomic = "32");

/// Each of those as a share of 2^32, rounded down.
const RECIPROCALS: [u32; 10] = {
    let mut reciprocals = POWERS_OF_TEN;
    let mut places = 0;
    while places < reciprocals.len() {
        reciprocals[places] = u32::MAX / POWERS_OF_TEN[places];
        places += 1;
    }
    reciprocals
};

/// Stops at ten to the ninth.
#[inline(always)]
pub fn power_of_ten(places: u8) -> u32 {
    POWERS_OF_TEN[usize::from(places.min(9))]
}

/// Quotient and remainder by a power of ten.
#[inline(always)]
pub fn divide(value: u64, places: u8) -> (u64, u32) {
    let by = power_of_ten(places).max(1);
    match u32::try_from(value) {
        Ok(value) if CAN_DIVIDE => ((value / by).into(), value % by),
        Ok(value) => divide_by_multiplying(value, places),
        Err(_) if usize::BITS > 32 => (value / u64::from(by), (value % u64::from(by)) as u32),
        Err(_) => long_division(value, by),
    }
}

/// A third of the work of a division in software.
#[inline(always)]
fn divide_by_multiplying(value: u32, places: u8) -> (u64, u32) {
    let by = power_of_ten(places);
    let reciprocal = RECIPROCALS[usize::from(places.min(9))];
    // This is the quotient, or one less.
    let estimate = (u64::from(value) * u64::from(reciprocal)) >> 32;
    let remainder = value - estimate as u32 * by;
    if remainder < by { (estimate, remainder) } else { (estimate + 1, remainder - by) }
}

/// Takes as many bits at a time as fit beside the remainder in 32.
#[inline(never)]
fn long_division(mut value: u64, by: u32) -> (u64, u32) {
    let bits = if by < 1 << 24 { 8 } else { 2 };
    let mut remainder = 0;
    for _ in 0..64 / bits {
        remainder = remainder << bits | (value >> 32) as u32 >> (32 - bits);
        value = value.wrapping_mul(1 << bits) | u64::from(remainder / by.max(1));
        remainder %= by.max(1);
    }
    (value, remainder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiplying_is_division() {
        let mut random = fastrand::Rng::with_seed(1);
        for places in 0..10 {
            let by = power_of_ten(places);
            for _ in 0..10_000 {
                let multiple = random.u32(..) / by * by;
                for value in [multiple, multiple.wrapping_sub(1), random.u32(..), u32::MAX] {
                    assert_eq!(divide_by_multiplying(value, places), ((value / by).into(), value % by));
                }
            }
        }
    }

    #[test]
    fn long_division_is_division() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let value = random.u64(..) >> random.u32(..40);
            let by = power_of_ten(random.u8(..10));
            assert_eq!(long_division(value, by), (value / u64::from(by), (value % u64::from(by)) as u32));
        }
    }
}
