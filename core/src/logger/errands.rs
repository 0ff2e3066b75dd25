//! The small files that a logger keeps on its card. It asks for them, and the board fetches them when it has time.
//!
//! Each is read twice: once to choose among its entries, and once to take that one. So none needs room in memory.

use core::fmt::Write;

use super::best::{self, Run};
use super::{GATES, Logger, News, tracks};
use crate::Duration;
use crate::geo::Course;
use crate::stream::{Command, Medium};

/// A name of the 8.3 form.
pub type FileName = heapless::String<12>;

const TRACKS: &str = "TRACK.TXT";

/// What a logger wants of its card.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Errand {
    /// Give the file's bytes to [`Logger::feed`]. A file that is missing has none.
    Read(FileName),
    /// Add the bytes of [`Logger::drain`] to the file's end, and make it if it is missing.
    Append(FileName),
}

/// A running errand, and how far it has come.
#[derive(Clone, Copy)]
enum Task {
    SaveTrack {
        is_written: bool,
    },
    ChooseTrack {
        line: u32,
        choice: Option<Choice>,
    },
    LoadTrack {
        line: u32,
        wanted: u32,
    },
    ChooseBest {
        run: Run,
        quickest: Option<Duration>,
    },
    LoadBest {
        run: Run,
        wanted: Duration,
    },
    /// The index of the next point.
    SaveBest {
        next: Option<usize>,
    },
}

#[derive(Clone, Copy)]
struct Choice {
    line: u32,
    remoteness: u32,
    id: u32,
}

pub(super) struct Errands {
    must_save_track: bool,
    must_choose_track: bool,
    must_choose_best: bool,
    must_save_best: bool,
    /// The second reading of a file.
    next: Option<Task>,
    running: Option<Task>,
    /// How much of the line has been drained.
    drained: usize,
    /// Whether the board runs errands at all.
    is_served: bool,
}

impl Errands {
    pub const AT_POWER_UP: Self = Self {
        must_save_track: false,
        must_choose_track: true,
        must_choose_best: false,
        must_save_best: false,
        next: None,
        running: None,
        drained: 0,
        is_served: false,
    };

    pub fn save_track(&mut self) {
        self.must_save_track = true;
        self.must_choose_track = false;
    }

    pub fn choose_track(&mut self) {
        self.must_choose_track = true;
    }

    pub fn save_best(&mut self) {
        self.interrupt();
        self.must_save_best = true;
    }

    /// Whatever was due for the old track is so no more.
    pub fn begin_track(&mut self, has_track: bool) {
        let must_choose_track = self.must_choose_track;
        *self = Self { must_choose_track, must_choose_best: has_track, is_served: self.is_served, ..Self::AT_POWER_UP };
    }

    /// The running errand is to be done afresh.
    pub fn interrupt(&mut self) {
        match self.running.take() {
            Some(Task::SaveTrack { .. }) => self.must_save_track = true,
            Some(Task::ChooseTrack { .. } | Task::LoadTrack { .. }) => self.must_choose_track = true,
            Some(Task::ChooseBest { .. } | Task::LoadBest { .. }) => self.must_choose_best = true,
            Some(Task::SaveBest { .. }) => self.must_save_best = true,
            None => {}
        }
    }

    fn take_due(&mut self) -> Option<Task> {
        if self.next.is_some() {
            return self.next.take();
        }
        let by_urgency = [
            (&mut self.must_save_track, Task::SaveTrack { is_written: false }),
            (&mut self.must_choose_track, Task::ChooseTrack { line: 0, choice: None }),
            (&mut self.must_choose_best, Task::ChooseBest { run: Run::NONE, quickest: None }),
            (&mut self.must_save_best, Task::SaveBest { next: Some(0) }),
        ];
        for (is_due, task) in by_urgency {
            if core::mem::take(is_due) {
                return Some(task);
            }
        }
        None
    }
}

