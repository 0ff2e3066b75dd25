//! The commands that run a relay or talk to one.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use lapgate::error::{Error, RelayError};
use lapgate::model::{Stop, Timed};
use lapgate::record::{News, Stopwatch};
use lapgate::relay::{self, Address, Config, KeySet, Keyring, Mirror, Publisher, Server, Uplink, UplinkOptions, Which};
use lapgate::{Sampling, Subject, demo};

use crate::laps::driven_laps;
use crate::record::report;
use crate::{args, print, stop_on_signal};

pub fn serve(args: args::Serve) -> Result<()> {
    if let Some(league) = args.watch {
        return mirror(league, &args.listen);
    }
    let config = Config {
        folder: args.folder.output.clone(),
        listen: args.listen.address,
        public_url: args.public_url,
        forward: args.forward,
        allow_commands: args.allow_commands,
    };
    let stop = stop_on_signal()?;
    let server = Server::bind(config)?;
    announce(&server)?;
    report(server.run(&stop)?, &args.folder)
}

fn mirror(league: Address, listen: &args::Listen) -> Result<()> {
    let stop = stop_on_signal()?;
    let mirror = Mirror::bind(league, listen.address)?;
    log::info!("until Ctrl-C, observers on this machine need no key at");
    print(format!("ws://{}/controllers\n", mirror.address()))?;
    Ok(mirror.run(&stop)?)
}

fn find(relay: &args::WhichRelay) -> Result<KeySet> {
    let which = match (&relay.url, &relay.output) {
        (Some(url), _) => Which::At(url),
        (None, Some(folder)) => Which::Recording(folder),
        (None, None) => Which::Likeliest(args::DEFAULT_FOLDER.as_ref()),
    };
    let set = Keyring::of_user()?.find(which)?;
    log::info!("this is the relay at {}", set.url);
    Ok(set)
}

fn announce(server: &Server) -> Result<()> {
    log::info!("relaying at {}, until Ctrl-C. The dashboard is at", server.address());
    print(server.dashboard() + "\n")
}

pub fn invite(args: &args::Invite) -> Result<()> {
    let set = find(&args.relay)?;
    if args.revoke {
        set.update(|keys| keys.revoke(&args.name))?;
        return Ok(());
    }
    if !set.is_public {
        return Err(Error::from(RelayError::NotPublic(set.url)).into());
    }
    let (keys, name) = set.update(|keys| keys.invite(&args.name))?;
    log::info!("{name} runs lapgate serve --forward with this link, and shows it to nobody else");
    keys.driver_links().filter(|(driver, _)| *driver == name).try_for_each(|(_, link)| print(link + "\n"))
}

pub fn keys(args: &args::Keys) -> Result<()> {
    let (keys, ()) = find(&args.relay)?.update(|keys| {
        match args.renew {
            Some(args::Holder::Organiser) => keys.renew_organiser(),
            Some(args::Holder::Watcher) => keys.renew_watcher(),
            None => {}
        }
        Ok(())
    })?;
    let drivers: String = keys.driver_links().map(|(name, link)| format!("driver     {link}  {name}\n")).collect();
    print(format!("organiser  {}\nwatcher    {}\n{drivers}", keys.organiser(), keys.watcher_link()))?;
    print(format!("steward    {}\n", keys.organiser_link()))
}

pub fn replay(args: args::Replay) -> Result<()> {
    Ok(relay::replay(&driven_laps(&args.paths)?, &args.to, args.driver, args.speed, &stop_on_signal()?)?)
}

pub fn live_demo(args: &args::Demo) -> Result<()> {
    let config = Config { folder: args.folder.output.clone(), listen: args.listen.address, ..Config::default() };
    let stop = stop_on_signal()?;
    let server = Server::bind(config)?;
    announce(&server)?;
    let mut cars = Vec::new();
    for number in 1..=args.cars {
        let name = format!("Car {number}");
        let key = match server.keys() {
            Some(set) if server.needs_keys() => set.update(|keys| keys.invite(&name))?.0.driver(&name).map(Into::into),
            _ => None,
        };
        cars.push(DemoCar::new(number, name, server.address().clone().with_key(key))?);
    }
    let driving = stop.clone();
    let speed = args.speed;
    thread::spawn(move || drive(cars, speed, &driving));
    report(server.run(&stop)?, &args.folder)
}

fn drive(mut cars: Vec<DemoCar>, speed: f64, stop: &Stop) {
    let start = Instant::now();
    let step = Duration::from_secs_f64(1.0 / demo::RATE as f64 / speed);
    for steps in (0..).take_while(|_| !stop.is_requested()) {
        thread::sleep((start + step * steps).saturating_duration_since(Instant::now()));
        cars.iter_mut().for_each(DemoCar::step);
    }
}

/// A car that publishes its laps as a logger would, and leaves the recording to the relay.
struct DemoCar {
    car: demo::Car,
    stopwatch: Stopwatch,
    publisher: Publisher,
}

impl DemoCar {
    fn new(number: u16, name: String, relay: Address) -> Result<Self> {
        let options = UplinkOptions { name: Some(name), ..UplinkOptions::default() };
        let subject = Subject { track: demo::track(), channels: demo::live_channels(), driver: String::new() };
        let mut publisher = Publisher::new(Uplink::start(relay, options, |_, _| {}));
        publisher.hear(News::Timed(Timed::Begin(&subject)));
        publisher.send_line(&demo::line());
        let stopwatch = Stopwatch::new(&subject.track, &subject.channels, &Sampling::default())?;
        Ok(Self { car: demo::Car::new(number.into()), stopwatch, publisher })
    }

    fn step(&mut self) {
        let publish = &mut |timed: Timed<'_>| {
            self.publisher.hear(News::Timed(timed));
            Ok(())
        };
        self.stopwatch.record(&self.car.live_step(), publish).expect("publishing cannot fail");
    }
}
