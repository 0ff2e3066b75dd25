//! Chooses the tracks for a log that comes without one.
//!
//! The `path` is searched for `loops`, whose `consensus` line gets `gates`, unless the folder knows the track or the
//! log has `marks`. That `choice` is made again among the laps that are left, and the `plan` gives each track its part.
//! Where a `game` times the laps, one of them is enough.

mod choice;
mod consensus;
mod game;
mod gates;
mod given;
mod loops;
mod marks;
mod path;
mod plan;
mod traffic;

use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use lapgate_core::{Instant, Signal};

use self::choice::{Choice, Origin};
use self::game::GameSurvey;
pub use self::given::has_doubts;
use self::path::Path;
use self::plan::Claim;
pub use self::plan::Stretch;
pub use self::traffic::Traffic;
use crate::Result;
use crate::model::{Reading, Road, Track};
use crate::source::{Boundary, Description, Hint};
use crate::store::Ticket;
use crate::store::track_file::{self, Known};

/// At a point every 4 m, this is 600 km: a long day's driving, and a bound on memory and time.
const MOST_POINTS: usize = 150_000;
/// A track file that 100 km have not completed is taken as it is.
const MOST_POINTS_FOR_A_GIVEN_TRACK: usize = 25_000;
const MOST_MARKS: usize = 10_000;
const MOST_TRACKS: usize = 8;
/// The path is first looked at when it has this many points, where an early answer is worth it.
const FIRST_TRY: usize = 50;
/// It is looked at again when it has grown by one part in this many.
const GROWTH: usize = 8;

/// Watches a log until it shows its tracks.
pub struct Survey {
    folder: PathBuf,
    /// The user's track, where it may lack headings or have its gates out of order.
    given: Option<Track>,
    known: Vec<Known>,
    /// Of a log that is ahead of its turn, so that the folder may come to know more.
    ticket: Option<Arc<Ticket>>,
    /// It takes the place of all the rest, for a source that signals its laps.
    game: Option<GameSurvey>,
    /// What the log calls its track.
    name: String,
    path: Path,
    marks: Vec<Hint>,
    readings: u64,
    last_time: Option<Instant>,
    /// Whether the log was cut since the last reading.
    is_cut: bool,
    is_eager: bool,
    /// The number of points at which to try again.
    next_try: usize,
}

impl Survey {
    pub fn new(
        folder: &FilePath,
        given: Option<Track>,
        description: &Description,
        is_live: bool,
        ticket: Option<Arc<Ticket>>,
    ) -> Result<Self> {
        let is_eager = is_live || given.is_some();
        let game = if given.is_some() { None } else { description.track.clone().map(GameSurvey::new) };
        // A game's circuit is chosen while the log is read.
        if let (Some(_), Some(ticket)) = (&game, &ticket) {
            ticket.wait()?;
        }
        Ok(Self {
            folder: folder.into(),
            known: if given.is_some() { Vec::new() } else { track_file::known(folder) },
            ticket,
            game,
            given,
            name: description.track_name.clone(),
            path: Path::default(),
            marks: Vec::new(),
            readings: 0,
            last_time: None,
            is_cut: false,
            is_eager,
            next_try: if is_eager { FIRST_TRY } else { MOST_POINTS },
        })
    }

    /// Whether it has seen one reading at most.
    pub fn is_bare(&self) -> bool {
        self.readings <= 1
    }

    pub fn hint(&mut self, mark: Hint) {
        if mark == Hint::Cut {
            self.path.cut();
            self.is_cut = true;
            if let Some(time) = self.last_time.take() {
                self.hint(Hint::Passed(Boundary::Start, time));
            }
        } else if self.marks.len() < MOST_MARKS {
            self.marks.push(mark);
        }
    }

    /// Whether the log has told of gates or laps of its own.
    pub fn has_marks(&self) -> bool {
        !self.marks.is_empty()
    }

    /// Gives the stretch as soon as a game's lap has shown its circuit.
    pub fn signal(&mut self, signal: Signal) -> Result<Vec<Stretch>> {
        let Some(game) = &mut self.game else { return Ok(Vec::new()) };
        let track = game.signal(signal, &self.known, &self.folder)?;
        Ok(track.map(|track| Stretch { first: 0, track }).into_iter().collect())
    }

