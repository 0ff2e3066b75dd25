//! The relay's client, which works with any socket.io 4 server.

mod connection;
mod observer;
mod publisher;
mod uplink;

pub use self::observer::{record, record_frames};
pub use self::publisher::{Publisher, replay};
pub use self::uplink::{Uplink, UplinkOptions};
