//! What the logger, the minimal logger and the benchmark share: the board.

#![no_std]

pub mod board;

/// The most stack that has been used so far, in bytes. Start-up paints all of it, and use wears the paint off.
pub fn stack_used() -> usize {
    unsafe extern "C" {
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let mut word = &raw const _stack_end;
    let top = &raw const _stack_start;
    // SAFETY: the linker script puts these two at the ends of the stack, which is all readable RAM.
    while word < top && unsafe { word.read_volatile() } == cortex_m_rt::STACK_PAINT_VALUE {
        word = word.wrapping_add(1);
    }
    top.addr() - word.addr()
}
