//! Where a relay is, and the key for it.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use url::{Host, Url};

use super::wire::{CONTROLLERS, USERS};
use crate::error::RequestError;

/// A relay's URL, such as `ws://localhost:4593` or an invitation. It is shown without its key.
#[derive(Clone, PartialEq, Eq)]
pub struct Address {
    /// With the scheme `http` or `https`, and a path that ends in a slash.
    url: Url,
    key: Option<String>,
}

impl FromStr for Address {
    type Err = RequestError;

    fn from_str(text: &str) -> Result<Self, RequestError> {
        let wrong = || RequestError::Address;
        let (scheme, rest) = text.trim().split_once("://").ok_or_else(wrong)?;
        let scheme = match scheme {
            "ws" | "http" => "http",
            "wss" | "https" => "https",
            _ => return Err(wrong()),
        };
        let mut url = Url::parse(&format!("{scheme}://{rest}")).map_err(|_| wrong())?;
        let key = [url.fragment(), url.query()].into_iter().flatten().find_map(key_in);
        let path = url.path().trim_end_matches('/').trim_end_matches(USERS).trim_end_matches(CONTROLLERS).to_owned();
        url.set_path(&format!("{path}/"));
        url.set_fragment(None);
        url.set_query(None);
        Ok(Self { url, key })
    }
}

/// The value of `key` in a query or a fragment.
pub fn key_in(query: &str) -> Option<String> {
    url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "key").map(|(_, key)| key.into())
}

pub fn ip(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(ip) => Some(ip.into()),
        Host::Ipv6(ip) => Some(ip.to_canonical()),
        Host::Domain(_) => None,
    }
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || ip(url).is_some_and(|ip| ip.is_loopback())
}

impl Address {
    /// The link that carries a key. Browsers and proxies keep a fragment out of their requests and logs.
    pub fn link(&self, key: &str) -> String {
        format!("{}#key={key}", self.url)
    }

    /// The same relay with this key.
    #[must_use]
    pub fn with_key(self, key: Option<String>) -> Self {
        Self { key, ..self }
    }

    pub(super) fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }

    pub(super) fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub(super) fn url(&self) -> &Url {
        &self.url
    }

    pub(super) fn socket(&self) -> String {
        format!("ws{}socket.io/?EIO=4&transport=websocket", self.url.as_str().trim_start_matches("http"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}
