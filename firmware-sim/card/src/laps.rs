//! The lap stream's file, `LAPSnnnn.TXT`.

use core::ops::ControlFlow;

use embedded_sdmmc::{Block, BlockDevice, Mode, RawDirectory, RawFile, ShortFileName};
use lapgate_core::stream::BANNER;

use crate::Trouble;
use crate::volume::{FileError, Files, Volume};

const LAST_NUMBER: u16 = 9999;
/// A FAT file ends at 4 GiB. Past this length, the next header begins the next file.
const LONG_FILE_BYTES: u32 = 0xF000_0000;

pub struct Laps {
    state: State,
    /// The file's last block, which is written when it is full and at each flush.
    block: [u8; Block::LEN],
    len: usize,
    /// Where that block begins in the file.
    offset: u32,
    /// How much of the banner the last bytes match.
    banner_bytes: usize,
    /// Whether the open line has a seal's `*`, which no row has.
    is_in_seal: bool,
    holds_seal: bool,
}

#[derive(Clone, Copy)]
enum State {
    /// Nothing before a header can be read, so a file begins with one.
    AwaitingHeader,
    Writing(RawFile),
    Ended,
}

impl Laps {
    pub fn new() -> Self {
        Self {
            state: State::AwaitingHeader,
            block: [0; Block::LEN],
            len: 0,
            offset: 0,
            banner_bytes: 0,
            is_in_seal: false,
            holds_seal: false,
        }
    }

    pub fn take<D: BlockDevice>(&mut self, volume: &Volume<D>, bytes: &[u8]) -> Result<(), Trouble> {
        let outcome = bytes.iter().try_for_each(|&byte| self.take_byte(volume, byte));
        self.end_on_trouble(volume, outcome)
    }

    /// Rows are worth keeping once a sealed line vouches for them. The file's length then goes into its directory
    /// entry, so that a power cut loses nothing before it.
    pub fn flush_if_sealed<D: BlockDevice>(&mut self, volume: &Volume<D>) -> Result<(), Trouble> {
        let State::Writing(file) = self.state else { return Ok(()) };
        if !core::mem::take(&mut self.holds_seal) {
            return Ok(());
        }
        let outcome = volume.with(|files, _| self.write_block(files, file).and_then(|()| files.flush_file(file)));
        self.end_on_trouble(volume, outcome)
    }

    fn take_byte<D: BlockDevice>(&mut self, volume: &Volume<D>, byte: u8) -> Result<(), Trouble> {
        let ends_banner = self.ends_banner(byte);
        match self.state {
            State::AwaitingHeader if ends_banner => self.begin(volume),
            State::Writing(file) if ends_banner && self.offset > LONG_FILE_BYTES => {
                self.state = State::Ended;
                volume.with(|files, _| self.write_block(files, file).and(files.close_file(file)))?;
                self.begin(volume)
            }
            State::Writing(file) => self.push(volume, file, byte),
            State::AwaitingHeader | State::Ended => Ok(()),
        }
    }

    fn ends_banner(&mut self, byte: u8) -> bool {
        if byte == b'#' {
            self.banner_bytes = 0;
        }
        let matches = BANNER.as_bytes().get(self.banner_bytes) == Some(&byte);
        self.banner_bytes = if matches { self.banner_bytes + 1 } else { 0 };
        self.banner_bytes == BANNER.len()
    }

    fn begin<D: BlockDevice>(&mut self, volume: &Volume<D>) -> Result<(), Trouble> {
        self.state = State::Writing(volume.with(create_next)?);
        self.offset = 0;
        self.len = BANNER.len();
        self.block[..self.len].copy_from_slice(BANNER.as_bytes());
        Ok(())
    }

    fn push<D: BlockDevice>(&mut self, volume: &Volume<D>, file: RawFile, byte: u8) -> Result<(), Trouble> {
        match byte {
            b'*' => self.is_in_seal = true,
            b'\n' => self.holds_seal |= core::mem::take(&mut self.is_in_seal),
            _ => {}
        }
        self.block[self.len] = byte;
        self.len += 1;
        if self.len == Block::LEN {
            volume.with(|files, _| self.write_block(files, file))?;
            self.offset += Block::LEN_U32;
            self.len = 0;
        }
        Ok(())
    }

    fn write_block<D: BlockDevice>(&self, files: &Files<D>, file: RawFile) -> Result<(), FileError> {
        files.file_seek_from_start(file, self.offset)?;
        files.device(|disk| disk.cache().is_streaming = true);
        let outcome = files.write(file, &self.block[..self.len]);
        files.device(|disk| disk.cache().is_streaming = false);
        outcome
    }

    /// A full card keeps the blocks that it took.
    fn end_on_trouble<D: BlockDevice>(
        &mut self,
        volume: &Volume<D>,
        outcome: Result<(), Trouble>,
    ) -> Result<(), Trouble> {
        if outcome.is_err()
            && let State::Writing(file) = core::mem::replace(&mut self.state, State::Ended)
        {
            volume.with(|files, _| files.close_file(file))?;
        }
        outcome
    }
}

/// The number after the highest, so that the files stay in order when some are deleted.
fn create_next<D: BlockDevice>(files: &Files<D>, root: RawDirectory) -> Result<RawFile, FileError> {
    let mut highest = 0;
    files.iterate_dir(root, |entry| {
        highest = highest.max(number_of(&entry.name).unwrap_or(0));
        ControlFlow::Continue(())
    })?;
    if highest == LAST_NUMBER {
        return Err(FileError::DiskFull);
    }
    let mut name = *b"LAPS0000.TXT";
    for (digit, unit) in name[4..8].iter_mut().zip([1000, 100, 10, 1]) {
        *digit += ((highest + 1) / unit % 10) as u8;
    }
    files.open_file_in_dir(root, str::from_utf8(&name).unwrap_or_default(), Mode::ReadWriteCreate)
}

fn number_of(name: &ShortFileName) -> Option<u16> {
    let digits = name.base_name().strip_prefix(b"LAPS")?;
    if name.extension() == b"TXT" { str::from_utf8(digits).ok()?.parse().ok() } else { None }
}
