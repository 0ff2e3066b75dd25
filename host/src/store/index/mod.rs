//! A cache of a large folder's metadata files, in SQLite. It may be deleted at any time.
//!
//! A reader takes a file's metadata from here only while the file's stamp is as it was. A recorder asks here which
//! files to read, and only while the folder is as its seal says.

mod follower;
mod memo;
mod packed;
mod query;
mod reading;
mod vigil;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};
use xxhash_rust::xxh32::xxh32;

pub use self::follower::{Follower, Others};
pub use self::memo::remembered;
use self::packed::Packed;
use self::query::Keys;
pub use self::query::Query;
use super::listing::Stamp;
use super::{Metadata, disk};

/// A folder with fewer laps is read quickly enough without an index.
pub const LEAST_LAPS: usize = 500;
/// In a folder of its own, SQLite's journal comes and goes without changing the lap folder's stamp.
const FOLDER: &str = ".lapgate-index";
const FILE: &str = "laps.sqlite";
/// How long to wait for another program that is using the index.
const PATIENCE: Duration = Duration::from_secs(2);

/// Every release makes the index anew, since it may read the files in another way.
const SCHEMA: &str = concat!(
    "-- lapgate ",
    env!("CARGO_PKG_VERSION"),
    "
    DROP TABLE IF EXISTS settings;
    DROP TABLE IF EXISTS laps;
    DROP TABLE IF EXISTS seal;
    DROP TABLE IF EXISTS memos;
    CREATE TABLE settings (digest INTEGER PRIMARY KEY, json TEXT);
    CREATE TABLE laps (
        path TEXT PRIMARY KEY, proof INTEGER, setting INTEGER, particulars BLOB,
        class INTEGER, id TEXT, session TEXT, time INTEGER, ended INTEGER, valid INTEGER
    ) WITHOUT ROWID;
    CREATE INDEX by_id ON laps (id) WHERE id NOTNULL;
    CREATE INDEX by_time ON laps (class, time) WHERE class NOTNULL;
    CREATE INDEX by_end ON laps (class, ended, time) WHERE class NOTNULL;
    CREATE INDEX ideals_by_session ON laps (session) WHERE session NOTNULL;
    CREATE INDEX valid_by_setting ON laps (setting) WHERE valid;
    CREATE TABLE seal (stamp INTEGER, others TEXT);
    CREATE TABLE memos (key INTEGER PRIMARY KEY, micros INTEGER, proof INTEGER);
    "
);

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

pub struct Index {
    folder: PathBuf,
    database: Connection,
}

/// What is to be written to an index.
#[derive(Default)]
pub struct Update {
    /// The JSON of each setting, by its digest.
    settings: HashMap<i64, String>,
    laps: Vec<Entry>,
    /// The paths of metadata files that are gone or cannot be read.
    removed: Vec<String>,
}

struct Entry {
    path: String,
    proof: Option<i64>,
    packed: Packed,
    /// Only for a lap that lies in no subfolder.
    keys: Option<Keys>,
}

/// Says that the index has every lap at the top of its folder, for as long as the folder has this stamp.
pub struct Seal {
    pub stamp: u64,
    pub others: Others,
}

impl Failure {
    /// No failure of the index fails the work. A damaged one goes, and is made again the next time.
    pub fn pass_over(self, folder: &Path) {
        log::debug!("the index of {} is not used: {self}", folder.display());
        let is_damage = match &self {
            Self::Sqlite(error) => error.sqlite_error_code().is_none_or(|code| {
                matches!(code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            }),
            Self::Json(_) => true,
            Self::Io(_) => false,
        };
        if is_damage {
            let _ = fs::remove_dir_all(folder.join(FOLDER));
        }
    }
}

impl Index {
    pub fn exists(folder: &Path) -> bool {
        folder.join(FOLDER).join(FILE).is_file()
    }

    /// Makes an empty one if there is none.
    pub fn open(folder: &Path) -> Result<Self, Failure> {
        // SQLite would take a relative path that begins with `file:` for a URI.
        let home = std::path::absolute(folder)?.join(FOLDER);
        if !home.is_dir() {
            fs::create_dir_all(&home)?;
            disk::hide_if_ours(&home);
        }
        let mut database = Connection::open(home.join(FILE))?;
        database.busy_timeout(PATIENCE)?;
        let version = xxh32(SCHEMA.as_bytes(), 0).cast_signed();
        let is_current = |database: &Connection| {
            database.pragma_query_value(None, "user_version", |row| Ok(row.get::<_, i32>(0)? == version))
        };
        if !is_current(&database)? {
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Another program may have been quicker.
            if !is_current(&transaction)? {
                transaction.execute_batch(SCHEMA)?;
                transaction.pragma_update(None, "user_version", version)?;
            }
            transaction.commit()?;
        }
        Ok(Self { folder: folder.into(), database })
    }

