//! What one sound sentence says.

use super::fields::Fields;
use super::{FULL_TURN, Quality};
use crate::geo::LatLon;

/// A thousand knots, in thousandths. A speed from there up is nonsense.
const SPEED_LIMIT: i32 = 1_000_000;

pub(super) enum Sentence {
    /// RMC.
    Minimum(Position, Motion, Option<[u8; 6]>),
    /// GGA or GNS.
    Detail(Position, Quality),
    /// VTG, which has no time.
    Motion(Motion),
    /// ZDA: a time of day and its date.
    Date(i64, [u8; 6]),
}

#[derive(Clone, Copy)]
pub(super) struct Position {
    pub time_of_day: i64,
    /// `None` while the receiver has no fix.
    pub place: Option<LatLon>,
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Measured,
    /// By dead reckoning, or typed in.
    Estimated,
    NoFix,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Motion {
    pub speed: Option<i32>,
    pub course: Option<i32>,
}

impl Sentence {
    pub fn parse(body: &[u8]) -> Option<Self> {
        let mut fields = Fields(body);
        match fields.next() {
            // A leading P is a maker's own sentence, such as Garmin's PGRMC.
            [b'P', ..] => None,
            [_, _, b'R', b'M', b'C'] => Self::minimum(fields),
            [_, _, b'G', b'G', b'A'] => Self::detail(fields, Mode::of_fix_kind),
            [_, _, b'G', b'N', b'S'] => Self::detail(fields, Mode::of_letters),
            [_, _, b'V', b'T', b'G'] => Some(Self::motion(fields)),
            [_, _, b'Z', b'D', b'A'] => Self::date(fields),
            _ => None,
        }
    }

    fn minimum(mut fields: Fields<'_>) -> Option<Self> {
        let time_of_day = fields.time_of_day()?;
        let is_fix = fields.next() == b"A";
        let place = place(&mut fields);
        let motion = Motion { speed: speed(&mut fields), course: course(&mut fields) };
        let date = fields.next().try_into().ok();
        // The magnetic variation and its side.
        fields.skip(2);
        let mode = if is_fix { Mode::of_letters(fields.next()) } else { Mode::NoFix };
        Some(Self::Minimum(Position::new(time_of_day, place, mode), motion, date))
    }

    fn detail(mut fields: Fields<'_>, mode_of: fn(&[u8]) -> Mode) -> Option<Self> {
        let time_of_day = fields.time_of_day()?;
        let place = place(&mut fields);
        let mode = mode_of(fields.next());
        let satellites = fields.thousandths().map(|count| count / 1000);
        let quality = Quality { satellites, hdop: fields.thousandths(), altitude: fields.thousandths() };
        Some(Self::Detail(Position::new(time_of_day, place, mode), quality))
    }

    fn motion(mut fields: Fields<'_>) -> Self {
        let course = course(&mut fields);
        // The letter T, the magnetic course and the letter M.
        fields.skip(3);
        let speed = speed(&mut fields);
        // The letter N, the speed in km/h and the letter K.
        fields.skip(3);
        let is_fix = Mode::of_letters(fields.next()) != Mode::NoFix;
        Self::Motion(if is_fix { Motion { speed, course } } else { Motion::UNKNOWN })
    }

    fn date(mut fields: Fields<'_>) -> Option<Self> {
        let time_of_day = fields.time_of_day()?;
        match [fields.next(), fields.next(), fields.next()] {
            [&[d0, d1], &[m0, m1], &[.., y0, y1]] => Some(Self::Date(time_of_day, [d0, d1, m0, m1, y0, y1])),
            _ => None,
        }
    }
}

impl Position {
    fn new(time_of_day: i64, place: Option<LatLon>, mode: Mode) -> Self {
        Self { time_of_day, place: if mode == Mode::NoFix { None } else { place }, mode }
    }
}

impl Mode {
    /// GNS has a letter for each constellation, and the best counts. An old receiver sends none.
    fn of_letters(letters: &[u8]) -> Self {
        let mut mode = if letters.is_empty() { Self::Measured } else { Self::NoFix };
        for letter in letters {
            match letter {
                b'N' => {}
                b'E' | b'M' => mode = Self::Estimated,
                _ => return Self::Measured,
            }
        }
        mode
    }

    fn of_fix_kind(digit: &[u8]) -> Self {
        match digit {
            [] | [b'0'] => Self::NoFix,
            [b'6' | b'7'] => Self::Estimated,
            _ => Self::Measured,
        }
    }
}

impl Motion {
    pub const UNKNOWN: Self = Self { speed: None, course: None };
}

fn place(fields: &mut Fields<'_>) -> Option<LatLon> {
    let lat = fields.angle(b'N', b'S');
    let lon = fields.angle(b'E', b'W');
    LatLon::new(lat?, lon?)
}

fn speed(fields: &mut Fields<'_>) -> Option<i32> {
    fields.thousandths().filter(|speed| (0..SPEED_LIMIT).contains(speed))
}

fn course(fields: &mut Fields<'_>) -> Option<i32> {
    let course = fields.thousandths().filter(|course| (-FULL_TURN..=FULL_TURN).contains(course))?;
    Some(if course < 0 { course + FULL_TURN } else { course })
}
