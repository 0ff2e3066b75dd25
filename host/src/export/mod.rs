//! Hands laps to the tools that engineers already use.

mod motec;
mod parquet;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

pub use self::motec::motec;
pub use self::parquet::parquet;
use crate::{Channel, Lap, channel};

/// Every channel that any of the laps has. One name with two units is two channels.
struct Columns {
    channels: Vec<Channel>,
    /// For each lap, where each of its own channels is among them.
    places: Vec<Vec<usize>>,
}

impl Columns {
    fn of(laps: &[Lap]) -> Result<Self> {
        ensure!(!laps.is_empty(), "there are no laps to export");
        let (mut known, mut channels, mut places) = (std::collections::HashMap::new(), Vec::new(), Vec::new());
        for lap in laps {
            let place = |channel: &Channel| {
                *known.entry((channel.name().to_owned(), channel.unit().to_owned())).or_insert_with(|| {
                    channels.push(channel.clone());
                    channels.len() - 1
                })
            };
            places.push(lap.rows()?.channels().iter().map(place).collect());
        }
        channel::make_unique(&mut channels)?;
        Ok(Self { channels, places })
    }
}

/// Writes a file that appears, or takes an older one's place, only when it is whole.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let failure = || format!("cannot write {}", path.display());
    // The Parquet writer wraps the disk's error in words of its own.
    let explain = |error: anyhow::Error| match error.root_cause().downcast_ref::<std::io::Error>() {
        Some(cause) if error.is::<::parquet::errors::ParquetError>() => anyhow!("{cause}").context(failure()),
        _ => error.context(failure()),
    };
    ensure!(!crate::lap::is_lap_file(path), "{} is a lap file, and is never overwritten", path.display());
    if path.exists() && !path.is_file() {
        return write(&mut File::create(path).with_context(failure)?).map_err(explain);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder).with_context(failure)?;
    let mut draft = tempfile::Builder::new()
        .prefix(".lapgate-")
        .make_in(folder, |path| File::create_new(path))
        .with_context(failure)?;
    write(draft.as_file_mut()).map_err(explain)?;
    draft.persist(path).map(drop).with_context(failure)
}
