//! A lap's metadata and CSV, a bare CSV, or a draft's journal and rows, through all that reads laps.
#![no_main]

use std::fs;

use lapgate::analysis::compare::Comparison;
use lapgate::analysis::{Sheet, ideal};
use lapgate::{LapFolder, Subject, Track, store};
use lapgate_fuzz::{choose, split};

const CSV: &str = "2026-06-01 12.00.00 UTC 00.30.000.csv";
const KINDS: [[&str; 2]; 3] = [
    ["2026-06-01 12.00.00 UTC 00.30.000.csv.metadata", CSV],
    ["notes", CSV],
    [".lapgate-0.journal", ".lapgate-0.rows"],
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let (names, files) = choose(&KINDS, input);
    let (description, rows) = split(files);
    fs::write(folder.path().join(names[0]), description).unwrap();
    fs::write(folder.path().join(names[1]), rows).unwrap();

    // No draft may keep the next recorder out of its folder.
    let subject = Subject { track: Track::default(), channels: Vec::new(), driver: String::new() };
    LapFolder::open(&folder, subject).unwrap();
    let mut laps = store::find(&folder).unwrap();
    laps.extend(ideal::write(&laps, folder.path()));
    let _ = Comparison::of(&laps);
    let _ = Sheet::new(laps).to_string();
});
