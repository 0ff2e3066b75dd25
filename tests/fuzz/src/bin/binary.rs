//! iRacing's `.ibt`, and MoTeC's `.ld` after its `.ldx`.
#![no_main]

use std::fs;

use lapgate::source::{self, Context};
use lapgate_fuzz::{Sink, choose, parse, split};

#[derive(Clone, Copy)]
enum Kind {
    Alone,
    WithMarkers,
}

fn parse_pair((markers, log): (&[u8], &[u8])) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log.ld");
    fs::write(&path, log).unwrap();
    fs::write(path.with_extension("ldx"), markers).unwrap();
    let _ = source::read_file(&path, &Context::default(), &mut Sink::default());
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| match choose(&[Kind::Alone, Kind::WithMarkers], input) {
    (Kind::Alone, log) => parse(log),
    (Kind::WithMarkers, files) => parse_pair(split(files)),
});
