use lapgate_card::Trouble;
use lapgate_core::logger::Logger;
use lapgate_core::stream::{Queue, checksum};

use crate::slot::Image;
use crate::{Board, QUEUE_BYTES};

type Timing<'a> = Logger<'a, &'a Queue<QUEUE_BYTES>>;

fn sealed(words: &str) -> String {
    format!("#{words}*{:08X}\n", checksum(0, words.as_bytes()))
}

fn track(name: &str) -> String {
    sealed(&format!("track circuit 10000000 0 4811730000 1151666667 90000 30000:{name}"))
}

impl Board {
    fn run(&mut self, logger: &mut Timing<'_>, queue: &Queue<QUEUE_BYTES>, seconds: usize) {
        for _ in 0..10 * seconds {
            self.serve(queue, Some(logger));
        }
    }

    /// A moving car's fix, and the button.
    fn set_line(&self, logger: &mut Timing<'_>) {
        logger.receive(self.now, b"$GNRMC,120000.50,A,4807.038,N,01131.000,E,22.4,84.4,010624,,,A*49\r\n");
        logger.set_line();
    }

    /// The track after a power cycle.
    fn next_track(self) -> Option<String> {
        let mut board = Self::new(self.slot.eject());
        let queue = Queue::new();
        let mut logger = Timing::new(&queue, &[]);
        board.run(&mut logger, &queue, 1);
        logger.status(board.now).track.map(str::to_owned)
    }
}

#[test]
fn the_tracks_are_read_once_the_card_is_there_whatever_block_fails() {
    let tracks = track("First").repeat(20) + track("Last").trim_end();
    let image = Image::fat16(512).with("TRACK.TXT", tracks.as_bytes());
    for blocks in 0..16 {
        let queue = Queue::new();
        let mut logger = Timing::new(&queue, &[]);
        let mut board = Board::new(None);
        board.run(&mut logger, &queue, 2);
        assert_eq!(logger.status(board.now).track, None);

        board.slot.insert(image.clone());
        board.slot.0.borrow_mut().fails_after = Some(blocks);
        board.run(&mut logger, &queue, 3);
        assert_eq!(board.slot.0.borrow().fails_after, None);
        assert_eq!(logger.status(board.now).track, Some("Last"), "after {blocks} blocks");
        assert!(!logger.is_busy());
    }
}

#[test]
fn a_new_line_is_added_after_the_old_tracks_whatever_block_fails() {
    let tracks = track("Old").repeat(6) + track("Old").trim_end();
    let image = Image::fat16(512).with("TRACK.TXT", tracks.as_bytes());
    for blocks in 0..16 {
        let queue = Queue::new();
        let mut logger = Timing::new(&queue, &[]);
        let mut board = Board::new(image.clone());
        board.run(&mut logger, &queue, 1);
        board.slot.0.borrow_mut().fails_after = Some(blocks);
        board.set_line(&mut logger);
        board.run(&mut logger, &queue, 3);

        let mut image = board.slot.0.borrow().image.clone().unwrap();
        assert!(image.file("TRACK.TXT").starts_with(tracks.as_bytes()));
        assert!(board.next_track().unwrap().starts_with("Circuit at"), "after {blocks} blocks");
    }
}

/// The files' clock is one for all tests, whose fixes are all of this minute.
#[test]
fn files_are_dated_by_the_receiver() {
    let queue = Queue::new();
    let mut logger = Timing::new(&queue, &[]);
    let mut board = Board::new(Image::fat16(512));
    board.run(&mut logger, &queue, 100);
    board.set_line(&mut logger);
    board.run(&mut logger, &queue, 1);

    let mut image = board.slot.eject();
    for name in ["LAPS0001.TXT", "TRACK.TXT"] {
        assert_eq!(image.dates(name), [[2024, 6, 1, 12, 0]; 2], "{name}");
    }
}

#[test]
fn a_replay_does_not_wait_for_errands_that_cannot_be_done() {
    let mut empty = Image::fat16(512);
    let filler = vec![7; empty.free_bytes()];
    for (image, trouble) in [
        (None, Trouble::NoCard),
        (Some(empty.clone().with("FILLER", &filler)), Trouble::Full),
        (Some(empty.with_folder("TRACK.TXT")), Trouble::BadFile),
    ] {
        let queue = Queue::new();
        let mut logger = Timing::new(&queue, &[]);
        let mut board = Board::new(image);
        logger.receive(board.now, sealed("replay").as_bytes());
        board.set_line(&mut logger);
        board.serve(&queue, Some(&mut logger));
        assert!(!logger.is_busy());
        assert_eq!(board.troubles, [trouble]);
        if trouble == Trouble::BadFile {
            assert!(!board.slot.eject().file("LAPS0001.TXT").is_empty());
        }
    }
}
