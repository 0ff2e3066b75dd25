//! Telling that a cell is unchanged without formatting it.

use super::MAX_DECIMALS;

/// All that a cell's text depends on: cells with the same bits have the same text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    value: u64,
    /// The number's type, plus its decimals.
    form: u8,
}

/// The forms. Each leaves room for up to [`MAX_DECIMALS`].
const SCALED: u8 = 0x00;
const F32: u8 = 0x10;
const F64: u8 = 0x20;
/// Stands for a cell without bits, and is the form of no other.
const UNKNOWN: u8 = 0x30;

impl Bits {
    /// What it takes to keep them.
    pub(super) const BYTES: usize = size_of::<u64>() + 1;

    #[inline(always)]
    pub(super) fn of_integer(value: i64) -> Self {
        Self::of_scaled(value, 0)
    }

    #[inline(always)]
    pub(super) fn of_scaled(value: i64, scale: u8) -> Self {
        Self { value: value as u64, form: SCALED + scale.min(MAX_DECIMALS) }
    }

    #[inline(always)]
    pub(super) fn of_f32(value: f32) -> Self {
        Self { value: value.to_bits().into(), form: F32 }
    }

    #[inline(always)]
    pub(super) fn of_f64(value: f64, places: u8) -> Self {
        Self { value: value.to_bits(), form: F64 + places.min(MAX_DECIMALS) }
    }

    /// Leaves slots with the bits of no cell.
    pub(super) fn forget(slots: &mut [u8]) {
        slots.fill(UNKNOWN);
    }

    /// Keeps a cell's bits in a slot, and says whether it held the same before.
    #[inline(always)]
    pub(super) fn replace(slot: &mut [u8; Self::BYTES], bits: Option<Self>) -> bool {
        let [value @ .., form] = slot;
        let Some(bits) = bits else {
            *form = UNKNOWN;
            return false;
        };
        let is_same = u64::from_ne_bytes(*value) == bits.value && *form == bits.form;
        if !is_same {
            *value = bits.value.to_ne_bytes();
            *form = bits.form;
        }
        is_same
    }
}
