//! One socket.io connection to one namespace, over WebSocket alone.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::net::TcpStream;
use tokio::time::error::Elapsed;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message, Utf8Bytes};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

use crate::error::RelayError;
use crate::relay::wire::{self, Event, Greeting, raw};
use crate::relay::{Address, MAX_EVENT};
use crate::text;

/// How long connecting, or sending to a relay that does not read, may take.
const PATIENCE: Duration = Duration::from_secs(10);
const FIRST_DELAY: Duration = Duration::from_millis(200);
const LONGEST_DELAY: Duration = Duration::from_secs(5);

type Result<T> = std::result::Result<T, RelayError>;

impl From<tungstenite::Error> for RelayError {
    fn from(error: tungstenite::Error) -> Self {
        Self::Transport(match error {
            tungstenite::Error::Io(cause) => cause.to_string(),
            other => other.to_string(),
        })
    }
}

impl From<Elapsed> for RelayError {
    fn from(_: Elapsed) -> Self {
        Self::Silent
    }
}

/// What a server can say.
#[derive(Debug, PartialEq)]
pub enum Packet<'a> {
    /// With the time after which silence means a broken connection.
    Open(Duration),
    Ping,
    Connected,
    Refused(String),
    /// The JSON array.
    Event(&'a str),
    Closed,
    Other,
}

impl<'a> Packet<'a> {
    pub fn parse(text: &'a str, namespace: &str) -> Self {
        let field = |json: &str, name: &str| {
            serde_json::from_str::<Value>(json).ok().and_then(|value| value.get(name).cloned()).unwrap_or_default()
        };
        let ours = |rest: &'a str| {
            rest.get(1..)?
                .strip_prefix(namespace)
                .and_then(|rest| rest.strip_prefix(',').or(rest.is_empty().then_some("")))
        };
        match text.split_at_checked(1) {
            Some(("0", json)) => {
                let millis = |name| field(json, name).as_u64().unwrap_or(25_000).min(600_000);
                Self::Open(Duration::from_millis(millis("pingInterval") + millis("pingTimeout")))
            }
            Some(("1", _)) => Self::Closed,
            Some(("2", _)) => Self::Ping,
            Some(("4", rest)) => match (rest.as_bytes().first(), ours(rest)) {
                (Some(b'0'), Some(_)) => Self::Connected,
                (Some(b'1'), Some(_)) => Self::Closed,
                (Some(b'2'), Some(body)) => Self::Event(body.trim_start_matches(|digit: char| digit.is_ascii_digit())),
                (Some(b'4'), Some(json)) => Self::Refused(text::label(field(json, "message").as_str().unwrap_or(json))),
                _ => Self::Other,
            },
            _ => Self::Other,
        }
    }
}

pub struct Connection {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    namespace: &'static str,
    /// Silence for this long means a broken connection.
    pub patience: Duration,
    /// Whether the relay takes timed laps.
    pub takes_laps: bool,
    heard: Instant,
    latest: Utf8Bytes,
}

impl Connection {
    pub async fn open(address: &Address, namespace: &'static str, greeting: Greeting) -> Result<Self> {
        let limit = Some(MAX_EVENT + 4096);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit).read_buffer_size(1 << 14);
        let (socket, response) =
            timeout(PATIENCE, connect_async_with_config(address.socket(), Some(config), true)).await??;
        let takes_laps = response.headers().contains_key(wire::TAKES_LAPS);
        let mut connection = Self {
            socket,
            namespace,
            patience: PATIENCE,
            takes_laps,
            heard: Instant::now(),
            latest: Utf8Bytes::default(),
        };

