//! A relay's keys: one for the organiser, one for watchers and one for each driver.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::{Address, PORT};
use crate::error::{RelayError, RequestError, Result};
use crate::text;

/// The keys of one relay. They stay the same until they are renewed or revoked.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Keys {
    /// Where the relay last said that it can be reached.
    pub(super) url: String,
    organiser: String,
    watcher: String,
    drivers: BTreeMap<String, String>,
}

/// What a key is good for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    Organiser,
    Watcher,
    Driver(String),
}

impl Keys {
    pub(super) fn make_missing(&mut self) -> io::Result<()> {
        for key in [&mut self.organiser, &mut self.watcher].into_iter().chain(self.drivers.values_mut()) {
            if key.is_empty() {
                *key = random_word()?;
            }
        }
        Ok(())
    }

    /// Gives a driver a key, unless they have one. Returns their name as it is kept.
    pub fn invite(&mut self, name: &str) -> Result<String> {
        let name = text::label(name);
        if name.is_empty() {
            return Err(RequestError::NoName.into());
        }
        if let Some(other) = self.drivers.keys().find(|other| **other != name && folder_key(other) == folder_key(&name))
        {
            return Err(RelayError::SharedFolder { name, other: other.clone() }.into());
        }
        self.drivers.entry(name.clone()).or_default();
        Ok(name)
    }

    /// Takes a driver's key away. Their laps stay.
    pub fn revoke(&mut self, name: &str) -> Result<()> {
        self.drivers.remove(&text::label(name)).ok_or_else(|| RelayError::NotInvited(name.into()))?;
        Ok(())
    }

    /// Has the organiser's key replaced.
    pub fn renew_organiser(&mut self) {
        self.organiser.clear();
    }

    /// Has the watchers' key replaced.
    pub fn renew_watcher(&mut self) {
        self.watcher.clear();
    }

    /// The organiser's key.
    pub fn organiser(&self) -> &str {
        &self.organiser
    }

    /// A driver's key.
    pub fn driver(&self, name: &str) -> Option<&str> {
        self.drivers.get(name).map(String::as_str)
    }

    /// The watchers' key.
    pub fn watcher(&self) -> &str {
        &self.watcher
    }

    /// The link to the dashboard, with the steward's controls.
    pub fn organiser_link(&self) -> String {
        self.link(&self.organiser)
    }

    /// The link to the dashboard, which also serves observers.
    pub fn watcher_link(&self) -> String {
        self.link(&self.watcher)
    }

    /// Each invited driver's name and link.
    pub fn driver_links(&self) -> impl Iterator<Item = (&str, String)> {
        self.drivers.iter().map(|(name, key)| (name.as_str(), self.link(key)))
    }

    fn link(&self, key: &str) -> String {
        self.url
            .parse::<Address>()
            .map_or_else(|_| format!("http://localhost:{PORT}/#key={key}"), |address| address.link(key))
    }

    pub(super) fn holder(&self, key: &str) -> Option<Holder> {
        let is = |known: &String| !known.is_empty() && bool::from(known.as_bytes().ct_eq(key.as_bytes()));
        let driver = self.drivers.iter().find(|(_, known)| is(known)).map(|(name, _)| Holder::Driver(name.clone()));
        driver.or(is(&self.organiser).then_some(Holder::Organiser)).or(is(&self.watcher).then_some(Holder::Watcher))
    }
}

/// 128 random bits.
pub(super) fn random_word() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// Two drivers with the same one of these would share a folder on some file system.
pub fn folder_key(name: &str) -> String {
    text::file_name(name).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_stays_until_it_is_renewed() {
        let mut first = Keys::default();
        first.invite("Blue").unwrap();
        first.make_missing().unwrap();
        let mut second = first.clone();
        second.renew_watcher();
        second.invite("Blue").unwrap();
        second.make_missing().unwrap();
        assert_eq!(second.holder(&first.drivers["Blue"]), Some(Holder::Driver("Blue".into())));
        assert_eq!(second.holder(&first.organiser), Some(Holder::Organiser));
        assert_eq!(second.holder(&second.watcher), Some(Holder::Watcher));
        assert_eq!(second.holder(&first.watcher), None);
    }

    #[test]
    fn a_key_that_is_not_yet_made_lets_nobody_in() {
        assert_eq!(Keys::default().holder(""), None);
    }

    #[test]
    fn a_driver_needs_a_name_with_a_folder_of_its_own() {
        let mut keys = Keys::default();
        keys.invite("Blue").unwrap();
        assert!(keys.invite("BLUE").is_err());
        assert!(keys.invite(" ").is_err());
        assert!(keys.revoke("Red").is_err());
        assert_eq!(keys.drivers.keys().collect::<Vec<_>>(), ["Blue"]);
    }
}
