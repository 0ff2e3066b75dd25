//! Whether a car's path shows that it is on a stage that was only remembered.

use lapgate_core::Vector;

use crate::relay::timing::stage::Stage;

/// A car this many metres from the waypoints is still on their road.
const BESIDE: f32 = 25.0;
/// The path is looked at once in this many metres.
const STEP: f32 = 10.0;
/// Two stages do not share this many metres of road. A shorter stage needs half its length.
const TELLING_METRES: f32 = 300.0;
/// A car may be off the road for one step in this many.
const STEPS_FOR_A_STRAY: u32 = 5;

#[derive(Default)]
pub struct Proof {
    last: Option<Vector>,
    /// The first and the latest place on the road, in metres along it.
    along: Option<[f32; 2]>,
    steps: u32,
    strays: u32,
}

impl Proof {
    /// Whether a run that is first seen here could be on the stage. Its reverse starts at the other end.
    pub fn could_begin(stage: &Stage, position: Vector, is_at_start: bool) -> bool {
        on_road(stage, position).is_some_and(|along| !is_at_start || along < stage.line.length() / 2.0)
    }

    pub fn follow(&mut self, stage: &Stage, position: Vector) {
        if self.last.is_some_and(|last| (position - last).length() < STEP) {
            return;
        }
        self.last = Some(position);
        self.steps += 1;
        match on_road(stage, position) {
            Some(along) => self.along.get_or_insert([along; 2])[1] = along,
            None => self.strays += 1,
        }
    }

    pub fn holds(&self, stage: &Stage) -> bool {
        let telling = TELLING_METRES.min(stage.line.length() / 2.0);
        self.along.is_some_and(|[first, latest]| latest - first >= telling)
            && self.strays <= self.steps / STEPS_FOR_A_STRAY
    }
}

fn on_road(stage: &Stage, position: Vector) -> Option<f32> {
    let station = stage.line.nearest(position)?;
    ((station.position - position).length() <= BESIDE).then_some(station.along)
}
