//! The lap folder: its files, drafts, tracks and rulings, and finding laps by their ids.
//!
//! The lap files are the truth. Each lap is in a folder once, and appears there only when it is whole.

mod change;
mod contents;
pub(crate) mod disk;
mod draft;
mod find;
mod folder;
mod heritage;
mod identity;
mod index;
mod infer;
mod json;
mod kinship;
mod lap;
mod league;
mod listing;
mod merge;
mod metadata;
pub(crate) mod name;
mod naming;
mod neighbours;
mod outlap;
mod playhead;
mod queue;
mod rulings;
pub(crate) mod scratch;
mod shelf;
mod shelving;
mod syncer;
pub(crate) mod track_file;
mod tracks;
mod turn;
mod whole;
#[cfg(windows)]
mod windows;

pub(crate) use self::change::Change;
pub(crate) use self::draft::Draft;
pub(crate) use self::find::is_lap_file;
pub use self::find::{Watch, find, find_all, with_id};
pub use self::folder::LapFolder;
pub(crate) use self::heritage::inherit;
pub(crate) use self::index::remembered;
pub(crate) use self::infer::Outline;
pub use self::json::indented_json;
pub(crate) use self::json::indenting;
pub use self::lap::Lap;
pub use self::league::{Event, League, StageName};
pub(crate) use self::listing::{files_below, has_extension};
pub use self::metadata::{Metadata, Seam};
pub(crate) use self::playhead::Playhead;
pub(crate) use self::queue::{Queue, Ticket};
pub(crate) use self::rulings::Rulings;
pub(crate) use self::scratch::Scratch;
pub use self::scratch::exit_tidily;
pub use self::shelf::check_writable;
pub(crate) use self::shelf::{Habits, Shelf};
pub use self::tracks::{TrackLaps, by_gates, by_track};
pub(crate) use self::turn::Turn;
pub(crate) use self::whole::Replacement;
pub use crate::table::Rows;
