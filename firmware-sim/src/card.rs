//! The image of an SD card: a partition table and one FAT volume.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use fatfs::{FileSystem, FormatVolumeOptions, FsOptions};
use fscommon::StreamSlice;

/// QEMU wants a power of two. The file is sparse.
const CARD_BYTES: u64 = 1 << 30;
const SECTOR: u64 = 512;
const FIRST_SECTOR: u32 = 2048;
const PARTITION_ENTRY: usize = 446;
/// Where the first partition's type, first sector and number of sectors stand.
const PARTITION_TYPE: usize = PARTITION_ENTRY + 4;
const PARTITION_START: usize = PARTITION_ENTRY + 8;
const PARTITION_SECTORS: usize = PARTITION_ENTRY + 12;
const SIGNATURE: [u8; 2] = [0x55, 0xAA];
const FAT32: u8 = 0x0C;

pub fn create(path: &Path) -> Result<()> {
    let sectors = (CARD_BYTES / SECTOR) as u32 - FIRST_SECTOR;
    let mut table = [0; SECTOR as usize];
    table[PARTITION_TYPE] = FAT32;
    table[PARTITION_START..][..4].copy_from_slice(&FIRST_SECTOR.to_le_bytes());
    table[PARTITION_SECTORS..][..4].copy_from_slice(&sectors.to_le_bytes());
    table[SECTOR as usize - SIGNATURE.len()..].copy_from_slice(&SIGNATURE);
    let mut image = File::create_new(path)?;
    image.write_all(&table)?;
    image.set_len(CARD_BYTES)?;
    Ok(fatfs::format_volume(partition(path)?, FormatVolumeOptions::new().fat_type(fatfs::FatType::Fat32))?)
}

/// Makes this the last of the card's tracks, which wins among those that suit equally well.
pub fn add_track(path: &Path, line: &[u8]) -> Result<()> {
    let volume = volume(path)?;
    let mut file = volume.root_dir().create_file("TRACK.TXT")?;
    let mut tracks = Vec::new();
    file.read_to_end(&mut tracks)?;
    if tracks.trim_ascii_end().ends_with(line.trim_ascii_end()) {
        return Ok(());
    }
    if tracks.last().is_some_and(|&byte| byte != b'\n') {
        file.write_all(b"\n")?;
    }
    Ok(file.write_all(line)?)
}

/// The names of the lap streams.
pub fn streams(path: &Path) -> Result<Vec<String>> {
    let names =
        volume(path)?.root_dir().iter().map(|entry| Ok(entry?.short_file_name())).collect::<io::Result<Vec<_>>>()?;
    Ok(names.into_iter().filter(|name| name.starts_with("LAPS")).collect())
}

pub fn copy_out(path: &Path, name: &str, out: &mut impl Write) -> Result<u64> {
    Ok(io::copy(&mut volume(path)?.root_dir().open_file(name)?, out)?)
}

fn volume(path: &Path) -> Result<FileSystem<StreamSlice<File>>> {
    FileSystem::new(partition(path)?, FsOptions::new())
        .with_context(|| format!("{} has no FAT volume in its first partition", path.display()))
}

fn partition(path: &Path) -> Result<StreamSlice<File>> {
    let mut image = File::options().read(true).write(true).open(path)?;
    let mut first_sector = [0; 4];
    image.seek(SeekFrom::Start(PARTITION_START as u64))?;
    image.read_exact(&mut first_sector)?;
    let end = image.metadata()?.len();
    let start = u64::from(u32::from_le_bytes(first_sector)) * SECTOR;
    Ok(StreamSlice::new(image, start.min(end), end)?)
}
