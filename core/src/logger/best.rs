//! A best lap on the card: sealed lines of `best TIME FIRST COUNT`, each with some points as `MILLIS X Z` in centimetres.
//!
//! Their key is the track's id. A lap counts only if all its lines are there, so a power cut leaves the one before.

use super::line::Line;
use crate::Duration;
use crate::delta::{Knot, Point, Trace};
use crate::stream::unseal;

/// So many fit a line, whatever their digits.
const POINTS_IN_A_LINE: usize = 10;

/// One line of a lap.
pub(super) struct Piece<'a> {
    pub time: Duration,
    /// The index of its first point, and the number of points in the whole lap.
    first: usize,
    count: usize,
    points: &'a str,
}

impl<'a> Piece<'a> {
    pub fn parse(line: &'a [u8], track: u32) -> Option<Self> {
        let text = str::from_utf8(unseal(line.trim_ascii_end(), track)?.0).ok()?;
        let mut words = text.strip_prefix("best ")?.splitn(4, ' ');
        Some(Self {
            time: Duration::from_micros(words.next()?.parse().ok()?),
            first: words.next()?.parse().ok()?,
            count: words.next()?.parse().ok()?,
            points: words.next().unwrap_or_default(),
        })
    }

    pub fn is_last(&self) -> bool {
        self.first.saturating_add(POINTS_IN_A_LINE) >= self.count
    }

    pub fn add_to<B: AsRef<[Knot]> + AsMut<[Knot]>>(&self, trace: &mut Trace<B>) {
        if self.first == 0 {
            trace.clear();
        }
        let mut numbers = self.points.split(' ').map_while(|word| word.parse().ok());
        while let (Some(millis), Some(x), Some(z)) = (numbers.next(), numbers.next(), numbers.next()) {
            trace.push_point(Point { x, z, millis });
        }
    }
}

/// The lines of one lap so far.
#[derive(Clone, Copy)]
pub(super) struct Run {
    time: Duration,
    next: usize,
}

impl Run {
    pub const NONE: Self = Self { time: Duration::ZERO, next: 0 };

    pub fn goes_on_with(&mut self, piece: &Piece<'_>) -> bool {
        let goes_on = piece.first == 0 || (piece.time == self.time && piece.first == self.next);
        *self = if goes_on { Self { time: piece.time, next: piece.first + POINTS_IN_A_LINE } } else { Self::NONE };
        goes_on
    }
}

/// Writes the line that begins with the point at `first`, and gives the first point of the next.
pub(super) fn write_piece<B: AsRef<[Knot]> + AsMut<[Knot]>>(
    line: &mut Line,
    track: u32,
    time: Duration,
    trace: &Trace<B>,
    first: usize,
) -> Option<usize> {
    let count = trace.points().count();
    line.write_sealed(track, |line| {
        write!(line, "best {} {first} {count}", time.micros())?;
        let mut points = trace.points().skip(first).take(POINTS_IN_A_LINE);
        points.try_for_each(|Point { x, z, millis }| write!(line, " {millis} {x} {z}"))
    });
    let next = first + POINTS_IN_A_LINE;
    (next < count).then_some(next)
}
