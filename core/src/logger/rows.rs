//! Makes rows of fixes and of sensors' values.

use core::{iter, mem};

use super::{GATES, Logger, MOST_SENSORS};
use crate::csv::{self, Cells, Row};
use crate::delta::LONGEST_SILENCE;
use crate::nmea::{self, Report};
use crate::stream::{self, Medium};
use crate::{Duration, Instant, Sample, Vector};

/// A fix joins the next row of a sensor that has made one this lately, so that the rows stay evenly spaced.
const STEADY_SENSOR: Duration = Duration::from_millis(100);
/// TIME is written to 10 µs, and must grow from row to row.
const LEAST_STEP: Duration = Duration::from_micros(20);

/// The latest fix and row. Its instants are on the board's clock.
pub(super) struct Latest {
    /// `None` until a recording's first fix.
    pub report: Option<Report>,
    position: Vector,
    /// Whether the report is yet to be timed.
    is_waiting: bool,
    pub heard: Instant,
    pub recorded: Instant,
    sensed: Option<Instant>,
}

impl Latest {
    pub const NOTHING: Self = Self {
        report: None,
        position: Vector::ZERO,
        is_waiting: false,
        heard: Instant::from_micros(0),
        recorded: Instant::from_micros(0),
        sensed: None,
    };
}

/// A row's channels: the receiver's, and then the sensors'.
struct Readings<'a> {
    /// `None` once it is stale.
    report: Option<&'a Report>,
    position: Vector,
    sensors: &'a [f32],
}

impl Cells for Readings<'_> {
    #[inline(always)]
    fn add_to<R: Row>(self, row: R) -> Option<R> {
        let row = match self.report {
            Some(report) => report.add_values(self.position, row)?,
            None => iter::repeat_n(f32::NAN, nmea::CHANNELS.len()).add_to(row)?,
        };
        self.sensors.iter().copied().add_to(row)
    }
}

impl<M: Medium, const SENSORS: usize, const KNOTS: usize> Logger<'_, M, SENSORS, KNOTS> {
    #[inline(never)] // Its stack frame would add to a command's.
    pub(super) fn take_fix(&mut self, now: Instant, report: &Report) {
        if self.latest.report.is_none() {
            self.leave_far_track(report.place);
        }
        self.record_waiting_fix();
        let protocol = |report: &Report| mem::discriminant(&report.detail);
        if self.latest.report.as_ref().map(protocol) != Some(protocol(report)) {
            self.end_recording();
            self.sink.writer.set_channels(report.channels(), self.sensors);
        }
        self.clock.tie(now, report.time);
        self.latest.position = self.whereabouts.position(report.place);
        self.latest.report = Some(*report);
        self.latest.heard = now;
        self.latest.is_waiting = true;
        if self.latest.sensed.is_none_or(|sensed| now - sensed > STEADY_SENSOR) {
            self.record_waiting_fix();
        }
    }

    pub(super) fn make_sensor_row(&mut self, now: Instant) {
        let (Some(report), Some(time)) = (&self.latest.report, self.clock.gps_time(now)) else { return };
        self.latest.sensed = Some(now);
        let time = self.after_last_row(time);
        // Values that waited in the sensor may be older than the fix.
        if self.latest.is_waiting && time >= report.time {
            self.record_fix(now, time);
        } else {
            self.record(now, &Sample::at(time));
        }
    }

    /// The running lap is unfinished, and sensors make no rows until the next fix.
    pub(super) fn end_recording(&mut self) {
        self.record_waiting_fix();
        let outcome = self.recorder.stop(&mut self.sink);
        self.sink.check(outcome);
        self.latest = Latest { heard: self.latest.heard, ..Latest::NOTHING };
    }

    /// Without a sensor's rows, a fix keeps its own time, as it does on the host.
    fn record_waiting_fix(&mut self) {
        if let Some(report) = &self.latest.report
            && self.latest.is_waiting
        {
            let heard = self.latest.heard;
            let own_time = self.latest.sensed.and_then(|_| self.clock.gps_time(heard));
            self.record_fix(heard, own_time.map_or(report.time, |time| self.after_last_row(time)));
        }
    }

    fn record_fix(&mut self, now: Instant, time: Instant) {
        let Some(report) = &self.latest.report else { return };
        let sample = Sample { time, ..report.sample(self.latest.position) };
        self.latest.is_waiting = false;
        self.record(now, &sample);
        self.follow(&sample);
    }

    /// The clock's tie fades, and two sensors' rows may come out of order. A true step of GPS time is the timer's to judge.
    fn after_last_row(&self, time: Instant) -> Instant {
        let next = self.timer().now() - self.timer().clock_shift() + LEAST_STEP;
        if next - time < STEADY_SENSOR { time.max(next) } else { time }
    }

    fn record(&mut self, now: Instant, sample: &Sample) {
        if SENSORS == 0 {
            // The writer has room for so short a row, which spares clearing a buffer for each.
            const { assert!(stream::scratch_for_rows(nmea::CHANNELS.len()) <= stream::scratch_capacity(GATES)) };
            self.write_row::<0>(now, sample);
        } else {
            self.write_row::<{ csv::row_capacity(nmea::CHANNELS.len() + MOST_SENSORS) }>(now, sample);
        }
        self.latest.recorded = now;
        if KNOTS > 0 {
            self.sink.gap = self.delta.update(self.recorder.timer());
        }
        if mem::take(&mut self.sink.has_new_best) {
            self.errands.save_best();
        }
    }

    fn write_row<const BYTES: usize>(&mut self, now: Instant, sample: &Sample) {
        let Some(report) = &self.latest.report else { return };
        let is_stale = now - self.latest.heard > LONGEST_SILENCE;
        let cells = Readings {
            report: if is_stale { None } else { Some(report) },
            position: self.latest.position,
            sensors: self.values.get(..self.sensors.len()).unwrap_or_default(),
        };
        let outcome = self.recorder.record(sample, cells, &mut [0; BYTES], &mut self.sink);
        self.sink.check(outcome);
    }
}
