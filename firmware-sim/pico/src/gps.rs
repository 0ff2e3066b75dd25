//! A u-blox M8, M9 or M10 on the UART. A receiver of another make is read too, if it sends NMEA at [`BAUD`].

use embassy_rp::uart::BufferedUart;
use embassy_time::{Duration, Instant, Timer};
use embedded_io_async::{Read, Write};
use lapgate_core::ubx::{self, Generation};

const HERTZ: u32 = 25;
const BAUD: u32 = 115_200;
/// The rates at which a module may start. The fastest go first: slower bytes are a flood of framing errors, for which a
/// receiver stops listening for a second.
const FIRST_BAUDS: [u32; 3] = [BAUD, 38_400, 9600];
/// From power-up until it listens.
const START_TIME: Duration = Duration::from_millis(750);
/// More errors than this within [`ERROR_WINDOW`] are not noise: the receiver is at another baud rate.
const MOST_ERRORS: u32 = 50;
const ERROR_WINDOW: Duration = Duration::from_secs(2);

pub struct Gps {
    uart: BufferedUart,
    errors: u32,
    errors_since: Instant,
}

impl Gps {
    pub fn new(uart: BufferedUart) -> Self {
        Self { uart, errors: 0, errors_since: Instant::MIN }
    }

    /// Passes on the receiver's bytes. While `must_wait`, they stay in the UART's buffer.
    pub async fn keep_reading(&mut self, must_wait: impl Fn() -> bool, take: impl Fn(&[u8])) {
        Timer::after(START_TIME).await;
        self.set_up().await;
        let mut bytes = [0; 128];
        loop {
            while must_wait() {
                Timer::after_millis(5).await;
            }
            match self.uart.read(&mut bytes).await {
                Ok(len) => take(&bytes[..len]),
                Err(_) => self.note_error().await,
            }
        }
    }

    async fn set_up(&mut self) {
        let messages = defmt::unwrap!(ubx::setup(Generation::Unknown, HERTZ, BAUD));
        for baud in FIRST_BAUDS {
            self.uart.set_baudrate(baud);
            for message in messages.clone() {
                // Sending cannot fail.
                _ = self.uart.write_all(&message).await;
            }
            _ = self.uart.flush().await;
            while self.uart.busy() {
                Timer::after_millis(1).await;
            }
        }
        self.uart.set_baudrate(BAUD);
    }

    /// A receiver that has lost its settings is given them again.
    async fn note_error(&mut self) {
        if self.errors_since.elapsed() > ERROR_WINDOW {
            self.errors = 0;
            self.errors_since = Instant::now();
        }
        self.errors += 1;
        if self.errors == MOST_ERRORS {
            defmt::warn!("the receiver is at another baud rate, and is set up again");
            self.set_up().await;
        }
    }
}
