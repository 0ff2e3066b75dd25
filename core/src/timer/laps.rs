//! Beginning, splitting and ending laps, and what each came to.

use super::running_lap::Phase;
use super::{Event, Listener, Split, Timer, odometer};
use crate::lap::{Fault, Outcome};
use crate::{Duration, Instant, Kind, Summary};

/// A lap shorter than this share of the track's length took a short cut, which no racing line explains.
const LEAST_SHARE_OF_LENGTH: f32 = 0.9;
/// One that is longer than this share went round twice.
const MOST_SHARE_OF_LENGTH: f32 = 1.6;
/// Chords cut the corners, so that the true way may be this many times as long.
const MOST_WAY_PER_CHORD: f32 = 1.1;

impl<const N: usize> Timer<N> {
    /// Gives up whatever is running, and begins a lap that follows no other.
    pub(super) fn begin_first_lap(&mut self, time: Instant, listener: Listener<'_, N>) {
        self.end_lap(time, self.lap.outcome_if_stopped(), listener);
        self.lap.phase = Phase::FirstLap;
        listener(Event::Started);
    }

    /// Makes the running sector and its lap invalid.
    pub(super) fn spoil(&mut self, fault: Fault) {
        self.lap.is_sector_spoiled = true;
        // A game's clock gives the result whatever the path looks like.
        let spoils_lap = fault == Fault::Signalled || !self.track.is_clocked();
        if self.lap.is_timed() && spoils_lap {
            self.lap.fault.get_or_insert(fault);
        }
    }

    #[inline(never)] // One copy saves a small logger's flash.
    pub(super) fn spoil_if_any(&mut self, fault: Option<Fault>) {
        if let Some(fault) = fault {
            self.spoil(fault);
        }
    }

    /// Ends the sectors before `line`, of which only the last has a known end, and only with a `time`.
    pub(super) fn split_at(&mut self, line: usize, time: Option<Instant>, listener: Listener<'_, N>) {
        let next_line = self.lap.sector() + 1;
        for _missed_line in next_line..line {
            self.end_sector_unseen();
        }
        self.sectors_seen = self.sectors_seen.max(line as u8);
        let Some(time) = time else { return self.end_sector_unseen() };

        let sector = self.lap.sector();
        let elapsed = time - self.lap.start;
        self.lap.splits.push(Some(elapsed), !self.lap.is_sector_spoiled);
        self.lap.is_sector_spoiled = false;
        listener(Event::Split(Split {
            sector: sector as u8,
            time: self.lap.splits.time(sector),
            elapsed,
            to_best: self.bests.lap_split(sector).map(|best| elapsed - best),
            to_ideal: self.bests.ideal(line).map(|ideal| elapsed - ideal),
        }));
    }

    /// A missed line leaves the sectors on both of its sides without a time.
    #[inline(never)] // One copy saves a small logger's flash.
    fn end_sector_unseen(&mut self) {
        self.lap.splits.push(None, false);
        self.spoil(Fault::MissedGate);
    }

    /// Ends the lap at the finish line. On a circuit, that begins the next.
    pub(super) fn finish_lap(&mut self, time: Instant, listener: Listener<'_, N>) {
        // Nothing tells which sector such a fault lies in, so none may compete.
        if let Some(fault) = self.fault_of_whole_lap(time) {
            self.lap.void(fault);
        }
        let finish_line = self.track.sectors().unwrap_or(self.lap.sector() + 1);
        self.split_at(finish_line, Some(time), listener);
        self.end_lap(time, Outcome::Finished, listener);
        if self.track.kind() == Kind::Circuit {
            self.lap.phase = Phase::FlyingLap;
            listener(Event::Started);
        }
    }

    fn fault_of_whole_lap(&self, finish: Instant) -> Option<Fault> {
        let length = self.track.length();
        let metres = self.lap_metres_at(finish);
        let has_one_line =
            self.track.kind() == Kind::Circuit && self.track.sectors().is_none_or(|sectors| sectors == 1);
        if finish - self.lap.start < self.track.min_lap() {
            Some(Fault::TooQuick)
        } else if metres < length * LEAST_SHARE_OF_LENGTH {
            Some(Fault::ShortCut)
        } else if self.lap.last_line.has_lapped_backwards() {
            Some(Fault::WrongWay)
        } else if has_one_line && length > 0.0 && metres > length * MOST_SHARE_OF_LENGTH {
            Some(self.missed_start(Fault::MissedGate))
        } else {
            None
        }
    }

    /// The lap's length by its positions, or by the reported speed where they bear it out or there are none.
    fn lap_metres_at(&self, time: Instant) -> f32 {
        let by_speed = odometer::to_metres(self.lap_distance_at(time));
        let way = self.lap.way;
        let is_borne_out = (by_speed - way).abs() < way * (MOST_WAY_PER_CHORD - 1.0);
        if is_borne_out || self.path.last().is_none() { by_speed } else { way }
    }

    /// Reports the running lap or outlap, and starts an outlap.
    pub(super) fn end_lap(&mut self, time: Instant, outcome: Outcome, listener: Listener<'_, N>) {
        let time = time.max(self.lap.start);
        let mut summary = self.summary_at(time, outcome);
        self.bests.offer(&summary);
        if outcome != Outcome::Outlap {
            self.laps_ended = self.laps_ended.wrapping_add(1);
        }
        self.lap_serial = self.lap_serial.wrapping_add(1);
        self.lap.become_outlap(time, self.lap.start_distance.wrapping_add(summary.distance));
        listener(Event::Ended(&mut summary));
    }

    /// The lap's distance at a moment close to the last sample, such as that of a crossing.
    fn lap_distance_at(&self, time: Instant) -> i64 {
        let speed = self.odometer.speed().unwrap_or_else(|| self.path.speed());
        let driven_since = odometer::from_metres(speed * (self.now - time).step_secs());
        let total = self.odometer.total().wrapping_sub(driven_since);
        total.max(self.lap.start_distance).wrapping_sub(self.lap.start_distance)
    }

    pub(super) fn summary_at(&self, time: Instant, outcome: Outcome) -> Summary<N> {
        let is_lap = outcome != Outcome::Outlap;
        let sectors = match outcome {
            Outcome::Finished => self.lap.splits.len(),
            Outcome::Unfinished | Outcome::Outlap => self.sectors().max(self.lap.sector() + 1),
        };
        Summary {
            number: if is_lap { self.lap_number() } else { 0 },
            outcome,
            fault: if is_lap { self.lap.fault } else { None },
            time: (time - self.lap.start).max(Duration::ZERO),
            sectors: sectors as u8,
            splits: self.lap.splits.copied(),
            penalties: self.lap.penalties,
            distance: self.lap_distance_at(time),
            ended: time,
            recording: self.clock.began,
            rows: 0,
            dropped_rows: 0,
        }
    }
}
