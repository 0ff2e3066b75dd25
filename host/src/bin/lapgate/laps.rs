//! The commands that read laps, or change how they stand.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use lapgate::analysis::compare::Comparison;
use lapgate::analysis::{self, Filter, Sheet, Standings, Winners};
use lapgate::error::{Error, RequestError};
use lapgate::model::Decision;
use lapgate::store::TrackLaps;
use lapgate::{Lap, Track, export, store};

use crate::messages::WrongCall;
use crate::{args, print, print_with};

pub fn list(args: args::Laps) -> Result<()> {
    let all = Standings::of(store::find_all(&args.paths)?);
    let is_empty = all.tracks().is_empty();
    let standings = all.filtered(&Filter { driver: args.driver, track: args.track, days: args.date });
    if args.json {
        return print_with(|output| standings.write_listing(output));
    }
    if is_empty {
        log::info!("there are no laps here yet: lapgate record makes them");
    } else if standings.tracks().is_empty() {
        log::info!("no lap here has that driver, track and date");
    }
    print_with(|output| write!(output, "{}", Sheet::from(standings)))
}

pub fn rule(args: &args::Rule) -> Result<()> {
    let decision = match args.decision {
        args::Decision { strike: true, .. } => Decision::Strike,
        args::Decision { allow: true, .. } => Decision::Allow,
        args::Decision { penalty: Some(seconds), .. } => Decision::Penalty { seconds },
        _ => Decision::Undo,
    };
    let named_folder = args.output.as_deref();
    let lap = open_lap(&args.lap, named_folder.unwrap_or(Path::new(args::DEFAULT_FOLDER)))?;
    let own_folder = if args.lap.exists() { lap.directory() } else { Path::new(args::DEFAULT_FOLDER) };
    let folder = named_folder.unwrap_or(own_folder);
    let ruled = analysis::rule(&lap, decision, &args.reason, folder)?;

    let mut session = store::find_all(&[folder, ruled.directory()])?;
    session.retain(|other| other.metadata.session == ruled.metadata.session && !other.metadata.ideal);
    print(Sheet::new(session).to_string())
}

