//! One source's way through the core into a lap folder.

use anyhow::{Context, Result, anyhow, ensure};
use lapgate_core::channel::{self as choice, Choice};
use lapgate_core::csv::{FIXED_CHANNELS, MAX_CELL, Precise};
use lapgate_core::{Duration, Fix, Instant, Recorder, Sample, Sampler, Signal, Timer, Vector, recorder};

use crate::place::Map;
use crate::{Channel, Lap, LapFolder, MAX_SECTORS, Place, WrongCall, channel, lap, text};

/// Rows wait this long for the fix that shows which lap they belong to. Waiting rows are not on disk, so a live
/// source's wait is short.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const LONGEST_LIVE_WAIT: Duration = Duration::from_millis(600);
const MOST_WAITING_VALUES: usize = 1 << 19;

/// One step of a source, with the values of its channels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading<'a> {
    /// The source's clock. If it counts from the Unix epoch, it also dates the laps.
    pub time: Instant,
    /// The source's own step number.
    pub frame: Option<i64>,
    /// A new position, where this step has one.
    pub place: Option<Place>,
    /// How long before `time` the car was there.
    pub place_age: Duration,
    /// Metres a second.
    pub speed: Option<f32>,
    /// Metres a second, along X and Z.
    pub velocity: Option<Vector>,
    /// One for each channel.
    pub values: &'a [f64],
}

impl<'a> Reading<'a> {
    /// A step with values alone.
    pub fn new(time: Instant, values: &'a [f64]) -> Self {
        Self { time, frame: None, place: None, place_age: Duration::ZERO, speed: None, velocity: None, values }
    }
}

/// Which samples and channels are written. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sampling {
    /// Rows a second.
    pub frequency: Option<f64>,
    /// Names, in the order of their columns.
    pub channels: Option<Vec<String>>,
}

impl Sampling {
    /// The places of the chosen channels among `all`.
    pub(crate) fn order(&self, all: &[Channel]) -> Result<Vec<usize>> {
        let Some(names) = &self.channels else { return Ok((0..all.len()).collect()) };
        let is_fixed = |channel: &Channel| FIXED_CHANNELS.iter().any(|fixed| fixed.name == channel.name());
        let chosen: Vec<_> = names.iter().map(|name| Channel::new(name, "")).filter(|name| !is_fixed(name)).collect();
        let borrowed: Vec<_> = all.iter().map(Channel::borrowed).collect();
        let mut order = vec![0; chosen.len()];
        choice::choose(&borrowed, chosen.iter().map(Channel::name), &mut order).map_err(|error| {
            let names: Vec<_> = all.iter().map(Channel::name).collect();
            WrongCall(format!("{error}; the channels are {}", names.join(", ")))
        })?;
        Ok(order)
    }

    fn sampler(&self) -> Sampler {
        self.frequency.map_or(Sampler::EVERY_SAMPLE, |hertz| Sampler::millihertz(((hertz * 1e3).round() as u32).max(1)))
    }
}

/// Times readings and writes their laps.
pub struct Session {
    rows: Rows,
    map: Option<Map>,
    /// The columns of POSITIONX and POSITIONZ, which for GPS depend on the track, and their values.
    projected: Option<(usize, usize, [f64; 2])>,
    values: Vec<f64>,
    last_fix: Option<Instant>,
    waiting: Vec<Sample>,
    waiting_values: Vec<f64>,
}

struct Rows {
    recorder: Box<Recorder<MAX_SECTORS>>,
    folder: LapFolder,
    order: Vec<usize>,
    decimals: Vec<u8>,
    buffer: Vec<u8>,
}

impl Session {
    /// A session for the folder's track and channels.
    pub fn new(mut folder: LapFolder, sampling: &Sampling) -> Result<Self> {
        let all = folder.subject().channels.clone();
        let order = sampling.order(&all)?;
        folder.set_channels(order.iter().map(|&place| all[place].clone()).collect());
        let track = &folder.subject().track;
        let columns = channel::find(&all, "POSITIONX").zip(channel::find(&all, "POSITIONZ"));
        Ok(Self {
            map: track.map(),
            projected: columns.map(|(x, z)| (x, z, [f64::NAN; 2])),
            values: vec![0.0; all.len()],
            last_fix: None,
            waiting: Vec::new(),
            waiting_values: Vec::new(),
            rows: Rows {
                recorder: Box::new(Recorder::new(track.for_timer()?, sampling.sampler())),
                decimals: order.iter().map(|&place| all[place].decimals()).collect(),
                buffer: vec![0; (FIXED_CHANNELS.len() + order.len()) * MAX_CELL],
                order,
                folder,
            },
        })
    }

