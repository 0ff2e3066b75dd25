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
use lapgate_core::geo::{Course, CourseGate, LatLon, Projection};
use lapgate_core::logger::Logger;
use lapgate_core::{
    Channel, Fix, Gate, Instant, Kind, Recorder, Sample, Sampler, Track, Vector, csv, nmea, stream, ubx,
};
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
    ubx_fixes();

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

/// The gates of the ring that the car drives, in degrees from its middle.
const GATES: [f32; 5] = [0.0, 72.0, 144.0, 216.0, 288.0];
const RADIUS: f32 = 200.0;
/// Three laps, from just before the start line to just after it.
const FIRST_DEGREES: f32 = -10.0;
const LAST_DEGREES: f32 = 1090.0;

fn place(degrees: f32) -> Vector {
    Vector::towards(degrees) * RADIUS
}

fn speed_at(degrees: f32) -> f32 {
    35.0 + 12.0 * Vector::towards(4.3 * degrees).x
}

/// Three laps of the ring at 50 Hz, with the original's 11 channels and every row kept.
fn whole_samples() {
    let gates = GATES.map(|degrees| Gate::new(place(degrees), degrees + 90.0, 30.0));
    let mut recorder = Recorder::<8>::new(defmt::unwrap!(Track::new(Kind::Circuit, gates)), Sampler::hertz(50));
    let Ok(mut sink) = csv::Sink::new(Nowhere, &[Channel::new("CELL", "n/a"); 11]);
    let mut buffer = [0; csv::row_capacity(11)];
    let mut delta = Delta::new([Knot::EMPTY; 256], [Knot::EMPTY; 256]);
    let mut samples = Tally::default();
    let mut is_stored = true;
    let mut deltas = Tally::default();
    let mut degrees = FIRST_DEGREES;

    for step in 0.. {
        let speed = speed_at(degrees);
        degrees += (speed / 50.0 / RADIUS).to_degrees();
        let time = Instant::from_millis(20 * i64::from(step));
        let fix = Fix { time, position: place(degrees), velocity: Some(Vector::towards(degrees + 90.0) * speed) };
        let sample = Sample::at(time).with_fix(fix).with_speed(speed);
        let row = original_row(step % 17);
        samples.add(|| {
            let cells = black_box(&row[10..]).iter().copied();
            is_stored &= recorder.record(black_box(&sample), cells, &mut buffer, &mut sink).is_ok();
        });
        if recorder.timer().lap_number() < 2 {
            delta.update(recorder.timer());
        } else {
            deltas.add(|| black_box(delta.update(recorder.timer())));
        }
        if degrees > LAST_DEGREES {
            break;
        }
    }
    defmt::assert!(recorder.timer().lap_number() == 4 && delta.update(recorder.timer()).is_some());
    defmt::assert!(recorder.timer().bests().lap().is_some() && is_stored);
    samples.report("sample", "whole");
    deltas.report("delta", "fix");
}

/// Three laps of the ring as NAV-PVT at 25 Hz, through a logger without sensors or delta, into a queue.
#[inline(never)]
fn ubx_fixes() {
    static STREAM: stream::Queue<2048> = stream::Queue::new();
    let map = Projection::new(defmt::unwrap!(LatLon::new(4_720_000_000, 1_476_000_000)));
    let on_map = |degrees: f32| defmt::unwrap!(map.unproject(place(degrees)));
    let mut course = Course::<8>::NONE;
    course.gates.extend(GATES.map(|degrees| {
        let (lat, lon) = on_map(degrees).parts();
        CourseGate(lat, lon, ((degrees + 90.0) * 1e3) as i64, 30_000)
    }));
    let mut command = Memory::default();
    write!(command, "#{course}").unwrap_or_default();
    let crc = stream::checksum(0, &command.bytes[1..command.len]);
    writeln!(command, "*{crc:08X}").unwrap_or_default();

    let mut logger = Logger::<_, 0, 0>::new(&STREAM, &[]);
    logger.receive(Instant::from_millis(0), &command.bytes[..command.len]);
    let mut fixes = Tally::default();
    let mut degrees = FIRST_DEGREES;
    for step in 0.. {
        let speed = speed_at(degrees);
        degrees += (speed / 25.0 / RADIUS).to_degrees();
        let frame = nav_pvt(40 * step, on_map(degrees), speed, (degrees + 90.0) % 360.0);
        fixes.add(|| logger.receive(Instant::from_millis((40 * step).into()), black_box(&frame)));
        defmt::assert!(!STREAM.is_empty(), "a fix made no row");
        while !STREAM.pop(&mut command.bytes).is_empty() {}
        if degrees > LAST_DEGREES {
            break;
        }
    }
    defmt::assert!(logger.timer().lap_number() == 4 && logger.timer().bests().lap().is_some());
    fixes.report("ubx", "fix");
}

/// A frame from so many milliseconds after noon. Its altitude changes with each fix, and its accuracy five times a second.
fn nav_pvt(millis: i32, place: LatLon, speed: f32, heading: f32) -> [u8; 100] {
    let mut frame = [0; 100];
    frame[..2].copy_from_slice(&ubx::SYNC);
    frame[2..4].copy_from_slice(&ubx::NAV_PVT);
    frame[4] = 92;
    let payload = &mut frame[6..98];
    let seconds = millis / 1000;
    payload[4..6].copy_from_slice(&2024_u16.to_le_bytes());
    // Month, day, hour, minute, second, and that they are valid.
    payload[6..12].copy_from_slice(&[6, 1, 12, (seconds / 60) as u8, (seconds % 60) as u8, 0b111]);
    // A usable fix in three dimensions, from 12 satellites.
    payload[20..24].copy_from_slice(&[3, 1, 0, 12]);
    let (lat, lon) = place.parts();
    let nanoseconds = (16, millis % 1000 * 1_000_000);
    let longitude = (24, (lon / 10) as i32);
    let latitude = (28, (lat / 10) as i32);
    let altitude = (36, 177_000 + millis % 997);
    let accuracy = (40, 800 + millis / 200 % 7);
    let speed = (60, (speed * 1e3) as i32);
    let heading = (64, (heading * 1e5) as i32);
    for (offset, value) in [nanoseconds, longitude, latitude, altitude, accuracy, speed, heading] {
        payload[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
    }
    let checksum = ubx::checksum(&frame[2..98]);
    frame[98..].copy_from_slice(&checksum);
    frame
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
