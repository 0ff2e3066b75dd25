//! The commands that record laps and read them.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use lapgate::compare::Comparison;
use lapgate::lap::ideal::Winners;
use lapgate::lap::{self, Sheet};
use lapgate::record::{Options, Recording};
use lapgate::relay::{self, Address, Publisher, Uplink, UplinkOptions};
use lapgate::source::Source;
use lapgate::{Lap, LapFolder, Sampling, Session, Subject, Tap, Track, WrongCall, demo, export};

use crate::{args, print, stop_on_signal};

const DEMO_LAPS: f64 = 5.4;

pub fn demo(args: &args::Demo) -> Result<()> {
    let subject = Subject { track: demo::track(), channels: demo::channels(), driver: String::new() };
    let mut session = Session::new(LapFolder::open(&args.folder.output, subject)?.not_live(), &Sampling::default())?;
    let mut car = demo::Car::new(0);
    while car.laps() < DEMO_LAPS {
        session.record(&car.step())?;
    }
    report(session.finish()?, &args.folder)
}

pub fn record(args: args::Record) -> Result<()> {
    let name = args.driver.clone();
    let uplink =
        args.publish.map(|relay| Uplink::start(relay, UplinkOptions { name, ..UplinkOptions::default() }, |_, _| {}));
    let tap =
        uplink.clone().map(|uplink| Arc::new(move || Box::new(Publisher::new(uplink.clone())) as Box<dyn Tap>) as _);
    let options = Options {
        output: args.folder.output.clone(),
        track: args.track.map(Track::load).transpose()?,
        sampling: Sampling { frequency: args.frequency, channels: args.channels },
        driver: args.driver,
        columns: args.columns.unwrap_or_default(),
        stop: stop_on_signal()?,
        tap,
        quiet: false,
    };
    let relay = args.sources.iter().find_map(|source| source.to_str()?.parse::<Address>().ok());
    let outcome = match relay {
        None => record_sources(&args.sources, options, &args.folder),
        Some(_) if args.sources.len() > 1 || uplink.is_some() || options.driver.is_some() => {
            bail!(WrongCall("a relay has drivers of its own: it takes no other source, --driver or --publish".into()))
        }
        Some(address) => relay::record(&address, options).and_then(|laps| report(laps, &args.folder)),
    };
    if uplink.is_some_and(|uplink| !uplink.finish(Duration::from_secs(1))) {
        log::warn!("the relay did not get all of the recording");
    }
    outcome
}

fn record_sources(sources: &[PathBuf], options: Options, folder: &args::Folder) -> Result<()> {
    let (stop, mut recording) = (options.stop.clone(), Recording::new(options));
    let mut outcome = Ok(());
    for source in Source::parse_all(sources)?.iter().take_while(|_| !stop.is_requested()) {
        // One bad log does not keep the others from being timed.
        if let Err(error) = recording.read(source)
            && let Err(earlier) = std::mem::replace(&mut outcome, Err(error))
        {
            log::error!("{earlier:#}");
        }
    }
    outcome.and(recording.finish().and_then(|laps| report(laps, folder)))
}

pub fn list(args: &args::Laps) -> Result<()> {
    let laps = args.paths.iter().map(lap::find).collect::<Result<Vec<_>>>()?.concat();
    if args.json {
        return print(lap::indented_json(&laps.iter().map(|lap| &lap.metadata).collect::<Vec<_>>()));
    }
    if laps.is_empty() {
        log::info!("there are no laps here yet: lapgate record makes them");
    }
    print(Sheet::new(laps).to_string())
}

pub fn ideal(args: &args::Ideal) -> Result<()> {
    let gathered = lap::gather(&args.paths)?;
    let mut written = 0;
    for laps in &gathered.tracks {
        match lap::ideal::write(laps, &args.folder.output) {
            Ok(ideal) => {
                let origins = ideal.metadata.ideal_sector_origin.iter().zip(&ideal.metadata.ideal_sector_driver);
                let mut text = format!("{}  {}\n", ideal.metadata.duration(), ideal.path.display());
                for (sector, (file, driver)) in origins.enumerate() {
                    let time = ideal.metadata.sector(sector).unwrap_or_default();
                    text += &format!("{}\n", format!("  S{}  {time}  {file}  {driver}", sector + 1).trim_end());
                }
                written += print(text).map(|()| 1)?;
            }
            Err(error) if gathered.tracks.len() > 1 => log::warn!("{}: {error:#}", laps[0].metadata.track_name),
            Err(error) => return Err(error),
        }
    }
    ensure!(written > 0, "no track has an ideal lap");
    Ok(())
}

pub fn compare(args: &args::Compare) -> Result<()> {
    let best_in = |path: &PathBuf| match path.is_dir() {
        true => Winners::among(&lap::find(path)?)
            .lap
            .cloned()
            .with_context(|| format!("{} holds no valid lap", path.display())),
        false => Lap::open(path),
    };
    let comparison = match args.paths.as_slice() {
        [folder] if folder.is_dir() => Comparison::of_folder(folder)?,
        [_] => bail!(WrongCall("name two laps or more, or one folder".into())),
        paths => Comparison::of(&paths.iter().map(best_in).collect::<Result<Vec<_>>>()?)?,
    };
    export::write_whole(&args.output, |file| Ok(file.write_all(comparison.to_html().as_bytes())?))?;
    print(format!("{comparison}{}\n", args.output.display()))
}

pub fn export(args: &args::Export) -> Result<()> {
    let laps = driven_laps(&args.paths)?;
    match args.to {
        args::Format::Parquet => export::parquet(&laps, &args.output)?,
        args::Format::Motec => export::motec(&laps, &args.output)?,
    }
    print(format!("{}\n", args.output.display()))
}

/// The laps that are named, and those that were driven in the folders that are named.
pub fn driven_laps(paths: &[PathBuf]) -> Result<Vec<Lap>> {
    let mut laps = Vec::new();
    for path in paths {
        laps.extend(
            lap::find(path)?.into_iter().filter(|lap| !path.is_dir() || (!lap.metadata.ideal && lap.path.exists())),
        );
    }
    Ok(laps)
}

pub fn report(laps: Vec<Lap>, folder: &args::Folder) -> Result<()> {
    if !laps.is_empty() {
        log::info!("the laps are in {}", folder.output.display());
    }
    print(Sheet::new(laps).to_string())
}
