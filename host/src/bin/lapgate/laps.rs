//! The commands that record laps and read them.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use lapgate::lap::{self, Sheet};
use lapgate::record::{Options, Recording};
use lapgate::source::Source;
use lapgate::{Lap, LapFolder, Sampling, Session, Subject, Track, demo};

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
    let options = Options {
        output: args.folder.output.clone(),
        track: args.track.map(Track::load).transpose()?,
        sampling: Sampling { frequency: args.frequency, channels: args.channels },
        driver: args.driver,
        columns: args.columns.unwrap_or_default(),
        stop: stop_on_signal()?,
        ..Options::default()
    };
    let (stop, mut recording) = (options.stop.clone(), Recording::new(options));
    let mut outcome = Ok(());
    for source in Source::parse_all(&args.sources)?.iter().take_while(|_| !stop.is_requested()) {
        // One bad log does not keep the others from being timed.
        if let Err(error) = recording.read(source)
            && let Err(earlier) = std::mem::replace(&mut outcome, Err(error))
        {
            log::error!("{earlier:#}");
        }
    }
    outcome.and(recording.finish().and_then(|laps| report(laps, &args.folder)))
}

pub fn list(args: &args::Laps) -> Result<()> {
    let laps = find_all(&args.paths)?;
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

pub fn find_all(paths: &[PathBuf]) -> Result<Vec<Lap>> {
    let found =
        paths.iter().map(|path| path.metadata().context(path.display().to_string()).and_then(|_| lap::find(path)));
    Ok(found.collect::<Result<Vec<_>>>()?.concat())
}

pub fn report(laps: Vec<Lap>, folder: &args::Folder) -> Result<()> {
    if !laps.is_empty() {
        log::info!("the laps are in {}", folder.output.display());
    }
    print(Sheet::new(laps).to_string())
}
