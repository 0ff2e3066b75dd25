//! Reads a listing's metadata files, from the index wherever that is still true.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::Row;

use super::packed::{digest, unpack};
use super::{Failure, Index, Update, proof};
use crate::store::Metadata;
use crate::store::listing::{Kind, Listed, Listing, sorted};

impl Index {
    /// Hands over each metadata file in no order, and gives what the index then lacks.
    pub fn read(
        &self,
        listing: &Listing,
        mut visit: impl FnMut(&Listed, crate::Result<Metadata>),
    ) -> Result<Update, Failure> {
        let settings = self.settings()?;
        let mut update = Update::default();
        let mut files = listing.by_path(Kind::Metadata);
        let mut scan = self.database.prepare("SELECT path, proof, setting, particulars FROM laps")?;
        let mut rows = scan.query([])?;
        while let Some(row) = rows.next()? {
            let path = row.get_ref(0)?.as_blob().map_err(rusqlite::Error::from)?;
            if let Some(file) = files.remove(path) {
                let cached = cached(row, file, &settings);
                visit(file, cached.map_or_else(|| update.load(&self.folder, &file.path, file.stamp), Ok));
            } else if !self.has_file(path) {
                update.removed.push(path.into());
            }
        }
        for new in sorted(files.into_values()) {
            visit(new, update.load(&self.folder, &new.path, new.stamp));
        }
        Ok(update)
    }

    /// A listing lacks the laps that a recorder has added since, and may lack those in subfolders.
    fn has_file(&self, path: &[u8]) -> bool {
        str::from_utf8(path).is_ok_and(|path| self.folder.join(Path::new(path)).exists())
    }

    fn settings(&self) -> Result<HashMap<i64, Metadata>, Failure> {
        let mut settings = HashMap::new();
        let mut scan = self.database.prepare("SELECT json FROM settings")?;
        for json in scan.query_map([], |row| row.get::<_, String>(0))? {
            let json = json?;
            settings.insert(digest(&json), serde_json::from_str(&json)?);
        }
        Ok(settings)
    }
}

fn cached(row: &Row<'_>, file: &Listed, settings: &HashMap<i64, Metadata>) -> Option<Metadata> {
    let setting = row.get(2).ok()?;
    let particulars = row.get_ref(3).ok()?.as_blob().ok()?;
    let is_true = row.get::<_, i64>(1).ok()? == proof(file.stamp?, setting, particulars);
    if is_true { unpack(settings.get(&setting)?, particulars) } else { None }
}
