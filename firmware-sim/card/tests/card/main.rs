//! The card writer on cards in memory.

mod errands;
mod slot;
mod stream;

use lapgate_card::{Card, Errands, Trouble};
use lapgate_core::stream::Queue;
use lapgate_core::{Duration, Instant};

use crate::slot::{Image, Slot};

const QUEUE_BYTES: usize = 8192;

/// A board from its power-up on.
struct Board {
    slot: Slot,
    card: Card<Slot>,
    now: Instant,
    troubles: Vec<Trouble>,
}

impl Board {
    fn new(image: impl Into<Option<Image>>) -> Self {
        let slot = Slot::default();
        slot.0.borrow_mut().image = image.into();
        Self { card: Card::new(slot.clone(), Slot::wake), slot, now: Instant::from_micros(0), troubles: Vec::new() }
    }

    /// A tenth of a second passes.
    fn serve(&mut self, queue: &Queue<QUEUE_BYTES>, mut logger: Option<&mut dyn Errands>) {
        self.now += Duration::from_micros(100_000);
        self.troubles.extend(self.card.serve(self.now, queue, |work| {
            self.slot.0.borrow_mut().is_logger_locked = true;
            if let Some(logger) = &mut logger {
                work(*logger);
            }
            self.slot.0.borrow_mut().is_logger_locked = false;
        }));
        assert!(queue.is_empty());
    }
}
