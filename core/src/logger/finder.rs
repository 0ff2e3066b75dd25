//! Finds a circuit in constant memory: gates are laid along the path, and the car comes through them again.

use heapless::Vec;

use crate::Vector;

const CANDIDATES: usize = 16;
/// Gates lie these metres apart at first. When there is no room for more, the spacing doubles, up to 25 km in all.
const FIRST_SPACING: f32 = 50.0;
const WIDEST_SPACING: f32 = 1600.0;
const HALF_WIDTH: f32 = 12.0;
/// Shorter loops, in metres, and slower driving, in metres a second, are those of a paddock.
const SHORTEST_LOOP: f32 = 150.0;
const LEAST_SPEED: f32 = 7.0;
/// Two loops are one circuit if their lengths differ by less than this share.
const SAME_LENGTH: f32 = 0.1;
/// The cosines within which a car goes a gate's way, and goes straight on.
const SAME_WAY: f32 = 0.7;
const STRAIGHT_ON: f32 = 0.994;
/// The line goes where the road has been straight for these metres, or failing that anywhere.
const STRAIGHT: f32 = 30.0;

#[derive(Clone, Copy)]
struct Candidate {
    position: Vector,
    /// A unit vector.
    direction: Vector,
    /// The metres that had been driven when the car was last here.
    driven: f32,
}

#[derive(Clone, Copy)]
struct Circuit {
    length: f32,
    /// The metres that had been driven when it first closed, and when another gate last agreed.
    closed: f32,
    agreed: f32,
}

pub(super) struct Finder {
    candidates: Vec<Candidate, CANDIDATES>,
    /// How many times the spacing has doubled.
    doublings: u8,
    next_candidate: f32,
    driven: f32,
    previous: Option<Vector>,
    circuit: Option<Circuit>,
    /// Where the road last turned.
    turn: Candidate,
}

impl Finder {
    pub const NEW: Self = Self {
        candidates: Vec::new(),
        doublings: 0,
        next_candidate: 0.0,
        driven: 0.0,
        previous: None,
        circuit: None,
        turn: Candidate { position: Vector::ZERO, direction: Vector::ZERO, driven: 0.0 },
    };

    /// Says whether this is the place for a start line: on a circuit that has been driven once and `more_laps` times.
    pub fn follow(&mut self, position: Vector, velocity: Vector, more_laps: f32) -> bool {
        let Some(previous) = self.previous.replace(position) else { return false };
        let speed = velocity.length();
        self.driven += (position - previous).length();
        if speed < LEAST_SPEED {
            return false;
        }
        let here = Candidate { position, direction: velocity * (1.0 / speed), driven: self.driven };
        self.pass_candidates(previous, &here);
        if self.driven >= self.next_candidate {
            self.lay(here);
        }
        if here.direction.dot(self.turn.direction) < STRAIGHT_ON {
            self.turn = here;
        }

        let Some(Circuit { length, closed, agreed }) = self.circuit else { return false };
        let is_sure = agreed - closed > more_laps * length && self.driven - agreed < length;
        is_sure && (self.driven - self.turn.driven >= STRAIGHT || agreed - closed > (more_laps + 0.5) * length)
    }

    fn pass_candidates(&mut self, previous: Vector, here: &Candidate) {
        for candidate in &mut self.candidates {
            let length = here.driven - candidate.driven;
            let ahead = |position: Vector| candidate.direction.dot(position - candidate.position);
            let is_passed = length >= SHORTEST_LOOP
                && ahead(previous) < 0.0
                && ahead(here.position) >= 0.0
                && candidate.direction.cross(here.position - candidate.position).abs() < HALF_WIDTH
                && candidate.direction.dot(here.direction) > SAME_WAY;
            if is_passed {
                candidate.driven = here.driven;
                let is_same = |circuit: &Circuit| (circuit.length - length).abs() < SAME_LENGTH * length;
                let closed = self.circuit.filter(is_same).map_or(here.driven, |circuit| circuit.closed);
                self.circuit = Some(Circuit { length, closed, agreed: here.driven });
            }
        }
    }

    fn lay(&mut self, here: Candidate) {
        if self.candidates.is_full() {
            let is_widest = self.spacing() >= WIDEST_SPACING;
            let mut count = 0;
            self.candidates.retain(|_| {
                count += 1;
                if is_widest { count > 1 } else { count % 2 == 1 }
            });
            self.doublings += u8::from(!is_widest);
        }
        let _ = self.candidates.push(here);
        self.next_candidate = self.driven + self.spacing();
    }

    fn spacing(&self) -> f32 {
        FIRST_SPACING * f32::from(1_u8 << self.doublings)
    }
}
