//! Lap files as what is recorded: copied with their results, or timed again on other gates.

use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;
use lapgate_core::csv::Fixed;
use lapgate_core::{Duration, Instant, Signal};

use super::sampling::Thinner;
use super::{News, Options, Recording};
use crate::error::{Locate, Result};
use crate::model::{Channel, Report, Subject, Timed, Track};
use crate::source::format::lap_rows::Player;
use crate::source::{Description, Item, Output};
use crate::store::{self, Draft, Habits, Lap, Metadata, Shelf};
use crate::text;

/// PERRINN's date is cut to a second, so the lap ended this much later on average.
const FOREIGN_DELAY: Duration = Duration::from_millis(500);

/// Copies laps into the options' folder with their ids, results and rulings. Gives them as they stand there.
pub(super) fn copy(laps: &[Lap], options: &Options) -> Result<Vec<Lap>> {
    let mut copier = Copier { shelf: Shelf::open(&options.output)?, options, source: None };
    copier.shelf.habits = Habits { keeps_drivers: options.driver.is_none(), is_thorough: true, ..Habits::default() };
    let mut copies = Vec::new();
    for lap in laps.iter().take_while(|_| !options.context.stop.is_requested()) {
        copies.extend(copier.copy(lap)?.into_iter().inspect(|copy| options.tell(News::Saved(copy))));
    }
    copies.extend(copier.shelf.finish()?.into_iter().inspect(|copy| options.tell(News::Saved(copy))));
    Ok(copies)
}

struct Copier<'a> {
    shelf: Shelf,
    options: &'a Options,
    /// The last lap's track, channels and driver, and the grid that its rows were sampled on.
    source: Option<(Subject, Thinner)>,
}

impl Copier<'_> {
    fn copy(&mut self, lap: &Lap) -> Result<Vec<Lap>> {
        let options = self.options;
        let mut rows = lap.rows()?;
        let driver = options.driver.as_deref().map_or_else(|| lap.metadata.driver.clone(), text::label);
        let subject = Subject { track: lap.metadata.track(), channels: rows.channels().to_vec(), driver };
        let (subject, thinner) = match &mut self.source {
            Some(source) if source.0 == subject => source,
            other => {
                let thinner = Thinner::new(&subject.channels, &options.sampling)?;
                let written = Subject { channels: thinner.channels().to_vec(), ..subject.clone() };
                options.tell(News::Timed(Timed::Begin(&written)));
                other.insert((subject, thinner))
            }
        };

        let mut metadata = Metadata { driver: subject.driver.clone(), count: 0, ..lap.metadata.clone() };
        metadata.set_channels(thinner.channels());
        let shelf = &mut self.shelf;
        let mut draft = Draft::create(shelf.directory(), thinner.channels()).at(|| shelf.location())?;
        let copied = rows.each(|row| {
            let Some(line) = thinner.row(&row.fixed, &row.values) else { return Ok(()) };
            options.tell(News::Timed(Timed::Row(&line)));
            draft.push(&line.fixed, line.text).at(|| shelf.location())
        });
        copied.inspect_err(|_| draft.discard())?;

        let report = Report { result: lap.result.clone(), recording: lap.metadata.origin(), rows: lap.metadata.count };
        options.tell(News::Timed(Timed::Ended(&report)));
        shelf.keep_rulings(lap.id(), &lap.rulings)?;
        shelf.put(&mut draft, &mut metadata)
    }
}

/// Sorts driven laps into the stretches that follow each other without a gap.
pub(crate) fn unbroken_runs(laps: &[Lap]) -> Vec<Vec<Lap>> {
    let mut driven: Vec<_> = laps.iter().filter(|lap| !lap.metadata.ideal && lap.path.exists()).cloned().collect();
    driven.sort_by_cached_key(|lap| on_unix_clock(lap).metadata.span().end);
    let mut runs: Vec<Vec<Lap>> = Vec::new();
    let mut latest = HashMap::new();
    for lap in driven {
        // Nothing but their folder tells two cars' foreign laps apart.
        let folder = lap.metadata.recording.is_empty().then(|| lap.directory().to_owned());
        let key = (folder, lap.metadata.session, lap.metadata.driver.clone());
        match latest.get(&key).map(|&run: &usize| &mut runs[run]) {
            Some(run) if run.last().is_some_and(|last| goes_on(&last.metadata, &lap.metadata)) => run.push(lap),
            _ => {
                latest.insert(key, runs.len());
                runs.push(vec![lap]);
            }
        }
    }
    runs
}

/// Another program's metadata does not say where a lap lies in its recording, so that is left to the timer.
fn goes_on(last: &Metadata, next: &Metadata) -> bool {
    let is_same_clock = (last.dated && next.dated) || last.recording == next.recording;
    is_same_clock && (last.recording.is_empty() || last.span().is_followed_by(next.span()))
}

