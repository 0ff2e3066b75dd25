//! A patch of ground that no gate's line runs through, which spares nearly all steps the search for crossings.

use crate::float::is_between;
use crate::{Track, Vector};

/// Metres kept from a line, which is more than rounding comes to within 100 km of its gate.
const MARGIN: f32 = 0.1;

/// A square, by its south-western and north-eastern corners.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clearing {
    low: Vector,
    high: Vector,
}

impl Clearing {
    pub const NONE: Self = Self { low: Vector::ZERO, high: Vector::ZERO };

    /// The largest one with this middle. It is empty on a line.
    pub fn around<const N: usize>(middle: Vector, track: &Track<N>) -> Self {
        let mut room = f32::MAX;
        for gate in track.gates() {
            let room_to_gate = gate.room_around(middle);
            if room_to_gate < room {
                room = room_to_gate;
            }
        }
        let diagonal = Vector::new(room - MARGIN, room - MARGIN);
        Self { low: middle - diagonal, high: middle + diagonal }
    }

    pub fn contains(&self, position: Vector) -> bool {
        is_between(self.low.x, position.x, self.high.x) && is_between(self.low.z, position.z, self.high.z)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Fix, Gate, Instant};

    #[test]
    fn no_step_within_a_clearing_crosses_a_line() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut place = |size: f32| Vector::new(random.f32() - 0.5, random.f32() - 0.5) * size;
        let fix = |position| Fix { time: Instant::default(), position, velocity: None };
        let mut contained = 0;
        for size in [1.0, 100.0, 100_000.0].repeat(20_000) {
            let gate = Gate::new(place(size), place(360.0).x, 30.0);
            let middle = place(size);
            let clearing = Clearing::around(middle, &Track::<2>::circuit([Gate::SIGNALLED, gate]));
            let corner = Vector::new(clearing.low.x.next_up(), clearing.high.z.next_down());
            for position in [corner, place(size)].into_iter().filter(|&position| clearing.contains(position)) {
                assert_eq!(gate.crossing(&fix(middle), &fix(position)), None);
                contained += 1;
            }
        }
        assert!(contained > 50_000, "{contained}");
    }
}
