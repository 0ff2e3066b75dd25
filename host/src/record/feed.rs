//! What there is to record among the paths and addresses that a user names.

use std::path::Path;

use crate::error::{LapsError, Locate, Location, RequestError, Result};
use crate::source::{Context, Source, format};
use crate::store::{self, Lap, Rulings};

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
            } else {
                sources.push(Source::File(path.into()));
            }
        }
        if sources.iter().rev().skip(1).any(Source::is_endless) {
            return Err(RequestError::EndlessSource.into());
        }
        let laps = (!laps.is_empty()).then_some(Self::Laps(laps));
        Ok(laps.into_iter().chain(sources.into_iter().map(Self::Source)).collect())
    }
}

fn is_log(path: &Path, context: &Context) -> bool {
    let is_track = store::has_extension(path, "toml") || store::has_extension(path, "old");
    if store::is_lap_file(path) || is_track || Rulings::is_file(path) {
        return false;
    }
    let is_log = format::recognises(path, context);
    if !is_log {
        log::info!("passed over {}, which is no log that lapgate knows", path.display());
    }
    is_log
}
