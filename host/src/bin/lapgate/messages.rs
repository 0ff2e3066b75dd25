//! What goes to standard error: the library's messages, errors with the option that mends them, and progress.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lapgate::Error;
use lapgate::error::{InputError, RelayError};
use lapgate::source::Progress;

/// Progress is shown this often on a terminal, and this often in a file.
const ON_TERMINAL: Duration = Duration::from_millis(200);
const IN_FILE: Duration = Duration::from_secs(2);
/// Wipes the progress off a terminal's line.
const WIPE: &str = "                        \r";

/// An error in the command line that only the command can see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongCall(pub &'static str);

pub fn start() {
    if log::set_logger(&Messages).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
}

pub fn is_wrong_call(error: &anyhow::Error) -> bool {
    error.is::<WrongCall>() || matches!(error.downcast_ref().map(Error::cause), Some(Error::Request(_)))
}

pub fn report(error: &anyhow::Error) {
    let hint = match error.downcast_ref().map(Error::cause) {
        Some(Error::Input(InputError::NoHeader)) => {
            ". For a table, name the columns, as in --columns time=NAME,lat=NAME,lon=NAME"
        }
        Some(Error::Input(InputError::NoPosition(_))) => {
            ". Name them, as in --columns lat=NAME,lon=NAME or x=NAME,z=NAME"
        }
        Some(Error::Input(InputError::NoTimeUnit)) => ": name the unit, as in --columns time=NAME:ms",
        Some(Error::Relay(RelayError::NoRelay | RelayError::NotPublic(_))) => {
            ". Start the league's relay with lapgate serve --public-url URL"
        }
        Some(Error::Relay(RelayError::SeveralRelays(_))) => ". Choose one with --relay URL or -o DIR",
        _ => "",
    };
    log::error!("{error:#}{hint}");
}

/// Shows how far a long file has been read.
pub fn progress() -> Progress {
    let due = Mutex::new(Instant::now() + ON_TERMINAL);
    Arc::new(move |done, size| {
        let Some(mut due) = due.lock().ok().filter(|due| **due <= Instant::now()) else { return };
        let text = format!("{}% of {} MB", 100 * done / size.max(1), size.div_ceil(1_000_000));
        if io::stderr().is_terminal() {
            say(&format!("{text}\r"));
            *due = Instant::now() + ON_TERMINAL;
        } else {
            log::info!("{text}");
            *due = Instant::now() + IN_FILE;
        }
    })
}

fn say(text: &str) {
    let wipe = if io::stderr().is_terminal() { WIPE } else { "" };
    // Nobody can be told that standard error is gone.
    let _ = io::stderr().write_all(format!("{wipe}{text}").as_bytes());
}

struct Messages;

impl log::Log for Messages {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("lapgate")
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) && !lapgate::record::hold_back(record) {
            lapgate::web::pass_on(record);
            let text = record.args().to_string().replace(|letter: char| letter.is_control() && letter != '\n', " ");
            let kind = if record.level() == log::Level::Error { "error: " } else { "" };
            say(&format!("lapgate: {kind}{}\n", text.trim_end()));
        }
    }

    fn flush(&self) {}
}
