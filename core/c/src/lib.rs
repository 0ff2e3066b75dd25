//! The [`Logger`](lapgate_core::logger::Logger) for C and C++. `include/lapgate.h` is made from these files.
//!
//! # Safety
//! Every function has the same terms. A pointer is null, or is valid for its type and count and overlaps no other.
//! What `lapgate_init` was given stays in place and untouched while the logger is in use. One logger's calls are made
//! one at a time, except that one `lapgate_read_stream` may run beside any call but `lapgate_init`.

#![cfg_attr(target_os = "none", no_std)]
#![deny(missing_docs, clippy::undocumented_unsafe_blocks)]
#![allow(non_camel_case_types, reason = "the names are C's")]
#![allow(clippy::missing_safety_doc, reason = "the terms are the same for all, and stand above")]

mod errands;
mod input;
mod memory;
mod news;
mod outcome;
mod pointers;
mod sensors;
mod status;
mod stream;
mod text;

/// A panic would be a fault of this library. It traps, which needs nothing of the C library and reaches the board's
/// fault handler.
#[cfg(target_os = "none")]
#[panic_handler]
fn trap(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        // SAFETY: an undefined instruction touches no memory.
        #[cfg(target_arch = "arm")]
        unsafe {
            core::arch::asm!("udf #0");
        }
        // SAFETY: likewise.
        #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
        unsafe {
            core::arch::asm!("unimp");
        }
    }
}
