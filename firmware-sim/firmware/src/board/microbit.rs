//! The BBC micro:bit: an nRF51 with a Cortex-M0 and 16 KiB of RAM. QEMU gives it a SysTick, which the real chip lacks.

pub use super::uart::{Medium, QUEUE_BYTES};
use super::{Interrupt, Register};

pub const CLOCK_HERTZ: u32 = 16_000_000;
pub const UART_INTERRUPT: Interrupt = Interrupt(2);

const START_RX: Register = Register(0x4000_2000);
const START_TX: Register = Register(0x4000_2008);
const RX_READY: Register = Register(0x4000_2108);
const TX_READY: Register = Register(0x4000_211C);
const ENABLE_INTERRUPTS: Register = Register(0x4000_2304);
const ENABLE: Register = Register(0x4000_2500);
const TX_PIN: Register = Register(0x4000_250C);
const RX_PIN: Register = Register(0x4000_2514);
const RX_DATA: Register = Register(0x4000_2518);
const TX_DATA: Register = Register(0x4000_251C);
const BAUD_RATE: Register = Register(0x4000_2524);

const PIN_TO_USB: u32 = 24;
const PIN_FROM_USB: u32 = 25;
const ENABLED: u32 = 4;
const BAUD_115200: u32 = 0x01D7_E000;
const ON_RX_READY: u32 = 1 << 2;

pub fn init() {
    TX_PIN.write(PIN_TO_USB);
    RX_PIN.write(PIN_FROM_USB);
    ENABLE.write(ENABLED);
    BAUD_RATE.write(BAUD_115200);
    ENABLE_INTERRUPTS.write(ON_RX_READY);
    START_RX.write(1);
    START_TX.write(1);
}

pub fn receive() -> Option<u8> {
    (RX_READY.read() != 0).then(|| {
        RX_READY.write(0);
        RX_DATA.read() as u8
    })
}

pub fn send(byte: u8) {
    TX_READY.write(0);
    TX_DATA.write(byte.into());
    while TX_READY.read() == 0 {}
}
