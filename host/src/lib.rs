//! Lap files on a PC: recording them, reading them, and joining them into the ideal lap.
//!
//! ```
//! use lapgate::core::Instant;
//! use lapgate::{Channel, LapFolder, Place, Reading, Session, Subject, Track};
//!
//! # let folder = tempfile::tempdir()?;
//! let track = Track::parse("name = 'Ring'\n[[gates]]\nx = 0\nz = 0\nheading = 0")?;
//! let subject = Subject { track, channels: vec![Channel::new("RPM", "rpm")], driver: "Blue".into() };
//! let mut session = Session::new(LapFolder::open(&folder, subject)?, &Default::default())?;
//!
//! for step in 0..3100 {
//!     let (sin, cos) = (f64::from(step - 50) / 1500.0 * std::f64::consts::TAU).sin_cos();
//!     let place = Some(Place::Plane { x: 100.0 - 100.0 * cos, z: 100.0 * sin });
//!     session.record(&Reading { place, ..Reading::new(Instant::from_millis(20 * i64::from(step)), &[9000.0]) })?;
//! }
//!
//! let laps = session.finish()?;
//! assert!(laps[1].metadata.csv_file.ends_with(" UTC 00.30.000.csv"));
//! # lapgate::Result::<()>::Ok(())
//! ```
//!
//! # Layers
//!
//! Each uses only those above it.
//!
//! | Layer | Job |
//! |---|---|
//! | [`model`] | Readings, channels, tracks, identities, a lap's result and rulings |
//! | [`source`] | Turns logs, ports and games into readings or timed laps |
//! | [`store`] | The lap folder: files, drafts, tracks and rulings |
//! | [`record`] | Chooses the track, and runs sources through [`lapgate_core`] into the store |
//! | [`analysis`] | Standings, the ideal lap, timing again and comparing |
//! | `export`, `relay`, `web` | Behind features: other formats, socket.io, and the pages over HTTP |
//!
//! The library prints nothing. Messages for the user go through the `log` crate.

#![cfg_attr(not(windows), forbid(unsafe_code))]
#![cfg_attr(windows, deny(unsafe_code))]
#![deny(missing_docs)]

pub mod analysis;
pub mod demo;
pub mod error;
pub mod export;
mod held;
pub mod model;
pub mod record;
#[cfg(feature = "relay")]
pub mod relay;
pub mod source;
pub mod store;
mod table;
mod text;
#[cfg(feature = "relay")]
pub mod web;

/// What a program needs to read laps and show them.
pub mod lap {
    pub use crate::analysis::Sheet;
    pub use crate::store::{Metadata, find};
}

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::{Error, Result};
pub use lapgate_core as core;
pub use model::{Channel, Place, Reading, Subject, Track};
pub use record::{Sampling, Session};
pub use store::{Lap, LapFolder};

/// The most sectors of a track.
pub const MAX_SECTORS: usize = 64;
/// The most channels of a source.
pub const MAX_CHANNELS: usize = 2048;
/// The most bytes in one line of a log, one metadata file or one track file.
pub const MAX_TEXT: usize = 1 << 20;

/// The core's summary of a lap, at the host's capacity.
pub type Summary = lapgate_core::Summary<MAX_SECTORS>;

/// A panic on another thread is reported there, and need not spread through a lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
