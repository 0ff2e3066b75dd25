//! Counts SysTick ticks around the core's work and around its peers'. Under QEMU's `-icount`, ticks are instructions.

#![no_std]
#![no_main]

use core::convert::Infallible;
use core::fmt::Write as _;
use core::hint::black_box;

use cortex_m::peripheral::SYST;
use cortex_m::peripheral::syst::SystClkSource;
use cortex_m_rt::entry;
use defmt_semihosting as _;
use lapgate_core::delta::{Delta, Knot};
use lapgate_core::{Fix, Gate, Instant, Kind, Recorder, Sample, Sampler, Track, Vector, csv, nmea, stream};
use lapgate_firmware as _;
use ufmt_float::uFmt_f32;

type Row = [f32; 21];

/// The first and the last of the 17 rows in PERRINN's description of its lap file.
const FIRST: Row = [
    11630.0, -0.00026, -0.00909, 23.26, 274.5328, 1.0, 0.0, 0.0, 0.0, 0.0, 513.5596, 139.2957, 2356.756, -2.24164,
    119.3727, -0.40631, 82.84, 0.77481, 0.0, 1.0, 35.53372,
];
const LAST: Row = [
    11790.0, 0.31974, 12.20114, 23.58, 286.7431, 1.0, 0.0, 0.0, 0.0, 0.0, 523.9482, 139.711, 2350.356, -2.19528,
    128.1959, 0.73117, 40.36, 1.0, 0.0, 1.0, 39.24201,
];
const SENTENCE: &[u8] = b"$GPRMC,120133.40,A,4807.03812,N,01131.00457,E,52.731,214.36,010624,,,A*5E\r\n";

#[entry]
fn main() -> ! {
    // SAFETY: nothing else uses the timer.
    let mut timer = unsafe { cortex_m::Peripherals::steal() }.SYST;
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(0xFF_FFFF);
    timer.clear_current();
    timer.enable_counter();

    let mut random = 1_u32;
    formatters("original", 17, original_row);
    formatters("dense", 100, |_| [(); 21].map(|()| dense_cell(&mut random)));
    whole_samples();

    let mut parser = nmea::Parser::new();
    let mut buffer = [0; 512];
    let mut parse = || defmt::assert!(black_box(parser.read(&mut black_box(SENTENCE))).is_some());
    parse();
    Tally::default().add(parse).report("nmea", "sentence");
    let row = csv::format_cells(FIRST, &mut buffer).unwrap_or_default();
    Tally::default().add(|| stream::checksum(black_box(1), black_box(row))).report("checksum", "row");

    defmt::println!("state timer {=usize} 1 0", size_of::<lapgate_core::Timer<8>>());
    defmt::println!("stopped");
    loop {
        cortex_m::asm::wfi();
    }
}

fn original_row(index: u32) -> Row {
    core::array::from_fn(|column| FIRST[column] + (LAST[column] - FIRST[column]) * (index as f32 / 16.0))
}

/// Either sign, one to four digits before the point, and no zero after it.
fn dense_cell(random: &mut u32) -> f32 {
    *random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    (*random as i32 >> 8) as f32 / 8_388_608.0 * [10.0, 100.0, 1000.0, 10_000.0][(*random >> 6 & 3) as usize]
}

fn formatters(rows: &str, count: u32, mut row: impl FnMut(u32) -> Row) {
    let [mut ours, mut ufmt_float, mut core_fmt] = [Tally::default(); 3];
    let mut buffer = [0; 512];
    let mut peer = Memory::default();
    for row in (0..count).map(&mut row) {
        ours.add(|| format_ours(black_box(&row), &mut buffer));
        ufmt_float.add(|| format_ufmt(black_box(&row), peer.cleared()));
        core_fmt.add(|| format_core(black_box(&row), peer.cleared()));
        let len = format_ours(&row, &mut buffer);
        defmt::assert!(buffer[..len - 1] == peer.bytes[..peer.len - 1], "the digits differ from core::fmt's");
    }
    ours.report("lapgate", rows);
    ufmt_float.report("ufmt_float", rows);
    core_fmt.report("core::fmt", rows);
}

#[inline(never)]
fn format_ours(row: &[f32], buffer: &mut [u8]) -> usize {
    csv::format_cells(row.iter().copied(), buffer).map_or(0, <[u8]>::len)
}

