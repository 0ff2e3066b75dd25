//! The two priorities, and the lock between them.
//!
//! Timing runs in an interrupt, above the main loop that waits for the card. The lock holds off that one interrupt, so
//! the UART and I2C are served all the while.

use core::cell::RefCell;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;

use embassy_executor::{InterruptExecutor, SendSpawner};
use embassy_rp::interrupt;
use embassy_rp::interrupt::{InterruptExt, Priority};

static TIMING: InterruptExecutor = InterruptExecutor::new();

#[interrupt]
unsafe fn SWI_IRQ_0() {
    // SAFETY: this is the interrupt that the executor was started on.
    unsafe { TIMING.on_interrupt() }
}

/// Tasks spawned here go before the main loop, and after the peripherals' interrupts.
pub fn start_timing() -> SendSpawner {
    interrupt::SWI_IRQ_0.set_priority(Priority::P3);
    TIMING.start(interrupt::SWI_IRQ_0)
}

/// A value for the timing tasks and the main loop. No other interrupt may use it, nor the second core.
pub struct Shared<T>(RefCell<T>);

// SAFETY: of the two contexts that use it, `lock` keeps the higher from interrupting the lower.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    pub fn lock<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let was_enabled = interrupt::SWI_IRQ_0.is_enabled();
        interrupt::SWI_IRQ_0.disable();
        cortex_m::asm::dsb();
        cortex_m::asm::isb();
        let result = work(&mut self.0.borrow_mut());
        compiler_fence(SeqCst);
        if was_enabled {
            // SAFETY: the value is no longer borrowed.
            unsafe { interrupt::SWI_IRQ_0.enable() };
        }
        result
    }
}
