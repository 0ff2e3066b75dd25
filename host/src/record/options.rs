//! What a caller chooses for a recording.

use std::path::PathBuf;

use super::{Listener, News, Sampling};
use crate::model::Track;
use crate::source::Context;

/// How sources are recorded.
#[derive(Clone, Default)]
pub struct Options {
    /// The lap folder.
    pub output: PathBuf,
    /// Without one, each source's track is found, and laps that are timed already keep their results.
    pub track: Option<Track>,
    /// Which rows and channels are written.
    pub sampling: Sampling,
    /// Stands before the name in a log.
    pub driver: Option<String>,
    /// How the sources are read.
    pub context: Context,
    /// Hears what becomes of them.
    pub listener: Option<Listener>,
    /// Leaves out the reason why no lap was found.
    pub quiet: bool,
}

impl Options {
    pub(super) fn tell(&self, news: News<'_>) {
        if let Some(listener) = &self.listener {
            listener(news);
        }
    }
}
