//! Driving on the relay's own machine: a game or a port that it records itself, and a league that it forwards to.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde::Serialize;

use super::{LEAGUE_PATIENCE, Relay, View, forward_to};
use crate::model::{Stop, Timed};
use crate::record::{Feed, News, Options, Recording};
use crate::relay::keys::folder_key;
use crate::relay::{Address, Publisher, Uplink, UplinkOptions};
use crate::source::{Context, Source};
use crate::store::{self, Lap};
use crate::{Error, lock, text};

/// A port that is taken or forbidden fails within this time, and the start is then refused.
const OPENING: Duration = Duration::from_millis(300);
/// The relay confirms a driver's leaving within two seconds.
const OWN_PATIENCE: Duration = Duration::from_secs(3);

/// What to drive.
pub struct Plan {
    /// Without one, it is the mod, which connects by itself.
    pub source: Option<Source>,
    pub driver: String,
    pub league: Option<Address>,
}

#[derive(Debug, thiserror::Error)]
pub enum DriveError {
    #[error("a drive is going on: stop it first")]
    Busy,
    #[error("the relay is stopping")]
    Closed,
    #[error("the driver needs a name")]
    NoDriver,
    #[error("Art of Rally connects by itself, so only a league's link needs a start")]
    NothingToDo,
    #[error("this relay forwards to a league already")]
    HasLeague,
    #[error("that is this relay's own address, and not a league's link")]
    OwnLink,
    /// Only the cause: what is around it names this machine's paths.
    #[error("{0}")]
    Failed(String),
}

/// How the drive goes. It holds no key.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DriveStatus {
    is_started: bool,
    source: Option<String>,
    driver: Option<String>,
    /// From the source, or else from the mod. Only its growth means anything.
    readings: u64,
    laps: u64,
    trouble: Option<String>,
    league: Option<LeagueStatus>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LeagueStatus {
    address: String,
    is_connected: bool,
    backlog: usize,
    trouble: Option<String>,
}

pub struct Cockpit {
    own_address: Address,
    /// The league that the relay was started with, which outlasts every drive.
    standing_league: Option<Address>,
    pasted_league: Option<Address>,
    stint: Option<Stint>,
    is_closed: bool,
}

/// One source's recording.
struct Stint {
    source: String,
    driver: String,
    stop: Stop,
    tally: Arc<Tally>,
    thread: JoinHandle<Vec<Lap>>,
}

#[derive(Default)]
struct Tally {
    readings: AtomicU64,
    laps: AtomicU64,
    trouble: Mutex<Option<String>>,
}

impl View {
    /// It waits for the source to open.
    pub fn start_drive(&self, plan: Plan) -> Result<(), DriveError> {
        lock(&self.0.cockpit).start(plan, &self.0)
    }

    /// It waits until the laps are saved, and fails if they could not be.
    pub fn stop_drive(&self) -> Result<(), DriveError> {
        lock(&self.0.cockpit).stop(&self.0)
    }

    /// It waits for a start or a stop that is under way.
    pub fn drive_status(&self) -> DriveStatus {
        lock(&self.0.cockpit).status(&self.0)
    }
}

impl Cockpit {
    pub fn new(own_address: Address, standing_league: Option<Address>) -> Self {
        Self { own_address, standing_league, pasted_league: None, stint: None, is_closed: false }
    }

    /// Ends the recording for good. The relay takes leave of the league itself.
    pub fn close(&mut self, relay: &Relay) {
        self.is_closed = true;
        self.end_stint(relay);
    }

    fn is_started(&self) -> bool {
        self.stint.is_some() || self.pasted_league.is_some()
    }

    fn check(&self, plan: &Plan) -> Result<(), DriveError> {
        let own_port = self.own_address.url().port();
        match &plan.league {
            _ if self.is_closed => Err(DriveError::Closed),
            _ if self.is_started() => Err(DriveError::Busy),
            _ if plan.source.is_some() && text::label(&plan.driver).is_empty() => Err(DriveError::NoDriver),
            None if plan.source.is_none() => Err(DriveError::NothingToDo),
            Some(_) if self.standing_league.is_some() => Err(DriveError::HasLeague),
            Some(league) if league.is_loopback() && league.url().port() == own_port => Err(DriveError::OwnLink),
            _ => Ok(()),
        }
    }

