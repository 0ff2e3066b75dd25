//! The core through its public interface.

mod cells;
mod delta;
mod drive;
mod logger;
mod mishaps;
mod nmea;
mod rows;
mod signals;
mod stream;
mod timing;
mod timing_error;
mod ubx;
