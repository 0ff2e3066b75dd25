//! What there is to record among the paths and addresses that a user names.

use std::path::Path;

use crate::error::{Error, Foreign, InputError, LapsError, Locate, Location, RequestError, Result};
use crate::source::{Context, Source, format};
use crate::store::{self, Lap, League, Rulings};

/// One thing to record.
#[derive(Clone, Debug, PartialEq)]
pub enum Feed {
    /// A log, a port or a game.
    Source(Source),
    /// Lap files, which keep their results unless they must meet other gates.
    Laps(Vec<Lap>),
}

impl Feed {
    /// Folders are opened, and all lap files become one feed.
    pub fn parse_all(arguments: &[impl AsRef<Path>], context: &Context) -> Result<Vec<Self>> {
        let mut sources = Vec::new();
        let mut laps = Vec::new();
        for path in arguments.iter().map(AsRef::as_ref) {
            if let Some(live) = Source::parse_live(&path.to_string_lossy())? {
                sources.push(live);
            } else if path.is_dir() {
                let logs: Vec<_> = store::files_below(path)?.into_iter().filter(|file| is_log(file, context)).collect();
                // Laps beside logs were most likely made from them.
                let found = if logs.is_empty() { store::find(path)? } else { Vec::new() };
                if logs.is_empty() && found.is_empty() {
                    return Err(LapsError::EmptyFolder).at(|| Location::File(path.into()));
                }
                sources.extend(logs.into_iter().map(Source::File));
                laps.extend(found);
            } else if store::is_lap_file(path) {
                laps.push(Lap::open(path)?);
            } else if !is_read_with_another(path, arguments) {
                sources.push(Source::File(path.into()));
            }
        }
        put_parts_in_order(&mut sources);
        if sources.iter().rev().skip(1).any(Source::is_endless) {
            return Err(RequestError::EndlessSource.into());
        }
        let laps = (!laps.is_empty()).then_some(Self::Laps(laps));
        Ok(laps.into_iter().chain(sources.into_iter().map(Self::Source)).collect())
    }

    /// The path of a log that can be read again.
    pub(super) fn stored_file(&self) -> Option<&Path> {
        match self {
            Self::Source(file @ Source::File(path)) if !file.is_live() => Some(path),
            _ => None,
        }
    }
}

/// Files whose names differ only in their numbers go by those, so that `part9` comes before `part10`.
fn put_parts_in_order(sources: &mut [Source]) {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let stem = |source: &Source| matches!(source, Source::File(_)).then(|| source.to_string().replace(is_digit, ""));
    let numbers = |source: &Source| -> Vec<u64> {
        source.to_string().split(|letter| !is_digit(letter)).filter_map(|digits| digits.parse().ok()).collect()
    };
    for parts in sources.chunk_by_mut(|a, b| stem(a).is_some() && stem(a) == stem(b)) {
        parts.sort_by_cached_key(numbers);
    }
}

/// Whether a path is the `.ldx` of a log among these, as a shell's `*` names both.
fn is_read_with_another(path: &Path, others: &[impl AsRef<Path>]) -> bool {
    others.iter().any(|log| holds_markers_of(path, log.as_ref()))
}

pub(crate) fn holds_markers_of(path: &Path, log: &Path) -> bool {
    let is_pair = store::has_extension(path, "ldx") && store::has_extension(log, "ld");
    is_pair && log.with_extension("") == path.with_extension("")
}

/// Whether a file is one that a lap folder keeps beside its laps.
pub(crate) fn is_companion(path: &Path) -> bool {
    let is_track = store::has_extension(path, "toml") || store::has_extension(path, "old");
    is_track || Rulings::is_file(path) || League::is_file(path)
}

fn is_log(path: &Path, context: &Context) -> bool {
    let is_markers = store::has_extension(path, "ldx");
    if store::is_lap_file(path) || is_markers || is_companion(path) {
        return false;
    }
    let Err(error) = format::recognise(path, context) else { return true };
    let has_its_log = || ["ld", "LD"].iter().any(|extension| path.with_extension(extension).is_file());
    match error {
        Error::Input(InputError::Foreign(Foreign::MotecMarkers)) if has_its_log() => {}
        Error::Input(InputError::Foreign(kind)) => log::info!("passed over {}: {kind}", path.display()),
        _ => log::info!("passed over {}, which is no log that lapgate knows", path.display()),
    }
    false
}
