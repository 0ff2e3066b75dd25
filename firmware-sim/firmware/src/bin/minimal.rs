//! The least that is a logger: timer, sampler and CSV. It links only if no panic can be reached.
//!
//! In place of sensors it reads words that the runner has put in flash: milliseconds, x, z, speed and a channel for
//! each sample. A time of -1 ends it, and it sends the stack that it used.

#![no_std]
#![no_main]

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use cortex_m_rt::entry;
use lapgate_core::{Channel, Gate, Instant, Recorder, Sample, Sampler, Track, Vector, csv};
use lapgate_firmware::board::{self, Medium};

const INPUT: usize = 0x2_0000;
const CHANNELS: [Channel<'static>; 2] = [Channel::new("SPEED", "m/s"), Channel::new("RPM", "rpm")];

/// Five gates on a ring of 200 m radius.
const TRACK: Track<8> = Track::circuit([gate(0.0), gate(72.0), gate(144.0), gate(216.0), gate(288.0)]);

const fn gate(degrees: f32) -> Gate {
    let Vector { x, z } = Vector::towards(degrees);
    Gate::new(Vector::new(200.0 * x, 200.0 * z), degrees + 90.0, 30.0)
}

#[entry]
fn main() -> ! {
    static mut RECORDER: Recorder<8> = Recorder::new(TRACK, Sampler::hertz(5));
    static mut ROW: [u8; csv::row_capacity(CHANNELS.len())] = [0; _];

    board::init();
    let Ok(mut sink) = csv::Sink::new(Medium, &CHANNELS);
    while let millis @ 0.. = word() as i32 {
        let position = Vector::new(float(), float());
        let speed = float();
        let rpm = float();
        let sample = Sample::at(Instant::from_millis(millis.into())).with_position(position).with_speed(speed);
        // The UART cannot fail, and a row that is too long is counted.
        let _ = RECORDER.record(&sample, [speed, rpm], ROW, &mut sink);
    }
    let _ = RECORDER.stop(&mut sink);

    lapgate_firmware::stack_used().to_le_bytes().into_iter().for_each(board::send);
    loop {
        cortex_m::asm::wfi();
    }
}

#[inline(never)]
fn word() -> u32 {
    static READ: AtomicUsize = AtomicUsize::new(0);
    let index = READ.load(Relaxed);
    READ.store(index + 1, Relaxed);
    // SAFETY: this is flash beyond the program, and the input ends before the flash does.
    unsafe { (INPUT as *const u32).add(index).read_volatile() }
}

fn float() -> f32 {
    f32::from_bits(word())
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        /// Nothing defines this, so the link fails unless every call of the handler is optimised away.
        safe fn a_panic_is_reachable() -> !;
    }
    a_panic_is_reachable()
}
