//! JSON laid out as PERRINN's metadata files are.

use serde::Serialize;
use serde_json::ser::PrettyFormatter;

/// JSON indented by four spaces, with a final line feed.
pub fn indented_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::new();
    value.serialize(&mut indenting(&mut json)).expect("metadata is plain data");
    json.push(b'\n');
    json
}

pub fn indenting<W: std::io::Write>(output: W) -> serde_json::Serializer<W, PrettyFormatter<'static>> {
    serde_json::Serializer::with_formatter(output, PrettyFormatter::with_indent(b"    "))
}
