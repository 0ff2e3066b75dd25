//! Every format of log, told apart by content as `lapgate record` does.
#![no_main]

use lapgate::record::Recording;
use lapgate::source::{self, Context};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lapgate_fuzz::record(|options| {
    let mut recording = Recording::new(options);
    let _ = source::read_from(bytes, &Context::default(), &mut recording);
    recording.finish().unwrap_or_default()
}));
