//! NMEA and UBX. The core must hear the same however the bytes are cut up.
#![no_main]

use lapgate::core::receiver::{Heard, Receiver};
use lapgate::core::{Vector, ubx};

const PAYLOAD_BYTES: u8 = 92;

fn hear(bytes: &[u8], piece: usize) -> (Vec<Heard>, u32) {
    let mut receiver = Receiver::new();
    let mut heard = Vec::new();
    for mut piece in bytes.chunks(piece) {
        heard.extend(std::iter::from_fn(|| receiver.hear(&mut piece)));
        assert!(piece.is_empty());
    }
    heard.extend(receiver.finish().map(Heard::Fix));
    (heard, receiver.damaged())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Chance seldom finds a checksum, so the input also comes as sound sentences and frames.
    let mut log = Vec::new();
    for sentence in bytes.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(b"$")) {
        let text = sentence.split(|&byte| byte == b'*').next().unwrap_or_default();
        let sum = text.iter().fold(0, |sum, byte| sum ^ byte);
        log.extend([b"$", text, format!("*{sum:02X}\r\n").as_bytes()].concat());
    }
    for payload in bytes.chunks_exact(PAYLOAD_BYTES.into()) {
        let summed = [&ubx::NAV_PVT, &[PAYLOAD_BYTES, 0], payload].concat();
        log.extend([&ubx::SYNC[..], &summed, &ubx::checksum(&summed)].concat());
    }
    log.extend(bytes);
    lapgate_fuzz::parse(&log);

    let whole = hear(&log, usize::MAX);
    assert_eq!(hear(&log, 1), whole);
    for heard in whole.0 {
        if let Heard::Fix(report) = heard {
            report.sample(Vector::ZERO);
            assert_eq!(report.values(Vector::ZERO).count(), report.channels().len());
        }
    }
});
