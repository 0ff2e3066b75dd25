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
//! # anyhow::Ok(())
//! ```
//!
//! # Layers
//!
//! | Layer | Job |
//! |---|---|
//! | [`source`] | Turns logs, ports and games into readings, and knows nothing of lap files |
//! | [`record`] | Chooses the track, and runs sources into sessions |
//! | [`Session`] | Takes readings through [`lapgate_core`], which alone times, samples and formats |
//! | [`LapFolder`] | The core's sink: one CSV and one metadata file for each lap |
//! | [`lap`] | Reads lap files, tabulates them and builds the ideal lap |
//! | `compare`, `export`, `relay` | Behind features of those names: the comparison page, other formats, socket.io |
//!
//! Messages for the user go through the `log` crate.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod channel;
#[cfg(feature = "compare")]
pub mod compare;
pub mod demo;
#[cfg(feature = "export")]
pub mod export;
mod folder;
#[cfg(feature = "compare")]
mod gauge;
pub mod lap;
mod place;
pub mod record;
#[cfg(feature = "relay")]
pub mod relay;
mod session;
pub mod source;
mod survey;
mod table;
mod text;
pub mod track;

pub use channel::Channel;
pub use folder::{LapFolder, Subject, Tap};
pub use lap::Lap;
pub use lapgate_core as core;
pub use place::Place;
pub use session::{Reading, Sampling, Session};
pub use track::Track;

/// The most sectors of a track.
pub const MAX_SECTORS: usize = 64;
/// The most channels of a source.
pub const MAX_CHANNELS: usize = 2048;
/// The most bytes in one line of a log, one metadata file or one track file.
pub const MAX_TEXT: usize = 1 << 20;

/// The core's summary of a lap, at the host's capacity.
pub type Summary = lapgate_core::Summary<MAX_SECTORS>;

/// An error in what was asked for, where other errors lie in the data or the machine.
#[derive(Debug)]
pub struct WrongCall(pub String);

impl std::fmt::Display for WrongCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WrongCall {}
