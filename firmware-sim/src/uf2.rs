//! UF2, the file that a Pico takes when it is plugged in as a drive.

use anyhow::{Context, Result};
use object::LittleEndian;
use object::elf::PT_LOAD;
use object::read::elf::{ElfFile32, ProgramHeader};

const FLASH_START: u32 = 0x1000_0000;
/// The RP2040's boot ROM takes only whole pages of flash.
const PAGE_BYTES: usize = 256;
const BLOCK_BYTES: usize = 512;
const OPENING_MAGIC: [u32; 2] = [0x0A32_4655, 0x9E5D_5157];
const CLOSING_MAGIC: u32 = 0x0AB1_6F30;
const HAS_FAMILY: u32 = 0x2000;
const RP2040_FAMILY: u32 = 0xE48B_FF56;

pub fn from_elf(elf: &[u8]) -> Result<Vec<u8>> {
    let flash = flash_image(elf)?;
    let pages = flash.chunks(PAGE_BYTES);
    let count = pages.len() as u32;
    let mut uf2 = Vec::new();
    for (number, page) in (0..).zip(pages) {
        let address = FLASH_START + number * PAGE_BYTES as u32;
        let header = [HAS_FAMILY, address, PAGE_BYTES as u32, number, count, RP2040_FAMILY];
        let mut block: Vec<u8> = OPENING_MAGIC.into_iter().chain(header).flat_map(u32::to_le_bytes).collect();
        block.extend(page);
        block.resize(BLOCK_BYTES - size_of_val(&CLOSING_MAGIC), 0);
        block.extend(CLOSING_MAGIC.to_le_bytes());
        uf2.extend(block);
    }
    Ok(uf2)
}

fn flash_image(elf: &[u8]) -> Result<Vec<u8>> {
    let mut flash = Vec::new();
    for segment in ElfFile32::<LittleEndian>::parse(elf)?.elf_program_headers() {
        let bytes = segment.data(LittleEndian, elf).ok().context("the firmware's ELF is cut short")?;
        if segment.p_type(LittleEndian) != PT_LOAD || bytes.is_empty() {
            continue;
        }
        let start = segment.p_paddr(LittleEndian).checked_sub(FLASH_START).context("a segment is outside the flash")?;
        let place = start as usize..start as usize + bytes.len();
        flash.resize(flash.len().max(place.end), 0);
        flash[place].copy_from_slice(bytes);
    }
    Ok(flash)
}
