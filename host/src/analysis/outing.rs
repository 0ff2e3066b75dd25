//! A session on one track, as the pages list it and show it. Times are in seconds.

use std::collections::HashMap;

use lapgate_core::Duration;
use serde::Serialize;

use super::compare::{Gains, Tour, has_drift};
use super::sheet::{self, note};
use super::{Rolling, SessionLaps, Standings, Winners};
use crate::error::{LapsError, Result};
use crate::model::{LapId, SessionId, TrackId};
use crate::store::{Lap, TrackLaps};
use crate::text;

/// A lap whose distance differs from the best lap's by more than this share went another way.
const OTHER_WAY: f64 = 0.25;

/// The part of a session that one driver drove on one set of gates.
pub struct Outing<'a> {
    pub track: &'a TrackLaps,
    /// Which of the track's sets of gates.
    gates: usize,
    pub session: SessionLaps<'a>,
}

/// An outing's line in a list.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary<'a> {
    id: SessionId,
    /// Its first lap, which tells it from other parts of the session.
    lap: LapId,
    track: TrackId,
    driver: &'a str,
    vehicle: &'a str,
    began: i64,
    local_time: bool,
    /// Those that were finished.
    laps: usize,
    valid_laps: usize,
    best: Option<Offer>,
    median: Option<f64>,
    spread: Option<f64>,
    /// Whether the gain has to be worked out from the rows, and so is missing here.
    has_drift: bool,
    gain: Option<f64>,
    has_track_best: bool,
    /// Whether its best lap beat all that the driver had done on the track before.
    is_improvement: bool,
}

/// A lap, and what it can be compared with.
#[derive(Serialize)]
struct Offer {
    id: LapId,
    time: f64,
    /// Laps of one track with the same group can be compared. One without a group cannot.
    group: Option<usize>,
}

/// All that an outing's page shows at first.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    summary: Summary<'a>,
    laps: Vec<Line>,
    rolling: Option<RollingLine>,
    /// Laps of other sessions that are worth comparing with.
    rivals: Vec<Rival<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    #[serde(flatten)]
    offer: Offer,
    number: u32,
    kind: &'static str,
    note: String,
    gap: Option<f64>,
    rank: Option<Rank>,
    sectors: Vec<(Option<f64>, Option<Rank>)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Rank {
    Track,
    Session,
}

#[derive(Serialize)]
struct RollingLine {
    time: f64,
    lap: u32,
    sector: usize,
}

impl From<Rolling<'_>> for RollingLine {
    fn from(rolling: Rolling<'_>) -> Self {
        Self { time: rolling.time.secs_f64(), lap: rolling.lap.result.number, sector: rolling.sector + 1 }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rival<'a> {
    #[serde(flatten)]
    offer: Offer,
    driver: &'a str,
    is_track_best: bool,
}

impl<'a> Outing<'a> {
    /// Those on one track, oldest first.
    fn on(track: &'a TrackLaps) -> Vec<Self> {
        let mut outings = Vec::new();
        for (gates, laps) in track.gate_sets.iter().enumerate() {
            outings.extend(SessionLaps::among(laps).into_iter().map(|session| Self { track, gates, session }));
        }
        outings.sort_by_cached_key(|outing| outing.session.began());
        outings
    }

    /// The one with a lap or, should that be gone, the first of a session.
    pub fn find(standings: &'a Standings, session: &str, lap: &str) -> Result<Self> {
        let session = session.parse().ok();
        let lap = lap.parse().ok();
        Self::with(standings, |other| Some(other.id()) == lap)
            .or_else(|| Self::with(standings, |other| Some(other.metadata.session) == session))
            .ok_or(LapsError::NoSession.into())
    }

    fn with(standings: &'a Standings, is_wanted: impl Fn(&Lap) -> bool) -> Option<Self> {
        standings.tracks().iter().find_map(|track| {
            track.gate_sets.iter().enumerate().find_map(|(gates, laps)| {
                let own = &laps.iter().find(|lap| !lap.metadata.ideal && is_wanted(lap))?.metadata;
                let is_beside = |lap: &&Lap| lap.metadata.session == own.session && lap.metadata.driver == own.driver;
                Some(Self { track, gates, session: SessionLaps::among(laps.iter().filter(is_beside)).pop()? })
            })
        })
    }

    /// The laps as their files have them.
    pub fn recorded(&self) -> Vec<Lap> {
        self.session.laps.iter().map(|lap| lap.as_recorded().clone()).collect()
    }

    /// What there is to gain on its best lap, without drift. With drift it reads laps, and takes a while.
    pub fn gain(&self, gains: &mut Gains) -> Option<f64> {
        let gain = gains.of(self.session.laps.iter().map(|lap| lap.as_recorded()))?;
        let best = self.winners().bests.lap()?;
        // It is the difference of the times as they are shown.
        Some((text::to_millis(best) - text::to_millis(best - gain)).secs_f64())
    }

    /// It reads laps, and takes a while.
    pub fn tour(&self) -> Result<Option<Tour>> {
        Tour::of(&self.recorded(), self.track)
    }

