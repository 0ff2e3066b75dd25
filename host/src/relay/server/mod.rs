//! The relay's server.

mod dismissed;
mod guard;
mod hub;
mod link;
mod outbox;
mod sockets;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use tokio::sync::{Notify, watch};
use tokio::time::{MissedTickBehavior, sleep};

use self::guard::{Guard, Purpose, Refusal};
use self::hub::Hub;
use self::link::{Link, Listener};
use super::timing::{Seats, Shared, Timekeeper};
use super::{Address, Keys, PORT, Uplink, UplinkOptions, wire};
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
const TICK: Duration = Duration::from_millis(50);

/// How a relay is set up.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Holds the keys, and a lap folder for each driver.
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
    keys: Keys,
    needs_keys: bool,
}

/// What the handlers share.
struct Relay {
    hub: Mutex<Hub>,
    has_news: Notify,
    guard: Guard,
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
    fn with_hub<T>(&self, work: impl FnOnce(&mut Hub) -> T) -> T {
        self.has_news.notify_one();
        self.quietly(work)
    }

    fn quietly<T>(&self, work: impl FnOnce(&mut Hub) -> T) -> T {
        work(&mut lock(&self.hub))
    }
}

impl Server {
    /// Takes the port, and makes any keys that the folder lacks.
    pub fn bind(config: Config) -> Result<Self> {
        let wanted = config.listen.unwrap_or((Ipv4Addr::LOCALHOST, PORT).into());
        let failure = |address: SocketAddr| Location::Listener(address.to_string());
        let mut listeners = vec![TcpListener::bind(wanted).at(|| failure(wanted))?];
        let local = listeners[0].local_addr()?;
        // The mod's `localhost` may be either. A machine without IPv6 has only the one.
        if local.ip() == Ipv4Addr::LOCALHOST {
            let other = SocketAddr::from((Ipv6Addr::LOCALHOST, local.port()));
            match TcpListener::bind(other) {
                Err(error) if error.kind() == io::ErrorKind::AddrInUse && config.listen.is_none() => {
                    return Err(error).at(|| failure(other));
                }
                listener => listeners.extend(listener),
            }
        }

        let needs_keys = !local.ip().is_loopback() || config.public_url.is_some();
        let host = if local.ip().is_unspecified() { format!("localhost:{}", local.port()) } else { local.to_string() };
        let address: Address = format!("http://{host}").parse()?;
        if local.ip().is_unspecified() && config.public_url.is_none() {
            log::warn!(
                "links will say localhost: for others to use them, the relay needs a public URL like http://ADDRESS:{}",
                local.port()
            );
        }
        let announced = config.public_url.as_ref().unwrap_or(&address);
        let announce = |keys: &mut Keys| {
            keys.set_address(announced);
            Ok(())
        };
        let keys = match Keys::update(&config.folder, announce) {
            Ok((keys, ())) => keys,
            Err(error) if needs_keys => return Err(error),
            Err(error) => {
                log::error!("{error}");
                Keys::default()
            }
        };
        Ok(Self { config, listeners, address, keys, needs_keys })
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
        if self.needs_keys { self.keys.watcher_link() } else { self.address.to_string() }
    }

    /// Relays and records until asked to stop, and gives the laps that it recorded.
    pub(crate) fn run_with(self, pages: fn(View) -> Router, stop: &Stop) -> Result<Vec<Lap>> {
        let Config { folder, public_url, forward, allow_commands, .. } = self.config;
        let timekeeper = Timekeeper::start(Options { output: folder.clone(), ..Options::default() });
        let relay = Arc::new(Relay {
            shared: timekeeper.shared.clone(),
            hub: Hub::new(Seats::new(timekeeper)).into(),
            has_news: Notify::new(),
            guard: Guard::new(folder.clone(), self.keys, self.needs_keys, public_url),
        });
        if let Some(league) = forward {
            let uplink = forward_to(league, allow_commands, folder, &relay);
            relay.shared.league.get_or_init(|| uplink.clone());
            relay.quietly(|hub| hub.league = Some((uplink, None)));
        }

        // Dropping the runtime drops every connection without a close frame, so that the mod reconnects.
        let runtime = super::runtime()?;
        let served = runtime.block_on(serve(&relay, pages, self.listeners, stop));
        runtime.shutdown_timeout(Duration::from_secs(1));
        let (laps, league, malformed) = relay.quietly(|hub| (hub.seats.close(), hub.league.take(), hub.malformed));
        league.into_iter().for_each(|(uplink, _)| _ = uplink.finish(Duration::from_secs(2)));
        if malformed > 0 {
            log::warn!("there came {}", text::counted(malformed, "malformed event"));
        }
        served.map(|()| laps)
    }
}

