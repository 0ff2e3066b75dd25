//! Lap files: finding them, reading them, and what is made from them.

pub mod ideal;
mod infer;
mod layout;
mod metadata;
pub(crate) mod name;
mod retime;
mod rows;
mod sheet;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

pub use self::layout::by_track;
pub use self::metadata::{Metadata, Seam, indented_json};
pub(crate) use self::metadata::{distance_parts, metres};
pub use self::retime::{Gathered, gather};
#[cfg(feature = "export")]
pub(crate) use self::rows::fixed_numbers;
pub(crate) use self::rows::{PlaceColumns, split_row, take_number};
pub use self::rows::{Row, Rows};
pub use self::sheet::Sheet;

/// A lap's CSV and what is known about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Lap {
    /// The CSV, which may be missing where only the metadata was kept.
    pub path: PathBuf,
    /// From the metadata file or, without one, from the CSV's name and rows.
    pub metadata: Metadata,
}

impl Lap {
    /// Opens a lap by its CSV or by its metadata file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match (has_extension(path, "metadata"), name::sidecar(path)) {
            (true, _) => Self::from_metadata(path, Path::exists),
            (false, sidecar) if sidecar.exists() => Self::from_metadata(&sidecar, Path::exists),
            _ => Self::from_rows(path),
        }
    }

    /// Streams the rows.
    pub fn rows(&self) -> Result<Rows> {
        Rows::open(&self.path)
    }

    /// The CSV's name.
    pub fn name(&self) -> &str {
        &self.metadata.csv_file
    }

    fn from_metadata(sidecar: &Path, exists: impl Fn(&Path) -> bool) -> Result<Self> {
        let metadata = Metadata::load(sidecar).with_context(|| sidecar.display().to_string())?;
        // A renamed pair belongs together, and `csvFile` names a file beside the metadata or none at all.
        let named = sidecar.with_file_name(metadata.csv_file.rsplit(['/', '\\', ':']).next().unwrap_or_default());
        let is_spoken_for = |named: &Path| !has_extension(named, "csv") || exists(&name::sidecar(named));
        let twin = sidecar.with_extension("");
        let path = if !exists(&twin) && exists(&named) && !is_spoken_for(&named) { named } else { twin };
        Ok(Self::at(path, metadata))
    }

    fn from_rows(path: &Path) -> Result<Self> {
        let metadata = infer::metadata(path)?;
        log::warn!(
            "{} has no metadata, so its lap time comes from its name and its sectors from its rows",
            path.display()
        );
        Ok(Self::at(path.into(), metadata))
    }

    fn at(path: PathBuf, metadata: Metadata) -> Self {
        let csv_file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { path, metadata: Metadata { csv_file, ..metadata } }
    }
}

/// The laps at a path, oldest first: one file, or all in a folder and the folders below it.
///
/// In a folder, a file that cannot be read is reported and passed over, so that it hides no other lap.
pub fn find(path: impl AsRef<Path>) -> Result<Vec<Lap>> {
    let path = path.as_ref();
    if !path.is_dir() {
        return Ok(vec![Lap::open(path)?]);
    }
    let files = files_below(path)?;
    let present: HashSet<&Path> = files.iter().map(PathBuf::as_path).collect();
    let report = |lap: Result<Lap>| lap.inspect_err(|error| log::warn!("passed over {error:#}")).ok();

    let sidecars = files.iter().filter(|file| has_extension(file, "metadata"));
    let mut laps: Vec<_> =
        sidecars.filter_map(|file| report(Lap::from_metadata(file, |path| present.contains(path)))).collect();
    let claimed: HashSet<_> = laps.iter().map(|lap| lap.path.clone()).collect();
    let bare = files.iter().filter(|file| !claimed.contains(*file) && has_lap_name(file));
    laps.extend(bare.filter_map(|file| report(Lap::from_rows(file))));
    sort(&mut laps);
    Ok(laps)
}

/// Puts laps in the order in which they were driven.
pub(crate) fn sort(laps: &mut [Lap]) {
    let key = |lap: &Lap| (lap.metadata.time_stamp, lap.metadata.ideal);
    laps.sort_by(|a, b| {
        let (first, second) = (&a.metadata, &b.metadata);
        key(a)
            .cmp(&key(b))
            .then_with(|| first.recording.cmp(&second.recording))
            .then(first.total_time.total_cmp(&second.total_time))
    });
}

/// Whether a file is one of a lap's two.
pub(crate) fn is_lap_file(path: &Path) -> bool {
    has_extension(path, "metadata") || has_lap_name(path) || name::sidecar(path).exists()
}

/// The files in a folder and below, by name, without hidden ones.
pub(crate) fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).into_iter().filter_entry(is_visible) {
        let entry = entry?;
        if entry.file_type().is_file() || (entry.path_is_symlink() && entry.path().is_file()) {
            files.push(entry.into_path());
        }
    }
    files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|has| has.eq_ignore_ascii_case(extension))
}

fn has_lap_name(path: &Path) -> bool {
    has_extension(path, "csv") && path.file_name().and_then(|name| name::parse(name.to_str()?)).is_some()
}
