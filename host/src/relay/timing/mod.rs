//! From drivers' events to their laps: the same for a relay and for a client that watches one.

mod board;
mod logbook;
mod memory;
mod run;
mod seats;
mod stage;
mod timekeeper;
mod tower;

pub use self::run::Inferred;
pub use self::seats::{GAME_GRACE, Seat, Seats};
pub use self::stage::TrackInfo;
pub use self::timekeeper::{Shared, Timekeeper};
pub use self::tower::told_name;