    pub fn report(&self) -> Report<'a> {
        let overall = Winners::among(self.track.laps());
        let on_gates = Winners::among(&self.track.gate_sets[self.gates]);
        let own = self.winners();
        let rank = |in_track: bool, in_session: bool| {
            if in_track { Some(Rank::Track) } else { in_session.then_some(Rank::Session) }
        };
        let line = |lap: &&Lap| {
            let sector = |sector| {
                let rank = rank(on_gates.has_best_sector(lap, sector), own.has_best_sector(lap, sector));
                (lap.result.sector(sector).map(Duration::secs_f64), rank)
            };
            let has_gap = lap.result.is_valid() && !own.is_best(lap);
            let best = if has_gap { own.bests.lap() } else { None };
            Line {
                offer: offer(lap, self.gates, own.lap.or(overall.lap)),
                number: lap.result.number,
                kind: lap.result.verdict.word(),
                note: note(lap),
                gap: best.map(|best| sheet::shown_gap(lap.result.time, best)),
                rank: rank(overall.is_best(lap), own.is_best(lap)),
                sectors: (0..lap.result.sectors.len()).map(sector).collect(),
            }
        };
        let rolling = Rolling::best(&self.session.laps).filter(|rolling| Some(rolling.time) < own.bests.lap());
        let began = self.session.began();
        let earlier = Winners::among(self.drivers_laps().filter(|lap| lap.metadata.began() < began));
        Report {
            summary: self.summary(&overall, earlier.lap),
            laps: self.session.laps.iter().map(line).collect(),
            rolling: rolling.map(RollingLine::from),
            rivals: self.rivals(&overall),
        }
    }

    fn winners(&self) -> Winners<'a> {
        Winners::among(self.session.laps.iter().copied())
    }

    fn drivers_laps(&self) -> impl Iterator<Item = &'a Lap> {
        self.track.laps().filter(|lap| lap.metadata.driver == self.session.driver)
    }

    /// The track's best lap and the driver's, unless they are of this session.
    fn rivals(&self, overall: &Winners<'a>) -> Vec<Rival<'a>> {
        let mut laps: Vec<_> = overall.lap.into_iter().chain(Winners::among(self.drivers_laps()).lap).collect();
        laps.dedup_by_key(|lap| lap.id());
        laps.retain(|lap| lap.metadata.session != self.session.id);
        let rival = |lap: &'a Lap| {
            let gates = self.track.gate_sets.iter().position(|laps| laps.iter().any(|other| other.id() == lap.id()))?;
            let offer = offer(lap, gates, None);
            Some(Rival { offer, driver: &lap.metadata.driver, is_track_best: overall.is_best(lap) })
        };
        laps.into_iter().filter_map(rival).collect()
    }

    /// `earlier` is the driver's best lap on the track before it.
    fn summary(&self, overall: &Winners<'_>, earlier: Option<&Lap>) -> Summary<'a> {
        let SessionLaps { id, driver, laps } = &self.session;
        let first: &'a Lap = laps[0];
        let best = self.winners().lap;
        let has_drift = best.is_some_and(|best| has_drift(best.as_recorded()));
        Summary {
            id: *id,
            lap: first.id(),
            track: self.track.id,
            driver,
            vehicle: &first.metadata.vehicle,
            began: self.session.began(),
            local_time: first.metadata.local_time,
            laps: laps.iter().filter(|lap| lap.result.verdict.is_finished()).count(),
            valid_laps: laps.iter().filter(|lap| lap.result.is_valid()).count(),
            best: best.map(|best| offer(best, self.gates, None)),
            median: self.session.median().map(Duration::secs_f64),
            spread: self.session.spread().map(Duration::secs_f64),
            has_drift,
            gain: if has_drift { None } else { self.gain(&mut Gains::default()) },
            has_track_best: best.is_some_and(|best| overall.is_best(best)),
            is_improvement: best.is_some_and(|best| Winners::among(earlier.into_iter().chain([best])).is_best(best)),
        }
    }
}

/// The newest `most` of the outings that are wanted, newest first, and how many are wanted in all.
pub fn newest<'a>(
    standings: &'a Standings,
    most: usize,
    is_wanted: impl Fn(&Outing<'_>) -> bool,
) -> (Vec<Summary<'a>>, usize) {
    let mut overall = HashMap::new();
    let mut wanted = Vec::new();
    for track in standings.tracks() {
        overall.insert(track.id, Winners::among(track.laps()));
        let mut bests = HashMap::<&str, Option<&Lap>>::new();
        for outing in Outing::on(track).into_iter().filter(&is_wanted) {
            let best = bests.entry(outing.session.driver).or_default();
            let earlier = *best;
            *best = Winners::among(earlier.into_iter().chain(outing.session.laps.iter().copied())).lap;
            wanted.push((outing, earlier));
        }
    }
    wanted.sort_by_cached_key(|(outing, _)| outing.session.began());
    let newest = wanted.iter().rev().take(most);
    (newest.map(|(outing, earlier)| outing.summary(&overall[&outing.track.id], *earlier)).collect(), wanted.len())
}

/// `model` shows how long a lap of the track is.
fn offer(lap: &Lap, gates: usize, model: Option<&Lap>) -> Offer {
    let goes_round = model.is_none_or(|model| (lap.result.distance / model.result.distance - 1.0).abs() < OTHER_WAY);
    let has_way = lap.result.verdict.is_finished() && lap.result.distance > 0.0 && goes_round && lap.path.exists();
    // A lap with gates of its own can be timed again on any others.
    let group = if lap.metadata.is_gated() { 0 } else { gates + 1 };
    Offer { id: lap.id(), time: lap.result.time.secs_f64(), group: has_way.then_some(group) }
}
