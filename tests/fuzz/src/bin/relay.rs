//! What a relay sends to an observer and the parts of laps that an uplink sends to a relay, one on each line.
#![no_main]

use lapgate::relay::{record_frames, record_parts};

#[derive(Clone, Copy)]
enum Kind {
    Frames,
    Parts,
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (kind, bytes) = lapgate_fuzz::choose(&[Kind::Frames, Kind::Parts], input);
    let text = String::from_utf8_lossy(bytes);
    lapgate_fuzz::record(|options| match kind {
        Kind::Frames => record_frames(text.lines(), options),
        Kind::Parts => record_parts(text.lines(), options).unwrap_or_default(),
    });
});
