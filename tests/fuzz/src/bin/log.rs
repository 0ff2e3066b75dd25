//! Tables, VBO, GPX, NMEA and the lap stream, told apart by content as `lapgate record` does.
#![no_main]

use std::cell::RefCell;

use lapgate::record::Recording;
use lapgate::source::{self, Context};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lapgate_fuzz::record(|options| {
    let recording = RefCell::new(Recording::new(options));
    let _ = source::read_from(bytes, &Context::default(), &|item| recording.borrow_mut().take(item));
    recording.into_inner().finish().unwrap_or_default()
}));
