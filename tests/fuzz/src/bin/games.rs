//! The packets of DiRT, Forza and Gran Turismo 7.
#![no_main]

use lapgate_fuzz::{Sink, games};

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(games::play(input, &mut Sink::default())));
