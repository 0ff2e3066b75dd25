//! From drivers' events to their laps: the same for a relay and for a client that watches one.

mod board;
mod recorder;
mod results;
mod run;
mod seats;
mod stage;

pub use self::recorder::{Recorder, Shared};
pub use self::results::Results;
pub use self::run::Inferred;
pub use self::seats::{GAME_GRACE, Seats};
pub use self::stage::TrackInfo;
