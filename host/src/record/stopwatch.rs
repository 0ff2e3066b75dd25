//! The one way from readings through the core to timed laps.

use lapgate_core::csv::Fixed;
use lapgate_core::recorder::{self, Stored};
use lapgate_core::{Duration, Fix, Instant, LapSink, Recorder, Sample, Signal, Timer};

use super::Sampling;
use super::sampling::Selection;
use crate::error::{Error, RequestError, Result, TrackError};
use crate::model::place::Map;
use crate::model::row::{Formatter, PlaceColumns};
use crate::model::{Channel, Line, Place, Reading, Timed, TimedOutput, Track};
use crate::{MAX_SECTORS, Summary};

/// Rows wait this long for the fix that shows which lap they belong to. Waiting rows are not on disk, so a live
/// source's wait is short.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const LONGEST_LIVE_WAIT: Duration = Duration::from_millis(600);
const MOST_WAITING_VALUES: usize = 1 << 19;

/// Times readings and formats their rows.
pub struct Stopwatch {
    core: Core,
    map: Option<Map>,
    /// The columns of X and Z, which for GPS depend on the track, and their values.
    plane: Option<(usize, usize)>,
    position: [f64; 2],
    values: Vec<f64>,
    longest_wait: Duration,
    last_fix: Option<Instant>,
    waiting: Vec<Sample>,
    waiting_values: Vec<f64>,
}

struct Core {
    recorder: Box<Recorder<MAX_SECTORS>>,
    selection: Selection,
    formatter: Formatter,
}

/// Passes on what the core makes of one sample.
struct Sink<'a, O> {
    out: &'a mut O,
    values: &'a [f64],
}

impl Stopwatch {
    /// For a live source with these channels.
    pub fn new(track: &Track, channels: &[Channel], sampling: &Sampling) -> Result<Self> {
        let selection = sampling.select(channels)?;
        Ok(Self {
            core: Core {
                recorder: Box::new(Recorder::new(track.for_timer()?, sampling.sampler())),
                formatter: Formatter::new(&selection.channels),
                selection,
            },
            map: track.map(),
            plane: PlaceColumns::among(channels).plane,
            position: [f64::NAN; 2],
            values: vec![0.0; channels.len()],
            longest_wait: LONGEST_LIVE_WAIT,
            last_fix: None,
            waiting: Vec::new(),
            waiting_values: Vec::new(),
        })
    }

    /// For a source that can be read again.
    #[must_use]
    pub fn not_live(self) -> Self {
        Self { longest_wait: LONGEST_WAIT, ..self }
    }

    /// The channels that are written.
    pub fn channels(&self) -> &[Channel] {
        &self.core.selection.channels
    }

    /// The timer, for the running lap and the bests.
    pub fn timer(&self) -> &Timer<MAX_SECTORS> {
        self.core.recorder.timer()
    }

    /// How many samples came during a pause, or with a time that repeated or went back.
    pub fn dropped_samples(&self) -> u64 {
        self.core.recorder.dropped_samples()
    }

    /// Times a reading and writes its row. After an error from `out`, recording may go on.
    pub fn record(&mut self, reading: &Reading<'_>, out: &mut impl TimedOutput) -> Result<()> {
        if reading.values.len() != self.values.len() {
            return Err(RequestError::ReadingWidth.into());
        }
        let mut fix = reading.place.map(|place| self.locate(place, reading)).transpose()?;
        let sample =
            Sample { time: reading.time, frame: reading.frame, fix, quality: reading.quality, speed: reading.speed };
        let values = match (self.plane, self.map) {
            (Some((x, z)), Some(Map::Globe(_))) => {
                self.values.copy_from_slice(reading.values);
                self.values[x] = self.position[0];
                self.values[z] = self.position[1];
                &self.values
            }
            _ => reading.values,
        };

        let since_fix = self.last_fix.map(|last| reading.time - last);
        let expects_fix = since_fix.is_some_and(|since| (Duration::ZERO..self.longest_wait).contains(&since));
        self.last_fix = fix.map(|fix| fix.time).or(self.last_fix);
        if fix.is_none() && expects_fix && self.waiting_values.len() + self.waiting.len() < MOST_WAITING_VALUES {
            self.waiting.push(sample);
            self.waiting_values.extend_from_slice(values);
            return Ok(());
        }
        if self.waiting.is_empty() {
            return self.core.write(&sample, values, out);
        }

        // The fix goes to the first row after the line that it shows to be crossed.
        if let Some(crossing) = fix.and_then(|fix| self.core.recorder.timer().next_crossing(&fix))
            && let Some(first_after) = self.waiting.iter_mut().find(|waiting| waiting.time >= crossing)
        {
            first_after.fix = fix.take();
        }
        let released = self.core.release(&mut self.waiting, &mut self.waiting_values, out);
        released.and(self.core.write(&Sample { fix, ..sample }, values, out))
    }

