//! The card as `embedded-sdmmc` sees it. That library remembers one block, so alone it would read and write the FAT,
//! the directory and the volume's summary again and again.

use core::cell::RefCell;
use core::fmt;
use core::ops::Range;
use core::slice;

use embedded_sdmmc::fat::Bpb;
use embedded_sdmmc::{Block, BlockCount, BlockDevice, BlockIdx};

use crate::Trouble;

/// Where the partition table gives the first partition's type and first block.
const PARTITION_TYPE: usize = 450;
const PARTITION_START: usize = 454;
const FAT_TYPES: [u8; 5] = [0x04, 0x06, 0x0B, 0x0C, 0x0E];
/// Where a volume gives its blocks in a cluster, by which the library divides unchecked.
const CLUSTER_BLOCKS: usize = 13;
const LEAST_FAT32_CLUSTERS: u32 = 65_525;
/// Where a FAT32 volume's summary counts its free clusters. All ones tell a computer to count them itself.
const FREE_COUNT: Range<usize> = 488..492;

/// The device failed, now or earlier.
#[derive(Debug)]
pub struct Failed;

pub struct Disk<D>(RefCell<Cache<D>>);

pub struct Cache<D> {
    pub device: D,
    /// The library carries on after some errors, and calls others a full card. So the first error ends all access.
    pub has_failed: bool,
    /// Blocks outside the FAT are the stream's, and are written from their first byte: their past is not needed.
    pub is_streaming: bool,
    layout: Layout,
    /// A block of the FAT. Its changes wait for the directory entry that needs them.
    fat: Held,
    is_fat_changed: bool,
    /// The last block written that is not the stream's: from one flush to the next, the directory's.
    directory: Held,
    is_summary_written: bool,
}

#[derive(Default)]
struct Held {
    index: Option<u32>,
    block: Block,
}

/// Where things are, in blocks from the card's start.
#[derive(Default)]
struct Layout {
    fat: Range<u32>,
    /// The FAT's second copy. It is empty if there is none.
    mirror: Range<u32>,
    /// The FAT's bytes that stand for clusters. `embedded-sdmmc` 0.10 takes the padding after them for free
    /// clusters, and so would write past the end of a full volume.
    fat_bytes: u32,
    summary: Option<u32>,
}

impl<D: BlockDevice> Disk<D> {
    pub fn new(device: D) -> Self {
        Self(RefCell::new(Cache {
            device,
            has_failed: false,
            is_streaming: false,
            layout: Layout::default(),
            fat: Held::default(),
            is_fat_changed: false,
            directory: Held::default(),
            is_summary_written: false,
        }))
    }

    pub fn cache(&mut self) -> &mut Cache<D> {
        self.0.get_mut()
    }

    pub fn into_device(self) -> D {
        self.0.into_inner().device
    }
}

impl<D: BlockDevice> Cache<D> {
    /// Learns the layout, which the library keeps to itself.
    pub fn survey(&mut self) -> Result<(), Trouble> {
        let mut block = Block::new();
        self.read(&mut block, 0)?;
        if !FAT_TYPES.contains(&block[PARTITION_TYPE]) {
            return Err(Trouble::NotFat);
        }
        let start = u32::from_le_bytes(core::array::from_fn(|at| block[PARTITION_START + at]));
        self.read(&mut block, start)?;
        if block[CLUSTER_BLOCKS] == 0 {
            return Err(Trouble::NotFat);
        }
        let volume = Bpb::create_from_bytes(&block).map_err(|_| Trouble::NotFat)?;
        let fat_start = start + u32::from(volume.reserved_block_count());
        let fat_end = fat_start + volume.fat_size();
        let mirror_blocks = if volume.num_fats() == 2 { volume.fat_size() } else { 0 };
        let entry_bytes = if volume.total_clusters() < LEAST_FAT32_CLUSTERS { 2 } else { 4 };
        self.layout = Layout {
            fat: fat_start..fat_end,
            mirror: fat_end..fat_end + mirror_blocks,
            fat_bytes: (volume.total_clusters() + 2) * entry_bytes,
            summary: volume.fs_info_block().map(|offset| start + offset.0),
        };
        Ok(())
    }

    /// Whether the card still answers.
    pub fn probe(&mut self) -> Result<(), Failed> {
        self.fetch(&mut Block::new(), 0)
    }