fn forward_to(league: Address, allow_commands: bool, folder: PathBuf, relay: &Arc<Relay>) -> Uplink {
    let relay = Arc::downgrade(relay);
    let options = UplinkOptions { takes_commands: allow_commands, sends_laps: true, folder: Some(folder), name: None };
    Uplink::start(league, options, move |name, data| {
        let mut allowed = wire::COMMANDS.into_iter().filter(|_| allow_commands).chain([wire::GHOST_RECEIVED]);
        if let Some((name, relay)) = allowed.find(|allowed| *allowed == name).zip(relay.upgrade()) {
            relay.with_hub(|hub| hub.tell_drivers(name, data, Some("league".into()), |_, _| true));
        }
    })
}

async fn serve(relay: &Arc<Relay>, pages: fn(View) -> Router, listeners: Vec<TcpListener>, stop: &Stop) -> Result<()> {
    let app = pages(View(relay.clone()))
        .layer(sockets::layer(relay))
        .layer(middleware::from_fn_with_state(relay.clone(), screen));
    for listener in listeners {
        listener.set_nonblocking(true)?;
        let service = app.clone().into_make_service_with_connect_info::<Link>();
        tokio::spawn(axum::serve(Listener(tokio::net::TcpListener::from_std(listener)?), service).into_future());
    }
    tokio::spawn(send(relay.clone()));
    tokio::spawn(follow_folder(relay.shared.clone()));

    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    for tick in (0_u64..).take_while(|_| !stop.is_requested()) {
        ticks.tick().await;
        if relay.quietly(Hub::tick) {
            relay.has_news.notify_one();
        }
        if tick % 20 == 0 {
            let relay = relay.clone();
            tokio::task::spawn_blocking(move || {
                relay.guard.reload();
                relay.with_hub(|hub| hub.review(&relay.guard));
            });
        }
    }
    Ok(())
}

/// Keeps the tower and the pages up with whatever happens to the lap files.
async fn follow_folder(shared: Arc<Shared>) {
    loop {
        let began = Instant::now();
        if shared.frames.receiver_count() > 0 {
            let shared = shared.clone();
            // A panic is reported where it happens.
            let _ = tokio::task::spawn_blocking(move || drop(shared.standings.now())).await;
        }
        sleep(LOOK_INTERVAL.max(began.elapsed().div_f32(LOOK_SHARE))).await;
    }
}

async fn send(relay: Arc<Relay>) {
    loop {
        let began = Instant::now();
        let (sockets, has_backlog) = relay.quietly(Hub::flush);
        let window = (WINDOW_PER_SOCKET * sockets).min(LONGEST_WINDOW);
        if window >= Duration::from_millis(1) && !has_backlog {
            // Once the sockets have written, the whole thread rests: waking for each event that could only wait for
            // the window's end would cost more than passing it on.
            tokio::task::yield_now().await;
            std::thread::sleep(window.saturating_sub(began.elapsed()));
            tokio::task::yield_now().await;
        }
        if has_backlog {
            tokio::select! { () = relay.has_news.notified() => {}, () = sleep(Duration::from_millis(1)) => {} }
        } else {
            relay.has_news.notified().await;
        }
    }
}

/// Every request passes here first.
async fn screen(State(relay): State<Arc<Relay>>, request: Request, next: Next) -> Response {
    let (request, body) = request.into_parts();
    let purpose = match request.uri.path() {
        path if path.starts_with("/socket.io") => Purpose::Transport,
        path if path.starts_with(DATA) => Purpose::Watch,
        _ => Purpose::Page,
    };
    if let Err(Refusal(status, why)) = relay.guard.admit(&request, purpose, None) {
        return (status, why).into_response();
    }
    let session = request
        .uri
        .query()
        .into_iter()
        .flat_map(|query| query.split('&'))
        .find_map(|pair| pair.strip_prefix("sid=")?.parse().ok());
    if let Some((id, link)) = session
        .zip(request.extensions.get::<ConnectInfo<Link>>())
        .filter(|_| request.headers.contains_key(header::UPGRADE))
    {
        relay.quietly(|hub| hub.upgrade(id, link));
    }

    let origin = request.headers.get(header::ORIGIN).filter(|_| purpose == Purpose::Transport).cloned();
    let mut response = match request.method {
        Method::OPTIONS => {
            (StatusCode::NO_CONTENT, [(header::ACCESS_CONTROL_ALLOW_HEADERS, "content-type")]).into_response()
        }
        _ => next.run(Request::from_parts(request, body)).await,
    };
    let headers = response.headers_mut();
    headers.extend(origin.map(|origin| (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
        (header::HeaderName::from_static(wire::TAKES_LAPS), "1"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}
