//! What is made of a folder's laps: standings, the ideal lap, comparisons, and changes to how the laps stand.

mod adoption;
mod amend;
mod common;
pub mod compare;
mod driver;
pub mod editor;
mod filter;
mod gather;
mod grid;
pub mod ideal;
#[cfg(feature = "relay")]
pub(crate) mod intake;
mod organise;
#[cfg(feature = "relay")]
pub(crate) mod outing;
mod result_sheet;
mod results;
mod retirements;
mod rolling;
mod season;
mod sheet;
mod sides;
mod standings;
mod watch;

pub use self::amend::{Retimed, retime, rule};
pub use self::common::CommonGates;
pub use self::driver::set_driver;
pub use self::filter::{Days, Filter};
pub use self::gather::{Gathered, gather};
pub use self::organise::Order;
pub use self::result_sheet::ResultSheet;
pub use self::results::{Classification, Placing, RuledRun};
pub use self::rolling::Rolling;
pub use self::season::{Score, Season};
pub use self::sheet::Sheet;
pub use self::standings::{Listed, SessionLaps, Standings, Winners};
pub use self::watch::{DriversGains, LiveStandings};
