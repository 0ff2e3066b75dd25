//! Dates each lap, and finds the session that it belongs to.

use jiff::Timestamp;
use lapgate_core::{Duration, Instant};

use super::LapFolder;
use crate::model::{EARLIEST_DATE, Reason, Report, SessionId};
use crate::store::Metadata;

/// A recording's clock that goes back by more than this belongs to another that began at the same reading.
const RESTART: Duration = Duration::from_secs(3);

/// The running recording.
pub struct Outing {
    /// The source's clock and the wall clock at its start.
    began: Instant,
    wall_start: Timestamp,
    /// How long it has run.
    total_time: Duration,
    /// Known once its first lap or outlap is over.
    pub session: SessionId,
}

impl LapFolder {
    /// Begins another outing unless the lap goes on from the last.
    pub(super) fn follow(&mut self, lap: &Report) -> &Outing {
        let total_time = lap.result.total_time;
        let goes_on = |outing: &Outing| outing.began == lap.recording && outing.total_time - total_time <= RESTART;
        if !self.outing.as_ref().is_some_and(goes_on) {
            self.queue_outlap();
            self.outing = None;
        }
        let outing = self.outing.get_or_insert_with(|| Outing {
            began: lap.recording,
            wall_start: self.shelving.now(),
            total_time,
            session: SessionId::default(),
        });
        outing.total_time = total_time;
        outing
    }

    pub(super) fn describe(&mut self, lap: &Report) -> Metadata {
        let &Outing { wall_start, session, .. } = self.follow(lap);
        let epoch = self.epoch.or((lap.recording > EARLIEST_DATE).then_some(Duration::ZERO));
        let date = |time: Instant| Timestamp::from_microsecond((time + epoch?).micros()).ok();
        let dates = date(lap.recording).zip(date(lap.recording + lap.result.total_time));
        let (began, ended) = dates.unwrap_or_else(|| (wall_start, self.shelving.now()));
        let mut metadata = Metadata {
            count: lap.rows,
            time_stamp: ended.as_second(),
            recording: format!("{began:.6}"),
            dated: dates.is_some(),
            local_time: dates.is_some() && self.template.local_time,
            session,
            ..self.template.clone()
        };
        let mut result = lap.result.clone();
        if metadata.ending.unknown_stage {
            result.void(Reason::UnknownStage);
        }
        metadata.set_result(&result);
        // Should the recorder be killed, the lap and the outlap before it are still one session.
        if !session.is_known()
            && let Some(outlap) = self.outlap.metadata()
        {
            metadata.session = SessionId::beginning_with(outlap.own_id());
        }
        metadata
    }
}
