//! A lap timer and logger on the Raspberry Pi Pico. The other files drive its devices; this one joins them up.
//!
//! ```text
//! receiver, IMU, button ─▶ LOGGER ─▶ display           tasks in an interrupt, which never wait for the card
//!                             └────▶ STREAM ─▶ card    the main loop
//! ```

#![no_std]
#![no_main]

mod board;
mod button;
mod display;
mod gps;
mod imu;
mod page;
mod report;
mod shared;
mod slot;

use embassy_executor::Spawner;
use embassy_futures::join::join4;
use embassy_time::Timer;
use lapgate_card::Trouble;
use lapgate_core::logger::Logger;
use lapgate_core::stream::Queue;

use crate::board::{Board, Devices, clock, now};
use crate::page::Page;
use crate::shared::Shared;

/// With the IMU, this holds the rows of over a second.
const QUEUE_BYTES: usize = 64 * 1024;

static STREAM: Queue<QUEUE_BYTES> = Queue::new();
static LOGGER: Shared<Logger<&Queue<QUEUE_BYTES>, { imu::CHANNELS.len() }>> = Shared::new(Logger::new(&STREAM, &[]));
static TROUBLE: Shared<Option<Trouble>> = Shared::new(None);

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    let Board { devices, mut card } = Board::start();
    shared::start_timing().spawn(timing(devices).expect("it is spawned once"));
    loop {
        let has_stopped = LOGGER.lock(report::news);
        let trouble = card.serve(now(), &STREAM, |work| LOGGER.lock(|logger| work(logger)));
        TROUBLE.lock(|shown| *shown = card.trouble());
        report::card(trouble, has_stopped);
        Timer::after_millis(5).await;
    }
}

#[embassy_executor::task]
async fn timing(devices: Devices) {
    let Devices { mut gps, mut imu, mut button, mut display } = devices;
    let fixes = gps.keep_reading(must_wait, |bytes| LOGGER.lock(|logger| logger.receive(now(), bytes)));
    let motion = async {
        if imu.start().await {
            LOGGER.lock(|logger| logger.set_sensors(&imu::CHANNELS));
            imu.keep_sampling(|time, values| LOGGER.lock(|logger| logger.sense(clock(time), 0, values))).await;
        }
    };
    let presses = button.keep_watching(|| LOGGER.lock(Logger::set_line));
    let pages = display.keep_showing(|| LOGGER.lock(|logger| Page::new(&logger.status(now()), TROUBLE.lock(|it| *it))));
    join4(fixes, motion, presses, pages).await;
}

/// A log that is replayed faster than life waits for the card, as a receiver cannot.
fn must_wait() -> bool {
    LOGGER.lock(|logger| logger.is_replaying() && (logger.is_busy() || !STREAM.is_empty()))
}
