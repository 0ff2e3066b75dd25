//! The formatter against `{:.N}`.

use lapgate_core::Duration;
use lapgate_core::csv::{self, Cell, Fixed, MAX_CELL, Precise, Scaled};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn text(cell: impl Cell) -> String {
    String::from_utf8_lossy(csv::format_cells([cell], &mut [0; MAX_CELL]).unwrap()).trim_end().into()
}

fn expected(value: f64, places: usize) -> String {
    let text = format!("{value:.places$}").replace("inf", "Infinity");
    if text.bytes().all(|byte| b"-0.".contains(&byte)) { text.replace('-', "") } else { text }
}

#[test]
fn edges_of_each_path_are_exact() {
    let edges = [0.0, 0.999_995, 0.000_005, 2.5, 0.015_625, 0.046_875, 99_999.999_996, 4_294_967_295.999_999];
    let powers = (-100..100).map(|power| 2f64.powi(power)).chain((-12..25).map(|power| 10f64.powi(power)));
    let extremes = [f64::MAX, f64::MIN_POSITIVE, 5e-324, f32::MAX.into(), f64::INFINITY, f64::NAN];
    for value in edges.into_iter().chain(powers).chain(extremes).flat_map(|value| [value, -value]) {
        for value in [value.next_down(), value, value.next_up()] {
            assert_eq!(text(value), expected(value, 5));
            assert_eq!(text(Precise(value, 9)), expected(value, 9));
        }
        for value in [(value as f32).next_down(), value as f32, (value as f32).next_up()] {
            assert_eq!(text(value), expected(value.into(), 5));
        }
    }
}

#[test]
fn every_fraction_and_short_whole_part_is_exact() {
    for value in 0..200_000 {
        assert_eq!(text(Scaled(value, 5)), format!("{}.{:05}", value / 100_000, value % 100_000));
        assert_eq!(text(value as f32), format!("{value}.00000"));
    }
}

#[test]
fn times_round_ties_to_even_and_have_no_negative_zero() {
    for (micros, cell) in [(15, "0.00002"), (25, "0.00002"), (-4, "0.00000"), (-1_999_996, "-2.00000")] {
        let fixed = Fixed { time: Duration::from_micros(micros), ..Fixed::default() };
        let row = csv::format_row(&fixed, [0_f32; 0], &mut [0; csv::row_capacity(0)]).unwrap().to_vec();
        assert_eq!(String::from_utf8(row).unwrap().split(',').nth(1), Some(cell));
    }
}

#[test]
fn a_buffer_of_any_size_gives_the_whole_row_or_none() {
    let cells = [1.5, -1e30, 123_456.7, f32::NAN];
    let whole = csv::format_row(&Fixed::default(), cells, &mut [0; 300]).unwrap().to_vec();
    for size in 0..300 {
        let row = csv::format_row(&Fixed::default(), cells, &mut vec![0; size]).map(<[u8]>::to_vec);
        assert!(row.is_none() || row.as_ref() == Some(&whole));
        assert!(row.is_some() || size < whole.len() + 18);
    }
}

#[test]
fn lap_times_read_the_same_through_ufmt_and_display() {
    for (micros, expected) in
        [(62_345_499, "1:02.345"), (59_999_500, "1:00.000"), (-120_000, "-0:00.120"), (-3, "0:00.000")]
    {
        let time = Duration::from_micros(micros);
        let mut text = heapless::String::<16>::new();
        ufmt::uwrite!(text, "{}", time).unwrap();
        assert_eq!([text.as_str(), &time.to_string()], [expected; 2]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 50_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_f32_is_exact(bits: u32, usual in -2e5_f32..2e5, small in -1_f32..1.0) {
        for value in [f32::from_bits(bits), usual, small, small / 512.0] {
            prop_assert_eq!(text(value), expected(value.into(), 5));
        }
    }

    #[test]
    fn any_f64_is_exact(bits: u64, mantissa in -1_f64..1.0, exponent in -40..70, places in 5_u8..=9) {
        for value in [f64::from_bits(bits), mantissa * 2f64.powi(exponent)] {
            prop_assert_eq!(text(Precise(value, places)), expected(value, places.into()));
        }
    }

    #[test]
    fn near_ties_are_exact(hundred_thousandths in 0_u32..10_000_000) {
        let tie = (f64::from(hundred_thousandths) + 0.5) / 1e5;
        prop_assert_eq!(text(tie), expected(tie, 5));
        prop_assert_eq!(text(tie as f32), expected((tie as f32).into(), 5));
    }

    #[test]
    fn any_scaled_integer_is_exact(value: i64, shift in 0_u32..63, scale in 0_u8..=9) {
        let value = value >> shift;
        let one = 10_u64.pow(scale.into());
        let whole = value.unsigned_abs() / one;
        let sign = if value < 0 { "-" } else { "" };
        let fraction = (one + value.unsigned_abs() % one).to_string();
        prop_assert_eq!(text(Scaled(value, scale)), format!("{sign}{whole}.{:0<5}", &fraction[1..]));
    }
}
