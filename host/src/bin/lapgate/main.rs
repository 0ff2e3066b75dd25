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

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use lapgate::Track;
use lapgate::model::Stop;

use crate::args::{Cli, Command};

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
        Command::Ideal(args) => laps::ideal(&args),
        Command::Compare(args) => laps::compare(&args),
        Command::Export(args) => laps::export(&args),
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

/// A reader that has had enough, such as `head`, is no failure.
fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    match io::stdout().write_all(bytes.as_ref()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Ctrl-C, SIGTERM and closing the console end a recording properly. A second signal ends the program at once.
fn stop_on_signal() -> Result<Stop> {
    let stop = Stop::default();
    let handled = stop.clone();
    ctrlc::set_handler(move || if handled.is_requested() { std::process::exit(130) } else { handled.request() })?;
    #[cfg(windows)]
    console::stop_on_close(&stop)?;
    Ok(stop)
}
