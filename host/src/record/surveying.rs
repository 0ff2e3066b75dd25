//! A recording whose tracks are not known yet.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::spool::Spool;
use super::survey::{Stretch, Survey};
use super::timing::Timing;
use super::{Listener, News};
use crate::error::{Locate, Location, Result};
use crate::model::{Timed, Track};
use crate::source::{Description, Hint, Item};

pub struct Surveying {
    pub description: Description,
    /// The file that the recording began in, which may be one of many.
    pub file: Option<PathBuf>,
    pub survey: Survey,
    pub spool: Spool,
    /// A live source's rows as one running lap, which is what a crash would leave.
    pub meanwhile: Option<Timing>,
    /// The track that the car has left, which keeps the rest of the drive unless it finds another.
    pub left: Option<Track>,
}

/// Passes on where the car is meanwhile, but not as a lap, since that one is thrown away.
pub fn as_learning(listener: Listener) -> Listener {
    Arc::new(move |news| {
        if let News::Timed(timed @ (Timed::Begin(_) | Timed::Row(_))) = news {
            listener(News::Learning(timed));
        }
    })
}

impl Surveying {
    /// Gives the stretches as soon as they are known, and none until then.
    #[inline]
    pub fn take(&mut self, item: Item<'_>, folder: &Path) -> Result<Vec<Stretch>> {
        let location = || Location::LapFolder(folder.into());
        match item {
            Item::Reading(reading) => {
                self.spool.push(reading).at(location)?;
                self.meanwhile.as_mut().map_or(Ok(()), |timing| timing.record(reading))?;
                return self.survey.add(reading);
            }
            Item::Signal(time, signal) => {
                self.spool.push_signal(time, signal).at(location)?;
                return self.survey.signal(signal);
            }
            Item::Hint(Hint::Cut) => {
                self.spool.push_cut().at(location)?;
                self.survey.hint(Hint::Cut);
            }
            Item::Hint(hint) => self.survey.hint(hint),
            Item::Begin(_) | Item::Epoch(_) => {}
        }
        Ok(Vec::new())
    }

    /// The stretches at the source's end. None where it has no track.
    pub fn finish(&self, quiet: bool) -> Result<Vec<Stretch>> {
        let mut stretches = self.survey.finish()?;
        if stretches.is_empty() {
            stretches.extend(self.left.clone().map(|track| Stretch { first: 0, track }));
        }
        if stretches.is_empty() && !quiet {
            let file = self.file.as_ref().map(|file| format!("{}: ", file.display())).unwrap_or_default();
            let reason = if self.survey.has_marks() {
                "there is no whole lap on the log's own gates, so it is saved unfinished"
            } else {
                "there is no circuit in the path, so it is saved as one unfinished lap; a stage needs a track file"
            };
            log::warn!("{file}{reason}");
        }
        Ok(stretches)
    }
}
