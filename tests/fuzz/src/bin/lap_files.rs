//! A metadata file, a zero byte and a CSV, through all that reads laps.
#![no_main]

use std::fs;

use lapgate::analysis::compare::Comparison;
use lapgate::analysis::{Sheet, ideal};
use lapgate::store;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let names = ["2026-06-01 12.00.00 UTC 00.30.000.csv", "2026-06-01 12.00.00 UTC 00.30.000.csv.metadata"];
    for (name, part) in names.iter().zip(bytes.rsplitn(2, |&byte| byte == 0)) {
        fs::write(folder.path().join(name), part).unwrap();
    }
    let mut laps = store::find(&folder).unwrap();
    laps.extend(ideal::write(&laps, folder.path()));
    let _ = Comparison::of(&laps);
    let _ = Sheet::new(laps).to_string();
});
