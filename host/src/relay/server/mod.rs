//! The relay's server.

mod cockpit;
mod guard;
mod hub;
mod link;
mod mirror;
mod screen;
mod transport;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::{Router, middleware};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use self::cockpit::Cockpit;
pub use self::cockpit::{DriveError, Plan};
use self::guard::Guard;
use self::hub::{Forwarding, Hub};
use self::link::Link;
pub use self::mirror::Mirror;
pub use self::screen::Visitor;
use self::transport::{Ending, Handler, Peer, Socket};
use super::keyring::Claim;
use super::timing::{Seats, Shared, Timekeeper};
use super::wire::{self, Event, Greeting};
use super::{Address, KeySet, Keyring, PORT, TICK, Uplink, UplinkOptions, stopped};
use crate::analysis::Standings;
use crate::error::{Locate, Location, Result};
use crate::model::{Polyline, Stop};
use crate::record::Options;
use crate::store::Lap;
use crate::{lock, text};

/// Whatever lies below this path needs a key where the relay does.
pub const DATA: &str = "/data/";

/// While a page is open, the folder is looked at this often, but for no more than this share of the time.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);
const LOOK_SHARE: f32 = 0.1;
/// Sending costs by the call and not by the event, so events gather for this long for each socket that is being
/// sent to, up to the longest window. With one or two observers nothing waits.
const WINDOW_PER_SOCKET: Duration = Duration::from_micros(400);
const LONGEST_WINDOW: Duration = Duration::from_millis(6);
/// Timers count in these, so a shorter window is none.
const SHORTEST_WINDOW: Duration = Duration::from_millis(1);
const REVIEW_INTERVAL: Duration = Duration::from_secs(1);
/// How long work on other threads is waited for as the relay ends.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(1);
/// A league that takes nothing for this long is left. What it is owed goes the next time.
const LEAGUE_PATIENCE: Duration = Duration::from_secs(2);

/// How a relay is set up.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Holds a lap folder for each driver.
    pub folder: PathBuf,
    /// Without it, both loopback addresses on the mod's port.
    pub listen: Option<SocketAddr>,
    /// Where a reverse proxy offers the relay.
    pub public_url: Option<Address>,
    /// A league's relay, to which the first driver's events go on.
    pub forward: Option<Address>,
    /// Whether that league's commands reach the game.
    pub allow_commands: bool,
}

/// A relay that has its port.
pub struct Server {
    config: Config,
    listeners: Vec<TcpListener>,
    address: Address,
    claim: Option<Claim>,
    dashboard: String,
    needs_keys: bool,
}

/// What the handlers share.
struct Relay {
    hub: Mutex<Hub>,
    cockpit: Mutex<Cockpit>,
    has_news: Notify,
    ending: Stop,
    guard: Arc<Guard>,
    shared: Arc<Shared>,
}

/// What the pages may see of a running relay.
#[derive(Clone)]
pub struct View(Arc<Relay>);

impl View {
    /// It reads the disk.
    pub fn standings(&self) -> Arc<Standings> {
        self.0.shared.standings.now()
    }

    pub fn folder(&self) -> &Path {
        self.0.shared.standings.folder()
    }

    /// For work that must end with the relay.
    pub fn ending(&self) -> Stop {
        self.0.ending.for_part()
    }

    /// One line of JSON for each frame.
    pub fn frames(&self) -> watch::Receiver<String> {
        self.0.shared.frames.subscribe()
    }

    pub fn line(&self, driver: &str) -> Option<Arc<Polyline>> {
        self.0.shared.line(driver)
    }

    pub fn knows_key(&self, key: &str) -> bool {
        self.0.guard.holder(key).is_some()
    }
}

impl Relay {
    /// For work that may leave something to send.
    fn with_hub<T>(&self, work: impl FnOnce(&mut Hub) -> T) -> T {
        self.has_news.notify_one();
        self.quietly(work)
    }

    fn quietly<T>(&self, work: impl FnOnce(&mut Hub) -> T) -> T {
        work(&mut lock(&self.hub))
    }

    /// Gives the league that it forwarded to before.
    fn set_league(&self, league: Option<Uplink>) -> Option<Uplink> {
        self.quietly(|hub| hub.league = league.clone().map(|uplink| Forwarding { uplink, seat: None }));
        std::mem::replace(&mut lock(&self.shared.league), league)
    }
}

