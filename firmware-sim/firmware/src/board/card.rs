//! A FAT card as the medium: the track comes from `TRACK.TXT`, and each power-up writes the next `LAPSnnnn.TXT`.

use embedded_io::ErrorKind;
use embedded_sdmmc::fat::Bpb;
use embedded_sdmmc::{
    Block, BlockCount, BlockDevice, BlockIdx, Mode, RawDirectory, RawFile, SdCard, SdCardError, TimeSource, Timestamp,
    VolumeIdx, VolumeManager,
};

use super::{Delay, Spi};

const BLOCK_BYTES: usize = 512;

type Volumes = VolumeManager<Card, NoClock, 1, 1, 1>;
type CardError = embedded_sdmmc::Error<SdCardError>;

/// What is wrong with the card.
#[derive(Clone, Copy, Debug)]
pub enum Error {
    NoCard,
    CardFull,
    NotFat,
}

pub struct Medium {
    volumes: Volumes,
    file: RawFile,
    /// Writing less than a block costs as much as writing a whole one.
    block: [u8; BLOCK_BYTES],
    len: usize,
}

impl Medium {
    pub fn open(take_track: impl FnMut(&[u8])) -> Result<Self, Error> {
        let volumes = Volumes::new_with_limits(Card::open()?, NoClock, 0);
        let root = volumes.open_root_dir(volumes.open_raw_volume(VolumeIdx(0))?)?;
        read_track(&volumes, root, take_track)?;
        let file = create_next(&volumes, root)?;
        Ok(Self { volumes, file, block: [0; BLOCK_BYTES], len: 0 })
    }

    fn write_block(&mut self) -> Result<(), Error> {
        Ok(self.volumes.write(self.file, &self.block[..core::mem::take(&mut self.len)])?)
    }
}

fn read_track(volumes: &Volumes, root: RawDirectory, mut take: impl FnMut(&[u8])) -> Result<(), CardError> {
    let file = match volumes.open_file_in_dir(root, "TRACK.TXT", Mode::ReadOnly) {
        Err(CardError::NotFound) => return Ok(()),
        file => file?,
    };
    let mut bytes = [0; 32];
    while !volumes.file_eof(file)? {
        let len = volumes.read(file, &mut bytes)?;
        take(&bytes[..len]);
    }
    take(b"\n");
    volumes.close_file(file)
}

fn create_next(volumes: &Volumes, root: RawDirectory) -> Result<RawFile, CardError> {
    for number in 1..=9999_u16 {
        let mut name = *b"LAPS0000.TXT";
        for (digit, unit) in name[4..8].iter_mut().zip([1000, 100, 10, 1]) {
            *digit += (number / unit % 10) as u8;
        }
        match volumes.open_file_in_dir(root, str::from_utf8(&name).unwrap_or_default(), Mode::ReadWriteCreate) {
            Err(CardError::FileAlreadyExists) => {}
            file => return file,
        }
    }
    Err(CardError::DiskFull)
}

/// The card, with the padding after its FAT's last entry shown as taken.
///
/// `embedded-sdmmc` 0.10 takes that padding for free clusters, and so writes past the end of a full volume.
struct Card {
    device: SdCard<Spi, Delay>,
    /// The block and the byte where the padding begins.
    padding: (BlockIdx, usize),
}

impl Card {
    fn open() -> Result<Self, CardError> {
        const PARTITION_START: usize = 454;
        const LEAST_FAT32_CLUSTERS: u32 = 65_525;

        let device = SdCard::new(Spi::default(), Delay);
        let mut blocks = [Block::new()];
        device.read(&mut blocks, BlockIdx(0))?;
        let start = u32::from_le_bytes(core::array::from_fn(|at| blocks[0][PARTITION_START + at]));
        device.read(&mut blocks, BlockIdx(start))?;
        let volume = Bpb::create_from_bytes(&blocks[0]).map_err(CardError::FormatError)?;
        let entry_bytes = if volume.total_clusters() < LEAST_FAT32_CLUSTERS { 2 } else { 4 };
        let fat_bytes = (volume.total_clusters() + 2) * entry_bytes;
        let block = start + u32::from(volume.reserved_block_count()) + (fat_bytes - 1) / Block::LEN_U32;
        Ok(Self { device, padding: (BlockIdx(block), (fat_bytes - 1) as usize % BLOCK_BYTES + 1) })
    }
}

impl BlockDevice for Card {
    type Error = SdCardError;

    fn read(&self, blocks: &mut [Block], first: BlockIdx) -> Result<(), SdCardError> {
        self.device.read(blocks, first)?;
        if let Some(block) = self.padding.0.0.checked_sub(first.0).and_then(|at| blocks.get_mut(at as usize)) {
            block[self.padding.1..].fill(0xFF);
        }
        Ok(())
    }

    fn write(&self, blocks: &[Block], first: BlockIdx) -> Result<(), SdCardError> {
        self.device.write(blocks, first)
    }

    fn num_blocks(&self) -> Result<BlockCount, SdCardError> {
        self.device.num_blocks()
    }
}

impl embedded_io::ErrorType for Medium {
    type Error = Error;
}

impl embedded_io::Write for Medium {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Error> {
        if self.len == BLOCK_BYTES {
            self.write_block()?;
        }
        let len = bytes.len().min(BLOCK_BYTES - self.len);
        self.block[self.len..][..len].copy_from_slice(&bytes[..len]);
        self.len += len;
        Ok(len)
    }

    /// Puts the file's length in its directory entry too, so that a power cut loses nothing before this.
    fn flush(&mut self) -> Result<(), Error> {
        self.write_block()?;
        Ok(self.volumes.flush_file(self.file)?)
    }
}

impl From<CardError> for Error {
    fn from(error: CardError) -> Self {
        match error {
            CardError::DeviceError(_) => Self::NoCard,
            CardError::DiskFull | CardError::NotEnoughSpace => Self::CardFull,
            _ => Self::NotFat,
        }
    }
}

impl Error {
    fn words(self) -> &'static str {
        match self {
            Self::NoCard => "there is no card, or it does not answer",
            Self::CardFull => "the card is full",
            Self::NotFat => "the card has no sound FAT volume",
        }
    }
}

impl defmt::Format for Error {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{=str}", self.words());
    }
}

impl core::fmt::Display for Error {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.words())
    }
}

impl core::error::Error for Error {}

impl embedded_io::Error for Error {
    fn kind(&self) -> ErrorKind {
        ErrorKind::Other
    }
}

/// The file is made before the first fix gives the date, so the dates are in the stream and not on the file.
struct NoClock;

impl TimeSource for NoClock {
    fn get_timestamp(&self) -> Timestamp {
        Timestamp::from_fat(1 << 5 | 1, 0)
    }
}
