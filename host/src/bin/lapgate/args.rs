//! The command line.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use lapgate::analysis::Days;
use lapgate::relay::{self, Address};
use lapgate::source::ColumnNames;

use crate::league::{EventArgs, ResultsArgs, StageArgs};
use crate::open::OpenArgs;

pub const DEFAULT_FOLDER: &str = "Telemetry";

/// A lap timer and telemetry recorder.
#[derive(Parser)]
#[command(name = "lapgate", version, after_help = "Example:\n  lapgate record whatever-my-logger-saved.csv")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the app in the browser, to add logs and look at their laps
    #[command(after_help = "Examples:\n  lapgate open\n  lapgate open session.vbo\n  lapgate open last-season")]
    Open(OpenArgs),
    /// Let a simulated car drive some laps
    #[command(after_help = "Examples:\n  lapgate demo\n  lapgate demo --live")]
    Demo(Demo),
    /// Time a log or a live source, and write its laps
    #[command(
        after_help = "Examples:\n  lapgate record session.vbo\n  lapgate record serial:/dev/ttyUSB0@115200 --track kart.toml --driver Blue\n  lapgate record dirt://127.0.0.1:20777\n  lapgate record forza://0.0.0.0:9999\n  lapgate record gt7://192.168.1.30"
    )]
    Record(Record),
    /// Show the lap and sector table
    #[command(
        after_help = "Examples:\n  lapgate laps Telemetry\n  lapgate laps --driver Blue --track ring --date 2026-06"
    )]
    Laps(Laps),
    /// Strike a lap, allow it or add seconds to it, or undo that
    #[command(
        after_help = "Examples:\n  lapgate rule 3f2a9c01 --strike --reason \"cut the chicane\"\n  lapgate rule 3f2a9c01 --undo"
    )]
    Rule(Rule),
    /// Time a folder's laps of one track again, on other gates
    #[command(after_help = "Example:\n  lapgate retime Telemetry --track kart.toml")]
    Retime(Retime),
    /// Join the best sectors of any laps into the ideal lap
    #[command(after_help = "Example:\n  lapgate ideal mine team-mate -o Telemetry")]
    Ideal(Ideal),
    /// Write a page that shows where laps gain and lose time
    #[command(
        after_help = "Examples:\n  lapgate compare Telemetry -o best.html\n  lapgate compare first.csv second.csv -o two.html"
    )]
    Compare(Compare),
    /// Write laps as Parquet or for MoTeC i2
    #[command(after_help = "Example:\n  lapgate export Telemetry --to motec -o session.ld")]
    Export(Export),
    /// Relay Art of Rally's mod to its observers, record every driver, and serve the dashboard
    #[command(
        after_help = "Examples:\n  lapgate serve\n  lapgate serve --public-url https://rally.example\n  lapgate serve --forward \"https://rally.example/#key=...\""
    )]
    Serve(Serve),
    /// Open, close and list a league's events
    #[command(
        after_help = "Examples:\n  lapgate event open \"Round 1\" --stage Noormarkku --stage Lamppi --attempts 2 -o league\n  lapgate event close \"Round 1\" -o league"
    )]
    Event(EventArgs),
    /// List a league's stages, or name one
    #[command(after_help = "Example:\n  lapgate stage \"Sardinia 2\" --name Villacidro -o league")]
    Stage(StageArgs),
    /// Show an event's results and the season
    #[command(after_help = "Example:\n  lapgate results --event \"Round 1\" -o league")]
    Results(ResultsArgs),
    /// Print a remote driver's own link to this relay
    #[command(after_help = "Example:\n  lapgate invite Blue")]
    Invite(Invite),
    /// Print this relay's keys
    #[command(after_help = "Example:\n  lapgate keys --renew watcher")]
    Keys(Keys),
    /// Play laps into a relay as a driver
    #[command(after_help = "Example:\n  lapgate replay Telemetry --to ws://localhost:4593 --speed 2")]
    Replay(Replay),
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
    #[arg(short, long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Listen {
    /// Where to listen, as ADDRESS:PORT or PORT. Any address but loopback makes keys necessary [default: localhost:4593]
    #[arg(long = "listen", value_name = "ADDR", value_parser = socket_address)]
    pub address: Option<SocketAddr>,
}

#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    pub folder: Folder,
    /// Serve the dashboard, with cars that drive until Ctrl-C
    #[arg(long)]
    pub live: bool,
    /// The number of live cars
    #[arg(long, default_value_t = 6, requires = "live", value_parser = clap::value_parser!(u16).range(1..=200))]
    pub cars: u16,
    /// How many times faster than life they drive
    #[arg(long, value_name = "X", default_value_t = 1.0, requires = "live", value_parser = positive)]
    pub speed: f64,
    #[command(flatten)]
    pub listen: Listen,
}

#[derive(Args)]
pub struct Record {
    /// A log, a folder of logs or laps, -, serial:PORT[@BAUD], dirt://HOST:PORT, forza://HOST:PORT, gt7://CONSOLE
    /// or a relay's ws://HOST:PORT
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
    /// Record this many logs at once. Without it, all cores are used
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub jobs: Option<NonZeroUsize>,
    /// Also appear as a driver on this relay
    #[arg(long, value_name = "URL")]
    pub publish: Option<Address>,
    /// Name a table's columns where the usual names fail: time, lat, lon, x, z, altitude, speed, heading, lap
    #[arg(long, value_name = "ROLE=NAME[:UNIT],...")]
    pub columns: Option<ColumnNames>,
}