impl Handler for Relay {
    fn namespaces(&self) -> &'static [&'static str] {
        &[wire::USERS, wire::CONTROLLERS]
    }

    fn join(&self, peer: Peer, greeting: Greeting) {
        self.with_hub(|hub| match peer.socket.namespace {
            wire::USERS => hub.add_driver(peer, greeting),
            _ => hub.add_observer(peer),
        });
    }

    fn event(&self, socket: &Socket, event: &Event<'_>, ack: Option<u64>) {
        self.with_hub(|hub| match socket.namespace {
            wire::USERS => hub.driver_event(socket.id, event),
            _ => hub.observer_event(socket.id, event, ack),
        });
    }

    fn leave(&self, socket: &Socket, ending: Option<Ending>) {
        self.with_hub(|hub| {
            if ending == Some(Ending::Malformed) {
                hub.count_malformed();
            }
            match socket.namespace {
                wire::USERS => drop(hub.remove_driver(socket.id, ending.is_none())),
                _ => hub.remove_observer(socket.id),
            }
        });
    }
}

impl Server {
    /// Takes the port, and finds or makes the relay's keys on the user's [`Keyring`].
    pub fn bind(config: Config) -> Result<Self> {
        let listeners = listen(config.listen)?;
        let local = listeners[0].local_addr()?;
        let needs_keys = !local.ip().is_loopback() || config.public_url.is_some();
        let host = if local.ip().is_unspecified() { format!("localhost:{}", local.port()) } else { local.to_string() };
        let address: Address = format!("http://{host}").parse()?;
        if local.ip().is_unspecified() && config.public_url.is_none() {
            log::warn!(
                "links will say localhost: to invite others, the relay needs a public URL like http://ADDRESS:{}",
                local.port()
            );
        }
        let announced = config.public_url.as_ref().unwrap_or(&address);
        let is_public = config.public_url.is_some() || !address.is_loopback();
        let claim = match Keyring::of_user().and_then(|ring| ring.claim(&config.folder, announced, is_public)) {
            Ok(claim) => Some(claim),
            Err(error) if needs_keys => return Err(error),
            Err(error) => {
                log::error!("{error}");
                None
            }
        };
        let dashboard = match &claim {
            Some(claim) if needs_keys => announced.link(claim.set.load()?.watcher()),
            _ => address.to_string(),
        };
        match std::fs::create_dir_all(&config.folder).at(|| Location::Output(config.folder.clone())) {
            Err(error) if needs_keys => return Err(error),
            Err(error) => log::error!("{error}"),
            Ok(()) => {}
        }
        Ok(Self { config, listeners, address, claim, dashboard, needs_keys })
    }

    /// Its keys, which only a relay that needs none may lack.
    pub fn keys(&self) -> Option<&KeySet> {
        self.claim.as_ref().map(|claim| &claim.set)
    }

    /// Where it listens.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Whether every client needs a key.
    pub fn needs_keys(&self) -> bool {
        self.needs_keys
    }

    /// The dashboard's link, with the watchers' key where one is needed.
    pub fn dashboard(&self) -> String {
        self.dashboard.clone()
    }

    /// Relays and records until asked to stop, and gives the laps that it recorded.
    pub(crate) fn run_with(self, pages: fn(View) -> Router, stop: &Stop) -> Result<Vec<Lap>> {
        let keys = self.keys().cloned();
        let Config { folder, public_url, forward, allow_commands, .. } = self.config;
        let timekeeper = Timekeeper::start(Options { output: folder.clone(), ..Options::default() });
        let relay = Arc::new(Relay {
            shared: timekeeper.shared.clone(),
            hub: Hub::new(Seats::new(timekeeper)).into(),
            cockpit: Cockpit::new(self.address, forward.clone()).into(),
            has_news: Notify::new(),
            ending: stop.clone(),
            guard: Guard::new(keys, self.needs_keys, public_url).into(),
        });
        if let Some(league) = forward {
            relay.set_league(Some(forward_to(league, allow_commands, folder, &relay)));
        }

        // Dropping the runtime drops every connection without a close frame, so that the mod reconnects.
        let runtime = super::runtime()?;
        let served = runtime.block_on(serve(&relay, pages, self.listeners, stop));
        runtime.shutdown_timeout(SHUTDOWN_PATIENCE);
        let laps = relay.quietly(|hub| hub.seats.close());
        if let Some(league) = relay.set_league(None) {
            league.finish(LEAGUE_PATIENCE);
        }
        let malformed = relay.quietly(|hub| hub.malformed);
        if malformed > 0 {
            log::warn!("there came {}", text::counted(malformed, "malformed event"));
        }
        served.map(|()| laps)
    }
}

