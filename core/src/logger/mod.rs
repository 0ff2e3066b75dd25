//! A whole GPS lap logger but for its drivers: a receiver's bytes and other sensors in, the lap stream out.
//!
//! ```
//! use lapgate_core::logger::Logger;
//! use lapgate_core::stream::Queue;
//! use lapgate_core::{Channel, Instant};
//!
//! static STREAM: Queue<4096> = Queue::new();
//! const SENSORS: [Channel<'static>; 1] = [Channel::new("RPM", "rpm")];
//! let mut logger = Logger::<_, 1>::new(&STREAM, &SENSORS);
//!
//! // From the board's drivers, each with the board's own clock:
//! logger.receive(Instant::from_millis(900), b"$GNRMC,120000.50,A,4807.038,N,01131.000,E,22.4,84.4,010624,,,A*49\r\n");
//! logger.sense(Instant::from_millis(905), 0, &[9000.0]);
//!
//! assert!(logger.status(Instant::from_millis(910)).has_fix);
//! assert!(!STREAM.is_empty()); // Another context drains it to a card or a UART.
//! ```
//!
//! No call waits or allocates, so an interrupt, an RTOS task or an async task may make them, one at a time.
//! The track comes from a [command](crate::stream::Command), from the card through [`Logger::errand`], from the
//! [button](Logger::set_line), or from the path.

mod best;
mod clock;
mod errands;
mod finder;
mod line;
mod news;
mod rows;
mod sink;
mod tracks;

use self::clock::Clock;
use self::errands::Errands;
pub use self::errands::{Errand, FileName};
use self::line::{Line, Progress};
pub use self::news::{LastLap, News, Status};
use self::rows::Latest;
use self::sink::Sink;
use self::tracks::Whereabouts;
use crate::delta::{Delta, Knot, LONGEST_SILENCE};
use crate::receiver::{Heard, Receiver};
use crate::stream::{Command, Medium};
use crate::{Channel, Duration, Instant, Kind, Recorder, Sampler, Signal, Timer, Track};

/// The most gates of a logger's track.
pub const GATES: usize = 8;
/// How the name of a track begins whose line a logger has set itself.
pub const OWN_LINE: &str = "Circuit at ";
/// The most channels beside the receiver's.
pub const MOST_SENSORS: usize = 32;
/// The start of 1990. A clock that reads less counts from a midnight of no known date.
const EARLIEST_DATE: Instant = Instant::from_millis(631_152_000_000);

/// Times laps and writes the lap stream to `M`, with up to `SENSORS` channels beside the receiver's.
///
/// The delta keeps two laps of `KNOTS` points, at 8 bytes each. With none there is no delta.
pub struct Logger<'a, M, const SENSORS: usize = 0, const KNOTS: usize = 256> {
    receiver: Receiver,
    recorder: Recorder<GATES>,
    sink: Sink<'a, M>,
    delta: Delta<[Knot; KNOTS]>,
    clock: Clock,
    latest: Latest,
    sensors: &'a [Channel<'a>],
    /// Each sensor's last value.
    values: [f32; SENSORS],
    whereabouts: Whereabouts,
    errands: Errands,
    /// The command that is arriving, or else the line of an errand.
    line: Line,
    is_in_command: bool,
    is_replaying: bool,
}

