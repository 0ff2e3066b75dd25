//! The lap stream in both versions, sealed here, since a fuzzer cannot guess a checksum.
#![no_main]

use lapgate::core::stream::checksum;
use lapgate::record::Recording;
use lapgate::source::{self, Context};

/// Seals each header or record that has an `@`, which stands for the length and the checksum of the lines before it.
fn sealed(input: &[u8]) -> Vec<u8> {
    let mut stream = Vec::new();
    let mut block_start = 0;
    let mut key = 0;
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        let Some(text) = line.strip_prefix(b"#").filter(|text| text.contains(&b'@')) else {
            stream.extend(line);
            continue;
        };
        let bytes = stream.len() - block_start;
        let crc = checksum(0, &stream[block_start..]);
        let is_array = text.starts_with(b"[");
        let block = if is_array { format!("{bytes},{crc}") } else { format!("\"bytes\":{bytes},\"crc\":{crc}") };
        let text = String::from_utf8_lossy(text).trim_end().replace('@', &block);
        let is_header = text.starts_with("{\"lapgate\"");
        let seal = checksum(if is_header { 0 } else { key }, text.as_bytes());
        if is_header {
            key = seal;
        }
        stream.extend(format!("#{text}*{seal:08X}\n").bytes());
        block_start = stream.len();
    }
    stream
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| lapgate_fuzz::record(|options| {
    let mut recording = Recording::new(options);
    let _ = source::read_from(sealed(input).as_slice(), &Context::default(), &mut recording);
    recording.finish().unwrap_or_default()
}));
