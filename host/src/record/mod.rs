//! Runs sources through the core into a lap folder, on the track that was given or the one that they show.

mod approach;
mod copying;
#[cfg(feature = "relay")]
pub(crate) mod delivery;
mod edge;
pub(crate) mod feed;
mod laps;
mod logs;
mod options;
mod recording;
mod sampling;
mod sequel;
mod session;
mod spool;
mod stopwatch;
mod survey;
mod surveying;
mod timing;
mod writer;

pub use self::feed::Feed;
pub(crate) use self::laps::{time_again, unbroken_runs};
pub use self::options::Options;
pub use self::recording::Recording;
pub use self::sampling::Sampling;
pub use self::session::{Listener, News, Session};
pub use self::stopwatch::Stopwatch;
pub(crate) use self::survey::Traffic;
pub use crate::held::hold_back;
