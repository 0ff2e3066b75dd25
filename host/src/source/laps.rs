//! Lap files as a source, so that a drive can be timed again.

use std::collections::HashMap;
use std::io::BufRead;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use lapgate_core::csv::Fixed;
use lapgate_core::{Duration, Instant, Signal};

use super::motion::Motion;
use super::{Context, Description, Item, Mark, Output, Role};
use crate::lap::{self, Metadata, Rows};
use crate::{Channel, Lap, Reading};

/// Replays laps recording by recording, in order and without ideal laps.
pub fn replay(laps: &[Lap], context: &Context, out: Output<'_>) -> Result<()> {
    let recordings = recordings(laps);
    ensure!(!recordings.is_empty(), "there is no driven lap to record: an ideal lap is not one");
    for recording in recordings {
        let mut player: Option<(Vec<Channel>, Player)> = None;
        for lap in recording.iter().take_while(|_| !context.stop.is_requested()) {
            let mut rows = lap.rows()?;
            let (_, player) = match &mut player {
                Some(going) if going.0 == rows.channels() => going,
                other => {
                    out(Item::Begin(describe(&lap.metadata, rows.channels())))?;
                    other.insert((rows.channels().to_vec(), Player::new(rows.channels())))
                }
            };
            play(lap, &mut rows, player, out)?;
        }
    }
    Ok(())
}

/// One file that holds any number of laps.
pub fn read_rows(mut rows: Rows<impl BufRead>, out: Output<'_>) -> Result<()> {
    out(Item::Begin(Description { channels: rows.channels().to_vec(), ..Description::default() }))?;
    let mut player = Player::new(rows.channels());
    rows.each(|row| player.row(&row.fixed, &row.values, out))
}

fn recordings(laps: &[Lap]) -> Vec<Vec<Lap>> {
    let mut driven: Vec<_> = laps.iter().filter(|lap| !lap.metadata.ideal && lap.path.exists()).cloned().collect();
    lap::sort(&mut driven);
    let (mut recordings, mut places) = (Vec::<Vec<Lap>>::new(), HashMap::new());
    for lap in driven {
        let key =
            (lap.path.parent().map(ToOwned::to_owned), lap.metadata.recording.clone(), lap.metadata.driver.clone());
        let place = *places.entry(key).or_insert(recordings.len());
        recordings.resize_with(recordings.len().max(place + 1), Vec::new);
        // A log that was recorded on two tracks is in the folder twice.
        if recordings[place]
            .first()
            .is_none_or(|first| !lap.metadata.is_ours() || first.metadata.gates == lap.metadata.gates)
        {
            recordings[place].push(lap);
        }
    }
    for recording in recordings.iter_mut().filter(|recording| recording[0].metadata.is_ours()) {
        recording.sort_by(|a, b| a.metadata.total_time.total_cmp(&b.metadata.total_time));
        recording.dedup_by(|a, b| {
            a.metadata.total_time == b.metadata.total_time && a.metadata.lap_time == b.metadata.lap_time
        });
    }
    recordings
}

fn describe(metadata: &Metadata, channels: &[Channel]) -> Description {
    let has_track = metadata.is_ours() && (metadata.clocked || metadata.completed || !metadata.gates.is_empty());
    let (track_name, driver) = (metadata.track_name.clone(), metadata.driver.clone());
    Description { channels: channels.to_vec(), track_name, driver, track: has_track.then(|| metadata.track()) }
}

/// Plays one lap. Where signals timed it, they are given again from its metadata.
fn play(lap: &Lap, rows: &mut Rows, player: &mut Player, out: Output<'_>) -> Result<()> {
    let metadata = &lap.metadata;
    let is_signalled = metadata.is_ours() && !metadata.outlap && (metadata.clocked || metadata.gates.is_empty());
    let (mut zero, mut sector) = (None, 0);
    rows.each(|row| {
        let lap_zero = Instant::default() + row.fixed.total_time - row.fixed.time;
        let signal = |time, signal| if is_signalled { out(Item::Signal(time, signal)) } else { Ok(()) };
        match zero.replace(lap_zero) {
            None => {
                epoch(metadata, lap_zero).map_or(Ok(()), |epoch| out(Item::Epoch(epoch)))?;
                signal(lap_zero, Signal::Start)?;
            }
            Some(before) if before - lap_zero > Duration::from_millis(1) => {
                signal(lap_zero, Signal::Penalty(before - lap_zero))?
            }
            Some(_) => {}
        }
        for entered in sector + 1..=row.fixed.sector {
            let start =
                metadata.sector_starts.get(usize::from(entered)).copied().flatten().map(Duration::from_secs_f64);
            signal(
                lap_zero + start.unwrap_or_default(),
                if start.is_some() { Signal::Split } else { Signal::MissedSplit },
            )?;
        }
        sector = sector.max(row.fixed.sector);
        player.row(&row.fixed, &row.values, out)
    })?;
    match zero.filter(|_| is_signalled && metadata.completed) {
        Some(zero) => out(Item::Signal(zero + metadata.duration(), Signal::Finish)),
        None => Ok(()),
    }
}

fn epoch(metadata: &Metadata, lap_zero: Instant) -> Option<Duration> {
    if metadata.is_ours() {
        let began = metadata.recording.parse::<Timestamp>().ok().filter(|_| metadata.dated)?;
        return Some(Duration::from_micros(began.as_microsecond()));
    }
    // The date is cut to a second, so the lap ended half a second later on average.
    let ended = Instant::default() + Duration::from_secs(metadata.time_stamp) + Duration::from_millis(500);
    (metadata.time_stamp > 0).then(|| ended - (lap_zero + metadata.duration()))
}

/// Turns a lap file's rows into readings, and its laps and sectors into marks.
pub struct Player {
    motion: Motion,
    last: Option<Fixed>,
}

impl Player {
    pub fn new(channels: &[Channel]) -> Self {
        Self { motion: Motion::among(channels), last: None }
    }

    #[inline]
    pub fn row(&mut self, fixed: &Fixed, values: &[f64], out: Output<'_>) -> Result<()> {
        let time = Instant::default() + fixed.total_time;
        match self.last.replace(*fixed) {
            last if fixed.lap > 0 && last.is_none_or(|last| last.lap != fixed.lap) => {
                out(Item::Mark(Mark::Passed(Role::Start, time - fixed.time)))?
            }
            Some(last) if fixed.sector > last.sector => {
                out(Item::Mark(Mark::Passed(Role::Split(fixed.sector.to_string()), time)))?
            }
            _ => {}
        }
        out(Item::Reading(&Reading { frame: Some(fixed.frame), ..self.motion.reading(time, values, None) }))
    }
}
