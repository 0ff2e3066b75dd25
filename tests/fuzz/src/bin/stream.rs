//! The lap stream in both versions, sealed here, since a fuzzer cannot guess a checksum.
#![no_main]

use lapgate::core::geo::Course;
use lapgate::core::stream::{self, Header};
use lapgate::core::{Instant, csv};
use lapgate::record::Recording;
use lapgate::source::{self, Context};

/// The first byte chooses the version. Then come blocks of rows and records' texts in turn, parted by `#`.
/// In a record, `@` stands for its block's length and checksum.
fn sealed(input: &[u8]) -> Option<Vec<u8>> {
    let (first, rest) = input.split_first()?;
    let version = 1 + u32::from(*first) % stream::VERSION;
    let mut names = String::from(stream::BANNER);
    csv::header(&[lapgate::core::Channel::new("SPEED", "km/h")], |piece| std::fmt::Write::write_str(&mut names, piece))
        .ok()?;
    let header = Header {
        lapgate: version,
        recording: Instant::default(),
        bytes: names.len() as u32,
        crc: stream::checksum(0, names.as_bytes()),
        track: Course::<1>::NONE,
    };
    let mut scratch = [0; stream::scratch_capacity(1)];
    let (line, key) = stream::seal(&header, 0, &mut scratch)?;
    let mut out = [names.as_bytes(), line].concat();

    let mut parts = rest.split(|&byte| byte == b'#');
    while let (Some(rows), Some(record)) = (parts.next(), parts.next()) {
        let bytes = rows.len();
        let crc = stream::checksum(0, rows);
        let block = if version == 1 { format!("\"bytes\":{bytes},\"crc\":{crc}") } else { format!("{bytes},{crc}") };
        let record = String::from_utf8_lossy(record).replace('@', &block);
        out.extend(rows);
        out.extend(format!("#{record}*{:08X}\n", stream::checksum(key, record.as_bytes())).bytes());
    }
    Some(out)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lapgate_fuzz::record(|options| {
    let mut recording = Recording::new(options);
    let _ = source::read_from(&sealed(bytes).unwrap_or_default()[..], &Context::default(), &mut recording);
    recording.finish().unwrap_or_default()
}));
