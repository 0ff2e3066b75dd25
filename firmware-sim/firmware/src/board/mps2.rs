//! Arm's MPS2 with the AN386 image: a Cortex-M4F and a CMSDK UART.

pub use super::uart::{Medium, QUEUE_BYTES};
use super::{Interrupt, Register};

pub const CLOCK_HERTZ: u32 = 25_000_000;
pub const UART_INTERRUPT: Interrupt = Interrupt(0);

const DATA: Register = Register(0x4000_4000);
const STATE: Register = Register(0x4000_4004);
const CONTROL: Register = Register(0x4000_4008);
const CLEAR_INTERRUPT: Register = Register(0x4000_400C);
const BAUD_DIVIDER: Register = Register(0x4000_4010);

const TX: u32 = 1;
const RX: u32 = 2;
const RX_INTERRUPT: u32 = 8;

pub fn init() {
    BAUD_DIVIDER.write(CLOCK_HERTZ / 115_200);
    CONTROL.write(TX | RX | RX_INTERRUPT);
}

pub fn receive() -> Option<u8> {
    CLEAR_INTERRUPT.write(RX);
    (STATE.read() & RX != 0).then(|| DATA.read() as u8)
}

pub fn send(byte: u8) {
    while STATE.read() & TX != 0 {}
    DATA.write(byte.into());
}