    fn read(&mut self, block: &mut Block, index: u32) -> Result<(), Failed> {
        if self.layout.fat.contains(&index) {
            self.hold_fat(index)?;
            block.clone_from(&self.fat.block);
            block[self.fat_bytes_in(index)..].fill(0xFF);
        } else if self.is_streaming || (self.layout.summary == Some(index) && self.is_summary_written) {
            block.fill(0);
        } else if self.directory.index == Some(index) {
            block.clone_from(&self.directory.block);
        } else {
            self.fetch(block, index)?;
        }
        Ok(())
    }

    fn write(&mut self, block: &Block, index: u32) -> Result<(), Failed> {
        if self.layout.fat.contains(&index) {
            self.hold_fat(index)?;
            let len = self.fat_bytes_in(index);
            self.fat.block[..len].copy_from_slice(&block[..len]);
            self.is_fat_changed = true;
            Ok(())
        } else if self.layout.mirror.contains(&index) {
            Ok(())
        } else if self.layout.summary == Some(index) {
            self.write_summary(block, index)
        } else if self.is_streaming {
            self.put(block, index)
        } else {
            self.write_fat()?;
            self.directory.index = Some(index);
            self.directory.block.clone_from(block);
            self.put(block, index)
        }
    }

    /// The summary holds only hints, so it is written once, without the count that would soon be wrong.
    fn write_summary(&mut self, block: &Block, index: u32) -> Result<(), Failed> {
        if self.is_summary_written {
            return Ok(());
        }
        self.is_summary_written = true;
        let mut summary = block.clone();
        summary[FREE_COUNT].fill(0xFF);
        self.put(&summary, index)
    }

    fn fat_bytes_in(&self, index: u32) -> usize {
        let before = (index - self.layout.fat.start) * Block::LEN_U32;
        self.layout.fat_bytes.saturating_sub(before).min(Block::LEN_U32) as usize
    }

    fn hold_fat(&mut self, index: u32) -> Result<(), Failed> {
        if self.fat.index != Some(index) {
            self.write_fat()?;
            let mut block = Block::new();
            self.fetch(&mut block, index)?;
            self.fat = Held { index: Some(index), block };
        }
        Ok(())
    }

    fn write_fat(&mut self) -> Result<(), Failed> {
        if let Some(index) = self.fat.index
            && self.is_fat_changed
        {
            let block = self.fat.block.clone();
            self.put(&block, index)?;
            if !self.layout.mirror.is_empty() {
                self.put(&block, index - self.layout.fat.start + self.layout.mirror.start)?;
            }
            self.is_fat_changed = false;
        }
        Ok(())
    }

    fn fetch(&mut self, block: &mut Block, index: u32) -> Result<(), Failed> {
        self.access(|device| device.read(slice::from_mut(block), BlockIdx(index)))
    }

    fn put(&mut self, block: &Block, index: u32) -> Result<(), Failed> {
        self.access(|device| device.write(slice::from_ref(block), BlockIdx(index)))
    }

    pub fn access<T>(&mut self, action: impl FnOnce(&D) -> Result<T, D::Error>) -> Result<T, Failed> {
        if self.has_failed {
            return Err(Failed);
        }
        let outcome = action(&self.device);
        self.has_failed = outcome.is_err();
        outcome.map_err(|_| Failed)
    }
}

impl<D: BlockDevice> BlockDevice for Disk<D> {
    type Error = Failed;

    fn read(&self, blocks: &mut [Block], first: BlockIdx) -> Result<(), Failed> {
        blocks.iter_mut().zip(first.0..=u32::MAX).try_for_each(|(block, index)| self.0.borrow_mut().read(block, index))
    }

    fn write(&self, blocks: &[Block], first: BlockIdx) -> Result<(), Failed> {
        blocks.iter().zip(first.0..=u32::MAX).try_for_each(|(block, index)| self.0.borrow_mut().write(block, index))
    }

    fn num_blocks(&self) -> Result<BlockCount, Failed> {
        self.0.borrow_mut().access(D::num_blocks)
    }
}

impl From<Failed> for Trouble {
    fn from(_: Failed) -> Self {
        Self::NoCard
    }
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Trouble::NoCard.fmt(f)
    }
}

impl core::error::Error for Failed {}
