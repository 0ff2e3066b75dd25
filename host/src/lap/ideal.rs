//! The ideal lap: the best time in each sector, with the rows of the lap that set it.

use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

use anyhow::{Context, Result};
use lapgate_core::csv::{self, FIXED_CHANNELS, Fixed, MAX_CELL, Marker, Precise};
use lapgate_core::{Bests, Duration};

use super::infer::Outline;
use super::{Lap, Metadata, PlaceColumns, Row, Rows, Seam, by_track, distance_parts, metres};
use crate::folder::{Draft, Shelf};
use crate::{Channel, MAX_SECTORS, Place, Subject, channel};

/// TIME is written to this step, and must grow from row to row.
const TIME_STEP: Duration = Duration::from_micros(11);

/// The best lap and the best sectors among laps of one track, with the laps that set them.
pub struct Winners<'a> {
    /// The times.
    pub bests: Bests<MAX_SECTORS>,
    /// The best valid lap.
    pub lap: Option<&'a Lap>,
    /// For each sector of the track.
    pub sectors: Vec<Option<&'a Lap>>,
}

impl<'a> Winners<'a> {
    /// Ideal laps do not compete, and a tie goes to the earliest.
    pub fn among(laps: impl IntoIterator<Item = &'a Lap>) -> Self {
        let mut driven: Vec<_> = laps.into_iter().filter(|lap| !lap.metadata.ideal).collect();
        driven.sort_by_key(|lap| lap.metadata.time_stamp);
        let count = driven.iter().map(|lap| lap.metadata.sectors_time.len()).max().unwrap_or(0);
        let mut winners = Self { bests: Bests::new(), lap: None, sectors: vec![None; count] };
        for lap in driven {
            if lap.metadata.valid && winners.bests.offer_lap(lap.metadata.duration()) {
                winners.lap = Some(lap);
            }
            for (sector, winner) in winners.sectors.iter_mut().enumerate() {
                if lap.metadata.sector(sector).is_some_and(|time| winners.bests.offer_sector(sector, time)) {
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
}

/// Writes the ideal lap of each track on which one of these laps was finished.
pub fn after_recording(laps: &[Lap], directory: &Path) -> Result<Vec<Lap>> {
    let is_worthy =
        |laps: &Vec<Lap>| laps.iter().any(|lap| lap.metadata.completed) && Winners::among(laps).ideal().is_some();
    by_track(laps.iter().cloned()).into_iter().filter(is_worthy).map(|laps| write(&laps, directory)).collect()
}

/// Writes the ideal lap of laps from one track.
pub fn write(laps: &[Lap], directory: &Path) -> Result<Lap> {
    let winners = Winners::among(laps);
    let missing = winners.sectors.iter().position(Option::is_none).unwrap_or(0) + 1;
    let origins = winners.sectors.iter().copied().collect::<Option<Vec<_>>>().filter(|origins| !origins.is_empty());
    let origins =
        origins.with_context(|| format!("there is no ideal lap, since no lap has a valid time in sector {missing}"))?;

    let mut cursors = HashMap::new();
    for lap in &origins {
        if let Entry::Vacant(vacant) = cursors.entry(&lap.path) {
            vacant.insert(Cursor::open(lap)?);
        }
    }
    let channels = shared_channels(&origins.iter().map(|lap| cursors[&lap.path].rows.channels()).collect::<Vec<_>>());
    let mut shelf = Shelf::open(directory)?;
    let mut joint = Joint {
        draft: Draft::create(directory, &channels).with_context(|| shelf.failure())?,
        buffer: vec![0; (FIXED_CHANNELS.len() + channels.len()) * MAX_CELL],
        channels,
        at: Fixed { lap: 1, marker: Marker { bits: Marker::LAP, ..Marker::NONE }, ..Fixed::default() },
        last: None,
        frame_step: 1,
        exit: None,
        seams: Vec::new(),
    };
    let join = |(sector, lap): (usize, &&Lap)| joint.add(sector, lap, cursors.get_mut(&lap.path).context("no cursor")?);
    origins.iter().enumerate().try_for_each(join).inspect_err(|_| joint.draft.discard())?;

    let metadata = describe(laps, &origins, &joint);
    shelf.put(&mut joint.draft, metadata)
}

/// The channels that agree in name and unit, in the first lap's order.
fn shared_channels(laps: &[&[Channel]]) -> Vec<Channel> {
    let mut counts = HashMap::new();
    for channel in laps.iter().copied().flatten() {
        *counts.entry((channel.name(), channel.unit())).or_insert(0) += 1;
    }
    let mut left_out: Vec<_> =
        counts.iter().filter(|(_, count)| **count < laps.len()).map(|((name, _), _)| *name).collect();
    left_out.sort_unstable();
    left_out.dedup();
    if !left_out.is_empty() {
        log::warn!("the ideal lap leaves out the channels that its laps do not share: {}", left_out.join(", "));
    }
    laps[0].iter().filter(|channel| counts[&(channel.name(), channel.unit())] == laps.len()).cloned().collect()
}

fn describe(laps: &[Lap], origins: &[&Lap], joint: &Joint) -> Metadata {
    let first = &origins.iter().find(|lap| !lap.metadata.track_name.is_empty()).unwrap_or(&origins[0]).metadata;
    let newest = laps
        .iter()
        .filter(|lap| !lap.metadata.ideal)
        .map(|lap| &lap.metadata)
        .max_by_key(|lap| lap.time_stamp)
        .unwrap_or(first);
    let drivers: Vec<_> = origins.iter().map(|lap| lap.metadata.driver.clone()).collect();
    let driver = if drivers.iter().all(|driver| *driver == drivers[0]) { drivers[0].clone() } else { String::new() };
    Metadata {
        lap_time: joint.at.time.secs_f64(),
        completed: true,
        completed_sectors: origins.len() as f64,
        sectors_time: origins
            .iter()
            .enumerate()
            .map(|(sector, lap)| Some(lap.metadata.sector(sector)?.secs_f64()))
            .collect(),
        time_stamp: newest.time_stamp,
        ideal: true,
        ideal_sector_origin: origins.iter().map(|lap| lap.name().into()).collect(),
        valid: true,
        ideal_seams: joint.seams.clone(),
        ideal_sector_driver: drivers,
        distance: metres(joint.at.distance),
        sector_starts: [0.0].into_iter().chain(joint.seams.iter().map(|seam| seam.time)).map(Some).collect(),
        recording: first.recording.clone(),
        total_time: joint.at.time.secs_f64(),
        dated: newest.dated,
        ..Metadata::template(&Subject { track: first.track(), channels: joint.channels.clone(), driver })
    }
}

/// The ideal lap so far.
struct Joint {
    draft: Draft,
    channels: Vec<Channel>,
    buffer: Vec<u8>,
    /// The fixed columns at the seam that comes next.
    at: Fixed,
    last: Option<Fixed>,
    frame_step: i64,
    /// How the car left the last sector.
    exit: Option<Moment>,
    seams: Vec<Seam>,
}

impl Joint {
    fn add(&mut self, sector: usize, lap: &Lap, cursor: &mut Cursor) -> Result<()> {
        let time = lap.metadata.sector(sector).unwrap_or_default();
        let start = match lap.metadata.sector_starts.get(sector).copied().flatten() {
            Some(start) => Duration::from_secs_f64(start),
            None => Outline::of(&mut lap.rows()?)?.starts().get(sector).copied().flatten().unwrap_or_default(),
        };
        let columns: Vec<_> =
            self.channels.iter().filter_map(|wanted| channel::find(cursor.rows.channels(), wanted.name())).collect();

        while cursor.is_before(start) {
            cursor.advance()?;
        }
        let entry = cursor.moment(start);
        if let Some(exit) = &self.exit {
            let hundredths = |value: f64| (value * 100.0).round() / 100.0;
            self.seams.push(Seam {
                sector,
                time: self.at.time.secs_f64(),
                speed_jump: Some(hundredths(entry.speed - exit.speed)).filter(|jump| jump.is_finite()),
                position_jump: entry
                    .place
                    .zip(exit.place)
                    .and_then(|(a, b)| a.distance(b))
                    .map(|jump| hundredths(jump.into())),
            });
        }
        // A lap's DISTANCE counts from its start line, whatever its first rows suggest.
        let entry_distance = if sector == 0 { 0 } else { entry.distance };
        while cursor.is_before(start + time) {
            let source = cursor.next.fixed;
            let distance = self.at.distance.saturating_add(source.distance.saturating_sub(entry_distance).max(0));
            self.frame_step = cursor.frame_step().unwrap_or(self.frame_step);
            let fixed = Fixed { frame: source.frame, time: self.at.time + (source.time - start), distance, ..self.at };
            self.write(fixed, columns.iter().map(|&column| cursor.next.values[column]))?;
            cursor.advance()?;
        }

        let exit = cursor.moment(start + time);
        let reached = self.at.distance.saturating_add(exit.distance.saturating_sub(entry_distance));
        let marker = Marker { bits: self.at.marker.bits | Marker::SECTOR, time, invalid: false };
        let distance = reached.max(self.last.map_or(0, |last| last.distance));
        self.at = Fixed { time: self.at.time + time, distance, sector: sector as u8 + 1, marker, ..self.at };
        self.exit = Some(exit);
        Ok(())
    }

    fn write(&mut self, fixed: Fixed, values: impl Iterator<Item = f64>) -> Result<()> {
        if self.last.is_some_and(|last| fixed.time < last.time + TIME_STEP) {
            return Ok(());
        }
        let frame = self.last.map_or(fixed.frame, |last| last.frame.saturating_add(self.frame_step));
        let fixed = Fixed { frame, total_time: fixed.time, total_distance: fixed.distance, ..fixed };
        let cells = values.zip(&self.channels).map(|(value, channel)| Precise(value, channel.decimals()));
        self.draft.push(csv::format_row(&fixed, cells, &mut self.buffer).context("a row is too long")?)?;
        (self.last, self.at.marker) = (Some(fixed), Marker::NONE);
        Ok(())
    }
}

/// A lap between two of its rows.
struct Moment {
    distance: i64,
    speed: f64,
    place: Option<Place>,
}

/// Reads a lap once, whichever of its sectors are wanted. At the end it keeps the last two rows.
struct Cursor {
    rows: Rows,
    previous: Row,
    next: Row,
    spare: Row,
    at_end: bool,
}

impl Cursor {
    fn open(lap: &Lap) -> Result<Self> {
        let (previous, next, spare) = Default::default();
        let mut cursor = Self { rows: lap.rows()?, previous, next, spare, at_end: false };
        cursor.advance()?;
        cursor.previous = cursor.next.clone();
        Ok(cursor)
    }

    fn is_before(&self, time: Duration) -> bool {
        !self.at_end && self.next.fixed.time < time
    }

    fn advance(&mut self) -> Result<()> {
        self.at_end = !self.rows.next_into(&mut self.spare)?;
        if !self.at_end {
            std::mem::swap(&mut self.previous, &mut self.next);
            std::mem::swap(&mut self.next, &mut self.spare);
        }
        Ok(())
    }

    fn frame_step(&self) -> Option<i64> {
        Some(self.next.fixed.frame.saturating_sub(self.previous.fixed.frame)).filter(|&step| step > 0)
    }

    fn moment(&self, time: Duration) -> Moment {
        let (before, after) = (&self.previous, &self.next);
        let span = (after.fixed.time - before.fixed.time).secs_f64();
        let share = if span > 0.0 { ((time - before.fixed.time).secs_f64() / span).clamp(0.0, 2.0) } else { 0.0 };
        let blend = |before: f64, after: f64| before + (after - before) * share;
        let mut values: Vec<_> =
            before.values.iter().zip(&after.values).map(|(&before, &after)| blend(before, after)).collect();
        values.resize(self.rows.channels().len(), f64::NAN);
        Moment {
            distance: distance_parts(blend(metres(before.fixed.distance), metres(after.fixed.distance))),
            speed: channel::find(self.rows.channels(), "SPEED").map_or(f64::NAN, |speed| values[speed]),
            place: PlaceColumns::among(self.rows.channels()).place(&values),
        }
    }
}
