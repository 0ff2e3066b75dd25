//! What the fuzz targets share. An error is a fine answer to any input; a panic, a hang or an unreadable lap is not.

use lapgate::Lap;
use lapgate::analysis::Sheet;
use lapgate::record::Options;

/// Records into a new folder, and reads back every lap that was saved.
pub fn record(run: impl FnOnce(Options) -> Vec<Lap>) {
    let folder = tempfile::tempdir().unwrap();
    let laps = run(Options { output: folder.path().into(), ..Options::default() });
    for lap in laps.iter().filter(|lap| lap.path.exists()) {
        Lap::open(&lap.path).unwrap().rows().unwrap().each(|_| Ok(())).unwrap();
    }
    let _ = Sheet::new(laps).to_string();
}
