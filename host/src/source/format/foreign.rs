//! Files that are known and cannot be read, so that each is refused by its name.

use std::io::{self, Read, Seek, SeekFrom};

use super::contains;
use crate::error::Foreign;
use crate::source::Input;

/// This much of a file's start, and of a zip's end, is searched for words.
const SEARCHED_BYTES: u64 = 1 << 16;
const ZIP: &[u8] = b"PK\x03\x04";
/// Excel's, LibreOffice's and Numbers'.
const SPREADSHEET_MEMBERS: [&str; 3] = ["xl/workbook", "opendocument.spreadsheet", "Index/Tables/"];

/// Bytes at an offset.
const SIGNATURES: &[(usize, &[u8], Foreign)] = &[
    (8, b".FIT", Foreign::Fit),
    (4, b"ftyphei", Foreign::Picture),
    (4, b"ftypavif", Foreign::Picture),
    (4, b"ftypmif1", Foreign::Picture),
    (4, b"ftyp", Foreign::Video),
    (4, b"moov", Foreign::Video),
    (8, b"AVI LIST", Foreign::Video),
    (0, b"\x1A\x45\xDF\xA3", Foreign::Video),
    (0, b"\xD0\xCF\x11\xE0", Foreign::Spreadsheet),
    (0, b"%PDF-", Foreign::Pdf),
    (0, b"\x89PNG", Foreign::Picture),
    (0, b"\xFF\xD8\xFF", Foreign::Picture),
    (0, b"GIF8", Foreign::Picture),
    (8, b"WEBPVP8", Foreign::Picture),
    (0, b"\x1F\x8B\x08", Foreign::Archive),
    (0, b"7z\xBC\xAF", Foreign::Archive),
    (0, b"Rar!\x1A", Foreign::Archive),
    (0, b"\xFD7zXZ", Foreign::Archive),
    (0, b"\x28\xB5\x2F\xFD", Foreign::Archive),
    (4, b"1AY&SY", Foreign::Archive),
    (257, b"ustar", Foreign::Archive),
    (0, b"PAR1", Foreign::Parquet),
    (0, b"MDF     ", Foreign::Mdf),
];

const XML_ROOTS: &[(&str, Foreign)] =
    &[("<LDXFile", Foreign::MotecMarkers), ("<TrainingCenterDatabase", Foreign::Tcx), ("<kml", Foreign::Kml)];

/// Formats whose makers publish no signature.
const EXTENSIONS: &[(&str, Foreign)] = &[
    ("drk", Foreign::OlderAim),
    ("gpk", Foreign::OlderAim),
    ("rrk", Foreign::OlderAim),
    ("dbn", Foreign::VboxBinary),
    ("pds", Foreign::Pi),
    ("rpy", Foreign::Replay),
    ("acreplay", Foreign::Replay),
];

/// Names a file that no format claims.
pub fn name(input: &mut Input<'_>) -> io::Result<Option<Foreign>> {
    let start = searched(input, SeekFrom::Start(0))?;
    if start.starts_with(ZIP) {
        return name_zip(input, start).map(Some);
    }
    let extension = input.path().and_then(|path| path.extension()).unwrap_or_default();
    let by_root = || XML_ROOTS.iter().find(|(root, _)| contains(&start, root));
    let by_extension = || EXTENSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
    Ok(by_signature(&start).or_else(|| by_root().or_else(by_extension).map(|&(_, kind)| kind)))
}

/// Whether a file's first bytes call for [`name`] at once, since its noise or its members could pass for a log.
pub fn is_suspect(start: &[u8]) -> bool {
    start.starts_with(ZIP) || by_signature(start).is_some()
}

fn by_signature(start: &[u8]) -> Option<Foreign> {
    let has = |offset: usize, bytes: &[u8]| start.get(offset..).is_some_and(|rest| rest.starts_with(bytes));
    SIGNATURES.iter().find(|(offset, bytes, _)| has(*offset, bytes)).map(|&(.., kind)| kind)
}

/// Goes by the members' names, which stand before each and again at the end.
fn name_zip(input: &mut Input<'_>, mut bytes: Vec<u8>) -> io::Result<Foreign> {
    let size = input.seek(SeekFrom::End(0))?;
    bytes.extend(searched(input, SeekFrom::Start(size.saturating_sub(SEARCHED_BYTES)))?);
    let is_spreadsheet = SPREADSHEET_MEMBERS.iter().any(|name| contains(&bytes, name));
    Ok(if is_spreadsheet { Foreign::Spreadsheet } else { Foreign::Archive })
}

fn searched(input: &mut Input<'_>, from: SeekFrom) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.seek(from)?;
    input.take(SEARCHED_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
