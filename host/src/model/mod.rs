//! What the other modules speak of: readings, channels, tracks, identities, results and rulings. It opens no log.

pub(crate) mod channel;
mod corner;
mod ending;
mod id;
pub(crate) mod place;
pub(crate) mod polyline;
mod reading;
mod result;
pub(crate) mod road;
mod role;
pub(crate) mod row;
mod ruling;
pub(crate) mod shape;
pub(crate) mod smooth;
mod stop;
mod timed;
pub mod track;
pub(crate) mod unit;

pub use self::channel::Channel;
pub use self::corner::Corner;
pub use self::ending::Ending;
pub(crate) use self::id::{Ingredients, LEAST_DIGITS, is_prefix};
pub use self::id::{LapId, SessionId, TrackId};
pub use self::place::Place;
pub(crate) use self::polyline::Polyline;
pub(crate) use self::reading::EARLIEST_DATE;
pub use self::reading::Reading;
pub use self::result::{LapResult, Reason, Sector, Verdict};
pub(crate) use self::road::Road;
pub use self::role::{Interpolation, Role};
pub use self::row::Row;
pub use self::ruling::{Decision, Ruling};
pub use self::stop::Stop;
pub use self::timed::{Line, Report, Subject, Timed, TimedOutput};
pub use self::track::{Gate, Track};
pub(crate) use self::unit::KMH_IN_MPS;
