//! A card slot in memory. Another FAT library formats and reads its cards.

use std::cell::RefCell;
use std::io::{self, Cursor, Read, Write};
use std::rc::Rc;

use embedded_sdmmc::{Block, BlockCount, BlockDevice, BlockIdx};
use fatfs::{FatType, FileSystem, FormatVolumeOptions, FsOptions};

const PARTITION_ENTRY: usize = 446;

#[derive(Clone, PartialEq)]
pub struct Image(pub Vec<u8>);

impl Image {
    pub fn fat16(cluster_bytes: u32) -> Self {
        Self::formatted(FatType::Fat16, 4300, cluster_bytes)
    }

    pub fn fat32(cluster_bytes: u32) -> Self {
        Self::formatted(FatType::Fat32, 68_000, cluster_bytes)
    }

    fn formatted(kind: FatType, clusters: u32, cluster_bytes: u32) -> Self {
        let blocks = clusters * (cluster_bytes / Block::LEN_U32);
        let mut bytes = vec![0; (blocks as usize + 1) * Block::LEN];
        bytes[PARTITION_ENTRY + 4] = if kind == FatType::Fat32 { 0x0C } else { 0x06 };
        bytes[PARTITION_ENTRY + 8] = 1;
        bytes[PARTITION_ENTRY + 12..][..4].copy_from_slice(&blocks.to_le_bytes());
        bytes[510..512].copy_from_slice(&[0x55, 0xAA]);
        let options = FormatVolumeOptions::new().fat_type(kind).bytes_per_cluster(cluster_bytes);
        fatfs::format_volume(Cursor::new(&mut bytes[Block::LEN..]), options).unwrap();
        let mut image = Self(bytes);
        assert_eq!(image.volume().fat_type(), kind);
        image
    }

    fn volume(&mut self) -> FileSystem<Cursor<&mut [u8]>> {
        FileSystem::new(Cursor::new(&mut self.0[Block::LEN..]), FsOptions::new()).unwrap()
    }

    pub fn with(mut self, name: &str, bytes: &[u8]) -> Self {
        self.volume().root_dir().create_file(name).unwrap().write_all(bytes).unwrap();
        self
    }

    pub fn with_folder(mut self, name: &str) -> Self {
        self.volume().root_dir().create_dir(name).unwrap();
        self
    }

    pub fn free_bytes(&mut self) -> usize {
        let stats = self.volume().stats().unwrap();
        (stats.free_clusters() * stats.cluster_size()) as usize
    }

    pub fn names(&mut self) -> Vec<String> {
        self.volume().root_dir().iter().map(|entry| entry.unwrap().short_file_name()).collect()
    }

    /// A missing file has no bytes. The FAT must hold as many as the directory says.
    pub fn file(&mut self, name: &str) -> Vec<u8> {
        let volume = self.volume();
        let mut bytes = Vec::new();
        if let Some(entry) = volume.root_dir().iter().map(Result::unwrap).find(|entry| entry.short_file_name() == name)
        {
            entry.to_file().read_to_end(&mut bytes).unwrap();
            assert_eq!(bytes.len() as u64, entry.len(), "{name}");
        }
        bytes
    }

    /// When a file was made and last changed, to the minute.
    pub fn dates(&mut self, name: &str) -> [[u16; 5]; 2] {
        let volume = self.volume();
        let entry = volume.root_dir().iter().map(Result::unwrap).find(|entry| entry.short_file_name() == name).unwrap();
        [entry.created(), entry.modified()]
            .map(|fatfs::DateTime { date, time }| [date.year, date.month, date.day, time.hour, time.min])
    }

    pub fn fats_agree(&self) -> bool {
        let boot = &self.0[Block::LEN..];
        let volume = embedded_sdmmc::fat::Bpb::create_from_bytes(boot.first_chunk().unwrap()).unwrap();
        let fats = &boot[usize::from(volume.reserved_block_count()) * Block::LEN..];
        let len = volume.fat_size() as usize * Block::LEN;
        fats[..len] == fats[len..2 * len]
    }
}

#[derive(Clone, Default)]
pub struct Slot(pub Rc<RefCell<State>>);

#[derive(Default)]
pub struct State {
    pub image: Option<Image>,
    /// A card that has been put in, or has failed, answers nothing until it is woken.
    pub is_awake: bool,
    /// How many more blocks the card reads or writes before it fails once.
    pub fails_after: Option<usize>,
    pub is_logger_locked: bool,
    pub wakes: usize,
    pub reads: usize,
    pub writes: usize,
}

impl Slot {
    pub fn insert(&self, image: Image) {
        let mut state = self.0.borrow_mut();
        state.image = Some(image);
        state.is_awake = false;
    }

    pub fn eject(&self) -> Image {
        self.0.borrow_mut().image.take().unwrap()
    }

    pub fn wake(&self) -> io::Result<()> {
        let mut state = self.0.borrow_mut();
        state.wakes += 1;
        state.is_awake = true;
        state.bytes().map(drop)
    }
}

impl State {
    fn bytes(&mut self) -> io::Result<&mut [u8]> {
        assert!(!self.is_logger_locked);
        match &mut self.image {
            Some(image) if self.is_awake => Ok(&mut image.0),
            _ => Err(io::ErrorKind::TimedOut.into()),
        }
    }

    fn block(&mut self, index: BlockIdx) -> io::Result<&mut [u8]> {
        self.is_awake &= self.fails_after != Some(0);
        self.fails_after = self.fails_after.and_then(|blocks| blocks.checked_sub(1));
        Ok(&mut self.bytes()?[index.into_bytes() as usize..][..Block::LEN])
    }
}

impl BlockDevice for Slot {
    type Error = io::Error;

    fn read(&self, blocks: &mut [Block], index: BlockIdx) -> io::Result<()> {
        let [block] = blocks else { panic!("more than one block") };
        let mut state = self.0.borrow_mut();
        block.copy_from_slice(state.block(index)?);
        state.reads += 1;
        Ok(())
    }

    fn write(&self, blocks: &[Block], index: BlockIdx) -> io::Result<()> {
        let [block] = blocks else { panic!("more than one block") };
        let mut state = self.0.borrow_mut();
        state.block(index)?.copy_from_slice(&block.contents);
        state.writes += 1;
        Ok(())
    }

    fn num_blocks(&self) -> io::Result<BlockCount> {
        Ok(BlockCount((self.0.borrow_mut().bytes()?.len() / Block::LEN) as u32))
    }
}
