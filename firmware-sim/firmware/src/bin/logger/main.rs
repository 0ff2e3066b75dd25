//! A GPS lap logger. Three contexts share two queues, and the more urgent never waits for the less:
//!
//! ```text
//! UART interrupt ─ RECEIVED ─ PendSV: parse, time, format ─ STREAM ─ main loop: write to the medium
//! ```

#![no_std]
#![no_main]

#[cfg(feature = "sensor")]
mod sensor;

use core::cell::RefCell;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use cortex_m::interrupt::{CriticalSection, Mutex};
use cortex_m::peripheral::scb::SystemHandler;
use cortex_m::peripheral::syst::SystClkSource;
use cortex_m::peripheral::{NVIC, SCB};
use cortex_m_rt::{entry, exception};
use defmt_semihosting as _;
use lapgate_core::logger::{self, News};
use lapgate_core::stream::{Medium as _, Queue};
use lapgate_core::{Channel, Instant};
use lapgate_firmware::board;

const TICK_HERTZ: u32 = 100;
const SENSORS: &[Channel<'static>] = if cfg!(feature = "sensor") { &[Channel::new("RPM", "rpm")] } else { &[] };
const KNOTS: usize = if cfg!(feature = "delta") { 256 } else { 0 };

type Logger = logger::Logger<'static, &'static Queue<{ board::QUEUE_BYTES }>, { SENSORS.len() }, KNOTS>;

static LOGGER: Mutex<RefCell<Logger>> = Mutex::new(RefCell::new(Logger::new(&STREAM, SENSORS)));
static RECEIVED: Queue<64> = Queue::new();
static STREAM: Queue<{ board::QUEUE_BYTES }> = Queue::new();
static TICKS: AtomicU32 = AtomicU32::new(0);
/// The UART's interrupt is masked until there is room for its bytes again.
static IS_OVERRUN: AtomicBool = AtomicBool::new(false);
/// A stop command's last record is in the queue.
static STOPPING: AtomicBool = AtomicBool::new(false);

#[entry]
fn main() -> ! {
    board::init();
    start_clock();
    let mut store = storer();
    // The card's track comes before the first fix.
    store();
    listen();

    loop {
        let is_stopping = STOPPING.load(Relaxed);
        if cfg!(feature = "stalls") {
            stall();
        }
        store();
        let is_drained = STREAM.is_empty();
        if is_drained && is_stopping {
            STOPPING.store(false, Relaxed);
            defmt::println!("stopped, having used {=usize} bytes of stack", lapgate_firmware::stack_used());
        }
        if is_drained {
            // A replay waits for this. With interrupts off, one that comes after the test still ends the sleep.
            SCB::set_pendsv();
            cortex_m::interrupt::free(|_| {
                if STREAM.is_empty() && !STOPPING.load(Relaxed) && RECEIVED.is_empty() {
                    cortex_m::asm::wfi();
                }
            });
        }
    }
}

/// Each call of the result stores some of the stream, and runs the logger's errands.
#[cfg(feature = "card")]
fn storer() -> impl FnMut() {
    let mut card = board::card();
    move || {
        let trouble = card.serve(now(), &STREAM, |work| {
            cortex_m::interrupt::free(|exclusive| work(&mut *LOGGER.borrow(exclusive).borrow_mut()));
        });
        if let Some(trouble) = trouble {
            defmt::error!("{}: timing goes on", trouble);
        }
    }
}

/// Each call of the result sends some of the stream.
#[cfg(not(feature = "card"))]
fn storer() -> impl FnMut() {
    || STREAM.pop(&mut [0; 32]).iter().copied().for_each(board::send)
}

/// Waits out the first half second in every two, as a tired card might.
fn stall() {
    while TICKS.load(Relaxed) % (2 * TICK_HERTZ) < TICK_HERTZ / 2 {
        cortex_m::asm::wfi();
    }
}

fn now() -> Instant {
    Instant::from_millis(i64::from(TICKS.load(Relaxed)) * i64::from(1000 / TICK_HERTZ))
}

fn start_clock() {
    // SAFETY: nothing else uses these peripherals, and no critical section rests on priorities.
    let mut core = unsafe { cortex_m::Peripherals::steal() };
    unsafe { core.SCB.set_priority(SystemHandler::PendSV, 0xFF) };
    core.SYST.set_clock_source(SystClkSource::Core);
    core.SYST.set_reload(board::CLOCK_HERTZ / TICK_HERTZ - 1);
    core.SYST.clear_current();
    core.SYST.enable_interrupt();
    core.SYST.enable_counter();
}

fn listen() {
    IS_OVERRUN.store(false, Relaxed);
    NVIC::pend(board::UART_INTERRUPT);
    // SAFETY: no critical section rests on this mask.
    unsafe { NVIC::unmask(board::UART_INTERRUPT) };
}

/// The UART's is the only interrupt that is enabled.
#[exception]
unsafe fn DefaultHandler(_interrupt: i16) {
    loop {
        if (&RECEIVED).room() == 0 {
            NVIC::mask(board::UART_INTERRUPT);
            IS_OVERRUN.store(true, Relaxed);
            break;
        }
        let Some(byte) = board::receive() else { break };
        RECEIVED.push(&[byte]);
    }
    SCB::set_pendsv();
}

#[exception]
fn SysTick() {
    TICKS.store(TICKS.load(Relaxed).wrapping_add(1), Relaxed);
    #[cfg(feature = "sensor")]
    {
        sensor::simulate_pulses();
        SCB::set_pendsv();
    }
}

#[exception]
fn PendSV() {
    #[cfg(feature = "sensor")]
    static mut TACHOMETER: sensor::Tachometer = sensor::Tachometer::new();

    // SAFETY: the only other context that reaches the logger is the main loop, which cannot interrupt this one.
    let exclusive = unsafe { CriticalSection::new() };
    let logger = &mut *LOGGER.borrow(&exclusive).borrow_mut();
    let now = now();
    while (!logger.is_replaying() || (STREAM.is_empty() && !logger.is_busy()))
        && let bytes @ [_] = RECEIVED.pop(&mut [0])
    {
        logger.receive(now, bytes);
        tell_news(logger);
    }
    #[cfg(feature = "sensor")]
    if let Some(rpm) = TACHOMETER.read() {
        logger.sense(now, 0, &[rpm]);
    }
    tell_news(logger);
    if RECEIVED.is_empty() && IS_OVERRUN.load(Relaxed) {
        listen();
    }
}

fn tell_news(logger: &mut Logger) {
    while let Some(news) = logger.news() {
        match news {
            News::Stopped => STOPPING.store(true, Relaxed),
            news => defmt::info!("{}", news),
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    defmt::error!("panicked");
    SCB::sys_reset()
}
