//! Keeps an index complete for the top of its folder, as names come and go there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::vigil::Vigil;
use super::{Failure, Index, Seal, Update};
use crate::lock;
use crate::store::listing::{Kind, Listing, Stamp};

/// One command opens its folder many times, and so goes on with the follower that it had last.
static LAST: Mutex<Option<Follower>> = Mutex::new(None);

/// The names in a folder that are no part of a lap in its index.
pub type Others = BTreeSet<String>;

#[derive(Clone)]
pub struct Follower(Arc<Mutex<State>>);

struct State {
    vigil: Vigil,
    /// With the stamp that the index holds, and the names as they were last heard of. `None` once one was missed.
    seal: Option<Seal>,
}

impl Follower {
    /// Makes the index complete. There is no follower where the folder cannot be watched.
    pub fn begin(index: &mut Index) -> Result<(Others, Option<Self>), Failure> {
        let mut last = lock(&LAST);
        if let Some(follower) = &*last
            && let Some(others) = follower.hear(index, false)?
        {
            return Ok((others, last.clone()));
        }
        let vigil = Vigil::begin(&index.folder);
        let seal = match index.unbroken_seal()? {
            Some(seal) => seal,
            None => catch_up(index, vigil.is_some())?,
        };
        let others = seal.others.clone();
        *last = vigil.map(|vigil| Self(Arc::new(Mutex::new(State { vigil, seal: Some(seal) }))));
        Ok((others, last.clone()))
    }

    /// The other names, if they are known without listing the folder.
    pub fn others(index: &mut Index) -> Result<Option<Others>, Failure> {
        let heard = lock(&LAST).as_ref().map(|follower| follower.hear(index, false)).transpose()?.flatten();
        if heard.is_some() { Ok(heard) } else { Ok(index.unbroken_seal()?.map(|seal| seal.others)) }
    }

    /// Lets the next program trust the index.
    pub fn seal(&self, index: &mut Index) -> Result<(), Failure> {
        let is_broken = index.unbroken_seal()?.is_none();
        self.hear(index, is_broken).map(drop)
    }

    /// Takes what has changed into the index. `None` unless this is the index that it has followed without a gap.
    fn hear(&self, index: &mut Index, seals: bool) -> Result<Option<Others>, Failure> {
        let State { vigil, seal: known } = &mut *lock(&self.0);
        if !vigil.is_of(&index.folder) {
            return Ok(None);
        }
        let Some(mut seal) = known.take() else { return Ok(None) };
        if index.seal_of(seal.stamp)?.is_none() {
            return Ok(None);
        }
        // The stamp comes first, so that each change is either heard of or breaks it.
        let stamp = if seals { vigil.stamp(&index.folder) } else { None };
        let Some(changed) = vigil.take_names() else { return Ok(None) };
        let mut update = Update::default();
        for name in changed {
            if is_other(&index.folder, &name, &mut update) {
                seal.others.insert(name);
            } else {
                seal.others.remove(&name);
            }
        }
        seal.stamp = stamp.unwrap_or(seal.stamp);
        index.write(&update, stamp.and(Some(&seal)))?;
        let others = seal.others.clone();
        *known = Some(seal);
        Ok(Some(others))
    }
}

/// Whether a name is there and is no part of a lap. A lap's metadata goes into the update.
fn is_other(folder: &Path, name: &str, update: &mut Update) -> bool {
    let path = Path::new(name);
    let stamp = folder.join(path).metadata().ok().map(|state| Stamp::of(&state, SystemTime::now()));
    let is_of_lap = match Kind::of(path) {
        Kind::Rows => true,
        Kind::Metadata => !name.starts_with('.') && update.load(folder, path, stamp).is_ok(),
        Kind::Other => false,
    };
    stamp.is_some() && !is_of_lap
}

/// Lists the folder. The seal has a stamp that no folder has, by which a follower knows its index again.
fn catch_up(index: &mut Index, is_followed: bool) -> Result<Seal, Failure> {
    let listing = Listing::of_top(&index.folder)?;
    let mut others: Vec<PathBuf> = listing.of_kind(Kind::Other).map(|file| file.path.to_path_buf()).collect();
    let update = index.read(&listing, |path, metadata| {
        if metadata.is_err() {
            others.push(path.into());
        }
    })?;
    let names = others.iter().chain(&listing.hidden).filter_map(|name| name.to_str());
    let seal = Seal { stamp: fastrand::u64(..), others: names.map(String::from).collect() };
    index.write(&update, is_followed.then_some(&seal))?;
    Ok(seal)
}
