//! The application: NMEA and commands in, the lap stream and diagnostics out. Nothing here knows the board.

use core::sync::atomic::Ordering::Relaxed;

use lapgate_core::csv::{self, Value};
#[cfg(feature = "delta")]
use lapgate_core::delta::{Delta, Gap, Knot, Stale};
use lapgate_core::geo::{Course, Projection};
use lapgate_core::lap::Outcome;
use lapgate_core::nmea::{self, Parser, Report};
use lapgate_core::recorder::{self, Stored};
use lapgate_core::stream::{self, Command, CourseText, Queue, QueueError, Writer};
use lapgate_core::timer::Split;
use lapgate_core::{Channel, Kind, LapSink, Recorder, Sample, Sampler, Summary, Track};
use lapgate_firmware::board::QUEUE_BYTES;

#[cfg(feature = "sensor")]
use crate::sensor::{self, Sensor};
use crate::{STOPPING, STREAM};

const GATES: usize = 8;
const SCRATCH_BYTES: usize = stream::scratch_capacity(GATES);
/// Holds a track with every gate.
const LINE_BYTES: usize = 100 + 42 * GATES + 4;
const _: () = assert!(LINE_BYTES >= csv::row_capacity(CHANNELS.len()));

#[cfg(not(feature = "sensor"))]
const CHANNELS: &[Channel<'static>] = &nmea::CHANNELS;
#[cfg(feature = "sensor")]
const CHANNELS: &[Channel<'static>] = &{
    let mut all = [sensor::CHANNEL; nmea::CHANNELS.len() + 1];
    all.split_at_mut(nmea::CHANNELS.len()).0.copy_from_slice(&nmea::CHANNELS);
    all
};

pub struct Logger {
    pub is_replaying: bool,
    parser: Parser,
    /// Around the first gate or, without a track, the first fix.
    map: Option<Projection>,
    recorder: Recorder<GATES>,
    sink: Sink,
    /// Holds the row being formatted or, since no fix comes in the middle of one, the command being received.
    line: [u8; LINE_BYTES],
    command_len: Option<usize>,
    #[cfg(feature = "delta")]
    delta: Delta<[Knot; 256]>,
    #[cfg(feature = "sensor")]
    sensor: Sensor,
}

impl Logger {
    pub const fn new() -> Self {
        Self {
            is_replaying: false,
            parser: Parser::new(),
            map: None,
            recorder: Recorder::new(Track::signalled(Kind::Circuit), Sampler::EVERY_SAMPLE),
            sink: Sink {
                writer: Writer::new(&STREAM, Course::NONE, CHANNELS, [0; SCRATCH_BYTES]),
                #[cfg(feature = "delta")]
                gap: None,
                #[cfg(feature = "delta")]
                stale: None,
            },
            line: [0; LINE_BYTES],
            command_len: None,
            #[cfg(feature = "delta")]
            delta: Delta::new([Knot::EMPTY; 256], [Knot::EMPTY; 256]),
            #[cfg(feature = "sensor")]
            sensor: Sensor::new(),
        }
    }

    pub fn take(&mut self, byte: u8) {
        // A command may end the recording, so the fix that is waiting for a sentence goes first.
        if byte == b'#' && self.command_len.is_none() {
            finish(&mut self.parser).iter().for_each(|report| self.fix(report));
        }
        match self.command_len.take().or((byte == b'#').then_some(0)) {
            Some(len) if byte == b'\n' || len == LINE_BYTES => self.obey(len),
            Some(len) => (self.line[len], self.command_len) = (byte, Some(len + 1)),
            None => parse(&mut self.parser, byte).iter().for_each(|report| self.fix(report)),
        }
    }

    #[inline(never)]
    fn obey(&mut self, len: usize) {
        match Command::parse(&self.line[..len]) {
            Some(Command::Track(text)) => {
                check(self.recorder.stop(&mut self.sink));
                self.map = change_track(text, self.sink.writer.course_mut(), &mut self.recorder);
            }
            Some(Command::Replay) => self.is_replaying = true,
            Some(Command::Stop) => {
                check(self.recorder.stop(&mut self.sink));
                #[cfg(feature = "sensor")]
                self.sensor.stop();
                STOPPING.store(true, Relaxed);
            }
            None => defmt::warn!("a command was damaged"),
        }
    }

    #[inline(never)]
    fn fix(&mut self, report: &Report) {
        let position = self.map.get_or_insert_with(|| Projection::new(report.place)).project(report.place);
        #[cfg(not(feature = "sensor"))]
        self.record(&report.sample(position), report.values(position));
        #[cfg(feature = "sensor")]
        {
            let (sample, values) = self.sensor.with_fix(report.sample(position), report.values(position));
            self.record(&sample, values);
        }
    }

    /// Between fixes, the sensor makes rows of its own.
    #[cfg(feature = "sensor")]
    pub fn tick(&mut self, ticks: u32) {
        if let Some((sample, values)) = self.sensor.tick(ticks, self.is_replaying)
            && self.command_len.is_none()
        {
            self.record(&sample, values);
        }
    }

    fn record(&mut self, sample: &Sample, values: impl IntoIterator<Item = Value>) {
        check(self.recorder.record(sample, values, &mut self.line, &mut self.sink));
        #[cfg(feature = "delta")]
        {
            self.sink.gap = self.delta.update(self.recorder.timer());
            self.sink.stale = self.delta.stale(lapgate_core::Duration::ZERO);
        }
    }
}

/// Not inlined, like the other branches of [`Logger::take`], so that their stack frames do not add up.
#[inline(never)]
fn parse(parser: &mut Parser, byte: u8) -> Option<Report> {
    parser.read(&mut &[byte][..])
}

#[inline(never)]
fn finish(parser: &mut Parser) -> Option<Report> {
    parser.finish()
}

#[inline(never)]
fn change_track(
    text: CourseText<'_>,
    course: &mut Course<GATES>,
    recorder: &mut Recorder<GATES>,
) -> Option<Projection> {
    if let (Some(()), Ok(track)) = (text.read_into(course), &course.track()) {
        defmt::info!("timing on {=str}", course.name);
        recorder.set_track(track);
    } else {
        defmt::warn!("the track has over {=usize} gates or no finish, so there is only logging", GATES);
        course.gates.clear();
        recorder.set_track(&const { Track::signalled(Kind::Circuit) });
    }
    course.projection()
}

fn check(outcome: Result<(), recorder::Error<stream::Error<QueueError>>>) {
    if let Err(error) = outcome {
        defmt::error!("{}", error);
    }
}

/// The lap stream, and what a display would show.
struct Sink {
    writer: Writer<'static, &'static Queue<QUEUE_BYTES>, [u8; SCRATCH_BYTES], GATES>,
    #[cfg(feature = "delta")]
    gap: Option<Gap>,
    #[cfg(feature = "delta")]
    stale: Option<Stale>,
}

impl LapSink<GATES> for Sink {
    type Error = stream::Error<QueueError>;

    fn row(&mut self, row: &[u8]) -> Result<Stored, Self::Error> {
        self.writer.row(row)
    }

    fn cells(
        &mut self,
        fixed: &csv::Fixed,
        cells: impl IntoIterator<Item = impl csv::Cell>,
        buffer: &mut [u8],
    ) -> Result<Stored, recorder::Error<Self::Error>> {
        self.writer.cells(fixed, cells, buffer)
    }

    fn checkpoint(&mut self, lap: &Summary<GATES>) -> Result<(), Self::Error> {
        #[cfg(feature = "delta")]
        if let Some(gap) = self.gap {
            defmt::info!("delta {}, on course for {}", gap.to_best, gap.predicted);
        } else if let Some(stale) = self.stale {
            defmt::info!("the gap to the best lap is stale: {}", stale);
        }
        self.writer.checkpoint(lap)
    }

    fn split(&mut self, split: &Split) {
        match split.to_best.zip(split.to_ideal) {
            Some((best, ideal)) => defmt::info!(
                "split {=u8} at {}: {} to the best, {} to the ideal",
                split.sector + 1,
                split.elapsed,
                best,
                ideal
            ),
            None => defmt::info!("split {=u8} at {}", split.sector + 1, split.elapsed),
        }
    }

    fn end(&mut self, lap: &Summary<GATES>) -> Result<(), Self::Error> {
        match (lap.outcome, lap.fault) {
            (Outcome::Finished, None) => defmt::info!("lap {=u32}: {}", lap.number, lap.time),
            (Outcome::Finished, Some(fault)) => {
                defmt::info!("lap {=u32}: {}, invalid: {}", lap.number, lap.time, fault)
            }
            _ => {}
        }
        if lap.dropped_rows > 0 {
            defmt::warn!("{=u64} rows were dropped", lap.dropped_rows);
        }
        self.writer.end(lap)
    }
}
