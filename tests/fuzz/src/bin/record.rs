//! A log or a game's packets, through finding the track and timing to lap files.
#![no_main]

use lapgate::record::Recording;
use lapgate::source::{self, Context};
use lapgate_fuzz::{choose, games};

#[derive(Clone, Copy)]
enum Kind {
    Log,
    Game,
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| lapgate_fuzz::record(|options| {
    let mut recording = Recording::new(options);
    let _ = match choose(&[Kind::Log, Kind::Game], input) {
        (Kind::Log, log) => source::read_from(log, &Context::default(), &mut recording),
        (Kind::Game, packets) => games::play(packets, &mut recording),
    };
    recording.finish().unwrap_or_default()
}));
