//! Who may come in: by Host and Origin for every request, and by key where the relay is not for this machine alone.

use std::sync::{PoisonError, RwLock};

use axum::extract::ConnectInfo;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use url::Url;

use super::link::Link;
use crate::relay::address::{ip, is_loopback, key_in};
use crate::relay::keys::Holder;
use crate::relay::{Address, KeySet, Keys};

const REFERENCE_OBSERVER: &str = "https://theaninova.github.io";
/// A proxy adds one of these, and its clients are not on this machine although it is.
const FROM_A_PROXY: [&str; 3] = ["forwarded", "x-forwarded-for", "x-real-ip"];

/// A browser lets a page set no header on a WebSocket but its subprotocols, so one of those is this and the key.
const KEY_PROTOCOL: &str = "key.";

pub struct Guard {
    /// A relay for this machine alone can do without.
    set: Option<KeySet>,
    keys: RwLock<Keys>,
    needs_keys: bool,
    public: Option<Address>,
}

/// What a request is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The dashboard's own files, which hold no data.
    Page,
    /// The dashboard's data.
    Watch,
    /// A change to that data.
    Steward,
    /// socket.io before it has chosen a namespace.
    Transport,
    Observe,
    Drive,
}

/// Why a client may not come in.
#[derive(Debug)]
pub struct Refusal(pub StatusCode, pub &'static str);

impl Guard {
    pub fn new(set: Option<KeySet>, needs_keys: bool, public: Option<Address>) -> Self {
        let guard = Self { set, keys: RwLock::default(), needs_keys, public };
        guard.reload();
        guard
    }

    /// Follows invitations and revocations. A file that cannot be read changes nothing.
    pub fn reload(&self) {
        if let Some(Ok(keys)) = self.set.as_ref().map(KeySet::load) {
            *self.keys.write().unwrap_or_else(PoisonError::into_inner) = keys;
        }
    }

    /// A proxy's clients need a key on any relay.
    pub fn needs_key(&self, request: &Parts) -> bool {
        self.needs_keys || FROM_A_PROXY.iter().any(|name| request.headers.contains_key(*name))
    }

    /// Lets a page's plain links work, which can carry no header. It holds the watchers' key whoever asks, and is good
    /// only for reading.
    pub fn cookie(&self, request: &Parts) -> Option<HeaderValue> {
        if !self.needs_key(request) || bearer(request).is_none() {
            return None;
        }
        let host = host(request)?;
        let is_encrypted = |public: &Address| public.url().scheme() == "https" && public.url().host() == host.host();
        let secure = if self.public.as_ref().is_some_and(is_encrypted) { "; Secure" } else { "" };
        let keys = self.keys.read().unwrap_or_else(PoisonError::into_inner);
        format!("{}{}; HttpOnly; SameSite=Strict{secure}", cookie_start(&host), keys.watcher()).parse().ok()
    }

    pub fn holder(&self, key: &str) -> Option<Holder> {
        self.keys.read().unwrap_or_else(PoisonError::into_inner).holder(key)
    }

    /// Gives the key, if there is one, with its role.
    pub fn admit(
        &self,
        request: &Parts,
        purpose: Purpose,
        key: Option<String>,
    ) -> Result<Option<(String, Holder)>, Refusal> {
        let host = host(request)
            .filter(|host| self.is_own(host, request))
            .ok_or(Refusal(StatusCode::FORBIDDEN, "this is not the relay's address or its public URL"))?;
        let is_foreign_page = text(request, "origin").is_some_and(|origin| !self.trusts_page(origin, &host, purpose));
        let is_from_elsewhere = matches!(text(request, "sec-fetch-site"), Some("cross-site" | "same-site"));
        if is_foreign_page || (purpose == Purpose::Steward && is_from_elsewhere) {
            return Err(Refusal(StatusCode::FORBIDDEN, "pages from that site may not use this relay"));
        }
        if matches!(purpose, Purpose::Page | Purpose::Transport) {
            return Ok(None);
        }

        let needs_key = self.needs_key(request);
        let mut key = key.or_else(|| key_of(request)).filter(|key| !key.is_empty());
        if key.is_none() && needs_key && purpose == Purpose::Watch {
            key = listed(request, "cookie", ';', &cookie_start(&host));
        }
        let Some(key) = key else {
            return if needs_key { Err(Refusal(StatusCode::UNAUTHORIZED, "this relay needs a key")) } else { Ok(None) };
        };
        if self.holder(&key).is_none() {
            self.reload();
        }
        let role = self.holder(&key).filter(|role| matches!(role, Holder::Driver(_)) == (purpose == Purpose::Drive));
        if purpose == Purpose::Steward && needs_key && role == Some(Holder::Watcher) {
            return Err(Refusal(StatusCode::FORBIDDEN, "only the organiser's key may change anything"));
        }
        role.map(|role| Some((key, role)))
            .ok_or(Refusal(StatusCode::UNAUTHORIZED, "the key is not good for this, or has been revoked"))
    }

    /// Any other name could be one that an attacker's page has pointed at this machine.
    fn is_own(&self, host: &Url, request: &Parts) -> bool {
        let reached = request.extensions.get::<ConnectInfo<Link>>().and_then(|link| link.local);
        is_loopback(host)
            || ip(host).is_some_and(|ip| Some(ip) == reached)
            || self.public.as_ref().is_some_and(|public| public.url().host() == host.host())
    }

    fn trusts_page(&self, origin: &str, host: &Url, purpose: Purpose) -> bool {
        let Ok(page) = Url::parse(origin) else { return false };
        let is_own = match &self.public {
            Some(public) if public.url().host() == page.host() => public.url().origin() == page.origin(),
            _ => page.origin() == host.origin(),
        };
        is_own
            || (is_loopback(&page) && purpose != Purpose::Steward)
            || (origin == REFERENCE_OBSERVER && matches!(purpose, Purpose::Transport | Purpose::Observe))
    }
}

fn text<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn host(request: &Parts) -> Option<Url> {
    Url::parse(&format!("http://{}", text(request, "host")?)).ok()
}

fn key_of(request: &Parts) -> Option<String> {
    bearer(request)
        .or_else(|| listed(request, "sec-websocket-protocol", ',', KEY_PROTOCOL))
        .or_else(|| key_in(request.uri.query()?))
}

fn bearer(request: &Parts) -> Option<String> {
    let (scheme, key) = text(request, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| key.trim().into())
}

/// The rest of the item in a header's list that starts so.
fn listed(request: &Parts, name: &str, separator: char, start: &str) -> Option<String> {
    text(request, name)?.split(separator).find_map(|item| item.trim().strip_prefix(start)).map(Into::into)
}

/// A host's ports share their cookies, and may be different relays.
fn cookie_start(host: &Url) -> String {
    format!("lapgate-{}=", host.port().unwrap_or_default())
}

#[cfg(test)]
mod tests;
