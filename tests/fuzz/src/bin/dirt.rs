//! DiRT's packets, end to end.
#![no_main]

use lapgate::record::Recording;
use lapgate::source::game;

/// As long as the packets that the game sends.
const PACKET_BYTES: usize = 264;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lapgate_fuzz::record(|options| {
    let mut recording = Recording::new(options);
    let mut dirt = game::named("dirt").unwrap();
    let _ = bytes.chunks(PACKET_BYTES).try_for_each(|packet| dirt.packet(packet, &mut recording));
    recording.finish().unwrap_or_default()
}));
