//! The commands that run a league's events, and show its results.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use jiff::Timestamp;
use lapgate::analysis::{CommonGates, Order, ResultSheet, Season, Standings};
use lapgate::store::{self, League};

use crate::args::{DEFAULT_FOLDER, Folder};
use crate::print;

#[derive(Args)]
pub struct EventArgs {
    #[command(subcommand)]
    action: Action,
    /// The lap folder
    #[arg(short, long, value_name = "DIR", default_value = DEFAULT_FOLDER, global = true)]
    output: PathBuf,
}

#[derive(Subcommand)]
enum Action {
    /// Make an event
    Open {
        /// The event's name
        name: String,
        /// A stage's name, a part of that, or its id. Give one for each stage
        #[arg(long = "stage", value_name = "STAGE", required = true)]
        stages: Vec<String>,
        /// When it opens, such as 2027-03-06T20:00+01:00 [default: now]
        #[arg(long, value_name = "TIME", value_parser = time)]
        from: Option<Timestamp>,
        /// When it closes by itself
        #[arg(long, value_name = "TIME", value_parser = time)]
        until: Option<Timestamp>,
        /// Count only this many of a driver's first runs on each stage
        #[arg(long, value_name = "N")]
        attempts: Option<u32>,
    },
    /// Close an event now
    Close {
        /// The event's name
        name: String,
    },
    /// Take an event out of the season. Its laps stay
    Remove {
        /// The event's name
        name: String,
    },
    /// Set the points for each position in an event
    Points {
        /// From the first, such as 10,8,6
        #[arg(required = true, value_delimiter = ',')]
        points: Vec<u32>,
    },
    /// List the events
    List,
}

#[derive(Args)]
pub struct StageArgs {
    /// A stage's name, a part of that, or its id. Without it, the stages are listed
    #[arg(requires = "name")]
    stage: Option<String>,
    /// What to call it. An empty name brings back its own
    #[arg(long, requires = "stage")]
    name: Option<String>,
    #[command(flatten)]
    folder: Folder,
}

#[derive(Args)]
pub struct ResultsArgs {
    /// This event [default: the one that opened last]
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// All laps, whatever the events
    #[arg(long, conflicts_with = "event")]
    all: bool,
    /// Print the tables and the season as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    folder: Folder,
}

fn time(text: &str) -> Result<Timestamp, &'static str> {
    text.parse().map_err(|_| "write a time with its zone, such as 2027-03-06T20:00+01:00 or 2027-03-06T19:00Z")
}

/// A mistyped folder must not become a second league.
fn standings(folder: &Path) -> Result<Standings> {
    ensure!(folder.is_dir(), "{} is no folder: name the relay's with -o", folder.display());
    Ok(Standings::of(CommonGates::default().apply(store::find(folder)?)))
}

pub fn event(EventArgs { action, output }: EventArgs) -> Result<()> {
    let standings = standings(&output)?;
    let order = match action {
        Action::Open { name, stages, from, until, attempts } => {
            Some(Order::Open { name, stages, from, until, attempts })
        }
        Action::Close { name } => Some(Order::Close(name)),
        Action::Remove { name } => Some(Order::Remove(name)),
        Action::Points { points } => Some(Order::Points(points)),
        Action::List => None,
    };
    let league = order.map_or_else(|| League::load(&output), |order| order.carry_out(&output, &standings))?;
    print(ResultSheet::events(Season { standings: &standings, league: &league }).to_string())
}

pub fn stage(args: StageArgs) -> Result<()> {
    let folder = &args.folder.output;
    let standings = standings(folder)?;
    let league = match args.stage.zip(args.name) {
        Some((stage, name)) => Order::Name { stage, name }.carry_out(folder, &standings)?,
        None => League::load(folder)?,
    };
    let season = Season { standings: &standings, league: &league };
    standings.tracks().iter().try_for_each(|track| print(format!("{}  {}\n", track.id.short(), season.name_of(track))))
}

pub fn results(args: &ResultsArgs) -> Result<()> {
    let standings = standings(&args.folder.output)?;
    let league = League::load(&args.folder.output)?;
    let season = Season { standings: &standings, league: &league };
    let event = match &args.event {
        Some(name) => Some(league.event(name)?),
        None if args.all => None,
        None => league.current(),
    };
    if args.json {
        let name = event.map(|event| &event.name);
        let results = serde_json::json!({ "event": name, "tables": season.results(event), "season": season.scores() });
        return print(store::indented_json(&results));
    }
    print(ResultSheet::results(season, event).to_string())
}