impl<M: Medium, const SENSORS: usize, const KNOTS: usize> Logger<'_, M, SENSORS, KNOTS> {
    /// Begins the next errand, if one is due. If the last was not [`done`](Self::done), as after a card's error, it
    /// comes again. Other calls may come between an errand's.
    pub fn errand(&mut self) -> Option<Errand> {
        self.errands.is_served = true;
        self.errands.interrupt();
        self.errands.must_choose_track &= !self.is_track_commanded();
        if self.is_in_command {
            return None;
        }
        let task = self.errands.take_due()?;
        self.errands.running = Some(task);
        self.errands.drained = 0;
        self.line.clear();

        let mut name = FileName::new();
        let _ = match task {
            Task::SaveTrack { .. } | Task::ChooseTrack { .. } | Task::LoadTrack { .. } => name.write_str(TRACKS),
            _ => write!(name, "{:08X}.BST", self.track_id()),
        };
        let appends = matches!(task, Task::SaveTrack { .. } | Task::SaveBest { .. });
        Some(if appends { Errand::Append(name) } else { Errand::Read(name) })
    }

    /// Takes the next bytes of the file that is being read.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        while self.errands.running.is_some() && self.line.take_line(&mut bytes) {
            self.read_line();
            self.line.clear();
        }
    }

    /// Fills `buffer` with the next bytes to append, and says how many. There are none at the end.
    pub fn drain(&mut self, buffer: &mut [u8]) -> usize {
        if self.errands.running.is_none() {
            return 0;
        }
        if self.errands.drained == self.line.bytes().len() {
            self.errands.drained = 0;
            self.write_line();
        }
        let rest = self.line.bytes().get(self.errands.drained..).unwrap_or_default();
        let count = rest.len().min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        self.errands.drained += count;
        count
    }

    /// Ends the errand.
    pub fn done(&mut self) {
        // A file's last line may have no line feed.
        self.feed(b"\n");
        match self.errands.running.take() {
            Some(Task::ChooseTrack { choice: Some(choice), .. }) if Some(choice.id) != self.whereabouts.id => {
                self.errands.next = Some(Task::LoadTrack { line: 0, wanted: choice.line });
            }
            Some(Task::ChooseBest { quickest: Some(wanted), .. }) => {
                self.errands.next = Some(Task::LoadBest { run: Run::NONE, wanted });
            }
            _ => {}
        }
    }

    /// Whether an errand is due or running, on a board that has asked for one.
    pub fn is_busy(&self) -> bool {
        let Errands { must_save_track, must_choose_track, must_choose_best, must_save_best, .. } = self.errands;
        let is_due = must_save_track || must_choose_track || must_choose_best || must_save_best;
        let is_under_way = self.errands.next.is_some() || self.errands.running.is_some();
        // A command must arrive whole before an errand can have the line.
        self.errands.is_served && !self.is_in_command && (is_due || is_under_way)
    }

    fn track_id(&self) -> u32 {
        self.whereabouts.id.unwrap_or_default()
    }

    fn read_line(&mut self) {
        let Some(mut task) = self.errands.running else { return };
        match &mut task {
            Task::ChooseTrack { line, choice } => {
                *line += 1;
                // Of tracks that suit equally well, the last wins.
                if let Some(offered) = self.offered_track(*line)
                    && choice.is_none_or(|chosen| offered.remoteness <= chosen.remoteness)
                {
                    *choice = Some(offered);
                }
            }
            Task::LoadTrack { line, wanted } => {
                *line += 1;
                // Meanwhile a lap may have begun.
                if line == wanted && self.timer().lap_number() == 0 {
                    return self.take_track_of_line();
                }
            }
            Task::ChooseBest { run, quickest } => {
                if let Some(piece) = best::Piece::parse(self.line.bytes(), self.track_id())
                    && run.goes_on_with(&piece)
                    && piece.is_last()
                {
                    *quickest = Some(quickest.map_or(piece.time, |time| time.min(piece.time)));
                }
            }
            Task::LoadBest { run, wanted } => self.load_best(run, *wanted),
            Task::SaveTrack { .. } | Task::SaveBest { .. } => {}
        }
        self.errands.running = Some(task);
    }

    #[inline(never)]
    fn offered_track(&mut self, line: u32) -> Option<Choice> {
        if self.line.bytes().is_empty() {
            return None;
        }
        let Some(Command::Track(text)) = Command::parse(self.line.bytes()) else {
            self.sink.tell(News::DamagedCommand);
            return None;
        };
        let mut course = Course::<GATES>::NONE;
        if text.read_into(&mut course).is_none() {
            self.sink.tell(News::UnusableTrack);
        }
        Some(Choice { line, remoteness: self.whereabouts.remoteness(&course)?, id: tracks::id(&course) })
    }

    fn load_best(&mut self, run: &mut Run, wanted: Duration) {
        let Some(piece) = best::Piece::parse(self.line.bytes(), self.track_id()) else { return };
        if !run.goes_on_with(&piece) || piece.time != wanted || self.sink.best.is_some_and(|best| best <= wanted) {
            return;
        }
        piece.add_to(self.delta.reference_mut());
        if piece.is_last() {
            self.delta.adopt_reference(wanted);
            self.recorder.offer_best(wanted);
            self.sink.best = Some(wanted);
            self.sink.tell(News::Best(wanted));
        }
    }

    fn write_line(&mut self) {
        let id = self.track_id();
        self.line.clear();
        match (&mut self.errands.running, self.sink.best) {
            (Some(Task::SaveTrack { is_written }), _) if !*is_written => {
                *is_written = true;
                self.line.write_sealed(0, |line| write!(line, "{}", self.sink.course()));
            }
            (Some(Task::SaveBest { next }), Some(time)) => {
                if let Some(first) = *next {
                    *next = best::write_piece(&mut self.line, id, time, self.delta.reference(), first);
                }
            }
            _ => {}
        }
    }
}