    /// Times a reading and writes its row. After an error from the disk, recording may go on.
    pub fn record(&mut self, reading: &Reading<'_>) -> Result<()> {
        ensure!(reading.values.len() == self.values.len(), "a reading needs one value for each channel");
        let fix = reading.place.map(|place| self.locate(place, reading)).transpose()?;
        let sample = Sample { time: reading.time, frame: reading.frame, fix, speed: reading.speed };
        let values = match (self.projected, self.map) {
            (Some((x, z, position)), Some(Map::Globe(_))) => {
                self.values.copy_from_slice(reading.values);
                [self.values[x], self.values[z]] = position;
                &self.values
            }
            _ => reading.values,
        };

        let longest = if self.rows.folder.is_live() { LONGEST_LIVE_WAIT } else { LONGEST_WAIT };
        let expects_fix = self.last_fix.is_some_and(|last| (Duration::ZERO..longest).contains(&(reading.time - last)));
        self.last_fix = fix.map(|fix| fix.time).or(self.last_fix);
        if fix.is_none() && expects_fix && self.waiting_values.len() + self.waiting.len() < MOST_WAITING_VALUES {
            self.waiting.push(sample);
            self.waiting_values.extend_from_slice(values);
            return Ok(());
        }
        if self.waiting.is_empty() {
            return self.rows.write(&sample, values);
        }

        let crossing = fix.and_then(|fix| self.rows.recorder.timer().next_crossing(&fix));
        let first_after = self.waiting.iter_mut().find(|waiting| crossing.is_some_and(|time| waiting.time >= time));
        let fix = first_after.map_or(fix, |waiting| std::mem::replace(&mut waiting.fix, fix));
        let released = self.rows.release(&mut self.waiting, &mut self.waiting_values);
        released.and(self.rows.write(&Sample { fix, ..sample }, values))
    }

    /// Takes a signal at its own time, which may be past.
    pub fn signal(&mut self, time: Instant, signal: Signal) -> Result<()> {
        let released = self.release();
        released.and(self.rows.recorder.signal(time, signal, &mut self.rows.folder).map_err(unwrap_sink))
    }

    /// Puts the rows so far on disk, as when a live source has gone quiet.
    pub fn flush(&mut self) -> Result<()> {
        let noted = self.release().and(self.rows.recorder.flush(&mut self.rows.folder).map_err(unwrap_sink));
        noted.and(self.rows.folder.flush())
    }

    /// The timer, for the running lap and the bests.
    pub fn timer(&self) -> &Timer<MAX_SECTORS> {
        self.rows.recorder.timer()
    }

    /// The folder, for the laps so far.
    pub fn folder(&mut self) -> &mut LapFolder {
        &mut self.rows.folder
    }

    /// Saves the running lap as unfinished, and gives all the laps.
    pub fn close(mut self) -> Result<Vec<Lap>> {
        let stopped = self.release().and(self.rows.recorder.stop(&mut self.rows.folder).map_err(unwrap_sink));
        let dropped = self.rows.recorder.dropped_samples();
        if dropped > 0 && !self.rows.folder.subject().track.clocked {
            log::info!("dropped {} whose time repeated or went back", text::counted(dropped, "sample"));
        }
        stopped.and(self.rows.folder.close())
    }

    /// Closes the session and, if it has a finished lap, writes its ideal lap too.
    pub fn finish(self) -> Result<Vec<Lap>> {
        let directory = self.rows.folder.directory().to_owned();
        let mut laps = self.close()?;
        laps.extend(lap::ideal::after_recording(&laps, &directory)?);
        Ok(laps)
    }

    fn release(&mut self) -> Result<()> {
        self.rows.release(&mut self.waiting, &mut self.waiting_values)
    }

    #[inline]
    fn locate(&mut self, place: Place, reading: &Reading<'_>) -> Result<Fix> {
        let position = self.map.get_or_insert_with(|| Map::around(place)).position(place).context(match place {
            Place::Globe(_) => "the log has latitude and longitude, but the track's gates have x and z",
            Place::Plane { .. } => "the log has x and z in metres, but the track's gates have lat and lon",
        })?;
        if let Some((_, _, projected)) = &mut self.projected {
            *projected = [position.x.into(), position.z.into()];
        }
        Ok(Fix { time: reading.time - reading.place_age, position, velocity: reading.velocity })
    }
}

impl Rows {
    #[inline]
    fn write(&mut self, sample: &Sample, values: &[f64]) -> Result<()> {
        let cells = Choice(&self.order).pick(values).zip(&self.decimals).map(|(value, &places)| Precise(value, places));
        self.recorder.record(sample, cells, &mut self.buffer, &mut self.folder).map_err(unwrap_sink)
    }

    /// Times every waiting sample even after an error, so that no lap time depends on the disk.
    fn release(&mut self, samples: &mut Vec<Sample>, values: &mut Vec<f64>) -> Result<()> {
        let (width, mut outcome) = (values.len().checked_div(samples.len()).unwrap_or(0), Ok(()));
        for (index, sample) in samples.drain(..).enumerate() {
            outcome = outcome.and(self.write(&sample, &values[index * width..][..width]));
        }
        values.clear();
        outcome
    }
}

fn unwrap_sink(error: recorder::Error<anyhow::Error>) -> anyhow::Error {
    match error {
        recorder::Error::Sink(error) => error,
        other => anyhow!("{other}"),
    }
}
