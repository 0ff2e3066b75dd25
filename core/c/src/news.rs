//! What has happened.

use core::ffi::c_int;

use lapgate_core::Duration;
use lapgate_core::logger::News;

use crate::memory::{self, lapgate_logger};
use crate::outcome::answer;
use crate::pointers;
use crate::status::lapgate_fault;

/// Later versions may add kinds.
#[repr(i32)]
pub enum lapgate_news_kind {
    /// Laps are now timed on a track, which the status names.
    LAPGATE_NEWS_TRACK,
    /// The best lap on that track, of `time`, has come from the card.
    LAPGATE_NEWS_BEST,
    /// Sector `number`, from 1, has ended with the lap's clock at `time`.
    LAPGATE_NEWS_SPLIT,
    /// The gap to the best lap is `time`. This comes once a second.
    LAPGATE_NEWS_GAP,
    /// Lap `number` is finished in `time`, with `fault`.
    LAPGATE_NEWS_LAP,
    /// The queue had no room for `number` rows of the lap that has ended.
    LAPGATE_NEWS_DROPPED_ROWS,
    /// The recording has ended, and its last record is in the queue.
    LAPGATE_NEWS_STOPPED,
    /// A command failed its checksum.
    LAPGATE_NEWS_DAMAGED_COMMAND,
    /// A track has over 8 gates or no finish.
    LAPGATE_NEWS_UNUSABLE_TRACK,
    /// The button was pressed before the car had moved.
    LAPGATE_NEWS_NO_DIRECTION,
    /// A value was too long for its row, or the queue was not read for laps on end.
    LAPGATE_NEWS_NOT_STORED,
    /// Something that has no kind of its own.
    LAPGATE_NEWS_OTHER,
}

/// The fields that a kind does not name are 0.
#[repr(C)]
pub struct lapgate_news {
    kind: lapgate_news_kind,
    number: u32,
    time: i64,
    fault: lapgate_fault,
}

impl From<News<'_>> for lapgate_news {
    fn from(news: News<'_>) -> Self {
        use lapgate_news_kind::*;
        let bare = |kind| Self { kind, number: 0, time: 0, fault: lapgate_fault::LAPGATE_FAULT_NONE };
        let timed = |kind, time: Duration| Self { time: time.micros(), ..bare(kind) };
        match news {
            News::Track(_) => bare(LAPGATE_NEWS_TRACK),
            News::Best(time) => timed(LAPGATE_NEWS_BEST, time),
            News::Split { sector, elapsed } => {
                Self { number: u32::from(sector) + 1, ..timed(LAPGATE_NEWS_SPLIT, elapsed) }
            }
            News::Gap(gap) => timed(LAPGATE_NEWS_GAP, gap.to_best),
            News::Lap(lap) => Self { number: lap.number, fault: lap.fault.into(), ..timed(LAPGATE_NEWS_LAP, lap.time) },
            News::DroppedRows(number) => Self { number, ..bare(LAPGATE_NEWS_DROPPED_ROWS) },
            News::Stopped => bare(LAPGATE_NEWS_STOPPED),
            News::DamagedCommand => bare(LAPGATE_NEWS_DAMAGED_COMMAND),
            News::UnusableTrack => bare(LAPGATE_NEWS_UNUSABLE_TRACK),
            News::NoDirection => bare(LAPGATE_NEWS_NO_DIRECTION),
            News::NotStored => bare(LAPGATE_NEWS_NOT_STORED),
            _ => bare(LAPGATE_NEWS_OTHER),
        }
    }
}

/// Fills `news` with the oldest that has not been asked for and gives 1, or gives 0. Only the latest few are kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lapgate_next_news(logger: *mut lapgate_logger, news: *mut lapgate_news) -> c_int {
    // SAFETY: the crate's terms, and `news` is checked before it is written.
    answer(|| unsafe {
        pointers::check(news)?;
        let Some(next) = memory::logger(logger)?.news() else { return Ok(0) };
        news.write(next.into());
        Ok(1)
    })
}