        let sends_laps = greeting.sends_laps && takes_laps;
        let greeting = raw(&Greeting { key: address.key().map(Into::into), sends_laps, ..greeting });
        let mut patience = PATIENCE;
        loop {
            connection.receive().await?;
            match Packet::parse(&connection.latest, namespace) {
                Packet::Open(silence) => {
                    patience = silence;
                    connection.write(format!("40{namespace},{greeting}")).await?;
                    connection.flush().await?;
                }
                Packet::Connected => return Ok(Self { patience, ..connection }),
                Packet::Refused(why) => return Err(RelayError::Refused(why)),
                _ => {}
            }
        }
    }

    /// Waits for the next packet, and loses none if it is cancelled. [`Connection::event`] must follow it.
    pub async fn receive(&mut self) -> Result<()> {
        loop {
            let message = timeout_at(self.heard + self.patience, self.socket.next()).await?;
            self.heard = Instant::now();
            if let Message::Text(text) = message.ok_or(RelayError::Closed)?? {
                self.latest = text;
                return Ok(());
            }
        }
    }

    /// Deals with the packet that came last, and gives it if it is an event.
    pub async fn event(&mut self) -> Result<Option<Event<'_>>> {
        if Packet::parse(&self.latest, self.namespace) == Packet::Ping {
            self.write("3".into()).await?;
            self.flush().await?;
        }
        match Packet::parse(&self.latest, self.namespace) {
            Packet::Closed => Err(RelayError::Closed),
            Packet::Event(json) => Ok(serde_json::from_str(json).ok()),
            _ => Ok(None),
        }
    }

    /// Goes out with the next flush.
    pub async fn emit(&mut self, name: &str, data: Option<&RawValue>) -> Result<()> {
        let (comma, data) = data.map_or(("", ""), |data| (",", data.get()));
        self.write(format!("42{},[\"{name}\"{comma}{data}]", self.namespace)).await
    }

    pub async fn flush(&mut self) -> Result<()> {
        Ok(timeout(PATIENCE, self.socket.flush()).await??)
    }

    /// Reads on until the server has closed too, so that all that was sent has arrived.
    pub async fn close(mut self) -> Result<()> {
        // npm's socket.io drops the events that it reads in one go with a goodbye, so this waits for it to catch up.
        timeout(PATIENCE, self.socket.send(Message::Ping(Default::default()))).await??;
        while let Ok(Some(Ok(message))) = timeout(PATIENCE, self.socket.next()).await
            && !message.is_pong()
        {}
        self.write(format!("41{},", self.namespace)).await?;
        timeout(PATIENCE, self.socket.close(None)).await??;
        while let Ok(Some(Ok(_))) = timeout(PATIENCE, self.socket.next()).await {}
        Ok(())
    }

    async fn write(&mut self, text: String) -> Result<()> {
        let allowance = PATIENCE * (1 + (text.len() >> 20) as u32);
        Ok(timeout(allowance, self.socket.feed(text.into())).await??)
    }
}

/// Spaces out attempts to connect, and speaks only of the first that fails.
#[derive(Default)]
pub struct Backoff {
    delay: Option<Duration>,
}

impl Backoff {
    pub fn connected(&mut self, address: &Address) {
        log::info!("connected to {address}");
        self.delay = None;
    }

    pub fn failed(&mut self, address: &Address, error: &RelayError) -> Duration {
        if self.delay.is_none() {
            log::warn!("{address}: {error}. Trying again");
        }
        self.next_delay()
    }

    pub fn next_delay(&mut self) -> Duration {
        let delay = *self.delay.insert(self.delay.map_or(FIRST_DELAY, |delay| (2 * delay).min(LONGEST_DELAY)));
        // A league's drivers should not all come back at once.
        delay.mul_f32(0.5 + fastrand::f32() / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packets_of_other_namespaces_and_kinds_are_passed_over() {
        let parse = |text| Packet::parse(text, "/users");
        assert_eq!(parse(r#"0{"pingInterval":300,"pingTimeout":200}"#), Packet::Open(Duration::from_millis(500)));
        assert_eq!(parse(r#"42/users,17["a",1]"#), Packet::Event(r#"["a",1]"#));
        assert_eq!(parse(r#"44/users,{"message":"no"}"#), Packet::Refused("no".into()));
        assert_eq!([parse("41/users"), parse("41/users,")], [Packet::Closed, Packet::Closed]);
        for other in ["", "é", "4", "4é", "42", r#"42/users2,["a"]"#, r#"42["a"]"#, "451-/users,[]", "6"] {
            assert_eq!(parse(other), Packet::Other, "{other}");
        }
    }
}
