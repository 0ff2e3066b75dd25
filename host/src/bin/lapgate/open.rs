//! `lapgate open`, and a start from Windows' desktop.

use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;

use anyhow::{Context as _, Result, bail};
use clap::{Args, CommandFactory};
use lapgate::error::{Error, LapsError, Location};
use lapgate::record::{Feed, Options};
use lapgate::relay::{Config, Server};
use lapgate::source::Context;
use lapgate::store;

use crate::args::{self, Cli};
use crate::messages::{self, WrongCall};
use crate::{print, record, stop_on_signal};

const FOLDER_IN_DOCUMENTS: &str = "lapgate";
const FIRST_VIEW: &str = "?view=sessions";

#[derive(Args)]
pub struct OpenArgs {
    /// A lap folder to show, and logs or folders of logs to record first
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The lap folder [default: the one among the paths, or Telemetry]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    listen: args::Listen,
    /// Only print the address
    #[arg(long)]
    no_browser: bool,
}

pub fn open(args: OpenArgs) -> Result<()> {
    open_or(args, args::DEFAULT_FOLDER.into())
}

/// The paths that were dropped on the program, which are none after a double click. `None` for a command line.
pub fn dropped_paths() -> Option<Vec<PathBuf>> {
    if !cfg!(windows) {
        return None;
    }
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    // A folder that happens to be called `laps` or `help` must not hide that command.
    let is_command = |word: &PathBuf| word == Path::new("help") || Cli::command().find_subcommand(word).is_some();
    (!paths.first().is_some_and(is_command) && paths.iter().all(|path| path.exists())).then_some(paths)
}

pub fn from_desktop(paths: Vec<PathBuf>) -> ExitCode {
    let args = OpenArgs { paths, output: None, listen: args::Listen { address: None }, no_browser: false };
    let documents = dirs::document_dir().context("this user has no folder for documents");
    let Err(error) = documents.and_then(|documents| open_or(args, documents.join(FOLDER_IN_DOCUMENTS))) else {
        return ExitCode::SUCCESS;
    };
    messages::report(&error);
    // The console closes with the program, and would take the reason with it.
    if io::stdin().is_terminal() {
        log::info!("press Enter to close");
        io::stdin().lines().next();
    }
    ExitCode::FAILURE
}

fn open_or(args: OpenArgs, usual_folder: PathBuf) -> Result<()> {
    let mut sources = args.paths;
    for path in &sources {
        path.metadata().with_context(|| path.display().to_string())?;
    }
    let folder = match args.output {
        Some(folder) => folder,
        None => take_lap_folder(&mut sources)?.unwrap_or(usual_folder),
    };
    let folder = args::Folder { output: folder };
    let stop = stop_on_signal()?;
    if !sources.is_empty() || !folder.output.is_dir() {
        store::check_writable(&folder.output)?;
    }
    let server = bind(Config { folder: folder.output.clone(), listen: args.listen.address, ..Config::default() })?;
    if !sources.is_empty() {
        let context = Context { stop: stop.clone(), progress: Some(messages::progress()), ..Context::default() };
        let options = Options { output: folder.output.clone(), context, ..Options::default() };
        // The other logs' laps are still worth showing.
        if let Err(error) = record::record_feeds(&sources, options, None, &folder) {
            messages::report(&error);
        }
    }
    if stop.is_requested() {
        return Ok(());
    }

    let link = first_view(&server.dashboard());
    log::info!("showing {} until Ctrl-C, at", folder.output.display());
    print(format!("{link}\n"))?;
    if !args.no_browser {
        // Some launchers return only when the browser ends.
        thread::spawn(move || {
            if let Err(error) = opener::open_browser(link) {
                log::warn!("no browser opened, so open that address yourself: {error}");
            }
        });
    }
    record::report(server.run(&stop)?, &folder)
}

fn take_lap_folder(paths: &mut Vec<PathBuf>) -> Result<Option<PathBuf>> {
    let mut folders: Vec<_> = paths.extract_if(.., |path| is_lap_folder(path)).collect();
    if folders.len() > 1 {
        bail!(WrongCall("one lap folder is shown at a time: name another with -o to gather these in it"));
    }
    Ok(folders.pop())
}

/// Any folder without logs is one, even if it has no laps yet.
fn is_lap_folder(path: &Path) -> bool {
    path.is_dir()
        && match Feed::parse_all(&[path], &Context::default()) {
            Ok(feeds) => matches!(feeds[..], [Feed::Laps(_)]),
            Err(error) => matches!(error.cause(), Error::Laps(LapsError::EmptyFolder)),
        }
}

fn bind(config: Config) -> Result<Server> {
    match Server::bind(config.clone()) {
        Err(Error::At { location: Location::Listener(_), .. }) if config.listen.is_none() => {
            log::info!("the usual port is taken, so Art of Rally's mod will not find this lapgate");
            Ok(Server::bind(Config { listen: Some((Ipv4Addr::LOCALHOST, 0).into()), ..config })?)
        }
        server => Ok(server?),
    }
}

/// The query stands before any key.
fn first_view(dashboard: &str) -> String {
    let (page, key) = dashboard.split_at(dashboard.find('#').unwrap_or(dashboard.len()));
    format!("{page}{FIRST_VIEW}{key}")
}