impl<'a, M: Medium, const SENSORS: usize, const KNOTS: usize> Logger<'a, M, SENSORS, KNOTS> {
    /// A logger without a track.
    ///
    /// # Panics
    /// If there are more than `SENSORS` sensors.
    pub const fn new(medium: M, sensors: &'a [Channel<'a>]) -> Self {
        const { assert!(SENSORS <= MOST_SENSORS) };
        assert!(sensors.len() <= SENSORS);
        Self {
            receiver: Receiver::new(),
            recorder: Recorder::new(Track::signalled(Kind::Circuit), Sampler::EVERY_SAMPLE),
            sink: Sink::new(medium),
            delta: Delta::new([Knot::EMPTY; KNOTS], [Knot::EMPTY; KNOTS]),
            clock: Clock::UNTIED,
            latest: Latest::NOTHING,
            sensors,
            values: [f32::NAN; SENSORS],
            whereabouts: Whereabouts::UNKNOWN,
            errands: Errands::AT_POWER_UP,
            line: Line::EMPTY,
            is_in_command: false,
            is_replaying: false,
        }
    }

    /// Ends the recording, and gives the next one these sensors.
    ///
    /// # Panics
    /// If there are more than `SENSORS`.
    pub fn set_sensors(&mut self, sensors: &'a [Channel<'a>]) {
        assert!(sensors.len() <= SENSORS);
        self.end_recording();
        self.sensors = sensors;
        self.values.fill(f32::NAN);
    }

    /// Takes NMEA, UBX and commands, in pieces of any size. `now` is the board's own clock, which may begin anywhere.
    pub fn receive(&mut self, now: Instant, mut bytes: &[u8]) {
        loop {
            if self.is_in_command {
                match self.line.take_command(&mut bytes) {
                    Progress::NeedsMore => return,
                    Progress::Complete => self.obey(now),
                    Progress::Refused => {}
                }
                self.is_in_command = false;
            }
            match self.receiver.hear(&mut bytes) {
                Some(Heard::Fix(report)) => self.take_fix(now, &report),
                Some(Heard::Hash) => {
                    self.errands.interrupt();
                    self.line.begin_command();
                    self.is_in_command = true;
                }
                None => return,
            }
        }
    }

    /// Takes the values of some sensors, from the one at index `first` on. They show in the rows that others make.
    pub fn hold(&mut self, first: usize, values: &[f32]) {
        for (held, value) in self.values.iter_mut().skip(first).zip(values) {
            *held = *value;
        }
    }

    /// The same for the quickest sensor, whose values make a row. `now` is when they were measured.
    pub fn sense(&mut self, now: Instant, first: usize, values: &[f32]) {
        self.hold(first, values);
        // A replay does not keep the clock's pace.
        if !self.is_replaying {
            self.make_sensor_row(now);
        }
    }

    /// Takes a beacon's or a steward's signal. Before the first fix there is no clock for it, and it is left out.
    pub fn signal(&mut self, now: Instant, signal: Signal) {
        if let Some(time) = self.clock.gps_time(now) {
            let outcome = self.recorder.signal(time, signal, &mut self.sink);
            self.sink.check(outcome);
        }
    }

    /// Ends the recording with a last record, as before the power goes. The next fix begins another.
    pub fn stop(&mut self) {
        self.take_last_fix(self.latest.heard);
        self.end_recording();
        self.sink.tell(News::Stopped);
    }

    /// What a display shows.
    pub fn status(&self, now: Instant) -> Status<'_> {
        let timer = self.timer();
        let silence = if self.is_replaying { Duration::ZERO } else { (now - self.latest.heard).max(Duration::ZERO) };
        let since_row = if self.is_replaying { silence } else { (now - self.latest.recorded).max(Duration::ZERO) };
        let report = if silence <= LONGEST_SILENCE { self.latest.report.as_ref() } else { None };
        let is_in_lap = timer.lap_number() > 0;
        Status {
            has_fix: report.is_some(),
            satellites: report.and_then(|report| report.quality.satellites?.try_into().ok()),
            track: self.whereabouts.has_track().then(|| self.sink.course().name.as_str()),
            lap_number: timer.lap_number(),
            lap_time: is_in_lap.then(|| timer.lap_time() + since_row),
            last: self.sink.last,
            best: timer.bests().lap(),
            gap: if is_in_lap && self.delta.stale(since_row).is_none() { self.sink.gap } else { None },
        }
    }

    /// The time since the Unix epoch, once the receiver has given a date. It suits the dates of files.
    pub fn utc(&self, now: Instant) -> Option<Instant> {
        self.clock.gps_time(now).filter(|&time| time > EARLIEST_DATE)
    }

    /// The oldest thing that has happened and not been asked for. Only the latest few are kept.
    pub fn news(&mut self) -> Option<News<'_>> {
        self.sink.next_news()
    }

    /// The timer, for sectors and the ideal lap.
    pub fn timer(&self) -> &Timer<GATES> {
        self.recorder.timer()
    }

    /// The medium.
    pub fn medium(&mut self) -> &mut M {
        self.sink.writer.medium()
    }

    /// Whether a `replay` command has said that the input can wait: for the medium, and while it [is busy](Self::is_busy).
    pub fn is_replaying(&self) -> bool {
        self.is_replaying
    }

    /// Not inlined, so that its stack frame does not add to a fix's.
    #[inline(never)]
    fn obey(&mut self, now: Instant) {
        match Command::parse(self.line.bytes()) {
            Some(Command::Track(_)) => {
                self.take_last_fix(now);
                self.take_commanded_track();
            }
            Some(Command::Replay) => self.is_replaying = true,
            Some(Command::Stop) => self.stop(),
            None => self.sink.tell(News::DamagedCommand),
        }
    }

    /// That which is still waiting for a sentence.
    fn take_last_fix(&mut self, now: Instant) {
        if let Some(report) = self.receiver.finish() {
            self.take_fix(now, &report);
        }
    }
}
