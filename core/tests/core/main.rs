//! The core through its public interface.

mod cells;
mod delta;
mod drive;
mod logger;
mod media;
mod mishaps;
mod mixed_rows;
mod nmea;
mod rows;
mod short_rows;
mod signals;
mod stream;
mod time_text;
mod timing;
mod timing_error;
mod ubx;
