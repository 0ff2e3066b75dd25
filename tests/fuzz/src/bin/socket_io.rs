//! What a relay sends to the client, one frame on each line.
#![no_main]

use lapgate::relay::record_frames;

libfuzzer_sys::fuzz_target!(|text: &str| lapgate_fuzz::record(|options| record_frames(text.lines(), options)));
