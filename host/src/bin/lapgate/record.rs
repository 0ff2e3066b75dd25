//! The commands that record laps.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use lapgate::analysis::Sheet;
use lapgate::record::{Feed, Listener, Options, Recording};
use lapgate::relay::{self, Address, Publisher, Uplink, UplinkOptions};
use lapgate::source::Context;
use lapgate::{Lap, LapFolder, Sampling, Session, Subject, Track, demo, store};

use crate::messages::{self, WrongCall};
use crate::{args, print, stop_on_signal};

const DEMO_LAPS: f64 = 5.4;
/// A relay that takes nothing for this long is left, once the recording is over.
const PUBLISHING_PATIENCE: Duration = Duration::from_secs(3);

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
    // A live source may say nothing until the driver has set off.
    store::check_writable(&args.folder.output)?;
    let name = match &args.driver {
        None if args.publish.is_some() => Some(Publisher::name_for(&args.sources, &args.folder.output)?),
        given => given.clone(),
    };
    let publishing =
        UplinkOptions { name, sends_laps: true, folder: Some(args.folder.output.clone()), ..UplinkOptions::default() };
    let uplink = args.publish.map(|relay| Uplink::start(relay, publishing, |_, _| {}));
    let options = Options {
        output: args.folder.output.clone(),
        track: args.track.map(Track::load).transpose()?,
        sampling: Sampling { frequency: args.frequency, channels: args.channels },
        driver: args.driver,
        context: Context {
            columns: args.columns.unwrap_or_default(),
            stop: stop_on_signal()?,
            progress: Some(messages::progress()),
        },
        listener: uplink.clone().map(publisher),
        quiet: false,
    };
    let relay = args.sources.iter().find_map(|source| source.to_str()?.parse::<Address>().ok());
    let outcome = match relay {
        None => record_feeds(&args.sources, options, args.jobs, &args.folder),
        Some(_) if args.sources.len() > 1 || uplink.is_some() || options.driver.is_some() => {
            bail!(WrongCall("a relay has drivers of its own: it takes no other source, --driver or --publish"))
        }
        Some(address) => report(relay::record(&address, options)?, &args.folder),
    };
    if uplink.is_some_and(|uplink| !uplink.finish(PUBLISHING_PATIENCE)) {
        log::warn!("the relay did not get all of the recording");
    }
    outcome
}

fn publisher(uplink: Uplink) -> Listener {
    let publisher = Mutex::new(Publisher::new(uplink));
    Arc::new(move |news| publisher.lock().unwrap_or_else(PoisonError::into_inner).hear(news))
}

pub fn record_feeds(
    sources: &[PathBuf],
    options: Options,
    jobs: Option<NonZeroUsize>,
    folder: &args::Folder,
) -> Result<()> {
    let stop = options.context.stop.clone();
    let feeds = Feed::parse_all(sources, &options.context)?;
    let mut recording = Recording::new(options);
    let mut outcome = Ok(());
    let begun = recording.read_all(&feeds, jobs.unwrap_or_else(usual_jobs), |error| {
        if let Err(earlier) = std::mem::replace(&mut outcome, Err(error.into())) {
            messages::report(&earlier);
        }
    });
    if let Some(last) = feeds[..begun].last()
        && stop.is_requested()
    {
        tell_of_stop(last, feeds.len() - begun);
    }
    let finished = recording.finish().map_err(Into::into).and_then(|laps| report(laps, folder));
    outcome.and(finished)
}

/// One more than there are cores, since a log that is ready may wait for its turn.
fn usual_jobs() -> NonZeroUsize {
    match thread::available_parallelism() {
        Ok(cores) if cores.get() > 1 => cores.saturating_add(1),
        _ => NonZeroUsize::MIN,
    }
}

/// A port or a game has no other end than a signal, so there nothing is cut short.
fn tell_of_stop(feed: &Feed, unread: usize) {
    match feed {
        Feed::Source(source) if source.is_endless() => {}
        Feed::Source(source) => log::warn!("a signal cut the recording short: the rest of {source} was not read"),
        Feed::Laps(_) => log::warn!("a signal cut the recording short: some lap files may not have been read"),
    }
    if unread > 0 {
        log::warn!("sources that were not read at all: {unread}");
    }
}

pub fn report(laps: Vec<Lap>, folder: &args::Folder) -> Result<()> {
    if !laps.is_empty() {
        log::info!("the laps are in {}", folder.output.display());
    }
    print(Sheet::new(laps).to_string())
}
