//! Reads a listing's metadata files, from the index wherever that is still true.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::Row;

use super::packed::{digest, unpack};
use super::{Failure, Index, Update, proof};
use crate::store::Metadata;
use crate::store::listing::{Key, Kind, Listing, Stamp, sorted};

impl Index {
    /// Hands over each metadata file in no order, and gives what the index then lacks.
    pub fn read(
        &self,
        listing: &Listing,
        mut visit: impl FnMut(&Path, crate::Result<Metadata>),
    ) -> Result<Update, Failure> {
        let settings = self.settings()?;
        let mut update = Update::default();
        let mut unread = HashMap::with_capacity(listing.count(Kind::Metadata));
        unread.extend(listing.of_kind(Kind::Metadata).map(|file| (file.key, file.stamp)));
        let mut scan = self.database.prepare("SELECT path, proof, setting, particulars FROM laps")?;
        let mut rows = scan.query([])?;
        while let Some(row) = rows.next()? {
            let text = row.get_ref(0)?.as_str().map_err(rusqlite::Error::from)?;
            let path = Path::new(text);
            if let Some(stamp) = unread.remove(&Key::of(path)) {
                let cached = stamp.and_then(|stamp| cached(row, stamp, &settings));
                visit(path, cached.map_or_else(|| update.load(&self.folder, path, stamp), Ok));
            // A listing lacks the laps that a recorder has added since, and may lack those in subfolders.
            } else if !self.folder.join(path).exists() {
                update.removed.push(text.into());
            }
        }
        for new in sorted(listing.of_kind(Kind::Metadata).filter(|file| unread.contains_key(&file.key))) {
            visit(&new.path, update.load(&self.folder, &new.path, new.stamp));
        }
        Ok(update)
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

fn cached(row: &Row<'_>, stamp: Stamp, settings: &HashMap<i64, Metadata>) -> Option<Metadata> {
    let setting = row.get(2).ok()?;
    let particulars = row.get_ref(3).ok()?.as_blob().ok()?;
    let is_true = row.get::<_, i64>(1).ok()? == proof(stamp, setting, particulars);
    if is_true { unpack(settings.get(&setting)?, particulars) } else { None }
}
