//! The board that the build chose. Each one's file gives:
//!
//! - `CLOCK_HERTZ`, `UART_INTERRUPT` and `QUEUE_BYTES`;
//! - `init`, and `receive` for the UART's next byte;
//! - for the lap stream, `send` for a byte over the UART or, with the feature `card`, the function `card`.

#[cfg_attr(feature = "mps2", path = "mps2.rs")]
#[cfg_attr(feature = "microbit", path = "microbit.rs")]
#[cfg_attr(feature = "stellaris", path = "stellaris.rs")]
mod chosen;

pub use chosen::*;

/// The vector table goes as far as the UART's interrupt, which is the only one in use.
#[unsafe(link_section = ".vector_table.interrupts")]
#[unsafe(no_mangle)]
static __INTERRUPTS: [unsafe extern "C" fn(); UART_INTERRUPT.0 as usize + 1] = {
    unsafe extern "C" {
        fn DefaultHandler();
    }
    [DefaultHandler; _]
};

/// An interrupt's number in the NVIC.
#[derive(Clone, Copy)]
pub struct Interrupt(u16);

// SAFETY: each board gives one constant number, which its chip has.
unsafe impl cortex_m::interrupt::InterruptNumber for Interrupt {
    fn number(self) -> u16 {
        self.0
    }
}

/// A peripheral's register. Only the board files make one, from their chip's manual.
#[derive(Clone, Copy)]
struct Register(usize);

impl Register {
    fn read(self) -> u32 {
        // SAFETY: the address is that of a register, and no Rust object lives there.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    fn write(self, value: u32) {
        // SAFETY: as above, and none of these peripherals writes to memory.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }
}

/// The UART as the medium, for boards that `send`.
#[cfg(not(feature = "card"))]
mod uart {
    use core::convert::Infallible;

    /// A UART never stalls, so its queue only has to hold what one sample writes at the start line. One that is made
    /// to stall needs half a second of rows on top: at 100 Hz, or at 10 Hz in what RAM the micro:bit has left.
    pub const QUEUE_BYTES: usize = match (cfg!(feature = "stalls"), cfg!(feature = "microbit")) {
        (false, _) => 2048,
        // Too small on purpose, to show how rows are dropped.
        (true, true) if cfg!(feature = "sensor") => 1536,
        (true, true) => 2816,
        (true, false) => 16 * 1024,
    };

    pub struct Medium;

    impl embedded_io::ErrorType for Medium {
        type Error = Infallible;
    }

    impl embedded_io::Write for Medium {
        fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
            bytes.iter().for_each(|&byte| super::send(byte));
            Ok(bytes.len())
        }

        fn flush(&mut self) -> Result<(), Infallible> {
            Ok(())
        }
    }
}
