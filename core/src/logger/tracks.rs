//! Which track a logger times on: one that it is told, one from its card, or a line of its own.

use core::fmt::Write;

use heapless::Vec;

use super::finder::Finder;
use super::{GATES, Logger, News, OWN_LINE};
use crate::decimal::divide;
use crate::geo::{Course, CourseGate, LatLon, PER_DEGREE, Projection};
use crate::stream::{Command, Medium, checksum};
use crate::{Fix, Kind, Quality, Sample, Track, Vector};

/// Tracks that start within these metres of the car are equally near, and the card is read again after as many.
const NEAR: f32 = 2000.0;
/// No part of a circuit lies further from its start.
const FAR: f32 = 15_000.0;
/// Below these metres a second, a receiver's direction is noise.
const MOVING: f32 = 1.5;
/// A line of its own lies these seconds and metres ahead, so that the first lap begins at once.
const LEAD_SECONDS: f32 = 0.3;
const LEAD_METRES: f32 = 2.0;
const LINE_MILLIMETRES: i64 = 30_000;
/// A track is given up only after so many more loops, since one missed finish is no reason.
const LAPS_OF_GRACE: f32 = 1.5;
/// So many tracks are passed over before it takes a line of its own.
const MOST_REJECTED: usize = 4;

/// Where the car is, and how sure the track is.
pub(super) struct Whereabouts {
    /// Around the first gate or, without a track, the first fix.
    map: Option<Projection>,
    place: Option<LatLon>,
    /// The last good fix's position and time.
    fix: Option<Fix>,
    /// As it was when the car last moved.
    velocity: Option<Vector>,
    /// Where the card's tracks were last asked for.
    looked_from: Option<Vector>,
    /// Of the track's gates.
    pub id: Option<u32>,
    is_commanded: bool,
    /// Tracks whose start the car has driven laps without crossing.
    rejected: Vec<u32, MOST_REJECTED>,
    finder: Finder,
}

impl Whereabouts {
    pub const UNKNOWN: Self = Self {
        map: None,
        place: None,
        fix: None,
        velocity: None,
        looked_from: None,
        id: None,
        is_commanded: false,
        rejected: Vec::new(),
        finder: Finder::NEW,
    };

    pub fn has_track(&self) -> bool {
        self.id.is_some()
    }

    pub fn position(&mut self, place: LatLon) -> Vector {
        self.place = Some(place);
        self.map.get_or_insert_with(|| Projection::new(place)).project(place)
    }

    /// The less, the better a track suits. `None` for one that does not. Before the first fix they are all alike.
    pub fn remoteness(&self, course: &Course<GATES>) -> Option<u32> {
        let start = course.projection()?;
        let metres = self.place.map_or(0.0, |place| start.project(place).length());
        (metres < FAR && !self.rejected.contains(&id(course))).then_some(metres.max(NEAR) as u32)
    }

    fn note_motion(&mut self, fix: Fix) {
        let by_positions = || {
            let before = self.fix?;
            Some((fix.position - before.position) * (1.0 / (fix.time - before.time).step_secs()))
        };
        let velocity = fix.velocity.or_else(by_positions);
        if velocity.is_some_and(|velocity| velocity.is_finite() && velocity.length_squared() > MOVING * MOVING) {
            self.velocity = velocity;
        }
        self.fix = Some(Fix { velocity, ..fix });
    }

    /// A line across the car's way.
    fn line_ahead(&self) -> Option<CourseGate> {
        let direction = self.velocity? * (1.0 / self.velocity?.length());
        let speed = self.fix.and_then(|fix| fix.velocity).map_or(0.0, Vector::length);
        let ahead = direction * (LEAD_METRES + LEAD_SECONDS * speed);
        let (lat, lon) = Projection::new(self.place?).unproject(ahead)?.parts();
        Some(CourseGate(lat, lon, (1e3 * heading(direction)) as i64, LINE_MILLIMETRES))
    }
}

