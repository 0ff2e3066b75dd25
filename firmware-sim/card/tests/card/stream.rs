use std::ops::Range;

use lapgate_card::Trouble;
use lapgate_core::stream::{BANNER, Queue};

use crate::Board;
use crate::slot::Image;

/// Ten rows and a sealed line a second, and a header every 10 s, as the pieces that come each tenth of a second.
fn pieces(seconds: Range<usize>) -> impl Iterator<Item = String> {
    (seconds.start * 10..seconds.end * 10).map(|row| {
        let header = if row % 100 == 0 { BANNER } else { "" };
        let seal = if row % 10 == 9 { format!("#{row:0250}*01234567\n") } else { String::new() };
        format!("{header}{}\n{seal}", format!("{row:09},").repeat(17))
    })
}

fn stream(seconds: Range<usize>) -> Vec<u8> {
    pieces(seconds).collect::<String>().into_bytes()
}

impl Board {
    fn log(&mut self, seconds: Range<usize>) {
        let queue = Queue::new();
        for piece in pieces(seconds) {
            assert_eq!(queue.push(piece.as_bytes()), piece.len());
            self.serve(&queue, None);
        }
    }
}

#[test]
fn each_block_is_written_once_and_each_flush_writes_the_last_block_and_the_directory() {
    const SECONDS: usize = 72;
    for (image, cluster_bytes) in [(Image::fat16(32_768), 32_768), (Image::fat32(4096), 4096)] {
        let mut board = Board::new(image);
        board.log(0..SECONDS);
        let expected = stream(0..SECONDS);
        let mut image = board.slot.eject();
        assert!(image.file("LAPS0001.TXT") == expected);
        assert!(image.fats_agree());

        let counts = board.slot.0.borrow();
        let blocks = expected.len().div_ceil(512);
        let clusters = expected.len().div_ceil(cluster_bytes);
        println!("{blocks} blocks, {clusters} clusters: {} writes, {} reads", counts.writes, counts.reads);
        // Each cluster goes into both FATs. The file's making and the volume's summary take one write each.
        assert!(counts.writes <= blocks + 2 * SECONDS + 2 * clusters + 2, "{} writes", counts.writes);
        assert!(counts.reads <= 12, "{} reads", counts.reads);
    }
}

#[test]
fn a_stream_over_many_blocks_of_the_fat_is_whole_and_takes_only_its_own_room() {
    for mut image in [Image::fat16(512), Image::fat32(512)] {
        let free = image.free_bytes();
        let mut board = Board::new(image);
        board.log(0..200);
        let mut image = board.slot.eject();
        assert!(image.file("LAPS0001.TXT") == stream(0..200));
        assert!(image.fats_agree());
        assert_eq!(image.free_bytes(), free - stream(0..200).len().next_multiple_of(512));
    }
}

#[test]
fn a_power_up_takes_the_number_after_the_highest_and_makes_no_empty_file() {
    let mut board = Board::new(Image::fat16(512).with("LAPS0041.TXT", b"old").with("LAPS0077.CSV", b"other"));
    board.serve(&Queue::new(), None);
    let mut board = Board::new(board.slot.eject());
    board.log(0..1);
    assert_eq!(board.slot.eject().names(), ["LAPS0041.TXT", "LAPS0077.CSV", "LAPS0042.TXT"]);

    let mut board = Board::new(Image::fat16(512).with("LAPS9999.TXT", b"old"));
    board.log(0..12);
    assert_eq!(board.troubles, [Trouble::Full]);
}

#[test]
fn a_failure_at_any_block_keeps_every_flushed_second_and_the_next_file_takes_the_rest() {
    const SECONDS: usize = 6;
    // The stream's clusters cross from one block of the FAT to the next.
    for (image, old) in [(Image::fat16(512), vec![7; 245 * 512]), (Image::fat32(512), vec![7; 115 * 512])] {
        let image = image.with("OLD.BIN", &old);
        for blocks in 0.. {
            let mut board = Board::new(image.clone());
            board.slot.0.borrow_mut().fails_after = Some(blocks);
            let Some(failed_in) = (0..SECONDS).find(|&second| {
                board.log(second..second + 1);
                !board.troubles.is_empty()
            }) else {
                assert!(blocks > 50, "{blocks}");
                break;
            };
            board.log(failed_in + 1..15);
            assert_eq!(board.troubles, [Trouble::NoCard]);
            assert_eq!(board.card.trouble(), None);

            let mut image = board.slot.eject();
            let last = image.names().pop().unwrap();
            assert!(image.file(&last) == stream(10..15), "after {blocks} blocks");
            if failed_in > 0 {
                assert!(image.file("LAPS0001.TXT") == stream(0..failed_in), "after {blocks} blocks");
            }
            assert!(image.file("OLD.BIN") == old);
        }
    }
}

#[test]
fn a_card_put_in_later_gets_the_stream_from_the_next_header() {
    let mut board = Board::new(None);
    board.log(0..14);
    assert!((12..=14).contains(&board.slot.0.borrow().wakes));
    board.slot.insert(Image::fat16(2048));
    board.log(14..25);
    assert_eq!(board.troubles, [Trouble::NoCard]);
    assert!(board.slot.eject().file("LAPS0001.TXT") == stream(20..25));
}

#[test]
fn a_card_swapped_between_two_writes_gets_nothing_that_was_meant_for_the_other() {
    let mut board = Board::new(Image::fat16(2048));
    board.log(0..5);
    assert!(board.slot.eject().file("LAPS0001.TXT") == stream(0..5));
    board.slot.insert(Image::fat16(512).with("LAPS0001.TXT", &[7; 50_000]));
    board.log(5..15);
    let mut image = board.slot.eject();
    assert!(image.file("LAPS0001.TXT") == [7; 50_000]);
    assert!(image.file("LAPS0002.TXT") == stream(10..15));
}

#[test]
fn a_full_card_is_reported_once_and_keeps_what_it_took_and_another_takes_over() {
    for mut image in [Image::fat16(512), Image::fat32(512)] {
        let filler = vec![7; image.free_bytes() - 20 * 512];
        let mut board = Board::new(image.with("FILLER", &filler));
        board.log(0..32);
        assert_eq!(board.troubles, [Trouble::Full]);
        let mut full = board.slot.eject();
        assert_eq!(full.names(), ["FILLER", "LAPS0001.TXT"]);
        assert!(full.file("LAPS0001.TXT") == stream(0..32)[..19 * 512]);
        assert!(full.file("FILLER") == filler);

        board.slot.insert(Image::fat16(512));
        board.log(32..43);
        assert_eq!(board.card.trouble(), None);
        assert!(board.slot.eject().file("LAPS0001.TXT") == stream(40..43));
    }
}

#[test]
fn a_card_without_a_fat_volume_is_reported_once_and_left_as_it_is() {
    let blank = Image(vec![0; 1 << 20]);
    let mut exfat = Image::fat16(512);
    exfat.0[450] = 0x07;
    let mut wiped = Image::fat16(512);
    wiped.0[512..1022].fill(0);
    for image in [blank, exfat, wiped] {
        let mut board = Board::new(image.clone());
        board.log(0..12);
        assert_eq!(board.troubles, [Trouble::NotFat]);
        assert!(board.slot.eject() == image);
    }
}
