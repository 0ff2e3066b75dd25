//! The small files that people edit, and the requests of the app's editor and of an organiser.
#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use lapgate::analysis::editor::{Editor, Target};
use lapgate::analysis::{Order, ResultSheet, Season, Sheet, Standings};
use lapgate::relay::{Keyring, Which};
use lapgate::store::{self, League};
use lapgate::{Result, Track};

/// Only ever read.
const LAPS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../host/tests/released/0.1.0/laps");
static STANDINGS: LazyLock<Standings> = LazyLock::new(|| Standings::of(store::find(LAPS).unwrap()));

/// Takes the bytes and an empty folder.
type Reader = fn(&[u8], &Path) -> Result<()>;
const READERS: [Reader; 7] = [track, rulings, events, order, keys, released_keys, edit];

fn track(bytes: &[u8], folder: &Path) -> Result<()> {
    fs::write(folder.join("track.toml"), bytes)?;
    let track = Track::load(folder.join("track.toml"))?;
    Track::parse(&track.to_toml()?).unwrap();
    track.for_timer()?;
    track.logger_line().map(drop)
}

fn rulings(bytes: &[u8], folder: &Path) -> Result<()> {
    fs::write(folder.join("rulings.jsonl"), bytes)?;
    for lap in STANDINGS.laps() {
        fs::write(folder.join(format!("{}.metadata", lap.name())), lap.metadata.to_json())?;
    }
    let _ = Sheet::new(store::find(folder)?).to_string();
    Ok(())
}

fn events(bytes: &[u8], folder: &Path) -> Result<()> {
    fs::write(folder.join("events.json"), bytes)?;
    show(&League::load(folder)?);
    Ok(())
}

fn order(bytes: &[u8], folder: &Path) -> Result<()> {
    for line in bytes.split(|&byte| byte == b'\n') {
        let league = serde_json::from_slice::<Order>(line)?.carry_out(folder, &STANDINGS)?;
        assert_eq!(League::load(folder).unwrap(), league);
        show(&league);
    }
    Ok(())
}

fn show(league: &League) {
    let season = Season { standings: &STANDINGS, league };
    let _ = ResultSheet::events(season).to_string();
    let _ = ResultSheet::results(season, league.current()).to_string();
}

fn keys(bytes: &[u8], folder: &Path) -> Result<()> {
    fs::write(folder.join("keys.json"), bytes)?;
    invite(folder)
}

fn released_keys(bytes: &[u8], folder: &Path) -> Result<()> {
    fs::write(folder.join(".lapgate-keys.json"), bytes)?;
    invite(folder)
}

fn invite(folder: &Path) -> Result<()> {
    let set = Keyring::at(folder.into()).find(Which::Likeliest(folder))?;
    let (keys, _) = set.update(|keys| keys.invite("Blue"))?;
    assert!(keys.driver_links().count() > 0);
    Ok(())
}

fn edit(bytes: &[u8], _folder: &Path) -> Result<()> {
    let edit = serde_json::from_slice(bytes)?;
    let season = Season { standings: &STANDINGS, league: &League::default() };
    let editor = Editor::open(season, Path::new(LAPS), Target::Track(STANDINGS.tracks()[0].id)).unwrap();
    editor.try_out(&edit).map(drop)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (read, bytes) = lapgate_fuzz::choose(&READERS, input);
    let _ = read(bytes, tempfile::tempdir().unwrap().path());
});