impl<M: Medium, const SENSORS: usize, const KNOTS: usize> Logger<'_, M, SENSORS, KNOTS> {
    /// Makes a new circuit whose start line lies across the car's way, just ahead. It is kept on the card.
    #[inline(never)]
    pub fn set_line(&mut self) {
        let Some(line) = self.whereabouts.line_ahead() else { return self.sink.tell(News::NoDirection) };
        self.end_recording();
        let course = self.sink.writer.course_mut();
        *course = Course::NONE;
        let _ = course.gates.push(line);
        let _ = write!(course.name, "{OWN_LINE}{}, {}", Degrees(line.0), Degrees(line.1));
        self.adopt_course();
        self.whereabouts.is_commanded = false;
        self.errands.save_track();
    }

    pub(super) fn take_commanded_track(&mut self) {
        self.take_track_of_line();
        self.whereabouts.is_commanded = self.whereabouts.has_track();
    }

    /// The line holds a track's command.
    pub(super) fn take_track_of_line(&mut self) {
        self.end_recording();
        if let Some(Command::Track(text)) = Command::parse(self.line.bytes()) {
            text.read_into(self.sink.writer.course_mut());
        }
        self.adopt_course();
        if !self.whereabouts.has_track() {
            self.sink.tell(News::UnusableTrack);
        }
    }

    fn drop_track(&mut self) {
        self.end_recording();
        *self.sink.writer.course_mut() = Course::NONE;
        self.adopt_course();
    }

    /// The card's track is taken before there is a fix, and must not begin a recording far from it.
    #[inline(never)]
    pub(super) fn leave_far_track(&mut self, place: LatLon) {
        let is_far = self.whereabouts.position(place).length() > FAR;
        if is_far && self.whereabouts.has_track() && !self.is_track_commanded() {
            self.drop_track();
            self.errands.choose_track();
        }
    }

    pub(super) fn is_track_commanded(&self) -> bool {
        self.whereabouts.is_commanded
    }

    /// Starts over on the course that the writer now has.
    #[inline(never)]
    fn adopt_course(&mut self) {
        let course = self.sink.writer.course_mut();
        let whereabouts = &mut self.whereabouts;
        match &course.track() {
            Ok(track) if !course.gates.is_empty() => self.recorder.set_track(track),
            _ => {
                *course = Course::NONE;
                self.recorder.set_track(&const { Track::signalled(Kind::Circuit) });
            }
        }
        whereabouts.map = course.projection();
        whereabouts.id = whereabouts.map.map(|_| id(course));
        whereabouts.looked_from = whereabouts.place.map(|place| whereabouts.position(place));
        whereabouts.fix = None;
        whereabouts.finder = Finder::NEW;
        self.delta.forget();
        self.sink.best = None;
        self.sink.last = None;
        self.errands.begin_track(whereabouts.has_track());
        if whereabouts.has_track() {
            self.sink.tell(News::Track(""));
        }
    }

    /// Looks for a better track, for as long as this one is in doubt.
    pub(super) fn follow(&mut self, sample: &Sample) {
        let Some(fix) = sample.fix else { return };
        if sample.quality != Quality::Good {
            return;
        }
        self.whereabouts.note_motion(fix);
        if !self.whereabouts.is_commanded {
            self.doubt_track(fix.position);
        }
    }

    #[inline(never)]
    fn doubt_track(&mut self, position: Vector) {
        let whereabouts = &mut self.whereabouts;
        let is_beyond = |from: Vector, metres: f32| (position - from).length_squared() > metres * metres;
        let is_circuit = self.sink.course().kind == Kind::Circuit;
        let is_in_lap = self.recorder.timer().lap_number() > 0;
        let is_proven = self.sink.last.is_some();
        let has_left = if is_circuit { is_beyond(Vector::ZERO, FAR) } else { !is_in_lap };
        let may_change = has_left || !(is_in_lap || is_proven);
        if may_change && whereabouts.looked_from.is_none_or(|from| is_beyond(from, NEAR)) {
            whereabouts.looked_from = Some(position);
            self.errands.choose_track();
        }
        if is_circuit && has_left && whereabouts.has_track() {
            return self.drop_track();
        }
        if is_proven {
            return;
        }

        let more_laps = if whereabouts.has_track() { LAPS_OF_GRACE } else { 0.0 };
        let velocity = whereabouts.fix.and_then(|fix| fix.velocity).unwrap_or_default();
        if !whereabouts.finder.follow(position, velocity, more_laps) {
            return;
        }
        if let Some(id) = whereabouts.id
            && whereabouts.rejected.push(id).is_ok()
        {
            self.drop_track();
            self.errands.choose_track();
        } else {
            self.set_line();
        }
    }
}

/// The same for all courses that give the same lap times.
pub(super) fn id(course: &Course<GATES>) -> u32 {
    let numbers = course.gates.iter().flat_map(|&CourseGate(lat, lon, heading, width)| [lat, lon, heading, width]);
    numbers.fold(u32::from(course.kind == Kind::Stage), |id, number| checksum(id, &number.to_le_bytes()))
}

/// Degrees from north, by halving the circle until it is within a tenth of one.
fn heading(direction: Vector) -> f32 {
    let mut degrees = if direction.x < 0.0 { 270.0 } else { 90.0 };
    let mut step = 45.0_f32;
    while step > 0.05 {
        degrees += step.copysign(Vector::towards(degrees).cross(direction));
        step *= 0.5;
    }
    degrees
}

/// A coordinate, shown to four decimals.
struct Degrees(i64);

impl core::fmt::Display for Degrees {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        const SHOWN: u32 = 10_000;
        const HIDDEN_PLACES: u8 = (PER_DEGREE / SHOWN as i64).ilog10() as u8;

        let shown = divide(self.0.unsigned_abs(), HIDDEN_PLACES).0 as u32;
        write!(f, "{}{}.{:04}", if self.0 < 0 { "-" } else { "" }, shown / SHOWN, shown % SHOWN)
    }
}
