//! The one path from a sample to a stored row: timer, sampler, formatter, sink.

use core::fmt;

use crate::csv::{self, Cells, Fixed, Marker};
use crate::lap::Outcome;
use crate::timer::{Event, Listener, Split};
use crate::{Duration, Instant, Sample, Sampler, Signal, Summary, Timer, Track};

/// The most sample time that the rows between two checkpoints span.
pub const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

/// What became of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Stored {
    /// All of it was taken.
    Whole,
    /// There was no room, and none of it was taken. The recorder counts it.
    Dropped,
    /// A writer took part of it and then no more, without giving an error. The recorder counts it as dropped.
    Torn,
}

/// Stores rows and laps, and knows nothing of timing.
pub trait LapSink<const N: usize> {
    /// The medium's own error.
    type Error;

    /// Takes one line of CSV.
    fn row(&mut self, row: &[u8]) -> Result<Stored, Self::Error>;

    /// Takes that line with the fixed columns that it begins with, for a sink that needs them as numbers.
    fn timed_row(&mut self, _fixed: &Fixed, row: &[u8]) -> Result<Stored, Self::Error> {
        self.row(row)
    }

    /// Takes a row before it is text, and formats it in `buffer`. A sink that wraps another passes this on, or the
    /// other gets full rows through [`row`](Self::row).
    fn cells(&mut self, fixed: &Fixed, cells: impl Cells, buffer: &mut [u8]) -> Result<Stored, Error<Self::Error>>
    where
        Self: Sized,
    {
        let row = csv::format_row(fixed, cells, buffer).ok_or(Error::RowTooLong)?;
        self.timed_row(fixed, row).map_err(Error::Sink)
    }

    /// Takes the running lap as it stands: before its first row, then once a second.
    fn checkpoint(&mut self, _lap: &Summary<N>) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Hears of a sector's end.
    fn split(&mut self, _split: &Split) {}

    /// Takes the lap or outlap that the rows since the last call belong to.
    fn end(&mut self, _lap: &Summary<N>) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// Why a sample was not stored. It was timed all the same, and recording may go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Error<E> {
    /// The row buffer is too small: see [`csv::row_capacity`].
    RowTooLong,
    /// The row has more or fewer cells than the sink has channels.
    WrongCellCount,
    /// The sink failed.
    Sink(E),
}

impl<E: fmt::Display> fmt::Display for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RowTooLong => f.write_str("the row does not fit its buffer"),
            Self::WrongCellCount => f.write_str("the row does not have one cell for each channel"),
            Self::Sink(error) => error.fmt(f),
        }
    }
}

impl<E: core::error::Error> core::error::Error for Error<E> {}

/// Times laps of up to `N` sectors and writes their rows. It borrows nothing, so it can live in a `static`.
#[derive(Clone, Debug)]
pub struct Recorder<const N: usize> {
    timer: Timer<N>,
    ledger: Ledger,
}

/// What the recorder keeps beside the timer: the counts, and what the next row and checkpoint owe.
#[derive(Clone, Debug)]
struct Ledger {
    sampler: Sampler,
    samples: i64,
    dropped_samples: u64,
    /// Of the running lap or outlap, as is the next.
    stored_rows: u64,
    dropped_rows: u64,
    /// Waits for the next row that is stored.
    marker: Marker,
    next_checkpoint: Option<Instant>,
}

impl<const N: usize> Recorder<N> {
    /// A recorder that waits for its first sample.
    pub const fn new(track: Track<N>, sampler: Sampler) -> Self {
        let ledger = Ledger {
            sampler,
            samples: 0,
            dropped_samples: 0,
            stored_rows: 0,
            dropped_rows: 0,
            marker: Marker::NONE,
            next_checkpoint: None,
        };
        Self { timer: Timer::new(track), ledger }
    }

    /// Times a sample and, if the sampler keeps it, formats it with `cells` in `buffer` and gives it to the sink.
    pub fn record<S: LapSink<N>>(
        &mut self,
        sample: &Sample,
        cells: impl Cells,
        buffer: &mut [u8],
        sink: &mut S,
    ) -> Result<(), Error<S::Error>> {
        let mut step = None;
        let laps_stored = self.run_timer(sink, |timer, listener| step = timer.sample(sample, listener));
        let Some(step) = step else {
            self.ledger.dropped_samples += 1;
            return laps_stored;
        };
        self.ledger.samples += 1;
        if !self.ledger.sampler.keeps(step) {
            return laps_stored;
        }

        let checkpoint_stored = match self.ledger.next_checkpoint {
            Some(due) if self.timer.now() < due => Ok(()),
            _ => self.checkpoint(sink),
        };
        let fixed = self.fixed(sample);
        let stored = sink.cells(&fixed, cells, buffer);
        if matches!(stored, Ok(Stored::Whole)) {
            self.ledger.stored_rows += 1;
            self.ledger.marker = Marker::NONE;
        } else {
            self.ledger.dropped_rows += 1;
        }
        laps_stored.and(checkpoint_stored).and(stored.map(drop))
    }

