//! Powers of ten, and division by them without the kilobyte of library code that 64 bits cost a microcontroller.

const POWERS_OF_TEN: [u32; 10] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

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
        Ok(value) => ((value / by).into(), value % by),
        Err(_) if usize::BITS > 32 => (value / u64::from(by), (value % u64::from(by)) as u32),
        Err(_) => long_division(value, by),
    }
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
    fn long_division_is_division() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let value = random.u64(..) >> random.u32(..40);
            let by = power_of_ten(random.u8(..10));
            assert_eq!(long_division(value, by), (value / u64::from(by), (value % u64::from(by)) as u32));
        }
    }
}
