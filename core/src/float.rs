//! Short cuts for chips without a floating-point unit, where a comparison takes 40 instructions and a sum or a
//! product 100. Each gives the same result as the plain arithmetic that other chips use.

/// Whether floats are worked out in software, as on most bare metal.
pub const IS_SOFT: bool = cfg!(all(target_os = "none", not(target_abi = "eabihf")));

const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
/// The lowest bit of the exponent, which is also the mantissa's leading one.
const EXPONENT_ONE: u32 = 1 << FRACTION_BITS;

/// Compares the sizes of two numbers, whatever their signs.
#[inline]
pub fn is_smaller(value: f32, other: f32) -> bool {
    if IS_SOFT { value.abs().to_bits() < other.abs().to_bits() } else { value.abs() < other.abs() }
}

/// Whether a number lies strictly between two others. Either zero may count as above the other.
#[inline]
pub fn is_between(low: f32, value: f32, high: f32) -> bool {
    if IS_SOFT { low.total_cmp(&value).is_lt() && value.total_cmp(&high).is_lt() } else { low < value && value < high }
}

/// Half of a number.
#[inline]
pub fn half(value: f32) -> f32 {
    if IS_SOFT { half_by_bits(value) } else { 0.5 * value }
}

#[inline]
fn half_by_bits(value: f32) -> f32 {
    let stays_normal = (2 * EXPONENT_ONE..f32::INFINITY.to_bits()).contains(&value.to_bits());
    if stays_normal { f32::from_bits(value.to_bits() - EXPONENT_ONE) } else { rare_half(value) }
}

/// Not inlined, or the compiler works out the product for every number and then chooses.
#[cold]
#[inline(never)]
fn rare_half(value: f32) -> f32 {
    0.5 * value
}

/// The nearest integer, with a tie away from zero.
#[inline]
pub fn round(value: f32) -> i32 {
    if IS_SOFT { round_by_bits(value) } else { round_by_adding(value) }
}

#[inline]
fn round_by_adding(value: f32) -> i32 {
    (value + 0.5_f32.copysign(value)) as i32
}

#[inline]
fn round_by_bits(value: f32) -> i32 {
    /// From this number on, a float has no fraction.
    const WHOLE: u32 = (EXPONENT_ONE as f32).to_bits();

    let bits = value.to_bits();
    if !(1.0_f32.to_bits()..WHOLE).contains(&bits) {
        return round_by_adding(value);
    }
    let mantissa = (bits % EXPONENT_ONE) + EXPONENT_ONE;
    let halves = mantissa >> ((WHOLE - 1 - bits) >> FRACTION_BITS);
    halves.div_ceil(2) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_give_what_arithmetic_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        let powers_of_two = (0..512).map(|sign_and_exponent| sign_and_exponent * EXPONENT_ONE);
        let edges = powers_of_two.flat_map(|bits| (-4..4).map(move |offset| bits.wrapping_add_signed(offset)));
        let others = (0..1_000_000).map(|_| random.u32(..));
        for value in edges.chain(others).map(f32::from_bits).filter(|value| !value.is_nan()) {
            assert_eq!(half_by_bits(value).to_bits(), (0.5 * value).to_bits(), "{value}");
            assert_eq!(round_by_bits(value), round_by_adding(value), "{value}");
        }
    }
}
