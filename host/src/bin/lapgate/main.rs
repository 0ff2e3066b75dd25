//! The `lapgate` command. Results go to standard output, and messages to standard error.

mod args;
mod laps;
mod relay;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use lapgate::source::Stop;
use lapgate::{Track, WrongCall};

use crate::args::{Cli, Command};

fn main() -> ExitCode {
    if log::set_logger(&Messages).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
    let outcome = match Cli::parse().command {
        Command::Demo(args) if args.live => relay::live_demo(&args),
        Command::Demo(args) => laps::demo(&args),
        Command::Record(args) => laps::record(args),
        Command::Laps(args) => laps::list(&args),
        Command::Ideal(args) => laps::ideal(&args),
        Command::Compare(args) => laps::compare(&args),
        Command::Export(args) => laps::export(&args),
        Command::Serve(args) => relay::serve(args),
        Command::Invite(args) => relay::invite(&args),
        Command::Keys(args) => relay::keys(&args),
        Command::Replay(args) => relay::replay(args),
        Command::Track { file } => Track::load(file).and_then(|track| track.logger_line()).and_then(print),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lapgate", &mut script);
            print(&script)
        }
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    log::error!("{error:#}");
    ExitCode::from(if error.chain().any(|cause| cause.is::<WrongCall>()) { 2 } else { 1 })
}

/// A reader that has had enough, such as `head`, is no failure.
fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    match io::stdout().write_all(bytes.as_ref()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Ctrl-C and SIGTERM end a recording properly. A second one ends the program at once.
fn stop_on_signal() -> Result<Stop> {
    let stop = Stop::default();
    let handled = stop.clone();
    ctrlc::set_handler(move || if handled.is_requested() { std::process::exit(130) } else { handled.request() })?;
    Ok(stop)
}

struct Messages;

impl log::Log for Messages {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("lapgate")
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            let text = record.args().to_string().replace(|letter: char| letter.is_control() && letter != '\n', " ");
            let kind = if record.level() == log::Level::Error { "error: " } else { "" };
            // Nobody can be told that standard error is gone.
            let _ = io::stderr().write_all(format!("lapgate: {kind}{}\n", text.trim_end()).as_bytes());
        }
    }

    fn flush(&self) {}
}