    /// The seal, unless a file has come or gone since it was set.
    fn unbroken_seal(&self) -> Result<Option<Seal>, Failure> {
        self.seal_of(Stamp::of(&self.folder.metadata()?, SystemTime::now()).digest)
    }

    fn seal_of(&self, stamp: u64) -> Result<Option<Seal>, Failure> {
        let sql = "SELECT others FROM seal WHERE stamp = ?";
        let others: Option<String> =
            self.database.query_row(sql, [stamp.cast_signed()], |row| row.get(0)).optional()?;
        let Some(others) = others else { return Ok(None) };
        Ok(Some(Seal { stamp, others: serde_json::from_str(&others)? }))
    }

    /// All of it or nothing.
    pub fn write(&mut self, update: &Update, seal: Option<&Seal>) -> Result<(), Failure> {
        if update.laps.is_empty() && update.removed.is_empty() && seal.is_none() {
            return Ok(());
        }
        let transaction = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for setting in &update.settings {
            transaction.execute("REPLACE INTO settings VALUES (?, ?)", setting)?;
        }
        let mut insert = transaction.prepare("REPLACE INTO laps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for Entry { path, proof, packed, keys } in &update.laps {
            let keys = keys.as_ref();
            insert.execute(params![
                path,
                proof,
                packed.setting,
                packed.particulars,
                keys.map(|keys| keys.class as u8),
                keys.map(|keys| &keys.id),
                keys.map(|keys| &keys.ideal_session),
                keys.map(|keys| keys.time),
                keys.map(|keys| keys.ended),
                keys.map(|keys| keys.is_valid),
            ])?;
        }
        drop(insert);
        // A recorder may have put a lap under such a name since, and sealed the index with it.
        for path in update.removed.iter().filter(|path| Metadata::load(&self.folder.join(path)).is_err()) {
            transaction.execute("DELETE FROM laps WHERE path = ?", [path])?;
        }
        if let Some(Seal { stamp, others }) = seal {
            transaction.execute("DELETE FROM seal", [])?;
            transaction
                .execute("INSERT INTO seal VALUES (?, ?)", (stamp.cast_signed(), serde_json::to_string(others)?))?;
        }
        Ok(transaction.commit()?)
    }
}

impl Update {
    /// Reads a metadata file for the index. Its stamp must have been taken before, so that no later write is missed.
    pub fn load(&mut self, folder: &Path, path: &Path, stamp: Option<Stamp>) -> crate::Result<Metadata> {
        let metadata = Metadata::load(&folder.join(path));
        // A name that is no text stays out of the index.
        let Some(text) = path.to_str() else { return metadata };
        let mut metadata = metadata.inspect_err(|_| self.removed.push(text.into()))?;
        let (packed, setting) = Packed::of(&mut metadata);
        self.settings.insert(packed.setting, setting);
        self.laps.push(Entry {
            path: text.into(),
            proof: stamp
                .filter(|stamp| stamp.is_settled)
                .map(|stamp| proof(stamp, packed.setting, &packed.particulars)),
            packed,
            keys: (path.parent() == Some(Path::new(""))).then(|| Keys::of(&metadata)),
        });
        Ok(metadata)
    }
}

/// Ties an entry to its file's stamp, and shows that the entry itself is not damaged.
fn proof(stamp: Stamp, setting: i64, particulars: &[u8]) -> i64 {
    xxhash_rust::xxh64::xxh64(particulars, stamp.digest ^ setting.cast_unsigned()).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_reader_removes_no_lap_that_has_come_back() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let name = "lap.csv.metadata";
        let mut index = Index::open(folder).unwrap();
        let mut reader = Update::default();
        assert!(reader.load(folder, Path::new(name), None).is_err());

        fs::write(folder.join(name), r#"{"lapTime": 3}"#).unwrap();
        let mut recorder = Update::default();
        recorder.load(folder, Path::new(name), None).unwrap();
        index.write(&recorder, None).unwrap();
        index.write(&reader, None).unwrap();
        assert_eq!(index.answer(Query::All).unwrap(), [name]);

        fs::remove_file(folder.join(name)).unwrap();
        index.write(&reader, None).unwrap();
        assert!(index.answer(Query::All).unwrap().is_empty());
    }
}
