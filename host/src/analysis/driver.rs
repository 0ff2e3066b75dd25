//! Says who drove a session.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::amend::homes;
use super::ideal;
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::SessionId;
use crate::store::{self, Change, Lap, Metadata};
use crate::text;

/// Gives all of a session's laps a driver, or none of them. Their ids stay, and so their rulings.
pub fn set_driver(folder: &Path, session: SessionId, driver: &str) -> Result<()> {
    let driver = text::label(driver);
    let mut laps = store::find(folder)?;
    laps.retain(|lap| lap.metadata.session == session && !lap.metadata.ideal);
    let home = homes(&laps).remove(&session).ok_or(LapsError::NoSession)?;
    if laps.iter().any(|lap| !lap.path.exists()) {
        return Err(LapsError::RowsMissing.into());
    }
    let replace = || {
        let mut change = Change::begin(home)?;
        let copy = change.stage().join("copy");
        for lap in &laps {
            fs::copy(&lap.path, &copy)?;
            change.add(&copy)?;
        }
        let with_driver = |lap: &Lap| Metadata { driver: driver.clone(), ..lap.metadata.clone() };
        change.commit(&laps, laps.iter().map(with_driver).collect())
    };
    replace().at(|| Location::LapFolder(home.into()))?;
    ideal::refresh(folder, &HashSet::from([session]))
}
