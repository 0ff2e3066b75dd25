//! AiM's `.xrk` and `.xrz` and RaceChrono's `.rcz`, packed and summed here, since a fuzzer cannot guess either.
#![no_main]

use std::io::Write;

use flate2::write::{DeflateEncoder, ZlibEncoder};
use flate2::{Compression, Crc};
use lapgate_fuzz::{choose, parse, split};

/// `<h`, the tag, the length, the version and `>`.
const TAG_HEAD: usize = 12;
const TAG_LENGTH: usize = 6;
/// The sum follows `<` and the tag.
const TAIL_SUM: usize = 5;

#[derive(Clone, Copy)]
enum Kind {
    AsItIs,
    Xrk,
    Xrz,
    Rcz,
}

/// Makes the sum of each of AiM's tagged records right.
fn summed(log: &[u8]) -> Vec<u8> {
    let mut summed = log.to_vec();
    for (start, head) in log.windows(TAG_HEAD).enumerate().filter(|(_, head)| head.starts_with(b"<h")) {
        let length = u32::from_le_bytes(*head[TAG_LENGTH..].first_chunk().unwrap()) as usize;
        if let Some((payload, tail)) = summed[start + TAG_HEAD..].split_at_mut_checked(length)
            && let Some(place) = tail.get_mut(TAIL_SUM..TAIL_SUM + size_of::<u16>())
        {
            let sum = payload.iter().fold(0_u16, |sum, &byte| sum.wrapping_add(byte.into()));
            place.copy_from_slice(&sum.to_le_bytes());
        }
    }
    summed
}

fn compressed(log: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(log).unwrap();
    encoder.finish().unwrap()
}

/// From members' names and contents in turn.
fn zipped(mut rest: &[u8]) -> Vec<u8> {
    let mut zip = Vec::new();
    while !rest.is_empty() {
        let (name, after) = split(rest);
        let (contents, after) = split(after);
        rest = after;

        // The signature, the version, and the flag and the method for a deflated member whose sum follows it.
        zip.extend(b"PK\x03\x04\x14\0\x08\0\x08\0");
        zip.extend([0; 16]);
        zip.extend([name.len() as u16, 0].map(u16::to_le_bytes).as_flattened());
        zip.extend(name);
        let mut encoder = DeflateEncoder::new(zip, Compression::none());
        encoder.write_all(contents).unwrap();
        zip = encoder.finish().unwrap();
        let mut crc = Crc::new();
        crc.update(contents);
        zip.extend(crc.sum().to_le_bytes());
    }
    zip
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| match choose(&[Kind::AsItIs, Kind::Xrk, Kind::Xrz, Kind::Rcz], input) {
    (Kind::AsItIs, bytes) => parse(bytes),
    (Kind::Xrk, log) => parse(&summed(log)),
    (Kind::Xrz, log) => parse(&compressed(&summed(log))),
    (Kind::Rcz, members) => parse(&zipped(members)),
});
