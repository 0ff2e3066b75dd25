//! Gives whole laps their names, and never one that another lap has.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use super::disk::{hide_if_ours, remove, rename_new, sync_directory};
use super::{Metadata, name};

const BUFFER_BYTES: usize = 1 << 16;

pub struct Naming {
    directory: PathBuf,
    /// The last name given and the number that it needed, so that a run of clashes is not walked again and again.
    last_clash: (String, u32),
    /// Whether the laps are temporary, and so need not outlast a power cut.
    pub is_scratch: bool,
}

impl Naming {
    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.into(), last_clash: Default::default(), is_scratch: false }
    }

    /// Moves a synced file of rows to its lap's name, for good. After an error or a crash it may be tried again.
    pub fn place(&mut self, rows: &Path, metadata: &mut Metadata) -> io::Result<PathBuf> {
        self.place_as(name::of(metadata), rows, metadata)
    }

    /// The same, under a name of its owner's choosing.
    pub fn place_as(&mut self, plain: String, rows: &Path, metadata: &mut Metadata) -> io::Result<PathBuf> {
        let mut number = if self.last_clash.0 == plain { self.last_clash.1 } else { 0 };
        loop {
            number += 1;
            metadata.csv_file = name::numbered(&plain, number);
            let csv = self.directory.join(&metadata.csv_file);
            if claim(rows, &csv, metadata, self.is_scratch)? {
                // Until this succeeds, another try must come to the same name.
                if !self.is_scratch {
                    sync_directory(&self.directory)?;
                }
                self.last_clash = (plain, number);
                return Ok(csv);
            }
        }
    }
}

/// The metadata takes its name first, so that no CSV is ever without it. False where another lap has the name.
fn claim(rows: &Path, csv: &Path, metadata: &Metadata, is_scratch: bool) -> io::Result<bool> {
    let sidecar = name::sidecar(csv);
    // The same metadata may be there from an attempt that was cut off, or from a recorder of the same log.
    let is_ours = || {
        let shape = |lap: &Metadata| (lap.id, lap.count, lap.headers.clone());
        Metadata::load(&sidecar).is_ok_and(|there| shape(&there) == shape(metadata))
    };
    let has_lost_metadata = csv.is_file()
        && rows.exists()
        && sidecar.metadata().map_or(0, |state| state.len()) == 0
        && same_bytes(rows, csv)?;
    if has_lost_metadata {
        remove(&sidecar)?;
    }
    if !has_lost_metadata && (sidecar.exists() || csv.exists()) {
        if !is_ours() {
            return Ok(false);
        }
    } else {
        let draft = rows.with_extension("meta");
        if is_scratch {
            std::fs::write(&draft, metadata.to_json())?;
        } else {
            write_synced(&draft, &metadata.to_json())?;
        }
        if !rename_new(&draft, &sidecar)? && !is_ours() {
            return Ok(false);
        }
    }
    Ok(!rows.exists() || rename_new(rows, csv)? || same_bytes(rows, csv)?)
}

pub fn write_synced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    hide_if_ours(path);
    file.write_all(bytes)?;
    file.sync_data()
}

/// The CSV goes first, so that it is never without its metadata.
pub fn remove_lap(csv: &Path) -> io::Result<()> {
    remove(csv)?;
    remove(&name::sidecar(csv))
}

pub fn same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    let a = File::open(a)?;
    let mut b = File::open(b)?;
    if a.metadata()?.len() != b.metadata()?.len() {
        return Ok(false);
    }
    let mut a = BufReader::with_capacity(BUFFER_BYTES, a);
    let mut other = vec![0; BUFFER_BYTES];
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