    /// Takes a signal at its own time, which may be past.
    pub fn signal<S: LapSink<N>>(
        &mut self,
        time: Instant,
        signal: Signal,
        sink: &mut S,
    ) -> Result<(), Error<S::Error>> {
        self.run_timer(sink, |timer, listener| timer.signal(time, signal, listener))
    }

    /// Ends the recording: the running lap goes to the sink as unfinished. The next sample begins another.
    pub fn stop<S: LapSink<N>>(&mut self, sink: &mut S) -> Result<(), Error<S::Error>> {
        self.run_timer(sink, Timer::stop)
    }

    /// Forgets the bests, and times the next recording on another track. [`stop`](Self::stop) the running one first.
    pub fn set_track(&mut self, track: &Track<N>) {
        self.timer.set_track(track);
    }

    /// Takes a lap time from elsewhere, such as an earlier day, as the best if it is.
    pub fn offer_best(&mut self, time: Duration) {
        self.timer.offer_best(time);
    }

    /// Gives the sink a checkpoint now, as when a live source has gone quiet. Without rows it does nothing.
    pub fn flush<S: LapSink<N>>(&mut self, sink: &mut S) -> Result<(), Error<S::Error>> {
        if self.ledger.next_checkpoint.is_some() { self.checkpoint(sink) } else { Ok(()) }
    }

    /// The timer, for the running lap and the bests.
    pub fn timer(&self) -> &Timer<N> {
        &self.timer
    }

    /// How many samples came during a pause, or with a time that repeated, went back or was in doubt.
    pub fn dropped_samples(&self) -> u64 {
        self.ledger.dropped_samples
    }

    /// Not inlined, or its summary would lie on the stack while every sample is timed.
    #[inline(never)]
    fn checkpoint<S: LapSink<N>>(&mut self, sink: &mut S) -> Result<(), Error<S::Error>> {
        let mut lap = self.timer.summary();
        self.ledger.fill_in(&mut lap);
        self.ledger.next_checkpoint = Some(lap.ended + CHECKPOINT_INTERVAL);
        sink.checkpoint(&lap).map_err(Error::Sink)
    }

    fn fixed(&self, sample: &Sample) -> Fixed {
        Fixed {
            frame: sample.frame.unwrap_or(self.ledger.samples - 1),
            time: self.timer.lap_time(),
            distance: self.timer.lap_distance(),
            total_time: self.timer.total_time(),
            total_distance: self.timer.total_distance(),
            lap: self.timer.lap_number(),
            sector: self.timer.splits().len() as u8,
            marker: self.ledger.marker,
        }
    }

    /// Runs the timer to the end whatever the sink does, and keeps the sink's first error.
    fn run_timer<S: LapSink<N>>(
        &mut self,
        sink: &mut S,
        run: impl FnOnce(&mut Timer<N>, Listener<'_, N>),
    ) -> Result<(), Error<S::Error>> {
        let mut failure = None;
        run(&mut self.timer, &mut |event| {
            if let Err(error) = self.ledger.hear(event, sink) {
                failure.get_or_insert(Error::Sink(error));
            }
        });
        failure.map_or(Ok(()), Err)
    }
}

impl Ledger {
    fn hear<const N: usize, S: LapSink<N>>(&mut self, event: Event<'_, N>, sink: &mut S) -> Result<(), S::Error> {
        match event {
            Event::Recording(_) => {
                self.samples = 0;
                self.sampler.restart();
            }
            Event::Started => self.marker.bits = Marker::LAP,
            Event::Split(split) => {
                // Where one row carries both, the lap's time matters more.
                if self.marker.bits & Marker::LAP == 0 {
                    self.marker.time = split.time.unwrap_or_default();
                    self.marker.invalid = split.time.is_none();
                }
                self.marker.bits |= Marker::SECTOR;
                sink.split(&split);
            }
            Event::Ended(lap) => {
                self.fill_in(lap);
                self.stored_rows = 0;
                self.dropped_rows = 0;
                self.marker = match lap.outcome {
                    Outcome::Finished => Marker { bits: 0, time: lap.time, invalid: !lap.is_valid() },
                    _ => Marker::NONE,
                };
                let has_rows = self.next_checkpoint.is_some();
                self.next_checkpoint = None;
                if has_rows || lap.outcome != Outcome::Outlap {
                    sink.end(lap)?;
                }
            }
        }
        Ok(())
    }

    fn fill_in<const N: usize>(&self, lap: &mut Summary<N>) {
        lap.rows = self.stored_rows;
        lap.dropped_rows = self.dropped_rows;
    }
}
