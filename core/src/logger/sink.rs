//! Where a logger's rows and laps go: into the lap stream, and into its news.

use heapless::Deque;

use super::{GATES, LastLap, News};
use crate::csv::{Cells, Fixed};
use crate::delta::Gap;
use crate::geo::Course;
use crate::lap::Outcome;
use crate::recorder::{self, Stored};
use crate::stream::{self, Medium, Writer};
use crate::timer::Split;
use crate::{Duration, LapSink, Summary};

/// One call makes no more news than this: a split, a lap, its dropped rows and a gap.
const KEPT: usize = 4;

/// Writes the lap stream, and keeps what the board may ask about.
pub(super) struct Sink<'a, M> {
    pub writer: Writer<'a, M, [u8; stream::scratch_capacity(GATES)], GATES>,
    news: Deque<News<'static>, KEPT>,
    pub last: Option<LastLap>,
    pub gap: Option<Gap>,
    /// The time to beat, and whether a lap has just done so.
    pub best: Option<Duration>,
    pub has_new_best: bool,
}

impl<M: Medium> Sink<'_, M> {
    pub const fn new(medium: M) -> Self {
        let writer = Writer::new(medium, Course::NONE, &[], [0; _]);
        Self { writer, news: Deque::new(), last: None, gap: None, best: None, has_new_best: false }
    }

    pub fn course(&self) -> &Course<GATES> {
        self.writer.course()
    }

    #[inline(never)] // One copy saves a small logger's flash.
    pub fn tell(&mut self, news: News<'static>) {
        if self.news.is_full() {
            self.news.pop_front();
        }
        let _ = self.news.push_back(news);
    }

    /// A track's news is kept without its name, which is the course's.
    pub fn next_news(&mut self) -> Option<News<'_>> {
        match self.news.pop_front()? {
            News::Track(_) => Some(News::Track(&self.course().name)),
            news => Some(news),
        }
    }

    pub fn check(&mut self, outcome: Result<(), recorder::Error<stream::Error<M::Error>>>) {
        if outcome.is_err() {
            self.tell(News::NotStored);
        }
    }
}

impl<M: Medium> LapSink<GATES> for Sink<'_, M> {
    type Error = stream::Error<M::Error>;

    fn cells(
        &mut self,
        fixed: &Fixed,
        cells: impl Cells,
        buffer: &mut [u8],
    ) -> Result<Stored, recorder::Error<Self::Error>> {
        self.writer.cells(fixed, cells, buffer)
    }

    fn row(&mut self, row: &[u8]) -> Result<Stored, Self::Error> {
        self.writer.row(row)
    }

    fn checkpoint(&mut self, lap: &Summary<GATES>) -> Result<(), Self::Error> {
        if let Some(gap) = self.gap {
            self.tell(News::Gap(gap));
        }
        self.writer.checkpoint(lap)
    }

    fn split(&mut self, split: &Split) {
        self.tell(News::Split { sector: split.sector, elapsed: split.elapsed });
    }

    fn end(&mut self, lap: &Summary<GATES>) -> Result<(), Self::Error> {
        self.gap = None;
        if lap.outcome == Outcome::Finished {
            let last = LastLap { number: lap.number, time: lap.time, fault: lap.fault };
            self.last = Some(last);
            self.tell(News::Lap(last));
        }
        if lap.is_valid() && self.best.is_none_or(|best| lap.time < best) {
            self.best = Some(lap.time);
            self.has_new_best = true;
        }
        if lap.dropped_rows > 0 {
            self.tell(News::DroppedRows(lap.dropped_rows.try_into().unwrap_or(u32::MAX)));
        }
        self.writer.end(lap)
    }
}
