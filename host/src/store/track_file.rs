//! The track files in a lap folder.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::contents::Contents;
use super::index::Query;
use super::{Change, Metadata, disk, has_extension, name, scratch};
use crate::error::{Locate, Location, Result};
use crate::model::{Corner, Track};
use crate::text;

/// A track that a folder knows.
#[derive(Clone, PartialEq)]
pub struct Known {
    pub file: PathBuf,
    pub track: Track,
    /// Its own, or else that of its laps.
    pub length: Option<f64>,
}

/// The tracks that can be read, by their files' names.
pub fn saved(folder: &Path) -> Vec<(PathBuf, Track)> {
    files(folder).into_iter().filter_map(|file| Track::load(&file).ok().map(|track| (file, track))).collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let names = Contents::others_in(folder).unwrap_or_default();
    names.iter().map(|name| folder.join(name)).filter(|file| has_extension(file, "toml")).collect()
}

/// Refuses a folder with a track file that has a mistake in it. Other programs' TOML files have no gates.
pub fn check(folder: &Path) -> Result<()> {
    let has_gates = |file: &PathBuf| text::read_small(file).is_ok_and(|text| text.contains("[[gates]]"));
    files(folder).into_iter().filter(has_gates).try_for_each(|file| Track::load(file).map(drop))
}

/// The saved tracks, the one that was changed last first.
pub fn newest_first(folder: &Path) -> Vec<Track> {
    let mut saved = saved(folder);
    saved.sort_by_cached_key(|(file, _)| age(file));
    saved.into_iter().map(|(_, track)| track).collect()
}

fn age(file: &Path) -> Reverse<Option<SystemTime>> {
    Reverse(file.metadata().and_then(|state| state.modified()).ok())
}

/// The saved tracks, and those that timed the folder's laps, each with the file that tells of it. The newest come first.
pub fn known(folder: &Path) -> Vec<Known> {
    let laps = Contents::of(folder).and_then(|mut contents| contents.take_laps(Query::OfEachTrack));
    if let Err(error) = check(folder) {
        log::warn!("a track file is left out: {error}");
    }
    let saved = saved(folder).into_iter().map(|(file, track)| Known { length: track.length, file, track });
    let mut known: Vec<_> = saved.collect();
    // An ideal lap speaks first for its track, and of others the newest.
    let mut names = laps.unwrap_or_default();
    names.sort_by_cached_key(|name| name::parse(name).is_some_and(|parts| parts.word == "ideal"));
    for file in names.iter().rev().map(|name| folder.join(name)) {
        let Ok(lap) = Metadata::load(&name::sidecar(&file)) else { continue };
        let track = lap.track();
        let is_new = |other: &Known| !other.track.has_gates_of(&track) || other.track.length != track.length;
        if lap.valid && lap.has_exact_gates() && known.iter().all(is_new) {
            known.push(Known { length: track.length.or(Some(lap.distance)), file, track });
        }
    }
    known.sort_by_cached_key(|known| age(&known.file));
    known
}

/// Writes an ordinary track file under a name that no other track has.
pub fn save(track: &Track, folder: &Path) -> Result<PathBuf> {
    let write = || -> io::Result<PathBuf> {
        let text = track.to_toml()?;
        let mut draft = scratch::file_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_data()?;
        for file in names(&text::file_name(&track.name), "toml", folder) {
            if disk::rename_new(draft.path(), &file)? {
                draft.disable_cleanup(true);
                disk::sync_directory(folder)?;
                return Ok(file);
            }
            if fs::read_to_string(&file).is_ok_and(|there| there == text) {
                return Ok(file);
            }
        }
        unreachable!("the names do not end")
    };
    write().at(|| Location::LapFolder(folder.into()))
}

/// The same as part of a change.
pub fn save_with(track: &Track, folder: &Path, change: &mut Change) -> Result<PathBuf> {
    let file =
        names(&text::file_name(&track.name), "toml", folder).find(|name| !change.leaves(name)).unwrap_or_default();
    track.to_toml().and_then(|text| change.write(&file, text.as_bytes())).at(|| Location::LapFolder(folder.into()))?;
    Ok(file)
}

/// Saves a track from elsewhere if it has corners that the folder lacks, so that comparisons find them.
pub fn keep_corners(track: &Track, folder: &Path) -> Result<()> {
    if !track.corners.is_empty() && saved(folder).iter().all(|(_, saved)| saved.corners != track.corners) {
        log::info!("comparisons now take their corners from {}", save(track, folder)?.display());
    }
    Ok(())
}

/// Adds corners to a track file that has none, and leaves the rest as its owner wrote it.
pub fn add_corners(file: &Path, corners: &[Corner], change: &mut Change) -> Result<()> {
    let mut add = || {
        let tables = toml::to_string(&BTreeMap::from([("corners", corners)])).map_err(io::Error::other)?;
        let text = format!("{}\n{tables}", text::read_small(file)?);
        Track::parse(&text)?;
        Ok::<_, crate::Error>(change.write(file, text.as_bytes())?)
    };
    add().at(|| Location::Output(file.into()))
}

/// Keeps a track file that no longer times any lap under a name that no recording looks at.
pub fn retire(file: &Path, change: &mut Change) -> PathBuf {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let folder = file.parent().unwrap_or(Path::new(""));
    let retired = names(&stem, "toml.old", folder).find(|name| !change.leaves(name)).unwrap_or_default();
    change.rename(file, &retired);
    retired
}

fn names(stem: &str, extension: &str, folder: &Path) -> impl Iterator<Item = PathBuf> {
    (1_u64..).map(move |number| match number {
        1 => folder.join(format!("{stem}.{extension}")),
        _ => folder.join(format!("{stem} ({number}).{extension}")),
    })
}
