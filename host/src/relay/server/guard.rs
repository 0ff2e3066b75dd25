//! Who may come in: by Host and Origin for every request, and by key where the relay is not for this machine alone.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use axum::extract::ConnectInfo;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use url::{Host, Url};

use super::link::Link;
use crate::relay::address::key_in;
use crate::relay::keys::Holder;
use crate::relay::{Address, Keys};

const REFERENCE_OBSERVER: &str = "https://theaninova.github.io";
/// A proxy adds one of these, and its clients are not on this machine although it is.
const FROM_A_PROXY: [&str; 3] = ["forwarded", "x-forwarded-for", "x-real-ip"];

pub struct Guard {
    folder: PathBuf,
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
    /// socket.io before it has chosen a namespace.
    Transport,
    Observe,
    Drive,
}

/// Why a client may not come in.
#[derive(Debug)]
pub struct Refusal(pub StatusCode, pub &'static str);

impl Guard {
    pub fn new(folder: PathBuf, keys: Keys, needs_keys: bool, public: Option<Address>) -> Self {
        Self { folder, keys: keys.into(), needs_keys, public }
    }

    /// Follows invitations and revocations. A file that cannot be read changes nothing.
    pub fn reload(&self) {
        if let Ok(keys) = Keys::load(&self.folder) {
            *self.keys.write().unwrap_or_else(PoisonError::into_inner) = keys;
        }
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
        let text = |name| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text(header::HOST).and_then(|host| Url::parse(&format!("http://{host}")).ok());
        let host = host
            .filter(|host| self.is_own(host, request))
            .ok_or(Refusal(StatusCode::FORBIDDEN, "this is not the relay's address or its public URL"))?;
        if text(header::ORIGIN).is_some_and(|origin| !self.trusts_page(origin, &host, purpose)) {
            return Err(Refusal(StatusCode::FORBIDDEN, "pages from that site may not use this relay"));
        }
        if matches!(purpose, Purpose::Page | Purpose::Transport) {
            return Ok(None);
        }

        let Some(key) = key.or_else(|| key_in(request.uri.query()?)).filter(|key| !key.is_empty()) else {
            let is_local = !self.needs_keys && !FROM_A_PROXY.iter().any(|name| request.headers.contains_key(*name));
            return if is_local { Ok(None) } else { Err(Refusal(StatusCode::UNAUTHORIZED, "this relay needs a key")) };
        };
        if self.holder(&key).is_none() {
            self.reload();
        }
        let role = self.holder(&key).filter(|role| matches!(role, Holder::Driver(_)) == (purpose == Purpose::Drive));
        role.map(|role| Some((key, role)))
            .ok_or(Refusal(StatusCode::UNAUTHORIZED, "the key is not good for this, or has been revoked"))
    }

    /// Any other name could be one that an attacker's page has pointed at this machine.
    fn is_own(&self, host: &Url, request: &Parts) -> bool {
        let reached = request.extensions.get::<ConnectInfo<Link>>().and_then(|link| link.local());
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
            || is_loopback(&page)
            || (origin == REFERENCE_OBSERVER && matches!(purpose, Purpose::Transport | Purpose::Observe))
    }
}

fn ip(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(ip) => Some(ip.into()),
        Host::Ipv6(ip) => Some(ip.to_canonical()),
        Host::Domain(_) => None,
    }
}

fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || ip(url).is_some_and(|ip| ip.is_loopback())
}

#[cfg(test)]
mod tests;
