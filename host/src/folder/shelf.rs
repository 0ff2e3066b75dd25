//! Gives whole laps their names. Nothing is ever overwritten, and no lap is stored twice.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::draft::Draft;
use crate::lap::{Lap, Metadata, name};

pub struct Shelf {
    directory: PathBuf,
    /// The CSVs that were here at the start and have not been looked at, by the lap time in their names.
    unread: HashMap<String, Vec<String>>,
    /// Those that have, by the fingerprint of their metadata.
    known: HashMap<u64, Vec<Metadata>>,
    /// The last name given and the number that it needed, so that a run of clashes is not walked again and again.
    last_clash: (String, u32),
}

impl Shelf {
    /// Opens a folder, and turns what dead recorders left there into laps.
    pub fn open(directory: &Path) -> Result<Self> {
        let mut shelf = Self {
            directory: directory.into(),
            unread: HashMap::new(),
            known: HashMap::new(),
            last_clash: Default::default(),
        };
        let mut journals = Vec::new();
        let entries = fs::create_dir_all(directory).and_then(|()| fs::read_dir(directory));
        for entry in entries.with_context(|| shelf.failure())? {
            let name = entry?.file_name().into_string().unwrap_or_default();
            if Draft::is_journal(&name) {
                journals.push(directory.join(name));
            } else if name.ends_with(".csv") {
                shelf.unread.entry(name::time_part(&name).into()).or_default().push(name);
            }
        }
        for journal in journals {
            if let Some((mut draft, mut metadata)) = Draft::adopt(&journal).with_context(|| shelf.failure())? {
                if let Some((_, last)) = draft.span() {
                    metadata.run_on_to(&last);
                }
                let lap = shelf.put(&mut draft, metadata)?;
                log::warn!("recovered {} from a recording that was cut off", lap.path.display());
                shelf.known.entry(fingerprint(&lap.metadata)).or_default().push(lap.metadata);
            }
        }
        Ok(shelf)
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn failure(&self) -> String {
        format!("cannot write laps into {}", self.directory.display())
    }

    /// Makes a draft a lap, and has it on the disk before it returns. After an error it may be tried again.
    pub fn put(&mut self, draft: &mut Draft, metadata: Metadata) -> Result<Lap> {
        let metadata = self.store(draft, metadata).with_context(|| self.failure())?;
        draft.discard();
        Ok(Lap { path: self.directory.join(&metadata.csv_file), metadata })
    }

    fn store(&mut self, draft: &mut Draft, mut metadata: Metadata) -> io::Result<Metadata> {
        draft.flush()?;
        metadata.count_rows(draft.count(), draft.span());
        let plain = name::of(&metadata);
        if let Some(twin) = self.twin(draft, &metadata, &plain) {
            return Ok(twin);
        }
        draft.note(&metadata)?;
        draft.sync()?;

        let first = if self.last_clash.0 == plain { self.last_clash.1 + 1 } else { 1 };
        for number in first.. {
            metadata.csv_file = name::numbered(&plain, number);
            if self.claim(draft, &metadata)? {
                // Until this succeeds, another try must come to the same name.
                sync_directory(&self.directory)?;
                self.last_clash = (plain, number);
                break;
            }
        }
        Ok(metadata)
    }

    /// The metadata takes its name first, so that no CSV is ever without it. False where another lap has the name.
    fn claim(&self, draft: &Draft, metadata: &Metadata) -> io::Result<bool> {
        let csv = self.directory.join(&metadata.csv_file);
        let sidecar = name::sidecar(&csv);
        // The same metadata may be there from an attempt that was cut off, or from a recorder of the same log.
        let is_ours = || Metadata::load(&sidecar).is_ok_and(|there| is_same_lap(&there, metadata));
        if sidecar.exists() || csv.exists() {
            if !is_ours() {
                return Ok(false);
            }
        } else {
            let mut file = File::create(draft.path("meta"))?;
            file.write_all(&metadata.to_json())?;
            file.sync_data()?;
            if !rename_new(&draft.path("meta"), &sidecar)? && !is_ours() {
                return Ok(false);
            }
        }
        let rows = draft.path("rows");
        Ok(!rows.exists() || rename_new(&rows, &csv)? || same_bytes(&rows, &csv)?)
    }

    /// The lap that is here already, the same but for its name and a date from the wall clock.
    fn twin(&mut self, draft: &Draft, metadata: &Metadata, name: &str) -> Option<Metadata> {
        // A lap that its owner renamed has no time in its name.
        for csv_file in [name::time_part(name), ""].into_iter().filter_map(|time| self.unread.remove(time)).flatten() {
            if let Ok(there) = Metadata::load(&name::sidecar(&self.directory.join(&csv_file))) {
                self.known.entry(fingerprint(&there)).or_default().push(Metadata { csv_file, ..there });
            }
        }
        if self.known.is_empty() {
            return None;
        }
        let has_our_rows =
            |there: &&Metadata| same_bytes(&draft.path("rows"), &self.directory.join(&there.csv_file)).unwrap_or(false);
        self.known.get(&fingerprint(metadata))?.iter().find(has_our_rows).cloned()
    }
}

fn fingerprint(metadata: &Metadata) -> u64 {
    let mut timeless = Metadata { csv_file: String::new(), ..metadata.clone() };
    if !metadata.dated {
        (timeless.time_stamp, timeless.recording) = Default::default();
    }
    let mut hasher = DefaultHasher::new();
    timeless.to_json().hash(&mut hasher);
    hasher.finish()
}

fn is_same_lap(a: &Metadata, b: &Metadata) -> bool {
    fingerprint(a) == fingerprint(b)
}

/// False where the name is taken.
fn rename_new(from: &Path, to: &Path) -> io::Result<bool> {
    let mut from = TempPath::try_from_path(from)?;
    from.disable_cleanup(true);
    match from.persist_noclobber(to) {
        Ok(()) => Ok(true),
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(failure) => Err(failure.error),
    }
}

fn same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    let (a, mut b) = (File::open(a)?, File::open(b)?);
    if a.metadata()?.len() != b.metadata()?.len() {
        return Ok(false);
    }
    let (mut a, mut other) = (BufReader::with_capacity(1 << 16, a), vec![0; 1 << 16]);
    loop {
        let chunk = a.fill_buf()?;
        let len = chunk.len();
        b.read_exact(&mut other[..len])?;
        if len == 0 || *chunk != other[..len] {
            return Ok(len == 0);
        }
        a.consume(len);
    }
}

/// Makes the renames last. Windows cannot open a folder for this, and journals its renames anyway.
fn sync_directory(directory: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(directory)?.sync_all() } else { Ok(()) }
}
