//! Plays lap files into a relay as a driver.

use std::thread::sleep;
use std::time::{Duration, Instant};

use lapgate_core::csv::Fixed;

use super::publisher::Waypoints;
use super::{Publisher, Uplink, UplinkOptions};
use crate::error::{LapsError, Locate, Location, RelayError, Result};
use crate::model::Stop;
use crate::relay::{Address, TICK};
use crate::store::{self, Lap, TrackLaps};

/// A replay waits while this many events do, and gives up on a relay that takes none for this long.
const MOST_BACKLOG: usize = 2000;
const PATIENCE: Duration = Duration::from_secs(15);
/// A gap in the rows is played as no more than this many seconds.
const LONGEST_STEP: f64 = 5.0;
/// After a wait, no more than this is made up for by hurrying.
const MOST_ARREARS: Duration = Duration::from_millis(100);
const SHORTEST_NAP: Duration = Duration::from_millis(1);

struct Replay<'a> {
    uplink: Uplink,
    publisher: Publisher,
    speed: f64,
    /// When the last row was to be sent.
    due: Instant,
    stop: &'a Stop,
}

/// Plays laps as one driver, at `speed` times their own pace.
pub fn replay(laps: &[Lap], address: &Address, name: Option<String>, speed: f64, stop: &Stop) -> Result<()> {
    if laps.is_empty() {
        return Err(LapsError::NoneDriven.into());
    }
    let name = name.or_else(|| laps.iter().map(|lap| lap.metadata.driver.clone()).find(|driver| !driver.is_empty()));
    let options = UplinkOptions { name, sends_laps: true, ..UplinkOptions::default() };
    let uplink = Uplink::start(address.clone(), options, |_, _| {});
    let mut replay =
        Replay { publisher: Publisher::new(uplink.clone()), uplink: uplink.clone(), speed, due: Instant::now(), stop };
    let played = store::by_gates(laps.iter().cloned()).iter().try_for_each(|laps| replay.play_track(laps));

    let is_delivered = uplink.clone().finish(if played.is_ok() { PATIENCE } else { Duration::from_secs(1) });
    let outcome = match uplink.refusal() {
        _ if stop.is_requested() => Ok(()),
        Some(reason) => Err(RelayError::Refused(reason).into()),
        None if played.is_ok() && !is_delivered => Err(RelayError::Unreachable.into()),
        None => played,
    };
    outcome.at(|| Location::Source(address.to_string()))
}

impl Replay<'_> {
    fn play_track(&mut self, laps: &[Lap]) -> Result<()> {
        let example = TrackLaps::example(laps).unwrap_or(&laps[0]);
        let mut rows = example.rows()?;
        let mut line = Waypoints::default();
        self.publisher.begin(&example.metadata.track(), rows.channels());
        rows.each(|row| {
            line.add(&self.publisher.update(&row.values));
            Ok(())
        })?;
        self.publisher.send_line(&line.points);
        laps.iter().try_for_each(|lap| self.play(lap))
    }

    fn play(&mut self, lap: &Lap) -> Result<()> {
        let mut rows = lap.rows()?;
        let mut last = None;
        self.publisher.set_channels(rows.channels());
        rows.each(|row| {
            let step = last.replace(row.fixed.total_time).map_or(0.0, |last| (row.fixed.total_time - last).secs_f64());
            self.due += Duration::from_secs_f64(step.clamp(0.0, LONGEST_STEP) / self.speed);
            self.wait()?;
            let number = if lap.metadata.outlap { 0 } else { row.fixed.lap.max(1) };
            self.publisher.row(&Fixed { lap: number, ..row.fixed }, &row.values);
            Ok(())
        })?;
        self.publisher.end(&lap.result);
        self.uplink.send_lap(lap);
        Ok(())
    }

    /// Keeps to the pace, and stands still while the relay is away or behind.
    fn wait(&mut self) -> Result<(), RelayError> {
        let since = Instant::now();
        loop {
            let left = self.due.saturating_duration_since(Instant::now());
            let is_ready = self.uplink.is_connected() && self.uplink.backlog() <= MOST_BACKLOG;
            let is_hopeless = self.uplink.refusal().is_some() || (left.is_zero() && since.elapsed() >= PATIENCE);
            if self.stop.is_requested() || (!is_ready && is_hopeless) {
                return Err(RelayError::Unreachable);
            }
            if is_ready && left.is_zero() {
                self.due = self.due.max(Instant::now() - MOST_ARREARS);
                return Ok(());
            }
            sleep(left.clamp(SHORTEST_NAP, TICK));
        }
    }
}
