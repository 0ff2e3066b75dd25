//! A lap timer and CSV telemetry recorder that needs no operating system and no allocator.
//!
//! This is a whole logger. It times a circuit of two sectors and writes ten rows a second to any
//! [`embedded_io::Write`]:
//!
//! ```
//! use lapgate_core::{Channel, Duration, Gate, Instant, Kind, Recorder, Sample, Sampler, Track, Vector, csv};
//!
//! /// Takes milliseconds, a position in metres and two channels, and gives the best lap.
//! pub fn log(uart: impl embedded_io::Write, sensors: impl Iterator<Item = (i64, Vector, [f32; 2])>) -> Option<Duration> {
//!     let start = Gate::new(Vector::new(0.0, 0.0), 0.0, 30.0);
//!     let split = Gate::new(Vector::new(200.0, 0.0), 180.0, 30.0);
//!     let track = Track::<2>::new(Kind::Circuit, [start, split]).unwrap();
//!     let channels = [Channel::new("RPM", "rpm"), Channel::new("THROTTLE", "%")];
//!
//!     let mut recorder = Recorder::new(track, Sampler::hertz(10));
//!     let mut sink = csv::Sink::new(uart, &channels).unwrap();
//!     let mut row = [0; csv::row_capacity(2)];
//!
//!     for (millis, position, values) in sensors {
//!         let sample = Sample::at(Instant::from_millis(millis)).with_position(position);
//!         recorder.record(&sample, values, &mut row, &mut sink).unwrap();
//!     }
//!     recorder.stop(&mut sink).unwrap();
//!     recorder.timer().bests().lap()
//! }
//! # let sensors = (0..3100).map(|step| {
//! #     let (sin, cos) = ((step as f32 - 50.0) / 1500.0 * core::f32::consts::TAU).sin_cos();
//! #     (step * 20, Vector::new(100.0 - 100.0 * cos, 100.0 * sin), [9000.0, 80.0])
//! # });
//! # assert_eq!(log(Vec::new(), sensors).unwrap().to_string(), "0:30.000");
//! ```
//!
//! # Layers
//!
//! | Layer | Takes | Gives |
//! |---|---|---|
//! | `receiver`, [`geo`] | a GPS receiver's bytes | [`Sample`]s, in metres from the first gate |
//! | [`Timer`] | samples and [`Signal`]s | [`timer::Event`]s: splits, and a [`Summary`] of each lap |
//! | [`Recorder`] | samples and channel values | the rows that its [`Sampler`] keeps, into a [`LapSink`] |
//! | [`csv::Sink`], [`stream::Writer`] | rows and summaries | bytes, through `embedded-io` |
//! | [`delta`] | the timer | the live gap to the best lap |
//! | `logger` | a receiver's bytes, other sensors and the board's clock | all of the above, with the track found or chosen |
//!
//! The core reads no clock and opens nothing: time is an argument, and the caller sizes every buffer. The same
//! input gives the same bytes on every target.

#![no_std]
#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod bests;
#[cfg(feature = "nmea")]
mod calendar;
pub mod channel;
pub mod csv;
mod decimal;
#[cfg(feature = "defmt")]
mod defmt_check;
pub mod delta;
mod float;
mod gate;
pub mod geo;
pub mod lap;
#[cfg(feature = "nmea")]
pub mod logger;
#[cfg(feature = "nmea")]
pub mod nmea;
#[cfg(feature = "nmea")]
pub mod receiver;
pub mod recorder;
mod sample;
mod sampler;
pub mod stream;
mod time;
pub mod timer;
pub mod track;
#[cfg(feature = "nmea")]
pub mod ubx;
mod vector;

pub use bests::Bests;
pub use channel::Channel;
pub use gate::Gate;
pub use lap::Summary;
pub use recorder::{LapSink, Recorder};
pub use sample::{Fix, Quality, Sample, Signal};
pub use sampler::Sampler;
pub use time::{Duration, DurationText, Instant};
pub use timer::Timer;
pub use track::{Kind, Track};
pub use vector::Vector;