    /// Takes a signal at its own time, which may be past.
    pub fn signal(&mut self, time: Instant, signal: Signal, out: &mut impl TimedOutput) -> Result<()> {
        let released = self.release(out);
        released.and(self.core.recorder.signal(time, signal, &mut Sink::to(out)).map_err(of_sink))
    }

    /// Gives the rows that wait, and how their lap stands.
    pub fn flush(&mut self, out: &mut impl TimedOutput) -> Result<()> {
        let released = self.release(out);
        released.and(self.core.recorder.flush(&mut Sink::to(out)).map_err(of_sink))
    }

    /// Ends the running lap as unfinished.
    pub fn stop(&mut self, out: &mut impl TimedOutput) -> Result<()> {
        let released = self.release(out);
        released.and(self.core.recorder.stop(&mut Sink::to(out)).map_err(of_sink))
    }

    fn release(&mut self, out: &mut impl TimedOutput) -> Result<()> {
        self.core.release(&mut self.waiting, &mut self.waiting_values, out)
    }

    #[inline]
    fn locate(&mut self, place: Place, reading: &Reading<'_>) -> Result<Fix, TrackError> {
        let position = self.map.get_or_insert_with(|| Map::around(place)).position(place).ok_or(match place {
            Place::Globe(_) => TrackError::GatesOnPlane,
            Place::Plane { .. } => TrackError::GatesOnGlobe,
        })?;
        self.position = [position.x.into(), position.z.into()];
        Ok(Fix { time: reading.time - reading.place_age, position, velocity: reading.velocity })
    }
}

impl Core {
    #[inline]
    fn write(&mut self, sample: &Sample, values: &[f64], out: &mut impl TimedOutput) -> Result<()> {
        let values = self.selection.pick(values);
        let (cells, buffer) = self.formatter.parts(values);
        self.recorder.record(sample, cells, buffer, &mut Sink { out, values }).map_err(of_sink)
    }

    /// Times every waiting sample even after an error, so that no lap time depends on the disk.
    fn release(&mut self, samples: &mut Vec<Sample>, values: &mut Vec<f64>, out: &mut impl TimedOutput) -> Result<()> {
        let width = values.len().checked_div(samples.len()).unwrap_or(0);
        let mut outcome = Ok(());
        for (index, sample) in samples.drain(..).enumerate() {
            outcome = outcome.and(self.write(&sample, &values[index * width..][..width], out));
        }
        values.clear();
        outcome
    }
}

impl<'a, O> Sink<'a, O> {
    fn to(out: &'a mut O) -> Self {
        Self { out, values: &[] }
    }
}

impl<O: TimedOutput> LapSink<MAX_SECTORS> for Sink<'_, O> {
    type Error = Error;

    fn row(&mut self, text: &[u8]) -> Result<Stored> {
        self.timed_row(&Fixed::default(), text)
    }

    #[inline]
    fn timed_row(&mut self, fixed: &Fixed, text: &[u8]) -> Result<Stored> {
        self.out.take_timed(Timed::Row(&Line { fixed: *fixed, values: self.values, text }))?;
        Ok(Stored::Whole)
    }

    fn checkpoint(&mut self, lap: &Summary) -> Result<()> {
        self.out.take_timed(Timed::Running(&lap.into()))
    }

    fn end(&mut self, lap: &Summary) -> Result<()> {
        self.out.take_timed(Timed::Ended(&lap.into()))
    }
}

fn of_sink(error: recorder::Error<Error>) -> Error {
    match error {
        recorder::Error::Sink(error) => error,
        recorder::Error::WrongCellCount => unreachable!("this sink does not count cells"),
        recorder::Error::RowTooLong => unreachable!("the buffer holds the longest cell in every column"),
    }
}