#[inline(never)]
fn format_ufmt(row: &[f32], out: &mut Memory) {
    row.iter().for_each(|&cell| ufmt::uwrite!(out, "{},", uFmt_f32::Five(cell)).unwrap_or_default());
}

#[inline(never)]
fn format_core(row: &[f32], out: &mut Memory) {
    row.iter().for_each(|cell| write!(out, "{cell:.5},").unwrap_or_default());
}

/// Three laps of a ring with five gates at 50 Hz, with the original's 11 channels and every row kept.
fn whole_samples() {
    const RADIUS: f32 = 200.0;
    let place = |degrees: f32| Vector::towards(degrees) * RADIUS;
    let gates = [0.0, 72.0, 144.0, 216.0, 288.0].map(|degrees| Gate::new(place(degrees), degrees + 90.0, 30.0));
    let mut recorder = Recorder::<8>::new(defmt::unwrap!(Track::new(Kind::Circuit, gates)), Sampler::hertz(50));
    let Ok(mut sink) = csv::Sink::new(Nowhere, &[]);
    let mut buffer = [0; csv::row_capacity(11)];
    let mut delta = Delta::new([Knot::EMPTY; 256], [Knot::EMPTY; 256]);
    let mut samples = Tally::default();
    let mut deltas = Tally::default();
    let mut degrees = -10.0;

    for step in 0.. {
        let speed = 35.0 + 12.0 * Vector::towards(4.3 * degrees).x;
        degrees += (speed / 50.0 / RADIUS).to_degrees();
        let time = Instant::from_millis(20 * i64::from(step));
        let fix = Fix { time, position: place(degrees), velocity: Some(Vector::towards(degrees + 90.0) * speed) };
        let sample = Sample::at(time).with_fix(fix).with_speed(speed);
        let row = original_row(step % 17);
        samples.add(|| {
            black_box(recorder.record(
                black_box(&sample),
                black_box(&row[10..]).iter().copied(),
                &mut buffer,
                &mut sink,
            ))
        });
        if recorder.timer().lap_number() < 2 {
            delta.update(recorder.timer());
        } else {
            deltas.add(|| black_box(delta.update(recorder.timer())));
        }
        if degrees > 1090.0 {
            break;
        }
    }
    defmt::assert!(recorder.timer().lap_number() == 4 && delta.update(recorder.timer()).is_some());
    samples.report("sample", "whole");
    deltas.report("delta", "fix");
}

#[derive(Clone, Copy, Default)]
struct Tally {
    ticks: u64,
    count: u32,
    worst: u32,
}

impl Tally {
    fn add<T>(&mut self, work: impl FnOnce() -> T) -> &Self {
        let start = SYST::get_current();
        black_box(work());
        let ticks = start.wrapping_sub(SYST::get_current()) & 0xFF_FFFF;
        *self = Self { ticks: self.ticks + u64::from(ticks), count: self.count + 1, worst: self.worst.max(ticks) };
        self
    }

    fn report(&self, who: &str, what: &str) {
        defmt::println!("{=str} {=str} {=u64} {=u32} {=u32}", who, what, self.ticks, self.count, self.worst);
    }
}

/// RAM as the medium for the other formatters.
struct Memory {
    bytes: [u8; 512],
    len: usize,
}

impl Default for Memory {
    fn default() -> Self {
        Self { bytes: [0; 512], len: 0 }
    }
}

impl Memory {
    fn cleared(&mut self) -> &mut Self {
        self.len = 0;
        self
    }

    #[inline]
    fn push(&mut self, bytes: &[u8]) {
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }
}

impl core::fmt::Write for Memory {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

impl ufmt::uWrite for Memory {
    type Error = Infallible;

    fn write_str(&mut self, text: &str) -> Result<(), Infallible> {
        self.push(text.as_bytes());
        Ok(())
    }
}

/// Leaves each row where it was formatted, as a medium with DMA does.
struct Nowhere;

impl embedded_io::ErrorType for Nowhere {
    type Error = Infallible;
}

impl embedded_io::Write for Nowhere {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        Ok(black_box(bytes).len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    defmt::error!("panicked");
    loop {
        cortex_m::asm::wfi();
    }
}