    /// Gives the stretches as soon as the path is enough to be sure of them, and none until then.
    #[inline]
    pub fn add(&mut self, reading: &Reading<'_>) -> Result<Vec<Stretch>> {
        if let Some(game) = &mut self.game {
            game.add(reading);
            return Ok(Vec::new());
        }
        if std::mem::take(&mut self.is_cut) {
            self.hint(Hint::Passed(Boundary::Start, reading.time));
        }
        self.path.add(reading, self.readings);
        self.readings += 1;
        self.last_time = Some(reading.time);
        if self.path.points.len() < self.next_try { Ok(Vec::new()) } else { self.try_now() }
    }

    fn try_now(&mut self) -> Result<Vec<Stretch>> {
        let stretches = self.plan(false)?;
        if self.path.points.len() >= MOST_POINTS {
            self.path.points.drain(..MOST_POINTS / 2);
        }
        let count = self.path.points.len();
        self.next_try =
            if self.is_eager { (count + FIRST_TRY.max(count / GROWTH)).min(MOST_POINTS) } else { MOST_POINTS };
        Ok(stretches)
    }

    /// The best that the whole log allows. None where it has no track.
    pub fn finish(&self) -> Result<Vec<Stretch>> {
        match &self.game {
            Some(game) => Ok(vec![Stretch { first: 0, track: game.guess(&self.known) }]),
            None => self.plan(true),
        }
    }

    fn plan(&self, is_final: bool) -> Result<Vec<Stretch>> {
        match &self.given {
            Some(given) => {
                Ok(self.completed(given, is_final).map(|track| Stretch { first: 0, track }).into_iter().collect())
            }
            None => self.share_out(if is_final { 1 } else { 2 }),
        }
    }

    fn completed(&self, given: &Track, is_final: bool) -> Option<Track> {
        let is_final = is_final || self.path.points.len() >= MOST_POINTS_FOR_A_GIVEN_TRACK;
        let track = given::completed(&self.path, given.clone(), is_final)?;
        if track.gates.iter().zip(&given.gates).any(|(now, before)| now.place != before.place) {
            log::info!("the gates of {} are taken in the order in which they were driven", track.name);
        }
        Some(track)
    }

    fn share_out(&self, least_laps: usize) -> Result<Vec<Stretch>> {
        let choose = |known: &[Known]| self.choose(known, least_laps);
        let has_new = |chosen: &Chosen| chosen.choices.iter().any(|choice| !matches!(choice.origin, Origin::Known(_)));
        let Chosen { choices, claims } = match &self.ticket {
            Some(ticket) => ticket.choose(choose, has_new)?,
            None => choose(&self.known),
        };
        let mut tracks = Vec::new();
        for mut choice in choices {
            choice.adopt(&self.name, &self.folder)?;
            tracks.push(choice.track);
        }
        Ok(plan::stretches(&self.path, claims, &tracks))
    }

    fn choose(&self, known: &[Known], least_laps: usize) -> Chosen {
        let mut choices = Vec::new();
        let mut roads: Vec<Road> = Vec::new();
        let mut claims = Vec::new();
        let mut left: Option<Path> = None;
        for _ in 0..MOST_TRACKS {
            let rest = left.as_ref().unwrap_or(&self.path);
            let least_laps = if choices.is_empty() { least_laps } else { 2 };
            let Some(choice) = Choice::of(rest, known, &self.marks, least_laps) else { break };
            let road = choice.road(rest);
            let is_another = || choice.is_convincing(rest) && !roads.iter().any(|other| other.is_same(&road));
            let without_its_laps = rest.without(&choice.laps);
            if choices.is_empty() || is_another() {
                for lap in choice.sure_laps() {
                    let readings = rest.points[lap.points.start].reading..rest.points[lap.points.end].reading;
                    claims.push(Claim { readings, track: choices.len() });
                }
                choices.push(choice);
                roads.push(road);
            }
            left = Some(without_its_laps);
        }
        Chosen { choices, claims }
    }
}

/// The tracks of a path, and the laps that each has.
struct Chosen {
    choices: Vec<Choice>,
    claims: Vec<Claim>,
}
