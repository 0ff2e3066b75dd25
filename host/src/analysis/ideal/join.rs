//! Joins sectors of several laps into one, with its clock and distance running on across the seams.

use std::collections::hash_map::{Entry, HashMap};
use std::collections::{BTreeSet, HashSet};

use lapgate_core::Duration;
use lapgate_core::csv::{Fixed, Marker};

use crate::analysis::sides;
use crate::error::{Locate, Result};
use crate::model::channel::Counterpart;
use crate::model::row::{Formatter, PlaceColumns, distance_parts, metres};
use crate::model::{Channel, LapResult, Place, Role, Sector, Subject, Verdict};
use crate::store::{Draft, Lap, Metadata, Outline, Playhead, Seam, Shelf};

/// TIME is written to this step, and must grow from row to row.
const TIME_STEP: Duration = Duration::from_micros(11);
/// A lap's end lies beyond its last row, by up to one step more.
const MOST_SHARE: f64 = 2.0;

/// `origins` has the lap for each sector. The metadata lacks its date and sessions.
pub fn join(origins: &[&Lap], shelf: &Shelf) -> Result<(Draft, Metadata)> {
    let mut playheads = HashMap::new();
    for lap in origins {
        if let Entry::Vacant(vacant) = playheads.entry(&lap.path) {
            vacant.insert(Playhead::open(lap)?);
        }
    }
    let channels = shared_channels(&origins.iter().map(|lap| playheads[&lap.path].channels()).collect::<Vec<_>>());
    let first = (origins[0], playheads[&origins[0].path].channels());
    let columns = origins.iter().map(|&lap| columns_of(&channels, first, (lap, playheads[&lap.path].channels())));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let mut joined = JoinedLap {
        draft: Draft::create(shelf.directory(), &channels).at(|| shelf.location())?,
        formatter: Formatter::new(&channels),
        channels,
        at: Fixed { lap: 1, marker: Marker { bits: Marker::LAP, ..Marker::NONE }, ..Fixed::default() },
        last: None,
        frame_step: 1,
        exit: None,
        seams: Vec::new(),
    };
    for (sector, lap) in origins.iter().enumerate() {
        let playhead = playheads.get_mut(&lap.path).expect("each origin has one");
        joined.add(sector, lap, &columns[sector], playhead).inspect_err(|_| joined.draft.discard())?;
    }
    let metadata = describe(origins, &joined);
    Ok((joined.draft, metadata))
}

/// The first lap's channels that have a counterpart in every other.
fn shared_channels(laps: &[&[Channel]]) -> Vec<Channel> {
    let is_shared = |channel: &&Channel| laps.iter().all(|lap| channel.counterpart(lap).is_some());
    let shared: Vec<_> = laps[0].iter().filter(is_shared).cloned().collect();
    let mut left_out = BTreeSet::new();
    for lap in laps {
        let used: HashSet<_> = shared.iter().filter_map(|channel| Some(channel.counterpart(lap)?.index)).collect();
        let unused = lap.iter().enumerate().filter(|(index, _)| !used.contains(index));
        left_out.extend(unused.map(|(_, channel)| channel.name()));
    }
    if !left_out.is_empty() {
        let names = Vec::from_iter(left_out).join(", ");
        log::warn!("the ideal lap leaves out the channels that its laps do not share: {names}");
    }
    shared
}

/// Where a lap has each shared channel, and the factor that gives it the first lap's unit and sign.
fn columns_of(
    shared: &[Channel],
    (first, first_channels): (&Lap, &[Channel]),
    (lap, channels): (&Lap, &[Channel]),
) -> Result<Vec<Counterpart>> {
    let is_other_logger = channels != first_channels;
    let mut columns = Vec::new();
    for wanted in shared {
        let Some((ours, mut theirs)) = wanted.counterpart(first_channels).zip(wanted.counterpart(channels)) else {
            continue;
        };
        if is_other_logger && sides::has_sides(wanted) && sides::are_opposed((first, ours.index), (lap, theirs.index))?
        {
            theirs.factor = -theirs.factor;
        }
        columns.push(theirs);
    }
    Ok(columns)
}