fn listen(address: Option<SocketAddr>) -> Result<Vec<TcpListener>> {
    let wanted = address.unwrap_or((Ipv4Addr::LOCALHOST, PORT).into());
    let failure = |taken: SocketAddr| Location::Listener(taken.to_string());
    let mut listeners = vec![TcpListener::bind(wanted).at(|| failure(wanted))?];
    let local = listeners[0].local_addr()?;
    // The mod's `localhost` may be either. A machine without IPv6 has only the one.
    if local.ip() == Ipv4Addr::LOCALHOST {
        let other = SocketAddr::from((Ipv6Addr::LOCALHOST, local.port()));
        match TcpListener::bind(other) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse && address.is_none() => {
                return Err(error).at(|| failure(other));
            }
            listener => listeners.extend(listener),
        }
    }
    Ok(listeners)
}

/// Serves the requests that the guard lets through.
fn accept(app: Router, guard: Arc<Guard>, listeners: Vec<TcpListener>) -> io::Result<()> {
    let app = app.layer(middleware::from_fn_with_state(guard, screen::screen));
    for listener in listeners {
        listener.set_nonblocking(true)?;
        let service = app.clone().into_make_service_with_connect_info::<Link>();
        tokio::spawn(axum::serve(tokio::net::TcpListener::from_std(listener)?, service).into_future());
    }
    Ok(())
}

fn forward_to(league: Address, allow_commands: bool, folder: PathBuf, relay: &Arc<Relay>) -> Uplink {
    let relay = Arc::downgrade(relay);
    let options = UplinkOptions { takes_commands: allow_commands, sends_laps: true, folder: Some(folder), name: None };
    Uplink::start(league, options, move |name, data| {
        let is_allowed = name == wire::GHOST_RECEIVED || (allow_commands && wire::COMMANDS.contains(&name));
        if is_allowed && let Some(relay) = relay.upgrade() {
            relay.with_hub(|hub| hub.league_event(name, data));
        }
    })
}

async fn serve(relay: &Arc<Relay>, pages: fn(View) -> Router, listeners: Vec<TcpListener>, stop: &Stop) -> Result<()> {
    let app = pages(View(relay.clone())).merge(transport::routes(relay.clone(), relay.guard.clone()));
    accept(app, relay.guard.clone(), listeners)?;
    tokio::spawn(send(relay.clone()));
    tokio::spawn(tick(relay.clone()));
    tokio::spawn(review(relay.clone()));
    tokio::spawn(follow_folder(relay.shared.clone()));
    stopped(stop).await;

    // A drive is a client of this relay, which therefore goes on until the drive has ended.
    let relay = relay.clone();
    aside(move || lock(&relay.cockpit).close(&relay)).await;
    Ok(())
}

/// Does what may wait for the disk on another thread.
async fn aside(work: impl FnOnce() + Send + 'static) {
    // A panic is reported where it happens.
    let _ = tokio::task::spawn_blocking(work).await;
}

async fn send(relay: Arc<Relay>) {
    loop {
        relay.has_news.notified().await;
        let sockets = relay.quietly(Hub::flush);
        let window = (WINDOW_PER_SOCKET * sockets).min(LONGEST_WINDOW);
        if window >= SHORTEST_WINDOW {
            sleep(window).await;
        }
    }
}

async fn tick(relay: Arc<Relay>) {
    loop {
        sleep(TICK).await;
        relay.quietly(Hub::tick);
    }
}

/// Uplinks take silence for a broken connection, so they hear from the hub even while the keys' disk is slow.
async fn review(relay: Arc<Relay>) {
    loop {
        let guard = relay.guard.clone();
        let _ = timeout(REVIEW_INTERVAL, aside(move || guard.reload())).await;
        relay.quietly(|hub| hub.review(&relay.guard));
        sleep(REVIEW_INTERVAL).await;
    }
}

/// Keeps the tower and the pages up with whatever happens to the lap files.
async fn follow_folder(shared: Arc<Shared>) {
    loop {
        let began = Instant::now();
        if shared.frames.receiver_count() > 0 {
            let shared = shared.clone();
            aside(move || shared.look()).await;
        }
        sleep(LOOK_INTERVAL.max(began.elapsed().div_f32(LOOK_SHARE))).await;
    }
}
