//! A lap's path and clock in a fixed buffer. When it is full, the knot that matters least makes room.

use crate::decimal::divide;
use crate::float::round;
use crate::{Duration, Vector};

/// Knots are placed to the centimetre and timed to the millisecond.
pub(super) const PER_METRE: f32 = 100.0;
/// A knot nearer than this many centimetres to the one before has no direction worth keeping.
const LEAST_STEP: i32 = 100;
/// Straying one centimetre from the path is taken to be as bad as this many milliseconds.
const MILLIS_PER_STRAY: f32 = 0.05;
/// Costs count in this many parts of a millisecond.
const COST_PER_MILLI: f32 = 16.0;
/// No reference is better than one that is a second out.
const MOST_COST: u16 = 1000 * COST_PER_MILLI as u16;

/// One point of a lap, in 8 bytes: 256 fill 2 KiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Knot {
    // The step from the knot before, which needs half the bits of a position and a lap time.
    x: i16,
    z: i16,
    millis: u16,
    /// The error that leaving this knot out would make.
    cost: u16,
}

impl Knot {
    /// Fills a new buffer.
    pub const EMPTY: Self = Self { x: 0, z: 0, millis: 0, cost: 0 };

    /// The step in centimetres.
    pub(super) fn step(self) -> Vector {
        Vector::new(self.x.into(), self.z.into())
    }

    pub(super) fn millis(self) -> f32 {
        self.millis.into()
    }

    /// The one step that stands for this and the next, if it fits.
    fn joined(self, next: Self) -> Option<Self> {
        let x = self.x.checked_add(next.x)?;
        let z = self.z.checked_add(next.z)?;
        Some(Self { x, z, millis: self.millis.checked_add(next.millis)?, cost: 0 })
    }

    fn cost_before(self, next: Self) -> u16 {
        let Some(joined) = self.joined(next) else { return u16::MAX };
        let chord = joined.step();
        let step = self.step();
        let inverse = 1.0 / (chord.length_squared() + 1.0);
        let late = chord.dot(step) * inverse * joined.millis() - self.millis();
        // The larger part of the chord is within 30% of its length, which spares a square root.
        let stray = chord.cross(step) * inverse * f32::from(joined.x.unsigned_abs().max(joined.z.unsigned_abs()));
        ((late.abs() + stray.abs() * MILLIS_PER_STRAY) * COST_PER_MILLI) as u16
    }
}

/// A knot's place in centimetres and its lap time in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Point {
    pub x: i32,
    pub z: i32,
    pub millis: i32,
}

impl Point {
    pub fn new(time: Duration, position: Vector) -> Self {
        let millis = divide(time.micros().unsigned_abs() + 500, 3).0.min(i32::MAX as u64) as i32;
        Self {
            x: round(position.x * PER_METRE),
            z: round(position.z * PER_METRE),
            millis: if time < Duration::ZERO { -millis } else { millis },
        }
    }

    /// The way from this point to a position, in centimetres.
    pub fn to(self, position: Vector) -> Vector {
        position * PER_METRE - Vector::new(self.x as f32, self.z as f32)
    }

    /// The point one knot on, or with a `direction` of -1, one knot back.
    pub fn moved(self, knot: Knot, direction: i32) -> Self {
        let by = |value: i32, step: i32| value.wrapping_add(direction * step);
        Self { x: by(self.x, knot.x.into()), z: by(self.z, knot.z.into()), millis: by(self.millis, knot.millis.into()) }
    }
}

/// A lap as knots in a buffer `B`, such as `[Knot; 256]`, `&mut [Knot]` or a `Vec`.
#[derive(Clone, Debug)]
pub struct Trace<B> {
    buffer: B,
    len: usize,
    first: Option<Point>,
    last: Point,
    /// The lap was too long for the buffer: no knot could be spared.
    overflowed: bool,
}

impl<B: AsRef<[Knot]> + AsMut<[Knot]>> Trace<B> {
    /// An empty trace.
    pub const fn new(buffer: B) -> Self {
        Self { buffer, len: 0, first: None, last: Point { x: 0, z: 0, millis: 0 }, overflowed: false }
    }

    /// Forgets the lap.
    pub fn clear(&mut self) {
        self.len = 0;
        self.first = None;
        self.overflowed = false;
    }

    /// Adds where the car was at a lap time.
    pub fn push(&mut self, time: Duration, position: Vector) {
        self.push_point(Point::new(time, position));
    }

    pub(crate) fn push_point(&mut self, point: Point) {
        if self.first.is_none() {
            self.first = Some(point);
            self.last = point;
        }
        while !self.overflowed {
            let x = point.x.saturating_sub(self.last.x);
            let z = point.z.saturating_sub(self.last.z);
            let millis = point.millis.saturating_sub(self.last.millis);
            let reach = x.saturating_abs().max(z.saturating_abs());
            if reach < LEAST_STEP || millis < 0 {
                return;
            }
            // A step too long for one knot takes several.
            let knots = (reach >> (i16::BITS - 1)).max(millis >> u16::BITS) + 1;
            self.append(Knot {
                x: (x / knots) as i16,
                z: (z / knots) as i16,
                millis: (millis / knots) as u16,
                cost: 0,
            });
        }
    }

    /// The points that make the same trace again.
    #[cfg(feature = "nmea")]
    pub(crate) fn points(&self) -> impl Iterator<Item = Point> {
        self.knots().into_iter().flat_map(|(first, knots)| {
            let next = |point: &mut Point, &knot| {
                *point = point.moved(knot, 1);
                Some(*point)
            };
            [first].into_iter().chain(knots.iter().scan(first, next))
        })
    }

    /// Where the lap begins, and its steps.
    pub(super) fn knots(&self) -> Option<(Point, &[Knot])> {
        if self.len == 0 || self.overflowed {
            return None;
        }
        self.first.zip(self.buffer.as_ref().get(..self.len))
    }

    fn append(&mut self, knot: Knot) {
        if self.len == self.buffer.as_ref().len() {
            self.evict();
        }
        let Some(slot) = self.buffer.as_mut().get_mut(self.len) else {
            self.overflowed = true;
            return;
        };
        *slot = Knot { cost: u16::MAX, ..knot };
        self.last = self.last.moved(knot, 1);
        self.len += 1;
        self.price(self.len.wrapping_sub(2));
    }

    fn evict(&mut self) {
        let knots = self.buffer.as_mut();
        // The last of the cheapest leaves the fewest knots to move.
        let mut index = knots.len();
        let mut least = MOST_COST;
        for (candidate, knot) in knots.iter().enumerate() {
            if knot.cost <= least {
                index = candidate;
                least = knot.cost;
            }
        }
        // Where no knot is cheap enough, `index` lies past the end.
        let Some(joined) = knots.get(index + 1).and_then(|&next| knots[index].joined(next)) else { return };
        knots[index] = Knot { cost: u16::MAX, ..joined };
        knots.copy_within(index + 2.., index + 1);
        self.len -= 1;
        self.price(index.wrapping_sub(1));
        self.price(index);
    }

    fn price(&mut self, index: usize) {
        if let Some([knot, next, ..]) = self.buffer.as_mut().get_mut(index..self.len) {
            knot.cost = knot.cost_before(*next);
        }
    }
}
