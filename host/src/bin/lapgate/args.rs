//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use lapgate::source::ColumnNames;

/// A lap timer and telemetry recorder.
#[derive(Parser)]
#[command(name = "lapgate", version, after_help = "Example:\n  lapgate record whatever-my-logger-saved.csv")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Let a simulated car drive some laps
    #[command(after_help = "Example:\n  lapgate demo -o Telemetry")]
    Demo(Demo),
    /// Time a log or a live source, and write its laps
    #[command(
        after_help = "Examples:\n  lapgate record session.vbo\n  lapgate record serial:/dev/ttyUSB0@115200 --track kart.toml --driver Blue\n  lapgate record dirt://127.0.0.1:20777"
    )]
    Record(Record),
    /// Show the lap and sector table
    #[command(after_help = "Example:\n  lapgate laps Telemetry")]
    Laps(Laps),
    /// Join the best sectors of any laps into the ideal lap
    #[command(after_help = "Example:\n  lapgate ideal mine team-mate -o Telemetry")]
    Ideal(Ideal),
    /// Print a track in the form that the logger firmware takes
    #[command(after_help = "Example:\n  lapgate track kart.toml > /media/card/TRACK.TXT")]
    Track {
        /// The track file
        file: PathBuf,
    },
    /// Print completions for a shell
    #[command(after_help = "Example:\n  lapgate completions bash > ~/.local/share/bash-completion/completions/lapgate")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Folder {
    /// The lap folder
    #[arg(short, long, value_name = "DIR", default_value = "Telemetry")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    pub folder: Folder,
}

#[derive(Args)]
pub struct Record {
    /// A log, a folder of logs or laps, -, serial:PORT[@BAUD], dirt://HOST:PORT or a relay's ws://HOST:PORT
    #[arg(required = true, value_name = "SOURCE")]
    pub sources: Vec<PathBuf>,
    /// The track file. Without it, the track is a saved one, the log's own, or found in the path
    #[arg(long, value_name = "FILE")]
    pub track: Option<PathBuf>,
    #[command(flatten)]
    pub folder: Folder,
    /// Write at most this many rows a second. Timing sees every sample
    #[arg(long, value_name = "HZ", value_parser = positive)]
    pub frequency: Option<f64>,
    /// Write only these channels, in this order
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    pub channels: Option<Vec<String>>,
    /// Who is driving
    #[arg(long, value_name = "NAME")]
    pub driver: Option<String>,
    /// Name a table's columns where the usual names fail: time, lat, lon, x, z, altitude, speed, heading, lap
    #[arg(long, value_name = "ROLE=NAME[:UNIT],...")]
    pub columns: Option<ColumnNames>,
}

#[derive(Args)]
pub struct Laps {
    /// Lap files or folders
    #[arg(value_name = "PATH", default_value = "Telemetry")]
    pub paths: Vec<PathBuf>,
    /// Print an array of the laps' metadata
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Ideal {
    /// Lap files or folders. The first gives the gates
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub folder: Folder,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.001..=1e6).contains(number)).ok_or("it must be a number from 0.001 to 1000000")
}
