//! Instructions, flash, RAM and stack, against their budgets.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use lapgate::core::Vector;
use lapgate::demo;
use object::{Object, ObjectSection, SectionFlags, SectionKind};
use serde::Serialize;

use crate::board::Board;
use crate::logger::Run;
use crate::qemu::Qemu;

const KIB: u64 = 1024;

// The budgets. The minimal logger's flash, and those in instructions that name no chip, hold on the Cortex-M4F alone.
/// For each kind of row, how many times fewer instructions it must take than with `ufmt_float`.
const LEAD_OVER_UFMT: [(&str, f64); 2] = [("original", 3.0), ("dense", 2.5)];
const LEAD_OVER_UFMT_ON_M0: [(&str, f64); 2] = [("original", 10.0), ("dense", 9.0)];
const AVERAGE_SAMPLE_INSTRUCTIONS: u64 = 2300;
const AVERAGE_SAMPLE_INSTRUCTIONS_ON_M0: u64 = 7500;
/// A guard against regressions. The goal is 3,500.
const UBX_FIX_INSTRUCTIONS: u64 = 5000;
const WORST_SAMPLE_INSTRUCTIONS: u64 = 5000;
const TIMER_BYTES: u64 = 768;
const MINIMAL_LOGGER_FLASH: u64 = 14 * KIB;
const MINIMAL_LOGGER_STACK: u64 = KIB + KIB / 4;
const UART_LOGGER_FLASH: u64 = 64 * KIB;
const UART_LOGGER_RAM: u64 = 9 * KIB;

/// With `-icount shift=7`, each instruction takes this many nanoseconds of the guest's time.
const NANOS_PER_INSTRUCTION: f64 = 128.0;
/// SysTick runs at 25 MHz on the MPS2, and at 16 MHz on the micro:bit.
const NANOS_PER_TICK: f64 = 40.0;
const NANOS_PER_TICK_ON_M0: f64 = 62.5;

#[derive(Serialize)]
struct Figure {
    name: String,
    board: &'static str,
    value: u64,
    budget: Option<u64>,
}

impl Figure {
    fn is_over(&self) -> bool {
        self.budget.is_some_and(|budget| self.value > budget)
    }
}

/// Prints the figures, and fails if one is over its budget.
pub fn report(as_json: bool) -> Result<()> {
    let figures = measure()?;
    if as_json {
        println!("{}", serde_json::to_string_pretty(&figures)?);
    } else {
        print_table(&figures);
    }
    let over = figures.iter().filter(|figure| figure.is_over());
    let over: Vec<_> = over.map(|figure| format!("{} on {}", figure.name, figure.board)).collect();
    ensure!(over.is_empty(), "over budget: {}", over.join("; "));
    Ok(())
}

fn print_table(figures: &[Figure]) {
    println!("{:9} {:46} {:>7} {:>7}", "board", "what", "value", "budget");
    for figure in figures {
        let budget = figure.budget.map_or(String::new(), |budget| budget.to_string());
        let verdict = if figure.is_over() { "OVER" } else { "" };
        let line = format!("{:9} {:46} {:7} {budget:>7} {verdict}", figure.board, figure.name, figure.value);
        println!("{}", line.trim_end());
    }
}

fn measure() -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for board in [Board::Mps2, Board::Microbit] {
        let mut add =
            |name: &str, value, budget| figures.push(Figure { name: name.into(), board: board.name(), value, budget });
        instructions(board, &mut add)?;
        minimal_logger(board, &mut add)?;
        whole_logger(board, &mut add)?;
    }
    Ok(figures)
}

type Add<'a> = &'a mut dyn FnMut(&str, u64, Option<u64>);

fn instructions(board: Board, add: Add<'_>) -> Result<()> {
    let is_m4 = board == Board::Mps2;
    let elf = board.build("bench", &[])?;
    let mut reports = HashMap::new();
    Qemu::start(board, elf.path(), &["-icount".into(), "shift=7".into()])?.messages(|line| {
        let words: Vec<_> = line.split(' ').collect();
        let numbers: Result<Vec<f64>, _> = words.iter().skip(2).map(|word| word.parse()).collect();
        if let Ok(&[ticks, count, worst]) = numbers.as_deref() {
            reports.insert(words[..2].join(" "), [ticks / count, worst]);
        } else {
            eprintln!("{line}");
        }
    })?;
    let report = |name: &str| reports.get(name).with_context(|| format!("the benchmark did not report {name}"));
    let nanos_per_tick = if is_m4 { NANOS_PER_TICK } else { NANOS_PER_TICK_ON_M0 };
    let counted = |name: &str| {
        report(name).map(|ticks| ticks.map(|ticks| (ticks * nanos_per_tick / NANOS_PER_INSTRUCTION).round() as u64))
    };

    for (rows, times_fewer) in if is_m4 { LEAD_OVER_UFMT } else { LEAD_OVER_UFMT_ON_M0 } {
        let budget = (counted(&format!("ufmt_float {rows}"))?[0] as f64 / times_fewer) as u64;
        for formatter in ["lapgate", "ufmt_float", "core::fmt"] {
            let name = format!("{rows} row, {formatter}: instructions");
            add(&name, counted(&format!("{formatter} {rows}"))?[0], (formatter == "lapgate").then_some(budget));
        }
    }
    let [sample, worst_sample] = counted("sample whole")?;
    let [delta, worst_delta] = counted("delta fix")?;
    let sample_budget = if is_m4 { AVERAGE_SAMPLE_INSTRUCTIONS } else { AVERAGE_SAMPLE_INSTRUCTIONS_ON_M0 };
    add("whole sample, average: instructions", sample, Some(sample_budget));
    add("whole sample, worst crossing: instructions", worst_sample, is_m4.then_some(WORST_SAMPLE_INSTRUCTIONS));
    let ubx_fix = counted("ubx fix")?[0];
    add("UBX fix, from bytes to sealed row: instructions", ubx_fix, is_m4.then_some(UBX_FIX_INSTRUCTIONS));
    add("NMEA parser, one RMC sentence: instructions", counted("nmea sentence")?[0], None);
    add("stream checksum, one row: instructions", counted("checksum row")?[0], None);
    add("live delta, average fix: instructions", delta, None);
    add("live delta, worst fix: instructions", worst_delta, None);
    add("timer state, eight sectors: bytes", report("state timer")?[0] as u64, Some(TIMER_BYTES));
    Ok(())
}

