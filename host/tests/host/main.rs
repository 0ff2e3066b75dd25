//! The command and the library, as their users call them.

mod accuracy;
mod alignment;
mod analysis;
mod bad_input;
mod circuits;
mod corners;
mod days;
mod dirt;
mod events;
mod folder;
mod formats;
mod identity;
mod lap_files;
mod live;
mod nmea;
mod real_gaps;
mod real_logs;
mod released;
mod retime;
mod roles;
mod rulings;
mod standings;
mod stream;
mod support;
mod tables;
mod tracks;
