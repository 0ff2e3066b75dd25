//! Tables, VBO and GPX, and telling any format by its content.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lapgate_fuzz::parse(bytes));
