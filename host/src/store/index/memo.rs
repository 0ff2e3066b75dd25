//! Times that take long to work out from some laps' rows.

use std::time::SystemTime;

use lapgate_core::Duration;
use rusqlite::OptionalExtension;
use xxhash_rust::xxh64::{Xxh64, xxh64};

use super::{Failure, Index};
use crate::store::Lap;
use crate::store::listing::Stamp;

/// What `work` gives, which must depend on these laps alone. An index in or above their folder keeps it.
pub fn remembered(laps: &[&Lap], work: impl FnOnce() -> Option<Duration>) -> Option<Duration> {
    let path = laps.first().and_then(|lap| std::path::absolute(&lap.path).ok());
    let indexed = path.as_ref().and_then(|path| path.ancestors().find(|folder| Index::exists(folder)));
    let Some((folder, key)) = indexed.and_then(|folder| Some((folder, key(laps)?))) else { return work() };
    let recalled = Index::open(folder).and_then(|index| Ok((index.recall(key)?, index)));
    match recalled {
        Ok((Some(time), _)) => Some(time),
        Ok((None, index)) => {
            work().inspect(|&time| index.keep(key, time).unwrap_or_else(|failure| failure.pass_over(folder)))
        }
        Err(failure) => {
            failure.pass_over(folder);
            work()
        }
    }
}

/// Stands for all that is known of the laps, and for their rows. `None` while those may yet change unseen.
fn key(laps: &[&Lap]) -> Option<u64> {
    let mut key = Xxh64::default();
    for lap in laps {
        let stamp = Stamp::of(&lap.path.metadata().ok()?, SystemTime::now());
        if !stamp.is_settled {
            return None;
        }
        key.update(format!("{} {:?} {:?}", stamp.digest, lap.metadata, lap.result).as_bytes());
    }
    Some(key.digest())
}

fn proof(key: u64, micros: i64) -> i64 {
    xxh64(&micros.to_le_bytes(), key).cast_signed()
}

impl Index {
    fn recall(&self, key: u64) -> Result<Option<Duration>, Failure> {
        let sql = "SELECT micros, proof FROM memos WHERE key = ?";
        let memo = self.database.query_row(sql, [key.cast_signed()], |row| <(i64, i64)>::try_from(row)).optional()?;
        Ok(memo
            .filter(|&(micros, stored)| stored == proof(key, micros))
            .map(|(micros, _)| Duration::from_micros(micros)))
    }

    fn keep(&self, key: u64, time: Duration) -> Result<(), Failure> {
        let memo = (key.cast_signed(), time.micros(), proof(key, time.micros()));
        self.database.execute("REPLACE INTO memos VALUES (?, ?, ?)", memo)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;
    use crate::store::Metadata;

    #[test]
    fn a_time_is_kept_until_its_lap_or_its_rows_change() {
        let folder = tempfile::tempdir().unwrap();
        let mut lap = Lap::at(folder.path().join("lap.csv"), Metadata::default());
        let write = |lap: &Lap, rows: &str| {
            std::fs::write(&lap.path, rows).unwrap();
            File::options().write(true).open(&lap.path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        };
        let ask = |lap: &Lap, seconds| remembered(&[lap], || Some(Duration::from_secs(seconds))).unwrap().secs_f64();
        write(&lap, "rows");
        assert_eq!([ask(&lap, 1), ask(&lap, 2)], [1.0, 2.0]);
        Index::open(folder.path()).unwrap();
        assert_eq!([ask(&lap, 3), ask(&lap, 4)], [3.0, 3.0]);
        write(&lap, "other rows");
        assert_eq!([ask(&lap, 5), ask(&lap, 6)], [5.0, 5.0]);
        lap.result.time = Duration::from_secs(60);
        assert_eq!(ask(&lap, 7), 7.0);
    }
}
