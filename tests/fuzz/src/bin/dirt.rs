//! DiRT's packets, end to end.
#![no_main]

use std::cell::RefCell;

use lapgate::record::Recording;
use lapgate::source::Dirt;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lapgate_fuzz::record(|options| {
    let (recording, mut dirt) = (RefCell::new(Recording::new(options)), Dirt::default());
    let _ = bytes.chunks(264).try_for_each(|packet| dirt.packet(packet, &|item| recording.borrow_mut().take(item)));
    recording.into_inner().finish().unwrap_or_default()
}));