/// Times an unbroken run on a track, into a folder of its own. Each new lap has the id, the session and the rulings
/// of the old one whose place it takes.
pub(crate) fn time_again(run: &[Lap], track: &Track, scratch: &Path) -> Result<Vec<Lap>> {
    // Corners would only be saved in the scratch folder.
    let gates = Track { corners: Vec::new(), ..track.clone() };
    let options = Options { output: scratch.into(), track: Some(gates), quiet: true, ..Options::default() };
    let mut recording = Recording::new(options).into_scratch();
    replay(run, Some(track), &mut recording)?;

    let dated: Vec<_> = run.iter().map(on_unix_clock).collect();
    let spans: Vec<_> = dated.iter().map(|old| old.metadata.span()).collect();
    let succeed = |Lap { path, mut metadata, .. }: Lap| {
        let span = metadata.span();
        let older: Vec<_> =
            dated.iter().zip(&spans).filter(|(_, old)| span.overlaps(**old)).map(|(old, _)| old).collect();
        store::inherit(&mut metadata, &older);
        metadata.session = run[0].metadata.session;
        let forebear = older.iter().find(|old| old.id() == metadata.id);
        metadata.dropped_rows = forebear.map_or(0, |old| old.metadata.dropped_rows);
        if !run[0].metadata.dated && !run[0].metadata.recording.is_empty() {
            metadata.dated = false;
            metadata.time_stamp = older.last().map_or(run[0].metadata.time_stamp, |old| old.metadata.time_stamp);
        }
        Lap::at(path, metadata).with_rulings(forebear.map(|old| old.rulings.clone()).unwrap_or_default())
    };
    Ok(recording.close()?.into_iter().map(succeed).collect())
}

/// Plays an unbroken run as readings.
pub(super) fn replay(run: &[Lap], track: Option<&Track>, out: &mut dyn Output) -> Result<()> {
    // The rows beyond the run's two ends are missing, so only the laps themselves know when those lines were crossed.
    let keeps_ends = |lap: &Lap| track.is_some_and(|track| has_same_ends(&lap.metadata, track));
    let channels = all_channels(run)?;
    let Some((first, last)) = run.first().zip(run.last()) else { return Ok(()) };
    out.take(Item::Begin(Description {
        channels: channels.clone(),
        track_name: first.metadata.track_name.clone(),
        driver: first.metadata.driver.clone(),
        vehicle: first.metadata.vehicle.clone(),
        track: track.cloned(),
        local_time: first.metadata.local_time,
        is_stored: false,
        resampled: first.metadata.resampled,
        exact_positions: first.metadata.exact_positions,
    }))?;
    if keeps_ends(first) && first.result.is_attempt() {
        out.take(Item::Signal(on_unix_clock(first).metadata.span().start, Signal::Start))?;
    }
    let mut player = Player::new(&channels);
    for lap in run {
        play(lap, &channels, &mut player, out)?;
    }
    if keeps_ends(last) && last.metadata.completed {
        out.take(Item::Signal(on_unix_clock(last).metadata.span().end, Signal::Finish))?;
    }
    Ok(())
}

fn has_same_ends(lap: &Metadata, track: &Track) -> bool {
    let old = lap.track();
    lap.is_gated()
        && old.kind == track.kind
        && old.ends().zip(track.ends()).all(|(a, b)| b.heading.is_some() && a.is_like(b))
}

fn all_channels(run: &[Lap]) -> Result<Vec<Channel>> {
    let mut all: Vec<Channel> = Vec::new();
    for laps in run.chunk_by(|a, b| a.metadata.headers == b.metadata.headers && !a.metadata.headers.is_empty()) {
        let rows = laps[0].rows()?;
        let mut new = rows.channels().to_vec();
        new.retain(|own| !all.iter().any(|known| known.is_like(own)));
        all.append(&mut new);
    }
    Ok(all)
}

fn play(lap: &Lap, channels: &[Channel], player: &mut Player, out: &mut dyn Output) -> Result<()> {
    let mut rows = lap.rows()?;
    let columns: Vec<_> =
        channels.iter().map(|wanted| rows.channels().iter().position(|own| own.is_like(wanted))).collect();
    let mut values = vec![f64::NAN; channels.len()];
    let dated = on_unix_clock(lap).metadata;
    let mut needs_epoch = lap.metadata.recording.is_empty();
    let origin = if needs_epoch { Duration::ZERO } else { dated.origin() - Instant::default() };
    rows.each(|row| {
        if std::mem::take(&mut needs_epoch) && lap.metadata.time_stamp > 0 {
            let lap_start = Instant::default() + row.fixed.total_time - row.fixed.time;
            out.take(Item::Epoch(dated.span().start - lap_start))?;
        }
        for (value, column) in values.iter_mut().zip(&columns) {
            *value = column.map_or(f64::NAN, |column| row.values[column]);
        }
        player.row(&Fixed { total_time: row.fixed.total_time + origin, ..row.fixed }, &values, out)
    })
}

/// The lap as if its source had told the date, so that laps of any kind can be held against each other in time.
fn on_unix_clock(lap: &Lap) -> Lap {
    let mut metadata = Metadata { dated: true, ..lap.metadata.clone() };
    if metadata.recording.is_empty() {
        let began = Duration::from_secs(metadata.time_stamp) + FOREIGN_DELAY - metadata.duration();
        metadata.recording = format!("{:.6}", Timestamp::from_microsecond(began.micros()).unwrap_or_default());
        metadata.total_time = metadata.lap_time;
    }
    Lap { metadata, ..lap.clone() }
}