/// A lap by its file, or else by its id in a folder.
fn open_lap(name: &Path, folder: &Path) -> Result<Lap> {
    let id = name.to_str().filter(|id| !name.exists() && id.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let Some(id) = id else { return Ok(Lap::open(name)?) };
    let laps = store::find(folder)?;
    Ok(store::with_id(&laps, id).with_context(|| folder.display().to_string())?.clone())
}

pub fn retime(args: &args::Retime) -> Result<()> {
    ensure!(args.folder.is_dir(), "{} is no folder", args.folder.display());
    let retimed = analysis::retime(&args.folder, &Track::load(&args.track)?)?;
    log::info!("later recordings in this folder are timed on {}", retimed.track_file.display());
    print(Sheet::new(retimed.laps).to_string())
}

pub fn ideal(args: &args::Ideal) -> Result<()> {
    let gathered = analysis::gather(&args.paths)?;
    let mut has_written = false;
    for laps in &gathered.tracks {
        match analysis::ideal::write(laps, &args.folder.output) {
            Ok(ideal) => {
                print(describe_ideal(&ideal))?;
                has_written = true;
            }
            Err(error) if gathered.tracks.len() > 1 => log::warn!("{}: {error}", laps[0].metadata.track_name),
            Err(error) => return Err(error.into()),
        }
    }
    ensure!(has_written, "no track has an ideal lap");
    Ok(())
}

fn describe_ideal(ideal: &Lap) -> String {
    let origins = ideal.metadata.ideal_sector_origin.iter().zip(&ideal.metadata.ideal_sector_driver);
    let mut text = format!("{}  {}\n", ideal.result.time, ideal.path.display());
    for (sector, (file, driver)) in origins.enumerate() {
        let time = ideal.result.sector(sector).unwrap_or_default();
        text += format!("  S{}  {time}  {file}  {driver}", sector + 1).trim_end();
        text.push('\n');
    }
    text
}

pub fn compare(args: &args::Compare) -> Result<()> {
    let comparison = match args.paths.as_slice() {
        [folder] if folder.is_dir() => Comparison::of_folder(folder)?,
        [name] => match Choice::parse(name) {
            Some(choice) => {
                choose(name, &args.folder, None)?;
                Comparison::of_best(&args.folder, |lap| choice.admits(lap))?
            }
            None => bail!(WrongCall("name two laps or more, or one folder, driver or session")),
        },
        names => {
            let mut laps = Vec::new();
            for name in names {
                laps.push(choose(name, &args.folder, laps.first())?);
            }
            Comparison::of(&laps)?
        }
    };
    if let Some(page) = &args.output {
        export::page(&comparison.to_html(), page)?;
    }
    match &args.output {
        Some(page) if !args.json => print(format!("{comparison}{}\n", page.display())),
        _ => print(serde_json::to_string(&comparison)? + "\n"),
    }
}

/// Some of a folder's laps, whose best is meant.
enum Choice<'a> {
    All,
    Driver(&'a str),
    Session(&'a str),
}

impl<'a> Choice<'a> {
    fn parse(name: &'a Path) -> Option<Self> {
        if name.exists() {
            return name.is_dir().then_some(Self::All);
        }
        match name.to_str()?.split_once(':') {
            Some(("best", driver)) => Some(Self::Driver(driver)),
            Some(("session", id)) => Some(Self::Session(id)),
            _ => (name == "best").then_some(Self::All),
        }
    }

    fn admits(&self, lap: &Lap) -> bool {
        match self {
            Self::All => true,
            Self::Driver(name) => lap.metadata.driver.to_lowercase() == name.to_lowercase(),
            Self::Session(id) => lap.metadata.session.to_string().starts_with(id),
        }
    }
}

/// A lap by its file or its id, or the best of a folder, a driver or a session: on the `first` lap's track, or else
/// on the one driven last.
fn choose(name: &Path, folder: &Path, first: Option<&Lap>) -> Result<Lap> {
    let Some(choice) = Choice::parse(name) else { return open_lap(name, folder) };
    let is_wanted = |lap: &&Lap| choice.admits(lap);
    let standings = Standings::of(store::find(if name.is_dir() { name } else { folder })?);
    let is_firsts = |track: &TrackLaps| track.laps().any(|lap| Some(lap.id()) == first.map(Lap::id));
    let best = |track| Some((is_firsts(track), Winners::among(track.laps().filter(is_wanted)).lap?));
    let bests = standings.tracks().iter().filter_map(best);
    let chosen = bests.max_by_key(|(is_firsts, lap)| (*is_firsts, lap.metadata.time_stamp));
    chosen.map(|(_, lap)| lap.clone()).with_context(|| format!("no valid lap is found for {}", name.display()))
}

pub fn export(args: &args::Export) -> Result<()> {
    let mut laps = driven_laps(&args.paths)?;
    if let Some(driver) = &args.driver {
        laps.retain(|lap| Choice::Driver(driver).admits(lap));
        ensure!(!laps.is_empty(), "no lap here has the driver \"{driver}\"");
    }
    match args.to {
        args::Format::Parquet => export::parquet(&laps, &args.output)?,
        args::Format::Motec => match export::motec(&laps, &args.output) {
            Err(error @ Error::Request(RequestError::SeveralDrivers)) => {
                bail!("{error}: choose with --driver NAME, or --driver \"\" for the laps without one")
            }
            written => written?,
        },
    }
    print(format!("{}\n", args.output.display()))
}

/// The laps that are named, and those that were driven in the folders that are named, each once.
pub fn driven_laps(paths: &[PathBuf]) -> Result<Vec<Lap>> {
    let named: HashSet<_> =
        paths.iter().filter(|path| !path.is_dir()).filter_map(|path| Some(Lap::open(path).ok()?.id())).collect();
    let mut laps = store::find_all(paths)?;
    laps.retain(|lap| named.contains(&lap.id()) || (!lap.metadata.ideal && lap.path.exists()));
    Ok(laps)
}
