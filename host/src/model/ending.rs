//! What the reader of a game's clock knows about a run, beyond its times.

use serde::{Deserialize, Serialize};

/// The evidence on whether a run's end was the stage's finish.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ending {
    /// The clock stopped between these two places, in metres along the stage's waypoints.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped_between: Option<[f64; 2]>,
    /// Whether this is the rest of the run before it, whose clock had only seemed to stop.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resumes: bool,
    /// Whether nothing tells which stage was driven.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unknown_stage: bool,
}

impl Ending {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
