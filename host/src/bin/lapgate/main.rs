//! The `lapgate` command. Results go to standard output, and messages to standard error.

mod args;
mod choice;
#[cfg(windows)]
mod console;
mod laps;
mod league;
mod messages;
mod open;
mod record;
mod relay;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use lapgate::Track;
use lapgate::model::Stop;
use lapgate::store::exit_tidily;

use crate::args::{Cli, Command};

const OUTPUT_BYTES: usize = 1 << 16;
/// The exit status after a signal, as shells give it for Ctrl-C.
const STOPPED: i32 = 130;

fn main() -> ExitCode {
    messages::start();
    if let Some(paths) = open::dropped_paths() {
        return open::from_desktop(paths);
    }
    let outcome = match Cli::parse().command {
        Command::Demo(args) if args.live => relay::live_demo(&args),
        Command::Demo(args) => record::demo(&args),
        Command::Open(args) => open::open(args),
        Command::Record(args) => record::record(args),
        Command::Laps(args) => laps::list(args),
        Command::Rule(args) => laps::rule(&args),
        Command::Retime(args) => laps::retime(&args),
        Command::Ideal(args) => exit_on_signal().and_then(|()| laps::ideal(&args)),
        Command::Compare(args) => exit_on_signal().and_then(|()| laps::compare(&args)),
        Command::Export(args) => exit_on_signal().and_then(|()| laps::export(&args)),
        Command::Serve(args) => relay::serve(args),
        Command::Event(args) => league::event(args),
        Command::Stage(args) => league::stage(args),
        Command::Results(args) => league::results(&args),
        Command::Invite(args) => relay::invite(&args),
        Command::Keys(args) => relay::keys(&args),
        Command::Replay(args) => relay::replay(args),
        Command::Track { file } => {
            Track::load(file).and_then(|track| track.logger_line()).map_err(Into::into).and_then(print)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lapgate", &mut script);
            print(&script)
        }
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    messages::report(&error);
    ExitCode::from(if messages::is_wrong_call(&error) { 2 } else { 1 })
}

fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    print_with(|output| output.write_all(bytes.as_ref()))
}

/// A reader that has had enough, such as `head`, is no failure.
fn print_with(write: impl FnOnce(&mut BufWriter<io::Stdout>) -> io::Result<()>) -> Result<()> {
    let mut output = BufWriter::with_capacity(OUTPUT_BYTES, io::stdout());
    match write(&mut output).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// For a command that has nothing to save, but may have temporary files.
fn exit_on_signal() -> Result<()> {
    Ok(ctrlc::set_handler(|| exit_tidily(STOPPED))?)
}

/// Ctrl-C, SIGTERM and closing the console end a recording properly. A second signal ends the program at once.
fn stop_on_signal() -> Result<Stop> {
    let stop = Stop::default();
    let handled = stop.clone();
    ctrlc::set_handler(move || if handled.is_requested() { exit_tidily(STOPPED) } else { handled.request() })?;
    #[cfg(windows)]
    console::stop_on_close(&stop)?;
    Ok(stop)
}