/// That it links at all shows that it cannot panic.
fn minimal_logger(board: Board, add: Add<'_>) -> Result<()> {
    let elf = board.build("minimal", &[])?;
    let mut words = Vec::new();
    for step in 0..1200_u16 {
        // A spike, a missed gate, a tiny value and a huge one take the paths that are rare.
        let radius = match step {
            300 => 400.0,
            570..590 => 220.0,
            _ => 200.0,
        };
        let position = Vector::towards(f32::from(step) - 5.3) * radius;
        let rpm = [9000.0, 1e-9, 1e12][usize::from(step % 3)];
        words.push(u32::from(step) * 100);
        words.extend([position.x, position.z, 34.9, rpm].map(f32::to_bits));
    }
    words.push(u32::MAX);

    let mut input = tempfile::NamedTempFile::new()?;
    input.write_all(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
    let loader = format!("loader,addr=0x20000,force-raw=on,file={}", input.path().display());
    let qemu = Qemu::start(board, elf.path(), &["-device".into(), loader])?;
    qemu.uart.set_read_timeout(Some(std::time::Duration::from_secs(60)))?;
    // The CSV has no zero byte, and the word after it ends in two.
    let mut output = BufReader::new(&qemu.uart);
    let mut bytes = Vec::new();
    output.read_until(0, &mut bytes)?;
    output.take(1).read_to_end(&mut bytes)?;
    let stack = bytes
        .last_chunk()
        .map(|word| u32::from_le_bytes(*word))
        .filter(|stack| *stack < 1 << 16)
        .context("the minimal logger did not finish")?;

    // A Cortex-M0 also carries its floating point as code.
    add(
        "minimal logger, flash: bytes",
        footprint(elf.path())?.flash,
        (board == Board::Mps2).then_some(MINIMAL_LOGGER_FLASH),
    );
    add("minimal logger, stack: bytes", stack.into(), Some(MINIMAL_LOGGER_STACK));
    Ok(())
}

fn whole_logger(board: Board, add: Add<'_>) -> Result<()> {
    let plain = board.build("logger", &[])?;
    let with_delta = board.build("logger", &["delta"])?;
    let (track, log) = demo::nmea(0, 2.2, 5);
    let run = Run { board, elf: plain.path(), track: Some(&track), card: None, in_real_time: false, pico: None };
    let last = run.play(Cursor::new(log), std::io::sink(), |_| {})?;
    let stack: u64 =
        last.split(' ').find_map(|word| word.parse().ok()).context("the logger did not report its stack")?;

    let size = footprint(plain.path())?;
    let size_with_delta = footprint(with_delta.path())?;
    add("UART logger, flash: bytes", size.flash, Some(UART_LOGGER_FLASH));
    add("UART logger, RAM with stack: bytes", size.ram + stack, Some(UART_LOGGER_RAM));
    add("live delta, flash on top: bytes", size_with_delta.flash - size.flash, None);
    add("live delta, RAM on top: bytes", size_with_delta.ram - size.ram, None);
    Ok(())
}

/// A program's size in bytes.
struct Footprint {
    flash: u64,
    /// Without the stack.
    ram: u64,
}

fn footprint(elf: &Path) -> Result<Footprint> {
    let bytes = std::fs::read(elf)?;
    let mut flash = 0;
    let mut ram = 0;
    for section in object::File::parse(&*bytes)?.sections() {
        let has =
            |flag: u32| matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & u64::from(flag) != 0);
        if has(object::elf::SHF_ALLOC) {
            flash += if section.kind() == SectionKind::UninitializedData { 0 } else { section.size() };
            ram += if has(object::elf::SHF_WRITE) { section.size() } else { 0 };
        }
    }
    Ok(Footprint { flash, ram })
}