    fn start(&mut self, plan: Plan, relay: &Arc<Relay>) -> Result<(), DriveError> {
        self.check(&plan)?;
        let folder = relay.shared.standings.folder();
        store::check_writable(folder).map_err(|error| DriveError::Failed(error.cause().to_string()))?;
        if let Some(league) = &plan.league {
            relay.set_league(Some(forward_to(league.clone(), false, folder.into(), relay)));
        }
        self.pasted_league = plan.league;
        let Some(source) = plan.source else { return Ok(()) };

        let driver = text::label(&plan.driver);
        relay.quietly(|hub| hub.forward_seat(Some(folder_key(&driver))));
        let stint = self.stint.insert(Stint::start(source, driver, self.own_address.clone(), relay));
        thread::sleep(OPENING);
        if stint.thread.is_finished() { self.stop(relay) } else { Ok(()) }
    }

    fn stop(&mut self, relay: &Relay) -> Result<(), DriveError> {
        if !self.is_started() {
            return Ok(());
        }
        let trouble = self.end_stint(relay);
        relay.quietly(|hub| hub.forward_seat(None));
        if self.pasted_league.take().is_some()
            && let Some(league) = relay.set_league(None)
            && !league.finish(LEAGUE_PATIENCE)
        {
            log::warn!("the league did not get everything. Its laps go when the link is used again");
        }
        trouble.map_or(Ok(()), |trouble| Err(DriveError::Failed(trouble)))
    }

    /// Gives what went wrong in it.
    fn end_stint(&mut self, relay: &Relay) -> Option<String> {
        let stint = self.stint.take()?;
        stint.stop.request();
        // A panic is reported where it happens.
        let laps = stint.thread.join().unwrap_or_default();
        relay.shared.note_recorded(laps.iter().map(Lap::id));
        lock(&stint.tally.trouble).take()
    }

    fn status(&self, relay: &Relay) -> DriveStatus {
        let stint = self.stint.as_ref();
        let address = self.pasted_league.as_ref().or(self.standing_league.as_ref());
        let league = address.zip(lock(&relay.shared.league).clone()).map(|(address, uplink)| LeagueStatus {
            address: address.to_string(),
            is_connected: uplink.is_connected(),
            backlog: uplink.backlog(),
            trouble: uplink.trouble(),
        });
        DriveStatus {
            is_started: self.is_started(),
            source: stint.map(|stint| stint.source.clone()),
            driver: stint.map(|stint| stint.driver.clone()),
            readings: match stint {
                Some(stint) => stint.tally.readings.load(Ordering::Relaxed),
                None => relay.quietly(|hub| hub.game_events),
            },
            laps: stint.map_or(0, |stint| stint.tally.laps.load(Ordering::Relaxed)),
            trouble: stint.and_then(|stint| lock(&stint.tally.trouble).clone()),
            league,
        }
    }
}

impl Stint {
    /// It records straight into the driver's folder. The relay hears the rows for its tower, but gets no lap to store.
    fn start(source: Source, driver: String, own_address: Address, relay: &Relay) -> Self {
        let joining = UplinkOptions { name: Some(driver.clone()), sends_laps: true, ..UplinkOptions::default() };
        let uplink = Uplink::start(own_address, joining, |_, _| {});
        let publisher = Mutex::new(Publisher::new(uplink.clone()));
        let league = lock(&relay.shared.league).clone().map(|league| Mutex::new(Publisher::new(league)));
        let tally = Arc::new(Tally::default());
        let counted = tally.clone();
        let listener = move |news: News<'_>| {
            counted.count(&news);
            match (&news, &league) {
                (News::Timed(_) | News::Learning(_), _) => lock(&publisher).hear(news),
                (News::Begun(_) | News::Saved(_), Some(league)) => lock(league).hear(news),
                (News::Begun(_) | News::Saved(_), None) => {}
            }
        };

        let stop = Stop::default();
        let options = Options {
            output: relay.shared.standings.folder().join(text::file_name(&driver)),
            driver: Some(driver.clone()),
            context: Context { stop: stop.clone(), ..Context::default() },
            listener: Some(Arc::new(listener)),
            ..Options::default()
        };
        let name = source.to_string();
        let told = tally.clone();
        let thread = thread::spawn(move || {
            let mut recording = Recording::new(options);
            recording.read(&Feed::Source(source)).unwrap_or_else(|error| told.fail(&error));
            let laps = recording.finish().inspect_err(|error| told.fail(error)).unwrap_or_default();
            uplink.finish(OWN_PATIENCE);
            laps
        });
        Self { source: name, driver, stop, tally, thread }
    }
}

impl Tally {
    fn count(&self, news: &News<'_>) {
        let counter = match news {
            News::Timed(Timed::Row(_)) | News::Learning(Timed::Row(_)) => &self.readings,
            News::Saved(lap) if lap.metadata.completed && !lap.metadata.ideal => &self.laps,
            _ => return,
        };
        counter.fetch_add(1, Ordering::Relaxed);
    }

    fn fail(&self, error: &Error) {
        log::error!("{error}");
        lock(&self.trouble).get_or_insert_with(|| error.cause().to_string());
    }
}
