//! Who is quickest. The lap table, the tower, the results, the ideal lap and the exports all ask here.

use std::collections::{HashMap, HashSet};
use std::io;

use lapgate_core::{Bests, Duration};
use serde::{Serialize, Serializer};

use super::{ideal, retirements};
use crate::MAX_SECTORS;
use crate::model::{Ruling, SessionId, TrackId};
use crate::store::{self, Lap, Metadata, TrackLaps};

/// Laps by track, as they stand after the rulings.
#[derive(Clone, Debug, Default)]
pub struct Standings {
    tracks: Vec<TrackLaps>,
}

/// A lap's metadata as it stands after the rulings, for other programs.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed<'a> {
    #[serde(flatten)]
    metadata: Metadata,
    track_id: TrackId,
    rulings: &'a [Ruling],
}

impl Standings {
    /// A run that stopped short of its stage's finish is unfinished, and an ideal lap that is no longer true is left out.
    pub fn of(mut laps: Vec<Lap>) -> Self {
        retirements::retire(&mut laps);
        let origins = ideal::Origins::among(&laps);
        let overtaken: HashSet<_> = laps.iter().filter(|lap| origins.have_overtaken(lap)).map(Lap::id).collect();
        laps.retain(|lap| !overtaken.contains(&lap.id()));
        Self { tracks: store::by_track(laps) }
    }

    /// In the order in which they first appear.
    pub fn tracks(&self) -> &[TrackLaps] {
        &self.tracks
    }

    /// Every lap.
    pub fn laps(&self) -> impl Iterator<Item = &Lap> + Clone {
        self.tracks.iter().flat_map(TrackLaps::laps)
    }

    /// Every lap, oldest first.
    pub fn listing(&self) -> impl Iterator<Item = Listed<'_>> {
        let mut laps: Vec<_> = self.tracks.iter().flat_map(|track| track.laps().map(|lap| (lap, track.id))).collect();
        laps.sort_by(|a, b| a.0.metadata.order().cmp(&b.0.metadata.order()));
        laps.into_iter().map(|(lap, track_id)| Listed {
            metadata: lap.ruled_metadata(),
            track_id,
            rulings: &lap.rulings,
        })
    }

    /// The listing as JSON, a lap at a time.
    pub fn write_listing(&self, mut output: impl io::Write) -> io::Result<()> {
        store::indenting(&mut output).collect_seq(self.listing())?;
        output.write_all(b"\n")
    }

    /// Keeps the tracks that pass one test, and their laps that pass another.
    pub(super) fn retain(&mut self, keeps_track: impl Fn(&TrackLaps) -> bool, keeps_lap: impl Fn(&Lap) -> bool) {
        self.tracks.retain(keeps_track);
        for track in &mut self.tracks {
            track.gate_sets.iter_mut().for_each(|laps| laps.retain(&keeps_lap));
            track.gate_sets.retain(|laps| !laps.is_empty());
        }
        self.tracks.retain(|track| !track.gate_sets.is_empty());
    }
}

/// The best lap and the best sectors, with the laps that set them.
pub struct Winners<'a> {
    /// The times.
    pub bests: Bests<MAX_SECTORS>,
    /// The best valid lap.
    pub lap: Option<&'a Lap>,
    /// For each sector. They mean something only among laps of one set of gates.
    pub sectors: Vec<Option<&'a Lap>>,
}

impl<'a> Winners<'a> {
    /// Ideal laps do not compete, and a tie goes to the earliest.
    pub fn among(laps: impl IntoIterator<Item = &'a Lap>) -> Self {
        let mut driven: Vec<_> = laps.into_iter().filter(|lap| !lap.result.is_ideal()).collect();
        driven.sort_by_key(|lap| lap.metadata.time_stamp);
        let count = driven.iter().map(|lap| lap.result.sectors.len()).max().unwrap_or(0);
        let mut winners = Self { bests: Bests::new(), lap: None, sectors: vec![None; count] };
        for lap in driven {
            if lap.result.is_valid() && winners.bests.offer_lap(lap.result.time) {
                winners.lap = Some(lap);
            }
            for (sector, winner) in winners.sectors.iter_mut().enumerate() {
                if lap.result.sector(sector).is_some_and(|time| winners.bests.offer_sector(sector, time)) {
                    *winner = Some(lap);
                }
            }
        }
        winners
    }

    /// The sum of the best sectors, once each has a time.
    pub fn ideal(&self) -> Option<Duration> {
        self.bests.ideal(self.sectors.len())
    }

    /// Whether a lap is the best.
    pub fn is_best(&self, lap: &Lap) -> bool {
        self.lap.is_some_and(|best| std::ptr::eq(best, lap))
    }

    /// Whether a lap has the best time in a sector.
    pub fn has_best_sector(&self, lap: &Lap, sector: usize) -> bool {
        self.sectors.get(sector).copied().flatten().is_some_and(|best| std::ptr::eq(best, lap))
    }
}

/// One car's unbroken outing.
pub struct SessionLaps<'a> {
    /// Its id.
    pub id: SessionId,
    /// Who drove, or nothing.
    pub driver: &'a str,
    /// The laps and outlaps that were driven, in their order.
    pub laps: Vec<&'a Lap>,
}

impl<'a> SessionLaps<'a> {
    /// Sorts laps into their sessions, in the order in which those first appear.
    pub fn among(laps: impl IntoIterator<Item = &'a Lap>) -> Vec<Self> {
        let mut places = HashMap::new();
        let mut sessions: Vec<Self> = Vec::new();
        for lap in laps.into_iter().filter(|lap| !lap.result.is_ideal()) {
            let Metadata { session, driver, .. } = &lap.metadata;
            let place = *places.entry((session, driver)).or_insert(sessions.len());
            if place == sessions.len() {
                sessions.push(Self { id: *session, driver, laps: Vec::new() });
            }
            sessions[place].laps.push(lap);
        }
        sessions
    }

    /// When it began, in Unix seconds.
    pub fn began(&self) -> i64 {
        self.laps.first().map_or(0, |lap| lap.metadata.began())
    }

    /// The middle one of the valid laps' times.
    pub fn median(&self) -> Option<Duration> {
        self.quantile(0.5)
    }

    /// How far apart the middle half of those times lie, which one slow lap hardly changes.
    pub fn spread(&self) -> Option<Duration> {
        let is_known = self.laps.iter().filter(|lap| lap.result.is_valid()).count() > 1;
        if is_known { Some(self.quantile(0.75)? - self.quantile(0.25)?) } else { None }
    }

    fn quantile(&self, share: f64) -> Option<Duration> {
        let mut times: Vec<_> =
            self.laps.iter().filter(|lap| lap.result.is_valid()).map(|lap| lap.result.time).collect();
        times.sort();
        let place = share * times.len().checked_sub(1)? as f64;
        let below = times[place.floor() as usize];
        let above = times[place.ceil() as usize];
        Some(below + Duration::from_secs_f64((above - below).secs_f64() * place.fract()))
    }
}
