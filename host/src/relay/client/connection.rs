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
use crate::relay::packet::{self, Body, Packet};
use crate::relay::wire::{self, Event, Greeting};
use crate::relay::{Address, MAX_EVENT};
use crate::text;

/// How long connecting, or sending to a relay that does not read, may take.
const PATIENCE: Duration = Duration::from_secs(10);
/// For a server that does not say how it pings, and the most that one is believed.
const USUAL_PING: Duration = Duration::from_secs(25);
const LONGEST_PING: Duration = Duration::from_secs(600);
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
        let greeting = Greeting { key: address.key().map(Into::into), sends_laps, ..greeting };
        let mut patience = PATIENCE;
        loop {
            connection.receive().await?;
            match Packet::parse(&connection.latest) {
                Packet::Open(settings) => {
                    patience = allowed_silence(settings);
                    connection.write(packet::connect(namespace, &greeting)).await?;
                    connection.flush().await?;
                }
                Packet::Message(to, Body::Connect(_)) if to == namespace => return Ok(Self { patience, ..connection }),
                Packet::Message(to, Body::Refusal(json)) if to == namespace => {
                    return Err(RelayError::Refused(text::label(field(json, "message").as_str().unwrap_or(json))));
                }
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
        match Packet::parse(&self.latest) {
            Packet::Message(namespace, _) if namespace != self.namespace => Ok(None),
            Packet::Message(_, Body::Event(json, _)) => Ok(serde_json::from_str(json).ok()),
            Packet::Message(_, Body::Disconnect) | Packet::Close => Err(RelayError::Closed),
            Packet::Ping => {
                timeout(PATIENCE, self.socket.send(packet::PONG.into())).await??;
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    /// Goes out with the next flush.
    pub async fn emit(&mut self, name: &str, data: Option<&RawValue>) -> Result<()> {
        self.write(packet::event(self.namespace, name, data)).await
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
        self.write(packet::disconnect(self.namespace)).await?;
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

/// The time after which silence means a broken connection, by the settings that a server opens with.
fn allowed_silence(settings: &str) -> Duration {
    let part = |name| field(settings, name).as_u64().map_or(USUAL_PING, Duration::from_millis).min(LONGEST_PING);
    part("pingInterval") + part("pingTimeout")
}

fn field(json: &str, name: &str) -> Value {
    serde_json::from_str::<Value>(json).ok().and_then(|value| value.get(name).cloned()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_is_allowed_for_a_ping_and_its_timeout() {
        assert_eq!(allowed_silence(r#"{"pingInterval":300,"pingTimeout":200}"#), Duration::from_millis(500));
        assert_eq!(allowed_silence("{}"), Duration::from_secs(50));
    }
}
