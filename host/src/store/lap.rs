//! A lap on the disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Metadata, Rows, Rulings, has_extension, infer, name};
use crate::error::{Locate, Location, Result};
use crate::model::row::PlaceColumns;
use crate::model::{Corner, LapId, LapResult, Road, Ruling};

/// A lap's CSV and what is known about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Lap {
    /// The CSV, which may be missing where only the metadata was kept.
    pub path: PathBuf,
    /// As the timer left it: from the metadata file or, without one, from the CSV's name and rows.
    pub metadata: Metadata,
    /// The rulings that stand, oldest first.
    pub rulings: Vec<Ruling>,
    /// How the lap stands after them.
    pub result: LapResult,
    /// The lap as its files have it, where this one shows it on another driver's gates.
    pub recorded: Option<Arc<Lap>>,
}

impl Lap {
    /// Opens a lap by its CSV or by its metadata file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let sidecar = if has_extension(path, "metadata") { path.into() } else { name::sidecar(path) };
        let lap = if sidecar == path || sidecar.exists() {
            let metadata = Metadata::load(&sidecar).at(|| Location::File(sidecar.clone()))?;
            Self::at(Self::rows_path(&sidecar, &metadata), metadata)
        } else {
            Self::from_rows(path)?
        };
        Ok(Rulings::above(lap.directory())?.apply(lap))
    }

    /// Streams the rows.
    pub fn rows(&self) -> Result<Rows> {
        Rows::open(&self.path)
    }

    /// The CSV's name.
    pub fn name(&self) -> &str {
        &self.metadata.csv_file
    }

    /// The lap's id.
    pub fn id(&self) -> LapId {
        self.metadata.id
    }

    /// The folder that it lies in.
    pub fn directory(&self) -> &Path {
        super::disk::folder_of(&self.path)
    }

    /// Its metadata as it stands after the rulings.
    pub fn ruled_metadata(&self) -> Metadata {
        let mut metadata = self.metadata.clone();
        if !self.rulings.is_empty() || self.result.verdict.is_retirement() {
            metadata.set_result(&self.result);
        }
        metadata
    }

    /// On the gates that its rows begin and end at.
    pub(crate) fn as_recorded(&self) -> &Self {
        self.recorded.as_deref().unwrap_or(self)
    }

    pub(crate) fn with_rulings(self, rulings: Vec<Ruling>) -> Self {
        Self { result: self.metadata.result().ruled(&rulings), rulings, ..self }
    }

    /// The way that it went, which is empty where its rows have no positions.
    pub(crate) fn road(&self) -> Result<Road> {
        let mut rows = self.rows()?;
        let places = PlaceColumns::among(rows.channels());
        let mut road = Road::default();
        if places.exist() {
            rows.each(|row| {
                if let Some(place) = places.place(&row.values) {
                    road.push(place);
                }
                Ok(())
            })?;
        }
        Ok(road)
    }

    /// The corners of the way that it went.
    pub(crate) fn corners(&self) -> Result<Vec<Corner>> {
        Ok(self.road()?.corners())
    }

    /// Before any rulings.
    pub(crate) fn at(path: PathBuf, mut metadata: Metadata) -> Self {
        path.file_name().unwrap_or_default().to_string_lossy().as_ref().clone_into(&mut metadata.csv_file);
        Self { path, result: metadata.result(), metadata, rulings: Vec::new(), recorded: None }
    }

    /// A renamed pair belongs together, and `csvFile` names a file beside the metadata or none at all.
    pub(super) fn rows_path(sidecar: &Path, metadata: &Metadata) -> PathBuf {
        let twin = sidecar.with_extension("");
        if twin.exists() {
            return twin;
        }
        let named = sidecar.with_file_name(metadata.csv_file.rsplit(['/', '\\', ':']).next().unwrap_or_default());
        let is_free = has_extension(&named, "csv") && named.exists() && !name::sidecar(&named).exists();
        if is_free { named } else { twin }
    }

    pub(super) fn from_rows(path: &Path) -> Result<Self> {
        let metadata = infer::metadata(path)?;
        log::warn!(
            "{} has no metadata, so its lap time comes from its name and its sectors from its rows",
            path.display()
        );
        Ok(Self::at(path.into(), metadata))
    }
}
