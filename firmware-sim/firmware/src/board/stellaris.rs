//! The Stellaris LM3S6965 evaluation board: a PL011 UART, and an SD card on SSI0.

use core::convert::Infallible;

use embedded_hal::delay::DelayNs;
use embedded_hal::spi::{ErrorType, Operation, SpiDevice};
use embedded_sdmmc::SdCard;
use embedded_sdmmc::sdcard::spi::AcquireOpts;
use lapgate_card::Card;

use super::{Interrupt, Register};

pub const CLOCK_HERTZ: u32 = 12_500_000;
pub const UART_INTERRUPT: Interrupt = Interrupt(5);
/// Half a second of rows at 100 Hz, and what one sample writes at the start line.
pub const QUEUE_BYTES: usize = 16 * 1024;

const UART_DATA: Register = Register(0x4000_C000);
const UART_FLAGS: Register = Register(0x4000_C018);
const UART_FORMAT: Register = Register(0x4000_C02C);
const UART_CONTROL: Register = Register(0x4000_C030);
const UART_INTERRUPTS: Register = Register(0x4000_C038);
const RX_EMPTY: u32 = 1 << 4;
const ON_RX: u32 = 1 << 4;
const ON_RX_PAUSE: u32 = 1 << 6;
const EIGHT_BITS_WITH_FIFO: u32 = 0x70;
const ON_WITH_TX_AND_RX: u32 = 0x301;

const SSI_FORMAT: Register = Register(0x4000_8000);
const SSI_CONTROL: Register = Register(0x4000_8004);
const SSI_DATA: Register = Register(0x4000_8008);
const SSI_STATUS: Register = Register(0x4000_800C);
const SSI_PRESCALER: Register = Register(0x4000_8010);
const SSI_HAS_DATA: u32 = 1 << 2;
const SSI_EIGHT_BITS: u32 = 7;
const SSI_ON: u32 = 1 << 1;

/// The most that a card is sure to take until it has started.
const CARD_HERTZ: u32 = 400_000;
const WRITE_BLOCK: u8 = 24;
const READ_OPERATING_CONDITIONS: u8 = 58;
/// The bits of a card's answer.
const IS_IDLE: u8 = 1;
const NO_ANSWER_YET: u8 = 0x80;

/// Pin 0 of port D, which selects the card when low.
const SELECT: Register = Register(0x4000_7004);
const SELECT_DIRECTION: Register = Register(0x4000_7400);

pub fn init() {
    UART_FORMAT.write(EIGHT_BITS_WITH_FIFO);
    UART_CONTROL.write(ON_WITH_TX_AND_RX);
    UART_INTERRUPTS.write(ON_RX | ON_RX_PAUSE);
    SELECT_DIRECTION.write(1);
    SELECT.write(1);
    SSI_FORMAT.write(SSI_EIGHT_BITS);
    SSI_PRESCALER.write(CLOCK_HERTZ.div_ceil(CARD_HERTZ));
    SSI_CONTROL.write(SSI_ON);
}

pub fn receive() -> Option<u8> {
    (UART_FLAGS.read() & RX_EMPTY == 0).then(|| UART_DATA.read() as u8)
}

/// The writer tries again each second, so the driver need not insist on a card that is not there.
pub fn card() -> Card<SdCard<Spi, Delay>> {
    let options = AcquireOpts { acquire_retries: 1, ..AcquireOpts::default() };
    Card::new(SdCard::new_with_options(Spi::default(), Delay, options), |card| {
        card.mark_card_uninit();
        Ok(())
    })
}

/// The card's bus, with the two adjustments that QEMU's card needs and a real one does not.
#[derive(Default)]
pub struct Spi {
    /// The command whose answer has not come yet.
    command: Option<u8>,
    /// Whether the next byte that is written is a write's token.
    awaits_token: bool,
}

impl Spi {
    fn exchange(&mut self, byte: u8) -> u8 {
        SSI_DATA.write(byte.into());
        while SSI_STATUS.read() & SSI_HAS_DATA == 0 {}
        let answer = SSI_DATA.read() as u8;
        if answer & NO_ANSWER_YET != 0 {
            return answer;
        }
        match self.command.take() {
            // QEMU calls itself idle when it is asked for its operating conditions.
            Some(READ_OPERATING_CONDITIONS) => answer & !IS_IDLE,
            Some(command) => {
                self.awaits_token = command == WRITE_BLOCK;
                answer
            }
            None => answer,
        }
    }

    /// QEMU wants a byte's pause between its answer and the token.
    fn pause_before_token(&mut self) {
        if core::mem::take(&mut self.awaits_token) {
            self.exchange(0xFF);
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        self.pause_before_token();
        for &byte in bytes {
            self.exchange(byte);
        }
        if let [command @ 0x40..0x80, _, _, _, _, _] = bytes {
            self.command = Some(command & 0x3F);
        }
    }
}

impl ErrorType for Spi {
    type Error = Infallible;
}

impl SpiDevice for Spi {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        SELECT.write(0);
        for operation in operations {
            match operation {
                Operation::Write(bytes) => self.write(bytes),
                Operation::Read(bytes) => bytes.fill_with(|| self.exchange(0xFF)),
                Operation::TransferInPlace(bytes) => bytes.iter_mut().for_each(|byte| *byte = self.exchange(*byte)),
                Operation::Transfer(read, written) => {
                    self.pause_before_token();
                    read.iter_mut().zip(*written).for_each(|(read, &byte)| *read = self.exchange(byte));
                }
                Operation::DelayNs(nanos) => Delay.delay_ns(*nanos),
            }
        }
        SELECT.write(1);
        Ok(())
    }
}

pub struct Delay;

impl DelayNs for Delay {
    fn delay_ns(&mut self, nanos: u32) {
        cortex_m::asm::delay(nanos / (1_000_000_000 / CLOCK_HERTZ));
    }
}
