//! `cargo sim`: builds the firmware and runs it in an emulator.

mod bench;
mod board;
mod card;
mod emulator;
mod logger;
mod pico;
mod qemu;
mod uf2;

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use lapgate::Track;

use crate::board::Board;
use crate::pico::Pico;

/// Runs the logger firmware in an emulator. Its lap stream goes to standard output, and its messages to standard error.
#[derive(Parser)]
#[command(bin_name = "cargo sim")]
#[command(
    after_help = "Examples:\n  cargo sim --board microbit --track kart.toml log.nmea | lapgate record -\n  cargo sim --board pico --uf2 lapgate.uf2\n  cargo sim --bench"
)]
struct Args {
    /// NMEA or UBX, as a receiver sends it. Without a log, the demo's car drives the demo's track
    log: Option<PathBuf>,
    /// The board
    #[arg(long, value_enum, default_value = "mps2")]
    board: Board,
    /// The track file. Without it, the logger finds its own
    #[arg(long, value_name = "FILE", requires = "log")]
    track: Option<PathBuf>,
    /// Send the log at the receiver's pace, without waiting for the logger
    #[arg(long)]
    real_time: bool,
    /// Add a counter channel at 100 Hz or, on the Pico, the IMU
    #[arg(long)]
    sensor: bool,
    /// Stall the medium for 500 ms in every two seconds
    #[arg(long)]
    stalls: bool,
    /// Keep the card of stellaris or pico in this image, which is made if it is not there
    #[arg(long, value_name = "IMAGE")]
    card: Option<PathBuf>,
    /// Run stellaris or pico with its slot empty
    #[arg(long, conflicts_with = "card")]
    no_card: bool,
    /// Run this firmware of your own on the board. Its messages may be lines of text, of which "stopped" is the last
    #[arg(long, value_name = "FILE", conflicts_with_all = ["sensor", "stalls", "bench"])]
    elf: Option<PathBuf>,
    /// Measure instructions, flash, RAM and stack, and fail where one is over its budget
    #[arg(long, conflicts_with = "log")]
    bench: bool,
    /// Print the measurements as JSON
    #[arg(long, requires = "bench")]
    json: bool,
    #[command(flatten)]
    pico: pico::Options,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let outcome = if args.bench { bench::report(args.json) } else { run(&args) };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("cargo sim: error: {error:#}");
    ExitCode::FAILURE
}

fn run(args: &Args) -> Result<()> {
    let is_pico = args.board == Board::Pico;
    ensure!(
        is_pico || args.pico == pico::Options::default(),
        "--uf2, --display, --no-display and --press need --board pico"
    );
    let (track, log): (_, Box<dyn io::BufRead + Send>) = match &args.log {
        Some(log) => (
            args.track.as_ref().map(Track::load).transpose()?,
            Box::new(BufReader::new(File::open(log).context(log.display().to_string())?)),
        ),
        None => {
            let (track, log) = lapgate::demo::nmea(0, 3.2, 10);
            (Some(track), Box::new(io::Cursor::new(log)))
        }
    };
    let mut features = vec!["delta"];
    if args.sensor {
        features.push("sensor");
    }
    if args.stalls {
        features.push("stalls");
    }
    let elf = match &args.elf {
        Some(path) => board::copy_of(path).context(path.display().to_string())?,
        None => args.board.build("logger", &features)?,
    };
    if let Some(path) = &args.pico.uf2 {
        return fs::write(path, uf2::from_elf(&fs::read(&elf)?)?).context(path.display().to_string());
    }

    let folder = tempfile::tempdir()?;
    let mut card = None;
    if args.board.has_card() && !args.no_card {
        let image = args.card.clone().unwrap_or(folder.path().join("card.img"));
        if !image.exists() {
            card::create(&image)?;
        }
        card = Some(image);
    }

    let run = logger::Run {
        board: args.board,
        elf: elf.path(),
        track: track.as_ref(),
        card: card.as_deref(),
        in_real_time: args.real_time,
        pico: is_pico.then_some(Pico { options: &args.pico, has_imu: args.sensor, stalls: args.stalls }),
    };
    eprintln!("{}", run.play(log, io::stdout(), |message| eprintln!("{message}"))?);
    Ok(())
}