fn describe(origins: &[&Lap], joined: &JoinedLap) -> Metadata {
    let first = &origins.iter().find(|lap| !lap.metadata.track_name.is_empty()).unwrap_or(&origins[0]).metadata;
    let drivers: Vec<_> = origins.iter().map(|lap| lap.metadata.driver.clone()).collect();
    let driver = if drivers.iter().all(|driver| *driver == drivers[0]) { drivers[0].clone() } else { String::new() };
    let mut metadata = Metadata {
        ideal_sector_origin: origins.iter().map(|lap| lap.name().into()).collect(),
        ideal_sector_lap: origins.iter().map(|lap| lap.id()).collect(),
        ideal_sector_driver: drivers,
        ideal_seams: joined.seams.clone(),
        recording: first.recording.clone(),
        exact_positions: origins.iter().all(|lap| lap.metadata.exact_positions),
        ..Metadata::template(&Subject { track: first.track(), channels: joined.channels.clone(), driver })
    };
    let starts = [0.0].into_iter().chain(joined.seams.iter().map(|seam| seam.time));
    let sector = |(index, start): (usize, f64)| Sector {
        start: Some(Duration::from_secs_f64(start)),
        time: origins[index].result.sector(index),
    };
    metadata.set_result(&LapResult {
        verdict: Verdict::Ideal,
        time: joined.at.time,
        sectors: starts.enumerate().map(sector).collect(),
        sectors_passed: origins.len(),
        distance: metres(joined.at.distance),
        total_time: joined.at.time,
        ..LapResult::default()
    });
    metadata
}

/// The ideal lap so far.
struct JoinedLap {
    draft: Draft,
    channels: Vec<Channel>,
    formatter: Formatter,
    /// The fixed columns at the seam that comes next.
    at: Fixed,
    last: Option<Fixed>,
    frame_step: i64,
    /// How the car left the last sector.
    exit: Option<Moment>,
    seams: Vec<Seam>,
}

impl JoinedLap {
    fn add(&mut self, sector: usize, lap: &Lap, columns: &[Counterpart], playhead: &mut Playhead) -> Result<()> {
        let time = lap.result.sector(sector).unwrap_or_default();
        let start = match lap.result.sectors[sector].start {
            Some(start) => start,
            None => Outline::of(&mut lap.rows()?)?.starts().get(sector).copied().flatten().unwrap_or_default(),
        };

        let entry = Moment::at(start, playhead)?;
        if let Some(exit) = &self.exit {
            self.seams.push(exit.seam_with(&entry, sector, self.at.time));
        }
        // A lap's DISTANCE counts from its start line, whatever its first rows suggest.
        let entry_distance = if sector == 0 { 0 } else { entry.distance };
        let mut values = Vec::new();
        while playhead.is_before(start + time) {
            let source = playhead.next().fixed;
            let distance = self.at.distance.saturating_add(source.distance.saturating_sub(entry_distance).max(0));
            let frame_step = source.frame.saturating_sub(playhead.previous().fixed.frame);
            if frame_step > 0 {
                self.frame_step = frame_step;
            }
            let fixed = Fixed { frame: source.frame, time: self.at.time + (source.time - start), distance, ..self.at };
            values.clear();
            values.extend(columns.iter().map(|column| playhead.next().values[column.index] * column.factor));
            self.write(fixed, &values)?;
            playhead.advance()?;
        }

        let exit = Moment::at(start + time, playhead)?;
        let reached = self.at.distance.saturating_add(exit.distance.saturating_sub(entry_distance));
        let marker = Marker { bits: self.at.marker.bits | Marker::SECTOR, time, invalid: false };
        let distance = reached.max(self.last.map_or(0, |last| last.distance));
        self.at = Fixed { time: self.at.time + time, distance, sector: sector as u8 + 1, marker, ..self.at };
        self.exit = Some(exit);
        Ok(())
    }

    fn write(&mut self, fixed: Fixed, values: &[f64]) -> Result<()> {
        if self.last.is_some_and(|last| fixed.time < last.time + TIME_STEP) {
            return Ok(());
        }
        let frame = self.last.map_or(fixed.frame, |last| last.frame.saturating_add(self.frame_step));
        let fixed = Fixed { frame, total_time: fixed.time, total_distance: fixed.distance, ..fixed };
        self.draft.push(&fixed, self.formatter.line(&fixed, values))?;
        self.last = Some(fixed);
        self.at.marker = Marker::NONE;
        Ok(())
    }
}

/// A lap between two of its rows.
struct Moment {
    distance: i64,
    speed: f64,
    place: Option<Place>,
}

impl Moment {
    fn at(time: Duration, playhead: &mut Playhead) -> Result<Self> {
        let share = playhead.seek(time)?.min(MOST_SHARE);
        let values: Vec<_> = playhead.values(share).collect();
        Ok(Self {
            distance: distance_parts(playhead.distance(share)),
            speed: Role::Speed.among(playhead.channels()).map_or(f64::NAN, |speed| values[speed]),
            place: PlaceColumns::among(playhead.channels()).place(&values),
        })
    }

    fn seam_with(&self, entry: &Self, sector: usize, time: Duration) -> Seam {
        let hundredths = |value: f64| (value * 100.0).round() / 100.0;
        let apart = entry.place.zip(self.place).and_then(|(entry, exit)| entry.distance(exit));
        Seam {
            sector,
            time: time.secs_f64(),
            speed_jump: Some(hundredths(entry.speed - self.speed)).filter(|jump| jump.is_finite()),
            position_jump: apart.map(|metres| hundredths(metres.into())),
        }
    }
}