#[derive(Args)]
pub struct Laps {
    /// Lap files or folders
    #[arg(value_name = "PATH", default_value = DEFAULT_FOLDER)]
    pub paths: Vec<PathBuf>,
    /// Print an array of the laps' metadata
    #[arg(long)]
    pub json: bool,
    /// Only this driver's laps
    #[arg(long, value_name = "NAME")]
    pub driver: Option<String>,
    /// Only the tracks with this in their name, or with this id
    #[arg(long, value_name = "NAME")]
    pub track: Option<String>,
    /// Only this year, month or day, or a range such as 2026-05..2026-06-14
    #[arg(long, value_name = "DATE")]
    pub date: Option<Days>,
}

#[derive(Args)]
pub struct Rule {
    /// The lap's id, as the lap table shows it, or its file
    pub lap: PathBuf,
    #[command(flatten)]
    pub decision: Decision,
    /// Why
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub reason: String,
    /// The lap folder [default: Telemetry, or the file's own]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Decision {
    /// Neither the lap nor its sectors count
    #[arg(long)]
    pub strike: bool,
    /// The lap counts, whatever the timer said
    #[arg(long)]
    pub allow: bool,
    /// The lap takes this much longer
    #[arg(long, value_name = "SECONDS")]
    pub penalty: Option<f64>,
    /// Take back the lap's latest ruling
    #[arg(long)]
    pub undo: bool,
}

#[derive(Args)]
pub struct Retime {
    /// The lap folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// The track file with the new gates
    #[arg(long, value_name = "FILE")]
    pub track: PathBuf,
}

#[derive(Args)]
pub struct Ideal {
    /// Lap files or folders. The first gives the gates
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub folder: Folder,
}

#[derive(Args)]
pub struct Compare {
    /// Laps, against the first: a file, a folder for its best lap, an id, best, best:DRIVER or session:ID.
    /// A folder, a driver or a session alone is its best lap against its ideal lap
    #[arg(required = true, value_name = "LAP")]
    pub paths: Vec<PathBuf>,
    /// The page to write
    #[arg(short, long, value_name = "FILE.html", required_unless_present = "json")]
    pub output: Option<PathBuf>,
    /// Print the gaps, the corners and the channels as JSON
    #[arg(long)]
    pub json: bool,
    /// The lap folder in which ids and best laps are sought
    #[arg(long = "in", value_name = "DIR", default_value = DEFAULT_FOLDER)]
    pub folder: PathBuf,
}

#[derive(Args)]
pub struct Export {
    /// Lap files or folders. A folder's ideal laps are left out
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The format
    #[arg(long)]
    pub to: Format,
    /// Only this driver's laps, or with "" those without a driver. A MoTeC file has one driver
    #[arg(long, value_name = "NAME")]
    pub driver: Option<String>,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// One table of all rows
    Parquet,
    /// A .ld file, and a .ldx with the lap markers beside it
    Motec,
}

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    pub listen: Listen,
    #[command(flatten)]
    pub folder: Folder,
    /// Where others reach this relay, such as through a reverse proxy. It makes keys necessary
    #[arg(long, value_name = "URL")]
    pub public_url: Option<Address>,
    /// Carry the game on to a league's relay, with the link from its organiser
    #[arg(long, value_name = "LINK")]
    pub forward: Option<Address>,
    /// Let that league change the stage in the game
    #[arg(long, requires = "forward")]
    pub allow_commands: bool,
    /// Only offer a league's events here, to observers that cannot send a key, with the watchers' link
    #[arg(long, value_name = "LINK", conflicts_with_all = ["forward", "public_url", "output"])]
    pub watch: Option<Address>,
}

/// Needed only by a user with several relays.
#[derive(Args)]
pub struct WhichRelay {
    /// The relay's lap folder, if you have several relays
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Or its public URL
    #[arg(long = "relay", value_name = "URL", conflicts_with = "output")]
    pub url: Option<Address>,
}

#[derive(Args)]
pub struct Invite {
    /// The driver's name, which is also their folder's
    pub name: String,
    #[command(flatten)]
    pub relay: WhichRelay,
    /// Take the driver's link away instead
    #[arg(long)]
    pub revoke: bool,
}

#[derive(Args)]
pub struct Keys {
    #[command(flatten)]
    pub relay: WhichRelay,
    /// Replace a key, and cut off those who use the old one
    #[arg(long)]
    pub renew: Option<Holder>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Holder {
    Organiser,
    Watcher,
}

#[derive(Args)]
pub struct Replay {
    /// Lap files or folders. A folder's ideal laps are left out
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The relay
    #[arg(long, value_name = "URL")]
    pub to: Address,
    /// How many times faster than life
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = positive)]
    pub speed: f64,
    /// Who is driving, where it is not the laps' own driver
    #[arg(long, value_name = "NAME")]
    pub driver: Option<String>,
}

fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.replace("localhost", "127.0.0.1");
    let with_port = || text.parse().map(|ip: IpAddr| (ip, relay::PORT).into());
    let on_loopback = || text.trim_start_matches(':').parse().map(|port: u16| ([127, 0, 0, 1], port).into());
    text.parse().or_else(|_| with_port()).or_else(|_| on_loopback()).map_err(|_| "it must be like 127.0.0.1:4593")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.001..=1e6).contains(number)).ok_or("it must be a number from 0.001 to 1000000")
}

fn at_least_one(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().or(Err("give a whole number from 1 up"))
}
