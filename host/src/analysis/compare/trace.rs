//! One lap at the first lap's stations: its gap, its line and its channels.

use lapgate_core::Duration;

use super::align::Match;
use super::course::Course;
use super::motion::Motion;
use crate::analysis::sides;
use crate::error::Result;
use crate::model::{Channel, KMH_IN_MPS, Role};
use crate::store::{Lap, Playhead};

pub struct Trace {
    /// Seconds behind the first lap, where it shares the road.
    pub gaps: Vec<Option<f64>>,
    /// Its own clock.
    pub times: Vec<f64>,
    /// In km/h.
    pub speeds: Vec<f64>,
    /// Under the first lap's name and in its unit, where that has the same quantity.
    pub channels: Vec<(Channel, Vec<f32>)>,
    pub motion: Motion,
    pub found: Match,
}

impl Trace {
    pub fn of(lap: &Lap, course: &Course, found: Match, gaps: Vec<Option<f64>>) -> Result<Self> {
        let times: Vec<_> = found.metres.iter().map(|&metres| course.time_at(metres)).collect();
        let mut playhead = Playhead::open(lap)?;
        let mut channels: Vec<_> = playhead.channels().iter().map(|channel| (channel.clone(), Vec::new())).collect();
        for (&time, &is_on) in times.iter().zip(&found.is_on_road) {
            let share = playhead.seek(Duration::from_secs_f64(time))?.min(1.0);
            for ((_, values), value) in channels.iter_mut().zip(playhead.values(share)) {
                values.push(if is_on { value as f32 } else { f32::NAN });
            }
        }
        Ok(Self {
            gaps,
            speeds: found.metres.iter().map(|&metres| KMH_IN_MPS * course.speed_at(metres)).collect(),
            motion: Motion::of(course, &found),
            times,
            channels,
            found,
        })
    }

    /// Gives each channel the name, the unit and the sign of its counterpart in the first lap.
    pub fn translate(&mut self, lap: &Lap, first_lap: &Lap, first: &Self) -> Result<()> {
        let own = self.names();
        let wanted = first.names();
        if own == wanted {
            return Ok(());
        }
        let mut taken: Vec<_> = own.iter().map(|channel| wanted.iter().any(|other| other.is_like(channel))).collect();
        for (column, channel) in wanted.iter().enumerate() {
            let Some(found) = channel.counterpart(&own) else { continue };
            if taken[found.index] && !own[found.index].is_like(channel) {
                continue;
            }
            taken[found.index] = true;
            let is_opposed = sides::has_sides(channel) && sides::are_opposed((first_lap, column), (lap, found.index))?;
            let factor = if is_opposed { -found.factor } else { found.factor } as f32;
            let (name, values) = &mut self.channels[found.index];
            name.clone_from(channel);
            values.iter_mut().for_each(|value| *value *= factor);
        }
        // What has the first lap's name for something in another unit must not share its chart.
        for (channel, _) in &mut self.channels {
            if wanted.iter().any(|other| other.name() == channel.name() && !other.is_like(channel)) {
                *channel = Channel::new(&format!("{}_2", channel.name()), channel.unit());
            }
        }
        Ok(())
    }

    fn names(&self) -> Vec<Channel> {
        self.channels.iter().map(|(channel, _)| channel.clone()).collect()
    }

    /// The channel with a role, unless it never changes.
    pub fn with_role(&self, role: Role) -> Option<&(Channel, Vec<f32>)> {
        let found = &self.channels[role.among(&self.names())?];
        found.1.array_windows().any(|[a, b]| (a - b).abs() > 0.0).then_some(found)
    }
}
