//! Laps that are over wait in their order until the shelf has taken them.

use super::LapFolder;
use crate::error::{Locate, Result};
use crate::model::SessionId;
use crate::store::{Draft, Metadata};

impl LapFolder {
    /// Waits for the ticket's turn, and saves the laps that have waited for it.
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        self.save()?;
        self.shelving.shelf()?;
        self.save()
    }

    pub(super) fn queue_outlap(&mut self) {
        if let Some((draft, metadata)) = self.outlap.close() {
            self.queue(draft, metadata);
        }
    }

    pub(super) fn queue(&mut self, draft: Draft, mut metadata: Metadata) {
        metadata.identify();
        if let Some(outing) = &mut self.outing {
            outing.session = metadata.session;
        }
        self.unsaved.push_back((draft, metadata));
    }

    pub(super) fn save(&mut self) -> Result<()> {
        while let Some(metadata) = self.rowless.front().cloned() {
            let draft =
                Draft::create(self.shelving.drafts(), &self.subject.channels).at(|| self.shelving.location())?;
            self.rowless.pop_front();
            self.queue(draft, metadata);
        }
        if self.shelving.puts_off(&mut self.unsaved)? {
            return Ok(());
        }
        while let Some((draft, metadata)) = self.unsaved.front_mut() {
            let own_session = metadata.session;
            let laps = self.shelving.put(draft, metadata)?;
            let session = metadata.session;
            self.unsaved.pop_front();
            self.rename_session(own_session, session);
            if self.is_live() {
                laps.iter().for_each(|lap| log::info!("saved {}", lap.path.display()));
            }
            self.saved.extend(laps);
        }
        Ok(())
    }

    /// Where the folder knew the drive, its session goes on in the laps that follow.
    fn rename_session(&mut self, own: SessionId, known: SessionId) {
        let queued = self.unsaved.iter_mut().map(|(_, metadata)| metadata).chain(self.outlap.metadata_mut());
        let running = self.outing.as_mut().map(|outing| &mut outing.session);
        for session in queued.map(|metadata| &mut metadata.session).chain(running) {
            if *session == own {
                *session = known;
            }
        }
    }
}
