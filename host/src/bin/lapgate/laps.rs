//! The commands that read laps, or change how they stand.

use std::collections::HashSet;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use lapgate::analysis::compare::Comparison;
use lapgate::analysis::{self, Filter, Sheet, Standings};
use lapgate::error::{Error, LapsError, RequestError};
use lapgate::model::Decision;
use lapgate::{Lap, Track, export, store};

use crate::choice::{self, Choice, Chooser};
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
    // The program ends sooner than it could free a season's laps.
    let sheet = ManuallyDrop::new(Sheet::from(standings));
    print_with(|output| write!(output, "{}", *sheet))
}

pub fn rule(args: &args::Rule) -> Result<()> {
    let decision = match args.decision {
        args::Decision { strike: true, .. } => Decision::Strike,
        args::Decision { allow: true, .. } => Decision::Allow,
        args::Decision { penalty: Some(seconds), .. } => Decision::Penalty { seconds },
        _ => Decision::Undo,
    };
    let lap_folder = args.output.as_deref().unwrap_or(Path::new(args::DEFAULT_FOLDER));
    let (lap, mut session) = match choice::as_id(&args.lap) {
        Some(id) => {
            let laps = store::find(lap_folder)?;
            (choice::with_id(&laps, id, lap_folder)?, laps)
        }
        None => {
            let lap = Lap::open(&args.lap)?;
            let folders: Vec<_> = args.output.as_deref().into_iter().chain([lap.directory()]).collect();
            let laps = store::find_all(&folders)?;
            (lap, laps)
        }
    };
    let folder = if args.output.is_none() && args.lap.exists() { lap.directory() } else { lap_folder };
    let ruled = analysis::rule(&lap, decision, &args.reason, folder)?;

    session.retain(|other| other.metadata.session == ruled.metadata.session && !other.metadata.ideal);
    if let Some(old) = session.iter_mut().find(|old| old.id() == ruled.id()) {
        *old = ruled;
    }
    print(Sheet::new(session).to_string())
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
        [name] => compare_best(name, &args.folder)?,
        names => compare_named(names, &args.folder)?,
    };
    if let Some(page) = &args.output {
        export::page(&comparison.to_html(), page)?;
    }
    match &args.output {
        Some(page) if !args.json => print(format!("{comparison}{}\n", page.display())),
        _ => print(serde_json::to_string(&comparison)? + "\n"),
    }
}

fn compare_best(name: &Path, folder: &Path) -> Result<Comparison> {
    let Some(choice) = Choice::parse(name) else {
        bail!(WrongCall("name two laps or more, or one folder, driver or session"));
    };
    match Comparison::of_best(folder, |lap| choice.admits(lap)) {
        Err(error) if matches!(error.cause(), Error::Laps(LapsError::NoneValid)) => bail!(choice::none_valid(name)),
        comparison => Ok(comparison?),
    }
}

fn compare_named(names: &[PathBuf], folder: &Path) -> Result<Comparison> {
    let mut chooser = Chooser::new(folder);
    let mut laps = Vec::new();
    for name in names {
        laps.push(chooser.choose(name, laps.first())?);
    }
    if names.iter().any(|name| name.exists()) {
        Ok(Comparison::of(&laps)?)
    } else {
        Ok(Comparison::among(chooser.standings()?, &laps)?)
    }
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
    laps.retain(|lap| named.contains(&lap.id()) || !lap.metadata.ideal);
    for lap in laps.extract_if(.., |lap| !named.contains(&lap.id()) && !lap.path.exists()) {
        log::warn!("left out {}: only its metadata is there", lap.path.display());
    }
    Ok(laps)
}
